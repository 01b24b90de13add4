//! A group of any kind, as reports, costs and the dashboard see it.
//!
//! What every kind has is a field here. Anything else is reached by matching on [`Backing`], without a catch-all arm,
//! so that the compiler finds each place where a new kind needs a decision.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use strum::Display;

use super::{
    AsgGroup, Catalogue, GroupId, GroupName, InCluster, InstanceType, KubeReading, Layer, Node, Pool, Reading, Sizes,
    Tags, TypeList, Zone,
};
use crate::command::{Access, Command};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub id: GroupId,
    /// What to show and to type. It has the kind only where another group has the same name.
    pub name: GroupName,
    pub access: Arc<Access>,
    pub requested: Layer,
    /// What the next launch will choose from.
    pub effective: Layer,
    /// In any state.
    pub nodes: Reading<Arc<[Node]>>,
    pub zones: Vec<Zone>,
    /// `None` while it is unread, and for a group that has no desired size.
    pub capacity: Option<Capacity>,
    pub purchase: Purchase,
    /// Whether launches follow the list's order.
    pub follows_order: bool,
    /// When the oldest of the layers was read.
    pub read_at: Option<Timestamp>,
    /// Filled in by the cluster layer. It stays pending on a group that is read on its own.
    pub kubernetes: KubeReading<Arc<InCluster>>,
    pub backing: Backing,
}

/// What launches a group's nodes.
#[derive(Clone, Debug, PartialEq)]
pub enum Backing {
    /// A managed group or a self-managed one.
    Asg(Arc<AsgGroup>),
    /// Karpenter's or Auto Mode's.
    Pool(Arc<Pool>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub in_service: u32,
    pub sizes: Sizes,
    /// Whether these count weighted units and not nodes.
    pub weighted: bool,
}

impl Capacity {
    pub fn is_short(self) -> bool {
        self.in_service < self.sizes.desired
    }

