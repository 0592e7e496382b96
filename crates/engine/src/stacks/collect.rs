//! The first pass, in a worker: records become rows for the sorter.

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{
    Arg, Event, EventKind, Fingerprint, ListedSample, Log, Loss, Losses, Mapping, Module, Nanos,
    Offset, Phase, Record, Sample, Scheduled, Switch, Text, Thread, Value,
};

use super::bundles::{self, BundledUntil};
use super::frames::{Cached, Interner, RawFrame};
use super::labels::Labels;
use super::modules::MemoryFact;
use super::rows::{self, Kind, LaneOf, SampledStack};
use super::sampled::{Sampled, Taken};
use super::{Label, Library, Naming, Series, StackId, StackTable};
use crate::pack::time_word;
use crate::pipeline::{Outbox, Piece};
use crate::sort::{Key, Row, RunWriter};
use crate::{Buffer, Collector, Names, Result};

/// What a consumer wants beside stacks. There is one for each worker.
pub trait Describer {
    /// Whether it takes marks, counters and running time.
    const TIMELINE: bool;
    /// Whether what it does not take is a loss, as in a conversion, or just not asked for.
    const COUNTS_LOSSES: bool;

    /// Whether slices need their categories. Without them fewer stacks are distinct.
    #[inline(always)]
    fn shows_categories(&self) -> bool {
        true
    }

    /// Writes arguments in any form. The bytes come back with the event's mark.
    fn describe(&mut self, _args: &[Arg<'_>], _is_end: bool, _out: &mut Buffer) {}
}

/// Wants nothing beside stacks.
pub struct StacksOnly<const COUNTS_LOSSES: bool>(pub Naming);

impl<const COUNTS_LOSSES: bool> Describer for StacksOnly<COUNTS_LOSSES> {
    const TIMELINE: bool = false;
    const COUNTS_LOSSES: bool = COUNTS_LOSSES;

    #[inline(always)]
    fn shows_categories(&self) -> bool {
        self.0 == Naming::Categories
    }
}

/// For a consumer that describes events itself, and passes that on as their one argument.
pub(crate) struct Verbatim;

impl Verbatim {
    #[inline(always)]
    pub(crate) fn arg(description: &[u8]) -> Arg<'_> {
        Arg { name: Text::EMPTY, value: Value::Bytes(description) }
    }
}

impl Describer for Verbatim {
    const TIMELINE: bool = true;
    const COUNTS_LOSSES: bool = true;

    #[inline(always)]
    fn describe(&mut self, args: &[Arg<'_>], _: bool, out: &mut Buffer) {
        if let [Arg { value: Value::Bytes(description), .. }] = args {
            out.put(description);
        }
    }
}

/// The earliest and latest of some times.
#[derive(Clone, Copy)]
pub(crate) struct Span(pub Nanos, pub Nanos);

impl Span {
    pub(crate) const NONE: Self = Self(Nanos::MAX, Nanos::MIN);

    #[inline(always)]
    pub(crate) fn cover(&mut self, other: Self) {
        *self = Self(self.0.min(other.0), self.1.max(other.1));
    }
}

/// What the workers add to, in any order.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) frames: Interner<RawFrame>,
    pub(super) labels: Labels,
    pub(super) series: Interner<Series>,
    pub(super) samples: Mutex<StackTable>,
    pub(super) totals: Mutex<Totals>,
    bundled_until: BundledUntil,
}

pub(super) struct Totals {
    /// Of everything, if a timeline is wanted.
    pub(super) span: Span,
    /// Of each thread's events other than slices.
    pub(super) threads: HashMap<Thread, Span>,
}

impl Default for Totals {
    fn default() -> Self {
        Self { span: Span::NONE, threads: HashMap::default() }
    }
}

/// What depends on file order.
#[derive(Default)]
pub struct Facts {
    pub(super) names: Names,
    pub(super) memory: Vec<MemoryFact>,
}

impl Facts {
    /// Takes a module record.
    pub fn module(&mut self, Module { pid, id, name, build_id }: Module<'_>) {
        let library = Library { name: name.as_str().into(), build_id: build_id.into() };
        self.memory.push(MemoryFact::Module(pid, id, library));
    }

