//! Everything about one group: its layers, findings, cost, instances and past.

use std::collections::BTreeMap;

use jiff::Timestamp;
use ratatui::style::Style;

use super::lines::{Line, beside, gap, hang, line, plain, span, stack, wrap};
use super::{Page, cards, in_keys, mix, pool, widgets};
use crate::fleet::{Backing, Capacity, Group, GroupId, Node, Reading, Verdict};
use crate::rules::{self, NodeState, Row};
use crate::text;
use crate::tui::board::Tracked;
use crate::tui::state::App;
use crate::tui::theme::Theme;

const TWO_COLUMNS: usize = 130;

pub fn page(app: &App, id: &GroupId, width: usize) -> Page {
    let Some(tracked) = app.board.get(id) else {
        let body = wrap("This group is no longer listed. It may have been deleted or replaced.", app.theme.warn, width);
        return Page { title: line(id.to_string(), app.theme.heading), body, ..Page::default() };
    };
    let note = widgets::state(tracked.row.verdict, &app.theme).into();
    Page { title: title(app, tracked), note, body: body(app, tracked, width, 40), ..Page::default() }
}

pub fn title(app: &App, tracked: &Tracked) -> Line {
    let group = tracked.group();
    let kind = group.id.kind;
    let purchase = group.capacity.map(|_| format!(" · {}", group.purchase)).unwrap_or_default();
    let old = group.read_at.filter(|at| app.now.duration_since(*at).as_mins() >= super::table_columns::OLD);
    let age = old.map(|at| format!(" · read {} ago", widgets::calm_age(at, app.now))).unwrap_or_default();
    vec![widgets::title(app, "", &group.id), span(format!(" · {kind}{purchase}{age}"), app.theme.muted)].into()
}

pub fn body(app: &App, tracked: &Tracked, width: usize, most_types: usize) -> Vec<Line> {
    let (row, theme) = (&tracked.row, &app.theme);
    let column = if width >= TWO_COLUMNS { (width - 3) / 2 } else { width };
    let section = |title, note: &str, lines| widgets::section(title, note, lines, theme, column);
    let (watched, chart) = mix::chart(app, tracked, column);
    let findings = section("Findings", "", findings(app, row, column));
    let skipped = section("Not checked", "", skipped(row, theme, column));
    let cost = section("Cost", "", cost(app, row, column));
    let about = section("Group", "", about(tracked.group(), theme, column));
    let timeline = section("Timeline", "UTC, newest first", timeline(app, tracked.group(), column));
    let instances = section("Instances", "", instances(app, row, column));
    let chart = section("Type mix", &watched, chart);
    let allowed = pool::allowed(tracked.group(), theme, column);
    let mut lines = cards::lines(row, theme, width, most_types);
    lines.push(size_and_version(tracked.group(), theme));
    lines.extend(if width >= TWO_COLUMNS {
        beside(
            vec![
                (stack([findings, skipped, cost, chart, about]), column),
                (stack([timeline, instances, allowed]), column),
            ],
            3,
        )
    } else {
        stack([findings, skipped, cost, timeline, chart, instances, about, allowed])
    });
    lines
}

/// `2 nodes Ready · desired 3, min 0, max 12 · Kubernetes 1.33`, less what is not known.
pub fn size_and_version(group: &Group, theme: &Theme) -> Line {
    let ready = group.ready().map(|ready| format!("{} Ready", text::count(ready, "node")));
    let sizes = group.capacity.map(|Capacity { sizes, weighted, .. }| {
        let unit = if weighted { " units" } else { "" };
        format!("desired {}{unit}, min {}, max {}", sizes.desired, sizes.min, sizes.max)
    });
    let version = group.version().map(|version| format!("Kubernetes {version}"));
    line(text::join([ready, sizes, version].into_iter().flatten(), " · "), theme.muted)
}

/// What follows the findings in a pane that has lines to spare.
pub fn more(app: &App, group: &Group, width: usize) -> Vec<Line> {
    let mut lines = vec![size_and_version(group, &app.theme)];
    lines.extend(widgets::section("Timeline", "UTC, newest first", timeline(app, group, width), &app.theme, width));
    lines
}

