//! What one worker takes of the outline.

use std::ops::Range;

use tracemill_model::{Nanos, Scope};

use crate::stacks::{FrameId, Track, Weighted};

/// A place for strictly nested slices. All but a thread's own are numbered through the whole trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaneId(pub u64);

impl LaneId {
    /// The lane of the thread itself.
    pub const OWN: Self = Self(0);
}

/// What a [`Stroke`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrokeKind {
    /// Declares a lane, before anything on it. The frame is that of its first slice.
    Lane,
    /// Both edges of a slice.
    Slice,
    /// The start of a slice.
    Start,
    /// The end of a slice. It may precede the start, unless they have one time.
    End,
    /// A moment. Only one of a thread lies on its lane.
    Instant(Scope),
}

/// Something to draw. On each lane, the edges and instants of one time come in their true order.
#[derive(Clone, Copy, Debug)]
pub struct Stroke {
    /// What it is.
    pub kind: StrokeKind,
    /// Where it is.
    pub lane: LaneId,
    /// Its name and category.
    pub frame: FrameId,
    /// Whether the trace lacks its begin or its end, so that it may have been longer.
    pub incomplete: bool,
    /// Its start.
    pub start: Nanos,
    /// Its end.
    pub end: Nanos,
    /// Where the descriptions of its begin's and its end's arguments start, meet and end.
    pub(super) args: [u32; 3],
}

/// What a stretch holds of one track.
#[derive(Clone, Debug)]
pub struct Section {
    /// The track.
    pub track: Track,
    /// A range of [`Stretch::strokes`].
    pub strokes: Range<usize>,
    /// A range of [`Stretch::samples`].
    pub samples: Range<usize>,
    /// A range of [`Stretch::values`].
    pub values: Range<usize>,
}

/// A stretch of the trace, by track.
#[derive(Default)]
pub struct Stretch {
    /// The tracks in it.
    pub sections: Vec<Section>,
    /// Slices and instants.
    pub strokes: Vec<Stroke>,
    /// Sampled stacks, as ids in [`Gathered::sampled`](crate::stacks::Gathered::sampled).
    pub samples: Vec<Weighted>,
    /// The values of counters.
    pub values: Vec<(Nanos, f64)>,
    args: Vec<u8>,
}

impl Stretch {
    /// What the describer wrote for the stroke's begin, with its attachments, and for its end.
    #[inline(always)]
    pub fn args(&self, stroke: &Stroke) -> [&[u8]; 2] {
        let [start, middle, end] = stroke.args.map(|at| at as usize);
        [&self.args[start..middle], &self.args[middle..end]]
    }

    #[inline(always)]
    pub(super) fn draw(&mut self, mut stroke: Stroke, [first, last]: [&[u8]; 2]) {
        if first.len() + last.len() > 0 {
            let start = self.args.len();
            self.args.extend_from_slice(first);
            self.args.extend_from_slice(last);
            stroke.args = [start, start + first.len(), self.args.len()].map(|at| at as u32);
        }
        self.strokes.push(stroke);
    }

    /// Ends the current section here.
    pub(super) fn close_section(&mut self, track: Track) {
        let last = self.sections.last();
        let from = |range: fn(&Section) -> &Range<usize>| last.map_or(0, |last| range(last).end);
        self.sections.push(Section {
            track,
            strokes: from(|section| &section.strokes)..self.strokes.len(),
            samples: from(|section| &section.samples)..self.samples.len(),
            values: from(|section| &section.values)..self.values.len(),
        });
    }

    /// Empties it, and keeps the allocations.
    pub(super) fn clear(&mut self) {
        self.sections.clear();
        self.strokes.clear();
        self.samples.clear();
        self.values.clear();
        self.args.clear();
    }
}
