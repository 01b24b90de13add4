//! One edit for several groups: its fields over a preview, and then the plans over their one confirmation.

use std::collections::BTreeSet;

use ratatui::style::Style;

use super::lines::{Line, beside, gap, line, plain, span, stack, trail_off, wrap, wrap_cell};
use super::{Page, sections, widgets};
use crate::change::{Plan, Status};
use crate::fleet::{EditError, GroupName, Kind, Verdict};
use crate::journal::{Confirmation, Route};
use crate::report::{self, Section, Tone, Topic};
use crate::text;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::{App, BatchEdit, BatchPlan};

const FIELDS: [(&str, &str); 3] =
    [("swap", "m5=m6i or m5.large=m6a.large"), ("remove", "m4 or m4.large"), ("add", "m6a.large, or TYPE:WEIGHT")];

pub fn edit_page(app: &App, edit: &BatchEdit, width: usize) -> Page {
    let theme = &app.theme;
    let rows = if edit.preview.is_empty() {
        let row = |tracked: &std::sync::Arc<crate::tui::board::Tracked>| {
            let cells = [
                app.board.short_names.briefest(&tracked.group().name).to_string(),
                tracked.group().requested.to_string(),
            ];
            cells.map(|cell| (cell, Style::new())).to_vec()
        };
        edit.groups.iter().map(row).collect()
    } else {
        edit.preview.iter().filter(|plan| !plan.unchanged).map(|plan| cells(app, plan)[..4].to_vec()).collect()
    };
    let body = [table(app, rows, width), unchanged(app, edit.preview.iter(), width)].concat();
    let mut foot = match edit.request() {
        Ok(_) | Err(EditError::Empty) => Vec::new(),
        Err(error) => wrap(&format!("{error}."), theme.muted, width),
    };
    for (index, ((label, example), input)) in FIELDS.into_iter().zip(&edit.fields).enumerate() {
        let mut field = if index == edit.focus {
            widgets::field(vec![span(format!("{label:<7}› "), theme.accent)], input, width)
        } else {
            vec![span(format!("{label:<9}"), theme.muted), plain(input.value()), gap(1)].into()
        };
        if input.value().is_empty() {
            field.push_span(span(format!(" such as {example}"), theme.muted));
        }
        foot.push(field);
    }
    let title = line(format!("Edit {}", text::count(edit.groups.len(), "group")), theme.heading);
    Page { title, body, foot, ..Page::default() }
}

fn name(app: &App, plan: &Plan) -> GroupName {
    app.board.short_names.briefest(&plan.group.name)
}

fn cells(app: &App, plan: &Plan) -> Vec<(String, Style)> {
    let mut row = report::queue::row(plan);
    row[0] = name(app, plan).to_string();
    if app.board.fleet.snapshots.len() > 1 {
        row[0] = format!("{} {} {}", row[0], plan.group.id.account, plan.group.id.region);
    }
    let tones = [Tone::Plain, Tone::Plain, Tone::Added, Tone::Plain, report::queue::verdict(plan).0];
    row.into_iter().zip(tones.map(|tone| sections::style(tone, &app.theme))).collect()
}

fn unchanged<'a>(app: &App, plans: impl Iterator<Item = &'a Plan>, width: usize) -> Vec<Line> {
    let names: Vec<GroupName> = plans.filter(|plan| plan.unchanged).map(|plan| name(app, plan)).collect();
    if names.is_empty() {
        return Vec::new();
    }
    wrap(&format!("Unchanged: {}", text::some_of(names, text::Listing::Bare)), app.theme.muted, width)
}

/// Cells wrap rather than being cut, since every type in them is being confirmed.
fn table(app: &App, rows: Vec<Vec<(String, Style)>>, width: usize) -> Vec<Line> {
    let Some(count) = rows.first().map(Vec::len) else { return Vec::new() };
    let headings = report::queue::HEADINGS[..count].iter().map(|it| ((*it).to_owned(), app.theme.muted)).collect();
    let rows: Vec<Vec<(String, Style)>> = [headings].into_iter().chain(rows).collect();
    let mut widths: Vec<usize> =
        (0..count).map(|at| rows.iter().map(|row| row[at].0.len()).max().unwrap_or(0)).collect();
    while widths.iter().sum::<usize>() + 2 * count > width + 2
        && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > 8)
    {
        *widest -= 1;
    }
    let row = |cells: Vec<(String, Style)>| {
        beside(
            cells
                .iter()
                .zip(&widths)
                .map(|((words, style), width)| (wrap_cell(words, *style, *width), *width))
                .collect(),
            2,
        )
    };
    rows.into_iter().flat_map(row).collect()
}

