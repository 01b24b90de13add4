//! Where the declared, requested and effective lists disagree.

use std::fmt::Display;

use crate::command::{self, Command};
use crate::fleet::{
    AsgGroup, Code, DEPLOY_WARNING_AFTER_APPLY, Declared, EKS_DEFAULT_TYPE, Finding, Kind, Layer, Manager, Origin,
    Severity, TypeList,
};
use crate::journal::Route;
use crate::rules::findings::{Case, Skipped};
use crate::text;

/// What terraform-aws-eks sends, up to version 17, when it finds no type.
const MODULE_DEFAULT_TYPE: &str = "m4.large";

pub fn judge(case: &mut Case<'_>, group: &AsgGroup) {
    template_skew(case, group);
    if matches!(case.group.requested, Layer::Attributes(_))
        && case.declared.is_some_and(|declared| declared.types.is_some())
    {
        let reason = "the group selects by attributes, and has no list to compare".to_owned();
        case.skipped.push(Skipped { code: Code::DeclaredDiffers, reason });
    }
    let Some(requested) = case.group.requested.types().cloned() else { return };
    match case.declared {
        Some(declared) => against_declared(case, group, declared, &requested),
        None if group.id.kind == Kind::Managed => default_type(case, &requested),
        None => {}
    }
    match case.group.effective.clone() {
        Layer::Types(effective) => against_asg(case, &requested, &effective),
        attributes @ Layer::Attributes(_) => {
            let message = format!("{}.", asg_against_eks(&requested, attributes));
            case.report(Finding::new(Code::AsgDiffers, Severity::Drift, message));
        }
        _ => {}
    }
}

/// How much a difference in order matters, and the words for when it hardly does.
fn weight_of_order(case: &Case<'_>) -> (Severity, &'static str) {
    if case.group.follows_order {
        return (Severity::Drift, "");
    }
    (Severity::Warn, " Launches ignore order here, though Cluster Autoscaler plans with the first type.")
}

fn apply(case: &Case<'_>, list: &TypeList) -> Command {
    case.group.command("apply").option("--types", list.argument())
}

fn ordered(list: &TypeList) -> String {
    text::join(list.iter(), " > ")
}

fn against_declared(case: &mut Case<'_>, group: &AsgGroup, declared: &Declared, requested: &TypeList) {
    let Some(wanted) = declared.types.as_ref().map(TypeList::distinct) else { return };
    let origin = &declared.origin;
    let holder = match group.manager {
        Manager::Eks(_) => "EKS",
        Manager::Operator => "its ASG",
    };
    // A mistake in the file is a finding of its own, and is not told twice.
    let is_told = |sentence: &&str| declared.findings.iter().any(|it| it.message.contains(sentence.trim_end()));
    let sentences = declared.explanation.iter().flat_map(|why| why.split_inclusive(". "));
    let (told, untold): (Vec<&str>, Vec<&str>) = sentences.partition(is_told);
    let why = text::join(untold.iter().map(|sentence| format!(" {}", sentence.trim_end())), "");
    let finding = if !wanted.same_set(requested) {
        Finding::new(
            Code::DeclaredDiffers,
            Severity::Drift,
            format!("{origin} declares {wanted}, but the requested list ({holder}) is {requested}.{why}"),
        )
    } else if wanted != requested.distinct() {
        let (severity, aside) = weight_of_order(case);
        let message = format!(
            "{origin} declares {}, but the requested list ({holder}) is {}.{aside}{why}",
            ordered(&wanted),
            ordered(requested)
        );
        Finding::new(Code::DeclaredOrder, severity, message)
    } else {
        // Correcting the key then deploys the list that the group has.
        return drop_deploy_warning(case, |finding| finding.code == Code::IgnoredKey);
    };
    let deployed = matches!(origin, Origin::File { tool, .. } if tool.replaces_managed_group);
    let mut warning = String::new();
    if deployed && group.id.kind == Kind::Managed {
        drop_deploy_warning(case, |_| true);
        warning = format!(" {DEPLOY_WARNING_AFTER_APPLY}");
    }
    let at_source = match origin {
        Origin::File { .. } if told.is_empty() => "or correct the file".to_owned(),
        Origin::File { .. } => "then correct the file".to_owned(),
        _ => format!("or correct {origin}"),
    };
    let fix = format!("`{}`, {at_source}.{warning}", apply(case, &wanted));
    case.report(finding.with_fix(fix).with_fix_types(wanted));
}

