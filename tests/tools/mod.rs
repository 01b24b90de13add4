//! Finds the outside programs that `tests/tools/install` provides. The unit tests and the suite both include this file.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;

/// The program's path. `None` means that the test must return at once, and the skip has been announced.
///
/// # Panics
/// When the program is missing and `CI` is `true`.
pub fn find(program: &str) -> Option<PathBuf> {
    let path = folder().join(program);
    if path.is_file() {
        return Some(path);
    }
    let missing = format!("{} is missing; tests/tools/install provides it", path.display());
    assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "{missing}");
    // `eprintln!` would be captured by the harness, which shows nothing of a test that passes.
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let _ = io::stderr().write_all(format!("\n*** SKIPPED {test}: {missing} ***\n").as_bytes());
    None
}

fn folder() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("NODEDRIFT_TEST_TOOLS").unwrap_or_else(|| {
        let cache = variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap_or_default().join(".cache"));
        cache.join("nodedrift-ci/tools/bin")
    })
}
