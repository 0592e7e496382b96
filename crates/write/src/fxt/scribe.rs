//! Encodes events, with their strings, threads and arguments, within the format's limits.

use tracemill_engine::Buffer;
use tracemill_fxt::{
    self as fxt, Encoder, MOST_ARGUMENTS, MOST_RECORD_BYTES, MOST_STRING_BYTES, StringRef,
    ThreadRef,
};
use tracemill_model::{
    Arg, Event, EventKind, Fingerprint, Loss, Nanos, Offset, Phase, ProviderId, Scope, Text,
    Thread, Value,
};

use super::document::Desk;
use super::slots::{FIRST_SPARE, Pool, Slot, SlotCache, Slots};
use crate::json::BigInts;
use crate::trace_event::put_args;

/// What a record has left for strings and bytes when all its other words are there.
const INLINE_ROOM: usize = MOST_RECORD_BYTES - 8 * (6 + 2 * MOST_ARGUMENTS);
/// Arguments that say how far a slice's times can be trusted. They come last.
const FLAGS: [&str; 2] = ["clipped", "incomplete"];

/// A negative time wraps around, and is put right before it reaches the output.
#[inline(always)]
pub(super) fn ticks(time: Nanos) -> u64 {
    time.0.cast_unsigned()
}

pub(super) struct Scribe<'s> {
    slots: SlotCache<'s>,
    /// Where the record under way is in the input, and where it starts on the page.
    at: Offset,
    start: usize,
    /// How many more bytes it can hold inline.
    room: usize,
    /// The definitions of the strings that it cannot.
    spares: Encoder,
}

impl<'s> Scribe<'s> {
    pub(super) fn new(slots: &'s Slots) -> Self {
        let (at, start, room, spares) = Default::default();
        Self { slots: SlotCache::new(slots), at, start, room, spares }
    }

    pub(super) fn select(&mut self, provider: Option<ProviderId>) {
        self.slots.select(provider.unwrap_or_default());
    }

    /// Comes before a record's strings.
    #[inline(always)]
    pub(super) fn open(&mut self, at: Offset, desk: &mut impl Desk) {
        (self.at, self.start, self.room) = (at, desk.page().records.len(), INLINE_ROOM);
    }

    /// Comes after its arguments.
    #[inline(always)]
    pub(super) fn close(&mut self, desk: &mut impl Desk) {
        if !self.spares.is_empty() {
            std::hint::cold_path();
            desk.page().records.insert(self.start, self.spares.as_bytes());
            self.spares.clear();
        }
    }

    #[inline(always)]
    pub(super) fn event(&mut self, at: Offset, event: Event<'_>, desk: &mut impl Desk) {
        if event.args.len() > MOST_ARGUMENTS && matches!(event.kind, EventKind::Counter(_)) {
            return self.wide_counter(at, event, desk);
        }
        self.open(at, desk);
        let thread = self.thread(event.thread, desk);
        let (category, name) = (self.name(event.category, desk), self.name(event.name, desk));
        desk.page().records.event(kind(event.kind), ticks(event.time), thread, category, name);
        if !event.args.is_empty() {
            self.args(event.args, desk);
        }
        self.close(desk);
    }

    /// Each argument is a series of its own, so they can go in several records.
    #[cold]
    #[inline(never)]
    fn wide_counter(&mut self, at: Offset, event: Event<'_>, desk: &mut impl Desk) {
        for args in event.args.chunks(MOST_ARGUMENTS) {
            self.event(at, Event { args, ..event }, desk);
        }
    }

