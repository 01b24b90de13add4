//! Actions on a plan, a change and the history. Both ways to a write are here, each behind the typed name.

use super::browsing;
use crate::change::{self, Facts, Job, Request};
use crate::fleet::{GroupId, short_name};
use crate::journal::{Confirmation, Consent, Entry, Need, Work};
use crate::service::changes;
use crate::tui::keys::Action;
use crate::tui::message::{Effect, Ticket};
use crate::tui::state::{App, Continuation, Followed, Review, Screen};

/// Ended runs beyond this many are forgotten. The journal still has them.
const RUNS_KEPT: usize = 20;

/// Opens a plan at once from what is known, and asks for the fresh facts that it needs to be applied.
pub fn review(app: &mut App, request: Request, facts: Facts) -> Effect {
    let ticket = app.tickets.advance();
    let mut review = Review::new(ticket, &request, facts.clone());
    review.replan(&app.board.fleet.matches, app.prices.of(&facts.group.id));
    app.open(Screen::Review(Box::new(review)));
    Effect::Gather { ticket, facts: Box::new(facts), request }
}

pub fn on_plan(app: &mut App, action: Action) -> Option<Effect> {
    let opened = app.stack.last_mut()?;
    let Screen::Review(review) = &mut opened.screen else { return None };
    match action {
        Action::Confirm => return apply(app),
        Action::Refresh => {
            let (request, facts) = (review.plan.request.clone(), review.facts.clone());
            app.stack.pop();
            return Some(self::review(app, request, facts));
        }
        Action::Copy => {
            let patch = review.patch()?.to_owned();
            return Some(copy_patch(app, patch));
        }
        Action::NextRoute => {
            review.next_route();
            opened.scroll = 0;
        }
        Action::IgnoreChecks => review.toggle_ignored(),
        Action::Allow(need) => toggle(&mut review.consent, need),
        _ => return browsing::on_page(app, action),
    }
    review.replan(&app.board.fleet.matches, app.prices.of(&review.plan.group.id));
    None
}

fn apply(app: &mut App) -> Option<Effect> {
    let Some(Screen::Review(review)) = app.screen() else { return None };
    let (plan, typed) = (review.plan.clone(), review.typed.value().to_owned());
    let consent: Consent = review.consent.iter().filter(|need| review.choices().contains(need)).collect();
    let group = plan.group.id.clone();
    let confirmation = match (&plan.work, Confirmation::typed_for(&group, &plan.work, &typed)) {
        (Work::Node(node), None) => {
            let end = node.short_name();
            app.complain(format!("Nothing was written. Type the end of the instance's id, {end}, and then Enter."));
            return None;
        }
        (_, Some(confirmation)) => confirmation,
        (_, None) => confirmed(app, &group, &typed)?,
    };
    let ticket = app.tickets.advance();
    let mut run = Followed::of_plan(ticket, &plan);
    run.start(consent.clone());
    remember(app, run);
    // A change to one node leads back to the list of nodes.
    app.stack.retain(|opened| matches!((&opened.screen, &plan.work), (Screen::Nodes(_), Work::Node(_))));
    app.open(Screen::Change { run: ticket, asking: None });
    Some(Effect::Run { ticket, group, job: Box::new(Job::Apply(Box::new(plan))), confirmation, consent })
}

pub fn on_change(app: &mut App, action: Action) -> Option<Effect> {
    let Screen::Change { run: ticket, asking } = &mut app.stack.last_mut()?.screen else { return None };
    let run = app.runs.iter().find(|run| run.ticket == *ticket)?;
    match action {
        Action::Resume => *asking = Some(run.ask(Continuation::Resume)),
        Action::DeleteOld => *asking = Some(run.ask(Continuation::DeleteOld)),
        Action::Abort => *asking = Some(run.ask(Continuation::Abort)),
        Action::Allow(need) => toggle(&mut asking.as_mut()?.consent, need),
        Action::Back if asking.is_some() => *asking = None,
        Action::Confirm => return go_on(app),
        Action::Undo => return undo(app),
        Action::Changes => watch_next(app),
        Action::CopyCommands => {
            let script = run.by_hand().join("\n") + "\n";
            app.say("Sent the commands to the terminal's clipboard.");
            return Some(Effect::Copy(script));
        }
        Action::Copy => {
            let patch = run.patch()?.to_owned();
            return Some(copy_patch(app, patch));
        }
        _ => return browsing::on_page(app, action),
    }
    None
}

