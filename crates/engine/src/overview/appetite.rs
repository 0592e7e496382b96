//! What an output format can hold, and what that costs at the least.

use crate::Context;
use crate::stacks::{Naming, StackSource};

/// How a format shows the stacks of samples, or of slices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stacks {
    /// Not at all.
    Absent,
    /// Summed over all threads. Such a format shows samples or slices, never both.
    Joined,
    /// Summed for each thread.
    ByThread,
    /// As rows with a time and a weight.
    Timed,
}

/// What an output format can hold. Sizes are the fewest bytes that one more item adds.
#[derive(Clone, Copy)]
pub struct Appetite {
    /// Whether it holds slices one by one, with the other events, counters and scheduling.
    pub events: bool,
    /// How it shows sampled stacks.
    pub samples: Stacks,
    /// How it shows the stacks of slices, weighted by self time.
    pub slices: Stacks,
    /// What its writer calls frames.
    pub naming: Naming,
    /// Whether it tells apart the places in one function.
    pub lines: bool,
    /// The size of a slice or an instant.
    pub event_bytes: u32,
    /// The size of a stack's weight, or of a row.
    pub row_bytes: u32,
    /// The size of a stack's last frame.
    pub stack_bytes: u32,
}

impl Appetite {
    /// Without the source of stacks that the writer would pass over.
    pub(super) fn narrowed(self, context: &Context, has_samples: bool, has_slices: bool) -> Self {
        let source = match self.slices {
            _ if self.events => None,
            Stacks::Joined => Some(StackSource::choose(context, has_samples, has_slices)),
            _ => context.stack_source,
        };
        match source {
            Some(StackSource::Samples) => Self { slices: Stacks::Absent, ..self },
            Some(StackSource::Slices) => Self { samples: Stacks::Absent, ..self },
            None => self,
        }
    }
}
