//! Which of a profile's sample types is read, and what it measures.

use tracemill_engine::input::Input;
use tracemill_engine::{Context, Result};
use tracemill_model::{Nanos, Unit};

use super::messages::ValueType;
use super::tables::Tables;
use crate::perf_events;

pub(super) struct Measure {
    /// The index of the value that is the weight.
    pub(super) weight: usize,
    /// The index of the one that says how many samples were summed.
    pub(super) count: Option<usize>,
    pub(super) unit: Unit,
    /// How many of `unit` are in one of the profile's.
    pub(super) factor: u64,
    pub(super) interval: Option<Nanos>,
}

impl Measure {
    /// The type that the user asked for, or else the profile's default, or else its last.
    pub(super) fn choose(context: &Context, input: &Input, tables: &Tables) -> Result<Self> {
        let types = &tables.sample_types;
        let names = Vec::from_iter(types.iter().map(|kind| tables.text_or_empty(kind.name)));
        let find = |wanted: &str| names.iter().position(|&name| name == wanted);
        let default =
            Some(tables.text_or_empty(tables.default_sample_type)).filter(|it| !it.is_empty());
        let chosen = match &context.event {
            Some(wanted) => find(wanted),
            None => default.and_then(find).or(names.len().checked_sub(1)),
        };
        let count =
            (0..types.len()).find(|&index| unit_of(tables, types[index]).0 == Unit::Samples);
        // The count is read beside the weight, so it alone is nothing left out.
        if chosen.is_none() || types.len() > 2 || count.is_none() || count == chosen {
            perf_events::announce(context, input, &names, chosen)?;
        }
        let weight = chosen.unwrap_or_default();
        let (unit, factor) = unit_of(tables, types[weight]);
        let interval = match unit_of(tables, tables.period_type) {
            (Unit::Nanos, factor) => tables.period.checked_mul(factor),
            _ => None,
        };
        let interval = interval.and_then(|it| it.try_into().ok()).filter(|&it| it > 0).map(Nanos);
        Ok(Self { weight, count, unit, factor, interval })
    }
}

/// Our unit for a type, and how many of that are in one of its own. The spellings are pprof's.
fn unit_of(tables: &Tables, kind: ValueType) -> (Unit, u64) {
    const SECOND: u64 = 1_000_000_000;
    let [name, unit] = [kind.name, kind.unit].map(|text| {
        let text = tables.text_or_empty(text);
        text[..text.floor_char_boundary(64)].to_lowercase()
    });
    match unit.strip_suffix('s').filter(|singular| singular.chars().count() > 1).unwrap_or(&unit) {
        "ns" | "nanosecond" => (Unit::Nanos, 1),
        "us" | "µs" | "μs" | "microsecond" => (Unit::Nanos, 1000),
        "ms" | "millisecond" => (Unit::Nanos, 1_000_000),
        "s" | "sec" | "second" => (Unit::Nanos, SECOND),
        "minute" => (Unit::Nanos, 60 * SECOND),
        "hr" | "hour" => (Unit::Nanos, 3600 * SECOND),
        "b" | "byte" => (Unit::Bytes, 1),
        "kb" | "kbyte" | "kilobyte" => (Unit::Bytes, 1 << 10),
        "mb" | "mbyte" | "megabyte" => (Unit::Bytes, 1 << 20),
        "gb" | "gbyte" | "gigabyte" => (Unit::Bytes, 1 << 30),
        "tb" | "tbyte" | "terabyte" => (Unit::Bytes, 1 << 40),
        _ if matches!(&*name, "samples" | "sample" | "slices") => (Unit::Samples, 1),
        _ if name.contains("alloc") || name.contains("object") => (Unit::Allocations, 1),
        _ => (Unit::Events, 1),
    }
}
