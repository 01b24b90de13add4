//! The rules of assets/modules.toml.

use super::*;
use crate::fleet::DEPLOY_WARNING;

const SINGULAR: &str = r#"node_groups = { web = { instance_type = "m5.large" } }"#;

/// Checks what the one group declares, and that it claims the live group.
#[track_caller]
fn check(text: &str, wanted: &str, group: Group) -> Declarations {
    let loaded = terraform(text);
    assert_declares(&loaded, &[wanted]);
    assert_ne!(matched(&loaded, &[group]), ["-"], "{:?}", loaded.all()[0].clues);
    loaded
}

fn call(source: &str, version: &str, arguments: &str) -> String {
    format!(
        "module \"it\" {{\n source = \"{source}\"\n version = \"{version}\"\n cluster_name = \"prod\"\n {arguments}\n}}\n"
    )
}

#[test]
fn the_demo_asks_for_m5_through_an_ignored_key() {
    let loaded = check(
        include_str!("../../../assets/demo/main.tf"),
        "ci/builders: m5.large [ignored-key]",
        managed("ci/builders"),
    );
    assert_says(&loaded, "main.tf:13 sets instance_type, which terraform-aws-eks 14 ignores; it reads instance_types.");
    assert_says(&loaded, "its default, m4.large");
    assert_says(&loaded, DEPLOY_WARNING);
}

