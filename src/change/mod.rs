//! Changing a group: plans, checks and routes (pure), the journal, and one executor.
//!
//! A front end goes through these in order.
//!
//! ```text
//! let journal = Journal::new(&context.dirs.state);
//! let facts = Facts::known(group, catalogue, declared);     // at once, from what is on screen
//! let facts = Executor::new(&context, aws).gather(facts, &request).await;  // fresh and whole, for every route
//! let mut plan = plan(&request, &facts);                    // pure: on every key, Tab and ignored check
//! plan.add_source(&matches); plan.add_cost(&prices);        // optional
//! plan.sections();                                          // what to show
//! let confirmation = Confirmation::typed(&plan.group.id, typed)?;
//! let (progress, watcher) = tokio::sync::watch::channel(Progress::default());
//! let outcome = executor.run(Job::Apply(Box::new(plan)), confirmation, Consent::default(), &progress).await;
//! ```
//!
//! - Tab cycles `request.via` through [`routes`]. Ignoring a check adds its code to `request.ignored`.
//! - A roll is `Request::roll()`. An undo is `entry.undo()`, which gives the group and the request to plan.
//! - [`Journal::read`] gives the history, and [`unfinished`] adds colleagues' replacements from their tags.
//! - A paused [`Outcome`] says what it `needs`: after a new typed confirmation, run `Job::Resume(entry)` with
//!   `consent.granting(need)`. That is the second confirmation for deletion, too. `Job::Abort(entry)` goes back.
//! - Dropping the future of `run` is as safe as `kill -9`: the change stays unfinished and can be resumed.

mod basis;
mod checks;
mod cloning;
mod consent;
mod entry;
mod executor;
mod facts;
mod iam;
mod journal;
mod observe;
mod outcome;
mod overrides;
mod owner;
mod perform;
mod permit;
mod plan;
mod progress;
mod record;
mod request;
mod routes;
mod run;
mod sections;
mod sizing;
mod takeover;
#[cfg(test)]
mod tests;
mod undo;

pub use checks::{Check, CheckCode, Status};
pub use consent::{Confirmation, Consent, Need};
pub use entry::{Entry, State};
pub use executor::{Executor, Job, Patience};
pub use facts::Facts;
pub use iam::iam_actions;
pub use journal::{History, Journal};
pub use outcome::{Ending, Outcome};
pub use permit::Permit;
pub use plan::{Plan, plan};
pub use progress::{Progress, Stage, StageState};
pub use request::{Request, Route, routes};
pub use sections::{Line, Section, Tone};
pub use takeover::{find_tagged, unfinished};
