//! One group as a file asks for it, in terms that no longer depend on the format.

use serde::Serialize;

use super::keys::is_placeholder;
use super::patch::Editable;
use super::value::Value;
use super::wish::Wish;
use crate::fleet::{DEPLOY_WARNING, Declared, Finding, Kind, Location, Origin, Tool, TypeList};

/// Where several files name one group, the first of these is the wish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Authority {
    Source,
    Plan,
    State,
}

/// Stands in a clue for the cluster's name, where that is unknown.
pub const CLUSTER_MARK: &str = "\0";

/// Something by which a live group can be recognised.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clue {
    Exact(String),
    /// This prefix, then the 26 characters that Terraform adds.
    Suffixed(String),
    /// This stem, which ends in a separator, then so many words of a `random_pet`.
    Pets(String, usize),
    /// This CloudFormation stack, then `-NodeGroup-` and a random part.
    Stack(String),
    /// The value of eksctl's node group name tag.
    EksctlTag(String),
    /// The value of the `Name` tag.
    NameTag(String),
}

const SUFFIX_LENGTH: usize = 26;
const MOST_PETS: usize = 5;

impl Clue {
    /// Lower is surer.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Exact(_) => 0,
            Self::Suffixed(_) | Self::Stack(_) | Self::EksctlTag(_) => 1,
            Self::Pets(..) => 2,
            Self::NameTag(_) => 3,
        }
    }

    /// Whether Terraform gives this prefix to every group that has no name.
    pub fn is_anonymous(&self) -> bool {
        matches!(self, Self::Suffixed(prefix) if prefix == "terraform-" || prefix == "tf-asg-")
    }

    /// The clue as a declaration would have it that does not know its cluster's name, wherever that name may stand.
    pub fn without_cluster(&self, cluster: &str) -> Vec<Self> {
        let marked = |text: &String, clue: &dyn Fn(String) -> Self| {
            let each = text
                .match_indices(cluster)
                .map(|(at, _)| [&text[..at], CLUSTER_MARK, &text[at + cluster.len()..]].concat());
            each.chain(text.contains(cluster).then(|| text.replace(cluster, CLUSTER_MARK))).map(clue).collect()
        };
        match self {
            Self::Exact(name) => marked(name, &Self::Exact),
            Self::Suffixed(prefix) => marked(prefix, &Self::Suffixed),
            Self::Pets(stem, words) => marked(stem, &|stem| Self::Pets(stem, *words)),
            Self::NameTag(name) => marked(name, &Self::NameTag),
            Self::Stack(_) | Self::EksctlTag(_) => Vec::new(),
        }
    }

    /// The live name as a pattern, for people.
    fn pattern(&self) -> Option<String> {
        let pattern = match self {
            Self::Exact(name) => name.clone(),
            Self::Suffixed(start) | Self::Pets(start, _) => format!("{start}*"),
            Self::Stack(stack) => format!("{stack}-NodeGroup-*"),
            Self::EksctlTag(_) | Self::NameTag(_) => return None,
        };
        Some(pattern.replace(CLUSTER_MARK, "<cluster>"))
    }

    /// Every clue that fits a live name.
    pub fn in_name(name: &str) -> Vec<Self> {
        let mut clues = vec![Self::Exact(name.into())];
        if let Some((prefix, suffix)) = name.len().checked_sub(SUFFIX_LENGTH).and_then(|at| name.split_at_checked(at))
            && suffix.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        {
            clues.push(Self::Suffixed(prefix.into()));
        }
        clues.extend(name.rsplit_once("-NodeGroup-").map(|(stack, _)| Self::Stack(stack.into())));
        let mut rest = name;
        for words in 1..=MOST_PETS {
            match rest.rsplit_once(['-', '_', '.']) {
                Some((stem, word)) if word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                    clues.push(Self::Pets(name[..=stem.len()].into(), words));
                    rest = stem;
                }
                _ => break,
            }
        }
        clues
    }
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
    /// The id of a launch template that it uses and that is not in the files.
    pub template: Option<String>,
    /// Whether the file may not make it a node group at all, so that its absence says nothing.
    pub may_be_absent: bool,
    /// `None` for a plan or a state.
    pub editable: Option<Editable>,
}

/// A name from YAML, unless a template engine has yet to fill it in.
pub fn known_word(value: &Value) -> Option<String> {
    value.word().filter(|word| !is_placeholder(word))
}

impl Declaration {
    pub fn new(tool: Tool, kind: Kind, place: Place, name: String, clues: Vec<Clue>, wish: &Wish) -> Self {
        let mut findings = wish.findings.clone();
        for fix in findings.iter_mut().filter_map(|finding| finding.fix.as_mut()).filter(|_| kind == Kind::Managed) {
            *fix = format!("{fix} {DEPLOY_WARNING}");
        }
        Self {
            tool,
            authority: Authority::Source,
            kind,
            place,
            cluster_ends: Default::default(),
            name,
            clues,
            at: wish.at.clone(),
            types: wish.types.clone(),
            findings,
            explanation: wish.explanation.clone(),
            address: None,
            template: None,
            may_be_absent: false,
            editable: None,
        }
    }

    /// `CLUSTER/GROUP`, with `?` for an unknown cluster.
    pub fn title(&self) -> String {
        format!("{}/{}", self.place.cluster.as_deref().unwrap_or("?"), self.name)
    }

    /// Whether its list is the tool's, because the file names none.
    pub fn is_default(&self) -> bool {
        self.types.is_some()
            && self.editable.as_ref().is_some_and(|it| it.wish.found.is_none() && it.wish.types.is_some())
    }

    /// The explanation, where it matters even without a live group to compare with.
    pub fn caveat(&self) -> Option<&str> {
        self.explanation.as_deref().filter(|_| self.editable.as_ref().is_some_and(|it| it.wish.is_caveat))
    }

    /// What the group should be called in AWS, with `*` for a generated part.
    pub fn live_name(&self) -> Option<String> {
        self.clues.iter().min_by_key(|clue| clue.rank())?.pattern()
    }

    pub fn declared(&self) -> Declared {
        Declared {
            types: self.types.clone(),
            origin: Origin::File { tool: self.tool, at: self.at.clone() },
            findings: self.findings.clone(),
            explanation: self.explanation.clone(),
        }
    }
}
