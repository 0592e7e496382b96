//! The profiles, while they wait: a block of packed rows for each segment of each.

use std::ops::Range;

use tracemill_engine::pipeline::Piece;
use tracemill_engine::spill::{Spill, Tape};
use tracemill_engine::stacks::{
    FunctionId, Part, Segment, StackEdge, StackId, StackSource, Symbols, Track, Weighted,
};
use tracemill_engine::{Buffer, Result, pack};
use tracemill_model::{Nanos, Thread};

/// What a thread has of one source, in some blocks.
#[derive(Clone)]
pub(super) struct Profile {
    pub(super) thread: Thread,
    pub(super) source: StackSource,
    pub(super) blocks: usize,
    /// From the first slice's start to the last one's end. Samples are laid end to end from zero.
    pub(super) span: Range<Nanos>,
    /// The weight of its samples, or the number of its slices' edges.
    pub(super) weight: u64,
}

/// A segment's blocks.
#[derive(Default)]
pub(super) struct Packed {
    bytes: Buffer,
    /// Each with its end in `bytes`.
    blocks: Vec<(Profile, usize)>,
}

impl Piece for Packed {
    fn size(&self) -> usize {
        self.bytes.end()
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.blocks.clear();
    }
}

impl Packed {
    pub(super) fn fill(&mut self, segment: &Segment, symbols: &Symbols, only: Option<StackSource>) {
        for part in &segment.parts {
            let Track::Thread(thread) = part.track else { continue };
            if only != Some(StackSource::Samples) {
                self.add_slices(thread, segment, part, symbols);
            }
            if only != Some(StackSource::Slices) {
                self.add_samples(thread, &segment.samples[part.samples.clone()]);
            }
        }
    }

    fn add_slices(&mut self, thread: Thread, segment: &Segment, part: &Part, symbols: &Symbols) {
        let (mut first, mut last, mut edges) = (Nanos::MAX, Nanos(0), 0);
        segment.for_each_stack_edge(part, |StackEdge { time, frame, opens }| {
            let action = u64::from(symbols.function_of(frame).0) << 1 | u64::from(opens);
            pack::put_row(&mut self.bytes, [time.0.wrapping_sub(last.0) as u64, action]);
            (first, last, edges) = (first.min(time), time, edges + 1);
        });
        self.end_block(thread, StackSource::Slices, first..last, edges);
    }

    /// The viewer joins successive samples of one stack, and ignores those that weigh nothing.
    fn add_samples(&mut self, thread: Thread, samples: &[Weighted]) {
        let mut total = 0u64;
        for run in samples.chunk_by(|one, next| one.stack == next.stack) {
            let weight = run.iter().fold(0, |sum, sample| sample.weight.saturating_add(sum));
            if weight > 0 {
                pack::put_row(&mut self.bytes, [run[0].stack.0.into(), weight]);
                total = total.saturating_add(weight);
            }
        }
        self.end_block(thread, StackSource::Samples, Nanos(0)..Nanos(0), total);
    }

    fn end_block(&mut self, thread: Thread, source: StackSource, span: Range<Nanos>, weight: u64) {
        if weight > 0 {
            self.bytes.put(pack::PADDING);
            let profile = Profile { thread, source, blocks: 1, span, weight };
            self.blocks.push((profile, self.bytes.end()));
        }
    }
}

/// The time and function of each edge in a block of slices, and whether it opens.
#[inline(always)]
pub(super) fn edges(block: &[u8]) -> impl Iterator<Item = (Nanos, FunctionId, bool)> {
    let mut time = 0i64;
    rows(block).map(move |[step, action]| {
        time = time.wrapping_add_unsigned(step);
        (Nanos(time), FunctionId((action >> 1) as u32), action & 1 == 1)
    })
}

/// The stack and weight of each sample in a block of samples.
#[inline(always)]
pub(super) fn samples(block: &[u8]) -> impl Iterator<Item = (StackId, u64)> {
    rows(block).map(|[stack, weight]| (StackId(stack as u32), weight))
}

#[inline(always)]
fn rows(mut block: &[u8]) -> impl Iterator<Item = [u64; 2]> {
    std::iter::from_fn(move || pack::has_rows(block).then(|| pack::take_row(&mut block)))
}

/// The profiles of one source, by thread, and their blocks in the same order.
pub(super) struct Shelf<'a> {
    pub(super) profiles: Vec<Profile>,
    pub(super) blocks: Tape<'a>,
}

pub(super) struct Stash<'a> {
    pub(super) slices: Shelf<'a>,
    pub(super) samples: Shelf<'a>,
}

impl<'a> Stash<'a> {
    pub(super) fn new(spill: &'a Spill) -> Self {
        let shelf = || Shelf { profiles: Vec::new(), blocks: spill.tape() };
        Self { slices: shelf(), samples: shelf() }
    }

    pub(super) fn append(&mut self, packed: &Packed) -> Result<()> {
        let mut start = 0;
        for (more, end) in &packed.blocks {
            let Shelf { profiles, blocks } = match more.source {
                StackSource::Slices => &mut self.slices,
                StackSource::Samples => &mut self.samples,
            };
            blocks.push(&packed.bytes[std::mem::replace(&mut start, *end)..*end])?;
            match profiles.last_mut().filter(|profile| profile.thread == more.thread) {
                Some(profile) => {
                    profile.blocks += 1;
                    profile.span.end = more.span.end;
                    profile.weight = profile.weight.saturating_add(more.weight);
                }
                None => profiles.push(more.clone()),
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.slices.blocks.finish()?;
        self.samples.blocks.finish()
    }
}