    /// Takes a mapping record.
    pub fn mapping(&mut self, mapping: Mapping) {
        self.memory.push(MemoryFact::Mapping(mapping));
    }
}

impl Piece for Facts {
    #[inline(always)]
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}

/// The collector of a [`Gathering`](super::Gathering).
pub struct Gatherer<'s, 'a, D> {
    shared: &'s Shared,
    sorter: RunWriter<'s, 'a>,
    frames: Cached<'s, RawFrame>,
    series: Cached<'s, Series>,
    sampled: Sampled<'s>,
    totals: Totals,
    /// What `totals` does not have yet, for the thread noted last.
    noted: (Thread, Span),
    describer: D,
    payload: Buffer,
}

impl<D: Describer> Collector for Gatherer<'_, '_, D> {
    type Piece = Facts;
    const WANTS_ARGS: bool = D::TIMELINE;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        let mut dropped = |loss| {
            out.losses.add_many(loss, D::COUNTS_LOSSES.into(), at);
            Ok(())
        };
        let stored = match record {
            Record::Event(event) => self.event(at, event, &mut out.losses),
            Record::Log(log) => self.log(at, log, out),
            Record::Sample(sample) => self.sample(at, sample),
            Record::SamplingEnd(time, thread) => self.end_sampling(at, time, thread),
            Record::Switch(switch) if D::TIMELINE => self.switch(at, switch),
            Record::Wakeup(_) if D::TIMELINE => dropped(Loss::WakeupDropped),
            Record::Switch(_) | Record::Wakeup(_) => dropped(Loss::EventDropped),
            Record::Blob(blob) => {
                if let Some((time, thread)) = blob.origin {
                    self.note(thread, time);
                }
                dropped(Loss::BlobDropped)
            }
            Record::Branches(_) => dropped(Loss::BranchesDropped),
            Record::Object(_) => dropped(Loss::ObjectDropped),
            Record::ProcessName(pid, name) => {
                return out.piece.names.name_process(pid, name.as_str());
            }
            Record::ThreadName(pid, tid, name) => {
                return out.piece.names.name_thread(pid, tid, name.as_str());
            }
            Record::Module(module) => return out.piece.module(module),
            Record::Mapping(mapping) => return out.piece.mapping(mapping),
            Record::Provider(_) | Record::Overflow(_) => return,
        };
        if let Err(error) = stored {
            out.fail(error);
        }
    }

    fn samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &mut Outbox<'_, Facts>,
    ) {
        self.listed_samples(at, thread, samples, out).unwrap_or_else(|error| out.fail(error));
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Facts>) {
        self.end_early(at, event).unwrap_or_else(|error| out.fail(error));
    }

    fn seal(&mut self, out: &Outbox<'_, Facts>) -> Result<()> {
        self.share_stacks(out)
    }

    fn between_chunks(&mut self) -> Result<()> {
        self.sorter.flush_if_nearly_full()
    }

    fn finish(&mut self) -> Result<()> {
        self.store_noted();
        let mut totals = self.shared.totals.lock();
        totals.span.cover(self.totals.span);
        for (thread, span) in self.totals.threads.drain() {
            totals.threads.entry(thread).or_insert(span).cover(span);
        }
        drop(totals);
        self.sorter.flush()
    }
}

impl<'s, 'a, D: Describer> Gatherer<'s, 'a, D> {
    pub(super) fn new(shared: &'s Shared, sorter: RunWriter<'s, 'a>, describer: D) -> Self {
        let (frames, series, sampled) =
            (shared.frames.cached(), shared.series.cached(), Sampled::new(&shared.samples));
        Self {
            shared,
            sorter,
            frames,
            series,
            sampled,
            totals: Totals::default(),
            noted: (Thread::default(), Span::NONE),
            describer,
            payload: Buffer::default(),
        }
    }

