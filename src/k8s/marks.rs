//! What we write on nodes, and the notes that let a later run carry on or undo it.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{KubeCause, KubeError};
use super::selector::Taint;
use super::view::Node;
use super::workload::Workload;
use crate::fleet::Tags;

/// Set with the value `true` and the effect `NoSchedule`. A taint put on a whole group through EKS should match.
pub const TAINT_KEY: &str = "nodedrift/retiring";
pub const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub const MARKS: &str = "nodedrift/marks";
/// On a node from its cordon until its workloads are ready elsewhere.
pub const MOVING: &str = "nodedrift/moving";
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
pub struct Moving {
    pub workload: Workload,
    /// How many of its pods must serve again, cluster-wide.
    pub ready: usize,
    /// The UIDs of its pods on the node. Any other has come back after an eviction.
    pub pods: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// The marks that we set, and so may remove.
    pub marks: BTreeSet<Mark>,
    pub moving: Option<Vec<Moving>>,
    /// An annotation that is damaged or from a newer version. Such a node is never written to.
    pub unreadable: Option<&'static str>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    items: T,
}

impl Notes {
    pub fn read(annotations: &Tags) -> Self {
        fn open<T: DeserializeOwned>(text: &str) -> Option<T> {
            serde_json::from_str::<Versioned<T>>(text).ok().filter(|it| it.version == VERSION).map(|it| it.items)
        }
        match (annotations.get(MARKS).map(|it| open(it)), annotations.get(MOVING).map(|it| open(it))) {
            (Some(None), _) => Self { unreadable: Some(MARKS), ..Self::default() },
            (_, Some(None)) => Self { unreadable: Some(MOVING), ..Self::default() },
            (marks, moving) => {
                Self { marks: marks.flatten().unwrap_or_default(), moving: moving.flatten(), unreadable: None }
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Taint,
    /// Cordons the node and notes what is about to leave it.
    Cordon(Vec<Moving>),
    /// Takes the drained node out of load balancers.
    Finish,
    Restore,
}

impl Node {
    pub fn is_tainted(&self) -> bool {
        self.taints.iter().any(|taint| taint.key == TAINT_KEY)
    }

    pub fn check_notes(&self) -> Result<(), KubeError> {
        let Some(key) = self.notes.unreadable else { return Ok(()) };
        let node = &self.name;
        let message = format!("the annotation {key} on node {node} is damaged, or from a newer nodedrift");
        let mut error = KubeError::new(KubeCause::Refused, message);
        error.fix = Some("Upgrade nodedrift, or remove the annotation.".into());
        Err(error)
    }

    /// The merge patch that makes the edit, or `None` if it holds already.
    pub fn patch(&self, edit: &Edit) -> Option<Value> {
        let mut notes = self.notes.clone();
        let mut patch = json!({});
        match edit {
            Edit::Taint => {
                notes.marks.insert(Mark::Taint);
                if !self.is_tainted() {
                    let (key, value, effect) = (TAINT_KEY.into(), "true".into(), "NoSchedule".into());
                    let ours = Taint { key, value, effect, time_added: None };
                    patch["spec"]["taints"] = json!(self.taints.iter().chain([&ours]).collect::<Vec<_>>());
                }
            }
            Edit::Cordon(moving) => {
                notes.moving = Some(moving.clone());
                if !self.cordoned {
                    notes.marks.insert(Mark::Cordon);
                    patch["spec"]["unschedulable"] = json!(true);
                }
            }
            Edit::Finish => {
                notes.moving = None;
                if !self.labels.contains_key(EXCLUDED) {
                    notes.marks.insert(Mark::Exclusion);
                    patch["metadata"]["labels"][EXCLUDED] = json!("true");
                }
            }
            Edit::Restore => {
                notes = Notes::default();
                self.undo_marks(&mut patch);
            }
        }
        if notes.marks != self.notes.marks {
            patch["metadata"]["annotations"][MARKS] = annotation(Some(&notes.marks).filter(|it| !it.is_empty()));
        }
        if notes.moving != self.notes.moving {
            patch["metadata"]["annotations"][MOVING] = annotation(notes.moving.as_ref());
        }
        if patch == json!({}) {
            return None;
        }
        // Taints are replaced as a whole, and the notes say what was there before: both need the node unchanged.
        if let Some(version) = &self.resource_version {
            patch["metadata"]["resourceVersion"] = json!(version);
        }
        Some(patch)
    }

    fn undo_marks(&self, patch: &mut Value) {
        // The key is ours, whether the taint came from us, from EKS or from the commands for draining by hand.
        if self.is_tainted() {
            patch["spec"]["taints"] = json!(self.taints.iter().filter(|it| it.key != TAINT_KEY).collect::<Vec<_>>());
        }
        for mark in &self.notes.marks {
            match mark {
                Mark::Taint => {}
                Mark::Cordon => patch["spec"]["unschedulable"] = json!(false),
                Mark::Exclusion => patch["metadata"]["labels"][EXCLUDED] = Value::Null,
            }
        }
    }
}

/// Null removes the annotation.
fn annotation(items: Option<impl Serialize>) -> Value {
    items.map_or(Value::Null, |items| json!(Versioned { version: VERSION, items }).to_string().into())
}
