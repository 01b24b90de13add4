//! Wording shared by every output, and the filter that keeps outside text harmless.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Display;

use jiff::Timestamp;
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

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
            '×' => ascii.push('x'),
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

/// Whether `typed` is a part of `choice`, or a slip or two away from it or from its first words. The two halves of
/// `CLUSTER/GROUP` are judged apart, so that a long cluster name does not make all its groups look alike.
fn is_close(typed: &str, choice: &str) -> bool {
    if let (Some(typed), Some(choice)) = (typed.split_once('/'), choice.split_once('/')) {
        return typed.1 == choice.1 || (is_close(typed.0, choice.0) && is_close(typed.1, choice.1));
    }
    let length = typed.chars().count();
    let is_slip = |meant: &str| strsim::damerau_levenshtein(typed, meant) <= (length / 4).clamp(1, 3);
    let mut first_words = choice.match_indices('-').map(|(at, _)| &choice[..at]);
    is_slip(choice) || (length >= 3 && (choice.contains(typed) || first_words.any(is_slip)))
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A table's cell breaks between words, and within a name after a `/` or a `-`.
pub fn wrap_cell(cell: &str, width: usize) -> Vec<Cow<'_, str>> {
    fn pieces(cell: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
        Box::new(cell.split_inclusive([' ', '/', '-']).map(Word::from))
    }
    let options = Options::new(width.max(1)).word_separator(WordSeparator::Custom(pieces));
    textwrap::wrap(cell, options.word_splitter(WordSplitter::NoHyphenation))
}

/// Lines that hang from `indent`. A command in backticks stays on one line, or else its lines end in a backslash: half
/// of one, pasted without its `--profile`, would act on another account.
pub fn wrap_paragraph(indent: &str, words: &str, width: usize) -> Vec<String> {
    const NO_BREAK: &str = "\u{a0}";
    let hanging = " ".repeat(indent.chars().count() + 2);
    let (parts, mut tied) = (Vec::from_iter(words.split('`')), Vec::new());
    let is_command = |index: usize| index % 2 == 1 && index + 1 < parts.len();
    let mut room = width;
    for (index, part) in parts.iter().enumerate() {
        let is_command = is_command(index);
        let fits = hanging.len() + part.chars().count() + "``.".len() <= width;
        if is_command && !fits {
            room = width.saturating_sub(" \\".len());
        }
        // A simulated command's `#` stays with its program.
        tied.push(if is_command && fits {
            part.replace(' ', NO_BREAK)
        } else {
            part.replacen("# ", &format!("#{NO_BREAK}"), 1)
        });
    }
    let options = Options::new(room).initial_indent(indent).subsequent_indent(&hanging).break_words(false);
    let tied = tied.join("`");
    let mut backticks = 0;
    let finish = |line: Cow<str>| {
        let open_command = |backticks: usize| parts.get(backticks).filter(|_| is_command(backticks));
        let continued = open_command(backticks);
        backticks += line.matches('`').count();
        let mut line = line.replace(NO_BREAK, " ");
        // A backslash does not continue a comment, as which the demo prints other programs' commands.
        if continued.is_some_and(|command| command.starts_with("# ")) {
            line.insert_str(hanging.len(), "# ");
        }
        if open_command(backticks).is_some_and(|command| !command.starts_with("# ")) {
            line += " \\";
        }
        line
    };
    textwrap::wrap(&tied, options.word_splitter(WordSplitter::NoHyphenation)).into_iter().map(finish).collect()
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
    fn a_wrapped_command_can_still_be_pasted() {
        let fix = "Let it grow with `nodedrift scale a/b --profile prod`. A ` alone is no command.";
        let whole = ["Let it grow with", "  `nodedrift scale a/b --profile prod`.", "  A ` alone is no command."];
        assert_eq!(wrap_paragraph("", fix, 40), whole);
        let cut = ["Let it grow with `nodedrift \\", "  scale a/b --profile prod`.", "  A ` alone is no command."];
        assert_eq!(wrap_paragraph("", fix, 30), cut);
        assert_eq!(wrap_paragraph("", fix, usize::MAX), [fix]);
        assert_eq!(wrap_paragraph("", "`# kubectl edit nodepool e2e`", 20), ["`# kubectl edit", "  # nodepool e2e`"]);
    }
}
