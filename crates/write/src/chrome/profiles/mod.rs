//! Stack samples, as one V8 profile for each thread. They follow the other events.
//!
//! The engine deduplicates and sorts them, as it does for every output that has stacks.

mod chunks;
mod nodes;
mod rows;
mod sampler;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use tracemill_engine::spill::Spill;
use tracemill_engine::stacks::{Facts, Gathering, Naming};
use tracemill_engine::{Context, Epilogue, Result};
use tracemill_model::{Losses, Thread};

use super::ids::WideIds;
use super::origin::Origin;
use chunks::{Chunks, Timing};
use rows::ProfileRows;
pub(super) use sampler::Sampler;

/// The samples of a trace, while it is read.
pub(super) struct Profiles<'a> {
    gathering: Gathering<'a>,
    has_samples: AtomicBool,
    /// What is lost if no sample comes: modules appear only in the names of frames.
    unless_sampled: Mutex<Losses>,
}

impl<'a> Profiles<'a> {
    pub(super) fn new(spill: &'a Spill) -> Self {
        let (has_samples, unless_sampled) = Default::default();
        Self { gathering: Gathering::new(spill), has_samples, unless_sampled }
    }

    /// Takes what a [`Sampler`] left in a piece, in file order.
    pub(super) fn learn(&self, facts: &mut Facts) {
        self.gathering.learn(facts);
    }

    /// Writes the profiles, and returns their threads.
    pub(super) fn write(
        self,
        context: &Context,
        epilogue: Epilogue,
        origin: &Origin,
        ids: &WideIds,
        emit: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    ) -> Result<Vec<Thread>> {
        epilogue.listing.count_ticks_as_dropped(context);
        if !self.has_samples.load(Relaxed) {
            context.report(&self.unless_sampled.lock());
            return Ok(Vec::new());
        }
        let gathered = self.gathering.finish(context, epilogue, Naming::Plain)?;
        gathered.sampling.advise_if_untimed(context);
        let timing =
            Timing { origin: origin.shift().unwrap_or_default(), sampling: gathered.sampling };
        // Only slices can make `nest` start over, so rows can be written as they come.
        let rows = Mutex::new(ProfileRows::new(&gathered, timing, ids, emit));
        gathered.nest::<false, Chunks, ()>(
            context,
            |segment, chunks| chunks.render(segment, &gathered, timing),
            || (),
            |(), chunks, _| rows.lock().write(chunks),
        )?;
        rows.into_inner().finish()
    }
}
