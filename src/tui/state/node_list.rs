//! The list of a group's nodes, or of its whole cluster's: which show, in what order, and which is selected.

use std::cmp::Reverse;

use jiff::Timestamp;
use strum::Display;
use tui_input::Input;
use unicode_width::UnicodeWidthStr;

use crate::fleet::{GroupId, ShortNames};
use crate::rules::{NodeRow, NodeState};
use crate::tui::board::Board;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display)]
pub enum NodeSort {
    #[default]
    #[strum(serialize = "worst first")]
    State,
    #[strum(serialize = "most CPU first")]
    Cpu,
    #[strum(serialize = "most memory first")]
    Memory,
    #[strum(serialize = "newest first")]
    Age,
    #[strum(serialize = "by name")]
    Name,
}

impl NodeSort {
    pub fn next(self) -> Self {
        match self {
            Self::State => Self::Cpu,
            Self::Cpu => Self::Memory,
            Self::Memory => Self::Age,
            Self::Age => Self::Name,
            Self::Name => Self::State,
        }
    }
}

/// The room that the longest of each takes, worked out once for all frames.
#[derive(Default)]
pub struct Widest {
    pub host: usize,
    /// With the mark of an unrequested type.
    pub instance_type: usize,
    /// Other than Ready.
    pub state: usize,
    pub group: usize,
    pub version: usize,
}

impl Widest {
    fn of(rows: &[NodeRow], names: &ShortNames) -> Self {
        let widest = |of: &dyn Fn(&NodeRow) -> usize| rows.iter().map(of).max().unwrap_or(0);
        let type_name = |row: &NodeRow| row.instance_type.as_ref().map_or(0, |it| it.as_str().len());
        Self {
            host: widest(&|row| row.host().width()),
            instance_type: widest(&|row| type_name(row) + 2 * usize::from(row.unrequested)),
            state: widest(&|row| if row.state == NodeState::Ready { 0 } else { row.state_in_words().len() }),
            group: widest(&|row| row.group_in_short(names).width()),
            version: widest(&|row| row.node.as_ref().map_or(0, |node| node.version.len())),
        }
    }
}

pub struct NodeList {
    /// The group that it was opened from.
    pub group: GroupId,
    pub whole_cluster: bool,
    pub filter: Input,
    pub filtering: bool,
    pub sort: NodeSort,
    /// Before the filter.
    pub all: Vec<NodeRow>,
    pub widest: Widest,
    /// Places in `all`.
    shown: Vec<usize>,
    pub cursor: usize,
    pub top: usize,
    /// The key of the node that the operator chose. Until they choose, the cursor stays on the first row.
    chosen: Option<String>,
}

impl NodeList {
    pub fn new(group: GroupId, whole_cluster: bool, board: &Board, now: Timestamp) -> Self {
        let (filter, filtering, sort, all, widest, shown, cursor, top, chosen) = Default::default();
        let mut list = Self { group, whole_cluster, filter, filtering, sort, all, widest, shown, cursor, top, chosen };
        list.reload(board, now);
        list
    }

    pub fn reload(&mut self, board: &Board, now: Timestamp) {
        self.all = board.nodes(&self.group, self.whole_cluster, now);
        self.widest = Widest::of(&self.all, &board.short_names);
        self.arrange();
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &NodeRow> {
        self.shown.iter().map(|at| &self.all[*at])
    }

    pub fn selected(&self) -> Option<&NodeRow> {
        self.shown.get(self.cursor).map(|at| &self.all[*at])
    }

    /// Filters and sorts again. The cursor follows its node; if that has gone, it stays on its line.
    pub fn arrange(&mut self) {
        let filter = self.filter.value().to_lowercase();
        let words: Vec<&str> = filter.split_whitespace().collect();
        let all = &self.all;
        let mut shown: Vec<usize> =
            (0..all.len()).filter(|at| words.is_empty() || has_all(&all[*at], &words)).collect();
        shown.sort_by_key(|at| (all[*at].group.as_ref().map(|group| &group.id), all[*at].name()));
        match self.sort {
            NodeSort::State => shown.sort_by_key(|at| (all[*at].state, !all[*at].unrequested)),
            NodeSort::Cpu => shown.sort_by_key(|at| Reverse(all[*at].percent_requested().map(|[cpu, _]| cpu))),
            NodeSort::Memory => shown.sort_by_key(|at| Reverse(all[*at].percent_requested().map(|[_, memory]| memory))),
            NodeSort::Age => shown.sort_by_key(|at| Reverse(all[*at].created)),
            NodeSort::Name => shown.sort_by_key(|at| all[*at].name()),
        }
        self.shown = shown;
        let position = self.rows().position(|row| Some(row.key()) == self.chosen.as_deref());
        self.cursor = match position {
            Some(position) => position,
            None if self.chosen.is_none() || self.filtering => 0,
            None => self.cursor.min(self.shown.len().saturating_sub(1)),
        };
    }

    /// Goes to the top, which is what a new order is asked for.
    pub fn sort_by(&mut self, sort: NodeSort) {
        (self.sort, self.chosen) = (sort, None);
        self.arrange();
    }

    pub fn choose(&mut self, position: usize) {
        self.cursor = position.min(self.shown.len().saturating_sub(1));
        self.chosen = self.selected().map(|row| row.key().to_owned());
    }

    /// Scrolls as little as keeps the cursor among `height` rows.
    pub fn scroll_to_cursor(&mut self, height: usize) {
        let lowest = (self.cursor + 1).saturating_sub(height.max(1));
        self.top = self.top.min(self.shown.len().saturating_sub(height)).clamp(lowest, self.cursor);
    }
}

/// Whether each word is in the node's name, instance, group, type, zone, purchase or state, or in one of its pods' names.
fn has_all(row: &NodeRow, words: &[&str]) -> bool {
    let instance_type = row.instance_type.as_ref().map(ToString::to_string).unwrap_or_default();
    let purchase = row.purchase().map(|purchase| purchase.to_string()).unwrap_or_default();
    let (zone, group, state) = (row.zone.as_deref().unwrap_or_default(), row.group_in_words(), row.state_in_words());
    let own = [row.name(), row.key(), &group, &instance_type, zone, &purchase, &state].join(" ").to_lowercase();
    let pods = || row.pods.iter().flat_map(|on| &on.pods);
    let mentions = |word: &str| own.contains(word) || pods().any(|pod| pod.name.contains(word));
    words.iter().all(|word| word.strip_prefix('!').map_or_else(|| mentions(word), |it| it.is_empty() || !mentions(it)))
}
