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

use crate::fleet::Verdict;
use crate::{text, wrap};

static ASCII: AtomicBool = AtomicBool::new(false);
/// The first write to stdout that failed.
static WRITE_ERROR: OnceLock<io::Error> = OnceLock::new();

pub fn use_ascii(ascii: bool) {
    ASCII.store(ascii, Ordering::Relaxed);
}

pub fn printable(words: impl Display) -> String {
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

/// As [`marked`], with `rest` wrapped beside the mark.
pub fn marked_paragraph(verdict: Verdict, mark: &str, rest: &str) {
    let mut lines = wrap::paragraph(mark, &printable(rest), line_width()).into_iter();
    let first = lines.next().unwrap_or_default();
    marked(verdict, mark, first.strip_prefix(mark).unwrap_or_default());
    lines.for_each(line);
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
pub fn line_width() -> usize {
    if io::stdout().is_terminal() { terminal_width() } else { usize::MAX }
}

fn terminal_width() -> usize {
    match crossterm::terminal::size() {
        Ok((columns @ 1.., _)) => usize::from(columns).max(40),
        _ => usize::MAX,
    }
}

pub fn paragraph(indent: &str, words: &str) {
    wrap::paragraph(indent, &printable(words), line_width()).iter().for_each(line);
}

/// A command's JSON document, which also says whether it is the demo's.
pub fn report(simulated: bool, fields: &impl Serialize) {
    #[derive(Serialize)]
    struct Report<T> {
        #[serde(flatten)]
        fields: T,
        simulated: bool,
    }
    json(&Report { fields, simulated });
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
