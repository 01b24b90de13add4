//! What only the cluster knows: whether instances became nodes, whether those are Ready, and whether pods wait for more.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Case, Skipped};
use crate::fleet::{
    Activity, Backing, Code, Finding, InCluster, InstanceId, KubeFailure, KubeNode, PendingPods, RECENT, Severity,
};
use crate::rules::nodes::{GRACE, NodeState, is_recent};
use crate::text::{self, Listing};

pub fn judge(case: &mut Case<'_>) {
    let group = case.group;
    let (is_deleting, age_error) = match &group.backing {
        Backing::Asg(it) => (it.is_deleting(), it.recent_activities.error().or(it.instance_facts.error())),
        Backing::Pool(_) => (false, None),
    };
    if is_deleting {
        return;
    }
    let is_full = group.is_at_maximum(case.catalogue) && !group.capacity.is_some_and(|capacity| capacity.is_short());
    let Some(seen) = group.kubernetes.value() else {
        let failure = group.kubernetes.failure();
        if group.in_service().next().is_some() {
            skip(case, Code::NotJoined, failure);
            skip(case, Code::NotReady, failure);
        }
        if is_full {
            skip(case, Code::AtMaximum, failure);
        }
        if !group.id.kind.is_pool() {
            skip(case, Code::AutoscalerBackoff, failure);
        }
        return;
    };
    let states: Vec<_> = group.in_service().map(|it| (&it.id, NodeState::of(group, it, case.now))).collect();
    let those = |wanted| states.iter().filter(|(_, state)| *state == wanted).map(|(id, _)| *id).collect::<Vec<_>>();
    not_joined(case, &those(NodeState::NeverJoined));
    if those(NodeState::NoNode).iter().any(|id| !seen.removed.contains_key(*id)) {
        case.skip(Code::NotJoined, age_error);
    }
    let nodes = |state| those(state).iter().filter_map(|id| seen.nodes.get(*id)).map(Arc::as_ref).collect::<Vec<_>>();
    not_ready(case, &nodes(NodeState::NotReady));
    impaired(case, &nodes(NodeState::Impaired));
    if those(NodeState::Cordoned).len() == states.len() {
        all_cordoned(case, seen);
    }
    let new = [those(NodeState::Joining), those(NodeState::Starting)].concat();
    if !new.is_empty() {
        on_their_way(case, &new);
    } else if is_full {
        // Otherwise the pods may be waiting for just those nodes.
        at_maximum(case, seen);
    }
    if !group.id.kind.is_pool() {
        autoscaler_backoff(case, seen);
    }
}

fn skip(case: &mut Case<'_>, code: Code, failure: Option<&KubeFailure>) {
    case.skipped.extend(failure.map(|failure| Skipped { code, reason: failure.message.clone() }));
}

fn not_joined(case: &mut Case<'_>, instances: &[&InstanceId]) {
    let (Some(first), group) = (instances.first(), case.group) else { return };
    let message = format!(
        "{} of {} in service for over 10 minutes {} no node in the cluster: {}.",
        instances.len(),
        text::count(group.in_service().count(), "instance"),
        if instances.len() == 1 { "has" } else { "have" },
        text::some_of(instances, Listing::InSentence),
    );
    case.report(Finding::new(Code::NotJoined, Severity::Failing, message).with_fix(join_fix(case, first)));
}

fn join_fix(case: &Case<'_>, instance: &InstanceId) -> String {
    let log = case.group.access.aws("ec2 get-console-output", &case.group.id.region).option("--instance-id", instance);
    format!(
        "Read its boot log: `{}`. Usual causes are a node role with no access entry, no route to the API endpoint, user \
         data that does not start the kubelet, and an image older than the instance type.",
        log.option("--output", "text"),
    )
}

/// Each new instance has its ten minutes, so a group whose instances are replaced for not joining would seldom fail.
fn on_their_way(case: &mut Case<'_>, instances: &[&InstanceId]) {
    let verb = if instances.len() == 1 { "is" } else { "are" };
    let message = format!("{} {verb} not Ready yet.", text::count(instances.len(), "new instance"));
    let finding = match (instances.first(), relaunched_at(case)) {
        (Some(first), Some(at)) if case.group.ready() == Some(0) => {
            let earlier =
                format!("No node is, and an instance launched {} ago is gone already.", text::age(at, case.now));
            Finding::new(Code::NotJoined, Severity::Warn, format!("{message} {earlier}"))
                .with_fix(join_fix(case, first))
        }
        _ => Finding::new(Code::InProgress, Severity::Note, message),
    };
    case.report(finding);
}

/// When the instance was launched that the latest replaces, if it did not last and the latest has had time to join.
fn relaunched_at(case: &Case<'_>) -> Option<Timestamp> {
    const JOINING_TAKES: SignedDuration = SignedDuration::from_mins(3);
    const REPLACING_TAKES: SignedDuration = SignedDuration::from_mins(2);
    let Backing::Asg(backing) = &case.group.backing else { return None };
    let (activities, age) = (backing.known_activities(), |it: &Activity| case.now.duration_since(it.started_at));
    let mut launches = activities.iter().filter(|it| it.is_launch() && it.succeeded());
    let latest = launches.next().filter(|latest| age(latest) >= JOINING_TAKES)?;
    let is_replaced =
        |it: &&Activity| it.description.starts_with("Terminating") && (age(it) - age(latest)).abs() <= REPLACING_TAKES;
    let replaced: Vec<_> = activities.iter().copied().filter(is_replaced).filter_map(Activity::instance).collect();
    let did_not_last =
        |it: &&&Activity| (GRACE..=RECENT).contains(&age(it)) && it.instance().is_some_and(|id| replaced.contains(&id));
    Some(launches.find(did_not_last)?.started_at)
}

