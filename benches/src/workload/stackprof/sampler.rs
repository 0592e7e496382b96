//! The runs of samples in a dump. A clone gives the same runs again.

use fastrand::Rng;

use super::frames::{GC, Location, MARKING, SWEEPING};
use crate::workload::program::{MAX_CALL_SITES, Program};
use crate::workload::random::Draw;
use crate::workload::walker::Walker;

pub const INTERVAL_US: u64 = 1000;
/// Marshal changes its spelling at 2^30, so even a short dump has timestamps in both.
const START_US: u64 = (1 << 30) - 10 * INTERVAL_US;
const MAX_DEPTH: usize = 120;
const POSSIBLE_STACKS: u64 = 2_000_000;
const GC_PERCENT: u32 = 3;

/// Neighbouring samples with one stack.
#[derive(Clone, Default)]
pub struct Run {
    /// Root first.
    pub stack: Vec<Location>,
    pub times: Vec<Time>,
}

#[derive(Clone, Copy)]
pub struct Time {
    pub timestamp_us: u64,
    pub delta_us: u64,
}

#[derive(Clone)]
pub struct Sampler<'a> {
    program: &'a Program,
    rng: Rng,
    walker: Walker,
    now_us: u64,
    run: Run,
}

impl<'a> Sampler<'a> {
    pub fn new(program: &'a Program, rng: Rng) -> Self {
        // The first thread would spend most of its time in one deep recursion.
        let walker = Walker::new(program.entry(1, 2, POSSIBLE_STACKS), MAX_DEPTH);
        Self { program, rng, walker, now_us: START_US, run: Run::default() }
    }

    pub fn next_run(&mut self) -> &Run {
        let Run { stack, times } = &mut self.run;
        stack.clear();
        times.clear();
        let in_gc = self.rng.percent(GC_PERCENT);
        if in_gc {
            let phase = *self.rng.pick(&[None, Some(MARKING), Some(MARKING), Some(SWEEPING)]);
            stack.extend([GC].into_iter().chain(phase).map(|frame| Location { frame, site: 0 }));
        } else {
            self.walker.advance(self.program, &mut self.rng);
            let sites =
                self.walker.stack()[1..].iter().map(|call| call.site).chain([MAX_CALL_SITES]);
            let frames = self.walker.functions().zip(sites);
            stack.extend(frames.map(|(frame, site)| Location { frame, site }));
        }
        let count = if in_gc || self.rng.percent(20) { self.rng.heavy_tailed().min(30) } else { 1 };
        for _ in 0..count {
            let delta_us = self.rng.u64(INTERVAL_US - 60..INTERVAL_US + 60);
            // The time spent recording a sample is in no delta.
            self.now_us += delta_us + self.rng.u64(..4);
            times.push(Time { timestamp_us: self.now_us, delta_us });
        }
        if in_gc {
            // These are recorded in a batch, once the collection is over.
            times.iter_mut().for_each(|time| time.timestamp_us = self.now_us);
        }
        &self.run
    }
}
