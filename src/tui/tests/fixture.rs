//! A small fleet with one group in each state.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::fleet::*;
use crate::journal::{Intent, Work};

const ZONES: [&str; 3] = ["us-east-1a", "us-east-1b", "us-east-1c"];
/// Name, vCPUs, GiB, addresses on each interface, dollars an hour.
const TYPES: [(&str, u32, u64, u32, f64); 9] = [
    ("c5.large", 2, 4, 10, 0.085),
    ("c6i.large", 2, 4, 10, 0.085),
    ("g4dn.xlarge", 4, 16, 10, 0.526),
    ("m4.large", 2, 8, 7, 0.1),
    ("m5.large", 2, 8, 10, 0.096),
    ("m5.xlarge", 4, 16, 15, 0.192),
    ("m5a.large", 2, 8, 10, 0.086),
    ("m6a.large", 2, 8, 10, 0.0864),
    ("m6i.large", 2, 8, 10, 0.096),
];

pub fn now() -> Timestamp {
    "2026-03-14T03:00:00Z".parse().unwrap()
}

pub fn catalogue() -> Arc<Catalogue> {
    let mut catalogue = Catalogue::default();
    for (name, vcpus, gib, addresses_per_interface, _) in TYPES {
        let architectures = vec!["x86_64".into()];
        let basics = TypeSpec { current_generation: true, supports_spot: true, interfaces: 3, ..TypeSpec::default() };
        let spec = TypeSpec { vcpus, memory_mib: gib * 1024, addresses_per_interface, architectures, ..basics };
        let zones = ZONES.into_iter().filter(|zone| (name, *zone) != ("m5a.large", "us-east-1b")).map(Zone::from);
        catalogue.specs.known.insert(InstanceType::new(name), Some(spec));
        catalogue.offerings.known.insert(InstanceType::new(name), Some(zones.collect()));
    }
    (catalogue.specs.complete, catalogue.offerings.complete) = (true, true);
    Arc::new(catalogue)
}

/// All but m6i.large's, read three hours ago.
pub fn prices() -> Prices {
    let read_at = now() - SignedDuration::from_hours(3);
    let quotes = TYPES[..8].iter().map(|&(name, .., price)| (InstanceType::new(name), Quote { price, read_at }));
    Prices { on_demand: quotes.collect(), ..Prices::default() }
}

/// `listed` takes weights, and `running` has a word for each node.
pub fn self_managed(name: &str, listed: &str, running: &str) -> AsgGroup {
    let GroupName { cluster, name, .. } = name.parse().unwrap();
    let overrides: Vec<Override> = (parse_choices(listed).unwrap().into_iter())
        .map(|it| Override { instance_type: Some(it.instance_type), weight: it.weight, ..Override::default() })
        .collect();
    let instance = |(index, instance_type): (usize, &str)| Instance {
        id: format!("i-0a1b2c3d4e5f6{index:04}").into(),
        instance_type: Some(InstanceType::new(instance_type)),
        zone: ZONES[index % 3].into(),
        state: "InService".into(),
        healthy: true,
        protected: false,
        weight: None,
    };
    let launched = |instance: &Instance| {
        let launched_at = Some(now() - SignedDuration::from_hours(9));
        (instance.id.clone(), InstanceFacts { instance_type: None, spot: false, launched_at })
    };
    let template = TemplateRef { id: Some("lt-1".into()), name: Some(name.clone()), version: "1".into() };
    let mut asg = Asg {
        name: name.clone(),
        zones: ZONES.map(Zone::from).into(),
        template: Some(template.clone()),
        overrides,
        distribution: Some(Distribution::default()),
        instances: running.split_whitespace().enumerate().map(instance).collect(),
        ..Asg::default()
    };
    asg.sizes = Sizes { min: 0, max: 12, desired: asg.capacity() };
    let version = TemplateVersion { number: 1, image_id: Some("ami-1".into()), ..TemplateVersion::default() };
    let id =
        GroupId { account: "123456789012".into(), region: "us-east-1".into(), cluster, name, kind: Kind::SelfManaged };
    AsgGroup {
        templates: [(template, Reading::of(Template { in_use: version.clone(), latest: version }, now()))].into(),
        images: Reading::of(
            BTreeMap::from([(
                "ami-1".into(),
                Some(crate::fleet::Image { architecture: "x86_64".into(), ..Default::default() }),
            )]),
            now(),
        ),
        activities: Reading::of(Vec::new(), now()),
        recent_activities: Reading::of(Vec::new(), now()),
        refreshing: Reading::of(false, now()),
        instance_facts: Reading::of(asg.instances.iter().map(launched).collect(), now()),
        asg: Reading::of(Some(Arc::new(asg)), now()),
        ..AsgGroup::new(id, Arc::default())
    }
}

