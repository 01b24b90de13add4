//! What EC2's facts say against a type or a list. Findings, a plan's checks and suggestions share these answers.

use crate::fleet::{AsgGroup, AwsError, Catalogue, InstanceType, LaunchSettings, Lookup, Purchase, TypeList, TypeSpec};
use crate::text;

/// How a type suits the image that it would boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFit<'a> {
    Fits,
    /// With the image's architecture.
    OtherArchitecture(&'a str),
    /// The image is one of EKS's, and has no drivers for the type's device: `an NVIDIA GPU`.
    NoDrivers(&'static str),
    /// The image is one of EKS's for accelerators, and the type has none.
    NoAccelerator,
    /// The image's architecture is not known.
    Unknown,
}

pub fn image_fit<'a>(group: &'a AsgGroup, instance_type: &InstanceType, spec: &TypeSpec) -> ImageFit<'a> {
    match group.architecture_for(instance_type) {
        None => return ImageFit::Unknown,
        Some(architecture) if !spec.runs(architecture) => return ImageFit::OtherArchitecture(architecture),
        Some(_) => {}
    }
    // Only EKS's own Linux images are known to have or lack a driver.
    let Some(ami) = group.eks_image_for(instance_type) else { return ImageFit::Fits };
    let for_nvidia = ami.contains("NVIDIA") || ami.contains("GPU");
    let for_neuron = ami.contains("NEURON") || ami.contains("GPU");
    // Bottlerocket has no Neuron variant, because its standard one has the driver.
    let has_neuron_driver = for_neuron || (ami.starts_with("BOTTLEROCKET") && !for_nvidia);
    if spec.has_nvidia_gpu && !for_nvidia {
        ImageFit::NoDrivers("an NVIDIA GPU")
    } else if spec.gpus > 0 && !spec.has_nvidia_gpu {
        ImageFit::NoDrivers("a GPU that is not NVIDIA's")
    } else if spec.neuron_devices > 0 && !has_neuron_driver {
        ImageFit::NoDrivers("a Neuron device")
    } else if spec.accelerators.is_empty() && (for_nvidia || for_neuron) {
        ImageFit::NoAccelerator
    } else {
        ImageFit::Fits
    }
}

/// Why a type cannot launch in a group.
pub struct Conflict {
    /// A sentence that begins with the type, without its full stop.
    pub why: String,
    /// How the group could take the type, if it could: `turn off EBS optimisation`.
    pub remedy: Option<&'static str>,
}

/// The first thing about the group that the type cannot take. See [`conflict_unread`] for what was not looked at.
pub fn conflict(
    group: &AsgGroup,
    instance_type: &InstanceType,
    spec: &TypeSpec,
    catalogue: &Catalogue,
) -> Option<Conflict> {
    let settings = group.settings_for(instance_type);
    let (why, remedy) = if let Some(found) = reservation_conflict(group, instance_type, catalogue) {
        (found, Some("name another reservation"))
    } else if !spec.supports_spot && group.purchase() == Purchase::Spot {
        ("is not sold as Spot".to_owned(), None)
    } else if let Some((why, remedy)) = settings.and_then(|settings| settings_conflict(settings, spec)) {
        (why, Some(remedy))
    } else if spec.xen && catalogue.is_ipv6(&group.id.cluster) {
        ("runs on Xen, and an IPv6 cluster needs Nitro".to_owned(), None)
    } else if spec.requires_ena && group.described_image_for(instance_type).is_some_and(|image| image.lacks_ena) {
        ("needs ENA, which the group's image lacks".to_owned(), Some("name an image with ENA"))
    } else {
        (spot_conflict(group, instance_type, catalogue)?, Some("raise or remove the maximum Spot price"))
    };
    Some(Conflict { why: format!("{instance_type} {why}"), remedy })
}

