//! What AWS says about a region: its instance types, the zones that offer them, and what limits their use.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{AwsError, HardwareLabels, InstanceType, Quota, Reading, Reservation, Zone};
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeSpec {
    pub vcpus: u32,
    pub memory_mib: u64,
    pub architectures: Vec<String>,
    pub gpus: u32,
    pub has_nvidia_gpu: bool,
    pub neuron_devices: u32,
    /// Every GPU, Neuron, FPGA or media device, as `1× NVIDIA T4`.
    pub accelerators: Vec<String>,
    pub burstable: bool,
    pub current_generation: bool,
    pub bare_metal: bool,
    pub supports_spot: bool,
    /// Bytes of local disk are not compared, but its presence is worth a word.
    pub local_disk: bool,
    /// Network interfaces on the default card, and IPv4 addresses on each.
    pub interfaces: u32,
    pub addresses_per_interface: u32,
    pub network_cards: u32,
    pub efa_interfaces: u32,
    /// Whether it runs on Xen. The others are Nitro or bare metal.
    pub xen: bool,
    pub lacks_ena: bool,
    pub requires_ena: bool,
    pub lacks_ebs_optimization: bool,
    pub lacks_enclaves: bool,
    pub lacks_hibernation: bool,
    pub has_sev_snp: bool,
    /// What CPU options may ask for. Empty where the type takes none.
    pub valid_cores: Vec<u32>,
    pub valid_threads_per_core: Vec<u32>,
    pub labels: HardwareLabels,
}

impl TypeSpec {
    /// The pod limit that EKS gives with the VPC CNI's defaults. `None` when EC2 gave no network figures.
    pub fn max_pods(&self) -> Option<u32> {
        let pods = self.interfaces * self.addresses_per_interface.checked_sub(1)? + 2;
        Some(pods.min(self.pod_ceiling()))
    }

    /// The most pods that EKS allows, however many addresses there are.
    pub fn pod_ceiling(&self) -> u32 {
        if self.vcpus < 30 { 110 } else { 250 }
    }

    pub fn memory_gib(&self) -> f64 {
        self.memory_mib as f64 / 1024.0
    }

    pub fn runs(&self, architecture: &str) -> bool {
        self.architectures.iter().any(|own| own == architecture)
    }

    /// Whether Cluster Autoscaler may take `other` for this type.
    pub fn same_shape(&self, other: &Self) -> bool {
        self.vcpus == other.vcpus && self.gpus == other.gpus && self.memory_close_to(other)
    }

    /// `2 vCPUs and 8 GiB`, with GPUs if it has any.
    pub fn shape(&self) -> String {
        let gpus = if self.gpus > 0 { format!(", {}", text::count(self.gpus as usize, "GPU")) } else { String::new() };
        format!("{}{gpus} and {} GiB", text::count(self.vcpus as usize, "vCPU"), text::gib(self.memory_mib))
    }

    /// Whether `other` has this type's memory to within 10%.
    pub fn memory_close_to(&self, other: &Self) -> bool {
        self.memory_mib.abs_diff(other.memory_mib) * 10 <= self.memory_mib
    }
}

/// One fact about types, known for those that EC2 has been asked about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ByType<T> {
    /// `None` where EC2 was asked and does not have the type in this region.
    pub known: BTreeMap<InstanceType, Option<T>>,
    /// Whether the whole region has been read, so that a type outside `known` does not exist there.
    pub complete: bool,
    pub error: Option<AwsError>,
}

/// The answer for one type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup<'a, T> {
    Found(&'a T),
    /// EC2 does not have it in this region.
    Absent,
    /// Not read: not yet, or not at all because of the error.
    Unread(Option<&'a AwsError>),
}

impl<T> ByType<T> {
    pub fn lookup(&self, instance_type: &InstanceType) -> Lookup<'_, T> {
        match self.known.get(instance_type) {
            Some(Some(fact)) => Lookup::Found(fact),
            Some(None) => Lookup::Absent,
            None if self.complete => Lookup::Absent,
            None => Lookup::Unread(self.error.as_ref()),
        }
    }

    pub fn get(&self, instance_type: &InstanceType) -> Option<&T> {
        self.known.get(instance_type)?.as_ref()
    }

    /// Those of `types` that EC2 has yet to answer for, each once.
    pub fn unread(&self, types: &[InstanceType]) -> Vec<InstanceType> {
        let unread = types.iter().filter(|instance_type| matches!(self.lookup(instance_type), Lookup::Unread(_)));
        unread.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The types that exist, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&InstanceType, &T)> {
        self.known.iter().filter_map(|(instance_type, fact)| Some((instance_type, fact.as_ref()?)))
    }
}

/// What EKS says of a cluster that bears on its groups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ControlPlane {
    pub version: Option<String>,
    pub ipv6: bool,
    /// Those that Auto Mode makes and keeps as they are.
    pub built_in_pools: Vec<String>,
}

/// A reading stays pending, and a map lacks its entry, until some group needs it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalogue {
    pub specs: ByType<TypeSpec>,
    /// The zones that offer each type. Offered does not mean in stock.
    pub offerings: ByType<BTreeSet<Zone>>,
    /// When a launch of each type last failed for lack of capacity, anywhere in the region, in the last 30 minutes.
    pub shortages: BTreeMap<InstanceType, Timestamp>,
    /// By cluster.
    pub control_planes: BTreeMap<String, Reading<ControlPlane>>,
    pub reservations: Reading<Vec<Reservation>>,
    /// Dollars an hour for Linux, by zone.
    pub spot_prices: Reading<BTreeMap<InstanceType, BTreeMap<Zone, f64>>>,
    /// In vCPUs.
    pub quotas: BTreeMap<Quota, Reading<u32>>,
    pub quota_use: Reading<BTreeMap<Quota, u32>>,
}

impl Catalogue {
    pub fn is_ipv6(&self, cluster: &str) -> bool {
        self.control_planes.get(cluster).and_then(Reading::value).is_some_and(|control_plane| control_plane.ipv6)
    }

    pub fn reservation(&self, id: &str) -> Option<&Reservation> {
        self.reservations.value()?.iter().find(|reservation| reservation.id == id)
    }

    /// The quota's vCPUs, if the latest read of it worked.
    pub fn quota(&self, quota: Quota) -> Option<u32> {
        self.quotas.get(&quota)?.current().copied()
    }

    /// How many of the quota's vCPUs the region uses, if the latest count worked.
    pub fn used(&self, quota: Quota) -> Option<u32> {
        Some(self.quota_use.current()?.get(&quota).copied().unwrap_or(0))
    }

    /// Those of `zones` that do not offer the type. `None` when offerings have not been read.
    pub fn zones_lacking<'a>(&self, instance_type: &InstanceType, zones: &'a [Zone]) -> Option<Vec<&'a Zone>> {
        let offered = match self.offerings.lookup(instance_type) {
            Lookup::Found(offered) => Some(offered),
            Lookup::Absent => None,
            Lookup::Unread(_) => return None,
        };
        Some(zones.iter().filter(|zone| !offered.is_some_and(|set| set.contains(*zone))).collect())
    }
}
