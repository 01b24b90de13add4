//! From a node's name or an instance's id to the instance and its group.

use std::sync::Arc;

use anyhow::{Context as _, anyhow, bail};
use jiff::Timestamp;

use super::{Context, connect_to};
use crate::aws::Aws;
use crate::fleet::{Group, InstanceId, Snapshot};
use crate::inventory::{KubernetesMode, PodsOf, read_asg_group, read_with_clusters};
use crate::rules::{self, NodeRow};
use crate::text;

/// Reads the node's group afresh. A name may leave out its domain.
pub async fn locate_node(context: &Context, typed: &str) -> anyhow::Result<(Aws, Group, InstanceId)> {
    let typed = typed.trim();
    let read = |mode| {
        let (connector, targets) = (context.connector.clone(), context.targets.clone());
        read_with_clusters(connector, targets, context.poll_options(), mode, PodsOf::None, |_| {})
    };
    // An instance's id is unique, and AWS alone knows its group.
    let is_id = typed.starts_with("i-") && !typed.contains('.');
    let mut snapshots = read(if is_id { KubernetesMode::Off } else { KubernetesMode::Auto }).await;
    // Tags may give a pool the wrong kind, so its cluster is asked too.
    let is_in_asg = |row: &NodeRow| row.group.as_ref().is_some_and(|group| group.pool().is_none());
    if is_id && !rows(&snapshots).iter().any(|row| is_named(row, typed) && is_in_asg(row)) {
        snapshots = read(KubernetesMode::Auto).await;
    }
    let all = rows(&snapshots);
    let mut found: Vec<&NodeRow> = all.iter().filter(|row| is_named(row, typed)).collect();
    // Two profiles may lead to one account, and one context to several clusters' names.
    found.sort_by_key(|row| (row.key(), row.group.is_none()));
    found.dedup_by_key(|row| row.key().to_owned());
    let row = match found[..] {
        [] => bail!(not_found(typed, &all, &snapshots)),
        [row] => row,
        _ => bail!("{typed} is ambiguous: give one of {}", text::join(found.iter().map(|row| row.key()), " or ")),
    };
    // Names come from private addresses, which other accounts and regions use too.
    if !is_id && snapshots.len() > 1 && !snapshots.iter().all(|snapshot| snapshot.is_fully_listed()) {
        bail!("{typed} may also be in an account or region that cannot be read: give its instance, {}", row.key());
    }
    let (Some(known), Some(instance)) = (&row.group, &row.instance) else {
        bail!("{typed} is in no managed group, Auto Scaling group or pool, so nodedrift does not change it");
    };
    let aws = connect_to(context, &known.id).await?;
    if known.id.kind.is_pool() {
        // The plan reads it again, and says why if it cannot.
        return Ok((aws, Group::clone(known), instance.clone()));
    }
    let group = read_asg_group(&aws, &known.id).await.map_err(|error| anyhow!(error.with_its_fix()))?;
    let mut group = group.with_context(|| format!("{} no longer exists", known.id))?;
    group.name = known.name.clone();
    Ok((aws, group.into(), instance.clone()))
}

fn rows(snapshots: &[Arc<Snapshot>]) -> Vec<NodeRow> {
    let now = Timestamp::now();
    let mut rows = Vec::new();
    for snapshot in snapshots {
        rows.extend(snapshot.groups.iter().flat_map(|group| rules::nodes_of_group(group, None, now)));
        rows.extend(snapshot.kubernetes.iter().flat_map(|cluster| rules::ungrouped_nodes(cluster, now)));
    }
    rows
}

fn is_named(row: &NodeRow, typed: &str) -> bool {
    row.key() == typed || row.name() == typed || row.name().split('.').next() == Some(typed)
}

fn not_found(typed: &str, all: &[NodeRow], snapshots: &[Arc<Snapshot>]) -> String {
    let typed = text::clean(typed);
    let mut unread = Vec::new();
    for snapshot in snapshots {
        unread.extend(snapshot.errors.iter().map(|error| error.with_its_fix()));
        let failures = snapshot.kubernetes.iter().filter_map(|it| Some((&it.id.name, it.failure()?)));
        unread.extend(failures.map(|(cluster, failure)| format!("the nodes of {cluster}: {}", failure.message)));
    }
    if !unread.is_empty() {
        return format!("no node or instance {typed} was found, but not all could be read: {}", unread.join("; "));
    }
    // The first few characters are those of every node.
    let names = all.iter().filter(|_| typed.len() >= 8).flat_map(|row| [row.name(), row.key()]);
    let hint = text::did_you_mean(&typed, names);
    format!("there is no node or instance {typed}; `nodedrift nodes` lists them.{hint}")
}
