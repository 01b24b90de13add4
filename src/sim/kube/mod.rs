//! One cluster's Kubernetes: nodes that follow the ASGs' instances, and the pods of the fleet's workloads.

mod api;
mod karpenter;
mod karpenter_api;
mod listing;
mod objects;
mod scheduler;
mod status;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(super) use api::{answer, events_since, route};
pub(super) use karpenter::pool_marker;
pub use karpenter::{Claim, Pool, PoolSpec};
pub(super) use listing::{Snapshot, Snapshots};
pub use workload::{Kind, Workload};

use super::fleet::{Shortage, Tags};
use super::world::{Asg, Env, Instance, hardware};

pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kube {
    /// By name.
    pub nodes: BTreeMap<String, Node>,
    pub pods: Vec<Pod>,
    /// Each may be edited, and more are added with `World::deploy`.
    pub workloads: Vec<Workload>,
    /// The ASGs that Cluster Autoscaler says it avoids.
    pub backoffs: Vec<String>,
    pub pools: Vec<Pool>,
    /// The region's, for the pools' launches.
    pub(super) shortages: Vec<Shortage>,
    region: String,
    cluster: String,
    /// The control plane's, which every kubelet has too.
    version: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub instance_id: String,
    pub asg: String,
    pub zone: char,
    pub created: Timestamp,
    pub labels: Tags,
    pub annotations: Tags,
    pub taints: Vec<Taint>,
    pub cordoned: bool,
    /// Follows from the instance's age, and from `broken`.
    pub ready: bool,
    /// The pressure condition that holds, as `DiskPressure`.
    pub pressure: Option<&'static str>,
    /// Keeps it NotReady.
    pub broken: bool,
    /// What is allocatable: thousandths of a core, MiB, and pods.
    pub cpu: u32,
    pub memory: u32,
    pub slots: u32,
    pub version: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    /// Its place in [`Kube::workloads`].
    pub workload: usize,
    pub node: Option<String>,
    pub ready: bool,
    /// The lowest number that no other pod of the workload had. A StatefulSet's pod is named for it.
    ordinal: usize,
    created: Timestamp,
    ready_at: Duration,
    /// Once evicted: when it has stopped.
    stops_at: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    /// In Kubernetes's spelling: `NoSchedule`.
    pub effect: String,
}

impl FromStr for Taint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (pair, effect) = text.rsplit_once(':').ok_or(format!("`{text}` is not KEY=VALUE:EFFECT"))?;
        let (key, value) = match pair.split_once('=') {
            Some((key, value)) => (key, Some(value.into())),
            None => (pair, None),
        };
        Ok(Self { key: key.into(), value, effect: effect.into() })
    }
}

impl Pod {
    pub fn is_stopping(&self) -> bool {
        self.stops_at.is_some()
    }
}

impl Kube {
    pub(super) fn new(region: &str, cluster: &str, version: &str) -> Self {
        Self { region: region.into(), cluster: cluster.into(), version: version.into(), ..Self::default() }
    }

    /// The pods that a drain must move off the nodes of an ASG.
    pub fn workload_pods_on(&self, asg: &str) -> Vec<&Pod> {
        let is_there = |pod: &Pod| pod.node.as_ref().and_then(|it| self.nodes.get(it)).is_some_and(|it| it.asg == asg);
        self.pods.iter().filter(|pod| is_there(pod) && !self.workloads[pod.workload].kind.is_per_node()).collect()
    }

    pub(super) fn advance(&mut self, asgs: &BTreeMap<String, Asg>, env: &mut Env) {
        let mut alive = BTreeSet::from_iter(self.run_karpenter(env));
        for asg in asgs.values().filter(|asg| asg.cluster == self.cluster) {
            for instance in &asg.instances {
                let is_up = ["InService", "Standby"].contains(&instance.state.as_str());
                if !is_up || instance.never_joins || (instance.never_ready && env.behaviour.nodes_never_join) {
                    continue;
                }
                let name = instance.node_name();
                let node = self.nodes.entry(name.clone()).or_insert_with(|| new_node(instance, asg, &self.region));
                let ready = env.reached(instance.ready_at) && !instance.never_ready && !node.broken;
                if ready != node.ready {
                    node.ready = ready;
                    node.version += 1;
                }
                alive.insert(name);
            }
        }
        while let Some(index) = self.pods.iter().position(|pod| pod.node.as_ref().is_some_and(|it| !alive.contains(it)))
        {
            self.kill(index, env);
        }
        self.nodes.retain(|name, _| alive.contains(name));
        self.run_workloads(env);
    }

