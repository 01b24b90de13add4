//! Reads from EKS.

use aws_sdk_eks::types::Cluster;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{convert, every_page, if_found};
use crate::aws::Aws;
use crate::fleet::{Action, AwsError, Cause, Nodegroup, Update};

/// EKS lists updates by id alone, and each costs a call to describe.
const MOST_UPDATES: usize = 20;

/// How to reach a cluster's Kubernetes API.
#[derive(Clone, Debug, Default)]
pub struct ClusterAccess {
    pub endpoint: String,
    pub ca_pem: Vec<u8>,
    /// What a token for it is signed for.
    pub token_name: String,
}

/// As in `aws eks update-kubeconfig`: a local cluster on Outposts goes by its id, unless it has etcd instances.
fn token_name(cluster: &Cluster) -> Option<&str> {
    let by_id = cluster.outpost_config().is_some_and(|outpost| outpost.etcd_instance_type.is_none());
    if by_id { cluster.id() } else { cluster.name() }
}

fn hollow(action: Action) -> AwsError {
    AwsError::new(action, Cause::Server, "the reply lacks what was asked for")
}

impl Aws {
    pub async fn cluster_names(&self) -> Result<Vec<String>, AwsError> {
        every_page(Action::ListClusters, |token| async move {
            let request = self.eks().list_clusters().set_next_token(token);
            let page = self.call(Action::ListClusters, || request.clone().send()).await?;
            Ok((page.clusters.ok_or_else(|| hollow(Action::ListClusters))?, page.next_token))
        })
        .await
    }

    pub async fn cluster(&self, name: &str) -> Result<ClusterAccess, AwsError> {
        const ACTION: Action = Action::DescribeCluster;
        let reply = self.call(ACTION, || self.eks().describe_cluster().name(name).send()).await?;
        let cluster = reply.cluster.ok_or_else(|| hollow(ACTION))?;
        self.note_control_plane(name, Ok(convert::control_plane(&cluster)));
        let token_name = token_name(&cluster).unwrap_or(name).to_owned();
        let authority = cluster.certificate_authority.and_then(|authority| authority.data);
        Ok(ClusterAccess {
            token_name,
            endpoint: cluster.endpoint.unwrap_or_default(),
            ca_pem: authority.and_then(|data| STANDARD.decode(data).ok()).unwrap_or_default(),
        })
    }

    /// Empty for a cluster that does not exist.
    pub async fn nodegroup_names(&self, cluster: &str) -> Result<Vec<String>, AwsError> {
        let names = every_page(Action::ListNodegroups, |token| async move {
            let request = self.eks().list_nodegroups().cluster_name(cluster).set_next_token(token);
            let page = self.call(Action::ListNodegroups, || request.clone().send()).await?;
            Ok((page.nodegroups.ok_or_else(|| hollow(Action::ListNodegroups))?, page.next_token))
        });
        Ok(if_found(names.await)?.unwrap_or_default())
    }

    pub async fn nodegroup(&self, cluster: &str, name: &str) -> Result<Option<Nodegroup>, AwsError> {
        Ok(self.described_nodegroup(cluster, name).await?.map(convert::nodegroup))
    }

    /// The whole description, for a clone.
    pub(in crate::aws) async fn described_nodegroup(
        &self,
        cluster: &str,
        name: &str,
    ) -> Result<Option<aws_sdk_eks::types::Nodegroup>, AwsError> {
        const ACTION: Action = Action::DescribeNodegroup;
        let request = || self.eks().describe_nodegroup().cluster_name(cluster).nodegroup_name(name).send();
        let Some(reply) = if_found(self.call(ACTION, request).await)? else { return Ok(None) };
        match reply.nodegroup {
            // With no fields it would read as a group of EKS's default type.
            Some(nodegroup) if nodegroup.nodegroup_name.is_some() => Ok(Some(nodegroup)),
            _ => Err(hollow(ACTION)),
        }
    }

    pub async fn update(&self, cluster: &str, name: &str, id: &str) -> Result<Update, AwsError> {
        const ACTION: Action = Action::DescribeUpdate;
        let request = || self.eks().describe_update().name(cluster).nodegroup_name(name).update_id(id).send();
        self.call(ACTION, request).await?.update.map(convert::update).ok_or_else(|| hollow(ACTION))
    }

    pub(in crate::aws) async fn update_ids(&self, cluster: &str, name: &str) -> Result<Vec<String>, AwsError> {
        every_page(Action::ListUpdates, |token| async move {
            let request = self.eks().list_updates().name(cluster).nodegroup_name(name).set_next_token(token);
            let page = self.call(Action::ListUpdates, || request.clone().send()).await?;
            Ok((page.update_ids.unwrap_or_default(), page.next_token))
        })
        .await
    }

    /// Newest first. EKS does not say how it orders ids, so of a long list both ends are described.
    pub async fn updates(&self, cluster: &str, name: &str) -> Result<Vec<Update>, AwsError> {
        let mut ids = self.update_ids(cluster, name).await?;
        if ids.len() > MOST_UPDATES {
            ids.drain(MOST_UPDATES / 2..ids.len() - MOST_UPDATES / 2);
        }
        let mut updates = futures::future::try_join_all(ids.iter().map(|id| self.update(cluster, name, id))).await?;
        updates.sort_by_key(|update| std::cmp::Reverse(update.created_at));
        Ok(updates)
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_eks::types::OutpostConfigResponse;

    use super::*;

    #[test]
    fn a_local_cluster_on_outposts_takes_a_token_for_its_id() {
        let cluster = Cluster::builder().name("prod").id("0a1b");
        let outpost = OutpostConfigResponse::builder().outpost_arns("arn").control_plane_instance_type("m5.large");
        let with_etcd = outpost.clone().etcd_instance_type("m5.large");
        for (outpost, name) in [(None, "prod"), (outpost.build().ok(), "0a1b"), (with_etcd.build().ok(), "prod")] {
            assert_eq!(token_name(&cluster.clone().set_outpost_config(outpost).build()), Some(name));
        }
    }
}
