//! Numbers and times as text. These are most of what a trace is, so the short ones take no branch.

use tracemill_engine::Room;
use tracemill_model::Nanos;

const EIGHT_DIGITS: u64 = 100_000_000;
/// More than any number takes.
const LONGEST: usize = 32;
const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);

/// For each value below 1000, its three digits and then a point.
static TRIPLES: [[u8; 4]; 1000] = {
    let mut triples = [[0; 4]; 1000];
    let mut value = 0;
    while value < 1000 {
        triples[value] = [
            b'0' + (value / 100) as u8,
            b'0' + (value / 10 % 10) as u8,
            b'0' + (value % 10) as u8,
            b'.',
        ];
        value += 1;
    }
    triples
};

/// A value below 10^8, as three triples. The first has a leading zero.
#[inline(always)]
fn triples(value: u32) -> [u32; 3] {
    let (thousands, millions) = (value / 1000, value / 1_000_000);
    let triple = |part: u32| u32::from_le_bytes(TRIPLES[part as usize]);
    [triple(millions), triple(thousands % 1000), triple(value % 1000)]
}

#[inline(always)]
fn put_eight(room: &mut Room<'_>, triples: [u32; 3]) {
    let spare = room.spare(9);
    spare[..4].copy_from_slice(&(triples[0] >> 8).to_le_bytes());
    spare[2..6].copy_from_slice(&triples[1].to_le_bytes());
    spare[5..].copy_from_slice(&triples[2].to_le_bytes());
    room.advance(8);
}

/// The digits of a value below 10^8, one in each byte, the first in the lowest.
#[inline(always)]
fn digits(value: u64) -> u64 {
    // Each step splits all lanes at once, dividing by way of a multiplication.
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((twos - 10 * tens) << 8)
}

/// Writes the digits without leading zeros, but at least `least` of them, and returns how many.
#[inline(always)]
fn write_trimmed(spare: &mut [u8], digits: u64, least: usize) -> usize {
    let skipped = (digits | 1 << (8 * (8 - least))).trailing_zeros() as usize / 8;
    spare[..8].copy_from_slice(&((digits | ZEROS) >> (8 * skipped)).to_le_bytes());
    8 - skipped
}

/// Overwrites the last three of eight digits, which start at `spare[0]`, with a point and then them.
#[inline(always)]
fn write_thousandths(spare: &mut [u8], digits: u64) {
    let point_and_three = ((digits | ZEROS) >> 32) as u32 & !0xff | u32::from(b'.');
    spare[..4].copy_from_slice(&point_and_three.to_le_bytes());
}

#[inline(always)]
fn write_uint(spare: &mut [u8], value: u64) -> usize {
    if value < EIGHT_DIGITS {
        write_trimmed(spare, digits(value), 1)
    } else {
        write_long(spare, value)
    }
}

#[inline(never)]
fn write_long(spare: &mut [u8], value: u64) -> usize {
    let (high, low) = (value / EIGHT_DIGITS, value % EIGHT_DIGITS);
    let len = write_uint(spare, high);
    len + write_trimmed(&mut spare[len..], digits(low), 8)
}

#[inline(always)]
fn write_micros(spare: &mut [u8], nanos: i64) -> usize {
    spare[0] = b'-';
    let (sign, size) = (usize::from(nanos < 0), nanos.unsigned_abs());
    let low = digits(size % EIGHT_DIGITS);
    let len = sign
        + if size < EIGHT_DIGITS {
            write_trimmed(&mut spare[sign..], low, 4)
        } else {
            write_long(&mut spare[sign..], size)
        };
    write_thousandths(&mut spare[len - 3..], low);
    len + 1
}

#[inline(never)]
fn write_float(spare: &mut [u8], value: f64) -> usize {
    let mut buffer = zmij::Buffer::new();
    let text = match value {
        _ if value.is_finite() => buffer.format_finite(value),
        f64::INFINITY => r#""Infinity""#,
        f64::NEG_INFINITY => r#""-Infinity""#,
        _ => r#""NaN""#,
    };
    spare[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
}

/// Numbers for a [`Room`]. None takes more than 32 bytes.
pub(crate) trait Numbers {
    fn put_uint(&mut self, value: u64);
    /// Quicker for values that are nearly always below 1000.
    fn put_small(&mut self, value: u32);
    fn put_int(&mut self, value: i64);
    /// Lower case, with no prefix.
    fn put_hex(&mut self, value: u64);
    /// JSON has no infinity and no NaN, so those become strings.
    fn put_float(&mut self, value: f64);
    /// Microseconds with three decimals.
    fn put_micros(&mut self, time: Nanos);
}

impl Numbers for Room<'_> {
    #[inline(always)]
    fn put_uint(&mut self, value: u64) {
        let len = write_uint(self.spare(LONGEST), value);
        self.advance(len);
    }

    #[inline(always)]
    fn put_small(&mut self, value: u32) {
        let Some(&triple) = TRIPLES.get(value as usize) else { return self.put_uint(value.into()) };
        let skipped = usize::from(value < 100) + usize::from(value < 10);
        self.put_prefix(&(u32::from_le_bytes(triple) >> (8 * skipped)).to_le_bytes(), 3 - skipped);
    }

    #[inline(always)]
    fn put_int(&mut self, value: i64) {
        self.put_prefix(b"-", usize::from(value < 0));
        self.put_uint(value.unsigned_abs());
    }

    #[inline(always)]
    fn put_hex(&mut self, value: u64) {
        let len = 16 - (value | 1).leading_zeros() as usize / 4;
        let aligned = value << (64 - 4 * len);
        let eight = |half: u64| {
            let half = (half | half << 16) & 0x0000_ffff_0000_ffff;
            let half = (half | half << 8) & 0x00ff_00ff_00ff_00ff;
            let nibbles = (half | half << 4) & 0x0f0f_0f0f_0f0f_0f0f;
            let letters = ((nibbles + 0x0606_0606_0606_0606) >> 4) & 0x0101_0101_0101_0101;
            u128::from(nibbles + ZEROS + letters * u64::from(b'a' - b'9' - 1))
        };
        self.put_prefix(
            &(eight(aligned >> 32) << 64 | eight(aligned & 0xffff_ffff)).to_be_bytes(),
            len,
        );
    }

    #[inline(always)]
    fn put_float(&mut self, value: f64) {
        let len = write_float(self.spare(LONGEST), value);
        self.advance(len);
    }

    #[inline(always)]
    fn put_micros(&mut self, time: Nanos) {
        if let Ok(short @ ..1_000_000) = u32::try_from(time.0) {
            // Most lengths are under a millisecond.
            let [whole, fraction] = [short / 1000, short % 1000];
            let skipped = usize::from(whole < 100) + usize::from(whole < 10);
            let word = |part: u32| u64::from(u32::from_le_bytes(TRIPLES[part as usize]));
            return self.put_prefix(
                &((word(whole) | word(fraction) << 32) >> (8 * skipped)).to_le_bytes(),
                7 - skipped,
            );
        }
        let len = write_micros(self.spare(LONGEST), time.0);
        self.advance(len);
    }
}

