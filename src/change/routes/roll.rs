//! `roll`: for each stale node, add capacity, drain the node, and terminate it by id with a decrement.

use std::ops::ControlFlow::{Break, Continue};

use super::surge::{self, Surge};
use super::{Gate, Next, Phase, Situation, Subject, Write, deregistration, drain, instances, pause, wait, write};
use crate::fleet::{Asg, AsgGroup, Instance, InstanceId};
use crate::journal::{Entry, Event, Round, Step, Work};

pub fn phases(situation: &Situation) -> Vec<Phase> {
    let restore_max: Phase = ("Restore the maximum size".into(), restore_max);
    let one = if let Work::Node(work) = &situation.entry.intent.work { Some(&work.instance) } else { None };
    if situation.entry.is_aborting() {
        let label = one.map_or("Uncordon the stale nodes".into(), |id| format!("Uncordon {id}"));
        return vec![(label, reopen), restore_max];
    }
    if let Some(id) = one {
        return vec![(format!("Add a node, drain {id} and terminate it"), turn), restore_max];
    }
    let all = planned(situation.entry).0.len();
    let done = all - situation.observed.group.as_ref().map_or(0, |group| left(situation.entry, group).len());
    vec![(format!("Replace the stale nodes ({done} of {all})"), turn), restore_max]
}

/// The stale instances, and the group's own maximum size.
fn planned(entry: &Entry) -> (&[InstanceId], u32) {
    match &entry.intent.work {
        Work::Roll { instances, max_size } => (instances, *max_size),
        Work::Node(work) => (std::slice::from_ref(&work.instance), work.max_size),
        _ => (&[], 0),
    }
}

fn left(entry: &Entry, group: &AsgGroup) -> Vec<Instance> {
    let stale = |instance: &&Instance| instance.in_service() && planned(entry).0.contains(&instance.id);
    instances(Some(group)).iter().filter(stale).cloned().collect()
}

fn is_spare(entry: &Entry, instance: &Instance) -> bool {
    entry.round().is_some_and(|round| round.spares.contains(&instance.id))
}

/// The stale nodes and the spare ones.
fn leaving(entry: &Entry, group: &AsgGroup) -> Vec<Instance> {
    let spares = instances(Some(group)).iter().filter(|it| it.in_service() && is_spare(entry, it));
    left(entry, group).into_iter().chain(spares.cloned()).collect()
}

/// Those that are in service or on their way, and will stay. In a roll they have a listed type.
pub fn listed_instances(entry: &Entry, group: &AsgGroup) -> Vec<Instance> {
    let listed = |instance: &&Instance| match &entry.intent.work {
        Work::Node(work) => instance.id != work.instance,
        _ => group.type_of(instance).is_some_and(|instance_type| entry.intent.after.contains(instance_type)),
    };
    instances(Some(group)).iter().filter(|it| it.counts() && !is_spare(entry, it)).filter(listed).cloned().collect()
}

pub fn has_planned_list(entry: &Entry, group: &AsgGroup) -> bool {
    // A group that selects by attributes has none, and one node of it can still be replaced.
    entry.intent.after.is_empty() || group.effective().types().is_some_and(|list| list.same_set(&entry.intent.after))
}

/// Whether the write was announced since the latest round began, also before an abort.
pub fn sent_in_round(entry: &Entry, step: Step) -> bool {
    let round = entry.since(|event| matches!(event, Event::Round(_)));
    round.iter().any(|record| matches!(record.event, Event::Sending { step: own, .. } if own == step))
}

/// Whether AWS accepted the instance's termination, or the roll sent it and went on to another instance.
pub fn is_terminated(entry: &Entry, instance: &InstanceId) -> bool {
    let (mut is_its_round, mut sent) = (false, false);
    for event in entry.events() {
        match event {
            Event::Round(round) if sent && round.instance != *instance => return true,
            Event::Round(round) => is_its_round = round.instance == *instance,
            Event::Sending { step: Step::Terminate, .. } => sent = is_its_round,
            Event::Accepted { step: Step::Terminate } if is_its_round => return true,
            _ => {}
        }
    }
    false
}

