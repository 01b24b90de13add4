//! `nodedrift doctor`: what works from here, and how to fix what does not. It writes nothing to AWS or Kubernetes.

use std::path::Path;

use futures::future::join_all;
use serde::Serialize;

use super::{Exit, out};
use crate::aws::{Aws, Target};
use crate::fleet::{AwsError, Verdict};
use crate::inventory::{KubernetesMode, connect_to_cluster};
use crate::service::{self, Context, Format};
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Untried,
    /// Something is lost, but the exit code stays 0.
    Note,
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Probe {
    name: String,
    status: Status,
    message: String,
    fix: Option<String>,
}

#[derive(Serialize)]
struct Section {
    place: String,
    checks: Vec<Probe>,
}

impl Probe {
    fn new(name: impl Into<String>, status: Status, message: impl Into<String>) -> Self {
        Self { name: name.into(), status, message: message.into(), fix: None }
    }

    fn of_error(name: &str, status: Status, error: &AwsError) -> Self {
        let fix = error
            .fix
            .clone()
            .unwrap_or_else(|| "Check the route to AWS, HTTPS_PROXY and AWS_CA_BUNDLE, then try again.".into());
        let message = if name == error.action.as_str() { error.without_its_action() } else { error.to_string() };
        Self { fix: Some(fix), ..Self::new(name, status, message) }
    }
}

pub async fn run(context: &Context) -> Exit {
    let mut sections =
        join_all(service::connect_all(context).await.into_iter().map(|client| examine(context, client))).await;
    let journal = if context.access.demo {
        Probe::new("journal", Status::Note, "the demo keeps none between commands")
    } else {
        state_directory(&context.dirs.state)
    };
    sections.push(Section { place: "this machine".into(), checks: vec![journal] });
    match context.output {
        Format::Json => out::report(context.access.demo, &serde_json::json!({ "schema": 1, "places": sections })),
        _ => sections.iter().for_each(print),
    }
    match sections.iter().flat_map(|section| &section.checks).map(|probe| probe.status).max() {
        Some(Status::Fail) => Exit::Trouble,
        Some(Status::Warn) => Exit::Found,
        _ => Exit::Clean,
    }
}

async fn examine(context: &Context, client: Result<Aws, (Target, AwsError)>) -> Section {
    let aws = match client {
        Ok(aws) => aws,
        Err((target, error)) => {
            let place = context.connector.profile_name(&target).unwrap_or_else(|| "AWS".into());
            return Section { place, checks: vec![Probe::of_error("profile and region", Status::Fail, &error)] };
        }
    };
    let mut checks = vec![Probe::new("region", Status::Ok, aws.region())];
    match aws.identity().await {
        Ok(identity) => checks.push(Probe::new("credentials", Status::Ok, identity.arn)),
        Err(error) => {
            checks.push(Probe::of_error("credentials", Status::Fail, &error));
            if error.affects_every_call() {
                return Section { place: aws.label(), checks };
            }
        }
    }
    let mut clusters = aws.cluster_names().await.unwrap_or_else(|_| context.clusters.clone());
    clusters.retain(|cluster| context.clusters.is_empty() || context.clusters.contains(cluster));
    let reached = if context.kubernetes == KubernetesMode::Off { &[] } else { &clusters[..] };
    let (reads, apis) = tokio::join!(
        aws.try_reads(clusters.first().map(String::as_str)),
        join_all(reached.iter().map(|cluster| kubernetes(&aws, cluster))),
    );
    checks.extend(reads.into_iter().map(|(read, tried)| match (tried, read.optional_for) {
        (None, _) => Probe::new(read.action.as_str(), Status::Untried, "there is no cluster to try it on"),
        (Some(Ok(())), _) => Probe::new(read.action.as_str(), Status::Ok, ""),
        (Some(Err(error)), None) => Probe::of_error(read.action.as_str(), Status::Fail, &error),
        (Some(Err(error)), Some(purpose)) => {
            let status = if read.is_extra { Status::Note } else { Status::Warn };
            let probe = Probe::of_error(read.action.as_str(), status, &error);
            Probe { message: format!("needed for {purpose}; {}", probe.message), ..probe }
        }
    }));
    checks.extend(apis);
    Section { place: aws.label(), checks }
}

async fn kubernetes(aws: &Aws, cluster: &str) -> Probe {
    let name = format!("Kubernetes API of {cluster}");
    let losses = async {
        let kube = connect_to_cluster(aws, cluster).await?;
        let (draining, watching, pools) = tokio::join!(kube.probe(), kube.probe_live(), kube.probe_pools());
        draining.map(|losses| (losses, [watching, pools].concat()))
    };
    match losses.await {
        Ok((draining, watching)) if !draining.is_empty() => {
            Probe::new(name, Status::Warn, [draining, watching].concat().join(" "))
        }
        Ok((_, watching)) if !watching.is_empty() => Probe::new(name, Status::Note, watching.join(" ")),
        Ok(_) => Probe::new(name, Status::Ok, ""),
        Err(error) => Probe {
            fix: error.fix,
            ..Probe::new(name, Status::Warn, format!("needed for draining and for seeing nodes; {}", error.message))
        },
    }
}

/// Asks the system about the nearest folder that exists, so that nothing has to be created.
fn state_directory(state: &Path) -> Probe {
    let nearest = state.ancestors().find(|folder| folder.exists()).unwrap_or(state);
    let writable = nearest.is_dir() && rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK).is_ok();
    let has_room = rustix::fs::statvfs(nearest).is_ok_and(|disk| disk.f_bavail > 0);
    if writable && has_room {
        return Probe::new("journal", Status::Ok, state.display().to_string());
    }
    let message = format!("{} cannot be written, so every change will be refused", state.display());
    let fix = "Free space or fix its permissions, or point XDG_STATE_HOME at a folder of yours.";
    Probe { fix: Some(fix.into()), ..Probe::new("journal", Status::Warn, message) }
}

fn print(section: &Section) {
    out::line(&section.place);
    let mut last_fix = None;
    for probe in &section.checks {
        let (verdict, word) = match probe.status {
            Status::Ok => (Verdict::Ok, "ok"),
            Status::Untried => (Verdict::Unknown, "untried"),
            Status::Note => (Verdict::Warn, "note"),
            Status::Warn => (Verdict::Drift, "warn"),
            Status::Fail => (Verdict::Failing, "fail"),
        };
        let words = [probe.name.as_str(), &probe.message];
        let words = text::join(words.iter().filter(|it| !it.is_empty()), ": ");
        out::marked_paragraph(verdict, &format!("  {word:<9}"), &words);
        if let Some(fix) = &probe.fix
            && last_fix.replace(fix) != Some(fix)
        {
            out::paragraph("           ", &format!("fix: {fix}"));
        }
    }
}
