//! The parts of an event's row.

use tracemill_engine::{Buffer, Room};
use tracemill_model::{Arg, Text, Thread, Value};

use crate::json::{Numbers, Snippet, Strings, longest, put_base64};

/// More than the keys, numbers and punctuation of any row take.
const FIXED_PARTS: usize = 384;
/// Enough for the threads that run in one stretch of a large system trace. A power of two.
const CACHED_THREADS: usize = 2048;

/// A thread's `pid` and `tid` keys.
pub(crate) type ThreadText = Snippet<96>;

/// Room for a row with this category and name, without its arguments.
#[inline(always)]
pub(crate) fn row_room<'a>(rows: &'a mut Buffer, category: Text<'_>, name: Text<'_>) -> Room<'a> {
    rows.room(FIXED_PARTS + longest(category) + longest(name))
}

/// Writes `"cat":"…","name":"…` and leaves the last quote to what follows, which saves a store.
#[inline(always)]
pub(crate) fn put_label(room: &mut Room<'_>, category: Text<'_>, name: Text<'_>) {
    room.put(r#""cat":""#);
    room.put_text(category);
    room.put(r#"","name":""#);
    room.put_text(name);
}

/// Writes the `pid` and `tid` keys, each after a comma.
pub(crate) fn put_thread(room: &mut Room<'_>, thread: Thread) {
    room.put(r#","pid":"#);
    room.put_uint(thread.pid.0);
    room.put(r#","tid":"#);
    room.put_uint(thread.tid.0);
}

/// How to write integers above 2^63, which Perfetto reads as negative numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BigInts {
    Bare,
    Quoted,
    /// With `.0`, for values that must be numbers.
    Float,
}

/// Writes `key` and an object of the arguments that `wanted` accepts. `key` is all up to the brace.
#[inline(always)]
pub(crate) fn put_args(
    rows: &mut Buffer,
    key: &str,
    args: &[Arg<'_>],
    big: BigInts,
    mut wanted: impl FnMut(Value<'_>) -> bool,
) {
    rows.put(key);
    let mut any = false;
    for &Arg { name, value } in args {
        if !wanted(value) {
            continue;
        }
        let value_len = match value {
            Value::Text(text) => longest(text),
            Value::Bytes(bytes) => 2 * bytes.len(),
            _ => 0,
        };
        let mut room = rows.room(48 + longest(name) + value_len);
        room.put_prefix(b",", usize::from(any));
        room.put("\"");
        room.put_text(name);
        room.put("\":");
        put_value(&mut room, value, big);
        any = true;
    }
    rows.put("}");
}

#[inline(always)]
fn put_value(room: &mut Room<'_>, value: Value<'_>, big: BigInts) {
    match value {
        Value::Null => return room.put("null"),
        Value::Bool(value) => {
            return room.put_prefix(if value { b"true " } else { b"false" }, 5 - usize::from(value));
        }
        Value::Int(value) => return room.put_int(value),
        Value::Float(value) => return room.put_float(value),
        Value::Uint(value) if big != BigInts::Quoted || value <= i64::MAX as u64 => {
            room.put_uint(value);
            return room.put_prefix(
                b".0",
                if big == BigInts::Float && value > i64::MAX as u64 { 2 } else { 0 },
            );
        }
        Value::Uint(value) => {
            room.put("\"");
            room.put_uint(value);
        }
        Value::Text(text) => {
            room.put("\"");
            room.put_text(text);
        }
        Value::Pointer(address) => {
            room.put("\"0x");
            room.put_hex(address);
        }
        Value::Koid(koid) => {
            room.put("\"#");
            room.put_uint(koid);
        }
        Value::Bytes(bytes) => {
            room.put("\"");
            put_base64(room, bytes);
        }
    }
    room.put("\"");
}

/// Remembers something for each of the threads that a worker met lately.
pub(crate) struct ThreadCache<T> {
    /// One more than an index into `entries`, or zero.
    slots: Box<[u16; CACHED_THREADS]>,
    entries: Vec<(Thread, T)>,
}

impl<T> Default for ThreadCache<T> {
    fn default() -> Self {
        Self { slots: Box::new([0; CACHED_THREADS]), entries: Vec::new() }
    }
}

impl<T> ThreadCache<T> {
    #[inline(always)]
    pub(crate) fn get(&mut self, thread: Thread, make: impl FnOnce() -> T) -> &mut T {
        let mixed =
            (thread.tid.0 ^ thread.pid.0.rotate_left(20)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (mixed >> (64 - CACHED_THREADS.ilog2())) as usize;
        let mut index = usize::from(self.slots[slot]).wrapping_sub(1);
        if self.entries.get(index).is_none_or(|entry| entry.0 != thread) {
            index = self.replace(slot, thread, make);
        }
        &mut self.entries[index].1
    }

    #[inline(never)]
    fn replace(&mut self, slot: usize, thread: Thread, make: impl FnOnce() -> T) -> usize {
        match usize::from(self.slots[slot]).checked_sub(1) {
            Some(index) => self.entries[index] = (thread, make()),
            None => {
                self.entries.push((thread, make()));
                self.slots[slot] = self.entries.len() as u16;
            }
        }
        usize::from(self.slots[slot]) - 1
    }
}
