//! The command line, and its translation into checked settings.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, CommandFactory, Parser, Subcommand};
use tracemill::{
    Cuts, Grouping, InputFormat, OutputFormat, Source, SplitTarget, StackSource, Target, View,
};

use crate::selection::{self, SelectionFlags};

use crate::open::{Site, Viewer};

/// Less than this cannot be promised.
const LEAST_MEMORY: u64 = 64 << 20;

const EXIT_STATUS: &str = "\
Exit status:
  0  done
  1  failed, and no output was left
  2  wrong usage
  3  the input was damaged; all that could be recovered was written";

/// Converts traces of any size into what viewers open.
#[derive(Parser)]
#[command(name = "tracemill", version, after_help = EXIT_STATUS)]
pub struct Flags {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Convert a trace to another format, or merge several
    Convert(ConvertFlags),
    /// Cut a trace into parts, each complete in itself
    Split(SplitFlags),
    /// Say what is in a trace
    Info {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        input: InputFlags,
    },
    /// Show a trace in a viewer, in the browser
    Open(OpenFlags),
    /// List the hot spots
    Top(TopFlags),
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
pub struct TopFlags {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// How many rows to list, or 0 for all
    #[arg(long, value_name = "N", default_value_t = 25)]
    limit: usize,
    /// Show who calls each hot function
    #[arg(long, group = "view")]
    callers: bool,
    /// Show the call tree, from the roots down
    #[arg(long, group = "view")]
    tree: bool,
    /// Show hot source lines
    #[arg(long, group = "view")]
    lines: bool,
    /// List categories, such as JIT tiers, instead of functions
    #[arg(long, group = "grouping")]
    by_category: bool,
    /// Join the JIT tiers of each function under its name in the script
    #[arg(long, group = "grouping")]
    join_tiers: bool,
    #[command(flatten)]
    pub input: InputFlags,
}

impl TopFlags {
    pub fn view(&self) -> View {
        let views =
            [(self.callers, View::Callers), (self.tree, View::Tree), (self.lines, View::Lines)];
        views.into_iter().find_map(|(chosen, view)| chosen.then_some(view)).unwrap_or_default()
    }

    pub fn grouping(&self) -> Grouping {
        match (self.by_category, self.join_tiers) {
            (true, _) => Grouping::Category,
            (_, true) => Grouping::Script,
            _ => Grouping::Function,
        }
    }

    pub fn limit(&self) -> usize {
        if self.limit == 0 { usize::MAX } else { self.limit }
    }
}

#[derive(Args)]
pub struct ConvertFlags {
    /// The file to write, or - for standard output. A final .gz or .zst compresses it
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The output format [default: by the output's name]
    #[arg(long, value_name = "FORMAT", value_parser = one_of(OutputFormat::ALL, OutputFormat::name))]
    to: Option<OutputFormat>,
    /// The most to write, before compression. A larger trace becomes an overview
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
    /// Move the inputs in time so that all start when the first does
    #[arg(long)]
    pub align_starts: bool,
    #[command(flatten)]
    pub input: InputFlags,
    /// Further traces, of any format, to merge into one timeline
    #[arg(value_name = "INPUT", help_heading = None)]
    pub merged: Vec<PathBuf>,
}

impl ConvertFlags {
    pub fn target(&self) -> Result<Target, clap::Error> {
        let format = self.to.or_else(|| OutputFormat::for_path(&self.output)).ok_or_else(|| {
            let names: Vec<_> = OutputFormat::ALL.iter().map(|format| format.name()).collect();
            let message = format!(
                "the name {:?} does not tell the format; add --to with one of {}",
                self.output,
                names.join(", ")
            );
            let mut command = Flags::command();
            command.build();
            let convert = command.find_subcommand_mut("convert").expect("it is this command");
            convert.error(clap::error::ErrorKind::MissingRequiredArgument, message)
        })?;
        let mut target = Target::new(&self.output, format);
        target.max_size = self.max_size;
        Ok(target)
    }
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

#[derive(Args)]
pub struct InputFlags {
    /// The trace, or - for standard input. It may be compressed with gzip or zstd
    pub input: PathBuf,
    /// The input format [default: by content]
    #[arg(long, value_name = "FORMAT", value_parser = one_of(InputFormat::ALL, InputFormat::name))]
    from: Option<InputFormat>,
    /// Where a call tree's stacks come from [default: samples, or slices if there are none]
    #[arg(long, value_name = "SOURCE", value_parser = one_of(StackSource::ALL, StackSource::name))]
    stacks: Option<StackSource>,
    /// What names sampled code: a binary, ids.txt, perf map, jitdump, APK or folder. May be repeated
    #[arg(long, value_name = "PATH")]
    symbols: Vec<PathBuf>,
    /// Do not look native code up in binaries, so that its frames read module+0xoffset
    #[arg(long)]
    no_symbols: bool,
    /// The event of a perf recording, or the sample type of a pprof profile, to read; they are never summed [default: perf's first, or pprof's default]
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// Exit with 0, not 3, if the input is damaged
    #[arg(long)]
    pub allow_damage: bool,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// The memory budget. K, M and G are powers of 1024
    #[arg(long, value_name = "SIZE", default_value = "512M", value_parser = memory)]
    memory: usize,
    /// The folder for temporary data [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    pub temp_dir: Option<PathBuf>,
    /// Report only errors and damage
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl InputFlags {
    pub fn source(&self) -> tracemill::Result<Source> {
        if self.selection.ends_before_it_starts() {
            let message = "--end must be later than --start; both count from the trace's start";
            Flags::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit();
        }
        let mut source = Source::new(&self.input);
        source.selection = self.selection.selection()?;
        source.format = self.from;
        source.stacks = self.stacks;
        source.native_symbols = !self.no_symbols;
        source.event.clone_from(&self.event);
        source.symbols.clone_from(&self.symbols);
        source.resources.memory = self.memory;
        source.resources.threads = self.threads.unwrap_or(source.resources.threads);
        source.resources.temp_dir = self.temp_dir.clone().unwrap_or(source.resources.temp_dir);
        Ok(source)
    }
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).map(move |chosen| {
        *all.iter().find(|&&value| name(value) == chosen).expect("clap has checked the name")
    })
}

fn size(text: &str) -> Result<u64, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text);
    size.map_err(|error| format!("{error}; write a size such as 512M or 2G"))
}

fn memory(text: &str) -> Result<usize, String> {
    match size(text)? {
        size @ LEAST_MEMORY.. => Ok(size.try_into().unwrap_or(usize::MAX)),
        _ => Err("the least is 64M".into()),
    }
}

fn folder(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.as_os_str() == "-" {
        Err("parts cannot go to standard output; name a folder")
    } else {
        Ok(path)
    }
}

fn part_length(text: &str) -> Result<NonZero<u64>, String> {
    NonZero::new(selection::duration(text)?.0 as u64)
        .ok_or_else(|| "it must be longer than zero".into())
}
