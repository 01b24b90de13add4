//! The dashboard.
//!
//! One task owns the [`state`]. [`update`] takes a message and returns effects, [`view`] only reads, and
//! [`runtime`] does all the IO: it performs the effects and turns their results into messages.

mod board;
mod keys;
mod message;
mod runtime;
mod state;
#[cfg(test)]
mod tests;
mod theme;
mod totals;
mod update;
mod view;

pub use runtime::run;

use self::theme::{Display, Theme};
use crate::aws::Target;
use crate::service::Context;

/// Fails if the theme that the flags or the config name cannot be used.
pub fn check_theme(context: &Context) -> anyhow::Result<()> {
    theme_for(context, &context.targets).map(drop)
}

fn theme_for(context: &Context, targets: &[Target]) -> anyhow::Result<Theme> {
    Theme::load(context.theme(targets).as_deref(), &context.themes_dir, Display::from_environment(context.ascii))
}
