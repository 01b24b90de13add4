//! Aborting a replacement: the old group gets its capacity back first, and the new one is drained before it goes.

use std::ops::ControlFlow::{Break, Continue};

use super::replace::{self, idle, own_clone, replacement, source};
use super::{
    Gate, Next, Phase, Situation, Subject, Write, deregistration, drain, instances, pause, trouble, wait, write,
};
use crate::aws::write::Bounds;
use crate::change::plan::{sizing, tags};
use crate::fleet::{AsgGroup, Sizes};
use crate::journal::{Entry, Event, Need, Replacement, Step};

pub fn phases(old: &str, replacement: &Replacement) -> Vec<Phase> {
    let new = &replacement.new_name;
    vec![
        ("Mark the change as aborting".into(), mark),
        (format!("Restore {old}"), restore),
        (format!("Drain {new}"), empty),
        (format!("Delete {new}"), delete),
        (format!("Put back the sizes of {old}"), release),
    ]
}

/// The new group, until its deletion has been sent.
fn standing<'a>(situation: &Situation<'a>) -> Option<&'a AsgGroup> {
    let new = own_clone(situation.entry, situation.observed)?;
    if new.is_deleting() || situation.entry.accepted_just_now(Step::DeleteNew) {
        return None;
    }
    Some(new)
}

/// The new group, while it has instances that could run pods.
fn occupied<'a>(situation: &Situation<'a>) -> Option<&'a AsgGroup> {
    standing(situation).filter(|new| !instances(Some(new)).is_empty())
}

/// Whether the write was sent, or may have been: this journal has no record of a colleague's writes before a takeover.
fn may_have(entry: &Entry, step: Step) -> bool {
    entry.sent(step) || (entry.has(&Event::Created) && !entry.sent(Step::CreateGroup))
}

fn mark(situation: &Situation) -> Gate {
    let (entry, observed) = (situation.entry, situation.observed);
    if observed.new.is_none() && !entry.has(&Event::Created) && situation.may_not_show_yet(Step::CreateGroup) {
        let text = "EKS to show whether the new group was created".into();
        return wait(Subject::GroupToAppear, text, situation.timeouts.lag * 2, "");
    }
    if own_clone(entry, observed).is_some() && !entry.has(&Event::Created) {
        return Break(Next::Note(Event::Created));
    }
    let Some(new) = standing(situation) else { return Continue(()) };
    if replace::is_retired(entry, observed) {
        return keep_new(situation, new);
    }
    match new.nodegroup().filter(|it| !it.tags.contains_key(tags::TAG_ABORTING)) {
        Some(nodegroup) if !entry.accepted(Step::TagAborting) => {
            write(Step::TagAborting, Write::TagAborting { arn: nodegroup.arn.clone() })
        }
        _ => Continue(()),
    }
}

/// Someone deleted the old group during the abort, so the new one is all that is left.
fn keep_new(situation: &Situation, new: &AsgGroup) -> Gate {
    if situation.observed.view().is_some() && !situation.entry.accepted_just_now(Step::Restore) {
        return write(Step::Restore, Write::Restore(instances(Some(new)).to_vec()));
    }
    replace::release(situation)?;
    Break(Next::Fail(format!("{} was deleted during the abort, so {} stays", situation.entry.intent.group, new.id)))
}

