//! Records on their way from the serial pass to a worker.

use std::ops::Range;

use tracemill_engine::{Batch, Result};
use tracemill_model::{
    Arg, Event, EventKind, Nanos, Offset, Record, Sample, Scope, Sink, Stack, StackId, Text,
    Thread, Value, Weight,
};

use super::counters::{self, Subject};
use super::details::{self, Detail, Details};
use super::entry::BlockKind;

const UNNAMED_BLOCK: &str = "(unnamed)";

/// Runs one round of batches.
pub(super) type Round<'a> =
    dyn FnMut(&mut (dyn FnMut() -> Result<Option<Batch<'static>>> + Send)) -> Result<()> + 'a;

/// Some of a batch's bytes.
pub(super) struct Kept(Range<u32>);

pub(super) enum What {
    Sample(StackId),
    Counter { id: i32, core: Option<u32>, value: i64 },
    Instant { type_name: Kept, details: Kept },
    Block { kind: BlockKind, end: Nanos, details: Kept },
    ThreadName(Kept),
    ProcessName(Kept),
}

struct Item {
    at: Offset,
    time: Nanos,
    thread: Thread,
    what: What,
}

#[derive(Default)]
pub(super) struct Records {
    items: Vec<Item>,
    bytes: Vec<u8>,
}

impl Records {
    #[inline]
    pub(super) fn add(&mut self, at: Offset, time: Nanos, thread: Thread, what: What) {
        self.items.push(Item { at, time, thread, what });
    }

    /// Keeps what `write` appends.
    #[inline]
    pub(super) fn keep(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Kept {
        let start = self.bytes.len() as u32;
        write(&mut self.bytes);
        Kept(start..self.bytes.len() as u32)
    }

    /// The memory in use.
    pub(super) fn size(&self) -> usize {
        size_of_val(&self.items[..]) + self.bytes.len()
    }

    /// Takes all that it holds, and leaves room for as much again.
    pub(super) fn take_batch(&mut self) -> Batch<'static> {
        let (items, bytes) = (self.items.capacity(), self.bytes.capacity());
        let room = Self { items: Vec::with_capacity(items), bytes: Vec::with_capacity(bytes) };
        let records = std::mem::replace(self, room);
        Box::new(move |sink, _| records.give(sink))
    }

    fn get(&self, Kept(range): &Kept) -> &[u8] {
        &self.bytes[range.start as usize..range.end as usize]
    }

    fn text(&self, kept: &Kept) -> Text<'_> {
        details::text(self.get(kept)).into()
    }

    fn give(&self, sink: &mut dyn Sink) {
        let (mut args, wants_args) = (Vec::new(), sink.wants_args());
        for &Item { at, time, thread, ref what } in &self.items {
            let mut event = |kind, category, unnamed, details: &Kept| {
                let details = Details(self.get(details));
                let name = details.name().map_or(unnamed, |name| details::text(name).into());
                args.clear();
                if wants_args {
                    args.extend(details.filter_map(argument));
                }
                let event = Event { kind, time, thread, category, name, args: &args };
                sink.record(at, Record::Event(event));
            };
            match what {
                What::Block { kind, end, details } => {
                    let category = kind.category().into();
                    event(EventKind::Complete(*end), category, UNNAMED_BLOCK.into(), details);
                }
                What::Instant { type_name, details } => {
                    let type_name = self.text(type_name);
                    event(EventKind::Instant(Scope::Thread), type_name, type_name, details);
                }
                &What::Counter { id, core, value } => {
                    give_counter(sink, (at, time, thread), id, core, value)
                }
                &What::Sample(stack) => {
                    let (stack, weight) = (Stack::Listed(stack), Weight::Fixed(1));
                    sink.record(at, Record::Sample(Sample { time, thread, stack, weight }));
                }
                What::ThreadName(name) => {
                    let Thread { pid, tid } = thread;
                    sink.record(at, Record::ThreadName(Some(pid), tid, self.text(name)));
                }
                What::ProcessName(name) => {
                    sink.record(at, Record::ProcessName(thread.pid, self.text(name)))
                }
            }
        }
    }
}

fn argument(detail: Detail<'_>) -> Option<Arg<'_>> {
    let (key, value) = match detail {
        Detail::Name(_) | Detail::PreferredName(_) => return None,
        Detail::Pair(key, value) => (key, Value::Text(details::text(value).into())),
        Detail::Number(key, value) => (key, Value::Int(value)),
        Detail::Flag(key) => (key, Value::Bool(true)),
    };
    Some(Arg { name: details::text(key).into(), value })
}

fn give_counter(
    sink: &mut dyn Sink,
    (at, time, thread): (Offset, Nanos, Thread),
    id: i32,
    core: Option<u32>,
    value: i64,
) {
    let (number, core_name);
    // Where the subject is unknown, a series for each thread cannot mix what does not belong together.
    let (name, subject) = match counters::describe(id) {
        Some(known) => known,
        None => {
            number = id.to_string();
            (&*number, Subject::Thread)
        }
    };
    let (category, series, key) = match core {
        Some(core) => {
            core_name = format!("core {core}");
            ("CPU_COUNTER", core.into(), &*core_name)
        }
        None if subject == Subject::Thread => ("COUNTER", thread.tid.0, "value"),
        None => ("COUNTER", 0, "value"),
    };
    let (kind, category, name) = (EventKind::Counter(series), category.into(), name.into());
    let args = &[Arg { name: key.into(), value: Value::Int(value) }];
    sink.record(at, Record::Event(Event { kind, time, thread, category, name, args }));
}
