//! `check`, `suggest` and the small commands: what they print, and how they exit.

use std::io::Read;
use std::process::Stdio;

use nodedrift::sim::{Effect, Fault, Fleet};
use serde_json::json;

use crate::support::Account;

const FLEET: &str = r#"
[[group]]
name = "ci/builders"
types = ["m4.large"]
running = { "m4.large" = 3 }

[[group]]
name = "prod/web"
types = ["m5.large", "m5a.large"]
running = { "m5.large" = 2 }
"#;

#[test]
fn the_json_has_the_documented_shape() {
    let run = Account::new(FLEET).run("check -o json --expect ci/builders=M5.large").exits(1);
    let (report, group) = (run.json(), run.group("ci/builders"));
    assert_eq!((&report["schema"], &report["errors"], &report["skipped"]), (&json!(1), &json!([]), &json!([])));
    let expected = json!({
        "account": "123456789012", "region": "us-east-1", "kind": "managed", "verdict": "drift",
        "declared": ["m5.large"], "requested": ["m4.large"], "effective": ["m4.large"], "running": {"m4.large": 3},
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&group[field], value, "{field}");
    }
    let finding = &group["findings"][0];
    assert_eq!((&finding["code"], &finding["severity"]), (&json!("declared-differs"), &json!("drift")));
    assert!(finding["fix"].as_str().unwrap().contains("--types m5.large"));
    assert_eq!(report["groups"][0], group, "worst first");
}

#[test]
fn without_a_terminal_the_bare_command_is_check() {
    let account = Account::new(FLEET);
    let run = account.run("").exits(0).says("m4.large×3").says("1 warn, 1 ok in 123456789012 · us-east-1");
    assert_eq!(run.stdout, account.run("check").stdout);
    assert!(account.run("--ascii").stdout.is_ascii());
    assert!(account.sim.writes().is_empty());
}

#[test]
fn fail_on_sets_the_threshold_but_unreadable_outranks_it() {
    let account = Account::new(FLEET);
    account.run("check --fail-on warn").exits(1);
    account.run("check --fail-on drift").exits(0);
    account.run("check --fail-on failing --expect ci/builders=m5.large").exits(0);
    account.sim.inject(Fault::on("eks:DescribeNodegroup", Effect::Deny).containing("web"));
    let run = account.run("check -o json --fail-on failing --expect ci/builders=m5.large").exits(2);
    assert_eq!(run.group("prod/web")["verdict"], "unknown");
    assert_eq!(run.group("prod/web")["running"], json!({"m5.large": 2}));
}

#[test]
fn an_empty_account_is_named() {
    Account::new("").run("check").exits(0).says("No node groups in 123456789012 · us-east-1");
}

#[test]
fn typos_get_the_nearest_choice() {
    let account = Account::new(FLEET);
    account.run("check --cluster prdo").exits(2).says("no cluster prdo. Did you mean prod?");
    account.run("check --expect ci/bilders=m5.large").exits(2).says("Did you mean ci/builders?");
    account.run("check --expect ci/builders=m5.lrage").exits(2).says("Did you mean m5.large?");
    account.run("suggest prod/wbe").exits(2).says("Did you mean prod/web?");
    account.run("check --theme drak").exits(2).says("dark");
    account.configure("read-only = true");
    account.run("check").exits(2).says("config.toml:1").says("read_only");
}

#[test]
fn a_cluster_filter_reads_no_other_cluster() {
    let account = Account::new(FLEET);
    account.sim.inject(Fault::on("eks:ListClusters", Effect::Deny));
    let run = account.run("--cluster prod check -o json --expect ci/builders=m5.large").exits(0);
    assert_eq!(run.json()["groups"].as_array().unwrap().len(), 1);
    assert_eq!(account.sim.count("eks:DescribeNodegroup"), 1);
}

