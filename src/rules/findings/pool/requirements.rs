//! Requirements that do not do what they seem to.

use std::collections::BTreeMap;

use super::with_edit;
use crate::fleet::{Code, Finding, Kind, Label, Origin, Pool, PoolSettings, Requirement, Severity};
use crate::rules::findings::{Case, Skipped};
use crate::rules::requirements::{Mistake, Review, ignored_keys};
use crate::text;

pub fn judge(case: &mut Case<'_>, pool: &Pool, settings: &PoolSettings) {
    let review = Review { pool, requirements: &settings.requirements, catalogue: case.catalogue };
    let finding = |code, severity, Mistake { message, fix }| {
        let finding = Finding::new(code, severity, message);
        match fix {
            Some((what, requirements)) => {
                with_edit(finding, pool, &what, PoolSettings { requirements, ..settings.clone() })
            }
            None => finding.with_fix(format!("Correct its requirements: `{}`.", pool.kubectl("edit"))),
        }
    };
    for (at, label) in ignored_keys(&settings.requirements, pool.id.kind) {
        let mut mistake = review.ignored_key(at, label);
        let meant = Requirement { key: label.key(pool.id.kind), ..settings.requirements[at].clone() };
        let mut let_in = BTreeMap::new();
        for node in pool.misfits(&[meant]).iter().filter_map(|claim| claim.node.as_ref()) {
            node.instance_type.iter().for_each(|it| *let_in.entry(it.clone()).or_default() += 1);
        }
        if !let_in.is_empty() {
            mistake.message += &format!(" That would have kept out {}.", text::tally(&let_in));
        }
        case.report(finding(
            Code::IgnoredKey,
            if let_in.is_empty() { Severity::Warn } else { Severity::Drift },
            mistake,
        ));
    }
    against_expected(case, pool, settings);
    spot_by_default(case, pool, settings);
    let Some(types) = pool.allowed.value() else {
        case.pending |= pool.allowed.is_pending();
        case.skip(Code::NoTypeMatches, pool.allowed.error());
        return case.skip(Code::DeadEntry, pool.allowed.error());
    };
    if let Some(mut mistake) = review.no_type_matches() {
        mistake.message += " The pool launches nothing, though it stays Ready.";
        return case.report(finding(Code::NoTypeMatches, Severity::Failing, mistake));
    }
    let dead = review.dead_values(types);
    if !dead.is_empty() {
        let mut mistake = review.dead_entry(&dead);
        mistake.message.insert_str(0, "A listed value adds no type: ");
        case.report(finding(Code::DeadEntry, Severity::Warn, mistake));
    }
}

fn spot_by_default(case: &mut Case<'_>, pool: &Pool, settings: &PoolSettings) {
    let key = Label::CapacityType.key(pool.id.kind);
    let in_template = pool.definition.value().is_some_and(|it| it.template_labels.contains_key(&key));
    if pool.id.kind == Kind::Karpenter && !in_template && settings.requirements.iter().all(|it| it.key != key) {
        let finding =
            Finding::new(Code::DefaultType, Severity::Note, "It names no capacity type, so it buys Spot first.");
        case.report(finding.with_fix(format!("If that was not meant, add the requirement {key} In on-demand.")));
    }
}

/// A pin or `--expect` is a list. A file's requirements are compared where they are matched.
fn against_expected(case: &mut Case<'_>, pool: &Pool, settings: &PoolSettings) {
    let Some(declared) = case.declared.filter(|it| !matches!(it.origin, Origin::File { .. })) else { return };
    let Some(wanted) = &declared.types else { return };
    let Some(has) = settings.type_list().or_else(|| pool.allowed.value().cloned()) else {
        let reason = "the pool has no list, and the types that it allows are not known".into();
        return case.skipped.push(Skipped { code: Code::DeclaredDiffers, reason });
    };
    if !has.same_set(wanted) {
        let message = format!("{} declares {wanted}, but the pool has {}.", declared.origin, case.group.requested);
        let mut settings = settings.clone();
        settings.set_type_list(wanted);
        let finding = Finding::new(Code::DeclaredDiffers, Severity::Drift, message);
        case.report(with_edit(finding, pool, "Give it that list", settings));
    }
}
