//! Asks Perfetto's trace processor what it sees in a trace.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::shared;
use crate::support::{INPUT, Outcome, Run, Sandbox, convert};

/// Each row is an array of its columns.
pub type Table = Vec<Value>;

/// A `from` clause of the slices on threads.
pub const THREAD_SLICES: &str =
    "slice join thread_track on thread_track.id = slice.track_id join thread using (utid)";
/// A `from` clause of the arrows, each from slice `source` to slice `target`.
pub const ARROWS: &str =
    "flow join slice source on source.id = slice_out join slice target on target.id = slice_in";
/// A `from` clause of the values of counters, each on its `track`.
pub const COUNTERS: &str =
    "counter join process_counter_track track on track.id = track_id join process using (upid)";

/// Runs the oracle where `trace` is the file [`INPUT`]. Some input makes it loop for ever.
pub fn run(trace: &[u8], arguments: &[&str]) -> Outcome {
    let sandbox = Sandbox::new(trace);
    sandbox
        .command("timeout")
        .arg("180")
        .arg(shared("oracles/perfetto-query"))
        .args(arguments)
        .run()
}

/// The result of each query, and the importer's counters of problems.
pub fn load<const N: usize>(trace: &[u8], queries: [&str; N]) -> ([Table; N], Table) {
    let outcome = run(trace, &[&["--problems", INPUT], &queries[..]].concat());
    let parse = |line| serde_json::from_str::<Vec<Row>>(line).unwrap().into_iter().map(|row| row.0);
    let mut tables: Vec<Table> = outcome.text().lines().map(|line| parse(line).collect()).collect();
    assert_eq!(tables.len(), N + 1, "exit code {:?}: {}", outcome.code, outcome.stderr);
    let problems = tables.pop().unwrap();
    (tables.try_into().unwrap(), problems)
}

/// Converts a sound trace to `chrome`, which must load without problems, and queries that.
#[track_caller]
pub fn view<const N: usize>(fxt: &[u8], queries: [&str; N]) -> [Value; N] {
    view_as("chrome", fxt, queries)
}

/// The same, for any output format.
#[track_caller]
pub fn view_as<const N: usize>(format: &str, trace: &[u8], queries: [&str; N]) -> [Value; N] {
    let (tables, problems) = load(&convert(trace, format).exits(0).stdout, queries);
    assert!(problems.is_empty(), "Perfetto counted {}", Value::from(problems));
    tables.map(Value::from)
}

/// An object's values in the order written, which `Value` would sort by key.
struct Row(Value);

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RowVisitor)
    }
}

struct RowVisitor;

impl<'de> Visitor<'de> for RowVisitor {
    type Value = Row;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Row, A::Error> {
        let mut columns = Vec::new();
        while let Some((IgnoredAny, value)) = map.next_entry()? {
            columns.push(value);
        }
        Ok(Row(Value::Array(columns)))
    }
}
