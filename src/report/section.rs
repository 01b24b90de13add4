//! A titled block of lines, which each front end lays out in its own way.

use crate::declared::{Note, SourceChange};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Dim,
    Good,
    Warn,
    Bad,
    /// A line of a diff or a row of a table: not to be wrapped.
    Code,
    /// For a shell, so it is broken only in a way that can still be pasted.
    Command,
    Added,
    Removed,
}

/// Safe to show. Within a section, labels line up in a column and texts wrap beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// May be empty.
    pub label: String,
    pub text: String,
    pub tone: Tone,
}

/// What a section is about. Front ends go by this, never by the title.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Summary,
    Checks,
    Writes,
    Comparison,
    Source,
    ByHand,
    NextCommands,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub topic: Topic,
    pub title: String,
    pub lines: Vec<Line>,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { label: String::new(), text: text::clean(text.as_ref()).into_owned(), tone }
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }
}

impl Section {
    pub fn new(topic: Topic, title: impl AsRef<str>, lines: Vec<Line>) -> Self {
        Self { topic, title: text::clean(title.as_ref()).into_owned(), lines }
    }

    /// The patch and its notes.
    pub fn of_source(source: &SourceChange) -> Self {
        let diff = source.diff.iter().flat_map(|diff| diff.lines()).map(|line| match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => Line::new(Tone::Code, line),
            [b'+', ..] => Line::new(Tone::Added, line),
            [b'-', ..] => Line::new(Tone::Removed, line),
            _ => Line::new(Tone::Code, line),
        });
        let notes = source.notes.iter().map(|note| match note {
            Note::Sentence(sentence) => Line::plain(sentence),
            Note::Command(command) => Line::new(Tone::Command, command.to_string()),
        });
        Self::new(Topic::Source, "Source", diff.chain(notes).collect())
    }
}
