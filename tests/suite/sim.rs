//! The demo's fleet tells the story that it is meant to.

use std::process::Stdio;
use std::time::Duration;

use nodedrift::sim::{Delays, Fleet};

use crate::support::{Account, Run};

#[test]
fn replacing_a_demo_group_meets_a_budget_and_hurts_no_pod() {
    for (group, types) in [("ci/builders", "m5.large"), ("prod/web", "m6i.large,m5.large")] {
        // With the clock stopped, the slow pods hold their budget until the test lets them start.
        let account = Account::of(Fleet { delays: Delays::default(), latency_ms: 0, ..Fleet::demo() });
        account.sim.set_speed(0.0);
        let mut command = account.command(&format!("apply {group} --types {types} --yes --delete-old"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let is_held = || account.sim.writes().iter().any(|call| call.error == Some("TooManyRequests"));
        while !is_held() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(20));
        }
        account.sim.set_speed(100.0);
        Run::from(child.wait_with_output().unwrap()).exits(0).says("budget");
        assert!(is_held() && account.sim.with(|world| world.nodegroup(group).is_none()));
        assert!(account.sim.safety().is_clean(), "{:?}", account.sim.safety());
    }
}
