//! `replace`: clone the group, move its pods, and delete it only when it is empty and the operator says so.

use std::ops::ControlFlow::{Break, Continue};

use jiff::SignedDuration;

use super::{
    Gate, Next, Pause, Phase, Situation, as_planned, drain, instances, status, template, trouble, wait, write,
};
use crate::aws::write::Bounds;
use crate::change::observe::Seen;
use crate::change::perform::Write;
use crate::change::record::{Event, Replacement, Step};
use crate::change::{Entry, Need, cloning, sizing, takeover};
use crate::fleet::{Group, TAG_CHANGE};

/// Less than it takes to delete a group and make another of its name.
const CLOCKS_DIFFER: SignedDuration = SignedDuration::from_mins(2);

pub fn phases(old: &str, replacement: &Replacement) -> Vec<Phase> {
    let new = &replacement.new_name;
    let version: Phase = ("Create a template version".into(), template::version);
    let rest: [Phase; 6] = [
        (format!("Create {new}"), create),
        ("Wait for Ready nodes".into(), ready),
        (format!("Hold the size of {old}"), hold),
        (format!("Drain {old}"), empty),
        (format!("Delete {old}"), delete),
        (format!("Release {new}"), release),
    ];
    replacement.new_version.then_some(version).into_iter().chain(rest).collect()
}

/// The old group, unless it is gone or another has taken its name.
pub fn source<'a>(entry: &Entry, seen: &'a Seen) -> Option<&'a Group> {
    seen.group.as_ref().filter(|group| group.nodegroup().map(|it| &it.arn) == entry.intent.basis.arn.as_ref())
}

pub fn is_retired(entry: &Entry, seen: &Seen) -> bool {
    source(entry, seen).is_none_or(|old| status(old) == "DELETING")
}

/// The group of the new name, if this change made it. Its tag goes at the end, or sooner if a deploy strips it.
pub fn own_clone<'a>(entry: &Entry, seen: &'a Seen) -> Option<&'a Group> {
    let first_seen = entry.records.iter().find(|record| record.event == Event::Created).map(|record| record.at);
    seen.new.as_ref().filter(|new| match new.tags().and_then(|tags| tags.get(TAG_CHANGE)) {
        Some(id) => *id == entry.intent.id,
        None => first_seen.is_some_and(|at| {
            new.nodegroup().and_then(|it| it.created_at).is_some_and(|made| made <= at + CLOCKS_DIFFER)
        }),
    })
}

pub fn came_up(group: &Group) -> bool {
    matches!(status(group), "ACTIVE" | "UPDATING" | "DEGRADED")
}

pub fn replacement<'a>(situation: &Situation<'a>) -> Gate<&'a Replacement> {
    situation.entry.replacement().map_or_else(|| Break(Next::Stop("this change is no replacement".into())), Continue)
}

/// The old group and the new, or `None` once the old one is on its way out.
fn pair<'a>(situation: &Situation<'a>) -> Option<(&'a Group, &'a Group)> {
    let (entry, seen) = (situation.entry, situation.seen);
    let leaving = is_retired(entry, seen) || entry.accepted_just_now(Step::DeleteOld);
    source(entry, seen).filter(|_| !leaving).zip(own_clone(entry, seen))
}

fn create(situation: &Situation) -> Gate {
    let (entry, seen, patience) = (situation.entry, situation.seen, situation.patience);
    let (replacement, old) = (replacement(situation)?, &entry.intent.group);
    let name = &replacement.new_name;
    let Some(new) = own_clone(entry, seen) else {
        return match (&seen.new, entry.has(&Event::Created)) {
            (_, true) if entry.sent(Step::DeleteOld) || is_retired(entry, seen) => {
                Break(Next::Fail(format!("{name} has been deleted, and {old} was already on its way out")))
            }
            (Some(_), true) => Break(Next::Stop(format!("another group has taken the name {name}; abort the change"))),
            (Some(_), false) => Break(Next::Fail(format!("name-in-use: someone else has just created {name}"))),
            (None, true) => Break(Next::Stop(format!("{name} has been deleted; abort the change to restore {old}"))),
            (None, false) if entry.accepted(Step::CreateGroup) => {
                wait("appear", format!("EKS to show {name}"), patience.settle, "If it was deleted, abort the change.")
            }
            (None, false) if let Some(rival) = &seen.rival => {
                Break(Next::Fail(format!("busy: change {rival} has begun to replace {old} meanwhile")))
            }
            (None, false) => {
                let spec = cloning::spec(as_planned(situation)?, entry, replacement);
                write(Step::CreateGroup, Write::CreateGroup(Box::new(spec)))
            }
        };
    };
    if !entry.has(&Event::Created) {
        return Break(Next::Note(Event::Created));
    }
    if new.tags().is_some_and(|tags| tags.contains_key(takeover::TAG_ABORTING)) {
        return Break(Next::Stop("someone is aborting this change from another host".into()));
    }
    match status(new) {
        _ if came_up(new) => Continue(()),
        "CREATING" => wait("create", format!("EKS to create {name}{}", trouble(new)), patience.eks, untouched(entry)),
        other => Break(Next::Stop(format!("{name} is {other}{}. {}", trouble(new), untouched(entry)))),
    }
}

fn untouched(entry: &Entry) -> String {
    match entry.sent(Step::HoldOld) || entry.sent(Step::Drain) {
        false => format!("{} is untouched.", entry.intent.group),
        true => format!("{} has not been deleted.", entry.intent.group),
    }
}

