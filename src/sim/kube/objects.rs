//! The cluster's state as API objects.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::scheduler::TEMPLATE_HASH;
use super::{HOSTNAME_LABEL, Kind, Kube, Node, Pod, Workload, ZONE_LABEL};

fn time(moment: Timestamp) -> String {
    format!("{moment:.0}")
}

fn ready_condition(ready: bool) -> Value {
    json!([{ "type": "Ready", "status": if ready { "True" } else { "False" } }])
}

fn labels(workload: &Workload) -> Value {
    json!({ "app": workload.name, "pod-template-hash": (workload.kind == Kind::Deployment).then_some(TEMPLATE_HASH) })
}

/// The API version, kind and name of what owns the workload's pods.
fn controller(workload: &Workload) -> Option<(&'static str, &'static str, String)> {
    let name = workload.name.clone();
    match workload.kind {
        Kind::Deployment => Some(("apps/v1", "ReplicaSet", format!("{name}-{TEMPLATE_HASH}"))),
        Kind::StatefulSet => Some(("apps/v1", "StatefulSet", name)),
        Kind::DaemonSet => Some(("apps/v1", "DaemonSet", name)),
        Kind::Job => Some(("batch/v1", "Job", name)),
        Kind::Mirror | Kind::Bare => None,
    }
}

fn claim(workload: &Workload, ordinal: usize) -> String {
    format!("data-{}-{ordinal}", workload.name)
}

fn pod_spec(workload: &Workload) -> Value {
    let toleration = |key: &String| json!({ "key": (key != "*").then_some(key), "operator": "Exists" });
    let requests = json!({ "cpu": format!("{}m", workload.cpu), "memory": format!("{}Mi", workload.memory) });
    json!({
        "nodeSelector": workload.selector, "tolerations": Value::from_iter(workload.tolerates.iter().map(toleration)),
        "containers": [{ "name": workload.name, "resources": { "requests": requests } }],
    })
}

