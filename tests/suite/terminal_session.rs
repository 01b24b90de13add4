//! A program in a pseudo-terminal, and the screen that it paints there.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal};

use crate::support::{Account, BINARY};

const PATIENCE: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_millis(20);

pub struct Session {
    /// Every byte that the program has written.
    pub output: Vec<u8>,
    parser: vt100::Parser,
    child: Box<dyn Child + Send + Sync>,
    terminal: Option<(Box<dyn MasterPty + Send>, Box<dyn Write + Send>)>,
    chunks: Receiver<Vec<u8>>,
    /// Tells the reading thread to let go of the terminal after its next read.
    hanging_up: Arc<AtomicBool>,
    modes_at_start: String,
}

impl Session {
    /// The dashboard at 80x24. `line` is split at spaces.
    pub fn dashboard(account: &Account, line: &str) -> Self {
        Self::start(account, BINARY, &line.split_whitespace().collect::<Vec<_>>(), (80, 24))
    }

    pub fn start(account: &Account, program: &str, arguments: &[&str], (cols, rows): (u16, u16)) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let modes_at_start = format!("{:?}", pty.master.get_termios());
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(account.home.path());
        command.env_clear();
        command.env("TERM", "xterm-256color");
        account.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = pty.slave.spawn_command(command).unwrap();

        let (mut reader, (sender, chunks)) = (pty.master.try_clone_reader().unwrap(), channel());
        let hanging_up = Arc::new(AtomicBool::new(false));
        let told = hanging_up.clone();
        std::thread::spawn(move || {
            let mut chunk = [0; 16_384];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                if told.load(Ordering::SeqCst) || sender.send(chunk[..length].to_vec()).is_err() {
                    return;
                }
            }
        });
        let keyboard = pty.master.take_writer().unwrap();
        let parser = vt100::Parser::new(side(rows), side(cols), 0);
        Self {
            output: Vec::new(),
            parser,
            child,
            terminal: Some((pty.master, keyboard)),
            chunks,
            hanging_up,
            modes_at_start,
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    /// Esc must come last, or it is read as Alt with the key after it.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.terminal.as_mut().unwrap().1.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            assert!(Instant::now() < deadline, "gave up waiting for {what}:\n{}", self.text());
            match self.chunks.recv_timeout(GLANCE) {
                Ok(chunk) => {
                    self.parser.process(&chunk);
                    self.output.extend(chunk);
                }
                Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => std::thread::sleep(GLANCE),
                Err(_) => {}
            }
        }
        self
    }

    #[track_caller]
    pub fn sees(&mut self, words: &str) -> &mut Self {
        self.until(&format!("`{words}`"), |session| session.text().contains(words))
    }

    #[track_caller]
    pub fn loses(&mut self, words: &str) -> &mut Self {
        self.until(&format!("`{words}` to go"), |session| !session.text().contains(words))
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.parser.set_size(side(rows), side(cols));
        self.terminal.as_ref().unwrap().0.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap(), signal).unwrap();
        self
    }

    /// Closes the terminal's far end, as a dropped SSH connection does.
    pub fn hang_up(&mut self) -> &mut Self {
        self.hanging_up.store(true, Ordering::SeqCst);
        self.keys("\x0c").terminal = None;
        self
    }

    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        self.until("the end", |session| session.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().exit_code(), code, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn gives_the_terminal_back(&mut self) -> &mut Self {
        self.until("the terminal to be restored", |session| {
            let (screen, modes) = (session.screen(), session.terminal.as_ref().unwrap().0.get_termios());
            !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
                && format!("{modes:?}") == session.modes_at_start
        })
    }

    /// What the latest OSC 52 put on the clipboard.
    #[track_caller]
    pub fn clipboard(&mut self) -> String {
        use base64::Engine;
        let copied = |session: &Self| {
            let output = String::from_utf8_lossy(&session.output);
            let (encoded, _) = output.rsplit_once("\x1b]52;c;")?.1.split_once('\x1b')?;
            String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).ok()?).ok()
        };
        copied(self.until("a copy", |session| copied(session).is_some())).unwrap()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn side(length: u16) -> NonZeroU16 {
    NonZeroU16::new(length).unwrap()
}
