//! `plan` and `apply` on several groups, and `resume` and `abort` on the queue that is left when they stop.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, bail};
use serde_json::json;

use super::args::{Edit, Running};
use super::follow;
use super::output::Output;
use crate::change::{Job, Plan};
use crate::cli::{Exit, layout, out};
use crate::fleet::{Group, GroupName};
use crate::journal::{Confirmation, Consent, Member, Need, Queue};
use crate::report::{self, Line, Section, Tone, Topic};
use crate::service::queues::{self, Plans};
use crate::service::{self, Context};
use crate::text;

/// How the operator wants the changes run.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub running: &'a Running,
    pub needs: &'a [Need],
    pub patch: Option<&'a Path>,
}

/// How far a `resume` goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It named one change, and its consents were given for that group.
    Change,
    Queue,
}

/// `None` when the command names just one group, which needs no queue.
pub async fn read_plans(context: &Context, edit: &Edit) -> anyhow::Result<Option<Plans>> {
    let request = edit.request()?;
    let only_name = match &edit.groups[..] {
        [name] if edit.except.is_empty() => Some(name),
        _ => None,
    };
    if only_name.is_some_and(|name| !name.is_pattern()) {
        return Ok(None);
    }
    let groups = service::select(context, &edit.groups, &edit.except).await?;
    if only_name.is_some_and(|name| groups.iter().all(|group| name.fits(&group.id))) {
        return Ok(None);
    }
    if request.name.is_some() {
        bail!("--name names one new group, so it cannot go with several groups or a pattern");
    }
    Plans::read(context, groups, &request).await.map(Some)
}

pub fn plan(plans: &Plans, patch: Option<&Path>, output: &mut Output) -> anyhow::Result<Exit> {
    show(plans, output);
    check_not_blocked(plans)?;
    output.write_patch(patch)?;
    Ok(Exit::Clean)
}

pub async fn apply(context: &Context, plans: Plans, options: Options<'_>, output: &mut Output) -> anyhow::Result<Exit> {
    if let Some(queue) = cut_off_earlier(context, &plans) {
        output.note(&format!("Queue {} was making this edit and has not finished, so this goes on with it.", queue.id));
        return resume(context, queue, Reach::Queue, options, Vec::new(), output).await;
    }
    show(&plans, output);
    check_not_blocked(&plans)?;
    let profile_of = |id: &_| plans.client_for(id).ok()?.profile().map(String::from);
    let Some(queue) = queues::queue_of(&plans.plans, plans.source.as_ref(), profile_of) else {
        output.put("queue", json!({ "status": "unchanged" }));
        return Ok(Exit::Clean);
    };
    run(context, Queue { reason: options.running.reason.clone(), ..queue }, plans, options, output).await
}

/// Finishes the change at which the queue stopped, then plans the rest afresh. `vouched` holds for that change alone.
pub async fn resume(
    context: &Context,
    queue: Queue,
    reach: Reach,
    options: Options<'_>,
    vouched: Vec<Need>,
    output: &mut Output,
) -> anyhow::Result<Exit> {
    let confirmed_source = queues::source_of(&queue);
    let mut options = options;
    if confirmed_source.is_some() {
        output.source(confirmed_source.clone(), Vec::new());
        output.write_patch(options.patch.take())?;
        output.source(None, Vec::new());
    }
    if let Some(entry) = queue.unfinished_change(&context.journal().read().entries) {
        let aws = service::changes::connect_for(context, entry, "resume").await?;
        output.entry(entry);
        let (job, needs) = (Job::Resume(entry.clone()), [options.needs, &vouched].concat());
        let exit = follow::confirm_and_run(context.executor(aws), job, options.running, needs, None, output).await?;
        output.keep_result();
        if exit != Exit::Clean {
            return Ok(stopped(context, &queue, exit, output));
        }
        output.note("");
    }
    let waiting = queue.waiting(&context.journal().read().entries);
    if reach == Reach::Change && !waiting.is_empty() {
        return Ok(stopped(context, &queue, Exit::Paused, output));
    }
    let mut plans = unless_interrupted(Plans::of_waiting(context, &queue, &waiting)).await?;
    plans.source = confirmed_source.or(plans.source);
    for gone in waiting.iter().filter(|member| !plans.plans.iter().any(|plan| plan.group.id == member.group)) {
        output.note(&format!("{} no longer exists, and is left out.", gone.group));
    }
    if plans.plans.iter().all(|plan| plan.unchanged) {
        output.source(plans.source, plans.file_errors);
        return finish(context, &queue, output);
    }
    show(&plans, output);
    if let Err(blocked) = check_not_blocked(&plans) {
        stopped(context, &queue, Exit::Trouble, output);
        return Err(blocked);
    }
    run(context, queue, plans, options, output).await
}

