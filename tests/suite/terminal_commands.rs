//! What the commands print on a terminal of 80 columns.

use nodedrift::sim::{Effect, Fault};

use crate::support::{Account, BINARY};
use crate::terminal_session::Session;

const NAME: &str = "prod/payments-api-20260301101500123400000001";
const FLEET: &str = r#"
    [[group]]
    name = "prod/payments-api-20260301101500123400000001"
    types = ["m5.large"]
    running = { "m5.large" = 1, "m4.large" = 1 }
"#;

/// The screen once `last` is on it. No line may have run over.
fn printed(account: &Account, line: &str, last: &str) -> String {
    let mut session = Session::start(account, BINARY, &Vec::from_iter(line.split(' ')), (80, 250));
    let text = session.sees(last).text();
    assert!(!(0..250).any(|row| session.screen().row_wrapped(row)), "{text}");
    text
}

#[test]
fn the_demos_reports_wrap_to_the_terminal() {
    let account = Account::new("");
    assert!(printed(&account, "check --demo", "(simulated)").contains("vCPU quota"));
    assert!(!printed(&account, "check --demo --problems", "pods in prod").contains("AWS said"));
    printed(&account, "suggest prod/web --demo", "To add the first");
    printed(&account, "apply prod/web --demo --via asg --types m5a.large,m5.large -y", "some still run a type");
}

#[test]
fn the_worst_node_of_any_cluster_comes_first() {
    let text = printed(&Account::new(""), "nodes --demo", "also has INSTANCE");
    assert!(text.lines().nth(2).unwrap().starts_with("never joined"), "{text}");
}

#[test]
fn a_narrow_terminal_gets_short_names_and_a_pipe_whole_ones() {
    let account = Account::new(FLEET);
    for (command, last) in [("check", "1 drift"), ("nodes", "also has INSTANCE")] {
        let text = printed(&account, command, last);
        assert!(!text.split("\n\n").next().unwrap().contains("2026"), "{text}");
        account.run(command).says(NAME);
    }
}

#[test]
fn the_history_leaves_columns_out_and_says_which() {
    let account = Account::new(FLEET);
    account.run(&format!("apply {NAME} --via asg --types m6i.large -y")).exits(0).says("If it has to be undone:");
    assert!(printed(&account, "history", "also has WHERE").contains("m6i.large"));
    account.run("history").says("WHERE").never_says("also has");
}

#[test]
fn doctor_names_a_call_once_and_a_shared_fix_once() {
    let account = Account::new(FLEET);
    account.sim.inject(Fault::on("autoscaling:*", Effect::Deny));
    let text = printed(&account, "doctor", "journal");
    assert!(text.contains("autoscaling:DescribeAutoScalingGroups: was denied"), "{text}");
    let fixes = Vec::from_iter(account.run("doctor").stdout.lines().filter(|it| it.contains("fix:")).map(String::from));
    assert!(!fixes.is_empty() && fixes.windows(2).all(|pair| pair[0] != pair[1]), "{fixes:?}");
}

#[test]
fn a_plan_that_cannot_work_gives_its_reason_once_and_describes_no_work() {
    let account = Account::new(FLEET);
    let line = format!("plan {NAME} --remove m5");
    let text = printed(&account, &line, "blocked by empty-list. Nothing was written.");
    assert_eq!(text.matches("needs at least one").count(), 1, "{text}");
    let piped = account.run(&line).exits(2).never_says("CreateNodegroup");
    assert!(piped.stderr.contains("needs at least one"), "{}", piped.stderr);
}

#[test]
fn check_breaks_no_long_type_and_puts_the_cause_below_its_row() {
    let account = Account::new(&format!(
        r#"{FLEET}
        [[group]]
        name = "prod/ledger-memory-optimized"
        types = ["hpc6a.48xlarge", "p4d.24xlarge"]
        effective = ["hpc6a.48xlarge", "g4dn.2xlarge"]
        running = {{ "hpc6a.48xlarge" = 12 }}
        "#
    ));
    let text = printed(&account, "check --kubernetes off", "drift in");
    let table = text.split("\n\n").next().unwrap();
    assert!(["hpc6a.48xlarge,", "hpc6a.48xlarge×12", "cause: effective"].iter().all(|it| table.contains(it)), "{text}");
}
