//! The one key table. Dispatch, the footer and help all read it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::journal::{Need, NodeAction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Back,
    Quit,
    Suspend,
    Repaint,
    Help,
    Refresh,
    Copy,
    CopyCommands,
    Details,
    GroupNodes,
    ClusterNodes,
    PendingPods,
    Filter,
    Sort,
    DriftOnly,
    History,
    Changes,
    Problems,
    Accounts,
    Edit,
    Fix,
    Pin,
    AcceptFinding,
    NextExpiry,
    Roll,
    Scale,
    NextField,
    /// Opens the plan for the chosen node.
    OnNode(NodeAction),
    Shift(isize),
    Add,
    Remove,
    Weigh,
    UndoEdit,
    AddSuggestion(usize),
    DropLacking,
    Hold,
    Review,
    /// Takes the text or the choice in hand. It never writes.
    Accept,
    Complete,
    NextRoute,
    /// Gives or withdraws a consent, which counts only with the confirmation.
    Allow(Need),
    IgnoreChecks,
    /// Writes, if the group's name has been typed.
    Confirm,
    Undo,
    Resume,
    Abort,
    DeleteOld,
    Tick,
    OtherList,
    Mark,
    MarkAll,
    EditMarked,
    Reason,
    NameGroup,
    SavePatch,
    Queue,
    DropQueue,
    Types,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
}

impl Motion {
    /// Where the motion leads from `at`, among `count` places of which `page` show at once.
    pub fn from(self, at: usize, count: usize, page: usize) -> usize {
        let last = count.saturating_sub(1);
        let (at, page) = (at.min(last), page.max(1));
        match self {
            Self::Up => at.saturating_sub(1),
            Self::Down => (at + 1).min(last),
            Self::PageUp => at.saturating_sub(page),
            Self::PageDown => (at + page).min(last),
            Self::First => 0,
            Self::Last => last,
        }
    }
}

impl Action {
    /// Whether it leads to a write. Read-only mode removes these.
    pub fn is_dangerous(self) -> bool {
        use Action::*;
        matches!(self, Roll | Scale | OnNode(_) | Confirm | Undo | Resume | Abort | DeleteOld | Allow(_) | IgnoreChecks)
    }
}

/// A set of keys that are live together. Each screen names its own, most particular first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Group,
    Fleet,
    Details,
    Nodes,
    Node,
    Scaling,
    Editor,
    PoolEditor,
    Adding,
    Plan,
    Confirming,
    History,
    Change,
    BatchEdit,
    BatchPlan,
    Queue,
    Types,
    Picker,
    Accepting,
    Field,
    Quitting,
    /// Wherever letters are commands.
    Browsing,
    Everywhere,
}

impl Scope {
    pub fn title(self) -> &'static str {
        match self {
            Self::Group => "The selected group",
            Self::Fleet => "The fleet",
            Self::Details => "Details",
            Self::Nodes => "Nodes",
            Self::Node => "The selected node",
            Self::Scaling => "Scaling",
            Self::Editor => "Editor",
            Self::PoolEditor => "A pool's editor",
            Self::Adding => "Adding types",
            Self::Plan => "Plan",
            Self::Confirming => "Confirming",
            Self::History => "History",
            Self::Change => "A change",
            Self::BatchEdit => "Editing several groups",
            Self::BatchPlan => "Resuming a queue",
            Self::Queue => "The queue",
            Self::Types => "Instance types",
            Self::Picker => "Profiles and regions",
            Self::Accepting => "Accepting a finding",
            Self::Field => "Typing",
            Self::Quitting => "Quitting during a change",
            Self::Browsing => "Getting around",
            Self::Everywhere => "Everywhere",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Code(KeyCode),
    Shifted(KeyCode),
}

impl Key {
    fn of(event: KeyEvent) -> Option<Self> {
        let held = |modifier| event.modifiers.contains(modifier);
        Some(match event.code {
            _ if held(KeyModifiers::ALT) => return None,
            // A line feed, as some terminals and scripts send for Enter.
            KeyCode::Char('j') if held(KeyModifiers::CONTROL) => Self::Code(KeyCode::Enter),
            KeyCode::Char(c) if held(KeyModifiers::CONTROL) => Self::Ctrl(c),
            KeyCode::Char(c) => Self::Char(c),
            code @ (KeyCode::Up | KeyCode::Down) if held(KeyModifiers::SHIFT) => Self::Shifted(code),
            code => Self::Code(code),
        })
    }

