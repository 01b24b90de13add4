//! Why a group has fewer nodes than it wants, or could not get more.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::health::unreadable_finding;
use super::launch_fix::with_launch_fix;
use crate::fleet::{AWS_SAID, Activity, Asg, AsgGroup, Code, Finding, LaunchFailure, Lifecycle, RECENT, Severity};
use crate::rules::findings::Case;
use crate::text::{self, Listing};

/// How long a launch may take before it is late.
const LAUNCH_TAKES: SignedDuration = SignedDuration::from_mins(10);
/// How long Auto Scaling may take to start replacing an instance that has gone.
const REPLACING_STARTS: SignedDuration = SignedDuration::from_mins(2);

pub fn judge(case: &mut Case<'_>, group: &AsgGroup) {
    let Some(asg) = group.asg() else { return };
    let is_leaving = group.is_deleting() || asg.status.is_some();
    if asg.is_suspended("Launch") && !is_leaving {
        suspended(case, group, asg);
    }
    if !asg.is_short() {
        return failed_recently(case, group);
    }
    if let Some(latest) = group.failing_launch() {
        let lead = format!("{}, and the latest", shortfall(asg));
        let finding = failed_launch(case, group, Code::LaunchFailing, Severity::Failing, &lead, latest);
        return case.report(finding);
    }
    if asg.is_suspended("Launch") {
        return;
    }
    if !is_leaving && let Some(launch) = unanswered_failure(case, group, asg) {
        let lead = format!("{}, and a", shortfall(asg));
        let finding = failed_launch(case, group, Code::LaunchFailing, Severity::Failing, &lead, launch);
        return case.report(finding);
    }
    if let Some(error) = group.activities.error() {
        return case.report(unreadable_finding(&format!("Only {}, and the reason", shortfall(asg)), error, None));
    }
    let is_explained =
        case.findings.iter().any(|finding| finding.code == Code::Unhealthy && finding.severity == Severity::Failing);
    if !is_explained && !is_leaving && !group.activities.is_pending() {
        short_of_capacity(case, group, asg);
    }
}

/// A failed launch that a newer one hides: a retry that has not ended, or a success that leaves the group short.
fn unanswered_failure<'a>(case: &Case<'_>, group: &'a AsgGroup, asg: &Asg) -> Option<&'a Activity> {
    let is_fault = |launch: &&Activity| launch.failure().is_some_and(|cause| cause != LaunchFailure::Cancelled);
    if let Some(launch) = group.recently_failed_launch(case.now) {
        return Some(launch).filter(is_fault);
    }
    let activities = group.known_activities();
    let is_launching = |launch: &&Activity| launch.is_launch() && !launch.failed() && !launch.succeeded();
    if activities.iter().any(is_launching) || asg.instances.iter().any(|it| it.state.is_launching()) {
        return None;
    }
    activities.into_iter().find(is_fault).filter(|launch| case.now.duration_since(launch.started_at) < LAUNCH_TAKES)
}

fn shortfall(asg: &Asg) -> String {
    let unit = if asg.is_weighted() { "capacity units" } else { "nodes" };
    format!("{} of {} {unit} are in service", asg.capacity(), asg.sizes.desired)
}

fn suspended(case: &mut Case<'_>, group: &AsgGroup, asg: &Asg) {
    let (severity, message) = if asg.is_short() {
        (Severity::Failing, format!("{}, and the ASG's Launch process is suspended.", shortfall(asg)))
    } else {
        (Severity::Warn, "The ASG's Launch process is suspended, so it can neither grow nor replace a node.".into())
    };
    let resume = (group.access.aws("autoscaling resume-processes", &group.id.region))
        .option("--auto-scaling-group-name", &asg.name)
        .option("--scaling-processes", "Launch");
    let fix = format!("Unless it was suspended on purpose, run `{resume}`.");
    case.report(Finding::new(Code::LaunchSuspended, severity, message).with_fix(fix));
}

