//! The rules, on groups that the real clients have read from the simulator.

mod causes;

use std::collections::BTreeMap;

use super::*;
use crate::fleet::{Action, AsgGroup, AwsError, Cause, Code, Declared, Group, Manager, Origin, Severity, TypeList};
use crate::inventory::testing::{Scene, read};
use crate::journal::{PastChange, Route};
use crate::rules::Row;
use crate::sim::{Effect, Fault};

fn judge(scene: &Scene, declared: Option<&[&str]>, changes: &[PastChange]) -> BTreeMap<String, Row> {
    let snapshot = read(scene);
    let declared = declared.map(|types| Declared {
        requirements: None,
        types: Some(TypeList::of(types)),
        origin: Origin::Expect,
        findings: vec![],
        explanation: None,
    });
    let row = |group: &Arc<Group>| {
        assess(group.clone(), snapshot.catalogue.clone(), declared.clone(), changes, Timestamp::now())
    };
    snapshot.groups.iter().map(|group| (group.id.name.clone(), row(group))).collect()
}

/// `group` is the body of the one group, and may be followed by more tables.
fn scene(group: &str) -> Scene {
    Scene::new(&format!("[[group]]\nname = 'prod/web'\n{}", group.replace("; ", "\n")))
}

fn one(group: &str) -> Row {
    judge(&scene(group), None, &[]).remove("web").unwrap()
}

fn codes(row: &Row) -> Vec<&'static str> {
    row.findings.iter().map(|finding| finding.code.as_str()).collect()
}

fn words(row: &Row) -> String {
    row.findings.iter().map(|it| format!("{} {} ", it.message, it.fix.as_deref().unwrap_or_default())).collect()
}

#[track_caller]
fn assert_cases(cases: &[(&str, Verdict, &[&str], &str)]) {
    for (group, verdict, found, said) in cases {
        let row = one(group);
        assert_eq!((row.verdict, &codes(&row)[..]), (*verdict, *found), "{group}\n{}", words(&row));
        assert!(words(&row).contains(said), "{group}\n{}", words(&row));
        assert_eq!(row.skipped, []);
    }
}

const TWO: &str = "types = ['m5.large', 'm5a.large']";
const SKEWED: &str = "[templates.t]; versions = [{ type = 'm4.large' }, { type = 'm5.large' }]";

#[test]
fn layers_that_disagree_are_drift() {
    use Verdict::*;
    assert_cases(&[
        (
            "types = ['m5.large']; running = { 'm5.large' = 2, 'm4.large' = 1 }",
            Drift,
            &["unrequested-type"],
            "m4.large×1",
        ),
        (
            "types = ['m5.large']; effective = ['m6i.large']; running = { 'm5.large' = 1 }",
            Drift,
            &["asg-differs"],
            "effective list (its ASG) is m6i.large",
        ),
        (
            &format!("{TWO}; effective = ['m5a.large', 'm5.large']; running = {{}}"),
            Drift,
            &["asg-order"],
            "m5a.large > m5.large",
        ),
        (
            &format!("{TWO}; spot = true; effective = ['m5a.large', 'm5.large']"),
            Warn,
            &["asg-order", "order-unused"],
            "ignore order",
        ),
        (
            &format!("self_managed = true; template = 't:$Latest'; running = {{ 'm4.large' = 1 }}; {SKEWED}"),
            Drift,
            &["unrequested-type"],
            "roll",
        ),
        (
            "self_managed = true; launch_configuration = 't3.large'; running = { 't3.small' = 1 }",
            Drift,
            &["unrequested-type"],
            "t3.large",
        ),
    ]);
}

#[test]
fn what_only_looks_like_drift_is_not() {
    use Verdict::*;
    let stray = "types = ['m5.large']; running = { 'm4.large' = 1 }";
    let mixed = format!("self_managed = true; {TWO}; distribution = {{ OnDemandPercentageAboveBaseCapacity = 50 }}");
    assert_cases(&[
        (&format!("{TWO}; running = {{ 'm5a.large' = 2 }}"), Ok, &["fallback"], "m5a.large×2"),
        (
            &format!("{TWO}; spot = true; running = {{ 'm5a.large' = 2 }}"),
            Ok,
            &["order-unused"],
            "price-capacity-optimized",
        ),
        (&format!("{mixed}; running = [{{ type = 'm5a.large', spot = true }}]"), Ok, &[], ""),
        (&format!("{mixed}; running = [{{ type = 'm5a.large', spot = false }}]"), Ok, &["fallback"], ""),
        (
            "types = ['m5.large']; running = [{ type = 'm5.large' }, { type = 'm4.large', state = 'Standby' }]",
            Ok,
            &[],
            "",
        ),
        (&format!("{stray}; status = 'UPDATING'"), Ok, &["unrequested-type"], "update is rolling"),
        (
            &format!("{stray}; self_managed = true; refresh = 'InProgress'"),
            Ok,
            &["unrequested-type"],
            "refresh is rolling",
        ),
        (&format!("{stray}; self_managed = true; refresh = 'Failed'"), Drift, &["unrequested-type"], ""),
        (&format!("self_managed = true; types = ['c5.large']; template = 't:1'; {SKEWED}"), Ok, &[], ""),
        ("self_managed = true; types = ['m5.large:1', 'm5.xlarge:2']; running = { 'm5.large' = 2 }", Ok, &[], ""),
        ("", Ok, &["default-type"], "EKS's default"),
    ]);
}

