//! The IAM actions that each route needs beyond reading the fleet.

use super::Route;

/// Sorted. Some are never called by name: AWS checks them on the caller's behalf (`ec2:RunInstances`,
/// `ec2:CreateTags` and `iam:PassRole` when a launch template or a role is used, and EKS's own `iam:` look-ups).
pub fn iam_actions(route: Route) -> &'static [&'static str] {
    match route {
        Route::Asg => &["autoscaling:UpdateAutoScalingGroup", "ec2:CreateTags", "ec2:RunInstances", "iam:PassRole"],
        Route::Template => &[
            "ec2:CreateLaunchTemplateVersion",
            "ec2:CreateTags",
            "ec2:DescribeSubnets",
            "ec2:RunInstances",
            "eks:DescribeUpdate",
            "eks:ListUpdates",
            "eks:UpdateNodegroupVersion",
        ],
        Route::Replace => &[
            "autoscaling:DescribeLifecycleHooks",
            "ec2:CreateLaunchTemplateVersion",
            "ec2:CreateTags",
            "ec2:DescribeSubnets",
            "ec2:RunInstances",
            "eks:CreateNodegroup",
            "eks:DeleteNodegroup",
            "eks:DescribeCluster",
            "eks:TagResource",
            "eks:UntagResource",
            "eks:UpdateNodegroupConfig",
            "iam:GetRole",
            "iam:ListAttachedRolePolicies",
            "iam:PassRole",
        ],
        Route::Roll => &[
            "autoscaling:TerminateInstanceInAutoScalingGroup",
            "autoscaling:UpdateAutoScalingGroup",
            "ec2:CreateTags",
            "ec2:RunInstances",
            "eks:DescribeCluster",
            "iam:PassRole",
        ],
    }
}
