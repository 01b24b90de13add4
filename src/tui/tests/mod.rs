//! The whole dashboard driven by keys, with a fixed fleet and a fixed clock in place of the runtime.

mod changing;
mod editing;
mod fixture;
mod following;
mod long_names;
mod managing;
mod nodes;
mod screens;
mod several;
mod shared_logic;
mod watching;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use jiff::{SignedDuration, Timestamp};
use ratatui::layout::Size;

use super::message::{Effect, Message};
use super::state::{App, Setup};
use super::theme::{Display, Theme};
use super::{update, view};
use crate::aws::Target;
use crate::declared::{Declarations, Sources};
use crate::fleet::{Snapshot, TypeList};
use crate::journal::History;

struct Driver {
    app: App,
    now: Timestamp,
    /// Every effect so far that the driver has not answered.
    effects: Vec<Effect>,
    /// Whether reads are answered as soon as they are asked for.
    answers: bool,
    expected: &'static str,
    history: Arc<History>,
    declared: Vec<PathBuf>,
}

impl Driver {
    /// Before anything has been read.
    fn opening(width: u16, height: u16) -> Self {
        let setup = Setup {
            access: Default::default(),
            targets: vec![Target { profile: Some("ops".into()), region: None }],
            all_regions: false,
            locks: Box::new(|_| false),
        };
        let theme = Theme::load(None, Path::new("none"), Display::FULL).unwrap();
        let mut app = App::new(setup, theme, Size::new(width, height), fixture::now());
        update::watch(&mut app);
        Self {
            app,
            now: fixture::now(),
            effects: Vec::new(),
            answers: true,
            expected: "m5.large",
            history: Arc::default(),
            declared: Vec::new(),
        }
    }

    fn sized(width: u16, height: u16) -> Self {
        let mut driver = Self::opening(width, height);
        driver.read(fixture::snapshot(fixture::groups()));
        driver
    }

    fn new() -> Self {
        Self::sized(80, 24)
    }

    fn read(&mut self, snapshot: Snapshot) -> &mut Self {
        let expects = vec![("ci/builders".parse().unwrap(), TypeList::of([self.expected]))];
        let declarations = Declarations::load(&Sources { expects, paths: self.declared.clone(), ..Sources::default() });
        let fleet = self.app.board.fleet.next(
            vec![Arc::new(snapshot)],
            &declarations,
            self.history.clone(),
            Arc::default(),
            &[],
            self.now,
        );
        let board = self.app.board.next(fleet, self.now);
        self.send(Message::Board(self.app.watching, Arc::new(board)))
    }

    fn send(&mut self, message: Message) -> &mut Self {
        for effect in update::update(&mut self.app, message, self.now) {
            match effect {
                Effect::ReadCatalogue(ticket, _) if self.answers => {
                    self.send(Message::Catalogue(ticket, fixture::catalogue()));
                }
                Effect::ReadPrices(id, _) if self.answers => {
                    self.send(Message::Prices(id, fixture::prices()));
                }
                Effect::Gather { ticket, facts, .. } if self.answers => {
                    _ = self.send(Message::Facts(ticket, Ok(facts)))
                }
                other => self.effects.push(other),
            }
        }
        self
    }

    /// Each character is a key. `\r` is Enter, `\x1b` Esc, `\t` Tab, arrows are themselves, and `^x` is Ctrl-X.
    fn keys(&mut self, keys: &str) -> &mut Self {
        let mut keys = keys.chars();
        while let Some(key) = keys.next() {
            let event = match key {
                '^' => KeyEvent::new(KeyCode::Char(keys.next().unwrap()), KeyModifiers::CONTROL),
                '\r' => KeyCode::Enter.into(),
                '\x1b' => KeyCode::Esc.into(),
                '\t' => KeyCode::Tab.into(),
                '↓' => KeyCode::Down.into(),
                '↑' => KeyCode::Up.into(),
                key => KeyCode::Char(key).into(),
            };
            self.send(Message::Terminal(Event::Key(event)));
        }
        self
    }

    /// Selects a group and leaves no filter behind.
    fn on(&mut self, name: &str) -> &mut Self {
        self.keys(&format!("/{name}\r\x1b"))
    }

    fn paste(&mut self, text: &str) -> &mut Self {
        self.send(Message::Terminal(Event::Paste(text.into())))
    }

    fn wait(&mut self, seconds: i64) -> &mut Self {
        self.now += SignedDuration::from_secs(seconds);
        self.send(Message::Tick)
    }

    fn screen(&self) -> String {
        let frame = view::draw(&self.app);
        let rows = frame.content.chunks(usize::from(frame.area.width).max(1));
        let rows = rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned());
        rows.collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    fn shows(&mut self, words: &str) -> &mut Self {
        assert!(self.screen().contains(words), "no `{words}` in\n{}", self.screen());
        self
    }

    #[track_caller]
    fn hides(&mut self, words: &str) -> &mut Self {
        assert!(!self.screen().contains(words), "`{words}` in\n{}", self.screen());
        self
    }

    fn selected(&self) -> String {
        self.app.table.selected().map(|entry| entry.id().to_string()).unwrap_or_default()
    }

    fn writes(&self) -> usize {
        self.effects.iter().filter(|effect| matches!(effect, Effect::Run { .. })).count()
    }
}
