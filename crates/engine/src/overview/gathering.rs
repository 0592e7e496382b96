//! Reads a trace for the second time, and sets the candidates aside.

use std::sync::Arc;

use parking_lot::Mutex;
use tracemill_model::Thread;

use super::anchors::Anchors;
use super::appetite::{Appetite, Stacks};
use super::coarsening::Schedule;
use super::quotas::Quotas;
use super::scheduling::{Recorder, Seat};
use super::script::{self, Draft};
use super::shares::Kind;
use super::shortlist::{Picked, Shortlist};
use super::sift::{Sifted, Sifter};
use super::trees::{Cuttings, Grove};
use super::{Overview, Survey};
use crate::pipeline::Piece;
use crate::sort::Sorter;
use crate::spill::{Packing, Spill};
use crate::stacks::{
    Facts, Frame, FrameId, Function, FunctionId, FunctionKind, Gathered, Gathering, Interner,
    Segment, StackTable, Symbols, Track, Verbatim, sort_memory,
};
use crate::{Context, Epilogue, Result, Trace};

/// What stands for the roots of a call tree that are left out.
const LEFT_OUT: &str = "(other)";

/// What the scan leaves.
struct Scanned<'r, 'a> {
    gathering: Gathering<'r>,
    scheduling: Sorter<'a>,
    seats: Interner<Seat>,
    anchors: Anchors,
    sifted: Mutex<Sifted>,
}

impl<'a> Overview<'a> {
    /// A place for the candidates. The rest of the budget is for nesting, and then for the writer.
    pub fn spill(context: &Context) -> Spill {
        Spill::new(context, context.resources.spare_memory() / 8, Packing::Plain)
    }

    /// Reads all of `trace`, for an overview of up to `size` bytes.
    pub fn gather(
        context: &Context,
        trace: impl Trace,
        mut survey: Survey,
        (appetite, size): (Appetite, u64),
        spill: &'a Spill,
    ) -> Result<Self> {
        let has = |kind| survey.counts[kind] > 0;
        let appetite = appetite.narrowed(context, has(Kind::Samples), has(Kind::Slices));
        let quotas = Quotas::new(&survey, appetite, size);
        let runs = Spill::new(context, context.resources.spare_memory() / 4, Packing::Zstd);
        let flows = std::mem::take(&mut survey.flows.items);
        let scanned = Scanned {
            gathering: Gathering::new(&runs),
            scheduling: Sorter::new(spill),
            seats: Interner::default(),
            anchors: Anchors::new(flows, quotas.floors[Kind::Flows]),
            sifted: Mutex::default(),
        };
        let Scanned { gathering, scheduling, seats, anchors, sifted } = &scanned;
        let memory = sort_memory(context);
        let new_sifter = || {
            let recorder = Recorder::new(scheduling.writer(memory / 2), seats, quotas.wakeups);
            Sifter::new((&quotas, anchors, sifted), gathering.gatherer(memory, Verbatim), recorder)
        };
        let epilogue = trace.scan(context, new_sifter, |facts: &mut Facts| {
            gathering.learn(facts);
            Ok(())
        })?;
        Self::pick(context, scanned, epilogue, survey, &quotas, spill)
    }

