//! The two passes, end to end.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::thread;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{Nanos, Pid, Thread};

use super::collect::{Facts, Gatherer, Shared, Span};
use super::modules::Memory;
use super::ordering::{Hindsight, Segments};
use super::remap::Remap;
use super::symbols::SymbolsBuilder;
use super::{
    Attacher, Describer, FrameId, Label, Naming, Segment, Series, StackId, StackTable, Symbols,
    Tally,
};
use crate::pipeline::{self, Outbox, Piece};
use crate::sort::{Key, Lane, Runs, Sorter};
use crate::spill::{Packing, Spill};
use crate::{Context, Epilogue, Names, Result, Sampling, Stage, Trace};

/// A place for the sorted runs. The rest of the budget is for sorting, the writer and the tables.
pub fn run_spill<D: Describer>(context: &Context) -> Spill {
    // A timeline has twice the rows, and no call tree to build afterwards.
    Spill::new(
        context,
        context.resources.spare_memory() / if D::TIMELINE { 2 } else { 3 },
        Packing::Zstd,
    )
}

/// What each worker may use to sort its rows.
pub fn sort_memory(context: &Context) -> usize {
    (context.resources.memory / 8 / context.resources.workers()).min(24 << 20)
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
    /// How the samples were taken.
    pub sampling: Sampling,
    /// The priorities of threads.
    pub priorities: BTreeMap<Thread, i64>,
    /// What the recording says about itself.
    pub metadata: BTreeMap<String, String>,
    /// See [`Listing::ticks`](super::Listing::ticks).
    pub ticks: Vec<(FrameId, u64)>,
    /// See [`Listing::tallies`](super::Listing::tallies).
    pub tallies: Vec<Tally>,
    /// See [`Resolved::slices`](super::Resolved::slices).
    pub given_slices: Option<StackTable>,
    pub(super) bounds: BTreeMap<Pid, Range<Nanos>>,
    pub(super) runs: Runs<'a>,
    /// The rows that nesting passes over, in order.
    pub(super) left_out: HashMap<Lane, Vec<Key>>,
    pub(super) thread_spans: HashMap<Thread, Span>,
    /// What each raw frame, sampled stack and series became.
    pub(crate) frames: Vec<FrameId>,
    pub(super) shared_ids: Vec<StackId>,
    pub(super) listed_ids: Vec<StackId>,
    pub(super) series_indexes: Vec<usize>,
    pub(super) sampled: StackTable,
}

/// Reads all of `trace`.
pub fn gather<'a, D: Describer>(
    context: &Context,
    trace: impl Trace,
    spill: &'a Spill,
    naming: Naming,
    new_describer: impl Fn() -> D + Sync,
) -> Result<Gathered<'a>> {
    let gathering = Gathering::new(spill);
    let new_gatherer = || gathering.gatherer(sort_memory(context), new_describer());
    let epilogue = trace.scan(context, new_gatherer, |facts: &mut Facts| {
        gathering.learn(facts);
        Ok(())
    })?;
    if D::COUNTS_LOSSES {
        epilogue.listing.count_ticks_as_dropped(context);
    }
    gathering.finish(context, epilogue, naming)
}

/// The first pass, in steps, for a consumer that gives it only some of the records.
pub struct Gathering<'a> {
    shared: Shared,
    sorter: Sorter<'a>,
    learned: Mutex<(Names, Memory)>,
}

impl<'a> Gathering<'a> {
    /// Starts a pass whose sorted runs are kept in `spill`.
    pub fn new(spill: &'a Spill) -> Self {
        Self { shared: Shared::default(), sorter: Sorter::new(spill), learned: Mutex::default() }
    }

    /// A worker's collector, which sorts in about `memory` bytes.
    pub fn gatherer<D: Describer>(&self, memory: usize, describer: D) -> Gatherer<'_, 'a, D> {
        Gatherer::new(&self.shared, self.sorter.writer(memory), describer)
    }

