//! The writes: a drain's step, and marks on nodes.

use futures::{StreamExt, stream};
use http::Method;
use kube::core::Status;
use serde_json::json;

use super::client::{Call, Kube, segment};
use super::decide::{Drain, Replicas};
use super::error::{KubeCause, KubeError};
use super::marks::Edit;
use super::progress::{Progress, Wait};
use super::view::{ClusterView, Node, Pod};
use crate::change::Permit;
use crate::fleet::Instance;

/// Enough to finish a batch, then taint, cordon, note and evict the next.
const ROUNDS: usize = 5;
const WRITES_AT_ONCE: usize = 8;

enum Eviction {
    Accepted,
    AlreadyGone,
    Refused(Wait),
}

impl Kube {
    /// Reads the cluster and does all that can be done now without waiting.
    pub async fn drain(&self, permit: &Permit, drain: &Drain<'_>) -> Result<Progress, KubeError> {
        let mut progress = Progress::default();
        for _ in 0..ROUNDS {
            let view = self.view().await?;
            view.nodes_of(drain.from).iter().try_for_each(|node| node.check_notes())?;
            let mut next = view.next(drain, &Replicas::new());
            if !next.stalled.is_empty() {
                next = view.next(drain, &self.replicas(&next.stalled).await);
            }
            progress = next.progress;
            if next.edits.is_empty() {
                self.evict_all(permit, &view, &next.evictions, &mut progress).await?;
                break;
            }
            self.edit_all(permit, &next.edits).await?;
        }
        Ok(progress)
    }

    /// Keeps new pods off these nodes, with no check of room. [`Kube::drain`] taints its own nodes by itself.
    pub async fn taint(&self, permit: &Permit, instances: &[Instance]) -> Result<(), KubeError> {
        self.mark(permit, instances, Edit::Taint).await
    }

    /// Removes our taint, cordon, label and notes. What others set stays.
    pub async fn restore(&self, permit: &Permit, instances: &[Instance]) -> Result<(), KubeError> {
        self.mark(permit, instances, Edit::Restore).await
    }

    async fn mark(&self, permit: &Permit, instances: &[Instance], edit: Edit) -> Result<(), KubeError> {
        for _ in 0..ROUNDS {
            let view = ClusterView { nodes: self.nodes().await?, ..ClusterView::default() };
            let nodes = view.nodes_of(instances);
            nodes.iter().try_for_each(|node| node.check_notes())?;
            let edits: Vec<_> = nodes.into_iter().map(|node| (node, edit.clone())).collect();
            if self.edit_all(permit, &edits).await? {
                return Ok(());
            }
        }
        Err(KubeError::new(KubeCause::Outdated, "the nodes kept changing while they were being marked"))
    }

    /// False when a node had changed since it was read, and so was left alone.
    async fn edit_all(&self, _: &Permit, edits: &[(&Node, Edit)]) -> Result<bool, KubeError> {
        let mut patches = Vec::new();
        for (node, edit) in edits {
            let Some(patch) = node.patch(edit) else { continue };
            let path = format!("/api/v1/nodes/{}", segment(&node.name));
            patches.push(self.send(Call::write(Method::PATCH, path, patch)));
        }
        let answers: Vec<_> = stream::iter(patches).buffered(WRITES_AT_ONCE).collect().await;
        let mut complete = true;
        for answer in answers {
            match answer?.map_err(|status| KubeError::from_status("patch nodes", &status)) {
                Ok(_) => {}
                Err(error) if error.cause == KubeCause::Outdated => complete = false,
                Err(error) => return Err(error),
            }
        }
        Ok(complete)
    }

    async fn evict_all(
        &self,
        permit: &Permit,
        view: &ClusterView,
        pods: &[&Pod],
        progress: &mut Progress,
    ) -> Result<(), KubeError> {
        let (mut refused, mut leaving) = (Vec::new(), Vec::new());
        // One at a time: evictions under one budget conflict with each other in the API server.
        for pod in pods {
            match self.evict(permit, view, pod).await? {
                Eviction::Accepted => {
                    progress.evicted.push(pod.to_string());
                    leaving.push(Wait::Terminating { node: pod.node_name().into(), pod: pod.to_string() });
                }
                Eviction::AlreadyGone => {}
                Eviction::Refused(wait) => refused.push(wait),
            }
        }
        progress.waiting.splice(..0, refused);
        progress.waiting.extend(leaving);
        Ok(())
    }

    async fn evict(&self, _: &Permit, view: &ClusterView, pod: &Pod) -> Result<Eviction, KubeError> {
        let path = format!("/api/v1/namespaces/{}/pods/{}/eviction", segment(&pod.namespace), segment(&pod.name));
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": { "namespace": pod.namespace, "name": pod.name },
            // A StatefulSet's next pod has the same name, and may be on a new node by now.
            "deleteOptions": { "preconditions": { "uid": pod.uid } },
        });
        let Err(status) = self.send(Call::write(Method::POST, path, eviction)).await? else {
            return Ok(Eviction::Accepted);
        };
        let said = |words: &str| status.message.contains(words);
        let by_budget = said("isruption budget") || said("DisruptionBudget");
        match status.code {
            404 | 409 => Ok(Eviction::AlreadyGone),
            code if by_budget || code == 429 || said("webhook") || said("being terminated") => {
                Ok(Eviction::Refused(Wait::Blocked {
                    node: pod.node_name().into(),
                    pod: pod.to_string(),
                    budget: by_budget.then(|| budget_behind(view, pod, &status)).flatten(),
                    message: status.message.clone(),
                }))
            }
            _ => Err(KubeError::from_status("evict pods", &status)),
        }
    }
}

/// From the view, or else from the refusal: "The disruption budget NAME needs 2 healthy pods and has 2 currently".
fn budget_behind(view: &ClusterView, pod: &Pod, status: &Status) -> Option<String> {
    let mut names: Vec<&str> = view.budgets_of(pod).map(|budget| budget.name.as_str()).collect();
    if names.is_empty() {
        let causes = status.details.iter().flat_map(|details| &details.causes);
        names.extend(causes.filter_map(|it| it.message.strip_prefix("The disruption budget ")?.split(' ').next()));
    }
    let overlap = if names.len() > 1 { " (Kubernetes evicts no pod that has several)" } else { "" };
    (!names.is_empty()).then(|| format!("{}/{}{overlap}", pod.namespace, names.join(" and ")))
}
