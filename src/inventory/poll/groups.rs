//! Which groups exist in one account and region, as the listings come in. No IO.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::aws::RecentActivities;
use crate::command::Access;
use crate::fleet::{Asg, AsgGroup, AwsError, Backing, Group, GroupId, Kind, Manager, Nodegroup, Reading};

/// What one poll's listings have said so far.
#[derive(Default)]
pub struct Listings {
    /// The clusters to show. `None` while or because EKS has not listed them; then tags are believed.
    pub clusters: Option<HashSet<String>>,
    /// By cluster. Until this poll lists a cluster, the last poll's listing stands.
    pub nodegroups: HashMap<String, HashSet<String>>,
    pub asgs: HashMap<String, Arc<Asg>>,
    /// How the ASG listing ended, once it has.
    pub asgs_ended: Option<Result<(), AwsError>>,
    pub recent: Option<Result<Arc<RecentActivities>, AwsError>>,
}

#[derive(Default)]
pub struct Inventory {
    pub account: String,
    pub region: String,
    pub access: Arc<Access>,
    /// From `--cluster`; empty for all.
    pub only: Vec<String>,
    pub groups: BTreeMap<GroupId, Arc<AsgGroup>>,
    /// What was last published, so that a group that has not changed is shared and not assessed again.
    pub published: HashMap<GroupId, Arc<Group>>,
}

impl Listings {
    /// Strikes out a group that was deleted after it was listed.
    pub fn forget(&mut self, group: &GroupId) {
        if let Some(names) = self.nodegroups.get_mut(&group.cluster) {
            names.remove(&group.name);
        }
        self.asgs.retain(|_, asg| asg.managed_by() != Some((&group.cluster, &group.name)));
    }
}

impl Inventory {
    pub fn find(&self, id: &GroupId) -> Option<&Arc<AsgGroup>> {
        self.groups.get(id)
    }

    fn id(&self, cluster: &str, name: &str, kind: Kind) -> GroupId {
        let (account, region) = (self.account.clone(), self.region.clone());
        GroupId { account, region, cluster: cluster.to_owned(), name: name.to_owned(), kind }
    }

    /// Every group, for a snapshot.
    pub fn publish(&mut self) -> Vec<Arc<Group>> {
        self.tell_namesakes_apart();
        let mut earlier = std::mem::take(&mut self.published);
        let mut groups = Vec::with_capacity(self.groups.len());
        for (id, read) in &self.groups {
            let (id, group) = match earlier.remove_entry(id) {
                Some((id, before)) => (id, following(before, read)),
                None => (id.clone(), Arc::new(Group::from(read.clone()))),
            };
            groups.push(group.clone());
            self.published.insert(id, group);
        }
        groups
    }

    /// Ids sort by kind last, so groups of one name are neighbours.
    fn tell_namesakes_apart(&mut self) {
        let mut all: Vec<&mut Arc<AsgGroup>> = self.groups.values_mut().collect();
        for namesakes in all.chunk_by_mut(|a, b| (&a.id.cluster, &a.id.name) == (&b.id.cluster, &b.id.name)) {
            let shared = namesakes.len() > 1;
            for group in namesakes {
                if group.name.kind.is_some() != shared {
                    Arc::make_mut(group).name = if shared { group.id.exact_name() } else { group.id.bare_name() };
                }
            }
        }
    }

    fn shows(&self, cluster: &str, listings: &Listings) -> bool {
        (self.only.is_empty() || self.only.iter().any(|name| name == cluster))
            && listings.clusters.as_ref().is_none_or(|clusters| clusters.contains(cluster))
    }

    /// The group that an ASG's tags put it in.
    fn tagged_owner(&self, asg: &Asg, listings: &Listings) -> Option<GroupId> {
        match asg.managed_by() {
            Some((cluster, name)) => {
                let listed = listings.nodegroups.get(cluster).is_none_or(|names| names.contains(name));
                if listed && self.shows(cluster, listings) { Some(self.id(cluster, name, Kind::Managed)) } else { None }
            }
            None => asg
                .clusters()
                .find(|cluster| asg.is_self_managed_in(cluster) && self.shows(cluster, listings))
                .map(|cluster| self.id(cluster, &asg.name, Kind::SelfManaged)),
        }
    }

