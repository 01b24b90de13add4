//! Which groups exist in one account and region, as the listings come in. No IO.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::fleet::{Activity, Asg, AwsError, Group, GroupId, GroupName, Kind, Nodegroup, Reading};

/// A managed group and a self-managed ASG may have the same name.
pub type Key = (GroupName, Kind);

pub fn key_of(group: &Group) -> Key {
    (GroupName { cluster: group.id.cluster.clone(), name: group.id.name.clone() }, group.kind)
}

fn key(cluster: &str, name: &str, kind: Kind) -> Key {
    (GroupName { cluster: cluster.to_owned(), name: name.to_owned() }, kind)
}

/// What one poll's listings have said so far.
#[derive(Default)]
pub struct Listings {
    /// The clusters to show. `None` while or because EKS has not listed them; then tags are believed.
    pub clusters: Option<HashSet<String>>,
    pub nodegroups: HashMap<String, HashSet<String>>,
    pub asgs: HashMap<String, Arc<Asg>>,
    /// How the ASG listing ended, once it has.
    pub asgs_ended: Option<Result<(), AwsError>>,
    pub recent: Option<Result<HashMap<String, Vec<Activity>>, AwsError>>,
}

#[derive(Default)]
pub struct Inventory {
    pub account: String,
    pub region: String,
    pub place_flags: Arc<str>,
    /// From `--cluster`; empty for all.
    pub only: Vec<String>,
    pub groups: BTreeMap<Key, Arc<Group>>,
}

impl Listings {
    /// Strikes out a group that was deleted after it was listed.
    pub fn forget(&mut self, (group, _): &Key) {
        if let Some(names) = self.nodegroups.get_mut(&group.cluster) {
            names.remove(&group.name);
        }
        self.asgs.retain(|_, asg| asg.managed_by() != Some((&group.cluster, &group.name)));
    }
}

impl Inventory {
    pub fn find(&self, id: &GroupId) -> Option<&Arc<Group>> {
        let of_kind = |kind| self.groups.get(&key(&id.cluster, &id.name, kind));
        of_kind(Kind::Managed).or_else(|| of_kind(Kind::SelfManaged)).filter(|group| group.id == *id)
    }

    fn shows(&self, cluster: &str, listings: &Listings) -> bool {
        (self.only.is_empty() || self.only.iter().any(|name| name == cluster))
            && listings.clusters.as_ref().is_none_or(|clusters| clusters.contains(cluster))
    }

    fn add(&mut self, key: Key) {
        self.groups.entry(key).or_insert_with_key(|(name, kind)| {
            let GroupName { cluster, name } = name.clone();
            let id = GroupId { account: self.account.clone(), region: self.region.clone(), cluster, name };
            Arc::new(Group { place_flags: self.place_flags.clone(), ..Group::new(id, *kind) })
        });
    }

    /// The group that an ASG's tags put it in.
    fn tagged_owner(&self, asg: &Asg, listings: &Listings) -> Option<Key> {
        match asg.managed_by() {
            Some((cluster, name)) => {
                let listed = listings.nodegroups.get(cluster).is_none_or(|names| names.contains(name));
                (listed && self.shows(cluster, listings)).then(|| key(cluster, name, Kind::Managed))
            }
            None => asg
                .clusters()
                .find(|cluster| asg.is_self_managed_in(cluster) && self.shows(cluster, listings))
                .map(|cluster| key(cluster, &asg.name, Kind::SelfManaged)),
        }
    }

