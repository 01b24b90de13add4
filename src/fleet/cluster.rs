//! What a cluster's Kubernetes API says: its nodes and pods, and each group's share of them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{AwsError, GroupId, GroupName, InstanceId, InstanceType, Zone};
use crate::text::{self, Listing};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ClusterId {
    pub account: String,
    pub region: String,
    pub name: String,
}

impl GroupId {
    pub fn cluster_id(&self) -> ClusterId {
        ClusterId { account: self.account.clone(), region: self.region.clone(), name: self.cluster.clone() }
    }
}

/// A value from Kubernetes. It is never stale: old nodes beside new instances would look like failures to join.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum KubeReading<T> {
    #[default]
    Pending,
    Failed(Arc<KubeFailure>),
    Read(T),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubeFailure {
    pub message: String,
    pub fix: Option<String>,
}

impl<T> KubeReading<T> {
    pub fn failed(message: impl Into<String>, fix: Option<String>) -> Self {
        Self::Failed(Arc::new(KubeFailure { message: message.into(), fix }))
    }

    pub fn value(&self) -> Option<&T> {
        if let Self::Read(value) = self { Some(value) } else { None }
    }

    pub fn failure(&self) -> Option<&KubeFailure> {
        if let Self::Failed(failure) = self { Some(failure) } else { None }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending)
    }

    pub fn and_then<U>(&self, derive: impl FnOnce(&T) -> KubeReading<U>) -> KubeReading<U> {
        match self {
            Self::Pending => KubeReading::Pending,
            Self::Failed(failure) => KubeReading::Failed(failure.clone()),
            Self::Read(value) => derive(value),
        }
    }

    pub fn map<U>(&self, derive: impl FnOnce(&T) -> U) -> KubeReading<U> {
        self.and_then(|value| KubeReading::Read(derive(value)))
    }
}

#[derive(Clone, Debug)]
pub struct Cluster {
    pub id: ClusterId,
    /// The nodes of no group. Every other reading fails or waits with this one.
    pub ungrouped: KubeReading<Vec<Arc<KubeNode>>>,
    pub pending: KubeReading<Vec<Arc<PendingPods>>>,
    /// By node name. They are read only for a cluster whose nodes are being shown.
    pub pods: KubeReading<Arc<HashMap<String, Arc<NodePods>>>>,
    /// Whether everything that the rules need has been read or has failed.
    pub complete: bool,
    /// Whether `watch` is denied, so that all of this may be a minute old.
    pub polled: bool,
    /// Why neither its API nor EC2 could say which pools it has.
    pub pools_unlisted: Option<AwsError>,
}

impl Cluster {
    pub fn failure(&self) -> Option<&KubeFailure> {
        self.ungrouped.failure()
    }

    pub fn pending_pods(&self) -> Option<usize> {
        Some(self.pending.value()?.iter().map(|pending| pending.count).sum())
    }
}

/// One group as its cluster sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InCluster {
    pub nodes: Arc<BTreeMap<InstanceId, Arc<KubeNode>>>,
    /// When each instance's node was seen to go. In a scale-down it goes before the next poll of AWS.
    pub removed: BTreeMap<InstanceId, Timestamp>,
    /// The pods that a new node of this group could take.
    pub pending: KubeReading<Vec<Arc<PendingPods>>>,
    /// Whether there are others, of which that cannot be told.
    pub has_undecided_pods: bool,
    /// Why Cluster Autoscaler avoids the group, if it does. The text is empty where it gives no cause.
    pub backoff: KubeReading<Option<String>>,
}

/// A Node object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KubeNode {
    pub name: String,
    /// `None` unless it runs on EC2.
    pub instance: Option<InstanceId>,
    pub instance_type: Option<InstanceType>,
    pub zone: Option<Zone>,
    pub spot: Option<bool>,
    pub launcher: Launcher,
    pub created: Option<Timestamp>,
    /// The kubelet's, as `v1.33.5-eks-113cf36`.
    pub version: String,
    pub ready: bool,
    pub cordoned: bool,
    pub draining: bool,
    /// It has Karpenter's `do-not-disrupt` annotation.
    pub protected: bool,
    pub conditions: Arc<Vec<Condition>>,
    /// As kubectl writes them.
    pub taints: Vec<String>,
    pub allocatable: Amounts,
    pub max_pods: u64,
}

