//! Terraform and OpenTofu, without running either: source, plans and states.

mod calls;
mod config;
mod constraint;
mod crowding;
mod eval;
mod functions;
mod graph;
mod json;
mod knowledge;
mod label;
mod native;
mod operators;
mod published;
mod record;
mod resources;
mod syntax;
mod version;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;

use calls::Callee;
use config::{Module, Modules, read_variables};
pub use config::{is_automatic, is_source, is_variables};
use eval::{Env, Evaluator};
use graph::{Instance, Root, Scope};
pub use native::is_valid;
pub use record::{absorb, is_record, read_record};
use syntax::Block;

use super::FileError;
use super::declaration::Declaration;
use super::files::{Files, folder_of};

/// A module that is given one of these probably makes groups.
const TELLING_ARGUMENTS: [&str; 3] = ["instance_type", "node_group", "worker_group"];

/// The folders that hold Terraform files. For each, the only files that were asked for, or `None` for all.
#[derive(Default)]
pub struct Roots(IndexMap<PathBuf, Option<Vec<PathBuf>>>);

impl Roots {
    /// A file that is named alone is still read with its neighbours, which hold its variables.
    pub fn add(&mut self, file: &Path, named: bool) {
        match self.0.entry(folder_of(file).into()).or_insert(Some(Vec::new())) {
            Some(only) if named => only.extend(file.file_name().map(PathBuf::from)),
            only => *only = None,
        }
    }
}

pub fn read(roots: &Roots, var_files: &[PathBuf], files: &mut Files) -> Vec<Declaration> {
    let given: Vec<_> = var_files.iter().map(|path| variables(path, files)).collect();
    let mut modules = Modules::default();
    let mut found: IndexMap<PathBuf, (Rc<Module>, Option<Vec<PathBuf>>)> = IndexMap::new();
    for (folder, only) in &roots.0 {
        let module = modules.load(folder, files);
        let Some(module) = files.keep(module) else { continue };
        let (_, all) = found.entry(module.real.clone()).or_insert((module, Some(Vec::new())));
        *all = all.take().zip(only.clone()).map(|(ours, theirs)| [ours, theirs].concat());
    }
    let real = |module: &Module| module.called_folders().filter_map(|it| it.canonicalize().ok()).collect::<Vec<_>>();
    let calls: HashMap<&PathBuf, Vec<PathBuf>> = found.iter().map(|(path, (module, _))| (path, real(module))).collect();
    let called: HashSet<&PathBuf> = calls.values().flatten().collect();
    // Modules that only call each other have no root above them, so the first of them becomes one.
    let (uncalled, rest): (Vec<_>, Vec<_>) = found.iter().partition(|(path, _)| !called.contains(path));
    let mut reached: HashSet<&PathBuf> = HashSet::new();
    let mut all = Vec::new();
    for (path, (module, only)) in uncalled.into_iter().chain(rest) {
        if reached.contains(path) {
            continue;
        }
        let mut pending = vec![path];
        while let Some(path) = pending.pop() {
            pending.extend(reached.insert(path).then(|| calls.get(path)).flatten().into_iter().flatten());
        }
        let mut evaluator = evaluator(module, &given, &mut modules, files);
        evaluator.collect(0, only.as_deref(), &mut all);
    }
    all
}

fn variables(path: &Path, files: &mut Files) -> Result<Block, PathBuf> {
    let block = read_variables(path, files);
    files.keep(block).ok_or_else(|| path.into())
}

fn evaluator<'a>(
    module: &Rc<Module>,
    given: &[Result<Block, PathBuf>],
    modules: &'a mut Modules,
    files: &'a mut Files,
) -> Evaluator<'a> {
    let automatic: Vec<_> = module.automatic_variables.iter().map(|path| variables(path, files)).collect();
    let inputs = automatic.iter().chain(given).try_fold(HashMap::new(), |mut inputs, block| {
        let attributes = &block.as_ref().map_err(PathBuf::clone)?.attributes;
        inputs.extend(attributes.iter().map(|attribute| (attribute.name.clone(), attribute.clone())));
        Ok(inputs)
    });
    let installed = calls::installed(&module.folder, files);
    Evaluator {
        files,
        modules,
        root: Root { folder: module.folder.clone(), inputs, installed, callees: HashMap::new(), dropped: Vec::new() },
        scopes: vec![Scope { module: module.clone(), caller: None }],
        instances: Vec::new(),
        memo: HashMap::new(),
        exhausted: None,
        steps: 0,
        depth: 0,
    }
}