fn restore(situation: &Situation) -> Gate {
    let (entry, observed) = (situation.entry, situation.observed);
    let Some(old) = source(entry, observed) else { return Continue(()) };
    let (replacement, sizes) = (replacement(situation)?, sizing::live_sizes(old));
    let (original, takes_pods_back) = (replacement.old_sizes, occupied(situation).is_some());
    let desired = if takes_pods_back && original.desired > sizes.desired { Some(original.desired) } else { None };
    let capped = may_have(entry, Step::HoldOld) && sizes.max < original.max;
    if (desired.is_some() || capped) && !entry.accepted_just_now(Step::RegrowOld) {
        idle(situation, old)?;
        // The minimum stays held, or Cluster Autoscaler would remove the empty nodes that the pods go back to.
        let bounds = Bounds { min: sizes.min, max: original.max.max(sizes.max).max(original.desired), desired };
        return write(Step::RegrowOld, Write::Resize { name: old.id.name.clone(), bounds });
    }
    let nodes = instances(Some(old));
    let touched = entry.has(&Event::Created);
    if observed.view().is_some() && touched && !entry.accepted_just_now(Step::Restore) {
        return write(Step::Restore, Write::Restore(nodes.to_vec()));
    }
    if !takes_pods_back {
        let stranded =
            observed.view().is_none() && entry.sent(Step::Drain) && !situation.consent.grants(Need::AssumeDrained);
        if stranded {
            return pause(format!(
                "the nodes of {} cannot be uncordoned from here: {}",
                old.id,
                drain::unreachable_reason(situation)
            ));
        }
        return Continue(());
    }
    let (have, state) = match observed.view() {
        Some(view) => (view.ready(nodes), "Ready and open"),
        None => (nodes.iter().filter(|instance| instance.in_service()).count(), "in service"),
    };
    // Nodes that it was shedding when the change began do not come back.
    let wanted = replacement.old_nodes.min(original.desired) as usize;
    if have >= wanted {
        return Continue(());
    }
    let text = format!("the nodes of {}: {have} of {wanted} {state}{}", old.id.name, trouble(old));
    let advice = "Uncordon any node that was cordoned by hand. The new group keeps running until then.";
    wait(Subject::ReadyNodes(have), text, situation.timeouts.ready, advice)
}

fn empty(situation: &Situation) -> Gate {
    let (Some(old), Some(new)) = (source(situation.entry, situation.observed), occupied(situation)) else {
        return Continue(());
    };
    replace::attached_alike(situation, new, old)?;
    drain::empty(situation, new, old)
}

fn delete(situation: &Situation) -> Gate {
    let Some(new) = standing(situation) else { return Continue(()) };
    deregistration(situation, new)?;
    idle(situation, new)?;
    write(Step::DeleteNew, Write::DeleteGroup { name: new.id.name.clone() })
}

/// Whether this host held the old group's size and has yet to release it. A read from before the hold looks released.
fn is_held_by_journal(entry: &Entry, original: Sizes) -> bool {
    let regrowing_released_it = original.min == original.desired && entry.accepted(Step::RegrowOld);
    let answered = entry.accepted(Step::ReleaseOld) || entry.rejected(Step::ReleaseOld);
    entry.accepted(Step::HoldOld) && entry.sent(Step::DeleteNew) && !(regrowing_released_it || answered)
}

fn release(situation: &Situation) -> Gate {
    let (entry, observed) = (situation.entry, situation.observed);
    if let Some(old) = source(entry, observed)
        && may_have(entry, Step::HoldOld)
        && !old.is_deleting()
    {
        let (original, sizes) = (replacement(situation)?.old_sizes, sizing::live_sizes(old));
        // Neither bound may move the desired size: lowering it would end nodes without a drain.
        let bounds =
            Bounds { min: original.min.min(sizes.desired), max: original.max.max(sizes.desired), desired: None };
        if (sizes.min, sizes.max) != (bounds.min, bounds.max) || is_held_by_journal(entry, original) {
            idle(situation, old)?;
            if entry.accepted_just_now(Step::ReleaseOld) {
                return wait(
                    Subject::ReadBack,
                    format!("the sizes of {} to read back", old.id.name),
                    situation.timeouts.settle,
                    "",
                );
            }
            return write(Step::ReleaseOld, Write::Resize { name: old.id.name.clone(), bounds });
        }
    }
    match own_clone(entry, observed) {
        Some(new) => replace::gone(situation, new),
        None => Continue(()),
    }
}
