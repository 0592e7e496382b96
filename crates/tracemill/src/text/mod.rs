//! Names and quantities for people to read. The binaries share them with the library's own outputs.

pub mod diff;
pub(crate) mod markdown;

use indicatif::HumanCount;
pub use tracemill_analysis::percent;
use tracemill_model::abridged;

use crate::{Nanos, Unit};

/// The bytes of a text that a terminal, Markdown or a page shows.
pub(crate) const LONGEST: usize = 400;

/// Text from a trace or a file name, with all that a terminal would act on spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Text that is safe to print, and no longer than a few lines. `--json` has all of it.
pub fn shortened(text: &str) -> String {
    printable(&abridged(text, LONGEST))
}

/// `part` as a percentage of `whole`.
pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", percent(part, whole))
}

/// A count and its noun.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A number, with its thousands set apart.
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

/// A number that may have a fraction, to about six digits unless it is whole.
pub fn number(value: f64) -> String {
    let (sign, size) = (if value < 0.0 { "-" } else { "" }, value.abs());
    match size {
        0.0 | 1e5..1e19 => format!("{sign}{}", count(size.round() as u64)),
        1e-3..1e5 => {
            let text = format!("{size:.*}", (5 - size.log10().floor() as i32) as usize);
            let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
            let text = format!("{sign}{}.{fraction}", count(whole.parse().unwrap_or(0)));
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => format!("{value:.5e}"),
    }
}

/// A weight, or a count if it has no unit.
pub fn amount(value: f64, unit: Option<Unit>) -> String {
    if unit == Some(Unit::Nanos) { duration(value.round() as u64) } else { number(value) }
}
