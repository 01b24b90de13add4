//! The fleet as the dashboard shows it. It is assessed away from the input path and swapped in whole.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::change::{self, Facts, History};
use crate::declared::{Declarations, Matches};
use crate::drift::{self, Row};
use crate::fleet::{Declared, Group, GroupId, InstanceType, Origin, PastChange, Snapshot, TypeList, Verdict};

/// Some findings lapse with time alone, so even an unchanged group is assessed again this often.
const ASSESSMENT_LASTS: SignedDuration = SignedDuration::from_secs(60);
/// Changes of mix kept for each group's chart.
const MIXES_KEPT: usize = 48;

pub type Mix = BTreeMap<InstanceType, usize>;

pub struct Entry {
    pub row: Row,
    /// What the filter searches, in lower case.
    pub keywords: String,
    pub nodes: usize,
    /// Each running mix since the dashboard opened and when it began, oldest first.
    pub mixes: Arc<Vec<(Timestamp, Mix)>>,
    /// When the group was seen to begin drifting or failing, if it still does.
    pub worsened_at: Option<Timestamp>,
    /// The last verdict that rested on a whole reading.
    settled: Option<Verdict>,
    assessed_at: Timestamp,
}

#[derive(Default)]
pub struct Board {
    pub snapshots: Vec<Arc<Snapshot>>,
    /// By cluster and name.
    pub entries: Vec<Arc<Entry>>,
    pub matches: Arc<Matches>,
    pub file_errors: Vec<String>,
    /// What the files refer to, but could not be followed.
    pub not_read: Vec<String>,
    pub passed_over: usize,
    pub history: Arc<History>,
    pub changes: Vec<PastChange>,
    /// Ours and, from their tags, colleagues'.
    pub unfinished: Vec<change::Entry>,
    positions: HashMap<GroupId, usize>,
}

impl Entry {
    pub fn group(&self) -> &Group {
        &self.row.group
    }

    pub fn id(&self) -> &GroupId {
        &self.row.group.id
    }

    /// The list that the worst finding with an edit for its fix asks for.
    pub fn fix_types(&self) -> Option<&TypeList> {
        self.row.findings.iter().find_map(|finding| finding.fix_types.as_ref())
    }

    /// What a plan can know before it has read anything.
    pub fn facts(&self) -> Facts {
        Facts::known(self.row.group.clone(), self.row.catalogue.clone(), self.row.declared.clone())
    }

    pub fn is_pinned(&self) -> bool {
        self.row.declared.as_ref().is_some_and(|declared| declared.origin == Origin::Pin)
    }

    /// Whether a node has a type that the ASG no longer launches.
    pub fn has_stale_nodes(&self) -> bool {
        let (effective, running) = (self.group().effective(), self.group().running().unwrap_or_default());
        effective.types().is_some_and(|listed| running.keys().any(|kind| !listed.contains(kind)))
    }

    /// `arrived` tells a group created under our eyes from one that was there at the first look.
    fn following(before: Option<&Self>, row: Row, arrived: bool, now: Timestamp) -> Self {
        let running = row.group.running();
        let nodes = running.iter().flat_map(Mix::values).sum();
        let mut mixes = before.map(|before| before.mixes.clone()).unwrap_or_default();
        if let Some(mix) = running.filter(|mix| mixes.last().is_none_or(|(_, last)| last != mix)) {
            let mixes = Arc::make_mut(&mut mixes);
            mixes.drain(..mixes.len().saturating_sub(MIXES_KEPT - 1));
            mixes.push((now, mix));
        }
        let was = before.map_or(arrived.then_some(Verdict::Ok), |before| before.settled);
        let (settled, worsened_at) = match row.verdict {
            Verdict::Pending | Verdict::Unknown => (was, before.and_then(|before| before.worsened_at)),
            Verdict::Ok | Verdict::Warn => (Some(row.verdict), None),
            bad if was.is_some_and(|was| bad > was) => (Some(bad), Some(now)),
            bad => (Some(bad), before.and_then(|before| before.worsened_at)),
        };
        Self { keywords: keywords(&row), row, nodes, mixes, worsened_at, settled, assessed_at: now }
    }
}

