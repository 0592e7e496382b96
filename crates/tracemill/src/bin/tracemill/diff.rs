//! `tracemill diff`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use tracemill::text::diff::{HEADING, cells, conclusion, gaps, name, side};
use tracemill::{Diff, DiffFormat, Outcome, Result};

use crate::flags::DiffFlags;
use crate::{DAMAGED, REGRESSED, console, table};

pub fn run(flags: &DiffFlags) -> Result<ExitCode> {
    let options = &flags.options;
    let source = flags.grouping.apply(&options.source(&flags.new)?);
    let diff = options.watch(&source, |source| source.diff(&flags.base, flags.rules()))?;

    let asked = [(flags.listing.json, DiffFormat::Json), (flags.markdown, DiffFormat::Markdown)];
    let printed = match asked.into_iter().find(|&(is_asked, _)| is_asked) {
        Some((_, format)) => source.write_diff(&diff, Path::new("-"), format),
        None => crate::print(|out| print(out, &diff)),
    };
    // A reader that has seen enough must not turn a regression into a pass.
    printed.or_else(|error| if error.is_closed_pipe() { Ok(()) } else { Err(error) })?;
    for (path, format) in &flags.output {
        source.write_diff(&diff, path, *format)?;
    }

    let runs = || diff.base.iter().chain(&diff.new);
    runs().for_each(|run| options.say_losses(run.input.as_ref(), &run.losses));
    options.say_advice(&diff.advice);
    Ok(match diff.outcome {
        Outcome::EventsLost if diff.fail_above.is_some() => {
            for gap in gaps(&diff) {
                console::say(format_args!(
                    "the gate cannot pass, because lost events look like a change of speed: {gap}"
                ));
            }
            DAMAGED.into()
        }
        Outcome::Regressed => {
            console::say(conclusion(&diff));
            REGRESSED.into()
        }
        _ => options.status(runs().any(|run| run.losses.has_damage())),
    })
}

fn print(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    writeln!(out, "Base: {}\nNew:  {}\n{}", side(&diff.base), side(&diff.new), conclusion(diff))?;
    let [verdict, change, base, new, noise, figure] = HEADING;
    let rows = diff.changes.iter().map(|row| {
        let [verdict, change, base, new, noise, figure] = cells(row);
        [verdict, change, base, new, noise, figure, name(row)]
    });
    table::print_titled(
        out,
        "Changes",
        [verdict, change, base, new, noise, figure, "name"],
        rows,
        diff.change_count,
    )
}
