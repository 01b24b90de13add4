//! `iam-policy` and `doctor`, against the calls that the code makes.

use std::collections::BTreeSet;

use nodedrift::sim::{Effect, Fault};

use crate::support::Account;

/// It needs no grant, and a role's trust policy decides the other.
const UNGRANTED: [&str; 2] = ["sts:GetCallerIdentity", "sts:AssumeRole"];

fn account() -> Account {
    Account::new("[[group]]\nname = 'prod/web'\ntypes = ['m5.large']")
}

fn granted(flags: &str) -> BTreeSet<String> {
    let policy = account().run(&format!("iam-policy {flags}")).exits(0).json();
    let actions =
        policy["Statement"].as_array().unwrap().iter().flat_map(|statement| statement["Action"].as_array().unwrap());
    actions.map(|action| action.as_str().unwrap().to_owned()).collect()
}

/// Every call is sent under its IAM action, as a string in these files.
fn called_in(folders: &[&str]) -> BTreeSet<String> {
    let action = regex::Regex::new(r#""((?:eks|autoscaling|ec2|pricing|sts):[A-Z]\w+)""#).unwrap();
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/aws");
    let files = folders
        .iter()
        .flat_map(|folder| walkdir::WalkDir::new(root.join(folder)))
        .map(|entry| entry.unwrap().into_path());
    let sources = files
        .filter(|file| file.is_file() && !file.ends_with("permissions.rs"))
        .map(|file| std::fs::read_to_string(file).unwrap());
    let named = |source: String| action.captures_iter(&source).map(|found| found[1].to_owned()).collect::<Vec<_>>();
    sources.flat_map(named).filter(|action| !UNGRANTED.contains(&action.as_str())).collect()
}

#[test]
fn the_read_policy_is_exactly_what_reading_calls() {
    assert_eq!(granted(""), called_in(&["read", "prices.rs"]));
}

#[test]
fn the_routes_add_what_they_call_and_what_aws_checks_for_them() {
    let (granted, called) = (granted("--via asg,template --via replace --via roll"), called_in(&["."]));
    assert!(called.is_subset(&granted), "{:?}", called.difference(&granted).collect::<Vec<_>>());
    let implied: Vec<&String> = granted.difference(&called).collect();
    let expected = [
        "ec2:CreateTags",
        "ec2:RunInstances",
        "eks:TagResource",
        "iam:GetRole",
        "iam:ListAttachedRolePolicies",
        "iam:PassRole",
    ];
    assert!(implied.iter().all(|action| expected.contains(&action.as_str())), "{implied:?}");
}

#[test]
fn the_asg_policy_cannot_delete_a_group() {
    let granted = granted("--via asg");
    assert!(granted.contains("autoscaling:UpdateAutoScalingGroup") && !granted.contains("eks:DeleteNodegroup"));
}

#[test]
fn doctor_tries_every_read_and_writes_nothing() {
    let account = account();
    account.run("doctor").exits(0).says("Kubernetes API of prod").never_says("untried");
    let tried: BTreeSet<String> = account.sim.calls().into_iter().map(|call| call.action).collect();
    assert!(granted("").is_subset(&tried));
    assert_eq!(account.sim.writes(), []);
    assert!(walkdir::WalkDir::new(account.home.path()).into_iter().all(|it| !it.unwrap().path().ends_with("journal")));
}

#[test]
fn doctor_says_how_to_mend_each_thing() {
    let mut account = account();
    account.sim.inject(Fault::on("pricing:*|k8s:*", Effect::Deny));
    account.run("doctor").exits(1).says("On-Demand prices").says("Allow pricing:GetProducts").says("pods/eviction");
    account.sim.inject(Fault::on("eks:DescribeNodegroup", Effect::Deny));
    account.run("doctor -o json").exits(2).says("Allow eks:DescribeNodegroup");
    account.unset(&["AWS_ACCESS_KEY_ID"]);
    account.run("doctor").exits(2).says("no AWS credentials").says("AWS_PROFILE");
}
