//! The parts of an event's row.

use tracemill_engine::{Buffer, Room};
use tracemill_model::{Arg, EventKind, Text, Thread, Value};

use crate::json::{Numbers, Snippet, Strings, longest, put_base64};

/// More than the keys, numbers and punctuation of any row take.
const FIXED_PARTS: usize = 384;

/// A thread's `pid` and `tid` keys.
pub(crate) struct ThreadText {
    start: Snippet<32>,
    /// Only very wide ids have more.
    rest: Option<Box<[u8]>>,
}

impl ThreadText {
    pub(crate) fn new(text: &[u8]) -> Self {
        let (start, rest) = text.split_at(text.len().min(31));
        Self { start: Snippet::new(start), rest: (!rest.is_empty()).then(|| rest.into()) }
    }

    #[inline(always)]
    pub(crate) fn put(&self, room: &mut Room<'_>) {
        self.start.put(room);
        if let Some(rest) = &self.rest {
            room.put(rest);
        }
    }
}

/// Room for a row with this category and name, without its arguments.
#[inline(always)]
pub(crate) fn row_room<'a>(rows: &'a mut Buffer, category: Text<'_>, name: Text<'_>) -> Room<'a> {
    rows.room(FIXED_PARTS + longest(category) + longest(name))
}

/// Writes `opening`, which ends in `"cat":"`, then the category and name. The last quote is left to
/// what follows. Joining literals like this saves stores.
#[inline(always)]
pub(crate) fn put_label(room: &mut Room<'_>, opening: &str, category: Text<'_>, name: Text<'_>) {
    room.put(opening);
    room.put_text(category);
    room.put(r#"","name":""#);
    room.put_text(name);
}

/// The phase of a begin or an end. Which comes next is hard to predict, so this takes no branch.
#[inline(always)]
pub(crate) fn begin_or_end(kind: EventKind) -> u8 {
    std::hint::select_unpredictable(matches!(kind, EventKind::Begin), b'B', b'E')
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
    /// With an exponent, for values that must be numbers.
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
        room.put_prefix(if any { b",\"" } else { b"\" " }, 1 + usize::from(any));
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
            return room
                .put_prefix(if value { b"true " } else { b"false" }, 5 - usize::from(value));
        }
        Value::Int(value) => return room.put_int(value),
        Value::Float(value) => return room.put_float(value),
        Value::Uint(value) if big == BigInts::Bare || value <= i64::MAX as u64 => {
            return room.put_uint(value);
        }
        Value::Uint(value) if big == BigInts::Float => return room.put_float(value as f64),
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
