//! One change: its live progress, how it ended, and the confirmation to go on or go back.

use ratatui::style::Style;

use super::lines::{Line, fit, gap, hang, line, plain, span, wrap};
use super::{Page, names, pool, sections, widgets};
use crate::change::{Convergence, Ending, Outcome, Progress, StageState};
use crate::fleet::{Backing, Verdict};
use crate::journal::{Entry, Need, Route, State};
use crate::report::{self, Section, Topic};
use crate::text;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::{App, Asking, Continuation, Followed};
use crate::tui::theme::Theme;

const LOG_LINES: usize = 40;

pub fn page(app: &App, run: &Followed, asking: Option<&Asking>, width: usize) -> Page {
    let theme = &app.theme;
    let left = |width| {
        let mut blocks = vec![widgets::labelled(run.route.as_str(), &run.summary, theme, width)];
        match &run.outcome {
            Some(Ok(outcome)) => blocks.extend(ending(app, run, outcome, width)),
            Some(Err(why)) => {
                blocks.push(widgets::said(Verdict::Failing, &format!("Nothing was written: {why}"), theme, width))
            }
            None => {}
        }
        // Once every step is ticked, the room is better spent on the source patch.
        if run.running || run.entry.as_ref().is_some_and(|entry| entry.state() != State::Done) {
            blocks.push(progress(app, run, width));
        }
        blocks
    };
    let right = |width| {
        let log = run
            .progress
            .log
            .iter()
            .rev()
            .take(LOG_LINES)
            .flat_map(|done| hang(span("· ", theme.muted), done, Style::new(), width));
        let source = run.source_change().map(|it| sections::titled(&Section::of_source(it), theme, width));
        match &run.entry {
            _ if run.running => [widgets::section("So far", "newest first", log.collect(), theme, width)]
                .into_iter()
                .chain(source)
                .collect(),
            entry => source.into_iter().chain(entry.iter().flat_map(|it| recorded(app, run, it, width))).collect(),
        }
    };
    let is_in_header = matches!(&app.board.fleet.snapshots[..], [only] if only.holds(&run.group));
    let place = if is_in_header { String::new() } else { format!(" · {} · {}", run.group.account, run.group.region) };
    Page {
        title: vec![widgets::title(app, "Change", &run.group), span(place, theme.muted)].into(),
        note: status(app, run),
        body: sections::arrange(width, left, right),
        foot: asking.map_or_else(|| next_step(app, run, width), |asking| ask(app, run, asking, width)),
        cursor: None,
    }
}

/// The journal's entry, less what the rest of the page says.
fn recorded(app: &App, run: &Followed, entry: &Entry, width: usize) -> Vec<Vec<Line>> {
    let title_has_name = widgets::title(app, "Change", &run.group).content.ends_with(&run.group.to_string());
    let is_news = |line: &report::Line| match line.label.as_str() {
        "change" => false,
        "group" => !title_has_name,
        "state" => !matches!(run.outcome, Some(Ok(_))),
        _ => true,
    };
    let mut all = report::entry::sections(entry);
    all.iter_mut().for_each(|section| section.lines.retain(is_news));
    all.iter().map(|section| sections::titled(section, &app.theme, width)).collect()
}

/// A sentence about the change, with long names folded.
pub fn in_short(app: &App, run: &Followed, sentence: &str) -> String {
    names::in_short(&app.board, &run.group, run.successor.as_ref(), sentence)
}

/// How the run ended. A group that it left short of capacity is followed live.
fn ending(app: &App, run: &Followed, outcome: &Outcome, width: usize) -> Vec<Vec<Line>> {
    let (theme, returning) = (&app.theme, returning_capacity(app, outcome));
    let mut outcome = outcome.clone();
    if let Some(standing) = &mut outcome.standing {
        standing.convergence = returning.or(standing.convergence);
    }
    // The `Next` section names commands, and here keys do that.
    let mut shown = report::outcome::sections(&outcome);
    shown.retain(|it| it.topic != Topic::NextCommands);
    for section in shown.iter_mut().filter(|it| it.topic == Topic::Summary) {
        // The id heads the journal's entry, and the first line has the new group.
        section.lines.retain(|line| !["change", "new group"].contains(&line.label.as_str()));
        section.lines.iter_mut().for_each(|line| line.text = in_short(app, run, &line.text));
    }
    let mut blocks: Vec<_> = shown.iter().map(|it| sections::titled(it, theme, width)).collect();
    let entry = outcome.entry.as_ref();
    let live =
        entry.and_then(|it| Some((app.board.get(&it.intent.group)?.group().pool()?, it.intent.work.pool_edit()?)));
    if let (Some(nodes), Some((live, edit))) = (returning, live) {
        let mut lines = vec![gauge("nodes fit", (nodes.in_service as usize, nodes.desired as usize), theme, width)];
        lines.extend(pool::leaving(live, &edit.after.requirements, theme, width));
        blocks.push(widgets::section("Karpenter", "live; leaving this screen stops nothing", lines, theme, width));
    } else if let Some(nodes) = returning {
        let bar = gauge("in service", (nodes.in_service as usize, nodes.desired as usize), theme, width);
        blocks.push(widgets::section("Capacity", "live", vec![bar], theme, width));
    }
    blocks
}

