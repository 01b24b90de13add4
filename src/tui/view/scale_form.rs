//! The form that scales a group: its sizes now, the new ones, and what they come to.

use ratatui::style::Style;

use super::lines::{Line, gap, line, plain, span, wrap};
use super::{Page, widgets};
use crate::fleet::{Capacity, Sizes, Verdict};
use crate::text;
use crate::tui::state::{App, ScaleForm};

pub fn page(app: &App, form: &ScaleForm, width: usize) -> Page {
    let theme = &app.theme;
    let title = widgets::title(app, "Scale", &form.group).into();
    let Some(tracked) = app.board.get(&form.group) else {
        return Page { title, body: wrap("This group is no longer listed.", theme.warn, width), ..Page::default() };
    };
    let Some(capacity) = tracked.group().capacity else {
        return Page { title, body: wrap("Its sizes could not be read.", theme.warn, width), ..Page::default() };
    };
    let Sizes { min, max, desired } = capacity.sizes;
    let mut body = vec![Line::default(), line(format!("{:<10}{:>5}     new", "", "now"), theme.muted)];
    for (index, now) in [min, desired, max].into_iter().enumerate() {
        let (selected, input) = (index == form.cursor, &form.fields[index]);
        let mut lead = vec![
            if selected { span("▌", theme.accent) } else { gap(1) },
            span(format!("{:<9}", ScaleForm::LABELS[index]), if selected { theme.heading } else { Style::new() }),
            plain(format!("{now:>5}")),
            span("   › ", if selected { theme.accent } else { theme.muted }),
        ];
        if selected {
            body.push(widgets::field(lead, input, width));
        } else {
            lead.push(plain(input.value()));
            body.push(lead.into());
        }
    }
    body.push(Line::default());
    let unit = if capacity.weighted { " Sizes are in units of weight, not in nodes." } else { "" };
    body.extend(wrap(&format!("An empty field leaves its size as it is.{unit}"), theme.muted, width));
    body.push(Line::default());
    for finding in tracked.row.findings.iter().filter(|finding| finding.fix_max.is_some()) {
        body.extend(widgets::said(finding.severity.into(), &finding.message, theme, width));
    }
    let foot = match form.request(capacity.sizes) {
        Ok(request) => wrap(&effect(capacity, request.applied_to(capacity.sizes)), Style::new(), width),
        Err(cause) => widgets::said(Verdict::Failing, &format!("Not possible: {cause}."), theme, width),
    };
    let note = line(format!("{} in service", capacity.in_service), theme.muted);
    Page { title, note, body, foot, cursor: None }
}

fn effect(capacity: Capacity, new: Sizes) -> String {
    let (old, noun) = (capacity.sizes, if capacity.weighted { "unit" } else { "node" });
    let effect = if new.desired > old.desired {
        format!("Adds {}.", text::count((new.desired - old.desired) as usize, noun))
    } else if new.desired < old.desired && new.desired < capacity.in_service {
        format!("Drains and removes {}.", text::count((capacity.in_service - new.desired) as usize, noun))
    } else if new.max > old.max {
        "Adds no node, but lets an autoscaler add more.".into()
    } else {
        "No node is added or removed.".into()
    };
    format!("{effect} The plan comes next.")
}
