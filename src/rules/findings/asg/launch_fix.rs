//! The fix for each cause of a failed launch.

use crate::fleet::{
    ASG_TYPE_LIMIT, AsgGroup, Finding, Kind, LaunchFailure, MANAGED_TYPE_LIMIT, Prices, TypeList, message_words,
};
use crate::journal::Route;
use crate::rules::findings::Case;
use crate::rules::{hardware, quota, suggest};
use crate::text;

/// How many types a fix adds to a list that has run out.
const ADDED_TYPES: usize = 2;

/// `message` is AWS's own.
pub fn with_launch_fix(
    finding: Finding,
    case: &Case<'_>,
    group: &AsgGroup,
    cause: LaunchFailure,
    message: &str,
) -> Finding {
    use LaunchFailure::*;
    let is_reserved = group.targeted_reservation().is_some() || group.uses_capacity_block();
    let fix = match cause {
        Capacity if is_reserved => reservation(case, group),
        Reservation => reservation(case, group),
        Capacity | SpotCapacity => return more_types(finding, case, group),
        Zone => return drop_from_zone(finding, case, group, message),
        Quota | SpotQuota | InstanceQuota => raise_quota(case, group, cause, message),
        Unsupported => unsupported(case, group),
        Image if group.has_withdrawn_image() && !group.can_update_image() => {
            return replace_image(finding, case, group);
        }
        Image if group.id.kind == Kind::Managed && !group.has_custom_image() => {
            let version = group.nodegroup().and_then(|nodegroup| nodegroup.version.as_deref());
            format!("EKS has withdrawn this release of its image. `{}` takes the newest.", update(group, version))
        }
        Image => restore_image(group),
        ImageParameter => {
            format!("Create the SSM parameter that names the image, or name another {}.", in_new_settings(group))
        }
        Host => {
            "Allocate a Dedicated Host for the type in the group's zones, or ask Service Quotas for more hosts.".into()
        }
        UserData => format!("Keep the user data to 16 KB and encode it in base64 {}.", in_new_settings(group)),
        Interfaces => format!("Correct the network interfaces that AWS names {}.", in_new_settings(group)),
        ImagePending => "Wait until the image is available. Auto Scaling tries again by itself.".into(),
        Subscription => "Subscribe this account to the image's product in AWS Marketplace.".into(),
        KmsKey => {
            "Check that the KMS key of its disks, or the account's default EBS key, is enabled, and that the key \
                   policy lets AWSServiceRoleForAutoScaling use it and create grants. A key in another account also \
                   needs a grant to that role."
                .into()
        }
        SpotPrice => "Raise or remove the group's maximum Spot price.".into(),
        VolumeQuota => {
            "Delete unused volumes, or ask Service Quotas for more EBS storage or IOPS of that volume type.".into()
        }
        VolumeCapacity => "AWS is short of that EBS volume type there. Wait, or use another type or zone.".into(),
        FleetQuota => "Delete the account's unused EC2 Fleets, or ask AWS Support for more fleet requests.".into(),
        InterfaceQuota => {
            "Delete unattached network interfaces, or ask Service Quotas for more of them in this region (VPC).".into()
        }
        Tags => format!("Correct or remove the tag that AWS names, on the ASG or {}.", in_new_settings(group)),
        ZoneClosed => format!("Use the zones that AWS names: {}.", change_subnets(group)),
        Subnet => format!(
            "Free addresses in the subnet, for example by lowering the VPC CNI's WARM_ENI_TARGET, or {}.",
            change_subnets(group)
        ),
        SubnetMissing => format!("A subnet cannot be restored, so {}.", change_subnets(group)),
        Architecture => "List only types of the image's architecture.".into(),
        SecurityGroup => format!("Name security groups that exist in the group's VPC {}.", in_new_settings(group)),
        KeyPair => format!("Import a key pair of that name, or name another or none {}.", in_new_settings(group)),
        InstanceProfile => "Create an instance profile of that name again, with the node role in it.".into(),
        Template if group.id.kind == Kind::Managed => {
            "EKS cannot restore its template, so create the group anew.".into()
        }
        Template => "Point the ASG at a launch template and a version that exist.".into(),
        Disks => format!("Correct the block device mapping that AWS names {}.", in_new_settings(group)),
        PlacementGroup => {
            format!("List only types that the placement group takes, or leave it out {}.", in_new_settings(group))
        }
        FreePlan => "Move the account to a paid plan, or list only types that are eligible for the Free Tier.".into(),
        Denied => "Look for the policy that denies the launch, such as a service control policy that demands tags, \
                   IMDSv2 or certain types. sts decode-authorization-message explains an encoded refusal."
            .into(),
        AccountBlocked => "Only AWS Support can lift this. Open an account case.".into(),
        Hook => "A launch lifecycle hook timed out or answered ABANDON. Fix what should complete it, or make CONTINUE \
                 its default result."
            .into(),
        LoadBalancer => "Detach the load balancer or target group that AWS names from the ASG.".into(),
        UnhealthyAtBoot => "The instance stopped or failed its checks before it was in service. Read its state reason \
                            and console output in EC2 while it is still listed."
            .into(),
        AwsFault => "Auto Scaling tries again by itself. If it goes on, see the AWS Health Dashboard.".into(),
        Cancelled => {
            "Auto Scaling tries again by itself. If it goes on, look in CloudTrail for what ends the instances \
                      or lowers the desired size."
                .into()
        }
        Other => "Look up the failed RunInstances or CreateFleet call in CloudTrail for the whole error.".into(),
    };
    finding.with_fix(fix)
}

