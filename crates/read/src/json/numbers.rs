//! Numbers, taken from their digits. Through a double, large times would lose their nanoseconds.

use tracemill_model::Nanos;

use super::{Fault, Parsed, Parser, structure};

/// The decimal places from microseconds to nanoseconds.
pub(crate) const MICROS: i32 = 3;
/// Those from seconds.
pub(crate) const SECONDS: i32 = 9;

const POWERS: [u64; 10] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// The value and number of the digits, up to eight, that `word` starts with.
#[inline(always)]
fn leading_digits(word: [u8; 8]) -> (u64, usize) {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    let values = u64::from_le_bytes(word) ^ (EACH * u64::from(b'0'));
    // A carry can only mark a byte above one that is no digit either.
    let others = (values | values.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    let len = others.trailing_zeros() as usize / 8;
    // Each step joins neighbouring lanes.
    let ones = values.unbounded_shl(64 - 8 * len as u32);
    let tens = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let hundreds = (tens.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (hundreds.wrapping_mul(10_000 << 32 | 1) >> 32, len)
}

/// A decimal number times ten to the power of `places`, to the nearest integer. None if it is no
/// number. One of over 30 digits before the point is cut down to that.
pub(crate) fn scaled(token: &[u8], places: i32) -> Option<i128> {
    const HUGE: i128 = 10i128.pow(30);
    let (mantissa, exponent) = match token.iter().position(|byte| byte | 0x20 == b'e') {
        Some(at) => (&token[..at], str::from_utf8(&token[at + 1..]).ok()?.parse::<i16>().ok()?),
        None => (token, 0),
    };
    let (sign, digits) = mantissa.strip_prefix(b"-").map_or((1, mantissa), |digits| (-1, digits));
    let mut parts = digits.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    let digits = whole.iter().chain(fraction);
    if !digits.clone().all(u8::is_ascii_digit) || whole.len() + fraction.len() == 0 {
        return None;
    }
    let mut digits = digits.map(|digit| i128::from(digit - b'0'));
    let Ok(kept) = usize::try_from(whole.len() as i64 + i64::from(places) + i64::from(exponent))
    else {
        return Some(0);
    };
    let mut value = 0;
    for _ in 0..kept.min(whole.len() + fraction.len() + 30) {
        value = (10 * value + digits.next().unwrap_or(0)).min(HUGE);
    }
    Some(sign * (value + i128::from(digits.next() >= Some(5))))
}

impl Parser<'_> {
    /// The value of up to 15 digits at `at`, their end, and the byte there.
    #[inline(always)]
    fn digits_at(&self, at: usize) -> Option<(u64, usize, u8)> {
        let bytes: &[u8; 16] = self.bytes.get(at..)?.first_chunk()?;
        let (mut value, mut len) = leading_digits(*bytes.first_chunk()?);
        if len == 8 {
            let (low, more) = leading_digits(*bytes.last_chunk()?);
            (value, len) = (value * POWERS[more] + low, 8 + more);
        }
        (len > 0).then_some((value, at + len, *bytes.get(len)?))
    }

    /// A plain, short integer with no sign, if that is what comes next.
    #[inline(always)]
    pub(crate) fn small_integer(&mut self) -> Option<u64> {
        self.peek().ok()?;
        let (value, end, next) = self.digits_at(self.at)?;
        ends_number(next).then(|| {
            self.at = end;
            value
        })
    }

    /// Adds, times `scale`, the plain integers that come next with a comma after each and no space.
    /// That is nearly all of a long list, and faster than one item at a time.
    #[inline(always)]
    pub(crate) fn plain_items(&mut self, scale: i64, values: &mut Vec<i64>) {
        let mut at = self.at;
        // With the commas known, no number has to wait for the one before.
        while let Some(bytes) = self.bytes[at..].first_chunk::<72>() {
            let (mut commas, mut start) =
                (structure::places(&structure::load(&bytes.as_chunks().0[0]), b','), 0);
            while commas != 0 {
                let comma = commas.trailing_zeros() as usize;
                let (value, len) = leading_digits(bytes[start % 64..].as_chunks().0[0]);
                if len == 0 || start + len != comma {
                    break;
                }
                values.push(value as i64 * scale);
                (start, commas) = (comma + 1, commas & (commas - 1));
            }
            at += start;
            if commas != 0 || start == 0 {
                break;
            }
        }
        self.at = at;
    }

    /// An integer, perhaps quoted. A fraction is rounded.
    #[inline(always)]
    pub(crate) fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let value = match self.small_integer() {
            Some(value) => value.into(),
            None => self.any_number(0)?,
        };
        T::try_from(value).map_err(|_| Fault::Bad)
    }

    /// Microseconds, perhaps quoted. None if they are beyond what a time can hold.
    #[inline(always)]
    pub(crate) fn micros(&mut self) -> Parsed<Option<Nanos>> {
        self.time(MICROS)
    }

    /// The same, in the unit that has this many decimal places of nanoseconds.
    #[inline(always)]
    pub(crate) fn time(&mut self, places: i32) -> Parsed<Option<Nanos>> {
        self.peek()?;
        let nanos = match self.plain_decimal(places as usize) {
            Some(nanos) => nanos.into(),
            None => self.any_number(places)?,
        };
        Ok(i64::try_from(nanos).ok().map(Nanos))
    }

    /// [`scaled`], for the usual number: it has no sign or exponent, and is not near the end.
    #[inline(always)]
    fn plain_decimal(&mut self, places: usize) -> Option<u64> {
        let (whole, mut end, mut next) = self.digits_at(self.at)?;
        let mut value = whole.checked_mul(POWERS[places])?;
        if next == b'.' {
            let (start, mut fraction) = (end + 1, 0);
            let digits = self.bytes.get(start..)?.first_chunk::<32>()?;
            let len = digits.iter().position(|byte| !byte.is_ascii_digit())?;
            for (index, digit) in digits[..places].iter().enumerate() {
                fraction = 10 * fraction + if index < len { u64::from(digit - b'0') } else { 0 };
            }
            value = value
                .checked_add(fraction + u64::from((len > places) & (digits[places] >= b'5')))?;
            (end, next) = (start + len, digits[len]);
        }
        ends_number(next).then(|| {
            self.at = end;
            value
        })
    }

    #[inline(never)]
    fn any_number(&mut self, places: i32) -> Parsed<i128> {
        let token = self.scalar()?;
        scaled(token, places).ok_or(if self.rest().is_empty() { Fault::Short } else { Fault::Bad })
    }
}

