//! Keys and signals, as one stream.

use std::io;

use crossterm::event::{self, Event};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

#[derive(Clone, Debug)]
pub enum Input {
    Terminal(Event),
    /// A signal to end, or a terminal that has gone.
    End,
    Stop,
    Continue,
}

/// Must be called before the terminal is taken, so that no signal finds it taken and unguarded.
pub fn listen() -> io::Result<(UnboundedReceiver<Input>, impl FnOnce())> {
    use rustix::process::Signal;
    let (sender, receiver) = unbounded_channel();
    for (kind, input) in [
        (Signal::HUP, Input::End),
        (Signal::INT, Input::End),
        (Signal::TERM, Input::End),
        (Signal::QUIT, Input::End),
        (Signal::TSTP, Input::Stop),
        (Signal::CONT, Input::Continue),
    ] {
        let (mut signals, sender) = (signal(SignalKind::from_raw(kind.as_raw()))?, sender.clone());
        tokio::spawn(async move { while signals.recv().await.is_some() && sender.send(input.clone()).is_ok() {} });
    }
    // A thread that nothing waits for: on a terminal that has hung up, crossterm's read never returns.
    let read_keys = move || {
        std::thread::spawn(move || {
            while let Ok(event) = event::read() {
                if sender.send(Input::Terminal(event)).is_err() {
                    return;
                }
            }
            let _ = sender.send(Input::End);
        });
    };
    Ok((receiver, read_keys))
}
