//! The fleet as the dashboard shows it. It is assessed away from the input path and swapped in whole.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use unicode_width::UnicodeWidthStr;

use super::totals::Totals;
use crate::change::Facts;
use crate::fleet::{
    Cluster, Group, GroupId, InstanceType, Kind, Layer, Naming, Origin, ShortNames, Snapshot, TypeList, Verdict,
};
use crate::journal::Entry;
use crate::rules::{self, NodeRow, Row};
use crate::service::{Assessment, planning};

/// Changes of mix kept for each group's chart.
const MIXES_KEPT: usize = 48;

/// Files, clusters and launches are read just after the groups, and what they reveal was wrong before we looked.
const FIRST_LOOK: SignedDuration = SignedDuration::from_secs(10);

pub type Mix = BTreeMap<InstanceType, usize>;

/// A row, and what the dashboard has seen of its group since it opened.
pub struct Tracked {
    pub row: Arc<Row>,
    /// What the filter searches, in lower case.
    keywords: String,
    pub nodes: usize,
    /// Each running mix since the dashboard opened and when it began, oldest first.
    pub mixes: Arc<Vec<(Timestamp, Mix)>>,
    /// When the group was seen to begin drifting or failing, if it still does.
    pub worsened_at: Option<Timestamp>,
    /// The latest verdict other than pending or unknown.
    settled: Option<Verdict>,
}

#[derive(Default)]
pub struct Board {
    pub fleet: Assessment,
    /// By cluster and name.
    pub groups: Vec<Arc<Tracked>>,
    positions: HashMap<GroupId, usize>,
    pub short_names: ShortNames,
    pub names: Names,
    pub totals: Totals,
    /// When every account and cluster had first answered.
    answered_at: Option<Timestamp>,
}

/// How much room the rows' names need.
#[derive(Default)]
pub struct Names {
    pub longest: usize,
    /// The same with only the telling part of each cluster's name.
    pub longest_brief: usize,
    /// What nine names in ten fit in, with only the telling part of their cluster's.
    pub usual: usize,
}

impl Names {
    fn of(groups: &[Arc<Tracked>], names: &ShortNames) -> Self {
        let (mut longest, mut lengths) = (0, Vec::new());
        for tracked in groups {
            let (cluster, own) =
                (&tracked.id().cluster, 1 + names.briefest(&tracked.group().name).within_cluster().width());
            longest = longest.max(cluster.len() + own);
            lengths.push(names.of_cluster(cluster).len() + own);
        }
        lengths.sort_unstable();
        let longest_brief = lengths.last().copied().unwrap_or(0);
        Self { longest, longest_brief, usual: lengths.get(lengths.len() * 9 / 10).copied().unwrap_or(0) }
    }
}

impl Tracked {
    pub fn group(&self) -> &Group {
        &self.row.group
    }

    pub fn id(&self) -> &GroupId {
        &self.row.group.id
    }

    /// Whether a word of the filter holds. `!word` holds where `word` does not.
    pub fn matches(&self, word: &str, names: &ShortNames) -> bool {
        let is_in_row = |word: &str| names.briefest(&self.group().name).to_string().to_lowercase().contains(word);
        let mentions = |word: &str| self.mentions(word) || is_in_row(word);
        match word.strip_prefix('!') {
            Some(unwanted) => unwanted.is_empty() || !mentions(unwanted),
            None => mentions(word),
        }
    }

    fn mentions(&self, word: &str) -> bool {
        // A short word, such as `c5`, would be found in some instance's id by chance.
        let may_name_node = word.starts_with("i-") || word.starts_with("ip-") || word.len() >= 8;
        let group = self.group();
        let mut instances = group.instances().iter();
        let mut nodes = group.kubernetes.value().into_iter().flat_map(|it| it.nodes.values());
        self.keywords.contains(word)
            || may_name_node && (instances.any(|it| it.id.contains(word)) || nodes.any(|it| it.name.contains(word)))
    }

    /// The list that the worst finding with an edit for its fix asks for.
    pub fn fix_types(&self) -> Option<&TypeList> {
        self.row.findings.iter().find_map(|finding| finding.fix_types.as_ref())
    }

    /// The maximum size that a finding asks for, unless a worse one asks for another list.
    pub fn fix_max(&self) -> Option<u32> {
        self.row.findings.iter().find(|it| it.fix_max.is_some() || it.fix_types.is_some())?.fix_max
    }

    /// What a plan can know before it has read anything.
    pub fn facts(&self) -> Facts {
        planning::known_facts(&self.row.group, self.row.catalogue.clone(), self.row.declared.clone())
    }

    pub fn is_pinned(&self) -> bool {
        self.row.declared.as_ref().is_some_and(|declared| declared.origin == Origin::Pin)
    }

    /// Whether a node has a type that the ASG no longer launches.
    pub fn has_stale_nodes(&self) -> bool {
        let (effective, running) = (&self.group().effective, self.group().running().unwrap_or_default());
        effective.types().is_some_and(|listed| running.keys().any(|instance_type| !listed.contains(instance_type)))
    }

