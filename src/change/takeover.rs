//! A replacement as its new group's tags tell it, so that a colleague on another host can see it and take it over.

use std::sync::Arc;

use futures::future::{join_all, try_join};

use super::basis::Basis;
use super::record::{Event, Intent, Record, Replacement, Work};
use super::{Entry, History, journal};
use crate::aws::Aws;
use crate::fleet::{AwsError, Group, GroupId, Nodegroup, Sizes, TAG_CHANGE, Tags};

const TAG_SOURCE: &str = "nodedrift:source";
const TAG_SIZES: &str = "nodedrift:sizes";
/// Set once the change is going back, so that nobody takes it forward at the same time.
pub const TAG_ABORTING: &str = "nodedrift:aborting";
/// The tags that go when the change has finished.
pub const MARKS: [&str; 3] = [TAG_CHANGE, TAG_SOURCE, TAG_SIZES];

pub fn marks(id: &str, source: &str, replacement: &Replacement) -> Tags {
    let Sizes { min, max, desired } = replacement.old_sizes;
    let sizes = format!("min={min} max={max} desired={desired} running={}", replacement.old_nodes);
    MARKS.into_iter().map(String::from).zip([id.into(), source.into(), sizes]).collect()
}

/// The change that made this group, if it is unfinished. The source's list is not in the tags.
pub fn from_tags(clone: &GroupId, nodegroup: &Nodegroup) -> Option<Entry> {
    let tags = &nodegroup.tags;
    let id = tags.get(TAG_CHANGE).filter(|id| journal::is_id(id))?;
    let source = tags.get(TAG_SOURCE).filter(|source| **source != clone.name)?;
    let size = |name: &str| {
        tags.get(TAG_SIZES)?.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    };
    let at = nodegroup.created_at.unwrap_or_default();
    let intent = Intent {
        id: id.clone(),
        at,
        by: "a colleague".into(),
        from: "another host".into(),
        profile: None,
        group: GroupId { name: source.clone(), ..clone.clone() },
        before: Default::default(),
        after: nodegroup.instance_types.clone(),
        ignored_checks: Vec::new(),
        undoes: None,
        basis: Basis::default(),
        work: Work::Replace(Replacement {
            new_name: clone.name.clone(),
            nodes: nodegroup.sizes.min,
            old_sizes: Sizes { min: size("min")?, max: size("max")?, desired: size("desired")? },
            old_nodes: size("running")?,
            new_version: false,
        }),
    };
    let events = [Event::Created].into_iter().chain(tags.contains_key(TAG_ABORTING).then_some(Event::Aborting));
    Some(Entry { intent, records: events.map(|event| Record { at, event }).collect(), foreign: true })
}

/// Adds what the two groups themselves say.
pub fn complete(entry: &mut Entry, source: Option<&Group>, clone: Option<&Group>) {
    let list = |group: &Group| group.requested().types().cloned();
    if let Some(source) = source {
        entry.intent.before = list(source).unwrap_or_default();
        entry.intent.basis = Basis::of(source);
        // A group that is younger than the clone only shares its source's name, and must be left alone.
        if source.nodegroup().and_then(|nodegroup| nodegroup.created_at) > Some(entry.intent.at) {
            entry.intent.basis.arn = None;
        }
    }
    if let Some(after) = clone.and_then(list) {
        entry.intent.after = after;
    }
}

pub fn merge(history: &History, tagged: Vec<Entry>) -> Vec<Entry> {
    let own = history.entries.iter().filter(|entry| entry.is_unfinished()).cloned();
    own.chain(tagged.into_iter().filter(|entry| history.get(&entry.intent.id).is_none())).collect()
}

/// The journal's unfinished changes, then those that only the groups' tags know of.
pub fn unfinished(history: &History, groups: &[Arc<Group>]) -> Vec<Entry> {
    let tagged = groups.iter().filter_map(|clone| {
        let mut entry = from_tags(&clone.id, clone.nodegroup()?)?;
        let source = groups.iter().find(|group| group.id == entry.intent.group);
        complete(&mut entry, source.map(Arc::as_ref), Some(clone));
        Some(entry)
    });
    merge(history, tagged.collect())
}

/// Looks through the managed groups of one account and region, or of those clusters, for a change's tag.
pub async fn find_tagged(aws: &Aws, clusters: &[String], id: &str) -> Result<Option<Entry>, AwsError> {
    let (identity, asgs) = Box::pin(try_join(aws.identity(), aws.all_asgs())).await?;
    let managed = asgs.iter().filter_map(|asg| asg.managed_by());
    let wanted = managed.filter(|(cluster, _)| clusters.is_empty() || clusters.iter().any(|name| name == cluster));
    let described = wanted.map(async |(cluster, name)| {
        let (account, region) = (identity.account.clone(), aws.region().into());
        let clone = GroupId { account, region, cluster: cluster.into(), name: name.into() };
        Ok(aws.nodegroup(cluster, name).await?.and_then(|nodegroup| from_tags(&clone, &nodegroup)))
    });
    let mut error = None;
    for result in join_all(described).await {
        match result {
            Ok(Some(mut entry)) if entry.intent.id == id => {
                complete_afresh(aws, &mut entry).await?;
                return Ok(Some(entry));
            }
            Ok(_) => {}
            Err(unread) => error = Some(unread),
        }
    }
    error.map_or(Ok(None), Err)
}

pub(super) async fn complete_afresh(aws: &Aws, entry: &mut Entry) -> Result<(), AwsError> {
    let read = async |id: Option<GroupId>| match id {
        Some(id) => super::observe::read_group(aws, &id).await,
        None => Ok(None),
    };
    let (source, clone) = tokio::try_join!(read(Some(entry.intent.group.clone())), read(entry.successor()))?;
    complete(entry, source.as_ref(), clone.as_ref());
    entry.intent.profile = aws.profile().map(String::from);
    Ok(())
}
