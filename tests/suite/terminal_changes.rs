//! Changes made from the dashboard, against the simulator.

use crate::support::Account;
use crate::terminal_session::Session;

const SELF_MANAGED: &str = r#"
    [[group]]
    name = "prod/ingress"
    self_managed = true
    types = ["m5.large", "m5a.large"]
    running = { "m5.large" = 2 }
"#;

/// Both pods share a node, so their budget holds the drain up.
const MANAGED: &str = r#"
    [[group]]
    name = "prod/web"
    types = ["m4.large"]
    running = { "m4.large" = 2 }

    [[workload]]
    name = "checkout"
    on = "prod/web"
    replicas = 2
    packed = true
    min_available = 1
    ready_after = 1
"#;

const BARE_POD: &str = r#"
    [[workload]]
    name = "debug"
    on = "prod/web"
    kind = "Bare"
"#;

fn has_group(account: &Account, name: &str) -> bool {
    account.sim.with(|world| world.nodegroup(name).is_some())
}

/// Up to the confirmation of a plan to replace `web` with m5.large nodes.
fn planned(account: &Account) -> Session {
    let mut session = Session::dashboard(account, "--expect prod/web=m5.large");
    session.sees("1 drift").keys("f\r").sees("Checks").sees("Type web to apply via replace");
    session
}

#[test]
fn a_reorder_is_applied_and_undone() {
    let account = Account::new(SELF_MANAGED);
    let listed = || account.sim.with(|world| world.asg("prod/ingress").unwrap().types());
    let mut session = Session::dashboard(&account, "");
    session.sees("1 ok").keys("eJ\r").sees("Checks").keys("\r").sees("Nothing was written");
    assert!(account.sim.writes().is_empty());
    session.keys("ingress\r").sees("✓ done");
    assert_eq!(listed(), ["m5a.large", "m5.large"]);
    session
        .keys("\x1b")
        .sees("m5a.large > m5.large")
        .keys("h")
        .sees("1 of 1 change")
        .sees("✓ done")
        .keys("u")
        .sees("Undo prod/ingress");
    session.sees("Checks").keys("ingress\r").sees("✓ done");
    assert_eq!(listed(), ["m5.large", "m5a.large"]);
}

#[test]
fn read_only_shows_the_plan_and_writes_nothing() {
    let account = Account::new(SELF_MANAGED);
    let mut session = Session::dashboard(&account, "--read-only");
    session.sees("1 ok").keys("eJ\r").sees("cannot be applied").keys("ingress\rq").exits(0);
    assert!(account.sim.writes().is_empty());
}

#[test]
fn a_whole_replacement_keeps_the_budget_and_deletes_only_when_told_twice() {
    let account = Account::new(MANAGED);
    let mut session = planned(&account);
    session.keys("web\r").sees("Steps").keys("\x1b").sees("STATE").sees("Unfinished replace of prod/web (paused)");
    assert!(has_group(&account, "prod/web") && account.sim.count("eks:DeleteNodegroup") == 0);
    session
        .keys("w")
        .sees("D deletes the drained old group")
        .keys("D\r")
        .sees("Nothing was written")
        .keys("web\r")
        .sees("✓ done");
    session.keys("\x1b").sees("1 ok").sees("m5.large×2");
    assert!(!has_group(&account, "prod/web"));
    assert!(account.sim.count("k8s:EvictPod") >= 2);
    assert!(account.sim.safety().is_clean(), "{:?}", account.sim.safety());
}

#[test]
fn a_change_that_was_quit_is_offered_at_the_next_start_and_can_be_aborted() {
    let account = Account::new(MANAGED);
    let created = account.sim.hold_reply("eks:CreateNodegroup");
    let mut session = planned(&account);
    session
        .keys("web\r")
        .until("the new group", |session| created.reached().is_some() && session.text().contains("Steps"));
    session.keys("q").sees("still running").keys("q").exits(0).sees("is unfinished. Next: nodedrift");
    created.release();

    let mut session = Session::dashboard(&account, "");
    session.sees("Unfinished replace of prod/web").keys("wa").sees("to abort").keys("web\r").sees("○ aborted");
    session.keys("\x1b").sees("1 group").loses("Unfinished");
    assert!(has_group(&account, "prod/web") && account.sim.safety().is_clean());
}

