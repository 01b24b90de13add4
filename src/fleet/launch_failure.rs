//! Why a launch failed, from the words of AWS's message.

use strum::IntoStaticStr;

use super::Purchase;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
pub enum LaunchFailure {
    #[strum(serialize = "no capacity")]
    Capacity,
    #[strum(serialize = "no Spot capacity")]
    SpotCapacity,
    #[strum(serialize = "Spot price too low")]
    SpotPrice,
    #[strum(serialize = "reservation unusable")]
    Reservation,
    #[strum(serialize = "vCPU quota")]
    Quota,
    #[strum(serialize = "Spot quota")]
    SpotQuota,
    #[strum(serialize = "instance quota")]
    InstanceQuota,
    #[strum(serialize = "EBS quota")]
    VolumeQuota,
    #[strum(serialize = "no EBS capacity")]
    VolumeCapacity,
    #[strum(serialize = "fleet quota")]
    FleetQuota,
    #[strum(serialize = "network interface quota")]
    InterfaceQuota,
    #[strum(serialize = "tag refused")]
    Tags,
    #[strum(serialize = "type not in zone")]
    Zone,
    #[strum(serialize = "zone closed")]
    ZoneClosed,
    #[strum(serialize = "subnet full")]
    Subnet,
    #[strum(serialize = "subnet missing")]
    SubnetMissing,
    #[strum(serialize = "wrong architecture")]
    Architecture,
    #[strum(serialize = "KMS key unusable")]
    KmsKey,
    #[strum(serialize = "image unavailable")]
    Image,
    #[strum(serialize = "image not ready")]
    ImagePending,
    #[strum(serialize = "image parameter missing")]
    ImageParameter,
    #[strum(serialize = "no Dedicated Host")]
    Host,
    #[strum(serialize = "user data refused")]
    UserData,
    #[strum(serialize = "network interfaces refused")]
    Interfaces,
    #[strum(serialize = "no Marketplace subscription")]
    Subscription,
    #[strum(serialize = "security group unusable")]
    SecurityGroup,
    #[strum(serialize = "key pair missing")]
    KeyPair,
    #[strum(serialize = "instance profile missing")]
    InstanceProfile,
    #[strum(serialize = "launch template missing")]
    Template,
    #[strum(serialize = "disk settings refused")]
    Disks,
    #[strum(serialize = "placement group unusable")]
    PlacementGroup,
    #[strum(serialize = "setting not supported")]
    Unsupported,
    #[strum(serialize = "free plan")]
    FreePlan,
    #[strum(serialize = "not authorized")]
    Denied,
    #[strum(serialize = "account blocked")]
    AccountBlocked,
    #[strum(serialize = "abandoned by a lifecycle hook")]
    Hook,
    #[strum(serialize = "load balancer unusable")]
    LoadBalancer,
    #[strum(serialize = "unhealthy at boot")]
    UnhealthyAtBoot,
    #[strum(serialize = "error at AWS")]
    AwsFault,
    #[strum(serialize = "cancelled")]
    Cancelled,
    #[strum(serialize = "launch error")]
    Other,
}