fn findings(app: &App, row: &Row, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let mut lines = all_clear(row, theme, width);
    for (finding, message) in row.findings_in_turn() {
        let (glyph, style) = widgets::severity(finding.counted_severity(), theme);
        let heading = format!("{glyph} {} ", finding.code);
        lines.push(vec![span(heading, style.bold()), span(finding.severity.as_str(), theme.muted)].into());
        lines.extend(hang(gap(2), &message, Style::new(), width));
        lines.extend(in_keys::fix(app, row, finding).iter().flat_map(|fix| widgets::fix(fix, theme, width)));
    }
    lines
}

/// What there is to say about a group with no findings.
pub fn all_clear(row: &Row, theme: &Theme, width: usize) -> Vec<Line> {
    let message = match (row.verdict, row.skipped.len()) {
        _ if !row.findings.is_empty() => return Vec::new(),
        (Verdict::Pending, _) => "Its layers are still being read.".into(),
        (_, 0) => "No findings.".into(),
        (_, skipped) => format!("No findings, but {} could not be made.", text::count(skipped, "check")),
    };
    widgets::said(row.verdict, &message, theme, width)
}

fn skipped(row: &Row, theme: &Theme, width: usize) -> Vec<Line> {
    let mut by_reason: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for skipped in &row.skipped {
        by_reason.entry(&skipped.reason).or_default().push(skipped.code);
    }
    let said = |(reason, codes)| format!("{}: {reason}", text::join(codes, ", "));
    by_reason
        .into_iter()
        .flat_map(|pair: (&str, Vec<_>)| widgets::said(Verdict::Unknown, &said(pair), theme, width))
        .collect()
}

fn cost(app: &App, row: &Row, width: usize) -> Vec<Line> {
    // The sentence has the prices' age in it, which need not be repainted every second.
    let now = Timestamp::from_second(app.now.as_second() / 15 * 15).unwrap_or(app.now);
    let sentences = rules::cost_lines(row, app.prices.of(&row.group.id), now);
    sentences.iter().flat_map(|sentence| wrap(sentence, Style::new(), width)).collect()
}

fn about(group: &Group, theme: &Theme, width: usize) -> Vec<Line> {
    let mut facts =
        vec![("Name", group.name.to_string()), ("Account", format!("{} · {}", group.id.account, group.id.region))];
    if let Some(Capacity { in_service, sizes, weighted }) = group.capacity {
        let unit = if weighted { " (weighted units)" } else { "" };
        facts.push((
            "Size",
            format!("{in_service} of {} desired, from {} to {}{unit}", sizes.desired, sizes.min, sizes.max),
        ));
        facts.push(("Launches", format!("{} · {}", group.purchase, order_in_words(group))));
        facts.push(("Zones", group.zones.join(", ")));
    }
    match &group.backing {
        Backing::Asg(backing) => {
            if let Some(it) = backing.nodegroup() {
                let versions = it.ami_type.iter().chain(it.release_version.as_ref().or(it.version.as_ref())).cloned();
                facts.push(("EKS", text::join([it.status.to_string()].into_iter().chain(versions), " · ")));
            }
            facts.extend(backing.asg().map(|asg| ("ASG", asg.name.clone())));
            facts.extend(backing.template_ref().map(|template| ("Template", template.to_string())));
        }
        Backing::Pool(backing) => {
            facts.push(("Launches", format!("{} · by price, in no order", group.purchase)));
            facts.push(("Zones", group.zones.join(", ")));
            facts.extend(pool::facts(backing));
        }
    }
    facts.into_iter().flat_map(|(label, value)| widgets::labelled(label, &value, theme, width)).collect()
}

pub fn order_in_words(group: &Group) -> &'static str {
    if group.follows_order { "launches follow this order" } else { "launches ignore the order" }
}

