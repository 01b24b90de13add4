//! What only the cluster knows: the findings on nodes, `nodes`, and a cluster that cannot be read.

use nodedrift::sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::support::Account;

const WEB: &str = r#"
group = [{ name = "prod/web", types = ["m5.large"], running = { "m5.large" = 2 }, min = 1, max = 5, version = "1.33" }]
workload = [{ name = "shop", on = "prod/web", replicas = 4, cpu = 500 }]
"#;

fn codes(group: &Value) -> Vec<&str> {
    group["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

fn break_nodes(account: &Account, count: usize) {
    account
        .sim
        .with(|world| world.kube("prod").unwrap().nodes.values_mut().take(count).for_each(|it| it.broken = true));
}

#[test]
fn a_node_that_is_not_ready_warns_and_the_last_one_fails() {
    let account = Account::new(WEB);
    let group = account.run("check -o json").exits(0).group("prod/web");
    assert_eq!(json!([group["ready"], group["min"], group["max"], group["version"]]), json!([2, 1, 5, "1.33"]));
    break_nodes(&account, 1);
    account.run("check").exits(0).says("1/2").says("warn not-ready").says("is not Ready: PLEG is not healthy");
    break_nodes(&account, 2);
    account.run("check").exits(1).says("failing not-ready");
}

#[test]
fn an_instance_has_ten_minutes_to_join_and_be_ready() {
    let account = Account::new(
        r#"group = [
            { name = "prod/late", types = ["m5.large"], running = [{ type = "m5.large", age = "12m", never_join = true }] },
            { name = "prod/new", types = ["m5.large"], running = [{ type = "m5.large", age = "2m", never_join = true }, { type = "m5.large", age = "3m" }] },
        ]"#,
    );
    break_nodes(&account, 1);
    let run = account.run("check -o json").exits(1).says("get-console-output");
    assert_eq!(
        (codes(&run.group("prod/late")), codes(&run.group("prod/new"))),
        (vec!["not-joined"], vec!["in-progress"])
    );
    account.run("nodes").exits(0).says("never joined").says("joining").says("starting");

    account.sim.inject(Fault::on("autoscaling:DescribeScalingActivities", Effect::Deny));
    assert_eq!(codes(&account.run("check -o json").exits(1).group("prod/late")), ["not-joined"]);
}

#[test]
fn a_launch_that_names_no_instance_excuses_no_old_one() {
    let account = Account::new(
        r#"group = [{ name = "prod/web", types = ["m5.large"], running = [
            { type = "m5.large", age = "5h", never_join = true }, { type = "m5.large", age = "2m", never_join = true },
        ] }]"#,
    );
    account.sim.with(|world| {
        world.asg("prod/web").unwrap().activities.iter_mut().for_each(|it| it.description = "Launching".into());
    });
    account.run("check").exits(1).says("1 of 2 instances in service for over 10 minutes");
    account.sim.inject(Fault::on("ec2:DescribeInstances", Effect::Deny));
    account.run("check").exits(0).says("Skipped not-joined");
}

#[test]
fn instances_that_are_replaced_before_they_join_are_not_ok() {
    let account = Account::new(
        r#"group = [{ name = "prod/web", types = ["m5.large"], running = [
            { type = "m5.large", age = "19m", never_join = true }, { type = "m5.large", age = "4m", never_join = true },
        ] }]"#,
    );
    let gone = account.sim.with(|world| {
        let asg = world.asg("prod/web").unwrap();
        let gone = asg.instances.remove(0);
        asg.desired = 1;
        gone.id
    });
    account.run("check").exits(0).never_says("not-joined");
    account.sim.with(|world| {
        let activities = &mut world.asg("prod/web").unwrap().activities;
        let mut ending = activities.iter().max_by_key(|it| it.started).unwrap().clone();
        ending.description = format!("Terminating EC2 instance: {gone}");
        activities.push_front(ending);
    });
    account.run("check").exits(0).says("warn not-joined").says("launched 19m ago is gone already");
}

