//! The two passes, end to end.

use std::ops::{ControlFlow, Range};
use std::thread;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{Losses, Nanos, Thread, Unit};

use super::collect::{Facts, Gatherer, Shared, Span};
use super::modules::Memory;
use super::ordering::{Hindsight, Segments};
use super::{
    CallTree, Describer, FrameId, Segment, Series, StackId, StackTable, StacksOnly, Symbols,
};
use crate::pipeline::{self, Outbox, Piece};
use crate::sort::{Runs, Sorter};
use crate::spill::{Packing, Spill};
use crate::{Context, Names, Result, Stage, Trace};

/// A place for the sorted runs. The rest of the budget is for sorting, the writer and the tables.
pub fn run_spill<D: Describer>(context: &Context) -> Spill {
    // A timeline has twice the rows, and no call tree to build afterwards.
    Spill::new(
        context,
        context.resources.spare_memory() / if D::TIMELINE { 2 } else { 3 },
        Packing::Zstd,
    )
}

/// A whole trace, sorted by thread and time.
pub struct Gathered<'a> {
    /// What frames are called.
    pub symbols: Symbols,
    /// What processes and threads are called.
    pub names: Names,
    /// Counter series, in order.
    pub series: Vec<Series>,
    /// From the earliest time to the latest, if a timeline was asked for.
    pub span: Range<Nanos>,
    pub(super) runs: Runs<'a>,
    pub(super) thread_spans: HashMap<Thread, Span>,
    /// What each raw frame, sampled stack and series became.
    pub(super) frames: Vec<FrameId>,
    pub(super) sampled_ids: Vec<StackId>,
    pub(super) series_indexes: Vec<usize>,
    sampled: StackTable,
}

/// The stacks of a trace. The two kinds have different units, and are never added together.
pub struct Nested {
    /// Stacks of slices, weighted by self time.
    pub slices: StackTable,
    /// Sampled stacks.
    pub samples: StackTable,
}

/// Reads all of `trace`.
pub fn gather<'a, D: Describer>(
    context: &Context,
    trace: impl Trace,
    spill: &'a Spill,
    new_describer: impl Fn() -> D + Sync,
) -> Result<Gathered<'a>> {
    let (shared, sorter) = (Shared::default(), Sorter::new(spill));
    let (mut names, mut memory) = (Names::default(), Memory::default());
    let sort_memory = (context.resources.memory / 8 / context.resources.workers()).min(24 << 20);
    let new_gatherer = || Gatherer::new(&shared, sorter.writer(sort_memory), new_describer());
    trace.scan(context, new_gatherer, |facts: &mut Facts| {
        names.absorb(&mut facts.names);
        facts.memory.drain(..).for_each(|fact| memory.learn(fact));
        Ok(())
    })?;

    let (totals, mut losses) = (shared.totals.into_inner(), Losses::default());

    let (symbols, frames) = Symbols::resolve(shared.frames.into_sorted(), &memory, &mut losses);
    context.report(&losses);
    let (mut sampled, mut sampled_ids) = (StackTable::default(), Vec::new());
    sampled.absorb(&shared.samples.into_inner(), |raw| frames[raw.0 as usize], &mut sampled_ids);
    sampled.seal();

    let (series, numbers): (Vec<_>, Vec<_>) = shared.series.into_sorted().into_iter().unzip();
    let mut series_indexes = vec![0; series.len()];
    numbers
        .iter()
        .enumerate()
        .for_each(|(index, seen)| series_indexes[seen.number as usize] = index);
    let Span(start, end) = totals.span;
    Ok(Gathered {
        symbols,
        names,
        series,
        span: if start <= end { start..end } else { Nanos(0)..Nanos(0) },
        runs: sorter.finish(context.resources.memory / 8)?,
        thread_spans: totals.threads,
        frames,
        sampled_ids,
        series_indexes,
        sampled,
    })
}

/// A worker's result for one segment.
#[derive(Default)]
struct Weighed<P> {
    stacks: StackTable,
    samples: Vec<(StackId, u64)>,
    rendered: P,
}

impl<P: Piece> Piece for Weighed<P> {
    /// A segment is bounded, and is never sent in parts.
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        self.stacks.clear();
        self.samples.clear();
        self.rendered.clear();
    }
}

