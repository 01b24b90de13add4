//! Every write to AWS, and the reads that only a change needs.
//!
//! Each write takes a [`Permit`](crate::change::Permit) and is sent once: after a lost reply the executor reads
//! before it sends again.

mod autoscaling;
mod ec2;
mod eks;
mod restate;

pub use ec2::{NewVersion, Subnet};
pub use eks::{Bounds, CloneSpec, VersionUpdate};

use crate::fleet::TemplateRef;

fn signed(size: u32) -> i32 {
    i32::try_from(size).unwrap_or(i32::MAX)
}

/// AWS describes a template by both id and name, and refuses a request that has both.
fn id_or_name(template: &TemplateRef) -> (Option<String>, Option<String>) {
    (template.id.clone(), template.name.clone().filter(|_| template.id.is_none()))
}
