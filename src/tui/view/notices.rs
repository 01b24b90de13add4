//! Failed reads, mistakes in files and flags, and changes that want attention: in brief above the table, and in full.

use ratatui::style::Style;

use super::header::stepped_age;
use super::lines::{Line, gap, hang, line, span, spread, stack, wrap};
use super::{Page, change, inset, names, widgets};
use crate::fleet::{AwsError, Snapshot, Verdict};
use crate::text;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::App;

const MOST_ERROR_LINES: usize = 4;
const MOST_CHANGES: usize = 3;

/// The lines above the table.
pub fn lines(app: &App, width: usize) -> Vec<Line> {
    let room = width.saturating_sub(2);
    let mut lines = brief_errors(app, room);
    if let Some(interval) = app.board.fleet.snapshots.iter().filter_map(|snapshot| snapshot.slowed_to).max() {
        let message = format!("▲ AWS is throttling, so reads are slowed to one every {}s.", interval.as_secs());
        lines.push(line(message, app.theme.warn));
    } else if app.board.fleet.snapshots.iter().any(|snapshot| snapshot.throttled && !snapshot.complete) {
        lines.push(line("▲ AWS is throttling, so the groups on screen are read first.", app.theme.warn));
    }
    let unread = app.board.fleet.unread_clusters();
    if let Some(failure) = unread.keys().next() {
        let names = match Vec::from_iter(unread.values().flatten())[..] {
            [only] => app.board.short_names.of_cluster(only).to_owned(),
            ref several => text::count(several.len(), "cluster"),
        };
        let notice = line(
            format!("? Kubernetes not read in {names}, so readiness is unchecked: {}", failure.message),
            app.theme.unknown,
        );
        lines.push(pointing(app, notice, "", Action::Problems, room));
    }
    let mut lines = inset(lines);
    lines.extend(about_changes_and_files(app, width));
    lines
}

/// The first failure, with how old it leaves the data, and its fix in full.
fn brief_errors(app: &App, width: usize) -> Vec<Line> {
    let mut failures = app.board.fleet.snapshots.iter().flat_map(|it| it.errors.iter().map(move |error| (it, error)));
    let Some((snapshot, error)) = failures.next() else { return Vec::new() };
    let others = Some(failures.count()).filter(|count| *count > 0).map(|count| format!("{count} more: "));
    let headline = line(format!("✖ {}: {error}", consequence(app, snapshot)), app.theme.failing);
    let mut lines = vec![pointing(app, headline, &others.unwrap_or_default(), Action::Problems, width)];
    lines.extend(error.fix.iter().flat_map(|fix| widgets::fix(fix, &app.theme, width)));
    lines.truncate(MOST_ERROR_LINES);
    lines
}

fn consequence(app: &App, snapshot: &Snapshot) -> String {
    let state = match snapshot.read_at {
        Some(at) => format!("Stale for {}", stepped_age(at, app.now)),
        None if snapshot.groups.is_empty() => "Not read".into(),
        None => "Groups may be missing".into(),
    };
    let place = [snapshot.profile.as_deref(), Some(snapshot.region.as_str()).filter(|region| !region.is_empty())];
    match text::join(place.into_iter().flatten(), " ") {
        place if app.board.fleet.snapshots.len() > 1 && !place.is_empty() => format!("{state} in {place}"),
        _ => state,
    }
}

/// A notice, and at its right the key that opens it.
fn pointing(app: &App, notice: Line, before: &str, action: Action, width: usize) -> Line {
    let theme = &app.theme;
    let key = vec![span(before, theme.muted), span(key_for(action), theme.accent), span(" opens", theme.muted)];
    spread(notice, key, width)
}

