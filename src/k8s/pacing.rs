//! Which pods may be evicted now, so that no workload loses too many at once.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::daemons::newer_than;
use super::decide::{Decision, Drain, Replicas};
use super::node_state::MovingWorkload;
use super::status::Obstacle;
use super::view::{ClusterView, Node, Pod};
use super::workload::{CountsByWorkload, PodCounts, Workload};

/// Pods that leave together, and what one annotation on their nodes records of their workloads.
pub(super) struct Wave<'a> {
    pub nodes: Vec<&'a Node>,
    pub pods: Vec<&'a Pod>,
    pub annotation: &'static str,
    pub records: Vec<(&'a Node, &'a MovingWorkload)>,
}

struct Goal<'a> {
    /// How many pods must serve before the wave is over.
    ready: usize,
    /// The same, with those that were on their way.
    size: usize,
    /// The first node that waits for the workload.
    node: &'a Node,
}

/// How many more serving pods a workload may lose now.
struct Allowance {
    /// Its pods that serve or are on their way.
    size: usize,
    /// A quarter at a time, as in a rollout. A budget of the workload's own takes its place.
    paced: usize,
    /// All but the last, whatever a budget allows.
    at_most: usize,
    /// Whether it has kept a pod from being evicted.
    is_holding: bool,
}

impl Allowance {
    fn new(goal: &Goal, counts: PodCounts, replicas: Option<usize>, fails_on_target: bool) -> Self {
        let (serving, existing) = (counts.serving, counts.serving + counts.others);
        let mut size = goal.ready.max(goal.size.min(existing)).max(serving + counts.starting);
        if serving == 1 && (fails_on_target || replicas.is_some_and(|replicas| replicas > existing)) {
            // Its successor would fail too, or the controller has yet to create the next one.
            size = size.max(2);
        }
        let step = if counts.rolling_out { 1 } else { (size / 4).max(1) };
        let at_most = if size > 1 { serving.saturating_sub(1) } else { serving };
        Self { size, paced: step.saturating_sub(size - serving), at_most, is_holding: false }
    }

    fn take(&mut self, has_own_budget: bool) -> bool {
        if self.at_most == 0 || (self.paced == 0 && !has_own_budget) {
            self.is_holding = true;
            return false;
        }
        (self.at_most, self.paced) = (self.at_most - 1, self.paced.saturating_sub(1));
        true
    }
}

