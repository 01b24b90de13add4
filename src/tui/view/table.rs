//! The fleet table. Only the rows on screen are ever formatted.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::layers::{self, Joint};
use super::lines::{Line, fit, gap, line, plain, shorten, span};
use super::{mix, widgets};
use crate::fleet::{GroupId, Kind, Purchase, Severity, Verdict};
use crate::rules::{self, Row};
use crate::text;
use crate::tui::board::Tracked;
use crate::tui::state::App;
use crate::tui::theme::Theme;

const NEW: &str = "NEW";
/// Rows have their age once one of them is this many minutes old.
pub const OLD: i64 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    State,
    Group,
    Place,
    Kind,
    Ready,
    Range,
    Version,
    Cost,
    /// What was asked for and the first layer that disagrees, where there is no room for each layer.
    Asked,
    Declared,
    Requested,
    Effective,
    Running,
    Findings,
    Age,
}

impl Column {
    fn heading(self) -> &'static str {
        match self {
            Self::State => "  STATE",
            Self::Group => "GROUP",
            Self::Place => "WHERE",
            Self::Kind => "KIND",
            Self::Ready => "READY",
            Self::Range => "MIN-MAX",
            Self::Version => "K8S",
            Self::Cost => "$/MONTH",
            Self::Declared => "DECLARED",
            Self::Asked => "REQUESTED",
            Self::Requested => "   REQUESTED",
            Self::Effective => "   EFFECTIVE",
            Self::Running => "RUNNING",
            Self::Findings => "FINDINGS",
            Self::Age => "AGE",
        }
    }
}

/// The columns that `width` has room for, each with its width.
fn columns(app: &App, width: usize) -> Vec<(Column, usize)> {
    let (totals, names) = (&app.board.totals, &app.board.names);
    // On a narrow screen one long name should not cost every other row its room.
    let most = if width >= 160 { width / 3 } else { names.usual.max(width / 5).min(width / 3) };
    let name = (names.longest + NEW.len() + 1).min(most).max(8);
    let digits = totals.most_instances.max(10).ilog10() as usize + 1;
    let ready = totals.weighted.iter().map(|tracked| size(tracked).len()).max().unwrap_or(0).max(2 * digits + 2);
    let mut columns = vec![(Column::State, 9), (Column::Group, name)];
    let places = app.board.fleet.snapshots.iter().filter_map(|snapshot| snapshot.groups.first());
    if let Some(widest @ 1..) = places.map(|group| place(app, &group.id).width()).max() {
        columns.push((Column::Place, widest.clamp(5, (width / 7).max(5))));
    }
    columns.push((Column::Ready, ready));
    let any_old = totals.oldest_read.is_some_and(|at| app.now.duration_since(at).as_mins() >= OLD);
    let age = (width >= 100 && any_old).then_some((Column::Age, 4));
    let mut shares = match width {
        ..120 => vec![(Column::Asked, 20), (Column::Running, 21)],
        120..160 => vec![(Column::Asked, 21), (Column::Running, 22), (Column::Findings, 16)],
        _ => {
            let effective = (Column::Effective, if totals.any_asg_differs { 16 } else { 12 });
            vec![(Column::Requested, 23), effective, (Column::Running, 26), (Column::Findings, 16)]
        }
    };
    if width >= 160 && totals.any_declared {
        shares.insert(0, (Column::Declared, 14));
    }
    let space = spacing(width);
    let taken: usize = columns.iter().chain(&age).map(|(_, width)| width + space).sum();
    let mut free = (width + space).saturating_sub(1 + taken + shares.len() * space);
    let mut total: usize = shares.iter().map(|(_, share)| share).sum();
    // A share is also the least room that its column reads well in. These get what is left over.
    for (column, own) in [(Column::Range, 7), (Column::Version, 4), (Column::Cost, 7), (Column::Kind, 12)] {
        if free >= total + own + space {
            free -= own + space;
            columns.push((column, own));
        }
    }
    for (column, share) in shares {
        // Room for `m4.large ≠ declared`, which the bar beside it gives up.
        let wanted = if totals.any_asg_differs { 21 } else { 19 };
        let least = if column == Column::Asked && free >= wanted + 16 { wanted } else { 0 };
        let own = (free * share / total).max(least);
        (free, total) = (free - own, total - share);
        columns.push((column, own));
    }
    columns.extend(age);
    columns
}

pub fn shows_cost(app: &App) -> bool {
    columns(app, app.size.width.into()).iter().any(|(column, _)| *column == Column::Cost)
}

fn size(tracked: &Tracked) -> String {
    tracked.group().size_in_words().unwrap_or_else(|| "–".into())
}

fn spacing(width: usize) -> usize {
    if width < 100 { 1 } else { 2 }
}

