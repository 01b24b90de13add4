//! A journalled change in words.

use jiff::Timestamp;

use super::{Line, Section, Tone, Topic};
use crate::fleet::TypeList;
use crate::journal::{Entry, Event, Intent, Work};
use crate::text;

/// The change and the writes that it has made, to show before a resume or an abort and in the history.
pub fn sections(entry: &Entry) -> Vec<Section> {
    let Intent { id, at, by, from, group, ignored_checks, .. } = &entry.intent;
    let mut about = vec![
        Line::plain(format!("{} in account {}, {}", entry.intent.group_name(), group.account, group.region))
            .labelled("group"),
        Line::plain(format!("{}: {}", entry.route(), entry.intent.summary())).labelled("change"),
        Line::plain(format!("{} by {by} from {from}", at.strftime("%Y-%m-%d %H:%M:%S UTC"))).labelled("started"),
    ];
    about.extend(entry.stated_reason().map(|reason| Line::plain(reason).labelled("reason")));
    about.extend(entry.queue().map(|queue| Line::plain(&**queue).labelled("queue")));
    if !ignored_checks.is_empty() {
        about.push(Line::new(Tone::Warn, ignored_checks.join(", ")).labelled("ignored"));
    }
    let aborting = if entry.is_aborting() && entry.is_unfinished() { " while aborting" } else { "" };
    let sentences = |reason: &str| text::join(reason.lines().map(|line| line.trim_end_matches('.')), ". ");
    let reason = entry.reason().map(|reason| format!(": {}", sentences(reason))).unwrap_or_default();
    about.push(Line::plain(format!("{}{aborting}{reason}", entry.state().as_str())).labelled("state"));
    if let Some(driver) = &entry.driver {
        about.push(Line::new(Tone::Warn, driver.describe(Timestamp::now())).labelled("held by"));
    }
    let writes = entry.records.iter().filter_map(|record| {
        let line = match &record.event {
            Event::Sending { what, .. } => Line::plain(what),
            Event::Rejected { error, .. } => Line::new(Tone::Bad, error),
            _ => return None,
        };
        Some(line.labelled(record.at.strftime("%H:%M:%S").to_string()))
    });
    let sections = [
        Section::new(Topic::Summary, format!("Change {id}"), about),
        Section::new(Topic::Writes, "Writes", writes.collect()),
    ];
    sections.into_iter().filter(|section| !section.lines.is_empty()).collect()
}

/// Only what differs, for a row that has no room for both lists.
pub fn edit_in_brief(work: &Work, before: &TypeList, after: &TypeList) -> String {
    if !matches!(work, Work::Asg { .. } | Work::Template | Work::Replace(_)) || work.excluded().is_some() {
        return work.summary(before, after);
    }
    let (removed, added) = (before.without(after), after.without(before));
    match (removed.is_empty(), added.is_empty()) {
        (false, false) => format!("{removed} -> {added}"),
        (false, true) => format!("remove {removed}"),
        (true, false) => format!("add {added}"),
        (true, true) if before == after => format!("keep {after}"),
        (true, true) => format!("reorder: {}", text::join(after.iter(), " > ")),
    }
}
