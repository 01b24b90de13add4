//! A cluster kept in view: its nodes, its unschedulable pods, Cluster Autoscaler's status, its pools and, on request,
//! all its pods.

mod autoscaler;
mod placement;
mod probe;
mod reduce;
mod topology;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use k8s_openapi::api::core::v1 as core;
use kube::Api;

pub use self::autoscaler::AutoscalerStatus;
pub use self::placement::NodeTemplate;
pub use self::reduce::LiveNode;
use self::reduce::{NodeParts, UnschedulablePod};
use self::topology::Neighbour;
use super::client::Kube;
use super::convert;
use super::error::{KubeCause, KubeError};
use super::pools::{LivePools, PoolObjects};
use super::selector::NodeRule;
use super::view::{Pod, Volumes};
use super::watch::{Freshness, Watch, WatchOptions};
use crate::fleet::{KubePod, KubeReading, NodePods};

const UNSCHEDULED: &str = "spec.nodeName=,status.phase=Pending";
pub(super) const ON_A_NODE: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
/// In any namespace. A role can grant just this name.
const AUTOSCALER_STATUS: &str = "metadata.name=cluster-autoscaler-status";

pub struct LiveCluster {
    kube: Kube,
    nodes: Watch<LiveNode>,
    unschedulable: Watch<UnschedulablePod>,
    autoscaler: Watch<AutoscalerStatus>,
    /// Started when an unschedulable pod has a claim, since its volume may tie it to a zone.
    volumes: Option<Watch<((String, String), NodeRule)>>,
    /// Started when a pod is unschedulable, since they take their share of any new node.
    daemons: Option<Watch<Pod>>,
    /// For each namespace in which a pending pod has rules about other pods.
    neighbours: HashMap<String, Watch<Neighbour>>,
    pods: Option<Watch<KubePod>>,
    pools: LivePools,
}

/// A [`LiveCluster`] at one moment.
#[derive(Default)]
pub struct ClusterState {
    pub nodes: KubeReading<Vec<Arc<LiveNode>>>,
    unschedulable: KubeReading<Vec<Arc<UnschedulablePod>>>,
    /// `None` when they could not be read.
    volumes: Option<Volumes>,
    /// Empty when they could not be read.
    daemons: Vec<Arc<Pod>>,
    /// By namespace.
    neighbours: HashMap<String, KubeReading<Vec<Arc<Neighbour>>>>,
    pub autoscalers: KubeReading<Vec<Arc<AutoscalerStatus>>>,
    pub pods: KubeReading<Arc<HashMap<String, Arc<NodePods>>>>,
    pub pools: KubeReading<Arc<PoolObjects>>,
    /// Whether their events, or what holds their nodes, are still being read.
    pools_are_partial: bool,
    /// Whether `watch` is denied.
    pub polled: bool,
}

impl ClusterState {
    pub fn failed(error: KubeError) -> Self {
        Self { nodes: KubeReading::failed(error.message, error.fix), ..Self::default() }
    }

    /// Whether everything but the pods has been read or has failed.
    pub fn is_complete(&self) -> bool {
        match self.nodes {
            KubeReading::Pending => false,
            KubeReading::Failed(_) => true,
            KubeReading::Read(_) => {
                let awaits_pools = self.pools.is_pending() || self.pools_are_partial;
                !self.unschedulable.is_pending() && !self.autoscalers.is_pending() && !awaits_pools
            }
        }
    }
}

pub(super) fn selecting(fields: &'static str) -> WatchOptions {
    WatchOptions { fields: Some(fields), ..WatchOptions::default() }
}

pub(super) async fn if_started<T>(watch: &mut Option<Watch<T>>) {
    match watch {
        Some(watch) => watch.changed().await,
        None => std::future::pending().await,
    }
}

impl LiveCluster {
    pub fn start(kube: Kube) -> Self {
        let parts = NodeParts::default();
        // A node is large until it has been reduced, and every cluster's are listed at once.
        let in_small_pages = WatchOptions { page_size: 100, ..WatchOptions::default() };
        Self {
            nodes: kube.watch(Api::all, in_small_pages, move |node| Some(reduce::node(node, &parts))),
            unschedulable: kube.watch(Api::all, selecting(UNSCHEDULED), reduce::unschedulable_pod),
            autoscaler: kube.watch(Api::all, selecting(AUTOSCALER_STATUS), |map| Some(AutoscalerStatus::read(&map))),
            volumes: None,
            daemons: None,
            neighbours: HashMap::new(),
            pods: None,
            pools: LivePools::start(kube.clone()),
            kube,
        }
    }

    pub fn follow_pods(&mut self, wanted: bool) {
        if !wanted {
            self.pods = None;
        } else if self.pods.is_none() {
            self.pods = Some(self.kube.watch(Api::all, selecting(ON_A_NODE), reduce::pod));
        }
    }

