//! Causes and their fixes, as AWS shows them.

use super::*;
use crate::fleet::{Asg, LaunchFailure};

/// The one group, changed after it was read.
fn edited(group: &str, edit: impl FnOnce(&mut AsgGroup)) -> Row {
    let snapshot = read(&scene(group));
    let mut group = AsgGroup::clone(snapshot.groups[0].asg_group());
    edit(&mut group);
    assess(Arc::new(group.into()), snapshot.catalogue.clone(), None, &[], Timestamp::now())
}

fn fix_types(row: &Row) -> String {
    row.findings.iter().find_map(|it| it.fix_types.as_ref()).map(TypeList::argument).unwrap_or_default()
}

/// A self-managed group whose template has this data.
fn templated(types: &str, data: &str) -> String {
    format!(
        "self_managed = true; types = [{types}]; template = 't:1'; [templates.t]; versions = [{{ image = 'ami-1', data = {{ {data} }} }}]"
    )
}

const TARGET: &str =
    "CapacityReservationSpecification = { CapacityReservationTarget = { CapacityReservationId = 'cr-1' } }";

#[test]
fn each_message_has_its_cause_and_a_fix() {
    use LaunchFailure::*;
    let snapshot = read(&scene("types = ['m5.large']; failures = [{ age = '1m' }]"));
    for (message, cause, fix) in [
        ("You've reached your quota for maximum Fleet Requests for this account", FleetQuota, "EC2 Fleets"),
        ("NetworkInterfaceLimitExceeded", InterfaceQuota, "unattached"),
        ("Client.InsufficientVolumeCapacity", VolumeCapacity, "volume type"),
        ("'a/b' is not a valid tag key.", Tags, "tag that AWS names"),
        ("The instance configuration for this AWS Marketplace product is not supported", Unsupported, "another type"),
        ("Could not launch Spot Instances. InsufficientInstanceCapacity - none", SpotCapacity, "Add types"),
        ("Could not launch On-Demand Instances. UnfulfillableCapacity - none", Capacity, "Add types"),
        ("The requested reservation does not have sufficient compatible capacity", Reservation, "reserved capacity"),
        ("20 instance(s) are already running.", InstanceQuota, "L-1216C47A"),
        ("Client.VolumeLimitExceeded: Volume limit exceeded", VolumeQuota, "EBS"),
        ("Instance became unhealthy. Termination Reason: Client.InvalidKMSKey.InvalidState", KmsKey, "key policy"),
        ("Client.InternalError: Client error on launch", KmsKey, "KMS"),
        ("Server.InternalError: Internal error on launch", AwsFault, "tries again"),
        ("AuthFailure - Not authorized for images: [ami-1]", Image, "update-nodegroup-version"),
        ("The image id '[ami-1]' does not exist", Image, "--kubernetes-version 1.33"),
        ("AMI ami-1 is pending, and cannot be run.", ImagePending, "Wait"),
        ("In order to use this AWS Marketplace product you need to accept terms", Subscription, "Subscribe"),
        ("The security group 'sg-1' does not exist in VPC 'vpc-1'", SecurityGroup, "in a new group"),
        ("The key pair 'ops' does not exist", KeyPair, "Import"),
        ("Value (x) for parameter iamInstanceProfile.name is invalid", InstanceProfile, "node role"),
        ("The subnet ID 'subnet-1' does not exist", SubnetMissing, "other subnets"),
        ("The requested Availability Zone is no longer supported.", ZoneClosed, "other subnets"),
        ("EBS block device mappings not supported for instance-store AMIs.", Disks, "block device"),
        ("Placement groups may not be used with instances of type 'm1.large'.", PlacementGroup, "placement group"),
        ("The requested configuration is currently not supported.", Unsupported, "tenancy"),
        ("The specified instance type is not eligible for Free Tier.", FreePlan, "paid plan"),
        ("You are not authorized to perform this operation.", Denied, "service control policy"),
        ("This account is currently blocked and not recognized as a valid account.", AccountBlocked, "Support"),
        ("Instance failed to complete user's Lifecycle Action: ABANDON", Hook, "CONTINUE"),
        ("One or more target groups not found. Validating load balancer configuration failed.", LoadBalancer, "Detach"),
        ("Instance became unhealthy while waiting for instance to be in InService state.", UnhealthyAtBoot, "console"),
        ("You are not subscribed to this service.", AccountBlocked, "Support"),
        ("associatePublicIPAddress cannot be specified with multiple network interfaces", Interfaces, "interfaces"),
        ("InsufficientHostCapacity", Host, "Dedicated Host"),
        ("User data is limited to 16384 bytes", UserData, "16 KB"),
        ("Unable to fetch parameters [/ami] from parameter store", ImageParameter, "SSM"),
        ("Encrypted volumes are not supported on instance type m1.large", Unsupported, "another type"),
        ("Something new.", Other, "CloudTrail"),
    ] {
        assert_eq!(LaunchFailure::from_message(message), cause, "{message}");
        let mut group = AsgGroup::clone(snapshot.groups[0].asg_group());
        let mut activities = group.recent_activities.value().unwrap().clone();
        activities[0].message = Some(message.into());
        group.recent_activities.record(Ok(activities), Timestamp::now());
        let row = assess(Arc::new(group.into()), snapshot.catalogue.clone(), None, &[], Timestamp::now());
        assert!(row.findings[0].fix.as_ref().unwrap().contains(fix), "{message}\n{}", words(&row));
    }
}

