//! Lists that will cause trouble, by EC2's facts about their types.

use super::launch_fix::{restore_image, stand_ins};
use crate::fleet::{AsgGroup, Code, Finding, LaunchFailure, Severity, TypeList, Zone};
use crate::rules::findings::Case;
use crate::rules::hardware::{self, Described, ImageFit, PodLimit};
use crate::text;

pub fn judge(case: &mut Case<'_>, group: &AsgGroup) {
    missing_images(case, group);
    let Some(listed) = group.listed() else { return };
    let requested = case.group.requested.types().cloned().unwrap_or_default();
    let both = listed.iter().chain(requested.iter()).cloned().collect::<TypeList>().distinct();
    offerings(case, &listed, &both);
    image(case, group, &listed, &both);
    conflicts(case, group, &listed);
    if listed.len() > 1 && !group.asg().is_some_and(|asg| asg.is_weighted()) {
        mixed_sizes(case, &listed);
    }
    if requested.len() > 1 {
        pod_limit(case, group, &requested);
    }
}

/// Those of `list` that EC2 has described. If it could not be asked about one, `code` is skipped.
fn described<'a: 'b, 'b>(case: &mut Case<'a>, code: Code, list: &'b TypeList) -> Vec<Described<'b>> {
    if !case.catalogue.specs.unread(list).is_empty() {
        case.skip(code, case.catalogue.specs.error.as_ref());
    }
    hardware::described(list, case.catalogue)
}

fn missing_images(case: &mut Case<'_>, group: &AsgGroup) {
    let missing = group.missing_images();
    // A failed launch says the same, with AWS's own words.
    if !missing.is_empty() && !group.launch_failures(case.now).any(|cause| cause == LaunchFailure::Image) {
        let message = format!("EC2 does not show this account {}, so the next launch will fail.", missing.join(" or "));
        case.report(Finding::new(Code::ImageMissing, Severity::Warn, message).with_fix(restore_image(group)));
    }
}

fn offerings(case: &mut Case<'_>, listed: &TypeList, both: &TypeList) {
    let zones = &case.group.zones;
    let gaps: Option<Vec<_>> = both
        .iter()
        .map(|instance_type| Some((instance_type, case.catalogue.zones_lacking(instance_type, zones)?)))
        .collect();
    let Some(mut gaps) = gaps else {
        case.skip(Code::NotOffered, case.catalogue.offerings.error.as_ref());
        return case.skip(Code::NoZoneOffersAll, case.catalogue.offerings.error.as_ref());
    };
    gaps.retain(|(_, lacking)| !lacking.is_empty());
    if gaps.is_empty() {
        return;
    }
    let missing: TypeList = gaps.iter().map(|(instance_type, _)| (*instance_type).clone()).collect();
    let warn = |code: Code, message: String| {
        let fix = format!("Drop {missing}, or keep the group to zones that offer the whole list.");
        Finding::new(code, Severity::Warn, message).with_fix(fix).with_fix_types(listed.without(&missing))
    };
    let sentences = gaps
        .iter()
        .map(|(instance_type, lacking)| format!("{instance_type} is not offered in {}.", text::join(lacking, ", ")));
    case.report(warn(Code::NotOffered, text::join(sentences, " ")));
    let lacks_one = |zone: &Zone| {
        gaps.iter().any(|(instance_type, lacking)| listed.contains(instance_type) && lacking.contains(&zone))
    };
    if zones.iter().all(lacks_one) {
        case.report(warn(
            Code::NoZoneOffersAll,
            format!("None of its zones ({}) offers all of {listed}.", zones.join(", ")),
        ));
    }
}

