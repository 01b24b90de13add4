//! A plan and a journalled change as JSON. Fields may be added, but none removed or changed.

use serde_json::{Value, json};

use crate::change::{ByKind, Plan};
use crate::journal::{Entry, Work};
use crate::report;

pub fn plan_json(plan: &Plan) -> Value {
    let (id, (operations, caution, way_back)) = (&plan.group.id, report::plan::particulars(plan));
    let mut value = json!({
        "account": id.account, "region": id.region, "cluster": id.cluster, "name": id.name, "kind": id.kind,
        "route": plan.route, "before": plan.before, "after": plan.after, "new_name": plan.new_name(),
        "removed": plan.removed(), "unchanged": plan.unchanged, "blocked": plan.is_blocked(), "nodes_replaced": plan.nodes_replaced,
        "operations": if plan.unchanged { Vec::new() } else { operations },
        "checks": plan.checks, "owner": plan.owner_name(), "caution": caution, "undo": way_back,
        "cost": plan.cost, "new_sizes": plan.replacement().map(|it| it.new_sizes()),
    });
    value["namesake"] = json!(plan.facts.namesake.as_ref().map(ToString::to_string));
    if let ByKind::Pool(plan) = plan.by_kind() {
        let (edit, types) = (plan.edit(), plan.type_change());
        value["pool"] = json!({ "before": edit.map(|it| &it.before), "after": edit.map(|it| &it.after) });
        value["gained"] = json!(types.as_ref().map(|it| &it.gained));
        value["lost"] = json!(types.as_ref().map(|it| &it.lost));
        value["at_a_time"] = json!(plan.at_a_time());
    }
    with_work(value, &plan.work)
}

pub fn entry_json(entry: &Entry) -> Value {
    let (intent, group) = (&entry.intent, &entry.intent.group);
    let value = json!({
        "id": intent.id, "at": intent.at, "by": intent.by, "from": intent.from, "profile": intent.profile,
        "account": group.account, "region": group.region, "cluster": group.cluster, "name": group.name,
        "kind": group.kind,
        "route": entry.route(), "before": intent.before, "after": intent.after,
        "new_name": entry.successor().map(|new| new.name), "ignored_checks": intent.ignored_checks,
        "undoes": intent.undoes, "state": entry.state(), "reason": entry.reason(), "events": entry.records,
        "stated_reason": entry.stated_reason(), "queue": entry.queue(),
    });
    with_work(value, &intent.work)
}

/// Adds the fields that only `scale` or `node` has.
fn with_work(mut value: Value, work: &Work) -> Value {
    let more = match work {
        Work::Scale(it) => json!({ "old_sizes": it.old_sizes, "new_sizes": it.new_sizes, "instances": it.instances }),
        Work::Node(it) => json!({ "action": it.action, "instance": it.instance, "node": it.node }),
        _ => return value,
    };
    if let (Some(fields), Value::Object(more)) = (value.as_object_mut(), more) {
        fields.extend(more);
    }
    value
}
