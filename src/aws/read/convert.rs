//! Auto Scaling's and EKS's descriptions as plain types.

use aws_sdk_autoscaling::types as scaling;
use aws_sdk_eks::types as eks;

use super::{timestamp, unsigned};
use crate::fleet::{
    Activity, Asg, Attributes, CapacityType, ControlPlane, Distribution, HealthIssue, Instance, InstanceType,
    Nodegroup, Override, Range, Sizes, Taint, TemplateRef, TypeList, Update, Zone,
};

fn template_ref(id: Option<String>, name: Option<String>, version: Option<String>) -> TemplateRef {
    TemplateRef { id, name, version: version.filter(|it| !it.is_empty()).unwrap_or_else(|| "$Default".into()) }
}

fn scaling_template(spec: scaling::LaunchTemplateSpecification) -> TemplateRef {
    template_ref(spec.launch_template_id, spec.launch_template_name, spec.version)
}

fn named_type(name: Option<&str>) -> Option<InstanceType> {
    name.filter(|name| !name.is_empty()).map(InstanceType::new)
}

pub fn asg(group: scaling::AutoScalingGroup) -> Asg {
    let given = group.mixed_instances_policy().and_then(|policy| policy.instances_distribution());
    let spot_max_price = given.and_then(|it| it.spot_max_price()?.parse().ok());
    let only_reservation = group.capacity_reservation_specification().and_then(only_reservation);
    let (launch, distribution) = match group.mixed_instances_policy {
        Some(policy) => (policy.launch_template, Some(distribution(policy.instances_distribution))),
        None => (None, None),
    };
    let (mixed_template, overrides) =
        launch.map_or((None, None), |it| (it.launch_template_specification, it.overrides));
    let mut traffic_sources: Vec<String> = (group.traffic_sources.into_iter().flatten().filter_map(|it| it.identifier))
        .chain(group.load_balancer_names.into_iter().chain(group.target_group_arns).flatten())
        .collect();
    traffic_sources.sort();
    traffic_sources.dedup();
    let mut zones: Vec<Zone> = group.availability_zones.into_iter().flatten().map(Zone::from).collect();
    zones.sort();
    let subnets = group.vpc_zone_identifier.unwrap_or_default();
    let tags = group.tags.into_iter().flatten();
    Asg {
        name: group.auto_scaling_group_name.unwrap_or_default(),
        sizes: Sizes {
            min: unsigned(group.min_size),
            max: unsigned(group.max_size),
            desired: unsigned(group.desired_capacity),
        },
        zones,
        subnets: subnets.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect(),
        template: mixed_template.or(group.launch_template).map(scaling_template),
        launch_configuration: group.launch_configuration_name.filter(|name| !name.is_empty()),
        attributes: overrides.iter().flatten().filter_map(attributes).collect(),
        overrides: overrides.into_iter().flatten().map(override_entry).collect(),
        distribution,
        instances: group.instances.into_iter().flatten().map(instance).collect::<Box<[_]>>().into_vec(),
        tags: tags.filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default()))).collect(),
        status: group.status.filter(|status| !status.is_empty()),
        operator: group.operator.and_then(|operator| operator.principal).filter(|it| !it.is_empty()),
        suspended_processes: group.suspended_processes.into_iter().flatten().filter_map(|it| it.process_name).collect(),
        traffic_sources,
        has_warm_pool: group.warm_pool_configuration.is_some(),
        spot_max_price,
        only_reservation,
    }
}

fn only_reservation(given: &scaling::CapacityReservationSpecification) -> Option<String> {
    match (
        given.capacity_reservation_preference()?.as_str(),
        given.capacity_reservation_target()?.capacity_reservation_ids(),
    ) {
        ("capacity-reservations-only", [id]) => Some(id.clone()),
        _ => None,
    }
}

fn distribution(given: Option<scaling::InstancesDistribution>) -> Distribution {
    let default = Distribution::default();
    let Some(given) = given else { return default };
    Distribution {
        has_segments: !given.distribution_segments().is_empty(),
        on_demand_strategy: given.on_demand_allocation_strategy.unwrap_or(default.on_demand_strategy),
        spot_strategy: given.spot_allocation_strategy.unwrap_or(default.spot_strategy),
        on_demand_base: unsigned(given.on_demand_base_capacity),
        on_demand_percent: unsigned(given.on_demand_percentage_above_base_capacity.or(Some(100))),
    }
}

fn attributes(entry: &scaling::LaunchTemplateOverrides) -> Option<Attributes> {
    let wanted = entry.instance_requirements()?;
    Some(Attributes {
        vcpus: wanted.v_cpu_count().map(|it| Range::new(it.min, it.max)).unwrap_or_default(),
        memory_mib: wanted.memory_mib().map(|it| Range::new(it.min, it.max)).unwrap_or_default(),
        allowed: wanted.allowed_instance_types().to_vec(),
        excluded: wanted.excluded_instance_types().to_vec(),
    })
}

