//! What a plan is made from, and the one read that gathers it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{OptionFuture, join_all};
use jiff::Timestamp;

use super::request::type_is_in_template;
use super::{Entry, Executor, Request, Route, observe, takeover};
use crate::aws::write::Subnet;
use crate::fleet::{Asg, AwsError, Catalogue, Cause, Declared, Group, Lookup, Reading, TemplateRef, TypeList};
use crate::k8s::ClusterView;

/// The plan only warns about what is in the cluster, so it does not wait long for it.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(10);

/// What has not been read is pending, and the checks that need it are unknown.
#[derive(Clone, Debug)]
pub struct Facts {
    pub group: Arc<Group>,
    /// Swap in a fuller one at any time.
    pub catalogue: Arc<Catalogue>,
    pub declared: Option<Declared>,
    /// Why `group` could not be read afresh.
    pub(super) stale_because: Option<String>,
    /// The cluster's managed groups.
    pub(super) names: Reading<Vec<String>>,
    /// Unfinished changes to this group, from the journal and from tags.
    pub(super) unfinished: Vec<Entry>,
    /// Why there could be more of them.
    pub(super) blind_spots: Vec<String>,
    /// Why a group that could be a colleague's clone was not read, where trying again may help.
    pub(super) unread_sibling: Option<AwsError>,
    /// Other ASGs that follow `$Latest` of the group's template.
    pub(super) followers: Reading<Vec<String>>,
    /// Settings of the template that a version made from nothing would lose.
    pub(super) unrestatable: Reading<Vec<&'static str>>,
    pub(super) subnets: Reading<Vec<Subnet>>,
    pub(super) hooks: Reading<Vec<String>>,
    pub(super) cluster: Option<Result<Arc<ClusterView>, String>>,
}

impl Facts {
    /// Enough for the checks on the list and on each type. No IO.
    pub fn known(group: Arc<Group>, catalogue: Arc<Catalogue>, declared: Option<Declared>) -> Self {
        Self {
            group,
            catalogue,
            declared,
            stale_because: None,
            names: Reading::default(),
            unfinished: Vec::new(),
            blind_spots: Vec::new(),
            unread_sibling: None,
            followers: Reading::default(),
            unrestatable: Reading::default(),
            subnets: Reading::default(),
            hooks: Reading::default(),
            cluster: None,
        }
    }

    /// The ASG's zones, or those of the subnets when the ASG is gone.
    pub(super) fn zones(&self) -> Vec<String> {
        let mut zones = self.group.zones().to_vec();
        if zones.is_empty() {
            zones.extend(self.subnets.value().into_iter().flatten().map(|subnet| subnet.zone.clone()));
        }
        zones.sort();
        zones.dedup();
        zones
    }
}

impl Executor {
    /// Reads the group afresh, with what the checks of every route need. A failed read becomes an unknown check.
    pub async fn gather(&self, facts: Facts, request: &Request) -> Facts {
        let mut facts = self.reread(facts).await;
        let widest = match request.via {
            Some(Route::Roll) => Route::Roll,
            _ if facts.group.is_managed() => Route::Replace,
            _ => Route::Asg,
        };
        facts.cluster = None;
        self.read_around(facts, request, widest).await
    }

    /// For a group that has just been read, and only what the request's own route needs.
    pub async fn gather_for(&self, group: Arc<Group>, request: &Request) -> Facts {
        let route = request.via.unwrap_or_else(|| Route::default_for(&group, request.choices.len()));
        self.read_around(Facts::known(group, Arc::default(), None), request, route).await
    }

    pub(super) async fn reread(&self, mut facts: Facts) -> Facts {
        let id = facts.group.id.clone();
        facts.stale_because = None;
        match observe::read_group(&self.aws, &id).await {
            Ok(Some(group)) if group.id == id => facts.group = Arc::new(group),
            Ok(Some(group)) => {
                let (account, region) = (&group.id.account, &group.id.region);
                facts.stale_because = Some(format!("these credentials now lead to account {account} in {region}"));
            }
            Ok(None) => facts.stale_because = Some(format!("{id} no longer exists")),
            Err(error) => facts.stale_because = Some(error.to_string()),
        }
        facts
    }

