//! `nodedrift declared`: what files ask for, without AWS.

use std::path::PathBuf;

use anyhow::ensure;
use serde::Serialize;

use super::{Exit, layout, out};
use crate::declared::{Authority, Declaration, Declarations, Environment, FileError, Sources};
use crate::fleet::{Code, Finding, Kind, Requirement, TypeList, Verdict};
use crate::service::{Context, Format};
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files or directory trees; without any, those of --declared or the configuration
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    errors: Vec<Remark<'a>>,
    skipped: Vec<Remark<'a>>,
    passed_over: usize,
    groups: Vec<GroupJson<'a>>,
}

#[derive(Serialize)]
struct Remark<'a> {
    message: String,
    #[serde(flatten)]
    parts: &'a FileError,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    account: Option<&'a str>,
    region: Option<&'a str>,
    cluster: Option<&'a str>,
    name: &'a str,
    live_name: Option<String>,
    kind: Kind,
    declared: Option<&'a TypeList>,
    requirements: Option<Vec<&'a Requirement>>,
    declared_in: String,
    read_from: Authority,
    address: Option<&'a str>,
    environment: &'a Environment,
    explanation: Option<&'a str>,
    findings: &'a [Finding],
}

pub fn run(context: &Context, args: Args) -> anyhow::Result<Exit> {
    let configured = context.sources_for(&context.targets);
    let paths = if args.paths.is_empty() { configured.paths.clone() } else { args.paths };
    ensure!(!paths.is_empty(), "name a file or a directory, as in `nodedrift declared .`");
    let loaded = Declarations::load(&Sources { paths, expects: Vec::new(), pins: None, ..configured });
    let in_view = |it: &&Declaration| {
        context.clusters.is_empty() || it.place.cluster.as_ref().is_none_or(|name| context.clusters.contains(name))
    };
    let groups: Vec<&Declaration> = loaded.all().iter().filter(|it| it.holds_nodes).filter(in_view).collect();
    match context.output {
        Format::Json => out::report(context.access.demo, &document(&loaded, &groups)),
        _ => print(&loaded, &groups),
    }
    loaded.errors().iter().for_each(out::error);
    Ok(match loaded.errors() {
        [] if groups.iter().any(|group| has_mistake(group)) => Exit::Found,
        [] => Exit::Clean,
        _ => Exit::Trouble,
    })
}

fn has_mistake(group: &Declaration) -> bool {
    group.findings.iter().any(|finding| matches!(finding.code, Code::IgnoredKey | Code::InvalidDeclaration))
}

fn document<'a>(loaded: &'a Declarations, groups: &[&'a Declaration]) -> Document<'a> {
    let remarks = |all: &'a [FileError]| all.iter().map(|parts| Remark { message: parts.to_string(), parts }).collect();
    let entry = |group: &&'a Declaration| GroupJson {
        account: group.place.account.as_deref(),
        region: group.place.region.as_deref(),
        cluster: group.place.cluster.as_deref(),
        name: &group.name,
        live_name: group.live_name(),
        kind: group.kind,
        declared: group.types.as_ref(),
        requirements: group.pool.as_ref().map(|pool| pool.entries.iter().map(|entry| &entry.requirement).collect()),
        declared_in: group.at.to_string(),
        read_from: group.authority,
        address: group.address.as_deref(),
        environment: &group.environment,
        explanation: group.explanation.as_deref(),
        findings: &group.findings,
    };
    Document {
        schema: 1,
        errors: remarks(loaded.errors()),
        skipped: remarks(loaded.notices()),
        passed_over: loaded.passed_over(),
        groups: groups.iter().map(entry).collect(),
    }
}

fn print(loaded: &Declarations, groups: &[&Declaration]) {
    let has_environments = groups.iter().any(|group| group.environment.name.is_some());
    let header = ["GROUP", "KIND", "DECLARED", "WHERE", "ENVIRONMENT"].map(str::to_owned);
    let cells = groups.iter().map(|group| {
        let types = group.in_words().unwrap_or_else(|| "unresolved".into());
        let types = match &group.rests_on {
            Some(default) => format!("{types} ({default})"),
            None if group.is_default() => format!("{types} (default)"),
            None => types,
        };
        let environment = group.environment.name.clone().unwrap_or_default();
        [group.title(), group.kind.to_string(), types, group.at.to_string(), environment]
    });
    if !groups.is_empty() {
        for row in layout::columns(&[header].into_iter().chain(cells).collect::<Vec<_>>()) {
            out::line(row[..if has_environments { 5 } else { 4 }].concat().trim_end());
        }
        out::line("");
    }
    for group in groups.iter().filter(|group| !group.findings.is_empty() || group.caveat().is_some()) {
        out::marked(if has_mistake(group) { Verdict::Warn } else { Verdict::Unknown }, group.title(), "");
        for finding in &group.findings {
            out::paragraph("  ", &format!("{} {}: {}", finding.severity.as_str(), finding.code, finding.message));
            finding.fix.iter().for_each(|fix| out::paragraph("    ", &format!("fix: {fix}")));
        }
        group.caveat().iter().for_each(|caveat| out::paragraph("  ", &format!("note: {caveat}")));
        out::line("");
    }
    loaded.notices().iter().for_each(|notice| out::paragraph("", &format!("Not read: {notice}")));
    let counts = [
        (groups.iter().filter(|group| has_mistake(group)).count(), "with a mistake"),
        (groups.iter().filter(|group| group.in_words().is_none()).count(), "unresolved"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
    let passed_over = match loaded.passed_over() {
        0 => String::new(),
        count => format!(" Passed over {}.", text::count(count, "unrelated file")),
    };
    out::line(format_args!(
        "{} declared{}.{passed_over}",
        text::count(groups.len(), "group"),
        counts.collect::<String>()
    ));
}
