//! What the rules say about a group.

use jiff::civil::Date;
use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

use super::{LaunchFailure, PoolSettings, TypeList};
use crate::text;

/// In a message, what follows this is AWS's own text, which is the first to go where room is short.
pub const AWS_SAID: &str = " AWS said: ";

/// In rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Note,
    Warn,
    Unknown,
    Drift,
    Failing,
}

/// In rising order. A group is `Pending` until its layers have been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    Pending,
    Warn,
    Unknown,
    Drift,
    Failing,
}

impl From<Severity> for Verdict {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Note => Self::Ok,
            Severity::Warn => Self::Warn,
            Severity::Unknown => Self::Unknown,
            Severity::Drift => Self::Drift,
            Severity::Failing => Self::Failing,
        }
    }
}

impl Verdict {
    pub const WORST_FIRST: [Self; 6] = [Self::Failing, Self::Drift, Self::Unknown, Self::Warn, Self::Pending, Self::Ok];

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The stable name of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    LaunchSuspended,
    LaunchFailing,
    NoTypeMatches,
    Unhealthy,
    NotJoined,
    NotReady,
    AtMaximum,
    AutoscalerBackoff,
    DeclaredDiffers,
    DeclaredReplaced,
    AsgDiffers,
    DeclaredOrder,
    AsgOrder,
    DriftBlocked,
    UnrequestedType,
    Unreadable,
    ShortOfCapacity,
    LaunchFailedRecently,
    ImageMissing,
    TypeConflict,
    NotOffered,
    NoZoneOffersAll,
    AmiMismatch,
    MixedSizes,
    PodLimit,
    TemplateSkew,
    VersionLag,
    IgnoredKey,
    DeadEntry,
    InvalidDeclaration,
    DefaultType,
    InProgress,
    Fallback,
    OrderUnused,
    DeclaredUnresolved,
}

impl Code {
    /// The findings that a managed group's ASG launches from another list than EKS has.
    pub const OF_ASG_EDIT: [Self; 2] = [Self::AsgDiffers, Self::AsgOrder];

    /// Those that only a cluster's Kubernetes API can give.
    pub const OF_NODES: [Self; 4] = [Self::NotJoined, Self::NotReady, Self::AtMaximum, Self::AutoscalerBackoff];

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub fix: Option<String>,
    /// The list that the fix asks for, where the fix is an edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_types: Option<TypeList>,
    /// The maximum size that the fix asks for, where the fix is to scale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_max: Option<u32>,
    /// The settings that the fix asks for, where the fix is an edit of a pool.
    #[serde(skip)]
    pub fix_pool: Option<Box<PoolSettings>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<Acceptance>,
}

/// What the accept file says of a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Acceptance {
    pub reason: String,
    pub until: Option<Date>,
    pub expired: bool,
}

impl Finding {
    pub fn new(code: Code, severity: Severity, message: impl AsRef<str>) -> Self {
        let message = text::clean(message.as_ref()).into_owned();
        Self { code, severity, message, fix: None, fix_types: None, fix_max: None, fix_pool: None, acceptance: None }
    }

    /// The message begins with the acceptance, so that every output shows it.
    pub fn accept(&mut self, acceptance: Acceptance) {
        let lead = match acceptance.until {
            Some(until) if acceptance.expired => format!("Its acceptance expired after {until}"),
            Some(until) => format!("Accepted until {until}"),
            None => "Accepted".to_owned(),
        };
        self.message = format!("{lead} ({}). {}", acceptance.reason, self.message);
        self.acceptance = Some(acceptance);
    }

    /// The message less AWS's own text, which adds little to a cause that is known.
    pub fn in_brief(&self) -> &str {
        match self.message.split_once(AWS_SAID) {
            Some((own, _)) if !own.contains(LaunchFailure::Other.label()) => own,
            _ => &self.message,
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.acceptance.as_ref().is_some_and(|acceptance| !acceptance.expired)
    }

    /// What it adds to a verdict and an exit code: an accepted finding is only a note.
    pub fn counted_severity(&self) -> Severity {
        if self.is_accepted() { Severity::Note } else { self.severity }
    }

    pub fn with_fix(mut self, fix: impl AsRef<str>) -> Self {
        self.fix = Some(text::clean(fix.as_ref()).into_owned());
        self
    }

    pub fn with_fix_max(self, max: u32) -> Self {
        Self { fix_max: Some(max), ..self }
    }

    pub fn with_fix_types(mut self, types: TypeList) -> Self {
        self.fix_types = if types.is_empty() { None } else { Some(types) };
        self
    }
}
