//! Counts records, in a worker.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::{Collector, Names, Result};
use tracemill_model::{
    Event, EventKind, Fingerprint, Nanos, Offset, Phase, ProviderId, Record, Scheduled, Thread, Tid,
};

use super::{CategoryInfo, Counts};

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: Nanos,
    pub(super) end: Nanos,
    pub(super) events: u64,
}

impl Default for Span {
    fn default() -> Self {
        Self { start: Nanos::MAX, end: Nanos::MIN, events: 0 }
    }
}

impl Span {
    #[inline(always)]
    pub(super) fn add(&mut self, other: &Self) {
        *self = Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            events: self.events + other.events,
        };
    }

    pub(super) fn ends(self) -> Option<(Nanos, Nanos)> {
        (self.events > 0).then_some((self.start, self.end))
    }
}

/// What adds up in any order.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) counts: Counts,
    pub(super) spans: HashMap<Option<ProviderId>, Span>,
    pub(super) overflowed: HashSet<ProviderId>,
    pub(super) threads: HashMap<Thread, u64>,
    /// Threads that the scheduler names without their process.
    pub(super) scheduled: HashSet<Tid>,
    pub(super) categories: HashMap<Fingerprint, CategoryInfo>,
}

/// What depends on file order.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) names: Names,
    pub(super) providers: BTreeMap<ProviderId, String>,
}

impl Piece for Facts {
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}

pub(super) struct Tallier<'a> {
    total: &'a Mutex<Tally>,
    tally: Tally,
    provider: Option<ProviderId>,
    /// Of the current provider, since it was last announced.
    span: Span,
}

impl<'a> Tallier<'a> {
    pub(super) fn new(total: &'a Mutex<Tally>) -> Self {
        Self { total, tally: Tally::default(), provider: None, span: Span::default() }
    }

    #[inline(always)]
    fn at(&mut self, time: Nanos) {
        self.span.add(&Span { start: time, end: time, events: 1 });
    }

    #[inline(always)]
    fn on(&mut self, time: Nanos, thread: Thread) {
        self.at(time);
        *self.tally.threads.entry(thread).or_default() += 1;
    }

    #[inline(always)]
    fn scheduled(&mut self, thread: Scheduled) {
        match thread.pid {
            _ if thread.idle => {}
            Some(pid) => {
                self.tally.threads.entry(Thread { pid, tid: thread.tid }).or_default();
            }
            None => drop(self.tally.scheduled.insert(thread.tid)),
        }
    }

    #[inline(always)]
    fn event(&mut self, event: Event<'_>) {
        self.on(event.time, event.thread);
        let category = self.tally.categories.entry(event.category.fingerprint());
        category
            .or_insert_with(|| CategoryInfo { name: event.category.as_str().into(), events: 0 })
            .events += 1;
        let counts = &mut self.tally.counts;
        match event.kind {
            EventKind::Begin | EventKind::End => {
                counts.slices += u64::from(event.kind == EventKind::Begin)
            }
            EventKind::Complete(end) => {
                counts.slices += 1;
                self.span.end = self.span.end.max(end);
            }
            EventKind::Instant(_) => counts.instants += 1,
            EventKind::Counter(_) => counts.counters += 1,
            EventKind::Async(phase, _) => counts.async_spans += u64::from(phase == Phase::Begin),
            EventKind::Flow(..) => counts.flow_events += 1,
        }
    }

    fn switch_provider(&mut self, next: Option<ProviderId>) {
        self.tally.spans.entry(self.provider).or_default().add(&std::mem::take(&mut self.span));
        self.provider = next;
    }
}

impl Collector for Tallier<'_> {
    type Piece = Facts;
    const WANTS_ARGS: bool = false;

    #[inline(always)]
    fn record(&mut self, _: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        let counts = &mut self.tally.counts;
        match record {
            Record::Event(event) => self.event(event),
            Record::Log(log) => {
                counts.logs += 1;
                self.on(log.time, log.thread);
            }
            Record::Sample(sample) => {
                counts.samples += 1;
                self.on(sample.time, sample.thread);
            }
            Record::Switch(switch) => {
                counts.switches += 1;
                self.at(switch.time);
                self.scheduled(switch.outgoing);
                self.scheduled(switch.incoming);
            }
            Record::Wakeup(wakeup) => {
                counts.wakeups += 1;
                self.at(wakeup.time);
                self.scheduled(wakeup.woken);
            }
            Record::Blob(blob) => {
                counts.blobs += 1;
                if let Some((time, thread)) = blob.origin {
                    self.on(time, thread);
                }
            }
            Record::Branches(branches) => {
                counts.blobs += 1;
                self.at(branches.time);
            }
            Record::Module(_) => counts.modules += 1,
            Record::Mapping(_) | Record::SamplingEnd(..) => {}
            Record::Object(_) => counts.objects += 1,
            Record::ProcessName(pid, name) => out.piece.names.name_process(pid, name.as_str()),
            Record::ThreadName(pid, tid, name) => {
                out.piece.names.name_thread(pid, tid, name.as_str())
            }
            Record::Provider(provider) | Record::Overflow(provider) => {
                provider.name.clone_into(out.piece.providers.entry(provider.id).or_default());
                match record {
                    Record::Provider(_) => self.switch_provider(Some(provider.id)),
                    _ => drop(self.tally.overflowed.insert(provider.id)),
                }
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.switch_provider(None);
        let Tally { counts, spans, overflowed, threads, scheduled, categories } =
            std::mem::take(&mut self.tally);
        let mut total = self.total.lock();
        total.counts.add(&counts);
        total.overflowed.extend(overflowed);
        total.scheduled.extend(scheduled);
        for (provider, span) in spans {
            total.spans.entry(provider).or_default().add(&span);
        }
        for (thread, events) in threads {
            *total.threads.entry(thread).or_default() += events;
        }
        for (key, CategoryInfo { name, events }) in categories {
            total.categories.entry(key).or_insert(CategoryInfo { name, events: 0 }).events +=
                events;
        }
        Ok(())
    }
}
