//! Paged lists, converted page by page so that a big cluster is never in memory whole.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ListMeta, ObjectMeta};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::{Call, Kube, url_encode};
use super::convert;
use super::decide::Replicas;
use super::error::{KubeCause, KubeError};
use super::view::{ClusterView, Node, Volumes};
use super::workload::Workload;

pub(super) const NODES: &str = "/api/v1/nodes";
pub(super) const PODS: &str = "/api/v1/pods";
pub(super) const BUDGETS: &str = "/apis/policy/v1/poddisruptionbudgets";
pub(super) const VOLUMES: &str = "/api/v1/persistentvolumes";
const PAGE_SIZE: usize = 500;
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// Both fields are required, so that some other server's `{}` never reads as an empty cluster.
#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Vec<T>,
}

/// A ReplicaSet or a StatefulSet.
#[derive(Deserialize)]
struct Controller {
    metadata: ObjectMeta,
    spec: Scale,
}

#[derive(Deserialize)]
struct Scale {
    replicas: usize,
}

impl Kube {
    /// Fails unless every node and pod was read. Budgets and volumes that may not be read are unknown.
    pub async fn view(&self) -> Result<ClusterView, KubeError> {
        let (nodes, pods, budgets) =
            tokio::join!(self.nodes(), self.list(PODS, convert::pod), self.list(BUDGETS, convert::budget));
        let (nodes, pods) = (nodes?, pods?);
        if let Err(error) = &budgets
            && error.is_transient()
        {
            return Err(error.clone());
        }
        let volumes =
            if pods.iter().any(|pod| !pod.claims.is_empty()) { self.volumes().await? } else { Some(Volumes::new()) };
        let view =
            ClusterView { nodes, pods, budgets: budgets.ok(), volumes, read_at: Timestamp::now(), is_copy: false };
        if let Some(watched) = &self.watched {
            watched.note_list(&view);
        }
        Ok(view)
    }

    /// Unread volumes need a consent, which a passing failure must not ask for.
    async fn volumes(&self) -> Result<Option<Volumes>, KubeError> {
        match self.list(VOLUMES, convert::volume).await {
            Ok(volumes) => Ok(Some(volumes.into_iter().collect())),
            Err(error) if error.is_transient() => Err(error),
            Err(_) => Ok(None),
        }
    }

    pub(super) async fn nodes(&self) -> Result<Vec<Node>, KubeError> {
        self.list(NODES, |node| Some(convert::node(node))).await
    }

    /// By a list, since the least role has no right to `get`.
    pub(super) async fn node(&self, name: &str) -> Result<Option<Node>, KubeError> {
        let fields = format!("metadata.name={name}");
        let nodes = self.list_where(NODES, Some(&fields), |node| Some(convert::node(node))).await?;
        Ok(nodes.into_iter().find(|node| node.name == name))
    }

    /// What each workload's controller wants now: 0 if it was deleted. Those that cannot be read are left out.
    pub(super) async fn replicas(&self, workloads: &BTreeSet<Workload>) -> Replicas {
        let mut replicas = Replicas::new();
        let mut listed = HashMap::new();
        for workload in workloads {
            let (kind, resource) = match workload.kind.as_str() {
                "Deployment" | "Rollout" | "ReplicaSet" => ("ReplicaSet", "replicasets"),
                "StatefulSet" => ("StatefulSet", "statefulsets"),
                _ => continue,
            };
            let path = format!("/apis/apps/v1/namespaces/{}/{resource}", url_encode(&workload.namespace));
            if !listed.contains_key(&path) {
                let convert = |Controller { metadata, spec }| {
                    let labels = metadata.labels.unwrap_or_default();
                    Some((Workload::new(&workload.namespace, kind, &metadata.name?, &labels), spec.replicas))
                };
                listed.insert(path.clone(), self.list(&path, convert).await);
            }
            let Ok(controllers) = &listed[&path] else { continue };
            let counts: Vec<usize> =
                controllers.iter().filter(|(it, _)| it == workload).map(|(_, count)| *count).collect();
            // Other API groups have a kind called StatefulSet too, so one that is not in this list may still exist.
            if counts.is_empty() && kind == "StatefulSet" {
                continue;
            }
            replicas.insert(workload.clone(), counts.iter().sum());
        }
        replicas
    }

    pub(super) async fn list<T: DeserializeOwned, R>(
        &self,
        path: &str,
        convert: impl Fn(T) -> Option<R>,
    ) -> Result<Vec<R>, KubeError> {
        self.list_where(path, None, convert).await
    }

    /// `fields` is a field selector.
    async fn list_where<T: DeserializeOwned, R>(
        &self,
        path: &str,
        fields: Option<&str>,
        convert: impl Fn(T) -> Option<R>,
    ) -> Result<Vec<R>, KubeError> {
        let mut first_page = format!("limit={PAGE_SIZE}");
        if let Some(fields) = fields {
            first_page += &format!("&fieldSelector={}", url_encode(fields));
        }
        let (mut all, mut query) = (Vec::new(), first_page.clone());
        loop {
            let body = self.read_page(path, &query).await?;
            let page: Page<T> = serde_json::from_str(&body).map_err(|error| {
                KubeError::new(KubeCause::Refused, format!("the answer to {path} is not a Kubernetes list: {error}"))
            })?;
            all.extend(page.items.into_iter().filter_map(&convert));
            match page.metadata.continue_ {
                Some(token) if !token.is_empty() => query = format!("{first_page}&continue={}", url_encode(&token)),
                _ => return Ok(all),
            }
        }
    }

    pub(super) async fn read_page(&self, path: &str, query: &str) -> Result<String, KubeError> {
        let action = format!("list {}", path.rsplit('/').next().unwrap_or(path));
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let answer = self.send(Call::get(format!("{path}?{query}"))).await?;
            match (answer.map_err(|status| KubeError::from_status(&action, &status)), delays.next()) {
                (Err(error), Some(delay)) if error.cause == KubeCause::Busy => tokio::time::sleep(delay).await,
                (result, _) => return result,
            }
        }
    }
}