pub fn managed(name: &str, requested: &str, effective: &str, running: &str) -> AsgGroup {
    let group = self_managed(name, effective, running);
    let nodegroup = Nodegroup {
        status: "ACTIVE".into(),
        capacity_type: "ON_DEMAND".into(),
        ami_type: Some("AL2023_x86_64_STANDARD".into()),
        version: Some("1.33".into()),
        instance_types: types_of(&parse_choices(requested).unwrap()),
        asg_name: Some(group.id.name.clone()),
        sizes: group.asg().unwrap().sizes,
        ..Nodegroup::default()
    };
    let id = GroupId { kind: Kind::Managed, ..group.id.clone() };
    AsgGroup { id, manager: Manager::Eks(Box::new(Reading::of(nodegroup, now()))), ..group }
}

fn out_of_quota() -> AsgGroup {
    let group = managed("prod/gpu", "g4dn.xlarge", "g4dn.xlarge", "");
    let asg = Asg { sizes: Sizes { min: 0, max: 4, desired: 2 }, ..group.asg().unwrap().clone() };
    let failure = Activity {
        started_at: now() - SignedDuration::from_mins(6),
        status: "Failed".into(),
        description: "Launching a new EC2 instance".into(),
        message: Some("VcpuLimitExceeded - You have requested more vCPU capacity than your limit of 0 allows.".into()),
        zone: Some(ZONES[0].into()),
    };
    AsgGroup { asg: Reading::of(Some(Arc::new(asg)), now()), activities: Reading::of(vec![failure], now()), ..group }
}

pub fn groups() -> Vec<AsgGroup> {
    let denied = Reading::failed(AwsError::new(Action::DescribeNodegroup, Cause::Denied, "not authorized"));
    let long = "ci/integration-tests-20260914083015482100000007";
    vec![
        out_of_quota(),
        managed("ci/builders", "m4.large", "m4.large", "m4.large m4.large m4.large"),
        managed(long, "m6a.large", "m6a.large", "m6a.large m6a.large"),
        managed("prod/web", "m5.large m5a.large", "m5.large m5a.large", &("m5.large ".repeat(4) + "m4.large m4.large")),
        managed("prod/api", "m5.large", "m6i.large m5.large", "m5.large m5.large"),
        self_managed("prod/ingress", "c6i.large c5.large", "c6i.large c6i.large c5.large"),
        self_managed("prod/batch", "m5.xlarge:2 m5.large:1", "m5.xlarge m5.xlarge"),
        AsgGroup {
            manager: Manager::Eks(Box::new(denied)),
            ..managed("staging/locked", "m5.large", "m5.large", "m5.large")
        },
        AsgGroup {
            manager: Manager::Eks(Box::default()),
            ..managed("staging/late", "m5.large", "m5.large", "m5.large")
        },
    ]
}

