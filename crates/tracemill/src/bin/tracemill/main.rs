//! The `tracemill` command.

#[path = "../common/console.rs"]
mod console;
mod detail;
mod flags;
mod info;
mod open;
mod selection;
mod table;
mod top;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use tracemill::{Losses, Severity, Source};

use flags::{Command, Flags, InputFlags};

const FAILED: u8 = 1;
const DAMAGED: u8 = 3;

fn main() -> ExitCode {
    run(Flags::parse().command).unwrap_or_else(|error| {
        if error.is_closed_pipe() {
            return ExitCode::SUCCESS;
        }
        console::say(error);
        FAILED.into()
    })
}

fn run(command: Command) -> tracemill::Result<ExitCode> {
    match command {
        Command::Convert(mut convert) => {
            let target = convert.target().unwrap_or_else(|usage| usage.exit());
            let mut report = read(&convert.input, |source| {
                let mut source = source.clone();
                (source.merged, source.align_starts) =
                    (convert.merged.clone(), convert.align_starts);
                source.convert(&target)
            })?;
            if !convert.merged.is_empty() {
                // Each loss names its own.
                convert.input.input = format!("{} inputs", convert.merged.len() + 1).into();
            }
            if let Some(window) = &report.busy_window {
                let command = detail::command(window, &target);
                report.advice.push(format!("for a busy window in full detail, run: {command}"));
            }
            Ok(conclude(&convert.input, &report.losses, &report.advice))
        }
        Command::Split(split) => {
            let mut report = read(&split.input, |source| source.split(&split.target()))?;
            let (count, index) = (report.parts.len(), split.output.join("index.json"));
            let plural = if count == 1 { "" } else { "s" };
            report.advice.push(format!("{} lists {count} part{plural}", index.display()));
            Ok(conclude(&split.input, &report.losses, &report.advice))
        }
        Command::Info { input, json } => {
            let info = read(&input, Source::info)?;
            print(|out| if json { print_json(out, &info) } else { info::print(out, &info) })?;
            Ok(conclude(&input, &info.losses, &[]))
        }
        Command::Open(flags) => open::run(&flags),
        Command::Top(flags) => {
            let top = read(&flags.input, |source| {
                let mut source = source.clone();
                source.grouping = flags.grouping();
                source.top(flags.view(), flags.limit())
            })?;
            print(|out| if flags.json { print_json(out, &top) } else { top::print(out, &top) })?;
            Ok(conclude(&flags.input, &top.losses, &top.advice))
        }
    }
}

fn read<T>(
    flags: &InputFlags,
    work: impl FnOnce(&Source) -> tracemill::Result<T>,
) -> tracemill::Result<T> {
    // Now, rather than minutes into the run when the first data is set aside.
    if let Some(dir) = &flags.temp_dir
        && let Err(cause) = dir.read_dir()
    {
        return Err(tracemill::Error::Temporary { dir: dir.clone(), cause });
    }
    if flags.quiet {
        work(&flags.source()?)
    } else {
        console::with_progress(&flags.source()?, work)
    }
}

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> tracemill::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader that has seen enough must not hide the losses, which are reported next.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(tracemill::Error::Write { name: "standard output".into(), cause })
        }
        _ => Ok(()),
    }
}

fn print_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Reports the losses, and chooses the exit status. Not even `--quiet` hides damage.
fn conclude(flags: &InputFlags, losses: &Losses, advice: &[String]) -> ExitCode {
    let shown =
        losses.iter().filter(|entry| !flags.quiet || entry.loss.severity() == Severity::Damage);
    console::say_losses(&flags.input, shown);
    advice.iter().filter(|_| !flags.quiet).for_each(console::say);
    if losses.has_damage() && !flags.allow_damage { DAMAGED.into() } else { ExitCode::SUCCESS }
}
