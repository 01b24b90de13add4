//! Changing a group.

mod permit;

pub use permit::Permit;