impl Kube {
    pub(super) fn show_node(&self, name: &str, node: &Node) -> Value {
        let allocatable = json!({
            "cpu": format!("{}m", node.cpu), "memory": format!("{}Ki", u64::from(node.memory) * 1024),
            "pods": node.slots.to_string(),
        });
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {
                "name": name, "uid": node.instance_id, "resourceVersion": node.version.to_string(),
                "creationTimestamp": time(node.created), "labels": node.labels, "annotations": node.annotations,
            },
            "spec": {
                "providerID": format!("aws:///{}{}/{}", self.region, node.zone, node.instance_id),
                "unschedulable": node.cordoned.then_some(true),
                "taints": (!node.taints.is_empty()).then_some(&node.taints),
            },
            "status": {
                "allocatable": allocatable, "conditions": node.conditions(),
                "nodeInfo": { "kubeletVersion": format!("v{}.3", self.version) },
            },
        })
    }

    pub(super) fn show_pod(&self, pod: &Pod) -> Value {
        let workload = &self.workloads[pod.workload];
        let owner = controller(workload).map(|(version, kind, name)| {
            json!([{ "apiVersion": version, "kind": kind, "name": name, "uid": name, "controller": true }])
        });
        let mut annotations = workload.annotations.clone();
        if workload.kind == Kind::Mirror {
            annotations.insert("kubernetes.io/config.mirror".into(), pod.uid.clone());
        }
        let mut volumes = Vec::new();
        if workload.local_data {
            volumes.push(json!({ "name": "scratch", "emptyDir": {} }));
        }
        if workload.volume_zone.is_some() {
            let claim = claim(workload, pod.ordinal);
            volumes.push(json!({ "name": "data", "persistentVolumeClaim": { "claimName": claim } }));
        }
        let mut shown = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {
                "name": pod.name, "namespace": workload.namespace, "uid": pod.uid, "labels": labels(workload),
                "creationTimestamp": time(pod.created), "ownerReferences": owner,
                "deletionTimestamp": pod.is_stopping().then(|| time(Timestamp::now())),
                "annotations": annotations,
            },
            "spec": pod_spec(workload),
            "status": {
                "phase": if pod.node.is_some() { "Running" } else { "Pending" },
                "conditions": match pod.node {
                    Some(_) => ready_condition(pod.ready),
                    None => self.unschedulable(pod.workload, pod.created),
                },
            },
        });
        (shown["spec"]["nodeName"], shown["spec"]["volumes"]) = (json!(pod.node), volumes.into());
        let mut by_host =
            json!({ "topologyKey": HOSTNAME_LABEL, "labelSelector": { "matchLabels": { "app": workload.name } } });
        if workload.apart {
            shown["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!([by_host]);
        }
        if workload.spread {
            (by_host["maxSkew"], by_host["whenUnsatisfiable"]) = (json!(1), json!("DoNotSchedule"));
            shown["spec"]["topologySpreadConstraints"] = json!([by_host]);
        }
        if pod.node.as_ref().and_then(|name| self.nodes.get(name)).is_some_and(|node| workload.crashes(node)) {
            let state = json!({ "waiting": { "reason": "CrashLoopBackOff" } });
            shown["status"]["containerStatuses"] = json!([{ "name": workload.name, "ready": false, "state": state }]);
        }
        shown
    }

    pub(super) fn show_budgets(&self) -> Vec<Value> {
        let show = |(index, workload): (usize, &Workload)| {
            Some(json!({
                "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
                "metadata": { "name": workload.name, "namespace": workload.namespace },
                "spec": {
                    "selector": { "matchLabels": { "app": workload.name } },
                    "minAvailable": workload.min_available, "maxUnavailable": workload.max_unavailable,
                },
                "status": {
                    "disruptionsAllowed": self.disruptions_allowed(index)?, "currentHealthy": self.healthy(index),
                    "desiredHealthy": workload.must_stay_healthy(), "expectedPods": workload.replicas,
                },
            }))
        };
        self.workloads.iter().enumerate().filter_map(show).collect()
    }

    pub(super) fn show_volumes(&self) -> Vec<Value> {
        let show = |workload: &Workload, zone: char, ordinal| {
            let in_zone = json!({ "key": ZONE_LABEL, "operator": "In", "values": [format!("{}{zone}", self.region)] });
            json!({
                "apiVersion": "v1", "kind": "PersistentVolume",
                "metadata": { "name": format!("pv-{}-{}", workload.namespace, claim(workload, ordinal)) },
                "spec": {
                    "claimRef": { "namespace": workload.namespace, "name": claim(workload, ordinal) },
                    "nodeAffinity": { "required": { "nodeSelectorTerms": [{ "matchExpressions": [in_zone] }] } },
                },
                "status": { "phase": "Bound" },
            })
        };
        let zonal = self.workloads.iter().filter_map(|workload| Some((workload, workload.volume_zone?)));
        zonal.flat_map(|(it, zone)| (0..it.replicas).map(move |ordinal| show(it, zone, ordinal))).collect()
    }

    pub(super) fn show_services(&self) -> Vec<Value> {
        let show = |workload: &Workload| {
            json!({
                "apiVersion": "v1", "kind": "Service",
                "metadata": { "name": workload.name, "namespace": workload.namespace },
                "spec": { "type": if workload.node_port { "NodePort" } else { "LoadBalancer" }, "selector": { "app": workload.name } },
            })
        };
        self.workloads.iter().filter(|workload| workload.load_balancer || workload.node_port).map(show).collect()
    }

    pub(super) fn show_daemon_sets(&self) -> Vec<Value> {
        let show = |workload: &Workload| {
            json!({
                "apiVersion": "apps/v1", "kind": "DaemonSet",
                "metadata": { "name": workload.name, "namespace": workload.namespace },
                "spec": { "selector": { "matchLabels": labels(workload) }, "template": { "spec": pod_spec(workload) } },
            })
        };
        self.workloads.iter().filter(|workload| workload.kind == Kind::DaemonSet).map(show).collect()
    }

    /// The ReplicaSets, or the StatefulSets.
    pub(super) fn show_controllers(&self, of: Kind) -> Vec<Value> {
        let show = |(index, workload): (usize, &Workload)| {
            if workload.kind != of {
                return None;
            }
            let (version, kind, name) = controller(workload)?;
            Some(json!({
                "apiVersion": version, "kind": kind,
                "metadata": { "name": name, "namespace": workload.namespace, "labels": labels(workload) },
                "spec": { "replicas": workload.replicas, "selector": { "matchLabels": labels(workload) } },
                "status": { "replicas": workload.replicas, "readyReplicas": self.healthy(index) },
            }))
        };
        self.workloads.iter().enumerate().filter_map(show).collect()
    }
}
