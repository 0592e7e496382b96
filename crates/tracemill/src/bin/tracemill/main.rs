//! The `tracemill` command.

mod batch;
#[path = "../common/console.rs"]
mod console;
mod convert;
mod detail;
mod diff;
mod flags;
mod info;
mod interrupt;
mod manual;
mod open;
mod report;
mod split;
mod table;
mod top;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use tracemill::Source;

use flags::{Command, Flags};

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
        Command::Convert(flags) => convert::run(flags),
        Command::Split(flags) => split::run(&flags),
        Command::Info { input, json } => {
            let info = input.read(Source::info)?;
            print(|out| if json { print_json(out, &info) } else { info::print(out, &info) })?;
            Ok(input.conclude(&info.losses, &[]))
        }
        Command::Open(flags) => open::run(&flags),
        Command::Top(flags) => top::run(&flags),
        Command::Diff(flags) => diff::run(&flags),
        Command::Batch(flags) => batch::run(&flags),
        Command::Report(flags) => report::run(&flags),
        Command::Completions { shell } => {
            manual::print_completions(shell).map(|()| ExitCode::SUCCESS)
        }
        Command::Manual { output } => manual::write_pages(&output).map(|()| ExitCode::SUCCESS),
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
