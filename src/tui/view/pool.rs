//! A pool's own screens and sections: its editor, the types that it allows, and Karpenter's replacing.

use std::collections::BTreeMap;

use ratatui::style::Style;

use super::lines::{Line, fit, gap, hang, line, plain, span, stack, wrap};
use super::{Page, widgets};
use crate::change::{ByKind, Check, CheckCode, PoolPlan, Status};
use crate::fleet::{Group, Label, Layer, Pool, Requirement, Verdict};
use crate::report::pool::{nodes_in_words, types_in_words};
use crate::text::{self, Listing};
use crate::tui::keys::{Action, key_for};
use crate::tui::state::{App, PoolEditor};
use crate::tui::theme::Theme;

pub fn editor(app: &App, editor: &PoolEditor, width: usize) -> Page {
    let (theme, id) = (&app.theme, editor.tracked.id());
    let ByKind::Pool(plan) = editor.plan.by_kind() else { return Page::default() };
    let foot = match &editor.typing {
        Some(input) => {
            let completions = wrap(&editor.completions().join("  "), theme.muted, width);
            let mut foot = super::lines::trail_off(completions, 2, width);
            let lead = plain(if editor.is_replacing { "Edit " } else { "Add " });
            foot.push(widgets::field(vec![lead, span("› ", theme.accent)], input, width));
            foot
        }
        None => vec![outlook(&plan, theme)],
    };
    let said = |check: &Check| {
        let verdict = if check.blocks() { Verdict::Failing } else { Verdict::Warn };
        widgets::said(verdict, &format!("{}: {}", check.code, super::in_keys::sentence(&check.message)), theme, width)
    };
    let about = span(format!(" · {} · order has no effect here", id.kind), theme.muted);
    Page {
        title: vec![widgets::title(app, "Edit", id), about].into(),
        note: Line::default(),
        body: stack([
            rows(editor, &plan, theme, width),
            effects(&plan, theme, width),
            raised(&plan).flat_map(said).collect(),
        ]),
        foot,
        cursor: Some(editor.cursor + 1),
    }
}

/// The checks that editing can answer. The plan has the others, once it has read what they need.
fn raised(plan: &PoolPlan) -> impl Iterator<Item = &Check> {
    plan.checks.iter().filter(|it| matches!(it.status, Status::Warn | Status::Block) && it.code != CheckCode::Owner)
}

fn rows(editor: &PoolEditor, plan: &PoolPlan, theme: &Theme, width: usize) -> Vec<Line> {
    const REMARK: usize = 16;
    let (kind, requirements) = (plan.group.id.kind, &editor.draft.requirements);
    let (lines, original) = (editor.lines(), editor.original.lines(kind));
    let room = lines.iter().map(String::len).max().unwrap_or(0).max(30).min(width.saturating_sub(REMARK + 3));
    let row = |(at, text): (usize, &String)| {
        let remark = match requirements.get(at) {
            Some(it) if Label::resembling(&it.key, kind).is_some() => line("filters nothing", theme.warn),
            Some(_) => match plan.group.filter(&requirements[..=at]).types(&plan.facts.catalogue) {
                Some(types) if types.is_empty() => line("none", theme.failing),
                Some(types) => line(types.len().to_string(), theme.muted),
                None => line("–", theme.muted),
            },
            None => Line::default(),
        };
        let style = match at == editor.cursor {
            true => theme.selected,
            false if original.contains(text) => Style::new(),
            false => theme.ok,
        };
        let cells = fit(span(text, style), room).into_iter().chain([gap(2)]).chain(remark);
        widgets::list_row(cells.collect(), at == editor.cursor, theme, width)
    };
    let mut rows = vec![line(format!(" {:<room$}  TYPES LEFT", "ENTRY"), theme.muted)];
    rows.extend(lines.iter().enumerate().map(row));
    if requirements.is_empty() {
        rows.push(line(format!(" It allows every type. {} adds a requirement.", key_for(Action::Add)), theme.muted));
    }
    for gone in editor.original.lines_not_in(&editor.draft, kind) {
        rows.extend(hang(span(" was ", theme.failing.not_bold()), &gone, theme.muted, width));
    }
    rows
}

