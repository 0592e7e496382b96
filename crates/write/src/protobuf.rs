//! The wire format of protocol buffers.

use tracemill_engine::{Buffer, Room};

/// The number of a field in its message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Field(pub(crate) u32);

/// Defines a module for each message, with a [`Field`] for each name.
macro_rules! messages {
    ($($message:ident { $($(#[$doc:meta])* $name:ident = $number:literal),* $(,)? })*) => {
        $(pub(super) mod $message {
            use crate::protobuf::Field;
            $($(#[$doc])* pub(crate) const $name: Field = Field($number);)*
        })*
    };
}
pub(crate) use messages;

#[derive(Clone, Copy)]
enum WireType {
    Varint = 0,
    Fixed64 = 1,
    Delimited = 2,
}

/// The most bytes in a varint.
const VARINT_BYTES: usize = 10;
/// The most bytes in a field's key and a number or a length.
const FIELD_BYTES: usize = 5 + VARINT_BYTES;

/// A message whose length is still to be filled in. It holds where the content starts.
#[must_use]
pub(crate) struct Open(usize);

/// Appends fields. Each is written even if its value is the default.
pub(crate) trait Protobuf {
    /// A bare number, as in a packed list between [`Protobuf::open`] and [`Protobuf::close`].
    fn varint(&mut self, value: u64);
    /// A `uint32`, `uint64`, `bool` or enum.
    fn uint(&mut self, field: Field, value: u64);
    fn fixed64(&mut self, field: Field, value: u64);
    /// A `string`, `bytes`, or a message that is encoded already.
    fn bytes(&mut self, field: Field, value: impl AsRef<[u8]>);
    /// Starts a message, a packed list or a string. Those inside it must be closed first.
    fn open(&mut self, field: Field) -> Open;
    fn close(&mut self, open: Open);

    /// An `int32` or `int64`.
    #[inline(always)]
    fn int(&mut self, field: Field, value: i64) {
        self.uint(field, value as u64);
    }

    #[inline(always)]
    fn double(&mut self, field: Field, value: f64) {
        self.fixed64(field, value.to_bits());
    }

    #[inline(always)]
    fn message(&mut self, field: Field, content: impl FnOnce(&mut Self)) {
        let open = self.open(field);
        content(self);
        self.close(open);
    }

    #[inline(always)]
    fn packed(&mut self, field: Field, values: impl IntoIterator<Item = u64>) {
        self.message(field, |list| values.into_iter().for_each(|value| list.varint(value)));
    }
}

impl Protobuf for Buffer {
    #[inline(always)]
    fn varint(&mut self, value: u64) {
        put_varint(&mut self.room(VARINT_BYTES), value);
    }

    #[inline(always)]
    fn uint(&mut self, field: Field, value: u64) {
        put_varint(&mut keyed(self, field, WireType::Varint, 0), value);
    }

    #[inline(always)]
    fn fixed64(&mut self, field: Field, value: u64) {
        keyed(self, field, WireType::Fixed64, 0).put(value.to_le_bytes());
    }

    #[inline(always)]
    fn bytes(&mut self, field: Field, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        let mut room = keyed(self, field, WireType::Delimited, value.len());
        put_varint(&mut room, value.len() as u64);
        room.put(value);
    }

    /// Leaves one byte for the length, which is enough for most messages.
    #[inline(always)]
    fn open(&mut self, field: Field) -> Open {
        let mut room = keyed(self, field, WireType::Delimited, 0);
        room.put([0]);
        Open(room.end())
    }

    #[inline(always)]
    fn close(&mut self, Open(start): Open) {
        match self.end() - start {
            len @ ..0x80 => self[start - 1] = len as u8,
            _ => close_long(self, start),
        }
    }
}

/// Moves the content up, to make room for its length.
#[inline(never)]
fn close_long(buffer: &mut Buffer, start: usize) {
    let end = buffer.end();
    let (length, size) = encoded((end - start) as u64);
    buffer.put(&length[1..size]);
    buffer.copy_within(start..end, start + size - 1);
    buffer[start - 1..][..size].copy_from_slice(&length[..size]);
}

/// Writes a field's key, and leaves room for a number and `more` bytes.
#[inline(always)]
fn keyed(buffer: &mut Buffer, field: Field, wire_type: WireType, more: usize) -> Room<'_> {
    let mut room = buffer.room(FIELD_BYTES + more);
    put_varint(&mut room, u64::from(field.0) << 3 | wire_type as u64);
    room
}

/// The keys of fields below 16, which take one byte.
pub(crate) mod key {
    use super::{Field, WireType};

    pub(crate) const fn varint(field: Field) -> u8 {
        (field.0 as u8) << 3 | WireType::Varint as u8
    }

    pub(crate) const fn delimited(field: Field) -> u8 {
        (field.0 as u8) << 3 | WireType::Delimited as u8
    }
}

#[inline(always)]
pub(crate) fn varint_size(value: u64) -> u64 {
    u64::from((value | 1).ilog2() * 9 + 73) / 64
}

#[inline(always)]
pub(crate) fn put_varint(room: &mut Room<'_>, value: u64) {
    if value < 0x80 {
        room.put([value as u8]);
    } else if value < 1 << 56 {
        let size = varint_size(value) as usize;
        let continued = 0x0080_8080_8080_8080 >> (8 * (8 - size));
        room.put_prefix(&(spread(value) | continued).to_le_bytes(), size);
    } else {
        let (bytes, size) = encoded(value);
        room.put_prefix(&bytes, size);
    }
}

/// Gives each 7 of the low 56 bits a byte.
#[inline(always)]
fn spread(value: u64) -> u64 {
    let halves = value & 0x0fff_ffff | (value & 0x00ff_ffff_f000_0000) << 4;
    let quarters = halves & 0x0000_3fff_0000_3fff | (halves & 0x0fff_c000_0fff_c000) << 2;
    quarters & 0x007f_007f_007f_007f | (quarters & 0x3f80_3f80_3f80_3f80) << 1
}

/// Any number as a varint, and how many bytes that takes.
#[inline(never)]
fn encoded(mut value: u64) -> ([u8; VARINT_BYTES], usize) {
    let (mut bytes, mut last) = ([0; VARINT_BYTES], 0);
    while value >= 0x80 {
        bytes[last] = value as u8 | 0x80;
        value >>= 7;
        last += 1;
    }
    bytes[last] = value as u8;
    (bytes, last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_are_encoded_alike_by_both_paths() {
        for value in
            (0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit, 0x9e37_79b9_7f4a_7c15 >> bit])
        {
            let mut buffer = Buffer::default();
            buffer.varint(value);
            let (bytes, size) = encoded(value);
            assert_eq!(*buffer, bytes[..size]);
            assert_eq!(varint_size(value), size as u64);
        }
    }

    #[test]
    fn fields_have_the_bytes_that_the_encoding_guide_gives() {
        let mut buffer = Buffer::default();
        buffer.message(Field(3), |inner| inner.uint(Field(1), 150));
        buffer.packed(Field(6), [3, 270, 86942]);
        assert_eq!(*buffer, *b"\x1a\x03\x08\x96\x01\x32\x06\x03\x8e\x02\x9e\xa7\x05");
    }

    #[test]
    fn a_length_filled_in_later_equals_one_known_before() {
        for len in [0, 127, 128, 16_383, 16_384] {
            let content: Vec<u8> = (0..len).map(|at| at as u8).collect();
            let (mut later, mut before) = (Buffer::default(), Buffer::default());
            later.message(Field(20), |inner| inner.put(&content));
            before.bytes(Field(20), &content);
            assert_eq!(*later, *before);
        }
    }
}
