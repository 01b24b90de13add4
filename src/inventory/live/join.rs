//! Lays one cluster's state over its groups. No IO.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::members::Members;
use super::pools::{ClusterPools, RegionPools};
use crate::fleet::{
    Backing, Catalogue, Cluster, ClusterId, Group, InCluster, InstanceId, KubeReading, PendingPods, Snapshot,
};
use crate::k8s::{AutoscalerStatus, ClusterState};
use crate::text;

/// An autoscaler that has crashed leaves its last status behind.
const STATUS_LASTS: SignedDuration = SignedDuration::from_mins(10);

pub struct Inputs {
    groups: Vec<Arc<Group>>,
    catalogue: Arc<Catalogue>,
    pub state: Option<Arc<ClusterState>>,
    /// Whether `state` may be taken for this cluster's.
    pub usable: KubeReading<()>,
    pools: ClusterPools,
}

impl Inputs {
    pub fn new(groups: Vec<Arc<Group>>, snapshot: &Snapshot) -> Self {
        Self {
            groups,
            catalogue: snapshot.catalogue.clone(),
            state: None,
            usable: KubeReading::Pending,
            pools: ClusterPools::default(),
        }
    }

    /// Call it once `state` and `usable` are set.
    pub fn add_pools(&mut self, id: &ClusterId, region: &mut RegionPools, earlier: Option<&Joined>) {
        let state = self.state.clone().unwrap_or_default();
        let objects = self.usable.and_then(|()| state.nodes.and_then(|_| state.pools.clone()));
        let earlier = earlier.map_or(&[][..], |earlier| &earlier.inputs.pools.groups);
        self.pools = region.of_cluster(id, &objects, &self.groups, earlier);
        self.groups.extend(self.pools.groups.iter().cloned());
        if let Some(catalogue) = region.catalogue() {
            self.catalogue = catalogue;
        }
    }

    fn are_same(&self, other: &Self) -> bool {
        self.have_same_state(other)
            && (self.pools.is_awaited, &self.pools.unlisted) == (other.pools.is_awaited, &other.pools.unlisted)
            && Arc::ptr_eq(&self.catalogue, &other.catalogue)
            && self.groups.iter().map(Arc::as_ptr).eq(other.groups.iter().map(Arc::as_ptr))
    }

    fn have_same_state(&self, other: &Self) -> bool {
        self.usable == other.usable && self.state.as_ref().map(Arc::as_ptr) == other.state.as_ref().map(Arc::as_ptr)
    }

    /// After most polls only the groups' times of reading differ.
    fn have_same_members(&self, other: &Self) -> bool {
        let are_alike = |(a, b): (&Arc<Group>, &Arc<Group>)| a.id == b.id && a.nodes.value() == b.nodes.value();
        self.have_same_state(other)
            && self.groups.len() == other.groups.len()
            && self.groups.iter().zip(&other.groups).all(are_alike)
    }
}

pub struct Joined {
    inputs: Inputs,
    members: Arc<Members>,
    pub cluster: Arc<Cluster>,
    /// In the order of the inputs' groups.
    pub groups: Vec<Arc<Group>>,
}

