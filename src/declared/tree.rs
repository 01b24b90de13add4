//! From the paths that the user named to declarations: what each file is, and who reads it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::declaration::Declaration;
use super::files::{Files, folder_of, too_large};
use super::source::{SourceFile, Syntax};
use super::terraform::{self, Roots};
use super::value::Value;
use super::{FileError, Sources, cluster_api, eksctl, limits, yaml};

/// Folders of other people's files.
const SKIPPED: [&str; 6] = [".git", ".terraform", ".terragrunt-cache", ".external_modules", "node_modules", ".venv"];

/// A file in a tree is parsed only if it has one of these words.
const MARKS: [&str; 3] = ["eksctl.io/", "MachinePool", "AWSManagedControlPlane"];

struct Survey<'a> {
    files: &'a mut Files,
    seen: HashSet<PathBuf>,
    roots: Roots,
    objects: Vec<Value>,
    recorded: Vec<Declaration>,
}

pub fn read(sources: &Sources, files: &mut Files) -> Vec<Declaration> {
    let mut survey =
        Survey { files, seen: HashSet::new(), roots: Roots::default(), objects: Vec::new(), recorded: Vec::new() };
    // Named files go first: one that is also in a named tree must still have its faults reported.
    let (folders, named): (Vec<&PathBuf>, _) = sources.paths.iter().partition(|path| path.is_dir());
    survey.seen.extend(sources.var_files.iter().filter_map(|path| path.canonicalize().ok()));
    named.into_iter().for_each(|path| survey.file(path, true));
    folders.into_iter().for_each(|path| survey.walk(path));

    let Survey { files, roots, objects, recorded, .. } = survey;
    let mut all = terraform::read(&roots, &sources.var_files, files);
    terraform::absorb(&mut all, recorded);
    all.extend(objects.iter().flat_map(eksctl::read));
    all.extend(cluster_api::read(&objects));
    all
}

impl Survey<'_> {
    fn walk(&mut self, top: &Path) {
        let mut entries = WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.unwalkable(top, &error);
                    continue;
                }
            };
            let path = entry.path().strip_prefix(".").ok().filter(|_| entry.depth() > 0).unwrap_or(entry.path());
            if entry.file_type().is_dir() {
                let skipped = entry.depth() > 0 && SKIPPED.iter().any(|name| entry.file_name() == *name);
                if skipped || (entry.depth() > 0 && self.is_loop(path)) || !self.is_new(path) {
                    entries.skip_current_dir();
                } else {
                    self.files.stamps.watch(path);
                }
            } else if entry.file_type().is_file() {
                self.file(path, false);
            } else {
                self.files.passed_over += 1;
            }
        }
    }

    fn unwalkable(&mut self, top: &Path, error: &walkdir::Error) {
        let path = error.path().unwrap_or(top);
        let cause =
            error.io_error().map_or_else(|| FileError::new(path, error.to_string()), |io| FileError::io(path, io));
        if self.is_loop(path) {
            return;
        }
        if path.is_symlink() {
            let cause = format!("this symbolic link leads nowhere: {}", cause.cause);
            self.files.notices.insert(FileError::new(path, cause));
        } else {
            self.files.errors.insert(cause);
        }
    }

    /// Whether this is a link to a folder that holds it, which is then mentioned.
    fn is_loop(&mut self, path: &Path) -> bool {
        let ends = path.is_symlink().then(|| path.canonicalize().ok().zip(folder_of(path).canonicalize().ok()));
        let is_loop = ends.flatten().is_some_and(|(target, holder)| holder.starts_with(target));
        if is_loop {
            self.files.notices.insert(FileError::new(path, "this symbolic link is a loop, and was not followed"));
        }
        is_loop
    }

    fn is_new(&mut self, path: &Path) -> bool {
        self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into()))
    }

    fn file(&mut self, path: &Path, named: bool) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if terraform::is_source(&name) && path.is_file() {
            return self.roots.add(path, named);
        }
        if terraform::is_variables(&name) && path.is_file() {
            if !terraform::is_automatic(&name) && self.is_new(path) {
                self.files.passed_over += 1;
                let cause = "Terraform does not load this by itself; pass it with --var-file if it applies";
                self.files.notices.insert(FileError::new(path, cause));
            }
            return;
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let (syntax, limit) = match extension.as_str() {
            "yaml" | "yml" => (Syntax::Yaml, limits::DOCUMENT_BYTES),
            "json" | "tfstate" => (Syntax::Json, limits::STATE_BYTES),
            _ if named => (Syntax::Yaml, limits::STATE_BYTES),
            _ => return self.files.passed_over += 1,
        };
        if !self.is_new(path) {
            return;
        }
        if !named && path.metadata().is_ok_and(|it| it.len() > limit) {
            self.files.passed_over += 1;
            self.files.notices.insert(too_large(path, limit));
            return;
        }
        let outcome = self.files.read(path, syntax, limit).and_then(|file| self.document(file, named));
        if self.files.keep(outcome) == Some(false) {
            self.files.passed_over += 1;
            let cause = "this is not Terraform, a plan or a state, an eksctl ClusterConfig or a Cluster API pool";
            self.files.notices.extend(named.then(|| FileError::new(path, cause)));
        }
    }

    /// Whether the file was of a kind that declares groups.
    fn document(&mut self, file: SourceFile, named: bool) -> Result<bool, FileError> {
        let file = Arc::new(file);
        if terraform::is_record(&file) {
            self.recorded.extend(terraform::read_record(&file)?);
            return Ok(true);
        }
        if file.text.starts_with("PK\u{3}\u{4}") && named {
            return Err(FileError::new(
                &file.path,
                "this is an archive; for a saved plan, pass `terraform show -json` of it",
            ));
        }
        if !named && !MARKS.iter().any(|mark| file.text.contains(mark)) {
            return Ok(false);
        }
        if file.text.len() as u64 > limits::DOCUMENT_BYTES {
            return Err(too_large(&file.path, limits::DOCUMENT_BYTES));
        }
        let braces = file.text.find("{{").filter(|_| file.syntax == Syntax::Yaml);
        if braces.is_some() && !named && is_in_chart(&file.path) {
            return Ok(false);
        }
        let documents = match (yaml::documents(&file), braces) {
            (Ok(documents), _) => documents,
            (Err(_), Some(_)) if !named => return Ok(false),
            (Err(error), Some(_)) => {
                let cause = format!("{}; if this is a Helm or other template, render it first", error.cause);
                return Err(FileError { cause, ..error });
            }
            (Err(error), None) => return Err(error),
        };
        let before = self.objects.len();
        documents.iter().for_each(|document| self.collect(document));
        Ok(self.objects.len() > before)
    }

    fn collect(&mut self, object: &Value) {
        if eksctl::recognises(object) || cluster_api::recognises(object) {
            self.objects.push(object.clone());
        } else if object.field("kind").word().is_some_and(|kind| kind.ends_with("List")) {
            object.field("items").items().unwrap_or_default().iter().for_each(|item| self.collect(item));
        }
    }
}

fn is_in_chart(file: &Path) -> bool {
    file.ancestors().any(|folder| folder.ends_with("templates") && folder_of(folder).join("Chart.yaml").is_file())
}