#[test]
fn an_update_of_the_configuration_excuses_no_stray_node() {
    let scene =
        scene("types = ['m5.large']; running = { 'm4.large' = 1 }; status = 'UPDATING'; updates = [{ age = '1m' }]");
    let verdict = |update_type: &str| {
        let mut group = AsgGroup::clone(read(&scene).groups[0].asg_group());
        let mut updates = group.revisions.updates.value().unwrap().clone();
        (updates[0].update_type, updates[0].status) = (update_type.into(), "InProgress".into());
        group.revisions.updates.record(Ok(updates), Timestamp::now());
        assess(Arc::new(group.into()), Arc::default(), None, &[], Timestamp::now()).verdict
    };
    assert_eq!((verdict("ConfigUpdate"), verdict("VersionUpdate")), (Verdict::Drift, Verdict::Ok));
}

#[test]
fn a_roll_is_advised_only_where_it_would_replace_just_the_strays() {
    let stray = "types = ['m5.large']; running = { 'm5.large' = 2, 'm4.large' = 1 }";
    assert!(words(&one(stray)).contains("`nodedrift roll prod/web` replaces just those"));
    assert!(!words(&one(&format!("{stray}; effective = ['m6i.large']"))).contains("nodedrift roll"));
}

#[test]
fn attributes_leave_no_list_to_differ_from() {
    let row = one(
        "self_managed = true; requirements = { VCpuCount = { Min = 2, Max = 4 }, MemoryMiB = { Min = 4096 } }; running = { 'c5.large' = 1 }",
    );
    assert_eq!((row.verdict, row.group.requested.to_string()), (Verdict::Ok, "any with 2-4 vCPU, 4+ GiB".into()));
}

#[test]
fn risky_lists_are_warned_of() {
    use Verdict::*;
    assert_cases(&[
        ("types = ['m4.large']", Warn, &["default-type"], "terraform-aws-eks"),
        ("types = ['c5.large', 'c5.4xlarge']", Warn, &["mixed-sizes"], "16 vCPUs"),
        ("types = ['c5.large', 'm5.large']", Warn, &["mixed-sizes"], "8 GiB"),
        ("types = ['c5.large', 'c4.large']", Ok, &[], ""),
        ("types = ['m5.large', 'm4.large']", Warn, &["pod-limit"], "m4.large lowers max-pods to 20"),
        ("types = ['m5.large', 'm4.large']; self_managed = true", Ok, &[], ""),
        ("types = ['g4dn.xlarge']; ami_type = 'AL2023_x86_64_STANDARD'", Warn, &["ami-mismatch"], "GPU"),
        ("types = ['m5.large', 'm6g.large']", Warn, &["ami-mismatch"], "m6g.large is arm64"),
        ("types = ['m5.large', 'm6g.large']; self_managed = true", Warn, &["ami-mismatch"], "x86_64"),
        (
            &format!("{TWO}; [not_offered]; 'm5a.large' = ['b']"),
            Warn,
            &["not-offered"],
            "m5a.large is not offered in us-east-1b",
        ),
        (
            &format!("{TWO}; [not_offered]; 'm5a.large' = ['a', 'b', 'c']"),
            Warn,
            &["not-offered", "no-zone-offers-all"],
            "",
        ),
        (&format!("self_managed = true; template = 't:1'; {SKEWED}"), Warn, &["template-skew"], "names m5.large"),
    ]);
}