#[test]
fn text_from_aws_stays_text_in_every_format() {
    let account = Account::new(
        r#"[[group]]
        name = "prod/web"
        types = ["m5.large"]
        issues = { Unknown = "\u001b]0;x\u0007 \u009b2J | <img src=x> [a](http://b) @all\n# big" }"#,
    );
    for format in ["table", "json", "markdown"] {
        let run = account.run(&format!("check -o {format}")).exits(1);
        assert!(!run.stdout.contains(|c: char| c.is_control() && c != '\n'), "{format}");
    }
    let markdown = account.run("check -o markdown").says("| failing | prod/web | 2/2 |").says("### prod/web: failing");
    markdown.says(r"\| &lt;img src=x&gt; \[a\](http\://b)").never_says("@all").never_says("\n# big");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let account = Account::of(Fleet::generated(2, 100, 1));
    let mut child = account.command("check -o json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 1]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn several_regions_are_read_side_by_side_and_a_shared_name_is_refused() {
    let account =
        Account::new(&format!("{FLEET}\n[[group]]\nname = 'prod/web'\nregion = 'eu-west-1'\ntypes = ['c5.large']"));
    for flags in ["--all-regions", "--region us-east-1 --region eu-west-1"] {
        assert_eq!(
            account.run(&format!("check -o json {flags}")).exits(0).json()["groups"].as_array().unwrap().len(),
            3
        );
        account.run(&format!("check --expect prod/web=m5.large {flags}")).exits(2).says("ambiguous");
        account
            .run(&format!("check --expect ci/builders=m5.large {flags}"))
            .says("--types m5.large --region us-east-1`");
        account.run(&format!("suggest prod/web {flags}")).exits(2).says("ambiguous").says("eu-west-1");
    }
    account.sim.inject(Fault::on("*", Effect::Deny).in_region("eu-west-1"));
    let run = account.run("check -o json --all-regions").exits(2);
    assert_eq!(run.group("prod/web")["verdict"], "ok");
    assert!(run.json()["errors"].as_array().unwrap().iter().all(|error| error["in"]["region"] == "eu-west-1"));
}

#[test]
fn suggest_prices_what_it_can_and_rebuilds_a_damaged_cache() {
    let account = Account::new(FLEET);
    let price_of_best =
        || account.run("suggest prod/web -o json").exits(0).json()["suggestions"][0]["hourly_usd"].clone();
    account.sim.inject(Fault::on("pricing:*", Effect::Deny));
    assert!(price_of_best().is_null());
    account.sim.clear_faults();
    assert_eq!(price_of_best(), 0.0864);

    account.sim.clear_calls();
    account.run("suggest prod/web").exits(0).says("m6a.large").says("costs 10% less");
    assert_eq!(account.sim.count("pricing:*|ec2:DescribeSpotPriceHistory"), 0);

    let files = walkdir::WalkDir::new(account.home.path()).into_iter().map(|entry| entry.unwrap().into_path());
    let cache = files.into_iter().find(|path| path.to_str().unwrap().contains("prices-")).unwrap();
    std::fs::write(&cache, "{\"version\": 1, \"pri").unwrap();
    assert_eq!(price_of_best(), 0.0864);
    assert!(std::fs::read_to_string(cache).unwrap().contains("m6a.large"));
}

#[test]
fn the_demo_touches_no_account_and_no_file_of_the_users() {
    let mut account = Account::new(FLEET);
    account.set("AWS_PROFILE", "absent");
    account.set("HTTP_PROXY", &account.env["AWS_ENDPOINT_URL"].clone());
    let run = account.run("--demo check -o json").exits(1);
    assert_eq!(run.json()["simulated"], true);
    assert_eq!(run.group("ci/builders")["declared"], json!(["m5.large"]));
    run.says("ignored-key").says("launch-failing").says("fallback").says("order-unused").says("not-offered");
    assert_eq!(account.sim.calls(), []);
    assert_eq!(std::fs::read_dir(account.home.path()).unwrap().count(), 0);
}

#[test]
fn a_misspelt_key_is_told_once_and_its_row_has_the_cause() {
    let account = Account::new(FLEET);
    account.write("main.tf", include_str!("../../assets/demo/main.tf"));
    let printed = account.run("check --declared main.tf").exits(1).stdout;
    for words in ["main.tf:13", "it reads instance_types", "PodDisruptionBudgets", "m4.large×3  declared m5.large"] {
        assert_eq!(printed.matches(words).count(), 1, "{words}: {printed}");
    }
    account.run("check --declared main.tf --problems").says("(EKS) is m4.large. That line sets instance_type");

    let replaced = Account::new(&FLEET.replace("m4.large", "m5.large"));
    replaced.write("main.tf", include_str!("../../assets/demo/main.tf"));
    replaced.run("check --declared main.tf").says("ignored-key").never_says("PodDisruptionBudgets");
}

#[test]
fn a_reorder_compares_the_routes_before_it_lists_the_checks() {
    let printed = Account::new(FLEET).run("plan prod/web --types m5a.large,m5.large").stdout;
    assert!(printed.find("Two ways to do this").unwrap() < printed.find("Checks").unwrap(), "{printed}");
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    let account = Account::new("");
    account.run("completions bash").exits(0).says("iam-policy").says("--all-regions");
    account.run("man").exits(0).says(".TH nodedrift").says("doctor");
}

#[test]
fn an_unfinished_replacement_is_reported_on_any_host() {
    let mut account = Account::new(FLEET);
    account.run("apply prod/web --yes --types m6i.large").exits(3);
    account.run("check").says("Unfinished: replace of prod/web");
    let elsewhere = tempfile::tempdir().unwrap();
    account.set("HOME", elsewhere.path().to_str().unwrap());
    assert_eq!(account.run("check -o json").json()["unfinished"][0]["group"]["name"], "web");
}
