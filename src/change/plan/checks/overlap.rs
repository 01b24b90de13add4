//! Warnings about replacing nodes: what the overlap needs, and what a clone does not inherit.

use super::{CheckCode, Checks, Status, unread};
use crate::change::plan::{Facts, Plan, cloning};
use crate::fleet::{AsgGroup, TypeSpec, Zone};
use crate::journal::{Replacement, Route, Work};
use crate::k8s::Priorities;
use crate::text;

/// The default quota of managed groups in a cluster.
const GROUP_QUOTA: usize = 30;

pub(super) fn check(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    let extra_nodes = match &plan.work {
        Work::Replace(replacement) => replacement.nodes,
        // EKS launches up to twice the number of zones ahead of the nodes that it drains.
        Work::Template if plan.nodes_replaced > 0 => 2 * facts.zones().len() as u32,
        _ => u32::from(plan.nodes_replaced > 0),
    };
    let specs: Option<Vec<&TypeSpec>> = plan.after.iter().map(|it| facts.catalogue.specs.get(it)).collect();
    let most = |measure: fn(&TypeSpec) -> u32| Some(specs.as_ref()?.iter().map(|it| measure(it)).max()? * extra_nodes);
    if extra_nodes > 0 {
        super::capacity::room_to_launch(checks, plan, facts, extra_nodes);
        let addresses = most(|spec| spec.interfaces * spec.addresses_per_interface);
        vcpus(checks, facts, plan.route, most(|spec| spec.vcpus), addresses);
        if plan.route != Route::Roll {
            subnets(checks, facts, addresses);
        }
    }
    super::workloads::check(checks, plan, facts);
    if let Some(replacement) = plan.replacement() {
        inheritance(checks, plan, facts, replacement);
    }
}

fn vcpus(checks: &mut Checks, facts: &Facts, route: Route, vcpus: Option<u32>, addresses: Option<u32>) {
    let groups = facts.names.value().map(Vec::len).filter(|groups| route == Route::Replace && *groups >= GROUP_QUOTA);
    let quota = groups
        .map(|groups| format!("; the cluster has {groups} managed groups, and the default quota is {GROUP_QUOTA}"));
    let (status, needs) = match (vcpus, addresses) {
        (Some(vcpus), Some(addresses)) => {
            (Status::Warn, format!("up to {vcpus} extra vCPUs of quota and {addresses} subnet addresses"))
        }
        _ => (Status::Unknown, "an unknown number of extra vCPUs and subnet addresses".into()),
    };
    checks.add(CheckCode::ExtraVcpus, status, format!("the overlap needs {needs}{}", quota.unwrap_or_default()));
}

fn subnets(checks: &mut Checks, facts: &Facts, addresses: Option<u32>) {
    let code = CheckCode::SubnetAddresses;
    let Some(subnets) = facts.subnets.value() else {
        checks.add(code, Status::Unknown, format!("cannot count free addresses: {}", unread(facts.subnets.error())));
        return;
    };
    let Some(addresses) = addresses else { return };
    // Nodes spread evenly over zones, whatever the number of subnets in each.
    let zones = facts.zones();
    let share = addresses.div_ceil(zones.len().max(1) as u32);
    let free_in = |zone: &Zone| subnets.iter().filter(|it| it.zone == *zone).map(|it| it.free_addresses).sum::<u32>();
    let tight: Vec<String> =
        zones.iter().filter(|it| free_in(it) < share).map(|it| format!("{} in {it}", free_in(it))).collect();
    let message = || format!("each zone needs up to {share} addresses, and its subnets have {}", tight.join(", "));
    checks.fail_if(code, !tight.is_empty(), message);
}

fn inheritance(checks: &mut Checks, plan: &Plan, facts: &Facts, replacement: &Replacement) {
    let (group, new) = (&*plan.group, &replacement.new_name);
    let lost = not_carried_over(group, facts);
    checks.fail_if(CheckCode::NotCarriedOver, !lost.is_empty(), || format!("{new} will lack {}", lost.join("; ")));
    let lists = [
        ("hooks", &facts.hooks),
        ("scheduled actions", &facts.scheduled_actions),
        ("scaling policies", &facts.scaling_policies),
    ];
    for (what, list) in lists {
        if let Some(error) = list.error() {
            let message = format!("cannot list the ASG's {what}, which {new} would lack: {error}");
            checks.add(CheckCode::NotCarriedOver, Status::Unknown, message);
        }
    }
    autoscaler_priority(checks, group, facts, new);
    let sources = group.asg().map(|asg| asg.traffic_sources.join(", ")).filter(|sources| !sources.is_empty());
    let blocked = |sources| {
        format!("the drain waits until you attach these load balancers or target groups to {new}'s ASG: {sources}")
    };
    checks.judge(CheckCode::LoadBalancers, sources.map(blocked));
    checks.judge(CheckCode::StackOwned, stack_owned(plan, new));
}

