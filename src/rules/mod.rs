//! Pure answers about a group: what is wrong with it, what to list, what it costs, and since when it has been so.

mod by_type;
mod cause;
mod cost;
mod findings;
pub mod hardware;
mod nodes;
pub mod quota;
pub mod requirements;
mod suggest;
#[cfg(test)]
mod tests;
mod timeline;

pub use by_type::{GroupUse, TypeUse, by_type};
pub use cause::cause;
pub use cost::{cost_lines, dollars, hourly, monthly_difference, monthly_total, scaling_difference};
pub use findings::{Row, assess, latest_failed_launch};
pub use nodes::{GRACE, NodeRow, NodeState, nodes_of_group, ungrouped_nodes};
pub use suggest::{Suggestion, suggest};
pub use timeline::timeline;
