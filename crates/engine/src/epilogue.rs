//! What a reader knows only when it has read everything.

use std::collections::BTreeMap;
use std::ops::Range;

use tracemill_model::{Nanos, Pid, Thread, Unit};

use crate::Context;
use crate::stacks::Listing;

/// Facts about a whole trace.
#[derive(Default)]
pub struct Epilogue {
    /// The stacks that listed samples refer to.
    pub listing: Listing,
    /// How the samples were taken.
    pub sampling: Sampling,
    /// When the recording started and stopped, if it says.
    pub span: Option<Range<Nanos>>,
    /// When each process was recorded. Its slices that lack a begin or an end reach these times.
    pub bounds: BTreeMap<Pid, Range<Nanos>>,
    /// The priorities of threads.
    pub priorities: BTreeMap<Thread, i64>,
    /// What the recording says about itself.
    pub metadata: BTreeMap<String, String>,
}

/// How a trace's samples were taken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    /// What their weights measure.
    pub unit: Unit,
    /// The time between them that the profiler aimed for.
    pub interval: Option<Nanos>,
    /// Whether they had no times, so that the reader laid them end to end.
    pub untimed: bool,
}

impl Sampling {
    /// The room that a sample gets when neither it nor its profile has a time.
    pub const NOMINAL_INTERVAL: Nanos = Nanos(1_000_000);

    /// For outputs that show samples on a timeline.
    pub fn advise_if_untimed(self, context: &Context) {
        if self.untimed {
            context.advise("the samples have no times, so they are laid end to end; their weights are right, but not their places on the timeline");
        }
    }
}
