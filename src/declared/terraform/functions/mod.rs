//! Terraform's functions: those that people use to build names and lists. Any other gives an unknown.

mod collections;
mod strings;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use collections::{merge, set_of};
pub use strings::title;

use super::config::tidied;
use super::eval::{Env, Evaluator};
use super::native;
use super::syntax::Expr;
use crate::declared::files::inside;
use crate::declared::source::{SourceFile, Syntax};
use crate::declared::value::{Data, Known, Value};
use crate::declared::yaml;

type Function = fn(&[Value]) -> Known;

/// Their work does not depend on the size of their arguments.
const CONSTANT: [&str; 7] = ["lookup", "length", "element", "coalesce", "coalescelist", "one", "tomap"];
/// These do not look inside the items of their arguments.
const SHALLOW: [&str; 4] = ["merge", "concat", "keys", "values"];

const OF_FILES: [&str; 6] = ["file", "fileexists", "templatefile", "abspath", "yamldecode", "jsondecode"];

fn nth(arguments: &[Value], position: usize) -> Known<&Value> {
    arguments.get(position).ok_or_else(|| Value::failure("a function has too few arguments"))
}

fn cost(name: &str, argument: &Value) -> usize {
    match &argument.data {
        Data::List(_) | Data::Map(_) if CONSTANT.contains(&name) => 1,
        Data::List(list) if SHALLOW.contains(&name) => list.items.len(),
        Data::Map(map) if SHALLOW.contains(&name) => map.entries.len(),
        _ => argument.size(),
    }
}

impl Evaluator<'_> {
    pub fn call(&mut self, name: &str, expressions: &[Expr], spread: bool, env: &Env) -> Known {
        let name = name.strip_prefix("core::").unwrap_or(name);
        if matches!(name, "try" | "can") {
            let first = expressions.iter().map(|it| self.eval(it, env)).find(|value| !value.has_failed());
            return match first {
                Some(value) if name == "try" => Ok(value),
                Some(unknown) if unknown.is_unknown() => Err(unknown),
                None if name == "try" => Err(Value::failure("no argument of try() succeeds")),
                first => Ok(first.is_some().into()),
            };
        }
        let function = collections::find(name).or_else(|| strings::find(name));
        if function.is_none() && !OF_FILES.contains(&name) {
            return Err(Value::unknown(format!("nodedrift does not evaluate {name}()")));
        }
        let mut arguments: Vec<Value> = expressions.iter().map(|it| self.eval(it, env)).collect();
        if let Some(last) = arguments.pop_if(|_| spread) {
            arguments.extend(last.items()?.iter().cloned());
        }
        let site = expressions.first().and_then(|first| env.site(first));
        self.charge(arguments.iter().map(|argument| cost(name, argument)).sum(), site.as_ref())?;
        if let Some(failure) = arguments.iter().find(|argument| argument.is_unknown() && argument.has_failed()) {
            return Err(failure.clone());
        }
        let result = match (function, name) {
            (_, "lookup") if matches!(nth(&arguments, 0)?.data, Data::Instance(_)) => {
                self.select(nth(&arguments, 0)?, nth(&arguments, 1)?, env)
            }
            (Some(function), _) => function(&arguments),
            (None, "file") => self.file(nth(&arguments, 0)?),
            (None, "templatefile") => self.template_file(nth(&arguments, 0)?, nth(&arguments, 1)?, env),
            (None, "abspath") => {
                let path = tidied(&self.module(0).real.join(&*nth(&arguments, 0)?.text()?));
                Ok(path.to_string_lossy().as_ref().into())
            }
            (None, "fileexists") => {
                let path = self.path(nth(&arguments, 0)?)?;
                self.files.stamps.watch(&path);
                Ok(path.is_file().into())
            }
            (None, _) => decode(nth(&arguments, 0)?, if name == "jsondecode" { Syntax::Json } else { Syntax::Yaml }),
        }?;
        if !CONSTANT.contains(&name) {
            self.charge(cost(name, &result), site.as_ref())?;
        }
        Ok(result)
    }

    /// Terraform runs in the root module's folder.
    fn path(&self, path: &Value) -> Known<PathBuf> {
        let path = path.text()?;
        let path = Path::new(&*path);
        Ok(inside(&self.root.folder, path.strip_prefix(&self.module(0).real).unwrap_or(path)))
    }

    fn file(&mut self, path: &Value) -> Known {
        let path = self.path(path)?;
        let file = self.read_file(&path).ok_or_else(|| Value::unknown(format!("{} cannot be read", path.display())))?;
        Ok(Value::from(file.text.as_str()).placed(Some(file.site(0..file.text.len()))))
    }

    fn template_file(&mut self, path: &Value, variables: &Value, env: &Env) -> Known {
        let text = self.file(path)?;
        let mut env = Env { scope: env.scope, file: text.at.as_ref().map(|site| site.file.clone()), names: None };
        for (name, entry) in variables.entries()? {
            env = env.with(name.clone(), entry.value.clone());
        }
        Ok(self.eval(&native::template(&text.text()?, 0..0), &env).placed(None))
    }
}

/// The values of a whole file keep their places in it. Those of any other string have none.
fn decode(text: &Value, syntax: Syntax) -> Known {
    let whole =
        text.at.as_ref().filter(|site| site.span == (0..site.file.text.len()) && site.file.syntax != Syntax::Hcl);
    let file = match whole {
        Some(site) => site.file.clone(),
        None => Arc::new(SourceFile::new("a decoded string".into(), syntax, text.text()?.as_bytes())),
    };
    let value =
        yaml::documents(&file).map_err(|error| Value::failure(error.to_string()))?.pop().unwrap_or_else(Value::null);
    Ok(if whole.is_some() { value } else { unplaced(&value) })
}

fn unplaced(value: &Value) -> Value {
    match &value.data {
        Data::List(list) => list.items.iter().map(unplaced).collect(),
        Data::Map(map) => Value::object(map.entries.iter().map(|(key, entry)| (key.clone(), unplaced(&entry.value)))),
        _ => value.clone().placed(None),
    }
}
