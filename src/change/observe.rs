//! The fresh read before each step.

use std::sync::Arc;

use futures::future::join4;
use jiff::Timestamp;

use super::record::{Event, Step, Work};
use super::{Entry, Executor};
use crate::aws::Aws;
use crate::fleet::{AwsError, Cause, Group, GroupId, GroupName, Kind, Layer, Reading, TemplateVersion, Update};
use crate::k8s::{self, ClusterView, Kube, KubeError};

/// What a route decides on, besides the journal.
#[derive(Debug, Default)]
pub struct Seen {
    /// The group that the change is about. `None` when it does not exist.
    pub group: Option<Group>,
    /// The group with a replacement's new name.
    pub new: Option<Group>,
    /// The id of another change that is replacing the same group. Read when a resume has yet to create.
    pub rival: Option<String>,
    /// Read while a template version may have been made whose number is not known.
    pub versions: Vec<TemplateVersion>,
    /// The change's EKS update.
    pub update: Option<Result<Update, AwsError>>,
    /// Read once there are nodes to look at.
    pub cluster: Option<Result<ClusterView, KubeError>>,
    /// Whether Kubernetes has answered at any time in this run.
    pub cluster_answered: bool,
    /// Whether a Service has a load balancer that may send traffic to any node.
    pub balanced_services: bool,
    /// This run's latest drain step, and whether any step since the last `Drained` had something to do.
    pub drain: Option<k8s::Progress>,
    pub drain_worked: bool,
}

impl Seen {
    pub fn view(&self) -> Option<&ClusterView> {
        self.cluster.as_ref()?.as_ref().ok()
    }
}

/// Boxed, like the other large futures here: nested by value they overflow a thread's stack in a debug build.
pub async fn read_group(aws: &Aws, id: &GroupId) -> Result<Option<Group>, AwsError> {
    Box::pin(aws.read_group(&GroupName { cluster: id.cluster.clone(), name: id.name.clone() })).await
}

/// All that a plan rests on. A layer that cannot be read must not pass for one that has changed.
async fn read_whole(aws: &Aws, entry: &Entry) -> Result<Option<Group>, AwsError> {
    let Some(group) = read_group(aws, &entry.intent.group).await? else { return Ok(None) };
    let template_error = group.template_ref().and_then(|template| group.templates.get(template)?.error());
    let error = match (&entry.intent.work, group.effective()) {
        (Work::Asg { .. } | Work::Roll { .. }, Layer::Unreadable(error)) => Some(error),
        (Work::Asg { .. } | Work::Roll { .. }, _) => None,
        _ => template_error.cloned(),
    };
    error.or_else(|| group.asg.error().cloned()).map_or(Ok(Some(group)), Err)
}

/// A managed group's two descriptions, which is all that a long wait needs to poll.
async fn read_lightly(aws: &Aws, id: &GroupId, may_delete: bool) -> Result<Option<Group>, AwsError> {
    let at = Timestamp::now();
    let Some(nodegroup) = aws.nodegroup(&id.cluster, &id.name).await? else { return Ok(None) };
    let mut group = Group::new(id.clone(), Kind::Managed);
    let asg = match &nodegroup.asg_name {
        Some(name) => aws.asg(name).await?,
        // EKS may not name the ASG of a group that it is still creating, and that must not pass for an empty group.
        None if may_delete => {
            aws.all_asgs().await?.into_iter().find(|it| it.managed_by() == Some((&id.cluster, &id.name)))
        }
        None => None,
    };
    if let Some(asg) = asg.as_ref().filter(|asg| asg.is_short()) {
        group.activities.record(aws.activities(&asg.name).await, at);
    }
    group.nodegroup = Reading::of(nodegroup, at);
    group.asg = Reading::of(asg.map(Arc::new), at);
    Ok(Some(group))
}

impl Executor {
    pub(super) async fn connect_to_cluster(&self, cluster: &str) -> Result<Kube, KubeError> {
        Box::pin(Kube::connect(&self.aws, cluster, self.kube_context.as_deref())).await
    }