#[test]
fn a_full_group_fails_only_for_pods_that_it_could_take_and_no_other_can() {
    let verdicts = |workload: &str| {
        let account = Account::new(&format!(
            r#"group = [
                {{ name = "prod/full", types = ["m5.large"], desired = 1, max = 1, labels = {{ tier = "web", own = "full" }} }},
                {{ name = "prod/roomy", types = ["m5.large"], desired = 1, max = 3, labels = {{ tier = "web" }} }},
                {{ name = "prod/parked", types = ["m5.large"], desired = 0, max = 0, labels = {{ own = "parked" }} }},
                {{ name = "prod/tainted", types = ["m5.large"], desired = 1, max = 1, labels = {{ own = "full" }}, taints = ["a=b:NoSchedule"] }},
            ]
            workload = [{{ name = "shop", on = "prod/full", replicas = 4, {workload} }}]"#
        ));
        let run = account.run("check -o json");
        let failing = ["full", "roomy", "parked", "tainted"].into_iter();
        let failing: Vec<_> =
            failing.filter(|name| codes(&run.group(&format!("prod/{name}"))) == ["at-maximum"]).collect();
        (failing, run)
    };
    let (failing, run) = verdicts("cpu = 1500, selector = { own = 'full' }");
    assert_eq!(failing, ["full"]);
    run.exits(1)
        .says("3 pending pods could run on it: Deployment default/shop")
        .says("nodedrift scale prod/full --max 2");
    assert_eq!(verdicts("selector = { own = 'parked' }").0, ["parked"]);
    assert_eq!(verdicts("cpu = 1500, selector = { tier = 'web' }").0, [""; 0]);
    assert_eq!(verdicts("cpu = 3000").0, [""; 0]);
}

#[test]
fn daemon_sets_take_their_share_of_a_new_node() {
    let account = Account::new(
        r#"group = [{ name = "prod/web", types = ["m5.large"], desired = 1, max = 1 }]
        workload = [
            { name = "agent", on = "prod/web", kind = "DaemonSet", cpu = 500 },
            { name = "big", on = "prod/web", replicas = 2, cpu = 1800 },
        ]"#,
    );
    account.run("check").exits(0).never_says("at-maximum");
    account.run("nodes").says("No group's new node would take them");
    account.sim.inject(Fault::on("k8s:ListDaemonSets", Effect::Deny));
    account.run("check").exits(1).says("at-maximum");
    account.run("doctor").says("Without list on daemonsets");
}

#[test]
fn the_autoscalers_backoff_is_matched_by_asg() {
    let account = Account::new(WEB);
    account.sim.with(|world| {
        let asg = world.asg("prod/web").unwrap().name.clone();
        world.kube("prod").unwrap().backoffs.push(asg);
    });
    account.run("check").exits(0).says("warn autoscaler-backoff").says("cannot provision any more");
}

#[test]
fn a_cluster_that_cannot_be_read_is_named_and_fails_only_when_required() {
    let account = Account::new(WEB);
    account.run("check --kubernetes off").exits(0).says("2/2?").says("--kubernetes is off");
    assert_eq!(account.sim.count("k8s:*"), 0);
    account.run("check --kubernetes require").exits(0);
    account.sim.inject(Fault::on("k8s:*", Effect::Stall));
    let run = account.run("check -o json").exits(0).says("no answer in 3s");
    let group = run.group("prod/web");
    assert_eq!(
        (&group["ready"], &group["verdict"], &group["skipped"][0]),
        (&Value::Null, &json!("ok"), &json!("not-joined"))
    );
    account.sim.clear_faults();
    account.sim.inject(Fault::on("k8s:ListNodes", Effect::Deny));
    account.run("check --kubernetes require").exits(2).says("API of prod could not be read");
    account.run("nodes prod").exits(0).says("unchecked").says("were not checked in prod").never_says("Ready");
}

