//! Plays the candidates that reach a level, as a trace that any writer takes.

use std::sync::Arc;

use parking_lot::Mutex;
use tracemill_model::{Arg, Event, EventKind, Log, Nanos, Offset, Record, Sink, Thread, Value};

use super::Overview;
use super::appetite::Stacks;
use super::cue::{Cue, Form};
use super::level::Level;
use super::rank::Rank;
use super::row_tape::RowTape;
use super::shares::{Kind, PerKind};
use super::trees::{Detail, Stage};
use crate::pack::record::take_args;
use crate::pack::scheduler::Scheduling;
use crate::stacks::{FrameId, Listing, Resolved, Series, Symbols};
use crate::{Batch, Batches, Context, Epilogue, Player, Result, pack};

/// Integers up to this are exact as doubles.
const EXACT: f64 = (1u64 << 53) as f64;

/// An overview at one level.
pub(super) struct Performance<'o, 'a> {
    overview: &'o Overview<'a>,
    level: &'o Level<'a>,
    /// How many of each kind it has played.
    pub(super) kept: PerKind<u64>,
}

impl Player for Performance<'_, '_> {
    fn play(&mut self, _: &Context, feed: &mut dyn Batches) -> Result<Epilogue> {
        let (overview, mut at) = (self.overview, Offset(0));
        in_one_batch(feed, |sink| {
            let names = &overview.names;
            for (pid, name) in names.processes() {
                sink.record(advance(&mut at), Record::ProcessName(pid, name.into()));
            }
            for (pid, tid, name) in names.threads() {
                sink.record(advance(&mut at), Record::ThreadName(pid, tid, name.into()));
            }
            Ok(())
        })?;
        self.play_script(feed, &mut at)?;
        self.play_scheduling(feed, &mut at)?;
        let listing = in_one_batch(feed, |sink| self.play_trees(sink, &mut at))?;
        Ok(Epilogue {
            listing,
            sampling: overview.sampling,
            span: Some(overview.span.clone()),
            priorities: overview.priorities.clone(),
            metadata: overview.metadata.clone(),
            ..Epilogue::default()
        })
    }
}

type PlayFrame<'p> = dyn Fn(&[u8], Offset, &mut dyn Sink) + Sync + 'p;

/// Makes a batch of each frame, whose records may have a position for each of its bytes.
fn in_parallel(
    feed: &mut dyn Batches,
    tape: &RowTape<'_>,
    at: &mut Offset,
    play: &PlayFrame<'_>,
) -> Result<()> {
    let mut frames = tape.frames();
    feed.batches(&mut || {
        Ok(frames.read()?.map(|frame| -> Batch<'_> {
            let first = std::mem::replace(at, at.plus(frame.len()));
            Box::new(move |sink, _| play(&frame, first, sink))
        }))
    })
}

/// For work that cannot be cut. The sink sends its results on as they grow.
fn in_one_batch<T: Send>(
    feed: &mut dyn Batches,
    work: impl FnOnce(&mut dyn Sink) -> Result<T> + Send,
) -> Result<T> {
    let mut outcome = None;
    feed.batch(Box::new(|sink, _| outcome = Some(work(sink))))?;
    outcome.expect("a round that succeeds has run its batch")
}

fn advance(at: &mut Offset) -> Offset {
    std::mem::replace(at, at.plus(1))
}

/// An event with no arguments.
pub(super) fn labelled(
    symbols: &Symbols,
    frame: FrameId,
    kind: EventKind,
    (thread, time): (Thread, Nanos),
) -> Event<'_> {
    let frame = &symbols.frames[frame.0 as usize];
    let name = (*symbols.function(frame.function).name).into();
    let category = (*symbols.categories[frame.category as usize].name).into();
    Event { kind, time, thread, category, name, args: &[] }
}

impl<'o, 'a> Performance<'o, 'a> {
    pub(super) fn new(overview: &'o Overview<'a>, level: &'o Level<'a>) -> Self {
        Self { overview, level, kept: PerKind::default() }
    }

    fn play_script(&mut self, feed: &mut dyn Batches, at: &mut Offset) -> Result<()> {
        let (overview, kept) = (self.overview, Mutex::new(&mut self.kept));
        in_parallel(feed, &overview.script, at, &|frame, first, sink| {
            let counts = overview.play_frame(frame, first, &self.level.bars, sink);
            kept.lock().add(&counts);
        })
    }

