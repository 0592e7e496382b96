//! An argument as a member of a JSON object.

use tracemill_engine::{Buffer, Room};
use tracemill_model::{Arg, Value};

use super::string::put_base64;
use super::{Numbers, Strings, longest};

/// The largest integer that JavaScript keeps exactly.
pub(crate) const JS_EXACT: u64 = 1 << 53;

/// How to write integers that a reader would get wrong.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BigInts {
    /// As they are.
    Bare,
    /// As strings from 2^63, which Perfetto reads as negative.
    Quoted,
    /// With an exponent from there, for values that must be numbers.
    Float,
    /// As strings beyond 2^53.
    JavaScript,
}

impl BigInts {
    #[inline(always)]
    fn largest_bare(self) -> u64 {
        match self {
            Self::Bare => u64::MAX,
            Self::Quoted | Self::Float => i64::MAX as u64,
            Self::JavaScript => JS_EXACT,
        }
    }
}

/// Writes the first `len` bytes of `opening`, which end in the key's quote, and then the argument.
#[inline(always)]
pub(crate) fn put_field(
    out: &mut Buffer,
    opening: [u8; 2],
    len: usize,
    Arg { name, value }: Arg<'_>,
    big: BigInts,
) {
    let value_len = match value {
        Value::Text(text) => longest(text),
        Value::Bytes(bytes) => 2 * bytes.len(),
        Value::Json(json) => json.len(),
        _ => 0,
    };
    let mut room = out.room(48 + longest(name) + value_len);
    room.put_prefix(&opening, len);
    room.put_text(name);
    room.put("\":");
    put_value(&mut room, value, big);
}

#[inline(always)]
fn put_value(room: &mut Room<'_>, value: Value<'_>, big: BigInts) {
    match value {
        Value::Null => return room.put("null"),
        Value::Bool(value) => {
            return room
                .put_prefix(if value { b"true " } else { b"false" }, 5 - usize::from(value));
        }
        Value::Int(value) if big == BigInts::JavaScript && value.unsigned_abs() > JS_EXACT => {
            room.put("\"");
            room.put_int(value);
        }
        Value::Int(value) => return room.put_int(value),
        Value::Float(value) => return room.put_float(value),
        Value::Uint(value) if value <= big.largest_bare() => {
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
        Value::Json(json) => return room.put(json),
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
