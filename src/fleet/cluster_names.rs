//! The part of each cluster's name that tells it from the others, for where the whole has no room.

use std::collections::{BTreeSet, HashMap};

const SHORT: usize = 12;

/// Every run of whole words in `name`, those of fewest words first.
fn runs(name: &str) -> Vec<&str> {
    let breaks = || name.match_indices(['-', '_']).map(|(at, _)| at);
    let starts: Vec<usize> = [0].into_iter().chain(breaks().map(|at| at + 1)).collect();
    let ends: Vec<usize> = breaks().chain([name.len()]).collect();
    let of_length = |skipped| starts.iter().zip(&ends[skipped..]).map(|(start, end)| &name[*start..*end]);
    (0..ends.len()).flat_map(of_length).collect()
}

/// For each name, the fewest words that no other name has. A name that is short already stays whole.
pub fn telling_parts<'a>(names: &BTreeSet<&'a str>) -> HashMap<&'a str, String> {
    let mut owners: HashMap<&str, usize> = HashMap::new();
    for run in names.iter().flat_map(|name| BTreeSet::from_iter(runs(name))) {
        *owners.entry(run).or_default() += 1;
    }
    // A lone digit or letter tells, but says nothing.
    let tells = |run: &&str| run.len() > 1 && owners.get(run) == Some(&1);
    // Beside other clusters, nobody should have to guess which one is production.
    let has_others = !names.iter().all(|name| is_production(name));
    let mut parts: Vec<(&str, String, String)> = Vec::new();
    for &name in names {
        let part = runs(name).into_iter().find(tells).filter(|_| name.len() > SHORT).unwrap_or(name);
        let marked = format!("prod-{part}");
        let hides_production = has_others && is_production(name) && !is_production(part);
        let part = if hides_production && !owners.contains_key(marked.as_str()) { marked } else { part.to_owned() };
        let clip = clipped(&part);
        parts.push((name, part, clip));
    }
    let briefest = |(name, part, clip): &(&'a str, String, String)| {
        let is_clear = parts.iter().all(|(other, _, theirs)| other == name || theirs != clip);
        (*name, if part.len() > SHORT && is_clear { clip.clone() } else { part.clone() })
    };
    parts.iter().map(briefest).collect()
}

fn is_production(name: &str) -> bool {
    let has = |words: &[&str]| name.split(['-', '_']).any(|word| words.contains(&word));
    has(&["prod", "production", "prd"]) && !has(&["non", "not", "pre"])
}

/// `prod-paym` for `production-payments`.
fn clipped(part: &str) -> String {
    let clip = |word: &str| word.chars().take(if word.len() > 5 { 4 } else { 5 }).collect::<String>();
    part.split(['-', '_']).map(clip).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_words_go_and_no_two_clusters_look_alike() {
        let names = ["acme-live-pay", "acme-live-search", "acme-staging-pay", "ci", "ci-2"];
        let parts = telling_parts(&names.into());
        assert_eq!(names.map(|name| &parts[name]), ["live-pay", "search", "staging", "ci", "ci-2"]);
        let names =
            ["production-payments", "production-projects", "staging-payments", "production-payroll", "eu-payroll"];
        let parts = telling_parts(&names.into());
        assert_eq!(names.map(|name| &parts[name]), ["prod-paym", "prod-proj", "staging", "prod-payr", "eu-payroll"]);
        let names = ["acme-prod-use1-blue", "acme-prod-use1-green", "acme-staging-use1-blue"];
        let parts = telling_parts(&names.into());
        assert_eq!(names.map(|name| &parts[name]), ["prod-use1-blue", "prod-green", "staging"]);
        let names = ["acme-blue-non-prod", "acme-green-non-prod", "acme-live-main"];
        let parts = telling_parts(&names.into());
        assert_eq!(names.map(|name| &parts[name]), ["blue", "green", "live"]);
    }
}
