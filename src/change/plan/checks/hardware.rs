//! Checks on each type against what EC2 says of it.

use super::{CheckCode, Checks, Status, unread};
use crate::change::plan::{Facts, Plan};
use crate::fleet::{InstanceType, Lookup, TypeSpec};
use crate::journal::{Route, Work};
use crate::rules::hardware::{self, Described, ImageFit, PodLimit};
use crate::text;

pub(super) fn check(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    let listed = plan.after.distinct();
    // What is already in an ASG's list is not this edit's doing; a new group or version is checked whole.
    let added = if plan.route == Route::Asg { listed.without(&plan.before) } else { listed.clone() };
    let zones = facts.zones();
    let mut unread_specs = Vec::new();
    let mut unread_offers = Vec::new();
    let mut is_any_absent = false;
    for instance_type in listed.iter() {
        let is_added = added.contains(instance_type);
        match facts.catalogue.specs.lookup(instance_type) {
            _ if !is_added => {}
            Lookup::Found(spec) if has_own_settings(plan, instance_type) => {
                inherited_image(checks, plan, instance_type, spec)
            }
            Lookup::Found(spec) => {
                image(checks, plan, instance_type, spec);
                conflict(checks, plan, facts, instance_type, spec);
            }
            Lookup::Absent => unknown_type(checks, facts, instance_type),
            Lookup::Unread(_) => unread_specs.push(instance_type),
        }
        let is_absent = facts.catalogue.specs.lookup(instance_type) == Lookup::Absent;
        // Vouching for a type that EC2 does not list vouches for its zones too.
        let is_vouched = is_absent && plan.request.ignored.contains(&CheckCode::UnknownType);
        match facts.catalogue.zones_lacking(instance_type, &zones) {
            _ if zones.is_empty() && is_added => unread_offers.push(instance_type),
            Some(lacking) if lacking.is_empty() => {}
            // That EC2 has no such type says it all.
            Some(_) if is_added && is_absent && !is_vouched => is_any_absent = true,
            Some(lacking) => {
                let fatal = is_added && !is_vouched && (plan.route != Route::Asg || lacking.len() == zones.len());
                let message = format!("{instance_type} is not offered in {}", text::join(&lacking, ", "));
                checks.add_for(
                    instance_type,
                    CheckCode::NotOffered,
                    if fatal { Status::Block } else { Status::Warn },
                    message,
                );
            }
            None if is_added => unread_offers.push(instance_type),
            None => {}
        }
    }
    if unread_specs.is_empty() {
        checks.pass_unless_raised(CheckCode::TypeConflict);
    } else {
        let (types, why) = (text::join(unread_specs, ", "), unread(facts.catalogue.specs.error.as_ref()));
        checks.add(CheckCode::UnknownType, Status::Unknown, format!("cannot tell whether EC2 has {types}: {why}"));
        checks.add(CheckCode::Architecture, Status::Unknown, format!("cannot tell the architecture of {types}"));
    }
    if !unread_offers.is_empty() {
        let error = if zones.is_empty() { facts.subnets.error() } else { facts.catalogue.offerings.error.as_ref() };
        let message = format!("cannot tell which zones offer {}: {}", text::join(unread_offers, ", "), unread(error));
        checks.add(CheckCode::NotOffered, Status::Unknown, message);
    }
    checks.pass_unless_raised(CheckCode::UnknownType);
    checks.pass_unless_raised(CheckCode::Architecture);
    if !is_any_absent {
        checks.pass_unless_raised(CheckCode::NotOffered);
    }
    shapes(checks, plan, facts);
}

/// A misspelt exclusion would exclude nothing, and AWS does not say so.
pub(super) fn check_exclusions(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    for instance_type in plan.request.named_types().iter() {
        if facts.catalogue.specs.lookup(instance_type) == Lookup::Absent {
            unknown_type(checks, facts, instance_type);
        }
    }
    let specs = &facts.catalogue.specs;
    for family in plan.request.excluded_families(&plan.group) {
        if specs.complete && !specs.iter().any(|(instance_type, _)| family.covers(instance_type)) {
            let message = format!("EC2 has no family {family} in {}", plan.group.id.region);
            checks.add(CheckCode::UnknownType, Status::Block, message);
        }
    }
}

/// A swap gives the new type the old one's own template or image.
fn inherited_image(checks: &mut Checks, plan: &Plan, instance_type: &InstanceType, spec: &TypeSpec) {
    let swapped = plan.request.swapped_entry(&plan.group, instance_type);
    let Some(old) = swapped.and_then(|entry| entry.instance_type.as_ref()) else { return };
    let (status, message) = match plan.group.architecture_for(old) {
        Some(architecture) if spec.runs(architecture) => return,
        Some(architecture) => {
            (Status::Block, format!("{instance_type} cannot run {old}'s image, which is {architecture}"))
        }
        None => (Status::Unknown, format!("cannot tell whether {instance_type} suits {old}'s own image")),
    };
    checks.add_for(instance_type, CheckCode::Architecture, status, message);
}

fn unknown_type(checks: &mut Checks, facts: &Facts, instance_type: &InstanceType) {
    let nearest = text::did_you_mean(
        instance_type.as_str(),
        facts.catalogue.specs.iter().map(|(instance_type, _)| instance_type.as_str()),
    );
    let message = format!("EC2 has no {instance_type} in {}.{nearest}", facts.group.id.region);
    checks.add_for(instance_type, CheckCode::UnknownType, Status::Block, message);
}

