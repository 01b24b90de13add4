//! One poll, from its first calls to its last reply.
//!
//! A poll lists clusters, node groups and ASGs side by side: the ASG pages alone give every group's effective and
//! running layers. A group that is due is then described by EKS, and completed once its ASG is known. The first poll
//! publishes as replies arrive. A routine one publishes after the ASGs, and spreads its other calls over the interval.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::groups::Listings;
use super::listing::Listed;
use super::lookups::Asked;
use super::region::Region;
use super::schedule::{Visit, is_suspicious, selected_depth};
use super::spread::{Chore, Spread};
use crate::aws::{Aws, IN_FLIGHT_PER_SERVICE, Priority};
use crate::fleet::{Asg, AsgGroup, AwsError, GroupId, Manager, Nodegroup};
use crate::inventory::asg_group::{Depth, SharedReads, complete};

/// In the first poll, replies that arrive within this time share one snapshot.
const PUBLISH_EVERY: Duration = Duration::from_millis(50);
/// A snapshot costs work for every group, so that time grows by itself for each so many groups.
const GROUPS_PER_PUBLISH: usize = 300;
/// How long a routine poll holds back its listings for the reads of the groups that they made due.
const NEWS_WAITS: Duration = Duration::from_secs(2);

pub enum Reply {
    Listed(Listed),
    Described(GroupId, Box<Result<Option<Nodegroup>, AwsError>>, Timestamp),
    Completed(Box<AsgGroup>),
    Catalogue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    First,
    Routine,
    /// Asked for, or after a poll that failed.
    Prompt,
}

/// One poll in progress.
pub struct Poll {
    occasion: Occasion,
    pub at: Timestamp,
    pub began: Instant,
    jobs: JoinSet<Reply>,
    pub spread: Spread,
    pub listings: Listings,
    pub asg_listings_open: usize,
    /// Whether the listings have changed since they were applied to the groups.
    unapplied: bool,
    errors: Vec<AwsError>,
    pub identified: bool,
    /// Groups to read in full whether or not they look changed.
    pub chosen: HashSet<GroupId>,
    turns_given: bool,
    /// Every due group is here from when it is found due, and moves through the next two.
    due: HashSet<GroupId>,
    to_describe: Vec<GroupId>,
    awaiting_listings: Vec<GroupId>,
    describing: usize,
    reads: Arc<SharedReads>,
    pub asked: Asked,
}

impl Region {
    pub fn begin(&mut self) {
        let refresh = std::mem::take(&mut self.refresh_asked);
        let occasion = if !self.summary.complete {
            Occasion::First
        } else if refresh || !self.summary.errors.is_empty() {
            Occasion::Prompt
        } else {
            Occasion::Routine
        };
        self.polls_begun += 1;
        let mut poll = Poll::new(occasion, self.shared.options.interval);
        if refresh {
            poll.chosen.extend(self.shared.focus.borrow().visible.iter().cloned());
        }
        poll.chosen.extend(self.selected.clone());
        poll.ask_about(&self.aws, self.shared.options.expected_types.clone());
        self.begin_listings(&mut poll, refresh);
        self.poll = Some(poll);
    }

    pub fn take(&mut self, reply: Reply) {
        let Some(mut poll) = self.poll.take() else { return };
        match reply {
            Reply::Listed(listed) => {
                let is_news = self.take_listing(&mut poll, listed);
                poll.unapplied |= is_news;
            }
            Reply::Described(id, read, at) => {
                poll.describing -= 1;
                if let Ok(None) = *read {
                    poll.listings.forget(&id);
                }
                self.inventory.described(&id, *read, at);
                self.complete_or_wait(&mut poll, id);
            }
            Reply::Completed(group) => {
                let visit = Visit { poll: self.polls_begun, asg: group.asg.value().cloned().flatten() };
                self.schedule.visits.insert(group.id.clone(), visit);
                self.inventory.completed(*group);
            }
            Reply::Catalogue => {}
        }
        self.poll = Some(poll);
        self.step();
    }

