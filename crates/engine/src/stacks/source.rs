//! Chooses what a call tree is built from.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tracemill_model::Unit;

use super::{
    CallTree, Gathered, Naming, Segment, StackId, StackTable, StacksOnly, Weighted, gather,
    run_spill,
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
        context.advise(format!(
            "the trace, or what is selected of it, has no {wanted}, so there is no call tree"
        ));
    }
}

/// A segment's samples, and what a consumer made of it.
#[derive(Default)]
struct WithSamples<P>(Vec<Weighted>, P);

impl<P: Piece> Piece for WithSamples<P> {
    fn size(&self) -> usize {
        size_of_val(&self.0[..]) + self.1.size()
    }

    fn clear(&mut self) {
        self.0.clear();
        self.1.clear();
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
    let (weights, ()) = gathered.weigh::<false, (), ()>(context, |_, ()| {}, || (), |(), ()| {})?;
    let tree = gathered.take_tree(context, weights);
    if tree.stacks.ids().len() == 0 {
        StackSource::advise_of_none(context);
    }
    Ok(tree)
}

/// The stacks of both sources, with their weights.
pub struct Weights {
    samples: StackTable,
    slices: StackTable,
}

impl Gathered<'_> {
    /// [`Self::nest`] for a consumer that wants a call tree. The rows are gone afterwards.
    pub fn weigh<const TIMELINE: bool, P: Piece, S: Send>(
        &mut self,
        context: &Context,
        render: impl Fn(&Segment, &mut P) + Sync,
        mut new_state: impl FnMut() -> S,
        append: impl Fn(&mut S, &mut P) + Sync,
    ) -> Result<(Weights, S)> {
        let samples = Mutex::new(std::mem::take(&mut self.sampled));
        let render = |segment: &Segment, WithSamples(taken, piece): &mut WithSamples<P>| {
            taken.extend_from_slice(&segment.samples);
            render(segment, piece);
        };
        let new_state = || {
            samples.lock().clear_weights();
            new_state()
        };
        let append =
            |state: &mut S, WithSamples(taken, piece): &mut WithSamples<P>, _: &[StackId]| {
                let mut samples = samples.lock();
                for &Weighted { stack, weight, .. } in &*taken {
                    samples.add_weight(stack, weight);
                    samples.add_count(stack, 1);
                }
                append(state, piece);
                Ok(())
            };
        let (slices, state) = self.nest::<TIMELINE, _, _>(context, render, new_state, append)?;
        self.discard_rows();
        let mut samples = samples.into_inner();
        samples.drop_unsampled();
        Ok((Weights { samples, slices }, state))
    }

    /// Builds the tree of the chosen source, which takes the symbols with it.
    pub fn take_tree(
        &mut self,
        context: &Context,
        Weights { samples, slices }: Weights,
    ) -> CallTree {
        let has_samples = samples.ids().len() > 0 || samples.count(StackId::EMPTY) > 0;
        let symbols = std::mem::take(&mut self.symbols);
        match StackSource::choose(context, has_samples, slices.ids().len() > 0) {
            StackSource::Samples => CallTree {
                ticks: std::mem::take(&mut self.ticks),
                tallies: std::mem::take(&mut self.tallies),
                ..CallTree::new(symbols, samples, self.sampling.unit, StackSource::Samples)
            },
            StackSource::Slices => CallTree::new(symbols, slices, Unit::Nanos, StackSource::Slices),
        }
    }
}
