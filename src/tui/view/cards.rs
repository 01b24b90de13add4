//! The four layers in full, as boxes side by side.

use ratatui::style::Style;
use ratatui::text::Span;

use super::layers::{Joint, declared, holders, layer, running};
use super::lines::{Line, beside, boxed, fit, gap, hang, line, plain, shorten, span, wrap};
use super::mix;
use super::widgets::at_most;
use crate::fleet::{Layer, Origin, Severity, TypeList, Verdict};
use crate::rules::Row;
use crate::text;
use crate::tui::theme::Theme;

/// The layers as four cards, each with at most `most` lines of types.
pub fn lines(row: &Row, theme: &Theme, width: usize, most: usize) -> Vec<Line> {
    let card_width = (width.saturating_sub(9) / 4).min(47);
    let room = card_width.saturating_sub(4);
    if widest_entry(row) > room {
        return in_lines(row, theme, width);
    }
    let (requested, effective) = (&row.group.requested, &row.group.effective);
    let declared_card = match row.declared_types() {
        Some(types) => numbered(types, None, theme),
        None if let Some(words) = row.declared.as_ref().and_then(|it| it.requirements.as_ref()) => {
            in_parts(words, room)
        }
        None => vec![line(if row.declared.is_some() { "unresolved" } else { "–" }, theme.muted)],
    };
    let contents = |own: &Layer, before: Option<&TypeList>| match own {
        Layer::Types(types) => numbered(types, before, theme),
        Layer::Attributes(words) => wrap(&words.to_string(), Style::new(), room),
        Layer::Requirements(allowed) => in_parts(&allowed.to_string(), room),
        other => vec![layer(other, row, theme, room)],
    };
    let nodes = row.group.in_service().count();
    let cards = [
        ("declared", declared_card, origin(row, room)),
        (
            "requested",
            contents(requested, row.declared_types()),
            match holders(&row.group) {
                (Some(holder), _) => format!("set in {holder}"),
                (None, launcher) => format!("in the {launcher}"),
            },
        ),
        ("effective", contents(effective, requested.types()), "for new nodes".into()),
        (
            "running",
            running_card(row, theme, room),
            if row.group.size_in_words().is_some() { text::count(nodes, "node") } else { String::new() },
        ),
    ];
    let height = cards.iter().map(|(_, lines, _)| lines.len()).max().unwrap_or(0).min(most);
    let culprit = Joint::ALL.iter().position(|joint| joint.dispute(row).is_some_and(|it| it > Severity::Note));
    let mut columns = Vec::new();
    for (index, (title, lines, source)) in cards.into_iter().enumerate() {
        let joint = index.checked_sub(1).and_then(|before| Joint::ALL.get(before));
        if let Some(joint) = joint {
            columns.push((vec![Line::default(), vec![gap(1), joint.sign(row, theme)].into()], 3));
        }
        let blamed = if culprit.is_some_and(|culprit| culprit + 1 == index) { joint } else { None };
        let border = blamed.map(|joint| joint.style(row, theme));
        let hidden = format!("{} more", (lines.len() + 1).saturating_sub(height));
        let mut inside = at_most(lines, height, &hidden, theme);
        inside.resize(height, Line::default());
        inside.push(line(source, theme.muted));
        let title = line(title, border.unwrap_or(theme.heading));
        columns.push((boxed(title, inside, border.unwrap_or(theme.border), card_width, height + 1), card_width));
    }
    beside(columns, 0)
}

/// The room that a card needs so that no type in it is cut.
fn widest_entry(row: &Row) -> usize {
    let lists = [row.declared_types(), row.group.requested.types(), row.group.effective.types()];
    let listed = lists.into_iter().flatten().flat_map(|list| {
        list.iter().map(|instance_type| instance_type.as_str().len() + if list.len() > 1 { "1 ".len() } else { 0 })
    });
    let running = row.group.running().into_iter().flatten().map(|(it, count)| format!("{it}×{count}").chars().count());
    listed.chain(running).max().unwrap_or(0)
}

/// The layers one below the other, for types that are too long for the cards.
fn in_lines(row: &Row, theme: &Theme, width: usize) -> Vec<Line> {
    /// Wide enough for any list.
    const WHOLE: usize = 4096;
    let mut declared = declared(row, theme, WHOLE);
    declared.extend(row.declared.as_ref().map(|it| plain(format!(" in {}", it.origin))));
    let layers = [
        (gap(1), "declared", declared),
        (Joint::Declared.sign(row, theme), "requested", layer(&row.group.requested, row, theme, WHOLE)),
        (Joint::Asg.sign(row, theme), "effective", layer(&row.group.effective, row, theme, WHOLE)),
        (Joint::Running.sign(row, theme), "running", running(row, &mix::shares(row, theme), theme, WHOLE)),
    ];
    let lines = |(sign, name, value): (Span<'static>, &str, Line)| {
        let lead = [fit(sign, 3), vec![span(format!("{name:<11}"), theme.heading)]].concat();
        hang(lead, &value.to_string(), Style::new(), width)
    };
    layers.into_iter().flat_map(lines).collect()
}

/// A pool's requirements, one to a line.
fn in_parts(words: &str, room: usize) -> Vec<Line> {
    words.split(" · ").flat_map(|part| wrap(part, Style::new(), room)).collect()
}

/// Marks each type that the layer before does not have in that place.
fn numbered(types: &TypeList, before: Option<&TypeList>, theme: &Theme) -> Vec<Line> {
    let entry = |(index, instance_type)| {
        let style = match before {
            Some(before) if !before.contains(instance_type) => theme.drift,
            Some(before) if before.same_set(types) && before.get(index) != Some(instance_type) => theme.warn,
            _ => Style::new(),
        };
        let number = if types.len() > 1 { format!("{} ", index + 1) } else { String::new() };
        vec![span(number, theme.muted), span(instance_type.as_str(), style)].into()
    };
    types.iter().enumerate().map(entry).collect()
}

fn running_card(row: &Row, theme: &Theme, room: usize) -> Vec<Line> {
    let shares = mix::shares(row, theme);
    if shares.is_empty() {
        return match mix::shortage(row) {
            Some(cause) => wrap(&format!("none: {cause}"), theme.verdict(Verdict::Failing), room),
            None => vec![running(row, &shares, theme, room)],
        };
    }
    let label = |share: &mix::Share| format!("{}×{}", share.instance_type, share.nodes);
    let widest = shares.iter().map(|share| label(share).chars().count()).max().unwrap_or(0);
    let most = shares.iter().map(|share| share.nodes).max().unwrap_or(1);
    let bar_room = room.saturating_sub(widest + 1);
    let entry = |share: &mix::Share| {
        let cells = if bar_room < 4 { 0 } else { (share.nodes * bar_room.min(most * 2)).div_ceil(most) };
        let (name, count) = (share.instance_type.as_str(), format!("×{}", share.nodes));
        let padding = gap(if cells > 0 { widest + 1 - label(share).chars().count() } else { 0 });
        vec![span(name, share.name_style()), plain(count), padding, span(share.glyph.repeat(cells), share.style)].into()
    };
    shares.iter().map(entry).collect()
}

fn origin(row: &Row, room: usize) -> String {
    match row.declared.as_ref().map(|declared| &declared.origin) {
        Some(Origin::File { at, .. }) if at.to_string().len() > room => {
            shorten(&format!("{}:{}", at.file.file_name().unwrap_or_default().display(), at.line), room)
        }
        Some(origin) => origin.to_string(),
        None => "not declared".into(),
    }
}
