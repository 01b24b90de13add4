//! From the API's objects to the view's small types.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::node_state::DrainState;
use super::resources::Resources;
use super::selector::{NODE_NAME, NodeRule, Requirement, Selector, Taint, Toleration};
use super::view::{Budget, HOSTNAME_LABEL, Node, Pod, ZONE_LABEL};
use super::workload::Workload;
use crate::fleet::Tags;

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SAFE_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";

pub fn node(node: core::Node) -> Node {
    let (meta, spec, status) = (node.metadata, node.spec.unwrap_or_default(), node.status.unwrap_or_default());
    let annotations = meta.annotations.unwrap_or_default();
    let taint = |taint: core::Taint| Taint {
        key: taint.key,
        value: taint.value.unwrap_or_default(),
        effect: taint.effect,
        time_added: taint.time_added.map(|time| time.0.to_string()),
    };
    Node {
        name: meta.name.unwrap_or_default(),
        resource_version: meta.resource_version,
        instance_id: spec.provider_id.as_deref().and_then(instance_id),
        ready: status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True"),
        cordoned: spec.unschedulable.unwrap_or(false),
        labels: meta.labels.unwrap_or_default(),
        taints: spec.taints.into_iter().flatten().map(taint).collect(),
        allocatable: resources(status.allocatable.as_ref()),
        drain_state: DrainState::read(&annotations),
        created: meta.creation_timestamp.map(|time| time.0),
        protected: has_do_not_disrupt(&annotations),
    }
}

/// From a `providerID` such as `aws:///us-east-1a/i-0123456789abcdef0`.
fn instance_id(provider_id: &str) -> Option<String> {
    let path = provider_id.strip_prefix("aws://")?;
    path.rsplit('/').next().map(String::from)
}

/// `None` for a pod that has finished.
pub fn pod(pod: core::Pod) -> Option<Pod> {
    let (meta, spec, status) = (pod.metadata, pod.spec.unwrap_or_default(), pod.status.unwrap_or_default());
    if matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")) {
        return None;
    }
    let (namespace, labels) = (meta.namespace.unwrap_or_default(), meta.labels.unwrap_or_default());
    let controller = meta.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
    let annotations = meta.annotations.unwrap_or_default();
    let lifetime = [meta.creation_timestamp, meta.deletion_timestamp.clone()];
    let volumes = || spec.volumes.iter().flatten();
    let ports = spec.containers.iter().flat_map(|container| container.ports.iter().flatten());
    let host_port = |port: &core::ContainerPort| match port.host_port {
        Some(number) if number > 0 => Some((port.protocol.as_deref().unwrap_or("TCP").into(), number)),
        _ => None,
    };
    Some(Pod {
        name: meta.name.unwrap_or_default(),
        uid: meta.uid.unwrap_or_default(),
        workload: controller.map(|owner| Workload::new(&namespace, &owner.kind, &owner.name, &labels)),
        mirror: annotations.contains_key("kubernetes.io/config.mirror"),
        ready: status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True"),
        terminating: meta.deletion_timestamp.is_some(),
        changed_at: lifetime.into_iter().flatten().map(|time| time.0).chain(readiness_changed_at(&status)).max(),
        problem: problem(&status),
        local_data: volumes().any(|volume| holds_local_data(volume, &annotations)),
        safe_to_evict: safe_to_evict(&annotations),
        spreads_over_hosts: spec.topology_spread_constraints.iter().flatten().any(counts_tainted_hosts),
        requests: requests(&spec),
        claims: volumes().filter_map(|it| Some(it.persistent_volume_claim.as_ref()?.claim_name.clone())).collect(),
        host_ports: ports.filter_map(host_port).collect(),
        node_rule: node_rule(&spec),
        anti_affinity: anti_affinity(&spec, &namespace),
        tolerations: spec.tolerations.into_iter().flatten().map(toleration).collect(),
        node: spec.node_name.filter(|name| !name.is_empty()),
        namespace,
        labels,
    })
}

/// `None` in a crash loop, where readiness may change for ever.
fn readiness_changed_at(status: &core::PodStatus) -> Option<Timestamp> {
    if waiting_reasons(status).any(|reason| reason == "CrashLoopBackOff") {
        return None;
    }
    let ready = status.conditions.iter().flatten().find(|it| it.type_ == "Ready")?;
    Some(ready.last_transition_time.as_ref()?.0)
}

fn waiting_reasons(status: &core::PodStatus) -> impl Iterator<Item = &str> {
    let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    containers.filter_map(|container| container.state.as_ref()?.waiting.as_ref()?.reason.as_deref())
}

fn problem(status: &core::PodStatus) -> Option<String> {
    match status.conditions.iter().flatten().find(|it| it.type_ == "PodScheduled" && it.status == "False") {
        Some(condition) => {
            // What follows repeats the count of nodes, for preemption.
            let reason = condition.message.as_deref()?.split(" preemption:").next()?;
            Some(reason.trim_end_matches(['.', ',']).into())
        }
        None => waiting_reasons(status).next().map(String::from),
    }
}

fn has_do_not_disrupt(annotations: &Tags) -> bool {
    let keys = ["karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"];
    keys.iter().any(|key| annotations.get(*key).is_some_and(|value| value != "false"))
}

fn safe_to_evict(annotations: &Tags) -> Option<bool> {
    if has_do_not_disrupt(annotations) {
        return Some(false);
    }
    annotations.get(SAFE_TO_EVICT)?.parse().ok()
}