#[test]
fn a_cancelled_launch_is_no_alarm_at_the_desired_size() {
    let row = edited("types = ['m5.large']; failures = [{ age = '1m', message = 'Scaled in.' }]", |group| {
        let mut activities = group.recent_activities.value().unwrap().clone();
        activities[0].status = "Cancelled".into();
        group.recent_activities.record(Ok(activities), Timestamp::now());
    });
    assert_eq!(codes(&row), [""; 0]);
}

#[test]
fn a_group_that_is_short_says_why() {
    use Verdict::*;
    let waiting = |age: &str, state: &str| {
        format!(
            "types = ['m5.large']; desired = 1; running = [{{ type = 'm5.large', age = '{age}', state = '{state}' }}]"
        )
    };
    let suspended = "types = ['m5.large']; suspended = ['Launch']";
    assert_cases(&[
        (&format!("{suspended}; desired = 2; running = {{}}"), Failing, &["launch-suspended"], "resume-processes"),
        (suspended, Warn, &["launch-suspended"], "--scaling-processes Launch"),
        ("types = ['m5.large']; suspended = ['AZRebalance']", Ok, &[], ""),
        (&waiting("50m", "Pending:Wait"), Warn, &["short-of-capacity"], "held by a lifecycle hook: i-"),
        (&waiting("50m", "Pending:Novel"), Warn, &["short-of-capacity"], "In the state Pending:Novel"),
        (&waiting("3m", "Pending"), Ok, &["short-of-capacity"], "0 of 1"),
    ]);
}

fn edit_asg(group: &mut AsgGroup, edit: impl FnOnce(&mut Asg)) {
    let mut asg = group.asg().unwrap().clone();
    edit(&mut asg);
    group.asg.record(Ok(Some(Arc::new(asg))), Timestamp::now());
}

#[test]
fn a_group_on_its_way_in_or_out_says_so() {
    let asg_going = |group: &str| {
        edited(&format!("{group}; types = ['m5.large']"), |group| {
            edit_asg(group, |asg| asg.status = Some("Delete in progress".into()));
        })
    };
    for (group, verdict, code, said) in [
        ("self_managed = true", Verdict::Ok, "in-progress", "being deleted"),
        ("status = 'DELETING'", Verdict::Ok, "in-progress", "EKS is deleting"),
        ("status = 'CREATING'", Verdict::Ok, "in-progress", "EKS is creating"),
        ("status = 'ACTIVE'", Verdict::Failing, "unhealthy", "but the group is not"),
    ] {
        let row = asg_going(group);
        assert!((row.verdict, codes(&row)) == (verdict, vec![code]) && words(&row).contains(said), "{}", words(&row));
    }
}

#[test]
fn an_unhealthy_instance_is_named_if_nothing_will_replace_it() {
    let with = |suspended: &str| {
        edited(&format!("types = ['m5.large']; suspended = [{suspended}]"), |group| {
            edit_asg(group, |asg| asg.instances[0].healthy = false);
        })
    };
    assert_eq!((codes(&with("")), codes(&with("'ReplaceUnhealthy'"))), (vec![], vec!["unhealthy"]));
}

