//! Why there is no patch.

use std::path::PathBuf;

use crate::declared::source_file::Site;
use crate::fleet::Location;
use crate::text::{self, Listing};

/// Each is a sentence that shows where to make the change by hand.
#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    #[error("{0} is a plan or a state, and the source that made it was not read.")]
    NoSource(Location),
    /// With the reader's own sentence.
    #[error("{0}")]
    Sentence(String),
    #[error("The group at {0} has no list of its own to edit.")]
    NoList(Location),
    #[error("A launch template holds one type: remove {key}, and list the types on the group.")]
    TypeInTemplate { key: String },
    #[error("The group's types are not in its launch template any more: remove {key}, and list them on the group.")]
    TypeOnGroup { key: String },
    #[error(
        "The group at {0} now has a mixed_instances_policy, with its launch template and an override for each type."
    )]
    NeedsPolicy(Location),
    #[error("The group goes back to a plain launch template: take out the mixed policy that holds {key}.")]
    PlainTemplate { key: String },
    #[error("The overrides of {key} have weights or other settings that cannot be edited one by one.")]
    Weights { key: String },
    #[error("The group at {0} has no key that takes weights.")]
    NoWeights(Location),
    #[error("The group at {0} has no key for its launch template's version.")]
    NoVersion(Location),
    #[error(
        "Version {new} of the launch template is a copy of version {copied}, but Terraform describes a later one. It will \
         write another, which rolls every group that follows the latest."
    )]
    VersionBehind { new: i64, copied: i64 },
    #[error(
        "Version {0} of the launch template has another description than the template. Terraform will write another \
         version, which rolls every group that follows the latest."
    )]
    VersionDescription(i64),
    #[error("Terraform will also move {} to the launch template's new version.", text::some_of(.0, Listing::InSentence))]
    TemplateFollowers(Vec<String>),
    #[error("The address of the group at {0} in Terraform's state cannot be computed.")]
    NoAddress(Location),
    #[error("The group at {at} takes one type.{}", after(" ", advice))]
    OneTypeOnly { at: Location, advice: String },
    #[error("This module cannot be given a group's exact name.")]
    NoExactName,
    #[error("The value set at {at} is shared with {}.", text::some_of(groups, Listing::InSentence))]
    Shared { at: Site, groups: Vec<String> },
    #[error("The value set at {at} is also used at {by}.")]
    UsedElsewhere { at: Site, by: Site },
    #[error("{at} also serves {}.", text::some_of(others, Listing::InSentence))]
    Environments { at: Site, others: Vec<String> },
    #[error("{0} is outside the declared files, where other roots may use it.")]
    Outside(Site),
    #[error("{0} is in a file that units of other modules read too.")]
    OtherUnits(Site),
    #[error("{0} is outside the unit, and its module was read from a copy: Terragrunt fetches its own.")]
    CheckedOut(Site),
    #[error("{at} may serve other clusters too: the cluster's name comes from var.{variable}, which no file sets.")]
    AnyCluster { at: Site, variable: String },
    #[error("Several environments declare the group at {0} alike. Name its own with --var-file or --workspace.")]
    SeveralEnvironments(Location),
    #[error(
        "{0} holds the group to the image that --newest-ami leaves, so Terraform would roll it back. Set it to the new one."
    )]
    PinnedRelease(String),
    #[error("The type of the variable that holds the group at {at} has no {key}.")]
    FixedKeys { at: Site, key: String },
    #[error("The group at {0} is computed.")]
    ComputedGroup(Location),
    #[error("{key} is computed{}.", after(", from values set at ", &text::some_of(inputs, Listing::InSentence)))]
    ComputedKey { key: String, inputs: Vec<String> },
    #[error("{0} is a downloaded copy of a module.")]
    Downloaded(PathBuf),
    #[error("{0} is not a file on disk.")]
    NotOnDisk(PathBuf),
    #[error("{0} is not UTF-8.")]
    NotUtf8(PathBuf),
    #[error("The layout of {0} is not one that can be edited safely.")]
    UnsafeLayout(PathBuf),
}

fn after(lead: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{lead}{text}") }
}
