//! `nodedrift check`: one read of everything, as a table, JSON, Markdown or gauges.

mod json;
mod markdown;
mod problems;
mod progress;
mod prometheus;
mod table;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Exit, clusters};
use crate::command::Access;
use crate::fleet::{AwsError, Code, Group, GroupId, GroupName, Severity, Snapshot, Verdict};
use crate::inventory::KubernetesMode;
use crate::rules::{Row, cause};
use crate::service::{Assessment, Context, Format};
use crate::text;

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    /// The least severity that makes the exit code 1
    #[arg(long, value_name = "SEVERITY", default_value = "drift", ignore_case = true)]
    fail_on: Threshold,
    /// Leave out the groups that are ok, and be short enough for a chat message
    #[arg(long)]
    problems: bool,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Threshold {
    Warn,
    #[default]
    Drift,
    Failing,
}

/// Something that makes the report less than whole.
struct Problem {
    message: String,
    /// Where AWS is the cause: the place, and its error.
    aws: Option<(Arc<Snapshot>, AwsError)>,
}

struct Report {
    /// Its rows are worst first, and its unfinished changes those of the groups in view.
    fleet: Assessment,
    problems: Vec<Problem>,
    about_clusters: Vec<String>,
    access: Access,
    at: Timestamp,
}

pub async fn run(context: &Context, args: Args) -> anyhow::Result<Exit> {
    if args.problems && context.output == Format::Prometheus {
        anyhow::bail!("--problems would make a healthy group's gauges vanish; leave it out with -o prometheus");
    }
    let mut report = Report::read(context).await?;
    if args.problems && context.output == Format::Json {
        report.fleet.rows.retain(|row| row.verdict != Verdict::Ok);
    }
    match context.output {
        Format::Table | Format::Markdown if args.problems => problems::print(&report, context.output),
        Format::Prometheus => prometheus::print(&report),
        Format::Table => table::print(&report),
        Format::Json => json::print(&report),
        Format::Markdown => markdown::print(&report),
    }
    report.problems.iter().for_each(|problem| super::out::error(&problem.message));
    Ok(report.exit(args.fail_on, context.kubernetes))
}

impl Report {
    async fn read(context: &Context) -> anyhow::Result<Self> {
        let progress = progress::Progress::start();
        let mut fleet = Assessment::read(context, move |snapshots| progress.show(snapshots)).await?;
        fleet.rows.sort_by(|a, b| (Reverse(a.verdict), &a.group.id).cmp(&(Reverse(b.verdict), &b.group.id)));
        fleet.unfinished.retain(|entry| fleet.rows.iter().any(|row| entry.concerns(&row.group.id)));
        let mut problems = Vec::new();
        for snapshot in &fleet.snapshots {
            let place = if fleet.snapshots.len() > 1 { format!("{}: ", snapshot.label()) } else { String::new() };
            problems.extend(snapshot.errors.iter().map(|error| Problem {
                message: format!("{place}{}", error.with_its_fix()),
                aws: Some((snapshot.clone(), error.clone())),
            }));
        }
        let mistakes = fleet.file_errors.iter().chain(&fleet.flag_errors);
        problems.extend(mistakes.map(|message| Problem { message: message.clone(), aws: None }));
        problems.extend(clusters::required(context, &fleet).map(|message| Problem { message, aws: None }));
        let about_clusters = clusters::remarks(context, &fleet);
        Ok(Self { fleet, problems, about_clusters, access: context.access.clone(), at: Timestamp::now() })
    }

    fn exit(&self, threshold: Threshold, kubernetes: KubernetesMode) -> Exit {
        let least = match threshold {
            Threshold::Warn => Severity::Warn,
            Threshold::Drift => Severity::Drift,
            Threshold::Failing => Severity::Failing,
        };
        // A cluster that is out of reach fails only `require`, and so does a pool in it.
        let counted = self.fleet.rows.iter().filter(|row| !row.is_unseen() || kubernetes == KubernetesMode::Require);
        let mut severities = counted.flat_map(|row| &row.findings).map(|finding| finding.counted_severity());
        let unread = severities.clone().any(|it| it == Severity::Unknown)
            || self.fleet.rows.iter().any(|row| row.verdict == Verdict::Pending);
        if unread || !self.problems.is_empty() {
            Exit::Trouble
        } else if severities.any(|severity| severity >= least) {
            Exit::Found
        } else {
            Exit::Clean
        }
    }

