//! Stacks that a reader lists itself, because its format names frames rather than addresses.

use std::sync::Arc;

use tracemill_model::{Loss, NamedFrame, Offset};

use super::symbols::SymbolsBuilder;
use super::{FrameId, StackTable, Symbols};
use crate::Context;

/// How many samples a function has, in a profile that recorded no stacks.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// Any frame of the function.
    pub frame: FrameId,
    /// The samples that end in it.
    pub own: u64,
    /// The samples that contain it.
    pub total: u64,
}

impl Tally {
    /// How many samples a profile with these tallies has.
    pub fn samples(tallies: &[Self]) -> u64 {
        tallies.iter().fold(0, |sum, tally| tally.own.saturating_add(sum))
    }
}

/// What [listed](tracemill_model::Stack::Listed) samples refer to. The order of each list must
/// depend on the input's content alone.
#[derive(Default)]
pub struct Listing {
    /// By [`FrameId`]. They may repeat.
    pub frames: Vec<NamedFrame>,
    /// The stacks.
    pub stacks: StackTable,
    /// Self samples by frame, where stacks do not say which line was running. These frames do.
    pub ticks: Vec<(FrameId, u64)>,
    /// Where the first of them stands in the input.
    pub ticks_at: Offset,
    /// If stacks were not recorded, the true counts. Samples then have one frame each.
    pub tallies: Vec<Tally>,
    /// Takes the place of `frames`, if all of the trace's samples are listed.
    pub resolved: Option<Resolved>,
}

/// The frames of a trace that was gathered before, under the naming that its consumer wants.
pub struct Resolved {
    /// What they are called.
    pub symbols: Arc<Symbols>,
    /// The stacks of self times, for a trace that lacks some of its slices. Those come as samples,
    /// whose ids go on from the listing's last. A sample with no weight starts a gap.
    pub slices: Option<StackTable>,
}

impl Listing {
    /// For an output that has no place for [`Self::ticks`].
    pub fn count_ticks_as_dropped(&self, context: &Context) {
        if !self.ticks.is_empty() {
            context.count(Loss::TicksDropped, self.ticks_at);
        }
    }

    /// Adds a frame.
    pub fn add_frame(&mut self, frame: NamedFrame) -> FrameId {
        self.frames.push(frame);
        FrameId(self.frames.len() as u32 - 1)
    }

    /// If it is resolved, takes its tables of samples and slices, with the frames that they use.
    pub(super) fn take_resolved(
        &mut self,
        builder: &mut SymbolsBuilder,
    ) -> Option<(StackTable, Option<StackTable>)> {
        let Resolved { symbols, mut slices } = self.resolved.take()?;
        let (mut sampled, mut copies) =
            (std::mem::take(&mut self.stacks), vec![None; symbols.frames.len()]);
        for table in [&mut sampled].into_iter().chain(&mut slices) {
            table.rename(|frame| {
                *copies[frame.0 as usize].get_or_insert_with(|| builder.copy(&symbols, frame))
            });
        }
        Some((sampled, slices))
    }
}
