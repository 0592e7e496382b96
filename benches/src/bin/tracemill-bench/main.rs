//! Generates traces, and measures tracemill on them.

mod cases;
mod generate;
mod inputs;
mod measure;
mod size;
mod table;

use clap::Parser;

/// Generates traces, and measures tracemill on them.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Write a seeded trace.
    Generate(generate::Options),
    /// Build tracemill, run the benchmarks and print them as a Markdown table.
    Table(table::Options),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Generate(options) => generate::run(&options),
        Command::Table(options) => table::run(&options),
    }
}