    /// `1 failing, 2 drift, 9 ok in ops · 123456789012 · us-east-1`.
    fn summary(&self) -> String {
        let counts = Verdict::WORST_FIRST
            .map(|verdict| (self.fleet.rows.iter().filter(|row| row.verdict == verdict).count(), verdict));
        let counts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, verdict)| format!("{count} {}", verdict.as_str()));
        let whole = self.fleet.snapshots.iter().all(|snapshot| snapshot.errors.is_empty());
        let found = match (self.fleet.rows.is_empty(), whole) {
            (true, true) => "No node groups".to_owned(),
            (true, false) => "Could not read the node groups".to_owned(),
            (false, true) => text::join(counts, ", "),
            (false, false) => format!("{}, and perhaps more that could not be read,", text::join(counts, ", ")),
        };
        let places =
            text::join(self.fleet.snapshots.iter().map(|it| it.label()).filter(|label| !label.is_empty()), "; ");
        let places = if places.is_empty() { places } else { format!(" in {places}") };
        let accepted = self.fleet.rows.iter().flat_map(|row| &row.findings).filter(|it| it.is_accepted()).count();
        let accepted =
            if accepted > 0 { format!(", with {} accepted", text::count(accepted, "finding")) } else { String::new() };
        format!("{found}{places}{accepted}{}", if self.access.demo { " (simulated)" } else { "" })
    }

    /// `CLUSTER/GROUP`, with its place when the report spans several.
    fn name(&self, group: &Group) -> String {
        self.with_place(&group.name, &group.id)
    }

    fn with_place(&self, name: &GroupName, id: &GroupId) -> String {
        if self.fleet.snapshots.len() > 1 { format!("{name} ({} {})", id.account, id.region) } else { name.to_string() }
    }

    /// A group's row: its state, name, nodes, requested list, running types and cause.
    fn cells(&self, row: &Row) -> [String; 6] {
        let (state, group) = (row.verdict.as_str().to_owned(), &row.group);
        [state, self.name(group), nodes(group), group.requested.to_string(), group.running_in_words(), cause(row)]
    }

    /// What there is to say besides the groups and the errors, a sentence each.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let unfinished = self.fleet.unfinished.iter().map(|entry| {
            let (what, who) = (format!("{} of {}", entry.route(), entry.intent.group), entry.who());
            let resume = entry.command("resume", &self.access);
            format!("Unfinished: {what} by {who} ({}). Run {resume} or abort it.", entry.intent.summary())
        });
        let skipped = self.skipped().into_iter().filter_map(|(code, (_, mut groups))| {
            // An unread cluster has a sentence of its own.
            groups.retain(|group| !(Code::OF_NODES.contains(&code) && group.kubernetes.failure().is_some()));
            let first = self.fleet.rows.iter().find(|row| groups.first().is_some_and(|it| it.id == row.group.id))?;
            let reason = &first.skipped.iter().find(|skipped| skipped.code == code)?.reason;
            Some(format!("Skipped {code} for {}: {reason}", text::count(groups.len(), "group")))
        });
        (unfinished.chain(self.about_clusters.iter().cloned()).chain(skipped))
            .chain(self.fleet.unmatched.iter().map(|declaration| format!("No live group: {declaration}")))
            .chain(self.fleet.not_read.iter().map(|notice| format!("Not read: {notice}")))
    }

    /// For each finding that was skipped: one reason, and the groups concerned.
    fn skipped(&self) -> BTreeMap<Code, (&str, Vec<&Group>)> {
        let mut by_code: BTreeMap<_, (&str, Vec<&Group>)> = BTreeMap::new();
        for (row, skipped) in
            self.fleet.rows.iter().flat_map(|row| row.skipped.iter().map(move |skipped| (row, skipped)))
        {
            by_code.entry(skipped.code).or_insert((&skipped.reason, Vec::new())).1.push(&row.group);
        }
        by_code
    }
}

fn nodes(group: &Group) -> String {
    group.size_in_words().unwrap_or_else(|| "-".to_owned())
}
