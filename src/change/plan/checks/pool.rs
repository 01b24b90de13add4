//! The checks of a plan for a pool.

use std::collections::BTreeSet;

use super::{CheckCode, Checks, Status, leaving, pool_node, unread};
use crate::change::plan::Plan;
use crate::fleet::{Claim, Hold, Kind, Label, Lookup, Pool, TypeList, thousandths};
use crate::journal::{NodeAction, PoolEdit, Route, Work};
use crate::rules::requirements::{Review, ignored_keys, known_values};
use crate::text::{self, Listing};

/// Their names when EKS cannot be asked.
const BUILT_IN_POOLS: [&str; 2] = ["general-purpose", "system"];

pub(super) fn check(checks: &mut Checks, plan: &Plan<Pool>) {
    let (pool, facts) = (&plan.group, &plan.facts);
    let failure = pool.definition.failure().map(|it| text::join([&it.message].into_iter().chain(&it.fix), ". "));
    if let Some(why) = facts.reread_error.clone().or(failure) {
        checks.add(CheckCode::Unreadable, Status::Unknown, format!("the pool could not be read: {why}"));
        return;
    }
    checks.judge(CheckCode::WrongRoute, wrong_route(plan));

    let only_cordons = matches!(&plan.work, Work::Node(work) if work.action == NodeAction::Cordon);
    leaving::other_changes(checks, facts, &pool.access, only_cordons);
    if let Work::Node(work) = &plan.work {
        return pool_node::check(checks, plan, work);
    }
    let Some(edit) = plan.edit() else { return };
    checks.judge(CheckCode::OperatedElsewhere, built_in(plan));
    checks.judge(CheckCode::ChangedSince, changed_since(plan, edit));
    if edit.after.requirements != edit.before.requirements {
        requirements(checks, plan, edit);
    }
    if edit.after.limits != edit.before.limits {
        limits(checks, pool, edit);
    }
    if plan.nodes_replaced > 0 {
        replacement(checks, plan);
    }
    checks.judge(CheckCode::Owner, plan.owner.as_ref().map(|owner| owner.warning()));
}

fn wrong_route(plan: &Plan<Pool>) -> Option<String> {
    let (request, name) = (&plan.request, &plan.group.name);
    Some(match request.via {
        Some(Route::Roll) => format!("{name} is a pool: Karpenter itself replaces the nodes that no longer fit it"),
        Some(Route::Scale) => format!("{name} is a pool, which has no sizes. Its limits are edited in the dashboard"),
        Some(Route::Node) => return None,
        Some(Route::Pool) | None if request.name.is_some() || request.newest_ami => {
            "an edit of a pool makes no group and picks no image: leave --name and --newest-ami out".into()
        }
        Some(Route::Pool) | None if plan.lacks_list() => format!(
            "{name} has no list of types to swap in or add to. Give it one with --types, or edit its requirements in the dashboard"
        ),
        Some(Route::Pool) | None => return None,
        Some(route) => {
            format!("{name} is a pool, which `{route}` cannot change: its types and limits are edited in place")
        }
    })
}

fn built_in(plan: &Plan<Pool>) -> Option<String> {
    let id = &plan.group.id;
    let is_built_in = match plan.facts.catalogue.control_planes.get(&id.cluster).and_then(|it| it.value()) {
        Some(control_plane) => control_plane.built_in_pools.contains(&id.name),
        None => id.kind == Kind::AutoMode && BUILT_IN_POOLS.contains(&id.name.as_str()),
    };
    if !is_built_in {
        return None;
    }
    Some(format!("{} is built into Auto Mode, and EKS overwrites any edit of it. Make a pool of your own", id.name))
}

fn changed_since(plan: &Plan<Pool>, edit: &PoolEdit) -> Option<String> {
    let (asked, name) = (plan.request.pool_edit.as_ref()?, &plan.group.name);
    let is_as_seen = edit.before.with_change(&asked.after, &asked.before) == edit.before;
    match &plan.request.undoes {
        Some(undone) if !is_as_seen || undone.preconditions.arn != plan.preconditions.arn => {
            Some(format!("someone has changed {name} since change {}, so edit it as it is now", undone.id))
        }
        None if !is_as_seen => Some(format!("someone has changed {name} since the editor was opened: edit it again")),
        _ => None,
    }
}

