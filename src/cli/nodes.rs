//! `nodedrift nodes`: the nodes and the pending pods, as a table or JSON.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Exit, clusters, layout, out};
use crate::fleet::{GroupName, PendingPods, ShortNames};
use crate::rules::NodeRow;
use crate::service::nodes::{ClusterNodes, NodeListing};
use crate::service::{Context, Format};
use crate::text;

const HEADINGS: [&str; 12] =
    ["STATE", "NODE", "INSTANCE", "GROUP", "TYPE", "ZONE", "PURCHASE", "AGE", "PODS", "CPU", "MEMORY", "$/HOUR"];
const LEAST_NEEDED: [&str; 6] = ["INSTANCE", "$/HOUR", "PURCHASE", "AGE", "ZONE", "PODS"];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this cluster's nodes, or this group's
    #[arg(value_name = "CLUSTER[/GROUP]")]
    of: Option<String>,
}

pub async fn run(context: &Context, args: Args) -> anyhow::Result<Exit> {
    let group = match &args.of {
        Some(typed) if typed.contains('/') => Some(typed.parse::<GroupName>()?),
        _ => None,
    };
    let cluster = group.as_ref().map(|name| &name.cluster).or(args.of.as_ref());
    let listing = NodeListing::read(context, cluster.map(String::as_str), group.as_ref()).await?;
    let failures = listing.fleet.snapshots.iter().flat_map(|snapshot| &snapshot.errors);
    let mut errors: Vec<String> = failures.map(|error| error.with_its_fix()).collect();
    errors.extend(clusters::required(context, &listing.fleet));
    match context.output {
        Format::Json => out::report(context.access.demo, &document(&listing, &errors)),
        _ => print_table(&listing, errors.is_empty()),
    }
    errors.iter().for_each(out::error);
    Ok(if errors.is_empty() { Exit::Clean } else { Exit::Trouble })
}

fn print_table(listing: &NodeListing, is_whole: bool) {
    let now = Timestamp::now();
    let mut nodes = Vec::from_iter(listing.clusters.iter().flat_map(|of| of.nodes.iter().map(move |node| (of, node))));
    nodes.sort_by_key(|(_, node)| node.state);
    let cells = nodes.iter().map(|(of, node)| cells(of, node, now));
    let mut rows: Vec<_> = std::iter::once(HEADINGS.map(str::to_owned)).chain(cells).collect();
    if layout::is_too_wide(&rows) {
        let groups = listing.fleet.snapshots.iter().flat_map(|snapshot| &snapshot.groups);
        let names = ShortNames::among(groups.map(|group| &group.id));
        for ((of, node), [_, name, _, group, ..]) in nodes.iter().zip(&mut rows[1..]) {
            let cluster = names.of_cluster(&of.cluster.id.name);
            let cluster = if listing.clusters.len() > 1 { format!("{cluster}/") } else { String::new() };
            (*name, *group) = (node.host().into(), cluster + &node.group_in_short(&names));
        }
    }
    let left_out = layout::drop_columns_to_fit(&mut rows, &LEAST_NEEDED);
    match &layout::table(&rows)[..] {
        [header, rows @ ..] if !rows.is_empty() => {
            header.iter().for_each(|line| out::line(line.concat().trim_end()));
            for ((_, node), lines) in nodes.iter().zip(rows) {
                for [state, rest @ ..] in lines {
                    out::marked(node.state.tone(), state, rest.concat().trim_end());
                }
            }
        }
        _ if is_whole => out::line("No nodes."),
        _ => {}
    }
    let mut remarks = clusters::unread(&listing.fleet);
    if nodes.iter().any(|(_, node)| node.unrequested) {
        remarks.insert(0, "* A type that the node's group does not request.".into());
    }
    remarks.extend(left_out);
    for ClusterNodes { cluster, pending, .. } in &listing.clusters {
        let name = &cluster.id.name;
        if let (None, Some(failure)) = (cluster.failure(), cluster.pods.failure()) {
            remarks.push(format!("The pods of {name} were not read: {}", failure.message));
        }
        for pods in pending {
            let age = pods.since.map(|since| format!(" for {}", text::age(since, now))).unwrap_or_default();
            let count = text::count(pods.count, "pod");
            out::line("");
            out::line(format_args!("Pending in {name}{age}: {count} of {}", pods.workload));
            out::paragraph("  ", &pods.reason);
            out::paragraph("  ", &pods.prospects());
        }
    }
    if !remarks.is_empty() {
        out::line("");
        remarks.iter().for_each(|remark| out::paragraph("", remark));
    }
}

