//! Confirming a job and following it: a progress bar on a terminal, plain lines in a pipe.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use tokio::sync::watch;

use super::args::Running;
use super::output::Output;
use crate::change::{Ending, Executor, Job, Outcome, Plan, Progress};
use crate::cli::Exit;
use crate::command::Access;
use crate::fleet::{GroupId, short_name};
use crate::journal::{Confirmation, Consent, Need, Work};
use crate::{report, text};

/// How often a pipe is told that the same thing is still being waited for.
const REMINDER: Duration = Duration::from_mins(1);

pub async fn confirm_and_run(
    mut executor: Executor,
    job: Job,
    running: &Running,
    needs: Vec<Need>,
    patch: Option<&Path>,
    output: &mut Output,
) -> anyhow::Result<Exit> {
    if let Some(why) = executor.locked() {
        bail!(why);
    }
    running.adjust(&mut executor.timeouts);
    let mut consent: Consent = running.needs().chain(needs).collect();
    let confirmation = if running.yes {
        Confirmation::by_flag(job.group())
    } else if io::stdin().is_terminal() && io::stderr().is_terminal() {
        let verb = match job {
            Job::Apply(_) => "apply",
            Job::Resume(_) => "resume",
            Job::Abort(_) => "abort",
        };
        output.before_asking();
        if let Job::Apply(plan) = &job {
            consent = ask_for_consents(&[plan], consent).await;
        }
        let allowed = text::join(consent.iter().map(|need| format!(" and {}", need.meaning())), "");
        if let Job::Apply(plan) = &job
            && let Work::Node(node) = &plan.work
        {
            let question = format!("Type {} to {} {}{allowed}:", node.short_name(), node.action, node.instance);
            let typed = prompt(&text::clean(&question)).await.unwrap_or_default();
            let confirmation = Confirmation::typed_for(job.group(), &plan.work, &typed);
            confirmation.context("that is not the end of the instance's id. Nothing was written")?
        } else {
            let confirmation = ask(job.group(), &format!("{verb}{allowed}")).await;
            confirmation.context("that is not the group's name. Nothing was written")?
        }
    } else {
        bail!("there is no terminal to confirm on, so this needs --yes. Nothing was written");
    };
    // First, so that a path that cannot be written stops the change rather than follows it.
    output.write_patch(patch)?;
    run(&executor, job, confirmation.because(running.reason.clone()), consent, running, output).await
}

/// Follows a confirmed job to its end, or until Ctrl-C.
pub async fn run(
    executor: &Executor,
    job: Job,
    confirmation: Confirmation,
    consent: Consent,
    running: &Running,
    output: &mut Output,
) -> anyhow::Result<Exit> {
    let access = executor.access();
    let (progress, watcher) = watch::channel(Progress::default());
    let mut display = Display::new(watcher, access.clone());
    let exit = tokio::select! {
        exit = drive(executor, job, confirmation, consent, !running.yes, (&progress, &mut display), output) => Some(exit),
        Ok(()) = tokio::signal::ctrl_c() => None,
    };
    display.clear();
    let id = progress.borrow().id.clone();
    match (exit, id) {
        (Some(exit), _) => Ok(exit),
        (None, Some(id)) => Ok(output.interrupted(&id, &access)),
        (None, None) => bail!("interrupted. Nothing was written"),
    }
}

/// Runs the job. An operator at a terminal is asked for what a pause needs, and the change goes on from there.
async fn drive(
    executor: &Executor,
    mut job: Job,
    mut confirmation: Confirmation,
    mut consent: Consent,
    asks: bool,
    (progress, display): (&watch::Sender<Progress>, &mut Display),
    output: &mut Output,
) -> Exit {
    loop {
        let outcome = display.follow(executor.run(job, confirmation, consent.clone(), progress), output).await;
        let exit = output.outcome(&outcome);
        // Taking nodes as drained is not something to be prompted into.
        let grantable = asks && !outcome.needs.is_empty() && !outcome.needs.contains(&Need::AssumeDrained);
        if executor.access().demo && !grantable && !outcome.needs.is_empty() {
            let flags = text::join(outcome.needs.iter().map(|need| need.flag()), " ");
            output.note("");
            output.note(&format!("The demo forgets this change on exit. To see the rest, add {flags}."));
        }
        let (Some(entry), Ending::Paused, true) = (outcome.entry, outcome.ending, grantable) else { return exit };
        let purpose = text::join(outcome.needs.iter().map(|need| need.meaning()), " and ");
        output.before_asking();
        let Some(again) = ask(&entry.intent.group, &format!("{purpose} (Enter leaves it paused)")).await else {
            return exit;
        };
        consent = consent.iter().chain(outcome.needs).collect();
        (job, confirmation) = (Job::Resume(entry), again);
    }
}