    /// Starts whatever can start now, and ends the poll when nothing is left.
    pub fn step(&mut self) {
        let Some(mut poll) = self.poll.take() else { return };
        // Applying looks at every group, so it waits unless the descriptions would run dry.
        let needs_groups = poll.occasion == Occasion::First && poll.to_describe.len() < IN_FLIGHT_PER_SERVICE;
        if poll.unapplied && (needs_groups || poll.listings.asgs_ended.is_some() || poll.jobs.is_empty()) {
            self.find_due(&mut poll);
        }
        while let Some(chore) = poll.spread.take_due(Instant::now()) {
            match chore {
                Chore::ListNodegroups(cluster) => self.list_nodegroups(&mut poll, cluster),
                Chore::Read(id) => self.read_in_full(&mut poll, id),
            }
        }
        self.describe_more(&mut poll);
        if poll.is_done() {
            self.find_due(&mut poll);
            self.describe_more(&mut poll);
            self.look_up(&mut poll);
        }
        if poll.is_done() {
            return self.finish(poll);
        }
        match poll.occasion {
            Occasion::First => {
                let wait = PUBLISH_EVERY.mul_f64((self.inventory.groups.len() / GROUPS_PER_PUBLISH).max(1) as f64);
                self.publish_due.get_or_insert_with(|| Instant::now() + wait);
            }
            _ if poll.jobs.is_empty() && self.publish_due.is_some() => self.publish_due = Some(Instant::now()),
            _ if poll.to_describe.len() > IN_FLIGHT_PER_SERVICE && self.aws.is_throttled() => self.publish_soon(),
            _ => {}
        }
        self.poll = Some(poll);
    }

    fn publish_soon(&mut self) {
        self.publish_due.get_or_insert_with(|| Instant::now() + NEWS_WAITS);
    }

    /// Publishes in the middle of a poll.
    pub fn publish_progress(&mut self) {
        if let Some(mut poll) = self.poll.take() {
            if poll.unapplied {
                self.find_due(&mut poll);
                self.describe_more(&mut poll);
            }
            let is_listed = poll.listings.asgs_ended.is_some() && poll.listings.clusters.is_some();
            if poll.occasion == Occasion::Routine && is_listed && poll.errors.is_empty() {
                self.summary.read_at = Some(poll.at);
            }
            self.poll = Some(poll);
        }
        self.publish();
    }