    /// Brings the groups into line with the listings of a poll that began `at`.
    /// A group goes only when a complete listing lacks it; a failed one leaves it stale.
    pub fn reconcile(&mut self, listings: &Listings, at: Timestamp) {
        let claimed: HashMap<&str, &GroupId> =
            self.groups.iter().filter_map(|(id, group)| Some((group.nodegroup()?.asg_name.as_deref()?, id))).collect();
        let described: HashSet<&GroupId> = claimed.values().copied().collect();
        let mut owned: HashMap<GroupId, &Arc<Asg>> = HashMap::new();
        for asg in listings.asgs.values() {
            let by_tags = || self.tagged_owner(asg, listings).filter(|id| !described.contains(id));
            owned.extend(claimed.get(asg.name.as_str()).map(|id| (*id).clone()).or_else(by_tags).map(|id| (id, asg)));
        }
        let listed = listings
            .nodegroups
            .iter()
            .flat_map(|(cluster, names)| names.iter().map(|it| self.id(cluster, it, Kind::Managed)));
        for id in listed.chain(owned.keys().cloned()).collect::<Vec<_>>() {
            self.groups.entry(id).or_insert_with_key(|id| Arc::new(AsgGroup::new(id.clone(), self.access.clone())));
        }
        let mut groups = std::mem::take(&mut self.groups);
        groups.retain(|id, group| {
            let exists = match group.manager {
                Manager::Eks(_) => listings.nodegroups.get(&id.cluster).is_none_or(|names| names.contains(&id.name)),
                Manager::Operator => {
                    let passed = listings.asgs_ended == Some(Ok(())) || listings.asgs.contains_key(&id.name);
                    owned.contains_key(id) || !passed
                }
            };
            attach(group, owned.get(id).copied(), listings, at);
            exists && self.shows(&id.cluster, listings)
        });
        self.groups = groups;
    }

    /// Takes in EKS's description. A group that EKS no longer knows was deleted since it was listed.
    pub fn described(&mut self, id: &GroupId, read: Result<Option<Nodegroup>, AwsError>, at: Timestamp) {
        match (read.transpose(), self.groups.get_mut(id)) {
            (Some(read), Some(group)) => {
                let group = Arc::make_mut(group);
                let had_asg = group.nodegroup().is_some_and(|it| it.asg_name.is_some());
                if !had_asg && group.asg.value() == Some(&None) && read.as_ref().is_ok_and(|it| it.asg_name.is_some()) {
                    // Not gone, only not looked for under this name.
                    group.asg = Reading::default();
                }
                if let Manager::Eks(nodegroup) = &mut group.manager {
                    nodegroup.record(read, at);
                }
            }
            _ => drop(self.groups.remove(id)),
        }
    }

    /// Takes in a group that was read on the side, except where something newer arrived meanwhile.
    pub fn completed(&mut self, read: AsgGroup) {
        let Some(held) = self.groups.get_mut(&read.id) else { return };
        let AsgGroup { manager, asg, recent_activities, .. } = &**held;
        *held = Arc::new(AsgGroup {
            manager: match (manager, read.manager) {
                (Manager::Eks(held), Manager::Eks(read)) => Manager::Eks(Box::new(held.clone().or_newer(*read))),
                (_, read) => read,
            },
            asg: asg.clone().or_newer(read.asg),
            recent_activities: recent_activities.clone(),
            ..read
        });
    }
}

/// The group for a newer read. It shares its nodes with the one before where they are the same, as most are.
fn following(before: Arc<Group>, read: &Arc<AsgGroup>) -> Arc<Group> {
    if matches!(&before.backing, Backing::Asg(backing) if Arc::ptr_eq(backing, read)) {
        return before;
    }
    let mut group = Group::from(read.clone());
    if let Some(nodes) = before.nodes.value().filter(|nodes| group.nodes.value() == Some(nodes)) {
        group.nodes = group.nodes.map(|_| nodes.clone());
    }
    Arc::new(group)
}

/// Gives a group its ASG and its recent activities, once each in a poll.
fn attach(group: &mut Arc<AsgGroup>, asg: Option<&Arc<Asg>>, listings: &Listings, at: Timestamp) {
    let read = match (asg, &listings.asgs_ended) {
        (Some(asg), _) => Some(Ok(Some(asg.clone()))),
        (None, Some(Err(error))) => Some(Err(error.clone())),
        // Whether a managed group's ASG is really gone is asked by name when the group is completed.
        (None, Some(Ok(()))) if group.nodegroup().is_none_or(|it| it.asg_name.is_none()) => Some(Ok(None)),
        (None, _) => None,
    };
    let found_late = asg.is_some() && group.asg().is_none() && group.asg.tried_at() == Some(at);
    if let Some(read) = read
        && (group.asg.is_older_than(at) || found_late)
    {
        Arc::make_mut(group).asg.record(read, at);
    }
    if let (Some(recent), Some(asg)) = (&listings.recent, group.asg())
        && group.recent_activities.is_older_than(at)
    {
        let (own, is_short) = (recent.as_ref().map(|all| all.of(&asg.name).to_vec()), asg.is_short());
        let group = Arc::make_mut(group);
        group.recent_activities.record(own.map_err(Clone::clone), at);
        // The failure shows at once, without waiting for the group to be read in full.
        if is_short && group.activities.is_pending() && group.has_recent_launch() {
            group.activities = group.recent_activities.clone();
        }
    }
}
