//! Which groups' next node could take each unschedulable pod. The drain's placement decides, on a cluster of one node.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use strum::VariantArray;

use super::ClusterState;
use super::reduce::{CAPACITY_LABEL, GROUP_LABEL, TYPE_LABEL, UnschedulablePod};
use super::topology::Occupancy;
use crate::fleet::{
    AsgGroup, Backing, Catalogue, Group, Instance, InstanceType, KubeReading, Label, Lifecycle, Operator, PendingPods,
    Pool, Tags, Taker, TypeSpec, is_start_up_taint,
};
use crate::k8s::node_state::{DRAIN_TAINTS, TAINT_KEY};
use crate::k8s::resources::Resources;
use crate::k8s::selector::Taint;
use crate::k8s::view::{ClusterView, HOSTNAME_LABEL, Node, Pod, ZONE_LABEL};
use crate::k8s::workload::Workload;

const NEW_NODE: &str = "<new>";
/// The ASG tags in which Cluster Autoscaler is told about the nodes of an empty group.
const HINT: &str = "k8s.io/cluster-autoscaler/node-template/";

/// What a new node would offer to the scheduler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeTemplate {
    pub(super) labels: Tags,
    pub(super) taints: Vec<Taint>,
    allocatable: Resources,
}

impl NodeTemplate {
    /// Leaves out the node's name, and the taints that tell of its present state.
    pub(super) fn like(mut node: Node) -> Self {
        const PASSING: [&str; 4] = [
            "node.kubernetes.io/",
            "node.cloudprovider.kubernetes.io/",
            "DeletionCandidateOfClusterAutoscaler",
            TAINT_KEY,
        ];
        node.labels.insert(HOSTNAME_LABEL.into(), NEW_NODE.into());
        node.taints.retain(|taint| !PASSING.iter().chain(&DRAIN_TAINTS).any(|start| taint.key.starts_with(start)));
        node.taints.retain(|taint| !is_start_up_taint(&taint.key));
        Self { labels: node.labels, taints: node.taints, allocatable: node.allocatable }
    }

    /// For a group with no node to copy, from what AWS says of it.
    fn predicted(group: &AsgGroup, instance_type: &InstanceType, spec: &TypeSpec) -> Self {
        let is_windows = group.nodegroup().is_some_and(|nodegroup| nodegroup.runs_windows());
        let mut labels = Tags::from([
            (HOSTNAME_LABEL.into(), NEW_NODE.into()),
            ("kubernetes.io/os".into(), if is_windows { "windows" } else { "linux" }.into()),
            ("kubernetes.io/arch".into(), if spec.runs("arm64") { "arm64" } else { "amd64" }.into()),
            (TYPE_LABEL.into(), instance_type.to_string()),
        ]);
        let (mut taints, mut hinted) = (Vec::new(), Vec::new());
        let taint = |key: &str, value: &str, effect: &str| Taint {
            key: key.into(),
            value: value.into(),
            effect: effect.into(),
            time_added: None,
        };
        for (key, value) in group.asg().into_iter().flat_map(|asg| &asg.tags) {
            match key.strip_prefix(HINT).and_then(|hint| hint.split_once('/')) {
                Some(("label", key)) => _ = labels.insert(key.into(), value.clone()),
                Some(("taint", key)) => {
                    let (value, effect) = value.rsplit_once(':').unwrap_or((value, "NoSchedule"));
                    taints.push(taint(key, value, effect));
                }
                Some(("resources", name)) => hinted.push((name, value.as_str())),
                _ => {}
            }
        }
        if let Some(nodegroup) = group.nodegroup() {
            labels.extend(nodegroup.labels.clone());
            labels.insert(GROUP_LABEL.into(), group.id.name.clone());
            labels.insert(CAPACITY_LABEL.into(), nodegroup.capacity_type.to_string());
            for it in &nodegroup.taints {
                let effect = match it.effect.as_str() {
                    "NO_EXECUTE" => "NoExecute",
                    "PREFER_NO_SCHEDULE" => "PreferNoSchedule",
                    _ => "NoSchedule",
                };
                taints.push(taint(&it.key, it.value.as_deref().unwrap_or_default(), effect));
            }
        }
        Self::sized(labels, taints, spec, &hinted)
    }

