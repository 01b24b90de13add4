//! Reads from EC2, apart from the type catalogue.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{Filter, LaunchTemplateVersion, ResponseLaunchTemplateData};

use super::{every_page, timestamp, unsigned};
use crate::aws::Aws;
use crate::fleet::{
    Action, Attributes, AwsError, Cause, Image, InstanceFacts, InstanceId, InstanceType, LaunchSettings, Range,
    Template, TemplateRef, TemplateVersion, Zone,
};

const VERSIONS: Action = Action::DescribeLaunchTemplateVersions;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subnet {
    pub zone: Zone,
    pub free_addresses: u32,
}

/// A template's latest or default version.
pub struct TemplateHead {
    pub template: TemplateRef,
    pub version: TemplateVersion,
    pub is_default: bool,
}

pub fn filter(name: &str, values: impl IntoIterator<Item = impl ToString>) -> Filter {
    Filter::builder().name(name).set_values(Some(values.into_iter().map(|value| value.to_string()).collect())).build()
}

fn plain_version(version: &LaunchTemplateVersion) -> TemplateVersion {
    let data = version.launch_template_data();
    TemplateVersion {
        number: version.version_number.unwrap_or(0),
        instance_type: data
            .and_then(|data| data.instance_type())
            .map(|instance_type| InstanceType::new(instance_type.as_str())),
        attributes: data.and_then(|data| data.instance_requirements()).map(|wanted| Attributes {
            vcpus: wanted.v_cpu_count().map(|it| Range::new(it.min, it.max)).unwrap_or_default(),
            memory_mib: wanted.memory_mib().map(|it| Range::new(it.min, it.max)).unwrap_or_default(),
            allowed: wanted.allowed_instance_types().to_vec(),
            excluded: wanted.excluded_instance_types().to_vec(),
        }),
        image_id: data.and_then(|data| data.image_id.clone()).filter(|image| !image.is_empty()),
        spot: data
            .and_then(|data| data.instance_market_options()?.market_type())
            .is_some_and(|it| it.as_str() == "spot"),
        settings: data.map(settings).unwrap_or_default(),
        description: version.version_description.clone(),
        created_at: timestamp(version.create_time()),
        created_by: version.created_by.clone(),
    }
}

fn settings(data: &ResponseLaunchTemplateData) -> LaunchSettings {
    let (market, interfaces) = (data.instance_market_options(), data.network_interfaces());
    let efa = interfaces.iter().filter(|it| it.interface_type().is_some_and(|kind| kind.starts_with("efa")));
    let target = data.capacity_reservation_specification().and_then(|it| it.capacity_reservation_target());
    LaunchSettings {
        ebs_optimized: data.ebs_optimized == Some(true),
        cores: data.cpu_options().and_then(|it| it.core_count).map(i32::unsigned_abs),
        threads_per_core: data.cpu_options().and_then(|it| it.threads_per_core).map(i32::unsigned_abs),
        sev_snp: data.cpu_options().and_then(|it| it.amd_sev_snp()).is_some_and(|it| it.as_str() == "enabled"),
        enclaves: data.enclave_options().and_then(|it| it.enabled) == Some(true),
        hibernation: data.hibernation_options().and_then(|it| it.configured) == Some(true),
        efa_interfaces: efa.count() as u32,
        network_cards: interfaces.iter().map(|it| unsigned(it.network_card_index) + 1).max().unwrap_or(0),
        reservation: target.and_then(|it| it.capacity_reservation_id.clone()),
        capacity_block: market.and_then(|it| it.market_type()).is_some_and(|it| it.as_str() == "capacity-block"),
        spot_max_price: market.and_then(|it| it.spot_options()?.max_price()?.parse().ok()),
    }
}

impl Aws {
    pub async fn regions(&self) -> Result<Vec<String>, AwsError> {
        let reply = self.call(Action::DescribeRegions, || self.ec2().describe_regions().send()).await?;
        let mut regions: Vec<String> = reply.regions.into_iter().flatten().filter_map(|it| it.region_name).collect();
        regions.sort();
        Ok(regions)
    }

    /// The named versions, or all. `resolve` turns an SSM alias into its image, which takes SSM rights.
    pub(in crate::aws) async fn described_versions(
        &self,
        template: &TemplateRef,
        versions: &[&str],
        resolve: bool,
    ) -> Result<Vec<LaunchTemplateVersion>, AwsError> {
        let request = &(self.ec2().describe_launch_template_versions())
            .set_launch_template_id(template.id.clone())
            .set_launch_template_name(if template.id.is_some() { None } else { template.name.clone() })
            .set_versions(if versions.is_empty() {
                None
            } else {
                Some(versions.iter().map(ToString::to_string).collect())
            })
            .set_resolve_alias(if resolve { Some(true) } else { None });
        every_page(VERSIONS, |token| async move {
            let page = self.call(VERSIONS, || request.clone().set_next_token(token.clone()).send()).await?;
            Ok((page.launch_template_versions.unwrap_or_default(), page.next_token))
        })
        .await
    }

