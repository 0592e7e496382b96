//! The `tracemill` command.

mod batch;
#[path = "../common/console.rs"]
mod console;
mod detail;
mod diff;
mod flags;
mod info;
mod interrupt;
mod manual;
mod open;
mod table;
mod top;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use tracemill::{Product, Source, Target};

use flags::{Command, ConvertFlags, Flags};

const FAILED: u8 = 1;
const DAMAGED: u8 = 3;
const REGRESSED: u8 = 4;

fn main() -> ExitCode {
    env_logger::init_from_env(env_logger::Env::new().filter_or("TRACEMILL_LOG", "off"));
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
        Command::Convert(flags) => convert(flags),
        Command::Split(split) => {
            let mut report = split.input.read(|source| {
                interrupt::cancel_on_signal(&source.cancellation, || source.split(&split.target()))
            })?;
            let (count, index) = (report.parts.len(), split.output.join("index.json"));
            let plural = if count == 1 { "" } else { "s" };
            report.advice.push(format!("{} lists {count} part{plural}", index.display()));
            Ok(split.input.conclude(&report.losses, &report.advice))
        }
        Command::Info { input, json } => {
            let info = input.read(Source::info)?;
            print(|out| if json { print_json(out, &info) } else { info::print(out, &info) })?;
            Ok(input.conclude(&info.losses, &[]))
        }
        Command::Open(flags) => open::run(&flags),
        Command::Top(flags) => top::run(&flags),
        Command::Diff(flags) => diff::run(&flags),
        Command::Batch(flags) => batch::run(&flags),
        Command::Report(flags) => {
            let page = flags.input.read(|source| {
                flags.grouping.apply(source).report(flags.base.as_deref(), &flags.output)
            })?;
            let (options, base) =
                (&flags.input.options, page.diff.iter().flat_map(|diff| &diff.base));
            base.clone().for_each(|run| options.say_losses(run.input.as_ref(), &run.losses));
            page.diff.iter().for_each(|diff| options.say_advice(&diff.advice));
            let status = flags.input.conclude(&page.report.losses, &page.report.advice);
            Ok(if base.clone().any(|run| run.losses.has_damage()) {
                options.status(true)
            } else {
                status
            })
        }
        Command::Completions { shell } => {
            manual::print_completions(shell).map(|()| ExitCode::SUCCESS)
        }
        Command::Manual { output } => manual::write_pages(&output).map(|()| ExitCode::SUCCESS),
    }
}

fn convert(mut flags: ConvertFlags) -> tracemill::Result<ExitCode> {
    let product = flags.product()?;
    let mut report = flags.input.read(|source| {
        let mut source = source.clone();
        (source.merged, source.align_starts) = (flags.merged.clone(), flags.align_starts);
        match &product {
            Product::Trace(format) => {
                let mut target = Target::new(&flags.output, *format);
                target.max_size = flags.max_size;
                source.convert(&target)
            }
            Product::Metrics(list) => source.write_metrics(list, &flags.output),
            _ => unreachable!("convert has no other product"),
        }
    })?;
    if !flags.merged.is_empty() {
        // Each loss names its own.
        flags.input.input = format!("{} inputs", flags.merged.len() + 1).into();
    }
    if let Some(window) = &report.busy_window {
        let command = detail::command(window, &flags.output);
        report.advice.push(format!("for a busy window in full detail, run: {command}"));
    }
    Ok(flags.input.conclude(&report.losses, &report.advice))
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
