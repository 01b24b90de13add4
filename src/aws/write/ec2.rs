//! Launch template versions and subnets.

use aws_sdk_ec2::types::{RequestLaunchTemplateData, ResponseLaunchTemplateData};

use super::{id_or_name, restate};
use crate::aws::Aws;
use crate::aws::read::every_page;
use crate::change::Permit;
use crate::fleet::{AwsError, Cause, InstanceType, TemplateRef};

const CREATE: &str = "ec2:CreateLaunchTemplateVersion";

/// A version that is the same as `source` but for its type.
#[derive(Clone, Debug, PartialEq)]
pub struct NewVersion {
    pub template: TemplateRef,
    pub source: i64,
    pub instance_type: Option<InstanceType>,
    pub description: String,
    pub token: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subnet {
    pub zone: String,
    pub free_addresses: u32,
}

impl Aws {
    /// Returns the new version's number. The template's default version stays as it is.
    pub async fn create_version(&self, _: &Permit, version: &NewVersion) -> Result<i64, AwsError> {
        let source = self.template_data(&version.template, version.source).await?;
        let unfaithful = |settings: Vec<&str>| {
            let message = format!("not sent, as the template's {} cannot be restated faithfully", settings.join(", "));
            AwsError::new(CREATE, Cause::Refused, message)
        };
        let (id, name) = id_or_name(&version.template);
        let request = (self.ec2().create_launch_template_version())
            .set_launch_template_id(id)
            .set_launch_template_name(name)
            .client_token(&version.token)
            .version_description(&version.description);
        let request = match &version.instance_type {
            Some(kind) => {
                let data = RequestLaunchTemplateData::builder()
                    .instance_type(kind.as_str().into())
                    .set_block_device_mappings(restate::uninherited_devices(&source).map_err(unfaithful)?);
                request.source_version(version.source.to_string()).launch_template_data(data.build())
            }
            // Inheriting cannot take a setting away, so everything else is said again.
            None => request.launch_template_data(restate::without_type(&source).map_err(unfaithful)?),
        };
        let made = self.call_once(CREATE, || request.clone().send()).await?.launch_template_version;
        made.and_then(|it| it.version_number)
            .ok_or_else(|| AwsError::new(CREATE, Cause::Server, "the reply named no version"))
    }

    /// The settings that a typeless copy of this version would lose.
    pub async fn unrestatable(&self, template: &TemplateRef, number: i64) -> Result<Vec<&'static str>, AwsError> {
        Ok(restate::without_type(&self.template_data(template, number).await?).err().unwrap_or_default())
    }

    async fn template_data(&self, template: &TemplateRef, number: i64) -> Result<ResponseLaunchTemplateData, AwsError> {
        let versions = self.described_versions(template, &[&number.to_string()], false).await?;
        let data =
            versions.into_iter().find(|it| it.version_number == Some(number)).and_then(|it| it.launch_template_data);
        let missing = format!("{} has no version {number}", template.label());
        data.ok_or_else(|| AwsError::new("ec2:DescribeLaunchTemplateVersions", Cause::NotFound, missing))
    }

    pub async fn subnets(&self, ids: &[String]) -> Result<Vec<Subnet>, AwsError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let request = &self.ec2().describe_subnets().set_subnet_ids(Some(ids.to_vec()));
        let subnets = every_page(|token| async move {
            let page =
                self.call("ec2:DescribeSubnets", || request.clone().set_next_token(token.clone()).send()).await?;
            Ok((page.subnets.unwrap_or_default(), page.next_token))
        });
        let plain = |subnet: aws_sdk_ec2::types::Subnet| Subnet {
            free_addresses: subnet.available_ip_address_count.unwrap_or(0).max(0).unsigned_abs(),
            zone: subnet.availability_zone.unwrap_or_default(),
        };
        Ok(subnets.await?.into_iter().map(plain).collect())
    }
}
