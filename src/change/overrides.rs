//! The overrides that an edited list comes to. Whole entries move, with their weights, templates and images.

use super::Request;
use super::record::Work;
use crate::fleet::{Choice, Group, Override};

pub fn arrange(request: &Request, group: &Group) -> Vec<Override> {
    if let Some(undone) = request.undoes.as_ref().filter(|undone| matches!(undone.work, Work::Asg { .. })) {
        // A mixed policy cannot be sent without overrides, so only a plain template is restored as it was.
        if !undone.basis.overrides.is_empty() || undone.basis.distribution.is_none() {
            return undone.basis.overrides.clone();
        }
    }
    let current = group.asg().map_or(&[][..], |asg| &asg.overrides);
    let entry_for = |choice: &Choice| {
        let kind = Some(choice.instance_type.clone());
        let kept = current.iter().find(|entry| entry.instance_type == kind).cloned().unwrap_or_default();
        Override { instance_type: kind, weight: choice.weight.or(kept.weight), ..kept }
    };
    request.choices.iter().map(entry_for).collect()
}
