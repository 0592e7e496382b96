//! The second pass, in a worker: it hands the engine's gatherer only what an overview may need.

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{
    Arg, Event, EventKind, ListedSample, Loss, Losses, Nanos, Offset, Phase, Pid, Record, Scope,
    Thread, Tid,
};

use super::anchors::{Anchors, Finder};
use super::appetite::Stacks;
use super::cue::Form;
use super::quotas::Quotas;
use super::rank::Rank;
use super::scheduling::Recorder;
use super::shares::{Kind, PerKind};
use crate::pack::record::put_args;
use crate::pipeline::Outbox;
use crate::stacks::{Facts, Gatherer, Verbatim};
use crate::{Buffer, Collector, Result, ThreadCache};

/// What an event's mark does not tell. Its packed arguments follow.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub(super) form: Form,
    /// The id of a span or flow, or where a slice's event stands in the input.
    pub(super) id: u64,
    /// A span's thread, or else the event's rank. Slices have none.
    pub(super) other: u64,
}

impl Note {
    fn put(self, buffer: &mut Buffer) {
        buffer.put([self.form.number() as u8]);
        buffer.put(self.id.to_le_bytes());
        if self.form.kind() != Kind::Slices {
            buffer.put(self.other.to_le_bytes());
        }
    }

    /// The note, if there is one, and the arguments.
    pub(super) fn take(mut bytes: &[u8]) -> (Option<Self>, &[u8]) {
        let note = bytes.split_off_first().map(|&form| {
            let form = Form::from(form.into());
            let words = bytes.split_off(..if form.kind() == Kind::Slices { 8 } else { 16 });
            let words = words.unwrap_or_default().as_chunks().0;
            let word = |index: usize| words.get(index).copied().map_or(0, u64::from_le_bytes);
            Self { form, id: word(0), other: word(1) }
        });
        (note, bytes)
    }
}

/// What the workers found, in all.
#[derive(Default)]
pub(super) struct Sifted {
    /// What never reached the gatherer.
    pub(super) passed_over: PerKind<u64>,
    /// A thread that gave each process's counters.
    pub(super) counting: HashMap<Pid, Tid>,
}

impl Sifted {
    fn note_counter(&mut self, Thread { pid, tid }: Thread) {
        self.counting.entry(pid).and_modify(|known| *known = tid.min(*known)).or_insert(tid);
    }
}

pub(super) struct Sifter<'s, 'r, 'a> {
    quotas: &'s Quotas,
    anchors: &'s Anchors,
    finders: ThreadCache<Finder<'s>>,
    gatherer: Gatherer<'s, 'r, Verbatim>,
    recorder: Recorder<'s, 'a>,
    shared: &'s Mutex<Sifted>,
    own: Sifted,
    notary: Notary,
}

impl Collector for Sifter<'_, '_, '_> {
    type Piece = Facts;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        let holds_events = self.quotas.appetite.events;
        let recorded = match record {
            Record::Event(
                event @ Event {
                    kind: EventKind::Begin | EventKind::End | EventKind::Complete(_),
                    ..
                },
            ) => return self.slice(at, event, out),
            Record::Switch(switch) if holds_events => self.recorder.switch(at, switch),
            Record::Wakeup(wakeup) if holds_events => self.recorder.wakeup(at, wakeup),
            _ => return self.other(at, record, out),
        };
        recorded.unwrap_or_else(|error| out.fail(error));
    }

    fn samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &mut Outbox<'_, Facts>,
    ) {
        self.gatherer.samples(at, thread, samples, out);
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Facts>) {
        let note = Note { form: Form::End, id: at.0, other: 0 };
        let args = &[self.notary.pack(at, note, event.args, &mut out.losses)];
        self.gatherer.early_end(at, Event { args, ..event }, out);
    }

    fn seal(&mut self, out: &Outbox<'_, Facts>) -> Result<()> {
        self.gatherer.seal(out)
    }

    fn between_chunks(&mut self) -> Result<()> {
        self.recorder.rows.flush_if_nearly_full()?;
        self.gatherer.between_chunks()
    }

    fn finish(&mut self) -> Result<()> {
        self.recorder.rows.flush()?;
        self.gatherer.finish()?;
        let mut shared = self.shared.lock();
        shared.passed_over.add(&self.own.passed_over);
        self.own.counting.drain().for_each(|(pid, tid)| shared.note_counter(Thread { pid, tid }));
        Ok(())
    }
}

/// Packs an event's note and arguments.
struct Notary {
    bytes: Buffer,
    most_bytes: usize,
}

