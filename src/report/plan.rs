//! A plan in words.

use serde::Serialize;

use super::{Line, Section, Tone, Topic, managing, pool};
use crate::change::{AsgPlan, ByKind, Check, CheckCode, Plan, Status};
use crate::command::Access;
use crate::fleet::{Instance, Kind, Override};
use crate::journal::{Replacement, Route, Work};
use crate::text;

/// One write that a plan will make.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Operation {
    pub operation: &'static str,
    pub detail: String,
}

pub fn sections(plan: &Plan) -> Vec<Section> {
    let mut sections = match plan.by_kind() {
        ByKind::Asg(plan) => asg_sections(&plan),
        ByKind::Pool(plan) => pool::sections(&plan),
    };
    // Without a route or a list there is no work to describe.
    if plan.blocking().any(|check| matches!(check.code, CheckCode::WrongRoute | CheckCode::EmptyList)) {
        sections.retain(|section| matches!(section.topic, Topic::Summary | Topic::Checks));
        if let Some(summary) = sections.first_mut() {
            summary.lines.retain(|line| ["group", "account", "note"].contains(&line.label.as_str()));
        }
    }
    sections
}

/// The plan's writes, its caution and its way back, for a program.
pub fn particulars(plan: &Plan) -> (Vec<Operation>, Option<&'static str>, String) {
    match plan.by_kind() {
        ByKind::Asg(plan) => (operations(&plan), caution(&plan), way_back(&plan)),
        ByKind::Pool(plan) => (pool::operations(&plan), pool::caution(&plan), pool::way_back(&plan)),
    }
}

/// The summary, the checks, the writes, and where they apply the two routes side by side and the source patch.
fn asg_sections(plan: &AsgPlan) -> Vec<Section> {
    let mut sections = vec![Section::new(Topic::Summary, "Plan", summary(plan))];
    if !plan.unchanged {
        let writes = operations(plan).into_iter().map(|it| Line::plain(it.detail).labelled(it.operation));
        sections.push(Section::new(Topic::Checks, "Checks", check_lines(&plan.checks)));
        sections.push(Section::new(Topic::Writes, "Writes", writes.collect()));
        sections.push(Section::new(Topic::Comparison, "Two ways to do this", comparison(plan)));
    }
    sections.extend(plan.source.as_ref().map(Section::of_source));
    sections.retain(|section| !section.lines.is_empty());
    sections
}

fn summary(plan: &AsgPlan) -> Vec<Line> {
    let (group, id) = (&plan.group, &plan.group.id);
    let mut lines = vec![
        Line::plain(format!("{id} ({}, {})", id.kind, group.purchase())).labelled("group"),
        Line::plain(format!("{} in {}", id.account, id.region)).labelled("account"),
    ];
    if let Some(pool) = &plan.facts.namesake {
        lines.push(Line::new(Tone::Warn, format!("a pool has the same name; for that, write {pool}")).labelled("note"));
    }
    if plan.unchanged {
        lines.push(Line::new(Tone::Good, plan.why_unchanged()).labelled("result"));
        return lines;
    }
    lines.push(Line::plain(format!("{}: {}", plan.route, route_in_words(plan))).labelled("route"));
    lines.extend(match &plan.work {
        Work::Scale(scaling) => managing::scale_lines(plan, scaling),
        Work::Node(_) => managing::node_lines(plan),
        _ => list_lines(plan),
    });
    lines.extend(plan.cost.as_ref().map(|cost| Line::plain(cost).labelled("cost")));
    if plan.route != Route::Node {
        let unknown = "unknown: no tag or file names one, and Terraform leaves no tag";
        lines.push(Line::plain(plan.owner_name().unwrap_or(unknown)).labelled("owner"));
    }
    lines.push(Line::plain(way_back(plan)).labelled("undo"));
    lines
}

fn list_lines(plan: &AsgPlan) -> Vec<Line> {
    let mut lines = Vec::new();
    let [before, after] = plan.before_and_after();
    if plan.route == Route::Roll {
        lines.push(Line::plain(after).labelled("list"));
    } else {
        lines.push(Line::new(Tone::Removed, if before.is_empty() { "no list" } else { &before }).labelled("before"));
        lines.push(Line::new(Tone::Added, after).labelled("after"));
        let removed = plan.removed();
        if !removed.is_empty() {
            lines.push(Line::new(Tone::Removed, removed.to_string()).labelled("removes"));
        }
    }
    lines.push(Line::plain(nodes_in_words(plan)).labelled("nodes"));
    lines.extend(plan.replacement().map(|it| Line::plain(sizes_in_words(it)).labelled("sizes")));
    lines.extend(caution(plan).map(|caution| Line::new(Tone::Warn, caution).labelled("caution")));
    lines
}

