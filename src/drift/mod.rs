//! Pure rules from a group to findings, a file per family.

mod hardware;
mod health;
mod layers;
mod markdown;
mod running;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::fleet::{AwsError, Catalogue, Code, Declared, Finding, Group, Layer, PastChange, Verdict};

pub use markdown::{escape_markdown, markdown};

/// A finding that could not be looked for, because an optional read failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub code: Code,
    pub reason: String,
}

/// A group with everything that the rules say about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub group: Arc<Group>,
    pub catalogue: Arc<Catalogue>,
    pub declared: Option<Declared>,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    pub verdict: Verdict,
}

/// What the rules read, and where they write.
struct Case<'a> {
    group: &'a Group,
    requested: Layer,
    effective: Layer,
    catalogue: &'a Catalogue,
    declared: Option<&'a Declared>,
    changes: &'a [PastChange],
    now: Timestamp,
    findings: Vec<Finding>,
    skipped: Vec<Skipped>,
}

impl Case<'_> {
    fn report(&mut self, finding: Finding) {
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    /// Without an error the read is only pending, and the finding is not yet skipped.
    fn skip(&mut self, code: Code, error: Option<&AwsError>) {
        if let Some(error) = error.filter(|_| self.skipped.iter().all(|skipped| skipped.code != code)) {
            self.skipped.push(Skipped { code, reason: error.to_string() });
        }
    }

    fn is_pending(&self) -> bool {
        let unexplained = self.group.asg().is_some_and(|asg| asg.is_short()) && self.group.activities.is_pending();
        let untyped = self.group.has_untyped_instances() && self.group.instance_facts.is_pending();
        self.requested == Layer::Pending || self.effective == Layer::Pending || unexplained || untyped
    }
}

pub fn assess(
    group: Arc<Group>,
    catalogue: Arc<Catalogue>,
    declared: Option<Declared>,
    changes: &[PastChange],
    now: Timestamp,
) -> Row {
    let mut case = Case {
        group: &group,
        requested: group.requested(),
        effective: group.effective(),
        catalogue: &catalogue,
        declared: declared.as_ref(),
        changes,
        now,
        findings: Vec::new(),
        skipped: Vec::new(),
    };
    health::judge(&mut case);
    layers::judge(&mut case);
    running::judge(&mut case);
    hardware::judge(&mut case);
    let floor = if case.is_pending() { Verdict::Pending } else { Verdict::Ok };
    let Case { mut findings, skipped, .. } = case;
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.code));
    let verdict = findings.first().map_or(floor, |worst| floor.max(worst.severity.into()));
    Row { group, catalogue, declared, findings, skipped, verdict }
}
