//! The `table` command.

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::cases::{CASES, Case, OTHER_SIZE_DIVISOR, Source, Target};
use crate::{inputs, measure, size};

const MIB: f64 = (1 << 20) as f64;

#[derive(clap::Args)]
pub struct Options {
    /// The size of each FXT input. Other formats get a fifth of it. K, M and G are powers of 1024.
    #[arg(long, default_value = "500M", value_parser = size::parse)]
    size: u64,
    /// Keep inputs in this folder, and reuse those already there.
    #[arg(long)]
    dir: Option<PathBuf>,
    /// How often to run each case. The fastest run counts.
    #[arg(long, default_value = "3")]
    runs: NonZeroU32,
    /// Run only the cases whose input or command contains this text.
    #[arg(long, value_name = "SUBSTRING", allow_hyphen_values = true)]
    only: Option<String>,
    /// Use the tracemill and trace2json in this folder, and build nothing.
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let filter = options.only.as_deref().unwrap_or_default();
    let cases: Vec<_> = CASES.iter().filter(|case| case.label().contains(filter)).collect();
    ensure!(!cases.is_empty(), "no case contains {filter:?}");
    let bin_dir = options.bin_dir.clone().map_or_else(build_product, Ok)?;
    let temporary;
    let folder = if let Some(dir) = &options.dir {
        fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        dir
    } else {
        temporary = tempfile::tempdir()?;
        temporary.path()
    };

    let mut out = io::stdout();
    writeln!(
        out,
        "FXT inputs of {:.1} MiB and others of {:.1} MiB, best of {}, {} cores. Times are multiples \
         of `md5sum`'s on the uncompressed input.\n",
        options.size as f64 / MIB,
        (options.size / OTHER_SIZE_DIVISOR) as f64 / MIB,
        options.runs,
        std::thread::available_parallelism()?,
    )?;
    writeln!(out, "| Input | Command | Time | Target | MB/s | `md5sum` MB/s | Peak memory |")?;
    writeln!(out, "|---|---|--:|--:|--:|--:|--:|")?;
    let mut failures = 0;
    for case in cases {
        let cells = match run_case(case, options, &bin_dir, folder) {
            Ok(outcome) => outcome.cells(case.target),
            Err(error) => {
                eprintln!("{}: {error:#}", case.label());
                failures += 1;
                "failed | | | |".to_owned()
            }
        };
        writeln!(out, "| {} | {cells} |", case.label())?;
    }
    ensure!(failures == 0, "{failures} of the cases could not be measured");
    Ok(())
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

fn run_case(case: &Case, options: &Options, bin_dir: &Path, folder: &Path) -> Result<Outcome> {
    let trace = inputs::trace(folder, case.shape, case.input_bytes(options.size))?;
    let input = match case.source {
        Source::File => trace.clone(),
        Source::Pipe => PathBuf::from("-"),
        Source::Gzip => inputs::compressed(&trace, "gzip", "gz")?,
        Source::Zstd => inputs::compressed(&trace, "zstd", "zst")?,
    };
    let mut outcome = Outcome {
        input_bytes: fs::metadata(&trace)?.len(),
        wall: Duration::MAX,
        md5sum_wall: Duration::MAX,
        peak_resident_bytes: 0,
    };
    // Alternating the two exposes both to the same drift in the machine's speed.
    for _ in 0..options.runs.get() {
        let mut md5sum = Command::new("md5sum");
        md5sum.arg(&trace);
        outcome.md5sum_wall = outcome.md5sum_wall.min(measure::run(md5sum)?.wall);

        // Fresh each time, so that no run pays for deleting an earlier output.
        let scratch = tempfile::tempdir_in(folder)?;
        let command = expand(case.command, bin_dir, &input, &scratch.path().join("out"));
        let measured = match case.source {
            Source::Pipe => measure::run_piped(command, &trace),
            _ => measure::run(command),
        }?;
        outcome.wall = outcome.wall.min(measured.wall);
        outcome.peak_resident_bytes = outcome.peak_resident_bytes.max(measured.peak_resident_bytes);
    }
    Ok(outcome)
}

fn expand(template: &str, bin_dir: &Path, input: &Path, output_stem: &Path) -> Command {
    let (program, arguments) = template.split_once(' ').unwrap_or((template, ""));
    let mut command = Command::new(bin_dir.join(program));
    for word in arguments.split_whitespace() {
        let substitute = |(placeholder, path): (&str, &Path)| {
            let (before, after) = word.split_once(placeholder)?;
            Some(OsString::from_iter([before.as_ref(), path.as_os_str(), after.as_ref()]))
        };
        let expanded = [("IN", input), ("OUT", output_stem)].into_iter().find_map(substitute);
        command.arg(expanded.unwrap_or_else(|| word.into()));
    }
    command
}

/// The best times and the worst memory use of a case's runs.
struct Outcome {
    input_bytes: u64,
    wall: Duration,
    md5sum_wall: Duration,
    peak_resident_bytes: u64,
}

impl Outcome {
    fn cells(&self, target: Option<Target>) -> String {
        let ratio = self.wall.div_duration_f64(self.md5sum_wall);
        let milliseconds = self.wall.as_secs_f64() * 1e3;
        let verdict = |value: f64, limit: f64| if value > limit { " (missed)" } else { "" };
        let time_and_target = match target {
            None => format!("{ratio:.2} |"),
            Some(Target::TimesMd5sum(limit)) => {
                format!("{ratio:.2} | {limit}{}", verdict(ratio, limit))
            }
            Some(Target::Milliseconds(limit)) => {
                format!("{milliseconds:.1} ms | {limit} ms{}", verdict(milliseconds, limit))
            }
        };
        let speed = |wall: Duration| self.input_bytes as f64 / 1e6 / wall.as_secs_f64();
        format!(
            "{time_and_target} | {:.0} | {:.0} | {:.0} MiB",
            speed(self.wall),
            speed(self.md5sum_wall),
            self.peak_resident_bytes as f64 / MIB,
        )
    }
}
