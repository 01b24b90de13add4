use aws_sdk_ec2::types::RequestLaunchTemplateData;
use aws_sdk_eks::operation::update_nodegroup_version::builders::UpdateNodegroupVersionFluentBuilder;
use aws_sdk_eks::types::{LaunchTemplateSpecification, NodegroupScalingConfig, NodegroupUpdateConfig, Update};

use super::{Account, WEB, assert_has, refusal};

const SEARCH: &str = r#"
    templates.search.versions = [{ type = "r5.large" }, { type = "r6i.large" }]
    templates.plain.versions = [{}, { type = "m5.large" }]
    templates.custom.versions = [{ image = "ami-own" }]

    [[group]]
    name = "prod/search"
    template = "search:1"
    desired = 3

    [[workload]]
    on = "prod/search"
    replicas = 4
    min_available = 3
"#;

fn template(name: &str, version: &str) -> LaunchTemplateSpecification {
    LaunchTemplateSpecification::builder().name(name).version(version).build()
}

fn roll(account: &Account) -> UpdateNodegroupVersionFluentBuilder {
    let request = account.eks().update_nodegroup_version().cluster_name("prod").nodegroup_name("search");
    request.launch_template(template("search", "2"))
}

async fn last_update(account: &Account) -> Update {
    let ids = account.eks().list_updates().name("prod").nodegroup_name("search").send().await.unwrap();
    let request = account.eks().describe_update().name("prod").nodegroup_name("search");
    request.update_id(ids.update_ids().last().unwrap()).send().await.unwrap().update.unwrap()
}

#[tokio::test]
async fn a_group_is_created_once_for_a_token_and_deleted_in_time() {
    let account = Account::new(&format!("delays = {{ launch = 60, terminate = 20, eks = 5 }}\n{WEB}"));
    let create = account.create("new").instance_types("m6i.large").tags("a", "b").client_request_token("t".repeat(40));
    let first = create.clone().send().await.unwrap().nodegroup.unwrap();
    assert_eq!(create.clone().send().await.unwrap().nodegroup.unwrap(), first);
    assert_has(refusal(create.tags("c", "d").send().await), "different parameters");
    assert_has(refusal(account.create("new").send().await), "ResourceInUseException");
    assert_eq!(account.status("new").await, "CREATING");
    account.wait(60);
    assert_eq!((account.status("new").await.as_str(), account.running("prod/new").as_str()), ("ACTIVE", "m6i.large×2"));

    let arn = first.nodegroup_arn().unwrap();
    account.eks().tag_resource().resource_arn(arn).tags("x:y", "1").tags("z", "2").send().await.unwrap();
    account.eks().untag_resource().resource_arn(arn).tag_keys("a").tag_keys("x:y").send().await.unwrap();
    assert_eq!(account.nodegroup("new").await.tags, Some([("z".into(), "2".into())].into()));

    account.eks().delete_nodegroup().cluster_name("prod").nodegroup_name("new").send().await.unwrap();
    assert_eq!(account.status("new").await, "DELETING");
    account.wait(20);
    assert_eq!(account.eks().list_nodegroups().cluster_name("prod").send().await.unwrap().nodegroups(), ["web"]);
    assert_eq!(account.with(|world| world.regions[0].asgs.len()), 1);
}

#[tokio::test]
async fn a_careless_clone_is_refused() {
    let account = Account::new(SEARCH);
    let new = || account.create("new");
    let both = LaunchTemplateSpecification::builder().id("lt-1").name("plain").build();
    let sizes = NodegroupScalingConfig::builder().min_size(3).max_size(4).desired_size(2).build();
    for (request, message) in [
        (new().launch_template(both), "Either provide launch template ID or launch template name"),
        (new().launch_template(template("plain", "1")).disk_size(20), "Disk size must be"),
        (new().launch_template(template("plain", "2")).instance_types("m5.large"), "Cannot specify instance types"),
        (new().launch_template(template("custom", "1")).version("1.33"), "cannot specify a kubernetes version"),
        (new().instance_types("m6g.large"), "not a valid instance type for requested amiType"),
        (new().set_instance_types(Some(vec!["m5.large".into(); 21])), "at most 20"),
        (new().tags("AWS:stack", "x"), "aws:"),
        (new().set_tags(Some([].into())), "from 1 to 50"),
        (new().labels("eks.amazonaws.com/nodegroup", "web"), "reserved prefixes"),
        (new().update_config(NodegroupUpdateConfig::builder().build()), "cannot be empty"),
        (new().scaling_config(sizes), "can't be greater than desired"),
        (new().client_request_token("a".repeat(32)), "33 to 126"),
        (account.create(&"n".repeat(64)), "too long"),
    ] {
        assert_has(refusal(request.send().await), message);
    }
    let custom = new().launch_template(template("custom", "1")).send().await.unwrap().nodegroup.unwrap();
    assert_eq!((custom.ami_type().unwrap().as_str(), custom.release_version()), ("CUSTOM", Some("ami-own")));
}

#[tokio::test]
async fn creation_can_fail_or_hang() {
    for (setting, status, running) in [
        ("behaviour.creation = 'fails'", "CREATE_FAILED", "t3.medium×2"),
        ("[[shortage]]", "CREATE_FAILED", ""),
        ("behaviour.creation = 'hangs'\n[[shortage]]", "CREATING", ""),
    ] {
        let account = Account::new(&format!("{setting}\n{WEB}"));
        account.create("new").send().await.unwrap();
        assert_eq!((account.status("new").await.as_str(), account.running("prod/new").as_str()), (status, running));
        let issues = account.nodegroup("new").await.health.unwrap().issues().len();
        assert_eq!(issues, usize::from(status == "CREATE_FAILED"));
    }
}