#[test]
fn the_first_releases_role_loses_only_the_autoscalers_status() {
    let account = Account::new(WEB);
    account.sim.inject(Fault::on("k8s:Watch*|k8s:ListConfigMaps", Effect::Deny));
    let group = account.run("check -o json --kubernetes require").exits(0).group("prod/web");
    assert_eq!((&group["ready"], &group["skipped"]), (&json!(2), &json!(["autoscaler-backoff"])));
    account.run("doctor").exits(0).says("Without watch on nodes").says("cluster-autoscaler-status");
}

#[test]
fn nodes_are_listed_with_their_requests_and_price() {
    let account = Account::new(WEB);
    account.run("nodes prod/web").exits(0).says(".ec2.internal").says("52%").says("0.0960");
    let report = account.run("nodes -o json").exits(0).json();
    let node = &report["nodes"][0];
    let shown = json!([node["group"], node["state"], node["pods"], node["requested"]["cpu_millis"], node["purchase"]]);
    assert_eq!(shown, json!(["web", "ready", 2, 1000, "on-demand"]));
    account.run("nodes prdo").exits(2).says("Did you mean prod?");
    account.run("nodes prod/wbe").exits(2).says("Did you mean prod/web?");
}

#[test]
fn each_cluster_has_its_own_context_and_no_other_plugin_runs() {
    let account = Account::new(
        r#"group = [{ name = "prod/web", types = ["m5.large"] }, { name = "test/web", types = ["m5.large"] }]"#,
    );
    let canary = account.home.path().join("ran");
    let plugin = json!({ "apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [canary] });
    let context = |name, user| json!({ "name": name, "context": { "cluster": "it", "user": user } });
    let kubeconfig = json!({
        "current-context": "sso",
        "clusters": [{ "name": "it", "cluster": { "server": format!("{}/k8s/us-east-1/prod", account.sim.url()) } }],
        "users": [{ "name": "token", "user": { "token": "mine" } }, { "name": "sso", "user": { "exec": plugin } }],
        "contexts": [context("tunnel", "token"), context("a=b", "token"), context("sso", "sso")],
    });
    account.write(".kube/config", kubeconfig.to_string());
    let ready = |flags: &str| {
        let run = account.run(&format!("check -o json {flags}")).exits(0);
        json!([run.group("prod/web")["ready"], run.group("test/web")["ready"]])
    };
    assert_eq!(ready(""), json!([2, 2]));
    assert_eq!(ready("--kube-context prod=tunnel"), json!([2, 2]));
    assert_eq!(ready("--kube-context tunnel"), json!([2, null]));
    assert_eq!(ready("--kube-context a=b"), json!([2, null]));
    assert_eq!(ready("--kube-context test=tunnel"), json!([2, null]));
    assert!(!canary.exists());
    account.run("check --kube-context prdo=tunnel").exits(0).says("Did you mean prod?");
    account.run("check --kube-context x --kube-context y").exits(2).says("CLUSTER=NAME");
    account.run("check --kube-context prod=tunnel --expect prod/web=m6i.large").says("--kube-context prod=tunnel");
}

#[test]
fn a_ready_node_that_takes_no_pods_is_not_ok() {
    let account = Account::new(WEB);
    account.sim.with(|world| {
        world.kube("prod").unwrap().nodes.values_mut().next().unwrap().pressure = Some("DiskPressure");
    });
    account.run("check").exits(0).says("warn not-ready").says("(DiskPressure)");
    account.run("nodes").exits(0).says("DiskPressure");
    account.sim.with(|world| {
        let taint = json!({ "key": "node.cilium.io/agent-not-ready", "effect": "NoSchedule" });
        world
            .kube("prod")
            .unwrap()
            .nodes
            .values_mut()
            .last()
            .unwrap()
            .taints
            .push(serde_json::from_value(taint).unwrap());
    });
    account.run("check").exits(0).says("(node.cilium.io/agent-not-ready)");

    let account = Account::new(&WEB.replace("replicas = 4", "replicas = 12"));
    account.run("check").exits(0).never_says("not-ready");
    account.sim.with(|world| world.kube("prod").unwrap().nodes.values_mut().for_each(|it| it.cordoned = true));
    account.run("check").exits(0).says("Every node is cordoned").says("node uncordon i-");
}
