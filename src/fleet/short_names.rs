//! Shorter names for a set of groups, as far as they leave no doubt among them.

use std::collections::{BTreeSet, HashMap};

use super::cluster_names::telling_parts;
use super::{GroupId, GroupName, short_name};

/// It also names a group that is not in the set, such as one that a past change deleted.
#[derive(Default)]
pub struct ShortNames {
    /// By cluster, the full names that share their [`own_part`], each with the piece that tells it from the others.
    alike: HashMap<String, HashMap<String, String>>,
    /// The telling part of each cluster's name.
    clusters: HashMap<String, String>,
}

/// One of the ways in which [`ShortNames`] names a group.
pub type Naming = fn(&ShortNames, &GroupName) -> GroupName;

impl ShortNames {
    pub fn among<'a>(groups: impl IntoIterator<Item = &'a GroupId>) -> Self {
        let mut by_own_part: HashMap<(&str, &str), BTreeSet<&str>> = HashMap::new();
        for id in groups {
            by_own_part.entry((&id.cluster, own_part(&id.name))).or_default().insert(&id.name);
        }
        let parts = telling_parts(&by_own_part.keys().map(|(cluster, _)| *cluster).collect());
        let clusters = parts.into_iter().map(|(whole, part)| (whole.to_owned(), part)).collect();
        let mut alike: HashMap<String, HashMap<_, _>> = HashMap::new();
        for ((cluster, _), names) in by_own_part.into_iter().filter(|(_, names)| names.len() > 1) {
            alike.entry(cluster.to_owned()).or_default().extend(told_apart(&names));
        }
        Self { alike, clusters }
    }

    /// The fullest naming that `fits`, or else the briefest.
    pub fn fullest(fits: impl Fn(&Naming) -> bool) -> Naming {
        let fuller: [Naming; 2] = [|_, group| group.clone(), Self::of];
        fuller.into_iter().find(fits).unwrap_or(Self::briefest)
    }

    /// The group's name, less a generated suffix. It can still be typed.
    pub fn of(&self, group: &GroupName) -> GroupName {
        let name = if self.among_alike(group).is_some() { &group.name } else { short_name(&group.name) };
        GroupName { name: name.into(), ..group.clone() }
    }

    /// Only the telling parts of the cluster's name and of the group's. It is for reading.
    pub fn briefest(&self, group: &GroupName) -> GroupName {
        let name = self.among_alike(group).unwrap_or_else(|| own_part(&group.name));
        GroupName { cluster: self.of_cluster(&group.cluster).into(), name: name.into(), kind: group.kind }
    }

    pub fn of_cluster<'a>(&'a self, name: &'a str) -> &'a str {
        self.clusters.get(name).map_or(name, String::as_str)
    }

    fn among_alike(&self, group: &GroupName) -> Option<&str> {
        self.alike.get(&group.cluster)?.get(&group.name).map(String::as_str)
    }
}

/// What a person chose: `kafka` in eksctl's `eksctl-CLUSTER-nodegroup-kafka-NodeGroup-1K4T9XQ2ZB7WD`.
fn own_part(name: &str) -> &str {
    let short = short_name(name);
    let Some(stack) = short.strip_suffix("-NodeGroup").filter(|stack| !stack.is_empty()) else { return short };
    match stack.strip_prefix("eksctl-").and_then(|rest| rest.split_once("-nodegroup-")) {
        Some((_, own)) if !own.is_empty() => own,
        _ => stack,
    }
}

/// Each name as its own part and a piece of its suffix: the end, or else the date with which Terraform's begins.
fn told_apart(names: &BTreeSet<&str>) -> Vec<(String, String)> {
    let pieces: [fn(&str) -> Option<&str>; 2] =
        [|suffix| suffix.get(suffix.len().checked_sub(4)?..), |suffix| suffix.get(..8)];
    for piece in pieces {
        let folded = |name: &&str| match piece(name[short_name(name).len()..].trim_start_matches(['-', '_'])) {
            Some(piece) => format!("{}…{piece}", own_part(name)),
            None => (*name).to_owned(),
        };
        if names.iter().map(folded).collect::<BTreeSet<_>>().len() == names.len() {
            return names.iter().map(|name| ((*name).to_owned(), folded(name))).collect();
        }
    }
    names.iter().map(|name| ((*name).to_owned(), (*name).to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::Kind;

    /// The typed and the briefest name of each, among them all.
    fn named<const N: usize>(names: [&str; N]) -> [[String; 2]; N] {
        let id = |name: &str| GroupId {
            account: "1".into(),
            region: "us-east-1".into(),
            cluster: "prod".into(),
            name: name.into(),
            kind: Kind::Managed,
        };
        let ids = names.map(id);
        let short = ShortNames::among(&ids);
        ids.map(|id| [short.of(&id.bare_name()).name, short.briefest(&id.bare_name()).name])
    }

    #[test]
    fn eksctls_wrapping_is_folded_for_reading_only() {
        let [kafka] = named(["eksctl-prod-nodegroup-kafka-NodeGroup-1K4T9XQ2ZB7WD"]);
        assert_eq!(kafka, ["eksctl-prod-nodegroup-kafka-NodeGroup", "kafka"]);
    }

    #[test]
    fn groups_that_differ_only_in_their_suffixes_keep_a_piece_that_tells() {
        let (march, april) = ("api-20260301101500123400000001", "api-20260401101500123400000001");
        assert_eq!(named([march, april]), [[march, "api…20260301"], [april, "api…20260401"]]);
        let second = "api-20260301101500123400000002";
        assert_eq!(named([march, second, "api"]), [[march, "api…0001"], [second, "api…0002"], ["api", "api"]]);
        let later = "api-20260301111500123400000001";
        assert_eq!(named([march, later]), [[march, march], [later, later]]);
    }
}