#[tokio::test]
async fn a_version_update_rolls_every_node_within_the_budget() {
    let account =
        Account::new(&format!("delays = {{ launch = 60, node_ready = 30, pod_ready = 10, pod_stop = 5 }}\n{SEARCH}"));
    let (before, sizes) = (account.nodegroup("search").await, account.asg("prod/search"));
    roll(&account).version("1.33").set_release_version(before.release_version.clone()).send().await.unwrap();
    account.wait(100);
    assert_eq!((account.status("search").await.as_str(), account.asg("prod/search").desired), ("UPDATING", 4));
    assert_has(refusal(roll(&account).send().await), "not in Active State");
    account.wait(600);
    assert_eq!(last_update(&account).await.status().unwrap().as_str(), "Successful");
    assert_eq!((account.running("prod/search").as_str(), account.asg("prod/search").max), ("r6i.large×3", sizes.max));
    assert_eq!(account.nodegroup("search").await.release_version, before.release_version);
    assert!(account.safety().is_clean());
}

#[tokio::test]
async fn an_unpinned_update_is_an_upgrade() {
    let account = Account::new(&SEARCH.replace("desired = 3", "version = '1.32'"));
    assert_has(refusal(roll(&account).version("1.31").send().await), "invalid");
    roll(&account).send().await.unwrap();
    assert_eq!(account.nodegroup("search").await.version(), Some("1.33"));
}

#[tokio::test]
async fn a_roll_fails_on_a_budget_that_never_gives_unless_forced() {
    let account = Account::new(&SEARCH.replace("min_available = 3", "min_available = 4"));
    roll(&account).send().await.unwrap();
    account.wait(900);
    assert_eq!(last_update(&account).await.errors()[0].error_code().unwrap().as_str(), "PodEvictionFailure");
    assert_eq!((account.running("prod/search").as_str(), account.safety().is_clean()), ("r5.large×3", true));
    roll(&account).force(true).send().await.unwrap();
    assert_eq!(account.running("prod/search"), "r6i.large×3");
    assert!(!account.safety().budget_violations.is_empty());
}

#[tokio::test]
async fn a_type_cannot_move_into_a_template_later() {
    let account = Account::new(&SEARCH.replace("template = \"search:1\"", "template = 'plain'\ntypes = ['m5.large']"));
    let data = RequestLaunchTemplateData::builder().instance_type("m6i.large".into()).build();
    let create = account.ec2().create_launch_template_version().launch_template_name("plain");
    create.launch_template_data(data).send().await.unwrap();
    let sent = roll(&account).launch_template(template("plain", "3")).send().await;
    assert_has(refusal(sent), "You must continue to not specify an instance type");
    assert_has(refusal(roll(&account).send().await), "the one that the group was created with");
}

#[tokio::test]
async fn what_eks_may_do_is_a_switch() {
    for on in [false, true] {
        let with = |switch: &str| Account::new(&format!("behaviour.{switch} = {on}\n{SEARCH}{WEB}"));

        let account = with("override_edit_degrades");
        account.set_overrides("prod/web", &["m6i.large"]).await.unwrap();
        assert_eq!(account.status("web").await, if on { "DEGRADED" } else { "ACTIVE" });
        assert_eq!(account.nodegroup("web").await.instance_types(), ["m5.large", "m5a.large"]);

        let account = with("update_restores_overrides");
        account.set_overrides("prod/web", &["m6i.large"]).await.unwrap();
        let request = account.eks().update_nodegroup_config().cluster_name("prod").nodegroup_name("web");
        request.scaling_config(NodegroupScalingConfig::builder().max_size(9).build()).send().await.unwrap();
        assert_eq!(account.asg("prod/web").types()[0], if on { "m5.large" } else { "m6i.large" });
        assert_eq!(account.asg("prod/web").max, 9);

        let account = with("desired_size_lags");
        account.with(|world| world.asg("prod/web").unwrap().desired = 5);
        assert_eq!(account.nodegroup("web").await.scaling_config.unwrap().desired_size, Some(if on { 3 } else { 5 }));

        let account = with("launch_failure_degrades");
        account.with(|world| world.regions[0].shortages.push(Default::default()));
        account.with(|world| world.asg("prod/web").unwrap().desired = 5);
        assert_eq!(account.status("web").await, if on { "DEGRADED" } else { "ACTIVE" });

        let account = with("update_fails");
        roll(&account).send().await.unwrap();
        assert_eq!(last_update(&account).await.status().unwrap().as_str(), if on { "Failed" } else { "Successful" });

        let account = with("failed_update_reverts");
        account.with(|world| world.env.behaviour.update_fails = true);
        roll(&account).send().await.unwrap();
        let group = account.nodegroup("search").await;
        assert_eq!(group.launch_template().unwrap().version(), Some(if on { "1" } else { "2" }));
        assert_eq!((account.status("search").await.as_str(), account.asg("prod/search").desired), ("ACTIVE", 3));

        let account = with("refuses_pinning_with_template");
        assert_eq!(roll(&account).version("1.33").send().await.is_err(), on);
        assert_eq!(with("refuses_older_version").create("new").version("1.32").send().await.is_err(), on);
        assert_eq!(with("template_typed_has_policy").asg("prod/search").policy.is_some(), on);
    }
}
