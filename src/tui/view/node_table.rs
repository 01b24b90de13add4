//! The table of nodes. Only the rows on screen are ever formatted.

use ratatui::style::Style;
use ratatui::text::Span;

use super::lines::{Line, fit, gap, line, shorten, span};
use super::{mix, widgets};
use crate::rules::NodeRow;
use crate::tui::state::{App, NodeList};
use crate::tui::theme::Theme;

/// As `100%`.
const PERCENT: usize = 4;
/// As `ip-10-120-221-228`, or an instance's id.
const USUAL_NAME: usize = 19;
const NEARLY_FULL: u64 = 90;

/// From left to right.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Column {
    Node,
    Instance,
    Group,
    State,
    Type,
    Zone,
    Purchase,
    Age,
    Pods,
    Cpu,
    Memory,
    Price,
    Version,
}

impl Column {
    fn heading(self, room: usize) -> String {
        match self {
            Self::Node => "NODE".into(),
            Self::Instance => "INSTANCE".into(),
            Self::Group => "GROUP".into(),
            Self::State => "STATE".into(),
            Self::Type => "TYPE".into(),
            Self::Zone => "AZ".into(),
            Self::Purchase => if room < 8 { "BUY" } else { "PURCHASE" }.into(),
            Self::Age => "AGE".into(),
            Self::Pods => format!("{:>room$}", "PODS"),
            Self::Cpu => "CPU".into(),
            Self::Memory => if room < 6 { "MEM" } else { "MEMORY" }.into(),
            Self::Price => format!("{:>room$}", "$/H"),
            Self::Version => "KUBELET".into(),
        }
    }
}

/// The columns that `width` has room for, each with its width.
fn columns(list: &NodeList, width: usize, space: usize) -> Vec<(Column, usize)> {
    use Column::*;
    let widest = &list.widest;
    let (name, group) = (widest.host.clamp(4, 40), if list.whole_cluster { widest.group.clamp(5, 30) } else { 0 });
    // Each step adds columns or widens them, the most useful first. One that does not fit is left out.
    let steps: [&[(Column, usize)]; 16] = [
        &[(Node, name.min(USUAL_NAME)), (State, widest.state.max(5)), (Type, widest.instance_type.max(4))],
        &[(Group, group.min(9))],
        &[(Cpu, PERCENT), (Memory, PERCENT)],
        &[(Zone, 2)],
        &[(Pods, 4)],
        &[(Age, 4)],
        &[(Purchase, 4)],
        &[(Group, group.min(16))],
        &[(Cpu, PERCENT + 5), (Memory, PERCENT + 5)],
        &[(Price, 6)],
        &[(Pods, 7)],
        &[(Cpu, PERCENT + 11), (Memory, PERCENT + 11)],
        &[(Purchase, 9)],
        &[(Instance, 19)],
        &[(Node, name), (Group, group)],
        &[(Version, widest.version.min(22))],
    ];
    let mut columns: Vec<(Column, usize)> = Vec::new();
    for step in steps {
        let mut wider = columns.clone();
        wider.retain(|(column, _)| step.iter().all(|(changed, _)| changed != column));
        wider.extend(step.iter().filter(|(_, room)| *room > 0));
        if columns.is_empty() || wider.iter().map(|(_, room)| room + space).sum::<usize>() < width + space {
            columns = wider;
        }
    }
    columns.sort();
    columns
}

/// The heading and `height` rows.
pub fn lines(app: &App, list: &NodeList, width: usize, height: usize) -> Vec<Line> {
    let space = if width < 110 { 1 } else { 2 };
    let columns = columns(list, width, space);
    let across = |cell: &dyn Fn(Column, usize) -> Line| -> Vec<Span<'static>> {
        columns.iter().map(|&(column, room)| fit(cell(column, room), room)).collect::<Vec<_>>().join(&gap(space))
    };
    let heading = across(&|column, room| line(column.heading(room), app.theme.muted));
    let rows = list.rows().enumerate().skip(list.top).take(height).map(|(index, row)| {
        let selected = index == list.cursor;
        let cells = across(&|column, room| {
            let unknown = || {
                line(
                    if matches!(column, Column::Pods | Column::Price) {
                        format!("{:>room$}", "–")
                    } else {
                        "–".into()
                    },
                    app.theme.muted,
                )
            };
            cell(app, list, row, column, room, selected).unwrap_or_else(unknown)
        });
        widgets::list_row(cells, selected, &app.theme, width)
    });
    [widgets::list_row(heading, false, &app.theme, width)].into_iter().chain(rows).collect()
}

/// `None` for what is not known.
fn cell(app: &App, list: &NodeList, row: &NodeRow, column: Column, room: usize, selected: bool) -> Option<Line> {
    let (theme, plain) = (&app.theme, Style::new());
    Some(match column {
        Column::Node => line(shorten(row.host(), room), if selected { theme.selected } else { plain }),
        Column::Instance => line(row.instance.as_deref()?, theme.muted),
        Column::Group => line(
            shorten(&row.group_in_short(&app.board.short_names), room),
            if row.group.is_some() { plain } else { theme.muted },
        ),
        Column::State => line(row.state_in_words(), theme.verdict(row.state.tone())),
        Column::Type if row.unrequested => {
            line(format!("{} {}", row.instance_type.as_ref()?, mix::UNASKED), theme.drift)
        }
        Column::Type => line(row.instance_type.as_ref()?.to_string(), plain),
        Column::Zone => line(widgets::short_zone(row.zone.as_ref()?), plain),
        Column::Purchase if room < 9 && !row.spot? => line("OD", plain),
        Column::Purchase => line(row.purchase()?.to_string(), plain),
        Column::Age => line(widgets::calm_age(row.created?, app.now), plain),
        Column::Pods => {
            let (count, most) = (row.pods.as_ref()?.pods.len() as u64, row.node.as_ref()?.max_pods);
            let words = if room < 7 { count.to_string() } else { format!("{count}/{most}") };
            line(format!("{words:>room$}"), if count >= most { theme.warn } else { plain })
        }
        Column::Cpu => gauge(row.percent_requested()?[0], theme, room),
        Column::Memory => gauge(row.percent_requested()?[1], theme, room),
        Column::Price => line(format!("{:>room$.3}", row.hourly(app.prices.of(&list.group))?), plain),
        Column::Version => line(&row.node.as_ref()?.version, theme.muted),
    })
}

/// A percentage, behind a bar where there is room for one.
pub fn gauge(percent: u64, theme: &Theme, room: usize) -> Line {
    let style = if percent >= NEARLY_FULL { theme.warn } else { theme.first_choice };
    let length = room.saturating_sub(PERCENT + 1);
    let filled = (percent.min(100) as usize * length + 50) / 100;
    let bar = [span(mix::FIRST.repeat(filled), style), span("·".repeat(length - filled), theme.muted)];
    let number = span(format!("{:>PERCENT$}", format!("{percent}%")), Style::new());
    bar.into_iter().chain([number]).collect()
}
