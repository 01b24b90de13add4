//! Lists and watches. A list is paged from one snapshot, and a watch reports how the objects differ from it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::sim::api::Paging;
use crate::sim::wire::{Answer, Input, Refusal, drop_nulls, refuse_if};
use crate::sim::world::Env;

const PAGING: Paging =
    Paging { size: "limit", token: "continue", least: 1, default: u32::MAX, most: u32::MAX, code: "BadRequest" };
/// More than the lists of a hundred clusters that begin together.
const KEPT: usize = 1024;
/// Above the version of any one object.
const FIRST_VERSION: u64 = 1_000_000;

/// By `NAMESPACE/NAME`.
pub type Snapshot = Arc<BTreeMap<String, Value>>;

/// The kind of the objects, and the objects.
type Selected = (&'static str, Snapshot);

#[derive(Default)]
pub struct Snapshots {
    /// The latest that clients were given, each under its resource version.
    given: VecDeque<(u64, Snapshot)>,
    /// The latest answer to each question, and the world's `advances` then.
    answers: HashMap<String, (u64, Selected)>,
}

impl Snapshots {
    /// Works it out only if the world has moved on, since every other call waits meanwhile.
    pub fn answer(
        &mut self,
        question: String,
        advances: u64,
        work_out: impl FnOnce() -> Result<Selected, Refusal>,
    ) -> Result<Selected, Refusal> {
        if let Some((_, answer)) = self.answers.get(&question).filter(|(at, _)| *at == advances) {
            return Ok(answer.clone());
        }
        let answer = work_out()?;
        self.answers.insert(question, (advances, answer.clone()));
        Ok(answer)
    }

    fn keep(&mut self, snapshot: Snapshot) -> String {
        let version = self.given.back().map_or(FIRST_VERSION, |(version, _)| version + 1);
        if self.given.len() == KEPT {
            self.given.pop_front();
        }
        self.given.push_back((version, snapshot));
        version.to_string()
    }

    pub fn find(&self, version: &str) -> Result<Snapshot, Refusal> {
        match self.given.iter().find(|(kept, _)| kept.to_string() == version) {
            Some((_, snapshot)) => Ok(snapshot.clone()),
            None => Err(Refusal::new(410, "Expired", format!("too old resource version: {version}"))),
        }
    }
}

/// The items that the request's namespace and selectors admit.
pub fn select(mut items: Vec<Value>, input: &Value) -> Result<Snapshot, Refusal> {
    let query = &input["query"];
    refuse_if(query.get("labelSelector").is_some(), "BadRequest", "The simulator has no label selectors")?;
    for term in query.text("fieldSelector").unwrap_or_default().split(',').filter(|term| !term.is_empty()) {
        let (field, value) = term.split_once('=').unwrap_or_default();
        let (field, is_wanted) = match field.strip_suffix('!') {
            Some(field) => (field, false),
            None => (field, true),
        };
        let is_known = ["spec.nodeName", "status.phase", "metadata.name", "involvedObject.kind"].contains(&field);
        refuse_if(!is_known, "BadRequest", format!("field label not supported: {field}"))?;
        let (pointer, value) = (format!("/{}", field.replace('.', "/")), value.trim_start_matches('='));
        items.retain(|it| (it.pointer(&pointer).and_then(Value::as_str).unwrap_or_default() == value) == is_wanted);
    }
    let namespace = &input["namespace"];
    items.retain(|item| namespace.is_null() || item["metadata"]["namespace"] == *namespace);
    let key =
        |item: &Value| ["namespace", "name"].map(|part| item["metadata"].text(part).unwrap_or_default()).join("/");
    Ok(Arc::new(items.into_iter().map(|item| (key(&item), item)).collect()))
}

pub fn list(kind: &str, now: Snapshot, env: &mut Env, query: &Value) -> Answer {
    let (version, after) = match query.text("continue").and_then(|token| token.split_once(':')) {
        Some((version, after)) => (version.to_owned(), after),
        None => (env.snapshots.keep(now), ""),
    };
    let snapshot = env.snapshots.find(&version)?;
    let rest: Vec<_> = snapshot.iter().filter(|(key, _)| key.as_str() > after).collect();
    let (page, more) = PAGING.page(env, &json!({ "limit": query["limit"] }), rest)?;
    let token = match (more, page.last()) {
        (Some(_), Some((key, _))) => Some(format!("{version}:{key}")),
        _ => None,
    };
    let (metadata, items) = (json!({ "resourceVersion": version, "continue": token }), page.iter().map(|it| it.1));
    let items: Vec<_> = items.collect();
    Ok(json!({ "apiVersion": "v1", "kind": format!("{kind}List"), "metadata": metadata, "items": items }))
}

/// The watch events that lead from one snapshot to the next, a line each. A bookmark to resume from ends them.
pub fn events(kind: &str, before: &Snapshot, now: &Snapshot, env: &mut Env) -> String {
    if before == now {
        return String::new();
    }
    let version = env.snapshots.keep(now.clone());
    let bookmark = json!({ "apiVersion": "v1", "kind": kind });
    let deleted = before.iter().filter(|(key, _)| !now.contains_key(*key)).map(|(_, item)| ("DELETED", item));
    let changed = now.iter().filter_map(|(key, item)| match before.get(key) {
        None => Some(("ADDED", item)),
        Some(old) if old != item => Some(("MODIFIED", item)),
        Some(_) => None,
    });
    let line = |(change, item): (&str, &Value)| {
        let mut item = item.clone();
        if item["metadata"]["resourceVersion"].is_null() {
            item["metadata"]["resourceVersion"] = json!(version);
        }
        drop_nulls(&mut item);
        format!("{}\n", json!({ "type": change, "object": item }))
    };
    deleted.chain(changed).chain([("BOOKMARK", &bookmark)]).map(line).collect()
}
