//! What a group costs at list prices, and what a wrong or fallback type gains or loses.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Row;
use crate::fleet::{Catalogue, Group, InstanceId, InstanceType, Node, Prices, Purchase, Sizes, TypeList, Zone};
use crate::text;

const HOURS_A_MONTH: f64 = 730.0;

/// One node's hourly list price: Spot for a group that buys only Spot, otherwise On-Demand.
pub fn hourly(purchase: Purchase, zones: &[Zone], instance_type: &InstanceType, prices: &Prices) -> Option<f64> {
    match purchase {
        Purchase::Spot => prices.spot(instance_type, zones),
        Purchase::OnDemand | Purchase::Both => prices.on_demand(instance_type),
    }
}

/// What `node` would cost a month as this type, bought as it was and where it is.
pub(super) fn monthly(node: &Node, instance_type: &InstanceType, prices: &Prices) -> Option<f64> {
    let purchase = if node.spot? { Purchase::Spot } else { Purchase::OnDemand };
    Some(hourly(purchase, std::slice::from_ref(&node.zone), instance_type, prices)? * HOURS_A_MONTH)
}

pub fn dollars(amount: f64) -> String {
    if amount < 100.0 { format!("${amount:.2}") } else { format!("${amount:.0}") }
}

fn signed_dollars(amount: f64) -> String {
    let sign = match (amount * 100.0).round() {
        0.0 => "",
        cents if cents < 0.0 => "-",
        _ => "+",
    };
    format!("{sign}{}", dollars(amount.abs()))
}

fn nodes(group: &Group) -> Vec<(&Node, &InstanceType)> {
    group.in_service().filter_map(|node| Some((node, node.instance_type.as_ref()?))).collect()
}

/// `None` unless every node has a price.
pub fn monthly_total(group: &Group, prices: &Prices) -> Option<f64> {
    nodes(group).into_iter().map(|(node, instance_type)| monthly(node, instance_type, prices)).sum()
}

/// The group's monthly cost, then a line for each type that runs in place of the first choice.
pub fn cost_lines(row: &Row, prices: &Prices, now: Timestamp) -> Vec<String> {
    let (group, nodes) = (&*row.group, nodes(&row.group));
    if nodes.is_empty() {
        return Vec::new();
    }
    let quoted_at = nodes.iter().filter_map(|(node, instance_type)| {
        if node.spot? {
            prices.spot.get(*instance_type).map(|quote| quote.read_at)
        } else {
            prices.on_demand.get(*instance_type).map(|quote| quote.read_at)
        }
    });
    let mut lines = vec![match (monthly_total(group, prices), quoted_at.min()) {
        (Some(total), Some(at)) => {
            format!("{} a month at Linux list prices, read {} ago.", dollars(total), text::age(at, now))
        }
        _ => "List price: -".to_owned(),
    }];
    // A pool has no first choice to compare with.
    let Some(wanted) = row.wanted().filter(|_| !group.id.kind.is_pool()) else { return lines };
    let Some(first) = wanted.first() else { return lines };
    // Where order is ignored, or weights even the sizes out, every listed type is as good as the first.
    let ranked = group.follows_order && !group.capacity.is_some_and(|capacity| capacity.weighted);
    let mut stand_ins: BTreeMap<&InstanceType, Vec<&Node>> = BTreeMap::new();
    for (node, instance_type) in nodes
        .into_iter()
        .filter(|(_, instance_type)| *instance_type != first && (ranked || !wanted.contains(instance_type)))
    {
        stand_ins.entry(instance_type).or_default().push(node);
    }
    for (instance_type, stand_in_nodes) in stand_ins {
        let gap = |it: &&Node| Some(monthly(it, instance_type, prices)? - monthly(it, first, prices)?);
        let money =
            stand_in_nodes.iter().map(gap).sum::<Option<f64>>().map(|sum| format!("{} a month", signed_dollars(sum)));
        let parts: Vec<String> =
            hardware_gap(&row.catalogue, instance_type, first, stand_in_nodes.len()).into_iter().chain(money).collect();
        if !parts.is_empty() {
            lines.push(format!("{instance_type}×{} in place of {first}: {}.", stand_in_nodes.len(), parts.join(", ")));
        }
    }
    lines
}

