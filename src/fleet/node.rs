//! One machine of a group, whatever the group's kind.

use jiff::Timestamp;

use super::{InstanceId, InstanceType, Lifecycle, Zone};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub id: InstanceId,
    /// `None` where AWS has not said.
    pub instance_type: Option<InstanceType>,
    pub zone: Zone,
    pub state: Lifecycle,
    pub healthy: bool,
    /// `None` in a group that buys both ways, until EC2 has been asked.
    pub spot: Option<bool>,
    pub launched_at: Option<Timestamp>,
}

impl Node {
    pub fn in_service(&self) -> bool {
        self.state == Lifecycle::InService
    }
}

/// `ip-10-0-1-7` for the Kubernetes node `ip-10-0-1-7.ec2.internal`. A name that EC2 did not give stays whole.
pub fn host_name(node_name: &str) -> &str {
    if node_name.ends_with(".internal") { node_name.split('.').next().unwrap_or(node_name) } else { node_name }
}
