//! What a variable's `type` does to its value: optional attributes, sets, and dropped attributes.

use super::eval::{Env, Evaluator};
use super::functions::set_of;
use super::syntax::{Expr, Kind};
use crate::declared::source::Site;
use crate::declared::value::{Data, Entry, List, Map, Value};
use crate::declared::wish::Wish;
use crate::fleet::{Code, Finding, Severity};

pub fn convert(evaluator: &mut Evaluator<'_>, value: Value, wanted: &Expr, env: &Env) -> Value {
    if let Err(exhausted) = evaluator.charge(1, None) {
        return exhausted;
    }
    let Kind::Call { name, arguments, .. } = &wanted.kind else {
        return match (wanted.word().map(|word| &**word), &value.data) {
            (Some("string"), Data::Bool(_) | Data::Number(_)) => value.text().map_or(value, |it| Value::from(&*it)),
            (Some("bool"), Data::Text(_)) => value.truth().map_or(value, Value::from),
            (Some("number"), Data::Text(_)) => value.number().map_or(value, Value::from),
            _ => value,
        };
    };
    let Some(inner) = arguments.first() else { return value };
    let converted = match (name.as_str(), &value.data, &inner.kind) {
        ("list" | "set", Data::List(list), _) => {
            let items = list.items.iter().map(|item| convert(evaluator, item.clone(), inner, env)).collect();
            match name.as_str() {
                "set" => set_of(items).unwrap_or_else(|unknown| unknown),
                _ => List { items, is_set: false, layout: list.layout.clone() }.into(),
            }
        }
        ("map", Data::Map(map), _) => {
            let mut map = Map::clone(map);
            for entry in map.entries.values_mut() {
                entry.value = convert(evaluator, entry.value.clone(), inner, env);
            }
            map.into()
        }
        ("object", Data::Map(_), Kind::Object(fields)) => object(evaluator, &value, fields, env).into(),
        _ => return value,
    };
    converted.placed(value.at)
}

/// A key for types that a variable's type lacks, beside its singular or plural which the type has.
/// Terraform drops it without a word, but it is what the author asked for.
pub struct Dropped {
    key: Site,
    read: String,
    value: Value,
}

fn dropped_twin(object: &Value, read: &str, fields: &[(Expr, Expr)]) -> Option<Dropped> {
    let twin = match read {
        "instance_types" => "instance_type",
        "instance_type" => "instance_types",
        _ => return None,
    };
    let is_declared = fields.iter().any(|(name, _)| name.word().is_some_and(|name| &**name == twin));
    let entry = object.entry(twin).filter(|_| !is_declared)?;
    let items = entry.value.items().unwrap_or(std::slice::from_ref(&entry.value));
    let first = items.first().filter(|first| first.at.is_some() && first.word().is_some())?;
    let value = if read == "instance_type" { first.clone() } else { items.iter().cloned().collect() };
    Some(Dropped { key: entry.written.as_ref()?.key.clone(), read: read.into(), value })
}

impl Dropped {
    /// Reports the key on a group whose types come from it.
    pub fn report(&self, wish: &mut Wish) {
        let first = self.value.items().ok().and_then(<[Value]>::first).map_or(&self.value.at, |item| &item.at);
        if !wish.found.iter().flat_map(|found| found.elements()).any(|element| element.at == *first) {
            return;
        }
        let (key, read) = (self.key.text(), &self.read);
        let sentence = format!("{} sets {key}, which the variable's type drops; it has {read}.", self.key);
        let finding =
            Finding::new(Code::IgnoredKey, Severity::Warn, format!("{sentence} A default is deployed instead."));
        wish.findings.push(finding.with_fix(format!("Use {read} in place of {key}.")));
        wish.at = self.key.location();
        wish.patch_limit = Some((0, sentence.clone()));
        wish.explanation = Some(sentence);
    }
}

fn object(evaluator: &mut Evaluator<'_>, value: &Value, fields: &[(Expr, Expr)], env: &Env) -> Map {
    let mut map = Map::default();
    for (name, wanted) in fields.iter().filter_map(|(name, wanted)| Some((name.word()?, wanted))) {
        let (wanted, default) = match &wanted.kind {
            Kind::Call { name, arguments, .. } if name == "optional" => {
                (arguments.first().unwrap_or(wanted), arguments.get(1))
            }
            _ => (wanted, None),
        };
        let given = value.field(name);
        let meant = given.is_null().then(|| dropped_twin(value, name, fields)).flatten();
        let given = meant.as_ref().map_or(given, |dropped| dropped.value.clone());
        evaluator.root.dropped.extend(meant);
        let given = default.filter(|_| given.is_null()).map_or(given, |default| evaluator.eval(default, env));
        let written = value.entry(name).and_then(|entry| entry.written.clone());
        map.entries.insert(name.clone(), Entry { value: convert(evaluator, given, wanted, env), written });
    }
    map
}
