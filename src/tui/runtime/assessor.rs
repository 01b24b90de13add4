//! Turns snapshots, declared files and the journal into boards, on a thread that no key waits for.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::services::Outbox;
use crate::declared::{Declarations, Sources};
use crate::fleet::Snapshot;
use crate::journal::{History, Journal};
use crate::service::{AcceptFile, Accepted};
use crate::tui::board::Board;
use crate::tui::message::{Message, Ticket};

/// How often the declared files are looked at.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// How often the journal is read for what other processes have written.
const JOURNAL_EVERY: Duration = Duration::from_secs(20);
/// The first read publishes snapshots far faster than anyone can read them.
const SHORTEST_GAP: Duration = Duration::from_millis(60);

pub struct Assessor {
    sources: Sources,
    accept_file: AcceptFile,
    accepted: Arc<Accepted>,
    journal: Journal,
    clusters: Vec<String>,
    declarations: Option<Declarations>,
    history: Arc<History>,
    board: Arc<Board>,
    /// Earlier boards, kept until the screen has let go of them so that no key waits while one is freed.
    retired: Vec<Arc<Board>>,
}

/// What has come up since the last board.
struct Inputs {
    snapshots: Vec<Arc<Snapshot>>,
    new_snapshots: bool,
    look_at_files: bool,
    read_journal: bool,
}

impl Assessor {
    pub fn new(sources: Sources, accept_file: AcceptFile, journal: Journal, clusters: Vec<String>) -> Self {
        Self {
            sources,
            accept_file,
            accepted: Arc::default(),
            journal,
            clusters,
            declarations: None,
            history: Arc::default(),
            board: Arc::default(),
            retired: Vec::new(),
        }
    }

    /// Runs until the poller is dropped. `nudge` says that we have just written one of its files.
    pub async fn run(
        mut self,
        ticket: Ticket,
        mut snapshots: watch::Receiver<Vec<Arc<Snapshot>>>,
        nudge: Arc<Notify>,
        outbox: Outbox,
    ) {
        let (mut look_at, mut journal_at) = (Instant::now(), Instant::now());
        loop {
            let started = Instant::now();
            let (look_at_files, read_journal) = (started >= look_at, started >= journal_at);
            let latest = snapshots.borrow_and_update().clone();
            let shown = &self.board.fleet.snapshots;
            let same = latest.len() == shown.len() && latest.iter().zip(shown).all(|(a, b)| Arc::ptr_eq(a, b));
            let inputs = Inputs { snapshots: latest, new_snapshots: !same, look_at_files, read_journal };
            let work = tokio::task::spawn_blocking(move || (self.assess(inputs), self));
            let Ok((board, assessor)) = work.await else { return };
            self = assessor;
            if let Some(board) = board {
                outbox.post(Message::Board(ticket, board));
            }
            if look_at_files {
                look_at = Instant::now() + LOOK_EVERY;
            }
            if read_journal {
                journal_at = Instant::now() + JOURNAL_EVERY;
            }
            // A large fleet takes longer to assess, and leaves the reading that much more of the processor.
            tokio::time::sleep(started.elapsed().clamp(SHORTEST_GAP, LOOK_EVERY)).await;
            tokio::select! {
                biased;
                () = nudge.notified() => (look_at, journal_at) = (Instant::now(), Instant::now()),
                changed = snapshots.changed() => if changed.is_err() { return },
                () = tokio::time::sleep_until(look_at) => {}
            }
        }
    }

    /// The next board, unless nothing behind it has changed. No group is judged before the files are read.
    fn assess(&mut self, inputs: Inputs) -> Option<Arc<Board>> {
        self.retired.retain(|board| Arc::strong_count(board) > 1);
        if inputs.look_at_files && self.declarations.as_ref().is_some_and(Declarations::is_outdated) {
            self.declarations = None;
        }
        let mut changed = inputs.new_snapshots || self.declarations.is_none();
        let declarations = self.declarations.get_or_insert_with(|| Declarations::load(&self.sources));
        if inputs.look_at_files {
            let accepted = self.accept_file.load();
            if accepted != *self.accepted {
                (self.accepted, changed) = (Arc::new(accepted), true);
            }
        }
        if inputs.read_journal {
            let history = self.journal.read();
            if history != *self.history {
                (self.history, changed) = (Arc::new(history), true);
            }
        }
        if !changed {
            return None;
        }
        let now = Timestamp::now();
        let (history, accepted) = (self.history.clone(), self.accepted.clone());
        let fleet = self.board.fleet.next(inputs.snapshots, declarations, history, accepted, &self.clusters, now);
        let next = Arc::new(self.board.next(fleet, now));
        self.retired.push(std::mem::replace(&mut self.board, next));
        Some(self.board.clone())
    }
}