    fn play_scheduling(&mut self, feed: &mut dyn Batches, at: &mut Offset) -> Result<()> {
        self.kept[Kind::Scheduling] = self.level.scheduling.count;
        in_parallel(feed, &self.level.scheduling.tape, at, &|mut rows, mut at, sink| {
            let mut time = Nanos(0);
            while pack::has_rows(rows) {
                let record = match pack::scheduler::take(&mut rows, &mut time) {
                    Scheduling::Switch(switch) => Record::Switch(switch),
                    Scheduling::Wakeup(wakeup) => Record::Wakeup(wakeup),
                };
                sink.record(advance(&mut at), record);
            }
        })
    }

    fn play_trees(&mut self, sink: &mut dyn Sink, at: &mut Offset) -> Result<Listing> {
        let Overview { samples, slices, symbols, left_out, appetite, .. } = self.overview;
        let Level { bars, fractions, .. } = self.level;
        let detail = |stacks, rows| Detail { bar: bars[stacks], rows: fractions[rows] };
        let mut stage = Stage { sink, at, symbols, left_out: *left_out, stacks: 0, rows: 0 };
        let mut count = |stage: &mut Stage<'_>, stacks, rows| {
            self.kept[stacks] = std::mem::take(&mut stage.stacks);
            self.kept[rows] = std::mem::take(&mut stage.rows);
        };
        let stacks =
            samples.play_samples(detail(Kind::SampledStacks, Kind::Samples), &mut stage)?;
        count(&mut stage, Kind::SampledStacks, Kind::Samples);

        let detail = detail(Kind::SliceStacks, Kind::SelfTimes);
        let self_times = if appetite.events && appetite.slices != Stacks::Absent {
            Some(slices.play_self_times(detail, stacks.ids().len() as u32, &mut stage)?)
        } else {
            slices.play_slices(detail, &mut stage).map(|()| None)?
        };
        count(&mut stage, Kind::SliceStacks, Kind::SelfTimes);
        let resolved = Some(Resolved { symbols: Arc::clone(symbols), slices: self_times });
        Ok(Listing { stacks, resolved, ..Listing::default() })
    }
}

impl Overview<'_> {
    /// Returns how many of each kind it played.
    fn play_frame(
        &self,
        frame: &[u8],
        first: Offset,
        bars: &PerKind<Rank>,
        sink: &mut dyn Sink,
    ) -> PerKind<u64> {
        let (mut rest, mut previous) = (frame, Cue::START.place());
        let (mut kept, mut args) = (PerKind::default(), Vec::new());
        while pack::has_rows(rest) {
            let at = first.plus(frame.len() - rest.len());
            let (cue, args_len) = Cue::take(previous, &mut rest);
            previous = cue.place();
            if cue.rank < bars[cue.form.kind()] && cue.pull < bars[Kind::Flows] {
                rest = &rest[args_len..];
                continue;
            }
            kept[cue.form.kind()] += u64::from(!cue.form.is_end());
            args.clear();
            take_args(&mut rest, args_len, &mut args);
            self.play_cue(at, cue, &args, sink);
        }
        kept
    }

    fn play_cue(&self, at: Offset, cue: Cue, args: &[Arg<'_>], sink: &mut dyn Sink) {
        let (thread, time) = cue.place();
        match (cue.form, args) {
            (Form::Counter, _) => {
                let Series { name, id, key, category, .. } = &self.series[cue.label as usize];
                let [name, key, category] = [name, key, category].map(|text| (**text).into());
                let value = f64::from_bits(cue.number.swap_bytes());
                let is_integer = value.fract() == 0.0 && value.abs() <= EXACT;
                let value = if is_integer { Value::Int(value as i64) } else { Value::Float(value) };
                let (kind, args) = (EventKind::Counter(*id), &[Arg { name: key, value }]);
                sink.record(at, Record::Event(Event { kind, time, thread, category, name, args }));
            }
            (Form::Log, &[Arg { value: Value::Text(message), .. }]) => {
                sink.record(at, Record::Log(Log { time, thread, message }));
            }
            _ => {
                let event =
                    labelled(&self.symbols, FrameId(cue.label), cue.event_kind(), cue.place());
                sink.record(at, Record::Event(Event { args, ..event }));
            }
        }
    }
}
