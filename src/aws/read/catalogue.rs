//! EC2's instance types and zone offerings. They barely change, so each is read once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use aws_sdk_ec2::types::{Filter, InstanceTypeInfo, LocationType};

use super::ec2::filter;
use super::{every_page, unsigned};
use crate::aws::Aws;
use crate::fleet::{Action, Activity, AwsError, ByType, Catalogue, Cause, InstanceType, TypeSpec, Zone};

/// EC2 takes at most 200 filter values in a request.
const NAMES_PER_CALL: usize = 100;

#[derive(Default)]
pub struct CatalogueCache {
    held: Mutex<Arc<Catalogue>>,
    reading_everything: tokio::sync::Mutex<()>,
}

impl CatalogueCache {
    pub fn current(&self) -> Arc<Catalogue> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn change(&self, edit: impl FnOnce(&mut Catalogue)) {
        edit(Arc::make_mut(&mut self.held.lock().unwrap_or_else(PoisonError::into_inner)));
    }

    /// Takes the region's recent activities, newest first.
    pub fn note_shortages<'a>(&self, activities: impl DoubleEndedIterator<Item = &'a Activity>) {
        let shortages = activities.rev().filter_map(|it| Some((it.short_type()?, it.started_at))).collect();
        if self.current().shortages != shortages {
            self.change(|catalogue| catalogue.shortages = shortages);
        }
    }
}

/// Stores a read of `asked`, or of the whole region.
fn store<T>(table: &mut ByType<T>, asked: Option<&[InstanceType]>, read: Result<BTreeMap<InstanceType, T>, AwsError>) {
    match read {
        Ok(found) => {
            table.known.extend(asked.into_iter().flatten().map(|instance_type| (instance_type.clone(), None)));
            table.known.extend(found.into_iter().map(|(instance_type, fact)| (instance_type, Some(fact))));
            table.complete |= asked.is_none();
            table.error = None;
        }
        Err(error) => table.error = Some(error),
    }
}

fn by_name(types: Option<&[InstanceType]>) -> Option<Vec<Filter>> {
    types.map(|types| vec![filter("instance-type", types)])
}

impl Aws {
    /// The catalogue with at least these types looked up, or with the error that prevented it.
    pub async fn catalogue(&self, types: &[InstanceType]) -> Arc<Catalogue> {
        let held = self.catalogue_cache().current();
        let (specs, offerings) = (held.specs.unread(types), held.offerings.unread(types));
        tokio::join!(
            futures::future::join_all(specs.chunks(NAMES_PER_CALL).map(|names| self.load_specs(Some(names)))),
            futures::future::join_all(offerings.chunks(NAMES_PER_CALL).map(|names| self.load_offerings(Some(names)))),
        );
        self.catalogue_cache().current()
    }

    /// Every type in the region. This takes about a dozen pages, the first time.
    pub async fn full_catalogue(&self) -> Arc<Catalogue> {
        let _only_reader = self.catalogue_cache().reading_everything.lock().await;
        let held = self.catalogue_cache().current();
        let specs = async {
            if !held.specs.complete {
                self.load_specs(None).await;
            }
        };
        let offerings = async {
            if !held.offerings.complete {
                self.load_offerings(None).await;
            }
        };
        tokio::join!(specs, offerings);
        self.catalogue_cache().current()
    }

    /// [`Self::full_catalogue`], or the error that left it partial.
    pub async fn whole_catalogue(&self) -> Result<Arc<Catalogue>, AwsError> {
        let catalogue = self.full_catalogue().await;
        if catalogue.specs.complete && catalogue.offerings.complete {
            return Ok(catalogue);
        }
        let partial = || AwsError::new(Action::DescribeInstanceTypes, Cause::Server, "not every type was listed");
        Err(catalogue.specs.error.clone().or(catalogue.offerings.error.clone()).unwrap_or_else(partial))
    }

    /// Asks by filter, because one unknown name in `InstanceTypes` may fail the whole call.
    async fn load_specs(&self, types: Option<&[InstanceType]>) {
        let request = &self.ec2().describe_instance_types().set_filters(by_name(types)).max_results(100);
        let read = every_page(Action::DescribeInstanceTypes, |token| async move {
            let send = || request.clone().set_next_token(token.clone()).send();
            let page = self.call(Action::DescribeInstanceTypes, send).await?;
            Ok((page.instance_types().iter().filter_map(spec).collect(), page.next_token))
        });
        let read = read.await.map(BTreeMap::from_iter);
        self.catalogue_cache().change(|catalogue| store(&mut catalogue.specs, types, read));
    }