pub fn restore_image(group: &AsgGroup) -> String {
    format!(
        "The image was deregistered or disabled, or is not shared with or allowed in this account. Have its owner \
         restore it, or name another {}.",
        in_new_settings(group)
    )
}

fn replace_image(finding: Finding, case: &Case<'_>, group: &AsgGroup) -> Finding {
    let withdrawn = "EKS has withdrawn this release of its image, and a replacement takes the newest";
    match case.group.requested.types() {
        // The command follows the group's last finding.
        Some(types) if !group.needs_replacing() => {
            let replace =
                case.group.command("apply").option("--via", Route::Replace).option("--types", types.argument());
            finding.with_fix(format!("{withdrawn}: `{replace}`.")).with_fix_types(types.clone())
        }
        _ => finding.with_fix(format!("{withdrawn}.")),
    }
}

/// Where a launch setting is changed, to end a sentence.
pub fn in_new_settings(group: &AsgGroup) -> String {
    match group.template_ref() {
        Some(template) => format!("in a new version of launch template {}, and move the group to it", template.label()),
        None if group.id.kind == Kind::Managed => "in a new group, since EKS cannot change this in place".into(),
        None => "in a launch template, and move the ASG to it".into(),
    }
}

pub fn change_subnets(group: &AsgGroup) -> &'static str {
    if group.id.kind == Kind::Managed {
        "create a group in other subnets, since EKS cannot change a group's"
    } else {
        "give the ASG other subnets"
    }
}

/// The command that rolls a managed group onto the newest image for a Kubernetes version.
pub fn update(group: &AsgGroup, version: Option<&str>) -> crate::command::Command {
    (group.access.aws("eks update-nodegroup-version", &group.id.region))
        .option("--cluster-name", &group.id.cluster)
        .option("--nodegroup-name", &group.id.name)
        .option_if_given("--kubernetes-version", version)
}

/// The best types to add to `list`. `None` until the region's types have been read, and where each needs a weight.
pub fn stand_ins(case: &Case<'_>, group: &AsgGroup, list: &TypeList) -> Option<TypeList> {
    let is_weighted = group.asg().is_some_and(|asg| asg.is_weighted());
    if is_weighted || !(case.catalogue.specs.complete && case.catalogue.offerings.complete) {
        return None;
    }
    let suggested = suggest(group, list, case.catalogue, &Prices::default(), case.now).ok()?;
    let in_stock = suggested.into_iter().filter(|it| !it.short_of_capacity);
    Some(in_stock.map(|it| it.instance_type).take(ADDED_TYPES).collect())
}

fn more_types(finding: Finding, case: &Case<'_>, group: &AsgGroup) -> Finding {
    let Some(listed) = group.listed() else {
        return finding.with_fix("Widen the ASG's instance requirements, or give it a subnet in another zone.");
    };
    if group.asg().is_some_and(|asg| asg.launch_configuration.is_some()) {
        return finding.with_fix("A launch configuration has one type. Move the ASG to a launch template to add more.");
    }
    let limit = if group.id.kind == Kind::Managed { MANAGED_TYPE_LIMIT } else { ASG_TYPE_LIMIT };
    match stand_ins(case, group, &listed) {
        None => {
            finding.with_fix(format!("Add types of the same shape; `{}` lists them.", case.group.command("suggest")))
        }
        Some(added) if added.is_empty() || listed.len() >= limit => finding.with_fix(
            "No further type of this shape can be added. Wait for capacity, or use a group of another shape or in \
             other zones.",
        ),
        Some(added) => {
            let list: TypeList = listed.iter().chain(added.iter()).take(limit).cloned().collect();
            let apply = case.group.command("apply").option("--types", list.argument());
            finding.with_fix(format!("Add types of the same shape: `{apply}`.")).with_fix_types(list)
        }
    }
}

