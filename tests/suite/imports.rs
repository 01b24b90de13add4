//! The layers of docs/architecture.md: no import runs upward.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// Lowest first. A module may import those of earlier rows, and no other of its own row.
const LAYERS: &[&[&str]] = &[
    &["text", "wrap", "sim"],
    &["command", "settings"],
    &["fleet"],
    &["journal"],
    &["aws", "k8s", "declared", "rules"],
    &["inventory"],
    &["change/plan"],
    &["change/routes"],
    &["change/run"],
    &["change"],
    &["report"],
    &["service"],
    &["tui"],
    &["cli"],
];

/// Each module of the product, as `change/plan/build`, with the other modules that it names. Tests may import anything.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for file in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name =
            file.strip_prefix(&root).unwrap().with_extension("").to_str().unwrap().trim_end_matches("/mod").to_owned();
        let is_test = name.split('/').any(|part| part == "tests" || part == "testing");
        if file.is_file() && !is_test && !["lib", "main"].contains(&name.as_str()) {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: String = code.filter(|line| !line.trim_start().starts_with("//")).collect();
            sources.insert(name, code.replace("pub(in crate", ""));
        }
    }
    let path = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^;]*)\})?").unwrap();
    let named_in = |module: &String, code: &String| {
        let mut named = BTreeSet::new();
        for found in path.captures_iter(code).filter(|found| found[0].contains("::")) {
            for leaf in found.get(2).map_or("", |leaves| leaves.as_str()).split(',') {
                let mut parts: Vec<&str> = module.split('/').collect();
                for part in found[1].split("::").chain(leaf.trim().split("::")) {
                    match part {
                        "crate" => parts.clear(),
                        "super" => _ = parts.pop(),
                        name => parts.push(name),
                    }
                }
                let mut prefixes = (1..=parts.len()).rev().map(|length| parts[..length].join("/"));
                named.extend(prefixes.find(|prefix| sources.contains_key(prefix)).filter(|other| other != module));
            }
        }
        named
    };
    sources.iter().map(|(module, code)| (module.clone(), named_in(module, code))).collect()
}

fn layer_of(module: &str) -> (usize, &'static str) {
    let rows = LAYERS.iter().enumerate().flat_map(|(row, names)| names.iter().map(move |name| (row, *name)));
    let holding = rows.filter(|(_, name)| Path::new(module).starts_with(name));
    holding.max_by_key(|(_, name)| name.len()).unwrap_or_else(|| panic!("{module} is in no layer"))
}

#[test]
fn no_import_runs_upward_or_sideways() {
    let imports = imports();
    assert!(imports["change/run/turn"].contains("journal"), "the imports were not read");
    let mut wrong = Vec::new();
    for (module, named) in &imports {
        let (row, layer) = layer_of(module);
        for other in named.iter().filter(|other| layer_of(other).1 != layer && layer_of(other).0 >= row) {
            wrong.push(format!("{module} imports {other}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn the_files_of_declared_form_no_circle() {
    let mut left = imports();
    left.retain(|module, _| module.starts_with("declared/"));
    while let Some(free) = left.keys().find(|module| !left[*module].iter().any(|other| left.contains_key(other))) {
        left.remove(&free.clone());
    }
    assert_eq!(left.keys().collect::<Vec<_>>(), [""; 0]);
}