#[test]
fn node_groups_differ_by_generation() {
    let pets = || managed("prod/prod-web-calm-otter");
    check(&eks("13.2.1", SINGULAR), "prod/web: m5.large", pets());
    check(
        &eks("13.2.1", r#"node_groups = { web = { instance_types = ["m5.large"] } }"#),
        "prod/web: m5.large [ignored-key]",
        pets(),
    );
    check(&eks("~> 16.0", SINGULAR), "prod/web: m5.large [ignored-key]", pets());
    check(&eks("17.24.0", SINGULAR), "prod/web: m5.large [ignored-key]", managed("prod/prod-web*"));
    check(
        &eks("17.24.0", r#"node_groups = { web = { name_prefix = "w-" } }"#),
        "prod/web: m4.large",
        managed("prod/w-*"),
    );
    check(&eks("17.24.0", r#"node_groups = [{ name = "exact" }]"#), "prod/exact: m4.large", managed("prod/exact"));
    let both = r#"node_groups = { web = { instance_type = "m5.large", instance_types = ["c5.large"] } }"#;
    check(&eks("15.0.0", both), "prod/web: c5.large [ignored-key]", pets());
    let on_template =
        r#"node_groups = { web = { instance_types = ["c5.large", "m5.large"], set_instance_types_on_lt = true } }"#;
    check(&eks("15.2.0", on_template), "prod/web: c5.large [ignored-key]", pets());
}

#[test]
fn old_managed_groups_fall_back_in_order() {
    let workers = "workers_group_defaults = { instance_type = \"r5.large\" }\n";
    let defaults = "node_groups_defaults = { instance_types = [\"c5.large\"] }\n";
    let bare = "node_groups = { web = {} }";
    assert_declares(&terraform(&eks("14.0.0", &[workers, bare].concat())), &["prod/web: r5.large"]);
    assert_declares(&terraform(&eks("14.0.0", &[workers, defaults, bare].concat())), &["prod/web: c5.large"]);
    let ignored = terraform(&eks("14.0.0", &[defaults, SINGULAR].concat()));
    assert_declares(&ignored, &["prod/web: m5.large [ignored-key]"]);
    assert_says(&ignored, "It deploys c5.large from instance_types at");
}

#[test]
fn the_version_comes_from_init_then_the_constraint_then_the_reference() {
    let tree = Tree::of(&[("main.tf", &eks(">= 12", SINGULAR))]);
    assert_declares(&tree.load(), &["prod/web: m5.large [ignored-key]"]);
    assert_says(&tree.load(), "An older version that is allowed here differs");
    tree.write(".terraform/modules/modules.json", r#"{"Modules": [{"Key": "eks", "Version": "13.2.1"}]}"#);
    assert_declares(&tree.load(), &["prod/web: m5.large"]);

    let source = "git::https://github.com/terraform-aws-modules/terraform-aws-eks.git?ref=v12.0.0";
    assert_declares(&terraform(&call(source, "", SINGULAR)), &["prod/web: m5.large"]);
    let both = r#"node_groups = { web = { instance_type = "m5.large", instance_types = ["c5.large"] } }"#;
    assert_declares(&terraform(&eks(">= 12", both)), &["prod/web: ? [declared-unresolved]"]);
    assert_declares(&terraform(&eks("", "eks_managed_node_groups = { web = {} }")), &["prod/web: t3.medium"]);
    assert_declares(&terraform(&eks("20.0.0", SINGULAR)), &["prod/web: m5.large [ignored-key] [invalid-declaration]"]);
}

#[test]
fn worker_groups_are_named_and_mixed_as_the_module_does_it() {
    let template = |keys: &str| eks("17.0.0", &format!("worker_groups_launch_template = [{{ name = \"w\", {keys} }}]"));
    let group = || asg("prod/prod-w*");
    check(
        &eks("8.0.0", r#"worker_groups = [{ instance_type = "c5.large" }]"#),
        "prod/0: c5.large",
        asg("prod/prod-0*"),
    );
    let plain = r#"worker_groups = [{ name = "w", override_instance_types = ["c5.large"] }]"#;
    check(&eks("17.0.0", plain), "prod/w: c5.large [ignored-key]", group());
    check(&template(""), "prod/w: m4.large", live(Kind::SelfManaged, "prod/x", &[("Name", "prod-w-eks_asg")]));
    check(
        &template(r#"instance_type = "r5.large", override_instance_types = ["c5.large"]"#),
        "prod/w: c5.large",
        group(),
    );
    let strategy = r#"on_demand_allocation_strategy = "prioritized""#;
    check(&template(strategy), "prod/w: m5.large m5a.large m5d.large m5ad.large", group());
    let replaced = check(
        &template(&format!("{strategy}, instance_type = \"r5.large\"")),
        "prod/w: r5.large [ignored-key]",
        group(),
    );
    assert_says(&replaced, "m5ad.large, instead");
}

#[test]
fn version_3_makes_a_duplicate_from_its_default() {
    let groups =
        r#"worker_groups_launch_template = [{ instance_type = "t3.large" }, { override_instance_type = "t3a.large" }]"#;
    let loaded = terraform(&eks("3.0.0", groups));
    assert_declares(&loaded, &["prod/0: t3.large t3.large [invalid-declaration]", "prod/1: m4.large t3a.large"]);
    assert_says(&loaded, "the default of override_instance_type");
}

#[test]
fn current_managed_groups_take_defaults_until_21() {
    let defaults = "eks_managed_node_group_defaults = { instance_types = [\"c5.large\"], use_name_prefix = false }\n";
    let bare = "eks_managed_node_groups = { web = { instance_types = null }, off = { create = false } }";
    check(&eks("~> 20.0", &[defaults, bare].concat()), "prod/web: c5.large [ignored-key]", managed("prod/web"));
    check(&eks("~> 21.0", &[defaults, bare].concat()), "prod/web: c5.large [invalid-declaration]", managed("prod/web"));
    check(&eks("~> 21.0", bare), "prod/web: t3.medium", managed("prod/web-*"));
    let group = |keys: &str| eks("21.1.0", &format!("eks_managed_node_groups = {{ web = {{ {keys} }} }}"));
    check(&group(r#"name = "n", instance_type = "m5.large""#), "prod/n: m5.large [ignored-key]", managed("prod/n-*"));
    check(&group(r#"instanse_types = ["m5.large"]"#), "prod/web: m5.large [ignored-key]", managed("prod/web-*"));
    check(&group(r#"instance_types = "m5.large""#), "prod/web: m5.large [invalid-declaration]", managed("prod/web-*"));
    let block = r#"capacity_type = "CAPACITY_BLOCK", instance_types = ["p5.48xlarge"]"#;
    check(&group(block), "prod/web: p5.48xlarge", live(Kind::Managed, "prod/other", &[("Name", "web")]));
}

#[test]
fn groups_may_be_computed_and_partly_unknown() {
    let groups = r#"eks_managed_node_groups = merge(var.extra, {
    for name, group in { a = { instance_type = "m5.large" } } :
    name => merge({ subnet_ids = module.vpc.ids }, group, { instance_types = [group.instance_type] })
  }, { b = local.missing })"#;
    let loaded = terraform(&eks("20.0.0", groups));
    assert_declares(
        &loaded,
        &["prod/a: m5.large", "prod/b: ? [declared-unresolved]", "prod/module.eks: ? [declared-unresolved]"],
    );
    assert_eq!(matched(&loaded, &[managed("prod/b-*")]), ["?"]);
}

#[test]
fn self_managed_overrides_moved_in_21_and_need_their_switch() {
    let overrides = r#"{ override = [{ instance_type = "m5.large" }, { instance_type = "c5.large" }] }"#;
    let nested = format!("{{ launch_template = {overrides} }}");
    for (version, on, policy, wanted) in [
        ("19.0.0", true, overrides, "m5.large c5.large"),
        ("21.0.0", true, &nested, "m5.large c5.large"),
        ("21.0.0", true, overrides, "m5.large c5.large [ignored-key]"),
        ("19.0.0", false, overrides, "m5.large c5.large [ignored-key]"),
        ("21.0.0", false, "null", "m6i.large"),
    ] {
        let keys = format!("use_mixed_instances_policy = {on}, mixed_instances_policy = {policy}");
        let text = eks(version, &format!("self_managed_node_groups = {{ w = {{ {keys} }} }}"));
        check(&text, &format!("prod/w: {wanted}"), asg("prod/w-*"));
    }
}

#[test]
fn submodules_find_their_cluster_through_the_parents_output() {
    let submodule = |folder: &str, keys: &str| {
        let text = call(
            &format!("terraform-aws-modules/eks/aws//modules/{folder}"),
            "20.0.0",
            &format!("name = \"web\"\n{keys}"),
        );
        text.replace("\"prod\"", "module.eks.cluster_name") + &eks("20.0.0", "")
    };
    check(
        &submodule("eks-managed-node-group", r#"instance_types = ["c5.large"]"#),
        "prod/web: c5.large",
        managed("prod/web-*"),
    );
    check(&submodule("self-managed-node-group", "use_name_prefix = false"), "prod/web: m6i.large", asg("prod/web"));
    let singular = submodule("eks-managed-node-group", r#"instance_type = "c5.large""#);
    check(&singular, "prod/web: c5.large [invalid-declaration]", managed("prod/web-*"));
}

#[test]
fn cloudposse_names_come_from_the_label() {
    let label = "module \"this\" {\n source = \"cloudposse/label/null\"\n namespace = \"EG\"\n stage = \"te_st\"\n name = \"eks\"\n}\n";
    let pool = |version: &str, keys: &str| {
        call("cloudposse/eks-node-group/aws", version, &format!("context = module.this.context\n{keys}")) + label
    };
    for (version, keys, name) in [
        ("3.4.0", "", "eg-test-eks-workers-lynx"),
        ("3.4.0", "random_pet_length = 2\nattributes = [\"a\"]", "eg-test-eks-a-workers-calm-lynx"),
        ("3.4.0", "create_before_destroy = false\nenvironment = \"ue1\"", "eg-ue1-test-eks-workers"),
        ("3.4.0", "delimiter = \"_\"\nlabel_order = [\"name\", \"stage\"]", "eks_test_lynx"),
        ("2.12.0", "", "eg-test-eks-workers"),
        ("0.28.1", "create_before_destroy = true", "eg-test-eks-workers-lynx"),
    ] {
        check(&pool(version, keys), "prod/eks: t3.medium", managed(&format!("prod/{name}")));
    }
    assert_eq!(matched(&terraform(&pool("2.12.0", "")), &[managed("prod/eg-test-eks-workers-lynx")]), ["-"]);
    assert_declares(&terraform(&pool("3.4.0", "enabled = false")), &[]);
    let template = "resource \"aws_launch_template\" \"t\" { instance_type = \"c5.large\" }";
    let supplied = pool("3.4.0", "instance_types = []\nlaunch_template_id = [aws_launch_template.t.id]") + template;
    assert_declares(&terraform(&supplied), &["prod/eks: c5.large"]);
}

#[test]
fn jenkins_x_follows_its_switches() {
    let jx = |version: &str, keys: &str| call("jenkins-x/eks-jx/aws", version, keys);
    let managed_with = |version: &str, keys: &str| jx(version, &format!("enable_worker_group = false\n{keys}"));
    let (size, pets) = (r#"node_machine_type = "c5.large""#, || managed("prod/prod-eks-jx-node-group-calm-otter"));
    check(&jx("2.0.3", ""), "prod/worker-group-prod: m5.large", asg("prod/prod-worker-group-prod*"));
    check(&managed_with("1.15.9", size), "prod/eks-jx-node-group: c5.large", pets());
    let ignored = check(&managed_with("1.15.14", size), "prod/eks-jx-node-group: c5.large [ignored-key]", pets());
    assert_says(&ignored, "m4.large");
    check(&managed_with("1.15.10", ""), "prod/eks-jx-node-group: m5.large [ignored-key]", pets());
    check(&managed_with("1.15.15", size), "prod/eks-jx-node-group: c5.large", pets());
    check(&managed_with("1.22.4", size), "prod/eks-jx-node-group: c5.large", managed("prod/prod-eks-jx-node-group*"));
    let own = format!("{size}\nnode_groups_managed = {{ a = {{ instance_types = [\"r5.large\"] }} }}");
    check(&managed_with("2.0.3", &own), "prod/a: r5.large", managed("prod/prod-a*"));

    let spot = "enable_worker_groups_launch_template = true\nallowed_spot_instance_types = [\"r5.large\"]";
    assert_declares(&terraform(&jx("1.22.4", spot)), &["prod/0: r5.large", "prod/1: r5.large", "prod/2: r5.large"]);
    assert_declares(&terraform(&jx("3.0.0", "")), &[]);
}

#[test]
fn a_supplied_template_gives_the_type() {
    let template = "resource \"aws_launch_template\" \"t\" {\n name = \"ours\"\n instance_type = \"r5.large\"\n}\n";
    for reference in ["launch_template_id = aws_launch_template.t.id", "launch_template_name = \"ours\""] {
        for argument in ["eks_managed_node_groups", "self_managed_node_groups"] {
            let groups = format!("{argument} = {{ web = {{ create_launch_template = false, {reference} }} }}");
            assert_declares(&terraform(&(eks("20.8.5", &groups) + template)), &["prod/web: r5.large"]);
        }
    }
}

#[test]
fn a_null_on_the_group_hides_the_defaults() {
    let arguments = r#"eks_managed_node_group_defaults = { instance_types = ["m5.large"] }
        eks_managed_node_groups = { jobs = {}, web = { instance_types = null } }"#;
    let loaded = terraform(&eks("19.21.0", arguments));
    assert_declares(&loaded, &["prod/jobs: m5.large", "prod/web: m5.large [ignored-key]"]);
    assert_says(&loaded, "main.tf:6 leaves instance_types null");
    assert_says(&loaded, "It deploys its default, t3.medium, instead.");
}

#[test]
fn overrides_in_the_defaults_may_be_for_another_group() {
    let with = |groups: &str| {
        let defaults = r#"{ mixed_instances_policy = { override = [{ instance_type = "m5.large" }] } }"#;
        let arguments = format!("self_managed_node_group_defaults = {defaults}\nself_managed_node_groups = {groups}");
        terraform(&eks("20.0.0", &arguments))
    };
    let both = with("{ plain = {}, spot = { use_mixed_instances_policy = true } }");
    assert_declares(&both, &["prod/plain: m6i.large", "prod/spot: m5.large"]);
    assert_declares(&with("{ plain = {} }"), &["prod/plain: m5.large [ignored-key]"]);
}
