//! Numbers values in order of first appearance.

use std::hash::Hash;

use hashbrown::HashTable;
use tracemill_model::Fingerprint;

use crate::huge_pages;

pub(super) struct Numbering<T> {
    pub(super) list: Vec<T>,
    /// Each number with half of its value's hash, so that growing need not visit the values.
    numbers: HashTable<(u32, u32)>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { list: Vec::new(), numbers: HashTable::new() }
    }
}

impl<T: Hash + Eq> Numbering<T> {
    pub(super) fn number(&mut self, value: T) -> u32 {
        self.number_hashed(Fingerprint::of(&value), value)
    }

    /// `hash` is that of `value`.
    pub(super) fn number_hashed(&mut self, hash: Fingerprint, value: T) -> u32 {
        self.find(hash, &value).unwrap_or_else(|| {
            let entry = (self.list.len() as u32, hash.0 as u32);
            self.numbers.insert_unique(widened(entry.1), entry, |&(_, half)| widened(half));
            self.list.push(value);
            entry.0
        })
    }

    /// For a value that no later one can equal but the next, which spares it a place in the table.
    pub(super) fn number_in_order(&mut self, value: T) -> u32 {
        self.find(Fingerprint::of(&value), &value).unwrap_or_else(|| {
            if self.list.last() != Some(&value) {
                self.list.push(value);
            }
            self.list.len() as u32 - 1
        })
    }

    fn find(&self, hash: Fingerprint, value: &T) -> Option<u32> {
        let is_same = |&(number, half): &(u32, u32)| {
            half == hash.0 as u32 && self.list[number as usize] == *value
        };
        self.numbers.find(widened(hash.0 as u32), is_same).map(|&(number, _)| number)
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.list.reserve_exact(more);
        huge_pages::advise(&mut self.list);
    }
}

/// The table takes bits from both ends of a hash.
fn widened(half: u32) -> u64 {
    u64::from(half) * 0x1_0000_0001
}
