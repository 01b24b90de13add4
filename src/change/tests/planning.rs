//! Checks and sizes, as pure functions of a group and a request.

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::change::plan::cloning;
use crate::fleet::{
    Asg, AsgGroup, Catalogue, Choice, Distribution, Instance, InstanceType, Kind, Manager, Nodegroup, Override,
    Reading, Sizes, TAG_ORIGIN, TemplateRef, TypeList, TypeSpec,
};
use crate::journal::Work;

/// Name, vCPUs, GiB, addresses on each of three interfaces, architecture, zones.
const TYPES: [(&str, u32, u64, u32, &str, &str); 8] = [
    ("m5.large", 2, 8, 10, "x86_64", "ab"),
    ("m5a.large", 2, 8, 10, "x86_64", "ab"),
    ("m4.large", 2, 8, 6, "x86_64", "ab"),
    ("c5.large", 2, 4, 10, "x86_64", "ab"),
    ("m5.2xlarge", 8, 32, 15, "x86_64", "ab"),
    ("m6g.large", 2, 8, 10, "arm64", "ab"),
    ("m7i.large", 2, 8, 10, "x86_64", "a"),
    ("m3.large", 2, 8, 10, "x86_64", "f"),
];

fn catalogue() -> Catalogue {
    let mut catalogue = Catalogue::default();
    (catalogue.specs.complete, catalogue.offerings.complete) = (true, true);
    for (name, vcpus, gib, addresses_per_interface, architecture, zones) in TYPES {
        let (memory_mib, architectures) = (gib * 1024, vec![architecture.into()]);
        let spec = TypeSpec {
            vcpus,
            memory_mib,
            architectures,
            interfaces: 3,
            addresses_per_interface,
            supports_spot: true,
            ..TypeSpec::default()
        };
        catalogue.specs.known.insert(InstanceType::new(name), Some(spec));
        catalogue
            .offerings
            .known
            .insert(InstanceType::new(name), Some(zones.chars().map(|zone| zone.to_string().into()).collect()));
    }
    catalogue
}

/// A managed group with this list, which may have weights, and these nodes.
fn facts(list: &str, running: &[&str], edit: impl FnOnce(&mut Nodegroup, &mut Asg)) -> Facts {
    let choices = parse_choices(list).unwrap();
    let entry = |choice: &Choice| Override {
        instance_type: Some(choice.instance_type.clone()),
        weight: choice.weight,
        ..Override::default()
    };
    let instance = |(index, instance_type): (usize, &&str)| Instance {
        id: format!("i-{index}").into(),
        instance_type: Some(InstanceType::new(instance_type)),
        zone: ["a", "b"][index % 2].into(),
        state: "InService".into(),
        healthy: true,
        protected: false,
        weight: None,
    };
    let sizes = Sizes { min: 0, max: 10, desired: running.len() as u32 };
    let mut asg = Asg {
        name: "asg".into(),
        sizes,
        zones: vec!["a".into(), "b".into()],
        template: Some(TemplateRef { id: Some("lt-1".into()), name: None, version: "1".into() }),
        overrides: choices.iter().map(entry).collect(),
        distribution: Some(Distribution::default()),
        instances: running.iter().enumerate().map(instance).collect(),
        ..Asg::default()
    };
    let mut nodegroup = Nodegroup {
        status: "ACTIVE".into(),
        ami_type: Some("AL2023_x86_64_STANDARD".into()),
        instance_types: crate::fleet::types_of(&choices),
        sizes,
        ..Nodegroup::default()
    };
    edit(&mut nodegroup, &mut asg);
    let id = GroupId {
        account: "1".into(),
        region: "r".into(),
        cluster: "prod".into(),
        name: "web".into(),
        kind: Kind::Managed,
    };
    let at = Timestamp::UNIX_EPOCH;
    let (nodegroup, asg) = (Reading::of(nodegroup, at), Reading::of(Some(Arc::new(asg)), at));
    let group = AsgGroup { manager: Manager::Eks(Box::new(nodegroup)), asg, ..AsgGroup::new(id, Arc::default()) };
    let names = Reading::of(vec!["web".into(), "taken".into()], at);
    Facts { names, ..Facts::known(Arc::new(group), Arc::new(catalogue()), None) }
}

