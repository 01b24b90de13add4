//! The queue: a line for each group, with the live progress of the one whose turn it is.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::lines::{Line, gap, hang, line, plain, span, stack, trail_off, wrap};
use super::{Page, change, names, sections, widgets};
use crate::change::Ending;
use crate::fleet::Verdict;
use crate::report::{self, Section};
use crate::text;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::{App, Followed, LiveQueue};

pub fn page(app: &App, live: &LiveQueue, width: usize) -> Page {
    let theme = &app.theme;
    let name_width = live.names.iter().map(|name| name.to_string().width()).max().unwrap_or(0).min(width * 2 / 5);
    let mut rows = Vec::new();
    for (index, (plan, name)) in live.plans.iter().zip(&live.names).enumerate() {
        let head = if index == live.done { app.queue_head() } else { None };
        let state = match head {
            Some(run) => change::status(app, run),
            None if index < live.done => line("✓ done", theme.ok),
            None => line(if live.dropped { "– dropped" } else { "○ waiting" }, theme.muted),
        };
        let words = head
            .and_then(|run| doing(app, run))
            .unwrap_or_else(|| report::entry::edit_in_brief(&plan.work, &plan.before, &plan.after));
        let name =
            line(names::fitted(name, name_width), if index == live.cursor { theme.selected } else { Style::new() });
        let mut cells = vec![(state, 10), (name, name_width)];
        if width >= 100 {
            cells.push((plain(plan.route.as_str()).into(), 8));
        }
        cells.push((plain(words).into(), 0));
        rows.push(widgets::list_row(widgets::cells(cells, 1), index == live.cursor, theme, width));
    }
    let source = live.source.as_ref().map(|it| sections::titled(&Section::of_source(it), theme, width));
    Page {
        title: line(format!("Queue {}", live.queue.id), theme.heading),
        note: line(format!("{} of {} done", live.done, live.plans.len()), theme.muted),
        body: stack([rows].into_iter().chain(source)),
        foot: foot(app, live, width),
        cursor: Some(live.cursor),
    }
}

fn doing(app: &App, run: &Followed) -> Option<String> {
    let stage = run.progress.current_stage().filter(|_| run.running)?;
    let (done, all) = run.progress.position();
    Some(format!("{}/{all} {}", done + 1, change::in_short(app, run, &stage.label)))
}

fn foot(app: &App, live: &LiveQueue, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let Some(run) = app.queue_head() else {
        let message = format!("{} changed. The history has a change for each.", text::count(live.done, "group"));
        return widgets::said(Verdict::Ok, &message, theme, width);
    };
    if run.running {
        let waiting = run.progress.waiting.as_ref().map(|(what, _)| format!("waiting: {what}"));
        let counts = Some(report::outcome::counts(&run.progress)).filter(|counts| !counts.is_empty());
        let words = change::in_short(app, run, &text::join(counts.into_iter().chain(waiting), " · "));
        let mut lines = trail_off(hang(vec![widgets::spinner(app), gap(1)], &words, theme.muted, width), 3, width);
        lines.extend(wrap(
            &format!("It goes on behind other screens: {} leaves this one.", key_for(Action::Back)),
            theme.muted,
            width,
        ));
        return lines;
    }
    let why = match &run.outcome {
        Some(Ok(outcome)) if outcome.needs == [crate::journal::Need::DeleteOld] => {
            "The old group is drained, and waits to be deleted.".into()
        }
        Some(Ok(outcome)) => report::outcome::message(outcome),
        Some(Err(why)) => why.clone(),
        None => "Another process has gone on with it.".into(),
    };
    let mut why = change::in_short(app, run, &why);
    if let Some(name) = live.names.get(live.done).filter(|name| !why.contains(&format!("/{}", name.name))) {
        why = format!("{name}: {why}");
    }
    let lines = widgets::said(Verdict::Warn, &why, theme, width);
    let mut lines = widgets::at_most(lines, 4, "the change has the rest", theme);
    let advice = match () {
        _ if live.dropped && live.done + 1 == live.plans.len() => return lines,
        _ if live.dropped => "The queue has ended, and the dropped groups are unchanged.".into(),
        _ if app.needs_new_plans() => format!("{} plans the groups that are left again.", key_for(Action::Refresh)),
        _ => format!("{} on its row opens the change. The queue goes on once it is done.", key_for(Action::Details)),
    };
    lines.extend(wrap(&advice, theme.accent, width));
    lines
}

/// One line for above the fleet table, while a queue has groups left.
pub fn in_brief(app: &App) -> Option<Line> {
    let theme = &app.theme;
    if let Some(live) = app.queue.as_ref().filter(|live| !live.is_over()) {
        let lead = match app.queue_head().and_then(|run| run.outcome.as_ref()) {
            _ if app.is_queue_running() => widgets::spinner(app),
            Some(Ok(outcome)) if outcome.ending == Ending::Paused => span("▲ Paused", theme.warn.bold()),
            _ => span("▲ Stopped", theme.warn.bold()),
        };
        return Some(
            vec![lead, plain(format!(" queue: {} of {} done", live.done, text::count(live.plans.len(), "group")))]
                .into(),
        );
    }
    let queue = app.leftover_queue()?;
    let waiting = text::count(queue.waiting(&app.board.fleet.history.entries).len(), "group");
    Some(vec![span("▲ Unfinished queue: ", theme.warn.bold()), plain(format!("{waiting} waiting"))].into())
}