fn drop_from_zone(finding: Finding, case: &Case<'_>, group: &AsgGroup, message: &str) -> Finding {
    let listed = group.listed().unwrap_or_default();
    let named: TypeList =
        listed.iter().filter(|it| message_words(message).any(|word| word == it.as_str())).cloned().collect();
    let rest = listed.without(&named);
    if named.is_empty() {
        finding.with_fix("List only types that every zone of the group offers.")
    } else if rest.is_empty() {
        finding
            .with_fix(format!("Swap {named} for a type that every zone offers, or {}.", change_subnets(group)))
            .with_fix_types(stand_ins(case, group, &listed).unwrap_or_default())
    } else {
        finding.with_fix(format!("Drop {named} from the list, or {}.", change_subnets(group))).with_fix_types(rest)
    }
}

fn reservation(case: &Case<'_>, group: &AsgGroup) -> String {
    let other = format!("name another {}", in_new_settings(group));
    let Some(id) = group.targeted_reservation() else {
        return "It launches only into reserved capacity. Check that its reservations are active and have room.".into();
    };
    let Some(found) = case.catalogue.reservation(id) else {
        return match case.catalogue.reservations.value() {
            Some(_) => format!("It launches only into {id}, which this account no longer has: {other}."),
            None => format!("It launches only into {id}. Check that this is active and has room, or {other}."),
        };
    };
    let lead = format!("It launches only into {found}");
    if ["scheduled", "pending", "payment-pending"].contains(&found.state.as_str()) {
        format!("{lead}, which is {}. Keep the desired size at 0 until it starts.", found.state)
    } else if !found.is_active() {
        format!("{lead}, which is {}: {other}.", found.state)
    } else if group.zones().iter().any(|zone| *zone != found.zone) {
        format!("{lead}, which is in {} alone: {}.", found.zone, change_subnets(group))
    } else {
        let (free, total) = (found.available, found.total);
        format!(
            "{lead}, which has {free} of {total} {} free. Keep the group within it, or {other}.",
            found.instance_type
        )
    }
}

fn raise_quota(case: &Case<'_>, group: &AsgGroup, cause: LaunchFailure, message: &str) -> String {
    let mut quotas = group.quotas(&group.listed().unwrap_or_default());
    let spot = cause == LaunchFailure::SpotQuota || message.contains("Spot");
    if quotas.iter().any(|quota| quota.spot == spot) {
        quotas.retain(|quota| quota.spot == spot);
    }
    let Some(&fullest) = quotas.iter().min_by_key(|quota| quota::free(**quota, case.catalogue)) else {
        return "Ask for a higher EC2 quota in Service Quotas, or free vCPUs of that family in this region.".into();
    };
    let figures =
        text::join(quotas.iter().map(|quota| format!("The {}.", quota::in_words(*quota, case.catalogue))), " ");
    let listed = group.listed().unwrap_or_default();
    let largest = hardware::described(&listed, case.catalogue).iter().map(|(_, spec)| spec.vcpus).max();
    let has_room = largest.is_some() && quota::free(fullest, case.catalogue) >= largest;
    if cause == LaunchFailure::InstanceQuota && has_room {
        return format!("{figures} That leaves room, so the limit is on instances, and only AWS Support can raise it.");
    }
    let request = (group.access.aws("service-quotas request-service-quota-increase", &group.id.region))
        .option("--service-code", "ec2")
        .option("--quota-code", fullest.code);
    let ask = if case.catalogue.used(fullest) == Some(0) { "Ask for more" } else { "Free some, or ask for more" };
    match quota::needed(group, fullest, case.catalogue) {
        Some(vcpus) => format!("{figures} {ask}: `{}`.", request.option("--desired-value", vcpus)),
        None => format!("{figures} {ask} in Service Quotas."),
    }
}

fn unsupported(case: &Case<'_>, group: &AsgGroup) -> String {
    let listed = group.listed().unwrap_or_default();
    let described = hardware::described(&listed, case.catalogue);
    if described.iter().any(|(it, spec)| hardware::conflict(group, it, spec, case.catalogue).is_some()) {
        return "See its type-conflict finding, which names the setting.".into();
    }
    format!(
        "A type does not take one of the launch settings, such as the tenancy, CPU options, boot mode or network \
         interfaces. List another type, or change the setting {}.",
        in_new_settings(group)
    )
}