#[test]
fn a_bare_pod_is_evicted_only_by_an_explicit_choice() {
    let account = Account::new(&format!("{MANAGED}{BARE_POD}"));
    let mut session = planned(&account);
    session
        .sees("[ ] evict pods that no controller")
        .keys("web\r")
        .sees("To go on, press r, then ctrl-p to evict pods");
    session
        .keys("r\x10")
        .sees("[x] evict pods that no controller")
        .keys("web\r")
        .sees("D deletes the drained old group");
}

#[test]
fn stale_nodes_are_rolled() {
    let account = Account::new(&SELF_MANAGED.replace(r#""m5.large" = 2"#, r#""m5.large" = 1, "m4.large" = 1"#));
    let mut session = Session::dashboard(&account, "");
    session.sees("1 drift").keys("R").sees("Checks").keys("ingress\r").sees("✓ done").keys("\x1b").sees("m5.large×2");
    assert!(account.sim.safety().is_clean());
}

#[test]
fn the_source_patch_is_shown_and_copied() {
    let account = Account::new(MANAGED);
    let source = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\nmanagedNodeGroups:\n\
                  - name: web\n  instanceTypes: [m4.large]\n";
    account.write("prod.yaml", source);
    let mut session = Session::dashboard(&account, "--declared prod.yaml");
    let mended = "+  instanceTypes: [m4.large, m5.large]";
    session.sees("1 ok").resize(200, 50).sees("EFFECTIVE").keys("eam5.large\r\r\t").sees("Checks").sees(mended);
    assert!(session.keys("web\r").sees("✓ done").sees(mended).keys("c").clipboard().contains(mended));
    session.keys("s\x15prod.yaml\r").sees("was not saved").keys("s\r").sees("Saved the patch to nodedrift.patch");
    session.keys("s\r").sees("was not saved");
}

#[test]
fn a_node_is_drained_from_the_list_once_the_end_of_its_id_is_typed() {
    let account = Account::new(MANAGED);
    let cordoned =
        || account.sim.with(|world| world.kube("prod").unwrap().nodes.values().filter(|it| it.cordoned).count());
    let id = account.sim.with(|world| world.asg("prod/web").unwrap().instances[0].id.clone());
    let mut session = Session::dashboard(&account, "");
    session.sees("prod/web").keys("n").sees("2 Ready").keys(&format!("/{id}\r")).sees("1 of 1");
    session.keys("d").sees("Checks").keys("web\r").sees("Nothing was written");
    assert!(account.sim.writes().is_empty());
    session.keys(&format!("\x15{}\r", &id[id.len() - 4..])).sees("✓ done");
    assert_eq!((cordoned(), account.sim.safety()), (1, Default::default()));
}

#[test]
fn a_pools_misspelt_key_is_mended_and_karpenter_is_followed() {
    let account = Account::new(
        r#"
        [[pool]]
        name = "prod/general"
        requirements = ["node.kubernetes.io/instance-family In m5 m6i", "cpu In 2"]
        running = { "m5.large" = 1, "m4.large" = 2 }
        [delays]
        launch = 600
        "#,
    );
    let mut session = Session::dashboard(&account, "");
    session
        .sees("1 drift")
        .keys("e")
        .sees("filters nothing")
        .sees("f fix")
        .keys("f")
        .sees("2 nodes drift, 1 at a time");
    session.keys("e m7").sees("m7a  m7g  m7i").keys("i\r").sees("family In m5 m6i m7i");
    session.keys("\r").sees("Checks").keys("general\r").sees("✓ done").sees("waits for its replacement");
    account.sim.skip(std::time::Duration::from_secs(3600));
    session.sees("3/3").keys("\x1b").sees("1 ok");
}
