//! Types that would be safe fallbacks for a group.

use jiff::Timestamp;
use serde::Serialize;

use super::{hardware, hourly};
use crate::fleet::{AsgGroup, Catalogue, InstanceType, Lookup, Prices, RECENT, TypeList, TypeSpec, Zone};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    #[serde(rename = "type")]
    pub instance_type: InstanceType,
    pub vcpus: u32,
    pub memory_mib: u64,
    pub max_pods: Option<u32>,
    /// The list price of one node, as the group buys it.
    pub hourly_usd: Option<f64>,
    /// Whether a launch of it has just failed for lack of capacity.
    pub short_of_capacity: bool,
    pub reason: String,
}

/// The types outside `list` that can stand in for its first, best first. The error says why there is no answer.
///
/// The answer is only as whole as the catalogue.
pub fn suggest(
    group: &AsgGroup,
    list: &TypeList,
    catalogue: &Catalogue,
    prices: &Prices,
    now: Timestamp,
) -> Result<Vec<Suggestion>, String> {
    let first = list.first().ok_or("there is no listed type to match")?;
    let model = match catalogue.specs.lookup(first) {
        Lookup::Found(spec) => spec,
        Lookup::Absent => return Err(format!("EC2 has no {first} in this region to match")),
        Lookup::Unread(error) => {
            return Err(error.map_or("instance types are still being read".into(), ToString::to_string));
        }
    };
    if let Some(error) = catalogue.specs.error.as_ref().or(catalogue.offerings.error.as_ref()) {
        return Err(error.to_string());
    }
    // Without an ASG the group's zones are not known, but the first type's include them.
    let of_first: Vec<Zone> = catalogue.offerings.get(first).into_iter().flatten().cloned().collect();
    let zones = if group.zones().is_empty() { &of_first } else { group.zones() };
    // Older types also list i386, which no EKS image is.
    let own = model.architectures.iter().map(String::as_str).find(|architecture| *architecture != "i386");
    let architecture = own.ok_or_else(|| format!("EC2 names no architecture for {first}"))?;
    // A first type with a template of its own can differ from the image that an added type would boot.
    let fits_its_image = group.architecture_for(first).is_some_and(|image| model.runs(image));
    let needed_architecture = |instance_type: &InstanceType| match group.architecture_for(instance_type) {
        Some(of_image) if fits_its_image => of_image,
        _ => architecture,
    };
    let max_pods = |spec: &TypeSpec| hardware::max_pods(group, spec, catalogue);
    let qualifies = |instance_type: &InstanceType, spec: &TypeSpec| {
        !list.contains(instance_type)
            && spec.vcpus == model.vcpus
            && model.memory_close_to(spec)
            && spec.runs(needed_architecture(instance_type))
            && spec.accelerators == model.accelerators
            && max_pods(spec) >= max_pods(model)
            // Prefix delegation, IPv6 and security groups for pods may rest on Nitro and ENA unseen.
            && (model.xen || !spec.xen)
            && (model.lacks_ena || !spec.lacks_ena)
            && hardware::conflict(group, instance_type, spec, catalogue).is_none()
            && hardware::conflict_unread(group, instance_type, spec, catalogue).is_none()
            && (model.burstable || !spec.burstable)
            && catalogue.zones_lacking(instance_type, zones).is_some_and(|lacking| lacking.is_empty())
    };
    let own_price = hourly(group.purchase(), zones, first, prices);
    let mut ranked: Vec<_> = (catalogue.specs.iter().filter(|(instance_type, spec)| qualifies(instance_type, spec)))
        .map(|(instance_type, spec)| {
            let shortage =
                last_shortage(group, catalogue, instance_type).filter(|at| now.duration_since(*at) <= RECENT);
            let price = hourly(group.purchase(), zones, instance_type, prices);
            let mut reasons = comparison(first, model, spec, price.zip(own_price));
            if let Some(at) = shortage {
                reasons.insert(0, format!("ran out of capacity {} ago", text::age(at, now)));
            }
            let rank = (
                shortage.is_some(),
                !spec.current_generation,
                spec.bare_metal != model.bare_metal,
                model.local_disk && !spec.local_disk,
                price.map_or(u64::MAX, |price| (price * 1e6) as u64),
                spec.local_disk != model.local_disk,
                spec.memory_mib.abs_diff(model.memory_mib),
            );
            let suggestion = Suggestion {
                instance_type: instance_type.clone(),
                vcpus: spec.vcpus,
                memory_mib: spec.memory_mib,
                max_pods: max_pods(spec),
                hourly_usd: price,
                short_of_capacity: shortage.is_some(),
                reason: reasons.join(", "),
            };
            (rank, suggestion)
        })
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, suggestion)| suggestion).collect())
}

fn last_shortage(group: &AsgGroup, catalogue: &Catalogue, instance_type: &InstanceType) -> Option<Timestamp> {
    let own =
        group.known_activities().into_iter().find(|activity| activity.short_type().as_ref() == Some(instance_type));
    own.map(|activity| activity.started_at).max(catalogue.shortages.get(instance_type).copied())
}

/// How a candidate stands to the first type, the most telling thing first.
fn comparison(first: &InstanceType, model: &TypeSpec, spec: &TypeSpec, prices: Option<(f64, f64)>) -> Vec<String> {
    let mut reasons = Vec::new();
    reasons.extend(prices.map(|(theirs, ours)| match ((theirs / ours - 1.0) * 100.0).round() {
        percent if percent < 0.0 => format!("costs {}% less", -percent),
        percent if percent > 0.0 => format!("costs {percent}% more"),
        _ => "same price".to_owned(),
    }));
    if spec.memory_mib == model.memory_mib {
        reasons.push(format!("same shape as {first}"));
    } else {
        reasons.push(format!("same vCPUs as {first} with {} GiB", text::gib(spec.memory_mib)));
    }
    let traits = [
        (!spec.current_generation, "previous generation"),
        (spec.bare_metal && !model.bare_metal, "bare metal"),
        (spec.local_disk && !model.local_disk, "adds local disk"),
        (!spec.local_disk && model.local_disk, "no local disk"),
        (true, "in every zone"),
    ];
    reasons.extend(traits.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words.to_owned()));
    reasons
}
