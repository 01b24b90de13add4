//! The words for the changes that keep a group's list: new sizes, and what is done to one node.

use super::plan::Operation;
use super::plan::on_last_change;
use super::{Line, Tone};
use crate::change::AsgPlan;
use crate::command::Access;
use crate::fleet::{GroupId, Instance, Kind};
use crate::journal::{NodeAction, NodeWork, Scaling};
use crate::text;

/// Also where no nodes could be chosen, for want of the cluster.
fn removes_nodes(plan: &AsgPlan) -> bool {
    plan.group.asg().is_some_and(|asg| plan.request.sizes.removes_nodes(asg))
}

pub fn scale_route(plan: &AsgPlan) -> String {
    if removes_nodes(plan) {
        return "drain the nodes that go, then terminate each by its id".into();
    }
    "one write, which terminates no node".into()
}

pub fn node_route(work: &NodeWork) -> String {
    let route = match work.action {
        NodeAction::Cordon => "cordon it, so that it keeps its pods and takes no more",
        NodeAction::Uncordon if work.keeps_cordon => "take off what the drain left, and keep the cordon that it found",
        NodeAction::Uncordon => "uncordon it, so that it takes pods again",
        NodeAction::Drain => "move its pods to other nodes, and leave it cordoned",
        NodeAction::Replace if work.claim.is_some() => {
            "delete its claim; Karpenter drains it and launches what its pods need"
        }
        NodeAction::Replace => "add a node, drain this one, then terminate it",
    };
    route.into()
}

pub fn scale_lines(plan: &AsgPlan, scaling: &Scaling) -> Vec<Line> {
    let words = |(name, old, new)| if old == new { format!("{name} {old}") } else { format!("{name} {old} -> {new}") };
    let unit = if plan.group.asg().is_some_and(|asg| asg.is_weighted()) { ", in units of weight" } else { "" };
    let sizes = format!("{}{unit}", text::join(scaling.each().map(words), ", "));
    let mut lines = vec![Line::new(Tone::Added, sizes).labelled("sizes")];
    lines.extend(leaving_lines(plan, "removes"));
    lines
}

pub fn node_lines(plan: &AsgPlan) -> Vec<Line> {
    leaving_lines(plan, "node")
}

/// A line for each instance, the first of them labelled.
fn leaving_lines(plan: &AsgPlan, label: &str) -> Vec<Line> {
    let leaving = plan.leaving();
    let nodes = plan.leaving_nodes();
    let line = |(index, instance): (usize, &Instance)| {
        let mut facts: Vec<String> = plan.group.type_of(instance).map(ToString::to_string).into_iter().collect();
        facts.push(instance.zone.to_string());
        let mut name = instance.id.to_string();
        if let Some(node) = nodes.get(&instance.id) {
            name = if node.name.starts_with(&name) { node.name.clone() } else { format!("{name} {}", node.name) };
            facts.push(text::count(node.pods, "pod"));
            if !node.ready {
                facts.push("NotReady".into());
            }
            if node.cordoned {
                facts.push("cordoned".into());
            }
        }
        Line::plain(format!("{name} ({})", facts.join(", "))).labelled(if index == 0 { label } else { " " })
    };
    leaving.iter().enumerate().map(line).collect()
}

pub fn scale_way_back(plan: &AsgPlan) -> String {
    let [undo, abort] = ["undo", "abort"].map(|verb| on_last_change(verb, &plan.group.access));
    if !removes_nodes(plan) {
        return format!("`{undo}` puts the old sizes back");
    }
    format!("`{abort}` uncordons the nodes that are left; `{undo}` puts the old sizes back, with new nodes")
}

pub fn node_way_back(work: &NodeWork, access: &Access) -> String {
    let [undo, abort] = ["undo", "abort"].map(|verb| on_last_change(verb, access));
    match work.action {
        NodeAction::Uncordon if work.keeps_cordon => "none is needed: it stays cordoned".into(),
        NodeAction::Drain if work.keeps_cordon => {
            format!("`{undo}` leaves it only cordoned; its pods do not move back")
        }
        NodeAction::Replace if work.claim.is_some() => "none: a deleted claim cannot be kept".into(),
        NodeAction::Cordon => format!("`{undo}` uncordons it"),
        NodeAction::Uncordon => format!("`{undo}` cordons it"),
        NodeAction::Drain => format!("`{undo}` uncordons it; its pods do not move back"),
        NodeAction::Replace => format!("`{abort}` stops it; a terminated node does not come back"),
    }
}