/// Drops the groups that wait. It writes nothing to AWS.
pub fn abort(context: &Context, queue: &Queue, output: &mut Output) -> anyhow::Result<Exit> {
    let (journal, entries) = (context.journal(), context.journal().read().entries);
    let waiting = queue.waiting(&entries);
    journal.close_queue(&queue.id)?;
    let mut lines = vec![Line::plain(format!("Queue {} is dropped. What it has changed stays.", queue.id))];
    lines.extend(not_changed(&waiting));
    if let Some(entry) = queue.unfinished_change(&entries) {
        let [resume, abort] = ["resume", "abort"].map(|verb| entry.command(verb, &context.access));
        lines.push(
            Line::new(Tone::Warn, format!("{}: `{resume}` or `{abort}`", entry.intent.group)).labelled("unfinished"),
        );
    }
    let value = json!({ "id": queue.id, "status": "aborted", "waiting": ids(&waiting) });
    output.add("queue", value, vec![Section::new(Topic::Summary, "Aborted", lines)]);
    Ok(Exit::Clean)
}

/// The open queue of this very command: it makes the same edit, and has all and only the groups that are left to change.
fn cut_off_earlier(context: &Context, plans: &Plans) -> Option<Queue> {
    let history = context.journal().read();
    let is_same = |queue: &&Queue| {
        let Some(current) = queue.unfinished_change(&history.entries) else { return false };
        let waiting = queue.waiting(&history.entries);
        let is_planned = |member: &&Member| plans.plans.iter().any(|plan| plan.group.id == member.group);
        let is_queued = |plan: &Plan| {
            let is_same_edit =
                plan.request.edit == queue.edit && (queue.edit.is_some() || plan.request.choices == queue.types);
            let is_member = |member: &Member| (&member.group, member.route) == (&plan.group.id, plan.route);
            is_same_edit && (plan.unchanged || current.concerns(&plan.group.id) || queue.members.iter().any(is_member))
        };
        plans.plans.iter().any(|plan| current.concerns(&plan.group.id))
            && waiting.iter().all(is_planned)
            && plans.plans.iter().all(is_queued)
    };
    history.queues.iter().find(is_same).cloned()
}

fn show(plans: &Plans, output: &mut Output) {
    let all: Vec<&Plan> = plans.plans.iter().collect();
    let is_spread = all.windows(2).any(|pair| place(pair[0]) != place(pair[1]));
    let named = |name_of: &dyn Fn(&Group) -> GroupName| {
        let row = |plan: &&Plan| {
            let (mut row, name) = (report::queue::row(plan), marked_if_folded(name_of(&plan.group), plan));
            row[0] = if is_spread { format!("{name} ({})", place(plan)) } else { name.to_string() };
            row
        };
        [report::queue::HEADINGS.map(String::from)].into_iter().chain(all.iter().map(row)).collect()
    };
    let name_of = layout::naming_that_fits(plans.plans.iter().map(|plan| &plan.group.id), named);
    let rows = named(&name_of);
    let mut sections = report::queue::sections(&all, &|plan| marked_if_folded(name_of(&plan.group), plan));
    sections.extend(plans.source.as_ref().map(Section::of_source));
    output.source(plans.source.clone(), plans.file_errors.clone());
    output.add_with_table("plans", all.iter().copied().map(super::json::plan_json).collect(), sections, &rows);
}

fn place(plan: &Plan) -> String {
    format!("{} {}", plan.group.id.account, plan.group.id.region)
}

fn check_not_blocked(plans: &Plans) -> anyhow::Result<()> {
    let blocked = |plan: &Plan| Some(format!("{} ({})", plan.group.name, plan.blocking().next()?.code));
    let blocked: Vec<String> = plans.plans.iter().filter_map(blocked).collect();
    if !blocked.is_empty() {
        bail!("blocked: {}. One blocked plan stops them all before any write", blocked.join(", "));
    }
    Ok(())
}

async fn run(
    context: &Context,
    queue: Queue,
    plans: Plans,
    options: Options<'_>,
    output: &mut Output,
) -> anyhow::Result<Exit> {
    let mut jobs = Vec::new();
    for plan in plans.plans.iter().filter(|plan| !plan.unchanged) {
        let mut executor = context.executor(plans.client_for(&plan.group.id)?);
        if let Some(why) = executor.locked() {
            bail!("{}: {why}", plan.group.name);
        }
        options.running.adjust(&mut executor.timeouts);
        jobs.push((executor, plan));
    }
    let (queue, planned) = (Arc::new(queue), jobs.iter().map(|(_, plan)| *plan).collect::<Vec<_>>());
    let (confirmation, consent) = unless_interrupted(confirm(&queue, &planned, options, output)).await?;
    let confirmation = confirmation.because(options.running.reason.clone().or(queue.reason.clone()));
    // First, so that a path that cannot be written stops the changes rather than follows them.
    output.write_patch(options.patch)?;
    output.source(None, Vec::new());
    let count = jobs.len();
    for (at, (executor, plan)) in jobs.into_iter().enumerate() {
        output.note("");
        output.note(&format!("[{}/{count}] {}", at + 1, plan.group.name));
        let job = Job::Apply(Box::new(plan.clone().for_later()));
        let ended = follow::run(&executor, job, confirmation.clone(), consent.clone(), options.running, output).await;
        output.keep_result();
        let exit = ended.unwrap_or_else(|interrupted| {
            out::error(interrupted);
            Exit::Paused
        });
        if exit != Exit::Clean {
            output.source(plans.source, Vec::new());
            return Ok(stopped(context, &queue, exit, output));
        }
    }
    let entries = context.journal().read().entries;
    let outdated = planned.iter().find_map(|plan| {
        let entry = entries.iter().find(|entry| queue.owns(entry) && entry.intent.group == plan.group.id)?;
        let own = plan.source.as_ref()?;
        Some(own.given(entry.template_version())).filter(|now| *now != own).cloned()
    });
    let mut source = plans.source;
    if let (Some(source), Some(outdated)) = (&mut source, outdated) {
        source.notes.splice(..0, outdated.notes);
    }
    output.source(source, Vec::new());
    finish(context, &queue, output)
}

