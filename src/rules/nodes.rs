//! A cluster's machines as one list: each instance with its node, and the nodes of no group.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use strum::Display;

use crate::fleet::{
    Backing, Cluster, Group, InstanceId, InstanceType, KubeNode, Launcher, Lifecycle, Node, NodePods, Prices, Purchase,
    ShortNames, Verdict, Zone,
};

/// The time that an instance has to join, a node to be Ready, and an autoscaler to add one.
pub const GRACE: SignedDuration = SignedDuration::from_mins(10);

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum NodeState {
    #[strum(serialize = "never joined")]
    NeverJoined,
    #[strum(serialize = "NotReady")]
    NotReady,
    /// Ready, but with a fault that keeps pods off it or from working.
    Impaired,
    /// Its node has just been removed, or the instance's age is not known.
    #[strum(serialize = "no node")]
    NoNode,
    Draining,
    Cordoned,
    Joining,
    Starting,
    /// Its ASG is launching it, terminating it or holding it.
    #[strum(serialize = "out of service")]
    OutOfService,
    /// The cluster has not been read.
    Unchecked,
    #[strum(serialize = "Ready")]
    Ready,
}

impl NodeState {
    pub fn of(group: &Group, instance: &Node, now: Timestamp) -> Self {
        if !instance.in_service() {
            return Self::OutOfService;
        }
        let Some(seen) = group.kubernetes.value() else { return Self::Unchecked };
        match seen.nodes.get(&instance.id) {
            Some(node) if node.ready && node.impairment().is_none() => Self::of_node(node, false),
            Some(node) => Self::of_node(node, is_new(group, instance, now).unwrap_or(is_recent(node.created, now))),
            None if is_recent(seen.removed.get(&instance.id).copied(), now) => Self::NoNode,
            None => match is_new(group, instance, now) {
                Some(true) => Self::Joining,
                Some(false) => Self::NeverJoined,
                None => Self::NoNode,
            },
        }
    }

    fn of_node(node: &KubeNode, is_new: bool) -> Self {
        if !node.ready {
            if is_new { Self::Starting } else { Self::NotReady }
        } else if node.impairment().is_some() {
            if is_new { Self::Starting } else { Self::Impaired }
        } else if node.draining {
            Self::Draining
        } else if node.cordoned {
            Self::Cordoned
        } else {
            Self::Ready
        }
    }

    /// The verdict whose colour it is shown in.
    pub fn tone(self) -> Verdict {
        match self {
            Self::NeverJoined | Self::NotReady => Verdict::Failing,
            Self::Impaired | Self::NoNode | Self::Draining | Self::Cordoned => Verdict::Warn,
            Self::Joining | Self::Starting | Self::OutOfService => Verdict::Pending,
            Self::Unchecked => Verdict::Unknown,
            Self::Ready => Verdict::Ok,
        }
    }
}

pub fn is_recent(at: Option<Timestamp>, now: Timestamp) -> bool {
    at.is_some_and(|at| now.duration_since(at) < GRACE)
}

/// Whether the instance came into service within the grace period. `None` when that cannot be told.
///
/// The region's recent activities are read in every poll and name each launch, so this seldom needs EC2.
fn is_new(group: &Group, instance: &Node, now: Timestamp) -> Option<bool> {
    let backing = match &group.backing {
        Backing::Asg(backing) => backing,
        Backing::Pool(_) => return instance.launched_at.map(|at| is_recent(Some(at), now)),
    };
    let activities = backing.known_activities();
    let named_at = activities.iter().find(|it| it.instance() == Some(&instance.id)).map(|it| it.started_at);
    if is_recent(named_at, now) || is_recent(instance.launched_at, now) {
        return Some(true);
    }
    let has_every_launch = backing.recent_activities.current().is_some() && !backing.has_unnamed_launch(now - GRACE);
    if has_every_launch || instance.launched_at.is_some() { Some(false) } else { None }
}

#[derive(Clone, Debug)]
pub struct NodeRow {
    /// `None` for an instance that has no node, or whose cluster is unread.
    pub node: Option<Arc<KubeNode>>,
    pub instance: Option<InstanceId>,
    pub group: Option<Arc<Group>>,
    pub instance_type: Option<InstanceType>,
    /// Whether its group did not ask for its type.
    pub unrequested: bool,
    pub zone: Option<Zone>,
    pub spot: Option<bool>,
    pub created: Option<Timestamp>,
    pub state: NodeState,
    pub lifecycle: Option<Lifecycle>,
    /// `None` until the cluster's pods have been read.
    pub pods: Option<Arc<NodePods>>,
}

