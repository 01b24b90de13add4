use aws_sdk_autoscaling::types::{Filter, LaunchTemplateSpecification, Tag};

use super::{Account, WEB, assert_has, overrides, refusal};
use crate::sim::{Cause, Fleet, Shortage};

const POOL: &str = r#"
    [[group]]
    name = "prod/pool"
    self_managed = true
    types = ["m5.large", "m5a.large"]
    desired = 3
"#;

async fn resize(account: &Account, desired: i32) {
    let request = account.autoscaling().set_desired_capacity().auto_scaling_group_name("pool");
    request.desired_capacity(desired).send().await.unwrap();
}

#[tokio::test]
async fn a_generated_fleet_comes_in_pages() {
    let account = Account::of(Fleet::generated(2, 30, 3));
    account.with(|world| world.env.behaviour.max_page = Some(7));
    let pages = account.autoscaling().describe_auto_scaling_groups().into_paginator().items().send();
    let groups = pages.try_collect().await.unwrap();
    assert_eq!((groups.len(), account.count("autoscaling:*")), (60, 9));
    let instances: Vec<_> = groups.iter().flat_map(|group| group.instances()).collect();
    assert_eq!(
        (instances.len(), instances.iter().filter(|it| it.instance_type() == Some("m4.large")).count()),
        (180, 3)
    );

    let describe = account.autoscaling().describe_auto_scaling_groups();
    let filter = |name, value| Filter::builder().name(name).values(value).build();
    let one = describe.clone().filters(filter("tag:eks:nodegroup-name", "group-07"));
    let one = one.filters(filter("tag-key", "kubernetes.io/cluster/cluster-01")).send().await.unwrap();
    assert_eq!(one.auto_scaling_groups().len(), 1);
    let too_many = describe.set_auto_scaling_group_names(Some(vec!["x".into(); 51]));
    assert_has(refusal(too_many.send().await), "limited to 50");
}

#[tokio::test]
async fn an_edit_leaves_instances_alone_and_launches_follow_it_in_time() {
    let account = Account::new(&format!("delays = {{ launch = 30, terminate = 10 }}\n{POOL}"));
    account.set_overrides("prod/pool", &["m6i.large", "m5.large"]).await.unwrap();
    resize(&account, 5).await;
    account.wait(29);
    assert_eq!((account.running("prod/pool").as_str(), account.asg("prod/pool").capacity()), ("m5.large×3", 5));
    account.wait(1);
    assert_eq!(account.running("prod/pool"), "m5.large×3 m6i.large×2");
    resize(&account, 3).await;
    assert_eq!(
        (account.running("prod/pool").as_str(), account.asg("prod/pool").instances.len()),
        ("m5.large×1 m6i.large×2", 5)
    );
    account.wait(10);
    assert_eq!(account.asg("prod/pool").instances.len(), 3);
}

#[tokio::test]
async fn bad_overrides_are_refused_and_change_nothing() {
    let account = Account::new(POOL);
    let before = account.asg("prod/pool");
    for (entries, message) in [
        (&["m5.large", "m5.large"][..], "more than once"),
        (&[], "between 1 and 40"),
        (&["m5.large:1", "m5a.large"], "Not all instance types have a defined WeightedCapacity"),
        (&["m5.lrage"], "m5.lrage is not valid"),
        (&["m6i.large:1"], "[m5.large] is not in the overrides but is currently running"),
        (&["m5.large:1000"], "from 1 to 999"),
    ] {
        assert_has(account.set_overrides("prod/pool", entries).await.unwrap_err(), message);
    }
    let id = before.template.clone().unwrap().id;
    let both = LaunchTemplateSpecification::builder().launch_template_id(id).launch_template_name("pool").build();
    let sent = account.set_policy("prod/pool", overrides(&["m5.large"]).launch_template_specification(both)).await;
    assert_has(sent.unwrap_err(), "either launchTemplateId or LaunchTemplateName");
    assert_eq!(account.asg("prod/pool"), before);
    assert!(account.writes().iter().all(|call| !call.applied && call.error == Some("ValidationError")));
}

