use std::time::Duration;

use futures::future::join_all;

use super::{Account, WEB, assert_has, refusal};
use crate::sim::{Effect, Fault, Gate};

async fn reached(gate: &Gate) {
    while gate.reached().is_none() {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

fn exists(account: &Account, group: &str) -> bool {
    account.with(|world| world.nodegroup(group).is_some())
}

#[tokio::test]
async fn each_service_refuses_in_its_own_words() {
    let account = Account::new(WEB);
    for (effect, codes) in [
        (Effect::Deny, ["AccessDeniedException", "AccessDenied", "UnauthorizedOperation"]),
        (Effect::Throttle, ["ThrottlingException", "Throttling", "RequestLimitExceeded"]),
        (Effect::Expired, ["ExpiredTokenException", "ExpiredToken", "RequestExpired"]),
        (Effect::ClockSkew, ["InvalidSignatureException", "SignatureDoesNotMatch", "RequestExpired"]),
        (Effect::ServerError, ["ServerException", "InternalFailure", "InternalError"]),
    ] {
        account.inject(Fault::on("*", effect).times(3));
        let refusals = [
            refusal(account.eks().list_clusters().send().await),
            refusal(account.autoscaling().describe_auto_scaling_groups().send().await),
            refusal(account.ec2().describe_regions().send().await),
        ];
        assert_eq!(refusals.each_ref().map(|text| text.split(':').next().unwrap()), codes);
    }
    account.eks().list_clusters().send().await.unwrap();
}

#[tokio::test]
async fn a_broken_connection_may_or_may_not_have_written() {
    for (effect, written) in [(Effect::Reset, false), (Effect::LoseReply, true), (Effect::Truncate, true)] {
        let account = Account::new(WEB);
        account.inject(Fault::on("*", effect).writes_only());
        account.eks().list_clusters().send().await.unwrap();
        assert_eq!(refusal(account.create("new").send().await), "");
        assert_eq!((exists(&account, "prod/new"), account.writes()[0].applied), (written, written));
    }
}

#[tokio::test]
async fn faults_choose_their_calls_and_a_seed_repeats() {
    let outcomes = async |fault: Fault| {
        let account = Account::new(WEB);
        account.inject(fault);
        let mut outcomes = String::new();
        for _ in 0..12 {
            let failed = account.eks().list_nodegroups().cluster_name("prod").send().await.is_err();
            outcomes.push(if failed { 'x' } else { '.' });
        }
        outcomes
    };
    let deny = || Fault::on("ec2:*|eks:List*", Effect::Deny);
    assert_eq!(outcomes(deny().containing("prod").signed_by("AKIDTEST").after(2).times(3)).await, "..xxx.......");
    for miss in [deny().containing("staging"), deny().in_region("eu-west-1"), deny().signed_by("AKIDOTHER")] {
        assert_eq!(outcomes(miss).await, "............");
    }
    let random = outcomes(deny().chance(0.5, 7)).await;
    assert!(random.contains('x') && random.contains('.'));
    assert_eq!(outcomes(deny().chance(0.5, 7)).await, random);
}

#[tokio::test]
async fn a_gate_holds_a_call_or_its_reply() {
    let account = Account::new(WEB);
    let gate = account.hold("eks:CreateNodegroup");
    let sent = tokio::spawn(account.create("first").send());
    reached(&gate).await;
    assert!(!exists(&account, "prod/first"));
    gate.release();
    sent.await.unwrap().unwrap();

    for written in [false, true] {
        let gate = if written { account.hold_reply("eks:Create*") } else { account.hold("eks:Create*") };
        let sent = tokio::spawn(account.create("second").send());
        reached(&gate).await;
        gate.discard();
        assert_eq!((refusal(sent.await.unwrap()).as_str(), exists(&account, "prod/second")), ("", written));
    }
}

#[tokio::test]
async fn a_hook_changes_the_world_under_a_call() {
    let account = Account::new(WEB);
    account.inject(Fault::on("eks:DescribeNodegroup", Effect::run(|world| world.remove_group("prod/web"))));
    assert_eq!(account.eks().list_nodegroups().cluster_name("prod").send().await.unwrap().nodegroups(), ["web"]);
    let found = account.eks().describe_nodegroup().cluster_name("prod").nodegroup_name("web").send().await;
    assert_has(refusal(found), "ResourceNotFoundException");
}

#[tokio::test]
async fn calls_in_flight_are_counted_by_service_and_a_stall_blocks_no_other() {
    let account = Account::new(WEB);
    let gate = Gate::default();
    account.inject(Fault::on("eks:*", gate.before()));
    account.inject(Fault::on("ec2:*", Effect::Stall));
    let stalled = tokio::spawn(account.ec2().describe_regions().send());
    let held: Vec<_> = (0..5).map(|_| tokio::spawn(account.eks().list_clusters().send())).collect();
    while account.count("*") < 6 {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    gate.release();
    assert!(join_all(held).await.into_iter().all(|sent| sent.unwrap().is_ok()));
    assert_eq!((account.peak_in_flight("eks"), account.peak_in_flight("ec2"), stalled.is_finished()), (5, 1, false));
    account.clear_calls();
    assert_eq!((account.calls().len(), account.count("*")), (0, 0));
}
