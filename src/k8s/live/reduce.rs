//! From the API's objects to the few fields that are shown. Heartbeats are left out, so a quiet cluster wakes nothing.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use jiff::Timestamp;
use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::core::v1 as core;

use super::placement::NodeTemplate;
use super::topology::TopologyRule;
use crate::fleet::{Amounts, Condition, InstanceType, KubeNode, KubePod, Launcher, Tags};
use crate::k8s::convert;
use crate::k8s::resources::Resources;
use crate::k8s::selector::Taint;
use crate::k8s::view::Pod;

pub const TYPE_LABEL: &str = "node.kubernetes.io/instance-type";
pub const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
pub const CAPACITY_LABEL: &str = "eks.amazonaws.com/capacityType";

#[derive(Debug, PartialEq, Eq)]
pub struct LiveNode {
    pub node: Arc<KubeNode>,
    /// What another node like it would offer.
    pub template: Arc<NodeTemplate>,
}

/// Labels and conditions are most of a node's size, and healthy nodes of one group, type and zone have the same.
#[derive(Default)]
pub struct NodeParts {
    templates: InUse<NodeTemplate>,
    conditions: InUse<Vec<Condition>>,
}

struct InUse<T>(Mutex<Vec<Weak<T>>>);

impl<T> Default for InUse<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: PartialEq> InUse<T> {
    fn share(&self, part: T) -> Arc<T> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(same) = known.iter().filter_map(Weak::upgrade).find(|it| **it == part) {
            return same;
        }
        let part = Arc::new(part);
        known.retain(|it| it.strong_count() > 0);
        known.push(Arc::downgrade(&part));
        part
    }
}

fn amounts(resources: &Resources) -> Amounts {
    Amounts { cpu_millis: resources.get("cpu"), memory_mib: resources.get("memory").div_ceil(1000 << 20) }
}

pub fn node(object: core::Node, parts: &NodeParts) -> LiveNode {
    let status = object.status.as_ref();
    let conditions = status.iter().flat_map(|it| it.conditions.iter().flatten()).map(condition).collect();
    let version = status.and_then(|it| it.node_info.as_ref()).map(|it| it.kubelet_version.clone()).unwrap_or_default();
    let created = object.metadata.creation_timestamp.as_ref().map(|time| time.0);
    let node = convert::node(object);
    let taint =
        |it: &Taint| format!("{}{}{}:{}", it.key, if it.value.is_empty() { "" } else { "=" }, it.value, it.effect);
    let shown = KubeNode {
        name: node.name.clone(),
        // A Fargate node's provider id ends in its own name.
        instance: node.instance_id.as_deref().filter(|id| id.starts_with("i-")).map(Into::into),
        instance_type: node.labels.get(TYPE_LABEL).map(|name| InstanceType::new(name)),
        zone: node.zone().map(Into::into),
        spot: is_spot(&node.labels),
        launcher: launcher(&node.labels),
        created,
        version,
        ready: node.ready,
        cordoned: node.cordoned,
        protected: node.protected,
        draining: node.drain_state.moving.is_some() || node.is_emptied_by_an_autoscaler(),
        conditions: parts.conditions.share(conditions),
        taints: node.taints.iter().map(taint).collect(),
        allocatable: amounts(&node.allocatable),
        max_pods: node.allocatable.get("pods") / 1000,
    };
    LiveNode { node: Arc::new(shown), template: parts.templates.share(NodeTemplate::like(node)) }
}

fn condition(it: &core::NodeCondition) -> Condition {
    // Besides Ready itself, EKS's node monitoring agent sets KernelReady, StorageReady and the like.
    let wanted = if it.type_.ends_with("Ready") { "True" } else { "False" };
    let message = it.message.as_ref().or(it.reason.as_ref());
    let problem = if it.status == wanted { None } else { Some(message.cloned().unwrap_or_default()) };
    Condition {
        name: it.type_.clone(),
        status: it.status.clone(),
        since: it.last_transition_time.as_ref().filter(|_| problem.is_some()).map(|time| time.0),
        problem,
    }
}

fn is_spot(labels: &Tags) -> Option<bool> {
    let bought = labels.get(CAPACITY_LABEL).or(labels.get("karpenter.sh/capacity-type"))?;
    Some(bought.eq_ignore_ascii_case("spot"))
}

fn launcher(labels: &Tags) -> Launcher {
    match labels.get("eks.amazonaws.com/compute-type").map(String::as_str) {
        Some("fargate") => Launcher::Fargate,
        Some("hybrid") => Launcher::Hybrid,
        _ if labels.contains_key(GROUP_LABEL) => Launcher::ManagedGroup,
        _ if labels.contains_key("karpenter.sh/nodepool") => Launcher::Karpenter,
        _ => Launcher::Unknown,
    }
}

