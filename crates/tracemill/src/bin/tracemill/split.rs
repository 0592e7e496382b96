//! `tracemill split`.

use std::process::ExitCode;

use tracemill::Result;
use tracemill::text::counted;

use crate::flags::SplitFlags;
use crate::interrupt::cancel_on_signal;

pub fn run(flags: &SplitFlags) -> Result<ExitCode> {
    let target = flags.target();
    let mut report = flags
        .input
        .read(|source| cancel_on_signal(&source.cancellation, || source.split(&target)))?;
    let (index, parts) = (flags.output.join("index.json"), report.parts.len() as u64);
    report.advice.push(format!("{} lists {}", index.display(), counted(parts, "part")));
    Ok(flags.input.conclude(&report.losses, &report.advice))
}
