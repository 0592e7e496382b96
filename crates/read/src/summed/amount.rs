//! Weights that may have decimals.

const BILLION: u64 = 1_000_000_000;

/// A weight, to nine decimals.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Amount {
    pub(crate) whole: u64,
    pub(crate) billionths: u32,
}

impl Amount {
    pub(crate) const MOST_DECIMALS: u32 = 9;

    pub(crate) fn whole(whole: u64) -> Self {
        Self { whole, billionths: 0 }
    }

    /// How many decimals it needs.
    pub(crate) fn decimals(self) -> u32 {
        let is_enough = |&decimals: &u32| {
            self.billionths.is_multiple_of(10u32.pow(Self::MOST_DECIMALS - decimals))
        };
        (0..Self::MOST_DECIMALS).find(is_enough).unwrap_or(Self::MOST_DECIMALS)
    }

    /// The nearest integer to it times `factor`, which is at most a billion.
    pub(super) fn times(self, factor: u64) -> u64 {
        let fraction = (u64::from(self.billionths) * factor + BILLION / 2) / BILLION;
        self.whole.saturating_mul(factor).saturating_add(fraction)
    }
}