    async fn load_offerings(&self, types: Option<&[InstanceType]>) {
        let request = &(self.ec2().describe_instance_type_offerings())
            .location_type(LocationType::AvailabilityZone)
            .set_filters(by_name(types))
            .max_results(1000);
        let read = every_page(Action::DescribeInstanceTypeOfferings, |token| async move {
            let send = || request.clone().set_next_token(token.clone()).send();
            let page = self.call(Action::DescribeInstanceTypeOfferings, send).await?;
            Ok((page.instance_type_offerings.unwrap_or_default(), page.next_token))
        });
        let read = read.await.map(|offerings| {
            let mut zones: BTreeMap<InstanceType, BTreeSet<Zone>> = BTreeMap::new();
            for (instance_type, zone) in offerings.into_iter().filter_map(|it| it.instance_type.zip(it.location)) {
                zones.entry(InstanceType::new(instance_type.as_str())).or_default().insert(zone.into());
            }
            zones
        });
        self.catalogue_cache().change(|catalogue| store(&mut catalogue.offerings, types, read));
    }
}

fn spec(info: &InstanceTypeInfo) -> Option<(InstanceType, TypeSpec)> {
    let network = info.network_info();
    let default_card = network.and_then(|network| {
        let card =
            network.network_cards().iter().find(|card| card.network_card_index == network.default_network_card_index);
        card.and_then(|card| card.maximum_network_interfaces).or(network.maximum_network_interfaces)
    });
    let gpus = info.gpu_info().map_or(&[][..], |it| it.gpus());
    let neuron = info.neuron_info().map_or(&[][..], |it| it.neuron_devices());
    let ena = network.and_then(|network| network.ena_support()).map(|it| it.as_str());
    let ebs = info.ebs_info().and_then(|it| it.ebs_optimized_support()).map(|it| it.as_str());
    let counts = |counts: Option<&[i32]>| counts.into_iter().flatten().map(|count| count.unsigned_abs()).collect();
    let spec = TypeSpec {
        vcpus: unsigned(info.v_cpu_info().and_then(|it| it.default_v_cpus)),
        memory_mib: info.memory_info().and_then(|it| u64::try_from(it.size_in_mib?).ok()).unwrap_or(0),
        architectures: info
            .processor_info()
            .iter()
            .flat_map(|it| it.supported_architectures())
            .map(ToString::to_string)
            .collect(),
        // A fraction of a GPU has a count of 0 and is one device to its node.
        gpus: gpus.iter().map(|gpu| unsigned(gpu.count).max(1)).sum(),
        has_nvidia_gpu: gpus.iter().any(|gpu| gpu.manufacturer() == Some("NVIDIA")),
        neuron_devices: neuron.iter().map(|device| unsigned(device.count)).sum(),
        accelerators: accelerators(info),
        burstable: info.burstable_performance_supported == Some(true),
        current_generation: info.current_generation == Some(true),
        bare_metal: info.bare_metal == Some(true),
        supports_spot: info.supported_usage_classes().iter().any(|class| class.as_str() == "spot"),
        local_disk: info.instance_storage_supported == Some(true),
        interfaces: unsigned(default_card),
        addresses_per_interface: unsigned(network.and_then(|network| network.ipv4_addresses_per_interface)),
        network_cards: unsigned(network.and_then(|network| network.maximum_network_cards)),
        efa_interfaces: match network {
            Some(network) if network.efa_supported == Some(true) => {
                unsigned(network.efa_info().and_then(|it| it.maximum_efa_interfaces)).max(1)
            }
            _ => 0,
        },
        xen: info.hypervisor().is_some_and(|it| it.as_str() == "xen"),
        lacks_ena: ena == Some("unsupported"),
        requires_ena: ena == Some("required"),
        lacks_ebs_optimization: ebs == Some("unsupported"),
        lacks_enclaves: info.nitro_enclaves_support().is_some_and(|it| it.as_str() == "unsupported"),
        lacks_hibernation: info.hibernation_supported == Some(false),
        has_sev_snp: (info.processor_info().iter().flat_map(|it| it.supported_features()))
            .any(|feature| feature.as_str() == "amd-sev-snp"),
        valid_cores: counts(info.v_cpu_info().map(|it| it.valid_cores())),
        valid_threads_per_core: counts(info.v_cpu_info().map(|it| it.valid_threads_per_core())),
        labels: super::pools::hardware_labels(info),
    };
    Some((InstanceType::new(info.instance_type()?.as_str()), spec))
}

fn accelerators(info: &InstanceTypeInfo) -> Vec<String> {
    let device =
        |count: Option<i32>, name: Option<&str>| format!("{}× {}", unsigned(count), name.unwrap_or("accelerator"));
    let mut all = BTreeSet::new();
    all.extend(info.gpu_info().iter().flat_map(|it| it.gpus()).map(|gpu| match gpu.gpu_partition_size {
        Some(share) if share < 1.0 => format!("{share}× {}", gpu.name().unwrap_or("GPU")),
        _ => device(gpu.count, gpu.name()),
    }));
    all.extend(info.neuron_info().iter().flat_map(|it| it.neuron_devices()).map(|it| device(it.count, it.name())));
    all.extend(
        info.inference_accelerator_info().iter().flat_map(|it| it.accelerators()).map(|it| device(it.count, it.name())),
    );
    all.extend(info.fpga_info().iter().flat_map(|it| it.fpgas()).map(|it| device(it.count, it.name())));
    all.extend(
        info.media_accelerator_info().iter().flat_map(|it| it.accelerators()).map(|it| device(it.count, it.name())),
    );
    all.into_iter().collect()
}
