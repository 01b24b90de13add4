//! The list of nodes, and what the screens say of a cluster that was not read.

use std::sync::Arc;

use super::{Driver, Effect, fixture};
use crate::fleet::{Cluster, Group, KubeReading, Snapshot};

fn followed(driver: &Driver) -> Vec<Option<&str>> {
    let mut clusters = Vec::new();
    for effect in &driver.effects {
        if let Effect::FollowPods(cluster) = effect {
            clusters.push(cluster.as_ref().map(|cluster| cluster.name.as_str()));
        }
    }
    clusters
}

#[test]
fn enter_leads_from_a_group_to_its_nodes_and_their_pods() {
    let mut driver = Driver::new();
    driver.on("web").keys("\r\r").shows("Nodes of prod/web").shows("1 of 6").hides("fargate");
    driver.keys("\r").shows("m4.large (not requested)").shows("CrashLoopBackOff");
    driver.keys("\x1bN").shows("All nodes of prod").shows("(Fargate)");
    driver.keys("/shop/cart\r").shows("1 of 1").keys("\x1b").shows("of 14").keys("u").shows("Insufficient cpu");
}

#[test]
fn pods_are_read_only_for_the_cluster_on_screen_and_for_a_while_after() {
    let mut driver = Driver::new();
    driver.on("web").keys("\r\x1b");
    assert_eq!(followed(&driver), []);
    driver.keys("n\x1b").wait(60).keys("N\x1b").on("builders").keys("n\x1b").wait(301);
    assert_eq!(followed(&driver), [Some("prod"), Some("ci"), None]);
}

#[test]
fn the_cursor_and_the_page_follow_a_node_until_it_goes() {
    let mut driver = Driver::new();
    driver.on("web").keys("nj\r").shows("ip-10-0-3-5");
    let smaller = fixture::managed("prod/web", "m5.large", "m5.large", "m5.large m5.large");
    driver.read(fixture::snapshot(vec![smaller])).shows("no longer listed").keys("\x1b").shows("2 of 2");
}

#[test]
fn instances_are_not_passed_off_as_nodes() {
    let mut snapshot = fixture::snapshot(fixture::groups());
    let unread = |group: &Arc<Group>| {
        Arc::new(Group { kubernetes: KubeReading::failed("no route", None), ..Group::clone(group) })
    };
    snapshot.groups = snapshot.groups.iter().map(unread).collect();
    let prod = Cluster { ungrouped: KubeReading::failed("no route", Some("Use a VPN.".into())), ..fixture::prod() };
    let mut driver = Driver::opening(120, 24);
    driver.read(Snapshot { kubernetes: vec![Arc::new(prod)], ..snapshot });
    driver
        .shows("Kubernetes not read in prod, so readiness is unchecked: no route")
        .shows("6/6?")
        .shows("20 instances");
    driver.keys("!").shows("Use a VPN.").keys("\x1b");
    driver.on("web").keys("n").shows("These are instances").shows("6 unchecked").hides("Ready");
}