    pub fn label(self) -> String {
        match self {
            Self::Char(' ') => "space".into(),
            Self::Char(c) => c.into(),
            Self::Ctrl(c) => format!("ctrl-{c}"),
            Self::Shifted(code) => format!("shift-{}", Self::Code(code).label()),
            Self::Code(KeyCode::Enter) => "enter".into(),
            Self::Code(KeyCode::PageUp) => "pgup".into(),
            Self::Code(KeyCode::PageDown) => "pgdn".into(),
            Self::Code(code) => code.to_string().to_lowercase(),
        }
    }
}

pub struct Binding {
    pub scope: Scope,
    pub keys: &'static [Key],
    pub action: Action,
    /// Its word in the footer, if it has one. Neighbours with the same word share a place, as `J/K move`.
    pub word: &'static str,
    /// Its line in help. Neighbours share these too.
    pub help: &'static str,
}

const fn bind(scope: Scope, keys: &'static [Key], action: Action, word: &'static str, help: &'static str) -> Binding {
    Binding { scope, keys, action, word, help }
}

/// Within a scope, the footer drops the later ones first.
#[rustfmt::skip]
pub const BINDINGS: &[Binding] = {
    use Action as A;
    use Key::{Char, Code, Ctrl, Shifted};
    use KeyCode::{Delete, Down, End, Enter, Esc, F, Home, PageDown, PageUp, Tab, Up};
    use Scope::*;
    const SUGGESTION: &str = "add that suggestion";
    &[
        bind(Fleet, &[Char('E')], A::EditMarked, "edit marked", "swap, remove or add types in the marked groups"),
        bind(Group, &[Char('e')], A::Edit, "edit", "edit its instance types"),
        bind(Group, &[Char('f')], A::Fix, "fix", "edit or scale, with the finding's fix filled in"),
        bind(Group, &[Char('R')], A::Roll, "roll", "plan to replace its nodes of unlisted types"),
        bind(Fleet, &[Code(Enter)], A::Details, "details", "show the group's details"),
        bind(Details, &[Code(Enter), Char('n')], A::GroupNodes, "nodes", "list the group's nodes"),
        bind(Fleet, &[Char('n')], A::GroupNodes, "nodes", "list the group's nodes"),
        bind(Fleet, &[Char('/')], A::Filter, "filter", "filter by name, type, zone, node…; !word hides"),
        bind(Group, &[Char('S')], A::Scale, "scale", "set its minimum, desired and maximum size"),
        bind(Fleet, &[Char('d')], A::DriftOnly, "drift only", "hide groups that are ok or only warn"),
        bind(Fleet, &[Char('h')], A::History, "history", "changes made, and undo"),
        bind(Fleet, &[Char('w')], A::Changes, "watch", "watch a running or unfinished change"),
        bind(Fleet, &[Char('Q')], A::Queue, "queue", "watch the queue, or go on with an unfinished one"),
        bind(Fleet, &[Char(' ')], A::Mark, "mark", "mark the group, or unmark it"),
        bind(Fleet, &[Char('*')], A::MarkAll, "", "mark all that are shown, or unmark them"),
        bind(Fleet, &[Char('t')], A::Types, "types", "the fleet by instance type"),
        bind(Group, &[Char('N')], A::ClusterNodes, "all nodes", "list every node of its cluster"),
        bind(Group, &[Char('u')], A::PendingPods, "pending pods", "unschedulable pods, and where they could run"),
        bind(Fleet, &[Char('s')], A::Sort, "sort", "sort by state, name or size"),
        bind(Fleet, &[Char('!')], A::Problems, "problems", "what could not be read or matched"),
        bind(Fleet, &[Char('P')], A::Accounts, "profile", "switch profiles and regions"),
        bind(Group, &[Char('c')], A::Copy, "copy", "copy it as Markdown"),
        bind(Group, &[Char('p')], A::Pin, "pin", "pin its list as the declared one, or unpin"),
        bind(Group, &[Char('A')], A::AcceptFinding, "", "accept a finding, with a reason and an expiry"),
        bind(Group, &[Char('r')], A::Refresh, "refresh", "read everything again now"),

        bind(Nodes, &[Code(Enter)], A::Details, "pods", "show the node's pods and conditions"),
        bind(Nodes, &[Char('N')], A::ClusterNodes, "all nodes", "go between the group and its whole cluster"),
        bind(Nodes, &[Char('/')], A::Filter, "filter", "filter by name, type, zone, state or pod"),
        bind(Node, &[Char('R')], A::OnNode(NodeAction::Replace), "replace", "plan to replace it, adding a node first"),
        bind(Node, &[Char('d')], A::OnNode(NodeAction::Drain), "drain", "plan to move its pods to other nodes"),
        bind(Node, &[Char('c')], A::OnNode(NodeAction::Cordon), "cordon", "plan to keep new pods off it"),
        bind(Node, &[Char('C')], A::OnNode(NodeAction::Uncordon), "uncordon", "plan to let it take pods again"),
        bind(Nodes, &[Char('s')], A::Sort, "sort", "sort by state, CPU, memory, age or name"),
        bind(Nodes, &[Char('u')], A::PendingPods, "pending pods", "unschedulable pods, and where they could run"),
        bind(Nodes, &[Char('r')], A::Refresh, "refresh", "read everything again now"),

        bind(Scaling, &[Code(Enter)], A::Review, "review", "read the plan; nothing is written yet"),
        bind(Scaling, &[Code(Tab)], A::NextField, "next size", "go to the next size"),

        bind(Editor, &[Char('J'), Shifted(Down)], A::Shift(1), "move", "move the type down or up"),
        bind(Editor, &[Char('K'), Shifted(Up)], A::Shift(-1), "move", "move the type down or up"),
        bind(Editor, &[Char('a')], A::Add, "add", "add a type, or a pasted list"),
        bind(Editor, &[Char('x'), Code(Delete)], A::Remove, "remove", "remove the type"),
        bind(Editor, &[Char('u')], A::UndoEdit, "undo", "undo the last edit"),
        bind(Editor, &[Code(Enter)], A::Review, "review", "read the plan; nothing is written yet"),
        bind(Editor, &[Char('w')], A::Weigh, "weight", "set the type's weight, in a weighted list"),
        bind(Editor, &[Char('z')], A::DropLacking, "drop lacking", "drop the types that a zone lacks"),
        bind(Editor, &[Char('s')], A::AddSuggestion(0), "suggestion", "add the best suggestion"),
        bind(Editor, &[Char('1')], A::AddSuggestion(0), "", SUGGESTION),
        bind(Editor, &[Char('2')], A::AddSuggestion(1), "", SUGGESTION),
        bind(Editor, &[Char('3')], A::AddSuggestion(2), "", SUGGESTION),
        bind(Editor, &[Char('4')], A::AddSuggestion(3), "", SUGGESTION),
        bind(Editor, &[Char('5')], A::AddSuggestion(4), "", SUGGESTION),
        bind(Editor, &[Char('f')], A::Fix, "fix", "make the finding's fix"),
        bind(PoolEditor, &[Char('f')], A::Fix, "fix", "make the finding's fix"),
        bind(PoolEditor, &[Char('e')], A::Edit, "edit", "edit the line: its key, operator and values"),
        bind(PoolEditor, &[Char('a')], A::Add, "add", "add a requirement, types, a limit or a budget"),
        bind(PoolEditor, &[Char('x'), Code(Delete)], A::Remove, "remove", "remove the line"),
        bind(PoolEditor, &[Char('u')], A::UndoEdit, "undo", "undo the last edit"),
        bind(PoolEditor, &[Code(Enter)], A::Review, "review", "read the plan; nothing is written yet"),
        bind(PoolEditor, &[Char('H')], A::Hold, "hold", "hold the nodes that drift, or lift the hold"),
        bind(Adding, &[Code(Tab)], A::Complete, "complete", "complete the type's name"),

        bind(Confirming, &[Code(Enter)], A::Confirm, "confirm", "go ahead, once the group's name is typed"),
        bind(Plan, &[Code(Tab)], A::NextRoute, "route", "change the route"),
        bind(Confirming, &[Ctrl('p')], A::Allow(Need::EvictBarePods), "", "allow evicting pods with no controller"),
        bind(Confirming, &[Ctrl('o')], A::Allow(Need::EvictLocalData), "", "allow evicting pods with local data"),
        bind(Confirming, &[Ctrl('g')], A::Allow(Need::EvictProtected), "", "allow evicting protected pods and Jobs"),
        bind(Confirming, &[Ctrl('n')], A::Allow(Need::StopWithNode), "", "let pods that come back stop with their node"),
        bind(Confirming, &[Ctrl('t')], A::Allow(Need::AssumeDrained), "", "treat the nodes as drained without checking"),
        bind(Confirming, &[Ctrl('k')], A::Allow(Need::TakeOver), "", "take the change from whoever is running it"),
        bind(Plan, &[Ctrl('x')], A::IgnoreChecks, "ignore check", "override the blocks that can be; it is recorded"),
        bind(Plan, &[Code(F(2))], A::NameGroup, "name", "name the new group"),
        bind(Plan, &[Ctrl('s')], A::SavePatch, "save patch", "save the source patch to a file"),
        bind(Plan, &[Ctrl('y')], A::Copy, "copy patch", "copy the source patch"),
        bind(Plan, &[Ctrl('r')], A::Refresh, "replan", "read the group and plan again"),
        bind(Confirming, &[Ctrl('e')], A::Reason, "reason", "give a reason, for the history"),
        bind(BatchPlan, &[Ctrl('d')], A::DropQueue, "drop queue", "give up the groups that wait"),

        bind(BatchEdit, &[Code(Enter)], A::Review, "review", "read the plans; nothing is written yet"),
        bind(BatchEdit, &[Code(Tab)], A::NextField, "next field", "go between swap, remove and add"),
        bind(Queue, &[Code(Enter)], A::Details, "open", "open the group's change"),
        bind(Queue, &[Char('r')], A::Refresh, "replan", "plan the groups that are left again"),
        bind(Queue, &[Char('x')], A::DropQueue, "drop the rest", "give up the groups that wait"),
        bind(Queue, &[Char('c')], A::Copy, "copy patch", "copy the patch for all the groups"),
        bind(Queue, &[Char('s')], A::SavePatch, "save patch", "save that patch to a file"),
        bind(Types, &[Code(Enter)], A::Details, "groups", "filter the fleet by the type"),
        bind(Types, &[Char('E')], A::EditMarked, "edit", "edit every group that lists it"),

        bind(History, &[Code(Enter)], A::Details, "open", "open the change"),
        bind(History, &[Char('u')], A::Undo, "undo", "plan the reverse of the change"),
        bind(Change, &[Char('D')], A::DeleteOld, "delete old group", "delete the drained group, after typing its name"),
        bind(Change, &[Char('y')], A::CopyCommands, "copy commands", "copy the commands to run by hand"),
        bind(Change, &[Char('r')], A::Resume, "resume", "resume it, after typing the group's name"),
        bind(Change, &[Char('a')], A::Abort, "abort", "take it back, after typing the group's name"),
        bind(Change, &[Char('u')], A::Undo, "undo", "plan its reverse"),
        bind(Change, &[Char('c')], A::Copy, "copy patch", "copy the source patch"),
        bind(Change, &[Char('s')], A::SavePatch, "save patch", "save the source patch to a file"),
        bind(Change, &[Code(Tab)], A::Changes, "next change", "watch the next change"),

        bind(Picker, &[Char(' ')], A::Tick, "tick", "tick several to watch them together"),
        bind(Picker, &[Code(Tab)], A::OtherList, "other list", "go between profiles and regions"),
        bind(Picker, &[Code(Enter)], A::Accept, "switch", "switch to the choice"),
        bind(Accepting, &[Code(Tab)], A::NextExpiry, "expiry", "30 days, 90 days, no end or 7 days"),
        bind(Field, &[Code(Enter)], A::Accept, "accept", "accept the text"),
        bind(Quitting, &[Char('q'), Char('y')], A::Quit, "quit anyway", "quit, leaving the change to be resumed"),

        bind(Browsing, &[Char('j')], A::Move(Motion::Down), "", "down, up"),
        bind(Browsing, &[Char('k')], A::Move(Motion::Up), "", "down, up"),
        bind(Browsing, &[Char('g'), Code(Home)], A::Move(Motion::First), "", "first, last"),
        bind(Browsing, &[Char('G'), Code(End)], A::Move(Motion::Last), "", "first, last"),
        bind(Everywhere, &[Code(Down)], A::Move(Motion::Down), "", "down, up"),
        bind(Everywhere, &[Code(Up)], A::Move(Motion::Up), "", "down, up"),
        bind(Everywhere, &[Code(PageDown)], A::Move(Motion::PageDown), "", "a page down, up"),
        bind(Everywhere, &[Code(PageUp)], A::Move(Motion::PageUp), "", "a page down, up"),
        bind(Everywhere, &[Code(Esc)], A::Back, "back", "go back, or clear the filter"),
        bind(Browsing, &[Char('?')], A::Help, "help", "this help"),
        bind(Browsing, &[Char('q')], A::Quit, "quit", "quit"),
        bind(Everywhere, &[Code(F(1))], A::Help, "", "this help, also while typing"),
        bind(Everywhere, &[Ctrl('l')], A::Repaint, "", "repaint the screen"),
        bind(Everywhere, &[Ctrl('z')], A::Suspend, "", "suspend"),
        bind(Everywhere, &[Ctrl('c')], A::Quit, "", "quit"),
    ]
};

pub fn action_for(event: KeyEvent, scopes: &[Scope]) -> Option<Action> {
    let key = Key::of(event)?;
    let bound = |scope: &Scope| BINDINGS.iter().find(|binding| binding.scope == *scope && binding.keys.contains(&key));
    scopes.iter().find_map(bound).map(|binding| binding.action)
}

/// The label of an action's first key, for text that points at it.
pub fn key_for(action: Action) -> String {
    let binding = BINDINGS.iter().find(|binding| binding.action == action);
    binding.and_then(|binding| binding.keys.first()).map(|key| key.label()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_means_two_things_in_a_scope() {
        let bound: Vec<(Scope, Key)> =
            BINDINGS.iter().flat_map(|binding| binding.keys.iter().map(|key| (binding.scope, *key))).collect();
        for (index, pair) in bound.iter().enumerate() {
            assert!(!bound[..index].contains(pair), "{pair:?}");
        }
    }

    #[test]
    fn the_manual_names_every_key() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/dashboard.md")).unwrap();
        for key in BINDINGS.iter().flat_map(|binding| binding.keys) {
            assert!(manual.contains(&format!("`{}`", key.label())), "{key:?}");
        }
    }
}
