//! The rows of `traceEvents` that stay in file order.

use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::stacks::Facts;
use tracemill_engine::{Buffer, Collector, Names, Result, Room, ThreadCache};
use tracemill_model::{
    Blob, Event, EventKind, Log, Loss, Nanos, Offset, Record, Sample, Scheduled, Scope, Thread,
    Value,
};

use super::flow_events::FlowEvents;
use super::ids::{FIRST_STAND_IN, WideIds};
use super::origin::{Origin, Timeline};
use super::profiles::Sampler;
use super::slice_ends::{RowPlace, SliceEnds, ThreadIndex};
use super::snippets::SnippetId;
use crate::blob::with_blob_event;
use crate::json::{BigInts, Clock, Numbers};
use crate::trace_event::scheduler::Packed;
use crate::trace_event::{
    ThreadText, begin_or_end, put_args, put_counter, put_instant, put_label, row_room,
};

#[derive(Default)]
pub(super) struct Rows {
    pub(super) text: Buffer,
    pub(super) ends: SliceEnds,
    pub(super) scheduler: Packed,
    pub(super) last_scheduled: Nanos,
    pub(super) names: Names,
    pub(super) facts: Facts,
}

impl Piece for Rows {
    #[inline(always)]
    fn size(&self) -> usize {
        self.text.end()
    }

    fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.scheduler.clear();
        self.names = Names::default();
        self.facts.clear();
    }
}

pub(super) struct Events<'s, 'a> {
    timeline: Timeline<'s>,
    ids: &'s WideIds,
    flows: FlowEvents<'s, 'a>,
    sampler: Sampler<'s, 'a>,
    clock: Clock,
    threads: ThreadCache<(ThreadText, ThreadIndex, SnippetId)>,
    /// Wide thread ids in scheduler records that are known to have a stand-in.
    scheduled: ThreadCache<()>,
}

impl Collector for Events<'_, '_> {
    type Piece = Rows;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Rows>) {
        match record {
            Record::Event(event) => self.event(at, event, out),
            Record::Switch(mut switch) => {
                switch.time = self.scheduler_time(at, switch.time, out);
                self.reserve_ids(switch.outgoing, out);
                self.reserve_ids(switch.incoming, out);
                out.piece.scheduler.switch(switch);
            }
            Record::Wakeup(mut wakeup) => {
                wakeup.time = self.scheduler_time(at, wakeup.time, out);
                self.reserve_ids(wakeup.woken, out);
                self.reserve_ids(
                    Scheduled { tid: wakeup.waker.unwrap_or_default(), ..Scheduled::default() },
                    out,
                );
                out.piece.scheduler.wakeup(wakeup);
            }
            Record::Log(log) => self.log(at, log, out),
            Record::Blob(blob) => self.blob(at, blob, out),
            Record::ProcessName(pid, name) => out.piece.names.name_process(pid, name.as_str()),
            Record::ThreadName(pid, tid, name) => {
                out.piece.names.name_thread(pid, tid, name.as_str())
            }
            Record::Sample(sample) => self.sample(at, sample, out),
            Record::SamplingEnd(time, thread) => self.sampler.end(at, time, thread, out),
            Record::Module(module) => self.sampler.module(at, module, &mut out.piece.facts),
            Record::Mapping(mapping) => self.sampler.mapping(at, mapping, &mut out.piece.facts),
            Record::Branches(_) => out.losses.add(Loss::BranchesDropped, at),
            Record::Object(_) => out.losses.add(Loss::ObjectDropped, at),
            Record::Provider(provider) => out.piece.ends.switch_to(provider.id),
            Record::Overflow(_) => {}
        }
    }

    fn seal(&mut self, out: &Outbox<'_, Rows>) -> Result<()> {
        self.sampler.seal(out)
    }

    fn between_chunks(&mut self) -> Result<()> {
        self.sampler.between_chunks()
    }

    fn finish(&mut self) -> Result<()> {
        self.sampler.finish()?;
        self.flows.finish()
    }
}

impl<'s, 'a> Events<'s, 'a> {
    pub(super) fn new(
        origin: &'s Origin,
        ids: &'s WideIds,
        flows: FlowEvents<'s, 'a>,
        sampler: Sampler<'s, 'a>,
    ) -> Self {
        let (clock, threads, scheduled) = Default::default();
        Self { timeline: Timeline::new(origin), ids, flows, sampler, clock, threads, scheduled }
    }

    /// The time to write, and whether it had to be moved.
    #[inline(always)]
    fn shifted(&mut self, at: Offset, time: Nanos, out: &mut Outbox<'_, Rows>) -> (Nanos, bool) {
        if let Some(time) = self.timeline.exact(time) {
            return (time, false);
        }
        let (time, loss) = self.timeline.settle(time, || out.wait_for_turn());
        if let Some(loss) = loss {
            out.losses.add(loss, at);
        }
        (time, loss == Some(Loss::TimeBeforeOrigin))
    }

    #[inline(always)]
    fn scheduler_time(&mut self, at: Offset, time: Nanos, out: &mut Outbox<'_, Rows>) -> Nanos {
        let (time, _) = self.shifted(at, time, out);
        out.piece.last_scheduled = out.piece.last_scheduled.max(time);
        time
    }

    /// Gives wide ids their stand-ins now, in file order, since scheduler rows render in any order.
    #[inline(always)]
    fn reserve_ids(&mut self, scheduled: Scheduled, out: &Outbox<'_, Rows>) {
        let thread = Thread { pid: scheduled.pid.unwrap_or_default(), tid: scheduled.tid };
        if (thread.pid.0.max(thread.tid.0) >= FIRST_STAND_IN) & !scheduled.idle {
            self.scheduled.get(thread, |thread| {
                self.ids.thread_text(thread, || out.wait_for_turn());
            });
        }
    }