fn returning_capacity(app: &App, outcome: &Outcome) -> Option<Convergence> {
    if outcome.ending != Ending::Done || !outcome.convergence()?.is_short() {
        return None;
    }
    let entry = outcome.entry.as_ref()?;
    let id = entry.successor().unwrap_or_else(|| entry.intent.group.clone());
    match &app.board.get(&id)?.group().backing {
        Backing::Asg(group) => Convergence::of(entry, group),
        Backing::Pool(pool) => Convergence::of_pool(pool, entry.intent.work.pool_edit()?),
    }
}

pub fn state(state: State, theme: &Theme) -> Line {
    let verdict = match state {
        State::Done => Verdict::Ok,
        State::Aborted => Verdict::Pending,
        State::Unfinished | State::Paused => Verdict::Warn,
        State::Stopped | State::Failed => Verdict::Failing,
    };
    line(format!("{} {}", widgets::glyph(verdict), state.as_str()), theme.verdict(verdict))
}

pub fn status(app: &App, run: &Followed) -> Line {
    let theme = &app.theme;
    match (run.outcome.as_ref().map(|outcome| outcome.as_ref().map(|it| it.ending)), &run.entry) {
        _ if run.running => widgets::waiting(app, if run.is_aborting() { "aborting" } else { "running" }),
        (Some(Ok(Ending::Unchanged)), _) => line("✓ nothing to do", theme.ok),
        (Some(Ok(Ending::Refused) | Err(_)), _) | (_, None) => line("✖ refused", theme.failing),
        (_, Some(entry)) => state(entry.state(), theme),
    }
}

/// One line for above the fleet table.
pub fn in_brief(app: &App, run: &Followed) -> Line {
    let progress = &run.progress;
    let mut brief = if run.running { widgets::spinner(app).into() } else { status(app, run) };
    brief.push_span(span(
        format!(" {} {}", run.route, app.board.name_within(&run.group, names::LONGEST)),
        app.theme.heading,
    ));
    let (done, all) = progress.position();
    let stage = progress.current_stage().map(|stage| format!("{}/{all} {}", done + 1, stage.label));
    let doing = progress.waiting.as_ref().map(|(what, _)| what.clone());
    let pods = progress.pods_moved.map(|(moved, all)| format!("{moved}/{all} pods moved"));
    let nodes = progress
        .nodes_ready
        .filter(|(ready, wanted)| ready < wanted)
        .map(|(it, all)| format!("{it}/{all} nodes Ready"));
    if run.running {
        let parts = [stage, nodes.or(pods), doing].into_iter().flatten();
        brief.extend(parts.flat_map(|part| [span(" · ", app.theme.muted), plain(in_short(app, run, &part))]));
    }
    brief
}

fn progress(app: &App, run: &Followed, width: usize) -> Vec<Line> {
    let (theme, Progress { stages, nodes_ready, pods_moved, waiting, .. }) = (&app.theme, &run.progress);
    if stages.is_empty() {
        return Vec::from_iter(run.running.then(|| widgets::waiting(app, "Reading the group again before any write…")));
    }
    let mut lines = Vec::new();
    for stage in stages {
        let (glyph, style) = match stage.state {
            StageState::Done => (span("✓", theme.ok), Style::new()),
            StageState::Current if run.running => (widgets::spinner(app), theme.heading),
            StageState::Current => (span("▲", theme.warn), theme.heading),
            StageState::Ahead => (span("○", theme.muted), theme.muted),
        };
        lines.extend(hang(vec![glyph, gap(1)], &in_short(app, run, &stage.label), style, width));
        if let Some((what, since)) = waiting
            && run.running
            && stage.state == StageState::Current
        {
            let lead = span(format!("  waiting {:>3}: ", text::age(*since, app.now)), theme.warn);
            lines.extend(hang(lead, &in_short(app, run, what), Style::new(), width));
        }
    }
    if run.running {
        lines.push(Line::default());
        if let Some(counts) = nodes_ready {
            // It leaves out the nodes that are to go, and would otherwise read as an outage.
            let mut ready = gauge("nodes Ready", *counts, theme, width);
            ready.push_span(span(" that will stay", theme.muted));
            lines.push(ready);
        }
        lines.extend(pods_moved.map(|counts| gauge("pods moved", counts, theme, width)));
        let fact = |label: &str, holds: bool, words: [&str; 2]| -> Line {
            let answer = if holds { span(format!("✓ {}", words[0]), theme.ok) } else { plain(words[1]) };
            vec![span(format!("{label:<13}"), theme.muted), answer].into()
        };
        if !matches!(run.route, Route::Scale | Route::Node | Route::Roll) {
            lines.push(fact("list changed", run.progress.list_changed, ["yes", "not yet"]));
        }
        if !matches!(run.route, Route::Scale | Route::Node) {
            let words = ["all in service on a listed type", "not yet all in service on a listed type"];
            lines.push(fact("nodes", run.progress.nodes_converged, words));
        }
    }
    widgets::section("Steps", "", lines, theme, width)
}

