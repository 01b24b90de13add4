//! A plan for a pool in words.

use super::plan::on_last_change;
use super::plan::{Operation, check_lines};
use super::{Line, Section, Tone, Topic, managing};
use crate::change::PoolPlan;
use crate::fleet::TypeList;
use crate::journal::{NodeAction, Work};
use crate::text::{self, Listing};

pub fn sections(plan: &PoolPlan) -> Vec<Section> {
    let mut sections = vec![Section::new(Topic::Summary, "Plan", summary(plan))];
    if !plan.unchanged {
        let writes = operations(plan).into_iter().map(|it| Line::plain(it.detail).labelled(it.operation));
        sections.push(Section::new(Topic::Checks, "Checks", check_lines(&plan.checks)));
        sections.push(Section::new(Topic::Writes, "Writes", writes.collect()));
    }
    sections.extend(plan.source.as_ref().map(Section::of_source));
    sections.retain(|section| !section.lines.is_empty());
    sections
}

fn summary(plan: &PoolPlan) -> Vec<Line> {
    let (pool, id) = (&plan.group, &plan.group.id);
    let mut lines = vec![
        Line::plain(format!("{id} ({})", id.kind)).labelled("group"),
        Line::plain(format!("{} in {}", id.account, id.region)).labelled("account"),
    ];
    if plan.unchanged {
        lines.push(Line::new(Tone::Good, plan.why_unchanged()).labelled("result"));
        return lines;
    }
    if let (Work::Node(work), Some(claim)) = (&plan.work, plan.claim()) {
        let node = claim.node.iter().flat_map(|node| {
            [node.id.to_string()].into_iter().chain(node.instance_type.as_ref().map(ToString::to_string))
        });
        lines.push(Line::plain(format!("node: {}", managing::node_route(work))).labelled("route"));
        lines.push(Line::plain(format!("{} ({})", claim.shown_name(), text::join(node, ", "))).labelled("node"));
        lines.extend(caution(plan).map(|caution| Line::new(Tone::Warn, caution).labelled("caution")));
        lines.push(Line::plain(way_back(plan)).labelled("undo"));
    }
    let Some(edit) = plan.edit().filter(|_| pool.definition.value().is_some()) else { return lines };
    lines.push(Line::plain("pool: patch the NodePool, and leave the replacing to Karpenter").labelled("route"));
    for (label, tone, own, other) in
        [("before", Tone::Removed, &edit.before, &edit.after), ("after", Tone::Added, &edit.after, &edit.before)]
    {
        // A key that comes or goes is spelt out, since it may be the whole change.
        let spelt_out = |line: String| match own.requirements.iter().find(|it| it.short(id.kind) == line) {
            Some(entry) if other.requirements.iter().all(|it| it.key != entry.key) => entry.to_string(),
            _ => line,
        };
        let changed = own.lines_not_in(other, id.kind).into_iter().map(spelt_out);
        lines.extend(changed.map(|line| Line::new(tone, line).labelled(label)));
    }
    if edit.after.requirements != edit.before.requirements {
        lines.extend(types(plan));
    }
    lines.push(Line::plain(nodes_in_words(plan)).labelled("nodes"));
    lines.extend(caution(plan).map(|caution| Line::new(Tone::Warn, caution).labelled("caution")));
    let unknown = "unknown: no label or file names one, and kubectl_manifest leaves no mark";
    lines.push(Line::plain(plan.owner_name().unwrap_or(unknown)).labelled("owner"));
    lines.push(Line::plain(way_back(plan)).labelled("undo"));
    lines
}

