//! The workers' half: each record becomes bytes on a page, or waits for the end of the input.

use std::collections::BTreeSet;

use tracemill_engine::pipeline::Outbox;
use tracemill_engine::stacks::{Gatherer, StacksOnly};
use tracemill_engine::{Collector, Result};
use tracemill_fxt::{MOST_STRING_BYTES, ObjectType, ThreadRef};
use tracemill_model::{
    Event, EventKind, Log, Loss, Mapping, Module, Nanos, Object, Offset, Phase, Pid, Provider,
    ProviderId, Record, Sample, Stack, Thread, Weight,
};

use super::blobs;
use super::deferred::{About, Deferrer, Role};
use super::document::{Desk, Page};
use super::scheduling::Scheduling;
use super::scribe::{Scribe, ticks};

/// For the lengths that have one byte: of a provider's or module's name, a build id or a backtrace.
const MOST_SHORT: usize = u8::MAX as usize;
/// A mapping's flags, which the model does not keep.
const READ_AND_EXECUTE: u8 = 5;
pub(super) const BUFFER_FILLED: u8 = 0;

/// What the records that wait need to be written.
#[derive(Default)]
pub(super) struct Findings {
    /// Their earliest time, or zero if that is earlier.
    pub(super) earliest: Nanos,
    pub(super) has_samples: bool,
    pub(super) has_overflow: bool,
    /// Threads whose process only the scheduler may have given.
    pub(super) scheduled: BTreeSet<Thread>,
}

impl Findings {
    pub(super) fn absorb(&mut self, other: &mut Self) {
        self.earliest = self.earliest.min(other.earliest);
        self.has_samples |= other.has_samples;
        self.has_overflow |= other.has_overflow;
        self.scheduled.extend(&other.scheduled);
    }
}

pub(super) struct Records<'s, 'a> {
    scribe: Scribe<'s>,
    scheduling: Scheduling,
    provider: Option<ProviderId>,
    /// There unless records keep their order.
    deferrer: Option<Deferrer<'s, 'a>>,
    gatherer: Gatherer<'s, 'a, StacksOnly<true>>,
}

impl Collector for Records<'_, '_> {
    type Piece = Page;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Page>) {
        out.piece.provider = self.provider;
        let is_usual = |time: Nanos| time >= Nanos(0) && self.deferrer.is_none();
        match record {
            Record::Event(event) if is_usual(earliest(event)) && !is_counter(event) => {
                self.scribe.event(at, event, out)
            }
            Record::Event(event) => self.event(at, event, Role::of(event.kind), out),
            Record::Switch(switch) if is_usual(switch.time) => {
                self.scheduling.switch(at, switch, &mut self.scribe, out)
            }
            Record::Wakeup(wakeup) if is_usual(wakeup.time) => {
                self.scheduling.wakeup(at, wakeup, &mut self.scribe, out)
            }
            Record::Sample(sample) => self.sample(at, sample, out),
            _ => self.other(at, record, out),
        }
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Page>) {
        out.piece.provider = self.provider;
        self.event(at, event, Role::EarlyEnd, out);
    }

    fn seal(&mut self, out: &Outbox<'_, Page>) -> Result<()> {
        self.gatherer.share_stacks(out)
    }

    fn between_chunks(&mut self) -> Result<()> {
        // Each chunk repeats its provider, if it has one.
        self.provider = None;
        self.scribe.select(None);
        self.deferrer.as_mut().map_or(Ok(()), |rows| rows.sorter.flush_if_nearly_full())?;
        self.gatherer.between_chunks()
    }

    fn finish(&mut self) -> Result<()> {
        self.deferrer.as_mut().map_or(Ok(()), |rows| rows.sorter.flush())?;
        self.gatherer.finish()
    }
}

impl<'s, 'a> Records<'s, 'a> {
    pub(super) fn new(
        scribe: Scribe<'s>,
        deferrer: Option<Deferrer<'s, 'a>>,
        gatherer: Gatherer<'s, 'a, StacksOnly<true>>,
    ) -> Self {
        Self { scribe, scheduling: Scheduling::new(), provider: None, deferrer, gatherer }
    }

