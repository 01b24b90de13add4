//! Reading one managed or self-managed group in full. The poller and a fresh read share it.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::OnceCell;

use crate::aws::Aws;
use crate::fleet::{
    Asg, AsgGroup, AwsError, Group, GroupId, GroupName, Image, Kind, Lifecycle, Manager, Reading, Template, TemplateRef,
};
use crate::rules::GRACE;

const IMAGE_LASTS: SignedDuration = SignedDuration::from_hours(1);

/// How much of a group to read, each level including the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// What the rules need for this group as it stands.
    Rules,
    /// Its activities and instances in any case.
    Details,
    /// Its EKS updates and template versions too.
    Revisions,
}

/// One call for each key, however many groups ask.
struct Once<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Once<K, V> {
    async fn get(&self, key: K, read: impl Future<Output = V>) -> V {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(|| read).await.clone()
    }
}

/// Reads that the groups of one poll have in common.
#[derive(Default)]
pub struct SharedReads {
    templates: Once<TemplateRef, Result<Template, AwsError>>,
    images: Once<String, Result<Option<Image>, AwsError>>,
}

/// Makes the read if it is wanted. Otherwise the reading is cleared, so that nothing outdated lingers.
async fn read_if<T>(wanted: bool, reading: &mut Reading<T>, read: impl Future<Output = Result<T, AwsError>>) {
    if wanted {
        let at = Timestamp::now();
        reading.record(read.await, at);
    } else {
        *reading = Reading::default();
    }
}

/// The managed group and the self-managed one that `name` fits, as they are now. Optional reads may hold errors.
pub async fn read_named(aws: &Aws, name: &GroupName) -> Result<Vec<Group>, AwsError> {
    let (account, region) = (aws.identity().await?.account, aws.region().to_owned());
    let id = GroupId { account, region, cluster: name.cluster.clone(), name: name.name.clone(), kind: Kind::Managed };
    let read = async |kind: Kind| {
        if name.allows(kind) { read_asg_group(aws, &GroupId { kind, ..id.clone() }).await } else { Ok(None) }
    };
    let found: Vec<AsgGroup> = match tokio::join!(read(Kind::Managed), read(Kind::SelfManaged)) {
        (Ok(managed), Ok(self_managed)) => managed.into_iter().chain(self_managed).collect(),
        (Ok(Some(managed)), Err(_)) => vec![managed],
        // EKS refuses names that only an ASG could have, and a role may have no EKS rights at all. The ASGs' tags then
        // tell whether a managed group of this name may have been meant.
        (Err(error), Ok(Some(self_managed))) => {
            if aws.all_asgs().await?.iter().any(|asg| asg.managed_by() == Some((&name.cluster, &name.name))) {
                return Err(error);
            }
            vec![self_managed]
        }
        (_, Err(error)) | (Err(error), _) => return Err(error),
    };
    Ok(found.into_iter().map(|group| AsgGroup { name: name.clone(), ..group }.into()).collect())
}

/// The group as it is now in the account that `aws` leads to, or `None` if it is not there.
pub async fn read_asg_group(aws: &Aws, id: &GroupId) -> Result<Option<AsgGroup>, AwsError> {
    // Boxed, like the other large futures: nested by value they overflow a thread's stack in a debug build.
    Box::pin(async {
        let at = Timestamp::now();
        let (account, region) = (aws.identity().await?.account, aws.region().to_owned());
        let mut group = AsgGroup::new(GroupId { account, region, ..id.clone() }, aws.access().clone());
        let asg = match &mut group.manager {
            Manager::Eks(reading) => {
                let Some(nodegroup) = aws.nodegroup(&id.cluster, &id.name).await? else { return Ok(None) };
                let asg = match &nodegroup.asg_name {
                    Some(name) => aws.asg(name).await?,
                    None => None,
                };
                reading.record(Ok(nodegroup), at);
                asg
            }
            Manager::Operator => match aws.asg(&id.name).await? {
                Some(asg) if asg.is_self_managed_in(&id.cluster) => Some(asg),
                _ => return Ok(None),
            },
        };
        group.asg = Reading::of(asg.map(Arc::new), at);
        complete(aws, &mut group, Depth::Details, &SharedReads::default()).await;
        Ok(Some(group))
    })
    .await
}

/// `CLUSTER/GROUP` for as many groups as can be listed, to suggest one after a typo.
pub async fn group_names(aws: &Aws) -> Vec<String> {
    let (clusters, asgs) = tokio::join!(aws.cluster_names(), aws.all_asgs());
    let (clusters, asgs) = (clusters.unwrap_or_default(), &asgs.unwrap_or_default());
    let each = clusters.iter().map(|cluster| async move {
        let self_managed = asgs.iter().filter(|asg| asg.is_self_managed_in(cluster)).map(|asg| asg.name.clone());
        let managed = aws.nodegroup_names(cluster).await.unwrap_or_default();
        managed.into_iter().chain(self_managed).map(|name| format!("{cluster}/{name}")).collect::<Vec<_>>()
    });
    join_all(each).await.concat()
}

/// Reads all of a known group again. If it has been deleted, the next listing will say so.
pub(super) async fn read_again(aws: &Aws, group: &mut AsgGroup, depth: Depth) {
    let at = Timestamp::now();
    if let Manager::Eks(nodegroup) = &mut group.manager
        && let Some(read) = aws.nodegroup(&group.id.cluster, &group.id.name).await.transpose()
    {
        nodegroup.record(read, at);
    }
    if let Some(name) = group.asg().map(|asg| asg.name.clone()) {
        group.asg.record(aws.asg(&name).await.map(|asg| asg.map(Arc::new)), at);
    }
    complete(aws, group, depth, &SharedReads::default()).await;
}