/// Whether a plan would refuse the type for a new group like this one.
pub fn is_ruled_out(group: &AsgGroup, instance_type: &InstanceType, catalogue: &Catalogue) -> bool {
    let spec = match catalogue.specs.lookup(instance_type) {
        Lookup::Found(spec) => spec,
        Lookup::Absent => return true,
        Lookup::Unread(_) => return false,
    };
    matches!(image_fit(group, instance_type, spec), ImageFit::OtherArchitecture(_))
        || conflict(group, instance_type, spec, catalogue).is_some()
        || catalogue.zones_lacking(instance_type, group.zones()).is_some_and(|lacking| !lacking.is_empty())
}

/// The failed read that could hide a conflict of this type.
pub fn conflict_unread<'a>(
    group: &'a AsgGroup,
    instance_type: &InstanceType,
    spec: &TypeSpec,
    catalogue: &'a Catalogue,
) -> Option<&'a AwsError> {
    let mut errors = Vec::from_iter(group.settings_error_for(instance_type));
    if spec.xen {
        errors.extend(catalogue.control_planes.get(&group.id.cluster).and_then(|it| it.error()));
    }
    if group.reservation_for(instance_type).is_some() {
        errors.extend(catalogue.reservations.error());
    }
    if group.purchase() == Purchase::Spot && group.spot_cap_for(instance_type).is_some() {
        errors.extend(catalogue.spot_prices.error());
    }
    errors.first().copied()
}

fn reservation_conflict(group: &AsgGroup, instance_type: &InstanceType, catalogue: &Catalogue) -> Option<String> {
    let id = group.reservation_for(instance_type)?;
    let (name, reserved) = match catalogue.reservation(id) {
        Some(reservation) if reservation.has_ended() => {
            return Some(format!("cannot use the group's {reservation}, which is {}", reservation.state));
        }
        Some(reservation) if !group.zones().is_empty() && !group.zones().contains(&reservation.zone) => {
            let zone = &reservation.zone;
            return Some(format!("cannot use the group's {reservation}, which is in {zone}, where it has no subnet"));
        }
        Some(reservation) => (reservation.to_string(), &reservation.instance_type),
        // A Capacity Block's template always names its type.
        None if group.uses_capacity_block() => {
            (format!("Capacity Block {id}"), group.template()?.in_use.instance_type.as_ref()?)
        }
        None if catalogue.reservations.value().is_some() => {
            return Some(format!("cannot use the group's reservation {id}, which this account does not have"));
        }
        None => return None,
    };
    if reserved == instance_type {
        None
    } else {
        Some(format!("cannot use the group's {name}, which is for {reserved}"))
    }
}

fn settings_conflict(settings: &LaunchSettings, spec: &TypeSpec) -> Option<(String, &'static str)> {
    for (is_on, is_lacking, feature, remedy) in [
        (settings.ebs_optimized, spec.lacks_ebs_optimization, "EBS optimisation", "turn off EBS optimisation"),
        (settings.sev_snp, !spec.has_sev_snp, "AMD SEV-SNP", "turn that off in the CPU options"),
        (settings.enclaves, spec.lacks_enclaves, "Nitro Enclaves", "turn off enclaves"),
        (settings.hibernation, spec.lacks_hibernation, "hibernation", "turn off hibernation"),
    ] {
        if is_on && is_lacking {
            return Some((format!("has no {feature}, which the group turns on"), remedy));
        }
    }
    for (what, asked, valid) in [
        ("core count", settings.cores, &spec.valid_cores),
        ("threads per core", settings.threads_per_core, &spec.valid_threads_per_core),
    ] {
        if let Some(asked) = asked
            && !valid.contains(&asked)
        {
            let takes = if valid.is_empty() { "none".to_owned() } else { text::join(valid, ", ") };
            let why =
                format!("cannot take the group's CPU options: they set the {what} to {asked}, and it takes {takes}");
            return Some((why, "change the CPU options"));
        }
    }
    for (what, asked, most) in [
        ("EFA interface", settings.efa_interfaces, spec.efa_interfaces),
        ("network card", settings.network_cards, spec.network_cards.max(1)),
    ] {
        if asked > most {
            let why = format!("has {}, and the group asks for {asked}", text::count(most as usize, what));
            return Some((why, "change the network interfaces"));
        }
    }
    None
}

