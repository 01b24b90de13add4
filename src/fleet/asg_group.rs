//! A group whose nodes an Auto Scaling group launches, as it was read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Activity, AnyOf, Asg, AwsError, CapacityType, Distribution, GroupId, GroupName, HealthIssue, Image, Instance,
    InstanceFacts, InstanceId, InstanceType, Kind, LaunchConfiguration, LaunchFailure, Layer, Node, Nodegroup,
    NodegroupStatus, Purchase, Quota, RECENT, Reading, Revisions, Tags, Template, TemplateRef, TypeList, Zone,
};
use crate::command::Access;

/// What EKS launches when it is given no type.
pub const EKS_DEFAULT_TYPE: &str = "t3.medium";

/// Who configures the ASG.
#[derive(Clone, Debug, PartialEq)]
pub enum Manager {
    Eks(Box<Reading<Nodegroup>>),
    /// The group is self-managed.
    Operator,
}

/// A reading that is made only when it is needed stays pending until then.
#[derive(Clone, Debug, PartialEq)]
pub struct AsgGroup {
    pub id: GroupId,
    /// See [`Group::name`](super::Group::name).
    pub name: GroupName,
    pub access: Arc<Access>,
    pub manager: Manager,
    /// `None` when the ASG was looked for and is not there.
    pub asg: Reading<Option<Arc<Asg>>>,
    /// Those of [`Self::template_refs`].
    pub templates: BTreeMap<TemplateRef, Reading<Template>>,
    pub launch_configuration: Reading<LaunchConfiguration>,
    /// Those of [`Self::image_ids`]. `None` for one that EC2 does not have.
    pub images: Reading<BTreeMap<String, Option<Image>>>,
    /// Newest first. The group's own, read when it is short of capacity or selected.
    pub activities: Reading<Vec<Activity>>,
    /// Newest first. The group's share of the region's last 30 minutes.
    pub recent_activities: Reading<Vec<Activity>>,
    /// Whether an instance refresh is rolling. Read when unrequested types run.
    pub refreshing: Reading<bool>,
    /// Read when the group is selected, or when a rule needs an instance's type, market or age.
    pub instance_facts: Reading<BTreeMap<InstanceId, InstanceFacts>>,
    pub revisions: Revisions,
}

impl AsgGroup {
    pub fn new(id: GroupId, access: Arc<Access>) -> Self {
        Self {
            name: id.bare_name(),
            manager: match id.kind {
                Kind::Managed => Manager::Eks(Box::default()),
                Kind::SelfManaged | Kind::Karpenter | Kind::AutoMode => Manager::Operator,
            },
            id,
            access,
            asg: Reading::default(),
            templates: BTreeMap::new(),
            launch_configuration: Reading::default(),
            images: Reading::default(),
            activities: Reading::default(),
            recent_activities: Reading::default(),
            refreshing: Reading::default(),
            instance_facts: Reading::default(),
            revisions: Revisions::default(),
        }
    }

    /// EKS's description. `None` for a self-managed group, and until it has been read.
    pub fn nodegroup(&self) -> Option<&Nodegroup> {
        self.nodegroup_reading()?.value()
    }

    /// `None` for a self-managed group.
    pub fn nodegroup_reading(&self) -> Option<&Reading<Nodegroup>> {
        match &self.manager {
            Manager::Eks(reading) => Some(reading),
            Manager::Operator => None,
        }
    }

    pub fn status(&self) -> Option<&NodegroupStatus> {
        Some(&self.nodegroup()?.status)
    }

    pub fn is_updating(&self) -> bool {
        self.status() == Some(&NodegroupStatus::Updating)
    }

    pub fn is_deleting(&self) -> bool {
        self.status() == Some(&NodegroupStatus::Deleting)
    }

    pub fn asg(&self) -> Option<&Asg> {
        self.asg.value()?.as_deref()
    }