fn keywords(row: &Row) -> String {
    let group = &row.group;
    let id = &group.id;
    let mut words = format!("{id} {} {} {} {}", id.account, id.region, row.verdict.as_str(), group.all_types());
    let _ = write!(words, " {} {}", group.purchase(), group.kind.as_str());
    let declared = row.declared.iter().flat_map(|declared| &declared.types).map(TypeList::to_string);
    for word in declared.chain(row.findings.iter().map(|finding| finding.code.to_string())) {
        let _ = write!(words, " {word}");
    }
    words.to_lowercase()
}

impl Board {
    /// The board after this one. Rows whose inputs are the same are shared, not assessed again.
    pub fn next(
        &self,
        snapshots: Vec<Arc<Snapshot>>,
        declarations: &Declarations,
        history: Arc<History>,
        now: Timestamp,
    ) -> Self {
        let found: Vec<(&Arc<Group>, &Snapshot)> = snapshots
            .iter()
            .flat_map(|snapshot| snapshot.groups.iter().map(move |group| (group, &**snapshot)))
            .collect();
        let groups: Vec<Arc<Group>> = found.iter().map(|(group, _)| Arc::clone(group)).collect();
        let changes = history.past_changes();
        let matches = declarations.matched(&groups, &changes);
        let same_journal = changes == self.changes;
        let entry = |&(group, snapshot): &(&Arc<Group>, &Snapshot)| {
            let declared: Option<&Declared> = matches.by_group.get(&group.id);
            let before = self.get(&group.id);
            let still_true = |before: &&Arc<Entry>| {
                same_journal
                    && Arc::ptr_eq(&before.row.group, group)
                    && Arc::ptr_eq(&before.row.catalogue, &snapshot.catalogue)
                    && before.row.declared.as_ref() == declared
                    && now.duration_since(before.assessed_at) < ASSESSMENT_LASTS
            };
            before.filter(still_true).cloned().unwrap_or_else(|| {
                let row = drift::assess(group.clone(), snapshot.catalogue.clone(), declared.cloned(), &changes, now);
                let arrived = self.snapshots_of(&group.id).any(|earlier| earlier.complete && earlier.errors.is_empty());
                Arc::new(Entry::following(before.map(Arc::as_ref), row, arrived, now))
            })
        };
        let mut entries: Vec<Arc<Entry>> = found.iter().map(entry).collect();
        entries.sort_by(|a, b| by_name(a.id()).cmp(&by_name(b.id())).then(b.row.verdict.cmp(&a.row.verdict)));
        // A managed group and an ASG can have the same name, and then the worse one must not be the one to go.
        entries.dedup_by(|later, kept| later.id() == kept.id());
        Self {
            positions: entries.iter().enumerate().map(|(position, entry)| (entry.id().clone(), position)).collect(),
            entries,
            matches: Arc::new(matches),
            file_errors: declarations.errors().iter().map(ToString::to_string).collect(),
            not_read: declarations.notices().iter().map(ToString::to_string).collect(),
            passed_over: declarations.passed_over(),
            unfinished: change::unfinished(&history, &groups),
            history,
            changes,
            snapshots,
        }
    }

    pub fn get(&self, id: &GroupId) -> Option<&Arc<Entry>> {
        self.entries.get(*self.positions.get(id)?)
    }

    /// Every change there is to show: colleagues' unfinished ones, then the journal's, newest first.
    pub fn all_changes(&self) -> impl Iterator<Item = &change::Entry> {
        self.unfinished.iter().filter(|entry| entry.foreign).chain(&self.history.entries)
    }

    /// The snapshots of the group's account and region.
    pub fn snapshots_of(&self, id: &GroupId) -> impl Iterator<Item = &Arc<Snapshot>> {
        self.snapshots.iter().filter(move |snapshot| snapshot.holds(id))
    }

    /// Whether every account and region has answered once, well or badly.
    pub fn is_complete(&self) -> bool {
        !self.snapshots.is_empty() && self.snapshots.iter().all(|snapshot| snapshot.complete)
    }

    pub fn has_errors(&self) -> bool {
        self.snapshots.iter().any(|snapshot| !snapshot.errors.is_empty())
    }
}

fn by_name(id: &GroupId) -> [&str; 4] {
    [&id.cluster, &id.name, &id.account, &id.region]
}
