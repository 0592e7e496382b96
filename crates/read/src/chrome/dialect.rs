//! What the keys around the rows say about how to read them.

use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_model::{Loss, Nanos};

#[derive(Clone, Default)]
pub(super) struct Dialect {
    /// Whether trace2json wrote it.
    pub(super) is_fuchsia: bool,
    /// Whether it is tracemill's `chrome`, in which capitalised keys hold the original values.
    pub(super) is_own: bool,
    /// What has been taken off every time.
    pub(super) origin: Nanos,
    /// The true id behind each stand-in.
    pub(super) wide_ids: Arc<HashMap<u64, u64>>,
}

impl Dialect {
    /// Whether the rows were made from the model's records, so that its rules hold, and not Chrome's.
    pub(super) fn is_converted(&self) -> bool {
        self.is_fuchsia | self.is_own
    }

    /// The time on the trace's own clock.
    #[inline(always)]
    pub(super) fn time(&self, written: Option<Nanos>) -> Result<Nanos, Loss> {
        written
            .and_then(|time| time.0.checked_add(self.origin.0))
            .map(Nanos)
            .ok_or(Loss::TimeOutOfRange)
    }

    pub(super) fn true_id(&self, id: u64) -> u64 {
        self.wide_ids.get(&id).copied().unwrap_or(id)
    }
}
