//! A folder of a test's own, in which the binaries run.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, Run};

pub const TRACEMILL: &str = env!("CARGO_BIN_EXE_tracemill");
pub const TRACE2JSON: &str = env!("CARGO_BIN_EXE_trace2json");
pub const DIALECTS: [&str; 2] = ["fuchsia-json", "chrome"];
/// The trace that every sandbox starts with.
pub const INPUT: &str = "in.fxt";

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new(trace: &[u8]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.write(INPUT, trace);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Everything in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Each file below `folder`, hidden ones too, by its path from there.
    pub fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let files = walkdir::WalkDir::new(&root)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                (
                    file.path().strip_prefix(&root).unwrap().display().to_string(),
                    fs::read(file.path()).unwrap(),
                )
            })
            .collect()
    }

    /// Temporary files go here too, so that [`Self::files`] shows any that are left.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("TMPDIR", self.0.path());
        command
    }

    /// `tracemill`, with arguments separated by spaces.
    pub fn tracemill(&self, arguments: &str) -> Command {
        let mut command = self.command(TRACEMILL);
        command.args(arguments.split_whitespace());
        command
    }

    /// `trace2json`, with arguments separated by spaces.
    pub fn trace2json(&self, arguments: &str) -> Command {
        let mut command = self.command(TRACE2JSON);
        command.args(arguments.split_whitespace());
        command
    }
}

/// Converts a file to standard output.
pub fn convert(trace: &[u8], dialect: &str) -> Outcome {
    Sandbox::new(trace).tracemill(&format!("convert {INPUT} -o - --to {dialect}")).run()
}

/// Runs `trace2json` from a file to standard output.
pub fn trace2json(trace: &[u8], flags: &[&str]) -> Outcome {
    Sandbox::new(trace).trace2json("--input-file=in.fxt --output-file=-").args(flags).run()
}
