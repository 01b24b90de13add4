//! eksctl and Cluster API.

use super::*;

const MANAGED: &str = "AWSManagedMachinePool";

#[test]
fn eksctl_gives_lists_distributions_and_its_default() {
    let loaded = yaml(&eksctl(
        "managedNodeGroups:
  - {name: list, instanceTypes: [m6i.large, m5.large], spot: true}
  - {name: one, instanceType: c5.large}
  - {name: plain}
  - {name: selected, instanceSelector: {vCPUs: 2}}
  - {name: expanded, instanceSelector: {vCPUs: 2}, instanceTypes: [c5.large]}
  - {name: templated, launchTemplate: {id: lt-1}}
  - {instanceType: r5.large}
nodeGroups:
  - {name: mixed, instanceType: mixed, instancesDistribution: {instanceTypes: [m5.large, m5a.large]}}
  - {name: 007, instanceSelector: {}}
",
    ));
    assert_declares(
        &loaded,
        &[
            "prod/list: m6i.large m5.large",
            "prod/one: c5.large",
            "prod/plain: m5.large",
            "prod/selected: ? [declared-unresolved]",
            "prod/expanded: c5.large",
            "prod/templated: ? [declared-unresolved]",
            "prod/(unnamed): r5.large [declared-unresolved]",
            "prod/mixed: m5.large m5a.large",
            "prod/007: m5.large",
        ],
    );
    assert_eq!(loaded.all()[1].at.line, 6);
}

#[test]
fn eksctl_mistakes_are_invalid() {
    let many = text::join((0..21).map(|size| format!("m5.{size}xlarge")), ", ");
    for (block, keys, says) in [
        ("managedNodeGroups", "instanceTypes: m5.large", "is a string, but takes a list"),
        ("managedNodeGroups", "instanceType: [m5.large]", "is a list, but takes one string"),
        ("managedNodeGroups", "instanceType: 'm5.large,c5.large'", "several types in one string"),
        ("managedNodeGroups", "instanceType: m5.large, instanceTypes: [c5.large]", "both set"),
        ("managedNodeGroups", "instanceType: m5.large, launchTemplate: {id: lt-1}", "launchTemplate are both set"),
        ("managedNodeGroups", "instanceType: m5.large, instanceSelector: {vCPUs: 2}", "instanceSelector are both"),
        ("managedNodeGroups", "instanceTypes: [m5.large, M5.large]", "m5.large twice"),
        (
            "managedNodeGroups",
            "instance_types: [m5.large]",
            "instance_types, which eksctl refuses; it reads instanceTypes",
        ),
        ("managedNodeGroups", "instanceTypes: [large]", "not an instance type"),
        ("managedNodeGroups", &format!("instanceTypes: [{many}]"), "21 types"),
        ("nodeGroups", "instanceTypes: [m5.large]", "it reads instancesDistribution.instanceTypes"),
        ("nodeGroups", "instanceType: mixed", "there is no instancesDistribution"),
        ("nodeGroups", "instanceType: c5.large, instancesDistribution: {instanceTypes: [m5.large]}", "both set"),
    ] {
        let loaded = yaml(&eksctl(&format!("{block}:\n  - {{name: web, {keys}}}\n")));
        assert!(brief(&loaded.all()[0]).ends_with(" [invalid-declaration]"), "{keys}");
        assert_says(&loaded, "cluster.yaml:5");
        assert_says(&loaded, says);
    }
    assert_says(&yaml(&eksctl("nodeGroups: {name: web}")), "nodeGroups must be a list");
}

#[test]
fn anchors_and_merge_keys_are_followed() {
    let loaded = yaml(&eksctl(
        "managedNodeGroups:
  - &base
    name: a
    instanceTypes: &types [m5.large, c5.large]
  - {<<: *base, name: b}
  - {name: c, instanceTypes: [r5.large], <<: [*base]}
  - {name: d, instanceTypes: *types}
",
    ));
    let shared =
        ["prod/a: m5.large c5.large", "prod/b: m5.large c5.large", "prod/c: r5.large", "prod/d: m5.large c5.large"];
    assert_declares(&loaded, &shared);
}

#[test]
fn placeholders_are_unknown() {
    let config =
        eksctl("managedNodeGroups:\n  - name: web\n    instanceType: ${TYPE}\n").replace("prod", "'${CLUSTER}'");
    assert_declares(&yaml(&config), &["?/web: ? [declared-unresolved]"]);
}

