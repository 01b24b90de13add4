//! The four layers of a group, and the signs between them.

use ratatui::style::Style;
use ratatui::text::Span;

use super::lines::{Line, cut, gap, line, span};
use super::mix;
use crate::fleet::{Backing, Code, Declared, Group, Kind, Layer, Severity, TypeList};
use crate::rules::Row;
use crate::text;
use crate::tui::theme::Theme;

/// Where two neighbouring layers meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Joint {
    Declared,
    Asg,
    Running,
}

impl Joint {
    pub const ALL: [Self; 3] = [Self::Declared, Self::Asg, Self::Running];

    /// How badly the two sides disagree, as the rules found.
    pub fn dispute(self, row: &Row) -> Option<Severity> {
        let codes: &[Code] = match self {
            Self::Declared => &[Code::DeclaredDiffers, Code::DeclaredOrder],
            Self::Asg => &Code::OF_ASG_EDIT,
            Self::Running => &[Code::UnrequestedType],
        };
        row.findings.iter().find(|finding| codes.contains(&finding.code)).map(|finding| finding.counted_severity())
    }

    /// `=` only between two layers that were both read.
    pub fn sign(self, row: &Row, theme: &Theme) -> Span<'static> {
        let (requested, effective) = (&row.group.requested, &row.group.effective);
        let agree = match self {
            Self::Declared if row.declared.as_ref().is_some_and(|it| it.requirements.is_some()) && !row.is_unseen() => {
                Some(self.dispute(row).is_none())
            }
            Self::Running if let Layer::Requirements(_) = effective => Some(self.dispute(row).is_none()),
            Self::Declared => row.declared_types().zip(requested.types()).map(|(ours, theirs)| ours == theirs),
            Self::Asg => requested.types().zip(effective.types()).map(|(ours, theirs)| ours == theirs),
            // Nodes are judged against the request, but this sign stands between them and the ASG.
            Self::Running => (effective.types().zip(row.group.running()))
                .filter(|(_, running)| !running.is_empty())
                .map(|(listed, running)| running.keys().all(|instance_type| listed.contains(instance_type))),
        };
        match agree {
            Some(true) => span("=", theme.muted),
            Some(false) => span(theme.differs(), self.style(row, theme)),
            None => span("·", theme.muted),
        }
    }

    pub fn style(self, row: &Row, theme: &Theme) -> Style {
        self.dispute(row).filter(|severity| *severity > Severity::Warn).map_or(theme.warn, |_| theme.drift)
    }
}

/// Who holds the requested list, and who launches from the effective one. A self-managed ASG does both.
pub fn holders(group: &Group) -> (Option<&'static str>, &'static str) {
    match group.id.kind {
        Kind::Managed => (Some("EKS"), "ASG"),
        Kind::SelfManaged => (None, "ASG"),
        Kind::Karpenter | Kind::AutoMode => (None, "pool"),
    }
}

/// `a > b > c` where launches follow the order, else with commas; as many as fit, and a count of the rest.
pub fn list(types: &TypeList, row: &Row, style: Style, theme: &Theme, width: usize) -> Line {
    let separator = if row.group.follows_order { " > " } else { ", " };
    let first = |shown: usize, rest: &str| {
        let names = types
            .iter()
            .take(shown)
            .flat_map(|instance_type| [span(separator, theme.muted), span(instance_type.as_str(), style)]);
        names.skip(1).chain((shown < types.len()).then(|| span(rest, theme.muted))).collect::<Line>()
    };
    let counted = |shown| first(shown, &format!(" +{} more", types.len() - shown));
    let mut attempts = (1..=types.len().min(width / 8 + 1)).rev().map(counted);
    attempts.find(|line| line.width() <= width).unwrap_or_else(|| cut(first(1, &format!("{separator}…")), width))
}

