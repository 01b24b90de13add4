//! The fleet table. Only the rows on screen are ever formatted.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::layers::{self, Joint};
use super::lines::{Line, fit, gap, line, plain, shorten, span};
use super::table_columns::{Column, NEW, columns, for_row, name_width, place, size, spacing};
use super::{mix, widgets};
use crate::fleet::{Kind, Purchase, Severity, Verdict};
use crate::journal::{Entry, Route};
use crate::rules::{self, Row};
use crate::tui::board::Tracked;
use crate::tui::state::App;
use crate::tui::theme::Theme;

const OLD_GROUP: &str = " (old)";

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
    let own = app.board.short_names.briefest(&tracked.group().name).within_cluster();
    let room = room.saturating_sub(cluster.width() + 1);
    let own = if app.board.fleet.unfinished.iter().any(is_replaced) {
        // That tells it from its successor better than a piece of its suffix does.
        shorten(own.split('…').next().unwrap_or_default(), room.saturating_sub(OLD_GROUP.len())) + OLD_GROUP
    } else {
        shorten(&own, room)
    };
    let (cluster_style, own_style) =
        if selected { (theme.selected, theme.selected) } else { (theme.muted, Style::new()) };
    let name = [mark, span(format!("{cluster}/"), cluster_style), span(own, own_style)];
    name.into_iter().chain(tag.into_iter().flat_map(|tag| [gap(1), tag])).collect()
}

fn first_dispute(row: &Row) -> Option<Joint> {
    Joint::ALL.into_iter().find(|joint| joint.dispute(row).is_some_and(|severity| severity > Severity::Note))
}

fn asked(row: &Row, theme: &Theme, room: usize) -> Line {
    let Some(joint) = first_dispute(row) else {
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

/// The cause of a failure matters more than the types that run, and so does that of a drift which no `≠` shows.
fn cause_or_running(row: &Row, theme: &Theme, room: usize) -> Line {
    let needs_words = match row.verdict {
        Verdict::Failing => mix::shortage(row).is_none(),
        Verdict::Drift => first_dispute(row).is_none(),
        _ => false,
    };
    if !needs_words {
        return running(row, theme, room);
    }
    let cause = rules::cause(row);
    let first_part = cause.split(", ").next().unwrap_or_default();
    line(if cause.len() <= room { &cause } else { first_part }, theme.verdict(row.verdict))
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
