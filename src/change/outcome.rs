//! How a run ended.

use serde::Serialize;

use super::record::{Event, Step};
use super::{Entry, Line, Need, Section, Tone};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Done,
    /// There was nothing to do, so nothing was written or recorded.
    Unchanged,
    Aborted,
    /// Waiting for the operator, and resumable.
    Paused,
    /// Something went wrong. If `entry` is unfinished it can still be resumed or aborted.
    Failed,
    /// Stopped before anything was written or recorded.
    Refused,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub ending: Ending,
    pub message: String,
    /// What a paused change needs granted to go on. Empty when a plain resume will do.
    pub needs: Vec<Need>,
    /// Commands for the operator to run by hand first.
    pub by_hand: Vec<String>,
    /// The `nodedrift` commands that go on from here, the likeliest first.
    pub next: Vec<String>,
    /// The change as the journal now has it.
    pub entry: Option<Entry>,
    pub list_changed: bool,
    pub nodes_converged: bool,
}

impl Outcome {
    pub(super) fn bare(ending: Ending, message: impl Into<String>) -> Self {
        Self {
            ending,
            message: message.into(),
            needs: Vec::new(),
            by_hand: Vec::new(),
            next: Vec::new(),
            entry: None,
            list_changed: false,
            nodes_converged: false,
        }
    }

    pub(super) fn refused(message: impl std::fmt::Display) -> Self {
        Self::bare(Ending::Refused, message.to_string())
    }

    pub fn sections(&self) -> Vec<Section> {
        let (title, tone) = match self.ending {
            Ending::Done => ("Done", Tone::Good),
            Ending::Unchanged => ("Nothing to do", Tone::Good),
            Ending::Aborted => ("Aborted", Tone::Plain),
            Ending::Paused => ("Paused", Tone::Warn),
            Ending::Failed => ("Failed", Tone::Bad),
            Ending::Refused => ("Refused", Tone::Bad),
        };
        let mut lines: Vec<Line> = self.message.lines().map(|line| Line::new(tone, line)).collect();
        if let Some(entry) = &self.entry {
            lines.push(Line::plain(&entry.intent.id).labelled("change"));
            lines.extend(
                entry
                    .successor()
                    .filter(|_| entry.has(&Event::Created) || entry.sent(Step::CreateGroup))
                    .map(|group| Line::plain(group.to_string()).labelled("new group")),
            );
            if !matches!(self.ending, Ending::Aborted | Ending::Unchanged) {
                let answer = |yes| if yes { Line::new(Tone::Good, "yes") } else { Line::plain("no") };
                lines.push(answer(self.list_changed).labelled("list changed"));
                lines.push(answer(self.nodes_converged).labelled("nodes converged"));
            }
        }
        let commands = |commands: &[String]| commands.iter().map(|command| Line::new(Tone::Code, command)).collect();
        let sections = [
            Section::new(title, lines),
            Section::new("By hand", commands(&self.by_hand)),
            Section::new("Next", commands(&self.next)),
        ];
        sections.into_iter().filter(|section| !section.lines.is_empty()).collect()
    }
}
