//! Tests of the real binary against the simulator. They are one target, because each target links the whole SDK.

mod change;
mod check;
mod credentials;
mod declared;
mod faults;
mod imports;
mod like_the_cli;
mod managing;
mod moto;
mod nodes;
mod permissions;
mod printed_commands;
mod reports;
mod several;
mod sim;
mod support;
mod terminal;
mod terminal_changes;
mod terminal_commands;
mod terminal_screenshot;
mod terminal_session;
mod terraform;
#[path = "../tools/mod.rs"]
mod tools;
