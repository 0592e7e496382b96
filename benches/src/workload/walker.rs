//! The call stack of one thread that runs a [`Program`], as a sampler would see it.

use fastrand::Rng;

use super::program::{Frame, Program};
use super::random::Draw;

/// How often a descent stops at each frame, so that callers get self time too.
const STOP_PERCENT: u32 = 3;

#[derive(Clone, Copy)]
pub struct Call {
    pub frame: Frame,
    /// Which of its caller's sites made it.
    pub site: usize,
}

#[derive(Clone)]
pub struct Walker {
    /// Outermost first, and never empty.
    stack: Vec<Call>,
    max_depth: usize,
}

impl Walker {
    pub fn new(entry: Frame, max_depth: usize) -> Self {
        Self { stack: vec![Call { frame: entry, site: 0 }], max_depth }
    }

    pub fn stack(&self) -> &[Call] {
        &self.stack
    }

    /// The stack's functions, outermost first.
    pub fn functions(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.stack.iter().map(|call| call.frame.function)
    }

    /// Moves to the next stack, and returns how many frames it keeps of the last one.
    pub fn advance(&mut self, program: &Program, rng: &mut Rng) -> usize {
        // Heavy-tailed, so that neighbouring samples mostly share their callers, as real ones do.
        let kept = self.stack.len().saturating_sub(3 * rng.heavy_tailed()).max(1);
        self.stack.truncate(kept);
        while self.stack.len() < self.max_depth
            && !rng.percent(STOP_PERCENT)
            && let Some((site, frame)) = program.call(rng, self.stack[self.stack.len() - 1].frame)
        {
            self.stack.push(Call { frame, site });
        }
        kept
    }
}
