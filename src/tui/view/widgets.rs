//! The small signs that every screen shares. Each state has a glyph or a word as well as a colour.

use jiff::Timestamp;
use ratatui::style::{Modifier, Style};
use ratatui::text::Span;
use tui_input::Input;

use super::lines::{Line, cut, fit, gap, hang, line, plain, rule, span};
use crate::fleet::{GroupId, Severity, Verdict};
use crate::text;
use crate::tui::state::App;
use crate::tui::theme::Theme;

pub fn glyph(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Failing => "✖",
        Verdict::Drift => "●",
        Verdict::Unknown => "?",
        Verdict::Warn => "▲",
        Verdict::Pending => "○",
        Verdict::Ok => "✓",
    }
}

pub fn state(verdict: Verdict, theme: &Theme) -> Span<'static> {
    span(format!("{} {}", glyph(verdict), verdict.as_str()), theme.verdict(verdict))
}

pub fn severity(severity: Severity, theme: &Theme) -> (&'static str, Style) {
    match severity {
        Severity::Note => ("·", theme.muted),
        other => (glyph(other.into()), theme.verdict(other.into())),
    }
}

/// A paragraph behind the glyph of a verdict.
pub fn said(verdict: Verdict, message: &str, theme: &Theme, width: usize) -> Vec<Line> {
    hang(vec![span(glyph(verdict), theme.verdict(verdict)), gap(1)], message, Style::new(), width)
}

pub fn fix(fix: &str, theme: &Theme, width: usize) -> Vec<Line> {
    hang(vec![gap(2), span("fix ", theme.accent)], fix, Style::new(), width)
}

/// `lines` under a heading, or nothing when there are none.
pub fn section(title: &str, note: &str, lines: Vec<Line>, theme: &Theme, width: usize) -> Vec<Line> {
    if lines.is_empty() {
        return lines;
    }
    [rule(span(title, theme.heading), span(note, theme.muted), theme.border, width)].into_iter().chain(lines).collect()
}

/// A label and its wrapped value.
pub fn labelled(label: &str, value: &str, theme: &Theme, width: usize) -> Vec<Line> {
    hang(span(format!("{label:<11} "), theme.muted), value, Style::new(), width)
}

pub fn spinner(app: &App) -> Span<'static> {
    let phase = (app.now.as_millisecond() / 250).rem_euclid(4) as usize;
    span(["◐", "◓", "◑", "◒"][phase], app.theme.accent)
}

pub fn waiting(app: &App, what: &str) -> Line {
    vec![spinner(app), gap(1), span(what, app.theme.muted)].into()
}

/// An age that changes once a minute at most, so that a screen full of them is quiet on the wire.
pub fn calm_age(then: Timestamp, now: Timestamp) -> String {
    if now.duration_since(then).as_secs() < 60 { "<1m".into() } else { text::age(then, now) }
}

/// `us-east-1a` as `1a`.
pub fn short_zone(zone: &str) -> &str {
    zone.rsplit('-').next().unwrap_or(zone)
}

/// A text field with its cursor, scrolled so that the cursor shows.
pub fn field(lead: Vec<Span<'static>>, input: &Input, width: usize) -> Line {
    let room = width.saturating_sub(lead.iter().map(Span::width).sum::<usize>() + 1);
    let (cursor, chars) = (input.cursor(), || input.value().chars());
    let before: String = chars().take(cursor).skip(cursor.saturating_sub(room)).collect();
    let under = span(chars().nth(cursor).unwrap_or(' ').to_string(), Style::new().add_modifier(Modifier::REVERSED));
    lead.into_iter().chain([plain(before), under, plain(chars().skip(cursor + 1).collect::<String>())]).collect()
}

/// One row of a list, behind a pointer if it is the selected one.
pub fn list_row(cells: Vec<Span<'static>>, selected: bool, theme: &Theme, width: usize) -> Line {
    let pointer = if selected { span("▌", theme.accent) } else { gap(1) };
    let mut row = cut([pointer].into_iter().chain(cells).collect(), width);
    if selected {
        row.push_span(gap(width.saturating_sub(row.width())));
        row.spans.iter_mut().for_each(|span| span.style = theme.selected_row.patch(span.style));
    }
    row
}

/// Cells of the given widths, `space` apart. The last is left as long as it is.
pub fn cells(cells: Vec<(Line, usize)>, space: usize) -> Vec<Span<'static>> {
    let last = cells.len().saturating_sub(1);
    let spans =
        |(index, (cell, width)): (usize, (Line, usize))| if index == last { cell.spans } else { fit(cell, width) };
    cells.into_iter().enumerate().map(spans).collect::<Vec<_>>().join(&gap(space))
}

/// At most `height` lines, the last of which says so if some were left out.
pub fn at_most(mut lines: Vec<Line>, height: usize, more: &str, theme: &Theme) -> Vec<Line> {
    if lines.len() > height {
        lines.truncate(height.saturating_sub(1));
        if height > 0 {
            lines.push(line(format!("  … {more}"), theme.muted));
        }
    }
    lines
}

/// `Edit prod/web`. A long name leaves room for what follows it in the title.
pub fn title(app: &App, verb: &str, group: &GroupId) -> Span<'static> {
    title_within(app, verb, group, usize::from(app.size.width).saturating_sub(verb.len() + 36))
}

/// The same, with `room` for the name.
pub fn title_within(app: &App, verb: &str, group: &GroupId, room: usize) -> Span<'static> {
    span(format!("{verb} {}", app.board.name_within(group, room)).trim_start(), app.theme.heading)
}