fn requirements(checks: &mut Checks, plan: &Plan<Pool>, edit: &PoolEdit) {
    let (pool, catalogue, kind) = (&*plan.group, &*plan.facts.catalogue, plan.group.id.kind);
    let (requirements, list) = (&edit.after.requirements, edit.after.type_list());
    let is_empty = list.as_ref().is_some_and(|list| list.is_empty());
    checks.fail_if(CheckCode::EmptyList, is_empty, || "a pool's list needs at least one instance type".into());
    let is_weighted = plan
        .request
        .choices
        .iter()
        .chain(plan.request.edit.iter().flat_map(|edit| &edit.add))
        .any(|choice| choice.weight.is_some());
    checks.fail_if(CheckCode::Weights, is_weighted, || "a pool takes no weights: list the types alone".into());
    let repeated = plan.after.duplicates().without(&plan.before.duplicates());
    checks.fail_if(CheckCode::DuplicateType, !repeated.is_empty(), || format!("{repeated} is listed more than once"));
    if is_empty {
        return;
    }
    checks.judge(CheckCode::InvalidEntry, requirements.iter().find_map(|requirement| requirement.defect()));
    let is_reordered = plan.after != plan.before && plan.after.same_set(&plan.before);
    checks.fail_if(CheckCode::OrderUnused, is_reordered, || "order has no effect here: Karpenter goes by price".into());
    let review = Review { pool, requirements, catalogue };
    let ignored = ignored_keys(requirements, kind).into_iter().next();
    checks.judge(CheckCode::IgnoredKey, ignored.map(|(at, label)| review.ignored_key(at, label).message));

    let Some(change) = plan.type_change() else {
        let why = unread(pool.allowed.error());
        checks.add(CheckCode::UnknownType, Status::Unknown, format!("cannot tell which types it would allow: {why}"));
        return;
    };
    let newly_excluded = edit.after.excluded_types().without(&edit.before.excluded_types());
    let mut named = plan.after.without(&plan.before).0;
    named.extend(newly_excluded.0);
    named.retain(|it| plan.request.undoes.is_none() && catalogue.specs.lookup(it) == Lookup::Absent);
    for unknown in &named {
        let hint = text::did_you_mean(unknown.as_str(), catalogue.specs.iter().map(|(real, _)| real.as_str()));
        let message = format!("EC2 has no {unknown} in {}.{hint}", pool.id.region);
        checks.add_for(unknown, CheckCode::UnknownType, Status::Block, message);
    }
    let removed = plan.request.edit.iter().flat_map(|edit| &edit.remove).filter(|it| it.as_type().is_none());
    for family in removed.map(ToString::to_string).filter(|_| list.is_none()) {
        let families = known_values(Label::Family, catalogue);
        if !families.contains(&family) {
            let hint = text::did_you_mean(&family, families.iter().map(String::as_str));
            checks.add(
                CheckCode::UnknownType,
                Status::Block,
                format!("EC2 has no family {family} in {}.{hint}", pool.id.region),
            );
        }
    }
    checks.pass_unless_raised(CheckCode::UnknownType);
    if change.allowed.is_empty() && !named.is_empty() && plan.request.ignored.is_empty() {
        return;
    }
    checks.judge(CheckCode::NoTypeMatches, review.no_type_matches().map(|mistake| mistake.message));
    if !change.allowed.is_empty() {
        let mut dead = review.dead_values(&change.allowed);
        dead.retain(|it| !named.iter().any(|unknown| unknown.as_str() == it.value));
        checks.fail_if(CheckCode::DeadEntry, !dead.is_empty(), || review.dead_entry(&dead).message);
    }
    let architectures = |types: &TypeList| -> BTreeSet<String> {
        types.iter().filter_map(|it| Some(Label::Arch.value(it, catalogue.specs.get(it)?)?.to_string())).collect()
    };
    let had = pool.allowed.value().map(architectures).unwrap_or_default();
    if let Some(new) = architectures(&change.gained).difference(&had).next().filter(|_| !had.is_empty()) {
        let message =
            format!("it would launch {new} for the first time, and a pod without an image for that crashes there");
        checks.add(CheckCode::Architecture, Status::Warn, message);
    }
}

fn limits(checks: &mut Checks, pool: &Pool, edit: &PoolEdit) {
    let Some(definition) = pool.definition.value() else { return };
    for (resource, limit) in edit.after.limits.iter().filter(|(key, it)| edit.before.limits.get(*key) != Some(it)) {
        let Some(amount) = thousandths(limit) else {
            checks.judge(CheckCode::InvalidEntry, Some(format!("`{limit}` is not a quantity, such as 100 or 400Gi")));
            continue;
        };
        let is_exceeded = definition.used.get(resource).is_some_and(|used| *used > amount);
        let message = || format!("the pool already has more {resource} than {limit}. No node goes, but none launches");
        checks.fail_if(CheckCode::BelowUse, is_exceeded, message);
    }
}

/// What holds Karpenter's drains, and what overrides that.
fn replacement(checks: &mut Checks, plan: &Plan<Pool>) {
    let (pool, code) = (&plan.group, CheckCode::DriftBlocked);
    match plan.budget() {
        Some((0, budget)) => checks.judge(
            code,
            Some(format!("the pool's disruption budget ({budget}) lets Karpenter replace no drifted node")),
        ),
        Some((_, budget)) if plan.at_a_time() == 0 => {
            let using = text::count(pool.disrupted(), "node");
            checks.judge(
                code,
                Some(format!(
                    "the pool's disruption budget ({budget}) is used up for now, by {using} NotReady or being removed"
                )),
            );
        }
        _ => {}
    }
    if pool.has_no_room_to_replace() {
        checks.judge(code, Some("limits.nodes equals replicas, so no replacement can launch".into()));
    }
    holds(
        checks,
        pool,
        plan.drifting().into_iter().flat_map(|claim| pool.holds_on(claim).iter().map(move |hold| (claim, hold))),
    );
}

pub(super) fn holds<'a>(checks: &mut Checks, pool: &Pool, holds: impl Iterator<Item = (&'a Claim, &'a Hold)>) {
    let code = CheckCode::DriftBlocked;
    if pool.holds.value().is_none() {
        let why = pool.holds.failure().map_or("it has not been read yet", |failure| &failure.message);
        checks.add(code, Status::Unknown, format!("cannot tell what would hold a drain: {why}"));
    }
    let (mut held, mut overridden) = (BTreeSet::new(), BTreeSet::new());
    for (claim, hold) in holds {
        match &claim.grace_period {
            Some(period) if hold.yields_to_grace_period() => overridden.insert(format!("{hold} after {period}")),
            _ => held.insert(format!("{} by {hold}", claim.shown_name())),
        };
    }
    checks.fail_if(code, !held.is_empty(), || {
        format!("held with no time limit: {}", text::some_of(&held, Listing::Bare))
    });
    checks.fail_if(CheckCode::Disruption, !overridden.is_empty(), || {
        let overridden = text::some_of(&overridden, Listing::InSentence);
        format!("terminationGracePeriod overrides {overridden}: the pods that are left are deleted by force")
    });
}
