//! How long the slices of each name took. Workers add to it in any order.

use std::cmp::Reverse;

use parking_lot::Mutex;
use smallvec::SmallVec;
use tracemill_engine::Buffer;
use tracemill_model::{Nanos, Pid, Tid};

use crate::distribution::Distribution;

/// The lengths that a worker holds back, so that each visit to a name's sketch adds many.
const MOST_PENDING: usize = 256 << 10;
const SHARDS: usize = 64;

/// Where a slice is. An async span has no thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) start: Nanos,
    pub(crate) pid: Pid,
    pub(crate) tid: Option<Tid>,
}

/// One of a name's longest slices. They sort with the longest first, and then the earliest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Long {
    pub(crate) length: Reverse<u64>,
    pub(crate) place: Place,
    /// Packed, with no padding.
    pub(crate) args: Box<[u8]>,
}

/// Of the slices of one name.
#[derive(Default)]
pub(crate) struct Durations {
    pub(crate) lengths: Distribution,
    pub(crate) total: u64,
    pub(crate) squares: u128,
    /// How many more there are, whose true lengths are unknown.
    pub(crate) incomplete: u64,
    pub(crate) longest: Vec<Long>,
}

impl Durations {
    pub(super) fn of_incomplete() -> Self {
        Self { incomplete: 1, ..Self::default() }
    }

    pub(super) fn absorb(&mut self, other: Self, instances: usize) {
        self.lengths.absorb(other.lengths);
        self.total = self.total.saturating_add(other.total);
        self.squares = self.squares.saturating_add(other.squares);
        self.incomplete += other.incomplete;
        other.longest.into_iter().for_each(|long| self.offer(long, instances));
    }

    fn offer(&mut self, long: Long, instances: usize) {
        // Few names get a second, where there are millions.
        self.longest.reserve_exact(1);
        self.longest.insert(self.longest.partition_point(|known| *known < long), long);
        self.longest.truncate(instances);
    }

    pub(crate) fn mean(&self) -> f64 {
        self.total as f64 / self.lengths.count().max(1) as f64
    }
}

/// The durations by a small number that stands for a name.
pub(super) struct Table {
    shards: [Mutex<Vec<Durations>>; SHARDS],
    instances: usize,
}

impl Table {
    pub(super) fn new(instances: usize) -> Self {
        Self { shards: std::array::from_fn(|_| Mutex::default()), instances }
    }

    pub(super) fn recorder(&self) -> Recorder<'_> {
        let (names, touched, pending, args) = Default::default();
        Recorder { table: self, names, touched, pending, args }
    }

    fn change<T>(&self, key: u32, change: impl FnOnce(&mut Durations) -> T) -> T {
        let (mut shard, index) = (self.shards[key as usize % SHARDS].lock(), key as usize / SHARDS);
        if index >= shard.len() {
            shard.resize_with(index + 1, Durations::default);
        }
        change(&mut shard[index])
    }

    pub(super) fn clear(&self) {
        self.shards.iter().for_each(|shard| shard.lock().clear());
    }

    pub(super) fn into_rows(self) -> impl Iterator<Item = (u32, Durations)> {
        let rows = (0..)
            .zip(self.shards)
            .flat_map(|(first, shard)| (first..).step_by(SHARDS).zip(shard.into_inner()));
        rows.filter(|(_, of)| of.lengths.count() + of.incomplete > 0)
    }
}

/// What a worker holds of one name.
#[derive(Clone)]
struct Pending {
    lengths: SmallVec<u64, 2>,
    /// A slice that sorts after this is not among the longest.
    bar: (Reverse<u64>, Nanos),
}

/// One worker's way into a [`Table`].
pub(super) struct Recorder<'t> {
    table: &'t Table,
    names: Vec<Pending>,
    /// The keys that have lengths, and how many those are.
    touched: Vec<u32>,
    pending: usize,
    args: Buffer,
}

impl Recorder<'_> {
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        key: u32,
        length: u64,
        place: Place,
        put_args: impl FnOnce(&mut Buffer),
    ) {
        if key as usize >= self.names.len() {
            let bar = (Reverse(if self.table.instances > 0 { 0 } else { u64::MAX }), Nanos::MAX);
            self.names.resize(key as usize + 1, Pending { lengths: SmallVec::new(), bar });
        }
        let name = &mut self.names[key as usize];
        if name.lengths.is_empty() {
            self.touched.push(key);
        }
        name.lengths.push(length);
        if (Reverse(length), place.start) <= name.bar {
            self.args.truncate(0);
            put_args(&mut self.args);
            self.offer(key, length, place);
        }
        self.pending += 1;
        if self.pending == MOST_PENDING {
            self.flush();
        }
    }

    #[cold]
    fn offer(&mut self, key: u32, length: u64, place: Place) {
        let long = Long { length: Reverse(length), place, args: self.args[..].into() };
        let instances = self.table.instances;
        self.table.change(key, |durations| {
            durations.offer(long, instances);
            if let Some(last) = durations.longest.get(instances.wrapping_sub(1)) {
                self.names[key as usize].bar = (last.length, last.place.start);
            }
        });
    }

    #[cold]
    pub(super) fn add_incomplete(&mut self, key: u32) {
        self.table.change(key, |durations| durations.incomplete += 1);
    }

    #[cold]
    pub(super) fn flush(&mut self) {
        for key in self.touched.drain(..) {
            let lengths = std::mem::take(&mut self.names[key as usize].lengths);
            self.table.change(key, |durations| {
                for length in lengths {
                    durations.lengths.add(length as f64);
                    durations.total = durations.total.saturating_add(length);
                    durations.squares = durations.squares.saturating_add(u128::from(length).pow(2));
                }
            });
        }
        self.pending = 0;
    }
}
