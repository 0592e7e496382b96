//! The lists of a `ProfileChunk`, which workers render from a segment's samples.

use std::ops::Range;

use tracemill_engine::pipeline::Piece;
use tracemill_engine::stacks::{Gathered, Segment, StackId, Track, Weighted};
use tracemill_engine::{Buffer, Sampling};
use tracemill_model::{Nanos, Thread, Unit};

use super::nodes::node_id;
use crate::json::Numbers;

/// DevTools passes a chunk's samples as the arguments of one call, so they must be few.
const CHUNK_SAMPLES: usize = 4096;

/// A time in the output. Perfetto cuts the fraction off each delta, so fractions would add up.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Micros(pub u64);

/// Where samples start and stop in the output.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub(super) origin: Nanos,
    pub(super) sampling: Sampling,
}

impl Timing {
    pub(super) fn start(self, sample: Weighted) -> Micros {
        self.after(sample, 0)
    }

    /// `nanos` after `sample` was taken.
    pub(super) fn after(self, sample: Weighted, nanos: u64) -> Micros {
        let time = Nanos(sample.time.0.saturating_add_unsigned(nanos));
        Micros(time.since(self.origin).0.max(0) as u64 / 1000)
    }

    /// The time that a sample stands for, if its weight says.
    pub(super) fn length(self, sample: Weighted) -> Option<u64> {
        (self.sampling.unit == Unit::Nanos).then_some(sample.weight)
    }

    /// When `sample` ends, if that is long before `next`. Less is only a timer's jitter. Some
    /// profilers count a gap toward the sample after it, and then it is no pause either.
    pub(super) fn pause(self, sample: Weighted, next: Weighted) -> Option<Micros> {
        let gap = next.time.0.abs_diff(sample.time.0);
        let length = self.length(sample).filter(|&length| gap / 2 > length.max(next.weight))?;
        // At the sample's own microsecond, DevTools might take the end first.
        Some(self.after(sample, length.max(1000))).filter(|&end| end < self.start(next))
    }
}

/// Successive samples of one thread.
pub(super) struct Chunk {
    pub(super) thread: Thread,
    pub(super) first: Weighted,
    pub(super) last: Weighted,
    /// A range of [`Chunks::stacks`].
    pub(super) stacks: Range<usize>,
    /// A range of [`Chunks::pauses`].
    pub(super) pauses: Range<usize>,
    /// Its text before and after the first delta, which depends on the chunk before.
    pub(super) text: [Range<usize>; 2],
}

#[derive(Default)]
pub(super) struct Chunks {
    pub(super) list: Vec<Chunk>,
    pub(super) stacks: Vec<StackId>,
    pub(super) pauses: Vec<Micros>,
    pub(super) text: Buffer,
}

impl Piece for Chunks {
    fn size(&self) -> usize {
        self.text.end()
    }

    fn clear(&mut self) {
        self.list.clear();
        self.stacks.clear();
        self.pauses.clear();
        self.text.clear();
    }
}

impl Chunks {
    pub(super) fn render(&mut self, segment: &Segment, gathered: &Gathered<'_>, timing: Timing) {
        for part in &segment.parts {
            let Track::Thread(thread) = part.track else { continue };
            for samples in segment.samples[part.samples.clone()].chunks(CHUNK_SAMPLES) {
                self.add(thread, samples, gathered, timing);
            }
        }
    }

    fn add(
        &mut self,
        thread: Thread,
        samples: &[Weighted],
        gathered: &Gathered<'_>,
        timing: Timing,
    ) {
        let Self { list, stacks, pauses, text } = self;
        let starts = (stacks.len(), pauses.len(), text.end());
        stacks.extend(samples.iter().map(|sample| sample.stack));
        pauses.extend(samples.windows(2).filter_map(|pair| timing.pause(pair[0], pair[1])));

        put_list(text, r#""cpuProfile":{"samples":["#, samples, |sample| node_id(sample.stack));
        put_list(text, r#"]},"weights":["#, samples, |sample| sample.weight);
        let line = |sample: &Weighted| {
            let frame = || gathered.sampled().frame(sample.stack).0 as usize;
            (sample.stack != StackId::EMPTY).then(|| gathered.symbols.frames[frame()].line)?
        };
        if samples.iter().any(|sample| line(sample).is_some()) {
            put_list(text, r#"],"lines":["#, samples, |sample| line(sample).unwrap_or(0).into());
        }
        text.put(r#"],"timeDeltas":["#);
        let seam = text.end();
        let mut room = text.room(LONGEST_ITEM * samples.len());
        for pair in samples.windows(2) {
            room.put(",");
            room.put_uint(timing.start(pair[1]).0 - timing.start(pair[0]).0);
        }
        room.put("]");

        list.push(Chunk {
            thread,
            first: samples[0],
            last: samples[samples.len() - 1],
            stacks: starts.0..stacks.len(),
            pauses: starts.1..pauses.len(),
            text: [starts.2..seam, seam..text.end()],
        });
    }
}

/// A number and its comma.
const LONGEST_ITEM: usize = 21;

/// Writes `opening`, and then a number for each sample.
fn put_list(
    text: &mut Buffer,
    opening: &str,
    samples: &[Weighted],
    value: impl Fn(&Weighted) -> u64,
) {
    text.put(opening);
    let mut room = text.room(LONGEST_ITEM * samples.len());
    for (index, sample) in samples.iter().enumerate() {
        room.put_prefix(b",", usize::from(index > 0));
        room.put_uint(value(sample));
    }
}
