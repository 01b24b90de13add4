//! The loop of one account and region: when to poll, and the reads of single groups in between.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::inventory::Inventory;
use super::round::Poll;
use super::schedule::{Schedule, selected_depth};
use super::{Board, Command, Slot};
use crate::aws::Aws;
use crate::aws::read::Depth;
use crate::fleet::{Group, GroupId, Snapshot};

/// Scrolling past a group should cost no calls.
const SELECTION_SETTLES: Duration = Duration::from_millis(200);
pub struct Region {
    pub board: Arc<Board>,
    slot: Slot,
    pub aws: Aws,
    pub inventory: Inventory,
    pub schedule: Schedule,
    /// Everything but the groups and the catalogue.
    pub summary: Snapshot,
    pub poll: Option<Poll>,
    pub next_poll: Instant,
    pub refresh_asked: bool,
    /// Reads of single groups, outside any poll.
    rereads: JoinSet<Group>,
    pub selected: Option<GroupId>,
    selection_due: Option<Instant>,
    pub publish_due: Option<Instant>,
}

async fn at(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

pub async fn watch(board: Arc<Board>, slot: Slot, aws: Aws) {
    let (mut commands, mut focus) = (board.commands.subscribe(), board.focus.subscribe());
    focus.mark_changed();
    let (profile, name) = (aws.profile().map(str::to_owned), aws.region().to_owned());
    let mut region = Region {
        inventory: Inventory {
            region: name.clone(),
            place_flags: aws.place_flags(),
            only: board.options.clusters.clone(),
            ..Inventory::default()
        },
        summary: Snapshot { profile, region: name, ..Snapshot::default() },
        board,
        slot,
        aws,
        schedule: Schedule::default(),
        poll: None,
        next_poll: Instant::now(),
        refresh_asked: false,
        rereads: JoinSet::new(),
        selected: None,
        selection_due: None,
        publish_due: None,
    };
    region.publish();
    loop {
        let next_poll = region.poll.is_none().then_some(region.next_poll);
        tokio::select! {
            () = at(next_poll) => region.begin(),
            Some(reply) = async { region.poll.as_mut()?.next_reply().await } => region.take(reply),
            Some(Ok(group)) = region.rereads.join_next() => {
                region.inventory.completed(group);
                region.publish();
            }
            Ok(command) = commands.recv() => region.obey(command),
            Ok(()) = focus.changed() => region.select(focus.borrow_and_update().selected.clone()),
            () = at(region.selection_due) => region.read_selection(),
            () = at(region.publish_due) => region.publish(),
        }
    }
}

impl Region {
    pub fn publish(&mut self) {
        self.publish_due = None;
        let groups = self.inventory.groups.values().cloned().collect();
        let snapshot = Snapshot { groups, catalogue: self.aws.catalogue_cache().current(), ..self.summary.clone() };
        self.board.publish([(self.slot, snapshot, Some(self.aws.clone()))]);
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Reread(id) if self.inventory.find(&id).is_some() => self.reread(&id, Depth::Past),
            Command::Reread(id) if !self.summary.holds(&id) => {}
            Command::Refresh | Command::Reread(_) => (self.refresh_asked, self.next_poll) = (true, Instant::now()),
        }
    }

    fn select(&mut self, selected: Option<GroupId>) {
        if selected != self.selected {
            self.selected = selected;
            self.selection_due = Some(Instant::now() + SELECTION_SETTLES);
        }
        if let Some(mut poll) = self.poll.take() {
            self.prioritise(&mut poll);
            self.poll = Some(poll);
        }
    }

    fn read_selection(&mut self) {
        self.selection_due = None;
        let Some(group) = self.selected.as_ref().and_then(|id| self.inventory.find(id)) else { return };
        let (now, depth) = (Timestamp::now(), selected_depth(group, Timestamp::now()));
        let fresh = |at: Timestamp| now.duration_since(at).unsigned_abs() <= self.board.options.interval;
        if depth == Depth::Past || !group.instance_facts.tried_at().is_some_and(fresh) {
            self.reread(&group.id.clone(), depth);
        }
    }

    fn reread(&mut self, id: &GroupId, depth: Depth) {
        let Some(group) = self.inventory.find(id) else { return };
        let (aws, mut group) = (self.aws.clone(), Group::clone(group));
        self.rereads.spawn(async move {
            aws.read_again(&mut group, depth).await;
            group
        });
    }
}