    /// Applies the listings so far, and queues the groups that they make due.
    fn find_due(&mut self, poll: &mut Poll) {
        if !poll.identified {
            return;
        }
        poll.unapplied = false;
        self.inventory.reconcile(&poll.listings, poll.at);
        if poll.occasion == Occasion::Routine {
            self.publish_soon();
        }
        // When nothing can be listed, the stale marks from the listings say it all.
        let nothing_listed = poll.listings.clusters.is_none() && matches!(poll.listings.asgs_ended, Some(Err(_)));
        let bad_login = poll.errors.iter().any(AwsError::affects_every_call) && poll.listings.asgs.is_empty();
        let is_listed = poll.listings.asgs_ended.is_some() && poll.listings.recent.is_some();
        if poll.occasion != Occasion::First && (nothing_listed || bad_login || !is_listed) {
            return;
        }
        let due = self.inventory.groups.iter().filter(|(id, group)| {
            let vanished = || poll.listings.asgs_ended.is_some() && group.asg.is_older_than(poll.at);
            !poll.due.contains(id) && (poll.chosen.contains(id) || self.schedule.is_urgent(id, group) || vanished())
        });
        for id in due.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.read_in_full(poll, id);
        }
        if is_listed && !poll.turns_given {
            poll.turns_given = true;
            let turns = self.schedule.turns(&self.inventory, |id| poll.due.contains(id));
            poll.spread.add(turns.into_iter().map(Chore::Read));
        }
        for id in std::mem::take(&mut poll.awaiting_listings) {
            self.complete_or_wait(poll, id);
        }
        self.prioritise(poll);
    }

    fn read_in_full(&self, poll: &mut Poll, id: GroupId) {
        let Some(group) = self.inventory.groups.get(&id) else { return };
        if poll.due.insert(id.clone()) {
            match group.manager {
                Manager::Eks(_) => poll.to_describe.push(id),
                Manager::Operator => self.complete_or_wait(poll, id),
            }
        }
    }

    /// The queue is taken from its end.
    pub fn prioritise(&self, poll: &mut Poll) {
        let visible: HashSet<GroupId> = self.shared.focus.borrow().visible.iter().cloned().collect();
        poll.to_describe.sort_by_cached_key(|id| {
            (visible.contains(id), self.inventory.groups.get(id).is_some_and(|it| is_suspicious(it)))
        });
    }

    fn client_for(&self, id: &GroupId) -> Aws {
        let on_screen = self.shared.focus.borrow().visible.contains(id);
        self.aws.at(if on_screen { Priority::OnScreen } else { Priority::Background })
    }

    fn describe_more(&self, poll: &mut Poll) {
        while poll.describing < IN_FLIGHT_PER_SERVICE
            && let Some(id) = poll.to_describe.pop()
        {
            poll.describing += 1;
            let aws = self.client_for(&id);
            poll.spawn(async move {
                let (at, read) = (Timestamp::now(), aws.nodegroup(&id.cluster, &id.name).await);
                Reply::Described(id, Box::new(read), at)
            });
        }
    }

    pub fn complete_or_wait(&self, poll: &mut Poll, id: GroupId) {
        let Some(group) = self.inventory.groups.get(&id) else { return };
        let listed = !group.asg.is_older_than(poll.at);
        let lacks_asg = !listed && (poll.listings.asgs_ended.is_none() || poll.unapplied);
        // The region's activities will probably say why it is short, and save a call.
        let lacks_activities =
            group.asg().is_some_and(Asg::is_short) && (poll.listings.recent.is_none() || poll.unapplied);
        if lacks_asg || lacks_activities {
            return poll.awaiting_listings.push(id);
        }
        let (aws, mut group, shared) = (self.client_for(&id), AsgGroup::clone(group), poll.reads.clone());
        let depth =
            if self.selected.as_ref() == Some(&group.id) { selected_depth(&group, poll.at) } else { Depth::Rules };
        if !listed {
            // The listing ended without its ASG, so `complete` asks for it by name.
            group.asg = Default::default();
        }
        poll.spawn(async move {
            complete(&aws, &mut group, depth, &shared).await;
            Reply::Completed(Box::new(group))
        });
    }

    fn finish(&mut self, mut poll: Poll) {
        // One cause that stops every call is said once, not once for each service.
        if let Some(error) = poll.errors.iter().filter(|error| error.affects_every_call()).min() {
            poll.errors = vec![error.clone()];
        }
        poll.errors.sort();
        poll.errors.dedup();
        // A poll that overran still leaves the account some rest.
        let (now, interval) = (Instant::now(), self.shared.options.interval);
        let next_poll = (poll.began + interval).max(now + interval / 4);
        let slowed = poll.occasion != Occasion::First && now > poll.began + interval && self.aws.is_throttled();
        self.summary.slowed_to = if slowed { Some(next_poll - poll.began) } else { None };
        self.next_poll = if self.refresh_asked { now } else { next_poll };
        if poll.errors.is_empty() {
            self.summary.read_at = Some(poll.at);
        }
        self.remembered.nodegroups = poll.listings.nodegroups;
        self.remembered.asgs = poll.listings.asgs;
        self.stall = None;
        self.summary.errors = poll.errors;
        self.summary.complete = true;
        self.publish();
    }
}

impl Poll {
    fn new(occasion: Occasion, interval: Duration) -> Self {
        let began = Instant::now();
        // The last third is left for the last replies.
        let spread_over = if occasion == Occasion::Routine { interval * 2 / 3 } else { Duration::ZERO };
        Self {
            occasion,
            at: Timestamp::now(),
            began,
            jobs: JoinSet::new(),
            spread: Spread::over(spread_over, began),
            listings: Listings::default(),
            asg_listings_open: 0,
            unapplied: false,
            errors: Vec::new(),
            identified: false,
            chosen: HashSet::new(),
            turns_given: false,
            due: HashSet::new(),
            to_describe: Vec::new(),
            awaiting_listings: Vec::new(),
            describing: 0,
            reads: Arc::default(),
            asked: Asked::default(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.jobs.is_empty() && self.spread.next_at().is_none()
    }

    pub async fn next_reply(&mut self) -> Option<Reply> {
        match self.jobs.join_next().await? {
            // A poll that went on without the job would never be whole.
            Err(failure) if failure.is_panic() => std::panic::resume_unwind(failure.into_panic()),
            reply => reply.ok(),
        }
    }

    pub fn spawn(&mut self, job: impl Future<Output = Reply> + Send + 'static) {
        self.jobs.spawn(Box::pin(job));
    }

    /// Keeps a listing's error for the snapshot, and ends the poll sooner so that it shows.
    pub fn note(&mut self, error: AwsError) {
        self.errors.push(error);
        self.spread.hurry();
    }
}
