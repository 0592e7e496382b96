//! Chooses what a call tree is built from.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tracemill_model::Unit;

use super::{
    CallTree, Gathered, Naming, Segment, StackId, StacksOnly, Weighted, gather, run_spill,
};
use crate::pipeline::Piece;
use crate::spill::Spill;
use crate::{Context, Result, Trace};

/// Where a call tree's stacks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StackSource {
    /// Stack samples.
    Samples,
    /// Nested slices, weighted by self time.
    Slices,
}

impl StackSource {
    /// Both sources.
    pub const ALL: &[Self] = &[Self::Samples, Self::Slices];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Samples => "samples",
            Self::Slices => "slices",
        }
    }

    /// The one that the user chose, or else samples if there are any.
    pub fn choose(context: &Context, has_samples: bool, has_slices: bool) -> Self {
        let has_samples = has_samples || context.has_sampled_parts.load(Relaxed);
        if has_samples && has_slices && context.stack_source.is_none() {
            context.advise("the trace has both stack samples and slices; this shows the samples, and --stacks slices the others");
        }
        context.stack_source.unwrap_or(if has_samples { Self::Samples } else { Self::Slices })
    }

    /// Says why a result has no stacks.
    pub fn advise_of_none(context: &Context) {
        let wanted = match context.stack_source {
            Some(Self::Samples) => "stack samples",
            Some(Self::Slices) => "slices",
            None => "stack samples or slices",
        };
        context.advise(format!("the trace has no {wanted}, so there is no call tree"));
    }
}

/// A segment's samples.
#[derive(Default)]
struct Samples(Vec<Weighted>);

impl Piece for Samples {
    fn size(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

/// Reads all of `trace` for its stacks alone. Its callers share one copy of each reader.
pub fn gather_stacks<'a, const COUNTS_LOSSES: bool>(
    context: &Context,
    trace: impl Trace,
    spill: &'a Spill,
    naming: Naming,
) -> Result<Gathered<'a>> {
    gather(context, trace, spill, naming, || StacksOnly::<COUNTS_LOSSES>(naming))
}

/// Builds one call tree of all threads: from the chosen source, or else from samples if there are any.
pub fn call_tree<const COUNTS_LOSSES: bool>(
    context: &Context,
    trace: impl Trace,
    naming: Naming,
) -> Result<CallTree> {
    let spill = run_spill::<StacksOnly<COUNTS_LOSSES>>(context);
    let mut gathered = gather_stacks::<COUNTS_LOSSES>(context, trace, &spill, naming)?;
    let samples = Mutex::new(std::mem::take(&mut gathered.sampled));
    let weigh = |(): &mut (), Samples(piece): &mut Samples, _: &[StackId]| {
        let mut samples = samples.lock();
        for &Weighted { stack, weight, .. } in &*piece {
            samples.add_weight(stack, weight);
            samples.add_count(stack, 1);
        }
        Ok(())
    };
    let copy = |segment: &Segment, piece: &mut Samples| piece.0.extend_from_slice(&segment.samples);
    let (slices, ()) =
        gathered.nest::<false, _, _>(context, copy, || samples.lock().clear_weights(), weigh)?;
    gathered.discard_rows();

    let mut samples = samples.into_inner();
    samples.drop_unsampled();
    let has_samples = samples.ids().len() > 0 || samples.count(StackId::EMPTY) > 0;
    let source = StackSource::choose(context, has_samples, slices.ids().len() > 0);
    let Gathered { symbols, sampling, ticks, tallies, .. } = gathered;
    let tree = match source {
        StackSource::Samples => CallTree {
            ticks,
            tallies,
            ..CallTree::new(symbols, samples, sampling.unit, StackSource::Samples)
        },
        StackSource::Slices => CallTree::new(symbols, slices, Unit::Nanos, StackSource::Slices),
    };
    if tree.stacks.ids().len() == 0 {
        StackSource::advise_of_none(context);
    }
    Ok(tree)
}