fn gauge(label: &str, (done, all): (usize, usize), theme: &Theme, width: usize) -> Line {
    let room = width.saturating_sub(24).min(40);
    let filled = (done.min(all) * room).checked_div(all).unwrap_or(0);
    let bar = [span("■".repeat(filled), theme.first_choice), span("·".repeat(room - filled), theme.muted)];
    fit(span(label, theme.muted), 13).into_iter().chain(bar).chain([plain(format!(" {done}/{all}"))]).collect()
}

fn next_step(app: &App, run: &Followed, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let [back, delete, resume, abort] = [Action::Back, Action::DeleteOld, Action::Resume, Action::Abort].map(key_for);
    let copy = key_for(Action::CopyCommands);
    let advice = match &run.entry {
        _ if run.running => {
            return wrap(
                &format!("It goes on while you look at other screens: {back} leaves this one."),
                theme.muted,
                width,
            );
        }
        Some(entry) if !entry.is_unfinished() => return Vec::new(),
        None => return Vec::new(),
        _ if app.is_locked(&run.group) => "Read-only: it cannot be resumed or aborted from here.".into(),
        Some(entry) if let Some(driver) = entry.driver.as_ref().filter(|driver| driver.is_live(app.now)) => {
            let take_over = key_for(Action::Allow(Need::TakeOver));
            format!("{}. To take it over, press {resume} or {abort} and then {take_over}.", driver.describe(app.now))
        }
        _ if run.needs() == [Need::DeleteOld] => {
            format!("{delete} deletes the drained old group; {abort} goes back to it.")
        }
        _ if run.is_aborting() => format!("{resume} goes on with the abort."),
        _ if run.needs().is_empty() && !run.by_hand().is_empty() => {
            format!("Run the commands under By hand ({copy} copies them). After that, {resume} resumes this change.")
        }
        _ if run.needs().is_empty() && run.is_too_late_to_abort() => format!("{resume} resumes this change."),
        _ if run.needs().is_empty() => format!("{resume} resumes this change; {abort} takes it back."),
        _ => {
            let go_on = if run.awaits_deletion() { delete } else { resume.clone() };
            let boxes = run.needs().iter().filter(|need| **need != Need::DeleteOld);
            let choices = boxes.map(|need| format!("{} to {}", key_for(Action::Allow(*need)), need.meaning()));
            let step = format!("press {go_on}, then {}", text::join(choices, " and "));
            if !run.by_hand().is_empty() {
                format!("Drain it with the commands under By hand ({copy} copies them). After that, {step}.")
            } else if run.outcome.is_none() && run.needs().contains(&Need::AssumeDrained) {
                format!("{resume} tries again, and shows what is left to do by hand. After that, {step}.")
            } else {
                format!("To go on, {step}.")
            }
        }
    };
    widgets::said(Verdict::Warn, &advice, theme, width)
}

fn ask(app: &App, run: &Followed, asking: &Asking, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let (purpose, warning) = match asking.continuation {
        Continuation::Resume => ("resume", None),
        Continuation::Abort => (
            "abort",
            Some("Aborting takes the change back as far as it can, draining before it removes anything.".into()),
        ),
        Continuation::DeleteOld => {
            let warning =
                format!("This deletes {} and its nodes for good, once it is seen again to be empty.", run.group);
            ("delete the old group", Some(warning))
        }
    };
    let mut lines: Vec<Line> =
        warning.iter().flat_map(|it: &String| widgets::said(Verdict::Warn, it, theme, width)).collect();
    lines.extend(sections::choices(&run.choices(asking.continuation), &asking.consent, theme));
    lines.extend(sections::confirmation(&run.group, purpose, &asking.typed, theme, width));
    lines
}