pub fn about_changes_and_files(app: &App, width: usize) -> Vec<Line> {
    let (board, theme, width) = (&app.board, &app.theme, width.saturating_sub(2));
    let runs = app.runs.iter().filter(|run| run.running || run.is_news()).map(|run| change::in_brief(app, run));
    let waiting = app.waiting().map(|entry| {
        let whose = if entry.foreign { "from another host" } else { entry.state().as_str() };
        let why = match &entry.driver {
            Some(driver) => driver.describe(app.now),
            None => match entry.reason() {
                Some(reason) => names::in_short(board, &entry.intent.group, entry.successor().as_ref(), reason),
                None => entry.intent.summary(),
            },
        };
        let name = board.name_within(&entry.intent.group, names::LONGEST);
        let what = format!("▲ Unfinished {} of {name} ({whose}): ", entry.route());
        vec![span(what, theme.warn.bold()), span(why, Style::new())].into()
    });
    let changes = runs.chain(waiting).take(MOST_CHANGES);
    let mut lines: Vec<Line> = changes.map(|notice| pointing(app, notice, "", Action::Changes, width)).collect();
    lines.extend(super::queue::in_brief(app).map(|notice| pointing(app, notice, "", Action::Queue, width)));
    let mistakes = [board.fleet.file_errors.clone(), board.fleet.flag_errors.clone()].concat();
    let files = match (&mistakes[..], board.fleet.unmatched.len()) {
        ([], 0) => None,
        ([], count) => Some(line(format!("· {} with no live group", text::count(count, "declaration")), theme.muted)),
        ([only], _) => Some(line(format!("? {only}"), theme.unknown)),
        ([first, ..], _) => Some(line(format!("? {} errors: {first}", mistakes.len()), theme.unknown)),
    };
    lines.extend(files.map(|notice| pointing(app, notice, "", Action::Problems, width)));
    inset(lines)
}

pub fn aws_errors(app: &App, width: usize) -> Vec<Line> {
    let said = |snapshot: &Snapshot, error: &AwsError| {
        let mut lines =
            widgets::said(Verdict::Failing, &format!("{}: {error}", consequence(app, snapshot)), &app.theme, width);
        lines.extend(error.fix.iter().flat_map(|fix| widgets::fix(fix, &app.theme, width)));
        lines
    };
    app.board.fleet.snapshots.iter().flat_map(|it| it.errors.iter().flat_map(|error| said(it, error))).collect()
}

fn unread_clusters(app: &App, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for (failure, clusters) in app.board.fleet.unread_clusters() {
        let message = format!("{}: {}", clusters.join(", "), failure.message);
        lines.extend(widgets::said(Verdict::Unknown, &message, &app.theme, width));
        lines.extend(failure.fix.iter().flat_map(|fix| widgets::fix(fix, &app.theme, width)));
    }
    lines
}

pub fn page(app: &App, width: usize) -> Page {
    let (board, theme) = (&app.board, &app.theme);
    let unreadable =
        |all: &[String]| all.iter().flat_map(|it| widgets::said(Verdict::Unknown, it, theme, width)).collect();
    let names = board.fleet.unmatched.iter().map(ToString::to_string);
    let listed = |name: String| hang(vec![span("·", theme.muted), gap(1)], &name, Style::new(), width);
    let mut body = stack([
        widgets::section("AWS", "", aws_errors(app, width), theme, width),
        widgets::section("Kubernetes", "joins and readiness not checked", unread_clusters(app, width), theme, width),
        widgets::section(
            "Declared files",
            "reread when they change",
            unreadable(&board.fleet.file_errors),
            theme,
            width,
        ),
        widgets::section("Flags", "", unreadable(&board.fleet.flag_errors), theme, width),
        widgets::section("Declared, but no live group", "", names.flat_map(listed).collect(), theme, width),
        widgets::section("Not read", "", board.fleet.not_read.iter().cloned().flat_map(listed).collect(), theme, width),
        widgets::section("Journal", "", unreadable(&board.fleet.history.problems), theme, width),
    ]);
    if body.is_empty() {
        body = if board.is_complete() {
            let all_read = "Every account and file was read, and every declaration has its group.";
            widgets::said(Verdict::Ok, all_read, theme, width)
        } else {
            vec![widgets::waiting(app, "Still reading…")]
        };
    }
    let passed_over =
        format!("Passed over {} as unrelated or as templates.", text::count(board.fleet.passed_over, "file"));
    let note = if board.fleet.passed_over > 0 { wrap(&passed_over, theme.muted, width) } else { Vec::new() };
    Page { title: line("Problems", theme.heading), body: stack([body, note]), ..Page::default() }
}
