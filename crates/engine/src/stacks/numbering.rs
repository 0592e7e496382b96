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

    /// If `ORDER`, no later value can equal this one but the next, which spares it a place in the table.
    pub(super) fn number_in<const ORDER: bool>(&mut self, value: T) -> u32 {
        if !ORDER {
            return self.number(value);
        }
        let half = Fingerprint::of(&value).0 as u32;
        let is_same =
            |&(number, known): &(u32, u32)| known == half && self.list[number as usize] == value;
        if let Some(&(number, _)) = self.numbers.find(widened(half), is_same) {
            return number;
        }
        if self.list.last() != Some(&value) {
            self.list.push(value);
        }
        self.list.len() as u32 - 1
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.list.reserve_exact(more);
        huge_pages::advise(&mut self.list);
    }

    /// `hash` is that of `value`. Only its low half is used.
    pub(super) fn number_hashed(&mut self, hash: Fingerprint, value: T) -> u32 {
        let (Self { list, numbers }, half) = (self, hash.0 as u32);

        let is_same =
            |&(number, known): &(u32, u32)| known == half && list[number as usize] == value;
        let entry = numbers.entry(widened(half), is_same, |&(_, known)| widened(known));
        let (number, _) = *entry.or_insert((list.len() as u32, half)).get();
        if number as usize == list.len() {
            list.push(value);
        }
        number
    }
}

/// The table takes bits from both ends of a hash.
fn widened(half: u32) -> u64 {
    u64::from(half) * 0x1_0000_0001
}
