//! The rows of a document, and how to compare them.

use std::fmt::Debug;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// A `fuchsia-json` document's rows as written, so that key order and spelling can be checked.
#[derive(Debug, PartialEq)]
pub struct Rows {
    pub events: Vec<String>,
    pub system: Vec<String>,
}

impl Rows {
    #[track_caller]
    pub fn parse(document: &str) -> Self {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Document {
            trace_events: Vec<Box<RawValue>>,
            #[serde(default)]
            system_trace_events: System,
        }
        #[derive(Default, Deserialize)]
        struct System {
            events: Vec<Box<RawValue>>,
        }

        let document: Document = serde_json::from_str(document).expect("the document is valid");
        let texts = |rows: Vec<Box<RawValue>>| rows.iter().map(|row| row.get().into()).collect();
        Self {
            events: texts(document.trace_events),
            system: texts(document.system_trace_events.events),
        }
    }
}

pub fn column(rows: &[Value], key: &str) -> Vec<Value> {
    rows.iter().map(|row| row[key].clone()).collect()
}

/// A time in microseconds, as nanoseconds. Exact up to a few days.
pub fn nanos(micros: &Value) -> i64 {
    (micros.as_f64().expect("a time is a number") * 1000.0).round() as i64
}

/// Like `assert_eq!` for long lists: it shows only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(
    what: &str,
    found: impl IntoIterator<Item = T>,
    expected: impl IntoIterator<Item = T>,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    let lengths = (found.len(), expected.len());
    for index in 0..found.len().max(expected.len()) {
        assert_eq!(found.get(index), expected.get(index), "{what}: item {index} of {lengths:?}");
    }
}
