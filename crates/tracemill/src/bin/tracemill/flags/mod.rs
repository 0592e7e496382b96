//! The command line, and its translation into checked settings.

mod answers;
mod examples;
mod input;
mod outputs;
mod selection;
mod values;

use std::fmt::Display;
use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{ArgGroup, Args, CommandFactory, Parser, Subcommand};
use tracemill::{Cuts, OutputFormat, SplitTarget};

use crate::open::{Site, Viewer};
pub use answers::{DiffFlags, TopFlags};
pub use input::InputFlags;
pub use outputs::{BatchFlags, ConvertFlags, ReportFlags};
pub use selection::SelectionFlags;
use values::{folder, one_of, part_length, size};

/// Converts traces of any size into what viewers open.
#[derive(Parser)]
#[command(name = "tracemill", version, after_help = examples::MAIN)]
pub struct Flags {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Convert a trace to another format, or merge several
    #[command(after_help = examples::CONVERT)]
    Convert(ConvertFlags),
    /// Cut a trace into parts, each complete in itself
    #[command(after_help = examples::SPLIT)]
    Split(SplitFlags),
    /// Say what is in a trace
    #[command(after_help = examples::INFO)]
    Info {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        input: InputFlags,
    },
    /// Show a trace in a viewer, in the browser
    #[command(after_help = examples::OPEN)]
    Open(OpenFlags),
    /// List the hot spots, the users of the CPU, the slowest slices or the counters
    #[command(after_help = examples::TOP)]
    Top(TopFlags),
    /// Say what got slower or faster, and fail a build on a regression
    #[command(after_help = examples::DIFF)]
    Diff(DiffFlags),
    /// Convert many traces, and on a rerun only those that changed
    #[command(after_help = examples::BATCH)]
    Batch(BatchFlags),
    /// Write one HTML page about a trace, to keep with a build
    #[command(after_help = examples::REPORT)]
    Report(ReportFlags),
    /// Print a shell's completions
    #[command(after_help = examples::COMPLETIONS)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the manual pages
    #[command(after_help = examples::MANUAL)]
    Manual {
        /// The folder for them
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
}

#[derive(Args)]
pub struct OpenFlags {
    /// The viewer [default: the one that suits the input]
    #[arg(long, value_parser = one_of(Viewer::ALL, Viewer::name))]
    pub viewer: Option<Viewer>,
    /// Where that viewer is hosted, if not at its public address
    #[arg(long, value_name = "URL", value_parser = Site::parse, requires = "viewer")]
    pub viewer_url: Option<Site>,
    /// Only print the address, as for a browser at the other end of an SSH connection
    #[arg(long)]
    pub no_browser: bool,
    /// The port on 127.0.0.1, or 0 for any [default: 9001 for Perfetto, otherwise any]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    #[command(flatten)]
    pub input: InputFlags,
}

#[derive(Args)]
#[command(group = ArgGroup::new("cuts").required(true))]
pub struct SplitFlags {
    /// The folder for the parts and their index.json
    #[arg(short, long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(folder))]
    pub output: PathBuf,
    /// The parts' format [default: the input's, or chrome if that cannot be written]
    #[arg(long, value_name = "FORMAT", value_parser = one_of(OutputFormat::ALL, OutputFormat::name))]
    to: Option<OutputFormat>,
    /// The most that a part may hold. K, M and G are powers of 1024
    #[arg(long, value_name = "SIZE", group = "cuts", value_parser = size)]
    max_size: Option<u64>,
    /// The length of each part, such as 10s
    #[arg(long, value_name = "DURATION", group = "cuts", value_parser = part_length)]
    every: Option<NonZero<u64>>,
    #[command(flatten)]
    pub input: InputFlags,
}

impl SplitFlags {
    pub fn target(&self) -> SplitTarget {
        let cuts = self.every.map(Cuts::Every).or(self.max_size.map(Cuts::MaxSize));
        let mut target = SplitTarget::new(&self.output, cuts.expect("clap requires one"));
        target.format = self.to;
        target
    }
}

/// Ends the run as clap would, for wrong usage that it cannot see.
fn refuse(subcommand: &str, message: impl Display) -> ! {
    let mut command = Flags::command();
    command.build();
    let subcommand = command.find_subcommand_mut(subcommand).expect("it is this command");
    subcommand.error(ErrorKind::ValueValidation, message).exit()
}