impl Gathered<'_> {
    /// Frees the sorted rows. Nothing is left to nest after that.
    pub fn discard_rows(&mut self) {
        self.runs = Runs::default();
    }

    /// Nests the slices and weighs all stacks.
    ///
    /// Workers `render` each segment. Then `append` takes the results in order, each with what the
    /// segment's own stack ids became. It adds them to a state from `new_state`.
    pub fn nest<const TIMELINE: bool, P: Piece, S: Send>(
        &self,
        context: &Context,
        render: impl Fn(&Segment, &mut P) + Sync,
        new_state: impl Fn() -> S,
        append: impl Fn(&mut S, &mut P, &[StackId]) -> Result<()> + Sync,
    ) -> Result<(Nested, S)> {
        // A few rare events, such as an end with no begin, change stacks long since weighed. Rather
        // than have every trace pay for that, the pass starts over when one turns up.
        let mut hindsight = Hindsight::default();
        loop {
            let mut segments = Segments::<TIMELINE>::new(self, hindsight)?;
            let (mut state, mut ids) = (new_state(), Vec::new());
            let mut nested =
                Nested { slices: StackTable::default(), samples: self.sampled.sealed_copy() };
            // By worker, so that each fills a segment that is in its own cache.
            let spare = Mutex::new(HashMap::<_, Segment>::new());
            let next_segment = || {
                let (done, total) = segments.progress();
                context.progress(Stage::Ordering, done, Some(total));
                let mut segment = spare.lock().remove(&thread::current().id()).unwrap_or_default();
                Ok(segments.next(&mut segment)?.then_some(segment))
            };
            let weigh = |mut segment: Segment, out: &mut Outbox<'_, Weighed<P>>| {
                segment.weigh::<TIMELINE>(&mut out.piece.stacks);
                out.piece
                    .samples
                    .extend(segment.samples.iter().map(|sample| (sample.stack, sample.weight)));
                render(&segment, &mut out.piece.rendered);
                segment.clear();
                spare.lock().insert(thread::current().id(), segment);
                Ok(())
            };
            pipeline::run(
                context,
                next_segment,
                || weigh,
                |piece: &mut Weighed<P>| {
                    nested.slices.absorb(&piece.stacks, |frame| frame, &mut ids);
                    for &(stack, weight) in &piece.samples {
                        nested.samples.add_weight(stack, weight);
                        nested.samples.add_count(stack, 1);
                    }
                    append(&mut state, &mut piece.rendered, &ids)
                },
            )?;
            match segments.conclude()? {
                ControlFlow::Continue(learned) => hindsight = learned,
                ControlFlow::Break(losses) => {
                    context.report(&losses);
                    nested.slices.seal();
                    return Ok((nested, state));
                }
            }
        }
    }
}

/// Where a call tree's stacks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// Builds one call tree of all threads: from the chosen source, or else from samples if there are any.
pub fn call_tree<const COUNTS_LOSSES: bool>(
    context: &Context,
    trace: impl Trace,
) -> Result<CallTree> {
    let spill = run_spill::<StacksOnly<COUNTS_LOSSES>>(context);
    let mut gathered = gather(context, trace, &spill, || StacksOnly::<COUNTS_LOSSES>)?;
    let (Nested { slices, samples }, ()) =
        gathered.nest::<false, (), ()>(context, |_, ()| {}, || (), |(), (), _| Ok(()))?;
    gathered.discard_rows();

    let has_samples = samples.ids().len() > 0;
    if has_samples && slices.ids().len() > 0 && context.stack_source.is_none() {
        context.advise("the trace has both stack samples and slices; this shows the samples, and --stacks slices the others");
    }
    let (stacks, unit, wanted) = match context.stack_source {
        None if has_samples => (samples, Unit::Samples, "stack samples"),
        Some(StackSource::Samples) => (samples, Unit::Samples, "stack samples"),
        Some(StackSource::Slices) => (slices, Unit::Nanos, "slices"),
        None => (slices, Unit::Nanos, "stack samples or slices"),
    };
    if stacks.ids().len() == 0 {
        context.advise(format!("the trace has no {wanted}, so there is no call tree"));
    }
    Ok(CallTree::new(gathered.symbols, stacks, unit))
}
