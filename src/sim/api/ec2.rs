//! EC2's reads of types, offerings, instances, images, subnets and regions.

use serde_json::{Value, json};

use super::{Filters, Paging, wanted};
use crate::sim::wire::{Answer, Input, Refusal, iso, refuse_if};
use crate::sim::world::hardware::{self, Hardware};
use crate::sim::world::{Asg, Env, Instance, Region, World, ZONES};

const PAGING: Paging = Paging::ec2(5, 1000);

/// A request that names its items fails if one is not there, and may not also set a page size.
fn named<'a>(
    input: &'a Value,
    key: &str,
    code: &'static str,
    exists: impl Fn(&str) -> bool,
) -> Result<Vec<&'a str>, Refusal> {
    let names = input.texts(key);
    let is_paged = !names.is_empty() && input.get("MaxResults").is_some();
    refuse_if(is_paged, "InvalidParameterCombination", format!("{key} cannot be used with MaxResults"))?;
    let missing: Vec<_> = names.iter().copied().filter(|name| !exists(name)).collect();
    refuse_if(!missing.is_empty(), code, format!("The following do not exist: [{}]", missing.join(", ")))?;
    Ok(names)
}

pub fn regions(world: &World) -> Value {
    let regions = world.regions.iter().map(|it| json!({ "regionName": it.name, "optInStatus": "opt-in-not-required" }));
    json!({ "regionInfo": Value::from_iter(regions) })
}

pub fn instance_types(region: &mut Region, env: &mut Env, input: &Value) -> Answer {
    let exists = |name: &str| env.behaviour.ignores_unknown_types || region.has_type(name);
    let names = named(input, "InstanceType", "InvalidInstanceType", exists)?;
    refuse_if(names.len() > 100, "InvalidParameterValue", "At most 100 instance types may be named")?;
    let filters = Filters::read(input, "instance-type|current-generation|processor-info.supported-architecture")?;
    let found = hardware::all().iter().filter(|hardware| {
        wanted(&names, hardware.name)
            && region.has_type(hardware.name)
            && filters.pass("instance-type", hardware.name)
            && filters.pass("current-generation", &(!hardware.has("previous")).to_string())
            && filters.pass("processor-info.supported-architecture", hardware.architecture)
    });
    let (page, token) = Paging::ec2(5, 100).page(env, input, found)?;
    Ok(json!({ "instanceTypeSet": Value::from_iter(page.into_iter().map(show_type)), "nextToken": token }))
}

fn show_type(hardware: &Hardware) -> Value {
    let card = |index| json!({ "networkCardIndex": index, "maximumNetworkInterfaces": hardware.interfaces });
    let mut shown = json!({
        "instanceType": hardware.name, "currentGeneration": !hardware.has("previous"),
        "bareMetal": hardware.has("metal"),
        "burstablePerformanceSupported": hardware.has("burstable"), "instanceStorageSupported": hardware.has("disk"),
        "supportedUsageClasses": ["on-demand", (!hardware.has("no-spot")).then_some("spot")],
        "supportedVirtualizationTypes": ["hvm"], "hibernationSupported": !hardware.has("metal"),
        "nitroEnclavesSupport": if hardware.vcpus < 4 || hardware.has("burstable") { "unsupported" } else { "supported" },
        "processorInfo": {
            "supportedArchitectures": [hardware.architecture],
            "supportedFeatures": [hardware.has("sev-snp").then_some("amd-sev-snp")],
        },
        "memoryInfo": { "sizeInMiB": hardware.memory_mib },
        "hypervisor": if hardware.has("xen") { "xen" } else { "nitro" },
        "ebsInfo": { "ebsOptimizedSupport": if hardware.has("no-ebs") { "unsupported" } else { "default" } },
        "vCpuInfo": {
            "defaultVCpus": hardware.vcpus, "validCores": Value::from_iter(1..=hardware.cores()),
            "validThreadsPerCore": Value::from_iter(1..=hardware.vcpus / hardware.cores()),
        },
        "networkInfo": {
            "maximumNetworkInterfaces": hardware.interfaces * hardware.network_cards(),
            "maximumNetworkCards": hardware.network_cards(), "defaultNetworkCardIndex": 0,
            "networkCards": Value::from_iter((0..hardware.network_cards()).map(card)),
            "ipv4AddressesPerInterface": hardware.addresses, "efaSupported": hardware.has("efa"),
            "enaSupport": if hardware.has("xen") { "unsupported" } else { "required" },
        },
    });
    match hardware.accelerator {
        Some((count, "AWS", name)) => shown["neuronInfo"]["neuronDevices"] = json!([{ "count": count, "name": name }]),
        Some((count, maker, name)) => {
            shown["gpuInfo"]["gpus"] = json!([{ "count": count, "manufacturer": maker, "name": name }]);
        }
        None => {}
    }
    shown
}

pub fn offerings(region: &mut Region, env: &mut Env, input: &Value) -> Answer {
    let scope = input.text("LocationType").unwrap_or("region");
    let is_served = matches!(scope, "region" | "availability-zone");
    refuse_if(!is_served, "InvalidParameterValue", format!("The simulator has no offerings by {scope}"))?;
    let filters = Filters::read(input, "instance-type|location")?;
    let mut found = Vec::new();
    for hardware in hardware::all().iter().filter(|hardware| filters.pass("instance-type", hardware.name)) {
        let zones = ZONES.into_iter().filter(|zone| region.offers(hardware.name, *zone));
        let places = zones.map(|zone| if scope == "region" { region.name.clone() } else { region.zone(zone) });
        found.extend(places.filter(|place| filters.pass("location", place)).map(|place| (hardware.name, place)));
    }
    found.dedup();
    let (page, token) = PAGING.page(env, input, found)?;
    let page =
        page.into_iter().map(|(name, at)| json!({ "instanceType": name, "locationType": scope, "location": at }));
    Ok(json!({ "instanceTypeOfferingSet": Value::from_iter(page), "nextToken": token }))
}