/// The heading and `height` rows.
pub fn lines(app: &App, width: usize, height: usize) -> Vec<Line> {
    let columns = columns(app, width);
    let across = |cell: &dyn Fn(Column, usize) -> Line| -> Vec<Span<'static>> {
        let cells = columns.iter().map(|&(column, room)| fit(cell(column, room), room));
        cells.collect::<Vec<_>>().join(&gap(spacing(width)))
    };
    let heading = across(&|column, _| line(column.heading(), app.theme.muted));
    let rows = app.table.visible(height).enumerate().map(|(index, tracked)| {
        let selected = app.table.top() + index == app.table.cursor();
        widgets::list_row(
            across(&|column, room| cell(app, tracked, column, room, selected)),
            selected,
            &app.theme,
            width,
        )
    });
    [widgets::list_row(heading, false, &app.theme, width)].into_iter().chain(rows).collect()
}

fn cell(app: &App, tracked: &Tracked, column: Column, room: usize, selected: bool) -> Line {
    let (row, group, theme) = (&tracked.row, tracked.group(), &app.theme);
    let behind_sign =
        |joint: Joint, value: Line| -> Line { fit(joint.sign(row, theme), 3).into_iter().chain(value).collect() };
    match column {
        Column::State => widgets::state(row.verdict, theme).into(),
        Column::Group => name(app, tracked, room, selected),
        Column::Place => line(shorten(&place(app, tracked.id()), room), theme.muted),
        Column::Kind => {
            let spot = if group.purchase == Purchase::OnDemand { "" } else { " Spot" };
            let kind = match group.id.kind {
                Kind::Managed => "managed",
                Kind::SelfManaged => "self",
                Kind::Karpenter => "pool",
                Kind::AutoMode => "auto",
            };
            line(format!("{kind}{spot}"), theme.muted)
        }
        Column::Ready => {
            let lacks_nodes = group.ready().is_some_and(|ready| ready < group.in_service().count());
            let is_short = lacks_nodes || group.capacity.is_some_and(|capacity| capacity.is_short());
            line(size(tracked), if is_short { theme.warn } else { Style::new() })
        }
        Column::Range => {
            line(group.capacity.map_or("–".into(), |it| format!("{}-{}", it.sizes.min, it.sizes.max)), theme.muted)
        }
        Column::Version => line(group.version().unwrap_or_else(|| "–".into()), theme.muted),
        Column::Cost => {
            let total = rules::monthly_total(group, app.prices.of(&group.id)).filter(|_| tracked.nodes > 0);
            line(format!("{:>room$}", total.map_or("–".into(), |total| format!("{total:.0}"))), theme.muted)
        }
        Column::Asked => asked(row, theme, room),
        Column::Declared => layers::declared(row, theme, room),
        Column::Requested => {
            let value = layers::layer(&group.requested, row, theme, room.saturating_sub(3));
            if row.declared.is_some() {
                behind_sign(Joint::Declared, value)
            } else {
                [gap(3)].into_iter().chain(value).collect()
            }
        }
        Column::Effective => behind_sign(
            Joint::Asg,
            match &group.effective {
                effective if effective.types().is_some() && *effective == group.requested => line("same", theme.muted),
                effective => layers::layer(effective, row, theme, room.saturating_sub(3)),
            },
        ),
        Column::Running if app.size.width < 120 => cause_or_running(row, theme, room),
        Column::Running => running(row, theme, room),
        Column::Findings => findings(row, theme, room),
        Column::Age => group.read_at.map_or_else(Line::default, |at| line(widgets::calm_age(at, app.now), theme.muted)),
    }
}

/// The profile or the region, or both: whichever tells this group's place from the others on screen.
fn place(app: &App, id: &GroupId) -> String {
    let snapshots = &app.board.fleet.snapshots;
    let regions = snapshots.windows(2).any(|pair| pair[0].region != pair[1].region);
    let profiles = snapshots.windows(2).any(|pair| pair[0].profile != pair[1].profile);
    let profile = app.board.snapshots_of(id).find_map(|snapshot| snapshot.profile.as_deref()).unwrap_or(&id.account);
    text::join([profiles.then_some(profile), regions.then_some(id.region.as_str())].into_iter().flatten(), " ")
}

fn name(app: &App, tracked: &Tracked, room: usize, selected: bool) -> Line {
    let (id, theme) = (tracked.id(), &app.theme);
    let tag = match () {
        _ if app.is_changing(id) => Some(widgets::spinner(app)),
        _ if app.table.is_unseen(tracked) => Some(span(NEW, theme.badge)),
        _ => None,
    };
    // All rows name their clusters alike, so that one cluster does not pass for two.
    let all_fit = app.board.names.longest <= room;
    let cluster =
        if all_fit { id.cluster.clone() } else { shorten(app.board.short_names.of_cluster(&id.cluster), room * 2 / 3) };
    let mark = span(if app.table.marked.contains(id) { "* " } else { "" }, theme.accent);
    let room = room.saturating_sub(mark.width() + tag.as_ref().map_or(0, |tag| tag.width() + 1));
    let own = app.board.short_names.of(tracked.group()).within_cluster();
    let own = shorten(&own, room.saturating_sub(cluster.width() + 1));
    let (cluster_style, own_style) =
        if selected { (theme.selected, theme.selected) } else { (theme.muted, Style::new()) };
    let name = [mark, span(format!("{cluster}/"), cluster_style), span(own, own_style)];
    name.into_iter().chain(tag.into_iter().flat_map(|tag| [gap(1), tag])).collect()
}