fn effects(plan: &PoolPlan, theme: &Theme, width: usize) -> Vec<Line> {
    let Some(change) = plan.type_change() else {
        let why = plan.group.allowed.error().map_or("Reading the region's instance types…".into(), ToString::to_string);
        return wrap(&why, theme.muted, width);
    };
    let parts = [
        ("allows ", &change.allowed, theme.muted),
        ("gained ", &change.gained, theme.ok),
        ("lost   ", &change.lost, theme.failing.not_bold()),
    ];
    let shown = parts.into_iter().filter(|(_, types, _)| !types.is_empty());
    shown
        .flat_map(|(label, types, style)| hang(span(label, style), &types_in_words(types), Style::new(), width))
        .collect()
}

fn outlook(plan: &PoolPlan, theme: &Theme) -> Line {
    match raised(plan).filter(|check| check.blocks()).count() {
        _ if plan.unchanged => line("No change yet", theme.muted),
        0 => vec![span("✓ ", theme.ok), plain(nodes_in_words(plan))].into(),
        blocks => line(format!("✖ Blocked by {}", text::count(blocks, "check")), theme.failing),
    }
}

/// The pool's requirements, limits and budgets, for its details.
pub fn facts(pool: &Pool) -> Vec<(&'static str, String)> {
    let Some(definition) = pool.definition.value() else { return Vec::new() };
    let settings = &definition.settings;
    let mut facts: Vec<_> = settings.requirements.iter().map(|it| ("Requires", it.short(pool.id.kind))).collect();
    facts.extend(settings.limits.iter().map(|(resource, limit)| ("Limit", format!("{resource} {limit}"))));
    facts.extend(settings.budgets.iter().map(|budget| ("Budget", budget.to_string())));
    facts.push(("Node class", definition.class.clone()));
    facts
}

/// Every allowed type, as a family and its sizes on each line.
pub fn allowed(group: &Group, theme: &Theme, width: usize) -> Vec<Line> {
    let Layer::Requirements(allowed) = &group.effective else { return Vec::new() };
    let mut families: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (family, size) in allowed.types.iter().flat_map(|all| all.iter()).filter_map(|it| it.as_str().split_once('.')) {
        families.entry(family).or_default().push(size);
    }
    let mut lines = Vec::new();
    if !allowed.approximations.is_empty() && !families.is_empty() {
        lines = wrap(&format!("Approximate: {}.", allowed.approximations.join("; ")), theme.warn, width);
    }
    for (family, mut sizes) in families {
        sizes.sort_by_key(|size| {
            (size.starts_with("metal"), size.ends_with("xlarge"), size.trim_end_matches("xlarge").parse::<u32>().ok())
        });
        lines.extend(widgets::labelled(family, &sizes.join(" "), theme, width));
    }
    widgets::section("Allowed types", &allowed.count().unwrap_or_default(), lines, theme, width)
}

/// A line for each node that these requirements leave to be replaced.
pub fn leaving(pool: &Pool, requirements: &[Requirement], theme: &Theme, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for claim in pool.claims.iter().filter(|claim| !claim.fits(requirements)) {
        let Some(instance_type) = claim.node.as_ref().and_then(|node| node.instance_type.as_ref()) else { continue };
        let state = match pool.holds_on(claim) {
            _ if claim.deleted_at.is_some() => "draining".into(),
            _ if claim.is_going() => "waits for its replacement".into(),
            [] if claim.is_true("Drifted") => "waits for its turn".into(),
            [] => "not marked yet".into(),
            holds => format!("held by {}", text::some_of(holds, Listing::InSentence)),
        };
        lines.extend(hang(
            span("· ", theme.muted),
            &format!("{} ({instance_type}): {state}", claim.shown_name()),
            Style::new(),
            width,
        ));
    }
    lines
}
