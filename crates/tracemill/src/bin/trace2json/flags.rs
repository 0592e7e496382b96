//! The flags of the original, which `tracemill manual` reads too.

use std::path::PathBuf;

use clap::{ArgAction, Parser};

/// Converts a Fuchsia trace to JSON.
#[derive(Parser)]
#[command(name = "trace2json", version, args_override_self = true)]
pub struct Flags {
    /// The trace, or - for standard input
    #[arg(long, value_name = "FILE")]
    pub input_file: PathBuf,
    /// The JSON to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    pub output_file: PathBuf,
    /// Write names and scheduling here instead, one object a line
    #[arg(long, value_name = "FILE")]
    pub system_event_output_file: Option<PathBuf>,
    /// Keep events whose whole name matches. May be repeated
    #[arg(long, value_name = "REGEX")]
    pub pattern: Vec<String>,
    /// Keep events of this category. May be repeated
    #[arg(long)]
    pub category: Vec<String>,
    /// Accepted and not needed: gzip and zstd input are recognised by content
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub compressed_input: Option<bool>,
    /// Compress the output with gzip
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub compressed_output: Option<bool>,
}
