//! Columns and quantities for a terminal.

use std::io::{self, Write};

use indicatif::HumanCount;
use tracemill::Nanos;

use crate::console::printable;

/// Rows under a heading, or nothing if there are none. Columns are aligned right, except that the last is free text.
pub fn print<const N: usize>(
    out: &mut dyn Write,
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows).collect();
    if rows.len() == 1 {
        return Ok(());
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths).take(N - 1) {
            line += &format!("{cell:>width$}  ");
        }
        writeln!(out, "  {}", (line + &shortened(&row[N - 1])).trim_end())?;
    }
    Ok(())
}

/// Text that is safe to print, and no longer than a few lines. `--json` has all of it.
pub fn shortened(text: &str) -> String {
    const LONGEST: usize = 400;
    match text.split_at(text.floor_char_boundary(LONGEST)) {
        (all, "") => printable(all),
        (start, _) => printable(start) + "…",
    }
}

/// A count and its noun.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn count(count: u64) -> String {
    HumanCount(count).to_string()
}

/// A time on the trace's clock, exactly.
pub fn seconds(Nanos(time): Nanos) -> String {
    let (sign, size) = (if time < 0 { "-" } else { "" }, time.unsigned_abs());
    format!("{sign}{}.{:09} s", size / 1_000_000_000, size % 1_000_000_000)
}

/// A length of time, in the unit that suits it.
pub fn duration(nanos: u64) -> String {
    match nanos {
        0..1000 => format!("{nanos} ns"),
        1000..1_000_000 => format!("{:.2} µs", nanos as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.2} ms", nanos as f64 / 1e6),
        _ => format!("{:.3} s", nanos as f64 / 1e9),
    }
}