    pub fn is_at_maximum(self) -> bool {
        self.sizes.desired >= self.sizes.max
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Purchase {
    #[strum(serialize = "On-Demand")]
    OnDemand,
    Spot,
    #[strum(serialize = "On-Demand and Spot")]
    Both,
}

impl From<Arc<AsgGroup>> for Group {
    fn from(group: Arc<AsgGroup>) -> Self {
        Self {
            id: group.id.clone(),
            name: group.name.clone(),
            access: group.access.clone(),
            requested: group.requested(),
            effective: group.effective(),
            nodes: group.nodes(),
            zones: group.zones().to_vec(),
            capacity: group.asg().map(|asg| Capacity {
                in_service: asg.capacity(),
                sizes: asg.sizes,
                weighted: asg.is_weighted(),
            }),
            purchase: group.purchase(),
            follows_order: group.follows_order(),
            read_at: group.read_at(),
            kubernetes: KubeReading::Pending,
            backing: Backing::Asg(group),
        }
    }
}

impl From<AsgGroup> for Group {
    fn from(group: AsgGroup) -> Self {
        Arc::new(group).into()
    }
}

impl Group {
    /// `nodedrift VERB CLUSTER/GROUP`, with the flags that lead to this group.
    pub fn command(&self, verb: &'static str) -> Command {
        self.access.nodedrift(verb).arg(&self.name)
    }

    /// The tags that the operator or their tool gave the group.
    pub fn tags(&self) -> Option<&Tags> {
        match &self.backing {
            Backing::Asg(group) => group.tags(),
            Backing::Pool(_) => None,
        }
    }

    pub fn pool(&self) -> Option<&Arc<Pool>> {
        match &self.backing {
            Backing::Asg(_) => None,
            Backing::Pool(pool) => Some(pool),
        }
    }

    /// Whether the name means this group. A bare name means a pool only where no other group has it.
    pub fn answers_to(&self, name: &GroupName) -> bool {
        name.fits(&self.id) && !(name.kind.is_none() && self.is_second_of_its_name())
    }

    pub fn is_second_of_its_name(&self) -> bool {
        self.id.kind.is_pool() && self.name.kind.is_some()
    }

    /// Whether it cannot grow.
    pub fn is_at_maximum(&self, catalogue: &Catalogue) -> bool {
        match &self.backing {
            Backing::Asg(_) => self.capacity.is_some_and(Capacity::is_at_maximum),
            Backing::Pool(pool) => pool.reached_limit(catalogue).is_some(),
        }
    }

    #[cfg(test)]
    pub fn asg_group(&self) -> &Arc<AsgGroup> {
        let Backing::Asg(group) = &self.backing else { panic!("{} is a pool", self.id) };
        group
    }

    /// In any state, and none until they have been read.
    pub fn instances(&self) -> &[Node] {
        self.nodes.value().map_or(&[], |nodes| nodes)
    }

    pub fn in_service(&self) -> impl Iterator<Item = &Node> {
        self.instances().iter().filter(|node| node.in_service())
    }

    /// How many instances in service have a Ready node. `None` unless both sides have been read.
    pub fn ready(&self) -> Option<usize> {
        let nodes = &self.kubernetes.value()?.nodes;
        self.nodes.value()?;
        Some(self.in_service().filter(|instance| nodes.get(&instance.id).is_some_and(|node| node.ready)).count())
    }

    /// `2/3`: Ready nodes of those desired, or weighted units in service. `3/3?` counts instances that may not be nodes.
    pub fn size_in_words(&self) -> Option<String> {
        if self.id.kind.is_pool() {
            let launched = self.nodes.value()?.iter().filter(|node| node.in_service()).count();
            return Some(self.ready().map_or_else(|| format!("{launched}?"), |ready| format!("{ready}/{launched}")));
        }
        let Capacity { in_service, sizes, weighted } = self.capacity?;
        let unit = if weighted { " units" } else { "" };
        Some(match self.ready() {
            Some(ready) if !weighted => format!("{ready}/{}", sizes.desired),
            None if in_service > 0 => format!("{in_service}/{}?{unit}", sizes.desired),
            _ => format!("{in_service}/{}{unit}", sizes.desired),
        })
    }

    /// Its Kubernetes version, as `1.33`: the one that EKS gives, or else that of its oldest kubelet.
    pub fn version(&self) -> Option<String> {
        let given = match &self.backing {
            Backing::Asg(group) => group.nodegroup().and_then(|nodegroup| nodegroup.version.clone()),
            Backing::Pool(_) => None,
        };
        if given.is_some() {
            return given;
        }
        let major_and_minor = |version: &str| {
            let mut numbers = version.trim_start_matches('v').split('.').map(str::parse::<u32>);
            Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
        };
        let nodes = self.kubernetes.value()?.nodes.values();
        let (major, minor) = nodes.filter_map(|node| major_and_minor(&node.version)).min()?;
        Some(format!("{major}.{minor}"))
    }

    /// The nodes in service, by type. `None` until they have been read.
    pub fn running(&self) -> Option<BTreeMap<InstanceType, usize>> {
        self.nodes.value()?;
        let mut running = BTreeMap::new();
        for instance_type in self.in_service().filter_map(|node| node.instance_type.clone()) {
            *running.entry(instance_type).or_default() += 1;
        }
        Some(running)
    }

    /// `m5.large×4 m4.large×2`, or why there is nothing to list.
    pub fn running_in_words(&self) -> String {
        match self.running() {
            Some(running) if !running.is_empty() => text::tally(&running),
            Some(_) if self.in_service().next().is_none() => "none".to_owned(),
            _ if self.nodes.is_pending() => Layer::Pending.to_string(),
            _ => "unreadable".to_owned(),
        }
    }

    /// The running types that a requested list lacks, with their counts.
    pub fn unrequested(&self) -> BTreeMap<InstanceType, usize> {
        let mut running = self.running().unwrap_or_default();
        running.retain(|instance_type, _| self.requested.admits(instance_type, None) == Some(false));
        running
    }

    /// Every type in the requested, effective and running layers.
    pub fn all_types(&self) -> TypeList {
        let listed =
            [&self.requested, &self.effective].into_iter().filter_map(Layer::types).flat_map(|list| list.to_vec());
        listed.chain(self.running().unwrap_or_default().into_keys()).collect::<TypeList>().distinct()
    }
}