    /// A worker's means to add to slices, which sorts in about `memory` bytes.
    pub fn attacher(&self, memory: usize) -> Attacher<'_, 'a> {
        Attacher(self.sorter.writer(memory))
    }

    /// Takes the collectors' pieces, in file order.
    pub fn learn(&self, facts: &mut Facts) {
        let (names, memory) = &mut *self.learned.lock();
        names.absorb(&mut facts.names);
        facts.memory.drain(..).for_each(|fact| memory.learn(fact));
    }

    /// Applies the facts that came late.
    pub fn finish(
        self,
        context: &Context,
        epilogue: Epilogue,
        naming: Naming,
    ) -> Result<Gathered<'a>> {
        let Self { mut shared, sorter, learned } = self;
        let ((names, memory), mut totals) = (learned.into_inner(), shared.totals.into_inner());
        let Epilogue { mut listing, sampling, span, bounds, priorities, metadata } = epilogue;
        let mut builder = SymbolsBuilder::default();
        let resolved = listing.take_resolved(&mut builder);
        let raw = (shared.frames.into_sorted(), shared.labels.sorted());
        let mut remap = Remap::new(context, (naming, builder), &listing.frames, raw, &memory)?;
        drop(shared.labels);
        let mut sampled = StackTable::default();
        let shared_ids = remap.raw_stacks(shared.samples.into_inner(), &mut sampled);
        let mut listed_ids = remap.listed_stacks(listing.stacks, &mut sampled);
        sampled.seal();
        let mut given_slices = None;
        if let Some(tables) = resolved {
            (sampled, given_slices) = tables;
            let count = sampled.ids().len() + given_slices.as_ref().map_or(0, |of| of.ids().len());
            listed_ids = (0..=count as u32).map(StackId).collect();
        }

        let (series, numbers): (Vec<_>, Vec<_>) = shared.series.into_sorted().into_iter().unzip();
        let mut series_indexes = vec![0; series.len()];
        numbers
            .iter()
            .enumerate()
            .for_each(|(index, seen)| series_indexes[seen.number as usize] = index);
        for recorded in span.iter().chain(bounds.values()) {
            totals.span.cover(Span(recorded.start, recorded.end));
        }
        let Span(start, end) = totals.span;
        Ok(Gathered {
            names,
            series,
            span: if start <= end { start..end } else { Nanos(0)..Nanos(0) },
            runs: sorter.finish(context.resources.memory / 8)?,
            left_out: HashMap::new(),
            thread_spans: totals.threads,
            frames: remap.raw_frames(),
            shared_ids,
            listed_ids,
            series_indexes,
            sampled,
            given_slices,
            sampling,
            bounds,
            priorities,
            metadata,
            ticks: listing
                .ticks
                .iter()
                .map(|&(frame, count)| (remap.listed_frame(frame), count))
                .collect(),
            tallies: listing
                .tallies
                .iter()
                .map(|&tally| Tally { frame: remap.listed_frame(tally.frame), ..tally })
                .collect(),
            symbols: remap.into_symbols(),
        })
    }
}

/// A worker's result for one segment.
#[derive(Default)]
struct Weighed<P> {
    stacks: StackTable,
    rendered: P,
}

impl<P: Piece> Piece for Weighed<P> {
    /// A segment is bounded, and is never sent in parts.
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        self.stacks.clear();
        self.rendered.clear();
    }
}

