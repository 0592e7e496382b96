//! `tracemill batch`.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tracemill::text::{count, counted};
use tracemill::{Error, InputReport, InputStatus, OutputStatus, Result, Severity};

use crate::flags::BatchFlags;
use crate::{FAILED, console};

pub fn run(flags: &BatchFlags) -> Result<ExitCode> {
    let (options, mut batch) = (&flags.options, flags.batch()?);
    for path in &flags.paths {
        batch.inputs.extend(if path == Path::new("-") {
            listed_paths()?
        } else {
            vec![path.clone()]
        });
    }
    // Notes are many, and the report has them.
    let most_lenient = if options.quiet { Severity::Damage } else { Severity::Warning };
    let tell = |report: &InputReport| {
        let mut errors = Vec::from_iter(report.outputs.iter().flat_map(|output| &output.error));
        errors.extend(
            report
                .error
                .iter()
                .filter(|_| report.status == InputStatus::Failed && report.outputs.is_empty()),
        );
        errors.dedup();
        errors.into_iter().for_each(|error| console::say(tracemill::text::printable(error)));
        console::say_losses(
            &report.input,
            report.losses.iter().filter(|entry| entry.loss.severity() <= most_lenient).cloned(),
        );
    };
    let reports = match options.watch(&options.source(Path::new(""))?, |like| batch.run(like, tell))
    {
        // The exit status would be lost with the reports.
        Err(error) if error.is_closed_pipe() => return Ok(FAILED.into()),
        reports => reports?,
    };

    let inputs = |status| reports.iter().filter(|report| report.status == status).count() as u64;
    let outputs = |status| {
        reports
            .iter()
            .flat_map(|report| &report.outputs)
            .filter(|output| output.status == status)
            .count() as u64
    };
    let [sound, damaged, failed, skipped] =
        [InputStatus::Ok, InputStatus::Damaged, InputStatus::Failed, InputStatus::Skipped]
            .map(inputs);
    options.say_advice(&[format!(
        "{}: {} sound, {} damaged, {} failed, {} skipped; {} written, {} up to date",
        counted(reports.len() as u64, "input"),
        count(sound),
        count(damaged),
        count(failed),
        count(skipped),
        counted(outputs(OutputStatus::Written), "output"),
        count(outputs(OutputStatus::Current)),
    )]);
    // A share may well be empty. A whole batch that is most likely looks in the wrong place.
    if sound + damaged + failed == 0 && batch.shard.is_none() {
        console::say("there is no trace among the inputs; check the paths");
        return Ok(FAILED.into());
    }
    Ok(if failed > 0 { FAILED.into() } else { options.status(damaged > 0) })
}

/// A path on each line, or between zero bytes as `find -print0` writes them.
fn listed_paths() -> Result<Vec<PathBuf>> {
    let mut list = Vec::new();
    io::stdin()
        .read_to_end(&mut list)
        .map_err(|cause| Error::Read { name: "standard input".into(), cause })?;
    let list = list.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&list);
    let paths = match list.contains(&0) {
        true => Vec::from_iter(list.split(|&byte| byte == 0)),
        false => list.split(|&byte| byte == b'\n').map(|line| line.trim_suffix(b"\r")).collect(),
    };
    Ok(paths
        .into_iter()
        .filter(|path| !path.trim_ascii().is_empty())
        .map(|path| OsStr::from_bytes(path).into())
        .collect())
}
