//! The main screen: a summary, any notices, the table, and a pane for the selected group.

use ratatui::style::Style;

use super::lines::{Line, cut, gap, hang, line, rule, span, spread, stack, trail_off, wrap};
use super::{details, in_keys, inset, layers, notices, table, widgets};
use crate::command::Access;
use crate::fleet::{Finding, Origin, Verdict};
use crate::text;
use crate::tui::board::Tracked;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::App;

/// The summary and the table's heading.
const ABOVE_ROWS: usize = 2;
/// With this many lines the pane shows the details themselves.
const ROOMY_PANE: usize = 15;

/// How many of the table's rows show. The pane gets the rest.
pub fn table_height(app: &App) -> usize {
    let (width, height) = super::body_size(app);
    let room = height.saturating_sub(ABOVE_ROWS + notices::lines(app, width).len());
    let pane = match room {
        ..10 => 0,
        10..16 => 4,
        16..36 => 6,
        _ => ROOMY_PANE + 1,
    };
    // While a filter is typed the pane stays where it is.
    let rows = if app.table.filtering { app.board.groups.len() } else { app.table.rows().len() };
    (room - pane).min(rows + 1)
}

pub fn pane_shows_details(app: &App) -> bool {
    super::body_size(app).1 + 1 > table_top(app) + table_height(app) + ROOMY_PANE
}

/// The screen line of the table's first row.
pub fn table_top(app: &App) -> usize {
    1 + ABOVE_ROWS + notices::lines(app, super::body_size(app).0).len()
}

pub fn lines(app: &App, width: usize, height: usize) -> Vec<Line> {
    let room = width.saturating_sub(2);
    if app.board.groups.is_empty() {
        let mut lines = notices::about_changes_and_files(app, width);
        lines.push(Line::default());
        lines.extend(inset(no_groups(app, room)));
        return lines;
    }
    let rows = table_height(app);
    let mut lines = inset(vec![summary(app, room)]);
    lines.extend(notices::lines(app, width));
    let pane_top = lines.len() + 1 + rows;
    lines.extend(table::lines(app, width, rows));
    let Some(tracked) = app.table.selected() else {
        lines.push(Line::default());
        lines.extend(inset(wrap(&nothing_shown(app), app.theme.muted, room)));
        return lines;
    };
    lines.resize(pane_top, Line::default());
    lines.extend(pane(app, tracked, width, height.saturating_sub(pane_top)));
    lines
}

fn summary(app: &App, width: usize) -> Line {
    let (theme, groups, table) = (&app.theme, &app.board.groups, &app.table);
    if table.filtering {
        let found = line(format!("{} of {}", table.rows().len(), groups.len()), theme.muted);
        return spread(
            widgets::field(vec![span("/ ", theme.accent)], &table.filter, width.saturating_sub(16)),
            found,
            width,
        );
    }
    let (totals, mut counts) = (&app.board.totals, Line::default());
    for verdict in Verdict::WORST_FIRST {
        if let Some(count) = totals.by_verdict.get(&verdict) {
            let words = format!("{} {count} {}", widgets::glyph(verdict), verdict.as_str());
            counts.extend([span(words, theme.verdict(verdict)), gap(2)]);
        }
    }
    if let count @ 1.. = app.board.fleet.clusters().filter_map(|cluster| cluster.pending_pods()).sum() {
        let key = key_for(Action::PendingPods);
        counts.extend([
            span(format!("{} pending", text::count(count, "pod")), theme.warn),
            span(format!(" ({key})"), theme.accent),
            gap(2),
        ]);
    }
    counts.spans.pop();
    let mut view = Line::default();
    if let fresh @ 1.. = totals.worsened.iter().filter(|tracked| table.is_unseen(tracked)).count() {
        view.extend([span(format!("{fresh} NEW"), theme.badge), span(" · ", theme.muted)]);
    }
    if !table.marked.is_empty() {
        view.extend([span(format!("{} marked", table.marked.len()), theme.accent), span(" · ", theme.muted)]);
    }
    let filter = Some(table.filter.value()).filter(|filter| !filter.is_empty()).map(|filter| format!("/{filter}"));
    for narrowing in filter.into_iter().chain(table.drift_only.then(|| "drift only".into())) {
        view.extend([span(narrowing, theme.accent), span(" · ", theme.muted)]);
    }
    let shown = if table.is_narrowed() { format!("{} of ", table.rows().len()) } else { String::new() };
    let total = format!("{shown}{}", text::count(groups.len(), "group"));
    let nodes = match totals.joined {
        Some(joined) => text::count(joined, "node"),
        None => text::count(totals.instances, "instance"),
    };
    // The nodes are the whole fleet's, and would pass for those of the groups that are shown.
    let nodes = Some(nodes.as_str()).filter(|_| !table.is_narrowed());
    for extra in [&total, table.sort.label()].into_iter().chain(nodes) {
        if counts.width() + view.width() + extra.len() + 2 <= width {
            view.extend([span(extra, theme.muted), span(" · ", theme.muted)]);
        }
    }
    view.spans.pop();
    // A count is shown whole or not at all.
    while counts.spans.len() > 1 && counts.width() + view.width().min(width / 2) >= width {
        counts.spans.pop();
    }
    spread(counts, cut(view, width / 2), width)
}

