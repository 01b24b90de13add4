//! Aborting a replacement: the old group gets its capacity back first, and the new one is drained before it goes.

use std::ops::ControlFlow::{Break, Continue};

use super::replace::{self, idle, own_clone, replacement, source};
use super::{Gate, Next, Phase, Situation, drain, instances, pause, status, trouble, wait, write};
use crate::aws::write::Bounds;
use crate::change::perform::Write;
use crate::change::record::{Event, Replacement, Step};
use crate::change::{Entry, Need, sizing, takeover};
use crate::fleet::Group;
use crate::k8s::{EXCLUDED, TAINT_KEY};

pub fn phases(old: &str, replacement: &Replacement) -> Vec<Phase> {
    let new = &replacement.new_name;
    vec![
        ("Mark the change as aborting".into(), mark),
        (format!("Restore {old}"), restore),
        (format!("Drain {new}"), empty),
        (format!("Delete {new}"), delete),
        (format!("Release {old}"), release),
    ]
}

/// The new group, until its deletion has been sent.
fn standing<'a>(situation: &Situation<'a>) -> Option<&'a Group> {
    let leaving = situation.entry.accepted_just_now(Step::DeleteNew);
    own_clone(situation.entry, situation.seen).filter(|new| !leaving && status(new) != "DELETING")
}

/// The new group, while it has instances that could run pods.
fn occupied<'a>(situation: &Situation<'a>) -> Option<&'a Group> {
    standing(situation).filter(|new| !instances(Some(new)).is_empty())
}

/// A change that was taken over may have done anything before this journal knew of it.
fn may_have(entry: &Entry, step: Step) -> bool {
    entry.sent(step) || (entry.has(&Event::Created) && !entry.sent(Step::CreateGroup))
}

fn mark(situation: &Situation) -> Gate {
    let (entry, seen) = (situation.entry, situation.seen);
    let sent_at = entry.last_sent_at(Step::CreateGroup).filter(|_| entry.sent(Step::CreateGroup));
    let settle = situation.patience.settle;
    let recent = sent_at.is_some_and(|at| situation.now.duration_since(at).unsigned_abs() < settle);
    if seen.new.is_none() && !entry.has(&Event::Created) && recent {
        return wait("appear", "EKS to show whether the new group was created".into(), settle * 2, "");
    }
    if own_clone(entry, seen).is_some() && !entry.has(&Event::Created) {
        return Break(Next::Note(Event::Created));
    }
    let Some(new) = standing(situation) else { return Continue(()) };
    if replace::is_retired(entry, seen) {
        return keep_new(situation, new);
    }
    match new.nodegroup().filter(|it| !it.tags.contains_key(takeover::TAG_ABORTING)) {
        Some(nodegroup) if !entry.accepted(Step::TagAborting) => {
            write(Step::TagAborting, Write::TagAborting { arn: nodegroup.arn.clone() })
        }
        _ => Continue(()),
    }
}

/// Someone deleted the old group during the abort, so the new one is all that is left.
fn keep_new(situation: &Situation, new: &Group) -> Gate {
    if situation.seen.view().is_some() && !situation.entry.accepted_just_now(Step::Restore) {
        return write(Step::Restore, Write::Restore(instances(Some(new)).to_vec()));
    }
    replace::release(situation)?;
    Break(Next::Fail(format!("{} was deleted during the abort, so {} stays", situation.entry.intent.group, new.id)))
}

fn restore(situation: &Situation) -> Gate {
    let (entry, seen) = (situation.entry, situation.seen);
    let Some(old) = source(entry, seen) else { return Continue(()) };
    let (replacement, sizes) = (replacement(situation)?, sizing::live_sizes(old));
    let (original, takes_pods_back) = (replacement.old_sizes, occupied(situation).is_some());
    let desired = Some(original.desired).filter(|desired| takes_pods_back && *desired > sizes.desired);
    let capped = may_have(entry, Step::HoldOld) && sizes.max < original.max;
    if (desired.is_some() || capped) && !entry.accepted_just_now(Step::RegrowOld) {
        idle(situation, old)?;
        // The minimum stays held, or Cluster Autoscaler would remove the empty nodes that the pods go back to.
        let bounds = Bounds { min: sizes.min, max: original.max.max(sizes.max).max(original.desired), desired };
        return write(Step::RegrowOld, Write::Resize { name: old.id.name.clone(), bounds });
    }
    let nodes = instances(Some(old));
    let touched = entry.has(&Event::Created);
    if seen.view().is_some() && touched && !entry.accepted_just_now(Step::Restore) {
        return write(Step::Restore, Write::Restore(nodes.to_vec()));
    }
    if !takes_pods_back {
        let stranded =
            seen.view().is_none() && entry.sent(Step::Drain) && !situation.consent.grants(Need::AssumeDrained);
        return match stranded {
            true => pause(format!("the nodes of {} cannot be reopened from here: {}", old.id, drain::blind(situation))),
            false => Continue(()),
        };
    }
    let (have, state) = match seen.view() {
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
    wait(&format!("regrow {have}"), text, situation.patience.ready, advice)
}

fn empty(situation: &Situation) -> Gate {
    let (Some(old), Some(new)) = (source(situation.entry, situation.seen), occupied(situation)) else {
        return Continue(());
    };
    replace::attached_alike(new, old)?;
    let context = situation.kube_context.map(|name| format!(" --context {name}")).unwrap_or_default();
    let nodes = format!("-l eks.amazonaws.com/nodegroup={}", old.id.name);
    let reopen = vec![
        format!("kubectl{context} uncordon {nodes}"),
        format!("kubectl{context} taint nodes {nodes} {TAINT_KEY}-"),
        format!("kubectl{context} label nodes {nodes} {EXCLUDED}-"),
    ];
    drain::empty(situation, new, old, reopen)
}

fn delete(situation: &Situation) -> Gate {
    let Some(new) = standing(situation) else { return Continue(()) };
    drain::deregistration(situation, new)?;
    idle(situation, new)?;
    write(Step::DeleteNew, Write::DeleteGroup { name: new.id.name.clone() })
}

fn release(situation: &Situation) -> Gate {
    let (entry, seen) = (situation.entry, situation.seen);
    if let Some(old) = source(entry, seen).filter(|old| may_have(entry, Step::HoldOld) && status(old) != "DELETING") {
        let (original, sizes) = (replacement(situation)?.old_sizes, sizing::live_sizes(old));
        // Neither bound may move the desired size: lowering it would end nodes without a drain.
        let bounds =
            Bounds { min: original.min.min(sizes.desired), max: original.max.max(sizes.desired), desired: None };
        if (sizes.min, sizes.max) != (bounds.min, bounds.max) {
            idle(situation, old)?;
            if entry.accepted_just_now(Step::ReleaseOld) {
                return wait(
                    "release",
                    format!("the sizes of {} to read back", old.id.name),
                    situation.patience.settle,
                    "",
                );
            }
            return write(Step::ReleaseOld, Write::Resize { name: old.id.name.clone(), bounds });
        }
    }
    own_clone(entry, seen).map_or(Continue(()), |new| replace::gone(situation, new))
}
