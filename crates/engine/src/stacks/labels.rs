//! The distinct names and categories of events.
//!
//! Names that hold an id or an address come in millions, so their texts share a few allocations.

use hashbrown::HashTable;
use parking_lot::Mutex;
use tracemill_model::Fingerprint;

use super::frames::{SHARDS, shard_of};
use crate::sort::by_text;

/// A name, a category and their number.
pub(super) type Numbered<'a> = (&'a str, &'a str, u32);

#[derive(Default)]
pub(super) struct Labels([Mutex<Shard>; SHARDS]);

#[derive(Default)]
struct Shard {
    text: String,
    /// Where each label's name starts in `text`, the lengths of that and its category, and its number.
    entries: Vec<(usize, [u32; 2], u32)>,
    indexes: HashTable<(Fingerprint, u32)>,
}

impl Shard {
    fn get(&self, index: usize) -> Numbered<'_> {
        let (start, [name, category], number) = self.entries[index];
        let (name, rest) = self.text[start..].split_at(name as usize);
        (name, &rest[..category as usize], number)
    }
}

impl Labels {
    /// `key` must depend on the texts alone.
    #[cold]
    pub(super) fn number(
        &self,
        key: Fingerprint,
        [name, category]: [&str; 2],
        next: impl FnOnce() -> u32,
    ) -> u32 {
        let shard = &mut *self.0[shard_of(key)].lock();
        let same_key = shard.indexes.iter_hash(key.0).filter(|entry| entry.0 == key);
        let mut known = same_key.map(|&(_, index)| shard.get(index as usize));
        if let Some((.., number)) = known.find(|known| (known.0, known.1) == (name, category)) {
            return number;
        }
        let number = next();
        shard.indexes.insert_unique(key.0, (key, shard.entries.len() as u32), |entry| entry.0.0);
        shard.entries.push((
            shard.text.len(),
            [name, category].map(|text| text.len() as u32),
            number,
        ));
        shard.text.extend([name, category]);
        number
    }

    /// By name and category. None may be added afterwards.
    pub(super) fn sorted(&mut self) -> Vec<Numbered<'_>> {
        let mut all = Vec::new();
        for shard in self.0.iter_mut().map(Mutex::get_mut) {
            shard.indexes = HashTable::new();
            let shard = &*shard;
            all.extend((0..shard.entries.len()).map(|index| shard.get(index)));
        }
        by_text::sort(&mut all, |(name, ..)| name);
        all
    }
}
