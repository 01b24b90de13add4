//! The file that declares a group, and writing its patch.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, bail};

use crate::aws::{Aws, Target, read_once};
use crate::change::Journal;
use crate::context::Context;
use crate::declared::{Declarations, Matches};
use crate::fleet::Group;

#[derive(Default)]
pub struct Source {
    pub matches: Matches,
    pub errors: Vec<String>,
}

impl Source {
    pub async fn read(context: &Context, aws: &Aws, group: &Arc<Group>) -> Self {
        let sources = context.sources_for(&[Target { profile: aws.profile().map(String::from), region: None }]);
        if sources.paths.is_empty() {
            return Self::default();
        }
        // Whether a declaration means this group depends on the other groups that it could mean.
        let (declarations, snapshots) = tokio::join!(
            tokio::task::spawn_blocking(move || Declarations::load(&sources)),
            read_once(context.connector.clone(), context.targets.clone(), context.poll_options()),
        );
        let declarations = declarations.unwrap_or_default();
        let others = snapshots.iter().flat_map(|snapshot| &snapshot.groups).filter(|other| other.id != group.id);
        let groups: Vec<Arc<Group>> = others.chain([group]).cloned().collect();
        Self {
            matches: declarations.matched(&groups, &Journal::new(&context.dirs.state).past_changes()),
            errors: declarations.errors().iter().map(ToString::to_string).collect(),
        }
    }
}

/// Overwrites only an earlier patch, so that `--patch main.tf` cannot cost anyone their source.
pub fn write_patch(file: &Path, diff: &str) -> anyhow::Result<()> {
    let is_patch = |bytes: &[u8]| bytes.is_empty() || bytes.starts_with(b"diff ") || bytes.starts_with(b"--- ");
    if file.is_file() && !std::fs::read(file).is_ok_and(|bytes| is_patch(&bytes)) {
        bail!("{} exists and is not a patch; --patch names the diff to write, such as types.patch", file.display());
    }
    std::fs::write(file, diff).with_context(|| format!("cannot write the patch to {}", file.display()))
}
