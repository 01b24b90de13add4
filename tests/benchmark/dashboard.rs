//! The dashboard in a pseudo-terminal of 200x50, with a clock on its output.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

const SIZE: PtySize = PtySize { rows: 50, cols: 200, pixel_width: 0, pixel_height: 0 };
/// A frame has ended when nothing more arrives for this long.
const QUIET: Duration = Duration::from_millis(15);

struct Output {
    screen: vt100::Parser,
    bytes: usize,
    last_at: Instant,
}

pub struct Dashboard {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    output: Arc<(Mutex<Output>, Condvar)>,
    started: Instant,
    _terminal: Box<dyn MasterPty + Send>,
}

impl Dashboard {
    pub fn start(binary: &Path, args: &[&str], environment: &[(&str, String)]) -> Self {
        let pair = native_pty_system().openpty(SIZE).unwrap();
        let mut command = CommandBuilder::new(binary);
        command.args(args);
        command.env_clear();
        environment.iter().for_each(|(name, value)| command.env(name, value));
        let started = Instant::now();
        let blank = Output {
            screen: vt100::Parser::new(SIZE.rows.try_into().unwrap(), SIZE.cols.try_into().unwrap(), 0),
            bytes: 0,
            last_at: started,
        };
        let output = Arc::new((Mutex::new(blank), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 65536];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let (arrived, mut output) = (Instant::now(), shared.0.lock().unwrap());
                output.screen.process(&buffer[..length]);
                (output.bytes, output.last_at) = (output.bytes + length, arrived);
                shared.1.notify_all();
            }
        });
        let child = pair.slave.spawn_command(command).unwrap();
        Self { child, keys: pair.master.take_writer().unwrap(), output, started, _terminal: pair.master }
    }

    /// When the output that made the condition true arrived.
    fn wait(&self, holds: impl Fn(&Output) -> bool) -> Instant {
        let (lock, changed) = &*self.output;
        let (output, wait) =
            changed.wait_timeout_while(lock.lock().unwrap(), Duration::from_secs(180), |it| !holds(it)).unwrap();
        assert!(!wait.timed_out(), "gave up waiting on this screen:\n{}", output.screen.screen().contents());
        output.last_at
    }

    /// Seconds from the start of the process until the text is on screen.
    pub fn time_until(&self, text: &str) -> f64 {
        (self.wait(|output| output.screen.screen().contents().contains(text)) - self.started).as_secs_f64()
    }

    /// Seconds from a key to the end of the frame that it causes.
    pub fn time_key(&mut self, key: &[u8]) -> f64 {
        while self.output.0.lock().unwrap().last_at.elapsed() < QUIET {
            std::thread::sleep(QUIET);
        }
        let (before, pressed) = (self.bytes(), Instant::now());
        self.keys.write_all(key).unwrap();
        self.wait(|output| output.bytes > before);
        std::thread::sleep(Duration::from_millis(3));
        (self.output.0.lock().unwrap().last_at - pressed).as_secs_f64()
    }

    pub fn contents(&self) -> String {
        self.output.0.lock().unwrap().screen.screen().contents()
    }

    pub fn bytes(&self) -> usize {
        self.output.0.lock().unwrap().bytes
    }

    fn proc_file(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.child.process_id().unwrap())).unwrap()
    }

    /// User and system time. The kernel counts it in hundredths of a second.
    pub fn cpu_seconds(&self) -> f64 {
        let stat = self.proc_file("stat");
        stat.rsplit(") ")
            .next()
            .unwrap()
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap())
            .sum::<f64>()
            / 100.0
    }

    pub fn megabytes(&self, field: &str) -> f64 {
        let status = self.proc_file("status");
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
