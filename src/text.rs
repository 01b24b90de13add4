//! Wording shared by every output, and the filter that keeps outside text harmless.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Display;

use jiff::Timestamp;

/// Whether a terminal would act on the character, or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that is safe to show: line breaks and tabs become spaces, other controls `?`.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let replace = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        c if is_unsafe(c) => '?',
        c => c,
    };
    Cow::Owned(text.chars().map(replace).collect())
}

/// The text for a terminal that cannot show Unicode.
pub fn to_ascii(text: &str) -> String {
    let mut ascii = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '×' => ascii.push('*'),
            '·' | '–' | '—' => ascii.push('-'),
            '→' => ascii.push_str("->"),
            '≠' => ascii.push_str("!="),
            '…' => ascii.push_str("..."),
            c => ascii.push(if c.is_ascii() { c } else { '?' }),
        }
    }
    ascii
}

/// The choice that `typed` was most likely meant to be.
pub fn nearest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    choices
        .into_iter()
        .map(|choice| (strsim::damerau_levenshtein(&typed, &choice.to_lowercase()), choice))
        .min()
        .map(|(_, choice)| choice)
}

/// ` Did you mean X?`, or nothing when no choice is close.
pub fn did_you_mean<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let close = choices.into_iter().filter(|choice| is_close(&typed.to_lowercase(), &choice.to_lowercase()));
    nearest(typed, close).map_or_else(String::new, |choice| format!(" Did you mean {choice}?"))
}

/// Whether `typed` is a part of `choice`, the starts of its words, or a slip or two from it or its first words.
/// The halves of `CLUSTER/GROUP` are judged apart, so that a long cluster name does not make all its groups look alike.
pub fn is_close(typed: &str, choice: &str) -> bool {
    if let (Some(typed), Some(choice)) = (typed.split_once('/'), choice.split_once('/')) {
        return typed.1 == choice.1 || (is_close(typed.0, choice.0) && is_close(typed.1, choice.1));
    }
    let length = typed.chars().count();
    let is_slip = |meant: &str| strsim::damerau_levenshtein(typed, meant) <= (length / 4).clamp(1, 3);
    let mut first_words = choice.match_indices('-').map(|(at, _)| &choice[..at]);
    let mut words = choice.split('-');
    let is_clipped =
        typed.contains('-') && typed.split('-').all(|start| start.len() > 1 && words.any(|it| it.starts_with(start)));
    is_slip(choice)
        || is_clipped
        || (length >= 3 && choice.contains(typed))
        || (length >= 4 && first_words.any(is_slip))
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Where a list of names stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// `a, b and c`, kept short.
    InSentence,
    /// `a, b, c`.
    Bare,
}

/// The items, or the first few and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, listing: Listing) -> String {
    let items: Vec<_> = items.into_iter().collect();
    let (most, shown) = match listing {
        Listing::InSentence => (4, 3),
        Listing::Bare => (5, 5),
    };
    if items.len() > most {
        return format!("{} and {} more", join(&items[..shown], ", "), items.len() - shown);
    }
    match items.split_last() {
        Some((last, rest)) if listing == Listing::InSentence && !rest.is_empty() => {
            format!("{} and {last}", join(rest, ", "))
        }
        _ => join(items, ", "),
    }
}

/// `m5.large×4 m4.large×2`, the most numerous first.
pub fn tally(counts: &BTreeMap<impl Display, usize>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    join(counts.into_iter().map(|(instance_type, count)| format!("{instance_type}×{count}")), " ")
}

/// The innermost error, which is the one that says "connection refused" or "invalid certificate".
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let mut innermost = error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }
    innermost.to_string()
}

/// MiB as GiB, to two decimals at most: `8`, `3.75`.
pub fn gib(mib: u64) -> String {
    ((mib as f64 / 10.24).round() / 100.0).to_string()
}

/// `1 node`, `2 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The time since `then` in its largest unit: `45s`, `12m`, `3h`, `9d`.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_never_survive() {
        assert_eq!(clean("a\x1b[2J\x07b\nc\u{9b}d\u{202e}é"), "a?[2J?b c?d?é");
    }

    #[test]
    fn a_long_list_is_cut_and_counted() {
        let lists = |listing| [0, 1, 2, 5, 7].map(|length| some_of(1..=length, listing));
        assert_eq!(lists(Listing::InSentence), ["", "1", "1 and 2", "1, 2, 3 and 2 more", "1, 2, 3 and 4 more"]);
        assert_eq!(lists(Listing::Bare), ["", "1", "1, 2", "1, 2, 3, 4, 5", "1, 2, 3, 4, 5 and 2 more"]);
    }

    #[test]
    fn a_swap_of_letters_is_near() {
        assert_eq!(nearest("M6i.lrage", ["m6a.large", "m6i.large", "m6i.xlarge"]), Some("m6i.large"));
        assert_eq!(did_you_mean("x", []), "");
        assert_eq!(did_you_mean("foo", ["too-many-types"]), "");
    }

    #[test]
    fn only_a_close_choice_is_offered() {
        let groups = ["production-east/api", "production-east/workers-20260301101500123400000001"];
        for (typed, meant) in [
            ("production-east/aip", Some(groups[0])),
            ("prod/api", Some(groups[0])),
            ("production-east/wrokers", Some(groups[1])),
            ("production-east/gpu", None),
            ("banana", None),
        ] {
            let hint = meant.map(|meant| format!(" Did you mean {meant}?")).unwrap_or_default();
            assert_eq!(did_you_mean(typed, groups), hint, "{typed}");
        }
    }

    #[test]
    fn a_name_as_a_narrow_table_has_it_leads_to_the_whole() {
        let whole = ["acme-production-payments/checkout-2026", "acme-staging-payments/checkout-2026"];
        assert_eq!(did_you_mean("prod-paym/checkout", whole), format!(" Did you mean {}?", whole[0]));
    }
}
