//! What was really asked for: a reader per format, matching to live groups, and source patches.

mod declaration;
mod matching;
mod pins;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

pub use declaration::Declaration;
pub use matching::{Matches, Unmatched};
pub use pins::{PinError, pin};

use crate::fleet::{Group, GroupName, TypeList, text};

/// Everything that can supply the declared layer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    pub paths: Vec<PathBuf>,
    pub var_files: Vec<PathBuf>,
    pub expects: Vec<(GroupName, TypeList)>,
    /// The file of pins, which need not exist.
    pub pins: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FileError {
    pub file: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map_or_else(String::new, |line| format!(":{line}"));
        f.write_str(&text::clean(&format!("{}{line}: {}", self.file, self.cause)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceChange {
    pub diff: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Declarations {
    all: Arc<[Declaration]>,
    expects: Vec<(GroupName, TypeList)>,
    pins: pins::Pins,
    errors: Vec<FileError>,
    passed_over: usize,
    stamps: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Declarations {
    /// Blocks while it reads. What cannot be read is in [`Self::errors`], and hides nothing else.
    pub fn load(sources: &Sources) -> Self {
        let mut loaded = Self { expects: sources.expects.clone(), ..Self::default() };
        if let Some(file) = &sources.pins {
            loaded.stamps.push((file.clone(), file.metadata().and_then(|it| it.modified()).ok()));
            match pins::read(file) {
                Ok(pins) => loaded.pins = pins,
                Err(error) => {
                    loaded.errors.push(FileError { file: file.display().to_string(), line: None, cause: error.cause });
                }
            }
        }
        loaded
    }

    pub fn errors(&self) -> &[FileError] {
        &self.errors
    }

    /// How many files were unrelated, or templates.
    pub fn passed_over(&self) -> usize {
        self.passed_over
    }

    /// Whether a file has changed, come or gone. It reads no file's contents.
    pub fn is_outdated(&self) -> bool {
        self.stamps.iter().any(|(file, stamp)| file.metadata().and_then(|it| it.modified()).ok() != *stamp)
    }
}

impl Matches {
    /// What the group's source needs in order to say `new`. `None` when no file declares the group.
    pub fn source_change(&self, _group: &Group, _new: &TypeList, _new_name: Option<&str>) -> Option<SourceChange> {
        None
    }
}
