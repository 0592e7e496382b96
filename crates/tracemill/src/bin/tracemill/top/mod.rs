//! `tracemill top`.

mod counters;
mod cpu;
mod functions;
mod slowest;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use tracemill::text::{counted, number};
use tracemill::{Losses, Metrics, Result};

use crate::flags::TopFlags;
use crate::{detail, table};

pub fn run(flags: &TopFlags) -> Result<ExitCode> {
    let (input, limit) = (&flags.input, flags.listing.limit());
    if flags.cpu {
        let cpu = input.read(|source| source.cpu(limit))?;
        answer(flags, &cpu, cpu::print, &cpu.losses, &cpu.advice)
    } else if flags.slowest {
        let mut slowest = input.read(|source| source.slowest(limit))?;
        let (start, names) =
            (detail::command_for_context(), slowest.slices.iter_mut().chain(&mut slowest.spans));
        for instance in names.flat_map(|times| &mut times.longest) {
            instance.command = Some(format!(
                "{start} {} -o slice.pftrace",
                detail::window_options(&instance.window())
            ));
        }
        answer(flags, &slowest, slowest::print, &slowest.losses, &slowest.advice)
    } else if flags.counters {
        let counters = input.read(|source| source.counters(limit))?;
        answer(flags, &counters, counters::print, &counters.losses, &counters.advice)
    } else if flags.metrics {
        let metrics = input.read(|source| source.metrics(limit))?;
        answer(flags, &metrics, print_metrics, &metrics.losses, &metrics.advice)
    } else {
        let top = input.read(|source| flags.grouping.apply(source).top(flags.view(), limit))?;
        answer(flags, &top, functions::print, &top.losses, &top.advice)
    }
}

fn answer<T: Serialize>(
    flags: &TopFlags,
    answer: &T,
    print: fn(&mut dyn Write, &T) -> io::Result<()>,
    losses: &Losses,
    advice: &[String],
) -> Result<ExitCode> {
    crate::print(|out| {
        if flags.listing.json { crate::print_json(out, answer) } else { print(out, answer) }
    })?;
    Ok(flags.input.conclude(losses, advice))
}

fn print_metrics(out: &mut dyn Write, metrics: &Metrics) -> io::Result<()> {
    writeln!(out, "{}\n", counted(metrics.metric_count as u64, "metric"))?;
    let rows = metrics
        .metrics
        .iter()
        .map(|metric| [number(metric.value), metric.unit.clone(), metric.label.clone()]);
    table::print(out, ["value", "unit", "label"], rows)?;
    table::print_rest(out, metrics.metric_count - metrics.metrics.len())
}

/// A process or thread, by whichever of its name and id are known.
fn owner(name: Option<&str>, id: Option<impl Display>) -> String {
    match (name, id) {
        (Some(name), Some(id)) => format!("{name} [{id}]"),
        (None, Some(id)) => format!("[{id}]"),
        (name, None) => name.unwrap_or("(unknown process)").into(),
    }
}