impl Joined {
    /// Whatever has not changed since `earlier` is shared with it, so that it is not assessed again.
    pub fn after(earlier: Option<Self>, id: &ClusterId, inputs: Inputs, now: Timestamp) -> Self {
        let earlier = match earlier {
            Some(earlier) if earlier.inputs.are_same(&inputs) => return earlier,
            earlier => earlier,
        };
        let state = inputs.state.clone().unwrap_or_default();
        let nodes = inputs.usable.and_then(|()| state.nodes.clone());
        let kept = earlier.as_ref().filter(|earlier| earlier.inputs.have_same_members(&inputs));
        let members = match kept {
            Some(earlier) => earlier.members.clone(),
            None => Arc::new(Members::of(&inputs.groups, nodes.value().map_or(&[], Vec::as_slice))),
        };
        let with_members = || inputs.groups.iter().zip(&members.of_groups);
        let templates: Vec<_> = with_members().map(|(group, own)| (&**group, &own.templates[..])).collect();
        let pending = nodes.and_then(|_| state.pending_pods(&templates, &inputs.catalogue));
        let has_undecided_pods = pending.value().into_iter().flatten().any(|pods| pods.undecided);

        let mut groups = Vec::new();
        for (group, own) in with_members() {
            let before = earlier.as_ref().and_then(|earlier| earlier.find(group));
            let kubernetes = nodes.map(|_| {
                let takes = |pods: &&Arc<PendingPods>| pods.takers.iter().any(|it| it.group == group.name);
                let mut seen = InCluster {
                    nodes: own.nodes.clone(),
                    removed: BTreeMap::new(),
                    pending: pending.map(|all| all.iter().filter(takes).cloned().collect()),
                    has_undecided_pods,
                    backoff: state.autoscalers.and_then(|all| backoff(all, group, now)),
                };
                let Some(before) = before.and_then(|(_, joined)| joined.kubernetes.value()) else {
                    return Arc::new(seen);
                };
                seen.removed = if kept.is_some() { before.removed.clone() } else { removed(group, before, &seen, now) };
                if **before == seen { before.clone() } else { Arc::new(seen) }
            });
            groups.push(match before {
                Some((polled, joined)) if Arc::ptr_eq(polled, group) && joined.kubernetes == kubernetes => {
                    joined.clone()
                }
                _ => Arc::new(Group { kubernetes, ..Group::clone(group) }),
            });
        }
        let is_read = nodes.failure().is_some() || (nodes.value().is_some() && state.is_complete());
        let cluster = Cluster {
            id: id.clone(),
            ungrouped: nodes.map(|_| members.ungrouped.clone()),
            pending,
            pods: nodes.and_then(|_| state.pods.clone()),
            complete: is_read && !inputs.pools.is_awaited,
            pools_unlisted: inputs.pools.unlisted.clone(),
            polled: state.polled,
        };
        Self { inputs, members, cluster: Arc::new(cluster), groups }
    }

    /// The group as it was polled, and as it was joined.
    fn find(&self, group: &Group) -> Option<(&Arc<Group>, &Arc<Group>)> {
        self.inputs.groups.iter().zip(&self.groups).find(|(polled, _)| polled.id == group.id)
    }
}

fn removed(group: &Group, before: &InCluster, seen: &InCluster, now: Timestamp) -> BTreeMap<InstanceId, Timestamp> {
    let mut removed = BTreeMap::new();
    for instance in group.in_service().filter(|instance| !seen.nodes.contains_key(&instance.id)) {
        if before.nodes.contains_key(&instance.id) {
            removed.insert(instance.id.clone(), now);
        } else if let Some(at) = before.removed.get(&instance.id) {
            removed.insert(instance.id.clone(), *at);
        }
    }
    removed
}

fn backoff(autoscalers: &[Arc<AutoscalerStatus>], group: &Group, now: Timestamp) -> KubeReading<Option<String>> {
    let asg = match &group.backing {
        Backing::Asg(backing) => backing.asg(),
        Backing::Pool(_) => None,
    };
    let Some(asg) = asg else { return KubeReading::Read(None) };
    let mut naming = autoscalers.iter().filter_map(|it| Some((it, it.backoffs.as_ref()?.get(&asg.name)?)));
    let Some((status, cause)) = naming.next() else {
        if autoscalers.iter().any(|status| status.backoffs.is_none()) {
            return KubeReading::failed("Cluster Autoscaler's status is in a format that is not known", None);
        }
        return KubeReading::Read(None);
    };
    match status.updated {
        Some(at) if now.duration_since(at) > STATUS_LASTS => {
            KubeReading::failed(format!("Cluster Autoscaler last wrote its status {} ago", text::age(at, now)), None)
        }
        _ => KubeReading::Read(Some(cause.clone())),
    }
}
