//! From a message to a new state and effects. No IO, and the time is passed in.

mod accepting;
mod batch;
mod browsing;
mod changing;
mod editing;
mod input;
mod nodes;
mod pool_editing;
mod question;
mod queue;
mod reason;
mod results;
mod scaling;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::message::{Effect, Message};
use super::state::{App, Screen};
use super::view;
use crate::fleet::{GroupId, InstanceType};

/// Suggestions are ranked by price among other things, so more are priced than are shown.
const PRICED_SUGGESTIONS: usize = 30;
const PRICED_COMPLETIONS: usize = 12;

pub fn update(app: &mut App, message: Message, now: Timestamp) -> Vec<Effect> {
    app.now = now;
    let at_rest = matches!(message, Message::Tick);
    let mut effects = Vec::new();
    match message {
        Message::Terminal(event) => effects.extend(input::event(app, event)),
        other => results::take(app, other),
    }
    reason::attach(app, &mut effects);
    effects.extend(batch::read_more(app));
    effects.extend(queue::advance(app));
    effects.extend(types::prices(app));
    let height = view::fleet::table_height(app);
    app.table.scroll_to_cursor(height);
    nodes::scroll_to_cursor(app);
    effects.extend(focus(app, height));
    effects.extend(nodes::follow_pods(app));
    effects.extend(prices(app, at_rest));
    if at_rest && app.stack.is_empty() && app.board.is_complete() && view::table_columns::shows_cost(app) {
        effects.extend(prices_of_rows(app, height));
    }
    effects
}

/// Starts on the accounts and regions of the setup, forgetting any others.
pub fn watch(app: &mut App) -> Effect {
    app.watching = app.tickets.advance();
    (app.board, app.table, app.focus, app.pods_of) = Default::default();
    Effect::Watch { ticket: app.watching, targets: app.setup.targets.clone(), all_regions: app.setup.all_regions }
}

/// Tells the poller what the operator is looking at, when that has changed.
fn focus(app: &mut App, height: usize) -> Option<Effect> {
    let selected = app.subject().map(|tracked| tracked.id());
    let visible = || app.table.visible(height).map(|tracked| tracked.id());
    if selected == app.focus.0.as_ref() && visible().eq(&app.focus.1) {
        return None;
    }
    let (selected, visible): (_, Vec<GroupId>) = (selected.cloned(), visible().cloned().collect());
    app.focus = (selected.clone(), visible.clone());
    Some(Effect::Focus { selected, visible })
}

/// Asks for the prices of what the visible rows run, once for each account and region.
fn prices_of_rows(app: &mut App, height: usize) -> Vec<Effect> {
    let mut places: BTreeMap<(&str, &str), (&GroupId, Vec<InstanceType>)> = BTreeMap::new();
    for tracked in app.table.visible(height) {
        let (id, running) = (tracked.id(), tracked.group().running().unwrap_or_default());
        let due = app.prices.due(id, running.into_keys().collect(), app.now);
        places.entry((&id.account, &id.region)).or_insert((id, Vec::new())).1.extend(due);
    }
    let wanted = places.into_values().filter(|(_, due)| !due.is_empty());
    wanted.map(|(id, due)| Effect::ReadPrices(id.clone(), due)).collect()
}

/// Asks for the prices that the screen has a place for. Scrolling or typing past a type asks for none.
fn prices(app: &mut App, at_rest: bool) -> Option<Effect> {
    let more: Vec<InstanceType> = match app.screen() {
        None if at_rest && app.board.is_complete() && view::fleet::pane_shows_details(app) => Vec::new(),
        Some(Screen::Details(_)) => Vec::new(),
        Some(Screen::Nodes(list)) => {
            let types: BTreeSet<_> = list.all.iter().filter_map(|row| row.instance_type.as_ref()).collect();
            types.into_iter().cloned().collect()
        }
        Some(Screen::Review(review)) => review.plan.after.to_vec(),
        Some(Screen::Editor(editor)) => {
            let suggested = editor.suggestions.iter().flatten().take(PRICED_SUGGESTIONS).map(|it| &it.instance_type);
            let completions = if at_rest { editor.completions() } else { Vec::new() };
            let shown = completions.into_iter().skip(editor.picked.unwrap_or(0).saturating_sub(PRICED_COMPLETIONS / 2));
            editor.draft.types().iter().chain(suggested).chain(shown.take(PRICED_COMPLETIONS)).cloned().collect()
        }
        _ => return None,
    };
    let tracked = app.subject()?.clone();
    let declared = tracked.row.declared.iter().flat_map(|declared| &declared.types).flat_map(|types| types.to_vec());
    let types = tracked.group().all_types().0.into_iter().chain(declared).chain(more).collect();
    let due = app.prices.due(tracked.id(), types, app.now);
    if due.is_empty() { None } else { Some(Effect::ReadPrices(tracked.id().clone(), due)) }
}
