//! Chooses a stretch of time to look at in full detail.

use std::ops::Range;

use tracemill_model::Nanos;

use super::survey::{Survey, TELLING};

impl Survey {
    /// The shortest window that has about `records` records, with round edges.
    pub(super) fn busy_window(&self, records: f64) -> Option<Range<Nanos>> {
        let mut times = Vec::from_iter(self.moments.items.iter().map(|item| item.1.0.0));
        times.sort_unstable();
        // A burst at one time cannot be cut, so there is no use in looking at it.
        times.dedup();
        let distinct = times.len() as f64 / self.moments.items.len() as f64;
        let wanted = records * self.moments.floor.fraction() * distinct;
        let steps = (wanted as usize).max(TELLING).min(times.len() / 2);
        let length = |times: &[i64]| times[steps].abs_diff(times[0]);
        let densest = times.windows(steps + 1).min_by_key(|times| length(times))?;
        let (mut start, mut length) = (densest[0], length(densest));
        if wanted < steps as f64 {
            (start, length) = (densest[steps / 2], (length as f64 * wanted / steps as f64) as u64);
        }
        let unit = 10i64.pow((length / 10).max(1).ilog10());
        let start = start.saturating_sub(start.rem_euclid(unit));
        let length = (length - length % unit as u64).max(1);
        Some(Nanos(start)..Nanos(start.saturating_add_unsigned(length)))
    }
}
