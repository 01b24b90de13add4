//! Which of the fleet table's columns fit, and how wide each is.

use unicode_width::UnicodeWidthStr;

use crate::fleet::GroupId;
use crate::text;
use crate::tui::board::Tracked;
use crate::tui::state::App;
use crate::tui::totals::Totals;

pub const NEW: &str = "NEW";
/// Rows have their age once one of them is this many minutes old.
pub const OLD: i64 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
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
    pub fn heading(self) -> &'static str {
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

pub fn name_width(app: &App, width: usize) -> usize {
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
pub fn columns(app: &App, width: usize) -> Vec<(Column, usize)> {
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
pub fn for_row(columns: &[(Column, usize)], tracked: &Tracked) -> Vec<(Column, usize)> {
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

pub fn size(tracked: &Tracked) -> String {
    tracked.group().size_in_words().unwrap_or_else(|| "–".into())
}

pub fn spacing(width: usize) -> usize {
    if width < 100 { 1 } else { 2 }
}

/// The profile or the region, or both: whichever tells this group's place from the others on screen.
pub fn place(app: &App, id: &GroupId) -> String {
    let snapshots = &app.board.fleet.snapshots;
    let regions = snapshots.windows(2).any(|pair| pair[0].region != pair[1].region);
    let profiles = snapshots.windows(2).any(|pair| pair[0].profile != pair[1].profile);
    let profile = app.board.snapshots_of(id).find_map(|snapshot| snapshot.profile.as_deref()).unwrap_or(&id.account);
    text::join([profiles.then_some(profile), regions.then_some(id.region.as_str())].into_iter().flatten(), " ")
}
