//! The part of the Kubernetes API that nodedrift uses.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::listing::{self, Snapshot};
use super::{Kind, Kube};
use crate::sim::Call;
use crate::sim::wire::{Answer, Input, Refusal, refuse_if};
use crate::sim::world::{Env, Region};

/// The operation, and the `namespace` and `name` in its path.
pub fn route(method: &str, path: &[&str]) -> (&'static str, Value) {
    let rest = match path {
        ["api", "v1", rest @ ..] | ["apis", _, "v1", rest @ ..] => rest,
        other => other,
    };
    let (namespace, rest) = match rest {
        ["namespaces", namespace, rest @ ..] => (Some(namespace), rest),
        rest => (None, rest),
    };
    let operation = match (method, rest) {
        ("GET", ["version"]) => "GetVersion",
        ("GET", ["nodes"]) => "ListNodes",
        ("GET", ["nodes", _]) => "GetNode",
        ("PATCH", ["nodes", _]) => "PatchNode",
        ("GET", ["pods"]) => "ListPods",
        ("POST", ["pods", _, "eviction"]) => "EvictPod",
        ("GET", ["poddisruptionbudgets"]) => "ListBudgets",
        ("GET", ["persistentvolumes"]) => "ListVolumes",
        ("GET", ["configmaps"]) => "ListConfigMaps",
        ("GET", ["apis", "karpenter.sh"]) => "GetKarpenterGroup",
        ("GET", ["nodepools"]) => "ListNodePools",
        ("PATCH", ["nodepools", _]) => "PatchNodePool",
        ("GET", ["nodeclaims"]) => "ListNodeClaims",
        ("DELETE", ["nodeclaims", _]) => "DeleteNodeClaim",
        ("GET", ["ec2nodeclasses" | "nodeclasses"]) => "ListNodeClasses",
        ("GET", ["events"]) => "ListEvents",
        ("GET", ["services"]) => "ListServices",
        ("GET", ["replicasets"]) => "ListReplicaSets",
        ("GET", ["statefulsets"]) => "ListStatefulSets",
        ("GET", ["daemonsets"]) => "ListDaemonSets",
        _ => "Unknown",
    };
    (operation, json!({ "namespace": namespace, "name": rest.get(1) }))
}

fn not_found(what: &str) -> Refusal {
    Refusal::new(404, "NotFound", format!("{what} not found"))
}

/// An EKS token must be well formed. Any other is taken to come from a kubeconfig, and passes.
fn is_authentic(token: &str) -> bool {
    let Some(encoded) = token.strip_prefix("k8s-aws-v1.") else { return true };
    let url = URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|url| String::from_utf8(url).ok());
    let parts = ["Action=GetCallerIdentity", "x-k8s-aws-id", "X-Amz-Signature="];
    token.len() <= 4096 && url.is_some_and(|url| parts.iter().all(|part| url.contains(part)))
}

pub fn answer(region: &mut Region, env: &mut Env, call: &Call) -> Answer {
    if !is_authentic(&call.key) {
        return Err(Refusal::new(401, "Unauthorized", "Unauthorized"));
    }
    let input = &call.request;
    let [cluster, name] = ["cluster", "name"].map(|key| input.text(key).unwrap_or_default());
    let version = region.clusters.get(cluster).map(|cluster| cluster.version.clone()).unwrap_or_default();
    let kube = region.kube(cluster, env).ok_or_else(|| not_found("the cluster"))?;
    match call.operation() {
        "GetVersion" => {
            let (major, minor) = version.split_once('.').unwrap_or_default();
            Ok(json!({ "major": major, "minor": minor, "gitVersion": format!("v{version}.0-eks") }))
        }
        "GetNode" => get_node(kube, name),
        "PatchNode" => patch_node(kube, name, &input["body"]),
        "EvictPod" => evict(kube, env, input),
        "GetKarpenterGroup" => kube.show_karpenter_group(),
        "PatchNodePool" => kube.patch_pool(input),
        "DeleteNodeClaim" => kube.delete_claim(env, input),
        // The server goes on to stream the events.
        watch if watch.starts_with("Watch") => {
            env.snapshots.find(input["query"].text("resourceVersion").unwrap_or_default()).map(|_| Value::Null)
        }
        _ => {
            let (kind, now) = selected(kube, env, call)?;
            listing::list(kind, now, env, &input["query"])
        }
    }
}

/// The kind and the objects that a list or a watch asks for.
fn selected(kube: &Kube, env: &mut Env, call: &Call) -> Result<(&'static str, Snapshot), Refusal> {
    let (operation, input) = (call.operation().replace("Watch", "List"), &call.request);
    let selectors = [&input["query"]["fieldSelector"], &input["query"]["labelSelector"]];
    let question = json!([call.region, input["cluster"], operation, input["namespace"], selectors]).to_string();
    env.snapshots.answer(question, env.advances, || select(kube, &operation, input))
}

