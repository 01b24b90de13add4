//! Groups, plans and changes as Markdown, for an incident channel or a CI summary.

use std::fmt::Write;

use super::{Line, Section, Tone};
use crate::rules::Row;
use crate::text;

/// Text that renders as itself: no markup, HTML, link, mention or table cell can start in it.
pub fn escape_markdown(raw: &str) -> String {
    let mut escaped = String::with_capacity(raw.len());
    let clean = text::clean(raw);
    for (at, c) in clean.char_indices() {
        let (before, after) = clean.split_at(at);
        let between_words = || before.ends_with(char::is_alphanumeric) && after[1..].starts_with(char::is_alphanumeric);
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // No escape stops a mention, but a zero-width space does.
            '@' => escaped.push_str("@&#8203;"),
            '_' if between_words() => escaped.push(c),
            ':' if after.starts_with("://") => escaped.push_str("\\:"),
            '.' if before.ends_with("www") => escaped.push_str("\\."),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '!' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub fn markdown(row: &Row) -> String {
    let (group, id) = (&row.group, &row.group.id);
    let declared = row.declared.as_ref().map_or_else(
        || "none".to_owned(),
        |it| {
            format!(
                "{} ({})",
                it.requirements.clone().or(it.types.as_ref().map(ToString::to_string)).unwrap_or("unresolved".into()),
                it.origin
            )
        },
    );
    let layers = [declared, group.requested.to_string(), group.effective.to_string(), group.running_in_words()];
    let place = format!("Account {}, {}, {}, {}", id.account, id.region, id.kind, group.purchase);
    let read = group.read_at.map(|at| format!(", read {at:.0}")).unwrap_or_default();
    let mut out = format!(
        "### {}: {}\n\n{}{read}\n\n| Declared | Requested | Effective | Running |\n|---|---|---|---|\n| {} |\n\n",
        escape_markdown(&group.name.to_string()),
        row.verdict.as_str(),
        escape_markdown(&place),
        text::join(layers.iter().map(|layer| escape_markdown(layer)), " | "),
    );
    for finding in &row.findings {
        let _ = writeln!(
            out,
            "- **{}** `{}`: {}",
            finding.severity.as_str(),
            finding.code,
            escape_markdown(&finding.message)
        );
        if let Some(fix) = &finding.fix {
            // Backticks in a fix are mostly ours, but names from AWS stand between them, so none is kept.
            let _ = writeln!(out, "  - Fix: {}", escape_markdown(&fix.replace('`', "")));
        }
    }
    for skipped in &row.skipped {
        let _ = writeln!(out, "- **skipped** `{}`: {}", skipped.code, escape_markdown(&skipped.reason));
    }
    out
}

pub fn sections_markdown(sections: &[Section]) -> String {
    let is_code = |line: &Line| matches!(line.tone, Tone::Code | Tone::Command | Tone::Added | Tone::Removed);
    let mut blocks = Vec::new();
    for section in sections {
        blocks.push(format!("### {}", escape_markdown(&section.title)));
        for lines in section.lines.chunk_by(|a, b| is_code(a) == is_code(b)) {
            blocks.push(if lines.iter().any(is_code) { code_block(lines) } else { list(lines) });
        }
    }
    blocks.join("\n\n")
}

fn list(lines: &[Line]) -> String {
    let item = |line: &Line| match line.label.as_str() {
        "" => format!("- {}", escape_markdown(&line.text)),
        label => format!("- **{}** {}", escape_markdown(label), escape_markdown(&line.text)),
    };
    text::join(lines.iter().filter(|line| !line.text.is_empty()).map(item), "\n")
}

/// Its fence is longer than any run of backticks inside, so nothing there can close it.
fn code_block(lines: &[Line]) -> String {
    let width = lines.iter().filter(|line| !line.label.is_empty()).map(|line| line.label.len() + 2).max().unwrap_or(0);
    let code = text::join(lines.iter().map(|line| format!("{:<width$}{}", line.label, line.text)), "\n");
    let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let is_diff = lines.iter().any(|line| matches!(line.tone, Tone::Added | Tone::Removed));
    format!("{fence}{}\n{code}\n{fence}", if is_diff { "diff" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Topic;

    #[test]
    fn no_line_of_a_patch_can_close_its_block() {
        let lines =
            vec![Line::new(Tone::Code, " ```"), Line::new(Tone::Added, "+x"), Line::plain("<b>").labelled("note")];
        assert_eq!(
            sections_markdown(&[Section::new(Topic::Source, "Source", lines)]),
            "### Source\n\n````diff\n ```\n+x\n````\n\n- **note** &lt;b&gt;"
        );
    }
}