pub fn layer(layer: &Layer, row: &Row, theme: &Theme, width: usize) -> Line {
    match layer {
        Layer::Types(types) => list(types, row, Style::new(), theme, width),
        Layer::Attributes(words) => line(words.to_string(), Style::new()),
        Layer::Requirements(allowed) => match allowed.count() {
            // The count says more than the last of the words.
            Some(count) if allowed.to_string().chars().count() > width => {
                let parts: Vec<&str> = allowed.words.split(" · ").collect();
                let first = |shown: usize| text::join(parts[..shown].iter().chain([&count.as_str()]), " · ");
                let fitting = (1..parts.len()).rev().map(first).find(|words| words.chars().count() <= width);
                line(fitting.unwrap_or(count), Style::new())
            }
            _ => line(allowed.to_string(), Style::new()),
        },
        Layer::Unseen => line("not read", theme.unknown),
        Layer::Absent => line("none", theme.muted),
        Layer::Pending => line("reading…", theme.muted),
        Layer::Unreadable(_) => line("unreadable", theme.unknown),
    }
}

pub fn declared(row: &Row, theme: &Theme, width: usize) -> Line {
    match (row.declared_types(), &row.declared) {
        (Some(types), _) => list(types, row, Style::new(), theme, width),
        (None, Some(Declared { requirements: Some(words), .. })) => line(words, Style::new()),
        (None, Some(_)) => line("unresolved", theme.muted),
        (None, None) => line("–", theme.muted),
    }
}

/// The running types, or why there are none to name.
pub fn running(row: &Row, shares: &[mix::Share], theme: &Theme, width: usize) -> Line {
    let group = &row.group;
    let asg_is_gone = match &group.backing {
        Backing::Asg(backing) => backing.asg().is_none(),
        Backing::Pool(_) => false,
    };
    match (group.nodes.value(), mix::shortage(row)) {
        (None, _) if group.nodes.is_pending() => line("reading…", theme.muted),
        (None, _) => line("unreadable", theme.unknown),
        _ if asg_is_gone => line("no ASG", theme.verdict(row.verdict)),
        _ if !shares.is_empty() => mix::legend(shares, theme, width),
        (_, Some(cause)) => line(format!("none: {cause}"), theme.failing),
        _ if group.in_service().next().is_some() => line("types not known", theme.unknown),
        _ => line("none", theme.muted),
    }
}

/// `declared m5.large ≠ requested m4.large = effective m4.large = running m4.large×3`, as full as `width` allows.
pub fn chain(row: &Row, theme: &Theme, width: usize) -> Line {
    let (shares, requested, effective) = (mix::shares(row, theme), &row.group.requested, &row.group.effective);
    let attempt = |(room, terse): (usize, bool)| {
        let mut spans = Vec::new();
        let mut link = |label: &str, value: Option<Line>, joint: Option<Joint>| {
            spans.push(span(label, theme.muted));
            spans.extend(value.into_iter().flat_map(|value| [gap(1)].into_iter().chain(value)));
            spans.extend(joint.into_iter().flat_map(|joint| [gap(1), joint.sign(row, theme), gap(1)]));
        };
        if row.declared.is_some() {
            link("declared", Some(declared(row, theme, room)), Some(Joint::Declared));
        }
        // Where room is short, a layer that repeats the one before it is only named.
        let repeats_declared = terse && requested.types().is_some() && requested.types() == row.declared_types();
        let value = |own: &Layer, repeats: bool| (!repeats).then(|| cut(layer(own, row, theme, room), room));
        match holders(&row.group) {
            (Some(_), _) if room > 24 || effective != requested => {
                link("requested", value(requested, repeats_declared), Some(Joint::Asg));
                link("effective", value(effective, terse && effective == requested), Some(Joint::Running));
            }
            _ => link("requested", value(effective, repeats_declared), Some(Joint::Running)),
        }
        link("running", Some(running(row, &shares, theme, room + 4)), None);
        Line::from(spans)
    };
    let mut attempts = [(80, false), (80, true), (36, true), (24, true)].into_iter().map(attempt);
    attempts.find(|line| line.width() <= width).unwrap_or_else(|| attempt((15, true)))
}
