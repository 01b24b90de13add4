//! `scale`: drain the nodes that go, terminate each by id with a decrement, and write the sizes that are left.
//!
//! No size is ever written that would make Auto Scaling choose a node to end.

use std::ops::ControlFlow::{Break, Continue};

use super::replace::idle;
use super::{
    Gate, Next, Observed, Phase, Situation, Subject, Write, deregistration, drain, instances, pause, wait, write,
};
use crate::aws::write::Bounds;
use crate::change::plan::scaling::has_sizes;
use crate::fleet::{Asg, AsgGroup, Instance, InstanceId, Sizes};
use crate::journal::{Entry, Event, Scaling, Step, Work};
use crate::text;

pub fn phases(entry: &Entry, scaling: &Scaling) -> Vec<Phase> {
    if entry.is_aborting() {
        return vec![("Uncordon the nodes".into(), reopen), ("Restore the minimum size".into(), restore_min)];
    }
    let set_sizes: Phase = ("Set the sizes".into(), set_sizes);
    if scaling.instances.is_empty() {
        return vec![set_sizes];
    }
    let nodes = text::count(scaling.instances.len(), "node");
    vec![(format!("Drain {nodes}"), empty), (format!("Terminate {nodes}"), terminate), set_sizes]
}

/// The work, and the group as it is now, provided that it is still the same group.
fn target<'a>(situation: &Situation<'a>) -> Gate<(&'a Scaling, &'a AsgGroup, &'a Asg)> {
    let intent = &situation.entry.intent;
    let group = situation.observed.group.as_ref();
    let group = group.filter(|group| group.nodegroup().map(|it| &it.arn) == intent.preconditions.arn.as_ref());
    match (&intent.work, group, group.and_then(AsgGroup::asg)) {
        (Work::Scale(scaling), Some(group), Some(asg)) => Continue((scaling, group, asg)),
        _ => Break(Next::Fail(format!("{} no longer exists", intent.group))),
    }
}

/// The chosen instances that are still in service.
fn left(scaling: &Scaling, instances: &[Instance]) -> Vec<Instance> {
    let in_service = |id: &InstanceId| instances.iter().find(|it| it.id == *id && it.in_service());
    scaling.instances.iter().filter_map(in_service).cloned().collect()
}

/// Those of [`left`] that the group can still do without. Something else may have removed other nodes meanwhile.
fn spare(scaling: &Scaling, asg: &Asg) -> Vec<Instance> {
    let mut excess = if asg.is_weighted() { asg.capacity() } else { asg.capacity().min(asg.sizes.desired) };
    excess = excess.saturating_sub(scaling.new_sizes.desired);
    let mut spare = left(scaling, &asg.instances);
    spare.retain(|instance| match excess.checked_sub(asg.weight_of(instance)) {
        Some(rest) => {
            excess = rest;
            true
        }
        None => false,
    });
    spare
}

/// An instance that is in service although its termination was accepted or, unless `only_accepted`, sent.
fn lingering<'a>(entry: &Entry, asg: &'a Asg, only_accepted: bool) -> Option<&'a InstanceId> {
    let (mut current, mut ended) = (None, Vec::new());
    for event in entry.events() {
        match event {
            Event::Removing { instance } => current = Some(instance),
            Event::Sending { step: Step::Terminate, .. } if !only_accepted => ended.extend(current),
            Event::Rejected { step: Step::Terminate, .. } if !only_accepted => _ = ended.pop(),
            Event::Accepted { step: Step::Terminate } if only_accepted => ended.extend(current),
            _ => {}
        }
    }
    asg.in_service().map(|instance| &instance.id).find(|id| ended.contains(id))
}

fn empty(situation: &Situation) -> Gate {
    let (scaling, group, asg) = target(situation)?;
    // Such a read is from before the decrement too, so nothing may be sized by it.
    if let Some(id) = lingering(situation.entry, asg, true) {
        return wait(Subject::Termination, format!("{id} to leave service"), situation.timeouts.settle, "");
    }
    let leaving = spare(scaling, asg);
    if leaving.is_empty() {
        return Continue(());
    }
    let Some(view) = situation.observed.view() else {
        return pause(format!("{} cannot be drained from here: {}", group.id, drain::unreachable_reason(situation)));
    };
    drain::evacuate(situation, view, &leaving, &view.destinations(&leaving, &asg.instances))?;
    deregistration(situation, group)
}

