//! The report for a program. Fields may be added under the same schema number, but none removed or changed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::Report;
use crate::cli::{clusters, out};
use crate::declared::Unmatched;
use crate::fleet::{Backing, Code, Finding, GroupId, InstanceType, Layer, Requirement, TypeList, Verdict, Zone};
use crate::rules::Row;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    at: Timestamp,
    looked_in: Vec<Value>,
    errors: Vec<Value>,
    skipped: Vec<Value>,
    clusters: Vec<Value>,
    groups: Vec<GroupJson<'a>>,
    unfinished: Vec<Value>,
    unmatched: &'a [Unmatched],
    not_read: &'a [String],
    passed_over: usize,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    #[serde(flatten)]
    id: &'a GroupId,
    declared: Option<&'a TypeList>,
    declared_in: Option<String>,
    requested: Option<TypeList>,
    effective: Option<TypeList>,
    attributes: Option<String>,
    requirements: Option<&'a [Requirement]>,
    allowed: Option<&'a TypeList>,
    /// Why `allowed` may have too many.
    approximate: &'a [String],
    running: Option<BTreeMap<InstanceType, usize>>,
    in_service: Option<u32>,
    ready: Option<usize>,
    desired: Option<u32>,
    min: Option<u32>,
    max: Option<u32>,
    version: Option<String>,
    status: Option<String>,
    asg: Option<&'a str>,
    zones: &'a [Zone],
    verdict: Verdict,
    findings: &'a [Finding],
    skipped: Vec<Code>,
}

fn group_json(row: &Row) -> GroupJson<'_> {
    let (group, effective) = (&row.group, &row.group.effective);
    let (status, asg) = match &group.backing {
        Backing::Asg(backing) => (backing.status().map(ToString::to_string), backing.asg().map(|asg| &*asg.name)),
        Backing::Pool(_) => (None, None),
    };
    GroupJson {
        id: &group.id,
        declared: row.declared_types(),
        declared_in: row.declared.as_ref().map(|declared| declared.origin.to_string()),
        requested: group.requested.types().cloned(),
        effective: effective.types().cloned(),
        attributes: if let Layer::Attributes(attributes) = effective { Some(attributes.to_string()) } else { None },
        requirements: group.pool().and_then(|pool| Some(&pool.settings()?.requirements[..])),
        allowed: group.pool().and_then(|pool| pool.allowed.value()),
        approximate: if let Layer::Requirements(allowed) = effective { &allowed.approximations } else { &[] },
        running: group.running(),
        in_service: group.capacity.map(|capacity| capacity.in_service),
        desired: group.capacity.map(|capacity| capacity.sizes.desired),
        ready: group.ready(),
        min: group.capacity.map(|capacity| capacity.sizes.min),
        max: group.capacity.map(|capacity| capacity.sizes.max),
        version: group.version(),
        status,
        asg,
        zones: &group.zones,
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
        json!({ "code": code, "reason": reason, "groups": groups.into_iter().map(|group| report.name(group)).collect::<Vec<_>>() })
    });
    out::report(
        report.access.demo,
        &Document {
            schema: 1,
            at: report.at,
            looked_in: report.fleet.snapshots.iter().map(|snapshot| place(snapshot)).collect(),
            errors: errors.collect(),
            skipped: skipped.collect(),
            clusters: report.fleet.clusters().map(|cluster| clusters::json(cluster)).collect(),
            groups: report.fleet.rows.iter().map(|row| group_json(row)).collect(),
            unfinished: report
                .fleet
                .unfinished
                .iter()
                .map(|it| json!({ "id": it.intent.id, "route": it.route(), "group": it.intent.group }))
                .collect(),
            unmatched: &report.fleet.unmatched,
            not_read: &report.fleet.not_read,
            passed_over: report.fleet.passed_over,
        },
    );
}
