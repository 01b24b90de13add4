//! What the journal stores: an intent, then events. Changing these shapes needs a new journal version.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::basis::Basis;
use super::{Consent, Route};
use crate::fleet::{GroupId, Override, Sizes, TypeList};

/// A confirmed plan: all that is needed to carry it out from any point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub id: String,
    pub at: Timestamp,
    /// The caller's ARN.
    pub by: String,
    /// `user@host`.
    pub from: String,
    pub profile: Option<String>,
    pub group: GroupId,
    pub before: TypeList,
    pub after: TypeList,
    pub ignored_checks: Vec<String>,
    pub undoes: Option<String>,
    pub basis: Basis,
    #[serde(flatten)]
    pub work: Work,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "route", rename_all = "lowercase")]
pub enum Work {
    /// No overrides stand for the plain launch template that an undo goes back to.
    Asg {
        overrides: Vec<Override>,
    },
    Template,
    Replace(Replacement),
    Roll {
        instances: Vec<String>,
        max_size: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub new_name: String,
    /// The new group's size, and its minimum until the end.
    pub nodes: u32,
    pub old_sizes: Sizes,
    /// How many nodes the old group had Ready, or in service where the cluster could not be seen.
    pub old_nodes: u32,
    /// Whether the old type is in the launch template, so that the new group needs a new version.
    pub new_version: bool,
}

impl Replacement {
    pub fn max_size(&self) -> u32 {
        self.old_sizes.max.max(self.nodes).max(1)
    }
}

impl Work {
    pub fn route(&self) -> Route {
        match self {
            Self::Asg { .. } => Route::Asg,
            Self::Template => Route::Template,
            Self::Replace(_) => Route::Replace,
            Self::Roll { .. } => Route::Roll,
        }
    }
}

/// A kind of write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    SetOverrides,
    CreateVersion,
    StartUpdate,
    CreateGroup,
    HoldOld,
    Taint,
    Drain,
    DeleteOld,
    ReleaseNew,
    Untag,
    TagAborting,
    RegrowOld,
    Restore,
    DeleteNew,
    ReleaseOld,
    Surge,
    Terminate,
    RestoreMax,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// A run began, with these choices.
    Run {
        by: String,
        consent: Consent,
    },
    /// From here on the change goes back.
    Aborting,
    /// Synced before the write is sent. With neither of the next two after it, the write may have happened.
    Sending {
        step: Step,
        what: String,
    },
    Accepted {
        step: Step,
    },
    Rejected {
        step: Step,
        error: String,
    },
    Version {
        number: i64,
    },
    Update {
        id: String,
    },
    /// The new group was seen, with this change's tag.
    Created,
    Round(Round),
    /// The nodes that are to go are empty, and what was evicted is ready again.
    Drained,
    Paused {
        reason: String,
    },
    Stopped {
        reason: String,
    },
    Done,
    Aborted,
    Failed {
        reason: String,
    },
}

/// One turn of a roll.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// The stale instance.
    pub instance: String,
    /// The capacity to grow to first.
    pub desired: u32,
    /// The instances that were there before it grew.
    pub earlier: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}
