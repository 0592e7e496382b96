//! Loads a document with the trace engine of DevTools' Performance panel.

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
    let sandbox = Sandbox::new(document);
    serde_json::from_slice(
        &crate::node(&sandbox, "devtools", "report.mjs").arg(INPUT).run().exits(0).stdout,
    )
    .unwrap()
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