fn plain(list: &str) -> Facts {
    facts(list, &["m5.large", "m5.large"], |_, _| ())
}

fn warnings(plan: &Plan) -> Vec<&'static str> {
    plan.checks.iter().filter(|check| check.status == Status::Warn).map(|check| check.code.as_str()).collect()
}

#[test]
fn each_mistake_in_a_list_has_its_code() {
    use Route::*;
    for (present, typed, via, codes) in [
        ("m5.large", "", Replace, &["empty-list"][..]),
        ("m5.large", "m5.large,M5.Large", Asg, &["duplicate-type"]),
        ("m5.large", "m5.lrage", Asg, &["unknown-type"]),
        ("m5.large", "m6g.large", Asg, &["architecture"]),
        ("m5.large", "m3.large", Asg, &["not-offered"]),
        ("m5.large", "m7i.large", Asg, &[]),
        ("m5.large", "m7i.large", Replace, &["not-offered"]),
        ("m5.large", "m5a.large", Template, &["wrong-route"]),
        // What is listed already is no obstacle to an edit, but it is to a new group.
        ("m6g.large,m3.large", "m3.large,m6g.large", Asg, &[]),
        ("m6g.large,m3.large", "m3.large,m6g.large", Replace, &["not-offered", "architecture"]),
        ("m5.large:1", "m5.large,m5.2xlarge", Asg, &["weights"]),
        ("m5.large:1", "m5.2xlarge", Asg, &["weights"]),
        ("m5.large:1", "m5.large,m5.2xlarge:4", Asg, &[]),
        ("m5.large:1", "m5.large:2", Asg, &["weight-change"]),
        ("m5.large", "m5.large,m5.2xlarge:4", Asg, &["weights"]),
        ("m5.large", "m5.large:1,m5.2xlarge:4", Asg, &["weight-change"]),
        ("m5.large", "m5.large:2", Replace, &["weights"]),
    ] {
        assert_eq!(
            blocking(&plan(&request(typed, Some(via)), &plain(present))),
            codes,
            "{present} to {typed} by {via}"
        );
    }
    let misspelt = plan(&request("m5a.lrage", None), &plain("m5.large"));
    assert!(misspelt.checks[0].message.ends_with("Did you mean m5a.large?"));
}

#[test]
fn the_limit_is_twenty_types_or_forty_on_an_asg() {
    for (via, limit) in [(Route::Replace, 20), (Route::Asg, 40)] {
        for count in [limit, limit + 1] {
            let typed = crate::text::join((0..count).map(|number| format!("x{number}.large")), ",");
            let plan = plan(&request(&typed, Some(via)), &plain("m5.large"));
            assert_eq!(blocking(&plan).contains(&"too-many-types"), count > limit);
        }
    }
}

#[test]
fn the_group_s_state_can_block_and_no_flag_lifts_that() {
    type Edit = fn(&mut Nodegroup, &mut Asg);
    let cases: [(Edit, Route, &[&str]); 9] = [
        (|group, _| group.status = "UPDATING".into(), Route::Asg, &["busy"]),
        (|group, _| group.status = "DEGRADED".into(), Route::Asg, &[]),
        (|group, _| group.status = "CREATE_FAILED".into(), Route::Replace, &[]),
        (|_, asg| asg.status = Some("Delete in progress".into()), Route::Asg, &["busy"]),
        (|_, asg| asg.operator = Some("eks.amazonaws.com".into()), Route::Asg, &["operated-elsewhere"]),
        (|_, asg| asg.operator = Some("eks.amazonaws.com".into()), Route::Replace, &[]),
        (|_, asg| asg.operator = Some("ecs.amazonaws.com".into()), Route::Replace, &["operated-elsewhere"]),
        (|_, asg| asg.attributes.push(Default::default()), Route::Asg, &["wrong-route"]),
        (
            |group, _| group.tags = (0..46).map(|it| (it.to_string(), String::new())).collect(),
            Route::Replace,
            &["cannot-clone"],
        ),
    ];
    for (edit, via, codes) in cases {
        let request = Request {
            ignored: <CheckCode as strum::VariantArray>::VARIANTS.iter().copied().collect(),
            ..request("m5a.large", Some(via))
        };
        assert_eq!(blocking(&plan(&request, &facts("m5.large", &[], edit))), codes);
    }
}