impl Notary {
    #[inline(never)]
    fn pack(&mut self, at: Offset, note: Note, args: &[Arg<'_>], losses: &mut Losses) -> Arg<'_> {
        self.bytes.truncate(0);
        note.put(&mut self.bytes);
        let bare = self.bytes.end();
        put_args(&mut self.bytes, args);
        // Otherwise one event could keep out all that rank below it.
        if self.bytes.end() > self.most_bytes {
            losses.add(Loss::ArgumentsOmitted, at);
            self.bytes.truncate(bare);
        }
        Verbatim::arg(&self.bytes)
    }
}

impl<'s, 'r, 'a> Sifter<'s, 'r, 'a> {
    pub(super) fn new(
        (quotas, anchors, shared): (&'s Quotas, &'s Anchors, &'s Mutex<Sifted>),
        gatherer: Gatherer<'s, 'r, Verbatim>,
        recorder: Recorder<'s, 'a>,
    ) -> Self {
        let (finders, own) = Default::default();
        let notary = Notary { bytes: Buffer::default(), most_bytes: quotas.most_args };
        Self { quotas, anchors, finders, gatherer, recorder, shared, own, notary }
    }

    #[inline(always)]
    fn slice(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Facts>) {
        let Event { kind, time, thread, .. } = event;
        let Quotas { appetite, floors, ends_may_tie, .. } = self.quotas;
        let has_note =
            (appetite.events & !event.args.is_empty()) | (*ends_may_tie & (kind == EventKind::End));
        let mut form = has_note.then_some(Form::Begin);
        if let (true, EventKind::Complete(end)) = (appetite.events, kind) {
            let finder = self.finders.get(thread, |thread| self.anchors.finder(thread));
            let is_wanted = finder.note_start(time)
                || Rank::of_slice(thread, time, end) >= floors[Kind::Slices]
                || finder.pull(time, end.max(time)) > Rank::LOWEST;
            if !is_wanted && appetite.slices == Stacks::Absent {
                out.losses.add_many(Loss::NegativeDuration, (end < time).into(), at);
                return self.pass_over(Kind::Slices, thread, time, end.max(time));
            }
            form = is_wanted.then_some(Form::Complete);
        } else if self.anchors.any_lead() && kind == EventKind::Begin {
            self.finders.get(thread, |thread| self.anchors.finder(thread)).note_start(time);
        }
        let note = |form| Note { form, id: at.0, other: 0 };
        let note = form.map(|form| self.notary.pack(at, note(form), event.args, &mut out.losses));
        let event = Event { args: note.as_slice(), ..event };
        self.gatherer.event(at, event, &mut out.losses).unwrap_or_else(|error| out.fail(error));
    }

    /// Slices that lack a begin or an end reach as far as their thread's events, kept or not.
    #[inline(always)]
    fn pass_over(&mut self, kind: Kind, thread: Thread, start: Nanos, end: Nanos) {
        self.own.passed_over[kind] += 1;
        self.gatherer.note(thread, start);
        self.gatherer.note(thread, end);
    }

    #[inline(never)]
    fn other(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        let holds_events = self.quotas.appetite.events;
        let (place, loss) = match record {
            Record::Event(event) if holds_events => return self.event(at, event, None, out),
            Record::Log(log) if holds_events => {
                return log.with_event(|event| self.event(at, event, Some(Form::Log), out));
            }
            Record::Event(event) => (Some((event.time, event.thread)), Loss::EventDropped),
            Record::Log(log) => (Some((log.time, log.thread)), Loss::EventDropped),
            Record::Switch(_) | Record::Wakeup(_) => (None, Loss::EventDropped),
            Record::Blob(blob) => (blob.origin, Loss::DataOmitted),
            Record::Branches(_) | Record::Object(_) => (None, Loss::DataOmitted),
            _ => return self.gather(at, record, out),
        };
        out.losses.add(loss, at);
        if let Some((time, thread)) = place {
            self.gatherer.note(thread, time);
        }
    }

    fn event(
        &mut self,
        at: Offset,
        event: Event<'_>,
        form: Option<Form>,
        out: &mut Outbox<'_, Facts>,
    ) {
        let Event { time, thread, .. } = event;
        let (own_form, id, rank) = match event.kind {
            EventKind::Instant(scope) => (Form::Instant(scope), 0, Rank::of_record(at, thread)),
            EventKind::Async(phase, id) => (Form::Async(phase), id, Rank::of_record(at, thread)),
            EventKind::Flow(phase, id) => (Form::Flow(phase), id, Rank::of_flow(id)),
            _ => {
                self.own.note_counter(thread);
                return self.gather(at, Record::Event(event), out);
            }
        };
        let form = form.unwrap_or(own_form);
        let (kind, other) = match form {
            Form::Async(phase) if phase != Phase::Step => (event.kind, thread.tid.0),
            _ if rank < self.quotas.floors[form.kind()] => {
                return self.pass_over(form.kind(), thread, time, time);
            }
            _ => (EventKind::Instant(Scope::Thread), rank.0),
        };
        let args = &[self.notary.pack(at, Note { form, id, other }, event.args, &mut out.losses)];
        let event = Event { kind, args, ..event };
        self.gatherer.event(at, event, &mut out.losses).unwrap_or_else(|error| out.fail(error));
    }

    #[inline(never)]
    fn gather(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        self.gatherer.record(at, record, out);
    }
}
