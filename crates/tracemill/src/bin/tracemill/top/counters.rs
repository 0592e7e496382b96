//! `top --counters` for a terminal.

use std::io::{self, Write};

use tracemill::Counters;
use tracemill::text::{count, number};

use super::owner;
use crate::table;

pub fn print(out: &mut dyn Write, counters: &Counters) -> io::Result<()> {
    writeln!(out, "{} series\n", count(counters.series_count as u64))?;
    let rows = counters.counters.iter().map(|series| {
        let id = if series.id == 0 { String::new() } else { format!(":{}", series.id) };
        let process = owner(series.process.as_deref(), Some(series.pid));
        [
            count(series.count),
            number(series.min),
            number(series.average),
            number(series.percentiles.p50),
            number(series.percentiles.p95),
            number(series.max),
            format!("{}{}", if series.change > 0.0 { "+" } else { "" }, number(series.change)),
            format!("{}{id}/{} in {process}", series.name, series.argument),
        ]
    });
    table::print(out, ["values", "min", "average", "p50", "p95", "max", "change", "series"], rows)?;
    table::print_rest(out, counters.series_count - counters.counters.len())
}
