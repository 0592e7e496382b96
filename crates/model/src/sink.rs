//! Where a reader puts its records.

use std::ops::Range;

use crate::{Event, ListedSample, Nanos, Offset, Record, Thread};

/// Takes records from a reader.
pub trait Sink {
    /// Takes the record that starts at `at`.
    ///
    /// Implementations are a `match` marked `#[inline(always)]`: a reader names the variant at each
    /// call, so the dispatch compiles away.
    fn record(&mut self, at: Offset, record: Record<'_>);

    /// Takes samples of one thread, at successive positions from `at`. Through a trait object that
    /// is one call for them all. It may reorder them.
    fn samples(&mut self, at: Offset, thread: Thread, samples: &mut [ListedSample]);

    /// Takes an end that comes before all else of its time on its thread, wherever it is in the file.
    fn early_end(&mut self, at: Offset, event: Event<'_>);

    /// Whether it looks at arguments. If not, a reader may leave them out.
    fn wants_args(&self) -> bool;

    /// Whether it is sure to pass over a complete event with these times. A reader may then leave
    /// out the arguments, once it has checked them.
    #[inline(always)]
    fn passes_over(&self, _times: Range<Nanos>) -> bool {
        false
    }
}
