//! How many pods of a workload may be away at once.

use serde_json::{Value, json};

use super::objects::*;
use super::world::World;

fn web(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|number| pod(&format!("web-{number}"), "old-1"))
}

fn unready_for(minutes: i64, pod: Value) -> Value {
    let created = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes);
    pod.meta(json!({ "creationTimestamp": format!("{created:.0}") })).with(readiness(false))
}

fn evictions(objects: impl IntoIterator<Item = Value>) -> usize {
    World::with(objects).drain_once().evicted.len()
}

#[test]
fn a_workload_without_a_budget_loses_a_quarter_at_a_time() {
    let mut world = World::with(web(8));
    assert_eq!([world.drain_once().evicted.len(), world.drain_once().evicted.len()], [2, 0]);
    world.objects.push(pod("web-new", "new-1"));
    assert_eq!(world.drain_once().evicted.len(), 1);
    assert_eq!(evictions(web(2)), 1);

    let next_revision = pod("web-new", "new-1").owned_by("ReplicaSet", "web-77aa");
    let next_revision = next_revision.meta(json!({ "labels": { "pod-template-hash": "77aa" } }));
    assert_eq!(evictions(web(8).chain([next_revision])), 1, "its rollout takes pods down too");
}

#[test]
fn its_own_budget_sets_the_pace_but_for_the_last_pod_and_a_shared_one_does_not() {
    assert_eq!(evictions(web(8).chain([budget("web")])), 7);
    let shared = budget("team").spec(json!({ "selector": { "matchLabels": { "app": null } } }));
    assert_eq!(evictions(web(8).chain([shared, pod("auth-1", "new-1")])), 2);
}

#[test]
fn pods_under_a_budget_are_evicted_first() {
    let mut world = World::with([pod("api-1", "old-1"), pod("web-1", "old-1"), budget("web")]);
    assert_eq!(world.drain_once().evicted, ["web-1", "api-1"]);
}

#[test]
fn a_pod_on_its_way_counts_as_missing() {
    let starting = unready_for(1, pod("web-new", "new-1"));
    assert_eq!(evictions(web(5).chain([starting.clone()])), 0);
    assert_eq!(evictions(web(1).chain([starting.clone(), budget("web")])), 0);

    // It is still waited for when it turns out to be slow.
    let mut world = World::with(web(1).chain([starting]));
    world.drain_once();
    world.patch("web-new", unready_for(30, json!({})));
    assert!(world.drain_once().evicted.is_empty());
    world.patch("web-new", readiness(true));
    assert_eq!(world.drain_once().evicted, ["web-0"]);
}

#[test]
fn the_last_pod_stays_while_the_controller_has_yet_to_make_the_next() {
    let db = |name, node| pod(name, node).owned_by("StatefulSet", "db");
    let stopping = db("db-1", "new-1").meta(json!({ "deletionTimestamp": format!("{:.0}", jiff::Timestamp::now()) }));
    let mut world = World::with([db("db-0", "old-1"), stopping]);
    assert!(world.drain_once().evicted.is_empty());
    world.remove("db-1");
    world.replicas.insert(view(&world.objects).pods[0].workload.clone().unwrap(), 2);
    assert_eq!(world.waits(), ["StatefulSet shop/db has 1 of 2 pods ready, and none is starting"]);
}

#[test]
fn pods_that_have_long_been_unready_are_not_waited_for() {
    let broken = pod("broken-1", "old-1").with(readiness(false));
    let mut world = World::with([broken, pod("web-1", "old-1"), unready_for(30, pod("web-2", "new-1"))]);
    assert_eq!(world.drain_once().evicted, ["broken-1", "web-1"]);
    world.objects.push(pod("web-3", "new-1"));
    assert!(world.drain_once().is_done());
}

#[test]
fn a_pending_pod_is_reported_with_the_scheduler_s_reason() {
    let mut world = World::with(web(2));
    world.drain_once();
    let message = "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available.";
    let conditions =
        json!([{ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message }]);
    world.objects.push(pod("web-new", "").with(json!({ "status": { "conditions": conditions } })));
    assert!(world.waits()[0].ends_with("and shop/web-new is Pending: 0/3 nodes are available: 3 Insufficient cpu"));
}

#[test]
fn the_last_pod_stays_while_another_fails_on_a_new_node_however_long() {
    let crashing = json!([{ "name": "web", "image": "", "imageID": "", "ready": false, "restartCount": 9,
        "state": { "waiting": { "reason": "CrashLoopBackOff" } } }]);
    let crashed = unready_for(30, pod("web-2", "new-1")).with(json!({ "status": { "containerStatuses": crashing } }));
    let mut world = World::with([pod("web-1", "old-1"), crashed]);
    assert!(world.drain_once().evicted.is_empty());
    assert!(world.waits()[0].contains("works on the old nodes, but shop/web-2 is not ready on new-1"));
}
