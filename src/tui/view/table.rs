//! The fleet table. Only the rows on screen are ever formatted.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::layers::{self, Joint};
use super::lines::{Line, fit, gap, line, plain, shorten, span};
use super::{mix, widgets};
use crate::fleet::{GroupId, Kind, Purchase, Severity, Verdict};
use crate::journal::{Entry, Route};
use crate::rules::{self, Row};
use crate::text;
use crate::tui::board::Tracked;
use crate::tui::state::App;
use crate::tui::theme::Theme;
use crate::tui::totals::Totals;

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
    /// Where no column has the findings.
    CauseOrRunning,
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
            Self::Running | Self::CauseOrRunning => "RUNNING",
            Self::Findings => "FINDINGS",
            Self::Age => "AGE",
        }
    }
}

fn name_width(app: &App, width: usize) -> usize {
    let names = &app.board.names;
    // On a narrow screen one long name should not cost every other row its room.
    let most = if width >= 160 {
        width / 3
    } else {
        names.usual.max(if width >= 120 { width * 2 / 9 } else { width / 5 }).min(width / 3)
    };
    let longest = if names.longest <= most { names.longest } else { names.longest_brief };
    (longest + NEW.len() + 1).min(most).max(8)
}

/// The columns that `width` has room for, each with its width.
fn columns(app: &App, width: usize) -> Vec<(Column, usize)> {
    let totals = &app.board.totals;
    let digits = totals.most_instances.max(10).ilog10() as usize + 1;
    // On a narrow screen a weighted group's row makes its own room: see `for_row`.
    let weighted = totals.weighted.iter().filter(|_| width >= 160).map(|tracked| size(tracked).width());
    let ready = weighted.max().unwrap_or(0).max(2 * digits + 2);
    let mut columns = vec![(Column::State, 9), (Column::Group, name_width(app, width))];
    let places = app.board.fleet.snapshots.iter().filter_map(|snapshot| snapshot.groups.first());
    if let Some(widest @ 1..) = places.map(|group| place(app, &group.id).width()).max() {
        columns.push((Column::Place, widest.clamp(5, (width / 7).max(5))));
    }
    columns.push((Column::Ready, ready));
    let any_old = totals.oldest_read.is_some_and(|at| app.now.duration_since(at).as_mins() >= OLD);
    let age = (width >= 100 && any_old).then_some((Column::Age, 4));
    let space = spacing(width);
    let taken: usize = columns.iter().chain(&age).map(|(_, width)| width + space).sum();
    let left = (width + space).saturating_sub(1 + taken);
    let shares = shares(app, width, left);
    let mut free = left.saturating_sub(shares.len() * space);
    let mut total: usize = shares.iter().map(|(_, share)| share).sum();
    // A share is also the least room that its column reads well in. These get what is left over.
    for (column, own) in [(Column::Range, 7), (Column::Version, 4), (Column::Cost, 7), (Column::Kind, 12)] {
        if free >= total + own + space {
            free -= own + space;
            columns.push((column, own));
        }
    }
    for (column, share) in shares {
        // The bar beside it gives that up.
        let wanted = room_for_a_difference(totals);
        let least = if column == Column::Asked && free >= wanted + 16 { wanted } else { 0 };
        let own = (free * share / total).max(least);
        (free, total) = (free - own, total - share);
        columns.push((column, own));
    }
    columns.extend(age);
    columns
}

/// Room for `m4.large ≠ declared` in every row.
fn room_for_a_difference(totals: &Totals) -> usize {
    let layer = if totals.any_asg_differs { "effective" } else { "declared" };
    totals.longest_differing_type.max("m4.large".len()) + " ≠ ".width() + layer.len()
}

/// The columns that share what is `left`, each with its share: the most that the screen and the names have room for.
fn shares(app: &App, width: usize, left: usize) -> Vec<(Column, usize)> {
    let totals = &app.board.totals;
    let fit = |shares: &[(Column, usize)]| shares.iter().map(|(_, own)| own + spacing(width)).sum::<usize>() <= left;
    let effective =
        (Column::Effective, if totals.any_asg_differs { (totals.longest_differing_type + 7).max(16) } else { 12 });
    let mut every_layer = vec![(Column::Requested, 23), effective, (Column::Running, 26), (Column::Findings, 16)];
    if totals.any_declared {
        every_layer.insert(0, (Column::Declared, 14));
    }
    let asked = room_for_a_difference(totals);
    let with_findings = vec![(Column::Asked, asked.max(21)), (Column::Running, 22), (Column::Findings, 16)];
    if width >= 160 && fit(&every_layer) {
        every_layer
    } else if width >= 120 && fit(&with_findings) {
        with_findings
    } else {
        vec![(Column::Asked, asked.max(20)), (Column::CauseOrRunning, 21)]
    }
}

/// A size that is wider than its column, as `12/12 units` is, takes the room from its own row's name.
fn for_row(columns: &[(Column, usize)], tracked: &Tracked) -> Vec<(Column, usize)> {
    let ready = columns.iter().find(|(column, _)| *column == Column::Ready).map_or(0, |(_, room)| *room);
    let excess = size(tracked).width().saturating_sub(ready);
    let adjusted = |&(column, room): &(Column, usize)| match column {
        Column::Group => (column, room.saturating_sub(excess)),
        Column::Ready => (column, room + excess),
        _ => (column, room),
    };
    columns.iter().map(adjusted).collect()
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
    let across = |columns: &[(Column, usize)], cell: &dyn Fn(Column, usize) -> Line| -> Vec<Span<'static>> {
        let cells = columns.iter().map(|&(column, room)| fit(cell(column, room), room));
        cells.collect::<Vec<_>>().join(&gap(spacing(width)))
    };
    let heading = across(&columns, &|column, _| line(column.heading(), app.theme.muted));
    let rows = app.table.visible(height).enumerate().map(|(index, tracked)| {
        let selected = app.table.top() + index == app.table.cursor();
        widgets::list_row(
            across(&for_row(&columns, tracked), &|column, room| cell(app, tracked, column, room, selected)),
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
        Column::CauseOrRunning => cause_or_running(row, theme, room),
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
    let column = name_width(app, app.size.width.into());
    let all_fit = app.board.names.longest <= column;
    let cluster = if all_fit {
        id.cluster.clone()
    } else {
        shorten(app.board.short_names.of_cluster(&id.cluster), column * 2 / 3)
    };
    let mark = span(if app.table.marked.contains(id) { "* " } else { "" }, theme.accent);
    let room = room.saturating_sub(mark.width() + tag.as_ref().map_or(0, |tag| tag.width() + 1));
    let is_replaced = |entry: &Entry| entry.route() == Route::Replace && entry.intent.group == *id;
    let old = if app.board.fleet.unfinished.iter().any(is_replaced) { " (old)" } else { "" };
    let own = app.board.short_names.briefest(&tracked.group().name).within_cluster();
    let own = shorten(&own, room.saturating_sub(cluster.width() + 1 + old.len())) + old;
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

/// The cause of a failure matters more than the types that run.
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
