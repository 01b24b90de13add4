//! A change that is running here, has ended here, or was found in the journal.

use tui_input::Input;

use crate::change::{Outcome, Plan, Progress};
use crate::declared::SourceChange;
use crate::fleet::GroupId;
use crate::journal::{Consent, Entry, Need, Route, State, Step};
use crate::tui::message::Ticket;

pub struct Followed {
    pub ticket: Ticket,
    pub group: GroupId,
    /// The group that a replacement creates.
    pub successor: Option<GroupId>,
    pub route: Route,
    /// The lists before and after.
    pub summary: String,
    /// As the journal has it, once it is there.
    pub entry: Option<Entry>,
    pub source: Option<SourceChange>,
    pub running: bool,
    pub progress: Progress,
    pub outcome: Option<Result<Outcome, String>>,
    /// It ended while another screen was in front, and has not been looked at since.
    pub unseen: bool,
    /// What the operator allowed for the latest run.
    pub consent: Consent,
}

/// What an unfinished change can be told to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuation {
    Resume,
    DeleteOld,
    Abort,
}

/// A continuation that waits for the group's name.
pub struct Asking {
    pub continuation: Continuation,
    pub consent: Consent,
    pub typed: Input,
}

impl Followed {
    fn new(ticket: Ticket, group: GroupId, route: Route, summary: String) -> Self {
        Self {
            ticket,
            group,
            successor: None,
            route,
            summary,
            entry: None,
            source: None,
            running: false,
            progress: Progress::default(),
            outcome: None,
            unseen: false,
            consent: Consent::default(),
        }
    }

    pub fn of_plan(ticket: Ticket, plan: &Plan) -> Self {
        let summary = plan.work.summary(&plan.before, &plan.after);
        let successor = plan.new_name().map(|name| GroupId { name: name.to_owned(), ..plan.group.id.clone() });
        Self { source: plan.source.clone(), successor, ..Self::new(ticket, plan.group.id.clone(), plan.route, summary) }
    }

    pub fn of_entry(ticket: Ticket, entry: &Entry) -> Self {
        let run = Self::new(ticket, entry.intent.group.clone(), entry.route(), entry.intent.summary());
        Self { entry: Some(entry.clone()), successor: entry.successor(), ..run }
    }

    pub fn start(&mut self, consent: Consent) {
        (self.running, self.outcome, self.unseen, self.consent) = (true, None, false, consent);
        self.progress = Progress::default();
    }

    pub fn is(&self, entry: &Entry) -> bool {
        self.entry.as_ref().map(|own| &own.intent.id).or(self.progress.id.as_ref()) == Some(&entry.intent.id)
    }

    /// Takes the journal's entry if it is newer than ours. Another process may have gone on with the change.
    pub fn catch_up(&mut self, entry: &Entry) {
        match &mut self.entry {
            Some(own) if entry.records.len() <= own.records.len() => {
                own.driver.clone_from(&entry.driver);
                return;
            }
            Some(_) => self.outcome = None,
            None => {}
        }
        self.entry = Some(entry.clone());
    }

    /// An ending that nobody has seen, and that will not be offered as an unfinished change.
    pub fn is_news(&self) -> bool {
        self.unseen && !self.entry.as_ref().is_some_and(Entry::is_unfinished)
    }

    pub fn is_aborting(&self) -> bool {
        self.entry.as_ref().is_some_and(Entry::is_aborting)
    }

    /// Whether an unfinished change is known to be past aborting. An abort checks that again for itself.
    pub fn is_too_late_to_abort(&self) -> bool {
        if let Some(Ok(Outcome { standing: Some(standing), .. })) = &self.outcome {
            return !standing.can_abort;
        }
        let is_final = |entry: &Entry| entry.accepted(Step::StartUpdate) || entry.sent(Step::DeleteOld);
        self.running && self.entry.as_ref().is_some_and(is_final)
    }

    /// The commands that the pause asks the operator to run.
    pub fn by_hand(&self) -> &[String] {
        match &self.outcome {
            Some(Ok(outcome)) => &outcome.by_hand,
            _ => &[],
        }
    }

    /// What the change is paused for.
    pub fn needs(&self) -> &[Need] {
        match &self.entry {
            Some(entry) if !self.running => entry.needs().unwrap_or_default(),
            _ => &[],
        }
    }

    pub fn awaits_deletion(&self) -> bool {
        let Some(entry) = &self.entry else { return false };
        if self.running || entry.state() != State::Paused || entry.is_aborting() {
            return false;
        }
        match entry.needs() {
            Some(needs) => needs.contains(&Need::DeleteOld),
            // The first release did not journal what a pause was for. Deletion checks again that the group is drained.
            None => self.route == Route::Replace,
        }
    }

    /// Choices about pods stand until they are withdrawn. Deletion is granted only by the step that says so.
    pub fn ask(&self, continuation: Continuation) -> Asking {
        let mut consent: Consent = self.consent.iter().filter(|need| need.is_about_pods()).collect();
        if continuation == Continuation::DeleteOld {
            consent = consent.granting(Need::DeleteOld);
        }
        Asking { continuation, consent, typed: Input::default() }
    }

    pub fn patch(&self) -> Option<&str> {
        self.source_change()?.diff.as_deref()
    }

    /// What the declaring file must say, unless the change went back or came to nothing.
    pub fn source_change(&self) -> Option<&SourceChange> {
        let came_to_nothing = !self.running && self.entry.as_ref().is_none_or(|entry| entry.state() == State::Failed);
        if self.is_aborting() || came_to_nothing {
            return None;
        }
        Some(self.source.as_ref()?.given(self.entry.as_ref().and_then(Entry::template_version)))
    }

    /// The consents that the confirmation of `continuation` lets the operator give.
    pub fn choices(&self, continuation: Continuation) -> Vec<Need> {
        let drains = self.entry.as_ref().is_some_and(|entry| entry.intent.work.drains());
        let offered = |need: &Need| {
            // The other two are offered only once a pause has said what they are for.
            let is_usual = !matches!(need, Need::AssumeDrained | Need::StopWithNode);
            (drains && is_usual && continuation != Continuation::DeleteOld)
                || self.needs().contains(need)
                || self.ask(continuation).consent.grants(*need)
        };
        let needs =
            [Need::EvictBarePods, Need::EvictLocalData, Need::EvictProtected, Need::StopWithNode, Need::AssumeDrained];
        let mut choices: Vec<Need> = needs.into_iter().filter(offered).collect();
        if self.may_run_elsewhere() {
            choices.push(Need::TakeOver);
        }
        choices
    }

    /// Whether the tags say that a colleague is running it, or the last try was refused for that.
    fn may_run_elsewhere(&self) -> bool {
        let driver = self.entry.as_ref().and_then(|entry| entry.driver.as_ref());
        driver.is_some_and(|driver| driver.running)
            || matches!(&self.outcome, Some(Ok(outcome)) if outcome.needs.contains(&Need::TakeOver))
    }
}