#[test]
fn a_launch_that_repeats_others_gets_no_time_to_prove_itself() {
    let after = |launches: &[(i64, &str, &str)]| {
        let row = edited("types = ['m5.large']; running = {}; desired = 5; [[shortage]]", |group| {
            let launch = |&(minutes, status, message): &(i64, &str, &str)| crate::fleet::Activity {
                started_at: Timestamp::now() - jiff::SignedDuration::from_mins(minutes),
                status: status.into(),
                message: Some(message.into()),
                ..group.failing_launch().unwrap().clone()
            };
            group.activities = crate::fleet::Reading::of(launches.iter().map(launch).collect(), Timestamp::now());
        });
        assert_eq!(codes(&row), ["short-of-capacity"]);
        (row.verdict, words(&row))
    };
    assert_eq!(after(&[(5, "Successful", ""), (90, "Successful", "")]).0, Verdict::Ok);
    let (verdict, said) = after(&[(5, "Successful", ""), (15, "Successful", "")]);
    assert!(verdict == Verdict::Warn && said.contains("2 launches in 30 minutes"), "{said}");
    let (verdict, said) = after(&[(3, "MidLifecycleAction", ""), (63, "Cancelled", "Lifecycle Action was abandoned")]);
    assert!(verdict == Verdict::Warn && said.contains("abandoned by a lifecycle hook"), "{said}");
}

#[test]
fn an_image_that_is_gone_is_known_before_a_launch_fails() {
    let row = edited(&templated("'m5.large'", ""), |group| {
        group.images.record(Ok([("ami-1".into(), None)].into()), Timestamp::now());
    });
    assert!(codes(&row) == ["image-missing"] && words(&row).contains("ami-1"), "{}", words(&row));
}

#[test]
fn a_shortage_has_its_list_at_once_or_says_that_none_can_help() {
    let short = |name: &str| one(&format!("types = ['{name}']; running = {{}}; desired = 1; [[shortage]]"));
    assert_eq!(fix_types(&short("m5.large")), "m5.large,m5a.large,m5n.large");
    let alone = short("g4dn.xlarge");
    assert!(fix_types(&alone).is_empty() && words(&alone).contains("No further type"), "{}", words(&alone));
}

#[test]
fn a_quota_comes_with_its_figures_where_they_can_be_read() {
    let fleet = "types = ['g4dn.xlarge']; running = { 'g4dn.xlarge' = 2 }; desired = 5; [quotas]; L-DB2E81BA = 16; \
                 [[group]]; name = 'ci/other'; types = ['g5.xlarge']; desired = 1";
    for defaults in [false, true] {
        let said = words(&one(&format!("{fleet}; [behaviour]; quotas_are_defaults = {defaults}")));
        assert!(said.contains("L-DB2E81BA (On-Demand G and VT) is 16 vCPUs, and the region uses 16"), "{said}");
        assert!(said.contains("--quota-code L-DB2E81BA --desired-value 24"), "{said}");
    }
    let scene = scene(fleet);
    scene.sim.inject(Fault::on("servicequotas:*", Effect::Deny));
    let row = &judge(&scene, None, &[])["web"];
    assert!(row.verdict == Verdict::Failing && words(row).contains("GetServiceQuota was denied"), "{}", words(row));
    assert_eq!(scene.sim.count("ec2:DescribeInstances"), 0);
}

#[test]
fn a_reserved_group_is_never_told_to_add_types() {
    let reserved = |reservation: &str| {
        let group = templated("'m5.large'", TARGET);
        let reservation = format!("[[reservation]]; type = 'm5.large'; zone = 'a'; count = 1; {reservation}");
        words(&one(&format!("zones = ['a']; running = {{}}; desired = 2; {group}; {reservation}")))
    };
    assert!(reserved("id = 'cr-1'").contains("reservation cr-1, which has 0 of 1 m5.large free"));
    assert!(reserved("id = 'cr-1'; capacity_block = true; state = 'expired'").contains("Block cr-1, which is expired"));
    assert!(reserved("id = 'cr-2'").contains("cr-1, which this account no longer has"));
}

