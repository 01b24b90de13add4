//! How large a replacement must be.

use std::collections::BTreeSet;

use crate::fleet::{Catalogue, Group, Sizes, TypeList, TypeSpec};

/// EKS's bounds, with the desired size from the ASG: EKS's own figure lags behind Cluster Autoscaler.
pub fn live_sizes(group: &Group) -> Sizes {
    let asked = group.nodegroup().map(|nodegroup| nodegroup.sizes).unwrap_or_default();
    Sizes { desired: group.asg().map_or(asked.desired, |asg| asg.sizes.desired), ..asked }
}

/// Enough nodes for the old group's vCPUs, memory and GPUs even if the smallest listed type is the one that
/// launches. Never fewer than its minimum, or than the zones that it has nodes in.
pub fn nodes_needed(group: &Group, list: &TypeList, catalogue: &Catalogue) -> u32 {
    let sizes = live_sizes(group);
    let in_service: Vec<_> = group.asg().into_iter().flat_map(|asg| asg.in_service()).collect();
    let zones = in_service.iter().map(|instance| &instance.zone).collect::<BTreeSet<_>>().len() as u32;
    let missing = sizes.desired.saturating_sub(group.asg().map_or(0, |asg| asg.capacity()));
    let node_for_node = in_service.len() as u32 + missing;

    // Nodes that are wanted but failed to launch count as the old first choice.
    let first_choice = group.requested().types().and_then(|list| list.first().cloned());
    let running = in_service.iter().map(|instance| group.type_of(instance));
    let old = running.chain(std::iter::repeat_n(first_choice.as_ref(), missing as usize));
    let old: Option<Vec<&TypeSpec>> = old.map(|kind| catalogue.specs.get(kind?)).collect();
    let new: Option<Vec<&TypeSpec>> = list.iter().map(|kind| catalogue.specs.get(kind)).collect();
    let by_resources = old.zip(new).and_then(|(old, new)| {
        let measures: [fn(&TypeSpec) -> u64; 3] = [|it| it.vcpus.into(), |it| it.memory_mib, |it| it.gpus.into()];
        let needed = measures.into_iter().filter_map(|measure| {
            let smallest = new.iter().map(|spec| measure(spec)).min().filter(|smallest| *smallest > 0)?;
            Some(old.iter().map(|spec| measure(spec)).sum::<u64>().div_ceil(smallest))
        });
        u32::try_from(needed.max()?).ok()
    });
    by_resources.unwrap_or(node_for_node).max(sizes.min).max(zones)
}
