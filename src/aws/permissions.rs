//! The IAM actions that reading takes, and a harmless try of each.

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};

use super::Aws;
use crate::fleet::{AwsError, Cause, InstanceType, TemplateRef};

#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub action: &'static str,
    /// What is lost without it. `None` for the reads that no report can do without.
    pub optional_for: Option<&'static str>,
}

const fn core(action: &'static str) -> Read {
    Read { action, optional_for: None }
}

const fn optional(action: &'static str, purpose: &'static str) -> Read {
    Read { action, optional_for: Some(purpose) }
}

/// `sts:GetCallerIdentity` needs no grant.
pub const READS: [Read; 18] = [
    core("eks:ListClusters"),
    core("eks:ListNodegroups"),
    core("eks:DescribeNodegroup"),
    core("autoscaling:DescribeAutoScalingGroups"),
    core("ec2:DescribeLaunchTemplateVersions"),
    optional("autoscaling:DescribeLaunchConfigurations", "groups on launch configurations"),
    optional("autoscaling:DescribeScalingActivities", "why launches fail"),
    optional("autoscaling:DescribeInstanceRefreshes", "telling a refresh from drift"),
    optional("ec2:DescribeInstanceTypes", "sizes, pod limits, suggestions and adding types"),
    optional("ec2:DescribeInstanceTypeOfferings", "zone checks, suggestions and adding types"),
    optional("ec2:DescribeImages", "architecture checks"),
    optional("ec2:DescribeInstances", "node ages, and Spot or On-Demand"),
    optional("ec2:DescribeRegions", "--all-regions"),
    optional("ec2:DescribeSpotPriceHistory", "Spot prices"),
    optional("pricing:GetProducts", "On-Demand prices"),
    optional("eks:DescribeCluster", "reaching Kubernetes"),
    optional("eks:ListUpdates", "EKS updates in the timeline"),
    optional("eks:DescribeUpdate", "EKS updates in the timeline"),
];

/// Nothing has this name. IAM is asked before the look-up, so "not found" shows that the call is allowed.
const NOTHING: &str = "nodedrift-doctor";

impl Aws {
    /// Each read with how its try went; `None` where there was nothing to try it on.
    pub async fn try_reads(&self, cluster: Option<&str>) -> Vec<(Read, Option<Result<(), AwsError>>)> {
        let names = match cluster {
            Some(cluster) => self.nodegroup_names(cluster).await.unwrap_or_default(),
            None => Vec::new(),
        };
        let group = names.first().map_or(NOTHING, String::as_str);
        join_all(READS.map(|read| async move {
            let Some(attempt) = self.try_read(read.action, cluster, group) else { return (read, None) };
            let allowed = |error: &AwsError| matches!(error.cause, Cause::NotFound | Cause::Refused);
            (read, Some(attempt.await.or_else(|error| if allowed(&error) { Ok(()) } else { Err(error) })))
        }))
        .await
    }

    fn try_read<'a>(
        &'a self,
        action: &str,
        cluster: Option<&'a str>,
        group: &'a str,
    ) -> Option<BoxFuture<'a, Result<(), AwsError>>> {
        fn done<'a, T>(
            read: impl Future<Output = Result<T, AwsError>> + Send + 'a,
        ) -> BoxFuture<'a, Result<(), AwsError>> {
            read.map(|result| result.map(drop)).boxed()
        }
        let types = [InstanceType::new(crate::fleet::EKS_DEFAULT_TYPE)];
        let template = TemplateRef { id: None, name: Some(NOTHING.into()), version: "$Latest".into() };
        Some(match action {
            "eks:ListClusters" => done(self.cluster_names()),
            "eks:ListNodegroups" => done(self.nodegroup_names(cluster?)),
            "eks:DescribeNodegroup" => done(self.nodegroup(cluster?, group)),
            "eks:DescribeCluster" => done(self.cluster(cluster?)),
            "eks:ListUpdates" => done(self.update_ids(cluster?, group)),
            "eks:DescribeUpdate" => done(self.update(cluster?, group, "00000000-0000-0000-0000-000000000000")),
            "autoscaling:DescribeAutoScalingGroups" => done(self.asg(NOTHING)),
            "autoscaling:DescribeLaunchConfigurations" => done(self.launch_configuration(NOTHING)),
            "autoscaling:DescribeScalingActivities" => done(self.activities(NOTHING)),
            "autoscaling:DescribeInstanceRefreshes" => done(self.is_refreshing(NOTHING)),
            "ec2:DescribeLaunchTemplateVersions" => done(async move { self.template(&template).await }),
            "ec2:DescribeInstanceTypes" => {
                done(async move { self.catalogue(&types).await.specs.error.clone().map_or(Ok(()), Err) })
            }
            "ec2:DescribeInstanceTypeOfferings" => {
                done(async move { self.catalogue(&types).await.offerings.error.clone().map_or(Ok(()), Err) })
            }
            "ec2:DescribeImages" => done(self.image_architecture("ami-00000000000000000")),
            "ec2:DescribeInstances" => done(self.instance_facts(NOTHING)),
            "ec2:DescribeRegions" => done(self.regions()),
            "ec2:DescribeSpotPriceHistory" => done(self.spot_prices(types.to_vec())),
            "pricing:GetProducts" => done(async move { self.on_demand_price(&types[0]).await }),
            _ => return None,
        })
    }
}
