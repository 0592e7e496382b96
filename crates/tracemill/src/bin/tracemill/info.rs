//! `tracemill info` for a terminal.

use std::cmp::Reverse;
use std::io::{self, Write};

use tracemill::text::{count, duration, seconds};
use tracemill::{Info, Nanos};

use crate::table;

/// Longer lists are left to `--json`.
const MOST_ROWS: usize = 30;

pub fn print(out: &mut dyn Write, info: &Info) -> io::Result<()> {
    writeln!(out, "Format: {}", info.format)?;
    match info.start_ns.zip(info.end_ns) {
        Some((start, end)) => writeln!(
            out,
            "Time:   {}, from {} to {}",
            duration(end.0.abs_diff(start.0)),
            seconds(start),
            seconds(end)
        )?,
        None => writeln!(out, "Time:   no record has one")?,
    }

    let metadata: Vec<_> = info.metadata.iter().collect();
    list(out, "Recording", ["key: value"], &metadata, |(key, value)| [format!("{key}: {value}")])?;

    let counts: Vec<_> =
        info.counts.named().filter(|&(kind, number)| number > 0 && kind != "scheduler").collect();
    list(out, "Records", ["count", "kind"], &counts, |&(kind, number)| {
        [count(number), kind.replace('_', " ")]
    })?;

    let time = |time: Option<Nanos>| time.map_or("-".into(), seconds);
    let mut providers: Vec<_> = info.providers.iter().collect();
    providers.sort_by_key(|provider| !provider.overflowed);
    list(
        out,
        "Providers",
        ["id", "events", "from", "to", "buffer", "name"],
        &providers,
        |provider| {
            let buffer = if provider.overflowed { "overflowed" } else { "ok" };
            [
                provider.id.to_string(),
                count(provider.events),
                time(provider.start_ns),
                time(provider.end_ns),
                buffer.into(),
                provider.name.clone(),
            ]
        },
    )?;

    let mut processes: Vec<_> = info.processes.iter().map(|process| (process, 0, 0)).collect();
    for thread in &info.threads {
        if let Ok(index) =
            processes.binary_search_by_key(&thread.pid, |(process, ..)| Some(process.pid))
        {
            processes[index].1 += 1;
            processes[index].2 += thread.events;
        }
    }
    processes.sort_by_key(|&(.., events)| Reverse(events));
    list(
        out,
        "Processes",
        ["pid", "threads", "events", "name"],
        &processes,
        |&(process, threads, events)| {
            [
                process.pid.to_string(),
                count(threads),
                count(events),
                process.name.clone().unwrap_or_default(),
            ]
        },
    )?;

    let mut threads: Vec<_> = info.threads.iter().collect();
    threads.sort_by_key(|thread| Reverse(thread.events));
    list(out, "Threads", ["pid", "tid", "events", "name"], &threads, |thread| {
        let pid = thread.pid.map_or("?".into(), |pid| pid.to_string());
        [pid, thread.tid.to_string(), count(thread.events), thread.name.clone().unwrap_or_default()]
    })?;

    list(out, "Categories", ["events", "name"], &info.categories, |category| {
        [
            count(category.events),
            if category.name.is_empty() { "(none)".into() } else { category.name.clone() },
        ]
    })?;

    let losses: Vec<_> = info.losses.iter().collect();
    if losses.is_empty() {
        writeln!(out, "\nLosses: none")?;
    }
    list(out, "Losses", ["count", "first at byte", "kind"], &losses, |entry| {
        [count(entry.count), entry.first.to_string(), entry.loss.name().into()]
    })
}

fn list<T, const N: usize>(
    out: &mut dyn Write,
    title: &str,
    heading: [&str; N],
    items: &[T],
    row: impl Fn(&T) -> [String; N],
) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{title}:")?;
    table::print(out, heading, items.iter().take(MOST_ROWS).map(row))?;
    if items.len() > MOST_ROWS {
        writeln!(out, "  and {} more; --json lists all", count((items.len() - MOST_ROWS) as u64))?;
    }
    Ok(())
}
