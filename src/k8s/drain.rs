//! The writes: one pass of a drain, and tainting or restoring nodes.

use futures::{StreamExt, stream};
use http::Method;
use kube::core::Status;
use serde_json::json;

use super::client::{Call, Kube, url_encode};
use super::decide::{Decision, Drain, Replicas};
use super::error::{KubeCause, KubeError};
use super::node_state::NodeEdit;
use super::status::{DrainStatus, Obstacle};
use super::view::{ClusterView, Node, Pod};
use crate::fleet::Instance;
use crate::journal::Permit;

/// Reads of the cluster in one call: enough to look at the watched copy, to close the nodes or finish a batch, and
/// then to cordon, record and evict the next.
const MAX_READS: usize = 6;
const WRITES_AT_ONCE: usize = 8;

enum Eviction {
    Accepted,
    AlreadyGone,
    Refused(Obstacle),
}

impl Kube {
    /// Reads the cluster and does all that can be done now without waiting.
    pub async fn drain(&self, permit: &Permit, drain: &Drain<'_>) -> Result<DrainStatus, KubeError> {
        let mut status = DrainStatus::default();
        let mut must_list = false;
        for _ in 0..MAX_READS {
            let view = if must_list { self.view().await? } else { self.recent_view().await? };
            view.nodes_of(drain.from).iter().try_for_each(|node| node.check_drain_state())?;
            let mut decision = view.decide(drain, &Replicas::new());
            if !decision.to_look_up.is_empty() {
                decision = view.decide(drain, &self.replicas(&decision.to_look_up).await);
            }
            if view.is_copy && !self.may_rest_on_copy(&decision) {
                must_list = true;
                continue;
            }
            let excludes = |(node, edit): &(&Node, NodeEdit)| *edit == NodeEdit::MarkDrained && !node.is_excluded();
            let excluded_a_node = status.excluded_a_node || decision.edits.iter().any(excludes);
            status = DrainStatus { excluded_a_node, ..decision.status };
            if decision.edits.is_empty() {
                self.evict_all(permit, &view, &decision.evictions, &mut status).await?;
                break;
            }
            must_list = !self.edit_all(permit, &decision.edits).await? || !self.copy_shows(&decision.edits).await;
        }
        Ok(status)
    }

    fn may_rest_on_copy(&self, decision: &Decision) -> bool {
        let has_just_heard = self.watched.as_ref().is_some_and(|watched| watched.has_just_heard());
        // A copy may lack a node that has just joined.
        if decision.status.waiting.iter().any(|it| matches!(it, Obstacle::Unknown(_))) {
            return false;
        }
        let only_waits = decision.edits.is_empty() && decision.evictions.is_empty();
        only_waits || (has_just_heard && !decision.edits.iter().any(|(_, edit)| edit.records_pods()))
    }

    /// Keeps new pods off these nodes and takes them out of spreads over hostname, without checking that their pods
    /// fit elsewhere. [`Kube::drain`] does both for its own nodes.
    pub async fn taint(&self, permit: &Permit, instances: &[Instance]) -> Result<(), KubeError> {
        self.edit_instances(permit, instances, NodeEdit::Taint).await?;
        let view = self.view().await?;
        let blocking = view.blocking_spread(&view.nodes_of(instances));
        let is_blocking = |it: &&Instance| blocking.iter().any(|node| node.instance_id.as_deref() == Some(&*it.id));
        let blocking: Vec<Instance> = instances.iter().filter(is_blocking).cloned().collect();
        if blocking.is_empty() {
            return Ok(());
        }
        self.edit_instances(permit, &blocking, NodeEdit::RemoveHostname).await
    }

    /// Removes our taint, cordon, label and annotations. What others set stays.
    pub async fn restore(&self, permit: &Permit, instances: &[Instance]) -> Result<(), KubeError> {
        self.edit_instances(permit, instances, NodeEdit::Restore).await
    }

    pub async fn cordon(&self, permit: &Permit, instances: &[Instance]) -> Result<(), KubeError> {
        self.edit_instances(permit, instances, NodeEdit::PlainCordon).await
    }

    /// As [`Kube::restore`], but it also removes a cordon that someone else set.
    pub async fn uncordon(&self, permit: &Permit, instances: &[Instance]) -> Result<(), KubeError> {
        self.edit_instances(permit, instances, NodeEdit::Uncordon).await
    }

    async fn edit_instances(&self, permit: &Permit, instances: &[Instance], edit: NodeEdit) -> Result<(), KubeError> {
        for _ in 0..MAX_READS {
            let view = ClusterView { nodes: self.nodes().await?, ..ClusterView::default() };
            let nodes = view.nodes_of(instances);
            nodes.iter().try_for_each(|node| node.check_drain_state())?;
            let edits: Vec<_> = nodes.into_iter().map(|node| (node, edit.clone())).collect();
            if self.edit_all(permit, &edits).await? {
                return Ok(());
            }
        }
        Err(KubeError::new(KubeCause::Outdated, "the nodes kept changing while they were being marked"))
    }

