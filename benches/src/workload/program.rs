//! A random call graph whose walks have a chosen number of distinct stacks.
//!
//! Every frame carries an allowance: how many distinct stacks may lie beneath it. A function deals
//! its allowance out to its call sites in fixed shares, and a frame with none left is a leaf. That
//! bounds the call tree without storing it.

use fastrand::Rng;

use super::random::{Draw, for_program};

pub const FUNCTIONS: usize = 4000;
pub const MAX_CALL_SITES: usize = 4;

/// Shares are fractions of this.
const WHOLE: u64 = 256;
const RECURSIVE_PERCENT: u32 = 2;

pub struct Program {
    functions: Vec<Vec<CallSite>>,
}

struct CallSite {
    callee: usize,
    share: u64,
    /// How often it is taken, relative to the function's other sites.
    weight: u32,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub function: usize,
    allowance: u64,
}

impl Program {
    pub fn new() -> Self {
        let rng = &mut for_program();
        Self { functions: (0..FUNCTIONS).map(|function| call_sites(rng, function)).collect() }
    }

    /// The outermost frame of one of `threads` threads that have at most `stacks` between them.
    pub fn entry(&self, thread: usize, threads: usize, stacks: u64) -> Frame {
        Frame { function: thread * FUNCTIONS / threads, allowance: stacks / threads as u64 }
    }

    /// Takes one of the caller's call sites. Returns its index and the new frame, unless at a leaf.
    pub fn call(&self, rng: &mut Rng, caller: Frame) -> Option<(usize, Frame)> {
        let sites = &self.functions[caller.function];
        let mut ticket = rng.u32(..sites.iter().map(|site| site.weight).sum::<u32>());
        let index = sites.iter().position(|site| {
            let taken = ticket < site.weight;
            ticket = ticket.wrapping_sub(site.weight);
            taken
        })?;
        let site = &sites[index];
        let allowance = (caller.allowance * site.share / WHOLE).checked_sub(1)?;
        Some((index, Frame { function: site.callee, allowance }))
    }
}

fn call_sites(rng: &mut Rng, function: usize) -> Vec<CallSite> {
    // Calling the next function makes every one reachable.
    let next = (function + 1) % FUNCTIONS;
    // The first thread's entry leads into a recursion while the allowance is still large, so some
    // stacks are very deep whatever the seed.
    if function == 1 || rng.percent(RECURSIVE_PERCENT) {
        let share = if function == 1 { WHOLE - 6 } else { WHOLE - rng.u64(12..64) };
        let site = |callee, share| CallSite { callee, share, weight: share as u32 };
        return vec![site(function, share), site(next, WHOLE - share)];
    }
    let count = rng.index(MAX_CALL_SITES) + 1;
    let mut unshared = WHOLE;
    (0..count)
        .map(|index| {
            let last = index + 1 == count;
            let share = if last { unshared } else { unshared * rng.u64(30..80) / 100 };
            unshared -= share;
            let callee = if index == 0 { next } else { rng.index(FUNCTIONS) };
            let heat = if rng.percent(25) { 3 } else { 1 };
            CallSite { callee, share, weight: share as u32 * heat }
        })
        .collect()
}
