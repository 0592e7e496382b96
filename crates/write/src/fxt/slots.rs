//! Each provider's tables of strings and threads.
//!
//! Slots are given in order of first appearance and for good, so a record may go anywhere after its
//! definitions. Fuchsia's own reader needs that too, since it keeps a slot's first definition.

use std::num::NonZero;
use std::ops::Range;

use hashbrown::{HashMap, HashTable};
use parking_lot::RwLock;
use tracemill_fxt::{LAST_STRING_SLOT, MOST_ARGUMENTS};
use tracemill_model::{Fingerprint, ProviderId};

/// From here on, slots hold the strings that one record has no room for, and are used again.
pub(super) const FIRST_SPARE: u16 = LAST_STRING_SLOT + 1 - 2 * (1 + MOST_ARGUMENTS as u16);
/// Entries that a worker remembers before it starts afresh.
const MOST_CACHED: usize = 100_000;

pub(super) type Slot = NonZero<u16>;

/// A range of slots. Values have their own, so that they cannot crowd out names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pool {
    Names,
    Values,
    Threads,
}

impl Pool {
    const ALL: [Self; 3] = [Self::Names, Self::Values, Self::Threads];

    fn slots(self) -> Range<u16> {
        match self {
            Self::Names => 1..0x6000,
            Self::Values => 0x6000..FIRST_SPARE,
            Self::Threads => 1..0x100,
        }
    }
}

/// The tables of all providers, for all workers.
#[derive(Default)]
pub(super) struct Slots(RwLock<Tables>);

#[derive(Default)]
struct Tables {
    given: HashMap<Fingerprint, Slot>,
    free: HashMap<(ProviderId, Pool), Range<u16>>,
}

impl Tables {
    /// The answer for `key`, if nothing can change it any more.
    fn settled(&self, key: Fingerprint, pool: (ProviderId, Pool)) -> Option<Option<Slot>> {
        let slot = self.given.get(&key).copied();
        (slot.is_some() || self.free.get(&pool).is_some_and(Range::is_empty)).then_some(slot)
    }
}

/// One worker's way into the [`Slots`] of one provider at a time.
pub(super) struct SlotCache<'s> {
    shared: &'s Slots,
    known: HashTable<(Fingerprint, Option<Slot>)>,
    provider: ProviderId,
    /// By pool. They keep apart the keys of pools and of providers.
    salts: [u64; 3],
}

impl<'s> SlotCache<'s> {
    pub(super) fn new(shared: &'s Slots) -> Self {
        let (known, provider, salts) = Default::default();
        let mut cache = Self { shared, known, provider, salts };
        cache.select(provider);
        cache
    }

    pub(super) fn select(&mut self, provider: ProviderId) {
        self.provider = provider;
        self.salts = Pool::ALL.map(|pool| Fingerprint::of(&(provider, pool)).0);
    }

    /// The slot of what has this fingerprint, or none if the pool has run out. The outer option is
    /// none if this worker does not know yet.
    #[inline(always)]
    pub(super) fn get(&self, pool: Pool, content: Fingerprint) -> Option<Option<Slot>> {
        let key = self.key(pool, content);
        self.known.find(key.0, |entry| entry.0 == key).map(|entry| entry.1)
    }

    /// The same in any case, and whether the slot is new and so needs its definition.
    pub(super) fn claim(
        &mut self,
        pool: Pool,
        content: Fingerprint,
        wait_for_turn: impl FnOnce(),
    ) -> (Option<Slot>, bool) {
        let (key, table) = (self.key(pool, content), (self.provider, pool));
        let (settled, mut is_new) = (self.shared.0.read().settled(key, table), false);
        let slot = settled.unwrap_or_else(|| {
            wait_for_turn();
            let mut tables = self.shared.0.write();
            tables.settled(key, table).unwrap_or_else(|| {
                let slot = Slot::new(tables.free.entry(table).or_insert(pool.slots()).next()?)?;
                is_new = true;
                tables.given.insert(key, slot);
                Some(slot)
            })
        });
        if self.known.len() == MOST_CACHED {
            self.known.clear();
        }
        self.known.insert_unique(key.0, (key, slot), |entry| entry.0.0);
        (slot, is_new)
    }

    #[inline(always)]
    fn key(&self, pool: Pool, content: Fingerprint) -> Fingerprint {
        Fingerprint(content.0 ^ self.salts[pool as usize])
    }
}
