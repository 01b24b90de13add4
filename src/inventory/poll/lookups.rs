//! What a poll looks up once its groups have been read: instance types, the ages of instances, and limits.

use std::collections::HashSet;

use super::pass::{Poll, Reply};
use super::region::Region;
use crate::aws::{Aws, Priority};
use crate::fleet::{Asg, InstanceType, Lookup, TypeList};
use crate::inventory::LimitReads;
use crate::inventory::asg_group::needs_launch_times;

/// What this poll has looked up already.
#[derive(Default)]
pub struct Asked {
    types: HashSet<InstanceType>,
    every_type: bool,
    ages: bool,
    limits: bool,
}

impl Region {
    pub fn look_up(&mut self, poll: &mut Poll) {
        self.ask_about_types(poll);
        self.ask_about_ages(poll);
        self.ask_about_limits(poll);
    }

    fn ask_about_types(&mut self, poll: &mut Poll) {
        poll.ask_about(&self.aws, self.inventory.publish().iter().flat_map(|group| group.all_types().0).collect());
        // Only the whole region's list can say what a mistyped `--expect` was meant to be.
        let known = self.aws.known_catalogue();
        let mistyped = self.shared.options.expected_types.iter().any(|it| known.specs.lookup(it) == Lookup::Absent);
        if mistyped && !known.specs.complete && !poll.asked.every_type {
            poll.asked.every_type = true;
            let aws = self.aws.at(Priority::Background);
            poll.spawn(async move {
                aws.full_catalogue().await;
                Reply::Catalogue
            });
        }
    }

    /// Once in a poll. The region's activities, which show the need, may come after a group has been read.
    fn ask_about_ages(&self, poll: &mut Poll) {
        if std::mem::replace(&mut poll.asked.ages, true) {
            return;
        }
        for (id, group) in self.inventory.groups.iter().filter(|(_, group)| needs_launch_times(group)) {
            let is_dated = |id| group.instance_facts.value().is_some_and(|facts| facts.contains_key(id));
            let mut instances = group.asg().into_iter().flat_map(Asg::in_service);
            if group.instance_facts.error().is_none() && instances.any(|it| !is_dated(&it.id)) {
                self.complete_or_wait(poll, id.clone());
            }
        }
    }

    /// Once in a poll, after its groups have been read, so that no row waits for it.
    fn ask_about_limits(&self, poll: &mut Poll) {
        if poll.asked.limits || !poll.is_done() {
            return;
        }
        poll.asked.limits = true;
        let reads = LimitReads::for_findings(self.inventory.groups.values(), &self.aws.known_catalogue(), poll.at);
        if !reads.is_empty() {
            let aws = self.aws.at(Priority::Background);
            poll.spawn(async move {
                reads.read(&aws).await;
                Reply::Catalogue
            });
        }
    }
}

impl Poll {
    /// Looks up the types that the catalogue lacks, each at most once in a poll.
    pub fn ask_about(&mut self, aws: &Aws, types: TypeList) {
        let held = aws.known_catalogue();
        let unread = held.specs.unread(&types).into_iter().chain(held.offerings.unread(&types));
        let new: Vec<_> = unread.filter(|instance_type| self.asked.types.insert(instance_type.clone())).collect();
        if !new.is_empty() {
            let aws = aws.at(Priority::OnScreen);
            self.spawn(async move {
                aws.catalogue(&new).await;
                Reply::Catalogue
            });
        }
    }
}