fn timeline(app: &App, group: &Group, width: usize) -> Vec<Line> {
    const MOST: usize = 12;
    let theme = &app.theme;
    let events = rules::timeline(group, &app.board.fleet.changes);
    let (mut lines, errors): (_, Vec<String>) = match &group.backing {
        Backing::Asg(backing) => {
            let errors = [backing.revisions.updates.error(), backing.revisions.template_versions.error()];
            (
                unread(&backing.activities, "scaling activity", theme, width),
                errors.into_iter().flatten().map(ToString::to_string).collect(),
            )
        }
        Backing::Pool(pool) => (Vec::new(), Vec::from_iter(pool.events.failure().map(|it| it.message.clone()))),
    };
    lines.extend(errors.iter().flat_map(|error| widgets::said(Verdict::Unknown, error, theme, width)));
    let source_width = events.iter().take(MOST).map(|event| event.source.len()).max().unwrap_or(0);
    for event in events.iter().take(MOST) {
        let glyph = if event.bad { span("✖ ", theme.failing) } else { gap(2) };
        let when = format!("{} {:<source_width$} ", event.at.strftime("%b %d %H:%M"), event.source);
        lines.extend(hang(vec![span(when, theme.muted), glyph], &event.text, Style::new(), width));
    }
    if events.len() > MOST {
        lines.push(line(format!("… and {} before these", events.len() - MOST), theme.muted));
    }
    if lines.is_empty() {
        lines.push(line("Nothing has been recorded.", theme.muted));
    }
    lines
}

/// A line for a reading that is pending or failed.
fn unread<T>(reading: &Reading<T>, what: &str, theme: &Theme, width: usize) -> Vec<Line> {
    match reading.error() {
        Some(error) => widgets::said(Verdict::Unknown, &error.to_string(), theme, width),
        None if reading.is_pending() => vec![line(format!("Reading {what}…"), theme.muted)],
        None => Vec::new(),
    }
}

fn instances(app: &App, row: &Row, width: usize) -> Vec<Line> {
    let (group, theme) = (&row.group, &app.theme);
    let Some(nodes) = group.nodes.value().filter(|nodes| !nodes.is_empty()) else { return Vec::new() };
    let shares = mix::shares(row, theme);
    let type_of = |node: &Node| node.instance_type.as_ref().map_or("–".to_owned(), ToString::to_string);
    let widest = nodes.iter().map(|node| type_of(node).len()).max().unwrap_or(0).max(4);
    let widths = [19, widest, 4, 9, 4, 24];
    let across = |cells: [Line; 6]| Line::from(widgets::cells(cells.into_iter().zip(widths).collect(), 2));
    let node_line = |node: &Node| {
        let share = shares.iter().find(|share| Some(&share.instance_type) == node.instance_type.as_ref());
        let state = match (node.healthy, node.in_service()) {
            (false, _) => line(format!("{}, unhealthy", node.state), theme.failing),
            (true, false) => line(node.state.to_string(), theme.warn),
            (true, true) => match NodeState::of(group, node, app.now) {
                NodeState::Unchecked => line(node.state.to_string(), Style::new()),
                state => line(state.to_string(), theme.verdict(state.tone())),
            },
        };
        across([
            line(&*node.id, theme.muted),
            line(type_of(node), share.map_or(Style::new(), mix::Share::name_style)),
            plain(widgets::short_zone(&node.zone)).into(),
            plain(node.spot.map_or("–", |spot| if spot { "Spot" } else { "On-Demand" })).into(),
            plain(node.launched_at.map_or("–".into(), |at| widgets::calm_age(at, app.now))).into(),
            state,
        ])
    };
    let mut sorted: Vec<&Node> = nodes.iter().collect();
    sorted.sort_by_key(|node| (node.in_service(), &node.instance_type, &node.zone, &node.id));
    let heading = across(["INSTANCE", "TYPE", "ZONE", "PURCHASE", "AGE", "STATE"].map(|it| line(it, theme.muted)));
    let error = match &group.backing {
        Backing::Asg(backing) => backing.instance_facts.error(),
        Backing::Pool(pool) => pool.nodes.error(),
    };
    let error = error.map(|error| widgets::said(Verdict::Unknown, &error.to_string(), theme, width));
    [heading].into_iter().chain(sorted.into_iter().map(node_line)).chain(error.into_iter().flatten()).collect()
}
