//! A failed AWS call, in terms that need no SDK.

use std::fmt;

use serde::Serialize;

use super::Action;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// No credentials or no region, or credentials that AWS does not know.
    Setup,
    Expired,
    ClockSkew,
    Denied,
    Throttled,
    NotFound,
    /// AWS understood the request and said no, so a write did not happen.
    Refused,
    /// The next three leave it open whether a write happened.
    Timeout,
    Network,
    Server,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct AwsError {
    pub action: Action,
    pub cause: Cause,
    /// AWS's error code, where it answered.
    pub code: Option<String>,
    pub message: String,
    /// What the operator can do about it.
    pub fix: Option<String>,
}

impl AwsError {
    pub fn new(action: Action, cause: Cause, message: impl AsRef<str>) -> Self {
        let message = crate::text::clean(message.as_ref()).into_owned();
        Self { action, cause, code: None, message, fix: None }
    }

    /// The error and its fix, as one line.
    pub fn with_its_fix(&self) -> String {
        let fix = self.fix.as_ref().map(|fix| format!(". {fix}")).unwrap_or_default();
        format!("{}{fix}", self.to_string().trim_end_matches('.'))
    }

    /// For where the action has just been named.
    pub fn without_its_action(&self) -> String {
        let what_happened = match self.cause {
            Cause::Setup => return self.message.clone(),
            Cause::Expired => "the credentials have expired",
            Cause::ClockSkew => "this machine's clock is too far from AWS's",
            Cause::Denied => "was denied",
            Cause::Throttled => "was throttled",
            Cause::Timeout => "timed out",
            _ => "failed",
        };
        format!("{what_happened}: {}", self.message)
    }

    /// Whether a write that ended in this error may have happened all the same.
    pub fn outcome_unknown(&self) -> bool {
        matches!(self.cause, Cause::Timeout | Cause::Network | Cause::Server)
    }

    /// Whether the same call would fail again a moment later.
    pub fn is_lasting(&self) -> bool {
        matches!(self.cause, Cause::Denied | Cause::NotFound | Cause::Refused)
    }

    /// Whether every other call with these credentials will fail in the same way.
    pub fn affects_every_call(&self) -> bool {
        matches!(self.cause, Cause::Setup | Cause::Expired | Cause::ClockSkew)
    }
}

impl fmt::Display for AwsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.affects_every_call() {
            write!(f, "{} ", self.action)?;
        }
        f.write_str(&self.without_its_action())
    }
}

impl std::error::Error for AwsError {}
