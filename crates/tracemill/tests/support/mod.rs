//! What both test suites use.

#![allow(dead_code, unused_imports, reason = "each suite uses its own part")]

mod outcome;
mod rows;
mod sandbox;
mod traces;

pub use outcome::{Outcome, Run};
pub use rows::{Rows, assert_same, column, nanos};
pub use sandbox::{DIALECTS, INPUT, Sandbox, TRACE2JSON, TRACEMILL, convert, trace2json};
pub use traces::{CHUNK_BYTES, IDLE_WEIGHT, THREAD, end_chunk, generated, gunzip, gzip, trace};
