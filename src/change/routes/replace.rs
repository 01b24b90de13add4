//! `replace`: clone the group, move its pods, and delete it only when it is empty and the operator says so.

use std::ops::ControlFlow::{Break, Continue};

use jiff::SignedDuration;

use super::{
    Gate, Next, Observed, Pause, Phase, Situation, Subject, Write, as_planned, deregistration, drain, instances,
    template, trouble, wait, write,
};
use crate::aws::write::Bounds;
use crate::change::plan::{cloning, sizing, tags};
use crate::fleet::{AsgGroup, NodegroupStatus, TAG_CHANGE};
use crate::journal::{Entry, Event, Need, Replacement, Step};

/// Allowed between our clock and AWS's. Deleting a group and creating another of its name takes longer than this.
pub const CLOCKS_DIFFER: SignedDuration = SignedDuration::from_mins(2);

pub fn phases(old: &str, replacement: &Replacement) -> Vec<Phase> {
    let new = &replacement.new_name;
    let mut phases: Vec<Phase> = vec![
        (format!("Create {new}"), create),
        ("Wait for Ready nodes".into(), ready),
        (format!("Hold the size of {old}"), hold),
        (format!("Drain {old}"), empty),
        (format!("Delete {old}"), delete),
        (format!("Set the final sizes of {new}"), release),
    ];
    if replacement.new_version {
        phases.insert(0, ("Create a template version".into(), template::version));
    }
    phases
}

/// The old group, unless it is gone or another has taken its name.
pub fn source<'a>(entry: &Entry, observed: &'a Observed) -> Option<&'a AsgGroup> {
    observed
        .group
        .as_ref()
        .filter(|group| group.nodegroup().map(|it| &it.arn) == entry.intent.preconditions.arn.as_ref())
}

pub fn is_retired(entry: &Entry, observed: &Observed) -> bool {
    source(entry, observed).is_none_or(AsgGroup::is_deleting)
}

/// The group of the new name, if this change made it. Its tag goes at the end, or sooner if a deploy strips it.
pub fn own_clone<'a>(entry: &Entry, observed: &'a Observed) -> Option<&'a AsgGroup> {
    let new = observed.new.as_ref()?;
    let nodegroup = new.nodegroup()?;
    let is_ours = match nodegroup.tags.get(TAG_CHANGE) {
        Some(id) => **id == *entry.intent.id,
        None => {
            let first_seen = entry.records.iter().find(|record| record.event == Event::Created)?.at;
            nodegroup.created_at? <= first_seen + CLOCKS_DIFFER
        }
    };
    if is_ours { Some(new) } else { None }
}

pub fn came_up(group: &AsgGroup) -> bool {
    matches!(group.status(), Some(NodegroupStatus::Active | NodegroupStatus::Updating | NodegroupStatus::Degraded))
}

pub fn replacement<'a>(situation: &Situation<'a>) -> Gate<&'a Replacement> {
    match situation.entry.replacement() {
        Some(replacement) => Continue(replacement),
        None => Break(Next::Stop("this change is no replacement".into())),
    }
}

/// The old group and the new, or `None` once the old one is on its way out.
fn pair<'a>(situation: &Situation<'a>) -> Option<(&'a AsgGroup, &'a AsgGroup)> {
    let (entry, observed) = (situation.entry, situation.observed);
    if is_retired(entry, observed) || entry.accepted_just_now(Step::DeleteOld) {
        return None;
    }
    Some((source(entry, observed)?, own_clone(entry, observed)?))
}

