//! A small log in the state directory. Only our own events reach it: the SDK's can hold credentials.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// The log and one predecessor are kept, each of about this size at most.
const LARGEST: u64 = 512 * 1024;

/// Opens the file for each event, so that several copies of the program can share and rotate it.
#[derive(Clone)]
struct BoundedFile(PathBuf);

impl BoundedFile {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        if fs::metadata(&self.0).is_ok_and(|file| file.len() >= LARGEST) {
            fs::rename(&self.0, self.0.with_extension("log.1"))?;
        }
        self.0.parent().map_or(Ok(()), super::create_private_dir)?;
        OpenOptions::new().append(true).create(true).mode(0o600).open(&self.0)?.write_all(bytes)
    }
}

impl Write for BoundedFile {
    /// A log that cannot be written must not disturb the screen or stop a read.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.append(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(state: &Path) {
    let file = BoundedFile(state.join("nodedrift.log"));
    let lines = tracing_subscriber::fmt::layer().with_writer(move || file.clone());
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_log_is_bounded_and_private() {
        let home = tempfile::tempdir().unwrap();
        let file = BoundedFile(home.path().join("state/nodedrift.log"));
        for _ in 0..50 {
            file.append(&[b'x'; 100_000]).unwrap();
        }
        let files: Vec<_> =
            fs::read_dir(home.path().join("state")).unwrap().map(|it| it.unwrap().metadata().unwrap()).collect();
        assert_eq!(files.len(), 2);
        assert!(files.iter().all(|it| it.len() <= LARGEST + 100_000 && it.permissions().mode() & 0o777 == 0o600));
    }
}