fn image(case: &mut Case<'_>, group: &AsgGroup, listed: &TypeList, both: &TypeList) {
    let warn = |message: String| Finding::new(Code::AmiMismatch, Severity::Warn, message);
    for (instance_type, spec) in described(case, Code::AmiMismatch, both) {
        let image =
            group.image_for(instance_type).or_else(|| group.nodegroup()?.ami_type.as_deref()).unwrap_or_default();
        match hardware::image_fit(group, instance_type, spec) {
            ImageFit::Fits => {}
            ImageFit::OtherArchitecture(architecture) => {
                let own = spec.architectures.join(" or ");
                case.report(
                    warn(format!("{instance_type} is {own}, but its image ({image}) is {architecture}."))
                        .with_fix(format!("Drop {instance_type}, or give it an image of its own architecture."))
                        .with_fix_types(listed.without(std::slice::from_ref(instance_type))),
                );
            }
            ImageFit::NoDrivers(device) => case.report(
                warn(format!("{instance_type} has {device}, but the image {image} has no drivers for it."))
                    .with_fix("Recreate the group with an image that has them, or list a type that suits this one."),
            ),
            ImageFit::NoAccelerator => {
                let message = format!("{instance_type} has no accelerator, though its image {image} is made for one.");
                case.report(Finding::new(Code::AmiMismatch, Severity::Note, message));
            }
            ImageFit::Unknown => case.skip(Code::AmiMismatch, group.images.error()),
        }
    }
}

fn conflicts(case: &mut Case<'_>, group: &AsgGroup, listed: &TypeList) {
    let mut found = Vec::new();
    for (instance_type, spec) in described(case, Code::TypeConflict, listed) {
        match hardware::conflict(group, instance_type, spec, case.catalogue) {
            Some(conflict) => found.push((instance_type.clone(), conflict)),
            None => {
                case.skip(Code::TypeConflict, hardware::conflict_unread(group, instance_type, spec, case.catalogue))
            }
        }
    }
    let Some((_, first)) = found.first() else { return };
    let unfit: TypeList = found.iter().map(|(instance_type, _)| instance_type.clone()).collect();
    let mut list = listed.without(&unfit);
    let edit = if list.is_empty() {
        list = stand_ins(case, group, listed).unwrap_or_default();
        format!("Swap {unfit} for a type that can launch")
    } else {
        format!("Drop {unfit}")
    };
    let fix = match first.remedy {
        Some(remedy) => format!("{edit}, or {remedy}."),
        None => format!("{edit}."),
    };
    let message = text::join(found.iter().map(|(_, conflict)| format!("{}.", conflict.why)), " ");
    case.report(Finding::new(Code::TypeConflict, Severity::Warn, message).with_fix(fix).with_fix_types(list));
}

fn mixed_sizes(case: &mut Case<'_>, listed: &TypeList) {
    let types = described(case, Code::MixedSizes, listed);
    let Some(&(_, first)) = types.first() else { return };
    if hardware::mixed_sizes(&types).is_empty() {
        return;
    }
    let shapes = text::join(types.iter().map(|(name, spec)| format!("{name} has {}", spec.shape())), "; ");
    let alike: TypeList =
        types.iter().filter(|(_, spec)| first.same_shape(spec)).map(|(name, _)| (*name).clone()).collect();
    case.report(
        Finding::new(Code::MixedSizes, Severity::Warn, format!("Cluster Autoscaler assumes one shape, but {shapes}."))
            .with_fix("Keep types of one size in a group, and give other sizes groups of their own.")
            .with_fix_types(if alike == *listed { TypeList::default() } else { alike }),
    );
}

fn pod_limit(case: &mut Case<'_>, group: &AsgGroup, requested: &TypeList) {
    if !hardware::eks_sets_pod_limit(group, case.catalogue) {
        return;
    }
    let Some(limit) = hardware::pod_limit(&described(case, Code::PodLimit, requested)) else { return };
    let PodLimit { pods, lowest, first: (first, own), below_first } = limit;
    if below_first.is_empty() || requested.first() != Some(first) {
        return;
    }
    let message = format!(
        "With the VPC CNI's defaults, {lowest} lowers max-pods to {pods} on every node, where {first} alone would allow \
         {own}."
    );
    case.report(
        Finding::new(Code::PodLimit, Severity::Warn, message)
            .with_fix(format!("Replace the group without {below_first}."))
            .with_fix_types(requested.without(&below_first)),
    );
}