pub fn plan_page(app: &App, batch: &BatchPlan, width: usize) -> Page {
    let theme = &app.theme;
    let row = |review: &crate::tui::state::Review| {
        let mut cells = cells(app, &review.plan);
        match review.read {
            None => cells[4] = ("reading".into(), theme.muted),
            Some(Err(_)) => cells[4] = ("unread".into(), theme.failing),
            Some(Ok(())) => {}
        }
        cells
    };
    // What is known so far may be old, so a group counts as unchanged only once it has been read.
    let (settled, others): (Vec<_>, Vec<_>) =
        batch.reviews.iter().partition(|it| it.plan.unchanged && it.read == Some(Ok(())));
    let rows = table(app, others.into_iter().map(row).collect(), width);
    let mut blocks = vec![[rows, unchanged(app, settled.iter().map(|it| &it.plan), width)].concat()];
    // Checks made on old facts would flash unknowns that are about to be answered.
    if batch.unread() == 0 {
        let mut all = report::queue::sections(&batch.plans().collect::<Vec<_>>(), &|plan| name(app, plan));
        all.sort_by_key(|section| section.topic != Topic::Checks);
        all.extend(batch.source.as_ref().map(Section::of_source));
        all.iter_mut().for_each(super::in_keys::section);
        blocks.extend(all.iter().map(|section| sections::titled(section, theme, width)));
    }
    let what = batch.resumes.as_ref().map_or("Plan".into(), |queue| format!("Resume queue {}:", queue.id));
    let is_forced = batch.plans().any(|plan| plan.request.via == Some(Route::Asg)) && batch.resumes.is_none();
    Page {
        title: line(format!("{what} {}", text::count(batch.reviews.len(), "group")), theme.heading),
        note: line(if is_forced { "all via asg" } else { "" }, theme.accent),
        body: stack(blocks),
        foot: foot(app, batch, width),
        cursor: None,
    }
}

fn foot(app: &App, batch: &BatchPlan, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let said = |verdict, message: &str| widgets::said(verdict, message, theme, width);
    if let unread @ 1.. = batch.unread() {
        return vec![widgets::waiting(app, &format!("Reading and checking; {} to go…", text::count(unread, "group")))];
    }
    if let Some((review, why)) = batch.reviews.iter().find_map(|it| Some((it, it.read.as_ref()?.as_ref().err()?))) {
        return said(
            Verdict::Unknown,
            &format!("{}: {why}. {} tries again.", review.plan.group.name, key_for(Action::Refresh)),
        );
    }
    let blocked: Vec<_> = batch.changing().filter(|plan| plan.is_blocked()).map(|plan| name(app, plan)).collect();
    if !blocked.is_empty() {
        let names = text::some_of(blocked, text::Listing::InSentence);
        return said(Verdict::Failing, &format!("Blocked for {names}, which stops them all: see Checks."));
    }
    let groups = batch.changing_groups();
    if groups.is_empty() {
        return said(Verdict::Ok, "There is nothing to change.");
    }
    if app.is_batch_locked(batch) {
        return said(Verdict::Warn, "Read-only: these plans cannot be applied from here.");
    }
    let words = Confirmation::words_for_all(&groups);
    let mut lines = warnings(app, batch, width);
    lines.extend(said(Verdict::Warn, &format!("This changes {words} in {}.", report::queue::accounts(&groups))));
    lines.extend(sections::choices(&batch.choices(), &batch.consent, theme));
    let prompt =
        if batch.typed.value().trim() == words { span("✓ ", theme.ok.bold()) } else { span("› ", theme.accent) };
    let lead = vec![plain("Type "), span(&words, theme.accent), plain(" to apply "), prompt];
    lines.push(widgets::field(lead, &batch.typed, width));
    lines
}

/// What must not be confirmed unseen, since the checks may be pages down.
fn warnings(app: &App, batch: &BatchPlan, width: usize) -> Vec<Line> {
    let said = |verdict, message: &str| widgets::said(verdict, message, &app.theme, width);
    let groups = |count: usize| text::count(count, "group");
    let mut lines = Vec::new();
    let raised = batch.changing().flat_map(|plan| &plan.checks).filter(|check| check.status != Status::Pass);
    let codes: BTreeSet<&str> = raised.map(|check| check.code.as_str()).collect();
    if !codes.is_empty() {
        lines.extend(trail_off(said(Verdict::Warn, &format!("Warnings: {}", text::join(codes, ", "))), 2, width));
    }
    let edits_managed_asg = |plan: &&Plan| plan.route == Route::Asg && plan.group.id.kind == Kind::Managed;
    if let count @ 1.. = batch.changing().filter(edits_managed_asg).count() {
        let message = format!("AWS does not support this edit of the ASG of {}.", text::count(count, "managed group"));
        lines.extend(said(Verdict::Warn, &message));
    }
    if let count @ 1.. = batch.reviews.iter().filter(|it| !it.plan.unchanged && it.has_unchecked_pods()).count() {
        let message = format!("Kubernetes is unreachable for {}, so no pod there was checked.", groups(count));
        lines.extend(said(Verdict::Unknown, &message));
    }
    lines
}
