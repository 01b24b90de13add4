//! `plan`, `apply`, `history`, `undo`, `resume` and `abort`, as an operator or a script runs them.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use nodedrift::sim::{Fault, Gate};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use crate::support::{Account, BINARY};

const FLEET: &str = r#"
    [[group]]
    name = "prod/workers"
    self_managed = true
    types = ["m5.large", "m5a.large"]

    [[group]]
    name = "prod/web"
    types = ["m4.large"]
    running = { "m4.large" = 2 }

    [[workload]]
    name = "shop"
    on = "prod/web"
    replicas = 2
    max_unavailable = 1
"#;
const REORDER: &str = "prod/workers --types m5a.large,m5.large";

fn workers(account: &Account) -> Vec<String> {
    account.sim.with(|world| world.asg("prod/workers").unwrap().types())
}

fn groups(account: &Account) -> Vec<String> {
    account.sim.with(|world| world.cluster("prod").unwrap().nodegroups.keys().cloned().collect())
}

#[test]
fn a_list_is_planned_applied_remembered_and_undone() {
    let account = Account::new(FLEET);
    account.run(&format!("plan {REORDER}")).exits(0).says("123456789012 in us-east-1").says("UpdateAutoScalingGroup");
    account.run(&format!("apply {REORDER}")).exits(2).says("--yes");
    assert!(account.sim.writes().is_empty());

    let applied = account.run(&format!("apply {REORDER} --yes -o json")).exits(0).json();
    assert_eq!((&applied["result"]["status"], &applied["plan"]["route"]), (&json!("done"), &json!("asg")));
    assert_eq!(workers(&account), ["m5a.large", "m5.large"]);
    account.run(&format!("apply {REORDER}")).exits(0).says("nothing to change");

    let id = applied["change"]["id"].as_str().unwrap();
    account.run("history").exits(0).says(id).says("m5.large, m5a.large -> m5a.large, m5.large");
    account.run(&format!("undo {id} --yes --region eu-west-1")).exits(2).says("us-east-1");
    account.run(&format!("undo {}z --yes", &id[1..])).exits(2).says(&format!("Did you mean {id}?"));
    account.run("undo last --yes").exits(0);
    assert_eq!(workers(&account), ["m5.large", "m5a.large"]);
    assert_eq!(account.run("history -o json").exits(0).json()["changes"][0]["undoes"], id);
}

#[test]
fn refusals_name_their_cause_and_write_nothing() {
    let account = Account::new(FLEET);
    for (line, said) in [
        ("plan prod/web --types m6i.lrage", "Did you mean m6i.large?"),
        ("apply prod/web --yes --types m6g.large", "architecture"),
        ("apply prod/web --yes --types m5.*", "is not an instance type"),
        ("apply prod/web --yes --types m5.large --via tempalte", "template"),
        ("apply prod/web --yes --types m5.large --ignore-check not-ofered", "Did you mean not-offered?"),
        ("apply prod/workers --yes --types m6i.large --via replace", "use --via asg"),
        ("apply prod/workers --yes --types m6i.large --read-only", "read-only"),
        ("undo last --yes", "no changes"),
        ("resume abcd1234 --yes", "no change abcd1234"),
    ] {
        account.run(line).exits(2).says(said);
    }
    let blocked = account.run("plan prod/web --types m5.large,m5.large -o json").exits(2).json();
    assert_eq!(blocked["plan"]["checks"][0]["code"], "duplicate-type");
    assert!(account.sim.writes().is_empty());
}

#[test]
fn a_profile_s_lock_refuses_writes_with_that_profile_only() {
    let account = Account::new(FLEET);
    let keys = "aws_access_key_id = test\naws_secret_access_key = test";
    account.write(".aws/credentials", format!("[live]\n{keys}\n[lab]\n{keys}\n"));
    account.configure("version = 1\n[profile.live]\nread_only = true\n");
    account.run(&format!("plan {REORDER} --profile live")).exits(0);
    account.run(&format!("apply {REORDER} --yes --profile live")).exits(2).says("read-only");
    assert!(account.sim.writes().is_empty());
    account.run(&format!("apply {REORDER} --yes --profile lab")).exits(0).says("--profile lab");
}

#[test]
fn a_replacement_survives_kill_9_and_pauses_before_deleting() {
    let account = Account::new(FLEET);
    let gate = account.sim.hold_reply("eks:CreateNodegroup");
    let mut apply = account.command("apply prod/web --yes --types m5.large").stdout(Stdio::null()).spawn().unwrap();
    assert!(gate.wait(Duration::from_secs(60)).is_some());
    account.run("resume last --yes").exits(2).says("another nodedrift");
    apply.kill().unwrap();
    apply.wait().unwrap();
    gate.discard();

    account.run("history").exits(0).says("unfinished");
    account.run("resume last --yes").exits(3).says("Evicted default/shop").says("--delete-old").never_says("\x1b");
    assert_eq!(groups(&account), ["web", "web-v2"]);
    account.run("resume last --yes --delete-old").exits(0).says("prod/web-v2 has replaced prod/web");
    account.run("abort last --yes").exits(2).says("undo");
    assert_eq!((groups(&account), account.sim.count("eks:CreateNodegroup")), (vec!["web-v2".into()], 1));
    assert!(account.sim.safety().is_clean());
}

