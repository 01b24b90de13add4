//! The plan: what will happen, what the checks say, and the line where the group's name is typed.

use super::lines::{Line, gap, span};
use super::{Page, in_keys, sections, widgets};
use crate::change::{Plan, Status};
use crate::fleet::Verdict;
use crate::journal::{Route, Work};
use crate::report::{self, Section, Tone, Topic};
use crate::text;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::{App, Review};
use crate::tui::theme::Theme;

pub fn page(app: &App, review: &Review, width: usize) -> Page {
    let (plan, theme) = (&review.plan, &app.theme);
    let what = match (&plan.request.undoes, plan.route) {
        (Some(_), _) => "Undo",
        (None, Route::Roll) => "Roll",
        (None, Route::Scale) => "Scale",
        (None, Route::Node) => "Plan for a node of",
        (None, _) => "Plan",
    };
    let mut all = report::plan::sections(plan);
    if plan.cost.is_none() && !matches!(plan.route, Route::Roll | Route::Node | Route::Pool) && !plan.unchanged {
        let dash = crate::report::Line { label: "cost".into(), text: "–".into(), tone: crate::report::Tone::Dim };
        all.iter_mut().take(1).for_each(|summary| summary.lines.push(dash.clone()));
    }
    // Checks made on old facts would flash unknowns that are about to be answered.
    all.retain(|section| review.read == Some(Ok(())) || section.topic != Topic::Checks);
    all.iter_mut().for_each(in_keys::section);
    let is_first = |section: &Section| matches!(section.topic, Topic::Summary | Topic::Comparison | Topic::Checks);
    let (first, rest): (Vec<Section>, Vec<Section>) = all.into_iter().partition(is_first);
    let left = |width| what_to_decide(&first, plan, theme, width);
    let right = |width| rest.iter().map(|it| sections::titled(it, theme, width)).collect();
    Page {
        title: widgets::title(app, what, &plan.group.id).into(),
        note: routes(app, review),
        body: sections::arrange(width, left, right),
        foot: foot(app, review, width),
        cursor: None,
    }
}

/// The change, the choice of route and the warnings, packed to fit the first screen; then the rest of the summary.
fn what_to_decide(all: &[Section], plan: &Plan, theme: &Theme, width: usize) -> Vec<Vec<Line>> {
    let Some((summary, others)) = all.split_first() else { return Vec::new() };
    let about = |topic| others.iter().filter(move |section| section.topic == topic);
    let has_choice = about(Topic::Comparison).next().is_some();
    let has_warnings = about(Topic::Checks).flat_map(|it| &it.lines).any(|line| line.tone != Tone::Good);
    let titled = |section| sections::titled(section, theme, width);
    if !has_choice && !has_warnings {
        return [sections::lines(summary, theme, width)].into_iter().chain(others.iter().map(titled)).collect();
    }
    let can_wait = |line: &report::Line| match line.label.as_str() {
        "cost" | "owner" | "undo" | "sizes" => true,
        // The comparison says as much.
        "route" => has_choice,
        "nodes" => has_choice && plan.replacement().is_none_or(|new| new.nodes as usize == plan.nodes_replaced),
        _ => false,
    };
    let (later, now) = summary.lines.iter().cloned().partition(can_wait);
    let [now, later] = [now, later].map(|lines| Section { lines, ..summary.clone() });
    let mut top = sections::lines(&now, theme, width);
    top.extend(about(Topic::Comparison).flat_map(|it| comparison(it, plan.route, theme, width)));
    top.extend(about(Topic::Checks).flat_map(titled));
    vec![top, titled(&later)]
}

/// The two routes side by side, under their names as the title bar has them.
fn comparison(section: &Section, chosen: Route, theme: &Theme, width: usize) -> Vec<Line> {
    let mut section = section.clone();
    if let Some(line) = section.lines.first_mut() {
        for route in [Route::Asg, Route::Replace] {
            let flag = format!("--via {route}");
            let name = if route == chosen { format!("[{route}]") } else { route.to_string() };
            line.text = line.text.replace(&flag, &format!("{name:<0$}", flag.len()));
        }
    }
    let note = format!("{} chooses", key_for(Action::NextRoute));
    widgets::section(&section.title, &note, sections::lines(&section, theme, width), theme, width)
}

fn routes(app: &App, review: &Review) -> Line {
    if matches!(review.plan.route, Route::Scale | Route::Node) {
        return Line::default();
    }
    let tab = |route: Route| {
        if route == review.plan.route {
            [gap(1), span(format!("[{route}]"), app.theme.accent)]
        } else {
            [gap(1), span(route.as_str(), app.theme.muted)]
        }
    };
    [span("via", app.theme.muted)].into_iter().chain(review.routes().into_iter().flat_map(tab)).collect()
}

fn foot(app: &App, review: &Review, width: usize) -> Vec<Line> {
    let (plan, theme) = (&review.plan, &app.theme);
    let said = |verdict, message: &str| widgets::said(verdict, message, theme, width);
    let mut lines = match &review.read {
        None => vec![widgets::waiting(app, "Reading the group again and running the checks…")],
        Some(Err(why)) => return said(Verdict::Unknown, &format!("{why}. {} tries again.", key_for(Action::Refresh))),
        Some(Ok(())) if plan.unchanged && plan.source.is_some() => {
            return said(Verdict::Warn, "AWS needs no change. For the files and their state, see Source.");
        }
        Some(Ok(())) if plan.unchanged => return said(Verdict::Ok, "There is nothing to change."),
        Some(Ok(())) => verdict(app, review, width),
    };
    if review.has_unchecked_pods() {
        lines.extend(said(Verdict::Unknown, "Kubernetes is unreachable, so no pod was checked."));
    }
    if app.is_locked(&plan.group.id) {
        lines.extend(said(Verdict::Warn, "Read-only: this plan cannot be applied from here."));
    } else if review.is_gathering() || !plan.is_blocked() {
        let purpose = if plan.route == Route::Scale { "scale".into() } else { format!("apply via {}", plan.route) };
        lines.extend(sections::choices(&review.choices(), &review.consent, theme));
        lines.extend(match &plan.work {
            Work::Node(node) => sections::node_confirmation(node, &review.typed, theme, width),
            _ => sections::confirmation(&plan.group.id, &purpose, &review.typed, theme, width),
        });
    }
    lines
}

/// The checks in a line or three that cannot scroll away.
fn verdict(app: &App, review: &Review, width: usize) -> Vec<Line> {
    let (plan, theme) = (&review.plan, &app.theme);
    if let Some(first) = plan.blocking().next() {
        let mut codes: Vec<&str> = plan.blocking().map(|check| check.code.as_str()).collect();
        codes.dedup();
        let message = format!("Blocked by {}. {}", codes.join(", "), in_keys::sentence(&first.message));
        return widgets::at_most(widgets::said(Verdict::Failing, &message, theme, width), 4, "see Checks", theme);
    }
    let mut raised: Vec<&str> =
        plan.checks.iter().filter(|it| it.status != Status::Pass).map(|it| it.code.as_str()).collect();
    raised.dedup();
    match raised.len() {
        0 => widgets::said(Verdict::Ok, "Every check passes.", theme, width),
        count => widgets::said(
            Verdict::Warn,
            &format!("{}: {}", text::count(count, "warning"), raised.join(", ")),
            theme,
            width,
        ),
    }
}
