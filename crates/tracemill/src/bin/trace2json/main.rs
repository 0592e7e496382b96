//! A stand-in for Fuchsia's `trace2json`, with its flags, filter rules and exit codes.

#[path = "../common/console.rs"]
mod console;
mod flags;
mod re2;

use std::process::ExitCode;

use clap::Parser;
use tracemill::{Compression, Loss, OutputFormat, Selection, Source, Target};

use flags::Flags;

fn main() -> ExitCode {
    let flags = match Flags::try_parse() {
        Ok(flags) => flags,
        Err(usage) => {
            // The original prints its help on standard error too, and has no status 2.
            let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{usage}"));
            return u8::from(usage.use_stderr()).into();
        }
    };
    run(flags).unwrap_or_else(|error| {
        console::say(error);
        ExitCode::FAILURE
    })
}

fn run(flags: Flags) -> tracemill::Result<ExitCode> {
    let mut source = Source::new(&flags.input_file);
    source.selection = Selection::of_trace2json();
    for pattern in &flags.pattern {
        source.selection.keep_name(&re2::translate(pattern)).map_err(|error| match error {
            tracemill::Error::Pattern { reason, .. } => {
                tracemill::Error::Pattern { pattern: pattern.clone(), reason }
            }
            other => other,
        })?;
    }
    flags.category.iter().for_each(|category| source.selection.keep_category(category));

    let mut target = Target::new(flags.output_file, OutputFormat::FuchsiaJson);
    target.compression = (flags.compressed_output == Some(true)).then_some(Compression::Gzip);
    target.system_events = flags.system_event_output_file;

    let losses = console::with_progress(&source, |source| source.convert(&target))?.losses;
    console::say_losses(&flags.input_file, losses.iter());
    let fatal = [Loss::CutOff, Loss::BrokenCompression, Loss::LostFraming];
    Ok(u8::from(fatal.into_iter().any(|loss| losses.count(loss) > 0)).into())
}
