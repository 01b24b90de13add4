//! What the operator asks for, and the routes by which a group can be given it.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::CheckCode;
use super::record::Intent;
use crate::fleet::{Choice, Group, TypeList, types_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Asg,
    Template,
    Replace,
    /// Keeps the list, and replaces the nodes that are not on it.
    Roll,
}

impl Route {
    pub const ALL: [Self; 4] = [Self::Asg, Self::Template, Self::Replace, Self::Roll];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Asg => "asg",
            Self::Template => "template",
            Self::Replace => "replace",
            Self::Roll => "roll",
        }
    }

    pub(super) fn default_for(group: &Group, listed: usize) -> Self {
        match group.is_managed() {
            false => Self::Asg,
            true if listed == 1 && type_is_in_template(group) => Self::Template,
            true => Self::Replace,
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The routes that can give this group a list of that length, the default first.
pub fn routes(group: &Group, listed: usize) -> Vec<Route> {
    match Route::default_for(group, listed) {
        Route::Template => vec![Route::Template, Route::Replace, Route::Asg],
        Route::Replace => vec![Route::Replace, Route::Asg],
        only => vec![only],
    }
}

pub(super) fn type_is_in_template(group: &Group) -> bool {
    group.nodegroup().is_some_and(|nodegroup| nodegroup.instance_types.is_empty())
        && group.template().is_some_and(|template| template.in_use.instance_type.is_some())
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// The new list. A type that is already listed keeps its weight unless one is given.
    pub choices: Vec<Choice>,
    /// `None` takes the group's default.
    pub via: Option<Route>,
    /// The new group's name, for `replace`. `None` picks a free one.
    pub name: Option<String>,
    pub ignored: BTreeSet<CheckCode>,
    /// The change that this one reverses. [`Entry::undo`](super::Entry::undo) sets it.
    pub undoes: Option<Box<Intent>>,
}

impl Request {
    pub fn new(choices: Vec<Choice>) -> Self {
        Self { choices, ..Self::default() }
    }

    pub fn roll() -> Self {
        Self { via: Some(Route::Roll), ..Self::default() }
    }

    pub fn types(&self) -> TypeList {
        types_of(&self.choices)
    }
}
