//! A place in a store's time, with all that is under way there.

use std::ops::{ControlFlow, Range};

use hashbrown::HashMap;
use tracemill_model::Nanos;

use super::entry::{self, Entry, Kept, Tag};
use super::store::Store;
use crate::Result;
use crate::sort::Merge;

#[derive(Clone)]
pub(super) struct Sweep<'s> {
    rows: Merge<'s>,
    /// An entry that was read, and proved to be past the end that was asked for.
    next: Option<Kept>,
    /// The slices, spans and samples that reach the latest end, in order of their starts.
    pub(super) crossing: Vec<Kept>,
    /// The latest event of each set of series, and the latest switch of each busy processor.
    pub(super) counters: HashMap<u64, Kept>,
    pub(super) running: HashMap<u32, Kept>,
    /// The store's latest time.
    pub(super) last: Nanos,
}

/// The latest time stands for no end at all.
#[inline(always)]
fn precedes(time: Nanos, end: Nanos) -> bool {
    time < end || end == Nanos::MAX
}

/// The time until which an entry goes on.
#[inline(always)]
pub(super) fn reach(entry: &Entry) -> Nanos {
    match entry.tag {
        Tag::LastingSample => Nanos(entry.time.0.saturating_add_unsigned(entry.word)),
        _ => entry.end,
    }
}

impl<'s> Sweep<'s> {
    /// Goes to `start`.
    pub(super) fn new(store: &'s Store<'s>, start: Nanos) -> Result<Self> {
        let (next, crossing, counters, running) = Default::default();
        let mut sweep = Self {
            rows: store.timed.merge()?,
            next,
            crossing,
            counters,
            running,
            last: store.findings.extent.1,
        };
        sweep.advance(start, |_, _| ControlFlow::Continue(()))?;
        if start > sweep.last {
            (sweep.counters, sweep.running) = Default::default();
        }
        Ok(sweep)
    }

    /// Visits the entries before `end`, until `visit` breaks. Returns whether it did.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        end: Nanos,
        mut visit: impl FnMut(Entry, &[u8]) -> ControlFlow<()>,
    ) -> Result<bool> {
        let Self { rows, next, crossing, counters, running, .. } = self;
        let mut pass = |entry: Entry, payload: &[u8]| {
            match entry.tag {
                Tag::Counter => counters.entry(entry.link).or_default().set(entry, payload),
                Tag::Switch => running.entry(entry.number).or_default().set(entry, payload),
                Tag::SwitchToIdle => drop(running.remove(&entry.number)),
                _ if !precedes(reach(&entry), end) => crossing.push(Kept::new(entry, payload)),
                _ => {}
            }
            visit(entry, payload)
        };
        if let Some(Kept { entry, payload }) = next.take_if(|next| precedes(next.entry.time, end))
            && pass(entry, &payload).is_break()
        {
            return Ok(true);
        }
        if next.is_some() {
            return Ok(false);
        }
        let stopped = rows.read(|_, row| {
            let (entry, payload) = Entry::from_row(row);
            if precedes(entry.time, end) {
                return pass(entry, payload);
            }
            *next = Some(Kept::new(entry, payload));
            ControlFlow::Break(())
        })?;
        Ok(stopped && next.is_none())
    }

    /// Takes what is under way here, and keeps what also reaches `end`.
    pub(super) fn take_crossing(&mut self, end: Nanos) -> Vec<Kept> {
        let crossing = self.crossing.clone();
        self.crossing.retain(|kept| !precedes(reach(&kept.entry), end));
        crossing
    }

    /// Whether nothing starts or goes on in `window`, at whose start it stands.
    pub(super) fn is_empty(&self, window: Range<Nanos>) -> bool {
        self.next.as_ref().is_none_or(|next| !precedes(next.entry.time, window.end))
            && (self.running.is_empty() || window.start >= self.last)
            && self.crossing.iter().all(|kept| reach(&kept.entry) <= window.start)
    }

    /// The time of the first entry that, with those before it, costs over `budget`, and is later
    /// than the next one. Also returns the cost of all before it that are before `end`.
    pub(super) fn spend(&self, budget: u64, end: Nanos) -> Result<(Option<Nanos>, u64)> {
        let Some(next) = self.next.as_ref().filter(|next| precedes(next.entry.time, end)) else {
            return Ok((None, 0));
        };
        let (mut cost, mut found) = (entry::cost(&next.payload), None);
        self.rows.clone().read(|_, row| {
            let (entry, payload) = Entry::from_row(row);
            if !precedes(entry.time, end) {
                return ControlFlow::Break(());
            }
            if cost >= budget && entry.time > next.entry.time {
                found = Some(entry.time);
                return ControlFlow::Break(());
            }
            cost += entry::cost(payload);
            ControlFlow::Continue(())
        })?;
        Ok((found, cost))
    }

    /// Bytes read so far, and in all.
    pub(super) fn progress(&self) -> (u64, u64) {
        self.rows.progress()
    }
}
