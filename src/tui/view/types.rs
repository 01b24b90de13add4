//! The fleet by instance type, and the groups that run or list the chosen one.

use ratatui::style::Style;

use super::lines::{Line, line, plain, shorten, stack};
use super::{Page, widgets};
use crate::fleet::Verdict;
use crate::rules::{GroupUse, TypeUse, dollars};
use crate::text;
use crate::tui::state::App;

pub fn page(app: &App, width: usize, height: usize) -> Page {
    let (theme, (all, at)) = (&app.theme, app.by_type());
    let room = (height / 2).max(3) - 1;
    let name_width = all.iter().map(|it| it.instance_type.as_str().len()).max().unwrap_or(0).max(8);
    let across = |name: Line, figures: [String; 4], style: Style| {
        let [nodes, runs, listed, cost] = figures;
        widgets::cells(
            vec![(name, name_width), (line(format!("{nodes:>6}{runs:>11}{listed:>11}{cost:>10}"), style), 0)],
            1,
        )
    };
    let headings = ["NODES", "RUNS IN", "LISTED IN", "A MONTH"].map(String::from);
    let mut list =
        vec![widgets::list_row(across(line("TYPE", theme.muted), headings, theme.muted), false, theme, width)];
    for (index, of_type) in all.iter().enumerate().skip((at + 1).saturating_sub(room)).take(room) {
        let groups =
            |counts: fn(&GroupUse) -> bool| text::count(of_type.groups.iter().filter(|it| counts(it)).count(), "group");
        let nodes = of_type.nodes();
        let figures = [
            nodes.to_string(),
            groups(|it| it.nodes > 0),
            groups(|it| it.place.is_some()),
            cost(nodes, of_type.monthly()),
        ];
        let name = line(of_type.instance_type.as_str(), if index == at { theme.selected } else { Style::new() });
        list.push(widgets::list_row(across(name, figures, Style::new()), index == at, theme, width));
    }
    let body =
        stack([unread(app, width), list, all.get(at).map(|chosen| groups(app, chosen, width)).unwrap_or_default()]);
    let total = all.iter().map(TypeUse::monthly).sum::<Option<f64>>();
    let total = total.map(|total| format!(" · {} a month at list prices", dollars(total))).unwrap_or_default();
    Page {
        title: line("Instance types", theme.heading),
        note: line(format!("{} of {}{total}", (at + 1).min(all.len()), all.len()), theme.muted),
        body: widgets::at_most(body, height.saturating_sub(1), "enter shows them all", theme),
        ..Page::default()
    }
}

fn cost(nodes: usize, monthly: Option<f64>) -> String {
    match monthly {
        _ if nodes == 0 => String::new(),
        Some(monthly) => dollars(monthly),
        None => "–".into(),
    }
}

fn unread(app: &App, width: usize) -> Vec<Line> {
    let unread = app.board.groups.iter().filter(|tracked| tracked.group().running().is_none()).count();
    let message = match unread {
        0 if app.board.is_complete() && !app.board.has_errors() => return Vec::new(),
        0 => "Not every group has been read, so these figures may be too low.".into(),
        _ => format!("The nodes of {} have not been read, and are not counted.", text::count(unread, "group")),
    };
    widgets::said(Verdict::Unknown, &message, &app.theme, width)
}

fn groups(app: &App, chosen: &TypeUse, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let name_of = |it: &GroupUse| app.board.name_within(&it.group.id, width / 3);
    let name_width = chosen.groups.iter().map(|it| name_of(it).len()).max().unwrap_or(0).min(width / 2);
    let row = |it: &GroupUse| -> Line {
        let listed = match it.place {
            Some(1) => line("listed first", theme.muted),
            Some(place) => line(format!("listed as number {place}"), theme.muted),
            None if it.group.requested.types().is_some() => line("not listed", theme.drift),
            None => line("has no list", theme.muted),
        };
        let name = plain(shorten(&name_of(it), name_width)).into();
        let figures = plain(format!("{:>9}{:>9}", text::count(it.nodes, "node"), cost(it.nodes, it.monthly))).into();
        widgets::cells(vec![(name, name_width), (figures, 18), (listed, 0)], 2).into()
    };
    widgets::section(chosen.instance_type.as_str(), "", chosen.groups.iter().map(row).collect(), theme, width)
}
