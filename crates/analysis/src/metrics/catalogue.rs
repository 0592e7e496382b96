//! Which metrics there are, and what they are called.

use std::collections::BTreeMap;

use tracemill_engine::Context;
use tracemill_model::Unit;

use crate::{Counter, CpuUse, Figures, Grouping, SliceTimes, View, Wanted, percent, top};

const NANOS: &str = "nanoseconds";
const COUNT: &str = "count";
const PERCENT: &str = "percent";
/// For a process or thread that has no name. Its id would change with each boot.
const UNNAMED: &str = "unnamed";

/// Takes a metric's name, unit and value.
type Take<'a> = dyn FnMut(&str, &'static str, f64) + 'a;

/// Adds what the metric of this name is worked out from, or returns false if there can be none.
pub(super) fn want(wanted: &mut Wanted, name: &str) -> bool {
    match name.split_once('/') {
        Some(("Slice" | "Span", _)) => wanted.durations = true,
        Some(("Counter", _)) => wanted.counters = true,
        Some(("Machine" | "Core" | "Process" | "Thread", _)) => wanted.cpu = true,
        Some(("Function", _)) => wanted.tree = Some(Grouping::Function),
        None if name.starts_with("Cpu") => wanted.counters = true,
        _ => return false,
    }
    true
}

pub(super) fn visit(context: &Context, figures: Figures, take: &mut Take<'_>) {
    let take = &mut |name: &str, unit, value: f64| {
        if value.is_finite() {
            take(name, unit, value);
        }
    };
    scheduling(&figures.cpu, take);
    figures.counters.iter().for_each(|series| counter(series, take));
    for (kind, table) in [("Slice", &figures.slices), ("Span", &figures.spans)] {
        for (name, durations) in table.iter().filter(|(_, of)| of.lengths.count() > 0) {
            let times = SliceTimes::new(name, durations, &figures.names);
            take(&format!("{kind}/{name}/Count"), COUNT, times.count as f64);
            let sums = [
                ("Total", times.total as f64),
                ("Min", times.min as f64),
                ("Max", times.max as f64),
                ("Average", times.average),
            ];
            for (figure, value) in sums.into_iter().chain(times.percentiles.named()) {
                take(&format!("{kind}/{name}/{figure}"), NANOS, value);
            }
        }
    }
    let Some(tree) = figures.tree else { return };
    let top =
        top::rank(context, &top::joined(tree, |name, _| name.into()), View::Functions, usize::MAX);
    let unit = match top.unit {
        Unit::Nanos => NANOS,
        Unit::Bytes => "bytes",
        _ => COUNT,
    };
    for function in &top.functions {
        for (figure, value) in [("Self", function.self_weight), ("Total", function.total)] {
            take(&format!("Function/{}/{figure}", function.location.name), unit, value as f64);
        }
    }
}

fn scheduling(cpu: &CpuUse, take: &mut Take<'_>) {
    let machine = [cpu.running, cpu.idle, cpu.unattributed, cpu.switches, cpu.total];
    let machine = (!cpu.cores.is_empty()).then(|| ("Machine".to_owned(), machine));
    let cores = cpu.cores.iter().map(|core| {
        (
            format!("Core/{}", core.cpu),
            [core.running, core.idle, core.unattributed, core.switches, core.total],
        )
    });
    for (of, [running, idle, unattributed, switches, total]) in machine.into_iter().chain(cores) {
        take(&format!("{of}/CpuTime"), NANOS, running as f64);
        take(&format!("{of}/CpuPercent"), PERCENT, percent(running, total));
        take(&format!("{of}/Idle"), "nanoseconds_biggerIsBetter", idle as f64);
        take(&format!("{of}/Unattributed"), NANOS, unattributed as f64);
        take(&format!("{of}/Switches"), COUNT, switches as f64);
    }

    let mut owners = BTreeMap::<String, [u64; 3]>::new();
    for thread in &cpu.threads {
        let [process, name] =
            [&thread.process, &thread.name].map(|name| name.as_deref().unwrap_or(UNNAMED));
        for of in [format!("Process/{process}"), format!("Thread/{process}/{name}")] {
            let sums = owners.entry(of).or_default().iter_mut();
            for (sum, more) in sums.zip([thread.running, thread.runnable, thread.switches]) {
                *sum = sum.saturating_add(more);
            }
        }
    }
    for (of, [running, runnable, switches]) in owners {
        take(&format!("{of}/CpuTime"), NANOS, running as f64);
        take(&format!("{of}/CpuPercent"), PERCENT, percent(running, cpu.total));
        take(&format!("{of}/Runnable"), NANOS, runnable as f64);
        take(&format!("{of}/Switches"), COUNT, switches as f64);
    }
}

fn counter(series: &Counter, take: &mut Take<'_>) {
    let &Counter { ref name, id, ref argument, min, max, percentiles, .. } = series;
    let spread = || [("Min", min), ("Max", max)].into_iter().chain(percentiles.named());
    let process = series.process.as_deref().unwrap_or(UNNAMED);
    let id = if id == 0 { String::new() } else { format!(":{id}") };
    let own = [
        ("Average", series.average),
        ("TimeAverage", series.time_average),
        ("Last", series.last),
        ("Change", series.change),
    ];
    for (figure, value) in own.into_iter().chain(spread()) {
        take(&format!("Counter/{process}/{name}{id}/{argument}/{figure}"), COUNT, value);
    }
    // Fuchsia's own labels for the load of the processors.
    if name == "cpu_usage" && argument == "average_cpu_percentage" {
        for (figure, value) in spread().chain([("Average", series.trailing_average)]) {
            take(&format!("Cpu{figure}"), PERCENT, value);
        }
    }
}
