//! Frames and counter series as they are first met, before late facts are applied.
//!
//! Workers number them in any order. [`Symbols`](super::Symbols) renumbers them by content.

use std::hash::Hash;

use hashbrown::{HashMap, HashTable};
use parking_lot::Mutex;
use tracemill_model::{Fingerprint, NamedFrame, Offset, Pid};

/// Entries that a worker remembers before it starts afresh.
const MOST_CACHED: usize = 100_000;

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RawFrame {
    /// What a slice or another event is called.
    Label {
        name: Box<str>,
        category: Box<str>,
    },
    Address {
        pid: Pid,
        address: u64,
        is_return: bool,
    },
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

/// Numbers distinct values, for all workers.
pub(crate) struct Interner<T>(Mutex<HashMap<T, Sighting>>);

/// A value's number, and where it first stands in the input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sighting {
    pub(crate) number: u32,
    pub(super) first: Offset,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Hash + Ord> Interner<T> {
    pub(crate) fn cached(&self) -> Cached<'_, T> {
        Cached { shared: self, known: HashTable::new() }
    }

    /// The values in their own order, each with its number.
    pub(crate) fn into_sorted(self) -> Vec<(T, Sighting)> {
        let mut values: Vec<_> = self.0.into_inner().into_iter().collect();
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
        match self.known.find(key.0, |entry| entry.0 == key) {
            Some(&(_, number)) => number,
            None => self.add(key, at, make()),
        }
    }

    #[cold]
    fn add(&mut self, key: Fingerprint, at: Offset, value: T) -> u32 {
        let number = {
            let mut shared = self.shared.0.lock();
            let next = shared.len() as u32;
            let known = shared.entry(value).or_insert(Sighting { number: next, first: at });
            known.first = known.first.min(at);
            known.number
        };
        if self.known.len() == MOST_CACHED {
            self.known.clear();
        }
        self.known.insert_unique(key.0, (key, number), |entry| entry.0.0);
        number
    }
}
