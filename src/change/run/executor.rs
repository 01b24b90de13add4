//! From a confirmed job to a journalled change and its permit. `turn.rs` has the loop that follows.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::watch;

use super::claim::live_colleague;
use super::gather::{gather, reread_group};
use super::pool;
use super::tagged::complete_afresh;
use super::turn::Run;
use super::{Direction, Outcome, Progress, Scope};
use crate::aws::Aws;
use crate::change::plan::{self, CheckCode, Request, plan};
use crate::change::routes::Timeouts;
use crate::command::Access;
use crate::fleet::{Backing, Group, GroupId, Identity};
use crate::journal::{Confirmation, Consent, Entry, Intent, Journal, Lock, Need, RunStart, Work};

type Facts = plan::Facts<Group>;
type Plan = plan::Plan<Group>;

#[derive(Clone, Debug)]
pub enum Job {
    Apply(Box<Plan>),
    /// Goes on in the direction that the change had, which is back if it was being aborted.
    Resume(Entry),
    Abort(Entry),
}

/// Plans and changes the groups of one account and region.
#[derive(Clone)]
pub struct Executor {
    pub timeouts: Timeouts,
    pub(in crate::change) aws: Aws,
    pub(in crate::change) journal: Journal,
    read_only: bool,
}

impl Job {
    pub fn group(&self) -> &GroupId {
        match self {
            Self::Apply(plan) => &plan.group.id,
            Self::Resume(entry) | Self::Abort(entry) => &entry.intent.group,
        }
    }
}

impl Executor {
    pub fn new(aws: Aws, journal: Journal, read_only: bool) -> Self {
        Self { timeouts: Timeouts::default(), aws, journal, read_only }
    }

    pub async fn gather(&self, facts: Facts, request: &Request, scope: Scope) -> Facts {
        let (aws, journal) = (&self.aws, &self.journal);
        match facts.group.backing.clone() {
            Backing::Asg(group) => as_group(gather(aws, journal, facts.about(group), request, scope).await),
            Backing::Pool(group) => {
                as_group(Box::pin(pool::gather(aws, journal, facts.about(group), request, scope)).await)
            }
        }
    }

    async fn reread(&self, facts: Facts) -> Facts {
        match facts.group.backing.clone() {
            Backing::Asg(group) => {
                let mut facts = facts.about(group);
                reread_group(&self.aws, &mut facts).await;
                as_group(facts)
            }
            Backing::Pool(group) => {
                let mut facts = facts.about(group);
                pool::reread(&self.aws, &mut facts).await;
                as_group(facts)
            }
        }
    }

    /// The flags for a command that goes on with one of this executor's changes, from any shell.
    pub fn access(&self) -> Access {
        let (profile, region) = (self.aws.profile().map(String::from), Some(self.aws.region().to_owned()));
        Access { profile, region, ..Access::clone(self.aws.access()) }
    }