    /// Brings `seen` up to date, or leaves it as it was.
    pub(super) async fn observe(
        &self,
        entry: &Entry,
        seen: &mut Seen,
        kube: &mut Option<Kube>,
    ) -> Result<(), AwsError> {
        let (aws, id) = (&self.aws, &entry.intent.group);
        let under_way = entry.has(&Event::Created) || entry.accepted(Step::CreateGroup) || entry.update_id().is_some();
        let group = async { if under_way { read_lightly(aws, id, true).await } else { read_whole(aws, entry).await } };
        let new = async {
            match entry.successor() {
                Some(new) => read_lightly(aws, &new, entry.is_aborting()).await,
                None => Ok(None),
            }
        };
        let (group, new, versions, update) =
            Box::pin(join4(group, new, self.lost_versions(entry), self.update(entry))).await;
        (seen.group, seen.new, seen.versions, seen.update) = (group?, new?, versions?, update);
        seen.rival = if under_way { None } else { Box::pin(self.rival(entry, seen)).await? };

        let creating = seen.new.as_ref().and_then(Group::nodegroup).is_none_or(|new| new.status == "CREATING");
        let old_is_there = seen.group.as_ref().and_then(Group::nodegroup).is_some_and(|old| old.status != "DELETING");
        let wanted = match entry.intent.work {
            Work::Replace(_) if entry.is_aborting() => seen.new.is_some() || entry.has(&Event::Created),
            Work::Replace(_) => !creating && old_is_there,
            Work::Roll { .. } => true,
            _ => false,
        };
        // Last, so that it is the freshest thing that a deletion rests on.
        seen.cluster = if wanted { Some(self.view(&id.cluster, kube, seen).await) } else { None };
        seen.cluster_answered |= seen.view().is_some();
        Ok(())
    }

    async fn view(&self, cluster: &str, kube: &mut Option<Kube>, seen: &mut Seen) -> Result<ClusterView, KubeError> {
        let kube = match kube {
            Some(kube) => kube,
            None => {
                let kube = kube.insert(self.connect_to_cluster(cluster).await?);
                seen.balanced_services = kube.has_load_balancers().await;
                kube
            }
        };
        Box::pin(kube.view()).await
    }

    /// The first run has just passed the `busy` check, but a resume may come days later.
    async fn rival(&self, entry: &Entry, seen: &Seen) -> Result<Option<String>, AwsError> {
        let resumed = entry.events().filter(|event| matches!(event, Event::Run { .. })).count() > 1;
        let creates = resumed && entry.replacement().is_some() && !entry.is_aborting();
        let Some(group) = seen.group.as_ref().filter(|_| creates) else { return Ok(None) };
        let (_, tagged, unread) = self.read_siblings(group).await;
        let rival = tagged.into_iter().find(|other| other.intent.id != entry.intent.id && other.concerns(&group.id));
        match unread.filter(|error| rival.is_none() && error.cause != Cause::Denied) {
            Some(error) => Err(error),
            None => Ok(rival.map(|other| other.intent.id)),
        }
    }

    async fn lost_versions(&self, entry: &Entry) -> Result<Vec<TemplateVersion>, AwsError> {
        match &entry.intent.basis.template {
            Some(template) if entry.sent(Step::CreateVersion) && entry.template_version().is_none() => {
                self.aws.template_versions(template).await
            }
            _ => Ok(Vec::new()),
        }
    }

    /// By its id; or, when the reply with the id was lost, the version update that is rolling.
    async fn update(&self, entry: &Entry) -> Option<Result<Update, AwsError>> {
        let GroupId { cluster, name, .. } = &entry.intent.group;
        match entry.update_id() {
            Some(id) => Some(self.aws.update(cluster, name, id).await),
            None if entry.sent(Step::StartUpdate) => {
                let rolling = |update: &Update| update.kind == "VersionUpdate" && update.status == "InProgress";
                self.aws.updates(cluster, name).await.map(|all| all.into_iter().find(rolling)).transpose()
            }
            None => None,
        }
    }
}
