//! A compact form for rows of integers that are set aside.
//!
//! A row is a header with four bits of length for each value, then the values' low bytes. With all
//! lengths in one place, neither direction branches and the loads do not wait for each other.

pub mod record;
pub mod scheduler;
pub mod varint;

use tracemill_model::Nanos;

use crate::Buffer;

/// The zero bytes that must follow the last row, because values are loaded eight bytes at a time.
pub const PADDING: [u8; 8] = [0; 8];

/// Appends a row of up to 15 values.
#[inline(always)]
pub fn put_row<const N: usize>(buffer: &mut Buffer, values: [u64; N]) {
    put_flagged_row(buffer, false, values);
}

/// Appends a row with a flag, for which its header has room if it has an odd number of values.
#[inline(always)]
pub(crate) fn put_flagged_row<const N: usize>(buffer: &mut Buffer, flag: bool, values: [u64; N]) {
    debug_assert!(N % 2 == 1 || !flag);
    const { assert!(N < 16) };
    let mut room = buffer.room(8 + 8 * N);
    let spare = room.spare(8 + 8 * N);
    let (mut header, mut at) = (u64::from(flag) << (4 * N), N.div_ceil(2));
    for (index, value) in values.into_iter().enumerate() {
        // Counting from the top directly is slow on AMD without an instruction that not all have.
        let len = 8 - value.swap_bytes().trailing_zeros() as usize / 8;
        spare[at..at + 8].copy_from_slice(&value.to_le_bytes());
        header |= (len as u64) << (4 * index);
        at += len;
    }
    spare[..N.div_ceil(2)].copy_from_slice(&header.to_le_bytes()[..N.div_ceil(2)]);
    room.advance(at);
}

/// Takes a row off the front of `bytes`, which must end in [`PADDING`].
#[inline(always)]
pub fn take_row<const N: usize>(bytes: &mut &[u8]) -> [u64; N] {
    take_flagged_row(bytes).1
}

/// Takes a row that [`put_flagged_row`] wrote.
#[inline(always)]
pub(crate) fn take_flagged_row<const N: usize>(bytes: &mut &[u8]) -> (bool, [u64; N]) {
    const MASKS: [u64; 16] = {
        let mut masks = [u64::MAX; 16];
        let mut len = 0;
        while len < 8 {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    let load = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"));
    let header = load(0);
    let mut at = N.div_ceil(2);
    let mut values = [0; N];
    for (index, value) in values.iter_mut().enumerate() {
        let len = (header >> (4 * index)) as usize & 15;
        *value = load(at) & MASKS[len];
        at += len;
    }
    *bytes = &bytes[at..];
    (header >> (4 * N) & 1 == 1, values)
}

/// Appends any number of values, all as wide as the widest needs.
#[inline(always)]
pub fn put_cells(frame: &mut Buffer, values: impl ExactSizeIterator<Item = u64> + Clone) {
    let width =
        (71 - values.clone().fold(0, |all, value| all | value).leading_zeros() as usize) / 8;
    let len = width * values.len();
    put_row(frame, [values.len() as u64, width as u64]);
    let mut room = frame.room(len + PADDING.len());
    let spare = room.spare(len + PADDING.len());
    for (index, value) in values.enumerate() {
        spare[index * width..][..8].copy_from_slice(&value.to_le_bytes());
    }
    room.advance(len + PADDING.len());
}

/// The values that [`put_cells`] wrote.
#[inline(always)]
pub fn take_cells(mut frame: &[u8]) -> impl ExactSizeIterator<Item = u64> {
    let [count, width] = take_row(&mut frame).map(|field| field as usize);
    let mask = u64::MAX.checked_shr(64 - 8 * width as u32).unwrap_or(0);
    (0..count).map(move |index| {
        u64::from_le_bytes(frame[index * width..][..8].try_into().expect("eight bytes")) & mask
    })
}

/// Takes `len` plain bytes off the front of `bytes`.
#[inline(always)]
pub fn take_bytes<'a>(bytes: &mut &'a [u8], len: u64) -> &'a [u8] {
    let (taken, rest) = bytes.split_at(len as usize);
    *bytes = rest;
    taken
}

/// Whether `bytes` holds more than its [`PADDING`].
#[inline(always)]
pub fn has_rows(bytes: &[u8]) -> bool {
    bytes.len() > PADDING.len()
}

/// Maps integers near zero, of either sign, to small values.
#[inline(always)]
pub fn from_signed(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

/// Undoes [`from_signed`].
#[inline(always)]
pub fn to_signed(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// Mixes the bits of an id, one to one.
#[inline]
pub fn scramble(id: u64) -> u64 {
    let mixed = (id ^ id >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// A time as a word that sorts the same way.
#[inline(always)]
pub fn time_word(time: Nanos) -> u64 {
    time.0 as u64 ^ 1 << 63
}

/// The reverse of [`time_word`].
#[inline(always)]
pub fn word_time(word: u64) -> Nanos {
    Nanos((word ^ 1 << 63) as i64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn rows_come_back(rows: Vec<[(i64, u8); 5]>) {
            let rows: Vec<_> = rows.iter().map(|row| row.map(|(value, shift)| value >> (shift % 64))).collect();
            let mut buffer = Buffer::default();
            rows.iter().for_each(|row| put_row(&mut buffer, row.map(from_signed)));
            buffer.put(PADDING);
            let mut bytes = &buffer[..];
            for row in rows {
                prop_assert_eq!(take_row::<5>(&mut bytes).map(to_signed), row);
            }
            prop_assert!(!has_rows(bytes));
        }
    }
}
