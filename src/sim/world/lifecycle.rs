//! How EKS creates, rolls and deletes a managed group, and judges its health.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Asg, Env, Issue, Nodegroup};
use crate::sim::fleet::Creation;
use crate::sim::kube::Kube;

/// Seconds that a rolling update waits for one node to become Ready, or to drain.
const PATIENCE: f64 = 900.0;

/// A rolling update: one extra node, then each old one drained and replaced in turn.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::sim) struct Roll {
    force: bool,
    gives_up: Duration,
    before: Box<Nodegroup>,
}

impl Roll {
    pub fn start(before: Nodegroup, asg: &mut Asg, force: bool, env: &Env) -> Option<Self> {
        (asg.desired > 0).then(|| {
            (asg.max, asg.desired) = (asg.max + 1, asg.desired + 1);
            Self { force, gives_up: env.after(PATIENCE), before: Box::new(before) }
        })
    }

    /// The outcome, once there is one.
    fn step(&mut self, asg: &mut Asg, kube: Option<&mut Kube>, env: &mut Env) -> Option<Result<(), Issue>> {
        let failed = |code, message| Some(Err(Issue::new(code, message)));
        let not_joined = "Couldn't proceed with upgrade process as new nodes are not joining node group";
        if asg.failing.is_some() || env.behaviour.update_fails {
            return failed("NodeCreationFailure", not_joined);
        }
        let (new, old): (Vec<_>, Vec<_>) =
            asg.instances.iter().filter(|it| it.counts()).partition(|it| it.template == asg.template);
        let Some(next) = old.first().map(|instance| instance.id.clone()) else { return Some(Ok(())) };
        if asg.capacity() < asg.desired
            || !new.iter().all(|it| it.in_service() && !it.jinxed && env.reached(it.ready_at))
        {
            return if env.reached(self.gives_up) { failed("NodeCreationFailure", not_joined) } else { None };
        }
        let drained = kube.is_none_or(|kube| kube.drain(&next, env));
        if !drained && !self.force {
            let message = "Reached max retries while trying to evict pods from nodes in node group";
            return if env.reached(self.gives_up) { failed("PodEvictionFailure", message) } else { None };
        }
        let was_last = old.len() == 1;
        asg.terminate(&next, env);
        self.gives_up = env.after(PATIENCE);
        was_last.then_some(Ok(()))
    }
}

impl Nodegroup {
    /// Returns whether the group still exists.
    pub(super) fn step(&mut self, asgs: &mut BTreeMap<String, Asg>, kube: Option<&mut Kube>, env: &mut Env) -> bool {
        let is_due = self.due.is_some_and(|due| env.reached(due));
        let Some(asg) = asgs.get_mut(&self.asg) else { return !(is_due && self.status == "DELETING") };
        if !env.behaviour.desired_size_lags {
            self.desired = asg.desired;
        }
        self.symptoms = self.symptoms_of(asg, env);
        match self.status.as_str() {
            _ if !is_due => {}
            "CREATING" => self.step_creation(asg, env),
            "UPDATING" => self.step_update(asg, kube, env),
            "DELETING" if asg.is_suspended("Terminate") => {
                let message = "Couldn't terminate instances in ASG as Terminate process is suspended";
                self.end("DELETE_FAILED", Some(Issue::new("AutoScalingGroupInvalidConfiguration", message)), env);
            }
            "DELETING" if !asg.instances.iter().any(|it| it.counts() || it.due.is_some()) => {
                asgs.remove(&self.asg);
                env.changed = true;
                return false;
            }
            _ => {}
        }
        true
    }

    /// The status that EKS reports.
    pub fn shown_status(&self) -> &str {
        if self.status == "ACTIVE" && !self.symptoms.is_empty() { "DEGRADED" } else { &self.status }
    }

    fn end(&mut self, status: &str, issue: Option<Issue>, env: &mut Env) {
        (self.status, self.due, self.modified) = (status.into(), None, env.stamp());
        self.issues.extend(issue);
        env.changed = true;
    }

    fn step_creation(&mut self, asg: &Asg, env: &mut Env) {
        let is_up = asg.capacity() >= asg.desired && asg.instances.iter().all(|it| it.in_service());
        match (env.behaviour.creation, &asg.failing) {
            (Creation::Hangs, _) => {}
            (_, Some((message, _))) => {
                self.end("CREATE_FAILED", Some(Issue::new("AsgInstanceLaunchFailures", message)), env);
            }
            _ if !is_up => {}
            (Creation::Fails, _) => {
                let issue = Issue::new("NodeCreationFailure", "Instances failed to join the kubernetes cluster");
                self.end("CREATE_FAILED", Some(issue), env);
            }
            (Creation::Normal, _) => self.end("ACTIVE", None, env),
        }
    }

    fn step_update(&mut self, asg: &mut Asg, kube: Option<&mut Kube>, env: &mut Env) {
        let Some(outcome) = self.roll.as_mut().map_or(Some(Ok(())), |roll| roll.step(asg, kube, env)) else { return };
        if let Some(Roll { before, .. }) = self.roll.take() {
            if outcome.is_err() && env.behaviour.failed_update_reverts {
                (self.template, self.version, self.release) = (before.template, before.version, before.release);
                (self.copy, asg.template) = (before.copy.clone(), before.copy);
            }
            (asg.max, asg.desired) = (asg.max.saturating_sub(1), asg.desired.saturating_sub(1));
            // A failed roll gives up its newest node, where a plain scale-in would take the oldest.
            let extra = asg.instances.iter().rfind(|it| it.counts()).filter(|_| asg.capacity() > asg.desired);
            if let Some(id) = extra.map(|instance| instance.id.clone()) {
                asg.terminate(&id, env);
            }
        }
        if let Some(update) = self.updates.last_mut() {
            update.finish(outcome.err());
        }
        self.end("ACTIVE", None, env);
    }

    fn symptoms_of(&self, asg: &Asg, env: &Env) -> Vec<Issue> {
        let mut symptoms = Vec::new();
        if asg.template != self.copy {
            let message = "The Amazon EC2 Launch Template version is not the one that Amazon EKS expects";
            symptoms.push(Issue::new("Ec2LaunchTemplateVersionMismatch", message));
        }
        if env.behaviour.override_edit_degrades && asg.types() != self.types {
            let message = "The Amazon AutoScalingGroup has instance types which are not expected by Amazon EKS";
            symptoms.push(Issue::new("AutoScalingGroupInvalidConfiguration", message));
        }
        if let Some((message, _)) = asg.failing.as_ref().filter(|_| env.behaviour.launch_failure_degrades) {
            symptoms.push(Issue::new("AsgInstanceLaunchFailures", message));
        }
        symptoms
    }
}
