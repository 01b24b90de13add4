//! Pods that tolerate every taint, which nothing keeps off a drained node.
//!
//! The scheduler prefers the emptiest node, so they are evicted first, while that is a new one. Each is evicted once:
//! a successor that lands on an old node stays there.

use std::collections::{BTreeSet, HashMap};

use super::choices::EvictionConsent;
use super::node_state::{CORDON_TAINT, our_taint};
use super::selector::Taint;
use super::status::Obstacle;
use super::view::{ClusterView, Node, Pod};

impl Pod {
    /// A Job that is left to finish does not count, since it is not evicted.
    pub fn ignores_cordon(&self) -> bool {
        if self.workload.is_none() || self.should_finish() {
            return false;
        }
        let cordon = Taint { key: CORDON_TAINT.into(), effect: "NoSchedule".into(), ..Taint::default() };
        !cordon.repels(&self.tolerations) && !our_taint().repels(&self.tolerations)
    }

    /// Whether it landed on the node after the node's tolerating pods were recorded.
    fn stays_on(&self, node: &Node) -> bool {
        let Some(records) = &node.drain_state.tolerating else { return false };
        !self.terminating && self.ignores_cordon() && !records.iter().any(|record| record.pods.contains(&self.uid))
    }
}

impl ClusterView {
    pub(super) fn pods_to_evict(&self, nodes: &[&Node]) -> Vec<&Pod> {
        self.split_by_staying(nodes).1
    }

    /// Why the nodes cannot go with the pods that stay on them, if they cannot.
    pub(super) fn stranded(&self, nodes: &[&Node], choices: EvictionConsent) -> Option<Obstacle> {
        let (staying, _) = self.split_by_staying(nodes);
        if !staying.is_empty() && !choices.stop_with_node {
            return Some(Obstacle::Tolerating(
                staying.iter().map(|pod| pod.workload_or_name()).collect::<BTreeSet<_>>(),
            ));
        }
        // The consent reaches neither to all of several replicas, nor past a PodDisruptionBudget, seen or not.
        let counts = self.pod_counts();
        let is_with_all_others = |pod: &Pod| {
            let serving = pod.workload.as_ref().and_then(|it| counts.get(it)).map_or(0, |counts| counts.serving);
            serving > 1 && staying.iter().filter(|it| it.ready && it.workload == pod.workload).count() == serving
        };
        if let Some(pod) = staying.iter().find(|pod| pod.ready && (self.budgets.is_none() || is_with_all_others(pod))) {
            return Some(Obstacle::Returned { node: pod.node_name().into(), pod: pod.to_string() });
        }
        for budget in self.budgets.iter().flatten() {
            let mut covered = staying.iter().filter(|pod| pod.ready && budget.covers(pod));
            if let Some(pod) = covered.nth(usize::try_from(budget.disruptions_allowed).unwrap_or(0)) {
                let (node, budget) = (pod.node_name().into(), format!("{}/{}", budget.namespace, budget.name));
                return Some(Obstacle::Blocked {
                    node,
                    pod: pod.to_string(),
                    budget: Some(budget),
                    message: String::new(),
                    was_cut_off: false,
                });
            }
        }
        None
    }

    fn split_by_staying(&self, nodes: &[&Node]) -> (Vec<&Pod>, Vec<&Pod>) {
        let by_name: HashMap<&str, &Node> = nodes.iter().map(|node| (node.name.as_str(), *node)).collect();
        self.pods_to_move(nodes)
            .into_iter()
            .partition(|pod| by_name.get(pod.node_name()).is_some_and(|node| pod.stays_on(node)))
    }
}
