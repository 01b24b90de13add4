//! The fleet screen as reads come and go.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::{Driver, Effect, Message, fixture, view};
use crate::aws::{MfaRequest, Target};
use crate::fleet::{Action, AwsError, Cause, Snapshot};

fn expired() -> AwsError {
    let fix = Some("Followed `aws sso login --profile ops`.".into());
    AwsError { fix, ..AwsError::new(Action::ListClusters, Cause::Expired, "the token has expired") }
}

#[test]
fn loading_empty_and_failed_look_different() {
    let mut driver = Driver::opening(80, 24);
    driver.shows("Reading clusters").hides("No node groups");
    driver
        .read(fixture::snapshot(Vec::new()))
        .shows("No node groups here")
        .shows("123456789012 · us-east-1 has 3 clusters");
    driver.read(Snapshot { errors: vec![expired()], read_at: None, ..fixture::snapshot(Vec::new()) });
    driver.shows("could not be read").shows("aws sso login --profile ops").hides("No node groups");
}

#[test]
fn stale_rows_stay_with_their_age_the_reason_and_the_fix() {
    let mut driver = Driver::new();
    driver.wait(180).read(Snapshot { errors: vec![expired()], ..fixture::snapshot(fixture::groups()) });
    driver.shows("STALE 3m").shows("credentials have expired").shows("aws sso login --profile ops").shows("prod/web");
    let slowed = Snapshot { slowed_to: Some(Duration::from_secs(60)), ..fixture::snapshot(fixture::groups()) };
    driver.read(slowed).hides("STALE").shows("throttling");
}

#[test]
fn the_selection_follows_its_group() {
    let mut driver = Driver::new();
    assert_eq!(driver.selected(), "prod/gpu");
    driver.on("ingress").keys("ss").read(fixture::snapshot(fixture::groups().split_off(3)));
    assert_eq!(driver.selected(), "prod/ingress");
    driver.keys("\r").read(fixture::snapshot(fixture::groups().split_off(6))).shows("no longer listed");
}

#[test]
fn drift_only_keeps_what_could_not_be_read() {
    Driver::new()
        .keys("d")
        .shows("staging/locked")
        .shows("staging/late")
        .hides("prod/ingress")
        .keys("\x1b")
        .shows("prod/ingress");
}

#[test]
fn the_filter_takes_types_and_findings_and_names_the_nearest_group() {
    let mut driver = Driver::new();
    driver.keys("/M4 prod").shows("prod/web").hides("ci/builders");
    driver.keys("\x1b/asg-differs").shows("prod/api").hides("prod/web");
    driver.keys("\x1b/biulders").shows("Did you mean builders?");
}

#[test]
fn a_group_that_begins_to_drift_is_marked_until_seen() {
    let mut driver = Driver::new();
    driver.hides("NEW");
    let mut groups = fixture::groups();
    groups[5] = fixture::self_managed("prod/ingress", "c6i.large c5.large", "c6i.large m4.large");
    driver.wait(70).read(fixture::snapshot(groups.clone())).shows("prod/ingress NEW");
    driver.read(fixture::snapshot(groups.clone())).shows("1 NEW");
    driver.on("ingress").read(fixture::snapshot(groups)).hides("NEW");
    driver.send(Message::Terminal(Event::Resize(100, 60))).keys("\r").shows("▇▄").shows("2 → 1").shows("0 → 1");
}

#[test]
fn what_the_first_reads_reveal_is_not_new() {
    let mut groups = fixture::groups();
    groups[5] = fixture::self_managed("prod/ingress", "c6i.large c5.large", "c6i.large m4.large");
    Driver::new().wait(2).read(fixture::snapshot(groups)).shows("4 drift").hides("NEW");
}

#[test]
fn the_filter_takes_negation_zones_versions_and_instances() {
    let mut driver = Driver::new();
    driver.keys("/prod !web").shows("prod/api").hides("prod/web").hides("ci/builders");
    for word in ["us-east-1b", "1.33", "i-0a1b2c3d4e5f60005"] {
        driver.keys(&format!("\x1b/{word}")).shows("prod/web");
        driver.keys(&format!("\x1b/!{word}")).hides("prod/web");
    }
}

#[test]
fn long_names_keep_what_tells_them_apart_and_are_whole_when_there_is_room() {
    let names = ["acme-platform-production-use1/checkout-api", "acme-platform-staging-use1/checkout-api"];
    let fleet = || fixture::snapshot(names.map(|name| fixture::self_managed(name, "m5.large", "m5.large")).into());
    Driver::opening(80, 24).read(fleet()).shows(" production/checkout-api").shows(" staging/checkout-api");
    Driver::opening(200, 50).read(fleet()).shows(names[1]);
}

