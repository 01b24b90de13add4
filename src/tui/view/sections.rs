//! The sections that plans, outcomes and journal entries come in, and the typed confirmation below them.

use ratatui::style::Style;
use ratatui::text::Span;
use tui_input::Input;
use unicode_width::UnicodeWidthStr;

use super::lines::{Line, beside, fit, fold, gap, hang, plain, shorten, span, stack, wrap};
use super::widgets;
use crate::fleet::{GroupId, host_name, short_name};
use crate::journal::{Confirmation, Consent, Need, NodeWork};
use crate::report::{Section, Tone, Topic};
use crate::tui::keys::{Action, key_for};
use crate::tui::theme::Theme;

const TWO_COLUMNS: usize = 150;
/// A longer label takes a line of its own when the screen is narrow.
const LONGEST_LABEL: usize = 24;

pub fn style(tone: Tone, theme: &Theme) -> Style {
    match tone {
        Tone::Plain | Tone::Code | Tone::Command => Style::new(),
        Tone::Dim => theme.muted,
        Tone::Good | Tone::Added => theme.ok,
        Tone::Warn => theme.warn,
        Tone::Bad => theme.failing,
        Tone::Removed => theme.failing.not_bold(),
    }
}

pub fn lines(section: &Section, theme: &Theme, width: usize) -> Vec<Line> {
    let fits = |label: &usize| *label <= LONGEST_LABEL || *label < width / 2 - width / 8;
    let column = section.lines.iter().map(|line| line.label.width()).filter(fits).max().unwrap_or(0);
    let column = if column > 0 { column + 2 } else { 0 };
    let mut lines = Vec::new();
    for line in &section.lines {
        let style = style(line.tone, theme);
        // A check's label is its verdict, and carries the colour so that its long text need not.
        let (label_style, style) =
            if section.topic == Topic::Checks { (style.bold(), Style::new()) } else { (theme.muted, style) };
        let mut lead = fit(span(&line.label, label_style), column);
        if line.label.width() + 2 > column && !line.label.is_empty() {
            lines.push(span(&line.label, label_style).into());
            lead = vec![gap(column)];
        }
        lines.extend(match line.tone {
            Tone::Command => {
                crate::wrap::command(&line.text, width).iter().flat_map(|part| fold(part, style, width)).collect()
            }
            Tone::Code | Tone::Added | Tone::Removed if line.label.is_empty() => fold(&line.text, style, width),
            _ if line.label.is_empty() => wrap(&line.text, style, width),
            _ => hang(lead, &line.text, style, width),
        });
    }
    lines
}

pub fn titled(section: &Section, theme: &Theme, width: usize) -> Vec<Line> {
    widgets::section(&section.title, "", lines(section, theme, width), theme, width)
}

/// Two stacks of blocks: side by side where there is room, else one after the other.
pub fn arrange(
    width: usize,
    left: impl Fn(usize) -> Vec<Vec<Line>>,
    right: impl Fn(usize) -> Vec<Vec<Line>>,
) -> Vec<Line> {
    if width < TWO_COLUMNS {
        return stack(left(width).into_iter().chain(right(width)));
    }
    let column = (width - 3) / 2;
    beside(vec![(stack(left(column)), column), (stack(right(column)), column)], 3)
}

/// A box to tick for each consent that the confirmation can carry.
pub fn choices(needs: &[Need], consent: &Consent, theme: &Theme) -> Vec<Line> {
    let choice = |need: &Need| {
        let (tick, style) = if consent.grants(*need) { ("[x]", theme.warn.bold()) } else { ("[ ]", Style::new()) };
        vec![span(key_for(Action::Allow(*need)), theme.accent), span(format!(" {tick} {}", need.meaning()), style)]
            .into()
    };
    needs.iter().map(choice).collect()
}

/// `Type web to apply › w_`
pub fn confirmation(group: &GroupId, purpose: &str, typed: &Input, theme: &Theme, width: usize) -> Vec<Line> {
    let matches = Confirmation::typed(group, typed.value()).is_some();
    let prompt = prompt(matches, theme);
    let short = short_name(&group.name);
    let ask = |name: &str| vec![plain("Type "), span(name, theme.accent), plain(format!(" to {purpose} "))];
    if 2 * short.width() + purpose.width() + 14 <= width {
        return vec![widgets::field([ask(short), vec![prompt]].concat(), typed, width)];
    }
    // The name has to be seen whole to be typed.
    let mut lines = if short.width() + purpose.width() + 10 <= width {
        vec![ask(short).into()]
    } else {
        [vec![ask("the name").into()], fold(short, theme.accent, width)].concat()
    };
    lines.push(widgets::field(vec![prompt], typed, width));
    lines
}

/// `Type 30c8 (its id's end) to drain ip-10-0-1-7 › 3_`
pub fn node_confirmation(node: &NodeWork, typed: &Input, theme: &Theme, width: usize) -> Vec<Line> {
    let host = host_name(node.node.as_deref().unwrap_or(&node.instance));
    let lead = vec![
        plain("Type "),
        span(node.short_name(), theme.accent),
        plain(format!(" (its id's end) to {} {} ", node.action, shorten(host, 24))),
        prompt(node.is_named(typed.value().trim()), theme),
    ];
    vec![widgets::field(lead, typed, width)]
}

fn prompt(matches: bool, theme: &Theme) -> Span<'static> {
    if matches { span("✓ ", theme.ok.bold()) } else { span("› ", theme.accent) }
}
