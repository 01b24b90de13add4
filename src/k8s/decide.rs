//! The drain's next move, as a pure function of the view.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::marks::{EXCLUDED, Edit, Mark, Moving};
use super::progress::{Progress, Wait};
use super::view::{ClusterView, Node, Pod};
use super::workload::{Tally, Workload};
use crate::fleet::Instance;

/// The losses that the operator has allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// Evict pods that no controller will recreate.
    pub unmanaged: bool,
    /// Evict pods with `emptyDir` or `hostPath` volumes.
    pub local_data: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Drain<'a> {
    /// All of these are tainted at the start, once there is room for all that they run.
    pub from: &'a [Instance],
    /// Where the room must be.
    pub onto: &'a [Instance],
    /// How many nodes are cordoned at a time.
    pub batch: usize,
    pub choices: Choices,
}

/// Edits come first and alone: pods are evicted only on a view that shows the notes about them.
#[derive(Debug, Default)]
pub(super) struct Next<'a> {
    pub edits: Vec<(&'a Node, Edit)>,
    pub evictions: Vec<&'a Pod>,
    /// Workloads that are short with no pod on its way. They may have been scaled down or deleted.
    pub stalled: BTreeSet<Workload>,
    pub progress: Progress,
}

/// The replicas that controllers want now, for those that were asked.
pub(super) type Replicas = HashMap<Workload, usize>;

impl ClusterView {
    /// The [`Wait::Choice`] that a drain of these instances would stop at.
    pub fn needs_choice(&self, instances: &[Instance], choices: Choices) -> Option<Wait> {
        let pods = self.must_move(&self.nodes_of(instances));
        let named = |at_risk: &dyn Fn(&Pod) -> bool| -> Vec<String> {
            pods.iter().filter(|pod| !pod.terminating && at_risk(pod)).map(ToString::to_string).collect()
        };
        let unmanaged = named(&|pod| pod.workload.is_none() && !choices.unmanaged);
        let local_data = named(&|pod| pod.local_data && !choices.local_data);
        (!unmanaged.is_empty() || !local_data.is_empty()).then_some(Wait::Choice { unmanaged, local_data })
    }

    pub(super) fn next(&self, drain: &Drain, replicas: &Replicas) -> Next<'_> {
        let (nodes, unknown) = (self.nodes_of(drain.from), self.unknown(drain.from));
        let pods = self.must_move(&nodes);
        let occupied: HashSet<&str> = pods.iter().map(|pod| pod.node_name()).collect();
        let mut left = nodes.clone();
        left.retain(|node| {
            let closed = node.cordoned && node.labels.contains_key(EXCLUDED);
            !closed || node.notes.moving.is_some() || occupied.contains(node.name.as_str())
        });

        // An instance that registered twice has two nodes, and both must be drained.
        let ids = |nodes: &[&Node]| nodes.iter().filter_map(|node| node.instance_id.clone()).collect::<BTreeSet<_>>();
        let mut next = Next::default();
        next.progress.nodes = ids(&nodes).len() + unknown.len();
        next.progress.drained = ids(&nodes).difference(&ids(&left)).cloned().collect();
        next.progress.pods_left = pods.len();

