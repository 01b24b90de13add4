//! A Karpenter or Auto Mode pool: a predicate over instance types, and the nodes that were launched under it.

mod allowed;
mod budget;
mod label;
mod objects;
mod requirement;
mod settings;
#[cfg(test)]
mod tests;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

pub use self::allowed::{Allowed, PoolFilter};
pub use self::budget::NodeBudget;
pub use self::label::{Device, HardwareLabels, Label, LabelValue};
pub use self::objects::{Claim, Hold, NodeClass, NodePool, PoolCondition, PoolEvent};
pub use self::requirement::{Operator, Requirement};
pub use self::settings::PoolSettings;
pub use self::words::requirements_in_words;
use super::{
    AwsError, Backing, Catalogue, Group, GroupId, GroupName, Instance, InstanceId, Kind, KubeReading, Layer, Node,
    Purchase, Reading, TypeList, Zone, thousandths,
};
use crate::command::{Access, Command};

#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub id: GroupId,
    /// It has the kind where a managed or self-managed group has the same name.
    pub name: GroupName,
    pub access: Arc<Access>,
    /// Failed for a pool that is seen only through its instances' tags.
    pub definition: KubeReading<Arc<NodePool>>,
    /// `None` when it could not be read.
    pub class: Option<Arc<NodeClass>>,
    pub claims: Vec<Arc<Claim>>,
    /// Newest first.
    pub events: KubeReading<Vec<Arc<PoolEvent>>>,
    /// What keeps Karpenter from draining each node, by the node's name. Read only while it matters.
    pub holds: KubeReading<BTreeMap<String, Vec<Hold>>>,
    pub unready_nodes: BTreeSet<String>,
    /// Pending until EC2's whole catalogue has been read.
    pub allowed: Reading<TypeList>,
    /// From the claims, or else from EC2.
    pub nodes: Reading<Vec<Node>>,
}

/// An instance that carries a pool's tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolInstance {
    pub cluster: String,
    pub pool: String,
    pub kind: Kind,
    pub node: Node,
}

impl Pool {
    pub fn new(id: GroupId, access: Arc<Access>, definition: KubeReading<Arc<NodePool>>) -> Self {
        Self {
            name: id.bare_name(),
            id,
            access,
            definition,
            class: None,
            claims: Vec::new(),
            events: KubeReading::Pending,
            holds: KubeReading::Pending,
            unready_nodes: BTreeSet::new(),
            allowed: Reading::default(),
            nodes: Reading::default(),
        }
    }

    /// Those of its claims, as a drain takes them.
    pub fn instances(&self) -> Vec<Instance> {
        self.claims.iter().filter_map(|claim| claim.instance()).collect()
    }

    pub fn claim_of(&self, instance: &InstanceId) -> Option<&Claim> {
        self.claims.iter().map(Arc::as_ref).find(|claim| claim.node.as_ref().is_some_and(|node| node.id == *instance))
    }

    pub fn settings(&self) -> Option<&PoolSettings> {
        Some(&self.definition.value()?.settings)
    }

    pub fn requirements(&self) -> &[Requirement] {
        self.settings().map_or(&[], |settings| &settings.requirements)
    }

    /// What the pool would allow with these requirements. Its template's labels act as `In` entries.
    pub fn filter(&self, requirements: &[Requirement]) -> PoolFilter {
        let labels = self.definition.value().into_iter().flat_map(|definition| &definition.template_labels);
        let labels = labels.map(|(key, value)| Requirement::new(key, Operator::In, [value]));
        let requirements = requirements.iter().cloned().chain(labels).collect();
        PoolFilter::new(self.id.kind, requirements, self.class.clone()).in_region(&self.id.region)
    }

    /// Works out [`Self::allowed`]. `error` is why the catalogue is not whole, if reading it has failed.
    pub fn expand(&mut self, catalogue: &Catalogue, error: Option<&AwsError>) {
        self.allowed = match (self.filter(self.requirements()).types(catalogue), error) {
            (Some(types), _) => Reading::of(types, Timestamp::UNIX_EPOCH),
            (None, Some(error)) => Reading::failed(error.clone()),
            (None, None) => Reading::default(),
        };
    }

    /// The launched claims, not yet on their way out, whose own labels fail these requirements.
    pub fn misfits(&self, requirements: &[Requirement]) -> Vec<&Claim> {
        let staying = self.claims.iter().filter(|claim| claim.node.is_some() && claim.deleted_at.is_none());
        staying.filter(|claim| !claim.fits(requirements)).map(Arc::as_ref).collect()
    }

