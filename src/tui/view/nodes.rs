//! The list of nodes: their totals, anything that could not be read, and the table.

use std::collections::BTreeMap;

use ratatui::style::Style;

use super::lines::{Line, cut, gap, line, span, spread, trail_off, wrap};
use super::{Page, node_table, prompts, widgets};
use crate::fleet::{Amounts, Verdict};
use crate::rules::NodeState;
use crate::text;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::{App, NodeList, Screen};

/// How many rows show, if the list is in front.
pub fn rows_height(app: &App) -> usize {
    let Some(Screen::Nodes(list)) = app.screen() else { return 0 };
    let (width, height) = super::body_size(app);
    let width = width.saturating_sub(2);
    room_for_rows(app, above_rows(app, list, width).len(), width, height)
}

fn room_for_rows(app: &App, above: usize, width: usize, height: usize) -> usize {
    let framed = Page { foot: prompts::toast(app, width), ..Page::default() };
    framed.room(height).saturating_sub(above + 1)
}

pub(super) fn page(app: &App, list: &NodeList, width: usize) -> Page {
    let theme = &app.theme;
    let mut body = above_rows(app, list, width);
    let height = room_for_rows(app, body.len(), width, super::body_size(app).1);
    let count = list.rows().len();
    if count > 0 {
        body.extend(node_table::lines(app, list, width, height));
    } else {
        body.push(Line::default());
        body.extend(wrap(&nothing_shown(app, list), theme.muted, width));
    }
    let whose = if list.whole_cluster {
        span(format!("All nodes of {}", list.group.cluster), theme.heading)
    } else {
        widgets::title(app, "Nodes of", &list.group)
    };
    let mut note = Line::default();
    if !list.filtering && !list.filter.value().is_empty() {
        note.extend([span(format!("/{}", list.filter.value()), theme.accent), span(" · ", theme.muted)]);
    }
    note.push_span(span(format!("{} · {} of {count}", list.sort, count.min(list.cursor + 1)), theme.muted));
    Page { title: whose.into(), note, body, ..Page::default() }
}

fn nothing_shown(app: &App, list: &NodeList) -> String {
    match app.board.get(&list.group) {
        _ if !list.all.is_empty() => {
            format!("No node matches `{}`. {} clears the filter.", list.filter.value(), key_for(Action::Back))
        }
        None => "This group is no longer listed. It may have been deleted or replaced.".into(),
        Some(tracked) if tracked.group().nodes.value().is_none() => "Its instances have not been read.".into(),
        Some(_) => "It has no instances.".into(),
    }
}

fn above_rows(app: &App, list: &NodeList, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    if list.filtering {
        lines.push(widgets::field(vec![span("/ ", app.theme.accent)], &list.filter, width));
    } else if list.rows().len() > 0 {
        lines.push(totals(app, list, width));
    }
    lines.extend(unread(app, list, width));
    lines
}

/// The count in each state, then what the rows request and cost together.
fn totals(app: &App, list: &NodeList, width: usize) -> Line {
    let theme = &app.theme;
    let mut states: BTreeMap<NodeState, usize> = BTreeMap::new();
    let (mut requested, mut allocatable) = (Amounts::default(), Amounts::default());
    for row in list.rows() {
        *states.entry(row.state).or_default() += 1;
        if let (Some(pods), Some(node)) = (&row.pods, &row.node) {
            requested.add(pods.requested);
            allocatable.add(node.allocatable);
        }
    }
    let mut counts = Line::default();
    for (state, count) in states {
        let tone = state.tone();
        counts.extend([span(format!("{} {count} {state}", widgets::glyph(tone)), theme.verdict(tone)), gap(2)]);
    }
    let mut parts = Vec::new();
    if allocatable != Amounts::default() {
        let [cpu, memory] = requested.percent_of(allocatable);
        parts.push(format!("requested: CPU {cpu}%, memory {memory}%"));
    }
    let prices = app.prices.of(&list.group);
    if let Some(hourly) = list.rows().map(|row| row.hourly(prices)).sum::<Option<f64>>() {
        parts.push(format!("${hourly:.2} an hour"));
    }
    while counts.width() + parts.join(" · ").chars().count() >= width && parts.pop().is_some() {}
    spread(counts, line(parts.join(" · "), theme.muted), width)
}

fn unread(app: &App, list: &NodeList, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let Some(cluster) = app.board.cluster_of(&list.group) else { return Vec::new() };
    if let Some(failure) = cluster.failure() {
        let message = format!("These are instances. Joins and readiness were not checked: {}", failure.message);
        let mut lines = trail_off(widgets::said(Verdict::Unknown, &message, theme, width), 3, width);
        lines.extend(failure.fix.iter().flat_map(|fix| trail_off(widgets::fix(fix, theme, width), 3, width)));
        return lines;
    }
    let mut lines = Vec::new();
    if let Some(failure) = cluster.pods.failure() {
        lines.push(cut(line(format!("? Pods were not read: {}", failure.message), theme.unknown), width));
    }
    if cluster.polled {
        lines.push(line("· Read once a minute, since this role may not watch nodes.", theme.muted));
    }
    let pending = match app.board.get(&list.group) {
        Some(tracked) if !list.whole_cluster => tracked.group().kubernetes.value().and_then(|it| it.pending.value()),
        _ => cluster.pending.value(),
    };
    if let count @ 1.. = pending.into_iter().flatten().map(|pods| pods.count).sum() {
        let place = if list.whole_cluster { "" } else { " could run in this group" };
        let notice =
            vec![span("▲ ", theme.warn), span(format!("{}{place}", text::count(count, "pending pod")), Style::new())];
        let key = vec![span(key_for(Action::PendingPods), theme.accent), span(" opens", theme.muted)];
        lines.push(spread(notice, key, width));
    }
    lines
}
