//! Fitting a table to the terminal: by shorter names, fewer columns or wrapped cells. A pipe gets it whole.

use unicode_width::UnicodeWidthStr;

use super::out::{line_width, printable};
use crate::fleet::{Group, GroupId, GroupName, ShortNames};
use crate::wrap;

/// Whether the rows would run over the terminal as [`columns`].
pub fn is_too_wide<const N: usize>(rows: &[[String; N]]) -> bool {
    let room = line_width();
    room < usize::MAX && columns(rows).iter().any(|row| row.concat().trim_end().width() > room)
}

/// The fullest way of naming the groups with which the terminal has room for the rows, or else the briefest.
pub fn naming_that_fits<'a, const N: usize>(
    groups: impl Iterator<Item = &'a GroupId>,
    rows: impl Fn(&dyn Fn(&Group) -> GroupName) -> Vec<[String; N]>,
) -> impl Fn(&Group) -> GroupName {
    let names = ShortNames::among(groups);
    let naming = ShortNames::fullest(|naming| {
        line_width() == usize::MAX || !is_too_wide(&rows(&|group| naming(&names, &group.name)))
    });
    move |group| naming(&names, &group.name)
}

/// Empties columns, in the order of `least_needed`, until the rows fit. Returns a sentence that names them.
pub fn drop_columns_to_fit<const N: usize>(rows: &mut [[String; N]], least_needed: &[&str]) -> Option<String> {
    let mut dropped = Vec::new();
    for &heading in least_needed {
        if rows.len() <= 1 || !is_too_wide(rows) {
            break;
        }
        if let Some(at) = rows[0].iter().position(|it| it == heading) {
            rows.iter_mut().for_each(|row| row[at].clear());
            dropped.push(heading);
        }
    }
    if dropped.is_empty() { None } else { Some(format!("A wider terminal or a pipe also has {}.", dropped.join(", "))) }
}

/// Pads each cell to its column's width, two spaces apart. An empty column takes no room.
pub fn columns<const N: usize>(rows: &[[String; N]]) -> Vec<[String; N]> {
    let rows: Vec<[String; N]> = rows.iter().map(|row| row.each_ref().map(printable)).collect();
    let widths: [usize; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0));
    let pad = |at: usize, cell: &str| {
        format!("{cell}{}", " ".repeat(if at + 1 == N || widths[at] == 0 { 0 } else { widths[at] - cell.width() + 2 }))
    };
    rows.iter().map(|row| std::array::from_fn(|at| pad(at, &row[at]))).collect()
}

/// The width at which each column wraps for the rows to fit the terminal. `None` if that would break a word.
fn wrapping_widths<const N: usize>(rows: &[[String; N]]) -> Option<[usize; N]> {
    /// Narrower than this, a cell is harder to read than a line that runs over.
    const NARROWEST: usize = 13;
    /// A longer word is a generated suffix and no instance type, so it may be broken.
    const LONGEST_WORD: usize = 20;
    let room = line_width();
    if room == usize::MAX {
        return Some([room; N]);
    }
    let widest = |measure: fn(&str) -> usize| -> [usize; N] {
        std::array::from_fn(|at| rows.iter().map(|row| measure(&row[at])).max().unwrap_or(0))
    };
    let (whole, words) = (widest(UnicodeWidthStr::width), widest(wrap::longest_piece));
    let capped = |most: usize| std::array::from_fn(|at| whole[at].min(most.max(words[at].min(LONGEST_WORD))));
    let fits = |widths: &[usize; N]| {
        widths.iter().filter(|width| **width > 0).map(|width| width + 2).sum::<usize>().saturating_sub(2) <= room
    };
    (NARROWEST..=whole.into_iter().max().unwrap_or(0).max(NARROWEST)).rev().map(capped).find(fits)
}

/// Whether [`table`] can make the rows fit.
pub fn can_wrap<const N: usize>(rows: &[[String; N]]) -> bool {
    wrapping_widths(rows).is_some()
}

/// As [`columns`], with each row as the lines that it takes once its cells are wrapped to fit the terminal.
pub fn table<const N: usize>(rows: &[[String; N]]) -> Vec<Vec<[String; N]>> {
    let rows: Vec<[String; N]> = rows.iter().map(|row| row.each_ref().map(printable)).collect();
    let widths = wrapping_widths(&rows).unwrap_or([usize::MAX; N]);
    let wrap_row = |row: &[String; N]| -> Vec<[String; N]> {
        let cells: [_; N] = std::array::from_fn(|at| wrap::cell(&row[at], widths[at]));
        let height = cells.iter().map(Vec::len).max().unwrap_or(0);
        let line = |at: usize| cells.each_ref().map(|cell| cell.get(at).map(ToString::to_string).unwrap_or_default());
        (0..height).map(line).collect()
    };
    let wrapped: Vec<_> = rows.iter().map(wrap_row).collect();
    let mut lines = columns(&wrapped.concat()).into_iter();
    wrapped.iter().map(|row| lines.by_ref().take(row.len()).collect()).collect()
}