/// Asks now for what the drain would otherwise pause for, once the new nodes exist.
pub async fn ask_for_consents(plans: &[&Plan], mut consent: Consent) -> Consent {
    let mut losses: Vec<_> = plans.iter().flat_map(|plan| plan.losses()).collect();
    losses.sort_by_key(|loss| loss.need);
    for losses in losses.chunk_by(|one, next| one.need == next.need) {
        let need = losses[0].need;
        if consent.grants(need) {
            continue;
        }
        let question = format!(
            "{}: {}.\nAllow that? Otherwise the drain pauses for it. [y/N]",
            need.flag(),
            text::join(losses, "; ")
        );
        if prompt(&question).await.is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())) {
            consent = consent.granting(need);
        }
    }
    consent
}

async fn ask(group: &GroupId, purpose: &str) -> Option<Confirmation> {
    Confirmation::typed(group, &prompt(&format!("Type {} to {purpose}:", text::clean(short_name(&group.name)))).await?)
}

pub async fn prompt(question: &str) -> Option<String> {
    let _ = write!(io::stderr(), "\n{question} ");
    tokio::task::spawn_blocking(|| io::stdin().lines().next()).await.ok()??.ok()
}

struct Display {
    watcher: watch::Receiver<Progress>,
    /// Only on a terminal, and only during a run.
    bar: Option<ProgressBar>,
    shown: Progress,
    reminded: Instant,
    access: Access,
}

impl Display {
    fn new(watcher: watch::Receiver<Progress>, access: Access) -> Self {
        Self { watcher, bar: None, shown: Progress::default(), reminded: Instant::now(), access }
    }

    async fn follow(&mut self, run: impl Future<Output = Outcome>, output: &Output) -> Outcome {
        self.shown = Progress::default();
        let dumb = std::env::var_os("TERM").is_none_or(|term| term == "dumb");
        if io::stderr().is_terminal() && io::stdout().is_terminal() && !dumb {
            let style = ProgressStyle::with_template("[{bar:14}] {elapsed:>3} {wide_msg}");
            let bar = ProgressBar::new(1)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> "));
            bar.enable_steady_tick(Duration::from_secs(1));
            self.bar = Some(bar);
        }
        output.note("");
        let mut run = std::pin::pin!(run);
        let outcome = loop {
            tokio::select! {
                outcome = &mut run => break outcome,
                Ok(()) = self.watcher.changed() => self.show(output),
            }
        };
        self.show(output);
        self.clear();
        outcome
    }

    fn show(&mut self, output: &Output) {
        let now = self.watcher.borrow_and_update().clone();
        let mut lines = Vec::new();
        if let Some(id) = &now.id
            && now.id != self.shown.id
            && !self.access.demo
        {
            let resume = self.access.nodedrift("resume").arg(id);
            lines.push(format!("Change {id} is in the journal. If this is cut off: {resume}"));
        }
        lines.extend(now.log.iter().skip(self.shown.log.len()).map(|line| format!("  {line}")));
        let awaited = |progress: &Progress| progress.waiting.as_ref().map(|(text, _)| text.clone());
        let counts = Some(report::outcome::counts(&now)).filter(|counts| !counts.is_empty());
        match &self.bar {
            Some(bar) => {
                let (done, all) = now.position();
                let waiting = now
                    .waiting
                    .as_ref()
                    .map(|(text, since)| format!("{text} ({})", text::age(*since, Timestamp::now())));
                let stage = if waiting.is_some() { None } else { now.current_stage().map(|it| it.label.clone()) };
                bar.set_length(all as u64);
                bar.set_position(done as u64);
                bar.set_message(
                    text::clean(&text::join(stage.into_iter().chain(counts).chain(waiting), " - ")).into_owned(),
                );
                bar.suspend(|| lines.iter().for_each(|line| output.note(line)));
            }
            None => {
                let counts = counts.map(|counts| format!(" [{counts}]")).unwrap_or_default();
                let is_news = awaited(&now) != awaited(&self.shown) || self.reminded.elapsed() > REMINDER;
                if is_news && let Some((text, since)) = &now.waiting {
                    lines.push(format!("  Waiting ({}): {text}{counts}", text::age(*since, Timestamp::now())));
                    self.reminded = Instant::now();
                }
                lines.iter().for_each(|line| output.note(line));
            }
        }
        self.shown = now;
    }

    fn clear(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}