#[test]
fn names_are_checked() {
    let long = "n".repeat(64);
    for (name, codes) in
        [("taken", &["name-in-use"][..]), ("-web", &["invalid-name"]), (&long, &["invalid-name"]), (&long[1..], &[])]
    {
        let request = Request { name: Some(name.into()), ..request("m5a.large", None) };
        assert_eq!(blocking(&plan(&request, &plain("m5.large"))), codes);
    }
}

#[test]
fn shapes_and_owners_only_warn() {
    let owned = facts("m5.large", &[], |group, asg| {
        group.tags.insert("crossplane-kind".into(), "nodegroup".into());
        asg.distribution = Some(Distribution { on_demand_percent: 0, ..Distribution::default() });
    });
    let plan = plan(&request("m5.large,c5.large,m4.large,m7i.large", Some(Route::Asg)), &owned);
    assert_eq!(warnings(&plan), ["owner", "order-unused", "not-offered", "mixed-sizes", "pod-limit"]);
    assert!(!plan.is_blocked());
}

#[test]
fn windows_has_no_pod_limit_from_eks() {
    let warned = |ami: &str| {
        let facts = facts("m5.large", &[], |group, _| group.ami_type = Some(ami.into()));
        warnings(&plan(&request("m5.large,m4.large", None), &facts)).contains(&"pod-limit")
    };
    assert!(warned("AL2023_x86_64_STANDARD") && !warned("WINDOWS_CORE_2022_x86_64"));
}

#[test]
fn a_reorder_shows_both_routes_side_by_side() {
    let compares = |typed| {
        words(&report::plan::sections(&plan(&request(typed, None), &plain("m5.large,m5a.large"))))
            .contains("double capacity")
    };
    assert!(compares("m5a.large,m5.large") && !compares("m5a.large"));
}

#[test]
fn a_list_holds_in_the_layer_that_its_route_writes() {
    let edited = facts("m5.large,m5a.large", &[], |_, asg| asg.overrides.reverse());
    let holds = |typed, via| plan(&request(typed, Some(via)), &edited).unchanged;
    assert!(holds("m5.large,m5a.large", Route::Replace) && !holds("m5.large,m5a.large", Route::Asg));
    assert!(holds("m5a.large,m5.large", Route::Asg) && !holds("m5a.large,m5.large", Route::Replace));
}

#[test]
fn nodes_that_failed_to_launch_count_towards_the_clone() {
    let failing = facts("m5.2xlarge", &[], |_, asg| asg.sizes.desired = 2);
    assert_eq!(plan(&request("m5.large", None), &failing).replacement().unwrap().nodes, 8);
}

fn type_name() -> impl Strategy<Value = &'static str> {
    prop::sample::select(TYPES.map(|(name, ..)| name).to_vec())
}

fn distinct_names() -> impl Strategy<Value = Vec<&'static str>> {
    prop::sample::subsequence(TYPES.map(|(name, ..)| name).to_vec(), 1..=TYPES.len()).prop_shuffle()
}