/// What launched a node, going by its labels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Launcher {
    #[default]
    Unknown,
    ManagedGroup,
    Karpenter,
    Fargate,
    Hybrid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: String,
    pub status: String,
    /// When its problem began.
    pub since: Option<Timestamp>,
    /// The message of a condition that is not as it should be.
    pub problem: Option<String>,
}

/// Whether an agent lifts the taint once it works on a new node.
pub fn is_start_up_taint(key: &str) -> bool {
    key.ends_with("/agent-not-ready") || key == "node.cloudprovider.kubernetes.io/uninitialized"
}

impl KubeNode {
    /// What keeps pods off the node or from working on it, Ready or not: `DiskPressure`.
    pub fn impairment(&self) -> Option<String> {
        const IMPAIRING: [&str; 4] = ["NetworkUnavailable", "DiskPressure", "MemoryPressure", "PIDPressure"];
        let of_conditions = self.conditions.iter().find_map(|it| match (it.name.strip_suffix("Ready"), &*it.status) {
            (None, "True") if IMPAIRING.contains(&it.name.as_str()) => Some(it.name.clone()),
            // EKS's node monitoring agent has NetworkingReady, StorageReady and the like.
            (Some(part), "False") if !part.is_empty() => Some(format!("{part}NotReady")),
            _ => None,
        });
        let mut taint_keys = self.taints.iter().filter_map(|taint| taint.split(['=', ':']).next());
        of_conditions.or_else(|| taint_keys.find(|key| is_start_up_taint(key)).map(str::to_owned))
    }

    /// The kubelet's reason for not being Ready, if it gives one.
    pub fn unready_reason(&self) -> Option<&str> {
        let problem = self.conditions.iter().find(|condition| condition.name == "Ready")?.problem.as_deref()?;
        if problem.is_empty() { None } else { Some(problem) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amounts {
    pub cpu_millis: u64,
    pub memory_mib: u64,
}

impl Amounts {
    pub fn add(&mut self, other: Self) {
        self.cpu_millis = self.cpu_millis.saturating_add(other.cpu_millis);
        self.memory_mib = self.memory_mib.saturating_add(other.memory_mib);
    }

    /// CPU and memory, each as a percentage of `whole`.
    pub fn percent_of(self, whole: Self) -> [u64; 2] {
        [(self.cpu_millis, whole.cpu_millis), (self.memory_mib, whole.memory_mib)]
            .map(|(part, whole)| (part as f64 * 100.0 / whole.max(1) as f64).round() as u64)
    }
}

/// The unfinished pods on one node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePods {
    pub pods: Vec<Arc<KubePod>>,
    pub requested: Amounts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KubePod {
    /// `NAMESPACE/NAME`.
    pub name: String,
    pub node: String,
    /// The kind of its controller.
    pub owner: Option<String>,
    /// Why it is not serving, as `CrashLoopBackOff`.
    pub problem: Option<String>,
    pub restarts: u32,
    pub created: Option<Timestamp>,
    pub requests: Amounts,
}

/// The pods of one workload for which the scheduler has found no node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PendingPods {
    /// As `Deployment shop/web`.
    pub workload: String,
    pub count: usize,
    /// Of the one that has waited longest.
    pub since: Option<Timestamp>,
    pub reason: String,
    pub requests: Amounts,
    /// The groups whose next node could take one.
    pub takers: Vec<Taker>,
    /// Whether that rests on other pods that were not read.
    pub undecided: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Taker {
    pub group: GroupName,
    pub at_maximum: bool,
}

impl PendingPods {
    /// One sentence on where they could go.
    pub fn prospects(&self) -> String {
        let name = |taker: &Taker| {
            format!("{}{}", taker.group.within_cluster(), if taker.at_maximum { " (at its maximum)" } else { "" })
        };
        if self.undecided {
            return "Whether a new node would take them depends on other pods, which were not read.".into();
        }
        if self.takers.is_empty() {
            return "No group's new node would take them.".into();
        }
        format!("Would fit a new node of: {}.", text::some_of(self.takers.iter().map(name), Listing::Bare))
    }
}
