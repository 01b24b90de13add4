//! The plans for several groups in words: a row for each, and what their checks say.

use std::collections::{BTreeMap, BTreeSet};

use super::{Line, Section, Tone, Topic, plan};
use crate::change::{ByKind, Plan, Status};
use crate::fleet::{GroupId, GroupName, InstanceType};
use crate::journal::Route;
use crate::text::{self, Listing};

pub const HEADINGS: [&str; 5] = ["GROUP", "BEFORE", "AFTER", "ROUTE", "CHECKS"];

pub fn row(plan: &Plan) -> [String; 5] {
    let [before, after] = plan.before_and_after();
    let before = if before.is_empty() { "no list".into() } else { before };
    if plan.unchanged {
        return [plan.group.name.to_string(), before, "unchanged".into(), "-".into(), "-".into()];
    }
    [plan.group.name.to_string(), before, after, plan.route.to_string(), verdict(plan).1]
}

/// A plan's checks in two words or so.
pub fn verdict(plan: &Plan) -> (Tone, String) {
    let raised: BTreeSet<_> = plan.checks.iter().filter(|it| it.status != Status::Pass).map(|it| it.code).collect();
    match (plan.is_blocked(), raised.len()) {
        (true, _) => (Tone::Bad, "blocked".into()),
        (false, 0) => (Tone::Good, "pass".into()),
        (false, count) => (Tone::Warn, text::count(count, "warning")),
    }
}

/// `account 123456789012 (us-east-1, us-west-2) and account 210987654321 (us-east-1)`, never cut short.
pub fn accounts<'a>(groups: impl IntoIterator<Item = &'a GroupId>) -> String {
    let mut regions: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for id in groups {
        regions.entry(&id.account).or_default().insert(&id.region);
    }
    let words = |(account, regions)| format!("account {account} ({})", text::join(regions, ", "));
    text::join(regions.into_iter().map(words), " and ")
}

/// The summary, the checks that were raised and the costs. The table goes after the first.
pub fn sections(all: &[&Plan], name_of: &dyn Fn(&Plan) -> GroupName) -> Vec<Section> {
    let plans: Vec<&Plan> = all.iter().copied().filter(|plan| !plan.unchanged).collect();
    let costs =
        plans.iter().filter_map(|plan| Some(Line::plain(format!("{}: {}", name_of(plan), plan.cost.as_ref()?))));
    let sections = [
        Section::new(Topic::Summary, "Plan", summary(all, &plans)),
        Section::new(Topic::Checks, "Checks", checks(&plans, name_of)),
        Section::new(Topic::Comparison, "Cost", costs.collect()),
    ];
    sections.into_iter().filter(|section| !section.lines.is_empty()).collect()
}

fn summary(all: &[&Plan], plans: &[&Plan]) -> Vec<Line> {
    let edit = all.iter().find_map(|plan| plan.request.edit.as_ref());
    let mut lines = Vec::from_iter(edit.map(|edit| Line::plain(edit.to_string()).labelled("edit")));
    for plan in all.iter().filter(|plan| plan.unchanged) {
        let launched = plan.group.effective.types().cloned().unwrap_or_default();
        let is_taken_out = |it: &&InstanceType| edit.is_some_and(|edit| edit.taken_out().any(|old| old.covers(it)));
        let missed = text::join(launched.iter().filter(is_taken_out), ", ");
        if !missed.is_empty() {
            let words = format!("the ASG of {} still launches {missed}; `--via asg` edits that list", plan.group.name);
            lines.push(Line::new(Tone::Warn, words).labelled("missed"));
        }
    }
    if plans.is_empty() {
        let words = format!("There is nothing to change in {}.", text::count(all.len(), "group"));
        lines.push(Line::new(Tone::Good, words).labelled("result"));
        return lines;
    }
    let accounts = accounts(plans.iter().map(|plan| &plan.group.id));
    let groups = format!("{} of {}, one after another, in {accounts}", plans.len(), all.len());
    lines.push(Line::plain(groups).labelled("groups"));
    let removed: BTreeSet<_> = plans.iter().flat_map(|plan| plan.removed().0).collect();
    if !removed.is_empty() {
        lines.push(Line::new(Tone::Removed, text::join(removed, ", ")).labelled("removes"));
    }
    let replaced = plans.iter().map(|plan| plan.nodes_replaced).sum();
    let mut nodes = format!("{} replaced", text::count(replaced, "node"));
    let stale_nodes = |plan: &&Plan| match plan.by_kind() {
        ByKind::Asg(plan) => plan::stale_nodes(&plan),
        ByKind::Pool(_) => 0,
    };
    let in_place = plans.iter().filter(|plan| plan.route == Route::Asg);
    if let stale @ 1.. = in_place.map(stale_nodes).sum() {
        nodes += &format!("; {stale} will be left on a type that is not listed");
    }
    lines.push(Line::plain(nodes).labelled("nodes"));
    let clones = plans.iter().filter_map(|plan| Some(format!("{}/{}", plan.group.id.cluster, plan.new_name()?)));
    let clones = text::join(clones, ", ");
    if !clones.is_empty() {
        let words =
            format!("{clones}. Each old group is deleted only on a second confirmation, and the rest wait for it");
        lines.push(Line::plain(words).labelled("creates"));
    }
    let cautions: BTreeSet<_> = plans.iter().filter_map(|plan| plan::particulars(plan).1).collect();
    lines.extend(cautions.into_iter().map(|caution| Line::new(Tone::Warn, caution).labelled("caution")));
    lines.push(Line::plain("each group is a change of its own, and is undone alone").labelled("undo"));
    lines
}

/// What several groups' checks say alike is said once. Blocks come first, and name every group.
fn checks(plans: &[&Plan], name_of: &dyn Fn(&Plan) -> GroupName) -> Vec<Line> {
    let mut raised: Vec<(Line, Vec<String>)> = Vec::new();
    for plan in plans {
        for mut line in plan.checks.iter().filter(|check| check.status != Status::Pass).map(plan::check_line) {
            line.text = line.text.replace(&format!(": {} ", plan.group.id), ": it ");
            match raised.iter_mut().find(|(said, _)| *said == line) {
                Some((_, names)) => names.push(name_of(plan).to_string()),
                None => raised.push((line, vec![name_of(plan).to_string()])),
            }
        }
    }
    raised.sort_by_key(|(line, _)| line.tone != Tone::Bad);
    let with_names = |(line, names): (Line, Vec<String>)| {
        let names = match line.tone {
            Tone::Bad => names.join(", "),
            _ if names.len() > 1 && names.len() == plans.len() => "each group".into(),
            _ => text::some_of(names, Listing::Bare),
        };
        Line::new(line.tone, format!("{names}: {}", line.text)).labelled(line.label)
    };
    raised.into_iter().map(with_names).collect()
}
