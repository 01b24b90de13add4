//! The report as gauges, in the text format that node_exporter's textfile collector reads.

use std::collections::BTreeMap;

use super::Report;
use crate::cli::out;
use crate::fleet::{GroupId, Snapshot};
use crate::text;

/// Each gauge's name, less `nodedrift_`, and its help.
const GAUGES: [(&str, &str); 11] = [
    ("last_check_timestamp_seconds", "When this report was made."),
    ("errors", "Listings, files and flags that could not be read."),
    ("place_readable", "Whether the groups of a profile and region could all be listed."),
    ("cluster_readable", "Whether the Kubernetes API of a cluster could be read."),
    ("verdict", "1 for the verdict of each group."),
    ("finding", "Findings of a group, by code."),
    ("skipped", "1 for each finding that could not be looked for in a group."),
    ("nodes", "Instances in service, by type."),
    ("desired_capacity", "Desired nodes, or capacity units in a weighted group."),
    ("in_service_capacity", "What is in service, in the unit of the desired capacity."),
    ("ready_nodes", "Instances in service that are Ready nodes."),
];

/// For each gauge, its values by their labels. Samples with the same labels add up, as the format allows no duplicate.
#[derive(Default)]
struct Samples(BTreeMap<&'static str, BTreeMap<String, i64>>);

impl Samples {
    fn add(&mut self, gauge: &'static str, labels: &[(&str, &str)], value: i64) {
        let quoted = |value: &str| text::clean(value).replace('\\', "\\\\").replace('"', "\\\"");
        let labels = text::join(labels.iter().map(|(name, value)| format!("{name}=\"{}\"", quoted(value))), ",");
        *self.0.entry(gauge).or_default().entry(labels).or_default() += value;
    }

    fn add_for(&mut self, id: &GroupId, gauge: &'static str, labels: &[(&str, &str)], value: i64) {
        let kind = id.kind.to_string();
        let group = [
            ("account", &*id.account),
            ("region", &id.region),
            ("cluster", &id.cluster),
            ("group", &id.name),
            ("kind", &kind),
        ];
        self.add(gauge, &[&group, labels].concat(), value);
    }
}

pub fn print(report: &Report) {
    let mut samples = Samples::default();
    samples.add("last_check_timestamp_seconds", &[], report.at.as_second());
    samples.add("errors", &[], report.problems.len() as i64);
    for snapshot in &report.fleet.snapshots {
        samples.add("place_readable", &place(snapshot), snapshot.is_fully_listed().into());
    }
    for cluster in report.fleet.clusters() {
        let id = &cluster.id;
        let labels = [("account", &*id.account), ("region", &id.region), ("cluster", &id.name)];
        samples.add("cluster_readable", &labels, cluster.failure().is_none().into());
    }
    for row in &report.fleet.rows {
        let (group, id) = (&row.group, &row.group.id);
        samples.add_for(id, "verdict", &[("verdict", row.verdict.as_str())], 1);
        for finding in &row.findings {
            let accepted = if finding.is_accepted() { "true" } else { "false" };
            let labels =
                [("code", finding.code.as_str()), ("severity", finding.severity.as_str()), ("accepted", accepted)];
            samples.add_for(id, "finding", &labels, 1);
        }
        for skipped in &row.skipped {
            samples.add_for(id, "skipped", &[("code", skipped.code.as_str())], 1);
        }
        for (instance_type, count) in group.running().unwrap_or_default() {
            samples.add_for(id, "nodes", &[("instance_type", instance_type.as_str())], count as i64);
        }
        if let Some(ready) = group.ready() {
            samples.add_for(id, "ready_nodes", &[], ready as i64);
        }
        if let Some(capacity) = group.capacity {
            samples.add_for(id, "desired_capacity", &[], capacity.sizes.desired.into());
            samples.add_for(id, "in_service_capacity", &[], capacity.in_service.into());
        }
    }
    let mut document = String::from(if report.access.demo { "# Simulated: this is the demo.\n" } else { "" });
    for (gauge, help) in GAUGES {
        document += &format!("# HELP nodedrift_{gauge} {help}\n# TYPE nodedrift_{gauge} gauge\n");
        for (labels, value) in samples.0.remove(gauge).unwrap_or_default() {
            let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
            document += &format!("nodedrift_{gauge}{labels} {value}\n");
        }
    }
    // Not through `out::line`, which would change a label's value with the locale.
    out::raw(document.as_bytes());
}

fn place(snapshot: &Snapshot) -> [(&str, &str); 3] {
    let account = snapshot.identity.as_ref().map_or("", |identity| &identity.account);
    [("profile", snapshot.profile.as_deref().unwrap_or_default()), ("account", account), ("region", &snapshot.region)]
}
