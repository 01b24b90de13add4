//! A group's findings, one of which is being accepted.

use ratatui::style::Style;

use super::lines::{gap, hang, span, wrap};
use super::{Page, widgets};
use crate::tui::state::{Accepting, App};

pub fn page(app: &App, accepting: &Accepting, width: usize) -> Page {
    let theme = &app.theme;
    let (mut body, mut cursor) = (Vec::new(), None);
    for (index, finding) in accepting.findings.iter().enumerate() {
        let (glyph, style) = widgets::severity(finding.severity, theme);
        let selected = index == accepting.cursor;
        if selected {
            cursor = Some(body.len());
        }
        body.push(widgets::list_row(vec![span(format!("{glyph} {}", finding.code), style)], selected, theme, width));
        body.extend(hang(gap(4), &finding.message, Style::new(), width));
    }
    let lasting = match accepting.until(app.now) {
        Some(date) => format!("until {date}"),
        None => "with no end".to_owned(),
    };
    let effect = format!("It stays visible, and counts toward no verdict or exit code, {lasting}.");
    let mut foot = wrap(&effect, Style::new(), width);
    foot.push(widgets::field(vec![span("Reason ›", theme.accent), gap(1)], &accepting.reason, width));
    let title = widgets::title(app, "Accept a finding of", &accepting.group).into();
    Page { title, body, foot, cursor, ..Page::default() }
}