/// Cluster Autoscaler's priority expander knows a group by its ASG's name, which EKS makes from the group's.
fn autoscaler_priority(checks: &mut Checks, group: &AsgGroup, facts: &Facts, new: &str) {
    let code = CheckCode::AutoscalerPriority;
    let (Some(asg), Some(read)) = (group.asg(), &facts.priorities) else { return };
    let priorities = match read {
        Ok(priorities) => priorities,
        Err(why) => {
            let message = format!("if Cluster Autoscaler uses its priority expander, a pattern must match eks-{new}-*");
            checks.add(code, Status::Unknown, format!("{message}: {why}"));
            return;
        }
    };
    let before = priorities.of(&asg.name);
    let after = priorities.of(&format!("eks-{new}-{}", uuid::Uuid::nil()));
    let words = |priority: Option<i64>| priority.map_or("no priority".into(), |it| format!("priority {it}"));
    checks.fail_if(code, before != after, || {
        format!(
            "{} has {} in Cluster Autoscaler's priority expander, and {new} would have {}: add a pattern for \
             eks-{new}-* to the ConfigMap {}",
            group.id.name,
            words(before),
            words(after),
            Priorities::CONFIG_MAP
        )
    });
}

fn not_carried_over(group: &AsgGroup, facts: &Facts) -> Vec<String> {
    let cluster = &group.id.cluster;
    let own = [
        "k8s.io/cluster-autoscaler/enabled".into(),
        format!("k8s.io/cluster-autoscaler/{cluster}"),
        format!("kubernetes.io/cluster/{cluster}"),
    ];
    let by_hand = |key: &&String| !own.contains(key) && !key.starts_with("eks:") && !key.starts_with("aws:");
    let asg_tags = group.asg().into_iter().flat_map(|asg| asg.tags.keys()).filter(by_hand);
    let hooks = facts
        .hooks
        .value()
        .into_iter()
        .flatten()
        .filter(|it| !["Launch-LC-Hook", "Terminate-LC-Hook"].contains(&it.as_str()));
    let suspended = group.asg().into_iter().flat_map(|asg| &asg.suspended_processes);
    let labels = group.nodegroup().into_iter().flat_map(|it| it.labels.keys()).filter(|key| !cloning::keeps_label(key));
    let lost = [
        ("the ASG's tags", text::join(asg_tags, ", ")),
        ("the lifecycle hooks", text::join(hooks, ", ")),
        ("the scheduled actions", text::join(facts.scheduled_actions.value().into_iter().flatten(), ", ")),
        ("the scaling policies", text::join(facts.scaling_policies.value().into_iter().flatten(), ", ")),
        ("the suspension of", text::join(suspended, ", ")),
        ("the reserved labels", text::join(labels, ", ")),
    ];
    lost.into_iter().filter(|(_, names)| !names.is_empty()).map(|(what, names)| format!("{what} {names}")).collect()
}

/// A stack that made the old group usually made its role and template too, and deletes them with it.
fn stack_owned(plan: &Plan, new: &str) -> Option<String> {
    let role = plan.group.nodegroup()?.node_role.rsplit('/').next()?;
    let template = plan.group.template_ref().map(|template| template.label());
    let by_eksctl = |name: &str| name.starts_with("eksctl-");
    let named_by_stack = by_eksctl(role) || role.contains("NodeInstanceRole") || template.is_some_and(by_eksctl);
    let stack = match plan.owner_name() {
        Some(owner) => owner,
        None if named_by_stack => "a CloudFormation stack",
        None => return None,
    };
    let template = template.map(|template| format!(" and the launch template {template}")).unwrap_or_default();
    Some(format!(
        "{new} reuses the role {role}{template}, which may belong to {stack}: deleting that stack later would break it"
    ))
}
