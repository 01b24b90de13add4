//! Which groups a poll reads in full. No IO.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::groups::Inventory;
use crate::fleet::{Asg, AsgGroup, Cause, GroupId, NodegroupStatus, UpdateStatus};
use crate::inventory::asg_group::Depth;

/// The calls that a poll spends on groups that show no sign of change.
const QUIET_CALLS: usize = 10;
/// The calls that it spends on groups that are short of capacity or scaling. In an outage that is most of them.
const SCALING_CALLS: usize = 16;
const REVISIONS_LAST: SignedDuration = SignedDuration::from_mins(5);

/// The poll that last read a group in full, and its ASG then.
pub struct Visit {
    pub poll: u64,
    pub asg: Option<Arc<Asg>>,
}

impl Visit {
    /// An ASG that has not changed is mostly the same allocation, which saves comparing its instances.
    fn has_same_asg(&self, group: &AsgGroup) -> bool {
        let before = self.asg.as_deref();
        before.zip(group.asg()).is_some_and(|(before, now)| std::ptr::eq(before, now)) || before == group.asg()
    }
}

#[derive(Default)]
pub struct Schedule {
    pub visits: HashMap<GroupId, Visit>,
}

impl Schedule {
    /// Whether the group cannot wait for a turn: it is new, reconfigured or in motion, or a read that it needs is
    /// missing or fell through.
    pub fn is_urgent(&self, id: &GroupId, group: &AsgGroup) -> bool {
        let Some(visit) = self.visits.get(id) else { return true };
        let lasting = [Cause::Denied, Cause::NotFound, Cause::Refused];
        let has_changed = !visit.has_same_asg(group);
        (has_changed && is_reconfigured(visit.asg.as_deref(), group.asg()))
            || group.status().is_some_and(NodegroupStatus::is_in_motion)
            || (group.asg().is_some_and(Asg::is_short) && group.activities.is_pending())
            || (has_changed && group.has_untyped_instances())
            || group.refreshing.value() == Some(&true)
            || group.own_errors().any(|error| !lasting.contains(&error.cause))
    }

    /// The groups whose turn it is, apart from those that are `due` anyway. Scaling groups come first.
    pub fn turns(&mut self, inventory: &Inventory, due: impl Fn(&GroupId) -> bool) -> Vec<GroupId> {
        self.visits.retain(|id, _| inventory.groups.contains_key(id));
        let mut by_age: Vec<(&GroupId, &Visit)> = self.visits.iter().filter(|(id, _)| !due(id)).collect();
        by_age.sort_by_key(|(id, visit)| (visit.poll, *id));
        let (mut scaling, mut quiet) = (Vec::new(), Vec::new());
        for (id, visit) in by_age {
            let Some(group) = inventory.groups.get(id) else { continue };
            if !visit.has_same_asg(group) || group.asg().is_some_and(Asg::is_short) {
                scaling.push(&**group);
            } else {
                quiet.push(&**group);
            }
        }
        [affordable(&scaling, SCALING_CALLS), affordable(&quiet, QUIET_CALLS)].concat()
    }
}

/// Whether the ASG differs in more than its sizes and instances.
fn is_reconfigured(before: Option<&Asg>, now: Option<&Asg>) -> bool {
    let settings = |asg: &Asg| Asg { sizes: Default::default(), instances: Vec::new(), ..asg.clone() };
    before.map(settings) != now.map(settings)
}

/// The first groups, as far as the calls go, and at least one.
fn affordable(groups: &[&AsgGroup], calls: usize) -> Vec<GroupId> {
    let (mut chosen, mut spent) = (Vec::new(), 0);
    for group in groups {
        spent += calls_to_read(group);
        if spent > calls && !chosen.is_empty() {
            break;
        }
        chosen.push(group.id.clone());
    }
    chosen
}

fn calls_to_read(group: &AsgGroup) -> usize {
    let optional =
        [group.launch_configuration.is_pending(), group.refreshing.is_pending(), group.instance_facts.is_pending()];
    usize::from(group.nodegroup_reading().is_some())
        + group.templates.len()
        + usize::from(group.asg().is_some_and(Asg::is_short) && !group.has_recent_launch())
        + optional.into_iter().filter(|unused| !unused).count()
}

/// Whether the ASG alone hints at trouble, so that the group should be described early.
pub fn is_suspicious(group: &AsgGroup) -> bool {
    group.asg().is_some_and(|asg| {
        let listed = asg.override_types();
        asg.is_short()
            || asg
                .in_service()
                .any(|it| it.instance_type.as_ref().is_none_or(|instance_type| !listed.contains(instance_type)))
    })
}

/// How deep to read the selected group. Its revisions cost a call for each EKS update, so they are read only when there may be more.
pub fn selected_depth(group: &AsgGroup, now: Timestamp) -> Depth {
    let seen_updating = group
        .revisions
        .updates
        .value()
        .is_some_and(|all| all.iter().any(|update| update.status == UpdateStatus::InProgress));
    let outdated =
        group.revisions.template_versions.tried_at().is_none_or(|at| now.duration_since(at).abs() > REVISIONS_LAST);
    if outdated || group.is_updating() != seen_updating { Depth::Revisions } else { Depth::Details }
}
