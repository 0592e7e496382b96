//! The first pass, in a worker: it gives the engine what needs order, and sets the rest aside.

use std::collections::BTreeSet;
use std::mem;

use hashbrown::HashSet;
use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::stacks::{Describer, Facts, Gatherer};
use tracemill_engine::{Buffer, Collector, Names, Result, ThreadCache};
use tracemill_model::{
    Arg, Blob, BlobKind, Cpu, Event, EventKind, Fingerprint, ListedSample, Loss, Losses, Nanos,
    Offset, Pid, ProviderId, Record, Scheduled, Text, Thread, Tid, Value,
};

use super::annotations::{Annotator, Texts};
use super::carried::Fragments;
use super::flows::FlowEvents;
use super::scheduling::MOST_CPUS;
use super::tracks::FIRST_STAND_IN;
use crate::blob::with_blob_event;
use crate::trace_event::scheduler::Packed;

/// Counter series that a worker remembers before it starts afresh.
const MOST_SERIES: usize = 100_000;

/// What a run of records leaves for the emitter.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) facts: Facts,
    pub(super) names: Names,
    pub(super) texts: Texts,
    pub(super) fragments: Fragments,
    pub(super) scheduler: Packed,
    /// Scheduled threads that come with their process, or need a stand-in.
    pub(super) scheduled: BTreeSet<(Tid, Option<Pid>)>,
    /// What is lost if no sample comes: modules appear only in frames.
    pub(super) unless_sampled: Option<Losses>,
}

impl Piece for Findings {
    #[inline(always)]
    fn size(&self) -> usize {
        self.texts.size() + self.fragments.size()
    }

    fn clear(&mut self) {
        self.facts.clear();
        self.names = Names::default();
        self.texts.clear();
        self.fragments.clear();
        self.scheduler.clear();
        self.scheduled.clear();
        self.unless_sampled = None;
    }
}

/// Passes on arguments that are encoded already, as the bytes of one.
pub(super) struct Encoded;

impl Describer for Encoded {
    const TIMELINE: bool = true;
    const COUNTS_LOSSES: bool = true;

    #[inline(always)]
    fn describe(&mut self, args: &[Arg<'_>], _is_end: bool, out: &mut Buffer) {
        if let [Arg { value: Value::Bytes(encoded), .. }] = args {
            out.put(encoded);
        }
    }
}

pub(super) struct Records<'s, 'a> {
    gatherer: Gatherer<'s, 'a, Encoded>,
    annotator: Annotator<'s>,
    flows: FlowEvents<'s, 'a>,
    provider: ProviderId,
    series: HashSet<Fingerprint>,
    /// Those that are in some piece's `scheduled`.
    scheduled: ThreadCache<()>,
}

impl Collector for Records<'_, '_> {
    type Piece = Findings;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Findings>) {
        let mut stored = Ok(());
        match record {
            Record::Event(event) => stored = self.event(at, event, out),
            Record::Log(log) => stored = log.with_event(|event| self.rare_event(at, event, out)),
            Record::Sample(sample) => stored = self.gatherer.sample(at, sample),
            Record::SamplingEnd(time, thread) => {
                stored = self.gatherer.end_sampling(at, time, thread)
            }
            Record::Switch(switch) => {
                let threads = [switch.outgoing, switch.incoming];
                if self.schedules(at, switch.time, switch.cpu, threads, out) {
                    out.piece.scheduler.switch(switch);
                }
            }
            Record::Wakeup(wakeup) => {
                let waker = Scheduled { tid: wakeup.waker.unwrap_or_default(), ..<_>::default() };
                if self.schedules(at, wakeup.time, wakeup.cpu, [wakeup.woken, waker], out) {
                    out.piece.scheduler.wakeup(wakeup);
                }
            }
            Record::Blob(blob) => stored = self.blob(at, blob, out),
            Record::ProcessName(pid, name) => out.piece.names.name_process(pid, name.as_str()),
            Record::ThreadName(pid, tid, name) => {
                out.piece.names.name_thread(pid, tid, name.as_str())
            }
            Record::Module(module) => module_facts(at, &mut out.piece).module(module),
            Record::Mapping(mapping) => module_facts(at, &mut out.piece).mapping(mapping),
            Record::Branches(_) => out.losses.add(Loss::BranchesDropped, at),
            Record::Object(_) => out.losses.add(Loss::ObjectDropped, at),
            Record::Provider(provider) => self.provider = provider.id,
            Record::Overflow(_) => {}
        }
        if let Err(error) = stored {
            out.fail(error);
        }
    }

