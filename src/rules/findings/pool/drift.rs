//! Nodes that no longer fit their pool, and what keeps Karpenter from replacing them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::{skip, with_edit};
use crate::fleet::{Claim, Code, Finding, Hold, Label, NodeBudget, Pool, PoolSettings, Severity};
use crate::rules::findings::Case;
use crate::text::{self, Listing};

/// Karpenter repeats the event every few minutes for as long as it is true.
const BLOCK_LASTS: SignedDuration = SignedDuration::from_mins(10);
/// A drain that takes longer is stuck.
const DRAIN_TAKES: SignedDuration = SignedDuration::from_mins(15);

pub fn judge(case: &mut Case<'_>, pool: &Pool, settings: &PoolSettings) {
    // Karpenter stamps custom labels on new claims, so only its own mark says that one is out of date.
    let mut well_known = settings.requirements.clone();
    well_known.retain(|requirement| Label::of(&requirement.key, pool.id.kind).is_some());
    let mut misfits = pool.misfits(&settings.requirements);
    misfits.retain(|claim| claim.is_true("Drifted") || !claim.fits(&well_known));
    let Some(first) = misfits.first() else { return };
    let mut types = BTreeMap::new();
    for instance_type in misfits.iter().filter_map(|claim| claim.node.as_ref()?.instance_type.as_ref()) {
        *types.entry(instance_type).or_default() += 1;
    }
    let failed = settings.requirements.iter().find(|it| !first.fits(std::slice::from_ref(it)));
    let failed = failed.map(|it| format!("`{}`", it.short(pool.id.kind))).unwrap_or_default();
    let message = format!("It runs {}, against {failed}.", text::tally(&types));
    let drift = |more: &str| Finding::new(Code::UnrequestedType, Severity::Drift, format!("{message}{more}"));

    if let Some(blocked) = blocked(case, pool, settings, &misfits) {
        case.report(drift(""));
        return case.report(blocked);
    }
    skip(case, Code::DriftBlocked, pool.holds.failure());
    case.pending |= pool.holds.is_pending();
    if misfits.iter().all(|claim| !claim.is_true("Drifted")) {
        let fix = "Karpenter marks them within seconds. If it does not, see whether its controller is running.";
        case.report(drift(" They are not marked as drifted.").with_fix(fix));
    } else if pool.holds.failure().is_some() {
        case.report(drift(" What may hold them could not be read."));
    } else {
        let message = format!("{message} Karpenter is free to replace them.");
        case.report(Finding::new(Code::UnrequestedType, Severity::Note, message));
    }
}

fn blocked(case: &Case<'_>, pool: &Pool, settings: &PoolSettings, misfits: &[&Claim]) -> Option<Finding> {
    let finding = |message: String| Finding::new(Code::DriftBlocked, Severity::Drift, message);
    let allowance = pool.drift_allowance(&settings.budgets, case.now);
    if let Some((0, budget)) = allowance {
        let finding = finding(format!("The pool's budget ({budget}) lets no drifted node be replaced."));
        if budget.is_active(case.now).is_none() {
            return Some(
                finding.with_fix("Karpenter cannot read that budget's schedule, and so disrupts nothing. Correct it."),
            );
        }
        if budget.schedule.is_some() {
            return Some(finding.with_fix("They are replaced once that budget's window has ended."));
        }
        let budgets: Vec<NodeBudget> = settings.budgets.iter().filter(|it| *it != budget).cloned().collect();
        // With no budget left, Karpenter would replace them all at once.
        let budgets = if budgets.is_empty() { vec![NodeBudget::usual()] } else { budgets };
        return Some(with_edit(finding, pool, "Lift that budget", PoolSettings { budgets, ..settings.clone() }));
    }
    // One replacement makes budgets and PodDisruptionBudgets hold the rest for a while.
    let is_moving =
        |it: &Claim| it.is_going() && it.deleted_at.is_none_or(|at| case.now.duration_since(at) < DRAIN_TAKES);
    let is_under_way = pool.claims.iter().any(|claim| is_moving(claim));
    if pool.has_no_room_to_replace() {
        let message = "Its limit of nodes equals its replicas, so no replacement can launch.";
        return Some(finding(message.into()).with_fix("Raise limits.nodes by one."));
    }
    if let Some((most, budget)) = allowance.filter(|(most, _)| !is_under_way && pool.disrupted() >= *most) {
        let using = text::count(pool.disrupted(), "node");
        let message = format!(
            "The pool's disruption budget ({budget}) allows {most}, and is used up by {using} NotReady or stuck draining."
        );
        return Some(finding(message).with_fix("Fix or remove those nodes first."));
    }
    let (mut held, mut causes) = (0, BTreeSet::new());
    for claim in misfits {
        let holds =
            pool.holds_on(claim).iter().filter(|it| claim.grace_period.is_none() || !it.yields_to_grace_period());
        let lasting = holds.filter(|hold| !(is_under_way && matches!(hold, Hold::Budget(_))));
        let mut own: Vec<String> = lasting.map(ToString::to_string).collect();
        if !is_under_way {
            own.extend(pods_fit_nowhere(case, pool, claim));
        }
        held += usize::from(!own.is_empty());
        causes.extend(own);
    }
    if held == 0 {
        return None;
    }
    let message = format!("Held, for {held} of {}: {}.", misfits.len(), text::some_of(causes, Listing::InSentence));
    Some(finding(message).with_fix("Karpenter waits for as long as that lasts. Lift it, or move those pods yourself."))
}

fn pods_fit_nowhere(case: &Case<'_>, pool: &Pool, claim: &Claim) -> Option<String> {
    let event = pool.events.value()?.iter().find(|it| it.claim.as_ref() == Some(&claim.name))?;
    let says_so = event.message.to_lowercase().contains("not all pods would schedule");
    if says_so && case.now.duration_since(event.at) < BLOCK_LASTS {
        Some("pods that fit on no other node".into())
    } else {
        None
    }
}
