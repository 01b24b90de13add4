//! Long names inside the sentences about a change.

use crate::fleet::{GroupId, short_name};
use crate::tui::board::Board;

/// A longer name is folded, so that the rest of its sentence stays in view.
pub const LONGEST: usize = 32;

/// Folds the names of the group and of its successor. What is in backticks may be pasted, and stays as it is.
pub fn in_short(board: &Board, group: &GroupId, successor: Option<&GroupId>, sentence: &str) -> String {
    let mut folds = vec![(group.to_string(), board.name_within(group, LONGEST))];
    if let Some(new) = successor {
        if short_name(&new.name) == short_name(&group.name) {
            folds = vec![(new.to_string(), "the new group".into()), (group.to_string(), "the old group".into())];
        } else {
            // First, since the old name may be the start of the new one.
            folds.insert(0, (new.to_string(), board.name_within(new, LONGEST)));
        }
    }
    let fold = |(index, part): (usize, &str)| match index % 2 {
        0 => folds.iter().fold(part.to_owned(), |part, (full, short)| part.replace(full, short)),
        _ => part.to_owned(),
    };
    let folded = sentence.split('`').enumerate().map(fold).collect::<Vec<_>>().join("`");
    match folded.strip_prefix("the ") {
        Some(rest) if !sentence.starts_with("the ") => format!("The {rest}"),
        _ => folded,
    }
}
