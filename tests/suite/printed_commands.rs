//! A command that the product prints acts on the same group when it is pasted, and does nothing else.

use nodedrift::sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::support::{Account, BINARY, Run};

/// Runs the first command that `sentence` has in backticks, in a shell, with `more` after it.
fn paste(account: &Account, sentence: &Value, more: &str) -> Run {
    let command = sentence.as_str().unwrap().split('`').nth(1).unwrap();
    let script = format!("nodedrift() {{ \"$BINARY\" \"$@\"; }}; {command} {more}");
    account.program("sh", "-c").arg(script).env("BINARY", BINARY).output().unwrap().into()
}

#[test]
fn a_fix_reaches_its_own_group_whatever_the_name() {
    for name in ["x;touch CANARY;y", "a&b", "team (blue) $HOME", "it's"] {
        let mut account = Account::new(&format!(
            "[[group]]\nname = \"prod/{name}\"\nself_managed = true\ntypes = ['m5.large']\nrunning = {{ 'm4.large' = 1 }}"
        ));
        // Only the command's own flags can lead back to the simulator.
        let flags = format!("--endpoint-url {} --region us-east-1", account.sim.url());
        account.set("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
        account.unset(&["AWS_REGION"]);
        let group = account.run(&format!("check -o json {flags}")).exits(1).group(&format!("prod/{name}"));
        assert_eq!(paste(&account, &group["findings"][0]["fix"], "-o json").json()["plan"]["name"], name);
        assert!(!account.home.path().join("CANARY").exists());
    }
}

#[test]
fn namesakes_are_both_shown_and_named_by_kind() {
    let account = Account::new(
        "[[group]]\nname = 'prod/web'\ntypes = ['m5.large']\n\
         [[group]]\nname = 'prod/web'\nself_managed = true\ntypes = ['c5.large']\nrunning = { 'c4.large' = 1 }",
    );
    account.run("check").exits(1).says("prod/managed:web").says("prod/self-managed:web");
    account.run("plan prod/web --types m6i.large").exits(2).says("prod/managed:web or prod/self-managed:web");
    account.run("check --expect prod/web=m5.large").exits(2).says("ambiguous");
    account.run("check --expect prod/managed:web=m5.large").exits(1).never_says("declared-differs");
    account.sim.inject(Fault::on("eks:DescribeNodegroup", Effect::Deny).times(1));
    account.run("apply prod/web --types m6i.large --yes").exits(2).says("denied");
    assert_eq!(account.sim.writes(), []);
    let fix = account.run("check -o json").json()["groups"][0]["findings"][0]["fix"].clone();
    assert_eq!(paste(&account, &fix, "-o json").json()["plan"]["kind"], "self-managed");
    account.run("apply prod/self-managed:web --types c6i.large --yes").exits(0).says("roll prod/self-managed:web");
    account.run("undo last --yes").exits(0).says("now has the list c5.large");
}

#[test]
fn every_command_that_the_demo_prints_stays_in_the_demo() {
    let account = Account::new("");
    let in_a_sentence = regex::Regex::new(r"nodedrift (apply|abort|plan|resume|roll|suggest|undo) [^`\n]*").unwrap();
    for line in ["check", "suggest prod/web", "apply prod/web --via asg --types m6i.large -y"] {
        let printed = account.run(&format!("--demo {line}")).stdout;
        let commands: Vec<&str> = in_a_sentence.find_iter(&printed).map(|found| found.as_str()).collect();
        assert!(!commands.is_empty() && commands.iter().all(|it| it.ends_with("--demo")), "{line}: {commands:?}");
    }
}

#[test]
fn the_demo_says_that_it_is_simulated_and_claims_no_journal() {
    let account = Account::new("");
    let needs_a_journal = regex::Regex::new(r"nodedrift (undo|resume|abort)|in the journal").unwrap();
    for line in ["nodes", "history", "plan prod/web --types m6i.large", "scale prod/reports --max 4 -y"] {
        let run = account.run(&format!("--demo {line}")).exits(0).says("everything is simulated");
        assert!(!needs_a_journal.is_match(&run.stdout), "{line}: {}", run.stdout);
        assert!(run.stdout.ends_with("(simulated)\n"), "{line}: {}", run.stdout);
        assert_eq!(account.run(&format!("--demo {line} -o json")).json()["simulated"], true, "{line}");
    }
    assert!(account.run("--demo check -o prometheus").stdout.starts_with("# Simulated"));
    assert_eq!(account.run("history -o json").json()["simulated"], false);
    assert_eq!(account.run("--demo scale prod/reports --max 4 -y -o json").json()["result"]["next"], json!([]));
    account.run("--demo undo last -y").exits(2).says("keeps no changes between commands");
    account.run("--demo doctor").says("the demo keeps none between commands");
}

#[test]
fn a_patch_is_printed_once_and_its_steps_again_at_the_end() {
    let run = Account::new("").run("--demo apply ci/builders --types m5.large --yes --delete-old").exits(0);
    let (_, result) = run.stdout.split_once("\nDone\n").unwrap();
    assert_eq!(run.stdout.matches("diff --git").count(), 1);
    assert!(result.contains("The plan above has the patch.") && result.contains("terraform import"), "{result}");
}
