//! What the fleet screen says of all the groups together, so that no frame has to look at each.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::board::Tracked;
use crate::fleet::{Code, Verdict};

#[derive(Default)]
pub struct Totals {
    pub by_verdict: BTreeMap<Verdict, usize>,
    /// In service.
    pub instances: usize,
    /// `None` unless every group's cluster has been read.
    pub joined: Option<usize>,
    /// Of any one group.
    pub most_instances: usize,
    pub oldest_read: Option<Timestamp>,
    pub any_declared: bool,
    pub any_asg_differs: bool,
    /// Of the first requested types, in the groups whose declared or effective list is another.
    pub longest_differing_type: usize,
    pub weighted: Vec<Arc<Tracked>>,
    pub worsened: Vec<Arc<Tracked>>,
}

impl Totals {
    pub fn of(groups: &[Arc<Tracked>]) -> Self {
        let those = |holds: fn(&Tracked) -> bool| groups.iter().filter(|it| holds(it)).cloned().collect();
        let mut codes = groups.iter().flat_map(|it| &it.row.findings).map(|finding| finding.code);
        let mut by_verdict = BTreeMap::new();
        for tracked in groups {
            *by_verdict.entry(tracked.row.verdict).or_default() += 1;
        }
        Self {
            by_verdict,
            instances: groups.iter().map(|it| it.nodes).sum(),
            joined: groups.iter().map(|it| Some(it.group().kubernetes.value()?.nodes.len())).sum(),
            most_instances: groups.iter().map(|it| it.nodes).max().unwrap_or(0),
            oldest_read: groups.iter().filter_map(|it| it.group().read_at).min(),
            any_declared: groups.iter().any(|it| it.row.declared.is_some()),
            any_asg_differs: codes.any(|code| Code::OF_ASG_EDIT.contains(&code)),
            longest_differing_type: groups.iter().filter_map(|it| length_of_differing_type(it)).max().unwrap_or(0),
            weighted: those(|it| it.group().capacity.is_some_and(|capacity| capacity.weighted)),
            worsened: those(|it| it.worsened_at.is_some()),
        }
    }
}

fn length_of_differing_type(tracked: &Tracked) -> Option<usize> {
    let requested = tracked.group().requested.types()?;
    let others = [tracked.row.declared_types(), tracked.group().effective.types()];
    if others.into_iter().flatten().all(|other| other == requested) {
        return None;
    }
    Some(requested.first()?.as_str().len())
}