    /// The largest type that the pool allows of each architecture, with GPUs and without, as each capacity type.
    fn of_pool(pool: &Pool, catalogue: &Catalogue) -> Vec<Self> {
        let (Some(definition), Some(allowed)) = (pool.definition.value(), pool.allowed.value()) else {
            return Vec::new();
        };
        let mut types: Vec<_> = allowed.iter().filter_map(|it| Some((it, catalogue.specs.get(it)?))).collect();
        types.sort_by_key(|(_, spec)| (spec.gpus, spec.vcpus, spec.memory_mib));
        let largest: BTreeMap<_, _> = types.into_iter().map(|it| ((it.1.runs("arm64"), it.1.gpus > 0), it)).collect();
        let (kind, filter) = (pool.id.kind, pool.filter(pool.requirements()));
        let taint = |[key, value, effect]: [String; 3]| Taint { key, value, effect, time_added: None };
        let mut common = definition.template_labels.clone();
        common.extend(
            pool.requirements()
                .iter()
                .filter(|it| it.operator == Operator::In)
                .filter_map(|it| Some((it.key.clone(), it.values.first()?.clone()))),
        );
        common.entry(Label::Os.key(kind)).or_insert("linux".into());
        common
            .extend([(HOSTNAME_LABEL.into(), NEW_NODE.into()), ("karpenter.sh/nodepool".into(), pool.id.name.clone())]);
        let mut templates = Vec::new();
        for (instance_type, spec) in largest.into_values() {
            for capacity_type in ["spot", "on-demand"].into_iter().filter(|it| filter.passes(Label::CapacityType, it)) {
                let mut labels = common.clone();
                labels.extend(
                    Label::VARIANTS
                        .iter()
                        .filter_map(|it| Some((it.key(kind), it.value(instance_type, spec)?.to_string()))),
                );
                labels.insert(Label::CapacityType.key(kind), capacity_type.into());
                templates.push(Self::sized(labels, definition.taints.iter().cloned().map(taint).collect(), spec, &[]));
            }
        }
        templates
    }

    /// What Cluster Autoscaler's tags have `hinted` outranks what follows from the type.
    fn sized(labels: Tags, taints: Vec<Taint>, spec: &TypeSpec, hinted: &[(&str, &str)]) -> Self {
        let plenty_if = |has_any: bool| if has_any { "1Pi" } else { "0" }.to_owned();
        // The kubelet reserves about this much. An amount that is not known never rules a pod out.
        let amounts = [
            ("cpu", format!("{}m", (spec.vcpus * 1000).saturating_sub(100))),
            ("memory", format!("{}Mi", spec.memory_mib * 9 / 10)),
            (if spec.has_nvidia_gpu { "nvidia.com/gpu" } else { "amd.com/gpu" }, spec.gpus.to_string()),
            ("aws.amazon.com/neuron", spec.neuron_devices.to_string()),
            ("aws.amazon.com/neurondevice", spec.neuron_devices.to_string()),
            ("aws.amazon.com/neuroncore", plenty_if(spec.neuron_devices > 0)),
            ("vpc.amazonaws.com/efa", spec.efa_interfaces.to_string()),
            ("vpc.amazonaws.com/pod-eni", plenty_if(!spec.xen && !spec.burstable)),
            ("vpc.amazonaws.com/PrivateIPv4Address", plenty_if(true)),
            ("pods", spec.pod_ceiling().to_string()),
            ("ephemeral-storage", plenty_if(true)),
        ];
        let amounts = amounts.iter().map(|(name, amount)| (*name, amount.as_str())).chain(hinted.iter().copied());
        Self { labels, taints, allocatable: Resources::parse(amounts) }
    }
}