#[test]
fn two_long_clusters_never_look_alike() {
    let clusters = ["production-payments", "production-projects", "staging-payments"];
    let names = clusters.map(|it| format!("acme-platform-{it}-us-east-1/general-purpose-on-demand-1a"));
    let groups = names.map(|name| fixture::managed(&name, "m5.large", "m5.large", "m5.large"));
    let mut driver = Driver::opening(80, 24);
    driver.read(fixture::snapshot(groups.into())).shows("prod-paym/gen").shows("prod-proj/gen").shows("staging/gen");
    driver.keys("/prod-paym/gen\r").hides("prod-proj/gen");
    driver.keys("e").shows("Edit prod-paym/general-purpose-on-demand-1a");
}

#[test]
fn rows_have_an_age_only_once_they_are_old() {
    Driver::sized(120, 24).hides(" AGE").shows("4/4 units").wait(360).shows(" AGE");
    Driver::new().shows("2 pods pending (u)");
}

#[test]
fn unchanged_groups_are_not_assessed_again() {
    let (mut driver, snapshot) = (Driver::new(), fixture::snapshot(fixture::groups()));
    let before = driver.read(snapshot.clone()).app.board.clone();
    let after = driver.read(snapshot).app.board.clone();
    assert!(before.groups.iter().zip(&after.groups).all(|(a, b)| Arc::ptr_eq(a, b)));
}

#[test]
fn an_idle_screen_changes_only_its_age() {
    let mut driver = Driver::sized(200, 50);
    let before = view::draw(&driver.wait(10).app);
    assert_eq!(view::draw(&driver.wait(1).app), before);
    assert_eq!(before.diff(&view::draw(&driver.wait(4).app)).len(), 1);
}

#[test]
fn the_poller_hears_only_of_the_rows_on_screen() {
    let many = (0..3000).map(|number| fixture::self_managed(&format!("c/g{number:04}"), "m5.large", "")).collect();
    let mut driver = Driver::opening(80, 24);
    driver.read(fixture::snapshot(many)).keys("G").shows("c/g2999").shows("3000 of 3000");
    let Some(Effect::Focus { selected: Some(selected), visible }) = driver.effects.last() else { panic!("no focus") };
    assert!(selected.name == "g2999" && visible.len() < 24 && visible.contains(selected));
}

#[test]
fn after_a_switch_the_old_accounts_boards_are_dropped() {
    let mut driver = Driver::new();
    let late = Message::Board(driver.app.watching, driver.app.board.clone());
    driver.keys("P").send(Message::Profiles(vec!["ops".into(), "prod".into()])).keys("j\tjj j \r").send(late);
    let place = |region: &str| Target { profile: Some("prod".into()), region: Some(region.into()) };
    let expected = [place("us-east-1"), place("us-east-2")];
    assert!(driver.effects.iter().any(|it| matches!(it, Effect::Watch { targets, .. } if *targets == expected)));
    driver.hides("prod/web");
}

#[test]
fn the_mfa_prompt_takes_the_keyboard_until_it_has_six_digits() {
    let (reply, _answer) = tokio::sync::oneshot::channel();
    let mut driver = Driver::new();
    driver.send(Message::Mfa(MfaRequest { profile: "ops".into(), serial: "mfa/ops".into(), reply })).shows("mfa/ops");
    driver.keys("q12\r").shows("six digits").keys("^u123 456\r").hides("mfa/ops");
    assert!(matches!(driver.effects.last(), Some(Effect::AnswerMfa(_, code)) if code == "123456"));
}

#[test]
fn a_click_selects_and_a_second_opens() {
    let mut driver = Driver::new();
    let row = driver.screen().lines().position(|line| line.contains("prod/batch")).unwrap() as u16;
    let kind = MouseEventKind::Down(MouseButton::Left);
    let click = || Message::Terminal(Event::Mouse(MouseEvent { kind, column: 20, row, modifiers: KeyModifiers::NONE }));
    assert_eq!(driver.send(click()).selected(), "prod/batch");
    driver.send(click()).shows("for new nodes");
}

#[test]
fn a_finding_is_accepted_only_with_a_reason() {
    let mut driver = Driver::new();
    driver.on("builders").keys("A").shows("declared-differs").shows("until 20").keys("\r").shows("Give a reason");
    driver.keys("known\t\t").shows("with no end").keys("\r").hides("Reason");
    let accepted = driver.effects.iter().filter_map(|effect| match effect {
        Effect::AcceptFinding { group, code, reason, until } => Some(format!("{group} {code} {reason} {until:?}")),
        _ => None,
    });
    assert_eq!(accepted.collect::<Vec<_>>(), ["ci/builders declared-differs known None"]);
}

#[test]
fn a_fix_that_names_no_command_still_names_its_key() {
    let mut driver = Driver::opening(200, 50);
    driver.read(fixture::snapshot(vec![fixture::self_managed("prod/a", "m5.large m5a.large", "m5.large")]));
    driver.shows("Drop m5a.large").shows("Press f to list");
    driver.app.setup.locks = Box::new(|_| true);
    driver.shows("This dashboard is read-only.");
}
