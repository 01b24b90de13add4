//! A cheap look at the optional rights that keep a cluster in view.

use super::AUTOSCALER_STATUS;
use crate::k8s::client::{Kube, url_encode};
use crate::k8s::error::KubeCause;
use crate::k8s::read::{NODES, PODS};

/// No object has this name, so the watch is empty.
const EMPTY_WATCH: &str = "watch=true&timeoutSeconds=1&fieldSelector=metadata.name%3Dnodedrift-doctor";

impl Kube {
    /// A sentence for each that is denied.
    pub async fn probe_live(&self) -> Vec<String> {
        let status = format!("fieldSelector={}", url_encode(AUTOSCALER_STATUS));
        let (nodes, pods, daemons, autoscaler) = tokio::join!(
            self.read_page(NODES, EMPTY_WATCH),
            self.read_page(PODS, EMPTY_WATCH),
            self.read_page("/apis/apps/v1/daemonsets", "limit=1"),
            self.read_page("/api/v1/configmaps", &status)
        );
        let optional = [
            (nodes, "Without watch on nodes, the dashboard lists them once a minute."),
            (pods, "Without watch on pods, the dashboard lists them once a minute."),
            (
                daemons,
                "Without list on daemonsets, a large pending pod may be said to fit a new node when it does not.",
            ),
            (autoscaler, "Without list on the ConfigMap cluster-autoscaler-status, autoscaler-backoff is skipped."),
        ];
        let denied = optional.into_iter().filter(|(read, _)| matches!(read, Err(it) if it.cause == KubeCause::Denied));
        denied.map(|(_, loss)| loss.to_owned()).collect()
    }
}