    /// All that does not depend on the input's format, and so is compiled once.
    fn pick(
        context: &Context,
        Scanned { gathering, scheduling, seats, mut anchors, sifted }: Scanned<'_, 'a>,
        mut epilogue: Epilogue,
        survey: Survey,
        quotas: &Quotas,
        spill: &'a Spill,
    ) -> Result<Self> {
        let (appetite, sifted) = (quotas.appetite, sifted.into_inner());
        epilogue.listing.count_ticks_as_dropped(context);
        let span = epilogue.span.take().unwrap_or(survey.span.clone());
        let span = span.start.min(survey.span.start)..span.end.max(survey.span.end);
        epilogue.span = Some(span).filter(|span| span.start <= span.end);
        let mut gathered = gathering.finish(context, epilogue, appetite.naming)?;
        anchors.settle();

        let merge_memory = context.resources.memory / 16;
        let counting = gathered.series.iter().map(|series| series.pid);
        let counting =
            Vec::from_iter(counting.map(|pid| Thread { pid, tid: sifted.counting[&pid] }));
        let (sorter, functions) = (Sorter::new(spill), first_frames(&gathered.symbols));
        let new_state = || {
            sorter.clear();
            let grove =
                |shown, kind| Grove::new(spill, (appetite, shown), &functions, quotas.bytes[kind]);
            (
                Shortlist::new(quotas, &counting, Draft::new(sorter.writer(merge_memory))),
                grove(appetite.samples, Kind::SampledStacks),
                grove(appetite.slices, Kind::SliceStacks),
            )
        };
        let (_, (shortlist, samples, slices)) = gathered.pass::<true, Harvest, _>(
            context,
            |segment, table, harvest| harvest.fill(segment, table, &gathered, quotas, &anchors),
            new_state,
            |(shortlist, samples, slices), harvest, _| {
                shortlist.take(&harvest.picked)?;
                samples.take(&harvest.samples)?;
                slices.take(&harvest.slices)
            },
        )?;
        gathered.discard_rows();
        let (samples, slices) = (samples.finish()?, slices.finish()?);
        let (pools, mut totals) = shortlist.finish()?;
        let script = script::write(&sorter.finish(merge_memory)?, spill)?;

        totals.add(&sifted.passed_over);
        totals[Kind::Samples] = survey.counts[Kind::Samples];
        totals[Kind::SampledStacks] = samples.stack_count;
        totals[Kind::SliceStacks] = slices.stack_count;
        let mut scheduled = (0, 0);
        if appetite.events {
            totals[Kind::Scheduling] = survey.counts[Kind::Scheduling];
            scheduled = (totals[Kind::Scheduling] - survey.wakeups, survey.wakeups);
        }
        let runs = scheduling.finish(merge_memory)?;
        let Gathered { mut symbols, names, series, span, sampling, priorities, metadata, .. } =
            gathered;
        Ok(Self {
            spill,
            appetite,
            anchored: survey.flows.floor,
            survey,
            totals,
            pools,
            script,
            schedule: Schedule::new(runs, seats, scheduled, quotas.wakeups),
            samples,
            slices,
            left_out: add_left_out(&mut symbols),
            symbols: Arc::new(symbols),
            names,
            series,
            span,
            sampling,
            priorities,
            metadata,
        })
    }
}

/// The first frame of each frame's function.
fn first_frames(symbols: &Symbols) -> Vec<FrameId> {
    let mut firsts = vec![None; symbols.functions.len()];
    let frames = (0..symbols.frames.len() as u32).map(FrameId);
    let first = |frame| *firsts[symbols.function_of(frame).0 as usize].get_or_insert(frame);
    frames.map(first).collect()
}

fn add_left_out(symbols: &mut Symbols) -> FrameId {
    let (name, kind) = (LEFT_OUT.into(), FunctionKind::Special);
    symbols.functions.push(Function { name, kind, ..Function::default() });
    let function = FunctionId(symbols.functions.len() as u32 - 1);
    let (line, file, address) = Default::default();
    symbols.frames.push(Frame { function, category: 0, line, file, address, inline_depth: 0 });
    FrameId(symbols.frames.len() as u32 - 1)
}

/// What a worker makes of a segment.
#[derive(Default)]
struct Harvest {
    picked: Picked,
    samples: Cuttings,
    slices: Cuttings,
}

impl Piece for Harvest {
    /// A segment is bounded, and is never sent in parts.
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        self.picked.clear();
        self.samples.clear();
        self.slices.clear();
    }
}

impl Harvest {
    /// Leaves `table` empty, so that no table of all threads' stacks builds up.
    fn fill(
        &mut self,
        segment: &mut Segment,
        table: &mut StackTable,
        gathered: &Gathered<'_>,
        quotas: &Quotas,
        anchors: &Anchors,
    ) {
        let Quotas { appetite, fractions, .. } = quotas;
        if appetite.events {
            self.picked.fill(segment, quotas, anchors);
        }
        if appetite.slices != Stacks::Absent {
            segment.weigh::<true>(table);
        }
        for part in &segment.parts {
            let Track::Thread(thread) = part.track else { continue };
            let rows = (thread, &segment.samples[part.samples.clone()]);
            self.samples.add(
                rows,
                gathered.sampled(),
                (appetite.samples, fractions[Kind::Samples]),
            );
            let rows = (thread, &segment.self_times[part.self_times.clone()]);
            self.slices.add(rows, table, (appetite.slices, fractions[Kind::SelfTimes]));
        }
        table.clear();
    }
}
