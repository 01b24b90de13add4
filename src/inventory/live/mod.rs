//! The cluster layer: it takes the poller's snapshots, and passes them on with what Kubernetes says laid over them.
//!
//! Each cluster is read by a task of its own, and a snapshot never waits for one.

mod context;
mod feed;
mod join;
mod members;
#[cfg(test)]
mod pool_tests;
mod pools;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use self::feed::{Feed, Source};
use self::join::{Inputs, Joined};
use self::pools::RegionPools;
use super::{PollOptions, Poller};
use crate::aws::{Connector, Target};
use crate::fleet::{ClusterId, Group, KubeReading, Snapshot};
use crate::k8s::GREETING_TIMEOUT;

/// A private endpoint is ordinary, so a command that reads once does not wait long for it.
const CONNECT_ONCE: Duration = Duration::from_secs(3);
/// Each pass looks at every cluster, so the more there are, the more of their changes it waits for.
const GATHER_PER_CLUSTER: Duration = Duration::from_millis(5);
const LONGEST_GATHER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum KubernetesMode {
    /// Read each cluster that answers, and name those that do not
    #[default]
    Auto,
    /// The same, but a cluster that cannot be read makes the exit code 2
    Require,
    /// Do not look at nodes or pods
    Off,
}

/// The clusters in which every pod is read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum PodsOf {
    #[default]
    None,
    One(ClusterId),
    All,
}

/// What the operator has asked for.
#[derive(Clone, Default)]
struct Orders {
    pods_of: PodsOf,
    refreshes: u64,
}

type Snapshots = Vec<Arc<Snapshot>>;

/// Reading stops when this is dropped.
pub struct ClusterLayer {
    orders: watch::Sender<Orders>,
    _task: JoinSet<()>,
}

impl ClusterLayer {
    /// `only` is from `--cluster`, and empty for all.
    pub fn start(
        poller: Arc<Poller>,
        snapshots: watch::Receiver<Snapshots>,
        mode: KubernetesMode,
        only: Vec<String>,
    ) -> (Self, watch::Receiver<Snapshots>) {
        Overlay::new(poller, mode, only, GREETING_TIMEOUT).spawn(snapshots)
    }

    pub fn follow_pods(&self, pods_of: PodsOf) {
        self.orders.send_modify(|orders| orders.pods_of = pods_of);
    }

    /// Tries the unreachable clusters again, and lists whatever is not watched.
    pub fn refresh(&self) {
        self.orders.send_modify(|orders| orders.refreshes += 1);
    }
}

/// One complete read of every target and its clusters. `on_progress` sees each partial one.
pub async fn read_with_clusters(
    connector: Connector,
    targets: Vec<Target>,
    options: PollOptions,
    mode: KubernetesMode,
    pods_of: PodsOf,
    on_progress: impl Fn(&[Arc<Snapshot>]),
) -> Snapshots {
    let only = options.clusters.clone();
    let (poller, polled) = Poller::start_once(connector, targets, options);
    let (layer, mut snapshots) = Overlay::new(Arc::new(poller), mode, only, CONNECT_ONCE).spawn(polled);
    layer.follow_pods(pods_of.clone());
    let is_read = |snapshot: &Arc<Snapshot>| {
        let mut clusters = snapshot.kubernetes.iter();
        snapshot.complete && clusters.all(|it| it.complete && !(pods_of.includes(&it.id) && it.pods.is_pending()))
    };
    let is_complete = |all: &Snapshots| {
        on_progress(all);
        all.iter().all(is_read)
    };
    let complete = snapshots.wait_for(is_complete).await;
    complete.map(|all| all.clone()).unwrap_or_default()
}

impl PodsOf {
    fn includes(&self, cluster: &ClusterId) -> bool {
        match self {
            Self::None => false,
            Self::One(one) => one == cluster,
            Self::All => true,
        }
    }
}

struct Overlay {
    poller: Arc<Poller>,
    mode: KubernetesMode,
    only: Vec<String>,
    connect_within: Duration,
    feeds: HashMap<Source, Feed>,
    /// Rung by the feeds.
    changed: Arc<Notify>,
    joined: HashMap<ClusterId, Joined>,
    /// By account and region.
    regions: HashMap<(String, String), RegionPools>,
    refreshes: u64,
}

impl Overlay {
    fn new(poller: Arc<Poller>, mode: KubernetesMode, only: Vec<String>, connect_within: Duration) -> Self {
        Self {
            poller,
            mode,
            only,
            connect_within,
            feeds: HashMap::new(),
            changed: Arc::default(),
            joined: HashMap::new(),
            regions: HashMap::new(),
            refreshes: 0,
        }
    }