#[test]
fn a_type_that_cannot_launch_is_known_beforehand() {
    let capped = |price: &str| {
        format!("self_managed = true; spot = true; types = ['m5.large']; distribution = {{ SpotMaxPrice = '{price}' }}")
    };
    let reserved = format!(
        "{}; [[reservation]]; id = 'cr-1'; type = 'm5.large'; zone = 'a'",
        templated("'m5.large', 'm5a.large'", TARGET)
    );
    let on_asg =
        reserved.replace(TARGET, "").replace("self_managed = true", "self_managed = true; reservation = 'cr-1'");
    for (group, said, list) in [
        (on_asg, "m5a.large cannot use the group's reservation cr-1", "m5.large"),
        (templated("'t3.large', 't2.large'", "EbsOptimized = true"), "t2.large has no EBS optimisation", "t3.large"),
        (
            templated("'m5.large', 'm7a.large'", "CpuOptions = { CoreCount = 1, ThreadsPerCore = 2 }"),
            "m7a.large cannot take",
            "m5.large",
        ),
        (templated("'m5.large'", "NetworkInterface = [{ InterfaceType = 'efa' }]"), "has 0 EFA interfaces", ""),
        (reserved, "m5a.large cannot use the group's reservation cr-1", "m5.large"),
        ("types = ['m5.large', 'm4.large']; [behaviour]; ipv6 = true".into(), "m4.large runs on Xen", "m5.large"),
        (
            templated("'m6a.large', 'm6i.large'", "CpuOptions = { AmdSevSnp = 'enabled' }"),
            "no AMD SEV-SNP",
            "m6a.large",
        ),
        (
            templated("'m5.xlarge', 't3.xlarge'", "EnclaveOptions = { Enabled = true }"),
            "no Nitro Enclaves",
            "m5.xlarge",
        ),
        ("types = ['hpc6a.48xlarge']; spot = true; desired = 0".into(), "is not sold as Spot", "m5.metal"),
        (capped("0.001"), "maximum price of $0.0010", ""),
    ] {
        let row = one(&group);
        assert_eq!((codes(&row), &*fix_types(&row)), (vec!["type-conflict"], list), "{group}");
        assert!(words(&row).contains(said), "{}", words(&row));
    }
    for fits in [
        templated("'t3.large', 'm4.large'", "EbsOptimized = true"),
        templated("'p4d.24xlarge'", "NetworkInterface = [{ InterfaceType = 'efa', NetworkCardIndex = 3 }]"),
        capped("0.09"),
    ] {
        assert_eq!(codes(&one(&fits)), [""; 0], "{fits}");
    }
}

#[test]
fn what_an_optional_read_hides_is_skipped() {
    let scene = scene(&templated("'m5.large'", TARGET).replace("self_managed = true", "ami_type = 'CUSTOM'"));
    scene.sim.inject(Fault::on("eks:DescribeCluster|ec2:DescribeCapacityReservations", Effect::Deny));
    let row = &judge(&scene, None, &[])["web"];
    let skipped: Vec<_> = row.skipped.iter().map(|it| it.code).collect();
    assert_eq!((row.verdict, skipped), (Verdict::Ok, vec![Code::VersionLag, Code::TypeConflict]));
}

#[test]
fn accelerators_and_images_are_judged_both_ways() {
    use Verdict::*;
    let on = |name: &str, ami: &str| format!("types = ['{name}']; ami_type = '{ami}'");
    let named =
        |name: &str, image: &str| format!("{}; [image_names]; ami-1 = '{image}'", templated(&format!("'{name}'"), ""));
    assert_cases(&[
        (&on("inf2.xlarge", "AL2023_x86_64_NVIDIA"), Warn, &["ami-mismatch"], "Neuron"),
        (&on("inf2.xlarge", "AL2023_x86_64_STANDARD"), Warn, &["ami-mismatch"], "Neuron"),
        (&on("g5.xlarge", "AL2023_x86_64_NEURON"), Warn, &["ami-mismatch"], "NVIDIA GPU"),
        (&on("m5.large", "AL2023_x86_64_NVIDIA"), Ok, &["ami-mismatch"], "no accelerator"),
        (&on("inf2.xlarge", "AL2023_x86_64_NEURON"), Ok, &[], ""),
        (&on("inf2.xlarge", "BOTTLEROCKET_x86_64"), Ok, &[], ""),
        (
            &named("g5.xlarge", "amazon-eks-node-al2023-x86_64-standard-1.33-v20251103"),
            Warn,
            &["ami-mismatch"],
            "NVIDIA",
        ),
        (
            &named("inf2.xlarge", "amazon-eks-node-al2023-x86_64-nvidia-1.33-v20251103"),
            Warn,
            &["ami-mismatch"],
            "Neuron",
        ),
        (&named("g5.xlarge", "bottlerocket-aws-k8s-1.33-nvidia-x86_64-v1.26.2"), Ok, &[], ""),
        (&named("g5.xlarge", "our-own"), Ok, &[], ""),
        (&on("g5.xlarge", "WINDOWS_CORE_2022_x86_64"), Ok, &[], ""),
    ]);
}

#[test]
fn a_version_behind_the_cluster_is_named() {
    use Verdict::*;
    let at = |version: &str| format!("types = ['m5.large']; version = '{version}'");
    let named = |name: &str| format!("{}; [image_names]; ami-1 = '{name}'", templated("'m5.large'", ""));
    assert_cases(&[
        (&at("1.32"), Ok, &["version-lag"], "1 minor version behind"),
        (&at("1.30"), Warn, &["version-lag"], "--kubernetes-version 1.33"),
        (&format!("{}; ami_type = 'AL2_x86_64'", at("1.32")), Ok, &["version-lag"], "new group with an AL2023"),
        (&named("amazon-eks-node-al2023-x86_64-standard-1.31-v20250103"), Warn, &["version-lag"], "launch template t"),
        (&named("our-own-1.2"), Ok, &[], ""),
    ]);
}