fn route_in_words(plan: &AsgPlan) -> String {
    match &plan.work {
        _ if plan.work.excluded().is_some() => "set the types that its attributes exclude, in seconds".into(),
        Work::Asg { .. } => "rewrite the Auto Scaling group's list, in seconds".into(),
        Work::Pool(_) => "only for a pool".into(),
        Work::Template => "a new launch template version, then an EKS rolling update".into(),
        Work::Replace(it) if plan.facts.is_cluster_unreachable() => {
            format!("create {}, then pause for a drain by hand, as Kubernetes is unreachable", it.new_name)
        }
        Work::Replace(it) => format!("create {}, drain the old group, then delete it", it.new_name),
        Work::Roll { .. } => "add a node, drain a stale one, terminate it, and repeat".into(),
        Work::Scale(_) => managing::scale_route(plan),
        Work::Node(work) => managing::node_route(work),
    }
}

/// How many nodes run a type that the plan leaves out.
pub(super) fn stale_nodes(plan: &AsgPlan) -> usize {
    let Some(overrides) = plan.work.excluded() else { return plan.group.unlisted(&plan.after).count() };
    let is_excluded =
        |node: &&Instance| plan.group.type_of(node).is_some_and(|it| Override::all_exclude(overrides, it));
    plan.group.asg().map_or(0, |asg| asg.in_service().filter(is_excluded).count())
}

fn nodes_in_words(plan: &AsgPlan) -> String {
    let replaced = text::count(plan.nodes_replaced, "node");
    match &plan.work {
        Work::Asg { .. } => match stale_nodes(plan) {
            stale @ 1.. if plan.work.excluded().is_some() => {
                format!("no nodes replaced; {stale} of an excluded type stay")
            }
            0 => "no nodes replaced; only later launches follow the new list".into(),
            stale => format!("no nodes replaced; {stale} will run an unlisted type until `{}`", plan.command("roll")),
        },
        Work::Pool(_) => "no nodes replaced".into(),
        Work::Template => format!("{replaced} replaced by EKS, which honours PodDisruptionBudgets"),
        Work::Replace(it) if plan.nodes_replaced == 0 => format!("none to replace; {} new", it.nodes),
        Work::Replace(it) => format!("{replaced} replaced by {} new; both groups run meanwhile", it.nodes),
        Work::Roll { instances, .. } => format!("{replaced} replaced: {}", instances.join(", ")),
        Work::Scale(_) | Work::Node(_) => format!("{replaced} replaced"),
    }
}

/// `min 1 -> 4, desired 3 -> 12, max 4 -> 16`.
fn sizes_in_words(replacement: &Replacement) -> String {
    let (old, new) = (replacement.old_sizes, replacement.new_sizes());
    let sizes = [("min", old.min, new.min), ("desired", old.desired, new.desired), ("max", old.max, new.max)];
    let words = |(name, old, new)| if old == new { format!("{name} {old}") } else { format!("{name} {old} -> {new}") };
    text::join(sizes.map(words), ", ")
}

pub fn caution(plan: &AsgPlan) -> Option<&'static str> {
    let agrees_with_eks = plan.group.requested().types() == Some(&plan.after);
    match plan.route {
        Route::Asg if plan.group.id.kind == Kind::Managed && agrees_with_eks => {
            Some("AWS does not support editing a managed group's ASG. This unsupported edit puts EKS's own list back.")
        }
        Route::Asg if plan.group.id.kind == Kind::Managed => Some(
            "AWS does not support editing a managed group's ASG. EKS keeps its old list and may restore it, and \
                 after this unsupported edit the group will show drift until it is replaced.",
        ),
        Route::Template => Some("The rolling update cannot be cancelled once it has started."),
        _ => None,
    }
}

/// `nodedrift undo last`. The demo has only the verb, since its next command would not find the change.
pub(super) fn on_last_change(verb: &'static str, access: &Access) -> String {
    if access.demo { verb.to_owned() } else { access.nodedrift(verb).arg("last").to_string() }
}

pub fn way_back(plan: &AsgPlan) -> String {
    let [undo, abort] = ["undo", "abort"].map(|verb| on_last_change(verb, &plan.group.access));
    match &plan.work {
        Work::Scale(_) => managing::scale_way_back(plan),
        Work::Node(work) => managing::node_way_back(work, &plan.group.access),
        Work::Asg { .. } | Work::Pool(_) => format!("`{undo}` puts the old list back"),
        Work::Template => format!("`{undo}` once it has ended, which replaces every node again"),
        Work::Replace(_) => format!("`{abort}` until the old group is deleted; then `{undo}`"),
        Work::Roll { .. } => format!("`{abort}` stops it; terminated nodes do not come back"),
    }
}

pub(super) fn check_lines(checks: &[Check]) -> Vec<Line> {
    let (passed, raised): (Vec<&Check>, Vec<&Check>) = checks.iter().partition(|it| it.status == Status::Pass);
    let mut lines: Vec<Line> = raised.into_iter().map(check_line).collect();
    lines.push(Line::new(Tone::Good, text::count(passed.len(), "check")).labelled("pass"));
    lines
}