fn state_of(instance: &Instance) -> &'static str {
    match instance.state.split(':').next() {
        Some("Pending") => "pending",
        Some("Terminating") => "shutting-down",
        _ => "running",
    }
}

pub fn instances(region: &mut Region, env: &mut Env, input: &Value) -> Answer {
    const GROUP: &str = "aws:autoscaling:groupName";
    let all = || region.asgs.values().flat_map(|asg| asg.instances.iter().map(move |instance| (asg, instance)));
    let ids = named(input, "InstanceId", "InvalidInstanceID.NotFound", |id| all().any(|(_, it)| it.id == id))?;
    let by_group = format!("tag:{GROUP}");
    let filters =
        Filters::read(input, &format!("instance-id|instance-state-name|instance-type|tag-key|tag-value|{by_group}"))?;
    let found = all().filter(|(asg, instance)| {
        wanted(&ids, &instance.id)
            && filters.pass_tags(&[(GROUP.into(), asg.name.clone())].into())
            && filters.pass("instance-id", &instance.id)
            && filters.pass("instance-type", &instance.instance_type)
            && filters.pass("instance-state-name", state_of(instance))
    });
    let show = |(asg, instance): (&Asg, &Instance)| {
        json!({ "ownerId": env.account, "instancesSet": [{
            "instanceId": instance.id, "instanceType": instance.instance_type, "launchTime": iso(instance.launched),
            "instanceState": { "name": state_of(instance) }, "instanceLifecycle": instance.spot.then_some("spot"),
            "placement": { "availabilityZone": region.zone(instance.zone) }, "subnetId": Region::subnet(instance.zone),
            "privateDnsName": instance.node_name(), "privateIpAddress": instance.address(),
            "tagSet": [{ "key": GROUP, "value": asg.name }],
        }]})
    };
    let of_pools = if ids.is_empty() { pool_instances(region, &filters, input) } else { Vec::new() };
    let (page, token) = PAGING.page(env, input, found.map(show).chain(of_pools))?;
    Ok(json!({ "reservationSet": page, "nextToken": token }))
}

/// Auto Mode's are hidden unless they are asked for.
fn pool_instances(region: &Region, filters: &Filters, input: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    for (name, cluster) in &region.clusters {
        let pools = cluster.kube.iter().flat_map(|kube| &kube.pools);
        for pool in pools.filter(|pool| !pool.is_auto_mode() || input.flag("IncludeManagedResources") == Some(true)) {
            let key = if pool.is_auto_mode() { "eks:kubernetes-node-pool-name" } else { "karpenter.sh/nodepool" };
            let tags = [(key.into(), pool.name().into()), ("eks:eks-cluster-name".into(), name.clone())].into();
            let claims = pool
                .claims
                .iter()
                .filter(|_| filters.pass_tags(&tags) && filters.pass("instance-state-name", "running"));
            found.extend(claims.map(|claim| {
                json!({ "instancesSet": [{
                    "instanceId": claim.instance_id,
                    "instanceType": claim.instance_type,
                    "launchTime": iso(claim.launched),
                    "instanceState": { "name": "running" },
                    "instanceLifecycle": claim.spot.then_some("spot"),
                    "placement": { "availabilityZone": region.zone(claim.zone) },
                    "tagSet": Value::from_iter(tags.iter().map(|(key, value)| json!({ "key": key, "value": value }))),
                }]})
            }));
        }
    }
    found
}

pub fn images(region: &mut Region, env: &mut Env, input: &Value) -> Answer {
    let ids = named(input, "ImageId", "InvalidAMIID.NotFound", |id| region.images.contains_key(id))?;
    let filters = Filters::read(input, "image-id")?;
    let found = region.images.iter().filter(|(id, _)| wanted(&ids, id) && filters.pass("image-id", id));
    let found = found.map(|(id, architecture)| {
        let name = region.image_names.get(id);
        json!({ "imageId": id, "architecture": architecture, "imageState": "available", "name": name })
    });
    let (page, token) = PAGING.page(env, input, found)?;
    Ok(json!({ "imagesSet": page, "nextToken": token }))
}

pub fn subnets(region: &mut Region, env: &mut Env, input: &Value) -> Answer {
    let ids = named(input, "SubnetId", "InvalidSubnetID.NotFound", |id| Region::zone_of(id).is_some())?;
    let filters = Filters::read(input, "subnet-id|availability-zone")?;
    let found = ZONES.into_iter().map(|zone| (Region::subnet(zone), region.zone(zone))).filter(|(id, zone)| {
        wanted(&ids, id) && filters.pass("subnet-id", id) && filters.pass("availability-zone", zone)
    });
    let found = found.map(|(id, zone)| {
        json!({
            "subnetId": id, "availabilityZone": zone, "state": "available",
            "availableIpAddressCount": region.free_addresses,
        })
    });
    let (page, token) = PAGING.page(env, input, found)?;
    Ok(json!({ "subnetSet": page, "nextToken": token }))
}