fn select(kube: &Kube, operation: &str, input: &Value) -> Result<(&'static str, Snapshot), Refusal> {
    let (kind, items) = match operation {
        "ListNodes" => ("Node", kube.nodes.iter().map(|(name, node)| kube.show_node(name, node)).collect()),
        "ListPods" => ("Pod", kube.pods.iter().map(|pod| kube.show_pod(pod)).collect()),
        "ListBudgets" => ("PodDisruptionBudget", kube.show_budgets()),
        "ListVolumes" => ("PersistentVolume", kube.show_volumes()),
        "ListConfigMaps" => ("ConfigMap", kube.show_config_maps()),
        "ListNodePools" => ("NodePool", kube.show_pools()),
        "ListNodeClaims" => ("NodeClaim", kube.show_claims()),
        "ListNodeClasses" => ("EC2NodeClass", kube.show_class()),
        "ListEvents" => ("Event", kube.show_events()),
        "ListServices" => ("Service", kube.show_services()),
        "ListReplicaSets" => ("ReplicaSet", kube.show_controllers(Kind::Deployment)),
        "ListStatefulSets" => ("StatefulSet", kube.show_controllers(Kind::StatefulSet)),
        "ListDaemonSets" => ("DaemonSet", kube.show_daemon_sets()),
        _ => return Err(not_found("the requested resource")),
    };
    Ok((kind, listing::select(items, input)?))
}

/// The events that a watch has yet to send. It brings `sent` up to date.
pub fn events_since(sent: &mut Snapshot, region: &mut Region, env: &mut Env, call: &Call) -> Result<String, Refusal> {
    let kube = region.kube(call.request.text("cluster").unwrap_or_default(), env);
    let (kind, now) = selected(kube.ok_or_else(|| not_found("the cluster"))?, env, call)?;
    let events = listing::events(kind, sent, &now, env);
    *sent = now;
    Ok(events)
}

fn get_node(kube: &Kube, name: &str) -> Answer {
    kube.nodes.get(name).map(|node| kube.show_node(name, node)).ok_or_else(|| not_found(&format!("nodes \"{name}\"")))
}

/// For the fields that can be changed here, a strategic merge patch means the same as a plain one.
fn patch_node(kube: &mut Kube, name: &str, patch: &Value) -> Answer {
    let mut shown = get_node(kube, name)?;
    refuse_if(!patch.is_object(), "BadRequest", "The simulator takes only merge patches")?;
    if patch["metadata"].get("resourceVersion").is_some_and(|sent| *sent != shown["metadata"]["resourceVersion"]) {
        let message = format!("Operation cannot be fulfilled on nodes \"{name}\": the object has been modified");
        return Err(Refusal::new(409, "Conflict", message));
    }
    merge(&mut shown, patch);
    let (metadata, spec) = (&shown["metadata"], &shown["spec"]);
    let fields = json!([metadata["labels"], metadata["annotations"], spec["taints"], spec["unschedulable"]]);
    let (labels, annotations, taints, cordoned): (Option<_>, Option<_>, Option<_>, Option<_>) =
        serde_json::from_value(fields).map_err(|error| Refusal::new(422, "Invalid", error.to_string()))?;
    if let Some(node) = kube.nodes.get_mut(name) {
        (node.labels, node.annotations) = (labels.unwrap_or_default(), annotations.unwrap_or_default());
        (node.taints, node.cordoned) = (taints.unwrap_or_default(), cordoned.unwrap_or_default());
        node.version += 1;
    }
    get_node(kube, name)
}

fn merge(target: &mut Value, patch: &Value) {
    let Some(changes) = patch.as_object() else {
        *target = patch.clone();
        return;
    };
    let mut fields = target.as_object_mut().map(std::mem::take).unwrap_or_default();
    for (key, change) in changes {
        merge(fields.entry(key).or_insert(Value::Null), change);
    }
    fields.retain(|_, field| !field.is_null());
    *target = Value::Object(fields);
}

fn evict(kube: &mut Kube, env: &mut Env, input: &Value) -> Answer {
    let name = input.text("name").unwrap_or_default();
    let index =
        kube.pods.iter().position(|it| it.name == name && input["namespace"] == kube.workloads[it.workload].namespace);
    let index = index.ok_or_else(|| not_found(&format!("pods \"{name}\"")))?;
    refuse_if(
        input["body"]["metadata"]["name"] != name,
        "BadRequest",
        "name in URL does not match name in Eviction object",
    )?;
    if input["body"]["deleteOptions"]["preconditions"].text("uid").is_some_and(|uid| uid != kube.pods[index].uid) {
        return Err(Refusal::new(409, "Conflict", "Precondition failed: the UID in the precondition does not match"));
    }
    let (workload, was_ready) = (kube.pods[index].workload, kube.pods[index].ready);
    if kube.evict(index, env) {
        if was_ready && kube.healthy(workload) == 0 && kube.workloads[workload].is_replicated() {
            env.safety.outages.push(name.into());
        }
        return Ok(json!({ "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201 }));
    }
    let (budget, healthy) = (&kube.workloads[workload], kube.healthy(workload));
    let needed = budget.must_stay_healthy().unwrap_or_default();
    let cause =
        format!("The disruption budget {} needs {needed} healthy pods and has {healthy} currently", budget.name);
    let details = Some(Box::new(json!({ "causes": [{ "reason": "DisruptionBudget", "message": cause }] })));
    let message = "Cannot evict pod as it would violate the pod's disruption budget.";
    Err(Refusal { details, ..Refusal::new(429, "TooManyRequests", message) })
}