    fn samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &mut Outbox<'_, Findings>,
    ) {
        let stored = self.gatherer.listed_samples(at, thread, samples, out);
        stored.unwrap_or_else(|error| out.fail(error));
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Findings>) {
        let args = &[encode(&mut self.annotator, event.args, out)];
        let stored = self.gatherer.end_early(at, Event { args, ..event });
        stored.unwrap_or_else(|error| out.fail(error));
    }

    fn seal(&mut self, out: &Outbox<'_, Findings>) -> Result<()> {
        self.gatherer.share_stacks(out)
    }

    fn between_chunks(&mut self) -> Result<()> {
        // The next chunk names its provider, unless it is of an input that has none.
        self.provider = ProviderId::default();
        self.flows.between_chunks()?;
        self.gatherer.between_chunks()
    }

    fn finish(&mut self) -> Result<()> {
        self.flows.finish()?;
        self.gatherer.finish()
    }
}

impl<'s, 'a> Records<'s, 'a> {
    pub(super) fn new(
        gatherer: Gatherer<'s, 'a, Encoded>,
        annotator: Annotator<'s>,
        flows: FlowEvents<'s, 'a>,
    ) -> Self {
        let (provider, series, scheduled) = Default::default();
        Self { gatherer, annotator, flows, provider, series, scheduled }
    }

    #[inline(always)]
    fn event(
        &mut self,
        at: Offset,
        event: Event<'_>,
        out: &mut Outbox<'_, Findings>,
    ) -> Result<()> {
        let (encoded, mut args) =
            (&mut [Arg { name: Text::EMPTY, value: Value::Null }], event.args);
        match event.kind {
            EventKind::Flow(phase, id) => {
                out.losses.add(Loss::FlowLabelDropped, at);
                return self.flows.push(at, event, (phase, id), self.gatherer.label(event));
            }
            EventKind::Counter(id) => self.wait_if_new_series(event, id, out),
            _ if args.is_empty() => {}
            _ => {
                encoded[0] = encode(&mut self.annotator, args, out);
                args = encoded;
            }
        }
        self.gatherer.event(at, Event { args, ..event }, &mut out.losses)
    }

    /// Keeps a copy of the inlined code out of the places that seldom need it.
    #[inline(never)]
    fn rare_event(
        &mut self,
        at: Offset,
        event: Event<'_>,
        out: &mut Outbox<'_, Findings>,
    ) -> Result<()> {
        self.event(at, event, out)
    }

    /// Series come out of the sort in the order in which the engine met them. This makes that the
    /// file's order.
    #[inline(never)]
    fn wait_if_new_series(&mut self, event: Event<'_>, id: u64, out: &Outbox<'_, Findings>) {
        if self.series.len() > MOST_SERIES {
            self.series.clear();
        }
        let counter = Fingerprint::of(&(event.thread.pid, id, event.label_key()));
        for arg in event.args.iter().filter(|arg| arg.value.plottable().is_some()) {
            if self.series.insert(counter.and(arg.name.fingerprint())) {
                out.wait_for_turn();
            }
        }
    }

    /// Notes what a scheduler record says of times and threads, and returns whether to keep it.
    #[inline(always)]
    fn schedules(
        &mut self,
        at: Offset,
        time: Nanos,
        cpu: Cpu,
        threads: [Scheduled; 2],
        out: &mut Outbox<'_, Findings>,
    ) -> bool {
        if cpu.0 >= MOST_CPUS {
            out.losses.add(Loss::CpuOutOfRange, at);
            return false;
        }
        self.gatherer.cover(time, time);
        for Scheduled { pid, tid, idle, .. } in threads {
            if (pid.is_some() | (tid.0 >= FIRST_STAND_IN)) & !idle {
                let key = Thread { pid: pid.unwrap_or(Pid(u64::MAX)), tid };
                self.scheduled.get(key, |_| _ = out.piece.scheduled.insert((tid, pid)));
            }
        }
        true
    }

    #[inline(never)]
    fn blob(&mut self, at: Offset, blob: Blob<'_>, out: &mut Outbox<'_, Findings>) -> Result<()> {
        if blob.kind == BlobKind::Perfetto {
            out.piece.fragments.add(at, self.provider, blob);
            return Ok(());
        }
        let mut stored = Ok(());
        let is_whole = with_blob_event(blob, |event| stored = self.rare_event(at, event, out));
        out.losses.add_many(Loss::BlobDropped, (!is_whole).into(), at);
        stored
    }
}

/// All of `args` as one argument, for [`Encoded`].
#[inline(always)]
fn encode<'e>(
    annotator: &'e mut Annotator<'_>,
    args: &[Arg<'_>],
    out: &mut Outbox<'_, Findings>,
) -> Arg<'e> {
    let mut texts = mem::take(&mut out.piece.texts);
    let encoded = annotator.encode(args, &mut texts, &|| out.wait_for_turn());
    out.piece.texts = texts;
    Arg { name: Text::EMPTY, value: Value::Bytes(encoded) }
}

#[cold]
fn module_facts(at: Offset, findings: &mut Findings) -> &mut Facts {
    findings.unless_sampled.get_or_insert_default().add(Loss::ModuleDropped, at);
    &mut findings.facts
}