impl ClusterState {
    /// The unschedulable pods by workload. `groups` has each group with the templates of the nodes that it has.
    pub fn pending_pods(
        &self,
        groups: &[(&Group, &[Arc<NodeTemplate>])],
        catalogue: &Catalogue,
    ) -> KubeReading<Vec<Arc<PendingPods>>> {
        self.unschedulable.map(|pods| {
            if pods.is_empty() {
                return Vec::new();
            }
            let mut workloads: BTreeMap<_, Vec<&UnschedulablePod>> = BTreeMap::new();
            for it in pods {
                // Each claim may tie its pod to another zone.
                workloads.entry((it.pod.workload_or_name(), &it.pod.claims)).or_default().push(it);
            }
            let new_nodes: Vec<_> =
                groups.iter().map(|(group, own)| (*group, new_nodes(group, own, &self.daemons, catalogue))).collect();
            let nodes = self.nodes.value().into_iter().flatten();
            let by_name = nodes.map(|it| (it.node.name.as_str(), &*it.template)).collect();
            let mut view = ClusterView { volumes: self.volumes.clone(), ..ClusterView::default() };
            let mut pending = Vec::new();
            for ((workload, _), pods) in workloads {
                let Some(oldest) = pods.iter().min_by_key(|it| it.since) else { continue };
                let (mut takers, rules) = (Vec::new(), self.occupancies(oldest, &by_name));
                let meets_rules =
                    |node: &&Node| rules.as_ref().is_some_and(|all| all.iter().all(|it| it.admits(&node.labels)));
                for (group, nodes) in &new_nodes {
                    if nodes.iter().filter(meets_rules).any(|node| fits(oldest, node, &mut view)) {
                        let at_maximum = group.is_at_maximum(catalogue);
                        takers.push(Taker { group: group.name.clone(), at_maximum });
                    }
                }
                let (since, reason, requests) = (oldest.since, oldest.reason.clone(), oldest.requests);
                let (count, undecided) = (pods.len(), rules.is_none());
                pending.push(Arc::new(PendingPods { workload, count, since, reason, requests, takers, undecided }));
            }
            pending
        })
    }

    /// `None` where the pod's rules about other pods cannot be judged.
    fn occupancies<'a>(
        &self,
        waiting: &'a UnschedulablePod,
        nodes: &HashMap<&'a str, &'a NodeTemplate>,
    ) -> Option<Vec<Occupancy<'a>>> {
        let neighbours = self.neighbours.get(&waiting.pod.namespace).and_then(KubeReading::value);
        waiting.topology.as_ref()?.iter().map(|rule| Some(rule.occupancy(&waiting.pod, neighbours?, nodes))).collect()
    }
}

/// A node for each template in each of the group's zones, with the room that its DaemonSets would leave.
fn new_nodes(group: &Group, own: &[Arc<NodeTemplate>], daemons: &[Arc<Pod>], catalogue: &Catalogue) -> Vec<Node> {
    let mut templates: Vec<NodeTemplate> = own.iter().map(|it| NodeTemplate::clone(it)).collect();
    match &group.backing {
        Backing::Asg(backing) if templates.is_empty() => {
            for instance_type in backing.listed().unwrap_or_default().iter() {
                let spec = catalogue.specs.get(instance_type);
                templates.extend(spec.map(|spec| NodeTemplate::predicted(backing, instance_type, spec)));
            }
        }
        Backing::Asg(_) => {}
        Backing::Pool(pool) => templates.extend(NodeTemplate::of_pool(pool, catalogue)),
    }
    let mut nodes = Vec::new();
    for template in templates {
        for zone in &group.zones {
            let NodeTemplate { mut labels, taints, mut allocatable } = template.clone();
            // Volumes of the EBS driver name their zone by its own label.
            for key in [ZONE_LABEL, "topology.ebs.csi.aws.com/zone"] {
                labels.insert(key.into(), zone.to_string());
            }
            for daemon in daemons.iter().filter(|it| it.node_rule.admits(NEW_NODE, &labels)) {
                if !taints.iter().any(|taint| taint.repels(&daemon.tolerations)) {
                    allocatable.subtract(&daemon.requests);
                }
            }
            let (name, instance_id) = (NEW_NODE.into(), Some(NEW_NODE.into()));
            nodes.push(Node { name, instance_id, ready: true, labels, taints, allocatable, ..Node::default() });
        }
    }
    nodes
}

fn fits(waiting: &UnschedulablePod, node: &Node, view: &mut ClusterView) -> bool {
    // No node helps a pod whose claim is missing or cannot be bound.
    if waiting.reason.to_lowercase().contains("persistentvolumeclaim") {
        return false;
    }
    let instance = Instance {
        id: NEW_NODE.into(),
        instance_type: None,
        zone: node.zone().unwrap_or_default().into(),
        state: Lifecycle::InService,
        healthy: true,
        protected: false,
        weight: None,
    };
    // A drain finds no place for a pod without a controller, as nothing would bring it back. This one needs one.
    let pod = &waiting.pod;
    let workload = pod.workload.clone().unwrap_or_else(|| Workload::new(&pod.namespace, "Pod", &pod.name, &pod.labels));
    let pod = Pod { workload: Some(workload), ..pod.clone() };
    view.nodes = vec![node.clone()];
    view.check_pods_fit(vec![&pod], &[], &[instance]).is_ok()
}
