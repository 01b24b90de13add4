//! Long names inside the sentences about a change.

use crate::fleet::{GroupId, short_name};
use crate::tui::board::Board;

/// A longer name is folded, so that the rest of its sentence stays in view.
pub const LONGEST: usize = 32;

/// Folds the names of the group and of its successor. What is in backticks may be pasted, and stays as it is.
pub fn in_short(board: &Board, group: &GroupId, successor: Option<&GroupId>, sentence: &str) -> String {
    let mut folds = vec![(group.to_string(), board.name_within(group, LONGEST))];
    match successor {
        Some(new) if short_name(&new.name) == short_name(&group.name) => {
            folds = vec![(group.to_string(), "the old group".into()), (new.to_string(), "the new group".into())];
        }
        Some(new) => folds.push((new.to_string(), board.name_within(new, LONGEST))),
        None => {}
    }
    // Whole words only: either name may be the start of the other.
    let fold_word = |word: &str| {
        let name = word.trim_end_matches([' ', ',', '.', ':', ';']);
        match folds.iter().find(|(full, _)| full == name) {
            Some((_, short)) => format!("{short}{}", &word[name.len()..]),
            None => word.to_owned(),
        }
    };
    let fold = |(index, part): (usize, &str)| match index % 2 {
        0 => part.split_inclusive(' ').map(fold_word).collect(),
        _ => part.to_owned(),
    };
    let folded = sentence.split('`').enumerate().map(fold).collect::<Vec<String>>().join("`");
    match folded.strip_prefix("the ") {
        Some(rest) if !sentence.starts_with("the ") => format!("The {rest}"),
        _ => folded,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::Kind;

    #[test]
    fn a_name_that_starts_another_is_not_taken_for_it() {
        let id = |name: &str| GroupId {
            account: "1".into(),
            region: "us-east-1".into(),
            cluster: "ci".into(),
            name: name.into(),
            kind: Kind::Managed,
        };
        let (long, short) = (id("system-20251203141122609300000003"), id("system"));
        for (old, new) in [(&long, &short), (&short, &long)] {
            let said =
                in_short(&Board::default(), old, Some(new), &format!("{new} has replaced {old}, not ci/system-1."));
            assert_eq!(said, "The new group has replaced the old group, not ci/system-1.");
        }
    }
}