    /// Removes a pod whose instance has gone, and records the harm in `env.safety`.
    fn kill(&mut self, index: usize, env: &mut Env) {
        let workload = self.pods[index].workload;
        let breaks_budget = self.pods[index].ready && self.disruptions_allowed(workload) == Some(0);
        let (pod, workload) = (self.pods.remove(index), &self.workloads[workload]);
        let report = format!("{}/{} on {}", workload.namespace, pod.name, pod.node.unwrap_or_default());
        if breaks_budget {
            env.safety.budget_violations.push(report.clone());
        }
        if !workload.kind.is_per_node() {
            env.safety.killed_pods.push(report);
        }
    }

    fn healthy(&self, workload: usize) -> usize {
        self.pods.iter().filter(|pod| pod.workload == workload && pod.ready).count()
    }

    /// `None` for a workload with no budget.
    fn disruptions_allowed(&self, workload: usize) -> Option<usize> {
        Some(self.healthy(workload).saturating_sub(self.workloads[workload].must_stay_healthy()?))
    }

    /// Starts to stop a pod, unless its budget forbids it.
    fn evict(&mut self, index: usize, env: &mut Env) -> bool {
        let pod = &self.pods[index];
        let (healthy, needed) = (self.healthy(pod.workload), self.workloads[pod.workload].must_stay_healthy());
        // A pod that is not ready costs the budget nothing, but may go only while the budget is met.
        let budget_allows = match needed {
            Some(needed) if pod.node.is_some() => healthy >= needed + usize::from(pod.ready),
            _ => true,
        };
        let pod = &mut self.pods[index];
        if budget_allows && !pod.is_stopping() {
            pod.stops_at = Some(env.after(env.delays.pod_stop));
            pod.ready = false;
            env.changed = true;
        }
        pod.is_stopping()
    }

    /// One round of the drain in an EKS rolling update. Returns whether the instance is empty.
    pub(super) fn drain(&mut self, instance_id: &str, env: &mut Env) -> bool {
        let Some((name, node)) = self.nodes.iter_mut().find(|(_, node)| node.instance_id == instance_id) else {
            return true;
        };
        if !node.cordoned {
            node.cordoned = true;
            node.version += 1;
        }
        let name = Some(name.clone());
        let must_move = |pod: &Pod| pod.node == name && !self.workloads[pod.workload].kind.is_per_node();
        let moving: Vec<usize> = (0..self.pods.len()).filter(|index| must_move(&self.pods[*index])).collect();
        for index in &moving {
            self.evict(*index, env);
        }
        moving.is_empty()
    }
}

fn new_node(instance: &Instance, asg: &Asg, region: &str) -> Node {
    let hardware = hardware::find(&instance.instance_type);
    let (vcpus, memory, slots) = hardware.map_or((2, 8192, 29), |it| (it.vcpus, it.memory_mib, it.max_pods()));
    let is_arm = hardware.is_some_and(|it| it.architecture == "arm64");
    let own = [
        (HOSTNAME_LABEL, instance.node_name()),
        ("kubernetes.io/os", "linux".into()),
        ("kubernetes.io/arch", if is_arm { "arm64" } else { "amd64" }.into()),
        ("node.kubernetes.io/instance-type", instance.instance_type.clone()),
        ("topology.kubernetes.io/region", region.into()),
        (ZONE_LABEL, format!("{region}{}", instance.zone)),
    ];
    Node {
        instance_id: instance.id.clone(),
        asg: asg.name.clone(),
        zone: instance.zone,
        created: instance.launched,
        labels: asg.labels.clone().into_iter().chain(own.map(|(key, value)| (key.into(), value))).collect(),
        taints: asg.taints.clone(),
        // Minus roughly what the kubelet on an EKS image reserves.
        cpu: vcpus * 1000 - 70,
        memory: (memory * 95 / 100).saturating_sub(355 + 11 * slots),
        slots,
        ..Node::default()
    }
}
