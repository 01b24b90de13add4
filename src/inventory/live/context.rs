//! Whether a kubeconfig context leads to a cluster. Taking the wrong one would report that none of its nodes has joined.

use std::collections::HashSet;
use std::sync::Arc;

use crate::fleet::{ClusterId, Group, InstanceId, KubeNode, KubeReading, Launcher, Snapshot};
use crate::k8s::{KubeError, LiveNode};

/// `named` says that the context was given for this cluster, and not for all.
pub fn verify(
    context: &str,
    named: bool,
    nodes: &[Arc<LiveNode>],
    cluster: &ClusterId,
    snapshots: &[Arc<Snapshot>],
) -> KubeReading<()> {
    let instances: HashSet<&InstanceId> = nodes.iter().filter_map(|it| it.node.instance.as_ref()).collect();
    let has_a_node = |group: &&Arc<Group>| group.instances().iter().any(|it| instances.contains(&it.id));
    let owners = snapshots.iter().flat_map(|snapshot| &snapshot.groups).filter(has_a_node);
    let owners: Vec<ClusterId> = owners.map(|group| group.id.cluster_id()).collect();
    if owners.contains(cluster) {
        return KubeReading::Read(());
    }
    if snapshots.iter().any(|snapshot| !snapshot.complete) {
        return KubeReading::Pending;
    }
    // No group of this cluster has any of these nodes, so one that EKS made for a managed group is another cluster's.
    let is_foreign = |node: &KubeNode| match node.launcher {
        Launcher::ManagedGroup => true,
        Launcher::Hybrid => false,
        _ => !node.zone.as_ref().is_some_and(|zone| zone.starts_with(&cluster.region)),
    };
    let is_only_cluster = snapshots.iter().map(|snapshot| snapshot.clusters.len()).sum::<usize>() == 1;
    let problem = match owners.first() {
        Some(other) => format!("leads to the cluster {} in {}", other.name, other.region),
        None if nodes.iter().any(|it| is_foreign(&it.node)) => "has the nodes of another cluster".into(),
        None if named || is_only_cluster => return KubeReading::Read(()),
        None => "has no node that shows which cluster it leads to".into(),
    };
    let error = KubeError::wrong_context(context, &problem);
    KubeReading::failed(error.message, error.fix)
}