/// Fills in the readings that hang on the group's two descriptions.
pub(super) async fn complete(aws: &Aws, group: &mut AsgGroup, depth: Depth, shared: &SharedReads) {
    confirm_missing_asg(aws, group).await;
    read_launch_settings(aws, group, shared).await;
    let images = read_images(aws, group, shared).await;
    group.images.record(images, Timestamp::now());
    let strays = group.requested().types().is_some_and(|requested| group.unlisted(requested).next().is_some());
    if depth == Depth::Revisions {
        read_revisions(aws, group).await;
    } else if strays && group.is_updating() {
        read_if(true, &mut group.revisions.updates, aws.updates(&group.id.cluster, &group.id.name)).await;
    }
    let Some(asg) = group.asg.value().cloned().flatten() else { return };
    let detailed = depth >= Depth::Details;
    let needs_facts = needs_instance_facts(group, &asg) || needs_launch_times(group);
    // A hook may have abandoned the launch before, longer ago than the region's activities reach.
    let is_hooked = asg.instances.iter().any(|instance| instance.state == Lifecycle::PendingWait);
    let explained = asg.is_short() && !detailed && !is_hooked && group.has_recent_launch();
    tokio::join!(
        read_if(detailed || (asg.is_short() && !explained), &mut group.activities, aws.activities(&asg.name)),
        read_if(detailed || needs_facts, &mut group.instance_facts, aws.instance_facts(&asg.name)),
        read_if(
            strays || (detailed && group.id.kind == Kind::SelfManaged),
            &mut group.refreshing,
            aws.is_refreshing(&asg.name)
        ),
    );
    if explained {
        group.activities = group.recent_activities.clone();
    }
}

/// An ASG made after the listing passed by is not gone, so ask for it by name before saying so.
async fn confirm_missing_asg(aws: &Aws, group: &mut AsgGroup) {
    let Some(name) = group.nodegroup().and_then(|nodegroup| nodegroup.asg_name.clone()) else { return };
    if group.asg.error().is_none() && group.asg().is_none_or(|asg| asg.name != name) {
        let at = Timestamp::now();
        group.asg.record(aws.asg(&name).await.map(|asg| asg.map(Arc::new)), at);
    }
}

async fn read_launch_settings(aws: &Aws, group: &mut AsgGroup, shared: &SharedReads) {
    let (at, refs) = (Timestamp::now(), group.template_refs());
    let reads = join_all(refs.iter().map(|it| shared.templates.get(it.clone(), aws.template(it)))).await;
    group.templates.retain(|template, _| refs.contains(template));
    for (template, read) in refs.into_iter().zip(reads) {
        group.templates.entry(template).or_default().record(read, at);
    }
    let name = group.asg().and_then(|asg| asg.launch_configuration.clone());
    let read = aws.launch_configuration(name.as_deref().unwrap_or_default());
    read_if(name.is_some(), &mut group.launch_configuration, read).await;
}

/// An image never changes, but it may be deregistered.
async fn read_images(
    aws: &Aws,
    group: &AsgGroup,
    shared: &SharedReads,
) -> Result<BTreeMap<String, Option<Image>>, AwsError> {
    let mut images = BTreeMap::new();
    for id in group.image_ids() {
        let known = group.images.value().and_then(|known| known.get(id)?.as_ref());
        let image = match known.filter(|it| Timestamp::now().duration_since(it.read_at).abs() < IMAGE_LASTS) {
            Some(known) => Some(known.clone()),
            None => shared.images.get(id.to_owned(), read_image(aws, group, id)).await?,
        };
        images.insert(id.to_owned(), image);
    }
    Ok(images)
}

async fn read_image(aws: &Aws, group: &AsgGroup, image: &str) -> Result<Option<Image>, AwsError> {
    let names_it =
        |reading: &Reading<Template>| reading.value().is_some_and(|it| it.in_use.image_id.as_deref() == Some(image));
    let resolved = match group.templates.iter().find(|(_, reading)| names_it(reading)) {
        Some((template, _)) if image.starts_with("resolve:") => aws.aliased_image(template).await?,
        _ => None,
    };
    aws.image(resolved.as_deref().unwrap_or(image)).await
}

async fn read_revisions(aws: &Aws, group: &mut AsgGroup) {
    let (managed, template) = (group.id.kind == Kind::Managed, group.template_ref().cloned());
    let versions = async {
        match &template {
            Some(template) => aws.template_versions(template).await,
            None => Ok(Vec::new()),
        }
    };
    tokio::join!(
        read_if(managed, &mut group.revisions.updates, aws.updates(&group.id.cluster, &group.id.name)),
        read_if(true, &mut group.revisions.template_versions, versions),
    );
}

/// Whether the rules need EC2: for a type that Auto Scaling left out, or to tell a fallback from a Spot node.
fn needs_instance_facts(group: &AsgGroup, asg: &Asg) -> bool {
    let distribution = group.distribution();
    let first = asg.overrides.first().and_then(|entry| entry.instance_type.as_ref());
    let buys_both = distribution.on_demand_follows_order() && distribution.buys_spot();
    asg.in_service()
        .any(|it| it.instance_type.is_none() || (buys_both && first.is_some() && it.instance_type.as_ref() != first))
}

pub(super) fn needs_launch_times(group: &AsgGroup) -> bool {
    group.recent_activities.error().is_some_and(AwsError::is_lasting)
        || group.has_unnamed_launch(Timestamp::now() - GRACE)
}
