//! What the changing commands print: sections as they come, or one JSON document at the end.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context as _, bail};
use serde_json::{Map, Value, json};

use super::json::{entry_json, plan_json};
use crate::change::{CheckCode, Ending, Outcome, Plan};
use crate::cli::{Exit, layout, out};
use crate::command::Access;
use crate::declared::SourceChange;
use crate::fleet::ChangeId;
use crate::journal::Entry;
use crate::report::{self, Topic};
use crate::report::{Section, Tone};
use crate::service::{Context, Format};
use crate::text;

pub struct Output {
    /// `None` when the output is text.
    json: Option<Map<String, Value>>,
    format: Format,
    simulated: bool,
    saves_patch: bool,
    /// With JSON: what an operator must still see before being asked to confirm.
    unseen: Vec<Section>,
    source: Option<SourceChange>,
    /// The patch that a plan has printed.
    shown_diff: Option<String>,
    /// The checks whose refusals are on the terminal already.
    shown_blocks: BTreeSet<CheckCode>,
    errors: Vec<String>,
}

impl Output {
    pub fn new(context: &Context, saves_patch: bool) -> Self {
        Self {
            json: if context.output == Format::Json { Some(Map::new()) } else { None },
            format: context.output,
            simulated: context.access.demo,
            saves_patch,
            unseen: Vec::new(),
            source: None,
            shown_diff: None,
            shown_blocks: BTreeSet::new(),
            errors: Vec::new(),
        }
    }

    /// Progress. It goes to stderr when stdout is for a document.
    pub fn note(&self, line: &str) {
        match self.format {
            Format::Table => {
                let words = line.trim_start();
                out::paragraph(&line[..line.len() - words.len()], words);
            }
            _ => _ = writeln!(io::stderr(), "{}", text::clean(line)),
        }
    }

    pub fn add(&mut self, key: &str, value: Value, sections: Vec<Section>) {
        match &mut self.json {
            Some(json) => {
                json.insert(key.into(), value);
                self.unseen = sections;
            }
            None => print(&sections, self.format),
        }
    }

    pub fn put(&mut self, key: &str, value: Value) {
        self.add(key, value, Vec::new());
    }

    /// The table stands after the first section.
    pub fn add_with_table<const N: usize>(
        &mut self,
        key: &str,
        value: Value,
        mut sections: Vec<Section>,
        rows: &[[String; N]],
    ) {
        let rest = sections.split_off(sections.len().min(1));
        if self.json.is_some() {
            let rows = layout::columns(rows).into_iter().map(|row| report::Line::new(Tone::Code, row.concat()));
            sections.push(Section::new(Topic::Summary, "Groups", rows.collect()));
            return self.add(key, value, [sections, rest].concat());
        }
        print(&sections, self.format);
        out::line("");
        table(rows, self.format);
        if !rest.is_empty() {
            out::line("");
            print(&rest, self.format);
        }
    }

    /// Moves the latest `change` and `result` into `results`, to make room for the next group's.
    pub fn keep_result(&mut self) {
        let Some(json) = &mut self.json else { return };
        let kept = json!({ "change": json.remove("change"), "result": json.remove("result") });
        if let Value::Array(results) = json.entry("results").or_insert(json!([])) {
            results.push(kept);
        }
    }

    pub fn source_section(&self) -> Option<Section> {
        let source = self.source.as_ref()?;
        if source.diff.is_none() || source.diff != self.shown_diff {
            return Some(Section::of_source(source));
        }
        let mut steps = Section::of_source(&SourceChange { diff: None, ..source.clone() });
        steps.lines.insert(0, report::Line::plain("The plan above has the patch."));
        Some(steps)
    }

    pub fn before_asking(&mut self) {
        for section in std::mem::take(&mut self.unseen) {
            self.note(&section.title);
            section.lines.iter().for_each(|line| self.note(&format!("  {:<10} {}", line.label, line.text)));
        }
    }

    pub fn source(&mut self, change: Option<SourceChange>, errors: Vec<String>) {
        errors.iter().for_each(out::error);
        self.errors.extend(errors);
        self.source = change;
    }

    pub fn plan(&mut self, plan: &Plan) {
        let mut sections = report::plan::sections(plan);
        // The choice of route comes before the details of one of them.
        sections.sort_by_key(|section| !matches!(section.topic, Topic::Summary | Topic::Comparison));
        self.shown_diff = plan.source.as_ref().and_then(|source| source.diff.clone());
        let has_unsaved_patch = self.format == Format::Table && self.shown_diff.is_some() && !self.saves_patch;
        if has_unsaved_patch && let Some(source) = sections.iter_mut().find(|it| it.topic == Topic::Source) {
            source.lines.push(report::Line::plain("--patch FILE saves the patch."));
        }
        if self.format == Format::Table && io::stdout().is_terminal() {
            self.shown_blocks = plan.blocking().map(|check| check.code).collect();
        }
        self.add("plan", plan_json(plan), sections);
    }

    pub fn entry(&mut self, entry: &Entry) {
        self.add("change", entry_json(entry), report::entry::sections(entry));
    }

