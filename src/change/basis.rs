//! The parts of a group that a plan rests on. Its size is not one of them.

use serde::{Deserialize, Serialize};

use crate::fleet::{Distribution, Group, Override, TemplateRef, TypeList};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// Tells a managed group from a later one of the same name.
    pub arn: Option<String>,
    pub requested: Option<TypeList>,
    pub overrides: Vec<Override>,
    /// The template that the operator maintains.
    pub template: Option<TemplateRef>,
    /// What `$Latest` or `$Default` stood for, where it could be read.
    pub template_number: Option<i64>,
    pub asg_template: Option<TemplateRef>,
    pub distribution: Option<Distribution>,
    pub subnets: Vec<String>,
    pub status: Option<String>,
}

impl Basis {
    pub fn of(group: &Group) -> Self {
        let (nodegroup, asg) = (group.nodegroup(), group.asg());
        let mut subnets: Vec<String> = nodegroup.iter().flat_map(|it| it.subnets.clone()).collect();
        subnets.extend(asg.iter().flat_map(|it| it.subnets.clone()));
        subnets.sort();
        subnets.dedup();
        Self {
            arn: nodegroup.map(|it| it.arn.clone()),
            requested: group.requested().types().cloned(),
            overrides: asg.map(|it| it.overrides.clone()).unwrap_or_default(),
            template: group.template_ref().cloned(),
            template_number: group.template().map(|it| it.in_use.number),
            asg_template: asg.and_then(|it| it.template.clone()),
            distribution: asg.and_then(|it| it.distribution.clone()),
            subnets,
            status: nodegroup.map(|it| it.status.clone()).or_else(|| asg?.status.clone()),
        }
    }

    /// The first thing that is different in `now`, as a noun.
    pub fn difference(&self, now: &Self) -> Option<&'static str> {
        let moved = self.template_number.zip(now.template_number).is_some_and(|(then, now)| then != now);
        [
            (self.arn != now.arn, "identity"),
            (self.requested != now.requested || self.overrides != now.overrides, "list"),
            (self.template != now.template || self.asg_template != now.asg_template || moved, "launch template"),
            (self.distribution != now.distribution, "allocation strategy"),
            (self.subnets != now.subnets, "subnets"),
            (self.status != now.status, "status"),
        ]
        .into_iter()
        .find_map(|(differs, noun)| differs.then_some(noun))
    }
}
