//! The serial stage: it takes the sorted rows lane by lane, and cuts stretches.

use std::ops::ControlFlow;

use tracemill_model::{Losses, Nanos, Offset, Scope};

use super::Stretch;
use super::kept::Ticket;
use super::moments::Moments;
use super::outliner::Outliner;
use crate::Result;
use crate::pack::word_time;
use crate::sort::{Lane, Merge, Row};
use crate::stacks::Gathered;
use crate::stacks::nesting::Edge;
use crate::stacks::ordering::BYTES_A_ROW;
use crate::stacks::rows::{self, Kind, LaneOf};
use crate::stacks::weighing::Weighing;

/// Rows in a stretch. Its strokes and their bytes in the output then fit in a core's cache.
const STRETCH_ROWS: usize = 12 << 10;

pub(super) struct Stretches<'g> {
    merge: Merge<'g>,
    lanes: Lanes<'g>,
    done: bool,
}

impl<'g> Stretches<'g> {
    pub(super) fn new(gathered: &'g Gathered<'g>, deepest: usize) -> Result<Self> {
        let (lane, now, id, moments, weighing) = Default::default();
        let (of, outliner) = (LaneOf::Counter(0), Outliner::new(deepest));
        let lanes = Lanes { gathered, lane, of, now, id, outliner, moments, weighing };
        Ok(Self { merge: gathered.runs.merge()?, lanes, done: false })
    }

    /// Fills an empty stretch, or returns false if there is no more.
    pub(super) fn next(&mut self, out: &mut Stretch) -> Result<bool> {
        if self.done {
            return Ok(false);
        }
        let (lanes, mut size) = (&mut self.lanes, 0);
        self.done = !self.merge.read(
            #[inline(always)]
            |lane, row| {
                size += 1 + row.payload.len() / BYTES_A_ROW;
                lanes.take(lane, row, out);
                let is_full = size + out.samples.len() >= STRETCH_ROWS;
                if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            },
        )?;
        if self.done {
            lanes.finish_lane(out);
        } else {
            out.close_section(lanes.gathered.track_of(lanes.of));
        }
        Ok(true)
    }

    pub(super) fn progress(&self) -> (u64, u64) {
        self.merge.progress()
    }

    pub(super) fn losses(&self) -> &Losses {
        &self.lanes.outliner.losses
    }
}

/// The state of the lane being read.
struct Lanes<'g> {
    gathered: &'g Gathered<'g>,
    lane: Option<Lane>,
    of: LaneOf,
    /// The time of a thread's latest row.
    now: Nanos,
    /// The latest async id.
    id: u64,
    outliner: Outliner,
    moments: Moments,
    weighing: Weighing,
}

impl Lanes<'_> {
    #[inline(always)]
    fn take(&mut self, lane: Lane, row: Row<'_>, out: &mut Stretch) {
        let ((kind, number), time) = (Kind::of(&row), rows::key_time(row.key));
        if self.lane != Some(lane) {
            self.start_lane(lane, time, out);
        }
        if !matches!(self.of, LaneOf::Thread(_)) {
            return self.take_other(row, out);
        }
        if kind == Kind::Sample {
            return self.weighing.take(row, self.gathered, &mut out.samples);
        }
        self.now = time;
        let Self { outliner, moments, .. } = self;
        if moments.are_waiting {
            moments.advance(time, outliner, out);
        }
        outliner.expire(time, out);
        let frame = self.gathered.frames[number as usize];
        let edge = Edge { time, frame, at: Offset(row.key[2]), args: row.payload };
        if kind == Kind::Begin {
            if moments.are_waiting {
                moments.begin(edge, outliner, out);
            } else {
                outliner.begin(edge, out);
            }
        } else if kind == Kind::End {
            if moments.are_waiting {
                moments.settle(outliner, out);
            }
            outliner.end(Edge { at: rows::end_at(row.key), ..edge }, out);
        } else if kind == Kind::Complete {
            let (end, at) = rows::complete_end(row.key);
            while outliner.ending_at(time).is_some() {
                if moments.are_waiting {
                    moments.hand_over(at, outliner, out);
                }
                outliner.close_top(out);
            }
            outliner.complete(Edge { at, ..edge }, end, out);
            if moments.are_waiting {
                moments.completed(at, outliner, out);
            }
        } else if matches!(kind, Kind::Flow | Kind::FlowEnd) {
            moments.attachment(edge, kind == Kind::FlowEnd, outliner, out);
        } else {
            moments.instant(edge, rows::word_scope(row.values[1]), outliner, out);
        }
    }

    #[inline(never)]
    fn take_other(&mut self, row: Row<'_>, out: &mut Stretch) {
        match self.of {
            LaneOf::Async(_) => self.take_async(row, out),
            LaneOf::Counter(_) => out.values.push((word_time(row.key[0]), rows::counted(&row))),
            LaneOf::Thread(_) | LaneOf::Scheduler(_) => {}
        }
    }

    fn take_async(&mut self, row: Row<'_>, out: &mut Stretch) {
        let ((kind, number), [id, time, at]) = (Kind::of(&row), row.key);
        let (outliner, span) = (&mut self.outliner, &self.gathered.span);
        if std::mem::replace(&mut self.id, id) != id {
            outliner.finish(span.end, out);
        }
        let (time, frame) = (word_time(time), self.gathered.frames[number as usize]);
        let edge = Edge { time, frame, at: Offset(at), args: row.payload };
        if kind == Kind::End {
            return outliner.end_span(edge, span.start, out);
        }
        outliner.start_span(edge, span.end, out);
        if kind == Kind::Begin {
            outliner.begin(edge, out);
        } else {
            let args = outliner.kept.add(Ticket::NONE, edge.args);
            outliner.instant(time, frame, Scope::Thread, args, out);
        }
    }

    #[inline(never)]
    fn start_lane(&mut self, lane: Lane, first_time: Nanos, out: &mut Stretch) {
        self.finish_lane(out);
        (self.lane, self.of, self.now) = (Some(lane), LaneOf::from(lane), Nanos::MIN);
        if let LaneOf::Thread(thread) = self.of {
            self.outliner.start_thread(self.gathered.span_of(thread).0.min(first_time));
        }
    }

    fn finish_lane(&mut self, out: &mut Stretch) {
        if self.lane.is_none() {
            return;
        }
        let last = match self.of {
            LaneOf::Thread(thread) => self.now.max(self.gathered.span_of(thread).1),
            _ => self.gathered.span.end,
        };
        self.weighing.finish(&mut out.samples);
        self.moments.finish(&mut self.outliner, out);
        self.outliner.finish(last, out);
        out.close_section(self.gathered.track_of(self.of));
    }
}