pub fn operations(plan: &AsgPlan) -> Vec<Operation> {
    let write = |operation, detail: String| Operation { operation, detail };
    let name = &plan.group.id.name;
    let asg = plan.group.asg().map_or(name, |asg| &asg.name);
    let template = plan.group.template_ref().map_or("the template", |template| template.label());
    let source = plan.preconditions.template_number.map_or("the version in use".into(), |it| format!("version {it}"));
    let version = || {
        let with = match &plan.after[..] {
            [only] => format!("with {only}"),
            _ => "but with no instance type".into(),
        };
        write("CreateLaunchTemplateVersion", format!("{template}: a copy of {source}, {with}"))
    };
    match &plan.work {
        Work::Asg { overrides } => {
            let what = match plan.preconditions.distribution {
                _ if overrides.is_empty() => "back to its plain launch template",
                Some(_) => "the overrides and nothing else",
                None => "its plain launch template becomes a mixed instances policy",
            };
            vec![write("UpdateAutoScalingGroup", format!("{asg}: {what}"))]
        }
        Work::Pool(_) => Vec::new(),
        Work::Template => vec![
            version(),
            write("UpdateNodegroupVersion", format!("{name}: move to that new version; {}", image(plan))),
        ],
        Work::Replace(it) => {
            let (new, nodes) = (&it.new_name, text::count(it.nodes as usize, "node"));
            let mut writes = vec![
                write("CreateNodegroup", format!("{new}: {nodes}, {}; all else as in {name}", image(plan))),
                write("TagResource", format!("{new}: show other hosts who is running the change")),
                write("UpdateNodegroupConfig", format!("{name}: hold its size")),
                write("Kubernetes", format!("{name}: taint, then cordon and evict in batches")),
                write("DeleteNodegroup", format!("{name}: only on a second confirmation (--delete-old)")),
                write("UpdateNodegroupConfig", format!("{new}: minimum down to {}", it.new_sizes().min)),
                write("UntagResource", format!("{new}: mark the change finished")),
            ];
            if it.new_version {
                writes.insert(0, version());
            }
            writes
        }
        Work::Roll { .. } => vec![
            write("UpdateAutoScalingGroup", format!("{asg}: raise desired capacity for each stale node")),
            write("Kubernetes", "taint the stale nodes; cordon and evict one at a time".into()),
            write("TerminateInstanceInAutoScalingGroup", "each drained instance, lowering the desired size".into()),
        ],
        Work::Scale(scaling) => managing::scale_operations(plan, scaling),
        Work::Node(work) => managing::node_operations(plan, work),
    }
}

fn image(plan: &AsgPlan) -> String {
    match plan.group.nodegroup().map(|nodegroup| (&nodegroup.version, &nodegroup.release_version)) {
        Some((Some(version), _)) if plan.request.newest_ami => {
            format!("Kubernetes pinned at {version}, the newest AMI")
        }
        Some((Some(version), Some(release))) if !plan.group.has_custom_image() => {
            format!("Kubernetes pinned at {version}, the AMI at {release}")
        }
        _ => "the template's own image stays".into(),
    }
}

/// For a managed group's pure reorder or failing launch, where the emergency lever is a real choice.
fn comparison(plan: &AsgPlan) -> Vec<Line> {
    let group = &plan.group;
    let reorder = [group.requested(), group.effective()]
        .iter()
        .any(|layer| layer.types().is_some_and(|list| list.same_set(&plan.after) && *list != plan.after));
    if group.id.kind != Kind::Managed || !plan.route.changes_list() || !(reorder || group.failing_launch().is_some()) {
        return Vec::new();
    }
    let nodes = text::count(group.asg().map_or(0, |asg| asg.in_service().count()), "node");
    let rows = [
        ("", "--via asg", "--via replace".to_string()),
        ("takes", "seconds", "minutes to hours".into()),
        ("nodes", "no nodes replaced", format!("{nodes} replaced")),
        ("capacity", "as it is", "double capacity meanwhile".into()),
        ("AWS", "unsupported, may not last", "supported, lasts".into()),
    ];
    let line = |(label, asg, replace)| Line::new(Tone::Code, format!("{label:<10}{asg:<28}{replace}"));
    rows.into_iter().map(line).collect()
}

pub(super) fn check_line(check: &Check) -> Line {
    let (label, tone) = match check.status {
        _ if check.ignored => ("ignored", Tone::Warn),
        Status::Block => ("block", Tone::Bad),
        Status::Unknown => ("unknown", if check.blocks() { Tone::Bad } else { Tone::Dim }),
        _ => ("warn", Tone::Warn),
    };
    Line::new(tone, format!("{}: {}", check.code, check.message)).labelled(label)
}
