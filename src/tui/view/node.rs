//! One node: what it is, its conditions and its pods.

use std::cmp::Reverse;

use ratatui::style::Style;

use super::lines::{Line, fit, gap, hang, line, plain, shorten, span, stack, wrap};
use super::{Page, node_table, widgets};
use crate::fleet::{Code, Condition, KubeNode, KubePod, NodePods, Verdict};
use crate::rules::{NodeRow, NodeState};
use crate::text;
use crate::tui::state::App;

pub fn page(app: &App, key: &str, width: usize) -> Page {
    let theme = &app.theme;
    let Some(row) = app.chosen_node() else {
        let body = wrap("This node is no longer listed. It may have been terminated.", theme.warn, width);
        return Page { title: line(key, theme.heading), body, ..Page::default() };
    };
    let tone = row.state.tone();
    let note = line(format!("{} {}", widgets::glyph(tone), row.state_in_words()), theme.verdict(tone));
    let below = match &row.node {
        Some(node) => stack([
            widgets::section("Conditions", "", conditions(app, node, width), theme, width),
            widgets::section("Pods", "requests", pods(app, row, width), theme, width),
        ]),
        None => without_node(app, row, width),
    };
    Page {
        title: line(row.name(), theme.heading),
        note,
        body: stack([about(app, row, width), below]),
        ..Page::default()
    }
}

fn about(app: &App, row: &NodeRow, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let labelled = |label: &str, parts: &[Option<String>]| match text::join(parts.iter().flatten(), " · ") {
        value if value.is_empty() => Vec::new(),
        value => widgets::labelled(label, &value, theme, width),
    };
    let remark = if row.unrequested { " (not requested)" } else { "" };
    let price = app.node_list().and_then(|list| row.hourly(app.prices.of(&list.group)));
    let group = row.group.as_ref().map_or_else(|| row.group_in_words(), |group| group.name.to_string());
    let age = row.created.map(|at| format!("{} old", widgets::calm_age(at, app.now)));
    let version =
        row.node.as_ref().filter(|node| !node.version.is_empty()).map(|node| format!("kubelet {}", node.version));
    let mut lines = labelled("Group", &[Some(group)]);
    lines.extend(labelled(
        "Instance",
        &[row.instance.as_deref().map(Into::into), row.zone.as_deref().map(Into::into), age, version],
    ));
    lines.extend(labelled(
        "Type",
        &[
            row.instance_type.as_ref().map(|instance_type| format!("{instance_type}{remark}")),
            row.purchase().map(|purchase| purchase.to_string()),
            price.map(|price| format!("${price:.4} an hour")),
        ],
    ));
    let Some(node) = &row.node else { return lines };
    if let (Some(on), Some([cpu, memory])) = (&row.pods, row.percent_requested()) {
        let (part, whole) = (on.requested, node.allocatable);
        for (label, percent, words) in [
            ("CPU", cpu, format!("{}m of {}m requested", part.cpu_millis, whole.cpu_millis)),
            (
                "Memory",
                memory,
                format!("{} of {} GiB requested", text::gib(part.memory_mib), text::gib(whole.memory_mib)),
            ),
        ] {
            let label = span(format!("{label:<12}"), theme.muted);
            lines.push(
                [label]
                    .into_iter()
                    .chain(node_table::gauge(percent, theme, 25))
                    .chain([gap(2), plain(words)])
                    .collect(),
            );
        }
        lines.extend(labelled("Pods", &[Some(format!("{} of at most {}", on.pods.len(), node.max_pods))]));
    }
    lines.extend(labelled("Taints", &[Some(node.taints.join(", "))]));
    lines
}