async fn confirm(
    queue: &Arc<Queue>,
    plans: &[&Plan],
    options: Options<'_>,
    output: &mut Output,
) -> anyhow::Result<(Confirmation, Consent)> {
    let mut consent: Consent = options.running.needs().chain(options.needs.iter().copied()).collect();
    let groups: Vec<_> = plans.iter().map(|plan| plan.group.id.clone()).collect();
    let (count, accounts) = (Confirmation::words_for_all(&groups), report::queue::accounts(&groups));
    if options.running.yes {
        return Ok((Confirmation::of_all_by_flag(queue.clone(), groups), consent));
    }
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        bail!("there is no terminal to confirm {count} in {accounts} on, so this needs --yes. Nothing was written");
    }
    output.before_asking();
    consent = follow::ask_for_consents(plans, consent).await;
    let purposes = text::join(["apply"].into_iter().chain(consent.iter().map(Need::meaning)), " and ");
    let question = format!("This changes {count} in {}.\nType {count} to {purposes}:", text::clean(&accounts));
    let typed = follow::prompt(&question).await.unwrap_or_default();
    let confirmation = Confirmation::of_all_typed(queue.clone(), groups, &typed);
    Ok((confirmation.with_context(|| format!("that is not `{count}`. Nothing was written"))?, consent))
}

/// Once a run has listened for Ctrl-C, the signal no longer ends the process by itself.
async fn unless_interrupted<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::select! {
        result = work => result,
        Ok(()) = tokio::signal::ctrl_c() => bail!("interrupted. No further group was changed"),
    }
}

fn finish(context: &Context, queue: &Queue, output: &mut Output) -> anyhow::Result<Exit> {
    context.journal().close_queue(&queue.id)?;
    let entries = context.journal().read().entries;
    let done = entries.iter().filter(|entry| queue.owns(entry) && entry.state() == crate::journal::State::Done).count();
    let words = format!("Queue {} has finished: {} changed.", queue.id, text::count(done, "group"));
    let has_had_turn = |member: &&Member| entries.iter().any(|it| queue.owns(it) && it.intent.group == member.group);
    let left_out: Vec<&Member> = queue.members.iter().filter(|member| !has_had_turn(member)).collect();
    let lines = [Line::new(Tone::Good, words)].into_iter().chain(not_changed(&left_out)).collect();
    let mut sections = vec![Section::new(Topic::Summary, "Queue", lines)];
    sections.extend(output.source_section());
    output.note("");
    output.add("queue", json!({ "id": queue.id, "status": "done", "waiting": [] }), sections);
    Ok(Exit::Clean)
}

/// Only the planned groups were compared, so a folded name could be the whole name of another.
fn marked_if_folded(mut shown: GroupName, plan: &Plan) -> GroupName {
    if shown.name != plan.group.id.name && !shown.name.contains('…') {
        shown.name.push('…');
    }
    shown
}

fn stopped(context: &Context, queue: &Queue, exit: Exit, output: &mut Output) -> Exit {
    let history = context.journal().read();
    let waiting = queue.waiting(&history.entries);
    let mut lines = Vec::from_iter(not_changed(&waiting));
    let mut next = Vec::new();
    if !waiting.is_empty() && !context.access.demo && history.queues.iter().any(|open| open.id == queue.id) {
        next.extend(["resume", "abort"].map(|verb| queues::command(queue, verb, &context.access)));
        lines.push(Line::new(Tone::Command, next[0].to_string()).labelled("go on"));
        lines.push(Line::new(Tone::Command, next[1].to_string()).labelled("drop them"));
    }
    let sections =
        if lines.is_empty() { Vec::new() } else { vec![Section::new(Topic::Summary, "Queue stopped", lines)] };
    output.note("");
    output.add(
        "queue",
        json!({ "id": queue.id, "status": "stopped", "waiting": ids(&waiting), "next": next }),
        sections,
    );
    exit
}

fn not_changed(waiting: &[&Member]) -> Option<Line> {
    waiting.first()?;
    Some(Line::new(Tone::Warn, text::join(waiting.iter().map(|member| &member.group), ", ")).labelled("not changed"))
}

fn ids(members: &[&Member]) -> serde_json::Value {
    json!(members.iter().map(|member| &member.group).collect::<Vec<_>>())
}
