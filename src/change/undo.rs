//! Undo is an ordinary plan for the earlier list, with one more check: nobody has changed the group since.

use super::basis::Basis;
use super::record::{Intent, Work};
use super::{Entry, Request, Route, State};
use crate::fleet::{Choice, Group, GroupId};

impl Entry {
    /// The group to plan on and the request that reverses this change, or why there is none.
    pub fn undo(&self) -> Result<(GroupId, Request), String> {
        let Intent { id, group, before, .. } = &self.intent;
        match self.state() {
            State::Done => {}
            State::Aborted => return Err(format!("change {id} was aborted, so there is nothing to undo")),
            State::Failed => return Err(format!("change {id} failed, so there is nothing to undo")),
            _ => return Err(format!("change {id} is unfinished; `{}` takes it back", self.command("abort"))),
        }
        if self.route() == Route::Roll {
            return Err(format!("change {id} was a roll: it changed no list, and terminated nodes do not come back"));
        }
        if before.is_empty() {
            return Err(format!("the list that {group} had before change {id} is not known"));
        }
        let mut undone = self.intent.clone();
        if self.route() == Route::Template {
            // The check compares with the version that the change left in use.
            undone.basis.template_number = self.template_version();
        }
        let request = Request {
            via: Some(self.route()),
            // The old name is free again, and is the one that files and selectors know.
            name: self.successor().map(|_| group.name.clone()),
            undoes: Some(Box::new(undone)),
            ..Request::new(before.iter().cloned().map(Choice::from).collect())
        };
        Ok((self.successor().unwrap_or_else(|| group.clone()), request))
    }
}

/// What is no longer as the change left it.
pub fn changed_since(undone: &Intent, group: &Group) -> Option<String> {
    let (then, now) = (&undone.basis, Basis::of(group));
    let layer = if undone.work.route() == Route::Asg { group.effective() } else { group.requested() };
    let list = layer.types().cloned().unwrap_or_default();
    let what = if list != undone.after {
        format!("its list is now {list}, not {}", undone.after)
    } else {
        let template_moved = || then.template != now.template || then.asg_template != now.asg_template;
        // A plain template that became a mixed policy got AWS's default strategy.
        let strategy = |basis: &Basis| basis.distribution.clone().unwrap_or_default();
        let edited_asg = group.effective().types().is_some_and(|effective| *effective != list);
        // `$Latest` and `$Default` can come to name another type while the reference stays the same.
        let plain_type = group.template().filter(|_| !group.is_managed()).map(|it| it.in_use.instance_type.as_ref());
        let other_type = then.overrides.is_empty() && plain_type.is_some_and(|kind| kind != undone.before.first());
        let noun = match &undone.work {
            Work::Asg { overrides } if *overrides != now.overrides => "weights or per-type templates",
            Work::Asg { .. } if template_moved() || other_type => "launch template",
            Work::Asg { .. } if strategy(then) != strategy(&now) => "allocation strategy",
            Work::Asg { .. } | Work::Template if then.arn != now.arn => "identity",
            Work::Asg { .. } | Work::Template if then.subnets != now.subnets => "subnets",
            Work::Template if then.template_number != now.template_number => "launch template",
            Work::Template | Work::Replace(_) if edited_asg => "ASG's list",
            _ => return None,
        };
        format!("its {noun} changed")
    };
    Some(format!(
        "someone has changed {} since change {}: {what}. To go back all the same, {}",
        group.id,
        undone.id,
        group.command(format_args!(
            "apply {} --via {} --types {}",
            group.id,
            undone.work.route(),
            undone.before.argument()
        ))
    ))
}
