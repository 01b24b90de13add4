//! Breaking text into lines, such that a name stays readable and a command can still be pasted.
//!
//! Half of a command, pasted without its `--profile`, would act on another account.

use std::borrow::Cow;

use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

const NO_BREAK: char = '\u{a0}';
/// The demo prints other programs' commands as comments, which a backslash does not continue.
const COMMENT: &str = "# ";
const CELL_BREAKS: [char; 3] = [' ', '/', '-'];
const CONTINUED: &str = " \\";

/// A table's cell breaks between words, and within a name after a `/` or a `-`.
pub fn cell(cell: &str, width: usize) -> Vec<Cow<'_, str>> {
    fn pieces(cell: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
        Box::new(cell.split_inclusive(CELL_BREAKS).map(Word::from))
    }
    let options = Options::new(width.max(1)).word_separator(WordSeparator::Custom(pieces));
    textwrap::wrap(cell, options.word_splitter(WordSplitter::NoHyphenation))
}

/// The least width in which [`cell`] breaks no word.
pub fn longest_piece(cell: &str) -> usize {
    cell.split_inclusive(CELL_BREAKS).map(|piece| textwrap::core::display_width(piece.trim_end())).max().unwrap_or(0)
}

fn between_words(width: usize) -> Options<'static> {
    Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation)
}

/// Keeps a `#` with its program, and a quoted word whole, since a backslash would be literal in it.
fn tie_words(command: &str) -> String {
    let mut open_quote = None;
    let tie = |(at, c): (usize, char)| {
        match c {
            '\'' | '"' if open_quote.is_none() => open_quote = Some(c),
            _ if open_quote == Some(c) => open_quote = None,
            _ => {}
        }
        if c == ' ' && (open_quote.is_some() || &command[..=at] == COMMENT) { NO_BREAK } else { c }
    };
    command.char_indices().map(tie).collect()
}

/// One command. A word that is longer than a line stays whole.
pub fn command(command: &str, width: usize) -> Vec<String> {
    if textwrap::core::display_width(command) <= width {
        return vec![command.to_owned()];
    }
    let is_comment = command.trim_start().starts_with('#');
    let (indent, joint) = if is_comment { ("#   ", "\n".to_owned()) } else { ("  ", format!("{CONTINUED}\n")) };
    let options = between_words(width.saturating_sub(CONTINUED.len())).subsequent_indent(indent);
    textwrap::wrap(&tie_words(command), options).join(&joint).lines().map(|it| it.replace(NO_BREAK, " ")).collect()
}

/// Lines that hang from `indent`. A command in backticks stays on one line if it can.
pub fn paragraph(indent: &str, words: &str, width: usize) -> Vec<String> {
    let hanging = " ".repeat(indent.chars().count() + 2);
    let parts = Vec::from_iter(words.split('`'));
    let command_at = |index: usize| parts.get(index).filter(|_| index % 2 == 1 && index + 1 < parts.len());
    let (mut tied, mut room) = (Vec::new(), width);
    for (index, part) in parts.iter().enumerate() {
        if command_at(index).is_none() {
            tied.push((*part).to_owned());
        } else if hanging.len() + part.chars().count() + "``.".len() <= width {
            tied.push(part.replace(' ', &NO_BREAK.to_string()));
        } else {
            tied.push(tie_words(part));
            room = width.saturating_sub(CONTINUED.len());
        }
    }
    let mut backticks = 0;
    let finish = |line: Cow<str>| {
        let mut line = line.replace(NO_BREAK, " ");
        if command_at(backticks).is_some_and(|command| command.starts_with(COMMENT)) {
            line.insert_str(hanging.len(), COMMENT);
        }
        backticks += line.matches('`').count();
        if command_at(backticks).is_some_and(|command| !command.starts_with(COMMENT)) {
            line += CONTINUED;
        }
        line
    };
    let options = between_words(room).initial_indent(indent).subsequent_indent(&hanging);
    textwrap::wrap(&tied.join("`"), options).into_iter().map(finish).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_command_can_still_be_pasted() {
        let fix = "Let it grow with `nodedrift scale a/b --profile prod`. A ` alone is no command.";
        let whole = ["Let it grow with", "  `nodedrift scale a/b --profile prod`.", "  A ` alone is no command."];
        assert_eq!(paragraph("", fix, 40), whole);
        let cut = ["Let it grow with `nodedrift \\", "  scale a/b --profile prod`.", "  A ` alone is no command."];
        assert_eq!(paragraph("", fix, 30), cut);
        assert_eq!(paragraph("", fix, usize::MAX), [fix]);
        assert_eq!(paragraph("", "`aws --name 'blue pool' x`", 20), ["`aws --name \\", "  'blue pool' x`"]);
        assert_eq!(paragraph("", "`# kubectl edit nodepool e2e`", 20), ["`# kubectl edit", "  # nodepool e2e`"]);
    }

    #[test]
    fn a_command_on_its_own_breaks_only_between_its_words() {
        assert_eq!(command("aws --name 'blue pool' x", 18), ["aws --name \\", "  'blue pool' x"]);
        assert_eq!(command("# terraform state rm a.b", 20), ["# terraform state", "#   rm a.b"]);
        assert_eq!(command("ls  -l", 20), ["ls  -l"]);
    }
}