/// An undo brings an entry back with the template or image that it ran on, which is not the group's.
fn has_own_settings(plan: &Plan, instance_type: &InstanceType) -> bool {
    let Work::Asg { overrides } = &plan.work else { return false };
    let entry = overrides.iter().find(|entry| entry.instance_type.as_ref() == Some(instance_type));
    entry.is_some_and(|entry| entry.template.is_some() || entry.image_id.is_some())
}

fn conflict(checks: &mut Checks, plan: &Plan, facts: &Facts, instance_type: &InstanceType, spec: &TypeSpec) {
    let (group, catalogue, code) = (&plan.group, &facts.catalogue, CheckCode::TypeConflict);
    if let Some(conflict) = hardware::conflict(group, instance_type, spec, catalogue) {
        checks.add_for(instance_type, code, Status::Block, conflict.why);
    } else if let Some(error) = hardware::conflict_unread(group, instance_type, spec, catalogue) {
        // Only a warning, since these reads are optional.
        let message = format!("cannot tell whether {instance_type} can launch in this group: {error}");
        checks.add_for(instance_type, code, Status::Warn, message);
    } else if let left = hardware::vcpus(group, instance_type, spec)
        && left < spec.vcpus
    {
        let message = format!("the group's CPU options leave {instance_type} {left} of its {} vCPUs", spec.vcpus);
        checks.add_for(instance_type, code, Status::Warn, message);
    }
}

fn image(checks: &mut Checks, plan: &Plan, instance_type: &InstanceType, spec: &TypeSpec) {
    let group = &plan.group;
    let (code, status, message) = match hardware::image_fit(group, instance_type, spec) {
        ImageFit::Fits => return,
        ImageFit::OtherArchitecture(architecture) => {
            let own = spec.architectures.join(" or ");
            let message = format!("{instance_type} is {own}, and the group's image is {architecture}");
            (CheckCode::Architecture, Status::Block, message)
        }
        ImageFit::NoDrivers(device) => {
            let message = format!("{instance_type} has {device}, and the group's EKS image has no drivers for it");
            (CheckCode::AmiMismatch, Status::Warn, message)
        }
        ImageFit::NoAccelerator => {
            let message = format!("{instance_type} has no accelerator, and the group's EKS image is made for one");
            (CheckCode::AmiMismatch, Status::Warn, message)
        }
        ImageFit::Unknown => {
            let error = group.images.error().or_else(|| group.templates.values().find_map(|template| template.error()));
            let why = match (error, group.image_for(instance_type)) {
                (Some(error), _) => error.to_string(),
                (None, Some(image)) => format!("EC2 does not describe {image}"),
                (None, None) => "no image is named".into(),
            };
            let message = format!("cannot tell whether {instance_type} suits the group's image: {why}");
            (CheckCode::Architecture, Status::Unknown, message)
        }
    };
    checks.add_for(instance_type, code, status, message);
}

/// Whether the types can stand in for one another.
fn shapes(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    let specs = &facts.catalogue.specs;
    let listed = plan.after.distinct();
    let weighted = matches!(&plan.work, Work::Asg { overrides } if overrides.iter().any(|it| it.weight.is_some()));
    if listed.iter().any(|instance_type| matches!(specs.lookup(instance_type), Lookup::Unread(_))) {
        let why = unread(specs.error.as_ref());
        if listed.len() > 1 && !weighted {
            checks.add(CheckCode::MixedSizes, Status::Unknown, format!("cannot compare the types' sizes: {why}"));
        }
        if hardware::eks_sets_pod_limit(&plan.group, &facts.catalogue) {
            checks.add(CheckCode::PodLimit, Status::Unknown, "cannot compare the types' pod limits");
        }
        return;
    }
    let known = hardware::described(&listed, &facts.catalogue);
    if known.is_empty() {
        return;
    }
    if !weighted {
        for ((odd, spec), (other, shape)) in hardware::mixed_sizes(&known) {
            let (own, others) = (spec.shape(), shape.shape());
            let message = format!("{odd} has {own}, but {other} {others}: Cluster Autoscaler assumes one shape");
            checks.add_for(odd, CheckCode::MixedSizes, Status::Warn, message);
        }
    }
    checks.pass_unless_raised(CheckCode::MixedSizes);
    if hardware::eks_sets_pod_limit(&plan.group, &facts.catalogue) {
        pod_limit(checks, plan, facts, &known);
    }
}

/// EKS gives every node of a group the lowest limit among the types that the group was created with.
fn pod_limit(checks: &mut Checks, plan: &Plan, facts: &Facts, known: &[Described]) {
    let Some(limit) = hardware::pod_limit(known) else { return };
    let PodLimit { pods: lowest, lowest: instance_type, first: (first, of_first), .. } = limit;
    let requested = plan.group.requested().types().cloned().unwrap_or_default();
    let present = hardware::pod_limit(&hardware::described(&requested, &facts.catalogue)).map(|limit| limit.pods);
    let message = match present.filter(|present| lowest < *present) {
        Some(present) if plan.route == Route::Asg => {
            format!(
                "{instance_type} has addresses for {lowest} pods, but would inherit the group's pod limit of {present}"
            )
        }
        Some(present) => format!("{instance_type} lowers the pod limit of every node from {present} to {lowest}"),
        None if lowest < of_first => {
            format!("{instance_type} holds the pod limit of every node at {lowest}; {first} alone allows {of_first}")
        }
        None => return checks.pass_unless_raised(CheckCode::PodLimit),
    };
    checks.add_for(instance_type, CheckCode::PodLimit, Status::Warn, format!("{message}, with the VPC CNI's defaults"));
}
