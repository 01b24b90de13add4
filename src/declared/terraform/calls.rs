//! What a `module` block calls: a folder, a module that assets/modules.toml describes, or one that we cannot see.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::eval::{Env, Evaluator};
use super::graph::Scope;
use super::knowledge::{self, KnownModule};
use super::label;
use super::version::Versions;
use crate::declared::files::{Files, inside};
use crate::declared::source::{SourceFile, Syntax};
use crate::declared::value::Value;
use crate::declared::{limits, yaml};

#[derive(Clone)]
pub enum Callee {
    Scope(usize),
    Known(&'static KnownModule, Versions),
    /// Why its source is not at hand.
    Unseen(Arc<str>),
}

/// An entry of `.terraform/modules/modules.json`, which `terraform init` writes.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Installed {
    key: String,
    source: String,
    version: String,
    dir: String,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(rename = "Modules", default)]
    modules: Vec<Installed>,
}

pub fn installed(root: &Path, files: &mut Files) -> HashMap<String, Installed> {
    let path = inside(root, ".terraform/modules/modules.json");
    files.stamps.watch(&path);
    if !path.is_file() {
        return HashMap::new();
    }
    let manifest = files
        .read(&path, Syntax::Json, limits::DOCUMENT_BYTES)
        .and_then(|file| serde_json::from_str::<Manifest>(&file.text).map_err(|error| yaml::json_error(&file, &error)));
    let modules = files.keep(manifest).map(|manifest| manifest.modules).unwrap_or_default();
    modules.into_iter().map(|module| (module.key.clone(), module)).collect()
}

impl Evaluator<'_> {
    pub fn callee(&mut self, call: usize) -> Callee {
        if let Some(callee) = self.root.callees.get(&call) {
            return callee.clone();
        }
        let callee = self.resolve(call);
        self.root.callees.entry(call).or_insert(callee).clone()
    }

    fn resolve(&mut self, call: usize) -> Callee {
        let instance = self.instances[call].clone();
        let Some(source) = self.argument(call, "source").and_then(|source| source.word()) else {
            return Callee::Unseen(format!("the source of {} cannot be computed", instance.address).into());
        };
        if let Some(folder) = self.module(instance.env.scope).local_source(&source) {
            return self.enter(call, &folder);
        }
        let mut path: Vec<_> = self.callers(instance.env.scope).map(|call| call.block.labels.concat()).collect();
        path.reverse();
        path.push(instance.block.labels.concat());
        let installed = self.root.installed.get(&path.join(".")).cloned();
        let Some(known) = knowledge::find(&source) else {
            let folder = installed.map(|it| self.root.folder.join(it.dir)).filter(|folder| folder.is_dir());
            let unseen = || format!("{} is not downloaded; run `terraform init`", instance.address);
            return folder.map_or_else(|| Callee::Unseen(unseen().into()), |folder| self.enter(call, &folder));
        };
        let installed = installed.filter(|it| knowledge::find(&it.source).is_none_or(|it| std::ptr::eq(it, known)));
        let versions = installed
            .and_then(|it| Versions::parse(&it.version))
            .or_else(|| Versions::parse(&self.argument(call, "version")?.word()?))
            .or_else(|| Versions::of_reference(&source));
        Callee::Known(known, versions.unwrap_or_default())
    }

    fn enter(&mut self, call: usize, folder: &Path) -> Callee {
        let instance = self.instances[call].clone();
        let scope = instance.env.scope;
        let outer: Vec<usize> = self.callers(scope).map(|call| call.env.scope).chain([scope]).collect();
        let cause = match self.modules.load(folder, self.files) {
            Ok(module) if outer.iter().any(|&scope| self.module(scope).real == module.real) => {
                format!("this module calls {}, which calls it, in a cycle", module.folder.display())
            }
            Ok(_) if outer.len() > limits::MODULE_DEPTH => {
                format!("modules nest beyond the limit of {} levels", limits::MODULE_DEPTH)
            }
            Ok(module) => {
                self.scopes.push(Scope { module, caller: Some(call) });
                return Callee::Scope(self.scopes.len() - 1);
            }
            Err(error) => return Callee::Unseen(error.to_string().into()),
        };
        Callee::Unseen(self.refuse(Some(&instance.block.site), cause).why())
    }

    pub fn output(&mut self, call: usize, name: &str) -> Value {
        let address = self.instances[call].address.clone();
        let value = match self.callee(call) {
            Callee::Scope(scope) => {
                let output = self.module(scope).blocks.get(&format!("output.{name}")).cloned();
                let env = Env { scope, file: None, names: None };
                output.and_then(|output| Some(self.evaluate(output.attribute("value")?, &env)))
            }
            Callee::Known(known, _) if known.is_label => {
                Some(label::outputs(&self.arguments(call), None).field(name)).filter(|_| label::gives(name))
            }
            Callee::Known(known, _) => {
                known.outputs.get(name).into_iter().flatten().find_map(|argument| self.argument(call, argument))
            }
            Callee::Unseen(why) => Some(Value::unknown(why)),
        };
        value.unwrap_or_else(|| Value::unknown(format!("{address}.{name} is known only when Terraform runs")))
    }

    /// A file that an expression asks for. Its absence is no error, for the expression may not matter.
    pub fn read_file(&mut self, path: &Path) -> Option<Arc<SourceFile>> {
        self.files.stamps.watch(path);
        let syntax = if path.extension().is_some_and(|it| it == "json") { Syntax::Json } else { Syntax::Yaml };
        let file = path.is_file().then(|| self.files.read(path, syntax, limits::DOCUMENT_BYTES).ok())??;
        self.charge(file.text.len() / 16, None).ok()?;
        Some(Arc::new(file))
    }
}