    pub fn outcome(&mut self, outcome: &Outcome) -> Exit {
        let message = report::outcome::message(outcome);
        let value = json!({
            "status": outcome.ending, "message": message, "needs": outcome.needs, "by_hand": outcome.by_hand,
            "next": report::outcome::next_commands(outcome),
            "list_changed": outcome.list_changed(), "nodes_converged": outcome.nodes_converged(),
            "capacity": outcome.convergence().map(|it| json!({ "in_service": it.in_service, "desired": it.desired })),
        });
        let made = outcome.entry.as_ref().and_then(Entry::template_version);
        self.source = self.source.as_ref().map(|source| source.given(made).clone());
        let mut sections = Vec::new();
        match outcome.ending {
            Ending::Refused if !self.shown_blocks.is_empty() => {
                out::error(format_args!("blocked by {}. Nothing was written.", text::join(&self.shown_blocks, ", ")));
            }
            Ending::Refused => message.lines().for_each(out::error),
            // The plan has said so already.
            Ending::Unchanged if outcome.entry.is_none() => {}
            _ => sections = report::outcome::sections(outcome),
        }
        if outcome.ending == Ending::Done {
            sections.extend(self.source_section());
        }
        if self.json.is_none() && !sections.is_empty() {
            out::line("");
        }
        if let Some(entry) = &outcome.entry {
            self.add("change", entry_json(entry), Vec::new());
        }
        self.add("result", value, sections);
        if matches!(outcome.ending, Ending::Failed | Ending::Refused) {
            self.errors.push(message);
        }
        match outcome.ending {
            Ending::Done | Ending::Unchanged | Ending::Aborted => Exit::Clean,
            Ending::Paused => Exit::Paused,
            Ending::Failed | Ending::Refused => Exit::Trouble,
        }
    }

    pub fn interrupted(&mut self, id: &ChangeId, access: &Access) -> Exit {
        let (message, next) = if access.demo {
            ("interrupted".to_owned(), Vec::new())
        } else {
            let [resume, abort] = ["resume", "abort"].map(|verb| access.nodedrift(verb).arg(id));
            (format!("interrupted, and change {id} is unfinished: `{resume}` or `{abort}`"), vec![resume, abort])
        };
        out::error(&message);
        self.add("result", json!({ "status": Ending::Paused, "message": message, "next": next }), Vec::new());
        Exit::Paused
    }

    pub fn write_patch(&self, file: Option<&Path>) -> anyhow::Result<()> {
        let Some(file) = file else { return Ok(()) };
        match self.source.as_ref().map(|source| &source.diff) {
            Some(Some(diff)) => {
                write_patch(file, diff)?;
                self.note("");
                self.note(&format!("Wrote the patch to {}", file.display()));
            }
            Some(None) => out::error(format!("{} was not written: there is no patch", file.display())),
            None => out::error(format!("{} was not written: no --declared file declares this group", file.display())),
        }
        Ok(())
    }

    pub fn finish(self, error: Option<&anyhow::Error>) {
        let Some(mut json) = self.json else { return };
        let errors: Vec<String> = self.errors.into_iter().chain(error.map(|error| format!("{error:#}"))).collect();
        let source = self.source.map(|source| json!({ "diff": source.diff, "notes": source.notes }));
        json.extend([("schema".into(), json!(1)), ("errors".into(), json!(errors)), ("source".into(), json!(source))]);
        out::report(self.simulated, &json);
    }
}

/// Overwrites only an earlier patch, so that `--patch main.tf` cannot cost anyone their source.
fn write_patch(file: &Path, diff: &str) -> anyhow::Result<()> {
    let is_patch = |bytes: &[u8]| bytes.is_empty() || bytes.starts_with(b"diff ") || bytes.starts_with(b"--- ");
    if file.is_file() && !std::fs::read(file).is_ok_and(|bytes| is_patch(&bytes)) {
        bail!("{} exists and is not a patch; --patch names the diff to write, such as types.patch", file.display());
    }
    std::fs::write(file, diff).with_context(|| format!("cannot write the patch to {}", file.display()))
}

/// The first row has the headings.
pub fn table<const N: usize>(rows: &[[String; N]], format: Format) {
    if format != Format::Markdown {
        return layout::table(rows).iter().flatten().for_each(|row| out::line(row.concat().trim_end()));
    }
    for (index, row) in rows.iter().enumerate() {
        out::line(format_args!("| {} |", text::join(row.iter().map(|cell| report::escape_markdown(cell)), " | ")));
        if index == 0 {
            out::line(format_args!("{}|", "|---".repeat(N)));
        }
    }
}

pub fn print(sections: &[Section], format: Format) {
    if format == Format::Markdown {
        return report::sections_markdown(sections).lines().for_each(out::line);
    }
    for (index, section) in sections.iter().enumerate() {
        if index > 0 {
            out::line("");
        }
        out::line(&section.title);
        let width = section.lines.iter().map(|line| line.label.len() + 2).max().unwrap_or(0);
        for line in &section.lines {
            let label = if line.label.is_empty() { "  ".into() } else { format!("  {:<width$}", line.label) };
            match line.tone {
                Tone::Added if line.label.is_empty() => out::diff_line(true, &line.text),
                Tone::Removed if line.label.is_empty() => out::diff_line(false, &line.text),
                // A diff stays in the first column, where it can be copied from.
                Tone::Code | Tone::Command if section.topic == Topic::Source => out::line(&line.text),
                Tone::Code | Tone::Command => out::line(format_args!("{label}{}", line.text)),
                _ => out::paragraph(&label, &line.text),
            }
        }
    }
}
