//! What a group launches each type with: its image, and the settings that not every type can take.

use std::collections::BTreeSet;

use super::{AsgGroup, AwsError, CapacityType, Image, InstanceType, Nodegroup, Override, Template, TemplateRef};

/// The parts of a launch template or configuration that tie it to certain types.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchSettings {
    pub ebs_optimized: bool,
    pub cores: Option<u32>,
    pub threads_per_core: Option<u32>,
    pub sev_snp: bool,
    pub enclaves: bool,
    pub hibernation: bool,
    pub efa_interfaces: u32,
    /// How many network cards the interfaces need.
    pub network_cards: u32,
    /// The id of the reservation that every launch must use.
    pub reservation: Option<String>,
    pub capacity_block: bool,
    /// Dollars an hour.
    pub spot_max_price: Option<f64>,
}

impl AsgGroup {
    fn override_for(&self, instance_type: &InstanceType) -> Option<&Override> {
        self.asg()?.overrides.iter().find(|entry| entry.instance_type.as_ref() == Some(instance_type))
    }

    /// The type's own template, else the group's.
    fn template_ref_for(&self, instance_type: &InstanceType) -> Option<&TemplateRef> {
        self.override_for(instance_type).and_then(|entry| entry.template.as_ref()).or(self.template_ref())
    }

    /// `None` where EKS supplies them all, or they have not been read.
    pub fn settings_for(&self, instance_type: &InstanceType) -> Option<&LaunchSettings> {
        match self.template_ref_for(instance_type) {
            Some(template) => Some(&self.templates.get(template)?.value()?.in_use.settings),
            None => Some(&self.launch_configuration.value()?.settings),
        }
    }

    /// Why [`Self::settings_for`] could not be read.
    pub fn settings_error_for(&self, instance_type: &InstanceType) -> Option<&AwsError> {
        match self.template_ref_for(instance_type) {
            Some(template) => self.templates.get(template)?.error(),
            None => self.launch_configuration.error(),
        }
    }

    /// The most that the group pays for a Spot instance of the type. A mixed policy's cap is for each unit of weight.
    pub fn spot_cap_for(&self, instance_type: &InstanceType) -> Option<f64> {
        let asg = self.asg()?;
        let Some(cap) = asg.spot_max_price else { return self.settings_for(instance_type)?.spot_max_price };
        match self.override_for(instance_type) {
            Some(entry) => Some(cap * f64::from(entry.weight.unwrap_or(1))),
            // The weight of a type that is yet to be added is not known.
            None if asg.is_weighted() => None,
            None => Some(cap),
        }
    }

    /// The id of the one reservation that the group launches into. The ASG's choice outranks its template's.
    pub fn targeted_reservation(&self) -> Option<&str> {
        let of_asg = self.asg().and_then(|asg| asg.only_reservation.as_deref());
        of_asg.or_else(|| self.template()?.in_use.settings.reservation.as_deref())
    }

    /// The same for one type, which may have a template of its own.
    pub fn reservation_for(&self, instance_type: &InstanceType) -> Option<&str> {
        let of_asg = self.asg().and_then(|asg| asg.only_reservation.as_deref());
        of_asg.or_else(|| self.settings_for(instance_type)?.reservation.as_deref())
    }

    pub fn uses_capacity_block(&self) -> bool {
        self.nodegroup().is_some_and(|nodegroup| nodegroup.capacity_type == CapacityType::CapacityBlock)
            || self.template().is_some_and(|template| template.in_use.settings.capacity_block)
    }

    /// Whether the image is the user's own. EKS then refuses a version or an AMI type, and sets no pod limit.
    pub fn has_custom_image(&self) -> bool {
        self.nodegroup().is_some_and(Nodegroup::has_custom_image)
            || self.template().is_some_and(|template| template.in_use.image_id.is_some())
    }

    /// The image that `instance_type` would boot: its override's, else the group's. `None` for EKS's own images.
    pub fn image_for(&self, instance_type: &InstanceType) -> Option<&str> {
        if let Some(image) = self.override_for(instance_type).and_then(|entry| entry.image_id.as_deref()) {
            return Some(image);
        }
        match self.template_ref_for(instance_type) {
            Some(template) => self.templates.get(template)?.value()?.in_use.image_id.as_deref(),
            None => self.launch_configuration.value()?.image_id.as_deref(),
        }
    }

    /// What EC2 says of [`Self::image_for`].
    pub fn described_image_for(&self, instance_type: &InstanceType) -> Option<&Image> {
        self.images.value()?.get(self.image_for(instance_type)?)?.as_ref()
    }

    /// What EC2 says of the image that the group's own template or launch configuration names.
    pub fn described_image(&self) -> Option<&Image> {
        let id = match self.template() {
            Some(Template { in_use, .. }) => &in_use.image_id,
            None => &self.launch_configuration.value()?.image_id,
        };
        self.images.value()?.get(id.as_ref()?)?.as_ref()
    }

    /// Those of [`Self::image_ids`] that EC2 does not have. An alias that could not be resolved is not one.
    pub fn missing_images(&self) -> Vec<&str> {
        let is_missing = |id: &&str| self.images.value().and_then(|images| images.get(*id)) == Some(&None);
        self.image_ids().into_iter().filter(|id| id.starts_with("ami-") && is_missing(id)).collect()
    }

    /// The name or `amiType` of the image that `instance_type` would boot, in capitals, if it is EKS's own for Linux.
    pub fn eks_image_for(&self, instance_type: &InstanceType) -> Option<String> {
        let name = match self.image_for(instance_type) {
            Some(_) => &self.described_image_for(instance_type).filter(|image| image.is_eks_linux())?.name,
            None => self.nodegroup().filter(|it| !it.runs_windows())?.ami_type.as_ref()?,
        };
        Some(name.to_uppercase())
    }

    /// Every image that the group's templates, overrides and launch configuration name.
    pub fn image_ids(&self) -> BTreeSet<&str> {
        // The image in EKS's copy of a template is already described by `amiType`.
        let eks_copy = self.asg().and_then(|asg| asg.template.as_ref()).filter(|it| Some(*it) != self.template_ref());
        let templates = self.templates.iter().filter(|(it, _)| Some(*it) != eks_copy).filter_map(|(_, it)| it.value());
        (templates.map(|template| &template.in_use.image_id))
            .chain(self.asg().into_iter().flat_map(|asg| &asg.overrides).map(|entry| &entry.image_id))
            .chain(self.launch_configuration.value().map(|configuration| &configuration.image_id))
            .filter_map(Option::as_deref)
            .collect()
    }

    /// The architecture of the image that `instance_type` would boot, where it is known.
    pub fn architecture_for(&self, instance_type: &InstanceType) -> Option<&str> {
        match self.image_for(instance_type) {
            Some(_) => Some(&self.described_image_for(instance_type)?.architecture),
            None => self.nodegroup()?.architecture(),
        }
    }

    pub fn runs_windows(&self) -> bool {
        self.nodegroup().is_some_and(Nodegroup::runs_windows) || self.described_image().is_some_and(|it| it.windows)
    }
}
