//! Why a group is not ok, in the few words that fit its row.

use super::{Row, latest_failed_launch};
use crate::fleet::{Backing, Code, Severity};

/// Empty when no finding counts.
pub fn cause(row: &Row) -> String {
    let Some(worst) = row.findings.first().filter(|it| it.counted_severity() > Severity::Note) else {
        return String::new();
    };
    let words = match worst.code {
        Code::DeclaredDiffers | Code::DeclaredOrder => match row.declared_types() {
            Some(declared) => return format!("declared {declared}"),
            None => "not as declared",
        },
        Code::AsgDiffers | Code::AsgOrder => return format!("effective {}", row.group.effective),
        Code::DeclaredReplaced => "file names old group",
        Code::LaunchFailing => launch_failure(row).unwrap_or("launches fail"),
        Code::LaunchSuspended => "launches suspended",
        Code::AtMaximum => "at maximum, pods pending",
        Code::NotJoined => "node not joined",
        Code::NotReady => "node NotReady",
        Code::NotOffered => "type not in every zone",
        Code::AmiMismatch => "AMI mismatch",
        code => return code.as_str().replace('-', " "),
    };
    words.to_owned()
}

fn launch_failure(row: &Row) -> Option<&'static str> {
    let cause = match &row.group.backing {
        Backing::Asg(backing) => backing.launch_failures(row.assessed_at).next()?,
        Backing::Pool(pool) => latest_failed_launch(pool, row.assessed_at)?.cause,
    };
    Some(cause.label())
}
