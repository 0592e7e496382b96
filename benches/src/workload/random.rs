//! Distributions in integer arithmetic, so that every platform draws the same numbers.

use fastrand::Rng;

pub trait Draw {
    /// True this many times in a hundred.
    fn percent(&mut self, chance: u32) -> bool;

    /// A uniform index below `len`.
    fn index(&mut self, len: usize) -> usize;

    /// An index below `len`, with low ones far more likely.
    fn skewed_index(&mut self, len: usize) -> usize {
        let bound = self.index(len) + 1;
        let bound = self.index(bound) + 1;
        self.index(bound)
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.index(items.len())]
    }

    /// A number from 1 that reaches `n` once in `n` draws.
    fn heavy_tailed(&mut self) -> usize {
        const LARGEST: usize = 1 << 16;
        LARGEST / (self.index(LARGEST) + 1)
    }
}

impl Draw for Rng {
    fn percent(&mut self, chance: u32) -> bool {
        self.u32(..100) < chance
    }

    fn index(&mut self, len: usize) -> usize {
        self.u32(..len as u32) as usize
    }
}

/// Draws what all runs of a workload share: its program, and the names in it.
pub fn for_program() -> Rng {
    Rng::with_seed(0x7ace)
}
