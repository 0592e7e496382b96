//! Makes the benchmarks' input files, or finds them from an earlier run.
//!
//! Child processes do the work. Memory used here would count toward every later measurement,
//! because a child's peak starts at its parent's.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tracemill_bench::Kind;

/// The path of a generated trace in `folder`.
pub fn trace(folder: &Path, shape: Kind, size_bytes: u64) -> Result<PathBuf> {
    let mut generator = Command::new(std::env::current_exe()?);
    generator.arg("generate").arg(format!("--shape={shape}")).arg(format!("--size={size_bytes}"));
    let name = format!("{shape}-{size_bytes}.{}", shape.extension());
    make_if_missing(folder.join(name), generator.args(["-o", "-"]))
}

/// The path of a copy of `trace` compressed by `program` at its default level.
pub fn compressed(folder: &Path, trace: &Path, program: &str, extension: &str) -> Result<PathBuf> {
    let mut compressor = Command::new(program);
    let copy = folder.join(trace.file_name().context("a trace is a file")?);
    make_if_missing(copy.with_added_extension(extension), compressor.arg("-c").arg(trace))
}

fn make_if_missing(path: PathBuf, producer: &mut Command) -> Result<PathBuf> {
    if path.exists() {
        return Ok(path);
    }
    // An interrupted run must not leave a short file for the next one to reuse.
    let partial = path.with_added_extension("partial");
    let file =
        File::create(&partial).with_context(|| format!("cannot write {}", partial.display()))?;
    let status = producer.stdout(file.try_clone()?).status();
    let status = status.with_context(|| format!("cannot run {producer:?}"))?;
    ensure!(status.success(), "{producer:?} failed with {status}");
    // Otherwise writeback would compete with the first measurements.
    file.sync_all()?;
    fs::rename(partial, &path)?;
    Ok(path)
}
