//! One group as a file asks for it, in terms that no longer depend on the format.

use crate::fleet::{Declared, Finding, Kind, Location, Origin, Tool, TypeList};

/// Where several files name one group, the first of these is the wish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    Source,
    Plan,
    State,
}

/// Something by which a live group can be recognised.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clue {
    Exact(String),
    /// This prefix, then the 26 characters that Terraform adds.
    Suffixed(String),
    /// This stem, then so many words of a `random_pet`.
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
            match rest.rsplit_once('-') {
                Some((stem, word)) if word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                    clues.push(Self::Pets(stem.into(), words));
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
    /// As the file writes it, without any generated part.
    pub name: String,
    /// Empty when the name cannot be computed.
    pub clues: Vec<Clue>,
    /// The key that gives the types, or the group itself when none does.
    pub at: Location,
    pub types: Option<TypeList>,
    pub findings: Vec<Finding>,
    pub explanation: Option<String>,
}

impl Declaration {
    pub fn origin(&self) -> Origin {
        Origin::File { tool: self.tool, at: self.at.clone() }
    }

    pub fn declared(&self) -> Declared {
        Declared {
            types: self.types.clone(),
            origin: self.origin(),
            findings: self.findings.clone(),
            explanation: self.explanation.clone(),
        }
    }
}
