//! Everything about one group beyond its two descriptions. The poller and a fresh read share it.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::join_all;
use jiff::Timestamp;
use tokio::sync::OnceCell;

use crate::aws::Aws;
use crate::fleet::{Asg, AwsError, Group, GroupId, GroupName, Kind, Reading, Template, TemplateRef};

/// How much of a group to read, each level including the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// What the rules need for this group as it stands.
    Rules,
    /// Its activities and instances in any case.
    Details,
    /// Its EKS updates and template versions too.
    Past,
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
    images: Once<String, Result<Option<String>, AwsError>>,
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

impl Aws {
    /// The group as it is now, or `None` if there is none of that name. Optional reads may hold errors.
    pub async fn read_group(&self, name: &GroupName) -> Result<Option<Group>, AwsError> {
        let at = Timestamp::now();
        // EKS refuses names that only an ASG could have, so its error counts only when there is no such ASG.
        let (identity, nodegroup) = tokio::join!(self.identity(), self.nodegroup(&name.cluster, &name.name));
        let (cluster, region) = (name.cluster.clone(), self.region().to_owned());
        let id = GroupId { account: identity?.account, region, cluster, name: name.name.clone() };
        let (mut group, asg) = match nodegroup {
            Ok(Some(nodegroup)) => {
                let asg = match &nodegroup.asg_name {
                    Some(asg) => self.asg(asg).await?,
                    None => None,
                };
                (Group { nodegroup: Reading::of(nodegroup, at), ..Group::new(id, Kind::Managed) }, asg)
            }
            other => match self.asg(&name.name).await?.filter(|asg| asg.is_self_managed_in(&name.cluster)) {
                Some(asg) => (Group::new(id, Kind::SelfManaged), Some(asg)),
                None => return other.map(|_| None),
            },
        };
        (group.asg, group.place_flags) = (Reading::of(asg.map(Arc::new), at), self.place_flags());
        self.complete(&mut group, Depth::Details, &SharedReads::default()).await;
        Ok(Some(group))
    }

    /// `CLUSTER/GROUP` for as many groups as can be listed, to suggest one after a typo.
    pub async fn group_names(&self) -> Vec<String> {
        let (clusters, asgs) = tokio::join!(self.cluster_names(), self.all_asgs());
        let (clusters, asgs) = (clusters.unwrap_or_default(), &asgs.unwrap_or_default());
        let each = clusters.iter().map(|cluster| async move {
            let self_managed = asgs.iter().filter(|asg| asg.is_self_managed_in(cluster)).map(|asg| asg.name.clone());
            let managed = self.nodegroup_names(cluster).await.unwrap_or_default();
            managed.into_iter().chain(self_managed).map(|name| format!("{cluster}/{name}")).collect::<Vec<_>>()
        });
        join_all(each).await.concat()
    }

    /// Reads all of a known group again. If it has been deleted, the next listing will say so.
    pub(in crate::aws) async fn read_again(&self, group: &mut Group, depth: Depth) {
        let at = Timestamp::now();
        if group.is_managed()
            && let Some(read) = self.nodegroup(&group.id.cluster, &group.id.name).await.transpose()
        {
            group.nodegroup.record(read, at);
        }
        if let Some(name) = group.asg().map(|asg| asg.name.clone()) {
            group.asg.record(self.asg(&name).await.map(|asg| asg.map(Arc::new)), at);
        }
        self.complete(group, depth, &SharedReads::default()).await;
    }