/// Messages come with and without their code, so each cause has both. The first row that fits decides.
const SIGNS: &[(LaunchFailure, &[&str])] = {
    use LaunchFailure::*;
    &[
        (Quota, &["vcpulimitexceeded", "vcpu limit"]),
        (SpotQuota, &["maxspotinstancecountexceeded", "max spot instance count"]),
        (InstanceQuota, &["instancelimitexceeded", "are already running", "instance limit", "more running instance"]),
        (VolumeQuota, &["volumelimitexceeded", "volume limit", "storage limit", "maxiopslimitexceeded"]),
        (VolumeCapacity, &["insufficientvolumecapacity"]),
        (FleetQuota, &["maximum fleet requests", "maxfleetcountexceeded"]),
        (InterfaceQuota, &["networkinterfacelimitexceeded", "maximum number of network interfaces"]),
        (Tags, &["tagpolicyviolation", "tag policy", "valid tag key", "taglimitexceeded"]),
        (Host, &["insufficienthostcapacity", "hostlimitexceeded"]),
        (Unsupported, &["marketplace product is not supported", "encrypted volumes are not supported"]),
        (AccountBlocked, &["not subscribed to this service"]),
        (KmsKey, &["kmskey", "kms key", "kms:", "client.internalerror", "client error on launch", "encrypted volume"]),
        (Image, &["not authorized for image"]),
        (
            Denied,
            &[
                "unauthorizedoperation",
                "not authorized",
                "service-linked role",
                "servicelinkedrole",
                "httptokensenforced",
            ],
        ),
        (Reservation, &["reservation", "capacity block", "capacity-block"]),
        (SpotPrice, &["spot request price", "spotmaxpricetoolow"]),
        (SpotCapacity, &["no spot capacity"]),
        (
            Capacity,
            &[
                "insufficientinstancecapacity",
                "do not have sufficient",
                "insufficient capacity",
                "insufficientreservedinstancecapacity",
            ],
        ),
        (SpotCapacity, &["unfulfillablecapacity", "unable to fulfill capacity", "no capacity available"]),
        (Zone, &["not supported in your requested availability zone"]),
        (ZoneClosed, &["availability zone is no longer supported", "availability zone is currently constrained"]),
        (Subnet, &["insufficientfreeaddresses", "not enough free addresses", "insufficientcidrblocks"]),
        (SubnetMissing, &["invalidsubnetid", "the subnet id", "no default subnet"]),
        (Architecture, &["architecture"]),
        (ImagePending, &["is pending, and cannot be run"]),
        (Subscription, &["optinrequired", "marketplace"]),
        (
            Image,
            &["invalidamiid", "the image id", "the ami id", "has been disabled", "allowed ami", "expecting \"ami-"],
        ),
        (ImageParameter, &["parameter store", "ssm parameter"]),
        (UserData, &["user data"]),
        (Interfaces, &["multiple network interfaces", "invalidnetworkinterface", "interface: [eni-"]),
        (SecurityGroup, &["invalidgroup.", "security group"]),
        (KeyPair, &["invalidkeypair", "key pair"]),
        (InstanceProfile, &["iaminstanceprofile", "instance profile"]),
        (Template, &["invalidlaunchtemplate", "specified launch template", "launch template version"]),
        (Disks, &["device name", "virtualname", "block device", "blockdevicemapping", "snapshot", "iops"]),
        (PlacementGroup, &["placement group", "placementgroup"]),
        (FreePlan, &["free tier"]),
        (Unsupported, &["not supported", "unsupported", "does not support", "cpuoptions", "enhanced networking"]),
        (AccountBlocked, &["account is currently blocked", "pendingverification", "being verified"]),
        (Hook, &["lifecycle action"]),
        (LoadBalancer, &["load balancer", "target group"]),
        (AwsFault, &["internalerror", "internal error", "requestlimitexceeded", "request limit exceeded"]),
        (UnhealthyAtBoot, &["became unhealthy"]),
    ]
};

impl LaunchFailure {
    pub fn from_message(message: &str) -> Self {
        let message = message.to_lowercase();
        let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| message.contains(sign)));
        // Both markets use the same codes for a shortage, and only the opening words tell them apart.
        match found.map_or(Self::Other, |(failure, _)| *failure) {
            Self::Capacity if message.contains("launch spot instances") => Self::SpotCapacity,
            Self::SpotCapacity if message.contains("launch on-demand instances") => Self::Capacity,
            failure => failure,
        }
    }

    /// A shortage's message need not name the market, and a group that buys in only one settles it.
    pub fn for_purchase(self, purchase: Purchase) -> Self {
        match purchase {
            Purchase::Spot if self.is_shortage() => Self::SpotCapacity,
            Purchase::OnDemand if self.is_shortage() => Self::Capacity,
            _ => self,
        }
    }

    pub fn label(self) -> &'static str {
        self.into()
    }

    pub fn is_shortage(self) -> bool {
        matches!(self, Self::Capacity | Self::SpotCapacity)
    }

    /// Whether one of EC2's vCPU quotas may be what was reached.
    pub fn is_vcpu_quota(self) -> bool {
        matches!(self, Self::Quota | Self::SpotQuota | Self::InstanceQuota)
    }
}