fn turn(situation: &Situation) -> Gate {
    let entry = situation.entry;
    let id = &entry.intent.group;
    let Some((group, asg)) = situation.observed.group.as_ref().and_then(|group| Some((group, group.asg()?))) else {
        return Break(Next::Fail(format!("{id} no longer exists")));
    };
    // Such a read is from before the decrement too, so nothing may be sized by it.
    if let Some(ended) = asg.in_service().find(|instance| is_terminated(entry, &instance.id)) {
        return wait(Subject::Termination, format!("{} to leave service", ended.id), situation.timeouts.settle, "");
    }
    let leaving = leaving(entry, group);
    let Some(first) = leaving.first() else { return Continue(()) };
    if !has_planned_list(entry, group) {
        return Break(Next::Stop(format!("the list of {id} changed during the roll; abort it, and start again")));
    }
    let Some(view) = situation.observed.view() else {
        return pause(format!("{id} cannot be drained from here: {}", drain::unreachable_reason(situation)));
    };
    let open = entry.round().and_then(|round| Some((round, leaving.iter().find(|it| it.id == round.instance)?)));
    let Some((round, target)) = open else { return begin_round(situation, group, asg, first) };
    let onto = listed_instances(entry, group);
    if !is_spare(entry, target) {
        Surge { situation, group, asg, view, round, target }.complete(&left(entry, group), &onto)?;
        // Taint every node that is to go as soon as this one's pods fit elsewhere, so that no pod has to move twice.
        let tainted =
            if round.spares.is_empty() { entry.accepted(Step::Taint) } else { entry.accepted_just_now(Step::Taint) };
        let from = std::slice::from_ref(target);
        if !tainted && view.fit(from, &onto).is_ok() && view.daemon_sets_work(from, &onto) {
            drain::consented(situation, view, &leaving)?;
            return write(Step::Taint, Write::Taint(leaving.clone()));
        }
    }
    drain::evacuate(situation, view, std::slice::from_ref(target), &onto)?;
    deregistration(situation, group)?;
    write(Step::Terminate, Write::Terminate { instance: target.id.clone() })
}

/// The last round's spares go before the next stale node, from the fullest zone first.
fn begin_round(situation: &Situation, group: &AsgGroup, asg: &Asg, stale: &Instance) -> Gate {
    let entry = situation.entry;
    let spares = asg.in_service().filter(|it| is_spare(entry, it));
    if let (Some(spare), Some(round)) = (spares.max_by_key(|it| surge::count_in(asg, &it.zone)), entry.round()) {
        return Break(Next::Note(Event::Round(Round { instance: spare.id.clone(), ..round.clone() })));
    }
    if group.failing_launch().is_some() {
        return surge::await_retry(situation, group);
    }
    surge::one_more(asg, stale, Vec::new())
}

fn reopen(situation: &Situation) -> Gate {
    let entry = situation.entry;
    let left = situation.observed.group.as_ref().map(|group| leaving(entry, group)).unwrap_or_default();
    drain::reopen(situation, left)
}

/// Never below the desired size, which would end a node without a drain.
fn restore_max(situation: &Situation) -> Gate {
    let entry = situation.entry;
    let Some(asg) = situation.observed.group.as_ref().and_then(AsgGroup::asg) else { return Continue(()) };
    let max = planned(entry).1.max(asg.sizes.desired);
    let raised_by_us = entry.events().any(|it| matches!(it, Event::Round(round) if round.desired == asg.sizes.max));
    if asg.sizes.max <= max || !raised_by_us || entry.accepted_just_now(Step::RestoreMax) {
        return Continue(());
    }
    write(Step::RestoreMax, Write::SetCapacity { asg: asg.name.clone(), desired: None, max: Some(max) })
}
