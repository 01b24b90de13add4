//! The change to a group's source that follows new sizes.

use serde_json::json;

use super::editor::{Editor, Outcome};
use super::error::PatchError;
use super::{Applied, SourceChange, by_hand, diff, text};
use crate::declared::declaration::Declaration;
use crate::declared::editable::Editable;
use crate::declared::handback::{Bound, Field, Size};
use crate::declared::matching::Matches;
use crate::declared::note::Note;
use crate::fleet::{GroupId, Sizes};

const BOUNDS: [(Bound, &str); 3] =
    [(Bound::Min, "the minimum"), (Bound::Max, "the maximum"), (Bound::Desired, "the desired size")];

/// Where the formats keep sizes, for a reader that has not found them itself: a map in the group, and its keys.
const USUAL_KEYS: [(&str, [&str; 3]); 6] = [
    ("", ["min_size", "max_size", "desired_capacity"]),
    ("", ["minSize", "maxSize", "desiredCapacity"]),
    ("", ["MinSize", "MaxSize", "DesiredCapacity"]),
    ("ScalingConfig", ["MinSize", "MaxSize", "DesiredSize"]),
    ("scalingConfig", ["minSize", "maxSize", "desiredSize"]),
    ("scaling", ["minSize", "maxSize", "desiredSize"]),
];

impl Matches {
    /// What the group's source needs in order to have the sizes that differ from `old`. `None` when no file declares it.
    pub fn size_change(&self, group: &GroupId, old: Sizes, new: Sizes) -> Option<SourceChange> {
        let declaration = self.declarations.get(*self.chosen.get(group)?.first()?)?;
        let known = declaration.editable.as_ref().map(sizes_of).unwrap_or_default();
        let (mut to_set, mut notes) = (Vec::new(), Vec::new());
        for (bound, name) in BOUNDS.into_iter().filter(|(bound, _)| bound.of(old) != bound.of(new)) {
            let value = bound.of(new);
            match known.iter().find(|size| size.bound == bound) {
                Some(size) if size.is_ignored => {
                    notes.push(Note::sentence(format!(
                        "Terraform ignores later changes to {name}, so it needs no edit."
                    )));
                }
                Some(size) => to_set.push((&size.field, value)),
                None => notes.push(Note::sentence(format!(
                    "If the group at {} sets {name}, change that to {value}.",
                    declaration.at
                ))),
            }
        }
        if to_set.is_empty() {
            return Some(SourceChange { notes, ..SourceChange::default() });
        }
        let mut change = self.patch_sizes(declaration, &to_set).unwrap_or_else(|why| {
            let edits = crate::text::join(to_set.iter().map(|(field, value)| by_hand::setting(field, value)), "; ");
            let note = format!("{why} There is no patch. By hand, and for this group alone, set {edits}.");
            SourceChange { notes: vec![Note::sentence(note)], ..SourceChange::default() }
        });
        change.notes.extend(notes);
        Some(change)
    }

    fn patch_sizes(&self, declaration: &Declaration, sizes: &[(&Field, u32)]) -> Outcome<SourceChange> {
        let Some(editable) = &declaration.editable else { return Err(PatchError::NoSource(declaration.at.clone())) };
        let applied = Applied::default();
        let mut editor = Editor::new(declaration, editable, self, &applied);
        for (field, value) in sizes {
            // Only in Terraform can a value be followed to all else that uses it.
            if editable.handback.is_none() && !is_spelt_out(field) {
                return Err(PatchError::ComputedKey { key: field.key.clone(), inputs: Vec::new() });
            }
            editor.set_field(field, json!(value))?;
        }
        let diff = diff::of(editor.finish()?.0)?;
        if diff.text.is_empty() {
            let note = Note::sentence(format!("The group at {} already has these sizes.", declaration.at));
            return Ok(SourceChange { notes: vec![note], ..SourceChange::default() });
        }
        let note = diff.where_to_apply();
        Ok(SourceChange { diff: Some(diff.text), notes: vec![note], expected_version: None })
    }
}

fn is_spelt_out(field: &Field) -> bool {
    match (text::literal(&field.value), field.written()) {
        (Some(literal), Some(written)) => written.value.contains(literal),
        _ => false,
    }
}

fn sizes_of(editable: &Editable) -> Vec<Size> {
    if let Some(handback) = &editable.handback
        && !handback.sizes.is_empty()
    {
        return handback.sizes.clone();
    }
    let ignored = editable.body.field("lifecycle").written("ignore_changes").map(|it| it.value.text().to_owned());
    let mut sizes = Vec::new();
    for (parent, keys) in USUAL_KEYS {
        let body = if parent.is_empty() { editable.body.clone() } else { editable.body.field(parent) };
        for ((bound, _), key) in BOUNDS.into_iter().zip(keys) {
            let field = Field::of(&body, key);
            if field.written().is_some() {
                let is_ignored = ignored.as_ref().is_some_and(|list| list == "all" || list.contains(key));
                sizes.push(Size { bound, field, is_ignored });
            }
        }
    }
    sizes
}