/// Writes timestamps. Neighbours share all but their last eight digits, so it keeps the others.
pub(crate) struct Clock {
    /// The tenth of a second that `leading` spells, in nanoseconds.
    start: i64,
    leading: [u8; 16],
    leading_len: usize,
}

impl Default for Clock {
    fn default() -> Self {
        Self { start: EIGHT_DIGITS as i64, leading: *b"1               ", leading_len: 1 }
    }
}

impl Clock {
    /// The last eight digits of `time`, if it has more than eight.
    #[inline(always)]
    fn last_digits(&mut self, time: Nanos) -> Option<[u32; 3]> {
        if time.0 < self.start || time.0 - self.start >= EIGHT_DIGITS as i64 {
            if time.0 < EIGHT_DIGITS as i64 {
                return None;
            }
            self.move_to(time.0 as u64 / EIGHT_DIGITS);
        }
        Some(triples((time.0 - self.start) as u32))
    }

    #[inline(never)]
    fn move_to(&mut self, tenths: u64) {
        self.start = (tenths * EIGHT_DIGITS) as i64;
        self.leading_len = write_uint(&mut self.leading, tenths);
    }

    /// Microseconds with three decimals.
    #[inline(always)]
    pub(crate) fn put_micros(&mut self, room: &mut Room<'_>, time: Nanos) {
        let Some(last) = self.last_digits(time) else { return room.put_micros(time) };
        room.put_prefix(&self.leading, self.leading_len);
        let spare = room.spare(10);
        spare[..4].copy_from_slice(&(last[0] >> 8).to_le_bytes());
        spare[2..6].copy_from_slice(&last[1].to_le_bytes());
        spare[6..].copy_from_slice(&last[2].to_le_bytes());
        room.advance(9);
    }

    /// Whole nanoseconds.
    #[inline(always)]
    pub(crate) fn put_nanos(&mut self, room: &mut Room<'_>, time: Nanos) {
        let Some(last) = self.last_digits(time) else { return room.put_int(time.0) };
        room.put_prefix(&self.leading, self.leading_len);
        put_eight(room, last);
    }

    /// Seconds with nine decimals, of a time that is not negative.
    #[inline(always)]
    pub(crate) fn put_seconds(&mut self, room: &mut Room<'_>, time: Nanos) {
        let last = if let Some(last) = self.last_digits(time) {
            let whole = self.leading_len - 1;
            room.put_prefix(b"0", usize::from(whole == 0));
            room.put_prefix(&self.leading, whole);
            room.put([b'.', self.leading[whole]]);
            last
        } else {
            room.put("0.0");
            triples(time.0 as u32)
        };
        put_eight(room, last);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tracemill_engine::Buffer;

    use super::*;

    fn text(put: impl FnOnce(&mut Room<'_>)) -> String {
        let mut buffer = Buffer::default();
        put(&mut buffer.room(32));
        String::from_utf8(buffer.to_vec()).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn numbers_read_as_the_standard_library_writes_them(value: i64, shift in 0..64u32, step in 0..200_000_000i64) {
            let (signed, unsigned) = (value >> shift, value as u64 >> shift);
            prop_assert_eq!(text(|room| room.put_int(signed)), signed.to_string());
            prop_assert_eq!(text(|room| room.put_uint(unsigned)), unsigned.to_string());
            prop_assert_eq!(text(|room| room.put_small(unsigned as u32)), (unsigned as u32).to_string());
            prop_assert_eq!(text(|room| room.put_hex(unsigned)), format!("{unsigned:x}"));
            let mut clock = Clock::default();
            for time in [signed, signed.saturating_add(step), i64::MAX, i64::MIN, 0] {
                let (sign, size) = (if time < 0 { "-" } else { "" }, time.unsigned_abs());
                let micros = format!("{sign}{}.{:03}", size / 1000, size % 1000);
                prop_assert_eq!(&text(|room| room.put_micros(Nanos(time))), &micros);
                prop_assert_eq!(&text(|room| clock.put_micros(room, Nanos(time))), &micros);
                prop_assert_eq!(text(|room| clock.put_nanos(room, Nanos(time))), time.to_string());
                if time >= 0 {
                    let seconds = format!("{}.{:09}", size / 1_000_000_000, size % 1_000_000_000);
                    prop_assert_eq!(text(|room| clock.put_seconds(room, Nanos(time))), seconds);
                }
            }
        }
    }
}