/// A generic ephemeral volume is deleted with its pod, as an `emptyDir` is.
fn holds_local_data(volume: &core::Volume, annotations: &Tags) -> bool {
    if annotations.get(SAFE_VOLUMES).is_some_and(|names| names.split(',').any(|name| name == volume.name)) {
        return false;
    }
    match &volume.empty_dir {
        Some(folder) => folder.medium.as_deref() != Some("Memory") && safe_to_evict(annotations) != Some(true),
        None => volume.host_path.is_some() || volume.ephemeral.is_some(),
    }
}

fn counts_tainted_hosts(spread: &core::TopologySpreadConstraint) -> bool {
    spread.topology_key == HOSTNAME_LABEL
        && spread.when_unsatisfiable == "DoNotSchedule"
        && spread.node_taints_policy.as_deref() != Some("Honor")
}

/// `None` for a budget without a selector, which covers no pod.
pub fn budget(budget: PodDisruptionBudget) -> Option<Budget> {
    let status = budget.status.unwrap_or_default();
    Some(Budget {
        namespace: budget.metadata.namespace?,
        name: budget.metadata.name?,
        selector: label_selector(budget.spec?.selector.as_ref()?),
        disruptions_allowed: status.disruptions_allowed,
        disrupted: status.disrupted_pods.unwrap_or_default().into_keys().collect(),
    })
}

/// The claim and the nodes that can attach it. `None` for a volume that is unclaimed, or that any node can use.
pub fn volume(volume: core::PersistentVolume) -> Option<((String, String), NodeRule)> {
    // A released volume still names its old claim, and a new claim may have that name.
    if matches!(volume.status.and_then(|status| status.phase).as_deref(), Some("Released" | "Failed")) {
        return None;
    }
    let (spec, labels) = (volume.spec?, volume.metadata.labels.unwrap_or_default());
    let zones = labels.get(ZONE_LABEL).or_else(|| labels.get("failure-domain.beta.kubernetes.io/zone"));
    let rule = NodeRule {
        all: Selector(zones.map(|zones| Requirement::one_of(ZONE_LABEL, zones.split("__"))).into_iter().collect()),
        any: spec.node_affinity.and_then(|affinity| affinity.required).as_ref().map(terms),
    };
    let claim = spec.claim_ref?;
    if rule == NodeRule::default() {
        return None;
    }
    Some(((claim.namespace?, claim.name?), rule))
}

fn resources(quantities: Option<&BTreeMap<String, Quantity>>) -> Resources {
    Resources::parse(quantities.into_iter().flatten().map(|(name, quantity)| (name.as_str(), quantity.0.as_str())))
}

/// Init containers run one at a time, beside the sidecars that started before them; sidecars then keep running.
fn requests(spec: &core::PodSpec) -> Resources {
    let of = |needs: &Option<core::ResourceRequirements>| resources(needs.as_ref().and_then(|it| it.requests.as_ref()));
    let (mut total, mut peak) = (Resources::default(), Resources::default());
    for container in spec.init_containers.iter().flatten() {
        let mut running = of(&container.resources);
        running.add(&total);
        peak.raise_to(&running);
        if container.restart_policy.as_deref() == Some("Always") {
            total = running;
        }
    }
    for container in &spec.containers {
        total.add(&of(&container.resources));
    }
    total.raise_to(&peak);
    total.raise_to(&of(&spec.resources));
    total.add(&resources(spec.overhead.as_ref()));
    total.add(&Resources::parse([("pods", "1")]));
    total
}

fn node_rule(spec: &core::PodSpec) -> NodeRule {
    let affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    NodeRule {
        all: Selector(spec.node_selector.iter().flatten().map(|(key, it)| Requirement::one_of(key, [it])).collect()),
        any: affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref()).map(terms),
    }
}

fn terms(selector: &core::NodeSelector) -> Vec<Selector> {
    let requirement = |key: &str, it: &core::NodeSelectorRequirement| Requirement {
        key: key.into(),
        operator: it.operator.clone(),
        values: it.values.clone().unwrap_or_default(),
    };
    let term = |term: &core::NodeSelectorTerm| {
        let labels = term.match_expressions.iter().flatten().map(|it| requirement(&it.key, it));
        Selector(labels.chain(term.match_fields.iter().flatten().map(|it| requirement(NODE_NAME, it))).collect())
    };
    selector.node_selector_terms.iter().map(term).collect()
}

/// Pods that must be in different zones cannot share a node either, so the topology key does not matter here.
fn anti_affinity(spec: &core::PodSpec, namespace: &str) -> Vec<(Selector, Vec<String>)> {
    let anti = spec.affinity.as_ref().and_then(|affinity| affinity.pod_anti_affinity.as_ref());
    let terms = anti.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
    let term = |term: &core::PodAffinityTerm| {
        let namespaces = match &term.namespaces {
            Some(listed) if !listed.is_empty() => listed.clone(),
            _ => vec![namespace.into()],
        };
        Some((label_selector(term.label_selector.as_ref()?), namespaces))
    };
    terms.into_iter().flatten().filter_map(term).collect()
}

pub fn label_selector(selector: &LabelSelector) -> Selector {
    let labels = selector.match_labels.iter().flatten().map(|(key, value)| Requirement::one_of(key, [value]));
    let expressions = selector.match_expressions.iter().flatten().map(|it| Requirement {
        key: it.key.clone(),
        operator: it.operator.clone(),
        values: it.values.clone().unwrap_or_default(),
    });
    Selector(labels.chain(expressions).collect())
}

fn toleration(it: core::Toleration) -> Toleration {
    let any_value = it.operator.as_deref() == Some("Exists");
    Toleration {
        key: it.key.unwrap_or_default(),
        value: if any_value { None } else { Some(it.value.unwrap_or_default()) },
        effect: it.effect.unwrap_or_default(),
    }
}