impl Evaluator<'_> {
    fn collect(&mut self, scope: usize, only: Option<&[PathBuf]>, all: &mut Vec<Declaration>) {
        let module = self.module(scope);
        for (name, block) in &module.blocks {
            let kind = block.labels.first().filter(|_| block.kind == "resource").and_then(|it| resources::kind_of(it));
            let is_wanted = only.is_none_or(|files| files.iter().any(|file| block.site.file.path.ends_with(file)));
            if !is_wanted || (kind.is_none() && block.kind != "module") {
                continue;
            }
            for id in self.instances_of(scope, name) {
                let drafts = match kind.ok_or_else(|| self.callee(id)) {
                    _ if self.exhausted.is_some() => return,
                    Ok(kind) => vec![self.resource(id, kind)],
                    Err(Callee::Known(known, versions)) => self.published(id, known, versions),
                    Err(Callee::Scope(inner)) => {
                        self.collect(inner, None, all);
                        continue;
                    }
                    Err(Callee::Unseen(why)) => {
                        self.note_unseen(block, &why);
                        continue;
                    }
                };
                all.extend(drafts.into_iter().map(|draft| self.finish(id, draft)));
            }
        }
    }

    fn note_unseen(&mut self, call: &Block, why: &str) {
        if call.attributes.iter().any(|it| TELLING_ARGUMENTS.iter().any(|word| it.name.contains(word))) {
            let cause = format!("any groups of this module were not read: {why}");
            self.files.notices.insert(FileError::at(&call.site.location(), cause));
        }
    }

    fn finish(&mut self, id: usize, mut draft: resources::Draft) -> Declaration {
        let instance = self.instances[id].clone();
        let chain: Vec<_> = [&instance].into_iter().chain(self.callers(instance.env.scope)).cloned().collect();
        if let Some(file) = chain.iter().find_map(|it| self.module(it.env.scope).broken_override.clone()) {
            draft.editable.wish.unresolved(format!("{} is broken, and may override the types", file.display()));
        }
        self.root.dropped.iter().for_each(|dropped| dropped.report(&mut draft.editable.wish));
        draft.may_be_absent |= chain.iter().any(|it| it.doubt.is_some()) && !draft.naming.clues.is_empty();
        draft.editable.folder = Some(self.root.folder.clone());

        let block = &instance.block;
        let label = block.labels.last().filter(|_| block.kind != "module").unwrap_or(&instance.address);
        draft.declare(label, self.region(id, &chain))
    }

    /// `chain` is the instance, then the calls that lead to it.
    fn region(&mut self, id: usize, chain: &[Rc<Instance>]) -> Option<String> {
        // A provider other than the root's default may be anywhere.
        let chooses =
            |block: &Block| ["provider", "providers", "region"].iter().any(|it| block.attribute(it).is_some());
        let has_own = |scope: usize| scope > 0 && self.module(scope).blocks.contains_key("provider.aws");
        let is_default = !chain.iter().any(|it| chooses(&it.block) || has_own(it.env.scope));
        let root = self.module(0);
        let provider = root.blocks.get("provider.aws").filter(|_| is_default);
        let env = Env { scope: 0, file: None, names: None };
        let region =
            self.argument(id, "region").or_else(|| Some(self.evaluate(provider?.attribute("region")?, &env)))?;
        // Deploys so often override a region's default from the environment that it rules nothing out.
        let mut variables = root.blocks.values().filter(|block| block.kind == "variable");
        region.word().filter(|_| !region.at.as_ref().is_some_and(|at| variables.any(|it| it.site.contains(at))))
    }
}
