//! Marks, one edit for several groups, the queue, and the fleet by type.

use std::sync::Arc;

use super::{Driver, Effect, Message, fixture};
use crate::change::{Ending, Job, Outcome};
use crate::fleet::TypeList;
use crate::journal::{Confirmation, History};

/// Three self-managed groups, of which two list m5.large.
fn fleet() -> Driver {
    let groups = [("a", "m5.large c5.large"), ("b", "m5.large"), ("c", "c5.large")];
    let groups = groups.map(|(name, listed)| fixture::self_managed(&format!("prod/{name}"), listed, &listed[..8]));
    let mut driver = Driver::opening(80, 24);
    driver.read(fixture::snapshot(groups.into()));
    driver
}

fn runs(driver: &Driver) -> Vec<(String, &Confirmation)> {
    let runs = driver.effects.iter().filter_map(|effect| match effect {
        Effect::Run { job, confirmation, .. } if let Job::Apply(plan) = &**job => {
            Some((format!("{} {}", plan.group.id, plan.after), confirmation))
        }
        _ => None,
    });
    runs.collect()
}

fn end_last_run(driver: &mut Driver, ending: Ending) -> &mut Driver {
    let outcome = Outcome {
        ending,
        reason: "no luck".into(),
        needs: Vec::new(),
        by_hand: Vec::new(),
        entry: None,
        standing: None,
    };
    let ticket = driver.app.runs.last().unwrap().ticket;
    driver.send(Message::Ended(ticket, Ok(Box::new(outcome))))
}

#[test]
fn marks_add_up_across_filters_until_they_are_cleared() {
    let mut driver = fleet();
    driver.keys("E").shows("No group is marked").keys("/prod/c\r*\x1b").shows("1 marked").shows("* prod/c");
    driver.keys("/m5.large\r*").shows("3 marked").keys("*").shows("1 marked").keys("\x1b").shows("1 marked");
    driver.keys("\x1b").hides("marked").keys("g  ").shows("2 marked").keys("E").shows("Edit 2 groups");
}

#[test]
fn only_the_count_applies_and_the_groups_go_one_after_another() {
    let mut driver = fleet();
    driver.keys("*Em5\r").shows("not OLD=NEW").keys("=m6i").shows("m6i.large, c5.large").shows("Unchanged: prod/c");
    driver.keys("\r").shows("This changes 2 groups in account 123456789012 (us-east-1).");
    assert_eq!(driver.keys("\r3 groups\r^ua\r").writes(), 0);
    driver.keys("^u^eOPS-7\r2 groups\r").shows("0 of 2 done").shows("waiting");
    assert_eq!(driver.writes(), 1);
    end_last_run(&mut driver, Ending::Done).keys("\x1b").shows("queue: 1 of 2 groups done");
    end_last_run(&mut driver, Ending::Done).shows("has finished");
    let runs: Vec<_> = runs(&driver).into_iter().map(|(run, confirmation)| (run, confirmation.reason())).collect();
    assert_eq!(
        runs,
        [("prod/a m6i.large, c5.large".into(), Some("OPS-7")), ("prod/b m6i.large".into(), Some("OPS-7"))]
    );
    assert!(driver.effects.iter().any(|effect| matches!(effect, Effect::CloseQueue(_))));
}

#[test]
fn plans_that_are_blocked_unread_or_locked_are_not_applied() {
    let mut blocked = fleet();
    blocked.keys("*E\tm5\r2 groups\r").shows("Blocked for prod/b").shows("empty-list");
    let mut unread = Driver { answers: false, ..fleet() };
    unread.keys("*Em5=m6i\r2 groups\r").shows("still being read");
    let mut locked = fleet();
    locked.app.setup.locks = Box::new(|_| true);
    locked.keys("*Em5=m6i\r2 groups\r").shows("Read-only");
    assert_eq!(blocked.writes() + unread.writes() + locked.writes(), 0);
}

#[test]
fn a_failure_stops_the_queue_until_the_rest_is_confirmed_again_or_dropped() {
    let mut driver = fleet();
    driver.keys("*Em5=m6i\r2 groups\r");
    assert_eq!(end_last_run(&mut driver, Ending::Refused).wait(5).shows("prod/a: no luck").writes(), 1);
    assert_eq!(driver.keys("r").shows("Resume queue").keys("2 groups\rx").shows("dropped").writes(), 2);
    assert_eq!(end_last_run(&mut driver, Ending::Done).wait(5).writes(), 2);
}

#[test]
fn the_next_dashboard_offers_a_queue_that_was_cut_off() {
    let mut first = fleet();
    let queue = first.keys("*Em5=m6i\r2 groups\r").app.queue.take().unwrap().queue;
    let mut next = Driver::opening(80, 24);
    next.history = Arc::new(History { queues: vec![(*queue).clone()], ..History::default() });
    next.read((*first.app.board.fleet.snapshots[0]).clone()).shows("Unfinished queue: 2 groups waiting");
    next.keys("Q2 groups\r");
    assert_eq!(runs(&next)[0].1.queue().unwrap().id, queue.id);
}

#[test]
fn the_fleet_by_type_counts_prices_and_leads_to_an_edit() {
    let mut driver = fleet();
    driver.keys("t").shows("m5.large      2   2 groups   2 groups      $140").shows("$202 a month");
    driver.keys("j").shows("listed as number 2").keys("E").shows("Edit 2 groups").shows("c5.large=");
    driver.keys("\x1b\r").shows("prod/c").hides("prod/b");
}

#[test]
fn the_editor_keeps_what_was_added_to_a_managed_group_s_asg() {
    let mut driver = Driver::new();
    driver
        .on("prod/api")
        .keys("e")
        .shows("its ASG's list")
        .keys("am6a.large\r\r\t^eOPS-8\r")
        .shows("OPS-8")
        .keys("api\r");
    let [(run, confirmation)] = &runs(&driver)[..] else { panic!("{}", driver.screen()) };
    assert_eq!(*run, format!("prod/api {}", TypeList::of(["m6i.large", "m5.large", "m6a.large"])));
    assert_eq!(confirmation.reason(), Some("OPS-8"));
}

#[test]
fn a_generated_name_is_shown_and_confirmed_without_its_suffix() {
    let mut driver = Driver::sized(200, 50);
    driver
        .on("integration")
        .keys("eam6i.large\r\r\t")
        .shows("Type integration-tests to apply")
        .keys("integration-tests\r");
    assert_eq!(driver.writes(), 1);
}

#[test]
fn the_warnings_of_several_plans_stand_beside_the_confirmation() {
    let mut driver = Driver::new();
    driver.keys("/prod/web\r*Em5a=c5\r").hides("AWS does not support editing");
    driver
        .keys("\t")
        .shows("Warnings: mixed-sizes")
        .shows("AWS does not support this edit of the ASG of 1 managed group.");
}

#[test]
fn no_size_breaks_these_screens() {
    for keys in ["t", "*E", "*Em5=m6i", "*Em5=m6i\r^e", "*Em5=m6i\r2 groups\r"] {
        let mut driver = fleet();
        driver.keys(keys);
        for (width, height) in [(0, 0), (1, 1), (12, 4), (40, 10), (300, 90)] {
            driver.app.size = ratatui::layout::Size::new(width, height);
            assert!(driver.screen().lines().count() <= height.into());
        }
    }
}