/// Resumes or aborts the change on screen.
fn go_on(app: &mut App) -> Option<Effect> {
    let Some(Screen::Change { run: ticket, asking: Some(asking) }) = app.screen() else { return None };
    let (ticket, continuation, consent, typed) =
        (*ticket, asking.continuation, asking.consent.clone(), asking.typed.value().to_owned());
    let entry = app.chosen_change()?.clone();
    let group = entry.intent.group.clone();
    let confirmation = confirmed(app, &group, &typed)?;
    app.run_mut(ticket)?.start(consent.clone());
    app.stack.pop();
    app.open(Screen::Change { run: ticket, asking: None });
    let job = if continuation == Continuation::Abort { Job::Abort(entry) } else { Job::Resume(entry) };
    Some(Effect::Run { ticket, group, job: Box::new(job), confirmation, consent })
}

pub fn on_history(app: &mut App, action: Action) -> Option<Effect> {
    match action {
        Action::Move(motion) => {
            let all: Vec<&Entry> = app.board.all_changes().collect();
            let at = all.iter().position(|entry| Some(*entry) == app.chosen_change())?;
            let chosen = all.get(motion.from(at, all.len(), 10))?.intent.id.clone();
            *app.screen_mut()? = Screen::History(Some(chosen));
        }
        Action::Details => {
            let run = run_for(app, &app.chosen_change()?.clone());
            show(app, run);
        }
        Action::Undo => return undo(app),
        _ => return browsing::on_page(app, action),
    }
    None
}

fn undo(app: &mut App) -> Option<Effect> {
    let (id, request) = match change::undo(app.chosen_change()?) {
        Ok(reversed) => reversed,
        Err(why) => {
            app.complain(why.to_string());
            return None;
        }
    };
    let Some(facts) = app.board.get(&id).map(|tracked| tracked.facts()) else {
        app.complain(format!("{id} in {} · {} is not among the groups on screen.", id.account, id.region));
        return None;
    };
    Some(review(app, request, facts))
}

/// Shows the first change that wants attention, or the one after that on screen.
pub fn watch_next(app: &mut App) {
    let mut tickets: Vec<Ticket> =
        app.runs.iter().filter(|it| it.running || it.is_news()).map(|it| it.ticket).collect();
    for entry in app.waiting().cloned().collect::<Vec<_>>() {
        tickets.push(run_for(app, &entry));
    }
    let shown = app.stack.pop_if(|opened| matches!(opened.screen, Screen::Change { .. })).map(|opened| opened.screen);
    let is_shown = |ticket: &&Ticket| matches!(&shown, Some(Screen::Change { run, .. }) if run == *ticket);
    if let Some(next) = tickets.iter().skip_while(|ticket| !is_shown(ticket)).nth(1).or(tickets.first()) {
        show(app, *next);
    }
}

pub fn show(app: &mut App, ticket: Ticket) {
    if let Some(run) = app.run_mut(ticket) {
        run.unseen = false;
        app.open(Screen::Change { run: ticket, asking: None });
    }
}

pub fn run_for(app: &mut App, entry: &Entry) -> Ticket {
    if let Some(run) = app.runs.iter().find(|run| run.is(entry)) {
        return run.ticket;
    }
    let mut run = Followed::of_entry(app.tickets.advance(), entry);
    let successor = entry.successor();
    let live = app.board.get(&entry.intent.group).or_else(|| app.board.get(successor.as_ref()?));
    run.source = live.and_then(|live| changes::source_change(entry, live.group(), &app.board.fleet.matches));
    let ticket = run.ticket;
    remember(app, run);
    ticket
}

pub fn remember(app: &mut App, run: Followed) {
    if app.runs.len() >= RUNS_KEPT
        && let Some(oldest) = app.runs.iter().position(|run| !run.running)
    {
        app.runs.remove(oldest);
    }
    app.runs.push(run);
}

fn confirmed(app: &mut App, group: &GroupId, typed: &str) -> Option<Confirmation> {
    let confirmation = Confirmation::typed(group, typed);
    if confirmation.is_none() {
        app.complain(format!(
            "Nothing was written. Type the group's name, {}, and then Enter.",
            short_name(&group.name)
        ));
    }
    confirmation
}

pub fn toggle(consent: &mut Consent, need: Need) {
    let others: Consent = consent.iter().filter(|own| *own != need).collect();
    *consent = if consent.grants(need) { others } else { others.granting(need) };
}

pub fn copy_patch(app: &mut App, patch: String) -> Effect {
    app.say("Sent the patch to the terminal's clipboard. `git apply` takes it.");
    Effect::Copy(patch)
}
