//! The checks of a change to one node.

use super::{CheckCode, Checks, capacity, group, launches, leaving, workloads};
use crate::change::plan::{Facts, Plan};
use crate::fleet::Asg;
use crate::journal::{NodeAction, NodeWork, Route};

pub(super) fn check(checks: &mut Checks, plan: &Plan, facts: &Facts, work: &NodeWork) {
    let Some(asg) = leaving::readable_asg(checks, plan, facts) else { return };
    leaving::other_changes(checks, facts, &plan.group.access, work.action == NodeAction::Cordon);
    let (id, group) = (&work.instance, &plan.group.id);
    let problem = match asg.instances.iter().find(|instance| instance.id == *id) {
        None => Some(format!("{id} is no longer in {group}")),
        Some(instance) if work.action.drains() && !instance.in_service() => {
            Some(format!("{id} is {}, and only an instance in service can be drained", instance.state))
        }
        Some(_) if facts.view().is_some() && work.node.is_none() && work.action != NodeAction::Replace => {
            Some(format!("{id} has no node in the cluster to {}, but it can be replaced", work.action))
        }
        Some(_) => None,
    };
    checks.judge(CheckCode::NoNode, problem.clone());
    if problem.is_some() {
        return;
    }
    match work.action {
        NodeAction::Cordon | NodeAction::Uncordon => _ = leaving::view(checks, facts),
        NodeAction::Drain => _ = leaving::drain(checks, plan, facts, asg),
        NodeAction::Replace => replacing(checks, plan, facts, asg),
    }
}

/// What a roll checks, since it is a roll of one node.
fn replacing(checks: &mut Checks, plan: &Plan, facts: &Facts, asg: &Asg) {
    checks.judge(CheckCode::Busy, group::busy(&plan.group, Route::Roll));
    checks.judge(CheckCode::OperatedElsewhere, group::operated_elsewhere(&plan.group, Route::Roll));
    group::launches(checks, &plan.group);
    capacity::room_to_launch(checks, plan, facts, 1);
    capacity::suspended(checks, asg, &["Terminate", "AddToLoadBalancer"]);
    if asg.has_warm_pool && !plan.after.is_empty() {
        launches::warm_pool(checks, plan, facts);
    }
    let Some(view) = leaving::view(checks, facts) else { return };
    leaving::right_cluster(checks, view, asg);
    let leaving = plan.leaving();
    checks.judge(CheckCode::ZonalVolumes, view.zonal_volumes(&leaving));
    if !plan.after.is_empty() {
        workloads::pinned_pods(checks, plan, view, &leaving);
    }
    workloads::disruption(checks, plan, view, &leaving);
    workloads::pod_choices(checks, plan, facts);
}