    /// A managed group's own tags, which do not reach its ASG; otherwise the ASG's.
    pub fn tags(&self) -> Option<&Tags> {
        match self.manager {
            Manager::Eks(_) => self.nodegroup().map(|nodegroup| &nodegroup.tags),
            Manager::Operator => self.asg().map(|asg| &asg.tags),
        }
    }

    pub fn zones(&self) -> &[Zone] {
        self.asg().map_or(&[], |asg| &asg.zones)
    }

    /// The template that the operator maintains: the node group's, or a self-managed ASG's.
    pub fn template_ref(&self) -> Option<&TemplateRef> {
        match self.manager {
            Manager::Eks(_) => self.nodegroup()?.template.as_ref(),
            Manager::Operator => self.asg()?.template.as_ref(),
        }
    }

    pub fn template(&self) -> Option<&Template> {
        self.templates.get(self.template_ref()?)?.value()
    }

    /// The templates worth reading. EKS's copy is one only when no override names the type.
    pub fn template_refs(&self) -> Vec<TemplateRef> {
        let mut refs: Vec<TemplateRef> = self.template_ref().into_iter().cloned().collect();
        if let Some(asg) = self.asg() {
            if asg.overrides.is_empty() {
                refs.extend(asg.template.clone());
            }
            refs.extend(asg.overrides.iter().filter_map(|entry| entry.template.clone()));
        }
        refs.sort();
        refs.dedup();
        refs
    }

    /// Whether a layer takes its type from this template, for want of a list.
    pub fn takes_type_from(&self, template: &TemplateRef) -> bool {
        self.nodegroup().is_some_and(|it| it.instance_types.is_empty() && it.template.as_ref() == Some(template))
            || self.asg().is_some_and(|asg| asg.overrides.is_empty() && asg.template.as_ref() == Some(template))
    }

    pub fn requested(&self) -> Layer {
        let nodegroup = match &self.manager {
            Manager::Eks(nodegroup) => nodegroup,
            Manager::Operator => return self.effective(),
        };
        let default = || Layer::one(InstanceType::new(EKS_DEFAULT_TYPE));
        Layer::from_reading(Some(nodegroup), |nodegroup| match &nodegroup.template {
            _ if !nodegroup.instance_types.is_empty() => Layer::Types(nodegroup.instance_types.clone()),
            Some(template) => match self.template_layer(template) {
                Layer::Absent => default(),
                layer => layer,
            },
            None => default(),
        })
    }

    pub fn effective(&self) -> Layer {
        Layer::from_reading(Some(&self.asg), |asg| {
            let Some(asg) = asg else { return Layer::Absent };
            let types = asg.override_types();
            match &asg.template {
                _ if !asg.attributes.is_empty() => Layer::Attributes(AnyOf(asg.attributes.clone())),
                _ if !types.is_empty() => Layer::Types(types),
                Some(template) => self.template_layer(template),
                None if asg.launch_configuration.is_some() => {
                    Layer::from_reading(Some(&self.launch_configuration), |it| Layer::one(it.instance_type.clone()))
                }
                None => Layer::Absent,
            }
        })
    }

    fn template_layer(&self, template: &TemplateRef) -> Layer {
        Layer::from_reading(self.templates.get(template), |template| {
            match (&template.in_use.instance_type, &template.in_use.attributes) {
                (Some(instance_type), _) => Layer::one(instance_type.clone()),
                (None, Some(attributes)) => Layer::Attributes(AnyOf(vec![attributes.clone()])),
                (None, None) => Layer::Absent,
            }
        })
    }

    /// An instance's type. Auto Scaling may leave it out, and then EC2 is asked.
    pub fn type_of<'a>(&'a self, instance: &'a Instance) -> Option<&'a InstanceType> {
        let from_ec2 = || self.instance_facts.value()?.get(&instance.id)?.instance_type.as_ref();
        instance.instance_type.as_ref().or_else(from_ec2)
    }

