//! Checks on quotas, reservations and launch settings, against the simulator.

use super::*;

async fn host(group: &str) -> Host {
    Host::new(&format!("[[group]]\nname = 'prod/web'\n{}", group.replace("; ", "\n"))).await
}

/// The worst status of the check, and its message.
fn check(plan: &Plan, code: CheckCode) -> (Status, &str) {
    let worst = plan.checks.iter().filter(|check| check.code == code).max_by_key(|check| check.status);
    worst.map_or((Status::Pass, ""), |check| (check.status, &check.message))
}

#[tokio::test]
async fn a_quota_blocks_only_when_it_is_known_to_be_too_small() {
    let status = async |quota: u32, more: &str, types: &str| {
        let fleet = format!("types = ['m5.xlarge']; desired = 4; [quotas]; L-1216C47A = {quota}; {more}");
        check(&host(&fleet).await.plan(types, None).await, CheckCode::VcpuQuota).0
    };
    assert_eq!(status(31, "", "m6i.xlarge").await, Status::Block);
    assert_eq!(status(32, "", "m6i.xlarge").await, Status::Pass);
    assert_eq!(status(32, "", "m6i.xlarge,m6i.2xlarge").await, Status::Warn);
    assert_eq!(status(16, "", "g4dn.xlarge").await, Status::Pass);
    let unused = |name: &str| format!("[[reservation]]; type = '{name}'; zone = 'a'; count = 4; available = 4");
    assert_eq!(status(32, &unused("c5.large"), "m6i.xlarge").await, Status::Block);
    assert_eq!(status(32, &unused("m6i.xlarge"), "m6i.xlarge").await, Status::Pass);

    let host = host("types = ['m5.xlarge']; desired = 4; [quotas]; L-1216C47A = 20").await;
    let ignoring = Request { ignored: [CheckCode::VcpuQuota].into(), ..request("m6i.xlarge", None) };
    assert!(!host.plan_on("prod/web", &ignoring).await.is_blocked());
    host.sim.inject(Fault::on("servicequotas:*", Effect::Deny));
    let plan = host.plan("m6i.xlarge", None).await;
    assert!(!plan.is_blocked() && check(&plan, CheckCode::VcpuQuota).1.contains("was denied"));
}

#[tokio::test]
async fn a_rolling_update_must_also_fit_once_every_node_is_new() {
    let template = "[templates.t]; versions = [{ type = 'm5.large' }]";
    let host =
        host(&format!("template = 't:1'; zones = ['a']; desired = 10; {template}; [quotas]; L-1216C47A = 30")).await;
    assert_eq!(blocking(&host.plan("m6i.large", None).await), [""; 0]);
    assert_eq!(blocking(&host.plan("m5.xlarge", None).await), ["vcpu-quota"]);
}

#[tokio::test]
async fn a_type_that_cannot_take_the_template_is_blocked() {
    let template = "[templates.t]; versions = [{ type = 't3.large', data = { EbsOptimized = true } }]";
    let host = host(&format!("template = 't:1'; {template}")).await;
    for via in [Route::Template, Route::Replace, Route::Asg] {
        assert_eq!(blocking(&host.plan("t2.large", Some(via)).await), ["type-conflict"]);
    }
    assert_eq!(blocking(&host.plan("t3a.large", None).await), [""; 0]);
}

#[tokio::test]
async fn a_plan_names_what_outlasts_the_change() {
    let reservation = "[[reservation]]; id = 'cr-1'; type = 'm5.large'; zone = 'a'; count = 2";
    let group = "self_managed = true; types = ['m5.large']; warm_pool = true; suspended = ['Launch', 'AZRebalance']";
    let host = host(&format!("{group}; {reservation}")).await;
    let swap = host.plan("m6i.large", None).await;
    assert!(!swap.is_blocked());
    assert!(check(&swap, CheckCode::WarmPool).1.contains("may still give m5.large"));
    assert!(check(&swap, CheckCode::SuspendedProcesses).1.contains("Launch"));
    assert!(check(&swap, CheckCode::StrandedReservation).1.contains("cr-1"));
    let addition = host.plan("m5.large,m6i.large", None).await;
    for code in [CheckCode::WarmPool, CheckCode::StrandedReservation] {
        assert_eq!(check(&addition, code).0, Status::Pass);
    }
}

#[tokio::test]
async fn new_nodes_must_fit_the_reservation_that_the_group_launches_into() {
    let status = async |available: u32| {
        let target =
            "CapacityReservationSpecification = { CapacityReservationTarget = { CapacityReservationId = 'cr-1' } }";
        let group = format!(
            "template = 't:1'; zones = ['a']; desired = 2; [templates.t]; versions = [{{ type = 'm5.large', data = {{ {target} }} }}]"
        );
        let reservation = format!("id = 'cr-1'; type = 'm5.large'; zone = 'a'; count = 4; available = {available}");
        let host = host(&format!("status = 'CREATE_FAILED'; {group}; [[reservation]]; {reservation}")).await;
        check(&host.plan("m5.large", Some(Route::Replace)).await, CheckCode::ReservationFull).0
    };
    assert_eq!((status(1).await, status(2).await), (Status::Warn, Status::Pass));
}

#[tokio::test]
async fn a_group_that_failed_to_create_is_replaced_with_the_same_list() {
    let host =
        host("template = 't:1'; status = 'CREATE_FAILED'; [templates.t]; versions = [{ type = 'm5.large' }]").await;
    assert!(check(&host.plan("m6i.large", Some(Route::Template)).await, CheckCode::Busy).1.contains("--via replace"));
    assert_ends(&host.change("m5.large", DELETE).await, Ending::Done, "");
    assert!(
        host.written().contains(&"CreateNodegroup".to_owned())
            && host.written().contains(&"DeleteNodegroup".to_owned())
    );
}