fn pane(app: &App, tracked: &Tracked, width: usize, height: usize) -> Vec<Line> {
    let (theme, room) = (&app.theme, width.saturating_sub(2));
    let Some(inside) = height.checked_sub(1) else { return Vec::new() };
    let mut body =
        if inside >= ROOMY_PANE { details::body(app, tracked, room, 4) } else { gist(app, tracked, room, inside) };
    body.truncate(inside);
    let place = format!("{} of {}", app.table.cursor() + 1, app.table.rows().len());
    [rule(details::title(app, tracked), line(place, theme.muted), theme.border, width)]
        .into_iter()
        .chain(inset(body))
        .collect()
}

/// The layers in a line, then the findings. A line or two are kept for the first fix.
fn gist(app: &App, tracked: &Tracked, width: usize, height: usize) -> Vec<Line> {
    let (row, theme) = (&tracked.row, &app.theme);
    // The declaring file's folder would crowd out the words, and the details have it.
    let file = match row.declared.as_ref().map(|declared| &declared.origin) {
        Some(Origin::File { at, .. }) => Some((at.file.display().to_string(), at.file.file_name().unwrap_or_default())),
        _ => None,
    };
    let brief = |words: &str| match &file {
        Some((path, name)) => words.replace(path, &name.to_string_lossy()),
        None => words.to_owned(),
    };
    let message = |finding: &Finding| {
        let (glyph, style) = widgets::severity(finding.counted_severity(), theme);
        hang(vec![span(glyph, style), gap(1)], &brief(finding.in_brief()), Style::new(), width)
    };
    // The finding that a difference quotes as its explanation would only say it again.
    let quoted = row.declared.as_ref().and_then(|declared| declared.explanation.as_deref());
    let quoted = quoted.filter(|why| row.findings.first().is_some_and(|worst| worst.message.ends_with(why)));
    let repeats = |at: usize, finding: &Finding| at > 0 && quoted.is_some_and(|why| finding.message.starts_with(why));
    let findings = row.findings.iter().enumerate().filter(|(at, finding)| !repeats(*at, finding));
    let (mut said, mut fix, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for (_, finding) in findings {
        if !fix.is_empty() {
            rest.extend(message(finding));
            continue;
        }
        said.extend(message(finding));
        if let Some(words) = in_keys::fix(app, row, finding).filter(|_| height > 3) {
            fix = widgets::fix(&brief(&words), theme, width);
        }
    }
    rest.extend(details::all_clear(row, theme, width));
    let said = trail_off(said, height.saturating_sub(1 + fix.len().min(height.saturating_sub(1) / 2)), width);
    let fix = trail_off(fix, height.saturating_sub(1 + said.len()), width);
    let rest = trail_off(rest, height.saturating_sub(1 + said.len() + fix.len()), width);
    let mut lines = [vec![layers::chain(row, theme, width)], said, fix, rest].concat();
    match height.saturating_sub(lines.len()) {
        0 => {}
        1 | 2 => lines.push(details::size_and_version(&row.group, theme)),
        _ => lines.extend(details::more(app, &row.group, width)),
    }
    lines
}

fn nothing_shown(app: &App) -> String {
    let escape = key_for(Action::Back);
    match app.table.filter.value().trim() {
        "" if app.board.has_errors() => {
            format!("None of the groups that could be read is drifting. {escape} shows all.")
        }
        "" => format!("No group is drifting or failing. {escape} shows all."),
        filter => {
            let names: Vec<String> =
                app.board.groups.iter().take(500).map(|tracked| tracked.id().name.clone()).collect();
            let nearest = text::did_you_mean(filter, names.iter().map(String::as_str));
            format!("No group matches `{filter}`.{nearest} {escape} clears the filter.")
        }
    }
}

/// Loading, failed and empty are three different screens, so that none passes for another.
fn no_groups(app: &App, width: usize) -> Vec<Line> {
    let (board, theme) = (&app.board, &app.theme);
    let switch = format!("{} switches profile or region.", key_for(Action::Accounts));
    if board.has_errors() {
        let retry = format!("It keeps trying; {} tries now. {switch}", key_for(Action::Refresh));
        let headline = line("The node groups could not be read, so nothing is known about them.", theme.failing);
        let target = app.setup.targets.first().cloned().unwrap_or_default();
        let doctor =
            Access { profile: target.profile, region: target.region, ..app.setup.access.clone() }.nodedrift("doctor");
        let advice = format!("{retry} `{doctor}` checks credentials and permissions.");
        return stack([vec![headline], notices::aws_errors(app, width), wrap(&advice, theme.muted, width)]);
    }
    if !board.is_complete() {
        return vec![widgets::waiting(app, "Reading clusters, node groups and Auto Scaling groups…")];
    }
    let mut places = Vec::new();
    for snapshot in &board.fleet.snapshots {
        let clusters = match snapshot.clusters.len() {
            0 => "no EKS clusters".into(),
            count => format!("{}: {}", text::count(count, "cluster"), snapshot.clusters.join(", ")),
        };
        places.extend(wrap(&format!("{} has {clusters}.", snapshot.label()), Style::new(), width));
    }
    places.extend(app.board.fleet.flag_errors.iter().flat_map(|typo| wrap(typo, theme.unknown, width)));
    stack([vec![line("No node groups here.", theme.heading)], places, wrap(&switch, theme.muted, width)])
}
