//! Sorts more rows than fit in memory.
//!
//! Rows belong to lanes, such as threads. Each worker has a [`RunWriter`], which packs them lane by
//! lane as they come and only sorts a lane that was out of order. [`Merge`] then yields all rows by
//! lane and key. Keys are unique, so the result does not depend on how rows fell into runs.

pub(crate) mod by_text;
mod in_place;
mod merge;
mod row;
mod run_writer;

use std::collections::{BTreeSet, VecDeque};

use parking_lot::Mutex;

pub use merge::Merge;
pub use row::{Key, Lane, Row};
pub use run_writer::RunWriter;

use crate::Result;
use crate::spill::{Spill, Tape};

/// Runs are stored in frames of this size, of which a merge holds one for each run.
const FRAME: usize = 16 << 10;

/// Gathers sorted runs from any number of threads.
pub struct Sorter<'a> {
    spill: &'a Spill,
    runs: Mutex<Vec<Tape<'a>>>,
    lanes: Mutex<BTreeSet<Lane>>,
}

impl<'a> Sorter<'a> {
    /// Starts a sort whose runs are kept in `spill`.
    pub fn new(spill: &'a Spill) -> Self {
        Self { spill, runs: Mutex::default(), lanes: Mutex::default() }
    }

    /// A writer that uses about `memory` bytes.
    pub fn writer(&self, memory: usize) -> RunWriter<'_, 'a> {
        RunWriter::new(self, memory)
    }

    /// Where its runs are kept.
    pub fn spill(&self) -> &'a Spill {
        self.spill
    }

    /// Forgets the runs so far.
    pub fn clear(&self) {
        self.runs.lock().clear();
    }

    /// Takes over the runs of another sorter.
    pub fn absorb(&self, other: Self) {
        self.runs.lock().extend(other.runs.into_inner());
    }

    /// Leaves no more runs than a merge can read in `memory` bytes. All writers must be flushed.
    pub fn finish(self, memory: usize) -> Result<Runs<'a>> {
        let most_runs = (memory / (FRAME + FRAME / 4)).max(2);
        let mut runs = VecDeque::from(self.runs.into_inner());
        while runs.len() > most_runs {
            // Merging no more than needed, and longer runs last, keeps the extra passes short.
            let count = (runs.len() - most_runs + 1).min(most_runs);
            let group: Vec<_> = runs.drain(..count).collect();
            runs.push_back(Merge::new(&group)?.into_run(self.spill)?);
        }
        Ok(Runs { runs: runs.into(), lanes: self.lanes.into_inner() })
    }
}

/// All rows of a [`Sorter`].
#[derive(Default)]
pub struct Runs<'a> {
    runs: Vec<Tape<'a>>,
    lanes: BTreeSet<Lane>,
}

impl Runs<'_> {
    /// Starts to read them, by lane and key. That can be done more than once.
    pub fn merge(&self) -> Result<Merge<'_>> {
        Merge::new(&self.runs)
    }

    /// The lanes that have rows, in order.
    pub fn lanes(&self) -> impl Iterator<Item = Lane> {
        self.lanes.iter().copied()
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use proptest::prelude::*;

    use super::*;
    use crate::spill::Packing;
    use crate::{Context, Resources};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_budget_gives_the_sorted_rows(
            rows in prop::collection::vec((0..4u64, 0..50u64, any::<u64>(), prop_oneof![20 => 0..20usize, 1 => 0..40_000usize]), 0..600),
            writer_memory in prop_oneof![0..3000usize, Just(1 << 30)],
            merge_memory in 0..200_000usize,
            allowance in prop_oneof![0..50_000usize, Just(1 << 30)],
        ) {
            let spill = Spill::new(&Context::new(Resources::default(), None), allowance, Packing::Zstd);
            let sorter = Sorter::new(&spill);
            let mut writers = [sorter.writer(writer_memory), sorter.writer(writer_memory)];
            let mut expected = Vec::new();
            for (index, &(lane, time, value, len)) in rows.iter().enumerate() {
                let (lane, key, payload) = (Lane(lane / 2, lane as u8, 7), [time << 58, value % 2, index as u64], vec![value as u8; len]);
                writers[index / 7 % 2].push(lane, Row { key, values: [value, time], payload: &payload }).unwrap();
                expected.push((lane, key, [value, time], payload));
            }
            writers.iter_mut().for_each(|writer| writer.flush().unwrap());
            drop(writers);
            expected.sort();

            let runs = sorter.finish(merge_memory).unwrap();
            let (mut merge, mut merged) = (runs.merge().unwrap(), Vec::new());
            while merge.read(|lane, row| {
                merged.push((lane, row.key, row.values, row.payload.to_vec()));
                if merged.len() % 5 == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            }).unwrap() {}
            prop_assert!(merged == expected);
        }
    }
}
