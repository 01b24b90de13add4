//! A change that is running here, has ended here, or was found in the journal.

use tui_input::Input;

use crate::change::{self, Consent, Need, Outcome, Plan, Progress, Route, State};
use crate::declared::SourceChange;
use crate::fleet::GroupId;
use crate::tui::message::Ticket;

pub struct Run {
    pub ticket: Ticket,
    pub group: GroupId,
    pub route: Route,
    /// The lists before and after.
    pub summary: String,
    /// As the journal has it, once it is there.
    pub entry: Option<change::Entry>,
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
pub enum Step {
    Resume,
    DeleteOld,
    Abort,
}

/// A step that waits for the group's name.
pub struct Asking {
    pub step: Step,
    pub consent: Consent,
    pub typed: Input,
}

impl Run {
    fn new(ticket: Ticket, group: GroupId, route: Route, summary: String) -> Self {
        Self {
            ticket,
            group,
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
        let summary = match plan.route {
            Route::Roll => format!("every node to {}", plan.after),
            _ => format!("{} -> {}", plan.before, plan.after),
        };
        Self { source: plan.source.clone(), ..Self::new(ticket, plan.group.id.clone(), plan.route, summary) }
    }

    pub fn of_entry(ticket: Ticket, entry: &change::Entry) -> Self {
        let run = Self::new(ticket, entry.intent.group.clone(), entry.route(), entry.summary());
        Self { entry: Some(entry.clone()), ..run }
    }

    pub fn start(&mut self, consent: Consent) {
        (self.running, self.outcome, self.unseen, self.consent) = (true, None, false, consent);
        self.progress = Progress::default();
    }

    pub fn is(&self, entry: &change::Entry) -> bool {
        self.entry.as_ref().map_or(&self.progress.id, |own| &own.intent.id) == &entry.intent.id
    }

    /// Takes the journal's word if it is newer. Another process may have taken the change on.
    pub fn catch_up(&mut self, entry: &change::Entry) {
        if self.entry.as_ref().is_none_or(|own| entry.records.len() > own.records.len()) {
            self.outcome.take_if(|_| self.entry.is_some());
            self.entry = Some(entry.clone());
        }
    }

    /// An ending that nobody has seen, and that will not be offered as an unfinished change.
    pub fn is_news(&self) -> bool {
        self.unseen && !self.entry.as_ref().is_some_and(change::Entry::is_unfinished)
    }

    pub fn is_aborting(&self) -> bool {
        self.entry.as_ref().is_some_and(change::Entry::is_aborting)
    }

    pub fn needs(&self) -> &[Need] {
        self.outcome.as_ref().and_then(|outcome| outcome.as_ref().ok()).map_or(&[], |outcome| &outcome.needs)
    }

    /// The journal does not say what a pause was for, but deletion checks again that the group is drained.
    pub fn awaits_deletion(&self) -> bool {
        let paused = |entry: &change::Entry| entry.state() == State::Paused && !entry.is_aborting();
        match self.outcome {
            Some(_) => self.needs().contains(&Need::DeleteOld),
            None => !self.running && self.route == Route::Replace && self.entry.as_ref().is_some_and(paused),
        }
    }

    /// Choices about pods stand until they are withdrawn. Deletion is granted only by the step that says so.
    pub fn ask(&self, step: Step) -> Asking {
        let about_pods = |need: &Need| matches!(need, Need::EvictBarePods | Need::EvictLocalData);
        let mut consent: Consent = self.consent.iter().filter(about_pods).collect();
        if step == Step::DeleteOld {
            consent = consent.granting(Need::DeleteOld);
        }
        Asking { step, consent, typed: Input::default() }
    }

    pub fn patch(&self) -> Option<&str> {
        self.source.as_ref()?.diff.as_deref()
    }

    /// The consents that the confirmation of `step` lets the operator give.
    pub fn choices(&self, step: Step) -> Vec<Need> {
        let drains = matches!(self.route, Route::Replace | Route::Roll);
        let offered = |need: &Need| {
            let about_pods = drains && *need != Need::AssumeDrained && step != Step::DeleteOld;
            about_pods || self.needs().contains(need) || self.ask(step).consent.grants(*need)
        };
        [Need::EvictBarePods, Need::EvictLocalData, Need::AssumeDrained].into_iter().filter(offered).collect()
    }
}