    /// Why this executor will refuse every job, if it will.
    pub fn locked(&self) -> Option<&'static str> {
        if self.read_only {
            return Some("nothing is written in read-only mode (--read-only, or `read_only` in the config)");
        }
        None
    }

    pub async fn run(
        &self,
        job: Job,
        confirmation: Confirmation,
        consent: Consent,
        progress: &watch::Sender<Progress>,
    ) -> Outcome {
        match Box::pin(self.begin(job, confirmation, consent, progress)).await {
            Ok(run) => Box::pin(run.finish()).await,
            Err(outcome) => *outcome,
        }
    }

    /// Everything up to the permit: the locks, the account, the re-read and the journal entry.
    pub(in crate::change) async fn begin<'a>(
        &'a self,
        job: Job,
        confirmation: Confirmation,
        consent: Consent,
        progress: &'a watch::Sender<Progress>,
    ) -> Result<Run<'a>, Box<Outcome>> {
        if let Job::Apply(plan) = &job {
            admit(plan)?;
        }
        if let Some(why) = self.locked() {
            return Err(refused(why));
        }
        let group = job.group();
        if !confirmation.covers(group) {
            return Err(refused(format!("the confirmation was not for {group}")));
        }
        let identity = self.aws.identity().await.map_err(refused)?;
        if (identity.account.as_str(), self.aws.region()) != (&group.account, &group.region) {
            let (here, there) = ((&identity.account, self.aws.region()), (&group.account, &group.region));
            let (here, there) = (format!("{} in {}", here.0, here.1), format!("{} in {}", there.0, there.1));
            return Err(refused(format!(
                "this change belongs to account {there}, but these credentials are for {here}"
            )));
        }
        let lock = self.journal.lock(group).map_err(unjournalled)?;
        if let Some(queue) = confirmation.queue() {
            if self.journal.read().has_dropped(&queue.id) {
                return Err(refused(format!("queue {} has been dropped, so {group} was not changed", queue.id)));
            }
            self.journal.open_queue(queue).map_err(unjournalled)?;
        }
        let (entry, direction) = match job {
            Job::Apply(plan) => (self.enter(&plan, &identity, &lock).await?, Direction::Onward),
            Job::Resume(entry) => (self.reopen(entry, Direction::Onward, &consent, &lock).await?, Direction::Onward),
            Job::Abort(entry) => (self.reopen(entry, Direction::Back, &consent, &lock).await?, Direction::Back),
        };
        let Access { kube_context, endpoint_url, .. } = self.aws.access().for_cluster(&entry.intent.group.cluster);
        let (reason, queue) = (confirmation.reason().map(String::from), confirmation.queue().map(|it| it.id.clone()));
        let start =
            RunStart { id: Some(short_id()), by: identity.arn, consent, kube_context, endpoint_url, reason, queue };
        Run::start(self, entry, direction, start, (&confirmation, lock), progress).await
    }

    /// Plans again from a fresh read, and journals that plan if it is still the one that was confirmed.
    async fn enter(&self, confirmed: &Plan, identity: &Identity, _: &Lock) -> Result<Entry, Box<Outcome>> {
        let mut request = confirmed.request.clone();
        request.via = Some(confirmed.route);
        request.name = confirmed.new_name().map(String::from);
        let facts = Box::pin(self.reread(confirmed.facts.clone())).await;
        let fresh = plan(&request, &self.gather(facts, &request, Scope::OwnRoute).await);
        let unreadable = fresh.blocking().any(|check| check.code == CheckCode::Unreadable);
        let id = &fresh.group.id;
        // What could not be read is no difference, and `admit` refuses it for what it is.
        if !unreadable && let Some(what) = confirmed.preconditions.difference(&fresh.preconditions) {
            return Err(refused(format!(
                "the {what} of {id} changed after the plan was made. Nothing was written; plan again"
            )));
        }
        admit(&fresh)?;
        if let (Work::Scale(then), Work::Scale(now)) = (&confirmed.work, &fresh.work)
            && !then.covers(now)
        {
            return Err(refused(format!("{id} was scaled after the plan was made. Nothing was written; plan again")));
        }
        let ignored = fresh.checks.iter().filter(|check| check.ignored).map(|check| check.code.to_string());
        let intent = Intent {
            id: short_id().into(),
            at: Timestamp::now(),
            by: identity.arn.clone(),
            from: user_and_host(),
            profile: self.aws.profile().map(String::from),
            ignored_checks: ignored.collect::<std::collections::BTreeSet<_>>().into_iter().collect(),
            newest_ami: request.newest_ami,
            undoes: request.undoes.map(|undone| undone.id),
            group: id.clone(),
            has_namesake: fresh.group.name.kind.is_some(),
            before: fresh.before,
            after: fresh.after,
            preconditions: fresh.preconditions,
            work: fresh.work,
        };
        let entry = Entry::new(intent, Vec::new());
        self.journal.create(&entry).map_err(unjournalled)?;
        Ok(entry)
    }

    /// The entry as it is now that the lock is held. A colleague's change is copied into this journal.
    async fn reopen(
        &self,
        mut entry: Entry,
        direction: Direction,
        consent: &Consent,
        _: &Lock,
    ) -> Result<Entry, Box<Outcome>> {
        let id = entry.intent.id.clone();
        let Some(entry) = self.journal.reread(&id).map_err(refused)? else {
            if !entry.foreign {
                return Err(refused(format!("change {id} is no longer in the journal")));
            }
            self.check_nobody_runs(&entry, direction, consent).await?;
            complete_afresh(&self.aws, &mut entry).await.map_err(refused)?;
            (entry.foreign, entry.driver) = (false, None);
            self.journal.create(&entry).map_err(unjournalled)?;
            return Ok(entry);
        };
        if let Some(outcome) = Outcome::of_ended(&entry, direction, self.aws.access()) {
            return Err(Box::new(outcome));
        }
        self.check_nobody_runs(&entry, direction, consent).await?;
        Ok(entry)
    }

    async fn check_nobody_runs(
        &self,
        entry: &Entry,
        direction: Direction,
        consent: &Consent,
    ) -> Result<(), Box<Outcome>> {
        if consent.grants(Need::TakeOver) {
            return Ok(());
        }
        let Some(driver) = live_colleague(&self.aws, entry).await else { return Ok(()) };
        let verb = if direction == Direction::Back { "abort" } else { "resume" };
        let command = entry.command(verb, &self.access()).args(consent.iter().chain([Need::TakeOver]).map(Need::flag));
        let (id, who) = (&entry.intent.id, driver.describe(Timestamp::now()));
        let why = format!("busy: change {id} is under way: {who}. To stop their run and go on from here, `{command}`");
        Err(Box::new(Outcome { needs: vec![Need::TakeOver], ..Outcome::refused(why) }))
    }
}

fn as_group<G>(facts: plan::Facts<G>) -> Facts
where
    Group: From<Arc<G>>,
{
    let group = Arc::new(facts.group.clone().into());
    facts.about(group)
}

fn admit(plan: &Plan) -> Result<(), Box<Outcome>> {
    match Outcome::without_running(plan) {
        Some(outcome) => Err(Box::new(outcome)),
        None => Ok(()),
    }
}

pub(super) fn refused(why: impl std::fmt::Display) -> Box<Outcome> {
    Box::new(Outcome::refused(why))
}

pub(super) fn unjournalled(why: impl std::fmt::Display) -> Box<Outcome> {
    refused(format!("{why}. This run has sent no write"))
}

pub fn short_id() -> String {
    uuid::Uuid::new_v4().simple().to_string().chars().take(8).collect()
}

pub(super) fn user_and_host() -> String {
    let user = ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let user = user.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()));
    format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy())
}