    /// How many drifted nodes these budgets let Karpenter replace at once, and the budget that decides it.
    /// `None` means no limit.
    pub fn drift_allowance<'a>(&self, budgets: &'a [NodeBudget], now: Timestamp) -> Option<(usize, &'a NodeBudget)> {
        let nodes = self.claims.iter().filter(|it| it.is_true("Initialized") && !it.is_true("InstanceTerminating"));
        budgets.iter().filter_map(|it| Some((it.drift_limit(nodes.clone().count(), now)?, it))).min_by_key(|it| it.0)
    }

    /// The budget that stops its drifted nodes from being replaced.
    pub fn hold(&self) -> NodeBudget {
        NodeBudget::hold(self.definition.value().is_none_or(|definition| definition.api_version == "v1"))
    }

    /// The initialized nodes that use up a budget: NotReady, or already going.
    pub fn disrupted(&self) -> usize {
        let is_unready = |claim: &Claim| claim.node_name.as_ref().is_some_and(|it| self.unready_nodes.contains(it));
        let nodes = self.claims.iter().filter(|it| it.is_true("Initialized") && !it.is_true("InstanceTerminating"));
        nodes.filter(|claim| claim.is_going() || is_unready(claim)).count()
    }

    /// Whether it is a static pool whose limit of nodes is its number of replicas.
    pub fn has_no_room_to_replace(&self) -> bool {
        let Some(definition) = self.definition.value() else { return false };
        definition.replicas.is_some_and(|count| definition.settings.limits.get("nodes") == Some(&count.to_string()))
    }

    pub fn holds_on(&self, claim: &Claim) -> &[Hold] {
        let holds = claim.node_name.as_ref().and_then(|name| self.holds.value()?.get(name));
        holds.map_or(&[], Vec::as_slice)
    }

    /// The resource whose limit leaves no room for even the smallest allowed type.
    pub fn reached_limit(&self, catalogue: &Catalogue) -> Option<&str> {
        let definition = self.definition.value()?;
        let specs =
            || self.allowed.value().into_iter().flat_map(|all| all.iter()).filter_map(|it| catalogue.specs.get(it));
        let is_reached = |resource: &str, limit: u64| {
            let smallest = match resource {
                "cpu" => specs().map(|spec| u64::from(spec.vcpus) * 1000).min(),
                // Karpenter takes 7.5% off a type's memory.
                "memory" => specs().map(|spec| (spec.memory_mib << 20) * 925).min(),
                "nodes" => Some(1000),
                _ => specs().map(|spec| u64::from(spec.gpus + spec.neuron_devices) * 1000).min(),
            };
            let used = definition.used.get(resource).copied().unwrap_or(0);
            // A limit of no GPUs stops nothing that has none.
            used.saturating_add(smallest.unwrap_or(1)) > limit
        };
        let mut limits = definition.settings.limits.iter();
        let reached = limits.find(|(resource, limit)| thousandths(limit).is_some_and(|it| is_reached(resource, it)));
        reached.map(|(resource, _)| resource.as_str())
    }

    /// `kubectl VERB nodepool NAME`.
    pub fn kubectl(&self, verb: &str) -> Command {
        self.access.for_cluster(&self.id.cluster).kubectl().args([verb, "nodepool", &self.id.name])
    }

    fn layers(&self) -> (Layer, Layer) {
        let settings = match &self.definition {
            KubeReading::Read(definition) => &definition.settings,
            KubeReading::Pending => return (Layer::Pending, Layer::Pending),
            KubeReading::Failed(_) => return (Layer::Unseen, Layer::Unseen),
        };
        let effective = Layer::Requirements(Arc::new(Allowed {
            words: requirements_in_words(&settings.requirements, self.id.kind),
            types: self.allowed.value().cloned(),
            approximations: self.filter(&settings.requirements).approximations(),
        }));
        (settings.type_list().map_or_else(|| effective.clone(), Layer::Types), effective)
    }
}

impl From<Arc<Pool>> for Group {
    fn from(pool: Arc<Pool>) -> Self {
        let (requested, effective) = pool.layers();
        let (filter, nodes) = (pool.filter(pool.requirements()), || pool.nodes.value().into_iter().flatten());
        let zones: BTreeSet<Zone> = filter.zones().unwrap_or_else(|| nodes().map(|node| node.zone.clone()).collect());
        let purchase = match pool.definition.value() {
            Some(_) => filter.purchase(),
            None if nodes().all(|node| node.spot == Some(false)) => Purchase::OnDemand,
            None if nodes().all(|node| node.spot == Some(true)) => Purchase::Spot,
            None => Purchase::Both,
        };
        Self {
            id: pool.id.clone(),
            name: pool.name.clone(),
            access: pool.access.clone(),
            requested,
            effective,
            nodes: pool.nodes.map(|nodes| nodes[..].into()),
            zones: zones.into_iter().collect(),
            capacity: None,
            purchase,
            follows_order: false,
            // A watched pool has no age.
            read_at: if pool.definition.value().is_some() { None } else { pool.nodes.read_at() },
            kubernetes: KubeReading::Pending,
            backing: Backing::Pool(pool),
        }
    }
}
