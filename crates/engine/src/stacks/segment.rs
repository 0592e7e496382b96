//! A stretch of the ordered and nested trace, which one worker takes.

use std::ops::Range;

use tracemill_model::{Cpu, Nanos, Pid, Thread, ThreadState, Tid};

use super::table::Path;
use super::{FrameId, StackId, StackTable};

/// Where things are shown. All parts of a track come one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Track {
    /// A thread.
    Thread(Thread),
    /// A thread that only the scheduler mentions, and never with its process.
    Unplaced(Tid),
    /// A process's async spans.
    Async(Pid),
    /// An index into [`Gathered::series`](super::Gathered::series). These come last, in any order.
    Counter(usize),
}

/// What a [`Mark`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    /// A slice that nests with the others of its thread.
    Slice,
    /// A slice that partly overlaps another, and needs a lane of its own.
    Overlap,
    /// An async span.
    Span,
    /// A moment.
    Instant,
    /// A log message.
    Log,
    /// A flow's begin or step.
    Flow(u64),
    /// A flow's end.
    FlowEnd(u64),
    /// A stay on a processor, and why it ended. Its frame means nothing.
    Running(Cpu, Option<ThreadState>),
}

/// Something to draw on a timeline. Marks come in no particular order.
#[derive(Clone, Debug)]
pub struct Mark {
    /// What it is.
    pub kind: MarkKind,
    /// Its name and category.
    pub frame: FrameId,
    /// Whether the trace lacks its begin or its end, so that it may have been longer.
    pub incomplete: bool,
    /// Its start.
    pub start: Nanos,
    /// Its end.
    pub end: Nanos,
    /// Where the descriptions of its begin's and its end's arguments start, meet and end.
    args: [u32; 3],
}

/// A stack with a weight, at a time.
#[derive(Clone, Copy, Debug)]
pub struct Weighted {
    /// When it was sampled, or became the innermost slice.
    pub time: Nanos,
    /// The stack. An empty one, with no weight, starts a gap between slices.
    pub stack: StackId,
    /// The weight.
    pub weight: u64,
}

/// A counter's value.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// When it took that value.
    pub time: Nanos,
    /// The value.
    pub value: f64,
    /// How much it changed, from zero at first.
    pub change: f64,
}

/// A change to a thread's stack of slices.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) time: Nanos,
    pub(super) frame: FrameId,
    pub(super) action: Action,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Pop,
    Push,
    /// Pushes a slice that was counted before.
    Resume,
}

/// What a segment holds of one track.
#[derive(Clone, Debug)]
pub struct Part {
    /// The track.
    pub track: Track,
    /// A range of [`Segment::marks`].
    pub marks: Range<usize>,
    /// A range of [`Segment::samples`].
    pub samples: Range<usize>,
    /// A range of [`Segment::self_times`].
    pub self_times: Range<usize>,
    /// A range of [`Segment::points`].
    pub points: Range<usize>,
    pub(super) steps: Range<usize>,
    /// Whether the thread's slices end here.
    pub(super) closes: bool,
}

/// A stretch of the trace, by track and time.
#[derive(Default)]
pub struct Segment {
    /// The tracks in it.
    pub parts: Vec<Part>,
    /// Marks.
    pub marks: Vec<Mark>,
    /// Sampled stacks, as ids in [`Gathered::sampled`](super::Gathered::sampled).
    pub samples: Vec<Weighted>,
    /// Each stretch of time with one innermost slice. These ids hold for this segment only.
    pub self_times: Vec<Weighted>,
    /// Counter values.
    pub points: Vec<Point>,
    pub(super) steps: Vec<Step>,
    pub(super) args: Vec<u8>,
}

impl Segment {
    /// What the describer wrote for the mark's begin, and for its end.
    #[inline(always)]
    pub fn args(&self, mark: &Mark) -> (&[u8], &[u8]) {
        let [start, middle, end] = mark.args.map(|at| at as usize);
        (&self.args[start..middle], &self.args[middle..end])
    }

    #[inline(always)]
    pub(super) fn mark(
        &mut self,
        kind: MarkKind,
        frame: FrameId,
        incomplete: bool,
        times: Range<Nanos>,
        args: [&[u8]; 2],
    ) {
        let mut ends = [self.args.len() as u32; 3];
        if args[0].len() + args[1].len() > 0 {
            self.args.extend_from_slice(args[0]);
            self.args.extend_from_slice(args[1]);
            ends = [ends[0], ends[0] + args[0].len() as u32, self.args.len() as u32];
        }
        self.marks.push(Mark {
            kind,
            frame,
            incomplete,
            start: times.start,
            end: times.end,
            args: ends,
        });
    }

    /// Ends the current part here.
    pub(super) fn close_part(&mut self, track: Track, closes: bool) {
        let last = self.parts.last();
        let from = |range: fn(&Part) -> &Range<usize>| last.map_or(0, |part| range(part).end);
        self.parts.push(Part {
            track,
            marks: from(|part| &part.marks)..self.marks.len(),
            samples: from(|part| &part.samples)..self.samples.len(),
            self_times: 0..0,
            points: from(|part| &part.points)..self.points.len(),
            steps: from(|part| &part.steps)..self.steps.len(),
            closes,
        });
    }

    /// Empties it, and keeps the allocations.
    pub(super) fn clear(&mut self) {
        self.parts.clear();
        self.marks.clear();
        self.samples.clear();
        self.self_times.clear();
        self.points.clear();
        self.steps.clear();
        self.args.clear();
    }

    /// Follows the steps, and adds each slice's self time to its stack in `table`.
    pub(crate) fn weigh<const TIMELINE: bool>(&mut self, table: &mut StackTable) {
        let mut callers = Vec::new();
        for part in &mut self.parts {
            let (steps, first) = (&self.steps[part.steps.clone()], self.self_times.len());
            let Some(&Step { time: mut now, .. }) = steps.first() else { continue };
            let mut path = Path::EMPTY;
            callers.clear();
            for &Step { time, frame, action } in steps {
                let weight = if path.id == StackId::EMPTY { 0 } else { time.0.abs_diff(now.0) };
                table.add_weight(path.id, weight);
                if TIMELINE && time != now {
                    self.self_times.push(Weighted { time: now, stack: path.id, weight });
                }
                now = time;
                if action == Action::Pop {
                    path = callers.pop().unwrap_or(Path::EMPTY);
                } else {
                    callers.push(path);
                    path = table.child(path, frame);
                    table.add_count(path.id, (action == Action::Push).into());
                }
            }
            if TIMELINE && part.closes {
                self.self_times.push(Weighted { time: now, stack: StackId::EMPTY, weight: 0 });
            }
            part.self_times = first..self.self_times.len();
        }
    }
}
