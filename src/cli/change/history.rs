//! `nodedrift history`.

use serde_json::json;

use super::output;
use crate::cli::{Exit, layout, out};
use crate::command::Access;
use crate::journal::Entry;
use crate::service::{Context, Format, changes, queues};
use crate::{report, text};

pub fn run(context: &Context, id: Option<&str>) -> anyhow::Result<Exit> {
    let history = context.journal().read();
    let in_view =
        |entry: &&Entry| context.clusters.is_empty() || context.clusters.contains(&entry.intent.group.cluster);
    let entries: Vec<&Entry> = match id {
        Some(_) if context.access.demo => anyhow::bail!(super::DEMO_FORGETS),
        Some(id) => vec![changes::find(&history, id)?],
        None => history.entries.iter().filter(in_view).collect(),
    };
    match &entries[..] {
        _ if context.output == Format::Json => {
            let changes: Vec<_> = entries.iter().copied().map(super::json::entry_json).collect();
            out::report(
                context.access.demo,
                &json!({ "schema": 1, "errors": history.problems, "changes": changes, "queues": history.queues }),
            );
        }
        [] if context.access.demo => out::paragraph("", &format!("No changes: {}", super::DEMO_FORGETS)),
        [] => out::line("No changes have been made from here."),
        [entry] if id.is_some() => output::print(&report::entry::sections(entry), context.output),
        _ => table(&entries, &context.access, context.output),
    }
    if id.is_none() && context.output != Format::Json {
        for queue in &history.queues {
            let waiting = text::count(queue.waiting(&history.entries).len(), "group");
            let [resume, abort] = ["resume", "abort"].map(|verb| queues::command(queue, verb, &context.access));
            remark(format!("Queue {} has {waiting} waiting: `{resume}` or `{abort}`", queue.id), context.output);
        }
    }
    history.problems.iter().for_each(out::error);
    Ok(if history.problems.is_empty() { Exit::Clean } else { Exit::Trouble })
}

fn table(entries: &[&Entry], access: &Access, format: Format) {
    let header = ["ID", "WHEN (UTC)", "STATE", "WHO", "WHERE", "GROUP", "ROUTE", "CHANGE"].map(String::from);
    let rows = entries.iter().map(|entry| {
        let (intent, group) = (&entry.intent, &entry.intent.group);
        let ignored = text::join(intent.ignored_checks.iter().map(|code| format!(" (ignored {code})")), "");
        [
            intent.id.to_string(),
            intent.at.strftime("%Y-%m-%d %H:%M").to_string(),
            entry.state().as_str().into(),
            entry.who().into(),
            format!("{} {}", group.account, group.region),
            intent.group_name().to_string(),
            entry.route().to_string(),
            entry.intent.summary()
                + &ignored
                + &entry.stated_reason().map(|it| format!(" (reason: {it})")).unwrap_or_default(),
        ]
    });
    let mut rows: Vec<_> = [header].into_iter().chain(rows).collect();
    let has_one_place = rows[1..].windows(2).all(|pair| pair[0][4] == pair[1][4]);
    let least_needed: &[&str] = match format {
        Format::Markdown => &[],
        _ if has_one_place => &["WHERE", "WHO", "ROUTE"],
        _ => &["WHO", "ROUTE"],
    };
    let left_out = layout::drop_columns_to_fit(&mut rows, least_needed);
    output::table(&rows, format);
    left_out.into_iter().for_each(|sentence| remark(sentence, format));
    for entry in entries.iter().filter(|entry| entry.is_unfinished()) {
        let (resume, abort) = (entry.command("resume", access), entry.command("abort", access));
        remark(format!("{} is unfinished: `{resume}` or `{abort}`", entry.intent.id), format);
    }
}

fn remark(sentence: String, format: Format) {
    out::line("");
    match format {
        Format::Markdown => out::line(report::escape_markdown(&sentence)),
        _ => out::paragraph("", &sentence),
    }
}
