//! The order in which things are kept. Of each kind, an overview has all that reach some rank.

use tracemill_model::{Nanos, Offset, Thread};

/// The higher, the sooner kept. It depends on the content alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(pub u64);

impl Rank {
    /// Everything reaches it.
    pub(super) const LOWEST: Self = Self(0);
    /// Nothing does.
    pub(super) const BEYOND: Self = Self(u64::MAX);
    /// Ranks by lot are spread evenly from one up to this.
    const LOTS: u64 = 1 << 63;

    /// By lot, the same for the same numbers.
    #[inline(always)]
    pub(super) fn by_lot(first: u64, second: u64) -> Self {
        let mixed = (first ^ second.rotate_left(32)).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self((mixed ^ mixed >> 31) >> 1 | 1)
    }

    /// By lot, for the record at `at`.
    #[inline(always)]
    pub(super) fn of_record(at: Offset, thread: Thread) -> Self {
        Self::by_lot(at.0, thread.tid.0)
    }

    /// All events of a flow have one rank, so they stay or go together.
    pub(super) fn of_flow(id: u64) -> Self {
        Self::by_lot(id, 0)
    }

    /// By `amount`, and equal amounts by `lot`.
    #[inline(always)]
    pub(super) fn by_amount(amount: u64, lot: Self) -> Self {
        Self(if amount < 1 << 43 { amount << 20 | lot.0 >> 43 } else { 1 << 63 | amount >> 2 })
    }

    /// The lot goes by the start, so a parent is never below a child of its length.
    #[inline(always)]
    pub(super) fn of_slice(thread: Thread, start: Nanos, end: Nanos) -> Self {
        let length = end.max(start).0.abs_diff(start.0);
        Self::by_amount(length, Self::by_lot(start.0 as u64, thread.tid.0))
    }

    /// The rank that this `fraction` of lots reach.
    pub(super) fn for_fraction(fraction: f64) -> Self {
        Self(((1.0 - fraction) * Self::LOTS as f64) as u64)
    }

    /// The fraction of lots that reach it.
    pub(super) fn fraction(self) -> f64 {
        (Self::LOTS - self.0) as f64 / Self::LOTS as f64
    }

    /// The rank that half as many lots reach.
    pub(super) fn halfway_up(self) -> Self {
        Self(self.0 + (Self::LOTS - self.0).div_ceil(2))
    }
}
