//! Which keys are live, and what each can do just now. The footer and dispatch both ask here.

use super::{App, Editor, Followed, PoolEditor, Review, Screen, Typing};
use crate::change;
use crate::fleet::Origin;
use crate::journal::{Entry, NodeAction, Route};
use crate::rules::NodeRow;
use crate::tui::board::Tracked;
use crate::tui::keys::{Action, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Ready,
    /// Dimmed in the footer. Its key gives the reason.
    Disabled(&'static str),
    /// Not in the footer. Its key gives the reason, if there is one.
    Absent(Option<&'static str>),
}

pub(super) fn ready_or(ready: bool, otherwise: Offer) -> Offer {
    if ready { Offer::Ready } else { otherwise }
}

pub(super) fn shown_if(ready: bool, reason: &'static str) -> Offer {
    ready_or(ready, Offer::Absent(Some(reason)))
}

impl App {
    /// The most particular first.
    pub fn scopes(&self) -> Vec<Scope> {
        use Scope::*;
        let own: &[Scope] = match self.screen() {
            _ if !self.mfa.is_empty() => &[Field],
            _ if self.quitting => &[Quitting],
            _ if self.giving_reason || self.question.is_some() => &[Field],
            None if self.table.filtering => &[Field],
            None => &[Fleet, Group, Browsing],
            Some(Screen::Details(_)) => &[Details, Group, Browsing],
            Some(Screen::Nodes(list)) if list.filtering => &[Field],
            Some(Screen::Nodes(_)) => &[Nodes, Node, Browsing],
            Some(Screen::Node(_)) => &[Node, Browsing],
            Some(Screen::Scale(_)) => &[Scaling],
            Some(Screen::Editor(editor)) => match editor.typing {
                Some((Typing::Types, _)) => &[Adding, Field],
                Some((Typing::Weight, _)) => &[Field],
                None => &[Editor, Browsing],
            },
            Some(Screen::PoolEditor(editor)) if editor.typing.is_some() => &[Adding, Field],
            Some(Screen::PoolEditor(_)) => &[PoolEditor, Browsing],
            Some(Screen::Review(review)) if self.is_locked(&review.plan.group.id) => &[Plan, Browsing],
            Some(Screen::Review(_)) => &[Confirming, Plan],
            Some(Screen::Change { asking: Some(_), .. }) => &[Confirming],
            Some(Screen::Change { .. }) => &[Change, Browsing],
            Some(Screen::History(_)) => &[History, Browsing],
            Some(Screen::BatchEdit(_)) => &[BatchEdit],
            Some(Screen::BatchPlan(batch)) if self.is_batch_locked(batch) => &[Plan, Browsing],
            Some(Screen::BatchPlan(_)) => &[Confirming, Plan, BatchPlan],
            Some(Screen::Queue) => &[Queue, Browsing],
            Some(Screen::Types(_)) => &[Types, Browsing],
            Some(Screen::Accepting(_)) => &[Accepting, Field],
            Some(Screen::Picker(_)) => &[Picker, Browsing],
            Some(Screen::Problems | Screen::Help(_) | Screen::PendingPods) => &[Browsing],
        };
        [own, &[Everywhere]].concat()
    }

    pub fn offer(&self, action: Action) -> Offer {
        if !self.quitting && self.mfa.is_empty() {
            if self.giving_reason || self.question.is_some() {
                return ready_or(action != Action::Help, Offer::Absent(None));
            }
            if let Some(offer) = self.batch_offer(action) {
                return offer;
            }
        }
        if action.is_dangerous() && self.is_subject_locked() {
            return Offer::Absent(Some("Read-only: nothing can be changed from here."));
        }
        match (self.screen(), action) {
            (_, Action::Help) if self.quitting || !self.mfa.is_empty() => Offer::Absent(None),
            _ if self.quitting || !self.mfa.is_empty() => Offer::Ready,
            (None, Action::Back) if !self.table.marked.is_empty() => Offer::Ready,
            (None, Action::Back) => ready_or(self.table.filtering || self.table.is_narrowed(), Offer::Absent(None)),
            (None, Action::Changes) => shown_if(self.changes_to_watch() > 0, "No change is running or unfinished."),
            (Some(_), Action::Changes) => ready_or(self.changes_to_watch() > 1, Offer::Absent(None)),
            (None | Some(Screen::Details(_)), _) => self.group_offer(self.subject().map(AsRef::as_ref), action),
            (Some(Screen::Nodes(_)), Action::Details) => {
                ready_or(self.chosen_node().is_some(), Offer::Disabled("No node is selected."))
            }
            (_, Action::OnNode(action)) => node_offer(self.chosen_node(), action),
            (Some(Screen::Editor(editor)), _) => editor_offer(editor, action),
            (Some(Screen::PoolEditor(editor)), _) => pool_editor_offer(editor, action),
            (Some(Screen::Review(review)), _) => review_offer(review, action),
            (Some(Screen::Change { run, asking: Some(asking) }), Action::Allow(need)) => ready_or(
                self.run(*run).is_some_and(|run| run.choices(asking.continuation).contains(&need)),
                Offer::Absent(None),
            ),
            (Some(Screen::Change { run, .. }), _) => self.run(*run).map_or(Offer::Ready, |run| run_offer(run, action)),
            (Some(Screen::History(_)), Action::Details | Action::Undo) => match self.chosen_change() {
                None => Offer::Disabled("There are no changes yet."),
                Some(entry) if action == Action::Undo => ready_or(can_undo(entry), Offer::Disabled(CANNOT_UNDO)),
                Some(_) => Offer::Ready,
            },
            _ => Offer::Ready,
        }
    }

    /// The footer's word for an action whose meaning turns with the state.
    pub fn word_for(&self, action: Action) -> Option<&'static str> {
        match (self.screen(), action) {
            (_, Action::Back) if self.quitting => Some("stay"),
            (_, Action::Back) if !self.mfa.is_empty() => Some("cancel"),
            (None, Action::Back) => Some("clear"),
            (Some(Screen::Nodes(list)), Action::Back) if list.filtering || !list.filter.value().is_empty() => {
                Some("clear")
            }
            (Some(Screen::Nodes(list)), Action::ClusterNodes) if list.whole_cluster => Some("one group"),
            (
                Some(Screen::Editor(_) | Screen::PoolEditor(_) | Screen::Change { asking: Some(_), .. }),
                Action::Back,
            ) => Some("cancel"),
            (Some(Screen::Review(_) | Screen::BatchPlan(_)), Action::Confirm) => Some("apply"),
            (_, Action::DriftOnly) if self.table.drift_only => Some("show all"),
            (_, Action::Pin) if self.subject().is_some_and(|it| it.is_pinned()) => Some("unpin"),
            _ => None,
        }
    }

    /// The change under the history's cursor, or the one on screen.
    pub fn chosen_change(&self) -> Option<&Entry> {
        match self.screen()? {
            Screen::History(chosen) => {
                let mut all = self.board.all_changes();
                all.find(|entry| Some(&entry.intent.id) == chosen.as_ref()).or(self.board.all_changes().next())
            }
            Screen::Change { run, .. } => self.run(*run)?.entry.as_ref(),
            _ => None,
        }
    }

    fn changes_to_watch(&self) -> usize {
        self.running().count() + self.waiting().count() + self.runs.iter().filter(|run| run.is_news()).count()
    }

    fn is_subject_locked(&self) -> bool {
        let group = match self.screen() {
            Some(Screen::History(_) | Screen::Change { .. }) => self.chosen_change().map(|entry| &entry.intent.group),
            _ if let Some(group) = self.chosen_node().and_then(|row| row.group.as_ref()) => Some(&group.id),
            _ => self.subject().map(|it| it.id()),
        };
        group.map_or_else(|| self.is_all_locked(), |id| self.is_locked(id))
    }

    fn group_offer(&self, tracked: Option<&Tracked>, action: Action) -> Offer {
        use Action::*;
        let Some(tracked) = tracked else {
            return match action {
                Edit | Details => Offer::Disabled("No group is selected."),
                AcceptFinding | Fix | Pin | Roll | Scale | Copy | GroupNodes | ClusterNodes => {
                    Offer::Absent(Some("No group is selected."))
                }
                Filter | DriftOnly | Sort => ready_or(!self.board.groups.is_empty(), Offer::Absent(None)),
                _ => Offer::Ready,
            };
        };
        let listed = tracked.group().requested.types().is_some();
        let origin = tracked.row.declared.as_ref().map(|declared| &declared.origin);
        match action {
            Edit | Scale if let Some(pool) = tracked.group().pool() => ready_or(
                pool.settings().is_some(),
                Offer::Disabled("Its cluster cannot be read, so it cannot be edited from here."),
            ),
            Fix if tracked.id().kind.is_pool() => shown_if(
                tracked.row.findings.iter().any(|it| it.fix_pool.is_some()),
                "None of its findings is fixed by an edit.",
            ),
            Roll if tracked.id().kind.is_pool() => {
                Offer::Absent(Some("Karpenter itself replaces the nodes that no longer fit a pool."))
            }
            Edit if !listed => {
                Offer::Disabled("It has no list of types to edit: it is unread, or chosen by attributes.")
            }
            Scale => ready_or(tracked.group().capacity.is_some(), Offer::Disabled("Its sizes have not been read.")),
            Fix if tracked.fix_max().is_some() => self.offer(Scale),
            Fix if tracked.fix_types().is_none() && !tracked.group().unrequested().is_empty() => {
                Offer::Absent(Some("Its list needs no edit, but some nodes are stale: R plans to replace them."))
            }
            Fix => {
                shown_if(listed && tracked.fix_types().is_some(), "None of its findings is fixed by editing the list.")
            }
            Pin if origin.is_some_and(|origin| *origin != Origin::Pin) => {
                Offer::Absent(Some("A file or --expect already declares this group, and a pin would not count."))
            }
            Pin => shown_if(listed || tracked.is_pinned(), "It has no list of types to pin."),
            Roll => {
                shown_if(tracked.has_stale_nodes(), "Nothing to roll: no node is of a type that the ASG has dropped.")
            }
            _ => Offer::Ready,
        }
    }
}

fn node_offer(row: Option<&NodeRow>, action: NodeAction) -> Offer {
    let Some(row) = row else { return Offer::Absent(Some("No node is selected.")) };
    if row.group.is_none() || row.instance.is_none() {
        return Offer::Absent(Some("This node is in no group that can be changed from here."));
    }
    match (action, &row.node) {
        (NodeAction::Replace, _) => Offer::Ready,
        (_, None) => Offer::Absent(Some("No node is known for this instance.")),
        (NodeAction::Drain, Some(_)) => Offer::Ready,
        (NodeAction::Cordon, Some(node)) => shown_if(!node.cordoned, "It is already cordoned."),
        (NodeAction::Uncordon, Some(node)) => shown_if(node.cordoned || node.draining, "It is not cordoned."),
    }
}

fn editor_offer(editor: &Editor, action: Action) -> Offer {
    let draft = &editor.draft;
    match action {
        Action::Shift(_) => ready_or(draft.choices().len() > 1, Offer::Disabled("There is no other type to pass.")),
        Action::Remove => ready_or(draft.current().is_some(), Offer::Disabled("The list is empty.")),
        Action::UndoEdit => ready_or(draft.can_undo(), Offer::Disabled("There is nothing to undo.")),
        Action::Weigh => shown_if(draft.is_weighted() && draft.current().is_some(), "This list has no weights."),
        Action::DropLacking => shown_if(!editor.lacking().is_empty(), "No zone is known to lack a listed type."),
        Action::AddSuggestion(rank) => shown_if(editor.suggestion(rank).is_some(), "There is no such suggestion."),
        Action::Fix => shown_if(
            editor.tracked.fix_types().is_some_and(|fix| *fix != draft.types()),
            "There is no fix left to make.",
        ),
        _ => Offer::Ready,
    }
}

fn pool_editor_offer(editor: &PoolEditor, action: Action) -> Offer {
    match action {
        Action::Edit | Action::Remove => ready_or(!editor.lines().is_empty(), Offer::Disabled("There is no line.")),
        Action::UndoEdit => ready_or(editor.can_undo(), Offer::Disabled("There is nothing to undo.")),
        Action::Fix => shown_if(editor.fixed().is_some(), "There is no fix left to make."),
        _ => Offer::Ready,
    }
}

fn review_offer(review: &Review, action: Action) -> Offer {
    match action {
        Action::Confirm => review.obstacle().map_or(Offer::Ready, Offer::Disabled),
        Action::NextRoute => shown_if(review.routes().len() > 1, "There is no other route for this change."),
        Action::Copy | Action::SavePatch => shown_if(review.patch().is_some(), "There is no source patch."),
        Action::NameGroup => shown_if(review.plan.route == Route::Replace, "Only a replacement makes a new group."),
        Action::IgnoreChecks => shown_if(review.can_ignore(), "No check here can be ignored."),
        Action::Allow(need) => ready_or(review.choices().contains(&need), Offer::Absent(None)),
        _ => Offer::Ready,
    }
}

const CANNOT_UNDO: &str = "Only a finished change can be undone, and not a roll or a replaced node.";

fn can_undo(entry: &Entry) -> bool {
    change::undo(entry).is_ok()
}

fn run_offer(run: &Followed, action: Action) -> Offer {
    let unfinished = run.entry.as_ref().is_some_and(Entry::is_unfinished);
    match action {
        Action::Resume => shown_if(unfinished && !run.running, "Only a change that has stopped can be resumed."),
        Action::Abort if !unfinished || run.is_aborting() => Offer::Absent(Some("There is nothing to abort.")),
        Action::Abort if run.running && run.is_too_late_to_abort() => {
            Offer::Absent(Some("It is too late to abort this change."))
        }
        Action::CopyCommands => shown_if(!run.by_hand().is_empty(), "There are no commands to run by hand."),
        Action::DeleteOld => shown_if(run.awaits_deletion(), "No drained group is waiting to be deleted."),
        Action::Undo => shown_if(!run.running && run.entry.as_ref().is_some_and(can_undo), CANNOT_UNDO),
        Action::Copy | Action::SavePatch => shown_if(run.patch().is_some(), "There is no source patch."),
        _ => Offer::Ready,
    }
}
