//! From a plan to a write, and what stands in between.

use super::{Driver, Effect, Message};
use crate::change::{Job, Progress, Stage, StageState};
use crate::fleet::TypeList;
use crate::journal::Route;

#[test]
fn only_the_name_and_then_enter_applies() {
    let mut driver = Driver::new();
    driver.on("ingress").keys("eJ\r\ry\r").shows("Nothing was written").keys("^u").paste("ingress\r\n");
    assert_eq!(driver.writes(), 0);
    driver.keys("\r\r\r");
    assert_eq!(driver.writes(), 1);
    let job = driver.effects.iter().find_map(|it| if let Effect::Run { job, .. } = it { Some(&**job) } else { None });
    assert!(matches!(job, Some(Job::Apply(plan)) if plan.after == TypeList::of(["c5.large", "c6i.large"])));
}

#[test]
fn a_plan_that_is_unread_blocked_or_empty_is_not_applied() {
    let mut unread = Driver { answers: false, ..Driver::new() };
    unread.on("ingress").keys("eJ\ringress\r").shows("still being read");
    let mut blocked = Driver::new();
    blocked.on("ingress").keys("exx\ringress\r").shows("Blocked by empty-list");
    let mut empty = Driver::new();
    empty.on("ingress").keys("e\ringress\r").shows("nothing to change");
    assert_eq!(unread.writes() + blocked.writes() + empty.writes(), 0);
}

#[test]
fn tab_changes_the_route_and_takes_the_typed_name_back() {
    let mut driver = Driver::new();
    driver.on("builders").keys("f\r").shows("[replace]").keys("builders\t").shows("[asg]").shows("does not support");
    assert_eq!(driver.keys("\r").writes(), 0);
    assert_eq!(driver.keys("builders\r").app.runs[0].route, Route::Asg);
}

#[test]
fn the_choice_of_route_and_the_warnings_are_on_the_first_screen() {
    let mut driver = Driver::new();
    driver.on("web").keys("eJ\r").shows("tab chooses").shows("minutes to hours").shows("not-offered: m5a.large");
    driver.hides("--via").keys("\t").shows("does not support").shows("not-offered: m5a.large");
}

#[test]
fn naming_the_new_group_plans_again_and_takes_the_typed_name_back() {
    let f2 = Message::Terminal(crossterm::event::Event::Key(crossterm::event::KeyCode::F(2).into()));
    let mut driver = Driver::new();
    driver.on("builders").shows("Press f to list m5.large").keys("f\rbuilders").send(f2);
    assert_eq!(driver.keys("blue\r").shows("create blue,").hides("✓ builders").keys("\r").writes(), 0);
}

#[test]
fn read_only_removes_what_is_dangerous() {
    let mut driver = Driver::sized(200, 50);
    driver.on("web").shows("R roll");
    driver.app.setup.locks = Box::new(|profile| profile == Some("ops"));
    driver.shows("READ-ONLY").hides("R roll").keys("R").shows("Read-only").keys("?").hides("delete the drained group");
    driver.keys("\x1b").on("ingress").keys("eJ\r").shows("cannot be applied").hides("Type ingress").keys("ingress\r");
    assert_eq!(driver.writes(), 0);
}

#[test]
fn a_running_change_leaves_the_dashboard_usable_and_quitting_asks() {
    let mut driver = Driver::new();
    let ticket = driver.on("ingress").keys("eJ\ringress\r").app.runs[0].ticket;
    let progress = Progress {
        stages: vec![Stage { label: "Drain".into(), state: StageState::Current }],
        pods_moved: Some((4, 12)),
        waiting: Some(("budget shop/checkout".into(), driver.now)),
        ..Progress::default()
    };
    driver.send(Message::Progress(ticket, progress)).wait(20).shows("4/12").shows("20s: budget shop/checkout");
    driver
        .keys("\x1b")
        .shows("4/12 pods moved")
        .shows("prod/web")
        .keys("q")
        .shows("still running")
        .keys("\x1bw")
        .shows("Steps");
    let quits = |driver: &Driver| driver.effects.iter().any(|effect| matches!(effect, Effect::Quit));
    assert!(!quits(&driver));
    assert!(quits(driver.keys("^c^c")));
}

#[test]
fn an_ending_behind_another_screen_is_announced_until_seen() {
    let mut driver = Driver::new();
    let ticket = driver.on("ingress").keys("eJ\ringress\r\x1b").app.runs[0].ticket;
    driver.send(Message::Ended(ticket, Err("no credentials".into()))).shows("refused asg prod/ingress");
    driver.keys("w").shows("no credentials").keys("\x1b").hides("refused");
}