fn not_ready(case: &mut Case<'_>, nodes: &[&KubeNode]) {
    let (Some(first), group) = (nodes.first(), case.group) else { return };
    let severity = if group.ready() == Some(0) { Severity::Failing } else { Severity::Warn };
    let names = text::some_of(nodes.iter().map(|node| &node.name), Listing::InSentence);
    let mut reasons: Vec<&str> = nodes.iter().filter_map(|node| node.unready_reason()).collect();
    reasons.sort_unstable();
    reasons.dedup();
    let said = text::join(reasons.iter().take(2).map(|reason| reason.trim_end_matches('.')), "; ");
    let verb = if nodes.len() == 1 { "is" } else { "are" };
    let message = format!("{names} {verb} not Ready{}{said}.", if said.is_empty() { "" } else { ": " });
    case.report(Finding::new(Code::NotReady, severity, message).with_fix(node_fix(case, first)));
}

fn impaired(case: &mut Case<'_>, nodes: &[&KubeNode]) {
    let Some(first) = nodes.first() else { return };
    let each = nodes.iter().filter_map(|node| Some(format!("{} ({})", node.name, node.impairment()?)));
    let message = format!("Ready, but unfit for new pods: {}.", text::some_of(each, Listing::InSentence));
    case.report(Finding::new(Code::NotReady, Severity::Warn, message).with_fix(node_fix(case, first)));
}

fn all_cordoned(case: &mut Case<'_>, seen: &InCluster) {
    let count: usize = seen.pending.value().into_iter().flatten().map(|pods| pods.count).sum();
    let Some(first) = seen.nodes.keys().next() else { return };
    if count > 0 {
        let message = format!("Every node is cordoned, and {} could run on it.", text::count(count, "pending pod"));
        let uncordon = case.group.access.nodedrift("node").args(["uncordon", first]);
        let fix = format!("Unless that is on purpose, uncordon them: `{uncordon}`.");
        case.report(Finding::new(Code::NotReady, Severity::Warn, message).with_fix(fix));
    }
}

fn node_fix(case: &Case<'_>, first: &KubeNode) -> String {
    let group = case.group;
    let describe = group.access.for_cluster(&group.id.cluster).kubectl().args(["describe", "node", &first.name]);
    let replace = group.access.nodedrift("node").args(["replace", first.instance.as_deref().unwrap_or(&first.name)]);
    format!("`{describe}` has its events. If it does not recover, `{replace}`.")
}

fn at_maximum(case: &mut Case<'_>, seen: &InCluster) {
    skip(case, Code::AtMaximum, seen.pending.failure());
    let (group, now) = (case.group, case.now);
    let Some(pending) = seen.pending.value() else { return };
    if seen.has_undecided_pods {
        let reason = "whether some pending pods would fit depends on other pods, which were not read".into();
        case.skipped.push(Skipped { code: Code::AtMaximum, reason });
    }
    // Pods wait in every ordinary scale-up, so another group that can take them is given time to.
    let is_stuck = |pods: &&Arc<PendingPods>| pods.takers.iter().all(|it| it.at_maximum) || !is_recent(pods.since, now);
    let stuck: Vec<&Arc<PendingPods>> = pending.iter().filter(is_stuck).collect();
    if stuck.is_empty() {
        return;
    }
    let count: usize = stuck.iter().map(|pods| pods.count).sum();
    let mut workloads: Vec<&str> = stuck.iter().map(|pods| pods.workload.as_str()).collect();
    workloads.dedup();
    if let Some(pool) = group.pool() {
        return case.findings.extend(super::pool::at_limit(pool, case.catalogue, count, &workloads));
    }
    let Some(capacity) = group.capacity else { return };
    let message = format!(
        "It is at its maximum of {}, and {} could run on it: {}.",
        capacity.sizes.max,
        text::count(count, "pending pod"),
        text::some_of(workloads, Listing::InSentence),
    );
    // A node for each pod is always enough, but a fix should not more than double the group.
    let raised = capacity.sizes.max + u32::try_from(count).unwrap_or(u32::MAX).min(capacity.sizes.max.max(1));
    let raise = group.command("scale").option("--max", raised);
    let fix = format!("Let it scale out: `{raise}`. Without an autoscaler, raise its desired size too.");
    case.report(Finding::new(Code::AtMaximum, Severity::Failing, message).with_fix(fix).with_fix_max(raised));
}

fn autoscaler_backoff(case: &mut Case<'_>, seen: &InCluster) {
    skip(case, Code::AutoscalerBackoff, seen.backoff.failure());
    let Some(Some(cause)) = seen.backoff.value() else { return };
    let cause = if cause.is_empty() { " after a failed scale-up".into() } else { format!(": {cause}") };
    let message = format!("Cluster Autoscaler is avoiding this group{}.", cause.trim_end_matches('.'));
    let fix = "Its scaling activities have the real cause. Once that is fixed the backoff ends within 30 minutes, or \
               when Cluster Autoscaler restarts.";
    case.report(Finding::new(Code::AutoscalerBackoff, Severity::Warn, message).with_fix(fix));
}