pub fn pod(object: core::Pod) -> Option<KubePod> {
    let containers = || {
        let status = object.status.iter();
        status.flat_map(|it| it.init_container_statuses.iter().chain(&it.container_statuses).flatten())
    };
    let waiting = containers().find_map(|it| it.state.as_ref()?.waiting.as_ref()?.reason.clone());
    let restarts = containers().map(|it| it.restart_count.unsigned_abs()).fold(0, u32::saturating_add);
    let created = object.metadata.creation_timestamp.as_ref().map(|time| time.0);
    let pod = convert::pod(object)?;
    let problem = if pod.terminating {
        Some("Terminating".into())
    } else if pod.ready {
        None
    } else {
        Some(waiting.unwrap_or_else(|| "not ready".into()))
    };
    Some(KubePod {
        name: pod.to_string(),
        requests: amounts(&pod.requests),
        node: pod.node?,
        owner: pod.workload.map(|workload| workload.kind),
        problem,
        restarts,
        created,
    })
}

#[derive(Debug, PartialEq)]
pub struct UnschedulablePod {
    pub pod: Pod,
    pub requests: Amounts,
    pub since: Option<Timestamp>,
    /// The scheduler's.
    pub reason: String,
    /// Its rules about other pods. `None` where the scheduler names one that cannot be judged.
    pub topology: Option<Vec<TopologyRule>>,
}

/// Cluster Autoscaler adds no node for a pod of lower priority.
const EXPENDABLE_BELOW: i32 = -10;

/// `None` for a pod that the scheduler has not turned down, that is going away, or that is only a placeholder.
pub fn unschedulable_pod(object: core::Pod) -> Option<UnschedulablePod> {
    let scheduled = object.status.as_ref()?.conditions.as_ref()?.iter().find(|it| it.type_ == "PodScheduled")?;
    if scheduled.reason.as_deref() != Some("Unschedulable") || object.metadata.deletion_timestamp.is_some() {
        return None;
    }
    let spec = object.spec.as_ref()?;
    if spec.priority.is_some_and(|priority| priority < EXPENDABLE_BELOW) {
        return None;
    }
    let since = scheduled.last_transition_time.as_ref().or(object.metadata.creation_timestamp.as_ref());
    let (since, message) = (since.map(|time| time.0), scheduled.message.as_deref().unwrap_or_default());
    // What follows is about preemption, and doubles the length without naming a cause.
    let reason = message.split(" preemption:").next().unwrap_or(message).to_owned();
    let names_other_pods =
        ["pod affinity", "pod anti-affinity", "topology spread"].iter().any(|it| reason.contains(it));
    let (namespace, labels) =
        (object.metadata.namespace.as_deref()?, object.metadata.labels.clone().unwrap_or_default());
    // The scheduler names only the first thing that rules out each node, so the rules count whatever it says.
    let topology = match TopologyRule::all_of(spec, namespace, &labels) {
        _ if reason.contains("existing pods anti-affinity") => None,
        None if !names_other_pods => Some(Vec::new()),
        rules => rules,
    };
    let pod = convert::pod(object)?;
    Some(UnschedulablePod { requests: amounts(&pod.requests), pod, since, reason, topology })
}

/// The pod that it would start on a new node.
pub fn daemon_pod(object: apps::DaemonSet) -> Option<Pod> {
    convert::pod(core::Pod { spec: object.spec?.template.spec, ..core::Pod::default() })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pending(mut spec: Value, message: &str) -> Option<UnschedulablePod> {
        spec["containers"] = json!([]);
        let scheduled =
            json!({ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message });
        let metadata = json!({ "name": "web", "namespace": "shop", "uid": "1" });
        let pod = json!({ "metadata": metadata, "spec": spec, "status": { "conditions": [scheduled] } });
        unschedulable_pod(serde_json::from_value(pod).unwrap())
    }

    #[test]
    fn rules_about_other_pods_count_unless_they_cannot_be_judged() {
        let rules = |namespace: &str, message: &str| {
            let term =
                json!({ "topologyKey": "topology.kubernetes.io/zone", "labelSelector": {}, "namespaces": [namespace] });
            let apart = json!({ "requiredDuringSchedulingIgnoredDuringExecution": [term] });
            Some(pending(json!({ "affinity": { "podAntiAffinity": apart } }), message).unwrap().topology?.len())
        };
        assert_eq!(rules("shop", "2 Insufficient cpu"), Some(1));
        assert_eq!(rules("other", "2 Insufficient cpu"), Some(0));
        assert_eq!(rules("other", "2 node(s) didn't match pod anti-affinity rules"), None);
        assert_eq!(rules("shop", "2 node(s) didn't satisfy existing pods anti-affinity rules"), None);
    }

    #[test]
    fn a_placeholder_is_not_pending() {
        assert!(pending(json!({ "priority": -100 }), "").is_none());
        assert!(pending(json!({ "priority": -1 }), "").is_some());
    }
}
