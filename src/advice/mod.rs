//! Pure answers to what an operator asks next: what to list, what it costs, and since when it has been so.

mod cost;
mod suggest;
#[cfg(test)]
mod tests;
mod timeline;

pub use cost::{cost_lines, hourly, monthly_difference};
pub use suggest::{Suggestion, suggest};
pub use timeline::timeline;
