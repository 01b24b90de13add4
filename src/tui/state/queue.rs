//! The queue that this dashboard is running, or ran last.

use std::sync::Arc;

use super::{App, Followed};
use crate::change::Plan;
use crate::declared::SourceChange;
use crate::fleet::GroupName;
use crate::journal::{Confirmation, Consent, Entry, Queue};
use crate::tui::message::Ticket;

pub struct LiveQueue {
    pub queue: Arc<Queue>,
    pub confirmation: Confirmation,
    pub consent: Consent,
    pub source: Option<SourceChange>,
    pub plans: Vec<Plan>,
    /// Of the plans' groups, as they were shown for the confirmation. A replacement would change them meanwhile.
    pub names: Vec<GroupName>,
    /// The runs of the plans that have started, in their order.
    pub runs: Vec<Ticket>,
    /// How many have finished. The next one is running, or is where the queue has stopped.
    pub done: usize,
    /// The groups that wait have been given up.
    pub dropped: bool,
    pub cursor: usize,
}

impl LiveQueue {
    pub fn is_over(&self) -> bool {
        self.dropped || self.done == self.plans.len()
    }

    pub fn patch(&self) -> Option<&str> {
        self.source.as_ref()?.diff.as_deref()
    }
}

impl App {
    /// The change that the queue is running, or has stopped at.
    pub fn queue_head(&self) -> Option<&Followed> {
        let live = self.queue.as_ref()?;
        self.run(*live.runs.get(live.done)?)
    }

    pub fn is_queue_running(&self) -> bool {
        self.queue_head().is_some_and(|run| run.running)
    }

    /// Whether the queue has stopped at a change that is over, so that only new plans can take it further.
    pub fn needs_new_plans(&self) -> bool {
        let can_go_on = |run: &Followed| run.running || run.entry.as_ref().is_some_and(Entry::is_unfinished);
        self.queue.as_ref().is_some_and(|live| !live.is_over()) && !self.queue_head().is_some_and(can_go_on)
    }

    /// The newest queue in the journal that has groups waiting, and that this dashboard did not run.
    pub fn leftover_queue(&self) -> Option<&Queue> {
        let history = &self.board.fleet.history;
        let is_ours = |queue: &Queue| self.queue.as_ref().is_some_and(|live| live.queue.id == queue.id);
        history.queues.iter().find(|queue| !is_ours(queue) && !queue.waiting(&history.entries).is_empty())
    }
}
