//! Everything that the commands print goes through here, so that outside text stays text.
//!
//! No failed write is fatal, since `apply | head` must not stop a change halfway. Any but a closed pipe is
//! reported at the end.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::style::{ContentStyle, Stylize};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::fleet::{Group, GroupId, GroupName, ShortNames, Verdict};
use crate::{text, wrap};

static ASCII: AtomicBool = AtomicBool::new(false);
/// The first write to stdout that failed.
static WRITE_ERROR: OnceLock<io::Error> = OnceLock::new();

pub fn use_ascii(ascii: bool) {
    ASCII.store(ascii, Ordering::Relaxed);
}

fn printable(words: impl Display) -> String {
    let words = words.to_string();
    let clean = text::clean(&words);
    if ASCII.load(Ordering::Relaxed) { text::to_ascii(&clean) } else { clean.into_owned() }
}

/// Bytes that are already safe, such as the man page.
pub fn raw(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        let _ = WRITE_ERROR.set(error);
    }
}

/// Why some of the output was lost.
pub fn write_error() -> Option<&'static io::Error> {
    WRITE_ERROR.get()
}

/// One line. A line break in it becomes a space.
pub fn line(words: impl Display) {
    raw(format!("{}\n", printable(words)).as_bytes());
}

/// A line that starts with a word in its verdict's colour.
pub fn marked(verdict: Verdict, mark: impl Display, rest: impl Display) {
    let style = ContentStyle::new();
    let style = match verdict {
        Verdict::Failing => style.red().bold(),
        Verdict::Drift => style.yellow().bold(),
        Verdict::Unknown => style.magenta().bold(),
        Verdict::Warn => style.cyan(),
        Verdict::Pending | Verdict::Ok => style.green(),
    };
    styled(style, mark, rest);
}

/// A line of a diff, in the colour that diffs have.
pub fn diff_line(added: bool, words: &str) {
    styled(if added { ContentStyle::new().green() } else { ContentStyle::new().red() }, words, "");
}

/// Colours `mark` where there is a terminal that wants colour.
fn styled(style: ContentStyle, mark: impl Display, rest: impl Display) {
    let unwanted = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty())
        || std::env::var_os("TERM").is_some_and(|it| it == "dumb");
    if io::stdout().is_terminal() && !unwanted {
        raw(format!("{}{}\n", style.apply(printable(mark)), printable(rest)).as_bytes());
    } else {
        line(format_args!("{mark}{rest}"));
    }
}

/// The terminal's width, if there is one. A pipe gets whole lines, for grep.
fn line_width() -> usize {
    if io::stdout().is_terminal() { terminal_width() } else { usize::MAX }
}

fn terminal_width() -> usize {
    match crossterm::terminal::size() {
        Ok((columns @ 1.., _)) => usize::from(columns).max(40),
        _ => usize::MAX,
    }
}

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
    let naming =
        ShortNames::fullest(|naming| line_width() == usize::MAX || !is_too_wide(&rows(&|group| naming(&names, group))));
    move |group| naming(&names, group)
}

pub fn paragraph(indent: &str, words: &str) {
    wrap::paragraph(indent, &printable(words), line_width()).iter().for_each(line);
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

/// As [`columns`], with each row as the lines that it takes once its cells are wrapped to fit the terminal.
pub fn table<const N: usize>(rows: &[[String; N]]) -> Vec<Vec<[String; N]>> {
    /// Narrower than this, a cell is harder to read than a line that runs over.
    const NARROWEST: usize = 13;
    let rows: Vec<[String; N]> = rows.iter().map(|row| row.each_ref().map(printable)).collect();
    let widths: [usize; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0));
    let room = line_width();
    let fits = |most: &usize| widths.iter().map(|width| width.min(most) + 2).sum::<usize>() - 2 <= room;
    let widest = widths.into_iter().max().unwrap_or(0);
    let most = (NARROWEST..widest).rev().find(fits).filter(|_| !fits(&widest)).unwrap_or(widest);
    let wrap_row = |row: &[String; N]| -> Vec<[String; N]> {
        let cells = row.each_ref().map(|cell| wrap::cell(cell, most));
        let height = cells.iter().map(Vec::len).max().unwrap_or(0);
        let line = |at: usize| cells.each_ref().map(|cell| cell.get(at).map(ToString::to_string).unwrap_or_default());
        (0..height).map(line).collect()
    };
    let wrapped: Vec<_> = rows.iter().map(wrap_row).collect();
    let mut lines = columns(&wrapped.concat()).into_iter();
    wrapped.iter().map(|row| lines.by_ref().take(row.len()).collect()).collect()
}

pub fn json(value: &impl Serialize) {
    let Ok(document) = serde_json::to_string_pretty(value) else {
        return error("the report could not be written as JSON");
    };
    // JSON escapes only the controls below U+0020; a terminal acts on others too.
    let mut safe = String::with_capacity(document.len() + 1);
    for c in document.chars() {
        if c != '\n' && text::is_unsafe(c) {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe.push('\n');
    raw(safe.as_bytes());
}

pub fn error(words: impl Display) {
    let width = if io::stderr().is_terminal() { terminal_width() } else { usize::MAX };
    for line in wrap::paragraph("", &format!("nodedrift: {}", printable(words)), width) {
        let _ = writeln!(io::stderr(), "{line}");
    }
}
