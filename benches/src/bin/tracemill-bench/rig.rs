//! What every benchmark needs: the product's binaries, a folder for inputs, and a way to run a command.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tracemill_bench::Kind;

use crate::measure::{self, Measurement};
use crate::{inputs, size};

/// Real traces in the other formats are smaller than FXT ones.
pub const OTHER_SIZE_DIVISOR: u64 = 5;

#[derive(clap::Args)]
pub struct Options {
    /// The size of each FXT input. Past 1M, other formats get a fifth. K, M and G are powers of 1024.
    #[arg(long, default_value = "500M", value_parser = size::parse)]
    pub size: u64,
    /// Keep inputs in this folder, and reuse those already there.
    #[arg(long)]
    dir: Option<PathBuf>,
    /// How often to run each case. The fastest run counts.
    #[arg(long, default_value = "3")]
    pub runs: NonZeroU32,
    /// Use the tracemill and trace2json in this folder, and build nothing.
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
}

impl Options {
    pub fn input_bytes(&self, kind: Kind) -> u64 {
        match kind {
            // A fifth of a small input would hold next to nothing.
            Kind::Other(_) if self.size > 1 << 20 => self.size / OTHER_SIZE_DIVISOR,
            _ => self.size,
        }
    }
}

/// How the trace reaches the command.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Source {
    File,
    Pipe,
    Gzip,
    Zstd,
}

impl Source {
    pub fn name(self) -> &'static str {
        ["file", "pipe", "gzip", "zstd"][self as usize]
    }
}

pub struct Rig {
    bin_dir: PathBuf,
    folder: PathBuf,
    _temporary: TempDir,
}

impl Rig {
    pub fn new(options: &Options) -> Result<Self> {
        let bin_dir = options.bin_dir.clone().map_or_else(build_product, Ok)?;
        let temporary = tempfile::tempdir()?;
        let folder = options.dir.clone().unwrap_or_else(|| temporary.path().into());
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { bin_dir, folder, _temporary: temporary })
    }

    pub fn trace(&self, kind: Kind, size_bytes: u64) -> Result<PathBuf> {
        inputs::trace(&self.folder, kind, size_bytes)
    }

    /// Runs `template` once. See [`Self::command`].
    pub fn run(&self, template: &str, trace: &Path, source: Source) -> Result<Measurement> {
        let input = match source {
            Source::File => trace.into(),
            Source::Pipe => PathBuf::from("-"),
            Source::Gzip => inputs::compressed(&self.folder, trace, "gzip", "gz")?,
            Source::Zstd => inputs::compressed(&self.folder, trace, "zstd", "zst")?,
        };
        // Fresh each time, so that no run pays for deleting an earlier output.
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let command = self.command(template, [&input, trace, &scratch.path().join("out")]);
        match source {
            Source::Pipe => measure::run_piped(command, trace),
            _ => measure::run(command),
        }
    }

    /// `template` is words separated by spaces. `paths` take the places of `IN`, `BASE` and `OUT`.
    pub fn command(&self, template: &str, paths: [&Path; 3]) -> Command {
        let (program, arguments) = template.split_once(' ').unwrap_or((template, ""));
        let mut command = Command::new(self.bin_dir.join(program));
        for word in arguments.split_whitespace() {
            let substitute = |(placeholder, path): (&str, &Path)| {
                let (before, after) = word.split_once(placeholder)?;
                Some(OsString::from_iter([before.as_ref(), path.as_os_str(), after.as_ref()]))
            };
            let expanded = ["IN", "BASE", "OUT"].into_iter().zip(paths).find_map(substitute);
            command.arg(expanded.unwrap_or_else(|| word.into()));
        }
        command
    }
}

/// Returns the folder that holds the binaries.
fn build_product() -> Result<PathBuf> {
    let status = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["build", "--release", "-p", "tracemill"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "building tracemill failed");
    // Spelled out, so that a debug build of this program still measures the release build.
    let executable = env::current_exe()?;
    Ok(executable.parent().context("this program has no folder")?.with_file_name("release"))
}
