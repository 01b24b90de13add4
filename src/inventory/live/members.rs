//! Which of a cluster's nodes belong to each of its groups. They are matched by instance id.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::fleet::{Group, InstanceId, KubeNode};
use crate::k8s::{LiveNode, NodeTemplate};

pub struct Members {
    /// In the order of the groups.
    pub of_groups: Vec<GroupMembers>,
    pub ungrouped: Vec<Arc<KubeNode>>,
}

pub struct GroupMembers {
    pub nodes: Arc<BTreeMap<InstanceId, Arc<KubeNode>>>,
    /// Each kind of node once.
    pub templates: Vec<Arc<NodeTemplate>>,
}

impl Members {
    pub fn of(groups: &[Arc<Group>], nodes: &[Arc<LiveNode>]) -> Self {
        let mut unclaimed: HashMap<&InstanceId, &LiveNode> = HashMap::with_capacity(nodes.len());
        for live in nodes {
            let Some(instance) = &live.node.instance else { continue };
            // An instance that has registered again under another name leaves a dead node behind.
            if unclaimed.get(instance).is_none_or(|other| !other.node.ready) {
                unclaimed.insert(instance, live);
            }
        }
        let mut of_groups = Vec::new();
        for group in groups {
            let own: Vec<_> = group.instances().iter().filter_map(|it| unclaimed.remove_entry(&it.id)).collect();
            let mut templates = Vec::new();
            for (_, live) in &own {
                // Equal templates share one allocation.
                if !templates.iter().any(|known| Arc::ptr_eq(known, &live.template)) {
                    templates.push(live.template.clone());
                }
            }
            let nodes = Arc::new(own.into_iter().map(|(id, live)| (id.clone(), live.node.clone())).collect());
            of_groups.push(GroupMembers { nodes, templates });
        }
        let is_ungrouped =
            |live: &&Arc<LiveNode>| live.node.instance.as_ref().is_none_or(|id| unclaimed.contains_key(id));
        Self { of_groups, ungrouped: nodes.iter().filter(is_ungrouped).map(|live| live.node.clone()).collect() }
    }
}
