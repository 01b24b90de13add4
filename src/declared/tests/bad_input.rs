//! Broken, odd and oversized files.

use std::os::unix::fs::symlink;

use super::*;

const WEB: &str = "managedNodeGroups:\n  # first\n  - name: web # only\n    instanceTypes: [m5.large]\n";

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    text::join((0..count).map(line), "\n")
}

#[test]
fn marks_line_ends_and_encodings_change_nothing() {
    for (name, text) in [("a.yaml", eksctl(WEB)), ("a.tf", node_group("/* é */ instance_types = [\"m5.large\"] // x"))]
    {
        let line = Tree::of(&[(name, &text)]).load().all()[0].at.line;
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [windows.into_bytes(), utf16, [text.as_bytes(), b"# caf\xe9\n"].concat()] {
            let tree = Tree::of(&[]);
            tree.write(name, bytes);
            assert_declares(&tree.load(), &["prod/web: m5.large"]);
            assert_eq!(tree.load().all()[0].at.line, line);
        }
    }
}

#[test]
fn a_tree_passes_over_what_is_unrelated_and_hides_nothing() {
    let template = eksctl("managedNodeGroups:\n{{- range .Values.groups }}\n  - name: {{ .name }}\n{{- end }}\n");
    let tree = Tree::of(&[
        ("good.yaml", &eksctl(WEB)),
        ("broken.yaml", &eksctl("nodeGroups: [")),
        ("tf/broken.tf", "\nlocals {\n a = = 1\n}"),
        ("tf/good.tf", &node_group("")),
        ("README.md", "kind: ClusterConfig"),
        ("unrelated.yaml", "a: ["),
        ("package.json", "{}"),
        ("helm.yaml", &template),
        ("chart/Chart.yaml", "name: x"),
        ("chart/templates/pool.yaml", &pool("AWSMachinePool", "'{{ .Values.name }}'", "{}")),
        (".terraform/modules/x/main.tf", &node_group("")),
    ]);
    let loaded = tree.load();
    assert_eq!((loaded.all().len(), loaded.errors().len(), loaded.passed_over()), (2, 2, 6));
    assert_says(&loaded, "broken.yaml:4: ");
    assert_says(&loaded, "broken.tf:3: ");
    for (name, says) in [
        ("unrelated.yaml", "unrelated.yaml:1: "),
        ("helm.yaml", "render it first"),
        ("absent.tf", "absent.tf: No such file"),
    ] {
        let loaded = Declarations::load(&tree.sources(name));
        assert_eq!(loaded.errors().len(), 1);
        assert_says(&loaded, says);
    }
}

#[test]
fn what_gives_no_groups_is_not_passed_in_silence() {
    assert_says(&Declarations::load(&Tree::of(&[("a.yaml", "kind: Pod")]).sources("a.yaml")), "this is not Terraform");
    let loaded = terraform(&eks("20.0.0", "eks_managed_node_groups = \"web\""));
    assert_declares(&loaded, &["prod/module.eks: ? [declared-unresolved]"]);
}

#[test]
fn a_file_that_is_reached_twice_is_read_once() {
    let tree = Tree::of(&[("a/x.yaml", &eksctl(WEB)), ("a/main.tf", &node_group(""))]);
    symlink(tree.path("a"), tree.path("b")).unwrap();
    let paths = ["", "a/x.yaml", "b/main.tf", "b"].map(|name| tree.path(name)).into();
    assert_eq!(Declarations::load(&Sources { paths, ..Sources::default() }).all().len(), 2);
}

#[test]
fn cycles_end_with_a_message() {
    let locals = terraform(&(node_group("instance_types = local.a") + "locals {\n a = local.b\n b = local.a\n}"));
    assert_declares(&locals, &["prod/web: ? [declared-unresolved]"]);
    assert_says(&locals, "local.a refers to itself, in a cycle");

    let call = |folder: &str| format!("module \"m\" {{ source = \"../{folder}\" }}\n");
    let modules = Tree::of(&[("a/main.tf", &(call("b") + &node_group(""))), ("b/main.tf", &call("a"))]).load();
    assert_says(&modules, "in a cycle");
    assert_eq!(modules.all().len(), 1);

    let tree = Tree::of(&[("a/x.yaml", &eksctl(WEB))]);
    symlink(tree.path(""), tree.path("a/up")).unwrap();
    symlink("self", tree.path("self")).unwrap();
    assert_declares(&tree.load(), &["prod/web: m5.large"]);
    assert_says(&tree.load(), "is a loop");
    assert_says(&yaml(&eksctl("a: &a [*a]")), "cycle");
}

