//! The names that stand for groups without spelling them out: short names, and patterns.

use super::{GroupId, GroupName, generated_prefix};

/// The name less the suffix that Terraform, CloudFormation or Pulumi generated for it, if it has one.
pub fn short_name(name: &str) -> &str {
    let by_others = || {
        let (prefix, suffix) = name.rsplit_once('-')?;
        let has = |test: fn(&u8) -> bool| suffix.as_bytes().iter().any(test);
        let all = |test: fn(&u8) -> bool| suffix.as_bytes().iter().all(test);
        // A capitalised word of that length has neither a digit nor three capitals.
        let is_random = has(u8::is_ascii_digit) || suffix.bytes().filter(u8::is_ascii_uppercase).count() > 2;
        let is_generated = match suffix.len() {
            7 => all(u8::is_ascii_hexdigit) && has(u8::is_ascii_digit) && has(u8::is_ascii_lowercase),
            12 | 13 => all(u8::is_ascii_alphanumeric) && has(u8::is_ascii_uppercase) && is_random,
            _ => false,
        };
        if is_generated { Some(prefix) } else { None }
    };
    match generated_prefix(name).or_else(by_others).map(|prefix| prefix.trim_end_matches(['-', '_'])) {
        Some("") | None => name,
        Some(short) => short,
    }
}

/// Only `*` is special: an ASG's name may hold brackets and question marks.
pub(super) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

impl GroupName {
    pub fn is_pattern(&self) -> bool {
        self.cluster.contains('*') || self.name.contains('*')
    }

    /// Whether it fits the group's name or its short name, with `*` for any text. It may cover many groups.
    pub fn covers(&self, id: &GroupId) -> bool {
        self.allows(id.kind)
            && wildcard_matches(&self.cluster, &id.cluster)
            && (wildcard_matches(&self.name, &id.name) || wildcard_matches(&self.name, short_name(&id.name)))
    }

    /// The full name that this one stands for among `groups`. A group's own name outranks another's short name.
    pub fn in_full<'a>(&self, groups: impl IntoIterator<Item = &'a GroupId>) -> Result<Self, String> {
        let mut names: Vec<&String> = groups.into_iter().filter(|id| self.covers(id)).map(|id| &id.name).collect();
        names.sort();
        names.dedup();
        match names[..] {
            _ if self.is_pattern() || names.is_empty() || names.contains(&&self.name) => Ok(self.clone()),
            [only] => Ok(Self { name: only.clone(), ..self.clone() }),
            _ => {
                let names = crate::text::join(names.iter().map(|name| format!("{}/{name}", self.cluster)), " or ");
                Err(format!("{self} is ambiguous: write {names}"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_generated_suffix_is_left_out() {
        for (name, short) in [
            ("api-20260301101500123400000001", "api"),
            ("api2026030110150012340000000a", "api"),
            ("eksctl-prod-nodegroup-ng-1-NodeGroup-1A2B3C4D5E6F7", "eksctl-prod-nodegroup-ng-1-NodeGroup"),
            ("Workers-xKqTzRwpLmNa", "Workers"),
            ("api-3f9a1c2", "api"),
        ] {
            assert_eq!(short_name(name), short);
        }
        for name in ["web-v2", "ng-Applications", "ng-2026031", "ng-effaced", "20260301101500123400000001", "é"] {
            assert_eq!(short_name(name), name);
        }
    }

    #[test]
    fn a_star_is_any_text_and_nothing_else_is_special() {
        for (pattern, text, matches) in [
            ("*", "", true),
            ("web*", "web-2", true),
            ("*-a*-b", "x-a-y-b", true),
            ("a*a", "a", false),
            ("a*b*b", "ab", false),
            ("we?", "web", false),
            ("[x]*", "[x]1", true),
        ] {
            assert_eq!(wildcard_matches(pattern, text), matches, "{pattern} {text}");
        }
    }
}