    /// Adds them to the latest record.
    #[inline(never)]
    pub(super) fn args(&mut self, args: &[Arg<'_>], desk: &mut impl Desk) {
        if args.len() > MOST_ARGUMENTS {
            return self.folded_args(args, desk);
        }
        for arg in args {
            let name = self.name(arg.name, desk);
            let value = match arg.value {
                Value::Null => fxt::Value::Null,
                Value::Bool(flag) => flag.into(),
                Value::Int(number) => int(number),
                Value::Uint(number) => u32::try_from(number).map_or(number.into(), Into::into),
                Value::Float(number) => number.into(),
                Value::Text(text @ Text::Table(_)) => self.text(Pool::Values, text, desk).into(),
                // These may never come again, and each new slot holds up the other workers.
                Value::Text(Text::Inline(text)) | Value::Json(text) => {
                    let text = desk.shortened(text, MOST_STRING_BYTES, self.at);
                    self.unlisted(text).into()
                }
                Value::Pointer(address) => fxt::Value::Pointer(address),
                Value::Koid(id) => fxt::Value::Koid(id),
                Value::Bytes(bytes) => fxt::Value::Blob(self.bytes(bytes, desk)),
            };
            desk.page().records.arg(name, value);
        }
    }

    #[cold]
    fn folded_args(&mut self, args: &[Arg<'_>], desk: &mut impl Desk) {
        desk.count(Loss::ArgumentsFolded, self.at);
        let is_flag = |arg: &&Arg<'_>| FLAGS.contains(&arg.name.as_str());
        let flags = args.iter().rev().take(FLAGS.len()).take_while(is_flag).count();
        let (others, flags) = args.split_at(args.len() - flags);
        let (kept, rest) = others.split_at(MOST_ARGUMENTS - 1 - flags.len());
        let mut json = Buffer::default();
        put_args(&mut json, "{", rest, BigInts::Quoted, |_| true);
        let json = String::from_utf8_lossy(&json);
        let more = Arg { name: "more_args".into(), value: Value::Json(&json) };
        self.args(&[kept, &[more], flags].concat(), desk);
    }

    #[inline(always)]
    pub(super) fn thread(&mut self, thread: Thread, desk: &mut impl Desk) -> ThreadRef {
        let (key, pid, tid) = (Fingerprint::of(&thread), thread.pid.0, thread.tid.0);
        let slot = self.slots.get(Pool::Threads, key).unwrap_or_else(|| {
            self.claim(Pool::Threads, key, desk, &|page, slot| {
                _ = page.thread(slot as u8, pid, tid)
            })
        });
        slot.map_or(ThreadRef::Inline { pid, tid }, |slot| ThreadRef::Index(slot.get() as u8))
    }

    #[inline(always)]
    pub(super) fn name<'t>(&mut self, name: Text<'t>, desk: &mut impl Desk) -> StringRef<'t> {
        self.text(Pool::Names, name, desk)
    }

    #[inline(always)]
    fn text<'t>(&mut self, pool: Pool, text: Text<'t>, desk: &mut impl Desk) -> StringRef<'t> {
        let (key, text) = (text.fingerprint(), text.as_str());
        if text.is_empty() {
            return StringRef::Index(0);
        }
        let text = desk.shortened(text, MOST_STRING_BYTES, self.at);
        let slot = self.slots.get(pool, key).unwrap_or_else(|| {
            self.claim(pool, key, desk, &|page, slot| _ = page.string(slot, text))
        });
        slot.map_or_else(|| self.unlisted(text), |slot| StringRef::Index(slot.get()))
    }

    #[cold]
    #[inline(never)]
    fn claim(
        &mut self,
        pool: Pool,
        key: Fingerprint,
        desk: &mut impl Desk,
        define: &dyn Fn(&mut Encoder, u16),
    ) -> Option<Slot> {
        let (slot, is_new) = self.slots.claim(pool, key, || desk.wait_for_turn());
        if is_new {
            define(&mut desk.page().definitions, slot?.get());
        }
        slot
    }

    /// Inline if the record has room, and otherwise in a spare slot.
    #[inline(never)]
    fn unlisted<'t>(&mut self, text: &'t str) -> StringRef<'t> {
        if let Some(room) = self.room.checked_sub(text.len().next_multiple_of(8)) {
            self.room = room;
            return StringRef::Inline(text.as_bytes());
        }
        let slot = FIRST_SPARE + self.spares.records() as u16;
        self.spares.string(slot, text);
        StringRef::Index(slot)
    }

    fn bytes<'t>(&mut self, bytes: &'t [u8], desk: &mut impl Desk) -> &'t [u8] {
        if bytes.len() > self.room {
            desk.count(Loss::TextShortened, self.at);
        }
        let kept = &bytes[..bytes.len().min(self.room)];
        self.room -= kept.len().next_multiple_of(8);
        kept
    }
}

/// In the argument's header if it fits there.
#[inline(always)]
pub(super) fn int(number: i64) -> fxt::Value<'static> {
    i32::try_from(number).map_or(number.into(), Into::into)
}

#[inline(always)]
fn kind(kind: EventKind) -> fxt::EventKind {
    use fxt::EventKind as To;
    match kind {
        EventKind::Begin => To::Begin,
        EventKind::End => To::End,
        EventKind::Complete(end) => To::Complete(ticks(end)),
        EventKind::Instant(Scope::Thread) => To::Instant,
        EventKind::Instant(Scope::Process) => To::ScopedInstant(fxt::Scope::Process),
        EventKind::Instant(Scope::Global) => To::ScopedInstant(fxt::Scope::Global),
        EventKind::Counter(id) => To::Counter(id),
        EventKind::Async(Phase::Begin, id) => To::AsyncBegin(id),
        EventKind::Async(Phase::Step, id) => To::AsyncInstant(id),
        EventKind::Async(Phase::End | Phase::EndAtNext, id) => To::AsyncEnd(id),
        EventKind::Flow(Phase::Begin, id) => To::FlowBegin(id),
        EventKind::Flow(Phase::Step, id) => To::FlowStep(id),
        EventKind::Flow(Phase::End | Phase::EndAtNext, id) => To::FlowEnd(id),
    }
}