#[tokio::test]
async fn weights_make_the_sizes_units() {
    let account = Account::new(&POOL.replace(r#""m5.large", "m5a.large""#, r#""m5.xlarge:2", "m5.large:1""#));
    assert_eq!(account.running("prod/pool"), "m5.xlarge×2");
    account.set_overrides("prod/pool", &["m5.xlarge:1"]).await.unwrap();
    assert_eq!(account.running("prod/pool"), "m5.xlarge×3");
}

#[tokio::test]
async fn a_shortage_falls_back_and_then_fails_once_a_minute() {
    let account = Account::new(&format!("[[shortage]]\ntypes = ['m5.large']\n{POOL}"));
    resize(&account, 4).await;
    assert_eq!(account.running("prod/pool"), "m5.large×3 m5a.large×1");
    account.with(|world| world.regions[0].shortages = vec![Shortage { cause: Cause::Quota, ..Shortage::default() }]);
    resize(&account, 5).await;
    account.wait(130);
    let found =
        account.autoscaling().describe_scaling_activities().auto_scaling_group_name("pool").send().await.unwrap();
    let statuses: Vec<_> = found.activities().iter().map(|it| it.status_code().unwrap().as_str()).collect();
    assert_eq!(statuses, ["Failed", "Failed", "Failed", "Successful"]);
    assert_has(found.activities()[0].status_message().unwrap(), "VcpuLimitExceeded");
    account.with(|world| world.regions[0].shortages.clear());
    assert_eq!(account.running("prod/pool"), "m5.large×4 m5a.large×1");
}

#[tokio::test]
async fn region_wide_activities_honour_their_lower_bound() {
    let account = Account::new(&format!(
        "{WEB}failures = [{{ age = '5m' }}]\n{POOL}failures = [{{ age = '2h' }}, {{ age = '1m' }}]"
    ));
    let since = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(30);
    let bound = Filter::builder().name("StartTimeLowerBound").values(since.to_string()).build();
    let found = account.autoscaling().describe_scaling_activities().filters(bound).send().await.unwrap();
    let groups: Vec<_> = found.activities().iter().map(|it| it.auto_scaling_group_name().unwrap()).collect();
    assert_eq!(groups, ["pool", &account.asg("prod/web").name]);
}

#[tokio::test]
async fn termination_respects_the_minimum_and_scale_in_respects_protection() {
    let account = Account::new(&format!("{POOL}min = 1"));
    let ids: Vec<_> = account.asg("prod/pool").instances.into_iter().map(|instance| instance.id).collect();
    let client = account.autoscaling();
    let protect = client.set_instance_protection().auto_scaling_group_name("pool").protected_from_scale_in(true);
    protect.instance_ids(&ids[0]).instance_ids(&ids[1]).send().await.unwrap();
    resize(&account, 1).await;
    assert_eq!(account.running("prod/pool"), "m5.large×2");
    resize(&account, 2).await;
    let terminate = client.terminate_instance_in_auto_scaling_group().should_decrement_desired_capacity(true);
    terminate.clone().instance_id(&ids[0]).send().await.unwrap();
    assert_has(refusal(terminate.clone().instance_id(&ids[0]).send().await), "not found");
    assert_has(refusal(terminate.instance_id(&ids[1]).send().await), "min size");
    assert_eq!((account.asg("prod/pool").desired, account.running("prod/pool").as_str()), (1, "m5.large×1"));
}

#[tokio::test]
async fn what_hangs_on_a_group_is_described() {
    let extras = "hooks = ['drain']\nscheduled_actions = ['night']\npolicies = ['cpu']\nrefresh = 'InProgress'";
    let old = "[[group]]\nname = 'prod/old'\nself_managed = true\nlaunch_configuration = 'm4.large'";
    let account = Account::new(&format!("{POOL}{extras}\ntarget_groups = ['arn:tg']\n{old}"));
    let client = account.autoscaling();
    let hooks = client.describe_lifecycle_hooks().auto_scaling_group_name("pool").send().await.unwrap();
    assert_eq!(hooks.lifecycle_hooks()[0].lifecycle_hook_name(), Some("drain"));
    let actions = client.describe_scheduled_actions().auto_scaling_group_name("pool").send().await.unwrap();
    assert_eq!(actions.scheduled_update_group_actions()[0].scheduled_action_name(), Some("night"));
    assert_eq!(client.describe_policies().send().await.unwrap().scaling_policies()[0].policy_name(), Some("cpu"));
    let refreshes = client.describe_instance_refreshes().auto_scaling_group_name("pool").send().await.unwrap();
    assert_eq!(refreshes.instance_refreshes()[0].status().unwrap().as_str(), "InProgress");
    let configurations = client.describe_launch_configurations().send().await.unwrap();
    assert_eq!(configurations.launch_configurations()[0].instance_type(), Some("m4.large"));

    let text = "<a> & \u{1b}[2J";
    let tag = Tag::builder().resource_id("pool").resource_type("auto-scaling-group").key("note").value(text);
    client.create_or_update_tags().tags(tag.clone().propagate_at_launch(false).build()).send().await.unwrap();
    let found = client.describe_auto_scaling_groups().auto_scaling_group_names("pool").send().await.unwrap();
    assert!(found.auto_scaling_groups()[0].tags().iter().any(|tag| tag.value() == Some(text)));
    assert_eq!(found.auto_scaling_groups()[0].target_group_arns(), ["arn:tg"]);
    client.delete_tags().tags(tag.build()).send().await.unwrap();
    assert!(!account.asg("prod/pool").tags.contains_key("note"));
}

#[tokio::test]
async fn what_auto_scaling_may_refuse_is_a_switch() {
    let spot = "[[templates.spot.versions]]\ndata.InstanceMarketOptions.MarketType = 'spot'";
    for on in [false, true] {
        let with = |switch: &str| Account::new(&format!("behaviour.{switch} = {on}\n{spot}\n{WEB}{POOL}"));
        for switch in ["refuses_managed_override_edit", "eks_operates_asgs"] {
            assert_eq!(with(switch).set_overrides("prod/web", &["m5a.large"]).await.is_err(), on, "{switch}");
        }
        assert_eq!(with("checks_override_architecture").set_overrides("prod/pool", &["m6g.large"]).await.is_err(), on);
        let template = LaunchTemplateSpecification::builder().launch_template_name("spot").build();
        let policy = overrides(&["m5.large"]).launch_template_specification(template);
        assert_eq!(with("allows_spot_template_in_policy").set_policy("prod/pool", policy).await.is_ok(), on);
    }
}