fn create(situation: &Situation) -> Gate {
    let (entry, observed, timeouts) = (situation.entry, situation.observed, situation.timeouts);
    let (replacement, old) = (replacement(situation)?, &entry.intent.group);
    let name = &replacement.new_name;
    let Some(new) = own_clone(entry, observed) else {
        return match (&observed.new, entry.has(&Event::Created)) {
            (_, true) if entry.sent(Step::DeleteOld) || is_retired(entry, observed) => {
                Break(Next::Fail(format!("{name} has been deleted, and {old} was already on its way out")))
            }
            (Some(_), true) => Break(Next::Stop(format!("another group has taken the name {name}; abort the change"))),
            (Some(_), false) => Break(Next::Fail(format!("name-in-use: someone else has just created {name}"))),
            (None, true) => Break(Next::Stop(format!("{name} has been deleted; abort the change to restore {old}"))),
            (None, false) if entry.accepted(Step::CreateGroup) => wait(
                Subject::GroupToAppear,
                format!("EKS to show {name}"),
                timeouts.settle,
                "EKS accepted it, so it is not known whether it exists. Resume to look again, or abort.",
            ),
            (None, false) if let Some(rival) = &observed.rival => {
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
    if new.tags().is_some_and(|tags| tags.contains_key(tags::TAG_ABORTING)) {
        return Break(Next::Stop("someone is aborting this change from another host".into()));
    }
    match new.status() {
        _ if came_up(new) => Continue(()),
        Some(NodegroupStatus::Creating) | None => {
            wait(Subject::Creation, format!("EKS to create {name}{}", trouble(new)), timeouts.eks, untouched(entry))
        }
        Some(other) => Break(Next::Stop(format!("{name} is {other}{}. {}", trouble(new), untouched(entry)))),
    }
}

fn untouched(entry: &Entry) -> String {
    if entry.sent(Step::HoldOld) || entry.sent(Step::Drain) {
        return format!("{} has not been deleted.", entry.intent.group);
    }
    format!("{} is untouched.", entry.intent.group)
}

fn ready(situation: &Situation) -> Gate {
    let Some((_, new)) = pair(situation) else { return Continue(()) };
    let wanted = replacement(situation)?.nodes as usize;
    let nodes = instances(Some(new));
    let (have, state, unknown) = match situation.observed.view() {
        Some(view) => (view.ready(nodes), "Ready", view.remains(nodes).unknown.len()),
        None => (nodes.iter().filter(|instance| instance.in_service()).count(), "in service", 0),
    };
    if have >= wanted {
        return Continue(());
    }
    let strangers = if unknown > 0 { format!("; {unknown} not joined to this cluster") } else { String::new() };
    let text = format!("the nodes of {}: {have} of {wanted} {state}{strangers}{}", new.id.name, trouble(new));
    wait(Subject::ReadyNodes(have), text, situation.timeouts.ready, untouched(situation.entry))
}

/// Pins the old group's size, so that Cluster Autoscaler neither grows it for evicted pods nor shrinks it.
fn hold(situation: &Situation) -> Gate {
    let (entry, Some((old, _))) = (situation.entry, pair(situation)) else { return Continue(()) };
    let sizes = sizing::live_sizes(old);
    let held = Bounds { min: sizes.desired, max: sizes.desired.max(1), desired: Some(sizes.desired) };
    // EKS may refuse to update a broken group, which must not keep it from being replaced.
    let broken = !matches!(old.status(), Some(NodegroupStatus::Active | NodegroupStatus::Updating))
        && entry.rejected(Step::HoldOld);
    if (sizes.min, sizes.max) == (held.min, held.max) || entry.accepted(Step::HoldOld) || broken || old.asg().is_none()
    {
        return Continue(());
    }
    idle(situation, old)?;
    write(Step::HoldOld, Write::Resize { name: old.id.name.clone(), bounds: held })
}

/// EKS takes one update of a group at a time.
pub fn idle(situation: &Situation, group: &AsgGroup) -> Gate {
    if group.is_updating() {
        let text = format!("EKS to finish updating {}", group.id.name);
        return wait(Subject::OtherUpdate, text, situation.timeouts.eks, "");
    }
    Continue(())
}

fn empty(situation: &Situation) -> Gate {
    let Some((old, new)) = pair(situation) else { return Continue(()) };
    attached_alike(situation, old, new)?;
    drain::empty(situation, old, new)
}

/// Pauses until every load balancer and target group of `from`'s ASG is on `onto`'s too.
pub fn attached_alike(situation: &Situation, from: &AsgGroup, onto: &AsgGroup) -> Gate {
    let sources = |group: &AsgGroup| group.asg().map(|asg| asg.traffic_sources.clone()).unwrap_or_default();
    let (mut missing, present) = (sources(from), sources(onto));
    missing.retain(|source| !present.contains(source));
    if missing.is_empty() {
        return Continue(());
    }
    let attach = |source: &String| {
        let command = situation.access.aws("autoscaling attach-traffic-sources", &onto.id.region);
        let command = command.option("--auto-scaling-group-name", onto.asg().map_or("ASG", |asg| &asg.name));
        // A Classic Load Balancer goes by its name, and AWS then needs its type.
        let kind = if source.starts_with("arn:") { "" } else { ",Type=elb" };
        command.option("--traffic-sources", format!("Identifier={source}{kind}")).to_string()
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
        let state = if situation.observed.view().is_some() { "is drained" } else { "is taken to be drained" };
        let reason = format!("{} {state}. Deleting it cannot be cancelled, and needs a second confirmation.", old.id);
        return Break(Next::Pause(Pause { reason, needs: vec![Need::DeleteOld], by_hand: Vec::new() }));
    }
    deregistration(situation, old)?;
    idle(situation, old)?;
    write(Step::DeleteOld, Write::DeleteGroup { name: old.id.name.clone() })
}

/// Gives the new group its lasting minimum, waits for that one to be gone, and takes the change's tags off.
pub fn release(situation: &Situation) -> Gate {
    let (entry, observed, timeouts) = (situation.entry, situation.observed, situation.timeouts);
    let Some(new) = own_clone(entry, observed) else { return Continue(()) };
    let (name, sizes, replacement) = (&new.id.name, sizing::live_sizes(new), replacement(situation)?);
    let (min, tagged) = (replacement.new_sizes().min, new.nodegroup().filter(|it| it.tags.contains_key(TAG_CHANGE)));
    // Once the tag is gone, a minimum other than the one that we set is someone else's, and stays.
    if sizes.min > min && (tagged.is_some() || sizes.min == replacement.nodes) {
        idle(situation, new)?;
        if entry.accepted_just_now(Step::ReleaseNew) {
            return wait(Subject::ReadBack, format!("the minimum of {name} to read back"), timeouts.settle, "");
        }
        return write(
            Step::ReleaseNew,
            Write::Resize { name: name.clone(), bounds: Bounds { min, max: sizes.max, desired: None } },
        );
    }
    if let Some(old) = source(entry, observed) {
        return gone(situation, old);
    }
    match tagged {
        Some(nodegroup) if !entry.accepted_just_now(Step::Untag) => {
            write(Step::Untag, Write::Untag { arn: nodegroup.arn.clone() })
        }
        _ => Continue(()),
    }
}

/// Waits for a deletion that has been sent.
pub fn gone(situation: &Situation, group: &AsgGroup) -> Gate {
    if group.status() == Some(&NodegroupStatus::DeleteFailed) {
        return Break(Next::Stop(format!("{} is DELETE_FAILED{}. Fix that and resume.", group.id, trouble(group))));
    }
    wait(
        Subject::Deletion,
        format!("EKS to delete {}", group.id.name),
        situation.timeouts.eks,
        "The deletion goes on in EKS.",
    )
}