    /// Encodes a record that has a time, and takes it off the page again if it is to be sorted.
    #[inline(always)]
    fn timed(
        &mut self,
        (at, time): (Offset, Nanos),
        (role, thread): (Role, Thread),
        out: &mut Outbox<'_, Page>,
        encode: impl FnOnce(&mut Self, &mut Outbox<'_, Page>),
    ) {
        let start = out.piece.records.len();
        encode(self, out);
        let Page { records, findings, .. } = &mut out.piece;
        if let Some(deferrer) = &mut self.deferrer {
            findings.earliest = findings.earliest.min(time);
            let about = About { role, time, thread, provider: self.provider, at };
            let stored = deferrer.push(about, &records.as_bytes()[start..]);
            records.truncate(start);
            stored.unwrap_or_else(|error| out.fail(error));
        } else if time < Nanos(0) {
            records.move_times(start, |time| ticks(Nanos(time.cast_signed().max(0))));
            out.losses.add(Loss::TimeBeforeOrigin, at);
        }
    }

    #[inline(never)]
    fn event(&mut self, at: Offset, mut event: Event<'_>, role: Role, out: &mut Outbox<'_, Page>) {
        match event.kind {
            // Perfetto would drop it.
            EventKind::Complete(end) if end < event.time => {
                out.losses.add(Loss::NegativeDuration, at);
                event.kind = EventKind::Complete(event.time);
            }
            EventKind::Counter(_) => {
                let others = event.args.iter().filter(|arg| arg.value.plottable().is_none());
                out.losses.add_many(Loss::CounterNotNumeric, others.count() as u64, at);
            }
            EventKind::Flow(Phase::EndAtNext, _) => out.losses.add(Loss::FlowMoved, at),
            _ => {}
        }
        self.timed((at, event.time), (role, event.thread), out, |this, out| {
            this.scribe.event(at, event, out)
        });
    }

    #[inline(never)]
    fn sample(&mut self, at: Offset, sample: Sample<'_>, out: &mut Outbox<'_, Page>) {
        let Sample { time, thread, stack, weight } = sample;
        if let (Stack::Addresses(frames), Weight::Fixed(1)) = (stack, weight)
            && frames.len() <= MOST_SHORT
        {
            return self.timed((at, time), (Role::Other, thread), out, |this, out| {
                let thread = this.scribe.thread(thread, out);
                out.piece.records.backtrace(ticks(time), thread, frames);
            });
        }
        let findings = &mut out.piece.findings;
        (findings.earliest, findings.has_samples) = (findings.earliest.min(time), true);
        self.gatherer.sample(at, sample).unwrap_or_else(|error| out.fail(error));
    }

    #[inline(never)]
    fn other(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Page>) {
        let unplaced = (Role::Other, Thread::default());
        match record {
            Record::Event(event) => self.event(at, event, Role::of(event.kind), out),
            Record::Sample(sample) => self.sample(at, sample, out),
            Record::SamplingEnd(time, thread) => {
                self.gatherer.end_sampling(at, time, thread).unwrap_or_else(|error| out.fail(error))
            }
            Record::Switch(switch) => self.timed((at, switch.time), unplaced, out, |this, out| {
                this.scheduling.switch(at, switch, &mut this.scribe, out)
            }),
            Record::Wakeup(wakeup) => self.timed((at, wakeup.time), unplaced, out, |this, out| {
                this.scheduling.wakeup(at, wakeup, &mut this.scribe, out)
            }),
            Record::Log(Log { time, thread, message }) => {
                let message = out.shortened(message.as_str(), MOST_STRING_BYTES, at);
                self.timed((at, time), (Role::Other, thread), out, |this, out| {
                    let thread = this.scribe.thread(thread, out);
                    out.piece.records.log(ticks(time), thread, message);
                });
            }
            Record::ProcessName(pid, name) => out.piece.names.name_process(pid, name.as_str()),
            Record::ThreadName(pid, tid, name) => {
                out.piece.names.name_thread(pid, tid, name.as_str())
            }
            Record::Module(record) => module(at, record, out),
            Record::Mapping(record) => mapping(at, record, out),
            Record::Blob(blob) => blobs::blob(at, blob, &mut self.scribe, out),
            Record::Branches(branches) => blobs::branches(at, branches, out),
            Record::Object(object) => self.object(at, object, out),
            Record::Provider(provider) => self.select(at, provider, out),
            Record::Overflow(provider) => {
                out.piece.records.provider_event(provider.id.0, BUFFER_FILLED);
                out.piece.findings.has_overflow = true;
            }
        }
    }

    fn object(&mut self, at: Offset, object: Object<'_>, out: &mut Outbox<'_, Page>) {
        self.scribe.open(at, out);
        let (name, records) = (self.scribe.name(object.name, out), &mut out.piece.records);
        match object.pid {
            Some(pid) => records.userspace_object(object.id, process(pid), name),
            None => records.kernel_object(ObjectType::NONE, object.id, name),
        };
        self.scribe.args(object.args, out);
        self.scribe.close(out);
    }

    fn select(&mut self, at: Offset, provider: Provider<'_>, out: &mut Outbox<'_, Page>) {
        self.provider = Some(provider.id);
        self.scribe.select(self.provider);
        let name = out.shortened(provider.name, MOST_SHORT, at);
        out.piece.announce(provider.id, name);
    }
}

fn module(at: Offset, module: Module<'_>, out: &mut Outbox<'_, Page>) {
    out.piece.facts.module(module);
    let name = out.shortened(module.name.as_str(), MOST_SHORT, at);
    match u16::try_from(module.id) {
        Ok(id) if module.build_id.len() <= MOST_SHORT => {
            out.piece.records.module(0, process(module.pid), id, name, module.build_id);
        }
        _ => out.losses.add(Loss::ModuleDropped, at),
    }
}

fn mapping(at: Offset, mapping: Mapping, out: &mut Outbox<'_, Page>) {
    out.piece.facts.mapping(mapping);
    let Mapping { pid, module, start, len, module_address } = mapping;
    let Ok(id) = u16::try_from(module) else { return out.losses.add(Loss::ModuleDropped, at) };
    let addresses = start..start.wrapping_add(len);
    out.piece.records.mapping(0, process(pid), id, READ_AND_EXECUTE, addresses, module_address);
}

fn process(pid: Pid) -> ThreadRef {
    ThreadRef::Inline { pid: pid.0, tid: 0 }
}

#[inline(always)]
fn earliest(event: Event<'_>) -> Nanos {
    match event.kind {
        EventKind::Complete(end) => event.time.min(end),
        _ => event.time,
    }
}

#[inline(always)]
fn is_counter(event: Event<'_>) -> bool {
    matches!(event.kind, EventKind::Counter(_))
}
