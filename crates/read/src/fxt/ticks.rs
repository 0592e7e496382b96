//! Ticks to nanoseconds: exact, rounded down, and without a division.

use std::num::NonZero;

use tracemill_model::Nanos;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The length of a tick in nanoseconds, as a whole part and 128 bits of fraction.
///
/// The fraction is rounded up by less than 2^-128. Times 2^64 ticks that is less than one part in
/// the rate, the least by which a true quotient can fall short of an integer. So the floor is right.
#[derive(Clone, Copy)]
pub(super) struct TickRate {
    whole: u64,
    fraction_high: u64,
    fraction_low: u64,
    most_ticks: u64,
}

impl TickRate {
    pub(super) fn per_second(rate: NonZero<u64>) -> Self {
        let (wide, remainder) = (u128::from(rate.get()), u128::from(NANOS_PER_SECOND % rate) << 64);
        Self {
            whole: NANOS_PER_SECOND / rate,
            fraction_high: (remainder / wide) as u64,
            fraction_low: ((remainder % wide) << 64).div_ceil(wide) as u64,
            most_ticks: (((wide << 63) - 1) / u128::from(NANOS_PER_SECOND))
                .try_into()
                .unwrap_or(u64::MAX),
        }
    }

    /// None if the time does not fit.
    #[inline(always)]
    pub(super) fn to_nanos(self, ticks: u64) -> Option<Nanos> {
        let times = |factor: u64| u128::from(ticks) * u128::from(factor);
        let fraction = (times(self.fraction_high) + (times(self.fraction_low) >> 64)) >> 64;
        (ticks <= self.most_ticks).then(|| Nanos((ticks * self.whole + fraction as u64) as i64))
    }
}

impl Default for TickRate {
    fn default() -> Self {
        Self::per_second(const { NonZero::new(NANOS_PER_SECOND).unwrap() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equals_wide_division(rate: u64, rate_shift in 0..64u32, ticks: u64, shift in 0..64u32, whole_seconds: bool) {
            let rate = (rate >> rate_shift).max(1);
            let ticks = if whole_seconds { (ticks >> shift) / rate * rate } else { ticks >> shift };
            let expected = i64::try_from(u128::from(ticks) * 1_000_000_000 / u128::from(rate)).ok().map(Nanos);
            prop_assert_eq!(TickRate::per_second(NonZero::new(rate).unwrap()).to_nanos(ticks), expected);
        }
    }
}
