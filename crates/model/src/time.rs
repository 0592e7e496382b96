//! Time, and other measures of weight.

use serde::Serialize;

/// A time on the trace's own clock, or a length of time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Nanos(pub i64);

impl Nanos {
    /// The earliest time.
    pub const MIN: Self = Self(i64::MIN);
    /// The latest time, 292 years after the clock's zero.
    pub const MAX: Self = Self(i64::MAX);

    /// The time that is `length` later, or the limit of time.
    #[inline]
    pub fn plus(self, length: Self) -> Self {
        Self(self.0.saturating_add(length.0))
    }

    /// The time from `earlier` to `self`, negative if they are the other way round.
    #[inline]
    pub fn since(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }
}

/// What the weight of a stack measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Unit {
    /// Time.
    #[serde(rename = "ns")]
    Nanos,
    /// A number of samples.
    #[default]
    #[serde(rename = "samples")]
    Samples,
    /// A number of objects allocated.
    #[serde(rename = "allocations")]
    Allocations,
    /// A number of the events that a counter of the processor or kernel counts.
    #[serde(rename = "events")]
    Events,
    /// An amount of memory.
    #[serde(rename = "bytes")]
    Bytes,
}

impl Unit {
    /// Every unit.
    pub const ALL: &[Self] =
        &[Self::Nanos, Self::Samples, Self::Allocations, Self::Events, Self::Bytes];

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nanos => "ns",
            Self::Samples => "samples",
            Self::Allocations => "allocations",
            Self::Events => "events",
            Self::Bytes => "bytes",
        }
    }
}
