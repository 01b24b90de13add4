//! A plan on screen, waiting for the group's name to be typed.

use tui_input::Input;

use crate::change::{self, CheckCode, Facts, Plan, Request};
use crate::declared::Matches;
use crate::fleet::Prices;
use crate::journal::{Consent, Need, Route};
use crate::service::planning;
use crate::tui::message::Ticket;

pub struct Review {
    pub ticket: Ticket,
    pub facts: Facts,
    /// How the fresh read for this plan went. Until it has ended well, nothing can be applied.
    pub read: Option<Result<(), String>>,
    pub plan: Plan,
    pub typed: Input,
    pub consent: Consent,
}

impl Review {
    pub fn new(ticket: Ticket, request: &Request, facts: Facts) -> Self {
        let plan = change::plan(request, &facts);
        Self { ticket, facts, read: None, plan, typed: Input::default(), consent: Consent::default() }
    }

    pub fn replan(&mut self, matches: &Matches, prices: &Prices) {
        self.plan = planning::plan(&self.plan.request, &self.facts, matches, prices);
    }

    pub fn is_gathering(&self) -> bool {
        self.read.is_none()
    }

    /// Whether the plan moves pods that could not be looked at.
    pub fn has_unchecked_pods(&self) -> bool {
        self.facts.is_cluster_unreachable() && !matches!(self.plan.route, Route::Asg | Route::Scale)
    }

    /// Why the plan cannot be applied, whatever is typed.
    pub fn obstacle(&self) -> Option<&'static str> {
        match &self.read {
            None => Some("The group is still being read and checked."),
            Some(Err(_)) => Some("The group could not be read, so nothing can be applied."),
            _ if self.plan.unchanged => Some("There is nothing to change."),
            _ if self.plan.is_blocked() => Some("A check blocks this plan."),
            _ => None,
        }
    }

    pub fn routes(&self) -> Vec<Route> {
        if !self.plan.route.changes_list() || self.plan.request.undoes.is_some() {
            return vec![self.plan.route];
        }
        change::possible_routes(&self.plan.group, self.plan.after.len())
    }

    /// Clears the typed name, which confirmed the other route, and the name of its new group.
    pub fn next_route(&mut self) {
        let routes = self.routes();
        let after = routes.iter().skip_while(|route| **route != self.plan.route).nth(1);
        self.plan.request.via = after.or(routes.first()).copied();
        self.plan.request.name = None;
        self.typed.reset();
    }

    pub fn can_ignore(&self) -> bool {
        let blocked = || self.plan.blocking().any(|check| check.code.can_be_ignored());
        !self.is_gathering() && (blocked() || !self.plan.request.ignored.is_empty())
    }

    /// Ignores the blocks that can be ignored; when there are none left, none.
    pub fn toggle_ignored(&mut self) {
        let codes: Vec<CheckCode> = self.plan.blocking().map(|it| it.code).filter(|it| it.can_be_ignored()).collect();
        if codes.is_empty() {
            self.plan.request.ignored.clear();
        }
        self.plan.request.ignored.extend(codes);
        self.typed.reset();
    }

    /// The consents that the confirmation lets the operator give. Deleting the old group is never one of them.
    pub fn choices(&self) -> Vec<Need> {
        self.plan.needs()
    }

    pub fn patch(&self) -> Option<&str> {
        self.plan.source.as_ref()?.diff.as_deref()
    }
}
