//! Tests of both binaries that need nothing but Rust.
//!
//! Expected values come from the format's description, the generator's truth or hand calculation.

#[path = "../support/mod.rs"]
mod support;

mod blobs;
mod command_line;
mod cuts;
mod damage;
mod determinism;
mod filters;
mod fuchsia_json;
mod hostile_text;
mod info;
mod losses;
#[cfg(target_os = "linux")]
mod memory;
mod tables;
mod trace2json;
mod whole_output;
