//! What the change screen follows live: a colleague's run, and capacity that is coming back.

use std::sync::Arc;

use super::{Driver, Effect, Message, fixture};
use crate::change::{Convergence, Ending, Outcome, Standing};
use crate::fleet::{AsgGroup, Manager, Reading, Sizes, TypeList};
use crate::journal::{Entry, Event, Intent, Need, Record, Work};

fn clone_run_by_alice(running: bool) -> Vec<AsgGroup> {
    let clone = fixture::managed("prod/web-v2", "m6i.large", "m6i.large", "m6i.large");
    let mut nodegroup = clone.nodegroup().unwrap().clone();
    let driver = format!("run=1 claim=1 running={running} at={} by=alice from=alice@bastion", fixture::now());
    let tags =
        [("change", "c0ffee00"), ("source", "web"), ("sizes", "min=0 max=9 desired=1 running=1"), ("driver", &driver)];
    nodegroup.tags.extend(tags.map(|(key, value)| (format!("nodedrift:{key}"), value.to_owned())));
    let clone = AsgGroup { manager: Manager::Eks(Box::new(Reading::of(nodegroup, fixture::now()))), ..clone };
    vec![fixture::managed("prod/web", "m5.large", "m5.large", "m5.large"), clone]
}

#[test]
fn a_colleague_s_run_is_named_and_taken_over_only_by_choice() {
    let mut driver = Driver::opening(200, 50);
    driver.read(fixture::snapshot(clone_run_by_alice(true))).wait(20);
    driver.shows("alice (alice@bastion) is running it, and last acted 20s ago").keys("w").shows("To take it over");
    driver.keys("r").shows("[ ] take it over").keys("^k").shows("[x] take it over").keys("web\r");
    let takes_over = |effect: &Effect| matches!(effect, Effect::Run { consent, .. } if consent.grants(Need::TakeOver));
    assert!(driver.effects.iter().any(takes_over));
}

#[test]
fn the_screen_notices_when_the_colleague_pauses() {
    let mut driver = Driver::opening(200, 50);
    driver.read(fixture::snapshot(clone_run_by_alice(true))).keys("w").shows("To take it over");
    driver.read(fixture::snapshot(clone_run_by_alice(false))).shows("left it paused").keys("r").hides("take it over");
}

#[test]
fn capacity_is_shown_returning_after_an_edit() {
    let short_of_four = |running: &str| {
        let group = fixture::self_managed("prod/ingress", "c6i.large c5.large", running);
        let mut asg = group.asg().unwrap().clone();
        asg.sizes = Sizes { desired: 4, ..asg.sizes };
        AsgGroup { asg: Reading::of(Some(Arc::new(asg)), fixture::now()), ..group }
    };
    let group = short_of_four("c5.large c5.large");
    let mut driver = Driver::opening(200, 50);
    let ticket = driver.read(fixture::snapshot(vec![group.clone()])).keys("eJ\ringress\r").app.runs[0].ticket;
    let intent = Intent {
        after: TypeList::of(["c5.large", "c6i.large"]),
        ..fixture::intent(group.id, Work::Asg { overrides: Vec::new() })
    };
    let standing = Standing {
        list_changed: Some(true),
        convergence: Some(Convergence { all_listed: true, in_service: 2, desired: 4 }),
        can_abort: false,
        consent: Default::default(),
        access: Default::default(),
        deregistration: None,
    };
    let outcome = Outcome {
        ending: Ending::Done,
        reason: String::new(),
        needs: Vec::new(),
        by_hand: Vec::new(),
        entry: Some(Entry::new(intent, vec![Record { at: fixture::now(), event: Event::Done }])),
        standing: Some(standing),
    };
    driver
        .send(Message::Ended(ticket, Ok(Box::new(outcome))))
        .shows("2 of 4 in service")
        .shows("all run a listed type");
    driver.read(fixture::snapshot(vec![short_of_four(&"c5.large ".repeat(3))])).shows("3 of 4 in service");
    driver.read(fixture::snapshot(vec![short_of_four(&"c5.large ".repeat(4))])).shows("4/4").hides("of 4 in service");
}
