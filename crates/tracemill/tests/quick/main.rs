//! Tests of both binaries that need nothing but Rust, and a C and C++ compiler with its binutils.
//!
//! Expected values come from the format's description, the generator's truth or hand calculation.

#[path = "../support/mod.rs"]
mod support;

mod blobs;
mod chrome_from_json;
mod chrome_json;
mod chrome_samples;
mod command_line;
mod counters;
mod cpu;
mod cpuprofile;
mod cuts;
mod cutting_random;
mod damage;
mod determinism;
mod diff;
mod fidl;
mod filters;
mod firefox;
mod folded_input;
mod fuchsia_json;
mod fxt_copies;
mod fxt_from_others;
mod gate;
mod hostile_text;
mod info;
mod jit;
mod json_damage;
mod losses;
#[cfg(target_os = "linux")]
mod memory;
mod merge;
mod metrics;
mod native_frames;
mod native_search;
mod nesting;
mod nesting_model;
mod nesting_random;
mod open;
mod other_inputs;
mod overview;
mod overview_content;
mod overview_random;
mod perf_data;
mod perf_data_damage;
mod perf_jit;
mod perf_script;
mod perf_script_damage;
mod perf_unwinding;
mod perfetto;
mod pprof;
mod profilo;
mod profilo_files;
mod random_traces;
mod round_trip;
mod samples;
mod selection;
mod slowest;
mod speedscope;
mod split;
mod stack_limits;
mod stack_text;
mod stack_truth;
mod stackprof;
mod stackprof_damage;
mod stackprof_dumps;
mod tables;
mod top;
mod trace2json;
mod whole_output;