    fn spawn(mut self, mut polled: watch::Receiver<Snapshots>) -> (ClusterLayer, watch::Receiver<Snapshots>) {
        let (orders, mut ordered) = watch::channel(Orders::default());
        let first = polled.borrow_and_update().clone();
        let (sender, snapshots) = watch::channel(self.lay_over(&first, &Orders::default()));
        let mut task = JoinSet::new();
        task.spawn(async move {
            loop {
                let gather = (GATHER_PER_CLUSTER * self.joined.len() as u32).min(LONGEST_GATHER);
                tokio::select! {
                    changed = polled.changed() => if changed.is_err() { return },
                    changed = ordered.changed() => if changed.is_err() { return },
                    () = async { self.changed.notified().await; tokio::time::sleep(gather).await } => {}
                }
                let (latest, orders) = (polled.borrow_and_update().clone(), ordered.borrow_and_update().clone());
                sender.send_replace(self.lay_over(&latest, &orders));
            }
        });
        (ClusterLayer { orders, _task: task }, snapshots)
    }

    fn lay_over(&mut self, polled: &[Arc<Snapshot>], orders: &Orders) -> Snapshots {
        let mut earlier = std::mem::take(&mut self.joined);
        let (mut in_use, mut with_pods) = (HashSet::new(), HashSet::new());
        let mut snapshots = Vec::new();
        for snapshot in polled {
            let (mut kubernetes, mut groups, mut catalogue) = (Vec::new(), Vec::new(), None);
            for (id, own) in self.clusters_in(snapshot) {
                let mut inputs = Inputs::new(own, snapshot);
                if let Some(source) = self.read(&id, snapshot, polled, &mut inputs) {
                    if orders.pods_of.includes(&id) {
                        with_pods.insert(source.clone());
                    }
                    in_use.insert(source);
                }
                if let Some(aws) = self.poller.clients_of(snapshot) {
                    let region = self.regions.entry((id.account.clone(), id.region.clone()));
                    let region = region.or_insert_with(|| RegionPools::new(aws, self.changed.clone()));
                    inputs.add_pools(&id, region, earlier.get(&id));
                    catalogue = region.catalogue();
                }
                let joined = Joined::after(earlier.remove(&id), &id, inputs, Timestamp::now());
                kubernetes.push(joined.cluster.clone());
                groups.extend(joined.groups.iter().cloned());
                self.joined.insert(id, joined);
            }
            let catalogue = catalogue.unwrap_or_else(|| snapshot.catalogue.clone());
            snapshots.push(Arc::new(Snapshot { groups, kubernetes, catalogue, ..Snapshot::clone(snapshot) }));
        }
        let is_refresh = std::mem::replace(&mut self.refreshes, orders.refreshes) != orders.refreshes;
        for region in self.regions.values_mut() {
            region.stop_unneeded();
            if is_refresh {
                region.refresh();
            }
        }
        self.feeds.retain(|source, _| in_use.contains(source));
        for (source, feed) in &self.feeds {
            feed.order(with_pods.contains(source), orders.refreshes);
        }
        snapshots
    }

    /// The clusters in view, each with its groups. One may have no group, and a group's cluster may not be listed yet.
    fn clusters_in(&self, snapshot: &Snapshot) -> BTreeMap<ClusterId, Vec<Arc<Group>>> {
        let mut clusters: BTreeMap<ClusterId, Vec<Arc<Group>>> = BTreeMap::new();
        for own in snapshot.groups.chunk_by(|a, b| a.id.cluster == b.id.cluster) {
            clusters.entry(own[0].id.cluster_id()).or_default().extend_from_slice(own);
        }
        let Some(identity) = &snapshot.identity else { return clusters };
        for name in snapshot.clusters.iter().filter(|name| self.only.is_empty() || self.only.contains(name)) {
            let (account, region) = (identity.account.clone(), snapshot.region.clone());
            clusters.entry(ClusterId { account, region, name: name.clone() }).or_default();
        }
        clusters
    }

    /// Gives `inputs` the cluster's latest state, starting to read it if need be. Returns where that comes from.
    fn read(
        &mut self,
        id: &ClusterId,
        snapshot: &Snapshot,
        all: &[Arc<Snapshot>],
        inputs: &mut Inputs,
    ) -> Option<Source> {
        if self.mode == KubernetesMode::Off {
            inputs.usable = KubeReading::failed("--kubernetes is off", None);
            return None;
        }
        let Some(aws) = self.poller.clients_of(snapshot) else {
            inputs.usable = KubeReading::failed("AWS could not be reached", None);
            return None;
        };
        let source = match aws.access().context_for(&id.name) {
            Some(context) => Source::Context(context.clone()),
            None => Source::Eks(id.clone()),
        };
        let start = || Feed::start(aws.clone(), id.name.clone(), self.connect_within, self.changed.clone());
        let state = self.feeds.entry(source.clone()).or_insert_with(start).state();
        inputs.usable = match (&source, state.nodes.value()) {
            (Source::Context(name), Some(nodes)) => {
                let named = aws.access().cluster_contexts.contains_key(&id.name);
                context::verify(name, named, nodes, id, all)
            }
            _ => KubeReading::Read(()),
        };
        inputs.state = Some(state);
        Some(source)
    }
}
