//! Cordoning, uncordoning and draining one node. Replacing it is a [`roll`](super::roll) of that node alone.

use std::ops::ControlFlow::{Break, Continue};

use super::{Gate, Next, Phase, Situation, Subject, Write, drain, instances, pause, pool, roll, wait, write};
use crate::fleet::Instance;
use crate::journal::{Entry, Event, NodeAction, NodeWork, Step, Work};
use crate::k8s::{ClusterView, NodeSummary};

pub fn phases(situation: &Situation, work: &NodeWork) -> Vec<Phase> {
    let id = &work.instance;
    match work.action {
        NodeAction::Replace if let Some(claim) = &work.claim => pool::claim_phases(situation, claim),
        NodeAction::Replace => roll::phases(situation),
        _ if situation.entry.is_aborting() => vec![(format!("Uncordon {id}"), reopen)],
        NodeAction::Cordon => vec![(format!("Cordon {id}"), cordon)],
        NodeAction::Uncordon if work.keeps_cordon => vec![(format!("Take the drain's marks off {id}"), unmark)],
        NodeAction::Uncordon => vec![(format!("Uncordon {id}"), uncordon)],
        NodeAction::Drain => vec![(format!("Drain {id}"), empty)],
    }
}

/// The instance, as a list of one, or of none if it has gone.
fn instance(situation: &Situation) -> Vec<Instance> {
    let Work::Node(work) = &situation.entry.intent.work else { return Vec::new() };
    of_group(situation).into_iter().filter(|it| it.id == work.instance).collect()
}

fn of_group(situation: &Situation) -> Vec<Instance> {
    match &situation.observed.pool {
        Some(pool) => pool.instances(),
        None => instances(situation.observed.group.as_ref()).to_vec(),
    }
}

fn target<'a>(situation: &Situation<'a>) -> Gate<(&'a ClusterView, Vec<Instance>, NodeSummary)> {
    let Some(view) = situation.observed.view() else {
        return pause(format!("the node cannot be reached from here: {}", drain::unreachable_reason(situation)));
    };
    drain::right_cluster(situation, view)?;
    let instance = instance(situation);
    match view.summaries(&instance).into_values().next() {
        Some(node) => Continue((view, instance, node)),
        None => Break(Next::Fail(format!("the node is no longer in {}", situation.entry.intent.group))),
    }
}

fn cordon(situation: &Situation) -> Gate {
    let (_, instance, node) = target(situation)?;
    if node.cordoned { Continue(()) } else { edit(situation, Step::Cordon, Write::Cordon(instance)) }
}

fn uncordon(situation: &Situation) -> Gate {
    let (_, instance, node) = target(situation)?;
    if node.cordoned || node.has_drain_marks {
        return edit(situation, Step::Uncordon, Write::Uncordon(instance));
    }
    Continue(())
}

fn unmark(situation: &Situation) -> Gate {
    let (_, instance, node) = target(situation)?;
    if node.has_drain_marks { edit(situation, Step::Uncordon, Write::Restore(instance)) } else { Continue(()) }
}

fn edit(situation: &Situation, step: Step, edit: Write) -> Gate {
    if situation.entry.accepted_just_now(step) {
        let advice = "Something else may have changed it back.";
        return wait(Subject::ReadBack, "the node to read back".into(), situation.timeouts.settle, advice);
    }
    write(step, edit)
}

fn empty(situation: &Situation) -> Gate {
    let (view, instance, _) = match target(situation) {
        // Karpenter removes a node as soon as it is empty, which can be before the drain has ended.
        Break(Next::Fail(_)) if has_left_nothing_on_a_pools_node(situation.entry) => return Continue(()),
        target => target?,
    };
    let onto = view.destinations(&instance, &of_group(situation));
    drain::evacuate(situation, view, &instance, &onto)
}

fn has_left_nothing_on_a_pools_node(entry: &Entry) -> bool {
    let found_pods_again = |event: &Event| match event {
        Event::Paused { needs, .. } => needs.iter().flatten().any(|need| need.is_about_pods()),
        _ => false,
    };
    let is_empty = entry.since(found_pods_again).iter().any(|it| matches!(it.event, Event::Evicted | Event::Drained));
    entry.intent.group.kind.is_pool() && is_empty
}

fn reopen(situation: &Situation) -> Gate {
    drain::reopen(situation, instance(situation))
}
