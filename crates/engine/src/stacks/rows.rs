//! How events are laid out as rows for the sorter.

use tracemill_model::{Nanos, Offset, Pid, Scope, StackId, Thread, Tid, Weight};

use crate::pack::{time_word, word_time};
use crate::sort::{Key, Lane, Row};

/// What a lane holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LaneOf {
    Thread(Thread),
    Scheduler(Tid),
    Async(Pid),
    /// By the series' raw number.
    Counter(u32),
}

impl LaneOf {
    /// A thread's scheduling seldom names its process, so lanes go by thread id and it follows the
    /// thread's events. What belongs to no thread comes last.
    #[inline(always)]
    pub(super) fn lane(self) -> Lane {
        match self {
            Self::Thread(thread) => Lane(thread.tid.0, 0, thread.pid.0),
            Self::Scheduler(tid) => Lane(tid.0, 1, 0),
            Self::Async(pid) => Lane(u64::MAX, 2, pid.0),
            Self::Counter(series) => Lane(u64::MAX, 3, series.into()),
        }
    }

    pub(super) fn from(lane: Lane) -> Self {
        match lane {
            Lane(tid, 0, pid) => Self::Thread(Thread::new(pid, tid)),
            Lane(tid, 1, _) => Self::Scheduler(Tid(tid)),
            Lane(_, 2, pid) => Self::Async(Pid(pid)),
            Lane(_, _, series) => Self::Counter(series as u32),
        }
    }
}

/// What a row is. Its first value holds this and a raw frame or stack number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Begin,
    End,
    /// Its length is in its key.
    Complete,
    /// With a [`SampledStack`] for its number, and a [`weight_word`].
    Sample,
    /// With its [`Scope`] as a number.
    Instant,
    Log,
    /// With the flow's id.
    Flow,
    FlowEnd,
}

impl Kind {
    #[inline(always)]
    pub(super) fn with(self, number: u32) -> u64 {
        self as u64 | u64::from(number) << 3
    }

    #[inline(always)]
    pub(super) fn of(row: &Row<'_>) -> (Self, u32) {
        let kind = match row.values[0] & 7 {
            0 => Self::Begin,
            1 => Self::End,
            2 => Self::Complete,
            3 => Self::Sample,
            4 => Self::Instant,
            5 => Self::Log,
            6 => Self::Flow,
            _ => Self::FlowEnd,
        };
        (kind, (row.values[0] >> 3) as u32)
    }
}

/// A stack in one of the two tables of samples.
#[derive(Clone, Copy)]
pub(super) enum SampledStack {
    /// In the table that the workers fill.
    Shared(StackId),
    /// In the reader's.
    Listed(StackId),
}

impl SampledStack {
    #[inline(always)]
    pub(super) fn number(self) -> u32 {
        match self {
            Self::Shared(id) => id.0 << 1,
            Self::Listed(id) => id.0 << 1 | 1,
        }
    }

    #[inline(always)]
    pub(super) fn from(number: u32) -> Self {
        let id = StackId(number >> 1);
        if number & 1 == 0 { Self::Shared(id) } else { Self::Listed(id) }
    }
}

/// A sample's weight, or none for the end of sampling. The usual case of V8 takes no room.
#[inline(always)]
pub(super) fn weight_word(weight: Option<Weight>) -> u64 {
    match weight {
        Some(Weight::UntilNext) => 0,
        None => 1,
        Some(Weight::Fixed(weight)) => weight.saturating_add(2),
    }
}

#[inline(always)]
pub(super) fn word_weight(word: u64) -> Option<Weight> {
    match word {
        0 => Some(Weight::UntilNext),
        1 => None,
        _ => Some(Weight::Fixed(word - 2)),
    }
}

#[inline(always)]
pub(super) fn word_scope(word: u64) -> Scope {
    [Scope::Thread, Scope::Process, Scope::Global][word as usize]
}

/// A counter's value. Swapped, the zeros at the end of a round number pack to nothing.
#[inline(always)]
pub(super) fn counter_values(value: f64) -> [u64; 2] {
    [value.to_bits().swap_bytes(), 0]
}

/// The reverse of [`counter_values`].
#[inline(always)]
pub(super) fn counted(row: &Row<'_>) -> f64 {
    f64::from_bits(row.values[0].swap_bytes())
}

/// By time, then in file order.
#[inline(always)]
pub(super) fn key(time: Nanos, at: Offset) -> Key {
    [time_word(time), 0, at.0]
}

/// Before all else of its time, which is after all of the nanosecond before.
pub(super) fn early_key(time: Nanos, at: Offset) -> Key {
    time_word(time).checked_sub(1).map_or(key(time, at), |before| [before, u64::MAX, at.0])
}

/// The position of an end. An early one has no place in the file's order.
#[inline(always)]
pub(super) fn end_at(key: Key) -> Offset {
    Offset(if key[1] == 0 { key[2] } else { 0 })
}

/// The time of a thread's row.
#[inline(always)]
pub(super) fn key_time(key: Key) -> Nanos {
    word_time(key[0].wrapping_add((key[1] == u64::MAX).into()))
}

/// After all else of its time, and the longest first. Of equal ones the later in the file comes
/// first and is the parent, since a slice is written when it ends.
#[inline(always)]
pub(super) fn complete_key(start: Nanos, length: Nanos, at: Offset) -> Key {
    [time_word(start), !(length.0 as u64 + 1), !at.0]
}

/// The end and position of a complete slice.
#[inline(always)]
pub(super) fn complete_end(key: Key) -> (Nanos, Offset) {
    (Nanos(word_time(key[0]).0.saturating_add((!key[1] - 1) as i64)), Offset(!key[2]))
}