#[test]
fn a_clones_name_follows_its_predecessors() {
    let after = |name: &str| {
        let mut group = AsgGroup::clone(plain("m5.large").group.asg_group());
        group.id.name = name.into();
        cloning::free_name(&group, &[])
    };
    assert_eq!(["web", "web-v2", "api-v1"].map(after), ["web-v2", "web-v3", "api-v1-v2"]);
    let generated = "web-20260301101500123400000009";
    assert_eq!(crate::fleet::generated_prefix(&after(generated)), Some("web-"));
    assert!(after(generated) == after(generated) && after(generated) != generated);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_edit_keeps_the_typed_order_and_moves_whole_entries(present in distinct_names(), wanted in distinct_names()) {
        let weighted = |name: &&str| format!("{name}:{}", name.len());
        let facts = facts(&crate::text::join(present.iter().map(weighted), ","), &[], |_, asg| {
            asg.overrides.iter_mut().for_each(|entry| entry.image_id = entry.weight.map(|it| format!("ami-{it}")));
        });
        let typed = wanted.iter().map(|name| if present.contains(name) { name.to_uppercase() } else { weighted(name) });
        let plan = plan(&request(&crate::text::join(typed, " "), Some(Route::Asg)), &facts);
        let Work::Asg { overrides } = &plan.work else { panic!() };
        prop_assert_eq!(&plan.after, &TypeList::of(&wanted));
        prop_assert_eq!(plan.unchanged, present == wanted);
        for (name, entry) in wanted.iter().zip(overrides) {
            prop_assert_eq!((entry.instance_type.clone(), entry.weight), (Some(InstanceType::new(name)), Some(name.len() as u32)));
            prop_assert_eq!(facts.group.asg_group().asg().unwrap().overrides.contains(entry), present.contains(name));
        }
    }

    #[test]
    fn a_pure_reorder_never_needs_the_catalogue(present in distinct_names(), turn in 0..8_usize) {
        let mut wanted = present.clone();
        wanted.rotate_left(turn % present.len());
        let facts = Facts { catalogue: Arc::default(), ..plain(&present.join(",")) };
        prop_assert!(!plan(&request(&wanted.join(","), Some(Route::Asg)), &facts).is_blocked());
    }

    #[test]
    fn a_clone_has_the_old_vcpus_and_memory_whichever_type_launches(
        running in prop::collection::vec(type_name(), 0..12),
        wanted in distinct_names(),
    ) {
        let plan = plan(&request(&wanted.join(","), None), &facts("m5.large", &running, |_, _| ()));
        let nodes = u64::from(plan.replacement().unwrap().nodes);
        let size = |name: &str| TYPES.iter().find(|it| it.0 == name).map(|it| (u64::from(it.1), it.2)).unwrap();
        let (vcpus, memory) = running.iter().map(|name| size(name)).fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let enough = |nodes: u64| wanted.iter().map(|name| size(name)).all(|it| it.0 * nodes >= vcpus && it.1 * nodes >= memory);
        prop_assert!(enough(nodes));
        prop_assert!(nodes <= running.len().min(2) as u64 || !enough(nodes - 1));
    }

    #[test]
    fn a_free_name_is_valid_new_and_free(name in "[a-z0-9][a-zA-Z0-9_-]{0,62}", origin in prop::option::of("\\PC{0,70}"), rounds in 1..12_usize) {
        let mut group = AsgGroup::clone(facts("m5.large", &[], |group, _| group.tags.extend(origin.map(|it| (TAG_ORIGIN.into(), it)))).group.asg_group());
        group.id.name = name;
        let mut taken = vec![group.id.name.clone()];
        for _ in 0..rounds {
            let free = cloning::free_name(&group, &taken);
            prop_assert!(cloning::is_valid_name(&free) && !taken.contains(&free), "{}", free);
            taken.push(free);
        }
    }

    #[test]
    fn any_request_makes_a_plan_that_is_safe_to_show(
        typed in prop::collection::vec(prop_oneof![type_name().prop_map(String::from), "[a-z0-9.]{1,9}(:[1-9])?"], 0..6),
        via in prop::option::of(prop::sample::select(Route::ALL.to_vec())),
        name in prop::option::of(".{0,8}|\u{1b}\\[2J"),
    ) {
        let plan = plan(&Request { name, ..request(&typed.join(","), via) }, &plain("m5.large,m4.large"));
        prop_assert!(!words(&report::plan::sections(&plan)).replace('\n', "").contains(crate::text::is_unsafe));
        let refusal = Outcome::without_running(&plan).map(|outcome| outcome.reason).unwrap_or_default();
        prop_assert!(plan.blocking().all(|check| refusal.contains(check.code.as_str())));
    }
}
