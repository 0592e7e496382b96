//! Generates traces, and measures tracemill on them.

mod cases;
mod generate;
mod inputs;
mod jobs;
mod matrix;
mod measure;
mod rig;
mod serial;
mod size;
mod table;

use clap::Parser;

/// Generates traces, and measures tracemill on them.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Write a seeded trace.
    Generate(generate::Options),
    /// Time the conversions that have a target.
    Table(table::Options),
    /// Time every job on every input.
    Matrix(matrix::Options),
    /// Measure the share of each job that only one core can do.
    Serial(serial::Options),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Generate(options) => generate::run(&options),
        Command::Table(options) => table::run(&options),
        Command::Matrix(options) => matrix::run(&options),
        Command::Serial(options) => serial::run(&options),
    }
}