    /// Brings the groups into line with the listings of a poll that began `at`.
    /// A group goes only when a complete listing lacks it; a failed one leaves it stale.
    pub fn reconcile(&mut self, listings: &Listings, at: Timestamp) {
        let claimed: HashMap<&str, &Key> = self
            .groups
            .iter()
            .filter_map(|(key, group)| Some((group.nodegroup()?.asg_name.as_deref()?, key)))
            .collect();
        let described: HashSet<&Key> = claimed.values().copied().collect();
        let mut owned: HashMap<Key, &Arc<Asg>> = HashMap::new();
        for asg in listings.asgs.values() {
            let by_tags = || self.tagged_owner(asg, listings).filter(|key| !described.contains(key));
            owned.extend(
                claimed.get(asg.name.as_str()).map(|key| (*key).clone()).or_else(by_tags).map(|key| (key, asg)),
            );
        }
        let listed = listings
            .nodegroups
            .iter()
            .flat_map(|(cluster, names)| names.iter().map(|it| key(cluster, it, Kind::Managed)));
        listed.chain(owned.keys().cloned()).for_each(|key| self.add(key));
        let mut groups = std::mem::take(&mut self.groups);
        groups.retain(|key @ (name, kind), group| {
            let exists = match kind {
                Kind::Managed => listings.nodegroups.get(&name.cluster).is_none_or(|names| names.contains(&name.name)),
                Kind::SelfManaged => {
                    let passed = listings.asgs_ended == Some(Ok(())) || listings.asgs.contains_key(&name.name);
                    owned.contains_key(key) || !passed
                }
            };
            attach(group, owned.get(key).copied(), listings, at);
            exists && self.shows(&name.cluster, listings)
        });
        self.groups = groups;
    }

    /// Takes in EKS's description. A group that EKS no longer knows was deleted since it was listed.
    pub fn described(&mut self, key: &Key, read: Result<Option<Nodegroup>, AwsError>, at: Timestamp) {
        match (read.transpose(), self.groups.get_mut(key)) {
            (Some(read), Some(group)) => {
                let group = Arc::make_mut(group);
                let had_asg = group.nodegroup().is_some_and(|it| it.asg_name.is_some());
                if !had_asg && group.asg.value() == Some(&None) && read.as_ref().is_ok_and(|it| it.asg_name.is_some()) {
                    // Not gone, only not looked for under this name.
                    group.asg = Reading::default();
                }
                group.nodegroup.record(read, at);
            }
            _ => drop(self.groups.remove(key)),
        }
    }

    /// Takes in a group that was read on the side, except where something newer arrived meanwhile.
    pub fn completed(&mut self, read: Group) {
        let Some(held) = self.groups.get_mut(&key_of(&read)) else { return };
        let Group { nodegroup, asg, recent_activities, .. } = &**held;
        *held = Arc::new(Group {
            nodegroup: nodegroup.clone().or_newer(read.nodegroup),
            asg: asg.clone().or_newer(read.asg),
            recent_activities: recent_activities.clone(),
            ..read
        });
    }
}

/// Gives a group its ASG and its recent activities, once each in a poll.
fn attach(group: &mut Arc<Group>, asg: Option<&Arc<Asg>>, listings: &Listings, at: Timestamp) {
    let read = match (asg, &listings.asgs_ended) {
        (Some(asg), _) => Some(Ok(Some(asg.clone()))),
        (None, Some(Err(error))) => Some(Err(error.clone())),
        // Whether a managed group's ASG is really gone is asked by name when the group is completed.
        (None, Some(Ok(()))) if group.nodegroup().is_none_or(|it| it.asg_name.is_none()) => Some(Ok(None)),
        (None, _) => None,
    };
    let found_late = asg.is_some() && group.asg().is_none() && group.asg.tried_at() == Some(at);
    if let Some(read) = read.filter(|_| group.asg.tried_at() < Some(at) || found_late) {
        Arc::make_mut(group).asg.record(read, at);
    }
    if let (Some(recent), Some(asg)) = (&listings.recent, group.asg())
        && group.recent_activities.tried_at() < Some(at)
    {
        let own =
            recent.as_ref().map(|by_asg| by_asg.get(&asg.name).cloned().unwrap_or_default()).map_err(Clone::clone);
        Arc::make_mut(group).recent_activities.record(own, at);
    }
}