/// With a Ready node for each instance.
fn joined(group: Group) -> Group {
    let node = |(index, instance): (usize, &Node)| {
        let node = KubeNode {
            name: format!("ip-10-0-{}-{index}.ec2.internal", group.id.name.len()),
            instance: Some(instance.id.clone()),
            created: instance.launched_at,
            version: "v1.33.5-eks-113cf36".into(),
            ready: true,
            conditions: vec![Condition { name: "Ready".into(), status: "True".into(), since: None, problem: None }]
                .into(),
            allocatable: Amounts { cpu_millis: 1930, memory_mib: 7100 },
            max_pods: 29,
            ..KubeNode::default()
        };
        (instance.id.clone(), Arc::new(node))
    };
    let seen =
        InCluster { nodes: Arc::new(group.in_service().enumerate().map(node).collect()), ..InCluster::default() };
    Group { kubernetes: KubeReading::Read(Arc::new(seen)), ..group }
}

/// The cluster prod, with pods on a node of web, some that wait, and a Fargate node.
pub fn prod() -> Cluster {
    let pod = |name: &str, problem: Option<&str>| KubePod {
        name: name.into(),
        owner: Some("Deployment".into()),
        problem: problem.map(Into::into),
        created: Some(now() - SignedDuration::from_hours(2)),
        requests: Amounts { cpu_millis: 900, memory_mib: 1024 },
        ..KubePod::default()
    };
    let pods = [pod("shop/cart-7d9f6c5b84-x2x9k", None), pod("shop/search-6b8d-qq4wz", Some("CrashLoopBackOff"))];
    let on_node =
        NodePods { pods: pods.map(Arc::new).into(), requested: Amounts { cpu_millis: 1800, memory_mib: 2048 } };
    let pending = PendingPods {
        workload: "Deployment shop/cart".into(),
        count: 2,
        since: Some(now() - SignedDuration::from_mins(3)),
        reason: "0/13 nodes are available: 13 Insufficient cpu.".into(),
        requests: pod("", None).requests,
        takers: vec![Taker { group: "prod/web".parse().unwrap(), at_maximum: false }],
        undecided: false,
    };
    let fargate = KubeNode {
        name: "fargate-ip-10-0-9-9".into(),
        launcher: Launcher::Fargate,
        ready: true,
        max_pods: 1,
        ..KubeNode::default()
    };
    Cluster {
        id: ClusterId { account: "123456789012".into(), region: "us-east-1".into(), name: "prod".into() },
        ungrouped: KubeReading::Read(vec![Arc::new(fargate)]),
        pending: KubeReading::Read(vec![Arc::new(pending)]),
        pods: KubeReading::Read(Arc::new([("ip-10-0-3-4.ec2.internal".into(), Arc::new(on_node))].into())),
        complete: true,
        polled: false,
        pools_unlisted: None,
    }
}

pub fn snapshot(groups: Vec<AsgGroup>) -> Snapshot {
    Snapshot {
        profile: Some("ops".into()),
        region: "us-east-1".into(),
        identity: Some(Identity { account: "123456789012".into(), arn: "arn:aws:iam::123456789012:user/ops".into() }),
        clusters: ["ci", "prod", "staging"].map(String::from).into(),
        groups: groups.into_iter().map(|group| Arc::new(joined(group.into()))).collect(),
        kubernetes: vec![Arc::new(prod())],
        catalogue: catalogue(),
        complete: true,
        read_at: Some(now()),
        ..Snapshot::default()
    }
}

/// A change from m5.large to m6i.large.
pub fn intent(group: GroupId, work: Work) -> Intent {
    Intent {
        id: "1".into(),
        at: now(),
        by: "ops".into(),
        from: "bastion".into(),
        profile: None,
        group,
        has_namesake: false,
        before: types_of(&parse_choices("m5.large").unwrap()),
        after: types_of(&parse_choices("m6i.large").unwrap()),
        ignored_checks: Vec::new(),
        undoes: None,
        newest_ami: false,
        preconditions: Default::default(),
        work,
    }
}
