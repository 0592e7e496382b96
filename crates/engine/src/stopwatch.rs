//! Adds up the time that a stage takes, for the log.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// It prints as seconds.
#[derive(Default)]
pub(crate) struct Stopwatch {
    nanos: AtomicU64,
}

impl Stopwatch {
    pub(crate) fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add_since(start);
        result
    }

    pub(crate) fn add_since(&self, start: Instant) {
        self.nanos.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    }
}

impl fmt::Display for Stopwatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.6}", self.nanos.load(Relaxed) as f64 / 1e9)
    }
}
