//! Long names, in a cell and in the sentences about a change.

use unicode_width::UnicodeWidthStr;

use super::lines::shorten;
use crate::fleet::{GroupId, GroupName, short_name};
use crate::tui::board::Board;

/// A longer name is folded, so that the rest of its sentence stays in view.
pub const LONGEST: usize = 32;

/// `CLUSTER/NAME` in at most `width`, each part shortened by itself.
pub fn fitted(name: &GroupName, width: usize) -> String {
    let own = name.within_cluster();
    let cluster = shorten(&name.cluster, width.saturating_sub(own.width() + 1).max(width / 2));
    format!("{cluster}/{}", shorten(&own, width.saturating_sub(cluster.width() + 1)))
}

/// Folds the names of the group and of its successor. What is in backticks may be pasted, and stays as it is.
pub fn in_short(board: &Board, group: &GroupId, successor: Option<&GroupId>, sentence: &str) -> String {
    let are_twins = successor.is_some_and(|new| short_name(&new.name) == short_name(&group.name));
    let mut folds: Vec<(String, String)> = Vec::new();
    for (id, role) in [(Some(group), "the old group"), (successor, "the new group")] {
        let Some(id) = id else { continue };
        let or_role = |name: String| if are_twins { role.to_owned() } else { name };
        folds.push((id.to_string(), or_role(board.name_within(id, LONGEST))));
        // The steps leave the cluster out. A name with no generated suffix is short, and may be any word.
        if short_name(&id.name) != id.name {
            folds.push((id.name.clone(), or_role(board.short_names.briefest(&id.bare_name()).name)));
        }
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
        assert_eq!(
            in_short(&Board::default(), &long, Some(&short), &format!("Drain {}", long.name)),
            "Drain the old group"
        );
        assert_eq!(in_short(&Board::default(), &long, None, &format!("Drain {}", long.name)), "Drain system");
    }
}
