//! Viewers read times as doubles, which keep nanoseconds for 100 days, and drop negative ones.
//! So a trace that starts outside that range is written relative to an origin.

use std::sync::OnceLock;

use tracemill_model::{Loss, Nanos};

const DAY: i64 = 24 * 60 * 60 * 1_000_000_000;
const EXACT_RANGE: i64 = 100 * DAY;

/// The origin, which the trace's first timestamp in file order settles.
#[derive(Default)]
pub(super) struct Origin(OnceLock<Nanos>);

impl Origin {
    /// What is subtracted from every time, if anything.
    pub(super) fn shift(&self) -> Option<Nanos> {
        self.0.get().copied().filter(|&origin| origin != Nanos(0))
    }
}

/// One worker's view of the [`Origin`].
pub(super) struct Timeline<'a> {
    shared: &'a Origin,
    origin: i64,
    /// Zero until the origin is known.
    range: u64,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(shared: &'a Origin) -> Self {
        Self { shared, origin: 0, range: 0 }
    }

    /// The time to write, in the usual case.
    #[inline(always)]
    pub(super) fn exact(&self, time: Nanos) -> Option<Nanos> {
        let shifted = time.0.wrapping_sub(self.origin);
        ((shifted as u64) < self.range).then_some(Nanos(shifted))
    }

    /// The time from the origin to `time`, or none if that is earlier.
    pub(super) fn reach(&self, time: Nanos) -> Nanos {
        time.since(Nanos(self.origin)).max(Nanos(0))
    }

    /// The time to write in any case, and what that loses.
    #[cold]
    pub(super) fn settle(
        &mut self,
        time: Nanos,
        wait_for_turn: impl FnOnce(),
    ) -> (Nanos, Option<Loss>) {
        if self.shared.0.get().is_none() {
            wait_for_turn();
        }
        // At least a day early, because the first time in the file need not be the earliest.
        let early = || time.0.div_euclid(DAY).saturating_sub(1).saturating_mul(DAY);
        let origin = *self
            .shared
            .0
            .get_or_init(|| Nanos(if (0..EXACT_RANGE).contains(&time.0) { 0 } else { early() }));
        // The range must not wrap around from the latest times to the earliest.
        (self.origin, self.range) = (origin.0, EXACT_RANGE.min(Nanos::MAX.since(origin).0) as u64);
        match time.since(origin) {
            Nanos(..0) => (Nanos(0), Some(Loss::TimeBeforeOrigin)),
            shifted @ Nanos(EXACT_RANGE..) => (shifted, Some(Loss::TimeImprecise)),
            shifted => (shifted, None),
        }
    }
}
