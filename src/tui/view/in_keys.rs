//! Findings and checks are worded for the command line. Here their commands and flags become keys.

use crate::fleet::{Code, Finding, TypeList};
use crate::journal::Route;
use crate::report::{Section, Tone, Topic};
use crate::rules::Row;
use crate::tui::keys::{Action, key_for};
use crate::tui::state::App;

/// A finding's fix. A command stays only where no key does the same.
pub fn fix(app: &App, row: &Row, finding: &Finding) -> Option<String> {
    let fix = fix_in_keys(row, finding)?;
    let names_a_key = finding.fix.as_ref() != Some(&fix);
    Some(if names_a_key && app.is_locked(&row.group.id) { format!("{fix} This dashboard is read-only.") } else { fix })
}

fn fix_in_keys(row: &Row, finding: &Finding) -> Option<String> {
    let key = key_for(Action::Fix);
    // The key makes the fix of the worst finding that has one.
    let worst = row.findings.iter().find(|it| it.fix_types.is_some() || it.fix_max.is_some() || it.fix_pool.is_some());
    let is_worst = worst.is_some_and(|worst| std::ptr::eq(worst, finding));
    match finding.fix_max {
        Some(max) if is_worst => return Some(format!("{key} scales it, with a maximum of {max} filled in.")),
        Some(max) => return Some(format!("Press {} and raise its maximum to {max}.", key_for(Action::Scale))),
        None => {}
    }
    if finding.code == Code::DeclaredReplaced {
        return Some(format!("Press {} and then enter for the steps that hand it over.", key_for(Action::Edit)));
    }
    let filled_in = worst.and_then(|it| it.fix_types.as_ref());
    let edits_pool = finding.fix_pool.is_some() && is_worst;
    let worded = finding.fix.as_ref()?;
    let in_keys = reword(worded, |words| match words {
        ["kubectl", "edit", ..] if edits_pool => Some(format!("press {key}")),
        _ => command(words, filled_in),
    });
    match &finding.fix_types {
        Some(list) if !worded.contains("`nodedrift apply") => {
            let key = if Some(list) == filled_in { key } else { key_for(Action::Edit) };
            Some(format!("{in_keys} Press {key} to list {list}."))
        }
        _ => Some(in_keys),
    }
}

/// A check, or a line of a plan.
pub fn sentence(text: &str) -> String {
    reword(text, |words| command(words, None))
}

/// A plan's section. What is meant to be pasted elsewhere stays as it is.
pub fn section(section: &mut Section) {
    if matches!(section.topic, Topic::Summary | Topic::Checks | Topic::Writes) {
        for line in section.lines.iter_mut().filter(|line| !matches!(line.tone, Tone::Code | Tone::Command)) {
            line.text = sentence(&line.text);
        }
    }
}

fn route(name: &str) -> String {
    format!("the {name} route ({} switches routes)", key_for(Action::NextRoute))
}

fn command(words: &[&str], filled_in: Option<&TypeList>) -> Option<String> {
    let value = |flag: &str| words.iter().skip_while(|word| **word != flag).nth(1).copied();
    let named = |what: &str, action| Some(format!("{what} ({})", key_for(action)));
    let on_change = |what: &str, action| Some(format!("{what} ({} on the change)", key_for(action)));
    match words {
        ["--via", name] => Some(route(name)),
        ["nodedrift", "roll", ..] => named("a roll", Action::Roll),
        ["nodedrift", "suggest", ..] => named("the editor", Action::Edit),
        ["nodedrift", "undo", ..] | ["undo"] => Some(format!("undo ({} in the history)", key_for(Action::Undo))),
        ["nodedrift", "abort", ..] | ["abort"] => on_change("abort", Action::Abort),
        ["nodedrift", "resume", ..] => on_change("resume", Action::Resume),
        ["nodedrift", "apply", ..] if !words.contains(&"--newest-ami") => {
            let types = value("--types")?;
            let is_filled_in = filled_in.is_some_and(|list| list.argument() == types);
            let key = key_for(if is_filled_in { Action::Fix } else { Action::Edit });
            let by = value("--via").map(|name| format!(" by {}", route(name))).unwrap_or_default();
            Some(format!("press {key} to list {}{by}", types.replace(',', ", ")))
        }
        _ => None,
    }
}

/// Puts `key_words` in place of each command in backticks that it knows, and keys in place of flags.
fn reword(text: &str, key_words: impl Fn(&[&str]) -> Option<String>) -> String {
    let (mut said, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('`')
        && let Some((quoted, after)) = after.split_once('`')
    {
        said += &flags(before);
        // The demo prints other programs' commands as comments.
        match key_words(&Vec::from_iter(quoted.trim_start_matches("# ").split(' '))) {
            Some(mut words) => {
                let opens_fix = said.is_empty() && text.ends_with('.');
                let is_told_to_run = said.ends_with("Run ");
                if is_told_to_run || said.ends_with(" run ") {
                    said.truncate(said.len() - "run ".len());
                }
                if opens_fix || is_told_to_run || said.ends_with(". ") {
                    words[..1].make_ascii_uppercase();
                }
                if said.ends_with('(') {
                    words = words.replace(" (", ": ").replace(')', "");
                }
                said += &words;
            }
            None => said += &format!("`{quoted}`"),
        }
        rest = after;
    }
    said + &flags(rest)
}

fn flags(text: &str) -> String {
    if !text.contains("--") {
        return text.to_owned();
    }
    let mut text = text
        .replace("with --name", &format!("with {}", key_for(Action::NameGroup)))
        .replace(
            "Give it one with --types, or edit its requirements in the dashboard",
            &format!("Edit it alone, with {}", key_for(Action::Edit)),
        )
        .replace("--remove alone", "a removal alone")
        .replace("(--delete-old)", &format!("({})", key_for(Action::DeleteOld)));
    for name in [Route::Asg, Route::Replace, Route::Template].map(Route::as_str) {
        text = text.replace(&format!("--via {name}"), &route(name));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::sentence;

    #[test]
    fn commands_and_flags_become_keys_where_a_key_does_the_same() {
        assert_eq!(sentence("`nodedrift roll a/b --demo` replaces them."), "A roll (R) replaces them.");
        assert_eq!(sentence("no: use --via replace"), "no: use the replace route (tab switches routes)");
        assert_eq!(sentence("first (`--via replace`)."), "first (the replace route: tab switches routes).");
        for kept in ["`nodedrift apply a/b --via replace --types m5.large --newest-ami`", "a ` alone", "`kubectl get`"]
        {
            assert_eq!(sentence(kept), kept);
        }
    }
}
