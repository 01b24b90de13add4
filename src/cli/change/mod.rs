//! `plan`, `apply`, `roll`, `scale`, `node`, `undo`, `resume`, `abort` and `history`.

mod args;
mod follow;
mod history;
mod json;
mod managing;
mod output;
mod queue;

use std::path::Path;

use anyhow::{Context as _, bail};

pub use args::Command;
use args::{Edit, Running};
use output::Output;

use super::Exit;
use crate::aws::Aws;
use crate::change::{self, CannotUndo, Direction, Executor, Job, Outcome, Plan, Request};
use crate::fleet::Group;
use crate::journal::Need;
use crate::service::{self, Context, changes, planning, queues};

const DEMO_FORGETS: &str =
    "the demo keeps no changes between commands. Its dashboard does while it is open: `nodedrift --demo`";

pub async fn run(context: &Context, command: Command) -> anyhow::Result<Exit> {
    if let Command::History { id } = &command {
        return history::run(context, id.as_deref());
    }
    let mut output = Output::new(context, command.saves_patch());
    let result = dispatch(context, command, &mut output).await;
    output.finish(result.as_ref().err());
    result
}

async fn dispatch(context: &Context, command: Command, output: &mut Output) -> anyhow::Result<Exit> {
    if context.access.demo && matches!(command, Command::Undo { .. } | Command::Resume { .. } | Command::Abort { .. }) {
        bail!(DEMO_FORGETS);
    }
    if let Command::Plan(edit) | Command::Apply { edit, .. } = &command
        && edit.groups.iter().any(|name| name.is_pattern())
    {
        output.note("A pattern leaves Karpenter and Auto Mode pools out. Name a pool to change it.");
    }
    match command {
        Command::Plan(edit) => {
            if let Some(plans) = queue::read_plans(context, &edit).await? {
                return queue::plan(&plans, edit.source.patch.as_deref(), output);
            }
            let (_, plan) = plan_edit(context, &edit, output).await?;
            if plan.is_blocked()
                && let Some(refusal) = Outcome::without_running(&plan)
            {
                return Ok(output.outcome(&refusal));
            }
            output.write_patch(edit.source.patch.as_deref())?;
            Ok(Exit::Clean)
        }
        Command::Apply { edit, retire, running } => {
            if let Some(plans) = queue::read_plans(context, &edit).await? {
                let options =
                    queue::Options { running: &running, needs: &retire.needs(), patch: edit.source.patch.as_deref() };
                return queue::apply(context, plans, options, output).await;
            }
            let (executor, plan) = plan_edit(context, &edit, output).await?;
            apply(executor, plan, &running, retire.needs(), edit.source.patch.as_deref(), output).await
        }
        Command::Roll { group, running } => {
            let (aws, group) = service::locate(context, &group).await?;
            let (executor, plan) = show_plan(context, aws, group, &Request::roll(), output).await;
            apply(executor, plan, &running, Vec::new(), None, output).await
        }
        Command::Scale(args) => managing::scale(context, args, output).await,
        Command::Node(command) => managing::node(context, command, output).await,
        Command::Undo { id, name, ignore, image, source, retire, running } => {
            let history = context.journal().read();
            let entry = changes::find(&history, &id)?;
            let (target, mut request) = match change::undo(entry) {
                Err(why @ CannotUndo::Unfinished(_)) => {
                    bail!("{why}; `{}` takes it back", entry.command("abort", &context.access))
                }
                reversed => reversed?,
            };
            request.name = name.or(request.name);
            request.newest_ami = image.newest_ami;
            request.ignored = ignore.codes();
            let aws = changes::connect_for(context, entry, "undo").await?;
            let group = changes::read_group(&aws, entry, &target).await?;
            let group = group.with_context(|| format!("{target} no longer exists"))?;
            let (executor, plan) = show_plan(context, aws, group, &request, output).await;
            apply(executor, plan, &running, retire.needs(), source.patch.as_deref(), output).await
        }
        Command::Resume { id, source, retire, vouch, running } => {
            if let Some(queue) = queues::find(&context.journal().read(), &id) {
                let options =
                    queue::Options { running: &running, needs: &retire.needs(), patch: source.patch.as_deref() };
                let names_queue = id == changes::LAST || queue.id.eq_ignore_ascii_case(&id);
                let reach = if names_queue { queue::Reach::Queue } else { queue::Reach::Change };
                return queue::resume(context, queue.clone(), reach, options, vouch.needs(), output).await;
            }
            let (needs, patch) = ([retire.needs(), vouch.needs()].concat(), source.patch.as_deref());
            take_up(context, &id, Direction::Onward, &running, needs, patch, output).await
        }
        Command::Abort { id, vouch, running } => {
            let history = context.journal().read();
            if let Some(queue) = queues::find(&history, &id)
                && (queue.id.eq_ignore_ascii_case(&id)
                    || (id == changes::LAST && queue.unfinished_change(&history.entries).is_none()))
            {
                return queue::abort(context, queue, output);
            }
            take_up(context, &id, Direction::Back, &running, vouch.needs(), None, output).await
        }
        Command::History { .. } => Ok(Exit::Clean),
    }
}

async fn plan_edit(context: &Context, edit: &Edit, output: &mut Output) -> anyhow::Result<(Executor, Plan)> {
    let request = edit.request()?;
    let (aws, group) = service::locate(context, edit.groups.first().context("name a group")?).await?;
    Ok(show_plan(context, aws, group, &request, output).await)
}

async fn show_plan(
    context: &Context,
    aws: Aws,
    group: Group,
    request: &Request,
    output: &mut Output,
) -> (Executor, Plan) {
    let (plan, file_errors) = planning::read_and_plan(context, &aws, group, request).await;
    output.source(plan.source.clone(), file_errors);
    output.plan(&plan);
    (context.executor(aws), plan)
}

async fn apply(
    executor: Executor,
    plan: Plan,
    running: &Running,
    needs: Vec<Need>,
    patch: Option<&Path>,
    output: &mut Output,
) -> anyhow::Result<Exit> {
    let Some(outcome) = Outcome::without_running(&plan) else {
        return follow::confirm_and_run(executor, Job::Apply(Box::new(plan)), running, needs, patch, output).await;
    };
    if plan.unchanged {
        output.write_patch(patch)?;
    }
    Ok(output.outcome(&outcome))
}

/// Resumes or aborts.
async fn take_up(
    context: &Context,
    id: &str,
    direction: Direction,
    running: &Running,
    needs: Vec<Need>,
    patch: Option<&Path>,
    output: &mut Output,
) -> anyhow::Result<Exit> {
    let entry = changes::find_unfinished(context, id).await?;
    if let Some(outcome) = Outcome::of_ended(&entry, direction, &context.access) {
        return Ok(output.outcome(&outcome));
    }
    let (aws, job) = match direction {
        Direction::Onward => {
            let aws = changes::connect_for(context, &entry, "resume").await?;
            let (source, file_errors) = changes::read_source_change(context, &aws, &entry).await;
            output.source(source, file_errors);
            (aws, Job::Resume(entry.clone()))
        }
        Direction::Back => (changes::connect_for(context, &entry, "abort").await?, Job::Abort(entry.clone())),
    };
    output.entry(&entry);
    follow::confirm_and_run(context.executor(aws), job, running, needs, patch, output).await
}
