//! Expected lists that the user has pinned, for groups with no file at hand.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::folder_of;
use crate::fleet::{GroupId, TypeList};
use crate::settings;

const VERSION: u32 = 1;

/// An empty list marks a clone that was unpinned, so that it no longer inherits its predecessor's pin.
pub type Pins = BTreeMap<GroupId, TypeList>;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct PinError {
    pub file: PathBuf,
    pub cause: String,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    #[serde(default)]
    pin: Vec<Pin>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pin {
    account: String,
    region: String,
    cluster: String,
    name: String,
    types: TypeList,
}

pub fn read(file: &Path) -> Result<Pins, PinError> {
    let fail = |cause: String| PinError { file: file.into(), cause };
    let text = match fs::read_to_string(file) {
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Pins::new()),
        Err(error) => return Err(fail(error.to_string())),
    };
    let broken = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        fail(format!("line {}: {}", before.matches('\n').count() + 1, error.message()))
    };
    let Header { version } = toml::from_str(&text).map_err(broken)?;
    if version > VERSION {
        return Err(fail(format!("these pins are version {version}, and this nodedrift reads {VERSION}; upgrade it")));
    }
    let stored: Stored = toml::from_str(&text).map_err(broken)?;
    let entry = |Pin { account, region, cluster, name, types }| {
        (GroupId { account, region, cluster, name }, TypeList::of(types.iter().map(|kind| kind.as_str())))
    };
    Ok(stored.pin.into_iter().map(entry).collect())
}

/// Pins a group's expected list, or with `None` unpins it. A file that cannot be read is left as it is.
pub fn pin(file: &Path, id: &GroupId, types: Option<&TypeList>) -> Result<(), PinError> {
    let fail = |error: io::Error| PinError { file: file.into(), cause: error.to_string() };
    let folder = folder_of(file);
    settings::create_private_dir(folder).map_err(fail)?;
    // Two dashboards may pin at once. The lock is on the folder, because writing replaces the file.
    let lock = File::open(folder).map_err(fail)?;
    lock.lock().map_err(fail)?;

    let mut pins = read(file)?;
    let was_own = pins.remove(id).is_some_and(|types| !types.is_empty());
    if types.is_some() || !was_own {
        pins.insert(id.clone(), types.cloned().unwrap_or_default());
    }
    let entry = |(GroupId { account, region, cluster, name }, types)| Pin { account, region, cluster, name, types };
    let stored = Stored { version: VERSION, pin: pins.into_iter().map(entry).collect() };
    let text = toml::to_string(&stored).map_err(io::Error::other).map_err(fail)?;
    settings::write_private(file, text.as_bytes()).map_err(fail)
}
