//! The fix for each health issue that EKS reports.

use jiff::{SignedDuration, Timestamp};

use super::launch_fix::{change_subnets, in_new_settings, stand_ins, with_launch_fix};
use crate::fleet::{AsgGroup, Finding, HealthIssue, LaunchFailure, NodegroupStatus, TypeList};
use crate::journal::Route;
use crate::rules::findings::Case;
use crate::rules::hardware;
use crate::text;

/// From this age an image is worth suspecting when its nodes do not join.
const OLD_IMAGE: SignedDuration = SignedDuration::from_hours(180 * 24);

pub fn with_issue_fix(finding: Finding, case: &Case<'_>, group: &AsgGroup, issue: &HealthIssue) -> Finding {
    let fix = match issue.code.as_str() {
        "AsgInstanceLaunchFailures" | "InstanceLimitExceeded" | "InsufficientFreeAddresses" | "AmiIdNotFound" => {
            return launch_issue(finding, case, group, issue);
        }
        // `with_replacement` has the whole fix.
        "AutoScalingGroupNotFound" | "Ec2LaunchTemplateNotFound" => return finding,
        "NodeCreationFailure" => not_joining(case, group),
        "SourceEc2LaunchTemplateNotFound" => "Its launch template is gone. Create a group from another.".into(),
        "Ec2LaunchTemplateVersionMismatch" => "Put EKS's template version back on the ASG.".into(),
        "Ec2LaunchTemplateInvalidConfiguration" => format!("Correct what EKS names {}.", in_new_settings(group)),
        "Ec2LaunchTemplateMaxLimitExceeded" => "Delete unused launch templates in this region.".into(),
        "Ec2LaunchTemplateVersionMaxLimitExceeded" => "Delete unused versions of the launch template.".into(),
        "Ec2LaunchTemplateDeletionFailure" => "Delete EKS's launch template by hand, then the group again.".into(),
        "Ec2InstanceTypeDoesNotExist" => "List only types that this region has.".into(),
        "AutoScalingGroupInvalidConfiguration" => {
            "Put back what was changed on the ASG, as EKS's message has it.".into()
        }
        "AutoScalingGroupInstanceRefreshActive" => "Wait for the ASG's instance refresh to end, or cancel it.".into(),
        "AutoScalingGroupOptInRequired" => "Have AWS Support enable Auto Scaling for this account and region.".into(),
        "AutoScalingGroupRateLimitExceeded" | "IamThrottling" => {
            "EKS's calls were throttled. Slow down whatever else calls that service in this account, and try again."
                .into()
        }
        "Ec2SecurityGroupNotFound" => format!(
            "Name a security group that exists {}. If the cluster's own is gone, the cluster must be recreated.",
            in_new_settings(group)
        ),
        "Ec2SecurityGroupDeletionFailure" => {
            "Remove the network interfaces and rules that still use the security group, then delete the group again."
                .into()
        }
        "Ec2SubnetNotFound" => format!("A subnet cannot be restored, so {}.", change_subnets(group)),
        "Ec2SubnetListTooLong" => "Create the group with fewer subnets.".into(),
        "Ec2SubnetInvalidConfiguration" => {
            "Turn on auto-assigned public IPv4 addresses in those public subnets, or use private ones.".into()
        }
        "Ec2SubnetMissingIpv6Assignment" => "Turn on auto-assigned IPv6 addresses in those subnets.".into(),
        "IamInstanceProfileNotFound" => {
            "Create an instance profile of that name again, with the node role in it.".into()
        }
        "IamNodeRoleNotFound" => {
            "Create the role again with the same name and policies, and renew its access entry.".into()
        }
        "IamLimitExceeded" => "Delete unused instance profiles, or ask Service Quotas for more.".into(),
        "LimitExceeded" => "Ask Service Quotas to raise the quota that EKS names.".into(),
        "AccessDenied" => "Restore the node role's access entry or aws-auth mapping, and the eks:node-manager \
                           ClusterRole and its binding."
            .into(),
        "ClusterUnreachable" => "Check the cluster's own health, its KMS key if it has one, and that no admission \
                                 webhook is timing out."
            .into(),
        "KubernetesLabelInvalid" => "Remove or correct the label with update-nodegroup-config.".into(),
        "PodEvictionFailure" => {
            "Find the PodDisruptionBudget that allows no eviction, or the pod that tolerates every \
                                 taint, on those nodes. Then update again."
                .into()
        }
        "NodeTerminationFailure" => "Lift the instances' termination or scale-in protection, and resume the ASG's \
                                     Terminate process if it is suspended."
            .into(),
        _ => "Try again what failed. If the issue stays, open a case with AWS Support.".into(),
    };
    finding.with_fix(fix)
}

/// Adds the command that replaces a group which EKS cannot repair.
pub fn with_replacement(finding: Finding, case: &Case<'_>, group: &AsgGroup) -> Finding {
    let Some(requested) = case.group.requested.types() else { return finding };
    let usable = |list: &TypeList| -> TypeList {
        list.iter().filter(|it| !hardware::is_ruled_out(group, it, case.catalogue)).cloned().collect()
    };
    let mut types = usable(finding.fix_types.as_ref().unwrap_or(requested));
    if types.is_empty() {
        types = usable(&stand_ins(case, group, requested).unwrap_or_default());
    }
    let replace = case.group.command("apply").option("--via", Route::Replace).option("--types", types.argument());
    let takes_newest = old_image(case, group).is_some() && !group.has_custom_image();
    let replace = if takes_newest { replace.args(["--newest-ami"]) } else { replace };
    let why = if group.status() == Some(&NodegroupStatus::CreateFailed) {
        "EKS cannot repair a CREATE_FAILED group"
    } else {
        "EKS does not recreate what is gone"
    };
    let how = if types.is_empty() { ", with types that can launch in it".into() } else { format!(": `{replace}`") };
    let fix = match &finding.fix {
        Some(first) => format!("{first} {why}, so then replace it{how}."),
        None => format!("{why}, so replace it{how}."),
    };
    finding.with_fix(fix).with_fix_types(types)
}

fn launch_issue(finding: Finding, case: &Case<'_>, group: &AsgGroup, issue: &HealthIssue) -> Finding {
    if group.failing_launch().is_some() && !group.needs_replacing() {
        return finding.with_fix("See its launch-failing finding.");
    }
    let mut finding =
        with_launch_fix(finding, case, group, issue.launch_failure().unwrap_or(LaunchFailure::Other), &issue.message);
    if group.status() == Some(&NodegroupStatus::Degraded)
        && group.asg().is_some_and(|asg| !asg.is_short())
        && let Some(fix) = &mut finding.fix
    {
        fix.push_str(" It lacks no node now, but EKS may keep the issue until a launch succeeds.");
    }
    finding
}

fn not_joining(case: &Case<'_>, group: &AsgGroup) -> String {
    let mut fix = "Check the node role's policies and its access entry, the subnets' route to the cluster's endpoint \
                   and to ECR, the security groups, and any user data. The instance's console output usually says which."
        .to_owned();
    if let Some(built) = old_image(case, group) {
        fix += &format!(" Its image is {} old, and may be too old for this cluster.", text::age(built, case.now));
    }
    fix
}

/// When the image was built, if that is long ago.
fn old_image(case: &Case<'_>, group: &AsgGroup) -> Option<Timestamp> {
    let built = match group.described_image() {
        Some(image) => image.created_at?,
        None => group.nodegroup()?.released_at()?,
    };
    if case.now.duration_since(built) >= OLD_IMAGE { Some(built) } else { None }
}
