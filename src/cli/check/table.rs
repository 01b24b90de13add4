//! The report for a person: a table, then what was found.

use std::sync::Arc;

use super::Report;
use crate::cli::{layout, out};
use crate::fleet::{Group, GroupName};
use crate::rules::Row;
use crate::text;

pub fn print(report: &Report) {
    let header = ["STATE", "GROUP", "NODES", "REQUESTED", "RUNNING", "CAUSE"].map(str::to_owned);
    let named = |name_of: &dyn Fn(&Group) -> GroupName| {
        let cells = |row: &Arc<Row>| {
            let mut cells = report.cells(row);
            cells[1] = report.with_place(&name_of(&row.group), &row.group.id);
            cells
        };
        std::iter::once(header.clone()).chain(report.fleet.rows.iter().map(cells)).collect()
    };
    let mut rows: Vec<_> = named(&layout::naming_that_fits(report.fleet.rows.iter().map(|row| &row.group.id), named));
    // With long types there is no room for six columns, and each cause goes below its row.
    let is_stacked = !layout::can_wrap(&rows);
    let causes: Vec<String> =
        rows.iter_mut().map(|[.., cause]| if is_stacked { std::mem::take(cause) } else { String::new() }).collect();
    let table = layout::table(&rows);
    if let [header, rows @ ..] = &table[..]
        && !rows.is_empty()
    {
        header.iter().for_each(|line| out::line(line.concat().trim_end()));
        for ((row, lines), cause) in report.fleet.rows.iter().zip(rows).zip(&causes[1..]) {
            for [state, rest @ ..] in lines {
                out::marked(row.verdict, state, rest.concat().trim_end());
            }
            if !cause.is_empty() {
                out::paragraph(&" ".repeat(header[0][0].len()), &format!("cause: {cause}"));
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
