//! Drawing, which only reads. A file for each region of the screen.

mod accepting;
mod batch;
mod cards;
mod change;
mod details;
mod editor;
pub mod fleet;
mod footer;
mod header;
mod help;
mod history;
mod in_keys;
mod layers;
mod lines;
mod mix;
mod names;
mod node;
mod node_table;
pub mod nodes;
mod notices;
mod pending_pods;
mod picker;
mod plan;
mod pool;
mod prompts;
mod queue;
mod scale_form;
mod sections;
mod suggestions;
mod table;
pub mod table_columns;
mod types;
mod widgets;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use self::lines::{Line, cut, gap, line, rule, span};
use super::state::{App, Screen};
use super::theme::to_ascii;

/// Any screen but the fleet: a title, a body that scrolls, and a foot that does not.
#[derive(Default)]
struct Page {
    title: Line,
    note: Line,
    body: Vec<Line>,
    foot: Vec<Line>,
    /// A line of the body that must show. It takes the place of scrolling.
    cursor: Option<usize>,
}

impl Page {
    /// The lines of the body that show on a screen with `height` to give.
    fn room(&self, height: usize) -> usize {
        height.saturating_sub(1 + if self.foot.is_empty() { 0 } else { 1 + self.foot.len() })
    }
}

pub fn draw(app: &App) -> Buffer {
    let (width, height) = body_size(app);
    let mut body = match app.stack.last() {
        Some(opened) => framed(app, page(app, &opened.screen), opened.scroll),
        None => fleet::lines(app, width, height),
    };
    body.resize(height, Line::default());
    prompts::lay_over(app, &mut body, width);
    let all = [header::header(app, width)].into_iter().chain(body).chain([footer::footer(app, width)]);

    let mut frame = Buffer::empty(Rect::from((Position::ORIGIN, app.size)));
    for (y, line) in (0..app.size.height).zip(all) {
        frame.set_style(Rect::new(0, y, app.size.width, 1), app.theme.text);
        frame.set_line(0, y, &cut(line, width), app.size.width);
    }
    for cell in &mut frame.content {
        // The cell behind a wide character is reset, and would show as a hole once that is made narrow.
        if cell.bg == ratatui::style::Color::Reset {
            cell.bg = app.theme.text.bg.unwrap_or_default();
        }
        if app.theme.ascii && !cell.symbol().is_ascii() {
            cell.set_char(cell.symbol().chars().next().map_or(' ', to_ascii));
        }
    }
    frame
}

/// How far the page in front can scroll, and how many lines a page key moves it.
pub fn scroll_range(app: &App) -> (usize, usize) {
    let Some(page) = app.screen().map(|screen| page(app, screen)) else { return (0, 0) };
    let room = page.room(body_size(app).1);
    (page.body.len().saturating_sub(room), room.saturating_sub(1))
}

/// The width and height between the header and the footer.
fn body_size(app: &App) -> (usize, usize) {
    (app.size.width.into(), usize::from(app.size.height).saturating_sub(2))
}

fn inset(lines: Vec<Line>) -> Vec<Line> {
    let indent = |mut line: Line| {
        line.spans.insert(0, gap(1));
        line
    };
    lines.into_iter().map(indent).collect()
}

fn page(app: &App, screen: &Screen) -> Page {
    let (width, height) = body_size(app);
    let width = width.saturating_sub(2);
    let mut page = match screen {
        Screen::Details(id) => details::page(app, id, width),
        Screen::Nodes(list) => nodes::page(app, list, width),
        Screen::Node(key) => node::page(app, key, width),
        Screen::PendingPods => pending_pods::page(app, width),
        Screen::Editor(editor) => editor::page(app, editor, width, height),
        Screen::Scale(form) => scale_form::page(app, form, width),
        Screen::PoolEditor(editor) => pool::editor(app, editor, width),
        Screen::Review(review) => plan::page(app, review, width),
        Screen::Change { run, asking } => {
            app.run(*run).map(|run| change::page(app, run, asking.as_ref(), width)).unwrap_or_default()
        }
        Screen::History(_) => history::page(app, width, height),
        Screen::Accepting(accepting) => accepting::page(app, accepting, width),
        Screen::BatchEdit(edit) => batch::edit_page(app, edit, width),
        Screen::BatchPlan(plans) => batch::plan_page(app, plans, width),
        Screen::Queue => app.queue.as_ref().map(|live| queue::page(app, live, width)).unwrap_or_default(),
        Screen::Types(_) => types::page(app, width, height),
        Screen::Problems => notices::page(app, width),
        Screen::Picker(picker) => picker::page(app, picker, width, height),
        Screen::Help(from) => help::page(app, from, width),
    };
    if !app.reason.value().is_empty() && !page.foot.is_empty() {
        page.foot.insert(0, line(format!("Reason: {}", app.reason.value()), app.theme.muted));
    }
    if app.mfa.is_empty() {
        page.foot.splice(..0, prompts::toast(app, width));
    }
    page
}

fn framed(app: &App, page: Page, scroll: usize) -> Vec<Line> {
    let ((width, height), theme) = (body_size(app), &app.theme);
    let room = page.room(height);
    let furthest = page.body.len().saturating_sub(room);
    let top = page.cursor.map_or(scroll, |cursor| (cursor + 2).saturating_sub(room).min(cursor)).min(furthest);
    let more = match (top, furthest - top) {
        (0, 0) => Line::default(),
        (_, 0) => line("↑ end", theme.muted),
        (_, below) => line(format!("↓ {below} more"), theme.accent),
    };
    let mut note = page.note;
    if page.foot.is_empty() && more.width() > 0 {
        note.extend((note.width() > 0).then(|| span(" · ", theme.muted)).into_iter().chain(more.clone()));
    }
    let title = cut(page.title, width.saturating_sub(note.width() + 8).max(width / 2));
    let mut lines = vec![rule(title, note, theme.border, width)];
    lines.extend(inset(page.body.into_iter().skip(top).take(room).collect()));
    if !page.foot.is_empty() {
        lines.resize(1 + room, Line::default());
        lines.push(rule(Line::default(), more, theme.border, width));
        lines.extend(inset(page.foot));
        // On a tiny screen the foot matters most: it holds what is being typed.
        lines.drain(..lines.len().saturating_sub(height));
    }
    lines
}
