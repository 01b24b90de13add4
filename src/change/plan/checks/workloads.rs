//! Warnings about what runs on the nodes that go: what cannot move, needs a consent, or is down meanwhile.

use std::collections::HashMap;

use super::{CheckCode, Checks, Status, unread};
use crate::change::plan::{Facts, Plan, sizing};
use crate::fleet::{Instance, InstanceId};
use crate::journal::{Need, Route, Work};
use crate::k8s::{ClusterView, EvictionConsent, Loss, NodeSummary};

impl Plan {
    /// What the drain will stop at unless the operator consents, in the order of the consents.
    pub fn losses(&self) -> Vec<Loss> {
        if !self.work.drains() {
            return Vec::new();
        }
        self.facts.view().unwrap_or(&ClusterView::default()).losses(&self.leaving(), EvictionConsent::default())
    }

    /// The consents that can be given with the confirmation.
    pub fn needs(&self) -> Vec<Need> {
        let mut needs: Vec<Need> = self.losses().iter().map(|loss| loss.need).collect();
        needs.dedup();
        let has_unseen = || self.facts.view().is_some_and(|view| unseen(self, view, &self.leaving()).is_some());
        if matches!(self.route, Route::Scale | Route::Node) && self.work.drains() && has_unseen() {
            needs.push(Need::AssumeDrained);
        }
        needs
    }

    /// The instances that the plan is about.
    pub fn leaving(&self) -> Vec<Instance> {
        let all = self.group.asg().into_iter().flat_map(|asg| &asg.instances);
        let chosen: &[InstanceId] = match &self.work {
            Work::Roll { instances, .. } => instances,
            Work::Scale(scaling) => &scaling.instances,
            Work::Node(work) => std::slice::from_ref(&work.instance),
            _ => return all.cloned().collect(),
        };
        all.filter(|instance| chosen.contains(&instance.id)).cloned().collect()
    }

    /// Their nodes, where the cluster has been read.
    pub fn leaving_nodes(&self) -> HashMap<InstanceId, NodeSummary> {
        self.facts.view().map(|view| view.summaries(&self.leaving())).unwrap_or_default()
    }
}

pub(super) fn check(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    match facts.view() {
        Some(view) => {
            let leaving = plan.leaving();
            pinned_pods(checks, plan, view, &leaving);
            disruption(checks, plan, view, &leaving);
            if plan.route != Route::Template {
                check_own_drain(checks, plan, view, &leaving);
            }
        }
        None => unreachable(checks, plan, facts),
    }
    pod_choices(checks, plan, facts);
}

pub(super) fn pod_choices(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    for loss in plan.losses() {
        checks.judge(
            CheckCode::PodChoices,
            Some(format!("{loss}. The drain waits for your choice ({})", loss.need.flag())),
        );
    }
    if facts.view().is_some() && plan.route != Route::Template {
        checks.pass_unless_raised(CheckCode::PodChoices);
    }
}

fn unreachable(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    let why = match &facts.cluster {
        Some(Err(why)) => why.clone(),
        _ => unread(None),
    };
    let (code, lead) = match plan.route {
        Route::Roll => (CheckCode::CannotDrain, "a roll must drain each node"),
        Route::Template => (CheckCode::Disruption, "cannot look for pods that would hold EKS's update up"),
        _ => (CheckCode::PinnedPods, "cannot drain the old group from here, or look for pods that select it by name"),
    };
    checks.add(code, Status::Unknown, format!("{lead}: {why}"));
}

/// What cannot move to a new node of the list's types.
pub(super) fn pinned_pods(checks: &mut Checks, plan: &Plan, view: &ClusterView, leaving: &[Instance]) {
    let specs: Vec<_> = plan.after.iter().filter_map(|it| Some((it, plan.facts.catalogue.specs.get(it)?))).collect();
    let pinned = [
        plan.new_name().and_then(|name| view.selecting_by_name(leaving, name)),
        view.selecting_by_type(leaving, &plan.after),
        view.too_large(leaving, &specs),
        view.local_volumes(leaving),
    ];
    judge_all(checks, CheckCode::PinnedPods, pinned);
}

pub(super) fn disruption(checks: &mut Checks, plan: &Plan, view: &ClusterView, leaving: &[Instance]) {
    let mut disruption = Vec::from(by_any_drain(view, leaving));
    if plan.route != Route::Template {
        disruption.extend(by_own_drain(view, leaving));
        disruption.extend([enlarged(plan), unseen(plan, view, leaving)]);
    }
    judge_all(checks, CheckCode::Disruption, disruption);
}

/// As [`disruption`], for nodes of no ASG.
pub(super) fn disruption_of_nodes(checks: &mut Checks, view: &ClusterView, leaving: &[Instance]) {
    judge_all(
        checks,
        CheckCode::Disruption,
        by_any_drain(view, leaving).into_iter().chain(by_own_drain(view, leaving)),
    );
}

fn by_any_drain(view: &ClusterView, leaving: &[Instance]) -> [Option<String>; 4] {
    [
        view.overlapping_budgets(leaving),
        view.exhausted_budgets(leaving),
        view.tolerating_every_taint(leaving),
        view.single_replicas(leaving),
    ]
}

fn by_own_drain(view: &ClusterView, leaving: &[Instance]) -> [Option<String>; 2] {
    [view.running_jobs(leaving), view.spreading_over_hosts(leaving)]
}

fn check_own_drain(checks: &mut Checks, plan: &Plan, view: &ClusterView, leaving: &[Instance]) {
    if let (Route::Roll, Some(asg)) = (plan.route, plan.group.asg()) {
        super::leaving::right_cluster(checks, view, asg);
    }
    checks.judge(CheckCode::ZonalVolumes, view.zonal_volumes(leaving));
}

fn unseen(plan: &Plan, view: &ClusterView, leaving: &[Instance]) -> Option<String> {
    let unknown = view.remains(leaving).unknown;
    if unknown.is_empty() {
        return None;
    }
    let unseen = format!("no node in this cluster for {}, so it cannot be seen to be drained", unknown.join(", "));
    if matches!(plan.route, Route::Scale | Route::Node) {
        return Some(format!("{unseen}. The drain waits for your choice ({})", Need::AssumeDrained.flag()));
    }
    Some(unseen)
}

/// Why a clone has more nodes than its types' sizes call for.
fn enlarged(plan: &Plan) -> Option<String> {
    let (nodes, new) = (plan.replacement()?.nodes, plan.new_name()?);
    let by_size = sizing::converted_sizes(&plan.group, &plan.after, &plan.facts.catalogue).desired;
    if nodes <= by_size {
        return None;
    }
    Some(format!(
        "{new} gets {nodes} nodes rather than {by_size}, since anti-affinity or host ports keep {nodes} pods apart"
    ))
}

/// A warning for each problem, or one pass.
fn judge_all(checks: &mut Checks, code: CheckCode, problems: impl IntoIterator<Item = Option<String>>) {
    for problem in problems.into_iter().flatten() {
        checks.judge(code, Some(problem));
    }
    checks.pass_unless_raised(code);
}
