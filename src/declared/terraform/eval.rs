//! Evaluates expressions without running Terraform. What only Terraform can know stays unknown, part by part.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::config::Modules;
use super::graph::{Instance, Root, Scope};
use super::operators::{binary, concatenate, either};
use super::syntax::{Binds, Expr, For, Kind, Step};
use crate::declared::files::Files;
use crate::declared::source::{Site, SourceFile};
use crate::declared::value::{Data, Entry, Known, Layout, List, Map, Value, Written};
use crate::declared::{FileError, limits};

/// Evaluates one root module and all that it calls.
pub struct Evaluator<'a> {
    pub files: &'a mut Files,
    pub modules: &'a mut Modules,
    pub root: Root,
    pub scopes: Vec<Scope>,
    pub instances: Vec<Rc<Instance>>,
    /// `None` while the value is being computed, which is how a cycle shows.
    pub memo: HashMap<(usize, String), Option<Value>>,
    /// What everything evaluates to once the work limit has been reached.
    pub exhausted: Option<Value>,
    pub steps: usize,
    pub depth: usize,
}

#[derive(Clone)]
pub struct Env {
    pub scope: usize,
    /// `None` in the rules of assets/modules.toml, where a missing key is null and null is false.
    pub file: Option<Arc<SourceFile>>,
    pub names: Option<Rc<Binding>>,
}

pub struct Binding {
    name: Arc<str>,
    value: Value,
    outer: Option<Rc<Binding>>,
}

impl Env {
    pub fn with(&self, name: impl Into<Arc<str>>, value: Value) -> Self {
        Self { names: Some(Rc::new(Binding { name: name.into(), value, outer: self.names.clone() })), ..self.clone() }
    }

    fn bound(&self, name: &str) -> Option<&Value> {
        let mut bindings = std::iter::successors(self.names.as_deref(), |binding| binding.outer.as_deref());
        bindings.find(|binding| &*binding.name == name).map(|binding| &binding.value)
    }

    pub fn site(&self, expr: &Expr) -> Option<Site> {
        Some(self.file.as_ref()?.site(expr.span.clone()))
    }

    pub fn truth(&self, value: &Value) -> Known<bool> {
        if self.file.is_none() && value.is_null() { Ok(false) } else { value.truth() }
    }
}

/// The keys and values that `for` and `for_each` go through.
pub fn pairs(collection: &Value) -> Known<Vec<(Value, Value)>> {
    if let Ok(list) = collection.list() {
        let key = |at: usize, item: &Value| if list.is_set { item.clone() } else { at.into() };
        return Ok(list.items.iter().enumerate().map(|(at, item)| (key(at, item), item.clone())).collect());
    }
    Ok(collection.entries()?.iter().map(|(key, entry)| (Data::Text(key.clone()).into(), entry.value.clone())).collect())
}

