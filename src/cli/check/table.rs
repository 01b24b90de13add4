//! The report for a person: a table, then what was found.

use super::Report;
use crate::cli::out;
use crate::fleet::ShortNames;
use crate::rules::Row;
use crate::text;

pub fn print(report: &Report) {
    let header = ["STATE", "GROUP", "NODES", "REQUESTED", "RUNNING", "CAUSE"].map(str::to_owned);
    let cells = report.fleet.rows.iter().map(|row| report.cells(row));
    let mut rows: Vec<_> = std::iter::once(header).chain(cells).collect();
    let names = ShortNames::among(report.fleet.rows.iter().map(|row| &row.group.id));
    for shorten in [ShortNames::of, ShortNames::briefest] {
        if out::is_too_wide(&rows) {
            for (row, [_, name, ..]) in report.fleet.rows.iter().zip(&mut rows[1..]) {
                *name = report.with_place(&shorten(&names, &row.group), &row.group.id);
            }
        }
    }
    let table = out::table(&rows);
    if let [header, rows @ ..] = &table[..]
        && !rows.is_empty()
    {
        header.iter().for_each(|line| out::line(line.concat()));
        for (row, lines) in report.fleet.rows.iter().zip(rows) {
            for [state, rest @ ..] in lines {
                out::marked(row.verdict, state, rest.concat().trim_end());
            }
        }
        out::line("");
    }
    for row in report.fleet.rows.iter().filter(|row| !row.findings.is_empty()) {
        out::marked(row.verdict, report.name(&row.group), "");
        print_findings(row);
        out::line("");
    }
    report.remarks().for_each(|remark| out::paragraph("", &remark));
    if report.fleet.passed_over > 0 {
        out::line(format_args!("Passed over {}.", text::count(report.fleet.passed_over, "unrelated file")));
    }
    out::paragraph("", &report.summary());
}

fn print_findings(row: &Row) {
    for (finding, message) in row.findings_in_turn() {
        out::paragraph("  ", &format!("{} {}: {message}", finding.severity.as_str(), finding.code));
        finding.fix.iter().for_each(|fix| out::paragraph("    ", &format!("fix: {fix}")));
    }
}
