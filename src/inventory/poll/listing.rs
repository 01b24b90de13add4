//! The region-wide calls of a poll, which say what groups there are and which of them have changed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::pass::{Poll, Reply};
use super::region::Region;
use super::spread::Chore;
use crate::aws::{AsgListing, Aws, Priority, RecentActivities, TemplateHead};
use crate::fleet::{Asg, AwsError, Cause, Identity};

/// Shown while STS cannot be reached but the other services can.
const UNKNOWN_ACCOUNT: &str = "unknown";
/// The longest time between two listings of the templates, unless the interval is longer.
const TEMPLATES_EVERY: Duration = Duration::from_secs(50);

pub enum Listed {
    Identity(Result<Identity, AwsError>),
    Clusters(Result<Vec<String>, AwsError>),
    Nodegroups(String, Result<Vec<String>, AwsError>),
    AsgPage(Result<(Vec<Asg>, Option<AsgListing>), AwsError>),
    Recent(Result<RecentActivities, AwsError>),
    Templates(Result<Vec<TemplateHead>, AwsError>),
}

/// What one poll leaves for the next.
#[derive(Default)]
pub struct Remembered {
    pub nodegroups: HashMap<String, HashSet<String>>,
    /// An ASG that has not changed keeps its allocation, so that a poll does not double the memory in use.
    pub asgs: HashMap<String, Arc<Asg>>,
    recent: Option<Arc<RecentActivities>>,
    templates_at: Option<Instant>,
}

impl Region {
    fn list<F: Future<Output = Listed> + Send + 'static>(&self, poll: &mut Poll, call: impl FnOnce(Aws) -> F) {
        let call = call(self.aws.at(Priority::OnScreen));
        poll.spawn(async move { Reply::Listed(call.await) });
    }

    pub fn begin_listings(&mut self, poll: &mut Poll, refresh: bool) {
        poll.listings.nodegroups = std::mem::take(&mut self.remembered.nodegroups);
        self.list(poll, |aws| async move { Listed::Identity(aws.identity().await) });
        self.list(poll, |aws| async move { Listed::Clusters(aws.cluster_names().await) });
        for listing in AsgListing::of_clusters(&self.inventory.only) {
            poll.asg_listings_open += 1;
            self.list(poll, |aws| async move { Listed::AsgPage(aws.asg_page(listing).await) });
        }
        let earlier = self.remembered.recent.clone();
        self.list(poll, |aws| async move { Listed::Recent(aws.recent_activities_after(earlier.as_deref()).await) });

        // The first poll reads every group's templates.
        let listed_at = *self.remembered.templates_at.get_or_insert(poll.began);
        let cannot_wait = poll.began - listed_at + self.shared.options.interval > TEMPLATES_EVERY;
        if (refresh || cannot_wait) && self.inventory.template_refs().next().is_some() {
            self.remembered.templates_at = Some(poll.began);
            let with_default = self.inventory.template_refs().any(|template| template.version == "$Default");
            self.list(poll, |aws| async move { Listed::Templates(aws.template_heads(with_default).await) });
        }
    }

    pub fn list_nodegroups(&self, poll: &mut Poll, cluster: String) {
        self.list(poll, |aws| async move {
            let names = aws.nodegroup_names(&cluster).await;
            Listed::Nodegroups(cluster, names)
        });
    }

    /// Returns whether the reply may make a difference to the groups.
    pub fn take_listing(&mut self, poll: &mut Poll, listed: Listed) -> bool {
        match listed {
            Listed::Identity(read) => self.take_identity(poll, read),
            Listed::Clusters(read) => self.take_clusters(poll, read),
            Listed::Nodegroups(cluster, Ok(names)) => {
                let names: HashSet<String> = names.into_iter().collect();
                return poll.listings.nodegroups.insert(cluster, names.clone()) != Some(names);
            }
            Listed::Nodegroups(cluster, Err(error)) => {
                poll.listings.nodegroups.remove(&cluster);
                poll.note(AwsError { message: format!("{} (cluster {cluster})", error.message), ..error });
            }
            Listed::AsgPage(Ok((asgs, rest))) => {
                for asg in asgs {
                    let unchanged = self.remembered.asgs.remove_entry(&asg.name).filter(|(_, known)| **known == asg);
                    let (name, asg) = unchanged.unwrap_or_else(|| (asg.name.clone(), Arc::new(asg)));
                    poll.listings.asgs.insert(name, asg);
                }
                match rest {
                    Some(rest) => self.list(poll, |aws| async move { Listed::AsgPage(aws.asg_page(rest).await) }),
                    None => poll.asg_listings_open -= 1,
                }
                if poll.asg_listings_open == 0 {
                    poll.listings.asgs_ended = Some(Ok(()));
                    let types = poll.listings.asgs.values().flat_map(|asg| asg.override_types().0).collect();
                    poll.ask_about(&self.aws, types);
                }
            }
            Listed::AsgPage(Err(error)) => {
                poll.listings.asgs_ended = Some(Err(error.clone()));
                poll.note(error);
            }
            Listed::Recent(read) => {
                let read = read.map(Arc::new);
                if let Ok(recent) = &read {
                    self.remembered.recent = Some(recent.clone());
                }
                poll.listings.recent = Some(read);
            }
            Listed::Templates(Ok(heads)) => poll.chosen.extend(self.inventory.take_template_heads(&heads, poll.at)),
            // Each group still reads its own templates in its turn, and shows their age.
            Listed::Templates(Err(_)) => return false,
        }
        true
    }

    fn take_identity(&mut self, poll: &mut Poll, read: Result<Identity, AwsError>) {
        poll.identified = true;
        match read {
            Ok(identity) => self.summary.identity = Some(identity),
            Err(error) => poll.note(error),
        }
        let account = self.summary.identity.as_ref().map_or(UNKNOWN_ACCOUNT, |identity| &identity.account);
        if account == self.inventory.account {
            return;
        }
        self.inventory.account = account.to_owned();
        if self.summary.complete {
            self.inventory.groups.clear();
            self.schedule.visits.clear();
            self.remembered = Remembered::default();
            poll.listings.nodegroups.clear();
        }
    }

    fn take_clusters(&mut self, poll: &mut Poll, read: Result<Vec<String>, AwsError>) {
        let only = &self.inventory.only;
        let clusters = match read {
            Ok(clusters) => clusters,
            // A role that may see just the clusters it was asked about need not list them.
            Err(error) if error.cause == Cause::Denied && !only.is_empty() => only.clone(),
            Err(error) => {
                poll.listings.nodegroups.clear();
                return poll.note(error);
            }
        };
        let in_view = clusters.iter().filter(|cluster| only.is_empty() || only.contains(cluster));
        poll.spread.add(in_view.cloned().map(Chore::ListNodegroups));
        let names: HashSet<String> = clusters.iter().cloned().collect();
        poll.listings.nodegroups.retain(|cluster, _| names.contains(cluster));
        poll.listings.clusters = Some(names);
        self.summary.clusters = clusters;
    }
}
