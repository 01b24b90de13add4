//! What only the operator can allow.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Queue, Work};
use crate::fleet::{GroupId, short_name};
use crate::text;

/// The operator's yes to changing one group, or those of a queue.
#[derive(Clone, Debug, PartialEq)]
pub struct Confirmation {
    groups: Vec<GroupId>,
    queue: Option<Arc<Queue>>,
    reason: Option<String>,
}

impl Confirmation {
    /// Given when `typed` is exactly the group's name or its short name, with or without its cluster.
    pub fn typed(group: &GroupId, typed: &str) -> Option<Self> {
        let short = GroupId { name: short_name(&group.name).into(), ..group.clone() };
        let names =
            [group, &short].map(|id| [id.name.clone(), id.bare_name().to_string(), id.exact_name().to_string()]);
        if names.iter().flatten().any(|name| name == typed.trim()) { Some(Self::by_flag(group)) } else { None }
    }

    /// As [`Self::typed`], but a plan for one node is confirmed by that node.
    pub fn typed_for(group: &GroupId, work: &Work, typed: &str) -> Option<Self> {
        match work {
            Work::Node(node) if node.is_named(typed.trim()) => Some(Self::by_flag(group)),
            Work::Node(_) => None,
            _ => Self::typed(group, typed),
        }
    }

    /// Given by `--yes`.
    pub fn by_flag(group: &GroupId) -> Self {
        Self { groups: vec![group.clone()], queue: None, reason: None }
    }

    /// What is typed to confirm several groups at once: `12 groups`.
    pub fn words_for_all(groups: &[GroupId]) -> String {
        text::count(groups.len(), "group")
    }

    pub fn of_all_typed(queue: Arc<Queue>, groups: Vec<GroupId>, typed: &str) -> Option<Self> {
        if typed.trim() == Self::words_for_all(&groups) { Some(Self::of_all_by_flag(queue, groups)) } else { None }
    }

    pub fn of_all_by_flag(queue: Arc<Queue>, groups: Vec<GroupId>) -> Self {
        Self { groups, queue: Some(queue), reason: None }
    }

    /// With the operator's reason, for the journal.
    pub fn because(self, reason: Option<String>) -> Self {
        Self { reason, ..self }
    }

    pub fn covers(&self, group: &GroupId) -> bool {
        self.groups.contains(group)
    }

    pub fn queue(&self) -> Option<&Queue> {
        self.queue.as_deref()
    }

    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }
}

/// A choice that a paused change is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    DeleteOld,
    AssumeDrained,
    EvictBarePods,
    EvictLocalData,
    EvictProtected,
    StopWithNode,
    TakeOver,
}

impl Need {
    /// Whether it allows some loss to pods, rather than a deletion.
    pub fn is_about_pods(self) -> bool {
        !matches!(self, Self::DeleteOld | Self::AssumeDrained)
    }

    pub fn flag(self) -> &'static str {
        match self {
            Self::DeleteOld => "--delete-old",
            Self::AssumeDrained => "--assume-drained",
            Self::EvictBarePods => "--evict-bare-pods",
            Self::EvictLocalData => "--evict-local-data",
            Self::EvictProtected => "--evict-protected",
            Self::StopWithNode => "--stop-with-node",
            Self::TakeOver => "--take-over",
        }
    }

    /// What granting it does, to follow "Type the name to".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::DeleteOld => "delete the old group",
            Self::AssumeDrained => "treat the nodes as drained without checking",
            Self::EvictBarePods => "evict pods that no controller will recreate",
            Self::EvictLocalData => "evict pods whose local data will be lost",
            Self::EvictProtected => "evict work that asks not to be disturbed",
            Self::StopWithNode => "let pods that come back stop with their node",
            Self::TakeOver => "take it over from whoever is running it",
        }
    }
}

/// The choices made for one run. They are journalled, but a later run does not inherit them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Consent(std::collections::BTreeSet<Need>);

impl Consent {
    pub fn granting(mut self, need: Need) -> Self {
        self.0.insert(need);
        self
    }

    pub fn grants(&self, need: Need) -> bool {
        self.0.contains(&need)
    }

    pub fn iter(&self) -> impl Iterator<Item = Need> {
        self.0.iter().copied()
    }
}

impl FromIterator<Need> for Consent {
    fn from_iter<I: IntoIterator<Item = Need>>(needs: I) -> Self {
        Self(needs.into_iter().collect())
    }
}
