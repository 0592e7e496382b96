//! Columns for a terminal.

use std::io::{self, Write};

use tracemill::text::{count, shortened};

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

/// The same, after an empty line and a title.
pub fn print_titled<const N: usize>(
    out: &mut dyn Write,
    title: &str,
    heading: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
    all: usize,
) -> io::Result<()> {
    let listed = rows.len();
    if listed > 0 {
        writeln!(out, "\n{title}:")?;
    }
    print(out, heading, rows)?;
    print_rest(out, all - listed)
}

/// Says how many rows `--limit` has left out.
pub fn print_rest(out: &mut dyn Write, unlisted: usize) -> io::Result<()> {
    match unlisted {
        0 => Ok(()),
        more => writeln!(out, "  and {} more; --limit 0 lists all", count(more as u64)),
    }
}
