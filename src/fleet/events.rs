//! Things that happened to a group: scaling activities and EKS updates.

use jiff::{SignedDuration, Timestamp};

use super::{ActivityStatus, InstanceType, LaunchFailure, Reading, TemplateVersion, UpdateStatus, UpdateType, Zone};

/// How long a failed launch counts as recent.
pub const RECENT: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Activity {
    pub started_at: Timestamp,
    pub status: ActivityStatus,
    pub description: String,
    /// AWS's reason for a failure.
    pub message: Option<String>,
    pub zone: Option<Zone>,
}

impl Activity {
    pub fn is_launch(&self) -> bool {
        self.description.starts_with("Launching")
            || self.message.as_deref().is_some_and(|text| text.contains("Launching EC2 instance failed"))
    }

    pub fn failed(&self) -> bool {
        matches!(self.status, ActivityStatus::Failed | ActivityStatus::Cancelled)
    }

    pub fn succeeded(&self) -> bool {
        self.status == ActivityStatus::Successful
    }

    /// The id of the instance that it names.
    pub fn instance(&self) -> Option<&str> {
        message_words(&self.description).find(|word| word.starts_with("i-"))
    }

    /// Why a launch failed.
    pub fn failure(&self) -> Option<LaunchFailure> {
        if !(self.is_launch() && self.failed()) {
            return None;
        }
        match LaunchFailure::from_message(self.message.as_deref().unwrap_or_default()) {
            LaunchFailure::Other if self.status == ActivityStatus::Cancelled => Some(LaunchFailure::Cancelled),
            failure => Some(failure),
        }
    }

    /// The type that AWS says it had too little of.
    pub fn short_type(&self) -> Option<InstanceType> {
        if !self.failure()?.is_shortage() {
            return None;
        }
        let named = message_words(self.message.as_deref()?).skip_while(|word| *word != "sufficient").nth(1);
        named.filter(|word| word.contains('.')).map(InstanceType::new)
    }

    /// The zone of the launch, from its details or else from the error.
    pub fn zone(&self) -> Option<&str> {
        let quoted = || {
            let (_, rest) = self.message.as_deref()?.split_once("Availability Zone")?;
            Some(rest.trim_start_matches(" you requested").strip_prefix(" (")?.split_once(')')?.0)
        };
        self.zone.as_deref().or_else(quoted)
    }
}

/// The words of AWS's message that could be an instance type, a zone or an id.
pub fn message_words(message: &str) -> impl Iterator<Item = &str> {
    message.split(|c: char| !(c.is_ascii_alphanumeric() || ".-".contains(c))).map(|word| word.trim_matches('.'))
}

/// An EKS update of a managed group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    pub id: String,
    pub update_type: UpdateType,
    pub status: UpdateStatus,
    pub created_at: Option<Timestamp>,
    pub errors: Vec<String>,
}

/// How a group has been reconfigured. It is read only while the group is selected.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Revisions {
    pub updates: Reading<Vec<Update>>,
    pub template_versions: Reading<Vec<TemplateVersion>>,
}
