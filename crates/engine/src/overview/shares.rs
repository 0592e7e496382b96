//! The kinds of content, and how they share the room.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Slices,
    Spans,
    Counters,
    Instants,
    Logs,
    /// With the slices that they are attached to.
    Flows,
    Scheduling,
    SampledStacks,
    Samples,
    SliceStacks,
    SelfTimes,
}

impl Kind {
    pub(super) const ALL: [Self; 11] = [
        Self::Slices,
        Self::Spans,
        Self::Counters,
        Self::Instants,
        Self::Logs,
        Self::Flows,
        Self::Scheduling,
        Self::SampledStacks,
        Self::Samples,
        Self::SliceStacks,
        Self::SelfTimes,
    ];

    /// Its part of the room, while all kinds want more.
    pub(super) fn share(self) -> f64 {
        match self {
            Self::Slices | Self::SampledStacks | Self::SliceStacks => 10.0,
            Self::Scheduling | Self::Samples => 4.0,
            Self::Counters | Self::SelfTimes => 3.0,
            Self::Spans | Self::Flows => 2.0,
            Self::Instants | Self::Logs => 1.0,
        }
    }
}

/// A value for each kind.
#[derive(Clone, Copy, Default)]
pub(super) struct PerKind<T>(pub [T; Kind::ALL.len()]);

impl<T> PerKind<T> {
    pub(super) fn new(value: impl FnMut(Kind) -> T) -> Self {
        Self(Kind::ALL.map(value))
    }
}

impl PerKind<u64> {
    pub(super) fn add(&mut self, more: &Self) {
        self.0.iter_mut().zip(more.0).for_each(|(sum, more)| *sum += more);
    }
}

impl<T> Index<Kind> for PerKind<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, kind: Kind) -> &T {
        &self.0[kind as usize]
    }
}

impl<T> IndexMut<Kind> for PerKind<T> {
    #[inline(always)]
    fn index_mut(&mut self, kind: Kind) -> &mut T {
        &mut self.0[kind as usize]
    }
}

/// The most that each kind may take of `room`. What one does not demand goes to the others.
pub(super) fn allowances(demands: &PerKind<f64>, room: f64) -> PerKind<f64> {
    let mut kinds = Kind::ALL;
    kinds.sort_by(|&a, &b| (demands[a] / a.share()).total_cmp(&(demands[b] / b.share())));
    let (mut left, mut shares) = (room, kinds.iter().map(|kind| kind.share()).sum::<f64>());
    for kind in kinds {
        if demands[kind] * shares > left * kind.share() {
            return PerKind::new(|kind| (left / shares * kind.share()).min(room));
        }
        (left, shares) = (left - demands[kind], shares - kind.share());
    }
    PerKind::new(|_| room)
}

/// The part of `demand` that `allowance` meets.
pub(super) fn fraction(allowance: f64, demand: f64) -> f64 {
    if allowance.max(0.0) >= demand { 1.0 } else { allowance.max(0.0) / demand }
}
