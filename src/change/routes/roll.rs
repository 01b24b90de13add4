//! `roll`: for each stale node, add capacity, drain the node, and terminate it by id with a decrement.

use std::ops::ControlFlow::{Break, Continue};

use super::{Gate, Next, Phase, Situation, drain, instances, pause, trouble, wait, write};
use crate::change::Entry;
use crate::change::perform::Write;
use crate::change::record::{Event, Round, Step, Work};
use crate::change::sections::failing_launch;
use crate::fleet::{Asg, Group, Instance};

pub fn phases(situation: &Situation) -> Vec<Phase> {
    let restore_max: Phase = ("Restore the maximum size".into(), restore_max);
    if situation.entry.is_aborting() {
        return vec![("Reopen the stale nodes".into(), reopen), restore_max];
    }
    let all = planned(situation.entry).0.len();
    let done = all - situation.seen.group.as_ref().map_or(0, |group| left(situation.entry, group).len());
    vec![(format!("Replace the stale nodes ({done} of {all})"), turn), restore_max]
}

/// The stale instances, and the group's own maximum size.
fn planned(entry: &Entry) -> (&[String], u32) {
    if let Work::Roll { instances, max_size } = &entry.intent.work { (instances, *max_size) } else { (&[], 0) }
}

fn left(entry: &Entry, group: &Group) -> Vec<Instance> {
    let stale = |instance: &&Instance| instance.in_service() && planned(entry).0.contains(&instance.id);
    instances(Some(group)).iter().filter(stale).cloned().collect()
}

/// Those with a listed type that are in service or on their way.
pub fn listed_instances(entry: &Entry, group: &Group) -> Vec<Instance> {
    let listed = |instance: &&Instance| group.type_of(instance).is_some_and(|kind| entry.intent.after.contains(kind));
    instances(Some(group)).iter().filter(|it| is_staying(it)).filter(listed).cloned().collect()
}

fn is_staying(instance: &Instance) -> bool {
    instance.in_service() || instance.state.starts_with("Pending")
}

fn turn(situation: &Situation) -> Gate {
    let entry = situation.entry;
    let id = &entry.intent.group;
    let Some((group, asg)) = situation.seen.group.as_ref().and_then(|group| Some((group, group.asg()?))) else {
        return Break(Next::Fail(format!("{id} no longer exists")));
    };
    let left = left(entry, group);
    let Some(first) = left.first() else { return Continue(()) };
    if !group.effective().types().is_some_and(|list| list.same_set(&entry.intent.after)) {
        return Break(Next::Stop(format!("the list of {id} changed during the roll; abort it, and roll again")));
    }
    let Some(view) = situation.seen.view() else {
        return pause(format!("{id} cannot be drained from here: {}", drain::blind(situation)));
    };
    let open = entry.round().and_then(|round| Some((round, left.iter().find(|it| it.id == round.instance)?)));
    let Some((round, target)) = open else { return begin_round(group, asg, first) };
    if entry.accepted_just_now(Step::Terminate) {
        return wait("terminate", format!("{} to leave service", target.id), situation.patience.settle, "");
    }
    let terminating = entry.leg().iter().any(|it| matches!(it.event, Event::Sending { step: Step::Terminate, .. }));
    if asg.sizes.desired < round.desired && !terminating {
        if entry.accepted_just_now(Step::Surge) {
            let advice = "Something else, such as Cluster Autoscaler, may have lowered it again.";
            return wait("surge", "the raised capacity to read back".into(), situation.patience.settle, advice);
        }
        let max = Some(round.desired).filter(|desired| *desired > asg.sizes.max);
        return write(Step::Surge, Write::SetCapacity { asg: asg.name.clone(), desired: Some(round.desired), max });
    }

    let fresh: Vec<Instance> =
        asg.instances.iter().filter(|it| is_staying(it) && !round.earlier.contains(&it.id)).cloned().collect();
    if let Some((wrong, kind)) =
        fresh.iter().find_map(|it| Some((it, group.type_of(it).filter(|kind| !entry.intent.after.contains(kind))?)))
    {
        let (instance, list) = (&wrong.id, &entry.intent.after);
        return Break(Next::Stop(format!("the replacement {instance} came up as {kind}, which is not in {list}")));
    }
    let surged_at = entry.last_sent_at(Step::Surge);
    if failing_launch(group).is_some_and(|launch| Some(launch.started_at) >= surged_at) {
        return pause(format!("launches are failing, so no more nodes are replaced{}", trouble(group)));
    }
    if asg.is_short() || view.ready(&fresh) < fresh.len() {
        let text = format!("a Ready node to take over from {}{}", target.id, trouble(group));
        return wait(
            &format!("ready {}", target.id),
            text,
            situation.patience.ready,
            "No node has been drained for it.",
        );
    }

    // Auto Scaling chose the new node's zone. Ending a node there keeps the balance, and its volumes within reach.
    let beside = |instance: &&Instance| fresh.iter().any(|new| new.zone == instance.zone);
    let alike = |instance: &&Instance| asg.weight_of(instance) == asg.weight_of(target);
    let begun = entry.leg().iter().any(|it| matches!(it.event, Event::Sending { step: Step::Drain, .. }));
    if let Some(better) = left.iter().filter(alike).find(beside).filter(|_| !begun && !beside(&target)) {
        return Break(Next::Note(Event::Round(Round { instance: better.id.clone(), ..round.clone() })));
    }
    let onto = listed_instances(entry, group);
    // Pods should move once, so the other stale nodes are closed too, as soon as there is room for this one's.
    if !entry.accepted(Step::Taint) && view.room(std::slice::from_ref(target), &onto).is_ok() {
        return write(Step::Taint, Write::Taint(left.clone()));
    }
    drain::evacuate(situation, view, std::slice::from_ref(target), &onto)?;
    drain::deregistration(situation, group)?;
    write(Step::Terminate, Write::Terminate { instance: target.id.clone() })
}

fn begin_round(group: &Group, asg: &Asg, target: &Instance) -> Gate {
    if failing_launch(group).is_some() {
        return pause(format!("launches are failing, so no more nodes are replaced{}", trouble(group)));
    }
    Break(Next::Note(Event::Round(Round {
        instance: target.id.clone(),
        desired: asg.sizes.desired + asg.weight_of(target),
        earlier: asg.instances.iter().map(|instance| instance.id.clone()).collect(),
    })))
}

fn reopen(situation: &Situation) -> Gate {
    let entry = situation.entry;
    let left = situation.seen.group.as_ref().map(|group| left(entry, group)).unwrap_or_default();
    if left.is_empty()
        || !(entry.sent(Step::Taint) || entry.sent(Step::Drain))
        || entry.accepted_just_now(Step::Restore)
    {
        return Continue(());
    }
    if situation.seen.view().is_none() {
        return pause(format!("the stale nodes cannot be reopened from here: {}", drain::blind(situation)));
    }
    write(Step::Restore, Write::Restore(left))
}

/// Never below the desired size, which would end a node without a drain.
fn restore_max(situation: &Situation) -> Gate {
    let entry = situation.entry;
    let Some(asg) = situation.seen.group.as_ref().and_then(Group::asg) else { return Continue(()) };
    let max = planned(entry).1.max(asg.sizes.desired);
    let raised_by_us = entry.events().any(|it| matches!(it, Event::Round(round) if round.desired == asg.sizes.max));
    if asg.sizes.max <= max || !raised_by_us || entry.accepted_just_now(Step::RestoreMax) {
        return Continue(());
    }
    write(Step::RestoreMax, Write::SetCapacity { asg: asg.name.clone(), desired: None, max: Some(max) })
}
