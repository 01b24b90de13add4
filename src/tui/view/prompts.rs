//! What lies over the bottom of any screen: the MFA prompt, the question on quitting, and a passing message.

use ratatui::style::Style;

use super::lines::{Line, boxed, gap, line, span, wrap};
use super::{inset, widgets};
use crate::fleet::Verdict;
use crate::text;
use crate::tui::state::{App, Question};

pub fn lay_over(app: &App, body: &mut Vec<Line>, width: usize) {
    let (theme, height) = (&app.theme, body.len());
    let room = width.saturating_sub(6);
    let dialog = |title: &str, inside: Vec<Line>| {
        let height = inside.len();
        inset(boxed(line(title, theme.accent), inside, theme.accent.not_bold(), width.saturating_sub(2), height))
    };
    let over = if let Some(request) = app.mfa.front() {
        let mut inside =
            wrap(&format!("Profile {} needs a code from {}.", request.profile, request.serial), Style::new(), room);
        inside.extend(toast(app, room));
        inside.push(widgets::field(vec![span("Code ›", theme.accent), gap(1)], &app.mfa_code, room));
        dialog("MFA", inside)
    } else if app.quitting {
        let groups = text::join(app.running().map(|run| &run.group), ", ");
        let consequence = if app.setup.access.demo {
            "Quitting ends the demo, which forgets it."
        } else {
            "Quitting stops it where it is, which is safe. The next dashboard offers it again, and the command that \
             resumes it is printed."
        };
        dialog("Quit?", wrap(&format!("A change to {groups} is still running. {consequence}"), Style::new(), room))
    } else if let Some((question, input)) = &app.question {
        let title = match question {
            Question::GroupName => "Name of the new group; empty picks a free one",
            Question::PatchFile(_) => "Save the patch to a new file",
        };
        dialog(title, vec![widgets::field(vec![span("› ", theme.accent)], input, room)])
    } else if app.giving_reason {
        dialog("Reason, for the history", vec![widgets::field(vec![span("› ", theme.accent)], &app.reason, room)])
    } else if app.stack.is_empty() {
        inset(toast(app, width.saturating_sub(2)))
    } else {
        // A page has the message in its foot, where it hides nothing.
        return;
    };
    body.truncate(height.saturating_sub(over.len()));
    body.extend(over);
    body.drain(..body.len() - height);
}

pub fn toast(app: &App, width: usize) -> Vec<Line> {
    match app.toast.as_ref().map(|toast| &toast.message) {
        Some(Ok(message)) => widgets::said(Verdict::Ok, message, &app.theme, width),
        Some(Err(message)) => widgets::said(Verdict::Warn, message, &app.theme, width),
        None => Vec::new(),
    }
}
