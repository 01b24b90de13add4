//! A simulated account, an empty home, and the binary with no address to talk to but the simulator's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use nodedrift::sim::{Fleet, Sim};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_nodedrift");

pub struct Account {
    pub sim: Sim,
    pub home: TempDir,
    /// The binary's whole environment.
    pub env: BTreeMap<String, String>,
}

impl Account {
    pub fn new(fleet: &str) -> Self {
        Self::of(Fleet::parse(fleet).unwrap())
    }

    pub fn of(fleet: Fleet) -> Self {
        let (region, home) = (fleet.region.clone(), tempfile::tempdir().unwrap());
        let sim = Sim::start(fleet).unwrap();
        let env = [
            ("PATH", std::env::var("PATH").unwrap().as_str()),
            ("HOME", home.path().to_str().unwrap()),
            ("LANG", "C.UTF-8"),
            ("AWS_ENDPOINT_URL", sim.url()),
            ("AWS_REGION", &region),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self { sim, home, env: env.into() }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    pub fn unset(&mut self, names: &[&str]) {
        self.env.retain(|name, _| !names.contains(&name.as_str()));
    }

    /// Writes a file under the home folder, which is also the binary's working directory.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn configure(&self, config: &str) {
        let folder = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        self.write(format!("{folder}/nodedrift/config.toml"), config);
    }

    /// Any program, in this environment.
    pub fn program(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(line.split_whitespace())
            .env_clear()
            .envs(&self.env)
            .current_dir(self.home.path())
            .stdin(Stdio::null());
        command
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        self.program(BINARY, line)
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(
            !self.stdout.contains(words) && !self.stderr.contains(words),
            "`{words}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}{}", self.stdout, self.stderr))
    }

    /// The entry of `CLUSTER/GROUP` in a JSON report.
    #[track_caller]
    pub fn group(&self, name: &str) -> Value {
        let (cluster, name) = name.split_once('/').unwrap();
        let groups = self.json()["groups"].as_array().unwrap().clone();
        groups
            .into_iter()
            .find(|it| it["cluster"] == cluster && it["name"] == name)
            .unwrap_or_else(|| panic!("{}", self.stdout))
    }
}
