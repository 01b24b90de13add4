//! The fleet table: which rows show, in what order, and which is selected.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use tui_input::Input;

use crate::fleet::{GroupId, Verdict};
use crate::journal::Entry;
use crate::tui::board::{Board, Tracked};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Worst,
    Name,
    Nodes,
}

impl Sort {
    pub fn next(self) -> Self {
        match self {
            Self::Worst => Self::Name,
            Self::Name => Self::Nodes,
            Self::Nodes => Self::Worst,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Worst => "worst first",
            Self::Name => "by name",
            Self::Nodes => "largest first",
        }
    }
}

#[derive(Default)]
pub struct Table {
    pub filter: Input,
    pub filtering: bool,
    pub sort: Sort,
    pub drift_only: bool,
    /// Marks stay through a change of filter, so that they can be gathered from several.
    pub marked: HashSet<GroupId>,
    rows: Vec<Arc<Tracked>>,
    cursor: usize,
    top: usize,
    /// The group that the operator chose. Until they choose, the cursor stays on the first row while rows arrive.
    chosen: Option<GroupId>,
    /// The worsening of each group that the operator has looked at.
    seen: HashMap<GroupId, Timestamp>,
}

impl Table {
    pub fn rows(&self) -> &[Arc<Tracked>] {
        &self.rows
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn top(&self) -> usize {
        self.top
    }

    pub fn selected(&self) -> Option<&Arc<Tracked>> {
        self.rows.get(self.cursor)
    }

    pub fn visible(&self, height: usize) -> impl Iterator<Item = &Arc<Tracked>> {
        self.rows.iter().skip(self.top).take(height)
    }

    pub fn is_narrowed(&self) -> bool {
        self.drift_only || !self.filter.value().trim().is_empty()
    }

    pub fn is_unseen(&self, tracked: &Tracked) -> bool {
        tracked.worsened_at.is_some() && tracked.worsened_at != self.seen.get(tracked.id()).copied()
    }

    /// Filters and sorts again. The cursor follows its group, or the one that replaced it, or else stays on its line.
    pub fn arrange(&mut self, board: &Board) {
        let filter = self.filter.value().to_lowercase();
        let words: Vec<&str> = filter.split_whitespace().collect();
        // What could not be read may be drifting too, so it is never hidden as if it were fine.
        let suspect = |verdict| !matches!(verdict, Verdict::Ok | Verdict::Warn);
        let shown = |tracked: &&Arc<Tracked>| {
            let matches = |word: &&str| tracked.matches(word, &board.short_names);
            (!self.drift_only || suspect(tracked.row.verdict)) && words.iter().all(matches)
        };
        self.rows = board.groups.iter().filter(shown).cloned().collect();
        match self.sort {
            Sort::Worst => self.rows.sort_by_key(|tracked| Reverse(tracked.row.verdict)),
            Sort::Nodes => self.rows.sort_by_key(|tracked| Reverse(tracked.nodes)),
            Sort::Name => {}
        }
        if let Some(gone) = self.chosen.as_ref().filter(|id| board.get(id).is_none())
            && let Some(successor) =
                board.all_changes().filter(|it| it.intent.group == *gone).find_map(Entry::successor)
        {
            self.chosen = Some(successor);
        }
        match self.rows.iter().position(|tracked| Some(tracked.id()) == self.chosen.as_ref()) {
            Some(position) => self.cursor = position,
            None if self.chosen.is_none() || self.filtering => self.cursor = 0,
            None => {
                self.cursor = self.cursor.min(self.rows.len().saturating_sub(1));
                self.chosen = self.selected().map(|tracked| tracked.id().clone()).or(self.chosen.take());
            }
        }
        self.seen.retain(|id, _| board.get(id).is_some());
        self.marked.retain(|id| board.get(id).is_some());
    }

    /// Marks or unmarks the selected group, and moves on to the next.
    pub fn toggle_mark(&mut self) {
        let Some(id) = self.selected().map(|tracked| tracked.id().clone()) else { return };
        if !self.marked.remove(&id) {
            self.marked.insert(id);
        }
        self.choose(self.cursor + 1);
    }

    /// Marks all the rows that show, or unmarks them if they all are marked.
    pub fn toggle_all_marks(&mut self) {
        let shown: HashSet<GroupId> = self.rows.iter().map(|tracked| tracked.id().clone()).collect();
        self.marked = if shown.is_subset(&self.marked) { &self.marked - &shown } else { &self.marked | &shown };
    }

    /// The operator's own move, which counts as seeing the group.
    pub fn choose(&mut self, position: usize) {
        self.cursor = position.min(self.rows.len().saturating_sub(1));
        let Some(tracked) = self.selected().cloned() else { return };
        self.seen.extend(tracked.worsened_at.map(|at| (tracked.id().clone(), at)));
        self.chosen = Some(tracked.id().clone());
    }

    /// Scrolls as little as keeps the cursor among `height` rows.
    pub fn scroll_to_cursor(&mut self, height: usize) {
        let lowest = (self.cursor + 1).saturating_sub(height.max(1));
        self.top = self.top.min(self.rows.len().saturating_sub(height)).clamp(lowest, self.cursor);
    }
}