/// A group that also buys On-Demand can still launch the type.
fn spot_conflict(group: &AsgGroup, instance_type: &InstanceType, catalogue: &Catalogue) -> Option<String> {
    let cap = group.spot_cap_for(instance_type)?;
    let by_zone = catalogue.spot_prices.value()?.get(instance_type)?;
    let lowest = group.zones().iter().filter_map(|zone| by_zone.get(zone).copied()).min_by(f64::total_cmp)?;
    if group.purchase() != Purchase::Spot || lowest <= cap {
        return None;
    }
    Some(format!("costs at least ${lowest:.4} an hour as Spot, over the group's maximum price of ${cap:.4}"))
}

/// The vCPUs that a node of the type has in this group, whose CPU options may leave it fewer than the type's.
pub fn vcpus(group: &AsgGroup, instance_type: &InstanceType, spec: &TypeSpec) -> u32 {
    let Some(settings) = group.settings_for(instance_type) else { return spec.vcpus };
    let own_threads = spec.valid_threads_per_core.iter().copied().max().unwrap_or(1).max(1);
    let cores = settings.cores.unwrap_or(spec.vcpus / own_threads);
    cores.saturating_mul(settings.threads_per_core.unwrap_or(own_threads)).min(spec.vcpus)
}

/// A type with what EC2 says of it.
pub type Described<'a> = (&'a InstanceType, &'a TypeSpec);

/// Those of `list` that EC2 has described.
pub fn described<'a>(list: &'a TypeList, catalogue: &'a Catalogue) -> Vec<Described<'a>> {
    list.iter().filter_map(|instance_type| Some((instance_type, catalogue.specs.get(instance_type)?))).collect()
}

/// Each type that Cluster Autoscaler could not take for one of those that are like the first, and that other type.
pub fn mixed_sizes<'a>(types: &[Described<'a>]) -> Vec<(Described<'a>, Described<'a>)> {
    let (mut alike, mut mixed): (Vec<Described>, _) = (Vec::new(), Vec::new());
    for &(instance_type, spec) in types {
        let differs = |(_, other): &&Described| !other.same_shape(spec) || !spec.same_shape(other);
        match alike.iter().find(differs) {
            Some(&other) => mixed.push(((instance_type, spec), other)),
            None => alike.push((instance_type, spec)),
        }
    }
    mixed
}

/// How many pods one node of the type can run in this group, with the VPC CNI's defaults.
pub fn max_pods(group: &AsgGroup, spec: &TypeSpec, catalogue: &Catalogue) -> Option<u32> {
    if group.runs_windows() {
        // Windows uses one interface, and one of its addresses is the node's.
        spec.addresses_per_interface.checked_sub(1)
    } else if catalogue.is_ipv6(&group.id.cluster) {
        Some(spec.pod_ceiling())
    } else {
        spec.max_pods()
    }
}

/// Whether EKS gives every node the lowest pod limit that the listed types' addresses allow.
pub fn eks_sets_pod_limit(group: &AsgGroup, catalogue: &Catalogue) -> bool {
    group.nodegroup().is_some()
        && !(group.runs_windows() || group.has_custom_image() || catalogue.is_ipv6(&group.id.cluster))
}

/// The pod limit that a list comes to, where EKS sets it.
pub struct PodLimit<'a> {
    pub pods: u32,
    /// The type that sets it.
    pub lowest: &'a InstanceType,
    /// The first type, and what it would allow alone.
    pub first: (&'a InstanceType, u32),
    /// The types that allow fewer pods than the first.
    pub below_first: TypeList,
}

pub fn pod_limit<'a>(types: &[Described<'a>]) -> Option<PodLimit<'a>> {
    let limits: Vec<(&InstanceType, u32)> =
        types.iter().filter_map(|(instance_type, spec)| Some((*instance_type, spec.max_pods()?))).collect();
    let first = *limits.first()?;
    let (lowest, pods) = *limits.iter().min_by_key(|(_, pods)| *pods)?;
    let below_first = limits.iter().filter(|(_, pods)| *pods < first.1).map(|(it, _)| (*it).clone()).collect();
    Some(PodLimit { pods, lowest, first, below_first })
}
