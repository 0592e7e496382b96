//! The `generate` command.

use std::fs::{self, File};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tracemill_bench::{Kind, generate};

use crate::size;

#[derive(clap::Args)]
pub struct Options {
    /// The kind of trace.
    #[arg(long)]
    shape: Kind,
    /// Roughly how many bytes to write. K, M and G are powers of 1024.
    #[arg(long, value_parser = size::parse)]
    size: u64,
    /// The same seed gives the same bytes, and another seed another run of the same program.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The number of threads in the trace, in place of the shape's own.
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// In a system trace, make a service's slices of this name take 10% longer.
    #[arg(long, value_name = "NAME")]
    slow: Option<String>,
    /// Where to write the trace, or - for standard output.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also write what the trace holds, as JSON.
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let cannot_write = |path: &Path| format!("cannot write {}", path.display());
    let writer: Box<dyn Write> = if options.output == Path::new("-") {
        Box::new(io::stdout().lock())
    } else {
        Box::new(File::create(&options.output).with_context(|| cannot_write(&options.output))?)
    };
    let workload = match options.threads {
        Some(threads) => options.shape.with_threads(threads.get()),
        None => options.shape.into(),
    };
    let workload = options.slow.as_ref().map_or(workload, |name| workload.slowed(name, 10));
    let truth = match generate(workload, options.seed, options.size, writer) {
        // A reader that stops early is no failure, unless it costs the truth that was asked for.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe && options.truth.is_none() => {
            return Ok(());
        }
        result => result.with_context(|| cannot_write(&options.output))?,
    };
    if let Some(path) = &options.truth {
        fs::write(path, serde_json::to_string_pretty(&truth)? + "\n")
            .with_context(|| cannot_write(path))?;
    }
    Ok(())
}