impl Gathered<'_> {
    /// The stacks that [`Segment::samples`] refer to. They have no weights yet.
    pub fn sampled(&self) -> &StackTable {
        &self.sampled
    }

    /// What the thread's events other than slices span, and its recording if that is known.
    pub(super) fn span_of(&self, thread: Thread) -> Span {
        let mut span = self.thread_spans.get(&thread).copied().unwrap_or(Span::NONE);
        if let Some(bounds) = self.bounds.get(&thread.pid) {
            span.cover(Span(bounds.start, bounds.end));
        }
        span
    }

    /// The frame that a label became.
    pub fn frame_of(&self, label: Label) -> FrameId {
        self.frames[label.0 as usize]
    }

    /// Frees the sorted rows. Nothing is left to nest after that.
    pub fn discard_rows(&mut self) {
        self.runs = Runs::default();
    }

    /// Nests the slices, and returns their stacks, weighted by self time.
    ///
    /// Workers `render` each segment. Then `append` takes the results in order, each with what the
    /// segment's own stack ids became. It adds them to a state from `new_state`.
    pub fn nest<const TIMELINE: bool, P: Piece, S: Send>(
        &self,
        context: &Context,
        render: impl Fn(&Segment, &mut P) + Sync,
        new_state: impl FnMut() -> S,
        append: impl Fn(&mut S, &mut P, &[StackId]) -> Result<()> + Sync,
    ) -> Result<(StackTable, S)> {
        let work = |segment: &mut Segment, stacks: &mut StackTable, piece: &mut P| {
            segment.weigh::<TIMELINE>(stacks);
            render(segment, piece);
        };
        self.pass::<TIMELINE, P, S>(context, work, new_state, append)
    }

    /// [`Self::nest`] for a consumer that needs no stacks of slices, and so no self times. Without
    /// `MARKS` it gets only [edges](Segment::for_each_stack_edge).
    pub fn pair<const MARKS: bool, P: Piece, S: Send>(
        &self,
        context: &Context,
        render: impl Fn(&Segment, &mut P) + Sync,
        new_state: impl FnMut() -> S,
        append: impl Fn(&mut S, &mut P) -> Result<()> + Sync,
    ) -> Result<S> {
        let append = |state: &mut S, piece: &mut P, _: &[StackId]| append(state, piece);
        let work =
            |segment: &mut Segment, _: &mut StackTable, piece: &mut P| render(segment, piece);
        Ok(self.pass::<MARKS, P, S>(context, work, new_state, append)?.1)
    }

    /// The stacks that `render` leaves in its table join those that are returned.
    pub(crate) fn pass<const TIMELINE: bool, P: Piece, S: Send>(
        &self,
        context: &Context,
        render: impl Fn(&mut Segment, &mut StackTable, &mut P) + Sync,
        mut new_state: impl FnMut() -> S,
        append: impl Fn(&mut S, &mut P, &[StackId]) -> Result<()> + Sync,
    ) -> Result<(StackTable, S)> {
        // A few rare events, such as an end with no begin, change stacks long since weighed. Rather
        // than have every trace pay for that, the pass starts over when one turns up.
        let mut hindsight = Hindsight::default();
        loop {
            let mut segments = Segments::<TIMELINE>::new(self, hindsight)?;
            let (mut state, mut ids) = (new_state(), Vec::new());
            let mut slices = StackTable::default();
            // By worker, so that each fills a segment that is in its own cache.
            let spare = Mutex::new(HashMap::<_, Segment>::new());
            let next_segment = || {
                let (done, total) = segments.progress();
                context.progress(Stage::Ordering, done, Some(total));
                let mut segment = spare.lock().remove(&thread::current().id()).unwrap_or_default();
                Ok(segments.next(&mut segment)?.then_some(segment))
            };
            let work = |mut segment: Segment, out: &mut Outbox<'_, Weighed<P>>| {
                render(&mut segment, &mut out.piece.stacks, &mut out.piece.rendered);
                segment.clear();
                spare.lock().insert(thread::current().id(), segment);
                Ok(())
            };
            pipeline::run(
                context,
                next_segment,
                || work,
                |piece: &mut Weighed<P>| {
                    slices.absorb(&piece.stacks, |frame| frame, &mut ids);
                    append(&mut state, &mut piece.rendered, &ids)
                },
            )?;
            match segments.conclude()? {
                ControlFlow::Continue(learned) => hindsight = learned,
                ControlFlow::Break(losses) => {
                    context.report(&losses);
                    slices.seal();
                    return Ok((slices, state));
                }
            }
        }
    }
}