    #[inline(always)]
    fn event(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Rows>) {
        let (time, moved) = self.shifted(at, event.time, out);
        let (ids, turn) = (self.ids, &*out);
        let make = move |thread| {
            (
                ids.thread_text(thread, || turn.wait_for_turn()),
                ThreadIndex::default(),
                SnippetId::NONE,
            )
        };
        let (thread_text, thread, snippet) = self.threads.get(event.thread, make);
        let Rows { text, ends, .. } = &mut out.piece;
        let thread = ends.find(event.thread, thread);

        if let EventKind::Flow(phase, id) = event.kind {
            thread.flow(id, time, at);
            if let Err(error) =
                self.flows.push(at, Event { time, ..event }, (phase, id), (thread_text, snippet))
            {
                out.fail(error);
            }
            return;
        }

        let mut room = row_room(text, event.category, event.name);
        let start = room.end();
        put_label(&mut room, ",\n{\"cat\":\"", event.category, event.name);
        room.put(r#"","ts":"#);
        self.clock.put_micros(&mut room, time);
        thread_text.put(&mut room);
        if moved {
            room.put(r#","Ts":"#);
            room.put_micros(event.time);
        }
        room.put(r#","ph":""#);
        let phase = room.end();
        let length = put_phase(&mut room, event, moved.then_some(&self.timeline));
        if !event.args.is_empty() || matches!(event.kind, EventKind::Counter(_)) {
            let not_numeric = put_event_args(text, event);
            out.losses.add_many(Loss::CounterNotNumeric, not_numeric, at);
        }
        text.put("}");

        let row = RowPlace::new(start, phase, text.end());
        match event.kind {
            EventKind::Begin => thread.begin(event.label_key(), time, row, at),
            EventKind::End => {
                let is_needless = thread.end(event.label_key(), time, row, at);
                if is_needless {
                    text.truncate(start);
                }
            }
            EventKind::Instant(Scope::Thread) => thread.instant(time, row, at),
            EventKind::Complete(end) => {
                out.losses.add_many(Loss::NegativeDuration, (end < event.time).into(), at);
                thread.complete(length, time, row, at);
            }
            _ => {}
        }
    }

    /// Keeps a copy of the inlined code out of the places that seldom need it.
    #[inline(never)]
    fn instant(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Rows>) {
        self.event(at, Event { kind: EventKind::Instant(Scope::Thread), ..event }, out);
    }

    #[inline(never)]
    fn sample(&mut self, at: Offset, sample: Sample<'_>, out: &mut Outbox<'_, Rows>) {
        // This settles the origin. The sample keeps its own time, on which weights may depend.
        self.shifted(at, sample.time, out);
        self.sampler.sample(at, sample, out);
    }

    fn log(&mut self, at: Offset, log: Log<'_>, out: &mut Outbox<'_, Rows>) {
        log.with_event(|event| self.instant(at, event, out));
    }

    fn blob(&mut self, at: Offset, blob: Blob<'_>, out: &mut Outbox<'_, Rows>) {
        let is_whole = with_blob_event(blob, |event| self.instant(at, event, out));
        out.losses.add_many(Loss::BlobDropped, (!is_whole).into(), at);
    }
}

/// Writes the phase and what goes with it, and returns the length that a complete event is given.
/// One that was moved to the origin of a timeline keeps its end.
#[inline(always)]
fn put_phase(room: &mut Room<'_>, event: Event<'_>, moved: Option<&Timeline<'_>>) -> Nanos {
    if matches!(event.kind, EventKind::Begin | EventKind::End) {
        room.put([begin_or_end(event.kind), b'"']);
        return Nanos(0);
    }
    match event.kind {
        EventKind::Begin | EventKind::End => {}
        EventKind::Complete(end) => {
            let length = end.since(event.time);
            let mut given = length;
            room.put(r#"X","dur":"#);
            if length.0 < 0 || moved.is_some() {
                std::hint::cold_path();
                given = moved.map_or(Nanos(0), |timeline| timeline.reach(end));
                room.put_micros(given);
                room.put(r#","Dur":"#);
            }
            room.put_micros(length);
            return given;
        }
        EventKind::Instant(scope) => put_instant(room, scope),
        EventKind::Counter(id) => put_counter(room, id),
        EventKind::Async(phase, id) | EventKind::Flow(phase, id) => {
            room.put([b"bnee"[phase as usize]]);
            room.put(r#"","id":"0x"#);
            room.put_hex(id);
            room.put("\"");
        }
    }
    Nanos(0)
}

/// Returns how many of a counter's values are not finite numbers, which viewers choke on.
#[inline(always)]
fn put_event_args(text: &mut Buffer, event: Event<'_>) -> u64 {
    let counter = matches!(event.kind, EventKind::Counter(_));
    let plottable = |value: Value<'_>| value.plottable().is_some();
    let mut others = 0;
    put_args(
        text,
        r#","args":{"#,
        event.args,
        if counter { BigInts::Float } else { BigInts::Quoted },
        |value| {
            let wanted = !counter || plottable(value);
            others += u64::from(!wanted);
            wanted
        },
    );
    if others > 0 {
        std::hint::cold_path();
        put_args(text, r#","Args":{"#, event.args, BigInts::Quoted, |value| !plottable(value));
    }
    others
}
