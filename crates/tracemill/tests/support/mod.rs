//! What both test suites use.

#![allow(dead_code, unused_imports, reason = "each suite uses its own part")]

mod figures;
mod jslb;
mod opened;
mod outcome;
mod perf_data;
pub mod pftrace;
mod profile;
mod profile_invariants;
mod profilo_log;
mod program;
mod random_slices;
mod rows;
mod sandbox;
mod traces;
mod v8_profiles;
mod weights;

pub use figures::{
    IPC_LIST, assert_percentiles, frames, ipc_message, table, view, write_fidl_build,
};
pub use opened::{Answer, Opened};
pub use outcome::{Outcome, Run};
pub use perf_data::{IN_KERNEL, IN_USER, PERF_PID, PerfData, pair, words};
pub use profile::{
    CONTAINERS, Marker, Profile, Sample, counter_key, list, millis_as_nanos, number, text,
};
pub use profilo_log::{ProfiloLog, zip_of};
pub use program::{BUILD_ID, BUILD_ID_TEXT, Program};
pub use random_slices::random_slices;
pub use rows::{Rows, assert_same, column, nanos};
pub use sandbox::{DIALECTS, INPUT, Sandbox, TRACE2JSON, TRACEMILL, convert, trace2json};
pub use traces::{
    CHUNK_BYTES, IDLE_WEIGHT, THREAD, all_kinds, end_chunk, generated, gunzip, gzip, trace,
};
pub use v8_profiles::{V8Profile, V8Sample};
pub use weights::{
    Weights, folded_lines, info, same_top, stack_weights, summed_weights, top, top_weights,
    true_weights,
};
