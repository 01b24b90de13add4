//! The checks of `scale`.

use super::{CheckCode, Checks, Status, capacity, group, leaving};
use crate::change::plan::scaling::zone_counts;
use crate::change::plan::{Facts, Plan};
use crate::fleet::{Asg, Kind, Sizes};
use crate::journal::{Route, Scaling};
use crate::text;

/// The largest size that AWS's APIs can carry.
const LARGEST_SIZE: u32 = i32::MAX.cast_unsigned();

pub(super) fn check(checks: &mut Checks, plan: &Plan, facts: &Facts, scaling: &Scaling) {
    let Some(asg) = leaving::readable_asg(checks, plan, facts) else { return };
    let removes_nodes = plan.request.sizes.removes_nodes(asg);
    // The other routes cope with a group that grows, and a drain may be waiting for just that.
    let can_run_beside = !removes_nodes && facts.unfinished.iter().all(|entry| entry.route() != Route::Scale);
    leaving::other_changes(checks, facts, &plan.group.access, can_run_beside);
    // Removing nodes has the obstacles of any change to a node. All else goes through EKS, or is one write to the ASG.
    let like = if removes_nodes { Route::Node } else { Route::Scale };
    checks.judge(CheckCode::Busy, group::busy(&plan.group, like));
    checks.judge(CheckCode::OperatedElsewhere, group::operated_elsewhere(&plan.group, like));
    group::changed_since_undone(checks, plan);
    let disorder = size_problem(scaling.new_sizes, plan.group.id.kind);
    checks.judge(CheckCode::Sizes, disorder.as_ref().map(|it| format!("{}: {}", it.cause, it.fix)));
    if disorder.is_some() {
        return;
    }
    if removes_nodes {
        shrinking(checks, plan, facts, asg);
    }
    growing(checks, plan, facts, asg, scaling);
    reverted(checks, facts, asg, scaling);
    group::owner(checks, plan);
}

/// Why no group of some kind can have some sizes.
pub struct SizeProblem {
    pub cause: String,
    /// In the words of the command line.
    pub fix: &'static str,
}

pub fn size_problem(Sizes { min, max, desired }: Sizes, kind: Kind) -> Option<SizeProblem> {
    let (cause, fix) = if min.max(max).max(desired) > LARGEST_SIZE {
        (format!("a size is at most {LARGEST_SIZE}"), "give a smaller one")
    } else if min > max {
        (format!("the minimum, {min}, is above the maximum, {max}"), "raise --max or lower --min")
    } else if desired > max {
        (format!("the desired size, {desired}, is above the maximum, {max}"), "raise --max or lower --desired")
    } else if desired < min {
        (format!("the desired size, {desired}, is below the minimum, {min}"), "lower --min or raise --desired")
    } else if max == 0 && kind == Kind::Managed {
        ("EKS takes no maximum below 1".into(), "raise --max, and leave the desired size at 0")
    } else {
        return None;
    };
    Some(SizeProblem { cause, fix })
}

fn shrinking(checks: &mut Checks, plan: &Plan, facts: &Facts, asg: &Asg) {
    let launching = asg.instances.iter().filter(|it| it.state.is_launching()).count();
    if launching > 0 {
        let message = format!("it is launching {}, which cannot be drained yet", text::count(launching, "instance"));
        return checks.judge(CheckCode::Busy, Some(message));
    }
    // Each decrement would make Auto Scaling choose another node to end by itself.
    let (capacity, desired) = (asg.capacity(), asg.sizes.desired);
    if asg.would_shed_at(desired) || capacity > asg.sizes.max {
        let message = format!(
            "it has {capacity} in service and wants only {desired}: let Auto Scaling finish scaling in, or raise the \
             desired size to {capacity} first"
        );
        return checks.judge(CheckCode::Busy, Some(message));
    }
    if !leaving::drain(checks, plan, facts, asg) {
        return;
    }
    capacity::suspended(checks, asg, &["Terminate"]);
    let zones = zone_counts(asg, &plan.leaving());
    let gap = zones.values().max().unwrap_or(&0) - zones.values().min().unwrap_or(&0);
    let rebalances = gap > 1 && !asg.is_weighted() && !asg.is_suspended("AZRebalance");
    checks.fail_if(CheckCode::ZoneBalance, rebalances, || {
        let counts = text::join(zones.iter().map(|(zone, count)| format!("{count} in {zone}")), ", ");
        format!("it leaves {counts}, and Auto Scaling may level that by ending a node without a drain")
    });
}

