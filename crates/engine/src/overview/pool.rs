//! Bounded samples, which tell what rank a given amount of content reaches.

use std::cmp::Reverse;

use super::rank::Rank;

/// The items with the highest lots. Which they are does not depend on the order of additions.
pub(super) struct Reservoir<T> {
    pub(super) items: Vec<(Rank, T)>,
    /// It has every item whose lot reaches this.
    pub(super) floor: Rank,
    capacity: usize,
}

impl<T> Reservoir<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { items: Vec::new(), floor: Rank::LOWEST, capacity }
    }

    #[inline]
    pub(super) fn add(&mut self, lot: Rank, item: T) {
        while lot >= self.floor && self.items.len() == self.capacity {
            self.floor = self.floor.halfway_up();
            self.items.retain(|item| item.0 >= self.floor);
        }
        if lot >= self.floor {
            self.items.push((lot, item));
        }
    }
}

/// The candidates of one kind. It turns away those that the largest overview would not have.
pub(super) struct Pool {
    /// Ranks, each with its least size.
    sample: Reservoir<(Rank, u32)>,
    floor: Rank,
    /// The least size of as many as are wanted.
    wanted: f64,
    taken: u64,
    least_bytes: u64,
    other_bytes: u64,
    /// When `least_bytes` comes to this, the floor is raised.
    review_at: f64,
}

impl Pool {
    const SAMPLE: usize = 32 << 10;

    pub(super) fn new(floor: Rank, wanted: f64) -> Self {
        let (sample, review_at) = (Reservoir::new(Self::SAMPLE), 1.5 * wanted);
        Self { sample, floor, wanted, taken: 0, least_bytes: 0, other_bytes: 0, review_at }
    }

    /// Every item that reaches this has been taken.
    pub(super) fn floor(&self) -> Rank {
        self.floor
    }

    /// Returns whether the item is a candidate. `other_bytes` are those that a format may save.
    #[inline]
    pub(super) fn offer(&mut self, rank: Rank, least_bytes: u32, other_bytes: usize) -> bool {
        if rank < self.floor {
            return false;
        }
        self.taken += 1;
        self.least_bytes += u64::from(least_bytes);
        self.other_bytes += other_bytes as u64;
        self.sample.add(Rank::by_lot(self.taken, 1), (rank, least_bytes));
        if self.least_bytes as f64 >= self.review_at {
            self.review();
        }
        true
    }

    /// Raises the floor as far as it can go. It must come before [`Self::bar`].
    #[cold]
    pub(super) fn review(&mut self) {
        self.review_at = self.least_bytes as f64 + self.wanted / 2.0;
        self.sample.items.sort_unstable_by_key(|item| Reverse(item.1));
        if let Some(last) = self.first_beyond(self.wanted) {
            self.floor = self.sample.items[last].1.0;
            self.sample.items.retain(|item| item.1.0 >= self.floor);
        }
    }

    /// The place in the sample of the first item that `least_bytes` has no room for.
    fn first_beyond(&self, least_bytes: f64) -> Option<usize> {
        let mut left = least_bytes * self.sample.floor.fraction();
        self.sample.items.iter().position(|&(_, (_, bytes))| {
            left -= f64::from(bytes);
            left < 0.0
        })
    }

    /// The least size of all candidates.
    pub(super) fn least_size(&self) -> f64 {
        let sampled: f64 = self.sample.items.iter().map(|item| f64::from(item.1.1)).sum();
        sampled / self.sample.floor.fraction()
    }

    /// Their likely size.
    pub(super) fn demand(&self) -> f64 {
        self.least_size() * (1.0 + self.other_bytes as f64 / self.least_bytes.max(1) as f64)
    }

    /// The rank that this `fraction` of them reach.
    pub(super) fn bar(&self, fraction: f64) -> Rank {
        match self.first_beyond(fraction * self.least_size()) {
            Some(0) if fraction < 1.0 => Rank::BEYOND,
            // Items of one rank stay or go together, so none of them stays unless all have room.
            Some(index) if fraction < 1.0 => {
                let [last, beyond] = [index - 1, index].map(|index| self.sample.items[index].1.0);
                last.max(Rank(beyond.0.saturating_add(1)))
            }
            _ => self.floor,
        }
    }
}