    pub(super) async fn read_around(&self, mut facts: Facts, request: &Request, route: Route) -> Facts {
        let (aws, group) = (&self.aws, facts.group.clone());
        let replaces = route == Route::Replace && group.is_managed();
        let typed_template = group
            .template_ref()
            .filter(|_| matches!(route, Route::Template | Route::Replace) && type_is_in_template(&group));
        let in_use = typed_template.filter(|_| replaces).zip(group.template());
        let drains = (replaces || route == Route::Roll) && facts.cluster.is_none();
        let subnets = group.nodegroup().filter(|_| matches!(route, Route::Template | Route::Replace));
        let reads = async {
            tokio::join!(
                self.catalogue_for(&group, request.types()),
                OptionFuture::from(group.is_managed().then(|| self.read_siblings(&group))),
                OptionFuture::from(typed_template.map(|_| aws.all_asgs())),
                OptionFuture::from(in_use.map(|(template, read)| aws.unrestatable(template, read.in_use.number))),
                OptionFuture::from(subnets.map(|nodegroup| aws.subnets(&nodegroup.subnets))),
                OptionFuture::from(group.asg().filter(|_| replaces).map(|asg| aws.lifecycle_hooks(&asg.name))),
                OptionFuture::from(drains.then(|| self.look_at_cluster(&group.id.cluster))),
            )
        };
        let (catalogue, siblings, asgs, unrestatable, subnets, hooks, cluster) = Box::pin(reads).await;
        let history = self.journal.read();
        let (names, tagged, unread) = siblings.unwrap_or_default();
        facts.unfinished = takeover::merge(&history, tagged);
        facts.unfinished.retain(|entry| entry.concerns(&group.id));
        facts.unread_sibling = unread.clone().filter(|error| error.cause != Cause::Denied);
        facts.blind_spots = history.problems.into_iter().chain(unread.map(|error| error.to_string())).collect();
        facts.catalogue = catalogue;
        facts.names = names;
        let followers = asgs.zip(typed_template).map(|(asgs, template)| Ok(followers(&asgs?, template, &group)));
        facts.followers = reading(followers);
        facts.unrestatable = reading(unrestatable);
        facts.subnets = reading(subnets);
        facts.hooks = reading(hooks);
        facts.cluster = cluster.or(facts.cluster);
        facts
    }

    async fn catalogue_for(&self, group: &Group, wanted: TypeList) -> Arc<Catalogue> {
        let types: TypeList = wanted.iter().chain(group.all_types().iter()).cloned().collect();
        let catalogue = self.aws.catalogue(&types.distinct()).await;
        if wanted.iter().all(|kind| catalogue.specs.lookup(kind) != Lookup::Absent) {
            return catalogue;
        }
        // Only the whole region can say what a misspelt type was meant to be.
        let full = self.aws.full_catalogue().await;
        if full.specs.complete && full.offerings.complete { full } else { self.aws.catalogue(&types).await }
    }

    /// The cluster's groups, the replacements that their tags show, and an error that may have hidden one.
    pub(super) async fn read_siblings(&self, group: &Group) -> (Reading<Vec<String>>, Vec<Entry>, Option<AwsError>) {
        let cluster = &group.id.cluster;
        let names = match self.aws.nodegroup_names(cluster).await {
            Ok(names) => names,
            Err(error) => return (Reading::failed(error.clone()), Vec::new(), Some(error)),
        };
        let read = join_all(names.iter().map(|name| self.aws.nodegroup(cluster, name))).await;
        let error =
            read.iter().filter_map(|result| result.as_ref().err()).min_by_key(|it| it.cause == Cause::Denied).cloned();
        let described =
            names.iter().zip(&read).filter_map(|(name, result)| Some((name, result.as_ref().ok()?.as_ref()?)));
        let tagged = described.filter_map(|(name, nodegroup)| {
            let id = crate::fleet::GroupId { name: name.clone(), ..group.id.clone() };
            takeover::from_tags(&id, nodegroup)
        });
        let tagged = tagged.collect();
        (Reading::of(names, Timestamp::now()), tagged, error)
    }

    async fn look_at_cluster(&self, cluster: &str) -> Result<Arc<ClusterView>, String> {
        let look = async { self.connect_to_cluster(cluster).await?.view().await };
        let view = tokio::time::timeout(CLUSTER_TIMEOUT, look).await;
        view.map_err(|_| "the Kubernetes API did not answer in time")?.map(Arc::new).map_err(|error| error.to_string())
    }
}

fn reading<T>(result: Option<Result<T, AwsError>>) -> Reading<T> {
    match result {
        Some(Ok(value)) => Reading::of(value, Timestamp::now()),
        Some(Err(error)) => Reading::failed(error),
        None => Reading::default(),
    }
}

fn followers(asgs: &[Asg], template: &TemplateRef, group: &Group) -> Vec<String> {
    let follows = |asg: &&Asg| {
        let mut used = asg.template.iter().chain(asg.overrides.iter().filter_map(|entry| entry.template.as_ref()));
        used.any(|used| used.version == "$Latest" && used.same_template(template))
    };
    let others = asgs.iter().filter(|asg| group.asg().is_none_or(|own| own.name != asg.name));
    others.filter(follows).map(|asg| asg.name.clone()).collect()
}
