//! The rows of `traceEvents` and `lastBranch`.

use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::{Buffer, Collector, Names, Room, ThreadCache};
use tracemill_model::{
    Blob, Branches, Event, EventKind, Log, Loss, Nanos, Offset, Phase, Record, Text, Thread, Value,
};

use crate::json::{BigInts, Clock, Numbers, Strings, put_base64};
use crate::trace_event::scheduler::Packed;
use crate::trace_event::{
    ThreadText, begin_or_end, put_args, put_counter, put_instant, put_label, put_thread, row_room,
};

/// A multiple of three, so that only the last piece of a blob is padded.
const BLOB_PIECE: usize = 3 << 16;

#[derive(Default)]
pub(super) struct Rows {
    pub(super) events: Buffer,
    pub(super) branches: Buffer,
    pub(super) scheduler: Packed,
    pub(super) names: Names,
}

impl Piece for Rows {
    /// The other parts are in proportion to the chunk or, for names, kept to the end anyway.
    #[inline(always)]
    fn size(&self) -> usize {
        self.events.end()
    }

    fn clear(&mut self) {
        self.events.clear();
        self.branches.clear();
        self.scheduler.clear();
        self.names = Names::default();
    }
}

#[derive(Default)]
pub(super) struct Events {
    clock: Clock,
    threads: ThreadCache<ThreadText>,
}

impl Collector for Events {
    type Piece = Rows;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Rows>) {
        match record {
            Record::Event(event) => self.event(at, event, out),
            Record::Switch(switch) => out.piece.scheduler.switch(switch),
            Record::Wakeup(wakeup) => {
                out.losses.add_many(Loss::WakerDropped, wakeup.waker.is_some().into(), at);
                out.piece.scheduler.wakeup(wakeup);
            }
            Record::Log(log) => self.log(log, &mut out.piece.events),
            Record::Blob(blob) => self.blob(at, blob, out),
            Record::Branches(branches) => put_branches(branches, &mut out.piece.branches),
            Record::ProcessName(pid, name) => out.piece.names.name_process(pid, name.as_str()),
            Record::ThreadName(None, ..) => out.losses.add(Loss::ThreadNameDropped, at),
            Record::ThreadName(pid, tid, name) => {
                out.piece.names.name_thread(pid, tid, name.as_str())
            }
            Record::Sample(_) => out.losses.add(Loss::SampleDropped, at),
            Record::Module(_) | Record::Mapping(_) => out.losses.add(Loss::ModuleDropped, at),
            Record::Object(_) => out.losses.add(Loss::ObjectDropped, at),
            Record::Provider(_) | Record::Overflow(_) | Record::SamplingEnd(..) => {}
        }
    }
}

/// The text of a row's time and thread.
struct Origin<'a> {
    clock: &'a mut Clock,
    time: Nanos,
    thread: &'a ThreadText,
}

impl Origin<'_> {
    /// Ends the string before it, and writes `ts`, `pid` and `tid`.
    #[inline(always)]
    fn put(self, room: &mut Room<'_>) {
        room.put(r#"","ts":"#);
        self.clock.put_micros(room, self.time);
        self.thread.put(room);
    }
}

impl Events {
    /// Called before the row is begun, so that the lookup overlaps with the rest.
    #[inline(always)]
    fn origin(&mut self, time: Nanos, thread: Thread) -> Origin<'_> {
        let thread = self.threads.get(thread, |thread| {
            let mut text = Buffer::default();
            put_thread(&mut text.room(64), thread);
            ThreadText::new(&text)
        });
        Origin { clock: &mut self.clock, time, thread }
    }

    #[inline(always)]
    fn event(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Rows>) {
        let origin = self.origin(event.time, event.thread);
        let mut room = row_room(&mut out.piece.events, event.category, event.name);
        put_label(&mut room, r#",{"cat":""#, event.category, event.name);
        origin.put(&mut room);
        put_phase(&mut room, event);
        if event.args.is_empty() {
            return room.put("}");
        }
        put_args(&mut out.piece.events, r#","args":{"#, event.args, BigInts::Bare, |value| {
            let null = matches!(value, Value::Null);
            out.losses.add_many(Loss::ArgumentDropped, null.into(), at);
            !null
        });
        out.piece.events.put("}");
    }

    fn log(&mut self, log: Log<'_>, rows: &mut Buffer) {
        let mut room = row_room(rows, Text::EMPTY, log.message);
        room.put(r#",{"cat":"log","name":"log","ph":"i"#);
        self.origin(log.time, log.thread).put(&mut room);
        room.put(r#","s":"g","args":{"message":""#);
        room.put_text(log.message);
        room.put(r#""}}"#);
    }

    fn blob(&mut self, at: Offset, blob: Blob<'_>, out: &mut Outbox<'_, Rows>) {
        let Some((time, thread)) = blob.origin.filter(|_| blob.category.as_str() == "fidl:blob")
        else {
            return out.losses.add(Loss::BlobDropped, at);
        };
        out.losses.add_many(Loss::ArgumentDropped, blob.args.len() as u64, at);
        let mut room = row_room(&mut out.piece.events, blob.category, blob.name);
        put_label(&mut room, r#",{"ph":"O","id":"","cat":""#, blob.category, blob.name);
        self.origin(time, thread).put(&mut room);
        room.put(r#","blob":""#);
        blob.payload.for_each_piece(BLOB_PIECE, |piece| {
            put_base64(&mut out.piece.events.room(2 * piece.len()), piece);
            out.send_if_full();
        });
        out.piece.events.put(r#""}"#);
    }
}

#[inline(always)]
fn put_phase(room: &mut Room<'_>, event: Event<'_>) {
    room.put(r#","ph":""#);
    if matches!(event.kind, EventKind::Begin | EventKind::End) {
        return room.put([begin_or_end(event.kind), b'"']);
    }
    match event.kind {
        EventKind::Begin | EventKind::End => {}
        EventKind::Complete(end) => {
            room.put(r#"X","dur":"#);
            room.put_micros(end.since(event.time));
        }
        EventKind::Instant(scope) => put_instant(room, scope),
        EventKind::Counter(id) => put_counter(room, id),
        EventKind::Async(phase, id) => {
            room.put([b"bnee"[phase as usize]]);
            room.put(r#"","id":"#);
            room.put_uint(id);
        }
        EventKind::Flow(phase, id) => {
            match phase {
                Phase::Begin => room.put(r#"s","id":""#),
                Phase::Step => room.put(r#"t","id":""#),
                Phase::End => room.put(r#"f","bp":"e","id":""#),
                Phase::EndAtNext => room.put(r#"f","id":""#),
            }
            room.put_uint(id);
            room.put("\"");
        }
    }
}

fn put_branches(record: Branches<'_>, rows: &mut Buffer) {
    let mut room = rows.room(64 + 96 * record.branches.len());
    room.put(r#",{"cpu":"#);
    room.put_small(record.cpu.0);
    room.put(r#","branches":["#);
    for (index, branch) in record.branches.iter().enumerate() {
        room.put(if index == 0 { r#"{"from":"# } else { r#",{"from":"# });
        room.put_uint(branch.from);
        room.put(r#","to":"#);
        room.put_uint(branch.to);
        room.put(r#","info":"#);
        room.put_uint(branch.info);
        room.put("}");
    }
    room.put("]}");
}