fn short_of_capacity(case: &mut Case<'_>, group: &AsgGroup, asg: &Asg) {
    let activities = group.known_activities();
    let age = |activity: &Activity| case.now.duration_since(activity.started_at);
    let latest = activities.iter().find(|activity| activity.is_launch());
    let is_under_way = latest.is_some_and(|launch| age(launch) < LAUNCH_TAKES)
        || activities.first().is_some_and(|activity| age(activity) < REPLACING_STARTS);
    let mut message = match latest {
        Some(launch) => {
            format!("{}. The latest launch began {} ago.", shortfall(asg), text::age(launch.started_at, case.now))
        }
        None => format!("{}, and no launch has begun.", shortfall(asg)),
    };
    let mut by_state: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for instance in asg.instances.iter().filter(|instance| !instance.in_service()) {
        by_state.entry(instance.state.to_string()).or_default().push(&instance.id);
    }
    for (state, ids) in by_state {
        let held = if state.ends_with(":Wait") { ", held by a lifecycle hook" } else { "" };
        message += &format!(" In the state {state}{held}: {}.", text::some_of(ids, Listing::InSentence));
    }
    let repeated = repeated_try(case, group, asg);
    message += repeated.as_deref().unwrap_or_default();
    if is_under_way && repeated.is_none() {
        return case.report(Finding::new(Code::ShortOfCapacity, Severity::Note, message));
    }
    let describe =
        |operation| group.access.aws(operation, &group.id.region).option("--auto-scaling-group-name", &asg.name);
    let fix = if asg.instances.iter().any(|instance| instance.state == Lifecycle::PendingWait) {
        format!(
            "Find what should complete the hook, or complete it with complete-lifecycle-action. `{}` names it.",
            describe("autoscaling describe-lifecycle-hooks")
        )
    } else {
        format!(
            "Auto Scaling reports no failure. See what it last did with `{}`.",
            describe("autoscaling describe-scaling-activities").option("--max-items", 10)
        )
    };
    case.report(Finding::new(Code::ShortOfCapacity, Severity::Warn, message).with_fix(fix));
}

/// A sentence on why the latest launch gets no time to prove itself: earlier ones came to nothing.
fn repeated_try(case: &Case<'_>, group: &AsgGroup, asg: &Asg) -> Option<String> {
    /// A lifecycle hook holds a launch for an hour by default.
    const RETRY_WITHIN: SignedDuration = SignedDuration::from_hours(2);
    let age = |launch: &Activity| case.now.duration_since(launch.started_at);
    let mut ended = group.known_activities();
    ended.retain(|it| it.is_launch() && (it.failed() || it.succeeded()));
    let last = ended.first()?;
    if last.failure() == Some(LaunchFailure::Hook) && age(last) < RETRY_WITHIN {
        return Some(format!(" The one before it was {}.", LaunchFailure::Hook.label()));
    }
    let recent: Vec<_> = ended.iter().filter(|launch| launch.succeeded() && age(launch) <= RECENT).collect();
    let is_churning = age(last) < LAUNCH_TAKES && recent.iter().any(|launch| age(launch) >= LAUNCH_TAKES);
    if !is_churning || asg.instances.iter().any(|instance| instance.counts()) {
        return None;
    }
    Some(format!(" {} launches in 30 minutes have left it no instance.", recent.len()))
}

fn failed_recently(case: &mut Case<'_>, group: &AsgGroup) {
    let Some(launch) = group.recently_failed_launch(case.now) else {
        if group.activities.value().is_none() {
            case.skip(Code::LaunchFailedRecently, group.recent_activities.error());
        }
        return;
    };
    // Lowering the desired size cancels a launch that is under way, and nothing is wrong then.
    if launch.failure() != Some(LaunchFailure::Cancelled) {
        let lead = "It is at its desired size, which Cluster Autoscaler lowers after a failure, but the latest";
        let finding = failed_launch(case, group, Code::LaunchFailedRecently, Severity::Warn, lead, launch);
        case.report(finding);
    }
}

fn failed_launch(
    case: &Case<'_>,
    group: &AsgGroup,
    code: Code,
    severity: Severity,
    lead: &str,
    launch: &Activity,
) -> Finding {
    let cause = launch.failure().unwrap_or(LaunchFailure::Other).for_purchase(group.purchase());
    let zone = launch.zone().map(|zone| format!(" in {zone}")).unwrap_or_default();
    let said = launch.message.as_deref().map(|message| format!("{AWS_SAID}{message}")).unwrap_or_default();
    let age = text::age(launch.started_at, case.now);
    let finding =
        Finding::new(code, severity, format!("{lead} launch{zone} failed {age} ago: {}.{said}", cause.label()));
    with_launch_fix(finding, case, group, cause, launch.message.as_deref().unwrap_or_default())
}