    pub fn nodes(&self) -> Reading<Arc<[Node]>> {
        let purchase = self.purchase();
        let node = |instance: &Instance| {
            let facts = self.instance_facts.value().and_then(|facts| facts.get(&instance.id));
            Node {
                id: instance.id.clone(),
                instance_type: self.type_of(instance).cloned(),
                zone: instance.zone.clone(),
                state: instance.state.clone(),
                healthy: instance.healthy,
                spot: match (facts, purchase) {
                    (Some(facts), _) => Some(facts.spot),
                    (None, Purchase::Both) => None,
                    (None, only) => Some(only == Purchase::Spot),
                },
                launched_at: facts.and_then(|facts| facts.launched_at),
            }
        };
        self.asg.map(|asg| asg.iter().flat_map(|asg| &asg.instances).map(node).collect())
    }

    /// The `InService` instances whose type is known and is not in `list`.
    pub fn unlisted<'a>(&'a self, list: &'a TypeList) -> impl Iterator<Item = &'a Instance> {
        let in_service = self.asg().into_iter().flat_map(Asg::in_service);
        in_service.filter(|instance| self.type_of(instance).is_some_and(|instance_type| !list.contains(instance_type)))
    }

    pub fn has_untyped_instances(&self) -> bool {
        self.asg().is_some_and(|asg| asg.in_service().any(|instance| self.type_of(instance).is_none()))
    }

    /// The list that launches follow, or failing that the one that was asked for.
    pub fn listed(&self) -> Option<TypeList> {
        self.effective().types().cloned().or_else(|| self.requested().types().cloned())
    }

    /// How the group buys capacity, also when it has no mixed policy to say so.
    pub fn distribution(&self) -> Distribution {
        if let Some(distribution) = self.asg().and_then(|asg| asg.distribution.clone()) {
            return distribution;
        }
        let spot = self.nodegroup().is_some_and(|nodegroup| nodegroup.capacity_type == CapacityType::Spot)
            || self.template().is_some_and(|template| template.in_use.spot)
            || self.launch_configuration.value().is_some_and(|configuration| configuration.spot);
        Distribution { on_demand_percent: if spot { 0 } else { 100 }, ..Distribution::default() }
    }

    /// Whether launches follow the list's order.
    pub fn follows_order(&self) -> bool {
        self.distribution().follows_order()
    }

    pub fn purchase(&self) -> Purchase {
        let distribution = self.distribution();
        match (distribution.buys_on_demand(), distribution.buys_spot()) {
            (true, true) => Purchase::Both,
            (true, false) => Purchase::OnDemand,
            (false, _) => Purchase::Spot,
        }
    }

    /// The vCPU quotas that the group's launches of these types count against.
    pub fn quotas(&self, list: &TypeList) -> BTreeSet<Quota> {
        let markets: &[bool] = match self.purchase() {
            Purchase::OnDemand => &[false],
            Purchase::Spot => &[true],
            Purchase::Both => &[false, true],
        };
        list.iter().flat_map(|it| markets.iter().filter_map(|spot| Quota::of(it, *spot))).collect()
    }

    /// Whether it is a managed group that EKS cannot repair, so that only a new group will do.
    pub fn needs_replacing(&self) -> bool {
        let Some(nodegroup) = self.nodegroup() else { return false };
        match nodegroup.status {
            NodegroupStatus::CreateFailed => true,
            NodegroupStatus::Active | NodegroupStatus::Degraded => {
                self.asg.value() == Some(&None) || nodegroup.issues.iter().any(HealthIssue::is_beyond_repair)
            }
            _ => false,
        }
    }