impl ClusterView {
    /// Decides the evictions. Returns whether the wave is over: its pods are gone, and its workloads serve again.
    pub(super) fn evict_wave<'a>(
        &'a self,
        drain: &Drain,
        wave: &Wave<'a>,
        pod_counts: &CountsByWorkload,
        replicas: &Replicas,
        decision: &mut Decision<'a>,
    ) -> bool {
        let goals = goals(wave, replicas);
        let counts_of = |workload| pod_counts.get(workload).copied().unwrap_or_default();
        let failing = self.failing_on(&newer_than(&wave.nodes, &self.nodes_of(drain.onto)));
        let mut allowances = HashMap::new();
        for (&workload, goal) in &goals {
            let (wanted, fails) = (replicas.get(workload).copied(), failing.contains_key(workload));
            allowances.insert(workload, Allowance::new(goal, counts_of(workload), wanted, fails));
        }
        let waits = self.choose_evictions(drain, wave, &mut allowances, decision);

        // The target nodes may have gone since the cordon, for example during a long pause.
        if let Err(shortage) = self.check_pods_fit(decision.evictions.clone(), &wave.nodes, drain.onto) {
            decision.evictions.clear();
            decision.status.waiting.push(Obstacle::Room(shortage));
        }
        // If the run is cut off in mid-eviction, a budget counts that eviction for 2 minutes. So those go out first.
        decision.evictions.sort_by_key(|pod| self.budgets_of(pod).next().is_none());
        let mut has_recovered = true;
        for (workload, goal) in goals {
            let (counts, allowance) = (counts_of(workload), &allowances[workload]);
            if goal.ready > counts.serving + counts.others {
                decision.to_look_up.insert(workload.clone());
            }
            let wanted = if allowance.is_holding { allowance.size } else { goal.ready };
            if let Some(pod) = failing.get(workload)
                && allowance.is_holding
                && counts.serving == 1
            {
                has_recovered = false;
                let (workload, cause) = (workload.to_string(), self.why_unready(pod));
                decision.status.waiting.push(Obstacle::FailsOnTarget { workload, cause });
            } else if counts.serving < wanted {
                has_recovered = false;
                decision.status.waiting.push(Obstacle::Recovering {
                    node: goal.node.name.clone(),
                    annotation: wave.annotation,
                    workload: workload.to_string(),
                    ready: counts.serving,
                    wanted,
                    cause: self.why_short(workload, counts),
                    holds_a_pod: allowance.is_holding,
                });
            }
        }
        decision.status.waiting.extend(waits);
        wave.pods.is_empty() && has_recovered
    }

    /// For each workload, a pod whose container has long failed to run on one of these nodes.
    fn failing_on(&self, nodes: &[&Node]) -> HashMap<&Workload, &Pod> {
        let mut pods = self.pods_on(nodes);
        pods.retain(|pod| !pod.ready && !pod.terminating && pod.problem.is_some() && !self.is_on_its_way(pod));
        pods.into_iter().filter_map(|pod| Some((pod.workload.as_ref()?, pod))).collect()
    }

    /// Returns what the other pods are waiting for.
    fn choose_evictions<'a>(
        &'a self,
        drain: &Drain,
        wave: &Wave<'a>,
        allowances: &mut HashMap<&'a Workload, Allowance>,
        decision: &mut Decision<'a>,
    ) -> Vec<Obstacle> {
        let recorded: HashSet<&String> = wave.records.iter().flat_map(|(_, record)| &record.pods).collect();
        let mut waits = Vec::new();
        for &pod in &wave.pods {
            let node = pod.node_name().to_owned();
            if pod.terminating {
                waits.push(Obstacle::Terminating { node, pod: pod.to_string() });
                continue;
            }
            if let Some(workload) = &pod.workload {
                if pod.should_finish() && !drain.choices.running_jobs {
                    waits.push(Obstacle::Running { node, workload: workload.to_string() });
                    continue;
                }
                if !recorded.contains(&pod.uid) {
                    waits.push(Obstacle::Returned { node, pod: pod.to_string() });
                    continue;
                }
                if pod.ready
                    && let Some(allowance) = allowances.get_mut(workload)
                {
                    if !allowance.take(self.has_own_budget(pod)) {
                        continue;
                    }
                    if allowance.size == 1 {
                        decision.to_look_up.insert(workload.clone());
                    }
                }
            }
            decision.evictions.push(pod);
        }
        waits
    }

    /// A budget that is shared with another workload could let every pod of the smaller one go.
    fn has_own_budget(&self, pod: &Pod) -> bool {
        self.budgets_of(pod).any(|budget| self.pods.iter().all(|it| it.workload == pod.workload || !budget.covers(it)))
    }

    fn why_short(&self, workload: &Workload, counts: PodCounts) -> Option<String> {
        if counts.others == 0 {
            return Some("none is starting".into());
        }
        let unready =
            self.pods.iter().filter(|pod| !pod.ready && !pod.terminating && pod.workload.as_ref() == Some(workload));
        let newest = unready.max_by_key(|pod| (pod.problem.is_some(), pod.changed_at))?;
        Some(self.why_unready(newest))
    }
}

/// Adds the workloads of `pods` to a node's records, as they stand before any of those pods is evicted.
pub(super) fn record(records: &[MovingWorkload], pods: &[&Pod], pod_counts: &CountsByWorkload) -> Vec<MovingWorkload> {
    let mut by_workload = BTreeMap::<&Workload, Vec<&Pod>>::new();
    for pod in pods {
        if let Some(workload) = &pod.workload {
            by_workload.entry(workload).or_default().push(pod);
        }
    }
    let mut records = records.to_vec();
    for (workload, pods) in by_workload {
        let must_wait = !workload.runs_to_completion() && pods.iter().any(|pod| pod.is_serving());
        let (ready, starting) = match pod_counts.get(workload) {
            Some(counts) if must_wait => (counts.serving, counts.starting),
            _ => (0, 0),
        };
        let uids = pods.iter().map(|pod| pod.uid.clone()).collect();
        match records.iter_mut().find(|record| record.workload == *workload) {
            Some(record) if record.pods.is_empty() => {
                (record.ready, record.starting, record.pods) = (record.ready.max(ready), starting, uids);
            }
            // A pod that was starting when it was recorded, and serves now, is waited for too.
            Some(record) if record.ready == 0 => (record.ready, record.starting) = (ready, starting),
            Some(_) => {}
            None => records.push(MovingWorkload { workload: workload.clone(), ready, starting, pods: uids }),
        }
    }
    records
}

/// The workloads that the wave waits for. One that has been scaled down needs only the replicas that it has now.
fn goals<'a>(wave: &Wave<'a>, replicas: &Replicas) -> BTreeMap<&'a Workload, Goal<'a>> {
    let mut goals = BTreeMap::new();
    for &(node, record) in &wave.records {
        let limit = replicas.get(&record.workload).copied().unwrap_or(usize::MAX);
        let goal = goals.entry(&record.workload).or_insert(Goal { ready: 0, size: 0, node });
        goal.ready = goal.ready.max(record.ready.min(limit));
        goal.size = goal.size.max(record.ready.saturating_add(record.starting).min(limit));
    }
    goals.retain(|_, goal| goal.ready > 0);
    goals
}
