//! The code behind the `nodedrift` binary. It is not a library for others: nothing here is a stable interface.

mod aws;
mod change;
pub mod cli;
mod command;
mod declared;
mod fleet;
mod inventory;
mod journal;
mod k8s;
mod report;
mod rules;
mod service;
mod settings;
#[doc(hidden)]
pub mod sim;
#[cfg(test)]
#[path = "../tests/tools/mod.rs"]
mod test_tools;
mod text;
mod tui;
mod wrap;
