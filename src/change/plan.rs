//! From a request and the facts to a plan. Pure, and cheap enough to run on every key.

use std::sync::Arc;

use super::basis::Basis;
use super::owner::{self, Owner};
use super::record::{Replacement, Work};
use super::request::type_is_in_template;
use super::{Check, Facts, Request, Route, checks, cloning, overrides, sizing};
use crate::declared::{Matches, SourceChange};
use crate::fleet::{Catalogue, Group, Instance, Prices, TypeList};

#[derive(Clone, Debug)]
pub struct Plan {
    pub group: Arc<Group>,
    pub request: Request,
    pub route: Route,
    /// `effective` for `asg` and `roll`, `requested` for the others.
    pub before: TypeList,
    pub after: TypeList,
    /// The list already holds, or no node is stale: applying writes and records nothing.
    pub unchanged: bool,
    pub nodes_replaced: usize,
    /// Those that block first. Empty when `unchanged`.
    pub checks: Vec<Check>,
    /// What the declaring file should now say. See [`Plan::add_source`].
    pub source: Option<SourceChange>,
    /// The monthly difference in list prices. See [`Plan::add_cost`].
    pub cost: Option<String>,
    pub(super) work: Work,
    pub(super) basis: Basis,
    pub(super) owner: Option<Owner>,
    pub(super) facts: Facts,
}

pub fn plan(request: &Request, facts: &Facts) -> Plan {
    let group = &facts.group;
    let route = request.via.unwrap_or_else(|| Route::default_for(group, request.choices.len()));
    let layer = if matches!(route, Route::Asg | Route::Roll) { group.effective() } else { group.requested() };
    let before = layer.types().cloned().unwrap_or_default();
    let after = if route == Route::Roll { before.clone() } else { request.types() };
    let in_service = group.asg().map_or(0, |asg| asg.in_service().count());
    let same_list = !after.is_empty() && after == before;
    let unweighted = request.choices.iter().all(|choice| choice.weight.is_none());
    let (work, nodes_replaced, unchanged) = match route {
        Route::Asg => {
            let overrides = overrides::arrange(request, group);
            let same_weights = unweighted || group.asg().is_some_and(|asg| asg.overrides == overrides);
            (Work::Asg { overrides }, 0, same_list && same_weights)
        }
        Route::Template => (Work::Template, in_service, same_list && unweighted),
        Route::Replace => (Work::Replace(replacement(request, facts, &after)), in_service, same_list && unweighted),
        Route::Roll => {
            let instances: Vec<String> = stale(group, &after).map(|instance| instance.id.clone()).collect();
            let (count, max_size) = (instances.len(), group.asg().map_or(0, |asg| asg.sizes.max));
            (Work::Roll { instances, max_size }, count, same_list && count == 0 && !group.has_untyped_instances())
        }
    };
    let mut plan = Plan {
        group: group.clone(),
        request: request.clone(),
        route,
        before,
        after,
        // An undo that finds its list in place was overtaken by something else, and its check says so.
        unchanged: unchanged && request.undoes.is_none() && facts.stale_because.is_none(),
        nodes_replaced,
        checks: Vec::new(),
        source: None,
        cost: None,
        work,
        basis: Basis::of(group),
        owner: owner::of(group, facts.declared.as_ref()),
        facts: facts.clone(),
    };
    if !plan.unchanged {
        plan.checks = checks::run(&plan, facts);
    }
    plan
}

fn replacement(request: &Request, facts: &Facts, after: &TypeList) -> Replacement {
    let group = &facts.group;
    let free_name = || cloning::free_name(group, facts.names.value().map_or(&[], Vec::as_slice));
    Replacement {
        new_name: request.name.clone().unwrap_or_else(free_name),
        nodes: sizing::nodes_needed(group, after, &facts.catalogue),
        old_sizes: sizing::live_sizes(group),
        old_nodes: match (group.asg(), &facts.cluster) {
            (Some(asg), Some(Ok(view))) => view.ready(&asg.instances) as u32,
            (asg, _) => asg.map_or(0, |asg| asg.in_service().count() as u32),
        },
        new_version: type_is_in_template(group),
    }
}

/// The `InService` instances whose type is known and is not listed.
pub(super) fn stale<'a>(group: &'a Group, list: &'a TypeList) -> impl Iterator<Item = &'a Instance> {
    let in_service = group.asg().into_iter().flat_map(|asg| asg.in_service());
    in_service.filter(|instance| group.type_of(instance).is_some_and(|kind| !list.contains(kind)))
}

impl Plan {
    pub fn blocking(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.blocks())
    }

    pub fn is_blocked(&self) -> bool {
        self.blocking().next().is_some()
    }

    /// The name of the group that `replace` creates.
    pub fn new_name(&self) -> Option<&str> {
        self.replacement().map(|replacement| replacement.new_name.as_str())
    }

    /// Adds the patch for the file that declares the group.
    pub fn add_source(&mut self, matches: &Matches) {
        if self.route != Route::Roll && !self.after.is_empty() {
            self.source = matches.source_change(&self.group, &self.after, self.new_name().filter(|_| !self.unchanged));
        }
    }

    pub fn add_cost(&mut self, prices: &Prices) {
        self.cost = crate::advice::monthly_difference(&self.group, &self.after, self.catalogue(), prices);
    }

    pub(super) fn catalogue(&self) -> &Catalogue {
        &self.facts.catalogue
    }

    pub(super) fn replacement(&self) -> Option<&Replacement> {
        match &self.work {
            Work::Replace(replacement) => Some(replacement),
            _ => None,
        }
    }

    pub(super) fn makes_template_version(&self) -> bool {
        self.route == Route::Template || self.replacement().is_some_and(|replacement| replacement.new_version)
    }
}
