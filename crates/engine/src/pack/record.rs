//! Text and arguments in a binary form that loses nothing. Like rows, they need
//! [`PADDING`](super::PADDING) or more rows after them when they are read.

use tracemill_model::{Arg, Text, Value};

use super::{from_signed, put_row, take_bytes, take_row, to_signed};
use crate::Buffer;

/// Appends the bytes of a text, whose length is stated elsewhere.
#[inline(always)]
pub fn put_text(buffer: &mut Buffer, text: Text<'_>) {
    match text.padded() {
        Some((padded, len)) => buffer.room(len).put_prefix(padded, len),
        None => buffer.put(text.as_str()),
    }
}

/// Takes a text of `len` bytes off the front of `bytes`.
#[inline(always)]
pub fn take_text<'a>(bytes: &mut &'a [u8], len: u64) -> &'a str {
    simdutf8::basic::from_utf8(take_bytes(bytes, len)).expect("it was text when it was packed")
}

/// Appends arguments. No arguments take no bytes, and two lists join into one.
#[inline]
pub fn put_args(buffer: &mut Buffer, args: &[Arg<'_>]) {
    for &Arg { name, value } in args {
        let long = |kind, bytes| (kind, <[u8]>::len(bytes) as u64, bytes);
        let (kind, number, bytes): (u64, u64, &[u8]) = match value {
            Value::Null => (0, 0, &[]),
            Value::Bool(value) => (1, value.into(), &[]),
            Value::Int(value) => (2, from_signed(value), &[]),
            Value::Uint(value) => (3, value, &[]),
            // Swapped, the zeros at the end of a round number pack to nothing.
            Value::Float(value) => (4, value.to_bits().swap_bytes(), &[]),
            Value::Pointer(value) => (5, value, &[]),
            Value::Koid(value) => (6, value, &[]),
            Value::Text(text) => long(7, text.as_str().as_bytes()),
            Value::Json(json) => long(8, json.as_bytes()),
            Value::Bytes(bytes) => long(9, bytes),
        };
        put_row(buffer, [(name.as_str().len() as u64) << 4 | kind, number]);
        put_text(buffer, name);
        if !bytes.is_empty() {
            buffer.put(bytes);
        }
    }
}

/// Takes `len` bytes of arguments off the front of `bytes`, and adds them to `args`.
#[inline]
pub fn take_args<'a>(bytes: &mut &'a [u8], len: usize, args: &mut Vec<Arg<'a>>) {
    let after = bytes.len() - len;
    while bytes.len() > after {
        let [about, number] = take_row(bytes);
        let name = take_text(bytes, about >> 4).into();
        let value = match about & 15 {
            0 => Value::Null,
            1 => Value::Bool(number != 0),
            2 => Value::Int(to_signed(number)),
            3 => Value::Uint(number),
            4 => Value::Float(f64::from_bits(number.swap_bytes())),
            5 => Value::Pointer(number),
            6 => Value::Koid(number),
            7 => Value::Text(take_text(bytes, number).into()),
            8 => Value::Json(take_text(bytes, number)),
            _ => Value::Bytes(take_bytes(bytes, number)),
        };
        args.push(Arg { name, value });
    }
}