#[test]
fn a_colleague_takes_a_change_over_by_its_id() {
    let mut account = Account::new(FLEET);
    let paused = account.run("apply prod/web --yes --types m5.large -o json").exits(3).json();
    let id = paused["change"]["id"].as_str().unwrap();
    let elsewhere = tempfile::tempdir().unwrap();
    account.set("HOME", elsewhere.path().to_str().unwrap());
    account.run("apply prod/web --yes --types m6i.large").exits(2).says(&format!("busy: change {id}"));
    account.run(&format!("abort {id} --yes")).exits(0).says("prod/web is as it was");
    assert!(groups(&account) == ["web"] && account.sim.safety().is_clean());
}

#[test]
fn the_plan_and_the_result_show_the_source_patch_and_git_applies_it() {
    let account = Account::new(FLEET);
    let source = |name: &str, kind: &str| {
        let fields = format!(
            "  cluster_name = \"prod\"\n  node_group_name = \"{name}\"\n  instance_types = [\"{kind}\"] # kept\n"
        );
        format!("resource \"aws_eks_node_group\" \"web\" {{\n{fields}}}\n")
    };
    let file = account.write("main.tf", source("web", "m4.large"));
    let edit = "prod/web --types m5.large --declared main.tf";
    account
        .run(&format!("plan {edit}"))
        .exits(0)
        .says("+  instance_types = [\"m5.large\"] # kept")
        .says("Terraform (main.tf");
    account.run(&format!("apply {edit} --yes --patch main.tf")).exits(2).says("is not a patch");
    account.run(&format!("apply {edit} --yes --patch nowhere/types.patch")).exits(2).says("cannot write the patch");
    assert!(account.sim.writes().is_empty());

    account.run(&format!("apply {edit} --yes")).exits(3);
    let finish = "resume last --yes --delete-old --declared main.tf --patch types.patch";
    account.run(finish).exits(0).says("terraform import aws_eks_node_group.web prod:web-v2");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), source("web", "m4.large"));
    assert!(account.program("git", "apply types.patch").status().unwrap().success());
    assert_eq!(std::fs::read_to_string(&file).unwrap(), source("web-v2", "m5.large"));
}

#[test]
fn prices_that_never_come_do_not_hold_a_plan_up() {
    let account = Account::new(FLEET);
    let gate = Gate::default();
    account.sim.inject(Fault::on("pricing:*", gate.before()));
    let plan = account.run("plan prod/web --types m5.large -o json").exits(0).json();
    assert!(plan["plan"]["cost"].is_null());
}

/// Runs the binary on a terminal, and types each answer once its prompt is there.
fn on_a_terminal(account: &Account, line: &str, answers: &[(&str, &str)]) -> (u32, String) {
    let terminal = native_pty_system().openpty(PtySize { rows: 40, cols: 120, ..PtySize::default() }).unwrap();
    let mut command = CommandBuilder::new(BINARY);
    command.args(line.split(' '));
    command.env_clear();
    account.env.iter().for_each(|(name, value)| command.env(name, value));
    command.env("TERM", "xterm");
    let mut child = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);
    let (mut screen, mut keys) = (terminal.master.try_clone_reader().unwrap(), terminal.master.take_writer().unwrap());
    let (mut shown, mut chunk, mut answers) = (String::new(), [0; 4096], answers.iter().peekable());
    while let Ok(length @ 1..) = screen.read(&mut chunk) {
        shown += &String::from_utf8_lossy(&chunk[..length]);
        if let Some((_, answer)) = answers.next_if(|(prompt, _)| shown.contains(prompt)) {
            writeln!(keys, "{answer}").unwrap();
        }
    }
    assert!(answers.next().is_none(), "{shown}");
    (child.wait().unwrap().exit_code(), shown)
}

#[test]
fn a_terminal_asks_for_the_name_and_again_before_deleting() {
    let account = Account::new(FLEET);
    let line = "apply prod/web --types m5.large";
    assert_eq!(on_a_terminal(&account, line, &[("Type web to apply", "yes")]).0, 2);
    assert!(account.sim.writes().is_empty());

    let (exit, shown) =
        on_a_terminal(&account, line, &[("Type web to apply", "web"), ("to delete the old group", "web")]);
    assert!(exit == 0 && shown.contains("[==") && shown.contains("pods moved"), "{shown}");
    assert_eq!(groups(&account), ["web-v2"]);
}