#[test]
fn eksctl_asgs_are_known_by_tag_or_stack() {
    let loaded = yaml(&eksctl("nodeGroups: [{name: web, instanceType: c5.large}]"));
    let groups = [
        live(Kind::SelfManaged, "prod/a", &[("alpha.eksctl.io/nodegroup-name", "web")]),
        live(Kind::SelfManaged, "prod/b", &[("eksctl.io/v1alpha2/nodegroup-name", "web")]),
        asg("prod/eksctl-prod-nodegroup-web-NodeGroup-1A2B"),
        asg("prod/eksctl-prod-nodegroup-web-2-NodeGroup-1A2B"),
        managed("prod/web"),
    ];
    assert_eq!(matched(&loaded, &groups), ["c5.large", "c5.large", "c5.large", "-", "-"]);
}

#[test]
fn pools_give_each_kind_of_key() {
    let loaded = yaml(
        &[
            pool(MANAGED, "one", "{instanceType: m5.large}"),
            pool(MANAGED, "plural", "{instanceTypes: [c5.large, c4.large]}"),
            pool(MANAGED, "template", "{awsLaunchTemplate: {instanceType: r5.large}}"),
            pool(MANAGED, "plain", "{}"),
            pool(MANAGED, "both", "{instanceType: m5.large, instanceTypes: [c5.large]}"),
            pool(MANAGED, "clash", "{instanceType: m5.large, awsLaunchTemplate: {name: x}}"),
            pool(MANAGED, "typo", "{instance_type: m5.large}"),
            pool("AWSMachinePool", "asg", "{awsLaunchTemplate: {instanceType: m5.large}}"),
            pool(
                "AWSMachinePool",
                "mixed",
                "{awsLaunchTemplate: {instanceType: m5.large}, mixedInstancesPolicy: {overrides: [{instanceType: c5.large}]}}",
            ),
        ]
        .concat(),
    );
    assert_declares(
        &loaded,
        &[
            "?/one: m5.large",
            "?/plural: c5.large c4.large",
            "?/template: r5.large",
            "?/plain: t3.medium",
            "?/both: c5.large [invalid-declaration]",
            "?/clash: m5.large [invalid-declaration]",
            "?/typo: m5.large [ignored-key]",
            "?/asg: m5.large",
            "?/mixed: c5.large",
        ],
    );
    assert_says(&loaded, "a later edit does nothing");
    assert_says(&loaded, "do not know instanceTypes");
    assert_eq!(matched(&loaded, &[managed("x/default_one"), asg("x/asg")]), ["m5.large", "m5.large"]);
}

#[test]
fn default_names_are_the_providers() {
    let loaded = yaml(&[pool(MANAGED, "a.b", "{}"), pool(MANAGED, &"a".repeat(60), "{}")].concat());
    let names: Vec<_> = loaded.all().iter().filter_map(Declaration::live_name).collect();
    assert_eq!(names, ["default_a_b", "capa_ppsi0n32mr2ky27p18nkndcyg14"]);
}

#[test]
fn a_pool_finds_its_cluster_across_files_and_lists() {
    let item = |kind: &str, name: &str, spec: &str| {
        format!(
            "- {{apiVersion: x.cluster.x-k8s.io/v1beta1, kind: {kind}, metadata: {{name: {name}}}, spec: {spec}}}\n"
        )
    };
    let list = [
        "apiVersion: v1\nkind: List\nitems:\n".into(),
        item("AWSManagedControlPlane", "blue-plane", "{eksClusterName: blue}"),
        item("AWSManagedControlPlane", "green-control-plane", "{}"),
        item("Cluster", "b", "{controlPlaneRef: {name: blue-plane}}"),
        item("MachinePool", "x", "{clusterName: b, template: {spec: {infrastructureRef: {name: one}}}}"),
        item("MachinePool", "y", "{clusterName: green, template: {spec: {infrastructureRef: {name: two}}}}"),
    ];
    let pools = ["one", "two", "three"].map(|name| pool(MANAGED, name, "{}"));
    let loaded = Tree::of(&[("all.yaml", &list.concat()), ("pools.yml", &pools.concat())]).load();
    assert_declares(
        &loaded,
        &["blue/one: t3.medium", "default_green-control-plane/two: t3.medium", "?/three: t3.medium"],
    );
}

#[test]
fn a_pool_does_not_spell_its_capacity_type_as_aws_does() {
    let with = |capacity: &str| yaml(&pool("AWSManagedMachinePool", "web", &format!("{{capacityType: {capacity}}}")));
    assert_declares(&with("spot"), &["?/web: t3.medium"]);
    assert_declares(&with("'${CAPACITY}'"), &["?/web: t3.medium"]);
    assert_declares(&with("ON_DEMAND"), &["?/web: t3.medium [invalid-declaration]"]);
}
