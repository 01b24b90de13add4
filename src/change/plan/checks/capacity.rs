//! Checks on where the new nodes come from: quotas, reservations, a warm pool and suspended processes.

use std::collections::BTreeSet;

use super::{CheckCode, Checks, Status};
use crate::change::plan::{Facts, Plan};
use crate::fleet::{Asg, Instance, InstanceType, Quota, Reservation};
use crate::journal::Route;
use crate::rules::quota;
use crate::text;

/// The processes that a change relies on, and what happens without each.
const PROCESSES: [(&str, &str); 3] = [
    ("Launch", "no new node will start"),
    ("Terminate", "no old node will go"),
    ("AddToLoadBalancer", "new nodes will get no traffic"),
];

pub(super) fn check(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    stranded_reservations(checks, plan, facts);
    // A clone has an ASG of its own, and `not-carried-over` speaks of the old one.
    let Some(asg) = plan.group.asg() else { return };
    if plan.route == Route::Replace {
        return;
    }
    suspended(checks, asg, &PROCESSES.map(|(process, _)| process));
    let dropped = plan.before.without(&plan.after);
    if asg.has_warm_pool && plan.route == Route::Asg && !dropped.is_empty() {
        let message = format!(
            "instances in the ASG's warm pool keep their type, so scale-outs may still give {dropped} until the pool \
             is emptied"
        );
        checks.add(CheckCode::WarmPool, Status::Warn, message);
    }
}

/// Warns of those of the `needed` processes that are suspended.
pub(super) fn suspended(checks: &mut Checks, asg: &Asg, needed: &[&str]) {
    for (process, effect) in PROCESSES {
        if needed.contains(&process) && asg.is_suspended(process) {
            let message = format!("the ASG's {process} process is suspended, so {effect} until it is resumed");
            checks.add(CheckCode::SuspendedProcesses, Status::Warn, message);
        }
    }
}

/// The nodes that run a type which the plan leaves out.
fn dropped_nodes(plan: &Plan) -> impl Iterator<Item = &Instance> {
    plan.group.unlisted(&plan.after)
}

fn stranded_reservations(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    let (group, code) = (&plan.group, CheckCode::StrandedReservation);
    if !group.distribution().buys_on_demand() || dropped_nodes(plan).next().is_none() {
        return;
    }
    let reservations = &facts.catalogue.reservations;
    if let Some(error) = reservations.error() {
        checks.add(code, Status::Unknown, format!("cannot tell whether the old types use a reservation: {error}"));
        return;
    }
    for reservation in reservations.value().into_iter().flatten().filter(|it| it.is_active()) {
        let Reservation { instance_type, zone, total, .. } = reservation;
        let is_usable = reservation.open || group.targeted_reservation() == Some(&reservation.id);
        let uses_it = |node: &Instance| group.type_of(node) == Some(instance_type) && node.zone == *zone;
        if is_usable && dropped_nodes(plan).any(uses_it) {
            let message = format!(
                "{reservation} holds {total} {instance_type} in {zone}, and is still billed once this group stops using it"
            );
            checks.add(code, Status::Warn, message);
        }
    }
}

/// Whether AWS will let `extra_nodes` launch beside the old ones.
pub(super) fn room_to_launch(checks: &mut Checks, plan: &Plan, facts: &Facts, extra_nodes: u32) {
    reservation_room(checks, plan, facts, extra_nodes);
    vcpu_quota(checks, plan, facts, extra_nodes);
}

/// Whether the quotas have room for `extra_nodes` beside the old ones, and for all the new nodes at the end.
pub(super) fn vcpu_quota(checks: &mut Checks, plan: &Plan, facts: &Facts, extra_nodes: u32) {
    let (group, catalogue, code) = (&plan.group, &*facts.catalogue, CheckCode::VcpuQuota);
    let quotas = group.quotas(&plan.after);
    // Reserved capacity counted against the quota when it was reserved.
    let is_reserved = group.targeted_reservation().is_some() || group.uses_capacity_block();
    if is_reserved || quotas.is_empty() || quotas.iter().any(|quota| !catalogue.quotas.contains_key(quota)) {
        return;
    }
    let figures = text::join(quotas.iter().map(|quota| format!("the {}", quota::in_words(*quota, catalogue))), "; ");
    let mut moments = vec![(extra_nodes, Vec::new())];
    match plan.route {
        Route::Replace => {}
        Route::Roll => moments.push((plan.nodes_replaced as u32, dropped_nodes(plan).collect())),
        _ => moments.push((plan.nodes_replaced as u32, group.asg().iter().flat_map(|asg| asg.in_service()).collect())),
    }
    let mut worst = None;
    for (nodes, gone) in moments {
        let Some(room) = room(plan, facts, &quotas, &gone) else {
            checks.add(code, Status::Warn, format!("cannot tell whether the new nodes fit: {figures}"));
            return;
        };
        let needs = format!("the change needs {}, and", text::count(nodes as usize, "new node"));
        if room.at_best < nodes {
            return checks.judge(code, Some(format!("{needs} there is room for {}: {figures}", room.at_best)));
        }
        if room.at_worst < nodes {
            worst = Some(format!("{needs} only {} of the largest type would fit: {figures}", room.at_worst));
        }
    }
    match worst {
        Some(message) => _ = checks.add(code, Status::Warn, message),
        None => checks.pass_unless_raised(code),
    }
}

/// Only a warning, since others may leave the reservation meanwhile.
fn reservation_room(checks: &mut Checks, plan: &Plan, facts: &Facts, extra_nodes: u32) {
    let Some(reservation) = plan.group.targeted_reservation().and_then(|id| facts.catalogue.reservation(id)) else {
        return;
    };
    checks.fail_if(CheckCode::ReservationFull, reservation.available < extra_nodes, || {
        let (needed, free) = (text::count(extra_nodes as usize, "new node"), reservation.available);
        format!("the change needs {needed}, but the group launches only into {reservation}, which has {free} free")
    });
}

/// How many new nodes fit, if the smallest listed types launch and if the largest do.
#[derive(Default)]
struct Room {
    at_best: u32,
    at_worst: u32,
}

/// The room once the `gone` nodes have ended. `None` where a figure is unknown.
fn room(plan: &Plan, facts: &Facts, quotas: &BTreeSet<Quota>, gone: &[&Instance]) -> Option<Room> {
    let catalogue = &*facts.catalogue;
    let zones = facts.zones();
    let mut room = Room::default();
    for &quota in quotas {
        let vcpus = |instance_type: &InstanceType| {
            if Quota::of(instance_type, quota.spot) != Some(quota) {
                return None;
            }
            Some(catalogue.specs.get(instance_type)?.vcpus.max(1))
        };
        let freed: u32 = gone.iter().filter_map(|node| vcpus(plan.group.type_of(node)?)).sum();
        let free = catalogue.quota(quota)?.saturating_add(freed).saturating_sub(catalogue.used(quota)?);
        let is_waiting = |it: &&Reservation| {
            it.is_active()
                && it.open
                && !quota.spot
                && zones.contains(&it.zone)
                && plan.after.contains(&it.instance_type)
        };
        let reservations = catalogue.reservations.value().into_iter().flatten().filter(is_waiting);
        let reserved: u32 = reservations.filter(|it| vcpus(&it.instance_type).is_some()).map(|it| it.available).sum();
        room.at_best += reserved + free / plan.after.iter().filter_map(vcpus).min()?;
        room.at_worst += reserved + free / plan.after.iter().filter_map(vcpus).max()?;
    }
    Some(room)
}