fn without_node(app: &App, row: &NodeRow, width: usize) -> Vec<Line> {
    let tracked = row.group.as_ref().and_then(|group| app.board.get(&group.id));
    let message = match row.state {
        NodeState::Unchecked => match row.group.as_ref().and_then(|group| group.kubernetes.failure()) {
            Some(failure) => format!("Whether it has a node was not checked: {}", failure.message),
            None => "The cluster is still being read.".into(),
        },
        NodeState::Joining => "It was launched under 10 minutes ago, and has no node yet.".into(),
        _ => "This instance has no node in the cluster.".into(),
    };
    let mut lines = widgets::said(row.state.tone(), &message, &app.theme, width);
    if row.state == NodeState::NeverJoined {
        let finding = tracked.and_then(|it| it.row.findings.iter().find(|finding| finding.code == Code::NotJoined));
        lines.extend(finding.iter().flat_map(|it| &it.fix).flat_map(|fix| widgets::fix(fix, &app.theme, width)));
    }
    lines
}

/// Each problem in full, then the rest in one paragraph.
fn conditions(app: &App, node: &KubeNode, width: usize) -> Vec<Line> {
    let (theme, mut lines, mut fine) = (&app.theme, Vec::new(), Vec::new());
    for Condition { name, status, since, problem } in node.conditions.iter() {
        match problem {
            Some(problem) => {
                let age = since.map(|at| format!(" for {}", widgets::calm_age(at, app.now))).unwrap_or_default();
                let lead = span(format!("✖ {name} {status}{age} "), theme.failing);
                lines.extend(hang(lead, problem, Style::new(), width));
            }
            None if status == "True" => fine.insert(0, name.clone()),
            None => fine.push(format!("no {name}")),
        }
    }
    if !fine.is_empty() {
        lines.extend(widgets::said(Verdict::Ok, &fine.join(", "), theme, width));
    }
    lines
}

fn pods(app: &App, row: &NodeRow, width: usize) -> Vec<Line> {
    let cluster = app.node_list().and_then(|list| app.board.cluster_of(&list.group));
    match (&row.pods, cluster.and_then(|cluster| cluster.pods.failure())) {
        (Some(on), _) if on.pods.is_empty() => vec![line("No pods.", app.theme.muted)],
        (Some(on), _) => pod_table(app, on, width),
        (None, Some(failure)) => widgets::said(Verdict::Unknown, &failure.message, &app.theme, width),
        (None, None) => vec![line("Reading pods…", app.theme.muted)],
    }
}

fn pod_table(app: &App, on: &NodePods, width: usize) -> Vec<Line> {
    let theme = &app.theme;
    let mut pods: Vec<&KubePod> = on.pods.iter().map(AsRef::as_ref).collect();
    pods.sort_by_key(|pod| (pod.problem.is_none(), Reverse(pod.requests.cpu_millis)));
    let state = pods.iter().filter_map(|pod| pod.problem.as_ref()).map(String::len).max().unwrap_or(0).clamp(5, 20);
    let owner = if width >= 100 { 11 } else { 0 };
    let rest = [owner, state, 6, 8, 8, 4];
    let room = width.saturating_sub(rest.iter().map(|room| room + 2).sum());
    let name = pods.iter().map(|pod| pod.name.len()).max().unwrap_or(0).min(room).max(8);
    let across = |cells: [Line; 7]| -> Line {
        let shown = cells.into_iter().zip([name].into_iter().chain(rest)).filter(|(_, room)| *room > 0);
        shown.map(|(cell, room)| fit(cell, room)).collect::<Vec<_>>().join(&gap(2)).into()
    };
    let row = |pod: &&KubePod| {
        across([
            plain(shorten(&pod.name, name)).into(),
            line(pod.owner.as_deref().unwrap_or("none"), theme.muted),
            pod.problem.as_ref().map_or(line("Ready", theme.ok), |problem| line(problem, theme.warn)),
            plain(format!("{:>5}m", pod.requests.cpu_millis)).into(),
            plain(format!("{:>6}Mi", pod.requests.memory_mib)).into(),
            line(format!("{:>8}", pod.restarts), if pod.restarts > 0 { theme.warn } else { theme.muted }),
            plain(pod.created.map_or("–".into(), |at| widgets::calm_age(at, app.now))).into(),
        ])
    };
    let heading =
        across(["POD", "OWNER", "STATE", "   CPU", "  MEMORY", "RESTARTS", "AGE"].map(|it| line(it, theme.muted)));
    [heading].into_iter().chain(pods.iter().map(row)).collect()
}