    /// Takes a sample. Another collector may call this, and then [`Self::share_stacks`].
    #[inline(always)]
    pub fn sample(&mut self, at: Offset, sample: Sample<'_>) -> Result<()> {
        self.note(sample.thread, sample.time);
        self.sampled.add(at, sample, &mut self.frames, &mut self.sorter)
    }

    /// What [`Collector::samples`] does, for a piece of any type.
    pub fn listed_samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &Outbox<'_, impl Piece>,
    ) -> Result<()> {
        bundles::put_in_order(samples);
        samples
            .first()
            .into_iter()
            .chain(samples.last())
            .for_each(|sample| self.note(thread, sample.0));
        let (until, wait) = (&self.shared.bundled_until, || out.wait_for_turn());
        bundles::store((at, thread, samples), until, wait, &mut self.payload, &mut self.sorter)
    }

    /// What [`Collector::early_end`] does, for a piece of any type.
    pub fn end_early(&mut self, at: Offset, event: Event<'_>) -> Result<()> {
        self.cover(event.time, event.time);
        let (lane, key) = (LaneOf::Thread(event.thread), rows::early_key(event.time, at));
        self.push(lane, key, Kind::End, 0, event)
    }

    /// Notes an event that the consumer keeps to itself, and may make an attachment of.
    pub fn label(&mut self, event: Event<'_>) -> Label {
        self.note(event.thread, event.time);
        Label(self.frame(event))
    }

    /// Takes a [`Record::SamplingEnd`].
    pub fn end_sampling(&mut self, at: Offset, time: Nanos, thread: Thread) -> Result<()> {
        self.cover(time, time);
        let stack = SampledStack::Listed(StackId::EMPTY);
        Taken { thread, time, at, weight: None }.push(stack, &mut self.sorter)
    }

    /// What [`Collector::seal`] does, for a piece of any type.
    pub fn share_stacks(&mut self, out: &Outbox<'_, impl Piece>) -> Result<()> {
        self.sampled.share(&mut self.sorter, || out.wait_for_turn())
    }

    /// Notes that the trace spans these times.
    #[inline(always)]
    pub fn cover(&mut self, start: Nanos, end: Nanos) {
        if D::TIMELINE {
            self.totals.span.cover(Span(start, end));
        }
    }

    /// Notes that the thread was being recorded at `time`.
    #[inline(always)]
    pub fn note(&mut self, thread: Thread, time: Nanos) {
        self.cover(time, time);
        if self.noted.0 != thread {
            self.store_noted();
            self.noted = (thread, Span::NONE);
        }
        self.noted.1.cover(Span(time, time));
    }

    fn store_noted(&mut self) {
        let (thread, span) = self.noted;
        self.totals.threads.entry(thread).or_insert(span).cover(span);
    }

    /// The raw number of an event's name and category.
    #[inline(always)]
    pub fn frame(&mut self, event: Event<'_>) -> u32 {
        let Event { category, name, .. } = event;
        let (category, label_key) = if self.describer.shows_categories() {
            (category, event.label_key())
        } else {
            (Text::EMPTY, name.fingerprint())
        };
        let labels = &self.shared.labels;
        self.frames.number_by(label_key, move |frames| {
            labels.number(label_key, [name.as_str(), category.as_str()], || frames.next_number())
        })
    }

    #[inline(always)]
    fn push(
        &mut self,
        lane: LaneOf,
        key: Key,
        kind: Kind,
        value: u64,
        event: Event<'_>,
    ) -> Result<()> {
        let (frame, args) = (self.frame(event), event.args);
        let mut payload = &[][..];
        if D::TIMELINE && !args.is_empty() {
            self.payload.truncate(0);
            self.describer.describe(args, kind == Kind::End, &mut self.payload);
            payload = &self.payload;
        }
        self.sorter.push(lane.lane(), Row { key, values: [kind.with(frame), value], payload })
    }

    /// Takes an event.
    #[inline(always)]
    pub fn event(&mut self, at: Offset, event: Event<'_>, losses: &mut Losses) -> Result<()> {
        let time = event.time;
        let (key, kind) = match event.kind {
            EventKind::Begin | EventKind::End => {
                self.cover(time, time);
                let begins = matches!(event.kind, EventKind::Begin);
                (
                    rows::key(time, at),
                    std::hint::select_unpredictable(begins, Kind::Begin, Kind::End),
                )
            }
            EventKind::Complete(end) => {
                losses.add_many(Loss::NegativeDuration, (end < time).into(), at);
                self.cover(time, end.max(time));
                (rows::complete_key(time, end.max(time).since(time), at), Kind::Complete)
            }
            _ => return self.other_event(at, event, Kind::Instant, losses),
        };
        self.push(LaneOf::Thread(event.thread), key, kind, 0, event)
    }

    #[inline(never)]
    fn other_event(
        &mut self,
        at: Offset,
        event: Event<'_>,
        instant: Kind,
        losses: &mut Losses,
    ) -> Result<()> {
        let Event { time, thread, .. } = event;
        self.note(thread, time);
        if !D::TIMELINE {
            losses.add_many(Loss::EventDropped, D::COUNTS_LOSSES.into(), at);
            return Ok(());
        }
        let on_thread = |kind, value| (LaneOf::Thread(thread), rows::key(time, at), kind, value);
        let (lane, key, kind, value) = match event.kind {
            EventKind::Counter(id) => return self.counter(at, event, id, losses),
            EventKind::Flow(Phase::End | Phase::EndAtNext, id) => on_thread(Kind::FlowEnd, id),
            EventKind::Flow(_, id) => on_thread(Kind::Flow, id),
            // By id, so that pairing needs to remember one id at a time.
            EventKind::Async(phase, id) => {
                let kind = [Kind::Begin, Kind::Instant, Kind::End, Kind::End][phase as usize];
                (LaneOf::Async(thread.pid), [id, time_word(time), at.0], kind, 0)
            }
            EventKind::Instant(scope) => on_thread(instant, scope as u64),
            _ => on_thread(instant, 0),
        };
        self.push(lane, key, kind, value, event)
    }

    fn log(&mut self, at: Offset, log: Log<'_>, out: &mut Outbox<'_, Facts>) -> Result<()> {
        log.with_event(|event| self.other_event(at, event, Kind::Log, &mut out.losses))
    }

    fn counter(
        &mut self,
        at: Offset,
        event: Event<'_>,
        id: u64,
        losses: &mut Losses,
    ) -> Result<()> {
        let (pid, label) = (event.thread.pid, event.label_key());
        for (index, arg) in event.args.iter().enumerate() {
            let Some(value) = arg.value.plottable() else {
                losses.add(Loss::CounterNotNumeric, at);
                continue;
            };
            let series = self.series.number(
                Fingerprint::of(&(pid, id, label, arg.name.fingerprint())),
                at,
                || {
                    let [name, key, category] =
                        [event.name, arg.name, event.category].map(|text| text.as_str().into());
                    Series { pid, name, id, key, category }
                },
            );
            let values = rows::counter_values(value);
            self.sorter.push(
                LaneOf::Counter(series).lane(),
                Row { key: rows::key(event.time, at.plus(index)), values, payload: &[] },
            )?;
        }
        Ok(())
    }

    #[inline(never)]
    fn switch(&mut self, at: Offset, switch: Switch) -> Result<()> {
        self.cover(switch.time, switch.time);
        let mut side = |thread: Scheduled, kind: Kind, number: u32| {
            if thread.idle {
                return Ok(());
            }
            // At one time a thread leaves a processor before it enters another.
            let key = [time_word(switch.time), (kind == Kind::Begin).into(), at.0];
            let values = [kind.with(number), thread.pid.map_or(0, |pid| pid.0.wrapping_add(1))];
            self.sorter
                .push(LaneOf::Scheduler(thread.tid).lane(), Row { key, values, payload: &[] })
        };
        side(switch.outgoing, Kind::End, switch.state.0.into())?;
        side(switch.incoming, Kind::Begin, switch.cpu.0)
    }
}