fn ready(situation: &Situation) -> Gate {
    let Some((_, new)) = pair(situation) else { return Continue(()) };
    let wanted = replacement(situation)?.nodes as usize;
    let nodes = instances(Some(new));
    let (have, state, unknown) = match situation.seen.view() {
        Some(view) => (view.ready(nodes), "Ready", view.remains(nodes).unknown.len()),
        None => (nodes.iter().filter(|instance| instance.in_service()).count(), "in service", 0),
    };
    if have >= wanted {
        return Continue(());
    }
    let strangers = if unknown > 0 { format!("; {unknown} not joined to this cluster") } else { String::new() };
    let text = format!("the nodes of {}: {have} of {wanted} {state}{strangers}{}", new.id.name, trouble(new));
    wait(&format!("ready {have}"), text, situation.patience.ready, untouched(situation.entry))
}

/// Pins the old group's size, so that Cluster Autoscaler neither grows it for evicted pods nor shrinks it.
fn hold(situation: &Situation) -> Gate {
    let (entry, Some((old, _))) = (situation.entry, pair(situation)) else { return Continue(()) };
    let sizes = sizing::live_sizes(old);
    let held = Bounds { min: sizes.desired, max: sizes.desired.max(1), desired: Some(sizes.desired) };
    // EKS may refuse to update a broken group, which must not keep it from being replaced.
    let broken = !matches!(status(old), "ACTIVE" | "UPDATING") && entry.rejected(Step::HoldOld);
    if (sizes.min, sizes.max) == (held.min, held.max) || entry.accepted(Step::HoldOld) || broken || old.asg().is_none()
    {
        return Continue(());
    }
    idle(situation, old)?;
    write(Step::HoldOld, Write::Resize { name: old.id.name.clone(), bounds: held })
}

/// EKS takes one update of a group at a time.
pub fn idle(situation: &Situation, group: &Group) -> Gate {
    match status(group) {
        "UPDATING" => wait("idle", format!("EKS to finish updating {}", group.id.name), situation.patience.eks, ""),
        _ => Continue(()),
    }
}

fn empty(situation: &Situation) -> Gate {
    let Some((old, new)) = pair(situation) else { return Continue(()) };
    attached_alike(old, new)?;
    drain::empty(situation, old, new, Vec::new())
}

/// Pauses until every load balancer and target group of `from`'s ASG is on `onto`'s too.
pub fn attached_alike(from: &Group, onto: &Group) -> Gate {
    let sources = |group: &Group| group.asg().map(|asg| asg.traffic_sources.clone()).unwrap_or_default();
    let (mut missing, present) = (sources(from), sources(onto));
    missing.retain(|source| !present.contains(source));
    if missing.is_empty() {
        return Continue(());
    }
    let (asg, region) = (onto.asg().map_or("ASG", |asg| &asg.name), &onto.id.region);
    let attach = |source: &String| {
        let group = format!("--region {region} --auto-scaling-group-name {asg}");
        format!("aws autoscaling attach-traffic-sources {group} --traffic-sources Identifier={source}")
    };
    let reason = format!(
        "{} is behind load balancers or target groups that {} is not, so it cannot be drained yet: {}",
        from.id,
        onto.id,
        missing.join(", ")
    );
    Break(Next::Pause(Pause { reason, needs: Vec::new(), by_hand: missing.iter().map(attach).collect() }))
}

fn delete(situation: &Situation) -> Gate {
    let Some((old, _)) = pair(situation) else { return Continue(()) };
    if !situation.consent.grants(Need::DeleteOld) {
        let state = if situation.seen.view().is_some() { "is drained" } else { "is taken to be drained" };
        let reason = format!("{} {state}. Deleting it cannot be stopped, and needs a second confirmation.", old.id);
        return Break(Next::Pause(Pause { reason, needs: vec![Need::DeleteOld], by_hand: Vec::new() }));
    }
    drain::deregistration(situation, old)?;
    idle(situation, old)?;
    write(Step::DeleteOld, Write::DeleteGroup { name: old.id.name.clone() })
}

/// Gives the new group its predecessor's minimum, waits for that one to be gone, and takes the change's tags off.
pub fn release(situation: &Situation) -> Gate {
    let (entry, seen, patience) = (situation.entry, situation.seen, situation.patience);
    let Some(new) = own_clone(entry, seen) else { return Continue(()) };
    let (name, sizes, replacement) = (&new.id.name, sizing::live_sizes(new), replacement(situation)?);
    let (min, tagged) = (replacement.old_sizes.min, new.nodegroup().filter(|it| it.tags.contains_key(TAG_CHANGE)));
    // Without the tag, a minimum other than the held one is someone's own choice.
    if sizes.min > min && (tagged.is_some() || sizes.min == replacement.nodes) {
        idle(situation, new)?;
        if entry.accepted_just_now(Step::ReleaseNew) {
            return wait("release", format!("the minimum of {name} to read back"), patience.settle, "");
        }
        return write(
            Step::ReleaseNew,
            Write::Resize { name: name.clone(), bounds: Bounds { min, max: sizes.max, desired: None } },
        );
    }
    if let Some(old) = source(entry, seen) {
        return gone(situation, old);
    }
    let Some(nodegroup) = tagged.filter(|_| !entry.accepted_just_now(Step::Untag)) else { return Continue(()) };
    write(Step::Untag, Write::Untag { arn: nodegroup.arn.clone() })
}

/// Waits for a deletion that has been sent.
pub fn gone(situation: &Situation, group: &Group) -> Gate {
    if status(group) == "DELETE_FAILED" {
        return Break(Next::Stop(format!("{} is DELETE_FAILED{}. Mend that and resume.", group.id, trouble(group))));
    }
    wait("delete", format!("EKS to delete {}", group.id.name), situation.patience.eks, "The deletion goes on in EKS.")
}
