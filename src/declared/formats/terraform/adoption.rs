//! The commands that put a clone in its predecessor's place in Terraform's state.

use std::path::Path;

use crate::command::Command;
use crate::declared::clue::Clue;
use crate::declared::formats::format::Replacement;
use crate::declared::note::Note;
use crate::fleet::TAG_ORIGIN;

pub fn steps(replacement: &Replacement<'_>) -> Vec<Note> {
    let Replacement { declaration, cluster, old, new, access } = replacement;
    let environment = &declaration.environment;
    let root = declaration.editable.as_ref().and_then(|editable| editable.folder.as_ref());
    let (Some(folder), Some(address)) = (environment.terragrunt.as_ref().or(root), &declaration.address) else {
        return Vec::new();
    };
    let program = match (&environment.terragrunt, declaration.at.file.extension()) {
        (Some(_), _) => "terragrunt",
        (None, Some(extension)) if extension == "tofu" => "tofu",
        (None, _) => "terraform",
    };
    let mut variables = Vec::new();
    for file in &environment.var_files {
        // Terragrunt runs Terraform in a folder of its own.
        let from = if environment.terragrunt.is_some() { None } else { Some(folder.as_path()) };
        variables.push(format!("-var-file={}", path_from(from, file)));
    }
    variables.extend(environment.vars.iter().map(|(name, value)| format!("-var={name}={value}")));

    let backend = if environment.is_several {
        ", with this environment's backend and workspace"
    } else if environment.others.is_empty() || environment.terragrunt.is_some() {
        ""
    } else {
        ", with this environment's backend"
    };
    let mut steps = Vec::new();
    if declaration.place.cluster.is_none() || declaration.clues.iter().all(Clue::is_anonymous) {
        steps.push(Note::sentence(format!(
            "The files do not spell out {cluster}/{old}. Before anything else, see that `{}` shows that group.",
            Command::new(program).args(["state", "show", address])
        )));
    }
    steps.push(Note::sentence(format!(
        "With {old} deleted and the source changed, hand {new} to Terraform, in {}{backend}:",
        folder.display()
    )));
    let run = || -> Command { access.program(program) };
    if let Some(workspace) = &environment.workspace {
        steps.push(Note::Command(run().args(["workspace", "select", workspace])));
    }
    steps.push(Note::Command(run().args(["state", "rm", address])));
    steps.push(Note::Command(run().arg("import").args(&variables).arg(address).arg(format!("{cluster}:{new}"))));
    steps.push(Note::sentence(format!(
        "Then `{}` should change only tags, such as {TAG_ORIGIN}. Do not apply one that replaces, resizes or rolls the \
         group.",
        Command::new(program).arg("plan").args(&variables)
    )));
    steps
}

/// The file's path from the folder if it lies within, and otherwise in full.
fn path_from(folder: Option<&Path>, file: &Path) -> String {
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    match folder.and_then(|folder| folder.canonicalize().ok()) {
        Some(folder) => file.strip_prefix(folder).unwrap_or(&file).display().to_string(),
        None => file.display().to_string(),
    }
}