        let outcome = if left.is_empty() {
            if unknown.is_empty() { Ok(()) } else { Err(Wait::Unknown(unknown)) }
        } else if let Some(choice) = self.needs_choice(drain.from, drain.choices) {
            Err(choice)
        } else {
            self.advance(drain, &left, replicas, &mut next)
        };
        next.progress.waiting.extend(outcome.err());
        next
    }

    fn advance<'a>(
        &'a self,
        drain: &Drain,
        left: &[&'a Node],
        replicas: &Replicas,
        next: &mut Next<'a>,
    ) -> Result<(), Wait> {
        let (targets, balanced) = (self.open_nodes(drain.onto), |node: &&Node| !node.labels.contains_key(EXCLUDED));
        if left.iter().any(balanced) && !targets.is_empty() && !targets.iter().any(balanced) {
            return Err(Wait::Excluded(targets.iter().map(|node| node.name.clone()).collect()));
        }
        if !left.iter().any(|node| node.notes.marks.contains(&Mark::Taint)) {
            self.room_for(left, drain.onto).map_err(Wait::Room)?;
        }
        next.edit(left.iter().map(|node| (*node, Edit::Taint)));
        if !next.edits.is_empty() {
            return Ok(());
        }

        let mut batch: Vec<&Node> = left.iter().copied().filter(|node| node.notes.moving.is_some()).collect();
        if batch.is_empty() {
            batch = left.to_vec();
            batch.sort_by_key(|node| (!node.cordoned, &node.name));
            batch.truncate(drain.batch.max(1));
        }
        let opening = |node: &&Node| !node.cordoned || node.notes.moving.is_none();
        if batch.iter().any(opening) {
            self.room_for(&batch, drain.onto).map_err(Wait::Room)?;
            // Pods may land until the cordon holds, so they are noted from the next view.
            let forget_pods = |it: &Moving| Moving { pods: Vec::new(), ..it.clone() };
            let cordon = |node: &Node| Edit::Cordon(node.notes.moving.iter().flatten().map(forget_pods).collect());
            next.edit(batch.into_iter().filter(opening).map(|node| (node, cordon(node))));
            return Ok(());
        }

        let tallies = self.tallies();
        next.edit(batch.iter().map(|node| (*node, Edit::Cordon(self.noted(node, &tallies)))));
        if next.edits.is_empty() {
            self.empty(drain, &batch, &tallies, replicas, next);
        }
        Ok(())
    }

    /// The node's notes, with the workloads that they lack.
    fn noted(&self, node: &Node, tallies: &HashMap<&Workload, Tally>) -> Vec<Moving> {
        let mut here = BTreeMap::<&Workload, Vec<&Pod>>::new();
        for pod in self.must_move(&[node]) {
            if let Some(workload) = &pod.workload {
                here.entry(workload).or_default().push(pod);
            }
        }
        let mut notes = node.notes.moving.clone().unwrap_or_default();
        for (workload, pods) in here {
            let awaited = !workload.runs_to_completion() && pods.iter().any(|pod| pod.is_serving());
            let ready = tallies.get(workload).filter(|_| awaited).map_or(0, |tally| tally.serving);
            let pods = pods.iter().map(|pod| pod.uid.clone()).collect();
            match notes.iter_mut().find(|note| note.workload == *workload) {
                Some(note) if note.pods.is_empty() => (note.ready, note.pods) = (note.ready.max(ready), pods),
                // A pod that was starting when it was noted, and serves now, is waited for too.
                Some(note) if note.ready == 0 => note.ready = ready,
                Some(_) => {}
                None => notes.push(Moving { workload: workload.clone(), ready, pods }),
            }
        }
        notes
    }

    /// Evicts what may go now, and finishes the batch once it is empty and its workloads serve again.
    fn empty<'a>(
        &'a self,
        drain: &Drain,
        batch: &[&'a Node],
        tallies: &HashMap<&Workload, Tally>,
        replicas: &Replicas,
        next: &mut Next<'a>,
    ) {
        let notes = || batch.iter().flat_map(|node| node.notes.moving.iter().flatten().map(move |note| (node, note)));
        let mut goals = BTreeMap::<&Workload, (usize, &Node)>::new();
        for (node, note) in notes() {
            let wanted = note.ready.min(replicas.get(&note.workload).copied().unwrap_or(usize::MAX));
            let goal = goals.entry(&note.workload).or_insert((wanted, node));
            goal.0 = goal.0.max(wanted);
        }

        // How many more serving pods a workload without a budget may lose: a quarter at a time, as in a rollout.
        let mut allowance = HashMap::new();
        let mut recovering = Vec::new();
        for (workload, (wanted, node)) in goals.into_iter().filter(|(_, (wanted, _))| *wanted > 0) {
            let Tally { serving: ready, others } = tallies.get(workload).copied().unwrap_or_default();
            allowance.insert(workload, (wanted / 4).max(1).saturating_sub(wanted.saturating_sub(ready)));
            if ready < wanted {
                let (node, coming) = (node.name.clone(), others > 0);
                recovering.push(Wait::Recovering { node, workload: workload.to_string(), ready, wanted, coming });
                next.stalled.extend((ready + others < wanted).then(|| workload.clone()));
            }
        }

        let known: HashSet<&str> = notes().flat_map(|(_, note)| &note.pods).map(String::as_str).collect();
        let pods = self.must_move(batch);
        let mut terminating = Vec::new();
        for &pod in &pods {
            let node = pod.node_name().to_owned();
            let paced = pod.ready && self.budgets_of(pod).next().is_none();
            if pod.terminating {
                terminating.push(Wait::Terminating { node, pod: pod.to_string() });
            } else if pod.workload.is_some() && !known.contains(pod.uid.as_str()) {
                next.progress.waiting.push(Wait::Returned { node, pod: pod.to_string() });
            } else {
                match pod.workload.as_ref().filter(|_| paced).and_then(|workload| allowance.get_mut(workload)) {
                    Some(0) => continue,
                    Some(allowed) => *allowed -= 1,
                    None => {}
                }
                next.evictions.push(pod);
            }
        }

        // The target nodes may have gone since the cordon, as over a long pause.
        if let Err(shortage) = self.room_for_pods(next.evictions.clone(), batch, drain.onto) {
            next.evictions.clear();
            next.progress.waiting.push(Wait::Room(shortage));
        }
        if pods.is_empty() && recovering.is_empty() {
            next.edit(batch.iter().map(|node| (*node, Edit::Finish)));
        }
        next.progress.waiting.extend(recovering.into_iter().chain(terminating));
    }
}

impl<'a> Next<'a> {
    fn edit(&mut self, edits: impl Iterator<Item = (&'a Node, Edit)>) {
        self.edits.extend(edits.filter(|(node, edit)| node.patch(edit).is_some()));
    }
}