#[test]
fn yaml_limits_are_refused() {
    let laughs = numbered(30, |at| format!("a{0}: &a{0} [*a{at}, *a{at}, *a{at}]", at + 1));
    assert_says(&yaml(&eksctl(&format!("a0: &a0 x\n{laughs}"))), "aliases expand beyond the limit");
    let tower = numbered(200, |at| format!("a{0}: &a{0} [*a{at}]", at + 1));
    assert_says(&yaml(&eksctl(&format!("a0: &a0 x\n{tower}"))), "nesting goes beyond");
    assert_eq!(yaml(&eksctl(&format!("a: {}", "[".repeat(100_000)))).errors().len(), 1);
    assert_says(&yaml(&eksctl("a: 1\na: 2")), "cluster.yaml:5: the key a is already set on line 4");
}

#[test]
fn deep_terraform_never_overflows_the_stack() {
    for opener in ["[", "(", "{a=", "!", "-", "\"${", "f(", "1+", "a?b:", "a[", "\"%{if a}"] {
        assert_eq!(terraform(&format!("locals {{ a = {}1 }}", opener.repeat(50_000))).errors().len(), 1, "{opener}");
    }
    assert_eq!(terraform(&"a {\n".repeat(50_000)).errors().len(), 1);
    for name in ["x.tf.json", "x.tfstate"] {
        assert_eq!(Tree::of(&[(name, &"{\"values\":".repeat(50_000))]).load().errors().len(), 1, "{name}");
    }
    let splats = terraform(&node_group(&format!("instance_types = [1]{}", "[*]".repeat(50_000))));
    assert_says(&splats, "beyond the limit");
}

#[test]
fn terraform_growth_is_refused() {
    let with_locals = |count: usize, first: &str, next: &str| {
        let chain = numbered(count, |at| format!("a{} = {}", at + 1, next.replace('@', &format!("local.a{at}"))));
        terraform(&format!(
            "{}locals {{\na0 = {first}\n{chain}\n}}",
            node_group(&format!("instance_types = local.a{count}"))
        ))
    };
    assert_declares(&with_locals(500, r#"["m5.large"]"#, "@"), &["prod/web: m5.large"]);
    assert_says(&with_locals(5000, "1", "try(@)"), "references go beyond the limit");
    assert_says(&with_locals(60, "1", "[@, @]"), "expands beyond the limit");
    assert_says(&with_locals(60, "\"x\"", "\"${@}${@}\""), "beyond the limit");
    assert_says(&with_locals(1, "range(1000)", "setproduct(@, @, @)"), "grows beyond the limit");
    assert_says(&with_locals(1, "[for a in range(1000) : range(500)]", "[for a in @ : @ == @]"), "steps");
    assert_says(&terraform(&node_group("count = 1e12")), "beyond the limit of 10000");

    let call = "module \"m\" {\n source = \"./m\"\n count = 10000\n}";
    assert_says(&Tree::of(&[("main.tf", call), ("m/main.tf", call), ("m/m/main.tf", "")]).load(), "50000 instances");
    assert_says(&terraform(&"#".repeat(3 << 20)), "too large");
}

#[test]
fn a_huge_map_is_refused_before_it_is_parsed() {
    let map = numbered(100_000, |at| format!("k{at} = 1"));
    assert_says(
        &terraform(&format!("locals {{\nm = {{\n{map}\n}}\n}}")),
        "main.tf:2: a map or block goes beyond the limit",
    );
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    let groups = r#"eks_managed_node_groups = {
        web = { instance_types = ["c5.large"] }
        web = { instance_types = ["r5.large"], instance_types = ["t3.large"] }
        Aeb = {}
        "jobs" = {}
        "jobs" = { instance_types = ["c5.large"] }
        "${"x"}" = {}
        "${"x"}" = { instance_types = ["r5.large"] }
    }"#;
    let tree = Tree::of(&[("main.tf", &eks("20.0.0", groups))]);
    assert_declares(
        &tree.load(),
        &["prod/Aeb: t3.medium", "prod/jobs: c5.large", "prod/web: t3.large", "prod/x: r5.large"],
    );
    tree.apply(&tree.change(&managed("prod/web-*"), "m5.large", None));
    assert_eq!(matched(&tree.load(), &[managed("prod/web-*")]), ["m5.large"]);

    assert_says(&terraform(&format!("locals {{ m = {{ {} }} }}", "key = 1, ".repeat(60))), "beyond the limit of 50");
    assert_says(&terraform("locals {\n m = { a = 1, a = 2 }\n n = = 1\n}"), "main.tf:3: ");
    assert_says(&terraform(&node_group("cluster_name = \"again\"")), "redefined attribute");
}

#[test]
fn other_json_is_not_taken_for_a_state() {
    let loaded = Tree::of(&[
        ("a.json", r#"{"format_version": 1, "version": 2}"#),
        ("b.json", "{\"terraform_version\": \"1.9.0\" // pinned\n}"),
    ])
    .load();
    assert_declares(&loaded, &[]);
    assert_eq!(loaded.passed_over(), 2);
}