#[test]
fn a_health_issue_names_its_resources_and_has_a_fix() {
    let not_joining = "types = ['m5.large']; issues = { NodeCreationFailure = 'did not join' }";
    let with_release = |release: &str| {
        words(&edited(not_joining, |group| {
            let mut nodegroup = group.nodegroup().unwrap().clone();
            nodegroup.release_version = Some(release.into());
            group.manager = Manager::Eks(Box::new(crate::fleet::Reading::of(nodegroup, Timestamp::now())));
        }))
    };
    let old = with_release("1.33.0-20200101");
    assert!(old.contains("for eks-web-") && old.contains("access entry") && old.contains("too old"), "{old}");
    assert!(!with_release(&Timestamp::now().strftime("1.33.0-%Y%m%d").to_string()).contains("too old"));

    let failed = one(&format!("{not_joining}; status = 'CREATE_FAILED'"));
    assert!(words(&failed).contains("so then replace it: `nodedrift apply prod/web --via replace --types m5.large`"));
    assert_eq!(fix_types(&failed), "m5.large");
}

#[test]
fn a_newer_launch_does_not_hide_the_failure_that_keeps_a_group_short() {
    let after = |failed_minutes_ago: i64, status: &str| {
        edited("types = ['m5.large']; running = {}; desired = 5; [[shortage]]", |group| {
            let mut failed = group.failing_launch().unwrap().clone();
            let (started_at, status) = (Timestamp::now(), status.into());
            let newer = crate::fleet::Activity { started_at, status, message: None, ..failed.clone() };
            failed.started_at = started_at - jiff::SignedDuration::from_mins(failed_minutes_ago);
            group.activities = crate::fleet::Reading::of(Vec::new(), Timestamp::UNIX_EPOCH);
            group.recent_activities.record(Ok(vec![newer, failed]), Timestamp::now());
        })
    };
    assert_eq!(codes(&after(15, "PreInService")), ["launch-failing"]);
    assert_eq!(codes(&after(1, "Successful")), ["launch-failing"]);
    assert_eq!(codes(&after(15, "Successful")), ["short-of-capacity"]);
}

#[test]
fn a_group_that_failed_to_create_gets_only_advice_that_can_work() {
    let failed_with = |code: &str| {
        words(&edited("types = ['m5.large']", |group| {
            let mut nodegroup = group.nodegroup().unwrap().clone();
            nodegroup.status = "CREATE_FAILED".into();
            nodegroup.issues =
                vec![crate::fleet::HealthIssue { code: code.into(), message: String::new(), resources: vec![] }];
            group.manager = Manager::Eks(Box::new(crate::fleet::Reading::of(nodegroup, Timestamp::now())));
        }))
    };
    let image = failed_with("AmiIdNotFound");
    assert!(image.contains("takes the newest") && image.contains("--via replace"), "{image}");
    assert!(!image.contains("update-nodegroup-version"), "{image}");
    assert!(!failed_with("Ec2SubnetNotFound").contains("--via replace"));
}

#[test]
fn the_replacement_that_is_advised_lists_only_types_that_can_launch() {
    let failed = |types: &str| {
        let issue = "issues = { NodeCreationFailure = 'did not join' }; status = 'CREATE_FAILED'; running = {}";
        one(&format!("types = [{types}]; ami_type = 'AL2023_x86_64_STANDARD'; desired = 0; {issue}"))
    };
    assert_eq!(failed("'m5.large', 'm6g.large'").findings[0].fix_types, Some(TypeList::of(["m5.large"])));
    let hopeless = &failed("'m6g.large'").findings[0];
    assert!(hopeless.fix_types.is_none() && hopeless.fix.as_ref().unwrap().ends_with("types that can launch in it."));
}

#[test]
fn a_reservation_that_has_ended_or_gone_is_known_before_a_launch_fails() {
    for (reservation, said) in [
        ("id = 'cr-1'; zone = 'a'; state = 'expired'", "which is expired"),
        ("id = 'cr-2'; zone = 'a'", "does not have"),
        ("id = 'cr-1'; zone = 'b'", "has no subnet"),
    ] {
        let group = templated("'m5.large'", TARGET);
        let reservation = format!("[[reservation]]; type = 'm5.large'; count = 1; {reservation}");
        let row = one(&format!("zones = ['a']; running = {{}}; desired = 0; {group}; {reservation}"));
        assert!(codes(&row) == ["type-conflict"] && words(&row).contains(said), "{}", words(&row));
    }
}
