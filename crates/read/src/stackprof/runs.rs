//! `raw` and `raw_lines`. Each is a flat list of runs: a depth, that many items from the root down,
//! and the number of samples in a row that had that stack.

use tracemill_engine::Result;
use tracemill_engine::spill::Spill;

use super::column::{Column, Replay};

/// stackprof cuts stacks at 2048 frames.
const MOST_DEPTH: i64 = 1 << 20;

/// Neighbouring stacks are much alike, so only where each differs from the one before is kept.
pub(super) struct Runs<'a> {
    /// For each run: how many items it shares with the one before, how many follow, and its count.
    shapes: Column<'a>,
    items: Column<'a>,
    previous: Vec<i64>,
    /// The start of a run whose rest has not come yet.
    partial: Vec<i64>,
    /// Whether a depth or count was impossible. Nothing shows where a later run would start.
    broken: bool,
    samples: u64,
}

impl<'a> Runs<'a> {
    pub(super) fn new(spill: &'a Spill) -> Self {
        let (shapes, items) = (Column::new(spill), Column::new(spill));
        Self { shapes, items, previous: Vec::new(), partial: Vec::new(), broken: false, samples: 0 }
    }

    /// The samples in all whole runs.
    pub(super) fn samples(&self) -> u64 {
        self.samples
    }

    /// Whether all that was added is whole runs.
    pub(super) fn is_whole(&self) -> bool {
        !self.broken && self.partial.is_empty()
    }

    pub(super) fn extend(&mut self, integers: &[i64]) -> Result<()> {
        if self.broken {
            return Ok(());
        }
        self.partial.extend_from_slice(integers);
        let mut rest = &self.partial[..];
        while let [depth, after @ ..] = rest {
            self.broken = !(0..=MOST_DEPTH).contains(depth);
            let Some((stack, &[count, ..])) = after.split_at_checked(*depth as usize) else {
                break;
            };
            self.broken |= count < 0;
            if self.broken {
                break;
            }
            let shared = stack.iter().zip(&self.previous).take_while(|(a, b)| a == b).count();
            let fresh = &stack[shared..];
            self.shapes.extend(&[shared as i64, fresh.len() as i64, count])?;
            self.items.extend(fresh)?;
            self.previous.truncate(shared);
            self.previous.extend_from_slice(fresh);
            self.samples = self.samples.saturating_add(count as u64);
            rest = &after[stack.len() + 1..];
        }
        self.partial.drain(..self.partial.len() - rest.len());
        Ok(())
    }

    pub(super) fn replay(&mut self) -> Result<RunReplay<'_>> {
        Ok(RunReplay {
            shapes: self.shapes.replay()?,
            items: self.items.replay()?,
            stack: Vec::new(),
        })
    }
}

/// A position in some [`Runs`].
pub(super) struct RunReplay<'a> {
    shapes: Replay<'a>,
    items: Replay<'a>,
    stack: Vec<i64>,
}

pub(super) struct Run<'a> {
    /// From the root down.
    pub(super) stack: &'a [i64],
    /// How many of those items the run before had too.
    pub(super) shared: usize,
    pub(super) count: u64,
}

impl RunReplay<'_> {
    #[inline]
    pub(super) fn next(&mut self) -> Result<Option<Run<'_>>> {
        let &[shared, fresh, count] = self.shapes.take(3)? else { return Ok(None) };
        self.stack.truncate(shared as usize);
        self.stack.extend_from_slice(self.items.take(fresh as usize)?);
        Ok(Some(Run { stack: &self.stack, shared: shared as usize, count: count as u64 }))
    }
}
