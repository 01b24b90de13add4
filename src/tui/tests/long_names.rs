//! An account whose names and types are long, at 80x24.

use std::sync::Arc;

use super::{Driver, Effect, Message, fixture};
use crate::change::{Ending, Outcome};
use crate::fleet::{AsgGroup, TypeList};
use crate::journal::{Entry, Event, History, Intent, Need, Record, Replacement, Work};

const BLUE: &str = "acme-prod-use1-blue/general-20260218093407215600000010";
const GREEN: &str = "acme-prod-use1-green/general-20260218093407215600000011";
const KAFKA: &str = "acme-staging/eksctl-acme-staging-nodegroup-kafka-NodeGroup-1K4T9XQ2ZB7WD";
const CLONE: &str = "general-202602180934072156d5b942f8";

fn group(name: &str) -> AsgGroup {
    fixture::self_managed(name, "c5.large m5.large", "m5.large")
}

fn fleet() -> Driver {
    let mut driver = Driver::opening(80, 24);
    driver.read(fixture::snapshot([BLUE, GREEN, KAFKA].map(group).into()));
    driver
}

/// A replacement of [`BLUE`] that has paused, as the journal has it.
fn paused(needs: &[Need]) -> Entry {
    let work = Work::Replace(Replacement {
        new_name: CLONE.into(),
        nodes: 1,
        old_sizes: Default::default(),
        new_min: None,
        new_max: None,
        old_nodes: 1,
        new_version: false,
    });
    let (before, after) = (TypeList::of(["c5.large", "m5.large"]), TypeList::of(["c5.large", "m6i.large"]));
    let intent = Intent { before, after, ..fixture::intent(group(BLUE).id, work) };
    let event = Event::Paused { reason: format!("{BLUE} cannot be drained from here"), needs: Some(needs.into()) };
    Entry::new(intent, vec![Record { at: fixture::now(), event }])
}

#[test]
fn rows_keep_the_words_that_tell_groups_apart() {
    fleet().shows("blue/general ").shows("prod-green/general ").shows("staging/kafka ");
}

#[test]
fn a_type_that_no_card_has_room_for_is_shown_whole() {
    let mut driver = Driver::opening(80, 24);
    driver.read(fixture::snapshot(vec![fixture::self_managed("a/b", "r6idn.24xlarge", "r6idn.24xlarge")]));
    driver.keys("\r").shows("effective  r6idn.24xlarge").shows("running    r6idn.24xlarge×1");
}

#[test]
fn a_queue_names_its_groups_briefly_and_shows_what_changes() {
    let mut driver = fleet();
    driver.keys("*Em5=m6i\r3 groups\r").shows("prod-green/general").shows("m5.large -> m6i.large").hides("2026");
}

#[test]
fn the_history_and_the_fleet_fold_the_name_of_a_group_that_is_being_replaced() {
    let mut driver = fleet();
    driver.history = Arc::new(History { entries: vec![paused(&[])], ..History::default() });
    driver.read(fixture::snapshot([BLUE, GREEN, KAFKA].map(group).into())).shows("(old)");
    driver.keys("h").shows("blue/general  m5.large -> m6i.large");
}

#[test]
fn a_pause_gives_its_reason_once_and_a_key_copies_its_commands() {
    let mut driver = fleet();
    let needs = [Need::DeleteOld, Need::AssumeDrained];
    driver.history = Arc::new(History { entries: vec![paused(&needs)], ..History::default() });
    driver.read(fixture::snapshot([BLUE, GREEN, KAFKA].map(group).into())).keys("w").shows("r tries again");
    let outcome = Outcome {
        ending: Ending::Paused,
        reason: format!("{BLUE} cannot be drained from here; try `nodedrift nodes {BLUE}`"),
        needs: needs.into(),
        by_hand: vec!["kubectl get nodes".into()],
        entry: Some(paused(&needs)),
        standing: None,
    };
    let ticket = driver.app.runs[0].ticket;
    driver.send(Message::Ended(ticket, Ok(Box::new(outcome)))).shows("The old group cannot be drained").shows(BLUE);
    assert_eq!(driver.screen().matches("cannot be drained").count(), 1);
    driver.shows("y copies them").shows("ctrl-t").keys("y");
    assert!(matches!(driver.effects.last(), Some(Effect::Copy(script)) if script == "kubectl get nodes\n"));
}

#[test]
fn a_reorder_is_not_taken_for_a_swap() {
    let (before, after) = (TypeList::of(["c5.large", "m5.large"]), TypeList::of(["m5.large", "c5.large"]));
    let intent = Intent { before, after, ..fixture::intent(group(KAFKA).id, Work::Asg { overrides: Vec::new() }) };
    let entry = Entry::new(intent, vec![Record { at: fixture::now(), event: Event::Done }]);
    let mut driver = fleet();
    driver.history = Arc::new(History { entries: vec![entry], ..History::default() });
    driver.read(fixture::snapshot(vec![group(KAFKA)])).keys("h").shows("kafka  reorder: m5.large > c5.large");
}

#[test]
fn the_cursor_goes_from_a_deleted_group_to_the_one_that_replaced_it() {
    let clone = format!("acme-prod-use1-blue/{CLONE}");
    let mut driver = fleet();
    driver.history = Arc::new(History { entries: vec![paused(&[])], ..History::default() });
    assert_eq!(driver.on("blue").selected(), BLUE);
    driver.read(fixture::snapshot(["acme-a/first", &clone, GREEN].map(group).into()));
    assert_eq!(driver.selected(), clone);
}