fn types(plan: &PoolPlan) -> Vec<Line> {
    let (Some(change), Some(edit)) = (plan.type_change(), plan.edit()) else { return Vec::new() };
    let before = change.allowed.len() + change.lost.len() - change.gained.len();
    let mut allows = format!("{before} -> {}", text::count(change.allowed.len(), "type"));
    let approximations = plan.group.filter(&edit.after.requirements).approximations();
    if !approximations.is_empty() {
        allows += &format!(" at most: {}", approximations.join("; "));
    }
    let mut lines = vec![Line::plain(allows).labelled("allows")];
    for (label, types) in [("gained", &change.gained), ("lost", &change.lost)] {
        if !types.is_empty() {
            lines.push(Line::plain(types_in_words(types)).labelled(label));
        }
    }
    lines
}

/// A few types by name, and many by family.
pub fn types_in_words(types: &TypeList) -> String {
    if types.len() <= 5 {
        return types.to_string();
    }
    let mut families: Vec<&str> = types.iter().filter_map(|it| it.as_str().split('.').next()).collect();
    families.dedup();
    format!("{} of {}", text::count(types.len(), "type"), text::some_of(families, Listing::Bare))
}

/// `3 nodes drift, 2 at a time`, with their types.
pub fn nodes_in_words(plan: &PoolPlan) -> String {
    let mut types = std::collections::BTreeMap::new();
    for instance_type in plan.drifting().into_iter().filter_map(|claim| claim.node.as_ref()?.instance_type.as_ref()) {
        *types.entry(instance_type).or_default() += 1;
    }
    let types = text::tally(&types);
    match (plan.nodes_replaced, plan.at_a_time()) {
        (0, _) => "no node drifts".into(),
        (1, 0) => format!("1 node drifts, and is held: {types}"),
        (1, _) => format!("1 node drifts: {types}"),
        (count, 0) => format!("{count} nodes drift, and are held: {types}"),
        (count, at_a_time) => format!("{count} nodes drift, {at_a_time} at a time: {types}"),
    }
}

pub fn caution(plan: &PoolPlan) -> Option<&'static str> {
    if let Work::Node(work) = &plan.work {
        return match work.action {
            NodeAction::Replace => Some(
                "The drain starts at once, whatever the pool's disruption budget, and does not wait for a new node.",
            ),
            NodeAction::Drain => Some("Karpenter may remove the node once it is empty."),
            NodeAction::Cordon | NodeAction::Uncordon => None,
        };
    }
    let (definition, edit) = (plan.group.definition.value()?, plan.edit()?);
    if edit.after.budgets != edit.before.budgets && plan.request.hold && definition.api_version != "v1" {
        return Some("This Karpenter's budgets name no reason, so the hold stops consolidation and expiry too.");
    }
    let consolidates =
        definition.spec["disruption"]["consolidationPolicy"] != "WhenEmpty" && definition.replicas.is_none();
    if consolidates && plan.type_change().is_some_and(|change| !change.gained.is_empty()) {
        return Some("Consolidation may also swap nodes that still fit for cheaper types that were gained.");
    }
    None
}

pub fn way_back(plan: &PoolPlan) -> String {
    if let Work::Node(work) = &plan.work {
        return managing::node_way_back(work, &plan.group.access);
    }
    format!("`{}` patches it back; replaced nodes do not come back", on_last_change("undo", &plan.group.access))
}

pub fn operations(plan: &PoolPlan) -> Vec<Operation> {
    if let Work::Node(work) = &plan.work {
        return plan.claim().map(|_| managing::kubernetes_operation(work)).into_iter().collect();
    }
    let Some(edit) = plan.edit() else { return Vec::new() };
    let parts = [
        (edit.after.requirements != edit.before.requirements, "requirements"),
        (edit.after.budgets != edit.before.budgets, "budgets"),
        (edit.after.limits != edit.before.limits, "limits"),
    ];
    let parts = text::some_of(parts.iter().filter(|(differs, _)| *differs).map(|(_, name)| name), Listing::InSentence);
    if parts.is_empty() {
        return Vec::new();
    }
    let detail = format!("NodePool {}: its {parts}, after a dry run, unless it has changed", plan.group.id.name);
    vec![Operation { operation: "Kubernetes", detail }]
}
