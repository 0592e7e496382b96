//! `top --slowest` for a terminal.

use std::io::{self, Write};

use tracemill::text::{count, counted, duration, seconds, shortened};
use tracemill::{Instance, SliceTimes, Slowest};

use super::owner;
use crate::table::print_titled;

/// How many instances of each kind are shown, unless that would leave a listed name with none.
const FEWEST_INSTANCES: usize = 3;

pub fn print(out: &mut dyn Write, slowest: &Slowest) -> io::Result<()> {
    let (slices, spans) = (slowest.slice_name_count, slowest.span_name_count);
    write!(
        out,
        "{} of slices, and {} of async spans",
        counted(slices as u64, "name"),
        count(spans as u64)
    )?;
    match slowest.incomplete {
        0 => writeln!(out)?,
        incomplete => {
            writeln!(out, "; {} left out", counted(incomplete, "incomplete or clipped one"))?
        }
    }
    for (title, names, all) in
        [("Slices", &slowest.slices, slices), ("Async spans", &slowest.spans, spans)]
    {
        let rows = names.iter().map(|times| {
            let spread = times.percentiles;
            let [p50, p90, p95, p99] = [spread.p50, spread.p90, spread.p95, spread.p99]
                .map(|time| duration(time.round() as u64));
            [count(times.count), p50, p90, p95, p99, duration(times.max), times.name.clone()]
        });
        print_titled(out, title, ["count", "p50", "p90", "p95", "p99", "max", "name"], rows, all)?;
        if !names.is_empty() {
            writeln!(out, "\nThe longest:")?;
        }
        // Each name's longest, and further ones of a name only where there are few names.
        let each = FEWEST_INSTANCES.div_ceil(names.len().max(1));
        for times in names {
            times
                .longest
                .iter()
                .take(each)
                .try_for_each(|instance| print_instance(out, times, instance))?;
        }
    }
    Ok(())
}

fn print_instance(out: &mut dyn Write, times: &SliceTimes, instance: &Instance) -> io::Result<()> {
    let thread = instance.tid.map(|tid| owner(instance.thread.as_deref(), Some(tid)) + " in ");
    let place =
        thread.unwrap_or_default() + &owner(instance.process.as_deref(), Some(instance.pid));
    writeln!(out, "  {}  {}", duration(instance.duration), shortened(&times.name))?;
    writeln!(out, "    at {}, on {}", seconds(instance.start_ns), shortened(&place))?;
    if !instance.args.is_empty() {
        let args =
            Vec::from_iter(instance.args.iter().map(|(name, value)| format!("{name}={value}")));
        writeln!(out, "    {}", shortened(&args.join(" ")))?;
    }
    instance.command.iter().try_for_each(|command| writeln!(out, "    {command}"))
}