impl NodeRow {
    /// The node's name, or else the instance's id.
    pub fn name(&self) -> &str {
        match &self.node {
            Some(node) => &node.name,
            None => self.instance.as_deref().unwrap_or_default(),
        }
    }

    /// What stays the same when an instance gains or loses its node.
    pub fn key(&self) -> &str {
        self.instance.as_deref().unwrap_or(self.name())
    }

    /// Its group's name, or in brackets what it has instead.
    pub fn group_in_words(&self) -> String {
        if let Some(group) = &self.group {
            return group.name.within_cluster();
        }
        match self.node.as_ref().map(|node| &node.launcher) {
            Some(Launcher::Karpenter) => "(Karpenter)".into(),
            Some(Launcher::Fargate) => "(Fargate)".into(),
            Some(Launcher::Hybrid) => "(hybrid)".into(),
            _ => "(none)".into(),
        }
    }

    /// As [`Self::group_in_words`], for where room is short.
    pub fn group_in_short(&self, names: &ShortNames) -> String {
        self.group.as_ref().map_or_else(|| self.group_in_words(), |group| names.briefest(&group.name).within_cluster())
    }

    pub fn host(&self) -> &str {
        crate::fleet::host_name(self.name())
    }

    pub fn state_in_words(&self) -> String {
        match (self.state, &self.lifecycle, self.node.as_ref().and_then(|node| node.impairment())) {
            (NodeState::OutOfService, Some(lifecycle), _) => lifecycle.to_string(),
            // A taint's key without its domain.
            (NodeState::Impaired, _, Some(fault)) => fault.rsplit('/').next().unwrap_or_default().to_owned(),
            _ => self.state.to_string(),
        }
    }

    pub fn purchase(&self) -> Option<Purchase> {
        Some(if self.spot? { Purchase::Spot } else { Purchase::OnDemand })
    }

    /// The CPU and the memory that its pods request, as percentages of what it has for them.
    pub fn percent_requested(&self) -> Option<[u64; 2]> {
        Some(self.pods.as_ref()?.requested.percent_of(self.node.as_ref()?.allocatable))
    }

    pub fn hourly(&self, prices: &Prices) -> Option<f64> {
        super::hourly(self.purchase()?, self.zone.as_slice(), self.instance_type.as_ref()?, prices)
    }
}

fn pods_on(cluster: Option<&Cluster>, node: Option<&Arc<KubeNode>>) -> Option<Arc<NodePods>> {
    Some(cluster?.pods.value()?.get(&node?.name).cloned().unwrap_or_default())
}

/// A row for each of the group's instances.
pub fn nodes_of_group(group: &Arc<Group>, cluster: Option<&Cluster>, now: Timestamp) -> Vec<NodeRow> {
    let row = |instance: &Node| {
        let node = group.kubernetes.value().and_then(|seen| seen.nodes.get(&instance.id));
        let instance_type = instance.instance_type.as_ref().or(node.and_then(|node| node.instance_type.as_ref()));
        NodeRow {
            node: node.cloned(),
            instance: Some(instance.id.clone()),
            group: Some(group.clone()),
            instance_type: instance_type.cloned(),
            unrequested: instance_type.is_some_and(|it| group.requested.admits(it, None) == Some(false)),
            zone: Some(instance.zone.clone()),
            spot: instance.spot.or(node.and_then(|node| node.spot)),
            created: node.and_then(|node| node.created).or(instance.launched_at),
            state: NodeState::of(group, instance, now),
            lifecycle: Some(instance.state.clone()),
            pods: pods_on(cluster, node),
        }
    };
    group.instances().iter().map(row).collect()
}

pub fn ungrouped_nodes(cluster: &Cluster, now: Timestamp) -> Vec<NodeRow> {
    let row = |node: &Arc<KubeNode>| NodeRow {
        node: Some(node.clone()),
        instance: node.instance.clone(),
        group: None,
        instance_type: node.instance_type.clone(),
        unrequested: false,
        zone: node.zone.clone(),
        spot: node.spot,
        created: node.created,
        state: NodeState::of_node(node, is_recent(node.created, now)),
        lifecycle: None,
        pods: pods_on(Some(cluster), Some(node)),
    };
    cluster.ungrouped.value().into_iter().flatten().map(row).collect()
}
