//! What the routes that drain share: no instance goes until it has been seen to be empty.

use std::ops::ControlFlow::{Break, Continue};

use jiff::Timestamp;

use super::{Gate, Next, Pause, Situation, Subject, Timeouts, Wait, Write, instances, pause, write};
use crate::command::Access;
use crate::fleet::{AsgGroup, GroupId, Instance};
use crate::journal::{Consent, Entry, Event, Need, Record, Step, Work};
use crate::k8s::{self, ByHand, ClusterView, EvictionConsent, KubeCause};

fn eviction_consent(consent: &Consent) -> EvictionConsent {
    EvictionConsent {
        unmanaged: consent.grants(Need::EvictBarePods),
        local_data: consent.grants(Need::EvictLocalData),
        protected: consent.grants(Need::EvictProtected),
        running_jobs: false,
        stop_with_node: consent.grants(Need::StopWithNode),
    }
}

/// What the next pass of a drain may do. Even with the consent, Jobs have until the timeout, but only once.
pub fn drain_consent(entry: &Entry, consent: &Consent, timeouts: &Timeouts, now: Timestamp) -> EvictionConsent {
    let is_past_timeout = |record: &Record| match &record.event {
        Event::Sending { step: Step::Drain, .. } => now.duration_since(record.at).unsigned_abs() >= timeouts.drain,
        Event::Paused { reason, .. } => reason.contains(k8s::STILL_RUNNING),
        _ => false,
    };
    // Time spent in a pause for something else is no wait for a Job, which may have started during it.
    let starts_anew = |event: &Event| match event {
        Event::Paused { reason, .. } => !reason.contains(k8s::STILL_RUNNING),
        other => matches!(other, Event::Round(_) | Event::Aborting | Event::Drained),
    };
    let running_jobs = consent.grants(Need::EvictProtected) && entry.since(starts_anew).iter().any(is_past_timeout);
    EvictionConsent { running_jobs, ..eviction_consent(consent) }
}

/// Why the cluster cannot be seen, and what to do about it.
pub fn unreachable_reason(situation: &Situation) -> String {
    match &situation.observed.cluster {
        Some(Err(error)) => format!("{error}{}", error.fix.as_ref().map(|fix| format!("\n{fix}")).unwrap_or_default()),
        _ => "the Kubernetes API has not been read".into(),
    }
}

/// Whether `--assume-drained` counts. It does not if the cluster has answered or may answer in a moment, nor in the
/// run that created the new group, since nobody can have drained onto that yet.
fn assumes_drained(situation: &Situation) -> bool {
    let this_run = situation.entry.since(|event| matches!(event, Event::Run(_)));
    let just_created = this_run.iter().any(|it| matches!(it.event, Event::Sending { step: Step::CreateGroup, .. }));
    let could_be_seen = match &situation.observed.cluster {
        Some(Err(error)) => {
            error.cause == KubeCause::Busy
                || (error.cause == KubeCause::Setup && situation.access.kube_context.is_some())
        }
        _ => false,
    };
    situation.consent.grants(Need::AssumeDrained)
        && !(just_created || could_be_seen || situation.observed.cluster_answered)
}

/// Continues once `from` is empty: drained from here, or by hand on the operator's word.
pub fn empty(situation: &Situation, from: &AsgGroup, onto: &AsgGroup) -> Gate {
    // An abort drains onto nodes that the way forward may have closed.
    let reopen = if situation.entry.is_aborting() { Some(&onto.id) } else { None };
    if let Some(view) = view_unless_assumed(situation, &from.id, reopen)? {
        return evacuate(situation, view, instances(Some(from)), instances(Some(onto)));
    }
    // Scale-in protection can be seen without the cluster.
    consented(situation, &ClusterView::default(), instances(Some(from)))?;
    // Load balancers get their time from here on, since nobody knows when the drain by hand ended.
    if !is_noted(situation) {
        return Break(Next::Note(Event::Drained));
    }
    Continue(())
}

/// Pauses if draining these instances needs a consent that has not been given.
pub fn consented(situation: &Situation, view: &ClusterView, instances: &[Instance]) -> Gate {
    stop_at(view.losses(instances, eviction_consent(situation.consent)), situation)
}

/// As [`consented`], where the drain is Karpenter's.
pub fn consented_to_karpenter(situation: &Situation, view: &ClusterView, instances: &[Instance]) -> Gate {
    stop_at(view.losses_to_karpenter(instances, eviction_consent(situation.consent)), situation)
}

fn stop_at(losses: Vec<k8s::Loss>, situation: &Situation) -> Gate {
    if losses.is_empty() { Continue(()) } else { Break(pause_for(&k8s::Obstacle::Choice(losses), situation.access)) }
}

fn pause_for(obstacle: &k8s::Obstacle, access: &Access) -> Next {
    let reason = format!("{obstacle}. {}", obstacle.advice(access));
    Next::Pause(Pause { reason, needs: obstacle.needs(), by_hand: Vec::new() })
}

fn is_noted(situation: &Situation) -> bool {
    situation.entry.current_phase().iter().any(|record| record.event == Event::Drained)
}

