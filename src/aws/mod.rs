//! The only place that names SDK types: credentials, reads, writes and the poller.

mod call;
mod client;
mod connector;
mod errors;
mod http;
mod login;
mod mfa;
mod permissions;
mod poll;
mod prices;
mod read;
#[cfg(test)]
pub mod testing;
mod token;
pub mod write;

pub use client::Aws;
pub use connector::{Connection, Connector, Target};
pub use mfa::MfaRequest;
pub use permissions::READS;
pub use poll::{PollOptions, Poller, read_once};
pub use token::KubeToken;
