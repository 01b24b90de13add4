//! How a run ended, in words, and the commands that go on from there.

use super::{Line, Section, Tone, Topic, managing};
use crate::change::{self, Ending, Outcome, Progress};
use crate::command::Command;
use crate::fleet::Kind;
use crate::journal::{Consent, Event, Need, NodeAction, PoolEdit, Route, Step, Work};
use crate::text;

pub fn message(outcome: &Outcome) -> String {
    let Some(entry) = &outcome.entry else { return outcome.reason.clone() };
    let (group, after) = (&entry.intent.group, &entry.intent.after);
    match (outcome.ending, &entry.intent.work) {
        (Ending::Done, Work::Scale(scaling)) => return managing::scaled(group, scaling),
        (Ending::Done, Work::Node(work))
            if work.action == NodeAction::Replace && work.claim.is_none() && !entry.sent(Step::Terminate) =>
        {
            return managing::node_left(work, entry.sent(Step::Surge));
        }
        (Ending::Done, Work::Node(work))
            if entry.intent.work.drains() && group.kind.is_pool() && !entry.has(&Event::Drained) =>
        {
            return managing::node_removed(work);
        }
        (Ending::Done, Work::Node(work)) => return managing::node_done(work),
        (Ending::Aborted, Work::Scale(scaling)) if !scaling.instances.is_empty() => {
            return managing::scaling_aborted(group);
        }
        (Ending::Aborted, Work::Node(work)) => return managing::node_aborted(work),
        _ => {}
    }
    match (outcome.ending, entry.route(), entry.successor()) {
        (Ending::Done, ..) if entry.intent.work.excluded().is_some() => {
            format!("{group} now {}.", entry.intent.work.summary(after, after))
        }
        (Ending::Done, Route::Roll, _) => format!("The stale nodes of {group} have been replaced."),
        (Ending::Done, Route::Pool, _) => match outcome.convergence().map_or(0, |it| it.desired - it.in_service) {
            0 => format!("{group} is patched."),
            left if entry.intent.work.pool_edit().is_some_and(holds_drift) => {
                let nodes = text::count(left as usize, "node");
                format!("{group} is patched. It has {nodes} to replace, but its disruption budget allows none.")
            }
            left => format!("{group} is patched. Karpenter has {} to replace.", text::count(left as usize, "node")),
        },
        (Ending::Done, _, Some(new)) => format!("{new} has replaced {group}, with the list {after}."),
        (Ending::Done, Route::Asg, None) if group.kind == Kind::Managed => {
            format!("{group} now has the list {after} in its ASG. Its requested list, in EKS, is as it was.")
        }
        (Ending::Done, _, None) => format!("{group} now has the list {after}."),
        (Ending::Aborted, Route::Roll, _) => format!("The roll of {group} has stopped. Capacity that it added stays."),
        (Ending::Aborted, ..) => match (&entry.intent.preconditions.template, entry.template_version()) {
            (Some(template), Some(number)) => {
                format!("{group} is as it was. Version {number} of {} stays, unused.", template.label())
            }
            _ => format!("{group} is as it was."),
        },
        (Ending::Unchanged | Ending::Paused | Ending::Failed | Ending::Refused, ..) => outcome.reason.clone(),
    }
}

fn holds_drift(edit: &PoolEdit) -> bool {
    edit.after.budgets.iter().any(|budget| budget.drift_limit(1, jiff::Timestamp::now()) == Some(0))
}

/// The likeliest first.
pub fn next_commands(outcome: &Outcome) -> Vec<Command> {
    next_steps(outcome).into_iter().map(|(_, command)| command).collect()
}