fn hardware_gap(catalogue: &Catalogue, running: &InstanceType, wanted: &InstanceType, nodes: usize) -> Option<String> {
    let (running, wanted) = (catalogue.specs.get(running)?, catalogue.specs.get(wanted)?);
    let gap = |ours: f64, theirs: f64, unit: &str| match ((ours - theirs) * nodes as f64 * 100.0).round() / 100.0 {
        0.0 => format!("same {unit}"),
        gap => format!("{gap:+} {unit}"),
    };
    let vcpus = gap(running.vcpus.into(), wanted.vcpus.into(), "vCPUs");
    Some(format!("{vcpus}, {}", gap(running.memory_gib(), wanted.memory_gib(), "GiB")))
}

/// One sentence for a plan: today's nodes against the desired size's vCPUs and memory in the new first type.
pub fn monthly_difference(group: &Group, after: &TypeList, catalogue: &Catalogue, prices: &Prices) -> Option<String> {
    let (first, nodes) = (after.first()?, nodes(group));
    if nodes.is_empty() {
        return None;
    }
    let before = monthly_total(group, prices)?;
    let specs =
        nodes.iter().map(|(_, instance_type)| catalogue.specs.get(instance_type)).collect::<Option<Vec<_>>>()?;
    let new = catalogue.specs.get(first).filter(|spec| spec.vcpus > 0 && spec.memory_mib > 0)?;
    // A group that is short will have all that it wants, and that is what the change is for.
    let (has, wants) = match group.capacity.filter(|it| it.is_short() && it.in_service > 0) {
        Some(capacity) => (u64::from(capacity.in_service), u64::from(capacity.sizes.desired)),
        None => (1, 1),
    };
    let nodes_for = |total: u64, each: u64| (total * wants).div_ceil(each * has);
    let for_vcpus = nodes_for(specs.iter().map(|spec| u64::from(spec.vcpus)).sum(), new.vcpus.into());
    let count = for_vcpus.max(nodes_for(specs.iter().map(|spec| spec.memory_mib).sum(), new.memory_mib));
    let like_for_like = nodes.iter().map(|(node, _)| monthly(node, first, prices)).sum::<Option<f64>>()?;
    let later = like_for_like / nodes.len() as f64 * count as f64;
    if (later - before).abs() < 0.005 {
        return Some(format!("The same, {} a month at list prices, once it runs {first}×{count}.", dollars(before)));
    }
    Some(format!(
        "{} a month at list prices: {} now, {} once it runs {first}×{count}.",
        signed_dollars(later - before),
        dollars(before),
        dollars(later)
    ))
}

/// One sentence for a change of sizes that ends the nodes `leaving`. `weight` is that of the first type, of which new
/// nodes are taken to be.
pub fn scaling_difference(
    group: &Group,
    (old, new): (Sizes, Sizes),
    leaving: &[InstanceId],
    weight: u32,
    prices: &Prices,
) -> Option<String> {
    let before = monthly_total(group, prices)?;
    let added = |units: u32| {
        let first = group.effective.types().and_then(|list| list.first()).or_else(|| Some(nodes(group).first()?.1))?;
        let each = hourly(group.purchase, &group.zones, first, prices)? * HOURS_A_MONTH;
        Some(each * f64::from(units.div_ceil(weight.max(1))))
    };
    let difference = if new.desired > old.desired {
        added(new.desired - old.desired)?
    } else {
        let gone = nodes(group).into_iter().filter(|(node, _)| leaving.contains(&node.id));
        -gone.map(|(node, instance_type)| monthly(node, instance_type, prices)).sum::<Option<f64>>()?
    };
    let mut sentence = if difference == 0.0 {
        format!("No change now: {} a month at list prices", dollars(before.abs()))
    } else {
        let (change, later) = (signed_dollars(difference), dollars((before + difference).abs()));
        format!("{change} a month at list prices, from {} to {later}", dollars(before.abs()))
    };
    if new.max > old.max && new.max > new.desired {
        sentence += &format!(", and {} more at the new maximum", dollars(added(new.max - new.desired)?));
    }
    Some(sentence + ".")
}
