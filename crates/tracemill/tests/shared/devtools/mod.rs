//! Loads a document with the trace engine of DevTools' Performance panel.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::support::{INPUT, Run, Sandbox};

/// What `report.mjs` prints. Times are in nanoseconds.
#[derive(Deserialize)]
pub struct Report {
    errors: Vec<String>,
    /// The time that the panel shows.
    bounds: [u64; 2],
    /// Depth first.
    pub calls: Vec<Call>,
}

/// A box of the flame chart, made from samples.
#[derive(Deserialize)]
pub struct Call {
    pub tid: u64,
    pub thread: Option<String>,
    pub stack: String,
    pub start: u64,
    pub duration: u64,
    /// Its self time.
    pub own: u64,
}

/// Fails if the engine throws.
#[track_caller]
pub fn load(document: &[u8]) -> Report {
    let install = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shared/devtools/install");
    let (script, sandbox) = (Command::new(install).run().exits(0), Sandbox::new(document));
    let mut node = sandbox.command("timeout");
    node.args(["180", "node", script.text().trim_end(), INPUT]);
    serde_json::from_slice(&node.run().exits(0).stdout).unwrap()
}

/// Fails if the engine complains, or if a call is out of sight.
#[track_caller]
pub fn calls(document: &[u8]) -> Vec<Call> {
    let Report { errors, bounds: [start, end], calls } = load(document);
    assert_eq!(errors, [""; 0]);
    // The panel's time cannot start at zero, only a nanosecond later.
    let in_sight = |call: &Call| start <= call.start.max(1) && call.start + call.duration <= end;
    assert!(calls.iter().all(in_sight), "the panel shows only {start}..{end}");
    calls
}
