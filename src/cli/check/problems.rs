//! The report for a chat message: a line for each group that is not ok, and never more than a screenful.

use super::{Report, nodes};
use crate::cli::out;
use crate::fleet::{Code, Verdict};
use crate::report::escape_markdown;
use crate::rules::Row;
use crate::service::Format;

const MOST_GROUPS: usize = 10;
const MOST_REMARKS: usize = 4;
/// In characters. With the counts above, a report stays under Slack's 4,000.
const LONGEST_LINE: usize = 240;

pub fn print(report: &Report, format: Format) {
    let rows = report.fleet.rows.iter().filter(|row| row.verdict != Verdict::Ok);
    let errors = report.problems.iter().map(|problem| format!("Error: {}", problem.message));
    let groups = first_few(rows.map(|row| group_line(report, row)).collect(), MOST_GROUPS);
    let remarks = first_few(errors.chain(report.remarks()).collect(), MOST_REMARKS);
    let summary = shorten(report.summary());
    if format == Format::Markdown {
        out::line(format_args!("**nodedrift: {}**", escape_markdown(&summary)));
    } else {
        out::line(summary);
    }
    for line in groups.into_iter().chain(remarks).map(shorten) {
        match format {
            Format::Markdown => out::line(format_args!("- {}", escape_markdown(&line))),
            _ => out::paragraph("", &format!("- {line}")),
        }
    }
}

/// `drift prod/web 3/3 (unrequested-type, mixed-sizes): ` and the worst finding's message, with its cause.
fn group_line(report: &Report, row: &Row) -> String {
    let lead = format!("{} {} {}", row.verdict.as_str(), report.name(&row.group), nodes(&row.group));
    let counted = row.findings.iter().filter(|finding| Verdict::from(finding.counted_severity()) != Verdict::Ok);
    let mut codes: Vec<&str> = counted.map(|finding| finding.code.as_str()).collect();
    codes.dedup();
    match row.findings.first() {
        Some(worst) if !codes.is_empty() => {
            let mut words = format!("{lead} ({}): {}", codes.join(", "), worst.in_brief());
            let why = row.findings.iter().find(|finding| finding.code == Code::IgnoredKey);
            if let (Code::DeclaredDiffers, Some(why)) = (worst.code, why) {
                words = format!("{words} {}", row.message_after(worst, why));
            }
            words
        }
        _ => lead,
    }
}

fn first_few(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most {
        let more = lines.split_off(most).len();
        lines.push(format!("And {more} more."));
    }
    lines
}

fn shorten(line: String) -> String {
    if line.chars().count() <= LONGEST_LINE {
        line
    } else {
        line.chars().take(LONGEST_LINE - 1).chain(['…']).collect()
    }
}
