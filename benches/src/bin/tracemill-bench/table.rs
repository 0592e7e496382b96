//! The `table` command: the conversions that have a target.

use std::fs;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::cases::{CASES, Case, Target};
use crate::measure;
use crate::rig::{self, OTHER_SIZE_DIVISOR, Rig, Source};

const MIB: f64 = (1 << 20) as f64;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    rig: rig::Options,
    /// Run only the cases whose input or command contains this text.
    #[arg(long, value_name = "SUBSTRING", allow_hyphen_values = true)]
    only: Option<String>,
}

pub fn run(Options { rig: options, only }: &Options) -> Result<()> {
    let filter = only.as_deref().unwrap_or_default();
    let cases: Vec<_> = CASES.iter().filter(|case| case.label().contains(filter)).collect();
    ensure!(!cases.is_empty(), "no case contains {filter:?}");
    let rig = Rig::new(options)?;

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
        let cells = match run_case(case, options, &rig) {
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

fn run_case(case: &Case, options: &rig::Options, rig: &Rig) -> Result<Outcome> {
    let trace =
        rig.trace(case.shape, case.size_bytes.unwrap_or(options.input_bytes(case.shape)))?;
    let mut outcome = Outcome {
        input_bytes: fs::metadata(&trace)?.len(),
        wall: Duration::MAX,
        md5sum_wall: Duration::MAX,
        peak_resident_bytes: 0,
    };
    // Alternating the two exposes both to the same drift in the machine's speed.
    for _ in 0..options.runs.get() {
        outcome.md5sum_wall = outcome.md5sum_wall.min(measure::md5sum(&trace)?);
        let measured = rig.run(case.command, &trace, Source::File)?;
        outcome.wall = outcome.wall.min(measured.wall);
        outcome.peak_resident_bytes = outcome.peak_resident_bytes.max(measured.peak_resident_bytes);
    }
    Ok(outcome)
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