fn cells(of: &ClusterNodes, row: &NodeRow, now: Timestamp) -> [String; 12] {
    let mark = if row.unrequested { "*" } else { "" };
    let percent = |which: usize| row.percent_requested().map(|both| format!("{}%", both[which]));
    [
        Some(row.state_in_words()),
        row.node.as_ref().map(|node| node.name.clone()),
        row.instance.as_ref().map(ToString::to_string),
        Some(format!("{}/{}", of.cluster.id.name, row.group_in_words())),
        row.instance_type.as_ref().map(|instance_type| format!("{instance_type}{mark}")),
        row.zone.as_ref().map(ToString::to_string),
        row.purchase().map(|purchase| purchase.to_string()),
        row.created.map(|at| text::age(at, now)),
        row.pods.as_ref().map(|on| on.pods.len().to_string()),
        percent(0),
        percent(1),
        row.hourly(&of.prices).map(|price| format!("{price:.4}")),
    ]
    .map(|cell| cell.unwrap_or_else(|| "-".into()))
}

/// Fields may be added under the same schema number, but none removed or changed.
fn document(listing: &NodeListing, errors: &[String]) -> Value {
    let all = || listing.clusters.iter();
    json!({
        "schema": 1,
        "errors": Value::from_iter(errors.iter().map(|message| json!({ "message": message }))),
        "clusters": Value::from_iter(all().map(|of| clusters::json(&of.cluster))),
        "nodes": Value::from_iter(all().flat_map(|of| of.nodes.iter().map(move |row| node_json(of, row)))),
        "pending": Value::from_iter(all().flat_map(|of| of.pending.iter().map(move |pods| pending_json(of, pods)))),
    })
}

fn node_json(of: &ClusterNodes, row: &NodeRow) -> Value {
    let (cluster, node, group) = (&of.cluster.id, row.node.as_ref(), row.group.as_ref());
    json!({
        "account": cluster.account, "region": cluster.region, "cluster": cluster.name,
        "name": node.map(|node| &node.name), "instance": row.instance,
        "group": group.map(|group| &group.id.name), "kind": group.map(|group| group.id.kind),
        "type": row.instance_type, "unrequested": row.unrequested, "zone": row.zone,
        "purchase": row.spot.map(|spot| if spot { "spot" } else { "on-demand" }),
        "state": row.state, "lifecycle": row.lifecycle.as_ref().map(ToString::to_string), "created": row.created,
        "version": node.map(|node| &node.version), "conditions": node.map(|node| &node.conditions),
        "pods": row.pods.as_ref().map(|on| on.pods.len()), "max_pods": node.map(|node| node.max_pods),
        "requested": row.pods.as_ref().map(|on| on.requested), "allocatable": node.map(|node| node.allocatable),
        "hourly_usd": row.hourly(&of.prices),
    })
}

fn pending_json(of: &ClusterNodes, pods: &PendingPods) -> Value {
    let cluster = &of.cluster.id;
    let groups = pods.takers.iter().map(|it| json!({ "name": it.group.within_cluster(), "at_maximum": it.at_maximum }));
    json!({
        "account": cluster.account, "region": cluster.region, "cluster": cluster.name,
        "workload": pods.workload, "pods": pods.count, "since": pods.since, "reason": pods.reason,
        "requests": pods.requests, "groups": Value::from_iter(groups),
    })
}
