//! Actions on one edit for several groups, up to its confirmation.

use std::sync::Arc;

use tui_input::Input;

use super::{browsing, changing, queue, reason};
use crate::change::{Facts, Request};
use crate::fleet::{GroupId, Kind, Verdict};
use crate::journal::{Confirmation, Consent, Queue, Route};
use crate::service::queues;
use crate::tui::board::Tracked;
use crate::tui::keys::Action;
use crate::tui::message::{Effect, Ticket};
use crate::tui::state::{App, BatchEdit, BatchPlan, LiveQueue, Review, Screen};

/// How many groups are read at once.
const AT_ONCE: usize = 4;

pub fn open(app: &mut App, groups: Vec<Arc<Tracked>>, swap: String) {
    app.open(Screen::BatchEdit(Box::new(BatchEdit::new(groups, swap))));
}

pub fn on_edit(app: &mut App, action: Action) -> Option<Effect> {
    let Some(Screen::BatchEdit(edit)) = app.screen_mut() else { return None };
    match (action, edit.request()) {
        (Action::NextField, _) => edit.focus = (edit.focus + 1) % edit.fields.len(),
        (Action::Review, Ok(request)) => {
            let wanted = edit.groups.iter().map(|tracked| (request.clone(), tracked.facts())).collect();
            review(app, wanted, None);
        }
        (Action::Review, Err(error)) => app.complain(format!("{error}.")),
        _ => return browsing::on_page(app, action),
    }
    None
}

/// Opens the plans at once from what is known. [`read_more`] asks for the fresh facts.
pub fn review(app: &mut App, wanted: Vec<(Request, Facts)>, resumes: Option<Arc<Queue>>) {
    let reviews =
        wanted.into_iter().map(|(request, facts)| Review::new(app.tickets.advance(), &request, facts)).collect();
    let (typed, consent) = (Input::default(), Consent::default());
    app.open(Screen::BatchPlan(Box::new(BatchPlan { reviews, asked: 0, source: None, resumes, typed, consent })));
}

/// Keeps a few groups being read. One that the edit does not touch is passed over if it is known to be up to date.
pub fn read_more(app: &mut App) -> Vec<Effect> {
    let Some(Screen::BatchPlan(batch)) = app.stack.last_mut().map(|opened| &mut opened.screen) else {
        return Vec::new();
    };
    let (mut effects, board) = (Vec::new(), &app.board);
    let is_current = |id: &GroupId| {
        board.snapshots_of(id).all(|snapshot| snapshot.is_fully_listed())
            && board.get(id).is_some_and(|it| !matches!(it.row.verdict, Verdict::Unknown | Verdict::Pending))
    };
    let mut in_flight = batch.reviews[..batch.asked].iter().filter(|review| review.is_gathering()).count();
    while in_flight < AT_ONCE
        && let Some(review) = batch.reviews.get_mut(batch.asked)
    {
        batch.asked += 1;
        if review.plan.unchanged && is_current(&review.plan.group.id) {
            review.read = Some(Ok(()));
        } else {
            let (facts, request) = (Box::new(review.facts.clone()), review.plan.request.clone());
            effects.push(Effect::Gather { ticket: review.ticket, facts, request });
            in_flight += 1;
        }
    }
    if batch.source.is_none() && batch.unread() == 0 {
        let confirmed = batch.resumes.as_deref().and_then(queues::source_of);
        let source = confirmed.or_else(|| queues::combined_source(batch.plans(), &board.fleet.matches));
        batch.source = Some(source.unwrap_or_default());
    }
    effects
}

pub fn awaits(app: &App, ticket: Ticket) -> bool {
    let holds = |batch: &BatchPlan| batch.reviews.iter().any(|review| review.ticket == ticket);
    app.stack.iter().any(|opened| matches!(&opened.screen, Screen::BatchPlan(batch) if holds(batch)))
}

pub fn take_facts(app: &mut App, ticket: Ticket, facts: Result<Box<Facts>, String>) {
    let waiting = app.stack.iter_mut().find_map(|opened| match &mut opened.screen {
        Screen::BatchPlan(batch) => batch.reviews.iter_mut().find(|review| review.ticket == ticket),
        _ => None,
    });
    if let Some(review) = waiting {
        review.read = Some(facts.map(|facts| review.facts = *facts));
        review.replan(&app.board.fleet.matches, app.prices.of(&review.plan.group.id));
    }
}

pub fn on_plan(app: &mut App, action: Action) -> Option<Effect> {
    let Screen::BatchPlan(batch) = &mut app.stack.last_mut()?.screen else { return None };
    match action {
        Action::Confirm => confirm(app),
        Action::Refresh | Action::NextRoute => {
            let via = if batch.plans().any(|plan| plan.request.via.is_some()) { None } else { Some(Route::Asg) };
            let again = |review: &Review| {
                let mut request = review.plan.request.clone();
                if action == Action::NextRoute && review.plan.group.id.kind == Kind::Managed {
                    request.via = via;
                }
                (request, app.board.get(&review.plan.group.id).map_or_else(|| review.facts.clone(), |it| it.facts()))
            };
            let (wanted, resumes) = (batch.reviews.iter().map(again).collect(), batch.resumes.take());
            app.stack.pop();
            review(app, wanted, resumes);
        }
        Action::IgnoreChecks => {
            let codes = batch.ignorable();
            for review in &mut batch.reviews {
                if codes.is_empty() {
                    review.plan.request.ignored.clear();
                }
                review.plan.request.ignored.extend(&codes);
                review.replan(&app.board.fleet.matches, app.prices.of(&review.plan.group.id));
            }
            batch.typed.reset();
        }
        Action::Allow(need) => changing::toggle(&mut batch.consent, need),
        Action::Copy => {
            let patch = batch.patch()?.to_owned();
            return Some(changing::copy_patch(app, patch));
        }
        Action::DropQueue => {
            let id = batch.resumes.as_ref()?.id.clone();
            app.stack.clear();
            return Some(queue::drop_waiting(app, id));
        }
        _ => return browsing::on_page(app, action),
    }
    None
}

fn confirm(app: &mut App) {
    let Some(Screen::BatchPlan(batch)) = app.screen() else { return };
    let profile_of = |id: &GroupId| app.board.snapshots_of(id).find_map(|snapshot| snapshot.profile.clone());
    let given = reason::given(app);
    let queue = batch.resumes.clone().or_else(|| {
        let queue = queues::queue_of(batch.plans(), batch.source.as_ref(), profile_of)?;
        Some(Arc::new(Queue { reason: given.clone(), ..queue }))
    });
    let Some(queue) = queue else { return };
    let groups = batch.changing_groups();
    let words = Confirmation::words_for_all(&groups);
    let Some(confirmation) = Confirmation::of_all_typed(queue.clone(), groups, batch.typed.value()) else {
        return app.complain(format!("Nothing was written. Type {words}, and then Enter."));
    };
    app.queue = Some(LiveQueue {
        confirmation: confirmation.because(given.or(queue.reason.clone())),
        queue,
        consent: batch.consent.iter().filter(|need| batch.choices().contains(need)).collect(),
        source: batch.source.clone(),
        plans: batch.changing().cloned().collect(),
        names: batch.changing().map(|plan| app.board.short_names.briefest(&plan.group.name)).collect(),
        runs: Vec::new(),
        done: 0,
        dropped: false,
        cursor: 0,
    });
    app.table.marked.clear();
    app.stack.clear();
    app.open(Screen::Queue);
}
