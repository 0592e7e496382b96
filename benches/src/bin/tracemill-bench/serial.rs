//! The `serial` command: how much of each job only one core can do, and what follows for more cores.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tracemill_bench::Kind;

use crate::jobs::{self, JOBS};
use crate::rig::{self, Rig};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    rig: rig::Options,
    /// The inputs.
    #[arg(long, value_delimiter = ',', default_value = "system")]
    shapes: Vec<Kind>,
    /// The jobs [default: all]
    #[arg(long, value_delimiter = ',', value_parser = JOBS.map(|job| job.0))]
    jobs: Vec<String>,
}

/// One run of the pipeline, in seconds.
struct Pass {
    all: f64,
    source: f64,
    in_turn: f64,
    emitter: f64,
}

/// A job's time on one thread.
struct Run {
    wall: f64,
    passes: Vec<Pass>,
}

impl Run {
    fn sum(&self, part: impl Fn(&Pass) -> f64) -> f64 {
        self.passes.iter().map(part).sum()
    }

    fn between_passes(&self) -> f64 {
        self.wall - self.sum(|pass| pass.all)
    }

    /// A pass's source runs beside its emitter, but a worker's turn lasts until its job is emitted.
    fn least_time(&self, cores: f64) -> f64 {
        let least =
            |pass: &Pass| (pass.all / cores).max(pass.source).max(pass.in_turn + pass.emitter);
        self.between_passes() + self.sum(least)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (rig, mut out) = (Rig::new(&options.rig)?, io::stdout());
    writeln!(
        out,
        "| Input | Job | Tokenizer | Later sources | In turn | Emitters | Between passes | Tokenizer GB/s | 16 cores | 64 cores |"
    )?;
    writeln!(out, "|---|---|{}", "--:|".repeat(8))?;
    for &shape in &options.shapes {
        let trace = rig.trace(shape, options.rig.input_bytes(shape))?;
        for (name, template) in jobs::chosen(&options.jobs) {
            let runs = (0..options.rig.runs.get()).map(|_| timed(&rig, template, &trace));
            let runs = runs.collect::<Result<Vec<_>>>()?.into_iter();
            let run = runs.min_by(|a, b| a.wall.total_cmp(&b.wall)).expect("there is a run");
            let tokenizer = run.passes.first().context("no pass was logged")?.source;
            let parts = [
                tokenizer,
                run.sum(|pass| pass.source) - tokenizer,
                run.sum(|pass| pass.in_turn),
                run.sum(|pass| pass.emitter),
                run.between_passes(),
            ];
            let shares = parts.map(|part| format!("{:.0}%", 100.0 * part / run.wall)).join(" | ");
            let rate = trace.metadata()?.len() as f64 / 1e9 / tokenizer;
            let [some, many] = [16.0, 64.0].map(|cores| run.wall / run.least_time(cores));
            writeln!(out, "| {shape} | {name} | {shares} | {rate:.1} | {some:.1} | {many:.1} |")?;
        }
    }
    Ok(())
}

fn timed(rig: &Rig, template: &str, trace: &Path) -> Result<Run> {
    let scratch = tempfile::tempdir()?;
    let template = format!("tracemill {template} --threads 1 --quiet");
    let mut command = rig.command(&template, [trace, trace, &scratch.path().join("out")]);
    let start = Instant::now();
    let output = command.env("TRACEMILL_LOG", "debug").output()?;
    let (wall, log) = (start.elapsed().as_secs_f64(), String::from_utf8(output.stderr)?);
    ensure!(output.status.success(), "{template} failed: {log}");
    Ok(Run { wall, passes: log.lines().filter_map(pass).collect() })
}

fn pass(line: &str) -> Option<Pass> {
    let seconds = |name| line.split_once(name)?.1.split(' ').next()?.parse().ok();
    Some(Pass {
        all: seconds("all=")?,
        source: seconds("source=")?,
        in_turn: seconds("in_turn=")?,
        emitter: seconds("emitter=")?,
    })
}
