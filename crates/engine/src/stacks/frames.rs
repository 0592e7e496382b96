//! Frames and counter series as they are first met, before late facts are applied.
//!
//! Workers number them in any order. [`Symbols`](super::Symbols) renumbers them by content.

use std::hash::Hash;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hashbrown::HashTable;
use parking_lot::Mutex;
use tracemill_model::{Fingerprint, NamedFrame, Offset, Pid};

use super::numbering::Numbering;

/// So that workers seldom wait for each other where most values are new.
pub(super) const SHARDS: usize = 32;
/// Entries that a worker remembers before it starts afresh.
const MOST_CACHED: usize = 100_000;

/// A sample's frame. Those of events are [`Labels`](super::labels::Labels), and share their numbers.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RawFrame {
    Address { pid: Pid, address: u64, is_return: bool },
    Named(Box<NamedFrame>),
}

/// One line of a counter's graph.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Series {
    /// The process.
    pub pid: Pid,
    /// The counter's name.
    pub name: Box<str>,
    /// The counter's id.
    pub id: u64,
    /// The argument's name.
    pub key: Box<str>,
    /// The counter's category.
    pub category: Box<str>,
}

/// By bits that no hash table uses.
pub(super) fn shard_of(hash: Fingerprint) -> usize {
    (hash.0 >> 40) as usize % SHARDS
}

/// Numbers distinct values, for all workers.
pub(crate) struct Interner<T> {
    shards: [Mutex<(Numbering<T>, Vec<Sighting>)>; SHARDS],
    count: AtomicU32,
}

/// A value's number, and where it first stands in the input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sighting {
    pub(crate) number: u32,
    pub(super) first: Offset,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { shards: std::array::from_fn(|_| Mutex::default()), count: AtomicU32::new(0) }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub(super) fn next_number(&self) -> u32 {
        self.count.fetch_add(1, Relaxed)
    }

    #[cold]
    fn add(&self, at: Offset, value: T) -> u32 {
        // Not by its key: equal values may have different ones, as the addresses in one function do.
        let hash = Fingerprint::of(&value);
        let (values, sightings) = &mut *self.shards[shard_of(hash)].lock();
        let index = values.number_hashed(hash, value) as usize;
        if index == sightings.len() {
            sightings.push(Sighting { number: self.next_number(), first: at });
        }
        let known = &mut sightings[index];
        known.first = known.first.min(at);
        known.number
    }
}

impl<T: Hash + Ord> Interner<T> {
    pub(crate) fn cached(&self) -> Cached<'_, T> {
        Cached { shared: self, known: HashTable::new() }
    }

    /// The values in their own order, each with its number.
    pub(crate) fn into_sorted(self) -> Vec<(T, Sighting)> {
        let shards = self.shards.into_iter().map(Mutex::into_inner);
        let mut values = Vec::from_iter(
            shards.flat_map(|(values, sightings)| values.list.into_iter().zip(sightings)),
        );
        values.sort_unstable();
        values
    }
}

/// One worker's way into an [`Interner`].
pub(crate) struct Cached<'a, T> {
    shared: &'a Interner<T>,
    known: HashTable<(Fingerprint, u32)>,
}

impl<T: Hash + Eq> Cached<'_, T> {
    /// The number of the value that `key` stands for and `make` builds.
    #[inline(always)]
    pub(crate) fn number(&mut self, key: Fingerprint, at: Offset, make: impl FnOnce() -> T) -> u32 {
        self.number_by(key, |shared| shared.add(at, make()))
    }

    /// The same for a value that `add` finds or numbers.
    #[inline(always)]
    pub(super) fn number_by(
        &mut self,
        key: Fingerprint,
        add: impl FnOnce(&Interner<T>) -> u32,
    ) -> u32 {
        match self.known.find(key.0, |entry| entry.0 == key) {
            Some(&(_, number)) => number,
            None => self.remember(key, add(self.shared)),
        }
    }

    #[cold]
    fn remember(&mut self, key: Fingerprint, number: u32) -> u32 {
        if self.known.len() == MOST_CACHED {
            self.known.clear();
        }
        self.known.insert_unique(key.0, (key, number), |entry| entry.0.0);
        number
    }
}
