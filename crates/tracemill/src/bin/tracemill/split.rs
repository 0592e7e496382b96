//! `tracemill split`.

use std::process::ExitCode;

use tracemill::Result;

use crate::flags::SplitFlags;
use crate::interrupt::cancel_on_signal;

pub fn run(flags: &SplitFlags) -> Result<ExitCode> {
    let target = flags.target();
    let mut report = flags
        .input
        .read(|source| cancel_on_signal(&source.cancellation, || source.split(&target)))?;
    let (index, count) = (flags.output.join("index.json"), report.parts.len());
    let plural = if count == 1 { "" } else { "s" };
    report.advice.push(format!("{} lists {count} part{plural}", index.display()));
    Ok(flags.input.conclude(&report.losses, &report.advice))
}