/// The cluster, or `None` when it cannot be seen and the operator has vouched for the drain of `group`.
fn view_unless_assumed<'a>(
    situation: &Situation<'a>,
    group: &GroupId,
    reopen: Option<&GroupId>,
) -> Gate<Option<&'a ClusterView>> {
    let observed = situation.observed;
    if observed.view().is_some() || assumes_drained(situation) {
        return Continue(observed.view());
    }
    let choices = eviction_consent(situation.consent);
    let by_hand = ByHand { group, reopen, access: situation.access, choices }.commands();
    let needs = if situation.entry.is_aborting() {
        vec![Need::AssumeDrained]
    } else {
        vec![Need::DeleteOld, Need::AssumeDrained]
    };
    Break(Next::Pause(Pause {
        reason: format!(
            "{group} cannot be drained from here, so it has not been deleted: {}",
            unreachable_reason(situation)
        ),
        needs,
        by_hand,
    }))
}

/// Continues once this run's drain has covered every instance, and a view taken since shows nothing left.
pub fn evacuate(situation: &Situation, view: &ClusterView, from: &[Instance], onto: &[Instance]) -> Gate {
    let remains = view.remains_given(from, eviction_consent(situation.consent));
    let covered = situation.observed.drain.as_ref().is_some_and(|status| {
        let accounted =
            |instance: &Instance| status.drained.contains(&instance.id) || remains.unknown.contains(&instance.id);
        is_over(status, situation.consent) && from.iter().filter(|it| it.in_service()).all(accounted)
    });
    if !(covered && remains.allow_deletion(situation.consent.grants(Need::AssumeDrained))) {
        return Break(Next::Drain { from: from.to_vec(), onto: onto.to_vec() });
    }
    if situation.observed.drain_worked || !is_noted(situation) {
        return Break(Next::Note(Event::Drained));
    }
    Continue(())
}

/// Takes this change's marks off nodes that stay after all.
pub fn reopen(situation: &Situation, mut nodes: Vec<Instance>) -> Gate {
    let entry = situation.entry;
    nodes.retain(|node| match &entry.intent.work {
        Work::Scale(scaling) => !scaling.already_drained.contains(&node.id),
        Work::Node(work) => !(work.already_drained && work.instance == node.id),
        _ => true,
    });
    let may_be_marked = entry.sent(Step::Taint) || entry.sent(Step::Drain);
    if nodes.is_empty() || !may_be_marked || entry.accepted_just_now(Step::Restore) {
        return Continue(());
    }
    let Some(view) = situation.observed.view() else {
        return pause(format!("the nodes cannot be uncordoned from here: {}", unreachable_reason(situation)));
    };
    right_cluster(situation, view)?;
    write(Step::Restore, Write::Restore(nodes))
}

/// Pauses if a kubeconfig context seems to lead to another cluster, where the group's nodes would pass for gone.
pub fn right_cluster(situation: &Situation, view: &ClusterView) -> Gate {
    let (all, id) = (instances(situation.observed.group.as_ref()), &situation.entry.intent.group);
    let Some(context) = &situation.access.kube_context else { return Continue(()) };
    // The only node of a group can really have gone, and its drain must still be able to end.
    let may_be_vouched_for = matches!(situation.entry.intent.work, Work::Node(_) | Work::Scale(_));
    let has_no_node = all.iter().any(Instance::in_service) && view.summaries(all).is_empty();
    if !has_no_node || (may_be_vouched_for && situation.consent.grants(Need::AssumeDrained)) {
        return Continue(());
    }
    let way_out = if may_be_vouched_for { " If it does, and the node has gone, add --assume-drained." } else { "" };
    pause(format!("the context {context} has no node of {id}: does it lead to the right cluster?{way_out}"))
}

fn is_over(status: &k8s::DrainStatus, consent: &Consent) -> bool {
    let only_unknown = matches!(status.waiting[..], [k8s::Obstacle::Unknown(_)]);
    status.is_done() || (only_unknown && consent.grants(Need::AssumeDrained))
}

/// What holds a drain up after one of its passes, or `None` when it is over.
pub fn drain_blocker(
    status: &k8s::DrainStatus,
    consent: &Consent,
    timeouts: &Timeouts,
    access: &Access,
) -> Option<Next> {
    if is_over(status, consent) {
        return None;
    }
    let is_final = |wait: &&k8s::Obstacle| wait.needs_operator() || matches!(wait, k8s::Obstacle::Unknown(_));
    if let Some(wait) = status.waiting.iter().find(is_final) {
        return Some(pause_for(wait, access));
    }
    let first = status.waiting.first();
    Some(Next::Wait(Wait {
        // The clock starts again whenever a pod or a node is done with.
        subject: Subject::Drain {
            drained: status.drained.len(),
            pods_left: status.pods_left,
            needs: first.map(k8s::Obstacle::needs).unwrap_or_default(),
        },
        text: first.map_or_else(|| "the next batch".into(), ToString::to_string),
        limit: timeouts.drain,
        advice: first.map(|wait| wait.advice(access)).unwrap_or_default(),
    }))
}
