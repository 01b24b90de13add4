//! One story from scaling activities, EKS updates, template versions, node launches and the journal.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::fleet::{Activity, AsgGroup, Backing, Group, GroupId, Instance, InstanceType, Pool, UpdateStatus};
use crate::journal::{PastChange, Route};
use crate::text;

/// A shortage explains a launch only if it came this shortly before.
const FALLBACK_WITHIN: SignedDuration = SignedDuration::from_mins(10);
const TOGETHER: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimelineItem {
    pub at: Timestamp,
    /// `scaling`, `eks`, `template`, `karpenter`, `node` or `journal`.
    pub source: &'static str,
    pub text: String,
    pub bad: bool,
}

fn event(at: Timestamp, source: &'static str, words: &str, bad: bool) -> TimelineItem {
    TimelineItem { at, source, text: text::clean(words).into_owned(), bad }
}

/// Newest first. A source that could not be read is simply absent; its reading has the error.
pub fn timeline(group: &Group, changes: &[PastChange]) -> Vec<TimelineItem> {
    let mut events = match &group.backing {
        Backing::Asg(backing) => of_asg_group(group, backing),
        Backing::Pool(pool) => of_pool(group, pool),
    };
    for change in changes.iter().filter(|change| concerns(change, &group.id)) {
        let PastChange { id, by, route, before, after, .. } = change;
        let words = if *route == Route::Pool {
            format!("{by} edited the pool (change {id})")
        } else if *route == Route::Asg && after.is_empty() {
            format!("{by} changed the excluded types (change {id})")
        } else if route.changes_list() {
            format!("{by} changed {before} to {after} via {route} (change {id})")
        } else {
            format!("{by} rolled stale nodes (change {id})")
        };
        events.push(event(change.at, "journal", &words, false));
    }
    events.sort_by_key(|event| Reverse(event.at));
    events
}

fn of_asg_group(whole: &Group, group: &AsgGroup) -> Vec<TimelineItem> {
    let mut events = first_launches(whole, &group.known_activities());
    events.extend(scaling(group));
    events
        .extend(group.nodegroup().and_then(|it| it.created_at).map(|at| event(at, "eks", "Node group created", false)));
    events.extend(group.revisions.updates.value().into_iter().flatten().filter_map(|update| {
        let errors = if update.errors.is_empty() { String::new() } else { format!(": {}", update.errors.join("; ")) };
        let ending = match update.status {
            UpdateStatus::InProgress => "is in progress".to_owned(),
            UpdateStatus::Successful => "succeeded".to_owned(),
            ref status => status.to_string().to_lowercase(),
        };
        Some(event(
            update.created_at?,
            "eks",
            &format!("{} {ending}{errors}", update.update_type),
            update.status == UpdateStatus::Failed,
        ))
    }));
    events.extend(group.revisions.template_versions.value().into_iter().flatten().filter_map(|version| {
        let instance_type = version.instance_type.as_ref().map_or("no type", |instance_type| instance_type.as_str());
        let author = version.created_by.as_deref().and_then(|arn| arn.rsplit('/').next());
        let by = author.map(|author| format!(" by {author}")).unwrap_or_default();
        Some(event(
            version.created_at?,
            "template",
            &format!("Template version {} with {instance_type} created{by}", version.number),
            false,
        ))
    }));
    events
}

fn of_pool(group: &Group, pool: &Pool) -> Vec<TimelineItem> {
    let told = pool.events.value().into_iter().flatten();
    let mut events: Vec<_> = told.map(|it| event(it.at, "karpenter", &it.message, it.is_warning)).collect();
    events.dedup_by(|older, newer| older.text == newer.text);
    events.extend(first_launches(group, &[]));
    events
}

fn concerns(change: &PastChange, id: &GroupId) -> bool {
    let successor = change.successor.clone().map(|name| GroupId { name, ..change.group.clone() });
    change.group == *id || successor.as_ref() == Some(id)
}

/// A run of the same failure, or a burst of the same launch, is one event, dated from when it began.
fn scaling(group: &AsgGroup) -> Vec<TimelineItem> {
    let words = |activity: &Activity| {
        let zone = activity.zone().map(|zone| format!(" in {zone}")).unwrap_or_default();
        match (activity.short_type(), activity.failure()) {
            (Some(instance_type), _) => format!("{instance_type} ran out{zone}"),
            (None, Some(failure)) => format!("Launch failed{zone}: {}", failure.label()),
            (None, None) => {
                let named = |it: &&Instance| activity.description.split([' ', ':']).any(|word| word == &*it.id);
                let instance = group.asg().and_then(|asg| asg.instances.iter().find(named));
                match instance.and_then(|it| group.type_of(it)) {
                    Some(instance_type) if activity.is_launch() && activity.succeeded() => {
                        format!("Launched {instance_type}")
                    }
                    _ if activity.succeeded() => activity.description.clone(),
                    _ => format!("{}; {}", activity.description.trim_end_matches('.'), activity.status),
                }
            }
        }
    };
    let told: Vec<TimelineItem> = group
        .known_activities()
        .into_iter()
        .map(|it| event(it.started_at, "scaling", &words(it), it.failed()))
        .collect();
    let runs = told.chunk_by(|newer, older| {
        newer.text == older.text && (newer.bad || newer.at.duration_since(older.at) <= TOGETHER)
    });
    runs.filter_map(|run| {
        let times = if run.len() > 1 { format!(" ({} times)", run.len()) } else { String::new() };
        run.last().map(|first| TimelineItem { text: format!("{}{times}", first.text), ..first.clone() })
    })
    .collect()
}

/// For each running type, the launch of its oldest node.
fn first_launches(group: &Group, activities: &[&Activity]) -> Vec<TimelineItem> {
    let mut oldest: BTreeMap<&InstanceType, (Timestamp, &str)> = BTreeMap::new();
    for node in group.in_service() {
        if let (Some(instance_type), Some(at)) = (&node.instance_type, node.launched_at) {
            let held = oldest.entry(instance_type).or_insert((at, &node.zone));
            *held = (*held).min((at, &node.zone));
        }
    }
    let strays = group.unrequested();
    let events = oldest.into_iter().map(|(instance_type, (at, zone))| {
        let just_before =
            |it: &&&Activity| (SignedDuration::ZERO..=FALLBACK_WITHIN).contains(&at.duration_since(it.started_at));
        let shortage = activities.iter().filter(just_before).find_map(|activity| {
            Some((
                activity.short_type().filter(|short| short != instance_type)?,
                activity.zone().filter(|short| *short == zone)?,
            ))
        });
        let cause = shortage.map(|(short, zone)| format!(", after {short} ran out in {zone}")).unwrap_or_default();
        event(
            at,
            "node",
            &format!("{instance_type} first launched (oldest running node){cause}"),
            strays.contains_key(instance_type),
        )
    });
    events.collect()
}