impl Evaluator<'_> {
    pub fn eval(&mut self, expr: &Expr, env: &Env) -> Value {
        if let Err(exhausted) = self.charge(1, env.site(expr).as_ref()) {
            return exhausted;
        }
        if self.depth >= limits::EVALUATION_DEPTH {
            let cause = format!("references go beyond the limit of {} levels", limits::EVALUATION_DEPTH);
            return self.refuse(env.site(expr).as_ref(), cause);
        }
        self.depth += 1;
        let value = self.compute(expr, env).unwrap_or_else(|unknown| unknown.derived());
        self.depth -= 1;
        match value.excess() {
            Some(cause) => self.refuse(env.site(expr).as_ref(), cause),
            None => value,
        }
    }

    /// Reports a limit or a cycle as an error in the file, and gives the value to go on with.
    pub fn refuse(&mut self, at: Option<&Site>, cause: String) -> Value {
        self.files.errors.insert(match at {
            Some(site) => FileError::at(&site.location(), &cause),
            None => FileError::new(&self.root.folder, &cause),
        });
        Value::unknown(cause)
    }

    pub fn charge(&mut self, steps: usize, at: Option<&Site>) -> Known<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > limits::STEPS && self.exhausted.is_none() {
            let cause = format!("evaluation goes beyond the limit of {} steps", limits::STEPS);
            self.exhausted = Some(self.refuse(at, cause));
        }
        self.exhausted.clone().map_or(Ok(()), Err)
    }

    fn compute(&mut self, expr: &Expr, env: &Env) -> Known {
        let literal = |value: Value| value.placed(env.site(expr));
        Ok(match &expr.kind {
            Kind::Null => literal(Value::null()),
            Kind::Bool(truth) => literal((*truth).into()),
            Kind::Number(number) => literal((*number).into()),
            Kind::Text(text) => literal(Data::Text(text.clone()).into()),
            Kind::Template(parts) => {
                let text = concatenate(parts.iter().map(|part| self.eval(part, env)).collect())?;
                self.charge(text.size(), env.site(expr).as_ref())?;
                text
            }
            Kind::List(items) => {
                let layout = layout(expr, items, env);
                literal(
                    List { items: items.iter().map(|it| self.eval(it, env)).collect(), is_set: false, layout }.into(),
                )
            }
            Kind::Object(pairs) => literal(self.object(pairs, env).into()),
            Kind::Blocks(parts) => literal(self.blocks(expr, parts, env)?),
            Kind::Name(name) => {
                env.bound(name).cloned().unwrap_or_else(|| Value::unknown(format!("{name} is not defined")))
            }
            Kind::Walk(start, steps) => match &start.kind {
                Kind::Name(name) if env.bound(name).is_none() => {
                    let (value, rest) = self.reference(name, steps, env)?;
                    self.walk(value, rest, env)?
                }
                _ => {
                    let value = self.eval(start, env);
                    self.walk(value, steps, env)?
                }
            },
            Kind::Call { name, arguments, spread } => self.call(name, arguments, *spread, env)?,
            Kind::Not(inner) => (!env.truth(&self.eval(inner, env))?).into(),
            Kind::Negate(inner) => (-self.eval(inner, env).number()?).into(),
            Kind::Binary(operator, sides) => {
                let (left, right) = (self.eval(&sides[0], env), self.eval(&sides[1], env));
                self.charge(left.size().min(right.size()), env.site(expr).as_ref())?;
                binary(*operator, &left, &right, env)?
            }
            Kind::If(parts) => match env.truth(&self.eval(&parts[0], env)) {
                Ok(truth) => self.eval(&parts[if truth { 1 } else { 2 }], env),
                Err(failure) if failure.has_failed() => failure,
                Err(doubt) => {
                    let (yes, no) = (self.eval(&parts[1], env), self.eval(&parts[2], env));
                    self.charge(yes.size() + no.size(), env.site(expr).as_ref())?;
                    either(&yes, &no, &Value::unknown(doubt.why()))
                }
            },
            Kind::For(each) => self.repeat(each, env)?,
            Kind::Invalid(why) => Value::unknown(why.as_str()),
        })
    }

    fn object(&mut self, pairs: &[(Expr, Expr)], env: &Env) -> Map {
        let mut map = Map::default();
        for (key, value) in pairs {
            match self.eval(key, env).text() {
                Ok(name) => {
                    let written = env.site(key).zip(env.site(value)).map(|(key, value)| Written { key, value });
                    map.entries.insert(name, Entry { value: self.eval(value, env), written });
                }
                Err(unknown) => map.open = Some(unknown),
            }
        }
        map
    }

    fn blocks(&mut self, expr: &Expr, parts: &[Expr], env: &Env) -> Known {
        let mut list = List { layout: layout(expr, parts, env), ..List::default() };
        for part in parts {
            let value = self.eval(part, env);
            match (&part.kind, value.list()) {
                (Kind::Object(_), _) => list.items.push(value),
                (_, Ok(made)) => {
                    list.layout = made.layout.clone().filter(|_| parts.len() == 1);
                    list.items.extend(made.items.iter().cloned());
                }
                (_, Err(unknown)) => list.items.push(unknown),
            }
        }
        Ok(list.into())
    }

    fn repeat(&mut self, each: &For, env: &Env) -> Known {
        let collection = self.eval(&each.collection, env);
        let mut list = List::default();
        let mut grouped: BTreeMap<Arc<str>, Vec<Value>> = BTreeMap::new();
        let mut map = Map::default();
        for (key, value) in pairs(&collection)? {
            self.charge(1, None)?;
            let env = match &each.binds {
                Binds::Pair(None, name) => env.with(name.clone(), value),
                Binds::Pair(Some(key_name), name) => env.with(key_name.clone(), key).with(name.clone(), value),
                Binds::Iterator(name) => env.with(name.clone(), Value::object([("key", key), ("value", value)])),
            };
            let wanted = each.condition.as_ref().map_or(Ok(true), |condition| env.truth(&self.eval(condition, &env)));
            if matches!(wanted, Ok(false)) {
                continue;
            }
            let Some(key) = &each.key else {
                wanted?;
                list.items.push(self.eval(&each.value, &env));
                continue;
            };
            match (self.eval(key, &env).text(), wanted) {
                (Ok(key), Ok(_)) if each.groups => grouped.entry(key).or_default().push(self.eval(&each.value, &env)),
                // If the entry exists at all, this is its value; the map stays open to say that its keys are in doubt.
                (Ok(key), wanted) if !each.groups => {
                    map.open = map.open.or(wanted.err());
                    map.entries.insert(key, self.eval(&each.value, &env).into());
                }
                (Err(unknown), _) if !each.groups => map.open = Some(unknown),
                (key, wanted) => drop((key?, wanted?)),
            }
        }
        if each.key.is_none() {
            list.layout = collection.list().ok().filter(|_| each.condition.is_none()).and_then(|it| it.layout.clone());
            return Ok(list.into());
        }
        map.entries.extend(grouped.into_iter().map(|(key, values)| (key, Value::from_iter(values).into())));
        Ok(map.into())
    }

    fn walk(&mut self, mut value: Value, steps: &[Step], env: &Env) -> Known {
        let mut rest = steps;
        while let Some((step, after)) = rest.split_first() {
            rest = after;
            value = match step {
                Step::Attribute(name) => self.select(&value, &Data::Text(name.clone()).into(), env)?,
                Step::Index(index) => {
                    let index = self.eval(index, env);
                    self.select(&value, &index, env)?
                }
                Step::Splat | Step::AttributeSplat => {
                    let reaches = |it: &&Step| matches!((step, it), (Step::Splat, _) | (_, Step::Attribute(_)));
                    let (inner, outer) = rest.split_at(rest.iter().take_while(reaches).count());
                    rest = outer;
                    self.splat(value, inner, env)?
                }
            };
        }
        Ok(value)
    }

    fn splat(&mut self, value: Value, steps: &[Step], env: &Env) -> Known {
        let items = match &value.data {
            Data::Null => Vec::new(),
            Data::List(list) => list.items.clone(),
            Data::Unknown(_) => return Err(value),
            _ => vec![value],
        };
        if self.depth >= limits::EVALUATION_DEPTH {
            return Err(self.refuse(None, crate::declared::value::too_deep()));
        }
        self.charge(items.len() * (steps.len() + 1), None)?;
        self.depth += 1;
        let walked = items.into_iter().map(|item| self.walk(item, steps, env).unwrap_or_else(|it| it.derived()));
        let walked: Value = walked.collect();
        self.depth -= 1;
        Ok(walked)
    }

    pub fn select(&mut self, value: &Value, key: &Value, env: &Env) -> Known {
        let missing = |key: &str| Value::failure(format!("there is no element {key}"));
        match &value.data {
            Data::Instance(instance) => Ok(self.attribute(*instance, &key.text()?)),
            Data::Unknown(_) => Err(value.clone()),
            _ if env.file.is_none() => Ok(value.field(&key.text()?)),
            Data::List(list) => {
                let index = key.index()?;
                list.items.get(index).cloned().ok_or_else(|| missing(&index.to_string()))
            }
            _ => {
                let (map, key) = (value.map()?, key.text()?);
                let absent = || map.open.clone().unwrap_or_else(|| missing(&key));
                map.entries.get(&key).map(|entry| entry.value.clone()).ok_or_else(absent)
            }
        }
    }
}

fn layout(list: &Expr, items: &[Expr], env: &Env) -> Option<Arc<Layout>> {
    Some(Arc::new(Layout { site: env.site(list)?, items: items.iter().map(|item| item.span.clone()).collect() }))
}
