//! Accumulates the weights of sampled functions by index, which keeps text out of the inner loops.

use std::collections::BTreeMap;

use crate::truth::FunctionTotals;

pub struct SampleTally {
    totals: Vec<FunctionTotals>,
    /// The last stack that counted toward each total, so that recursion counts once.
    last_stack: Vec<u64>,
    stacks: u64,
}

impl SampleTally {
    pub fn new(functions: usize) -> Self {
        Self {
            totals: vec![FunctionTotals::default(); functions],
            last_stack: vec![0; functions],
            stacks: 0,
        }
    }

    /// Counts `samples` samples of one stack, which weigh `weight` between them.
    pub fn add(&mut self, leaf_first: impl Iterator<Item = usize>, samples: u64, weight: u64) {
        self.stacks += 1;
        for (height, function) in leaf_first.enumerate() {
            let totals = &mut self.totals[function];
            if height == 0 {
                totals.self_samples += samples;
                totals.self_weight += weight;
            }
            if std::mem::replace(&mut self.last_stack[function], self.stacks) != self.stacks {
                totals.total_samples += samples;
                totals.total_weight += weight;
            }
        }
    }

    pub fn of(&self, function: usize) -> FunctionTotals {
        self.totals[function]
    }

    /// The functions that were sampled. `names` is in order of index, and has no repeats.
    pub fn finish(self, names: impl Iterator<Item = String>) -> BTreeMap<String, FunctionTotals> {
        names.zip(self.totals).filter(|(_, totals)| totals.total_samples > 0).collect()
    }
}
