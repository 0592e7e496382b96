//! Where flows are attached. A slice around such a place is kept whenever that flow is.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use hashbrown::HashMap;
use tracemill_model::{Nanos, Thread};

use super::rank::Rank;
use super::survey::FlowEvent;

/// The anchors of all threads.
pub(super) struct Anchors {
    threads: HashMap<Thread, Places>,
    any_lead: bool,
}

/// One thread's anchors.
struct Places {
    /// In order.
    times: Vec<Nanos>,
    /// A binary tree of maxima, whose second half has the rank at each time.
    ranks: Vec<Rank>,
    /// Events that lead to the next slice, in order, each with the first start seen since.
    leading: Vec<(Nanos, Rank, AtomicI64)>,
}

impl Anchors {
    pub(super) fn new(mut events: Vec<(Rank, FlowEvent)>, floor: Rank) -> Self {
        events.retain(|event| event.0 >= floor);
        events.sort_unstable_by_key(|(_, event)| (event.thread, event.time));
        let of_thread = |events: &[(Rank, FlowEvent)]| {
            let mut places =
                Places::new(events.iter().map(|&(rank, event)| (event.time, rank)).collect());
            let leading = events.iter().filter(|(_, event)| event.leads_to_next);
            places.leading =
                leading.map(|&(rank, event)| (event.time, rank, i64::MAX.into())).collect();
            (events[0].1.thread, places)
        };
        Self {
            threads: events.chunk_by(|a, b| a.1.thread == b.1.thread).map(of_thread).collect(),
            any_lead: events.iter().any(|(_, event)| event.leads_to_next),
        }
    }

    /// Whether any flow leads to its thread's next slice, so that starts must be noted.
    #[inline(always)]
    pub(super) fn any_lead(&self) -> bool {
        self.any_lead
    }

    pub(super) fn finder(&self, thread: Thread) -> Finder<'_> {
        let places = self.threads.get(&thread);
        let clear = if places.is_some() { Nanos::MIN } else { Nanos::MAX };
        Finder { places, clear: (Nanos::MIN, clear) }
    }

    /// Adds an anchor at the start of each slice that a flow leads to.
    pub(super) fn settle(&mut self) {
        for places in self.threads.values_mut().filter(|places| !places.leading.is_empty()) {
            let ranks = &places.ranks[places.times.len()..];
            let mut all = Vec::from_iter(places.times.iter().copied().zip(ranks.iter().copied()));
            let mut next = i64::MAX;
            for (_, rank, start) in places.leading.drain(..).rev() {
                next = next.min(start.into_inner());
                all.push((Nanos(next), rank));
            }
            all.sort_unstable();
            *places = Places::new(all);
        }
    }
}

impl Places {
    fn new(sorted: Vec<(Nanos, Rank)>) -> Self {
        let (times, leaves): (Vec<_>, Vec<_>) = sorted.into_iter().unzip();
        let mut ranks = leaves.repeat(2);
        for node in (1..times.len()).rev() {
            ranks[node] = ranks[2 * node].max(ranks[2 * node + 1]);
        }
        Self { times, ranks, leading: Vec::new() }
    }

    fn highest(&self, from: usize, to: usize) -> Rank {
        let (mut from, mut to) = (from + self.times.len(), to + self.times.len());
        let mut highest = Rank::LOWEST;
        while from < to {
            highest = highest.max(self.ranks[from]).max(self.ranks[to - 1]);
            (from, to) = (from.div_ceil(2), to / 2);
        }
        highest
    }
}

/// Looks up one thread's anchors. Most slices lie between the same two as the slice before.
pub(super) struct Finder<'a> {
    places: Option<&'a Places>,
    /// There is no anchor between these times.
    clear: (Nanos, Nanos),
}

impl Finder<'_> {
    /// The highest rank from `start` to `end`, both included.
    #[inline(always)]
    pub(super) fn pull(&mut self, start: Nanos, end: Nanos) -> Rank {
        if self.clear.0 < start && end < self.clear.1 {
            Rank::LOWEST
        } else {
            self.look(start, end)
        }
    }

    #[inline(never)]
    fn look(&mut self, start: Nanos, end: Nanos) -> Rank {
        let Some(places @ Places { times, .. }) = self.places else { return Rank::LOWEST };
        let to = times.partition_point(|&time| time <= end);
        let before = times[..to].last().copied().unwrap_or(Nanos::MIN);
        self.clear = (before, times.get(to).copied().unwrap_or(Nanos::MAX));
        if before < start {
            return Rank::LOWEST;
        }
        places.highest(times[..to].partition_point(|&time| time < start), to)
    }

    /// Notes the start of a slice, and returns whether it may be the one that a flow leads to.
    #[inline(always)]
    pub(super) fn note_start(&self, start: Nanos) -> bool {
        let Some(Places { leading, .. }) = self.places else { return false };
        let before = leading[..leading.partition_point(|event| event.0 <= start)].last();
        before.is_some_and(|(.., first)| {
            start.0 <= first.load(Relaxed) && start.0 <= first.fetch_min(start.0, Relaxed)
        })
    }
}