fn write(operation: &'static str, detail: impl Into<String>) -> Operation {
    Operation { operation, detail: detail.into() }
}

pub fn scale_operations(plan: &AsgPlan, scaling: &Scaling) -> Vec<Operation> {
    let (old, new, name) = (scaling.old_sizes, scaling.new_sizes, &plan.group.id.name);
    let call = if plan.group.id.kind == Kind::Managed { "UpdateNodegroupConfig" } else { "UpdateAutoScalingGroup" };
    if !removes_nodes(plan) {
        return vec![write(call, format!("{name}: {}", scaling.summary()))];
    }
    let lowers_min_first = old.min > new.desired;
    let mut writes = vec![write("Kubernetes", "taint the nodes that go; cordon and evict in batches")];
    if lowers_min_first {
        writes.push(write(call, format!("{name}: min {}", new.min)));
    }
    writes.push(write("TerminateInstanceInAutoScalingGroup", "each drained instance, lowering the desired size"));
    if old.max != new.max || (old.min != new.min && !lowers_min_first) {
        writes.push(write(call, format!("{name}: min {} max {}", new.min, new.max)));
    }
    writes
}

pub fn node_operations(plan: &AsgPlan, work: &NodeWork) -> Vec<Operation> {
    if work.action != NodeAction::Replace {
        return vec![kubernetes_operation(work)];
    }
    let asg = plan.group.asg().map_or(&plan.group.id.name, |asg| &asg.name);
    vec![
        write("UpdateAutoScalingGroup", format!("{asg}: raise desired capacity until a node is in its zone")),
        kubernetes_operation(work),
        write("TerminateInstanceInAutoScalingGroup", format!("{}, lowering the desired size", work.instance)),
    ]
}

pub fn kubernetes_operation(work: &NodeWork) -> Operation {
    let detail = match work.action {
        NodeAction::Replace if let Some(claim) = &work.claim => &format!("delete the NodeClaim {claim}"),
        NodeAction::Cordon => "cordon the node",
        NodeAction::Uncordon if work.keeps_cordon => "remove what a drain left on the node",
        NodeAction::Uncordon => "uncordon the node, and remove what a drain left on it",
        NodeAction::Drain | NodeAction::Replace => {
            "taint and cordon the node, evict its pods, take it out of load balancers"
        }
    };
    write("Kubernetes", detail)
}

pub fn scaled(group: &GroupId, scaling: &Scaling) -> String {
    let done = format!("{group} has been scaled: {}.", scaling.summary());
    if scaling.new_sizes.desired > scaling.old_sizes.desired {
        return format!("{done} Auto Scaling now launches the new nodes.");
    }
    done
}

pub fn scaling_aborted(group: &GroupId) -> String {
    format!(
        "The scaling of {group} has stopped, and the nodes that it closed are open again. Any that it terminated stay gone."
    )
}

pub fn node_done(work: &NodeWork) -> String {
    let state = match work.action {
        NodeAction::Replace if work.claim.is_some() => "is going: its claim is deleted, and the rest is Karpenter's",
        NodeAction::Cordon => "is cordoned",
        NodeAction::Uncordon if work.keeps_cordon => "is as it was before the drain: cordoned",
        NodeAction::Uncordon => "takes pods again",
        NodeAction::Drain => "is drained, and stays cordoned",
        NodeAction::Replace => "has been replaced",
    };
    format!("{} {state}.", work.subject())
}

pub fn node_left(work: &NodeWork, has_grown: bool) -> String {
    let left = format!("{} left the group before it was drained.", work.subject());
    if !has_grown {
        return left;
    }
    let max = work.max_size;
    format!("{left} The desired size that was raised for it stays raised, and so may the maximum, which was {max}.")
}

pub fn node_removed(work: &NodeWork) -> String {
    format!("{} left the pool once its pods were evicted, before they were seen to be ready elsewhere.", work.subject())
}

pub fn node_aborted(work: &NodeWork) -> String {
    let stays = match work.action {
        NodeAction::Replace if work.claim.is_some() => "Its claim is as it was.",
        NodeAction::Cordon | NodeAction::Uncordon => return format!("{} is as it was.", work.subject()),
        NodeAction::Drain => "Pods that have moved stay where they are.",
        NodeAction::Replace => "Capacity that it added stays.",
    };
    format!("The change to {} has stopped. {stays}", work.subject())
}