    /// The version in use and the latest, in one call.
    pub async fn template(&self, template: &TemplateRef) -> Result<Template, AwsError> {
        let mut wanted = vec![template.version.as_str(), "$Latest"];
        wanted.dedup();
        let versions = self.described_versions(template, &wanted, false).await?;
        let latest = versions.iter().max_by_key(|version| version.version_number);
        let in_use = match template.version.as_str() {
            "$Latest" => latest,
            "$Default" => versions.iter().find(|version| version.default_version == Some(true)),
            number => versions.iter().find(|version| version.version_number == number.parse().ok()),
        };
        let found =
            in_use.zip(latest).map(|(own, last)| Template { in_use: plain_version(own), latest: plain_version(last) });
        found.ok_or_else(|| AwsError::new(VERSIONS, Cause::NotFound, format!("there is no launch template {template}")))
    }

    /// The `$Latest` version of every template in the region, and the `$Default` one if asked.
    pub async fn template_heads(&self, with_default: bool) -> Result<Vec<TemplateHead>, AwsError> {
        let every_template = TemplateRef { id: None, name: None, version: String::new() };
        let versions: &[&str] = if with_default { &["$Latest", "$Default"] } else { &["$Latest"] };
        let head = |described: LaunchTemplateVersion| {
            let version = plain_version(&described);
            let (id, name) = (described.launch_template_id, described.launch_template_name);
            let template = TemplateRef { id, name, version: version.number.to_string() };
            TemplateHead { template, version, is_default: described.default_version == Some(true) }
        };
        Ok(self.described_versions(&every_template, versions, false).await?.into_iter().map(head).collect())
    }

    /// Newest first.
    pub async fn template_versions(&self, template: &TemplateRef) -> Result<Vec<TemplateVersion>, AwsError> {
        let mut versions: Vec<_> =
            self.described_versions(template, &[], false).await?.iter().map(plain_version).collect();
        versions.sort_by_key(|version| std::cmp::Reverse(version.number));
        Ok(versions)
    }

    /// The image that a template's `resolve:ssm:` alias stands for now.
    pub async fn aliased_image(&self, template: &TemplateRef) -> Result<Option<String>, AwsError> {
        let versions = self.described_versions(template, &[&template.version], true).await?;
        Ok(versions.first().and_then(|version| plain_version(version).image_id))
    }

    /// `None` for an image that has been deregistered. A filter, unlike an id, does not fail on one.
    pub async fn image(&self, image: &str) -> Result<Option<Image>, AwsError> {
        let request =
            || self.ec2().describe_images().filters(filter("image-id", [image])).include_deprecated(true).send();
        let reply = self.call(Action::DescribeImages, request).await?;
        Ok(reply.images().iter().find_map(|image| {
            Some(Image {
                architecture: image.architecture()?.to_string(),
                name: image.name().unwrap_or_default().to_owned(),
                created_at: image.creation_date().and_then(|date| date.parse().ok()),
                windows: image.platform().is_some_and(|it| it.as_str().eq_ignore_ascii_case("windows")),
                lacks_ena: image.ena_support == Some(false),
                read_at: jiff::Timestamp::now(),
            })
        }))
    }

    pub async fn instance_facts(&self, asg: &str) -> Result<BTreeMap<InstanceId, InstanceFacts>, AwsError> {
        let request =
            &self.ec2().describe_instances().filters(filter("tag:aws:autoscaling:groupName", [asg])).max_results(1000);
        let reservations = every_page(Action::DescribeInstances, |token| async move {
            let page =
                self.call(Action::DescribeInstances, || request.clone().set_next_token(token.clone()).send()).await?;
            Ok((page.reservations.unwrap_or_default(), page.next_token))
        });
        let reservations = reservations.await?;
        let facts = reservations.iter().flat_map(|reservation| reservation.instances()).filter_map(|instance| {
            let facts = InstanceFacts {
                instance_type: instance.instance_type().map(|instance_type| InstanceType::new(instance_type.as_str())),
                spot: instance.instance_lifecycle().is_some_and(|lifecycle| lifecycle.as_str() == "spot"),
                launched_at: timestamp(instance.launch_time()),
            };
            Some((instance.instance_id()?.into(), facts))
        });
        Ok(facts.collect())
    }

    pub async fn subnets(&self, ids: &[String]) -> Result<Vec<Subnet>, AwsError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let request = &self.ec2().describe_subnets().set_subnet_ids(Some(ids.to_vec()));
        let subnets = every_page(Action::DescribeSubnets, |token| async move {
            let page =
                self.call(Action::DescribeSubnets, || request.clone().set_next_token(token.clone()).send()).await?;
            Ok((page.subnets.unwrap_or_default(), page.next_token))
        });
        let plain = |subnet: aws_sdk_ec2::types::Subnet| Subnet {
            free_addresses: subnet.available_ip_address_count.unwrap_or(0).max(0).unsigned_abs(),
            zone: subnet.availability_zone.unwrap_or_default().into(),
        };
        Ok(subnets.await?.into_iter().map(plain).collect())
    }
}
