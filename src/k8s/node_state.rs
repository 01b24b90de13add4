//! A drain's state on each node: the taint, cordon and label, and the annotations that let it be resumed or undone.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{KubeCause, KubeError};
use super::selector::Taint;
use super::view::{HOSTNAME_LABEL, Node};
use super::workload::Workload;
use crate::fleet::Tags;

/// Set with the value `true` and the effect `NoSchedule`. A taint put on a whole group through EKS should match.
pub const TAINT_KEY: &str = "nodedrift/retiring";
/// What Kubernetes puts on a node soon after it is cordoned.
pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
/// What Cluster Autoscaler and Karpenter put on a node that they are emptying.
pub const DRAIN_TAINTS: [&str; 3] =
    ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];
/// The label that takes a node out of load balancers.
pub const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
/// The annotation that lists the [`Mark`]s that we set on a node.
pub const MARKS: &str = "nodedrift/marks";
/// The annotation that lists a node's [`MovingWorkload`]s, from its cordon until they are ready elsewhere.
pub const MOVING: &str = "nodedrift/moving";
/// The annotation that lists the workloads whose pods a cordon would not keep off. It is emptied once they have moved.
pub const TOLERATING: &str = "nodedrift/tolerating";
/// The annotation that keeps a hostname label that we took off. It is plain, so that kubectl can put the label back.
pub const HOSTNAME: &str = "nodedrift/hostname-v1";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Taint,
    Cordon,
    Exclusion,
}

/// A workload as it stood before any of its pods was evicted from the node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MovingWorkload {
    pub workload: Workload,
    /// How many of its pods must serve again, cluster-wide.
    pub ready: usize,
    /// How many more were on their way.
    #[serde(default)]
    pub starting: usize,
    /// The UIDs of its pods on the node. Any other pod of it there is a replacement that ignored the cordon.
    pub pods: Vec<String>,
}

/// Our annotations on a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DrainState {
    /// The marks that we set, and so may remove.
    pub marks: BTreeSet<Mark>,
    pub moving: Option<Vec<MovingWorkload>>,
    pub tolerating: Option<Vec<MovingWorkload>>,
    pub hostname: Option<String>,
    /// An annotation that is damaged or from a newer version. Such a node is never written to.
    pub unreadable: Option<&'static str>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    items: T,
}

impl DrainState {
    pub fn read(annotations: &Tags) -> Self {
        Self::try_read(annotations).unwrap_or_else(|key| Self { unreadable: Some(key), ..Self::default() })
    }

    fn try_read(annotations: &Tags) -> Result<Self, &'static str> {
        Ok(Self {
            marks: read_annotation(annotations, MARKS)?.unwrap_or_default(),
            moving: read_annotation(annotations, MOVING)?,
            tolerating: read_annotation(annotations, TOLERATING)?,
            hostname: annotations.get(HOSTNAME).cloned(),
            unreadable: None,
        })
    }

    pub fn tolerating_workloads(&self) -> &[MovingWorkload] {
        self.tolerating.as_deref().unwrap_or_default()
    }

    pub fn moving_workloads(&self) -> &[MovingWorkload] {
        self.moving.as_deref().unwrap_or_default()
    }
}

