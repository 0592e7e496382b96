//! Sums each thread's samples by stack. Threads come one after the other, so one table serves all.

use tracemill_engine::pipeline::Piece;
use tracemill_engine::spill::{Spill, Tape};
use tracemill_engine::stacks::{Segment, StackId, StackTable, Track};
use tracemill_engine::{Buffer, Result, pack};
use tracemill_model::Thread;

/// A block of the tape, which is one worker's job, has about this many bytes.
const BLOCK_BYTES: usize = 16 << 10;

/// A segment's samples.
#[derive(Default)]
pub(super) struct ThreadSamples {
    samples: Vec<(StackId, u64)>,
    /// Each with how many of them it has.
    threads: Vec<(Thread, usize)>,
}

impl Piece for ThreadSamples {
    fn size(&self) -> usize {
        size_of_val(&self.samples[..])
    }

    fn clear(&mut self) {
        self.samples.clear();
        self.threads.clear();
    }
}

impl ThreadSamples {
    pub(super) fn fill(&mut self, segment: &Segment) {
        for part in segment.parts.iter().filter(|part| !part.samples.is_empty()) {
            let Track::Thread(thread) = part.track else { continue };
            let samples = &segment.samples[part.samples.clone()];
            self.samples.extend(samples.iter().map(|sample| (sample.stack, sample.weight)));
            self.threads.push((thread, samples.len()));
        }
    }
}

/// What a stack adds up to.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) count: u64,
    pub(super) weight: u64,
}

pub(super) struct ThreadSums<'a> {
    /// The threads that have samples.
    pub(super) threads: Vec<Thread>,
    /// The sums of all but the latest thread, in blocks for [`rows`].
    pub(super) blocks: Tape<'a>,
    block: Buffer,
    /// The latest thread's, by stack.
    sums: Vec<Sum>,
    /// Which of those have samples.
    sampled: Vec<StackId>,
}

impl<'a> ThreadSums<'a> {
    pub(super) fn new(spill: &'a Spill, stacks: &StackTable) -> Self {
        let (threads, block, sampled) = Default::default();
        let sums = vec![Sum::default(); stacks.ids().len() + 1];
        Self { threads, blocks: spill.tape(), block, sums, sampled }
    }

    pub(super) fn any(&self) -> bool {
        !self.threads.is_empty()
    }

    pub(super) fn add(&mut self, piece: &ThreadSamples) -> Result<()> {
        let mut samples = piece.samples.iter();
        for &(thread, count) in &piece.threads {
            if self.threads.last() != Some(&thread) {
                self.end_thread()?;
                self.threads.push(thread);
            }
            for &(stack, weight) in samples.by_ref().take(count) {
                let sum = &mut self.sums[stack.index()];
                if sum.count == 0 {
                    self.sampled.push(stack);
                }
                *sum = Sum { count: sum.count + 1, weight: sum.weight.saturating_add(weight) };
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.end_thread()?;
        self.sums = Vec::new();
        self.end_block()?;
        self.blocks.finish()
    }

    fn end_thread(&mut self) -> Result<()> {
        for stack in std::mem::take(&mut self.sampled) {
            let Sum { count, weight } = std::mem::take(&mut self.sums[stack.index()]);
            let thread = self.threads.len() as u64 - 1;
            pack::put_row(&mut self.block, [thread, stack.0.into(), count, weight]);
            if self.block.end() >= BLOCK_BYTES {
                self.end_block()?;
            }
        }
        Ok(())
    }

    fn end_block(&mut self) -> Result<()> {
        self.block.put(pack::PADDING);
        self.blocks.push(&self.block)?;
        self.block.clear();
        Ok(())
    }
}

/// The sums in a block, each with the index of its thread.
pub(super) fn rows(mut block: &[u8]) -> impl Iterator<Item = (usize, StackId, Sum)> {
    std::iter::from_fn(move || {
        let [thread, stack, count, weight] =
            pack::has_rows(block).then(|| pack::take_row(&mut block))?;
        Some((thread as usize, StackId(stack as u32), Sum { count, weight }))
    })
}