    /// Lists at once whatever is not being watched.
    pub fn refresh(&self) {
        self.nodes.refresh();
        self.unschedulable.refresh();
        self.autoscaler.refresh();
        self.pools.refresh();
        self.volumes.iter().for_each(Watch::refresh);
        self.daemons.iter().for_each(Watch::refresh);
        self.neighbours.values().for_each(Watch::refresh);
        self.pods.iter().for_each(Watch::refresh);
    }

    /// It is cancel safe.
    pub async fn changed(&mut self) {
        let mut neighbours: FuturesUnordered<_> = self.neighbours.values_mut().map(Watch::changed).collect();
        tokio::select! {
            Some(()) = neighbours.next() => {}
            () = if_started(&mut self.daemons) => {}
            () = self.nodes.changed() => {}
            () = self.unschedulable.changed() => {}
            () = self.autoscaler.changed() => {}
            () = self.pools.changed() => {}
            () = if_started(&mut self.volumes) => {}
            () = if_started(&mut self.pods) => {}
        }
    }

    pub fn state(&mut self) -> ClusterState {
        let mut unschedulable = reading(&self.unschedulable, "pods");
        let mut volumes = Some(Volumes::new());
        if unschedulable.value().is_some_and(|pods| pods.iter().any(|it| !it.pod.claims.is_empty())) {
            let start =
                || self.kube.watch(Api::<core::PersistentVolume>::all, WatchOptions::default(), convert::volume);
            match reading(self.volumes.get_or_insert_with(start), "persistentvolumes") {
                KubeReading::Pending => unschedulable = KubeReading::Pending,
                KubeReading::Failed(_) => volumes = None,
                KubeReading::Read(read) => volumes = Some(read.iter().map(|volume| (**volume).clone()).collect()),
            }
        }
        let waiting = unschedulable.value().map_or(&[][..], Vec::as_slice);
        let (daemons, neighbours) = (self.daemons(waiting), self.neighbours(waiting));
        if daemons.is_pending() || neighbours.values().any(KubeReading::is_pending) {
            unschedulable = KubeReading::Pending;
        }
        let nodes = reading(&self.nodes, "nodes");
        let (pools, pools_are_partial) = self.pools.state(nodes.value().map_or(&[], Vec::as_slice));
        ClusterState {
            nodes,
            pools,
            pools_are_partial,
            unschedulable,
            volumes,
            daemons: daemons.value().cloned().unwrap_or_default(),
            neighbours,
            autoscalers: reading(&self.autoscaler, "the ConfigMap cluster-autoscaler-status"),
            pods: match &self.pods {
                Some(pods) => reading(pods, "pods").map(|pods| Arc::new(by_node(pods))),
                None => KubeReading::Pending,
            },
            polled: self.nodes.latest().1 == Freshness::Listed,
        }
    }

    fn daemons(&mut self, waiting: &[Arc<UnschedulablePod>]) -> KubeReading<Vec<Arc<Pod>>> {
        if waiting.is_empty() {
            return KubeReading::Read(Vec::new());
        }
        let start = || self.kube.watch(Api::all, WatchOptions::default(), reduce::daemon_pod);
        reading(self.daemons.get_or_insert_with(start), "daemonsets")
    }

    fn neighbours(&mut self, waiting: &[Arc<UnschedulablePod>]) -> HashMap<String, KubeReading<Vec<Arc<Neighbour>>>> {
        let held = waiting.iter().filter(|it| it.topology.as_ref().is_some_and(|rules| !rules.is_empty()));
        let namespaces: HashSet<&String> = held.map(|it| &it.pod.namespace).collect();
        self.neighbours.retain(|namespace, _| namespaces.contains(namespace));
        for namespace in namespaces {
            let start =
                || self.kube.watch(|client| Api::namespaced(client, namespace), selecting(ON_A_NODE), Neighbour::read);
            self.neighbours.entry(namespace.clone()).or_insert_with(start);
        }
        self.neighbours.iter().map(|(namespace, watch)| (namespace.clone(), reading(watch, "pods"))).collect()
    }
}

pub(super) fn reading<T>(watch: &Watch<T>, what: &str) -> KubeReading<Vec<Arc<T>>> {
    match watch.latest() {
        (_, Freshness::Failed(error)) if error.cause == KubeCause::Denied => {
            KubeReading::failed(error.message, Some(format!("Grant list and watch on {what} in a ClusterRole.")))
        }
        (_, Freshness::Failed(error)) => KubeReading::failed(error.message, error.fix),
        (Some(objects), _) => KubeReading::Read(objects),
        (None, _) => KubeReading::Pending,
    }
}

fn by_node(pods: &[Arc<KubePod>]) -> HashMap<String, Arc<NodePods>> {
    let mut nodes: HashMap<&str, NodePods> = HashMap::new();
    for pod in pods {
        let node = nodes.entry(&pod.node).or_default();
        node.requested.add(pod.requests);
        node.pods.push(pod.clone());
    }
    nodes.into_iter().map(|(name, pods)| (name.to_owned(), Arc::new(pods))).collect()
}