/// `None` when the node has no such annotation. The error is the key.
fn read_annotation<T: DeserializeOwned>(annotations: &Tags, key: &'static str) -> Result<Option<T>, &'static str> {
    let Some(text) = annotations.get(key) else { return Ok(None) };
    match serde_json::from_str::<Versioned<T>>(text) {
        Ok(Versioned { version: VERSION, items }) => Ok(Some(items)),
        _ => Err(key),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeEdit {
    Taint,
    /// Taints the node, and records the workloads on it that tolerate this.
    TaintAndRecord(Vec<MovingWorkload>),
    RemoveHostname,
    /// Cordons the node and records the workloads that are about to leave it.
    Cordon(Vec<MovingWorkload>),
    /// Takes the drained node out of load balancers.
    MarkDrained,
    Restore,
    /// Cordons the node as kubectl does. It leaves no mark of ours, so that no abort takes it off.
    PlainCordon,
    /// Restores the node, and takes off a cordon whoever set it.
    Uncordon,
}

impl NodeEdit {
    /// Whether it names the pods that are to be evicted. One that it misses would be taken for a pod that came back.
    pub fn records_pods(&self) -> bool {
        match self {
            Self::TaintAndRecord(_) => true,
            Self::Cordon(moving) => moving.iter().any(|record| !record.pods.is_empty()),
            _ => false,
        }
    }
}

impl Node {
    pub fn is_tainted(&self) -> bool {
        self.taints.iter().any(|taint| taint.key == TAINT_KEY)
    }

    pub fn is_emptied_by_an_autoscaler(&self) -> bool {
        self.taints.iter().any(|taint| DRAIN_TAINTS.contains(&&*taint.key))
    }

    /// Whether load balancers leave the node out.
    pub fn is_excluded(&self) -> bool {
        self.labels.contains_key(EXCLUDED)
    }

    /// Whether a decision that was made on `earlier` still holds for this later read of the node.
    pub fn is_same_for_a_drain(&self, earlier: &Self) -> bool {
        let deciding = |node: &Self| {
            let taints = node.taints.iter().filter(|taint| taint.key != CORDON_TAINT).cloned().collect();
            Self { resource_version: None, taints, ..node.clone() }
        };
        deciding(self) == deciding(earlier)
    }

    pub fn check_drain_state(&self) -> Result<(), KubeError> {
        let Some(key) = self.drain_state.unreadable else { return Ok(()) };
        let node = &self.name;
        let message = format!("the annotation {key} on node {node} is damaged, or from a newer nodedrift");
        let mut error = KubeError::new(KubeCause::Refused, message);
        error.fix = Some("Upgrade nodedrift, or remove the annotation.".into());
        Err(error)
    }

    /// The merge patch that makes the edit, or `None` if the edit would change nothing. A null removes its key.
    pub fn patch(&self, edit: &NodeEdit) -> Option<Value> {
        let mut state = self.drain_state.clone();
        let mut patch = json!({});
        match edit {
            NodeEdit::Taint => self.add_taint(&mut state, &mut patch),
            NodeEdit::TaintAndRecord(tolerating) => {
                self.add_taint(&mut state, &mut patch);
                state.tolerating = Some(tolerating.clone());
            }
            NodeEdit::RemoveHostname => {
                state.hostname = Some(self.labels.get(HOSTNAME_LABEL)?.clone());
                patch["metadata"]["labels"][HOSTNAME_LABEL] = Value::Null;
            }
            NodeEdit::Cordon(moving) => {
                state.moving = Some(moving.clone());
                if !self.cordoned {
                    state.marks.insert(Mark::Cordon);
                    patch["spec"]["unschedulable"] = json!(true);
                }
            }
            NodeEdit::MarkDrained => {
                state.moving = None;
                if !self.is_excluded() {
                    state.marks.insert(Mark::Exclusion);
                    patch["metadata"]["labels"][EXCLUDED] = json!("true");
                }
            }
            NodeEdit::Restore => {
                state = DrainState::default();
                self.undo_marks(&mut patch);
            }
            NodeEdit::PlainCordon if self.cordoned => {}
            NodeEdit::PlainCordon => patch["spec"]["unschedulable"] = json!(true),
            NodeEdit::Uncordon => {
                state = DrainState::default();
                self.undo_marks(&mut patch);
                if self.cordoned {
                    patch["spec"]["unschedulable"] = json!(false);
                }
            }
        }
        if state.marks != self.drain_state.marks {
            patch["metadata"]["annotations"][MARKS] =
                if state.marks.is_empty() { Value::Null } else { annotation(&state.marks) };
        }
        for (key, old, new) in [
            (MOVING, &self.drain_state.moving, &state.moving),
            (TOLERATING, &self.drain_state.tolerating, &state.tolerating),
        ] {
            if new != old {
                patch["metadata"]["annotations"][key] = new.as_ref().map_or(Value::Null, annotation);
            }
        }
        if state.hostname != self.drain_state.hostname {
            patch["metadata"]["annotations"][HOSTNAME] = json!(state.hostname);
        }
        if patch == json!({}) {
            return None;
        }
        // The patch replaces the whole list of taints and records which marks are ours, so it must fail if the node
        // has changed since it was read.
        if let Some(version) = &self.resource_version {
            patch["metadata"]["resourceVersion"] = json!(version);
        }
        Some(patch)
    }

    fn add_taint(&self, state: &mut DrainState, patch: &mut Value) {
        state.marks.insert(Mark::Taint);
        if !self.is_tainted() {
            patch["spec"]["taints"] = json!(self.taints.iter().chain([&our_taint()]).collect::<Vec<_>>());
        }
    }

    fn undo_marks(&self, patch: &mut Value) {
        if let Some(hostname) = &self.drain_state.hostname {
            patch["metadata"]["labels"][HOSTNAME_LABEL] = json!(hostname);
        }
        // Our taint is removed whoever set it: this drain, EKS, or the commands for draining by hand.
        if self.is_tainted() {
            patch["spec"]["taints"] = json!(self.taints.iter().filter(|it| it.key != TAINT_KEY).collect::<Vec<_>>());
        }
        for mark in &self.drain_state.marks {
            match mark {
                Mark::Taint => {}
                Mark::Cordon => patch["spec"]["unschedulable"] = json!(false),
                Mark::Exclusion => patch["metadata"]["labels"][EXCLUDED] = Value::Null,
            }
        }
    }
}

pub fn our_taint() -> Taint {
    Taint { key: TAINT_KEY.into(), value: "true".into(), effect: "NoSchedule".into(), time_added: None }
}

fn annotation(items: impl Serialize) -> Value {
    json!(Versioned { version: VERSION, items }).to_string().into()
}