    /// False when a node had changed since it was read, and so was left alone.
    async fn edit_all(&self, permit: &Permit, edits: &[(&Node, NodeEdit)]) -> Result<bool, KubeError> {
        let calls = Vec::from_iter(edits.iter().map(|(node, edit)| self.edit_node(permit, node, edit)));
        let answers: Vec<_> = stream::iter(calls).buffered(WRITES_AT_ONCE).collect().await;
        let mut complete = true;
        for answer in answers {
            complete &= answer?;
        }
        Ok(complete)
    }

    /// Kubernetes answers each cordon with a taint, so the next patch often conflicts. Reading that one node again
    /// spares a list of the whole cluster.
    async fn edit_node(&self, permit: &Permit, node: &Node, edit: &NodeEdit) -> Result<bool, KubeError> {
        if self.patch_node(permit, node, edit).await? {
            return Ok(true);
        }
        match self.node(&node.name).await? {
            Some(fresh) if fresh.is_same_for_a_drain(node) => self.patch_node(permit, &fresh, edit).await,
            _ => Ok(false),
        }
    }

    /// False on a conflict.
    async fn patch_node(&self, _: &Permit, node: &Node, edit: &NodeEdit) -> Result<bool, KubeError> {
        let Some(patch) = node.patch(edit) else { return Ok(true) };
        if let Some(watched) = &self.watched {
            watched.note_edit(node, edit);
        }
        let path = format!("/api/v1/nodes/{}", url_encode(&node.name));
        let Err(status) = self.send(Call::write(Method::PATCH, path, patch)).await? else { return Ok(true) };
        match KubeError::from_status("patch nodes", &status) {
            error if error.cause == KubeCause::Outdated => Ok(false),
            error => Err(error),
        }
    }

    async fn evict_all(
        &self,
        permit: &Permit,
        view: &ClusterView,
        pods: &[&Pod],
        status: &mut DrainStatus,
    ) -> Result<(), KubeError> {
        // One at a time: evictions under one budget conflict with each other in the API server.
        for pod in pods {
            match self.evict(permit, view, pod).await? {
                Eviction::Accepted => {
                    status.evicted.push(pod.to_string());
                    status.waiting.push(Obstacle::Terminating { node: pod.node_name().into(), pod: pod.to_string() });
                }
                Eviction::AlreadyGone => {}
                Eviction::Refused(wait) => status.waiting.push(wait),
            }
        }
        status.waiting.sort_by_key(Obstacle::rank);
        Ok(())
    }

    async fn evict(&self, _: &Permit, view: &ClusterView, pod: &Pod) -> Result<Eviction, KubeError> {
        let path = format!("/api/v1/namespaces/{}/pods/{}/eviction", url_encode(&pod.namespace), url_encode(&pod.name));
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": { "namespace": pod.namespace, "name": pod.name },
            // A StatefulSet's next pod has the same name, and may be on a new node by now.
            "deleteOptions": { "preconditions": { "uid": pod.uid } },
        });
        if let Some(watched) = &self.watched {
            watched.note_eviction(pod);
        }
        let Err(status) = self.send(Call::write(Method::POST, path, eviction)).await? else {
            return Ok(Eviction::Accepted);
        };
        if matches!(status.code, 404 | 409) {
            return Ok(Eviction::AlreadyGone);
        }
        if let (Some(watched), 400..500) = (&self.watched, status.code) {
            watched.note_refusal(pod);
        }
        let mentions = |words: &str| status.message.contains(words);
        let budget = if mentions("isruption budget") || mentions("DisruptionBudget") {
            blocking_budget(view, pod, &status)
        } else if status.code == 429 || mentions("webhook") || mentions("being terminated") {
            None
        } else {
            return Err(KubeError::from_status("evict pods", &status));
        };
        let (node, message) = (pod.node_name().into(), status.message.clone());
        let was_cut_off = view.budgets_of(pod).any(|budget| budget.disrupted.contains(&pod.name));
        Ok(Eviction::Refused(Obstacle::Blocked { node, pod: pod.to_string(), budget, message, was_cut_off }))
    }
}

/// The budget that refused an eviction. If the view does not show it, the refusal names it:
/// "The disruption budget NAME needs 2 healthy pods and has 2 currently".
fn blocking_budget(view: &ClusterView, pod: &Pod, status: &Status) -> Option<String> {
    let mut names: Vec<&str> = view.budgets_of(pod).map(|budget| budget.name.as_str()).collect();
    if names.is_empty() {
        let causes = status.details.iter().flat_map(|details| &details.causes);
        names.extend(causes.filter_map(|it| it.message.strip_prefix("The disruption budget ")?.split(' ').next()));
    }
    if names.is_empty() {
        return None;
    }
    let overlap = if names.len() > 1 { " (Kubernetes evicts no pod that has several)" } else { "" };
    Some(format!("{}/{}{overlap}", pod.namespace, names.join(" and ")))
}