    /// `arrived` tells a group created under our eyes from one that was there at the first look, and
    /// `watched` says that the first look is over.
    fn following(before: Option<&Self>, row: Arc<Row>, arrived: bool, watched: bool, now: Timestamp) -> Self {
        let running = row.group.running();
        let nodes = running.iter().flat_map(Mix::values).sum();
        let mut mixes = before.map(|before| before.mixes.clone()).unwrap_or_default();
        if let Some(mix) = running.filter(|mix| mixes.last().is_none_or(|(_, last)| last != mix)) {
            let mixes = Arc::make_mut(&mut mixes);
            mixes.drain(..mixes.len().saturating_sub(MIXES_KEPT - 1));
            mixes.push((now, mix));
        }
        let was = match before {
            _ if !watched => None,
            Some(before) => before.settled,
            None if arrived => Some(Verdict::Ok),
            None => None,
        };
        let (settled, worsened_at) = match row.verdict {
            Verdict::Pending | Verdict::Unknown => (was, before.and_then(|before| before.worsened_at)),
            Verdict::Ok | Verdict::Warn => (Some(row.verdict), None),
            bad if was.is_some_and(|was| bad > was) => (Some(bad), Some(now)),
            bad => (Some(bad), before.and_then(|before| before.worsened_at)),
        };
        Self { keywords: keywords(&row), row, nodes, mixes, worsened_at, settled }
    }
}

fn keywords(row: &Row) -> String {
    let group = &row.group;
    let id = &group.id;
    let mut words = format!("{id} {} {} {} {}", id.account, id.region, row.verdict.as_str(), group.all_types());
    let _ = write!(words, " {} {} {}", group.purchase, id.kind, group.zones.join(" "));
    let _ = write!(words, " {}", group.version().unwrap_or_default());
    if let Layer::Requirements(allowed) = &group.effective {
        let _ = write!(words, " {}", allowed.words);
    }
    let declared = row.declared.iter().flat_map(|declared| &declared.types).map(TypeList::to_string);
    for word in declared.chain(row.findings.iter().map(|finding| finding.code.to_string())) {
        let _ = write!(words, " {word}");
    }
    words.to_lowercase()
}

impl Board {
    /// The board for a newer assessment.
    pub fn next(&self, fleet: Assessment, now: Timestamp) -> Self {
        let watched = self.answered_at.is_some_and(|at| now.duration_since(at) >= FIRST_LOOK);
        let track = |row: &Arc<Row>| match self.get(&row.group.id) {
            Some(before) if Arc::ptr_eq(&before.row, row) => before.clone(),
            before => {
                let arrived = self.snapshots_of(&row.group.id).any(|earlier| earlier.is_fully_listed());
                Arc::new(Tracked::following(before.map(Arc::as_ref), row.clone(), arrived, watched, now))
            }
        };
        let mut groups: Vec<Arc<Tracked>> = fleet.rows.iter().map(track).collect();
        groups.sort_by(|a, b| by_name(a.id()).cmp(&by_name(b.id())));
        let positions = groups.iter().enumerate().map(|(position, group)| (group.id().clone(), position)).collect();
        let short_names = ShortNames::among(groups.iter().map(|tracked| tracked.id()));
        let (names, totals) = (Names::of(&groups, &short_names), Totals::of(&groups));
        let mut board = Self { fleet, groups, positions, short_names, names, totals, answered_at: None };
        let has_answered = board.is_complete() && board.fleet.clusters().all(|cluster| cluster.complete);
        board.answered_at = self.answered_at.or(has_answered.then_some(now));
        board
    }

    pub fn get(&self, id: &GroupId) -> Option<&Arc<Tracked>> {
        self.groups.get(*self.positions.get(id)?)
    }

    /// The fullest of the group's names that fits in `room`, or else the briefest.
    pub fn name_within(&self, id: &GroupId, room: usize) -> String {
        let group = self.get(id).map_or_else(|| id.bare_name(), |tracked| tracked.group().name.clone());
        let name = |naming: &Naming| naming(&self.short_names, &group).to_string();
        name(&ShortNames::fullest(|naming| name(naming).width() <= room))
    }

    pub fn cluster_of(&self, group: &GroupId) -> Option<&Cluster> {
        let id = group.cluster_id();
        self.fleet.clusters().find(|cluster| cluster.id == id).map(AsRef::as_ref)
    }

    /// The nodes of the group, or of its whole cluster.
    pub fn nodes(&self, group: &GroupId, whole_cluster: bool, now: Timestamp) -> Vec<NodeRow> {
        let cluster = self.cluster_of(group);
        let is_neighbour =
            |id: &GroupId| (&id.cluster, &id.region, &id.account) == (&group.cluster, &group.region, &group.account);
        let groups =
            self.groups.iter().filter(|it| if whole_cluster { is_neighbour(it.id()) } else { it.id() == group });
        let mut rows: Vec<_> = groups.flat_map(|it| rules::nodes_of_group(&it.row.group, cluster, now)).collect();
        if whole_cluster && let Some(cluster) = cluster {
            rows.extend(rules::ungrouped_nodes(cluster, now));
        }
        rows
    }

    /// Every change there is to show: colleagues' unfinished ones, then the journal's, newest first.
    pub fn all_changes(&self) -> impl Iterator<Item = &Entry> {
        self.fleet.unfinished.iter().filter(|entry| entry.foreign).chain(&self.fleet.history.entries)
    }

    /// The snapshots of the group's account and region.
    pub fn snapshots_of(&self, id: &GroupId) -> impl Iterator<Item = &Arc<Snapshot>> {
        self.fleet.snapshots.iter().filter(move |snapshot| snapshot.holds(id))
    }

    /// Whether every account and region has answered once, well or badly.
    pub fn is_complete(&self) -> bool {
        !self.fleet.snapshots.is_empty() && self.fleet.snapshots.iter().all(|snapshot| snapshot.complete)
    }

    pub fn has_errors(&self) -> bool {
        self.fleet.snapshots.iter().any(|snapshot| !snapshot.errors.is_empty())
    }
}

fn by_name(id: &GroupId) -> ([&str; 4], Kind) {
    ([&id.cluster, &id.name, &id.account, &id.region], id.kind)
}