fn asked(row: &Row, theme: &Theme, room: usize) -> Line {
    let disputed = |joint: &Joint| joint.dispute(row).is_some_and(|severity| severity > Severity::Note);
    let Some(joint) = Joint::ALL.into_iter().find(disputed) else {
        return layers::layer(&row.group.requested, row, theme, room);
    };
    let requested = |room| layers::layer(&row.group.requested, row, theme, room);
    let sign = span(theme.differs(), joint.style(row, theme));
    let other = |room| match joint {
        Joint::Declared => layers::declared(row, theme, room),
        _ => layers::layer(&row.group.effective, row, theme, room),
    };
    let name = match joint {
        Joint::Declared => " declared ",
        Joint::Asg => " effective ",
        // The running types are in the next column.
        Joint::Running => {
            let room = room.saturating_sub(sign.width() + 1);
            return fit(requested(room), room).into_iter().chain([gap(1), sign]).collect();
        }
    };
    let remark = Line::from(vec![sign, span(name, joint.style(row, theme))]);
    let left = room.saturating_sub(remark.width());
    let is_whole = |line: &Line| !line.spans.iter().any(|it| it.content.contains('…'));
    let (ours, theirs) = (requested(left / 2), other(left / 2));
    if ours.width() + theirs.width() < left && is_whole(&ours) && is_whole(&theirs) {
        return ours.into_iter().chain([gap(1)]).chain(remark).chain(theirs).collect();
    }
    // Half a type's name says less than none, and the pane has both lists whole.
    let first = row.group.requested.types().and_then(|list| list.first());
    let first = first.map(|it| plain(format!("{it} "))).filter(|it| it.width() <= left + 1);
    let mut words: Line = first.into_iter().chain(remark).collect();
    words.spans.last_mut().into_iter().for_each(|last| last.content = last.content.trim_end().to_owned().into());
    words
}

/// Where no column has the findings, the cause of a failure matters more than the types that run.
fn cause_or_running(row: &Row, theme: &Theme, room: usize) -> Line {
    if row.verdict != Verdict::Failing || mix::shortage(row).is_some() {
        return running(row, theme, room);
    }
    let cause = rules::cause(row);
    let first_part = cause.split(", ").next().unwrap_or_default();
    line(if cause.len() <= room { &cause } else { first_part }, theme.failing)
}

fn running(row: &Row, theme: &Theme, room: usize) -> Line {
    let shares = mix::shares(row, theme);
    if shares.is_empty() {
        return layers::running(row, &shares, theme, room);
    }
    let bar = (room / 5).clamp(4, 10);
    // The words say more than the bar.
    let mut words = mix::legend(&shares, theme, room.saturating_sub(bar + 1));
    if words.width() + bar >= room && mix::shortage(row).is_none() {
        // Of the total, `of…` would be left.
        if words.width() > room && shares.len() > 1 {
            words.spans.pop();
            words.push_span(span("…", theme.muted));
        }
        return words;
    }
    let room = room.saturating_sub(bar + 1);
    let words = match mix::shortage(row) {
        Some(cause) if room < cause.len() + 14 => line(cause, theme.failing),
        Some(cause) => {
            let mut legend = mix::legend(&shares, theme, room - cause.len() - 1);
            legend.extend([gap(1), span(cause, theme.failing)]);
            legend
        }
        None => words,
    };
    mix::bar(row, &shares, theme, bar).into_iter().chain([plain(" ")]).chain(words).collect()
}

fn findings(row: &Row, theme: &Theme, room: usize) -> Line {
    let mut codes = Line::default();
    for (index, finding) in row.findings.iter().enumerate() {
        let rest = row.findings.len() - index;
        if index > 0 && codes.width() + finding.code.as_str().len() + if rest > 1 { 8 } else { 0 } > room {
            let more = format!("+{rest} more");
            codes.extend((codes.width() + more.len() <= room).then(|| span(more, theme.muted)));
            break;
        }
        codes.push_span(span(finding.code.as_str(), widgets::severity(finding.counted_severity(), theme).1.not_bold()));
        if rest > 1 && codes.width() < room {
            codes.push_span(gap(1));
        }
    }
    codes
}