/// Each command after what it is for.
fn next_steps(outcome: &Outcome) -> Vec<(&'static str, Command)> {
    let (Some(entry), Some(standing)) = (&outcome.entry, &outcome.standing) else { return Vec::new() };
    // A new process would have a new simulator, in which this change never happened.
    if standing.access.demo {
        return Vec::new();
    }
    let command = |verb| entry.command(verb, &standing.access);
    let mut commands = Vec::new();
    if entry.is_unfinished() {
        // Taking a change from a colleague is a choice to make anew each time.
        let granted = standing.consent.iter().filter(|need| *need != Need::TakeOver);
        let consent: Consent = granted.chain(outcome.needs.iter().copied()).collect();
        let delay = standing.deregistration.map(|delay| delay.as_secs());
        let go_on = if entry.is_aborting() { "abort" } else { "resume" };
        let go_on =
            command(go_on).args(consent.iter().map(Need::flag)).option_if_given("--deregistration-delay", delay);
        commands
            .push((if outcome.by_hand.is_empty() { "To go on" } else { "To go on, after the steps by hand" }, go_on));
        if standing.can_abort && !entry.is_aborting() {
            commands.push(("To take it back", command("abort")));
        }
    } else if change::undo(entry).is_ok() {
        let on_group = |verb| entry.access(&standing.access).nodedrift(verb).arg(entry.intent.group_name());
        let has_list = entry.intent.work.excluded().is_none();
        if entry.route() == Route::Asg && has_list && standing.convergence.is_some_and(|it| !it.all_listed) {
            commands.push(("To replace those nodes", on_group("roll")));
        }
        if entry.route() == Route::Pool && !outcome.nodes_converged() {
            commands.push(("To see its nodes", on_group("nodes")));
        }
        commands.push(("If it has to be undone", command("undo")));
    }
    commands
}

pub fn sections(outcome: &Outcome) -> Vec<Section> {
    let (title, tone) = match outcome.ending {
        Ending::Done => ("Done", Tone::Good),
        Ending::Unchanged => ("Nothing to do", Tone::Good),
        Ending::Aborted => ("Aborted", Tone::Plain),
        Ending::Paused => ("Paused", Tone::Warn),
        Ending::Failed => ("Failed", Tone::Bad),
        Ending::Refused => ("Refused", Tone::Bad),
    };
    let mut lines: Vec<Line> = message(outcome).lines().map(|line| Line::new(tone, line)).collect();
    if let Some(entry) = &outcome.entry {
        lines.push(Line::plain(entry.intent.id.to_string()).labelled("change"));
        if let Some(new) = entry.successor()
            && outcome.ending != Ending::Aborted
            && (entry.has(&Event::Created) || entry.sent(Step::CreateGroup))
        {
            lines.push(Line::plain(new.to_string()).labelled("new group"));
        }
        if !matches!(outcome.ending, Ending::Aborted | Ending::Unchanged) {
            if !matches!(entry.route(), Route::Scale | Route::Node) {
                let answer = |yes| if yes { Line::new(Tone::Good, "yes") } else { Line::plain("no") };
                let list_changed = outcome.list_changed().map_or(Line::new(Tone::Warn, "not known"), answer);
                lines.extend((entry.route() != Route::Roll).then(|| list_changed.labelled("list changed")));
                lines.extend(node_types(outcome, entry.route()).map(|line| line.labelled("nodes")));
            }
            if let Some(nodes) = outcome.convergence().filter(|nodes| nodes.is_short() && entry.route() != Route::Pool)
            {
                let count = format!("{} of {} in service", nodes.in_service, nodes.desired);
                lines.push(Line::new(Tone::Warn, count).labelled("capacity"));
            }
        }
    }
    let by_hand = outcome.by_hand.iter().map(|line| Line::new(Tone::Command, line)).collect();
    let step = |(purpose, command): (&str, Command)| {
        [Line::plain(format!("{purpose}:")), Line::new(Tone::Command, command.to_string())]
    };
    let next: Vec<Line> = next_steps(outcome).into_iter().flat_map(step).collect();
    let sections = [
        Section::new(Topic::Summary, title, lines),
        Section::new(Topic::ByHand, "By hand", by_hand),
        Section::new(Topic::NextCommands, "Next", next),
    ];
    sections.into_iter().filter(|section| !section.lines.is_empty()).collect()
}

/// Whether the nodes run what is listed. A pool's message has said so.
fn node_types(outcome: &Outcome, route: Route) -> Option<Line> {
    match outcome.convergence()? {
        nodes if nodes.in_service == 0 || route == Route::Pool => None,
        nodes if nodes.all_listed => Some(Line::new(Tone::Good, "all run a listed type")),
        _ => Some(Line::plain("some still run a type that is not listed")),
    }
}

/// `3/3 nodes Ready - 4/12 pods moved`, less what does not apply.
pub fn counts(progress: &Progress) -> String {
    let nodes = progress.nodes_ready.map(|(ready, wanted)| format!("{ready}/{wanted} nodes Ready"));
    let pods = progress.pods_moved.map(|(moved, all)| format!("{moved}/{all} pods moved"));
    text::join(nodes.into_iter().chain(pods), " - ")
}