#[test]
fn failures_name_their_cause() {
    use Verdict::*;
    let short =
        |cause: &str| format!("types = ['m5.large']; running = {{}}; desired = 2; [[shortage]]; cause = '{cause}'");
    let failed = |age: &str, node_age: &str| {
        format!(
            "types = ['m5.large']; running = [{{ type = 'm5.large', age = '{node_age}' }}]; failures = [{{ age = '{age}' }}]"
        )
    };
    assert_cases(&[
        (&short("quota"), Failing, &["launch-failing"], "vCPU quota"),
        (&short("capacity"), Failing, &["launch-failing"], "no capacity"),
        (&format!("spot = true; {}", short("spot-capacity")), Failing, &["launch-failing"], "no Spot capacity"),
        (&short("subnet"), Failing, &["launch-failing"], "subnet full"),
        (&short("zone"), Failing, &["launch-failing"], "type not in zone"),
        (&short("architecture"), Failing, &["launch-failing"], "wrong architecture"),
        (&failed("5m", "1h"), Warn, &["launch-failed-recently"], "5m ago"),
        (&failed("5m", "2m"), Ok, &[], ""),
        (&failed("40m", "1h"), Ok, &[], ""),
        (
            "types = ['m5.large']; issues = { NodeCreationFailure = 'did not join' }",
            Failing,
            &["unhealthy"],
            "did not join",
        ),
        ("types = ['m5.large']; status = 'DELETE_FAILED'", Failing, &["unhealthy"], "DELETE_FAILED"),
    ]);
}

#[test]
fn a_lost_asg_is_failing() {
    let scene = scene("types = ['m5.large']");
    let mut group = AsgGroup::clone(read(&scene).groups[0].asg_group());
    group.asg.record(Result::Ok(None), Timestamp::now());
    let row = assess(Arc::new(group.into()), Arc::default(), None, &[], Timestamp::now());
    assert_eq!((row.verdict, codes(&row)), (Verdict::Failing, vec!["unhealthy"]));
}

#[test]
fn declared_is_compared_as_a_set_and_then_by_order() {
    let severity = |group: &str, declared: &[&str]| {
        let row = judge(&scene(group), Some(declared), &[]).remove("web").unwrap();
        row.findings.first().map(|it| (it.code, it.severity, it.fix_types.clone()))
    };
    let reversed = ["m5a.large", "m5.large"];
    let fix = Some(TypeList::of(reversed));
    assert_eq!(
        severity("types = ['m4.large']", &reversed),
        Some((Code::DeclaredDiffers, Severity::Drift, fix.clone()))
    );
    assert_eq!(severity(TWO, &reversed), Some((Code::DeclaredOrder, Severity::Drift, fix.clone())));
    assert_eq!(severity(&format!("{TWO}; spot = true"), &reversed), Some((Code::DeclaredOrder, Severity::Warn, fix)));
    assert_eq!(severity("types = ['m4.large']", &["m4.large"]), None);
}

#[test]
fn the_journal_is_blamed_only_for_the_list_that_it_set() {
    let scene = scene("types = ['m5.large']; effective = ['m6i.large']; running = {}");
    let blamed = |after: &str| {
        let change = PastChange {
            id: "c0ffee".into(),
            group: read(&scene).groups[0].id.clone(),
            at: Timestamp::now(),
            by: "ops".into(),
            route: Route::Asg,
            before: TypeList::of(["m5.large"]),
            after: TypeList::of([after]),
            successor: None,
        };
        words(&judge(&scene, None, &[change])["web"]).contains("Change c0ffee by ops")
    };
    assert!(blamed("m6i.large") && !blamed("m6a.large"));
}

#[test]
fn what_cannot_be_read_is_unknown_and_names_the_action() {
    for (group, action) in [
        ("types = ['m5.large']", "eks:DescribeNodegroup"),
        ("types = ['m5.large']", "autoscaling:DescribeAutoScalingGroups"),
        (&format!("template = 't:2'; {SKEWED}"), "ec2:DescribeLaunchTemplateVersions"),
        ("self_managed = true; launch_configuration = 't3.large'", "autoscaling:DescribeLaunchConfigurations"),
        ("types = ['m5.large']; running = {}; desired = 1; [[shortage]]", "autoscaling:DescribeScalingActivities"),
    ] {
        let scene = scene(group);
        scene.sim.inject(Fault::on(action, Effect::Deny));
        let row = &judge(&scene, None, &[])["web"];
        assert_eq!(row.verdict, Verdict::Unknown, "{action}");
        assert!(row.findings.iter().any(|it| it.code == Code::Unreadable && it.message.contains(action)));
    }
}

#[test]
fn a_group_is_pending_until_read_and_unknown_once_stale() {
    let read = AsgGroup::clone(read(&scene("types = ['m5.large']")).groups[0].asg_group());
    let verdict = |group: AsgGroup| assess(Arc::new(group.into()), Arc::default(), None, &[], Timestamp::now()).verdict;
    assert_eq!(verdict(AsgGroup { manager: Manager::Eks(Box::default()), ..read.clone() }), Verdict::Pending);
    assert_eq!(verdict(AsgGroup { asg: Default::default(), ..read.clone() }), Verdict::Pending);
    let mut stale = read;
    stale.asg.record(Err(AwsError::new(Action::DescribeAutoScalingGroups, Cause::Timeout, "")), Timestamp::now());
    assert!(stale.nodes().value().is_some());
    assert_eq!(verdict(stale), Verdict::Unknown);
}
