//! Stops a run from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, Result};

/// A switch that all its copies share. It cannot be reset.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Makes each run that has it end soon, with [`Error::Cancelled`] and no output.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails once it has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
