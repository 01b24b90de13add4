//! The report for a program. Fields may be added under the same schema number, but none removed or changed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::Report;
use crate::cli::out;
use crate::declared::Unmatched;
use crate::drift::Row;
use crate::fleet::{Code, Finding, GroupId, InstanceType, Kind, Layer, TypeList, Verdict};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    at: Timestamp,
    simulated: bool,
    looked_in: Vec<Value>,
    errors: Vec<Value>,
    skipped: Vec<Value>,
    groups: Vec<GroupEntry<'a>>,
    unfinished: Vec<Value>,
    unmatched: &'a [Unmatched],
    not_read: &'a [String],
    passed_over: usize,
}

#[derive(Serialize)]
struct GroupEntry<'a> {
    #[serde(flatten)]
    id: &'a GroupId,
    kind: Kind,
    declared: Option<&'a TypeList>,
    declared_in: Option<String>,
    requested: Option<TypeList>,
    effective: Option<TypeList>,
    attributes: Option<String>,
    running: Option<BTreeMap<InstanceType, usize>>,
    in_service: Option<u32>,
    desired: Option<u32>,
    status: Option<&'a str>,
    asg: Option<&'a str>,
    zones: &'a [String],
    verdict: Verdict,
    findings: &'a [Finding],
    skipped: Vec<Code>,
}

fn entry(row: &Row) -> GroupEntry<'_> {
    let (group, effective) = (&row.group, row.group.effective());
    GroupEntry {
        id: &group.id,
        kind: group.kind,
        declared: row.declared.as_ref().and_then(|declared| declared.types.as_ref()),
        declared_in: row.declared.as_ref().map(|declared| declared.origin.to_string()),
        requested: group.requested().types().cloned(),
        effective: effective.types().cloned(),
        attributes: if let Layer::Attributes(attributes) = effective { Some(attributes) } else { None },
        running: group.running(),
        in_service: group.asg().map(|asg| asg.capacity()),
        desired: group.asg().map(|asg| asg.sizes.desired),
        status: group.nodegroup().map(|nodegroup| nodegroup.status.as_str()),
        asg: group.asg().map(|asg| asg.name.as_str()),
        zones: group.zones(),
        verdict: row.verdict,
        findings: &row.findings,
        skipped: row.skipped.iter().map(|skipped| skipped.code).collect(),
    }
}

pub fn print(report: &Report) {
    let place = |snapshot: &crate::fleet::Snapshot| {
        let account = snapshot.identity.as_ref().map(|identity| &identity.account);
        json!({ "profile": snapshot.profile, "account": account, "region": Some(&snapshot.region).filter(|it| !it.is_empty()) })
    };
    let errors = report.problems.iter().map(|problem| match &problem.aws {
        Some((snapshot, error)) => {
            json!({ "message": problem.message, "action": error.action, "cause": error.cause, "in": place(snapshot) })
        }
        None => json!({ "message": problem.message }),
    });
    let skipped = report.skipped().into_iter().map(|(code, (reason, groups))| {
        json!({ "code": code, "reason": reason, "groups": groups.into_iter().map(|id| report.name(id)).collect::<Vec<_>>() })
    });
    out::json(&Document {
        schema: 1,
        at: report.at,
        simulated: report.simulated,
        looked_in: report.snapshots.iter().map(|snapshot| place(snapshot)).collect(),
        errors: errors.collect(),
        skipped: skipped.collect(),
        groups: report.rows.iter().map(entry).collect(),
        unfinished: report
            .unfinished
            .iter()
            .map(|it| json!({ "id": it.intent.id, "route": it.route(), "group": it.intent.group }))
            .collect(),
        unmatched: &report.unmatched,
        not_read: &report.not_read,
        passed_over: report.passed_over,
    });
}
