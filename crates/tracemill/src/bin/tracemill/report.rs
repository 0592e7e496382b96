//! `tracemill report`.

use std::process::ExitCode;

use tracemill::{Page, Result};

use crate::flags::ReportFlags;

pub fn run(flags: &ReportFlags) -> Result<ExitCode> {
    let ReportFlags { output, base, grouping, input } = flags;
    let Page { report, diff, .. } =
        input.read(|source| grouping.apply(source).report(base.as_deref(), output))?;
    let mut is_base_damaged = false;
    if let Some(diff) = diff {
        for run in &diff.base {
            input.options.say_losses(run.input.as_ref(), &run.losses);
            is_base_damaged |= run.losses.has_damage();
        }
        input.options.say_advice(&diff.advice);
    }
    let status = input.conclude(&report.losses, &report.advice);
    Ok(if is_base_damaged { input.options.status(true) } else { status })
}
