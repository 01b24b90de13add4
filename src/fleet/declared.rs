//! The declared layer of one live group.

use std::fmt;
use std::path::PathBuf;

use super::{Finding, TypeList};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: PathBuf,
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// What deploys a declared file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool {
    pub name: &'static str,
    /// Whether a controller reverts a change by itself. Other tools do so at their next deploy.
    pub reconciles: bool,
    /// Whether deploying a new list replaces a managed group.
    pub replaces_managed_group: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Expect,
    Pin,
    File { tool: Tool, at: Location },
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expect => f.write_str("--expect"),
            Self::Pin => f.write_str("your pin"),
            Self::File { at, .. } => at.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    /// `None` when the value cannot be computed, the match is ambiguous, or the file gives criteria.
    pub types: Option<TypeList>,
    /// A pool's, in words.
    pub requirements: Option<String>,
    pub origin: Origin,
    /// What is wrong with the declaration itself: `ignored-key`, `invalid-declaration`, `declared-unresolved`.
    pub findings: Vec<Finding>,
    /// One sentence on why the declared list may never have reached AWS, where the file shows it.
    pub explanation: Option<String>,
}

/// Ends a fix or a patch that changes the list of a managed group which a deployment tool owns.
pub const DEPLOY_WARNING: &str = "Deploying a new list through Terraform or CloudFormation replaces the group without \
     honouring PodDisruptionBudgets; replace it with nodedrift first (`--via replace`).";

/// The same for a fix that already names the replacement.
pub const DEPLOY_WARNING_AFTER_APPLY: &str =
    "Do not deploy first: that replaces the group without honouring PodDisruptionBudgets.";

impl Finding {
    /// Ends the fix with [`DEPLOY_WARNING`], or takes that off again.
    pub fn set_deploy_warning(&mut self, is_wanted: bool) {
        let Some(fix) = &mut self.fix else { return };
        let bare = fix.trim_end_matches(DEPLOY_WARNING).trim_end();
        *fix = if is_wanted { format!("{bare} {DEPLOY_WARNING}") } else { bare.to_owned() };
    }
}
