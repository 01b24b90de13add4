//! The journal: a line for each change, and the chosen one in full.

use unicode_width::UnicodeWidthStr;

use super::lines::{Line, line, plain, stack, wrap};
use super::{Page, change, names, sections, widgets};
use crate::fleet::Verdict;
use crate::journal::{Entry, Intent};
use crate::tui::state::App;
use crate::{report, text};

pub fn page(app: &App, width: usize, height: usize) -> Page {
    let theme = &app.theme;
    let title = line("History", theme.heading);
    let problems: Vec<Line> = app
        .board
        .fleet
        .history
        .problems
        .iter()
        .flat_map(|it| widgets::said(Verdict::Unknown, it, theme, width))
        .collect();
    let Some(chosen) = app.chosen_change() else {
        let empty = "No changes yet. Each one that is applied from this machine is listed here, and can be undone.";
        return Page { title, body: stack([wrap(empty, theme.muted, width), problems]), ..Page::default() };
    };
    let all: Vec<&Entry> = app.board.all_changes().collect();
    let at = all.iter().position(|entry| entry.intent.id == chosen.intent.id).unwrap_or(0);
    let room = (height / 2).saturating_sub(2).max(1);
    let shown = || all.iter().enumerate().skip((at + 1).saturating_sub(room)).take(room);
    let name_of = |entry: &Entry| app.board.short_names.briefest(&entry.intent.group_name());
    let name_width =
        shown().map(|(_, it)| name_of(it).to_string().width()).max().unwrap_or(0).clamp(5, (width * 3 / 10).max(5));
    let state_width = shown().map(|(_, it)| state(app, it).width()).max().unwrap_or(0);
    // The chosen change has both in full below.
    let [route, who] = [(100, 8), (140, 16)].map(|(least, own)| if width >= least { own } else { 0 });
    let widths = [12, state_width, name_width, route, who, usize::MAX];
    let across =
        |cells: [Line; 6]| widgets::cells(cells.into_iter().zip(widths).filter(|(_, width)| *width > 0).collect(), 2);
    let heading = across(["WHEN (UTC)", "STATE", "GROUP", "ROUTE", "WHO", "CHANGE"].map(|it| line(it, theme.muted)));
    let row = |(index, entry): (usize, &&Entry)| {
        let name = names::fitted(&name_of(entry), name_width);
        let Intent { work, before, after, undoes, .. } = &entry.intent;
        let undo = if undoes.is_some() { "undo: " } else { "" };
        let cells = across([
            line(entry.intent.at.strftime("%b %d %H:%M").to_string(), theme.muted),
            state(app, entry),
            if index == at { line(name, theme.selected) } else { plain(name).into() },
            plain(entry.route().as_str()).into(),
            plain(entry.who()).into(),
            plain(format!("{undo}{}", report::entry::edit_in_brief(work, before, after))).into(),
        ]);
        widgets::list_row(cells, index == at, theme, width)
    };
    let list = [widgets::list_row(heading, false, theme, width)].into_iter().chain(shown().map(row)).collect();
    let chosen = report::entry::sections(chosen).into_iter().map(|section| sections::titled(&section, theme, width));
    let body = stack([problems, list].into_iter().chain(chosen));
    Page {
        title,
        note: line(format!("{} of {}", at + 1, text::count(all.len(), "change")), theme.muted),
        body: widgets::at_most(body, height.saturating_sub(1), "enter shows the rest", theme),
        ..Page::default()
    }
}

fn state(app: &App, entry: &Entry) -> Line {
    if app.running().any(|run| run.is(entry)) {
        return widgets::waiting(app, "running");
    }
    change::state(entry.state(), &app.theme)
}