fn drop_deploy_warning(case: &mut Case<'_>, from: impl Fn(&Finding) -> bool) {
    case.findings.iter_mut().filter(|it| from(it)).for_each(|it| it.set_deploy_warning(false));
}

fn asg_against_eks(requested: impl Display, effective: impl Display) -> String {
    format!("The requested list (EKS) is {requested}, but the effective list (its ASG) is {effective}")
}

fn against_asg(case: &mut Case<'_>, requested: &TypeList, effective: &TypeList) {
    if requested.distinct() == effective.distinct() {
        return;
    }
    let id = &case.group.id;
    let ours =
        case.changes.iter().filter(|it| it.group == *id && it.route == Route::Asg).max_by_key(|change| change.at);
    let ours = ours.filter(|change| change.after == *effective);
    let by = ours
        .map(|it| format!(" Change {} by {} set it {} ago.", it.id, it.by, text::age(it.at, case.now)))
        .unwrap_or_default();
    let finding = if requested.same_set(effective) {
        let (severity, aside) = weight_of_order(case);
        let message = format!("{}.{aside}{by}", asg_against_eks(ordered(requested), ordered(effective)));
        Finding::new(Code::AsgOrder, severity, message)
    } else {
        Finding::new(Code::AsgDiffers, Severity::Drift, format!("{}.{by}", asg_against_eks(requested, effective)))
    };
    let back = match ours {
        Some(change) if !case.group.access.demo => case.group.access.nodedrift("undo").arg(&change.id),
        _ => case.group.command("apply").option("--via", Route::Asg).option("--types", requested.argument()),
    };
    let fix = format!("To keep the effective list, `{}`. To go back, `{back}`.", apply(case, effective));
    case.report(finding.with_fix(fix).with_fix_types(effective.clone()));
}

fn default_type(case: &mut Case<'_>, requested: &TypeList) {
    let (severity, whose) = match &requested[..] {
        [only] if only.as_str() == MODULE_DEFAULT_TYPE => (
            Severity::Warn,
            "what terraform-aws-eks up to version 17 sends when it finds no type, as after a misspelt key",
        ),
        [only] if only.as_str() == EKS_DEFAULT_TYPE => (Severity::Note, "EKS's default"),
        _ => return,
    };
    let expect = command::quote(&format!("{}=TYPES", case.group.name));
    let fix = format!("Say what was meant with `--declared PATH` or `--expect {expect}`.");
    case.report(
        Finding::new(Code::DefaultType, severity, format!("It requests only {requested}, which is {whose}."))
            .with_fix(fix),
    );
}

fn template_skew(case: &mut Case<'_>, group: &AsgGroup) {
    let (Some(name), Some(template)) = (group.template_ref(), group.template()) else { return };
    let (in_use, latest) = (&template.in_use, &template.latest);
    let Some(newer) = &latest.instance_type else { return };
    if !group.takes_type_from(name) || latest.instance_type == in_use.instance_type {
        return;
    }
    let current = in_use.instance_type.as_ref().map_or("no type", |instance_type| instance_type.as_str());
    let message = format!(
        "Launch template {} names {newer} in its latest version ({}), but the group uses version {}, which names {current}.",
        name.label(),
        latest.number,
        in_use.number
    );
    let meant = TypeList(vec![newer.clone()]);
    let fix = format!("If {newer} was meant, `{}`.", apply(case, &meant));
    case.report(Finding::new(Code::TemplateSkew, Severity::Warn, message).with_fix(fix).with_fix_types(meant));
}