fn override_entry(entry: scaling::LaunchTemplateOverrides) -> Override {
    Override {
        instance_type: named_type(entry.instance_type()),
        weight: entry.weighted_capacity().and_then(|weight| weight.parse().ok()),
        requirements: attributes(&entry).map(|attributes| attributes.to_string()),
        excluded: attributes(&entry).map(|attributes| attributes.excluded),
        template: entry.launch_template_specification.map(scaling_template),
        image_id: entry.image_id,
    }
}

fn instance(member: scaling::Instance) -> Instance {
    Instance {
        instance_type: named_type(member.instance_type()),
        state: member.lifecycle_state().map_or("", |it| it.as_str()).into(),
        healthy: member.health_status().is_some_and(|health| health.eq_ignore_ascii_case("healthy")),
        protected: member.protected_from_scale_in.unwrap_or(false),
        weight: member.weighted_capacity().and_then(|weight| weight.parse().ok()),
        id: member.instance_id.unwrap_or_default().into(),
        zone: member.availability_zone.unwrap_or_default().into(),
    }
}

/// With the name of its ASG.
pub fn activity(activity: scaling::Activity) -> Option<(String, Activity)> {
    let details = activity.details().and_then(|details| serde_json::from_str::<serde_json::Value>(details).ok());
    let plain = Activity {
        started_at: timestamp(activity.start_time())?,
        status: activity.status_code().map_or("", |it| it.as_str()).into(),
        zone: details.and_then(|details| Some(details.get("Availability Zone")?.as_str()?.into())),
        description: activity.description.unwrap_or_default(),
        message: activity.status_message.filter(|message| !message.is_empty()),
    };
    Some((activity.auto_scaling_group_name?, plain))
}

pub fn nodegroup(group: eks::Nodegroup) -> Nodegroup {
    let sizes = group.scaling_config().map(|it| Sizes {
        min: unsigned(it.min_size),
        max: unsigned(it.max_size),
        desired: unsigned(it.desired_size),
    });
    let taint = |taint: eks::Taint| Taint {
        effect: taint.effect().map(ToString::to_string).unwrap_or_default(),
        key: taint.key.unwrap_or_default(),
        value: taint.value,
    };
    let issue = |issue: eks::Issue| HealthIssue {
        code: issue.code().map(ToString::to_string).unwrap_or_default(),
        message: issue.message.unwrap_or_default(),
        resources: issue.resource_ids.unwrap_or_default(),
    };
    Nodegroup {
        status: group.status().map_or("", |it| it.as_str()).into(),
        capacity_type: group.capacity_type().map_or(CapacityType::OnDemand, |it| it.as_str().into()),
        ami_type: group.ami_type().map(ToString::to_string),
        instance_types: TypeList::of(group.instance_types()),
        created_at: timestamp(group.created_at()),
        sizes: sizes.unwrap_or_default(),
        arn: group.nodegroup_arn.unwrap_or_default(),
        version: group.version,
        release_version: group.release_version,
        template: group.launch_template.map(|it| template_ref(it.id, it.name, it.version)),
        subnets: group.subnets.unwrap_or_default(),
        node_role: group.node_role.unwrap_or_default(),
        labels: group.labels.into_iter().flatten().collect(),
        taints: group.taints.into_iter().flatten().map(taint).collect(),
        tags: group.tags.into_iter().flatten().collect(),
        asg_name: group.resources.and_then(|it| it.auto_scaling_groups?.into_iter().find_map(|asg| asg.name)),
        issues: group.health.and_then(|health| health.issues).into_iter().flatten().map(issue).collect(),
    }
}

pub fn update(update: eks::Update) -> Update {
    let error = |error: &eks::ErrorDetail| {
        let code = error.error_code().map(|code| format!("{code}: ")).unwrap_or_default();
        let message = error.error_message().unwrap_or_default();
        match error.resource_ids() {
            [] => format!("{code}{message}"),
            resources => format!("{code}{message} ({})", resources.join(", ")),
        }
    };
    Update {
        update_type: update.r#type().map_or("", |it| it.as_str()).into(),
        status: update.status().map_or("", |it| it.as_str()).into(),
        created_at: timestamp(update.created_at()),
        errors: update.errors().iter().map(error).collect(),
        id: update.id.unwrap_or_default(),
    }
}

pub fn control_plane(cluster: &eks::Cluster) -> ControlPlane {
    let family = cluster.kubernetes_network_config().and_then(|it| it.ip_family());
    ControlPlane {
        version: cluster.version.clone(),
        ipv6: family.is_some_and(|family| family.as_str() == "ipv6"),
        built_in_pools: cluster.compute_config().map(|it| it.node_pools().to_vec()).unwrap_or_default(),
    }
}