fn growing(checks: &mut Checks, plan: &Plan, facts: &Facts, asg: &Asg, scaling: &Scaling) {
    let (old, new) = (scaling.old_sizes, scaling.new_sizes);
    let heaviest = asg.overrides.iter().filter_map(|entry| entry.weight).max().unwrap_or(1).max(1);
    let started: u32 = asg.instances.iter().filter(|it| it.counts()).map(|it| asg.weight_of(it)).sum();
    let nodes_to_reach = |size: u32| size.saturating_sub(started).div_ceil(heaviest);
    if new.desired <= old.desired && new.max <= old.max {
        return;
    }
    if new.desired > old.desired {
        capacity::room_to_launch(checks, plan, facts, nodes_to_reach(new.desired));
    }
    if new.max > old.max && checks.0.iter().all(|it| it.code != CheckCode::VcpuQuota || it.status == Status::Pass) {
        // A maximum launches nothing, so the quota only limits how much of it is of use.
        let mut at_maximum = Checks::default();
        capacity::vcpu_quota(&mut at_maximum, plan, facts, nodes_to_reach(new.max));
        if let Some(raised) = at_maximum.0.iter().find(|it| it.status != Status::Pass) {
            checks.0.retain(|it| it.code != CheckCode::VcpuQuota);
            checks.add(CheckCode::VcpuQuota, Status::Warn, format!("at the new maximum, {}", raised.message));
        }
    }
    capacity::suspended(checks, asg, &["Launch", "AddToLoadBalancer"]);
    if let Some(launch) = plan.group.failing_launch() {
        let why = launch.message.as_deref().unwrap_or(&launch.description);
        checks.add(CheckCode::LaunchFailing, Status::Warn, format!("launches are failing, so it may not grow: {why}"));
    }
}

/// What sets the sizes again by itself.
fn reverted(checks: &mut Checks, facts: &Facts, asg: &Asg, scaling: &Scaling) {
    let (old, new, code) = (scaling.old_sizes, scaling.new_sizes, CheckCode::Autoscaled);
    let autoscaler = match facts.view() {
        _ if !asg.tags.contains_key("k8s.io/cluster-autoscaler/enabled") => None,
        Some(view) if view.runs_cluster_autoscaler() => Some("Cluster Autoscaler"),
        Some(_) => None,
        None => Some("Cluster Autoscaler, if it runs here,"),
    };
    if let Some(autoscaler) = autoscaler {
        if new.desired > old.desired && new.desired > new.min {
            let undone = format!("{autoscaler} removes nodes that stay idle, down to {}", new.min);
            checks.judge(code, Some(format!("{undone}: raise the minimum to keep them")));
        } else if scaling.lowers_desired() && new.desired < new.max {
            let undone = format!("{autoscaler} adds nodes whenever pods wait, up to {}", new.max);
            checks.judge(code, Some(format!("{undone}: lower the maximum to prevent that")));
        }
    }
    let mut setters = vec![("scheduled actions", &facts.scheduled_actions)];
    if new.desired != old.desired {
        setters.push(("scaling policies", &facts.scaling_policies));
    }
    for (what, names) in setters {
        match (names.value(), names.error()) {
            (Some(names), _) if !names.is_empty() => {
                checks.judge(code, Some(format!("the ASG's {what} may set the size again: {}", names.join(", "))));
            }
            (None, Some(error)) => {
                checks.add(code, Status::Unknown, format!("cannot list the ASG's {what}: {error}"));
            }
            _ => {}
        }
    }
    checks.pass_unless_raised(code);
}