    /// Fills in the readings that hang on the group's two descriptions.
    pub(in crate::aws) async fn complete(&self, group: &mut Group, depth: Depth, shared: &SharedReads) {
        self.confirm_missing_asg(group).await;
        self.read_launch_settings(group, shared).await;
        let images = self.read_images(group, shared).await;
        group.images.record(images, Timestamp::now());
        let strays = !group.unrequested().is_empty();
        if depth == Depth::Past {
            self.read_past(group).await;
        } else if strays && group.is_updating() {
            read_if(true, &mut group.past.updates, self.updates(&group.id.cluster, &group.id.name)).await;
        }
        let Some(asg) = group.asg.value().cloned().flatten() else { return };
        let detailed = depth >= Depth::Details;
        let needs_facts = needs_instance_facts(group, &asg);
        tokio::join!(
            read_if(detailed || asg.is_short(), &mut group.activities, self.activities(&asg.name)),
            read_if(detailed || needs_facts, &mut group.instance_facts, self.instance_facts(&asg.name)),
            read_if(
                strays || (detailed && group.kind == Kind::SelfManaged),
                &mut group.refreshing,
                self.is_refreshing(&asg.name)
            ),
        );
    }

    /// An ASG made after the listing passed by is not gone, so ask for it by name before saying so.
    async fn confirm_missing_asg(&self, group: &mut Group) {
        let Some(name) = group.nodegroup().and_then(|nodegroup| nodegroup.asg_name.clone()) else { return };
        if group.asg.error().is_none() && group.asg().is_none_or(|asg| asg.name != name) {
            let at = Timestamp::now();
            group.asg.record(self.asg(&name).await.map(|asg| asg.map(Arc::new)), at);
        }
    }

    async fn read_launch_settings(&self, group: &mut Group, shared: &SharedReads) {
        let (at, refs) = (Timestamp::now(), group.template_refs());
        let reads = join_all(refs.iter().map(|it| shared.templates.get(it.clone(), self.template(it)))).await;
        group.templates.retain(|template, _| refs.contains(template));
        for (template, read) in refs.into_iter().zip(reads) {
            group.templates.entry(template).or_default().record(read, at);
        }
        let name = group.asg().and_then(|asg| asg.launch_configuration.clone());
        let read = self.launch_configuration(name.as_deref().unwrap_or_default());
        read_if(name.is_some(), &mut group.launch_configuration, read).await;
    }

    /// An image's architecture never changes, so only new images are asked about.
    async fn read_images(&self, group: &Group, shared: &SharedReads) -> Result<BTreeMap<String, String>, AwsError> {
        let mut architectures = BTreeMap::new();
        for image in group.image_ids() {
            let architecture = match group.images.value().and_then(|known| known.get(image)) {
                Some(known) => Some(known.clone()),
                None => shared.images.get(image.to_owned(), self.architecture_of(group, image)).await?,
            };
            architectures.extend(architecture.map(|architecture| (image.to_owned(), architecture)));
        }
        Ok(architectures)
    }

    async fn architecture_of(&self, group: &Group, image: &str) -> Result<Option<String>, AwsError> {
        let names_it = |reading: &Reading<Template>| {
            reading.value().is_some_and(|it| it.in_use.image_id.as_deref() == Some(image))
        };
        let resolved = match group.templates.iter().find(|(_, reading)| names_it(reading)) {
            Some((template, _)) if image.starts_with("resolve:") => self.aliased_image(template).await?,
            _ => None,
        };
        self.image_architecture(resolved.as_deref().unwrap_or(image)).await
    }

    async fn read_past(&self, group: &mut Group) {
        let (managed, template) = (group.is_managed(), group.template_ref().cloned());
        let versions = async {
            match &template {
                Some(template) => self.template_versions(template).await,
                None => Ok(Vec::new()),
            }
        };
        tokio::join!(
            read_if(managed, &mut group.past.updates, self.updates(&group.id.cluster, &group.id.name)),
            read_if(true, &mut group.past.template_versions, versions),
        );
    }
}

/// Whether the rules need EC2: for a type that Auto Scaling left out, or to tell a fallback from a Spot node.
fn needs_instance_facts(group: &Group, asg: &Asg) -> bool {
    let distribution = group.distribution();
    let first = asg.overrides.first().and_then(|entry| entry.instance_type.as_ref());
    let buys_both = distribution.on_demand_follows_order() && distribution.buys_spot();
    asg.in_service()
        .any(|it| it.instance_type.is_none() || (buys_both && first.is_some() && it.instance_type.as_ref() != first))
}