#[inline(always)]
fn ends_number(byte: u8) -> bool {
    // `]` and `}` differ in one bit.
    (byte == b',') | (byte == b':') | (byte | 0x20 == b'}') | (byte <= b' ')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_spelling_of_a_time_keeps_its_nanoseconds(bits: i64, shift in 0..64u32, padding in 0..40usize) {
            let nanos = bits >> shift;
            let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
            let decimal = format!("{sign}{}.{:03}", size / 1000, size % 1000);
            let short = decimal.trim_end_matches('0').trim_end_matches('.');
            for spelling in [&decimal, short, &format!("{decimal}49"), &format!("\"{decimal}\""), &format!("{nanos}E-3")] {
                let text = format!(" {spelling},{}", " ".repeat(padding));
                let mut parser = Parser::new(text.as_bytes());
                prop_assert_eq!(parser.micros(), Ok(Some(Nanos(nanos))), "{}", text);
                prop_assert!(parser.eat(b','));
            }
            let text = format!("{nanos}]{}", " ".repeat(padding));
            prop_assert_eq!(Parser::new(text.as_bytes()).integer(), Ok(nanos));
        }
    }

    #[test]
    fn digits_below_a_nanosecond_round_and_huge_times_are_refused() {
        let micros = |text: &str| Parser::new(format!("{text},").as_bytes()).micros();
        assert_eq!(micros("1.2339999999"), Ok(Some(Nanos(1234))));
        assert_eq!(micros("1e-9"), Ok(Some(Nanos(0))));
        assert_eq!(micros("1.5e+3"), Ok(Some(Nanos(1_500_000))));
        assert_eq!(micros("1e300"), Ok(None));
        assert_eq!(micros("inf"), Err(Fault::Bad));
    }
}
