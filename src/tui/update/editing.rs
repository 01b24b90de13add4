//! Actions in the editor. Each one ends in a recheck.

use std::sync::Arc;

use tui_input::Input;

use super::changing;
use crate::tui::board::Entry;
use crate::tui::keys::Action;
use crate::tui::message::Effect;
use crate::tui::state::{App, Editor, Screen, Typing};

const PAGE: usize = 10;

pub fn open(app: &mut App, entry: Arc<Entry>, fixed: bool) -> Effect {
    let (ticket, id) = (app.tickets.advance(), entry.id().clone());
    let mut editor = Editor::new(ticket, entry.clone());
    if let Some(fix) = entry.fix_types().filter(|_| fixed) {
        editor.draft.replace(fix);
    }
    editor.recheck(app.prices.of(&id), app.now);
    app.open(Screen::Editor(Box::new(editor)));
    Effect::ReadCatalogue(ticket, id)
}

pub fn act(app: &mut App, action: Action) -> Option<Effect> {
    let Screen::Editor(editor) = &mut app.stack.last_mut()?.screen else { return None };
    let mut refusal = None;
    match action {
        Action::Review => {
            let (request, facts) = (editor.request(), editor.facts());
            return Some(changing::review(app, request, facts));
        }
        Action::Back if editor.typing.is_none() => {
            app.stack.pop();
            return None;
        }
        Action::Back => (editor.typing, editor.picked) = (None, None),
        Action::Move(motion) if editor.typing.is_some() => {
            let count = editor.completions().len();
            editor.picked = Some(editor.picked.map_or(0, |at| motion.from(at, count, PAGE))).filter(|_| count > 0);
        }
        Action::Move(motion) => {
            editor.draft.point_at(motion.from(editor.draft.cursor(), editor.draft.choices().len(), PAGE));
        }
        Action::Shift(by) => editor.draft.shift(by),
        Action::Add => editor.typing = Some((Typing::Types, Input::default())),
        Action::Weigh => editor.typing = Some((Typing::Weight, Input::default())),
        Action::Complete => editor.complete(),
        Action::Accept => refusal = editor.accept().err(),
        Action::Remove => editor.draft.remove(),
        Action::UndoEdit => editor.draft.undo(),
        Action::DropLacking => editor.draft.remove_all(&editor.lacking()),
        Action::Fix => editor.draft.replace(editor.entry.fix_types()?),
        Action::AddSuggestion(rank) => {
            editor.draft.add(vec![editor.suggestion(rank)?.instance_type.clone().into()]);
            editor.ask_for_missing_weight();
        }
        _ => {}
    }
    editor.recheck(app.prices.of(editor.entry.id()), app.now);
    app.complain(refusal?);
    None
}