    /// Newest first: the fresher of the group's own activities and its share of the region's.
    pub fn known_activities(&self) -> Vec<&Activity> {
        let mut all: Vec<&Activity> = self.recent_activities.value().into_iter().flatten().collect();
        let own = self.activities.value().map_or(&[][..], Vec::as_slice);
        if self.activities.read_at() >= self.recent_activities.read_at() {
            all = own.iter().collect();
        } else {
            let oldest = all.last().map(|activity| activity.started_at);
            all.extend(own.iter().filter(|activity| oldest.is_none_or(|oldest| activity.started_at < oldest)));
        }
        all
    }

    /// Whether the region's recent activities have the group's latest launch, so that its own need not be read.
    pub fn has_recent_launch(&self) -> bool {
        let recent = &self.recent_activities;
        recent.error().is_none() && recent.value().is_some_and(|all| all.iter().any(Activity::is_launch))
    }

    /// Whether a launch since then names no instance, so that only EC2 can tell which instances are new.
    pub fn has_unnamed_launch(&self, since: Timestamp) -> bool {
        let is_unnamed = |it: &Activity| it.is_launch() && !it.failed() && it.instance().is_none();
        self.known_activities().into_iter().any(|it| it.started_at > since && is_unnamed(it))
    }

    /// The latest launch, if it failed and the group is below its desired capacity.
    pub fn failing_launch(&self) -> Option<&Activity> {
        if !self.asg()?.is_short() {
            return None;
        }
        let latest = self.known_activities().into_iter().find(|activity| activity.is_launch())?;
        if latest.failed() { Some(latest) } else { None }
    }

    /// The latest launch that has ended, if it failed a short while ago.
    pub fn recently_failed_launch(&self, now: Timestamp) -> Option<&Activity> {
        let ended = self.known_activities().into_iter().find(|it| it.is_launch() && (it.failed() || it.succeeded()))?;
        if ended.failed() && now.duration_since(ended.started_at) <= RECENT { Some(ended) } else { None }
    }

    /// The causes of the failed launches that Auto Scaling or EKS reports now.
    pub fn launch_failures(&self, now: Timestamp) -> impl Iterator<Item = LaunchFailure> {
        let launch = self.failing_launch().or_else(|| self.recently_failed_launch(now));
        let issues = self.nodegroup().into_iter().flat_map(|nodegroup| &nodegroup.issues);
        let causes =
            launch.and_then(Activity::failure).into_iter().chain(issues.filter_map(HealthIssue::launch_failure));
        causes.map(|cause| cause.for_purchase(self.purchase()))
    }

    /// Whether EKS has withdrawn the release of its image that the group is pinned to.
    pub fn has_withdrawn_image(&self) -> bool {
        let Some(nodegroup) = self.nodegroup() else { return false };
        let of_issues = nodegroup.issues.iter().filter_map(HealthIssue::launch_failure);
        let mut causes = of_issues.chain(self.failing_launch().and_then(Activity::failure));
        !self.has_custom_image() && causes.any(|cause| cause == LaunchFailure::Image)
    }

    /// Whether EKS would take an update of its version.
    pub fn can_update_image(&self) -> bool {
        let mut issues = self.nodegroup().into_iter().flat_map(|nodegroup| &nodegroup.issues);
        !self.needs_replacing() && !issues.any(|issue| issue.code == "AmiIdNotFound")
    }

    /// The latest failures of the reads that are made for this group alone.
    pub fn own_errors(&self) -> impl Iterator<Item = &AwsError> {
        let errors = [
            self.nodegroup_reading().and_then(Reading::error),
            self.launch_configuration.error(),
            self.images.error(),
            self.activities.error(),
            self.refreshing.error(),
            self.instance_facts.error(),
        ];
        errors.into_iter().chain(self.templates.values().map(Reading::error)).flatten()
    }

    /// When the oldest of the layers was read.
    pub fn read_at(&self) -> Option<Timestamp> {
        let templates = self.templates.values().map(Reading::read_at);
        [self.nodegroup_reading().and_then(Reading::read_at), self.asg.read_at()]
            .into_iter()
            .chain(templates)
            .flatten()
            .min()
    }
}
