//! Whether the group could be read, and whether EKS finds it healthy.

use super::issue_fix::{with_issue_fix, with_replacement};
use crate::fleet::{AsgGroup, AwsError, Code, Finding, Layer, NodegroupStatus, Reading, Severity};
use crate::rules::findings::Case;
use crate::text::{self, Listing};

pub fn judge(case: &mut Case<'_>, group: &AsgGroup) {
    unreadable(case, group);
    unhealthy(case, group);
    kept_unhealthy(case, group);
    coming_or_going(case, group);
}

fn coming_or_going(case: &mut Case<'_>, group: &AsgGroup) {
    let message = match group.status() {
        Some(NodegroupStatus::Creating) => "EKS is creating it.",
        Some(NodegroupStatus::Deleting) => "EKS is deleting it.",
        None if group.asg().is_some_and(|asg| asg.status.is_some()) => "Its ASG is being deleted.",
        _ => return,
    };
    case.report(Finding::new(Code::InProgress, Severity::Note, message));
}

/// Auto Scaling soon replaces an unhealthy instance, unless it has been told not to.
fn kept_unhealthy(case: &mut Case<'_>, group: &AsgGroup) {
    let Some(asg) = group.asg() else { return };
    let Some(process) = ["ReplaceUnhealthy", "Terminate"].into_iter().find(|it| asg.is_suspended(it)) else { return };
    let unhealthy: Vec<_> = asg.in_service().filter(|it| !it.healthy).map(|it| &it.id).collect();
    let Some(first) = unhealthy.first() else { return };
    let replace = group.access.nodedrift("node").args(["replace", first]);
    let names = text::some_of(&unhealthy, Listing::InSentence);
    let message = format!("Auto Scaling finds {names} unhealthy, but its {process} process is suspended.");
    let fix = format!("Resume that process, or replace the node: `{replace}`.");
    case.report(Finding::new(Code::Unhealthy, Severity::Warn, message).with_fix(fix));
}

pub fn unreadable_finding(what: &str, error: &AwsError, stale: Option<String>) -> Finding {
    let stale = stale.map(|age| format!(" What is shown is {age} old.")).unwrap_or_default();
    let message = format!("{what} could not be read: {}.{stale}", error.to_string().trim_end_matches('.'));
    Finding { fix: error.fix.clone(), ..Finding::new(Code::Unreadable, Severity::Unknown, message) }
}

fn unreadable(case: &mut Case<'_>, group: &AsgGroup) {
    fn failure<T>(case: &mut Case<'_>, what: &str, reading: &Reading<T>) {
        if let Some(error) = reading.error() {
            case.report(unreadable_finding(what, error, reading.read_at().map(|at| text::age(at, case.now))));
        }
    }
    if let Some(nodegroup) = group.nodegroup_reading() {
        failure(case, "The node group", nodegroup);
    }
    failure(case, "The ASG", &group.asg);
    failure(case, "The launch configuration", &group.launch_configuration);
    for (template, reading) in &group.templates {
        // A template that only supplies an image takes no part in any layer.
        if group.takes_type_from(template) {
            failure(case, &format!("Launch template {}", template.label()), reading);
        } else {
            case.skip(Code::AmiMismatch, reading.error());
        }
    }
    if group.has_untyped_instances() {
        failure(case, "The types of its instances", &group.instance_facts);
    }
    if group.asg().is_some() && case.group.effective == Layer::Absent {
        let message = "Neither the ASG nor its launch template names an instance type.";
        case.report(Finding::new(Code::Unreadable, Severity::Unknown, message));
    }
}

fn unhealthy(case: &mut Case<'_>, group: &AsgGroup) {
    let Some(nodegroup) = group.nodegroup() else { return };
    let failing = |message: String| Finding::new(Code::Unhealthy, Severity::Failing, message);
    let status = &nodegroup.status;
    let mut findings = Vec::new();
    for issue in &nodegroup.issues {
        let mut message = format!("EKS reports {} (status {status})", issue.code);
        if !issue.resources.is_empty() {
            message += &format!(" for {}", text::some_of(&issue.resources, Listing::InSentence));
        }
        findings.push(with_issue_fix(failing(format!("{message}: {}", issue.message)), case, group, issue));
    }
    if nodegroup.issues.is_empty() && status.is_broken() {
        let finding = failing(format!("EKS reports the status {status}, and names no issue."));
        findings.push(match status {
            NodegroupStatus::CreateFailed => finding,
            NodegroupStatus::DeleteFailed => finding.with_fix("Delete it again, and see what EKS says then."),
            _ => finding.with_fix("Its EKS updates and scaling activities may say why. If not, ask AWS Support."),
        });
    }
    let told = nodegroup.issues.iter().any(|issue| issue.code == "AutoScalingGroupNotFound");
    let may_have_none =
        matches!(status, NodegroupStatus::Creating | NodegroupStatus::CreateFailed | NodegroupStatus::Deleting);
    if group.asg.value() == Some(&None) && !told && !may_have_none {
        findings.push(failing(match &nodegroup.asg_name {
            Some(name) => format!("Its ASG {name} is gone, so it cannot launch nodes."),
            None => "EKS names no ASG for it, so it cannot launch nodes.".to_owned(),
        }));
    }
    if group.asg().is_some_and(|asg| asg.status.is_some()) && !may_have_none && findings.is_empty() {
        let fix = "EKS does not recreate an ASG, so replace the group once this one has gone.";
        findings.push(failing("Its ASG is being deleted, but the group is not.".into()).with_fix(fix));
    }
    // Said once, after the fixes that must come first.
    if group.needs_replacing()
        && !nodegroup.issues.iter().any(|issue| issue.outlives_a_copy())
        && let Some(last) = findings.pop()
    {
        findings.push(with_replacement(last, case, group));
    }
    for finding in findings {
        case.report(finding);
    }
}
