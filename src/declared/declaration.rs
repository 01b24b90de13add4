//! One group as a file asks for it, in terms that no longer depend on the format.

use serde::Serialize;

use super::clue::Clue;
use super::editable::Editable;
use super::environment::Environment;
pub use super::keys::known_word;
use super::pool::DeclaredPool;
use super::resolved_types::{ResolvedTypes, followed_by, has_fixed_list};

use super::value::Value;
use crate::fleet::{Declared, Finding, Kind, Location, Origin, Tool, TypeList};

/// Where several files name one group, the first of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Authority {
    Source,
    Plan,
    State,
}

/// Where a declared group lives, as far as the file says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub account: Option<String>,
    pub region: Option<String>,
    pub cluster: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub tool: Tool,
    pub authority: Authority,
    pub kind: Kind,
    pub place: Place,
    /// What the cluster's name starts and ends with, which may be known when the name is not.
    pub cluster_ends: (String, String),
    /// As the file writes it, without any generated part.
    pub name: String,
    /// Empty when the name cannot be computed.
    pub clues: Vec<Clue>,
    /// The key that gives the types, or the group itself when none does.
    pub at: Location,
    pub types: Option<TypeList>,
    pub findings: Vec<Finding>,
    pub explanation: Option<String>,
    /// Its address in Terraform's state.
    pub address: Option<String>,
    pub environment: Environment,
    /// The id of a launch template that it uses and that is not in the files.
    pub template: Option<String>,
    /// Whether it may never be deployed, or not be a group of nodes. It is then not reported as unmatched.
    pub may_be_absent: bool,
    /// False for an ASG that nothing marks as a cluster's. It is not listed, but can still match a live group.
    pub holds_nodes: bool,
    /// The default that the list rests on, such as "var.size's default".
    pub rests_on: Option<String>,
    /// `None` for a plan or a state.
    pub editable: Option<Editable>,
    /// Set for a pool whose requirements could be read.
    pub pool: Option<DeclaredPool>,
}

/// The text before a string's first unknown piece, and after its last.
pub fn known_ends(text: &Value) -> (String, String) {
    let mut runs = text.known_runs().into_iter();
    (runs.next().unwrap_or_default(), runs.next_back().unwrap_or_default())
}

impl Declaration {
    pub fn new(tool: Tool, kind: Kind, place: Place, name: String, clues: Vec<Clue>, resolved: &ResolvedTypes) -> Self {
        let mut findings = resolved.findings.clone();
        if has_fixed_list(kind) {
            findings.iter_mut().for_each(|finding| finding.set_deploy_warning(true));
        }
        let elements = resolved.found.iter().flat_map(|found| found.elements());
        let rests_on = match resolved.types {
            Some(_) => elements.filter_map(|element| element.rests_on).next().map(|default| default.to_string()),
            None => None,
        };
        let mut explanation = resolved.explanation.clone();
        if let Some(default) = &rests_on {
            let sentence = format!("The list rests on {default}, which a deploy may override.");
            explanation = Some(followed_by(explanation, &sentence));
        }
        Self {
            tool,
            authority: Authority::Source,
            kind,
            place,
            cluster_ends: Default::default(),
            name,
            clues,
            at: resolved.at.clone(),
            types: resolved.types.clone(),
            findings,
            explanation,
            address: None,
            environment: Environment::default(),
            template: None,
            may_be_absent: false,
            holds_nodes: true,
            rests_on,
            editable: None,
            pool: None,
        }
    }

    pub fn explain_environment(&mut self) {
        if let Some(name) = &self.environment.name {
            self.explanation = Some(followed_by(self.explanation.take(), &format!("The environment is {name}.")));
        }
    }

    /// Whether it names this cluster, or its `.tfvars` file is called what stands in the unknown part of that name.
    pub fn is_named_for(&self, cluster: &str) -> bool {
        if let Some(own) = &self.place.cluster {
            return own == cluster;
        }
        let (start, end) = &self.cluster_ends;
        let middle = cluster.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        let (Some(middle), Some(file)) = (middle, self.environment.var_files.last()) else {
            return false;
        };
        file.iter().rev().take(2).any(|name| name.to_string_lossy().split(".tfvars").next() == Some(middle))
    }

    /// Whether it is the same block in another environment, whose cluster is unknown.
    pub fn is_rival_of(&self, other: &Self) -> bool {
        self.place.cluster.is_none()
            && !self.environment.others.is_empty()
            && self.address == other.address
            && self.editable.as_ref().map(|it| &it.folder) == other.editable.as_ref().map(|it| &it.folder)
    }

    /// `CLUSTER/GROUP`, with `?` for an unknown cluster.
    pub fn title(&self) -> String {
        format!("{}/{}", self.place.cluster.as_deref().unwrap_or("?"), self.name)
    }

    /// Its list, or a pool's requirements. `None` when they cannot be computed.
    pub fn in_words(&self) -> Option<String> {
        self.pool.as_ref().map(DeclaredPool::in_words).or(self.types.as_ref().map(ToString::to_string))
    }

    /// Whether its list is the tool's, because the file names none.
    pub fn is_default(&self) -> bool {
        self.types.is_some()
            && self.editable.as_ref().is_some_and(|it| it.resolved.found.is_none() && it.resolved.types.is_some())
    }

    /// The explanation, where it matters even without a live group to compare with.
    pub fn caveat(&self) -> Option<&str> {
        match &self.editable {
            Some(editable) if editable.resolved.is_caveat => self.explanation.as_deref(),
            _ => None,
        }
    }

    /// What the group should be called in AWS, with `*` for a generated part.
    pub fn live_name(&self) -> Option<String> {
        self.clues.iter().min_by_key(|clue| clue.rank())?.pattern()
    }

    pub fn declared(&self) -> Declared {
        Declared {
            types: self.types.clone(),
            requirements: self.pool.as_ref().map(DeclaredPool::in_words),
            origin: Origin::File { tool: self.tool, at: self.at.clone() },
            findings: self.findings.clone(),
            explanation: self.explanation.clone(),
        }
    }
}
