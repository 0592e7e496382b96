//! `tracemill convert`.

use std::process::ExitCode;

use tracemill::{Product, Result, Target};

use crate::detail;
use crate::flags::ConvertFlags;

pub fn run(mut flags: ConvertFlags) -> Result<ExitCode> {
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
