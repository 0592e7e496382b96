//! The `matrix` command: every input against every job.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use tracemill_bench::Kind;

use crate::jobs::{self, JOBS};
use crate::measure;
use crate::rig::{self, Rig, Source};

/// A cell is marked if it is this many times what its row and its column lead one to expect.
const OUTLYING: f64 = 3.0;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    rig: rig::Options,
    /// The inputs [default: all]
    #[arg(long, value_delimiter = ',')]
    shapes: Vec<Kind>,
    /// A further input, such as a real recording. May be repeated.
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// The jobs [default: all]
    #[arg(long, value_delimiter = ',', value_parser = JOBS.map(|job| job.0))]
    jobs: Vec<String>,
    /// How the input arrives. Each gives a matrix.
    #[arg(long, value_delimiter = ',', default_value = "file")]
    via: Vec<Source>,
    /// The numbers of threads. Each gives a matrix.
    #[arg(long, value_delimiter = ',', default_value = "2")]
    threads: Vec<NonZeroUsize>,
    /// What the cells show.
    #[arg(long, default_value = "time")]
    show: Figure,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Figure {
    /// Wall time as a multiple of md5sum's on the uncompressed input.
    Time,
    /// Wall time in milliseconds.
    Milliseconds,
    /// Peak resident memory in MiB.
    Memory,
}

pub fn run(options: &Options) -> Result<()> {
    let rig = Rig::new(&options.rig)?;
    let shapes = if options.shapes.is_empty() { Kind::value_variants() } else { &options.shapes };
    let mut inputs = Vec::new();
    for &shape in shapes {
        inputs.push((shape.to_string(), rig.trace(shape, options.rig.input_bytes(shape))?));
    }
    let named = |path: &PathBuf| path.file_name().unwrap_or_default().display().to_string();
    inputs.extend(options.with.iter().map(|path| (named(path), path.clone())));
    let (names, templates): (Vec<_>, Vec<_>) = jobs::chosen(&options.jobs).into_iter().unzip();

    let (mut out, mut failures) = (io::stdout(), 0);
    for &source in &options.via {
        for threads in &options.threads {
            let mut rows = Vec::new();
            for (name, trace) in &inputs {
                let yardstick = measure::md5sum(trace)?.min(measure::md5sum(trace)?);
                let cells = templates.iter().map(|template| {
                    let template = format!("tracemill {template} --threads {threads}");
                    let cell = measure_cell(&rig, options, &template, (trace, yardstick), source);
                    cell.inspect_err(|error| eprintln!("{name}, {template}: {error:#}")).ok()
                });
                rows.push(Vec::from_iter(cells));
            }
            failures += rows.iter().flatten().filter(|cell| cell.is_none()).count();
            writeln!(
                out,
                "{:?}, by {}, with `--threads {threads}`\n",
                options.show,
                source.name()
            )?;
            writeln!(
                out,
                "| Input | {} |\n|---|{}",
                names.join(" | "),
                "--:|".repeat(names.len())
            )?;
            for ((name, _), cells) in inputs.iter().zip(marked(&rows)) {
                writeln!(out, "| {name} | {} |", cells.join(" | "))?;
            }
            writeln!(out)?;
        }
    }
    ensure!(failures == 0, "{failures} of the cells could not be measured");
    Ok(())
}

fn measure_cell(
    rig: &Rig,
    options: &Options,
    template: &str,
    (trace, yardstick): (&Path, Duration),
    source: Source,
) -> Result<f64> {
    let (mut wall, mut memory) = (Duration::MAX, 0);
    for _ in 0..options.rig.runs.get() {
        let measured = rig.run(template, trace, source)?;
        (wall, memory) = (wall.min(measured.wall), memory.max(measured.peak_resident_bytes));
    }
    Ok(match options.show {
        Figure::Time => wall.div_duration_f64(yardstick),
        Figure::Milliseconds => wall.as_secs_f64() * 1e3,
        Figure::Memory => (memory >> 20) as f64,
    })
}

/// The cells as text. One is bold if it is out of line, both for its input and for its job. Dividing by
/// the row's median makes that the same for a byte as for a record.
fn marked(rows: &[Vec<Option<f64>>]) -> Vec<Vec<String>> {
    let of_row = |row: &[Option<f64>]| median(row.iter().flatten().copied());
    let of_column =
        |column: usize| median(rows.iter().filter_map(|row| Some(row[column]? / of_row(row))));
    let text = |row: &[Option<f64>], column: usize| {
        let Some(cell) = row[column] else { return "failed".into() };
        let digits = format!("{cell:.*}", usize::from(cell < 10.0));
        if cell > OUTLYING * of_row(row) * of_column(column) {
            format!("**{digits}**")
        } else {
            digits
        }
    };
    rows.iter().map(|row| (0..row.len()).map(|column| text(row, column)).collect()).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

#[test]
fn a_dear_row_or_column_is_not_marked_but_a_dear_cell_is() {
    let rows = [[1.0, 1.0, 5.0], [10.0, 10.0, 50.0], [1.0, 1.0, 20.0]];
    let cells = marked(&rows.map(|row| Vec::from(row.map(Some))));
    assert_eq!(cells, [["1.0", "1.0", "5.0"], ["10", "10", "50"], ["1.0", "1.0", "**20**"]]);
}
