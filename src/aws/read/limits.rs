//! Slow-moving facts that limit what a group can launch. Each read is recorded in the catalogue, and all are optional.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_sdk_ec2::types::CapacityReservation;
use jiff::Timestamp;

use super::ec2::filter;
use super::{convert, every_page, if_found, unsigned};
use crate::aws::Aws;
use crate::fleet::{Action, AwsError, Cause, ControlPlane, InstanceType, Quota, Reservation};

/// A bastion often has no route to Service Quotas, and a report must not wait for every retry.
const QUOTA_TIMEOUT: Duration = Duration::from_secs(4);
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(10);

impl Aws {
    /// The `limit` is for a service that does not answer, so it does not run out while calls wait for a throttled one.
    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        action: Action,
        read: impl Future<Output = Result<T, AwsError>>,
    ) -> Result<T, AwsError> {
        let mut read = Box::pin(read);
        loop {
            match tokio::time::timeout(limit, &mut read).await {
                Ok(result) => return result,
                Err(_) if self.lanes().of(action).is_throttled() => {}
                Err(_) => return Err(AwsError::new(action, Cause::Timeout, format!("no answer in {limit:?}"))),
            }
        }
    }

    pub async fn load_control_plane(&self, cluster: &str) {
        const ACTION: Action = Action::DescribeCluster;
        let request = || self.eks().describe_cluster().name(cluster).send();
        let read = self.within(CLUSTER_TIMEOUT, ACTION, self.call(ACTION, request)).await;
        self.note_control_plane(
            cluster,
            read.map(|reply| reply.cluster().map(convert::control_plane).unwrap_or_default()),
        );
    }

    pub(super) fn note_control_plane(&self, cluster: &str, read: Result<ControlPlane, AwsError>) {
        self.catalogue_cache()
            .change(|it| it.control_planes.entry(cluster.to_owned()).or_default().record(read, Timestamp::now()));
    }

    pub async fn load_reservations(&self) {
        let read = self.reservations().await;
        self.catalogue_cache().change(|it| it.reservations.record(read, Timestamp::now()));
    }

    pub async fn load_spot_prices(&self) {
        let read = self.spot_price_history(None).await;
        self.catalogue_cache().change(|it| it.spot_prices.record(read, Timestamp::now()));
    }

    pub async fn load_quota(&self, quota: Quota) {
        let value = async {
            match if_found(self.applied_quota(quota.code).await)? {
                Some(applied) => Ok(applied),
                None => self.default_quota(quota.code).await,
            }
        };
        let read = self.within(QUOTA_TIMEOUT, Action::GetServiceQuota, value).await;
        self.catalogue_cache().change(|it| it.quotas.entry(quota).or_default().record(read, Timestamp::now()));
    }

    /// Counts the region's running instances, and the unused part of the reservations that have been loaded.
    pub async fn load_quota_use(&self) {
        let read = self.quota_use().await;
        self.catalogue_cache().change(|it| it.quota_use.record(read, Timestamp::now()));
    }

    pub(in crate::aws) async fn reservations(&self) -> Result<Vec<Reservation>, AwsError> {
        let request = &self.ec2().describe_capacity_reservations().max_results(1000);
        every_page(Action::DescribeCapacityReservations, |token| async move {
            let send = || request.clone().set_next_token(token.clone()).send();
            let page = self.call(Action::DescribeCapacityReservations, send).await?;
            Ok((page.capacity_reservations().iter().filter_map(reservation).collect(), page.next_token))
        })
        .await
    }

    /// Not found where the account has never had another value than the default.
    pub(in crate::aws) async fn applied_quota(&self, code: &str) -> Result<u32, AwsError> {
        const ACTION: Action = Action::GetServiceQuota;
        let request = || self.quotas().get_service_quota().service_code("ec2").quota_code(code).send();
        quota_value(ACTION, self.call(ACTION, request).await?.quota)
    }

    pub(in crate::aws) async fn default_quota(&self, code: &str) -> Result<u32, AwsError> {
        const ACTION: Action = Action::GetAwsDefaultServiceQuota;
        let request = || self.quotas().get_aws_default_service_quota().service_code("ec2").quota_code(code).send();
        quota_value(ACTION, self.call(ACTION, request).await?.quota)
    }

    async fn quota_use(&self) -> Result<BTreeMap<Quota, u32>, AwsError> {
        let request = &(self.ec2().describe_instances())
            .filters(filter("instance-state-name", ["running"]))
            .include_managed_resources(true)
            .max_results(1000);
        let mut counted: Vec<(InstanceType, bool, u32)> = every_page(Action::DescribeInstances, |token| async move {
            let send = || request.clone().set_next_token(token.clone()).send();
            let page = self.call(Action::DescribeInstances, send).await?;
            let instances = page.reservations().iter().flat_map(|it| it.instances());
            Ok((instances.filter_map(counted_instance).collect(), page.next_token))
        })
        .await?;
        let account = self.identity().await?.account;
        for it in self.known_catalogue().reservations.value().into_iter().flatten() {
            if it.is_active() && !it.capacity_block && it.owner == account {
                counted.push((it.instance_type.clone(), false, it.available));
            }
        }
        let types: Vec<InstanceType> = counted.iter().map(|(instance_type, ..)| instance_type.clone()).collect();
        let catalogue = self.catalogue(&types).await;
        if let Some(error) = &catalogue.specs.error
            && !catalogue.specs.unread(&types).is_empty()
        {
            return Err(error.clone());
        }
        let mut vcpus = BTreeMap::new();
        for (instance_type, spot, count) in counted {
            if let (Some(quota), Some(spec)) = (Quota::of(&instance_type, spot), catalogue.specs.get(&instance_type)) {
                *vcpus.entry(quota).or_default() += spec.vcpus * count;
            }
        }
        Ok(vcpus)
    }
}

/// The type, whether it is Spot, and 1. Capacity Blocks and Dedicated Hosts have quotas of their own.
fn counted_instance(instance: &aws_sdk_ec2::types::Instance) -> Option<(InstanceType, bool, u32)> {
    let lifecycle = instance.instance_lifecycle().map(|it| it.as_str());
    let tenancy = instance.placement().and_then(|it| it.tenancy()).map(|it| it.as_str());
    if lifecycle == Some("capacity-block") || tenancy == Some("host") {
        return None;
    }
    Some((InstanceType::new(instance.instance_type()?.as_str()), lifecycle == Some("spot"), 1))
}

fn quota_value(action: Action, quota: Option<aws_sdk_servicequotas::types::ServiceQuota>) -> Result<u32, AwsError> {
    match quota.and_then(|quota| quota.value) {
        Some(vcpus) => Ok(vcpus as u32),
        None => Err(AwsError::new(action, Cause::Server, "the reply had no value")),
    }
}

fn reservation(described: &CapacityReservation) -> Option<Reservation> {
    Some(Reservation {
        id: described.capacity_reservation_id()?.to_owned(),
        owner: described.owner_id().unwrap_or_default().to_owned(),
        instance_type: InstanceType::new(described.instance_type()?),
        zone: described.availability_zone().unwrap_or_default().into(),
        total: unsigned(described.total_instance_count),
        available: unsigned(described.available_instance_count),
        state: described.state()?.to_string(),
        open: described.instance_match_criteria().is_some_and(|it| it.as_str() == "open"),
        capacity_block: described.reservation_type().is_some_and(|it| it.as_str() == "capacity-block"),
    })
}