fn terminate(situation: &Situation) -> Gate {
    let (scaling, group, asg) = target(situation)?;
    let Some(next) = spare(scaling, asg).into_iter().next() else { return reopen(situation) };
    // Auto Scaling refuses a decrement below the minimum.
    if asg.sizes.min > scaling.new_sizes.desired {
        resize(situation, Step::LowerMin, Sizes { min: scaling.new_sizes.min, ..asg.sizes })?;
    }
    // Weights can leave more in service than is desired. The decrement would then overshoot, and end a second node.
    let needed = scaling.new_sizes.desired + asg.weight_of(&next);
    if asg.sizes.desired < needed {
        let stretch = situation.entry.since(|event| matches!(event, Event::Run(_) | Event::Removing { .. }));
        if stretch.iter().any(|record| record.event == Event::Accepted { step: Step::Surge }) {
            return wait(Subject::ReadBack, "the desired size to read back".into(), situation.timeouts.settle, "");
        }
        return write(Step::Surge, Write::SetCapacity { asg: asg.name.clone(), desired: Some(needed), max: None });
    }
    // EKS may write its own desired size for as long as it is updating.
    idle(situation, group)?;
    let removing = Event::Removing { instance: next.id.clone() };
    if situation.entry.events().rfind(|event| matches!(event, Event::Removing { .. })) != Some(&removing) {
        return Break(Next::Note(removing));
    }
    write(Step::Terminate, Write::Terminate { instance: next.id })
}

/// The sizes to end with, given those that the group has now. A rise gives way to an autoscaler that has gone further.
fn wanted(scaling: &Scaling, live: Sizes) -> Sizes {
    let (old, new) = (scaling.old_sizes, scaling.new_sizes);
    let min = if new.min == old.min { live.min } else { new.min };
    let max = if new.max == old.max { live.max } else { new.max };
    let desired = match new.desired.cmp(&old.desired) {
        std::cmp::Ordering::Less => live.desired.min(new.desired),
        std::cmp::Ordering::Equal => live.desired,
        std::cmp::Ordering::Greater => live.desired.max(new.desired),
    };
    Sizes { min, max, desired: desired.max(min) }
}

pub fn holds(scaling: &Scaling, observed: &Observed) -> bool {
    let Some(group) = &observed.group else { return false };
    group.asg().is_some_and(|asg| {
        let wanted = wanted(scaling, asg.sizes);
        wanted.desired <= wanted.max && has_sizes(group, wanted)
    })
}

fn set_sizes(situation: &Situation) -> Gate {
    let (scaling, group, asg) = target(situation)?;
    let sizes = wanted(scaling, asg.sizes);
    if sizes.desired > sizes.max || (sizes.desired < asg.sizes.desired && asg.would_shed_at(sizes.desired)) {
        let Sizes { min, max, desired } = asg.sizes;
        let reason = format!(
            "something else scaled {} or replaced one of its nodes meanwhile, and it now has min {min}, desired \
             {desired} and max {max}. No node was ended without a drain; scale it again",
            group.id
        );
        // Left open, so that an abort can put the minimum back.
        return Break(if situation.entry.sent(Step::LowerMin) { Next::Stop(reason) } else { Next::Fail(reason) });
    }
    resize(situation, Step::SetSizes, sizes)
}

/// Continues once the group has these sizes.
fn resize(situation: &Situation, step: Step, sizes: Sizes) -> Gate {
    let (_, group, asg) = target(situation)?;
    if has_sizes(group, sizes) {
        return Continue(());
    }
    idle(situation, group)?;
    if situation.entry.accepted_just_now(step) {
        let advice = "Something else, such as Cluster Autoscaler, may have set them again.";
        return wait(Subject::ReadBack, "the new sizes to read back".into(), situation.timeouts.settle, advice);
    }
    let Sizes { min, max, desired } = sizes;
    let mut bounds = Bounds { min, max, desired: if desired == asg.sizes.desired { None } else { Some(desired) } };
    let Some(nodegroup) = group.nodegroup() else {
        return write(step, Write::ResizeAsg { asg: asg.name.clone(), bounds });
    };
    // EKS holds the bounds against its own desired size, which lags behind the ASG's.
    if !(min..=max).contains(&nodegroup.sizes.desired) {
        bounds.desired = Some(desired);
    }
    write(step, Write::Resize { name: group.id.name.clone(), bounds })
}

/// Gives back the chosen nodes that stay after all.
fn reopen(situation: &Situation) -> Gate {
    let entry = situation.entry;
    let Work::Scale(scaling) = &entry.intent.work else { return Continue(()) };
    drain::reopen(situation, left(scaling, instances(situation.observed.group.as_ref())))
}

/// Never above the desired size, which would launch nodes.
fn restore_min(situation: &Situation) -> Gate {
    if !situation.entry.sent(Step::LowerMin) {
        return Continue(());
    }
    let (scaling, _, asg) = target(situation)?;
    resize(situation, Step::RestoreMin, Sizes { min: scaling.old_sizes.min.min(asg.sizes.desired), ..asg.sizes })
}

/// What the latest read says that the journal makes unlikely.
pub fn contradiction(entry: &Entry, observed: &Observed, scaling: &Scaling) -> Option<String> {
    let (name, asg) = (&entry.intent.group.name, observed.group.as_ref()?.asg()?);
    if let Some(id) = lingering(entry, asg, false) {
        return Some(format!("{id} is still in service"));
    }
    if entry.sent(Step::LowerMin) && !entry.sent(Step::RestoreMin) && asg.sizes.min > scaling.new_sizes.min {
        return Some(format!("{name} still has its old minimum"));
    }
    if entry.sent(Step::SetSizes) && !entry.is_aborting() && !holds(scaling, observed) {
        return Some(format!("{name} does not have its new sizes"));
    }
    None
}
