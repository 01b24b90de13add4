//! Keeps a snapshot of each account and region up to date. Each has a task of its own, so none delays another.

mod groups;
mod listing;
mod lookups;
mod pass;
mod region;
mod schedule;
mod spread;
mod templates;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{broadcast, watch};
use tokio::task::JoinSet;

use crate::aws::{Aws, Connector, Target};
use crate::fleet::{AwsError, GroupId, Snapshot, TypeList};

#[derive(Clone, Debug)]
pub struct PollOptions {
    pub interval: Duration,
    /// Empty for all.
    pub clusters: Vec<String>,
    pub all_regions: bool,
    /// Types to look up in EC2 although no group may list them: those of `--expect`.
    pub expected_types: TypeList,
}

/// What the operator is looking at.
#[derive(Clone, Debug, Default, PartialEq)]
struct Focus {
    selected: Option<GroupId>,
    visible: Vec<GroupId>,
}

#[derive(Clone, Debug)]
enum Order {
    Refresh,
    Reread(GroupId),
}

/// A target's place among the snapshots: its index, then its region's under `--all-regions`.
type Slot = (usize, usize);

/// A slot's latest snapshot, and its clients once it has connected.
type Published = (Arc<Snapshot>, Option<Aws>);

/// What the tasks share with each other and with the [`Poller`].
struct Shared {
    connector: Connector,
    options: PollOptions,
    focus: watch::Sender<Focus>,
    orders: broadcast::Sender<Order>,
    slots: Mutex<BTreeMap<Slot, Published>>,
    snapshots: watch::Sender<Vec<Arc<Snapshot>>>,
}

impl Shared {
    fn publish(&self, entries: impl IntoIterator<Item = (Slot, Snapshot, Option<Aws>)>) {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.extend(entries.into_iter().map(|(slot, snapshot, aws)| (slot, (Arc::new(snapshot), aws))));
        // Two profiles for one account and region would show every group twice.
        let mut seen = HashSet::new();
        let snapshots = slots.values().map(|(snapshot, _)| snapshot).filter(|snapshot| {
            snapshot.identity.as_ref().is_none_or(|identity| seen.insert((&identity.account, &snapshot.region)))
        });
        self.snapshots.send_replace(snapshots.cloned().collect());
    }

    fn blank(&self, target: &Target) -> Snapshot {
        let region = target.region.clone().unwrap_or_default();
        Snapshot { profile: self.connector.profile_name(target), region, ..Snapshot::default() }
    }

    /// Tries until it works, showing each failure in the target's slot.
    async fn persist<T, F>(&self, slot: Slot, target: &Target, attempt: impl Fn() -> F) -> T
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let mut orders = self.orders.subscribe();
        loop {
            match attempt().await {
                Ok(value) => return value,
                Err(error) => {
                    self.publish([(slot, Snapshot { errors: vec![error], complete: true, ..self.blank(target) }, None)])
                }
            }
            let _ = tokio::time::timeout(self.options.interval, orders.recv()).await;
        }
    }

    async fn watch_target(self: Arc<Self>, index: usize, target: Target) {
        let targets = if self.options.all_regions {
            self.persist((index, 0), &target, || self.connector.in_every_region(&target)).await
        } else {
            vec![target.clone()]
        };
        let slots = || targets.iter().enumerate().map(|(place, target)| ((index, place), target));
        self.publish(slots().map(|(slot, target)| (slot, self.blank(target), None)));
        if targets.is_empty() {
            self.publish([((index, 0), Snapshot { complete: true, ..self.blank(&target) }, None)]);
        }
        let mut regions = JoinSet::new();
        for (slot, target) in slots() {
            let (shared, target) = (self.clone(), target.clone());
            regions.spawn(async move {
                let aws = shared.persist(slot, &target, || shared.connector.connect(&target)).await;
                region::watch(shared, slot, aws).await;
            });
        }
        regions.join_all().await;
    }
}

/// Polling stops when this is dropped.
pub struct Poller {
    shared: Arc<Shared>,
    _tasks: JoinSet<()>,
}

impl Poller {
    /// Returns at once, with a pending snapshot for each target.
    pub fn start(
        connector: Connector,
        targets: Vec<Target>,
        options: PollOptions,
    ) -> (Self, watch::Receiver<Vec<Arc<Snapshot>>>) {
        let (snapshots, receiver) = watch::channel(Vec::new());
        let (focus, orders) = (watch::Sender::default(), broadcast::Sender::new(64));
        connector.allow_mfa_again();
        let shared = Arc::new(Shared { connector, options, focus, orders, slots: Mutex::default(), snapshots });
        shared.publish(targets.iter().enumerate().map(|(index, target)| ((index, 0), shared.blank(target), None)));
        let tasks =
            targets.into_iter().enumerate().map(|(index, target)| shared.clone().watch_target(index, target)).collect();
        (Self { shared, _tasks: tasks }, receiver)
    }

    /// The same, for one poll.
    pub fn start_once(
        connector: Connector,
        targets: Vec<Target>,
        options: PollOptions,
    ) -> (Self, watch::Receiver<Vec<Arc<Snapshot>>>) {
        Self::start(connector, targets, PollOptions { interval: Duration::from_secs(86_400), ..options })
    }

    /// Polls now, and rereads the visible groups in full.
    pub fn refresh(&self) {
        self.shared.connector.allow_mfa_again();
        let _ = self.shared.orders.send(Order::Refresh);
    }

    /// Visible groups are described first, and the selected one gets its activities, instances and past.
    pub fn focus(&self, selected: Option<GroupId>, visible: Vec<GroupId>) {
        let focus = Focus { selected, visible };
        self.shared.focus.send_if_modified(|held| *held != focus && std::mem::replace(held, focus) != *held);
    }

    /// Reads one group again now, as after a change.
    pub fn reread(&self, id: &GroupId) {
        let _ = self.shared.orders.send(Order::Reread(id.clone()));
    }

    /// The clients that read this snapshot.
    pub fn clients_of(&self, of: &Snapshot) -> Option<Aws> {
        let slots = self.shared.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.values().find(|(it, _)| (&it.profile, &it.region) == (&of.profile, &of.region))?.1.clone()
    }

    /// The clients that read this group.
    pub fn aws(&self, id: &GroupId) -> Option<Aws> {
        let slots = self.shared.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.values().find(|(snapshot, _)| snapshot.holds(id)).and_then(|(_, aws)| aws.clone())
    }
}

/// One complete read of every target, without their clusters.
pub async fn read_once(connector: Connector, targets: Vec<Target>, options: PollOptions) -> Vec<Arc<Snapshot>> {
    let (_poller, mut snapshots) = Poller::start_once(connector, targets, options);
    let complete = snapshots.wait_for(|all| all.iter().all(|snapshot| snapshot.complete)).await;
    complete.map(|all| all.clone()).unwrap_or_default()
}
