//! The options for reading a trace, and how a command that read one reports.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory};
use tracemill::{Error, InputFormat, Losses, Result, Severity, Source, StackSource};

use super::values::{memory, one_of};
use super::{Flags, SelectionFlags};
use crate::{DAMAGED, console};

#[derive(Args)]
pub struct InputFlags {
    /// The trace, or - for standard input. It may be compressed with gzip or zstd
    pub input: PathBuf,
    #[command(flatten)]
    pub options: ReadFlags,
}

impl InputFlags {
    pub fn read<T>(&self, work: impl FnOnce(&Source) -> Result<T>) -> Result<T> {
        self.options.watch(&self.options.source(&self.input)?, work)
    }

    /// Reports the losses, and chooses the exit status.
    pub fn conclude(&self, losses: &Losses, advice: &[String]) -> ExitCode {
        self.options.say_losses(&self.input, losses);
        self.options.say_advice(advice);
        self.options.status(losses.has_damage())
    }
}

#[derive(Args)]
pub struct ReadFlags {
    /// The input format [default: by content]
    #[arg(long, value_name = "FORMAT", value_parser = one_of(InputFormat::ALL, InputFormat::name))]
    from: Option<InputFormat>,
    /// Where a call tree's stacks come from [default: samples, or slices if there are none]
    #[arg(long, value_name = "SOURCE", value_parser = one_of(StackSource::ALL, StackSource::name))]
    stacks: Option<StackSource>,
    /// What names code: a binary, ids.txt, all_fidl_json.txt, perf map, jitdump, APK or folder. May be repeated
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
    /// The memory budget. K, M and G are powers of 1024 [default: 512M, or half of a container's limit]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    memory: Option<usize>,
    /// The folder for temporary data [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    pub temp_dir: Option<PathBuf>,
    /// Report only errors and damage
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl ReadFlags {
    pub fn source(&self, path: &Path) -> Result<Source> {
        // Now, rather than minutes into the run when the first data is set aside.
        if let Some(dir) = &self.temp_dir
            && let Err(cause) = dir.read_dir()
        {
            return Err(Error::Temporary { dir: dir.clone(), cause });
        }
        if self.selection.ends_before_it_starts() {
            let message = "--end must be later than --start; both count from the trace's start";
            Flags::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit();
        }
        let mut source = Source::new(path);
        source.selection = self.selection.selection()?;
        source.format = self.from;
        source.stacks = self.stacks;
        source.native_symbols = !self.no_symbols;
        source.event.clone_from(&self.event);
        source.symbols.clone_from(&self.symbols);
        source.resources.memory = self.memory.unwrap_or(source.resources.memory);
        source.resources.threads = self.threads.unwrap_or(source.resources.threads);
        source.resources.temp_dir = self.temp_dir.clone().unwrap_or(source.resources.temp_dir);
        Ok(source)
    }

    /// Runs `work`, with a progress bar if one is wanted.
    pub fn watch<T>(&self, source: &Source, work: impl FnOnce(&Source) -> T) -> T {
        if self.quiet { work(source) } else { console::with_progress(source, work) }
    }

    /// Not even `--quiet` hides damage.
    pub fn say_losses(&self, input: &Path, losses: &Losses) {
        let shown =
            losses.iter().filter(|entry| !self.quiet || entry.loss.severity() == Severity::Damage);
        console::say_losses(input, shown);
    }

    pub fn say_advice(&self, advice: &[String]) {
        advice.iter().filter(|_| !self.quiet).for_each(console::say);
    }

    pub fn status(&self, has_damage: bool) -> ExitCode {
        if has_damage && !self.allow_damage { DAMAGED.into() } else { ExitCode::SUCCESS }
    }
}
