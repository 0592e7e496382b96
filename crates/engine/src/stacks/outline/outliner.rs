//! Draws the slices of one thread or one async id, which come in order of their starts.
//!
//! Of two slices that partly overlap, the later gets a lane of its own. A slice that shares its
//! start with an open one must start after that in the output, so its start is held until then.

use tracemill_model::{Loss, Losses, Nanos, Offset, Scope};

use super::held::{Held, Turn};
use super::kept::{Kept, Ticket};
use super::{LaneId, Stretch, Stroke, StrokeKind};
use crate::stacks::FrameId;
use crate::stacks::nesting::{Edge, Ending};
use crate::stacks::spans::MOST_OPEN;

/// A slice that is under way.
#[derive(Clone, Copy)]
pub(super) struct Open {
    frame: FrameId,
    pub(super) args: Ticket,
    start: Nanos,
    /// The latest time, if it is not known yet.
    end: Nanos,
    /// The earliest end of this slice and those beneath it.
    soonest: Nanos,
    pub(super) at: Offset,
    turn: Turn,
    is_begin: bool,
    /// Whether it gets a lane of its own.
    is_aside: bool,
}

#[derive(Default)]
pub(super) struct Outliner {
    /// By start.
    pub(super) open: Vec<Open>,
    held: Held,
    pub(super) kept: Kept,
    pub(super) losses: Losses,
    lane: LaneId,
    lanes: u64,
    /// Where a thread's slices that lack a begin start. Async spans have none.
    first: Option<Nanos>,
    /// How deep the lane may be, and how deep it has been.
    deepest: usize,
    depth: usize,
}

impl Outliner {
    pub(super) fn new(deepest: usize) -> Self {
        Self { deepest, ..Self::default() }
    }

    pub(super) fn start_thread(&mut self, first: Nanos) {
        (self.lane, self.first, self.depth) = (LaneId::OWN, Some(first), 0);
    }

    /// Gives a lane to an async span or instant, unless it lies inside another. If too many are
    /// open, an old one is taken to have no end, and to last until `last`.
    pub(super) fn start_span(&mut self, edge: Edge<'_>, last: Nanos, out: &mut Stretch) {
        if self.open.is_empty() {
            (self.lane, self.first) = (self.new_lane(edge.frame, out), None);
        } else if self.open.len() >= MOST_OPEN.max(self.deepest + 1) {
            self.open[self.deepest].is_aside = true;
            self.abandon(self.deepest, last, out);
        }
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, edge: Edge<'_>, out: &mut Stretch) {
        self.push(edge, None, out);
    }

    /// Those that end by its start must have been closed.
    #[inline(always)]
    pub(super) fn complete(&mut self, edge: Edge<'_>, end: Nanos, out: &mut Stretch) {
        self.push(edge, Some(end), out);
        // That keeps every search past complete events short.
        if self.open.len() > self.deepest {
            self.close(self.open.len() - 1, end, false, &[], out);
        }
    }

    #[inline(always)]
    fn push(&mut self, edge: Edge<'_>, end: Option<Nanos>, out: &mut Stretch) {
        let Edge { time: start, frame, at, args } = edge;
        let args = if !args.is_empty() && self.kept.is_full() {
            self.keep_when_full(edge, out)
        } else {
            self.kept.add(Ticket::NONE, args)
        };
        let is_aside = self.open.len() >= self.deepest;
        if is_aside {
            self.losses.add(Loss::SliceTooDeep, at);
        }
        let (is_begin, end) = (end.is_none(), end.unwrap_or(Nanos::MAX));
        let (soonest, turn) = (self.soonest().min(end), self.held.next_turn());
        self.open.push(Open { frame, args, start, end, soonest, at, turn, is_begin, is_aside });
        self.depth = self.depth.max(self.open.len());
    }

    #[cold]
    fn keep_when_full(&mut self, edge: Edge<'_>, out: &mut Stretch) -> Ticket {
        self.release_moments(out);
        let ticket = self.kept.add(Ticket::NONE, edge.args);
        if !self.kept.is_full() {
            return ticket;
        }
        self.losses.add(Loss::ArgumentsDetached, edge.at);
        self.instant(edge.time, edge.frame, Scope::Thread, ticket, out);
        Ticket::NONE
    }

    /// Closes a thread's innermost begin, or else draws a slice from the thread's start.
    #[inline(always)]
    pub(super) fn end(&mut self, edge: Edge<'_>, out: &mut Stretch) {
        match self.open.last() {
            Some(top) if top.is_begin => {
                self.close(self.open.len() - 1, edge.time, false, edge.args, out)
            }
            _ => self.end_beneath(edge, out),
        }
    }

    #[inline(never)]
    fn end_beneath(&mut self, edge: Edge<'_>, out: &mut Stretch) {
        let begin = self.open.iter().rposition(|slice| slice.is_begin);
        if begin.is_none() {
            self.losses.add(Loss::MissingBegin, edge.at);
            // It encloses all that was drawn so far.
            let is_aside = self.depth >= self.deepest;
            self.losses.add_many(Loss::SliceTooDeep, is_aside.into(), edge.at);
            self.depth += 1;
            let missing = Self::missing(edge, self.first.unwrap_or(edge.time));
            self.open.insert(0, Open { is_aside, ..missing });
        }
        let ending = (edge.time, edge.at);
        self.close_begin(begin.unwrap_or(0), ending, begin.is_none(), edge.args, out);
    }

    /// Closes the latest async span of that name, or else draws one from `first`.
    pub(super) fn end_span(&mut self, edge: Edge<'_>, first: Nanos, out: &mut Stretch) {
        match self.open.iter().rposition(|span| span.frame == edge.frame) {
            Some(index) => self.close_begin(index, (edge.time, edge.at), false, edge.args, out),
            None => {
                self.losses.add(Loss::UnpairedSpan, edge.at);
                let span = Self::missing(edge, first);
                self.draw_aside(self.stroke(&span, edge.time, true), span.args, edge.args, out);
            }
        }
    }

    /// The slice of an end that has no begin.
    fn missing(Edge { frame, at, .. }: Edge<'_>, start: Nanos) -> Open {
        let (args, end) = (Ticket::NONE, Nanos::MAX);
        Open {
            frame,
            args,
            start,
            end,
            soonest: end,
            at,
            turn: Turn::default(),
            is_begin: true,
            is_aside: false,
        }
    }

    /// Closes everything. Begins last until `last`, or until all they contain has ended.
    pub(super) fn finish(&mut self, last: Nanos, out: &mut Stretch) {
        let ends = self.open.iter().filter(|slice| !slice.is_begin).map(|slice| slice.end);
        let last = ends.fold(last, Nanos::max);
        self.expire(last, out);
        while !self.open.is_empty() {
            self.abandon(self.open.len() - 1, last, out);
        }
        if let Some(first) = self.first.take() {
            self.held.release(first, &mut self.kept, out);
        }
    }

    fn abandon(&mut self, index: usize, end: Nanos, out: &mut Stretch) {
        let Open { is_begin, at, .. } = self.open[index];
        let loss = if self.first.is_some() { Loss::MissingEnd } else { Loss::UnpairedSpan };
        self.losses.add_many(loss, is_begin.into(), at);
        self.close(index, end, is_begin, &[], out);
    }

    /// Ends the complete events that end before `now`.
    #[inline(always)]
    pub(super) fn expire(&mut self, now: Nanos, out: &mut Stretch) {
        while let Some(&Open { end, soonest, .. }) = self.open.last()
            && soonest < now
        {
            if end == soonest {
                self.close_top(out);
            } else {
                self.expire_beneath(soonest, out);
            }
        }
    }

    /// The innermost slice must be a complete event.
    #[inline(always)]
    pub(super) fn close_top(&mut self, out: &mut Stretch) {
        let index = self.open.len() - 1;
        self.close(index, self.open[index].end, false, &[], out);
    }

    /// The innermost slice, if it is a complete event that ends at `now`.
    #[inline(always)]
    pub(super) fn ending_at(&self, now: Nanos) -> Option<&Open> {
        self.open.last().filter(|top| top.end == now && !top.is_begin)
    }

    #[inline(never)]
    fn expire_beneath(&mut self, end: Nanos, out: &mut Stretch) {
        let index = self.open.iter().rposition(|slice| slice.end == end);
        let index = index.expect("some slice has the soonest end");
        self.set_aside(index, |above| above.start < end);
        self.close(index, end, false, &[], out);
    }

    fn close_begin(
        &mut self,
        index: usize,
        ending @ (end, _): Ending,
        incomplete: bool,
        end_args: &[u8],
        out: &mut Stretch,
    ) {
        let Open { start, turn, .. } = self.open[index];
        for above in (index + 1..self.open.len()).rev() {
            let slice = &mut self.open[above];
            let is_tied = slice.start == start;
            if is_tied && (slice.is_begin || (slice.end, slice.at) > ending) {
                // It started with the begin and outlasts it, so it was the parent all along.
                slice.turn = turn;
            } else if slice.end == end && !slice.is_begin {
                self.close(above, end, false, &[], out);
            }
        }
        self.set_aside(index, |above| start < above.start && above.start < end);
        self.close(index, end, incomplete, end_args, out);
    }

    /// Gives their own lanes to those that outlast the slice at `index`, and started inside it.
    fn set_aside(&mut self, index: usize, started_inside: impl Fn(&Open) -> bool) {
        if self.open[index].is_aside {
            return;
        }
        for above in &mut self.open[index + 1..] {
            if !above.is_aside && started_inside(above) {
                above.is_aside = true;
                self.losses.add_many(Loss::PartialOverlap, self.first.is_some().into(), above.at);
            }
        }
    }

    #[inline(always)]
    fn close(
        &mut self,
        index: usize,
        end: Nanos,
        incomplete: bool,
        end_args: &[u8],
        out: &mut Stretch,
    ) {
        let slice = self.open[index];
        let is_plain = index + 1 == self.open.len() && !slice.is_aside;
        if is_plain {
            self.open.truncate(index);
            if !self.may_start_at(slice.start) && !self.held.has_any_since(slice.start) {
                let stroke = self.stroke(&slice, end, incomplete);
                return self.kept.take(slice.args, |args| out.draw(stroke, [args, end_args]));
            }
        } else {
            self.remove(index);
        }
        self.close_with_care(index, self.stroke(&slice, end, incomplete), slice, end_args, out);
    }

    #[inline(never)]
    fn remove(&mut self, index: usize) {
        self.open.remove(index);
        let mut soonest = self.open[..index].last().map_or(Nanos::MAX, |below| below.soonest);
        for above in &mut self.open[index..] {
            soonest = soonest.min(above.end);
            above.soonest = soonest;
        }
    }

    /// `slice` was at `index`.
    #[inline(never)]
    fn close_with_care(
        &mut self,
        index: usize,
        stroke: Stroke,
        slice: Open,
        end_args: &[u8],
        out: &mut Stretch,
    ) {
        if slice.is_aside {
            self.draw_aside(stroke, slice.args, end_args, out);
        } else {
            let args = [slice.args, self.kept.add(Ticket::NONE, end_args)];
            self.held.add(Stroke { kind: StrokeKind::Start, ..stroke }, Some(slice.turn), args);
            let end = Stroke { kind: StrokeKind::End, ..stroke };
            if stroke.end == stroke.start {
                self.hold_moment(end, Ticket::NONE, out);
            } else {
                out.draw(end, [&[], &[]]);
            }
        }
        let mut neighbours = self.open[index.saturating_sub(1)..].iter().take(2);
        if self.first != Some(slice.start) && !neighbours.any(|other| other.start == slice.start) {
            self.held.release(slice.start, &mut self.kept, out);
        }
    }

    fn draw_aside(&mut self, stroke: Stroke, args: Ticket, end_args: &[u8], out: &mut Stretch) {
        let lane = self.new_lane(stroke.frame, out);
        self.kept.take(args, |args| out.draw(Stroke { lane, ..stroke }, [args, end_args]));
    }

    /// Draws a moment inside the slices that are open.
    pub(super) fn instant(
        &mut self,
        time: Nanos,
        frame: FrameId,
        scope: Scope,
        args: Ticket,
        out: &mut Stretch,
    ) {
        let stroke = point(StrokeKind::Instant(scope), self.lane, frame, time);
        if scope == Scope::Thread && self.may_start_at(time) {
            self.hold_moment(stroke, args, out);
        } else {
            self.kept.take(args, |args| out.draw(stroke, [args, &[]]));
        }
    }

    /// Holds an instant, or the end of a slice with no length.
    fn hold_moment(&mut self, stroke: Stroke, args: Ticket, out: &mut Stretch) {
        self.held.add(stroke, None, [args, Ticket::NONE]);
        if self.held.is_full() || self.kept.is_full() {
            self.release_moments(out);
        }
    }

    #[cold]
    fn release_moments(&mut self, out: &mut Stretch) {
        let last = self.held.release_moments(&mut self.kept, out);
        if let Some(around) = self.open.last().filter(|top| Some(top.start) == last) {
            self.losses.add(Loss::SliceOrder, around.at);
        }
    }

    /// Whether a slice that is yet to be drawn may start at `time`, and enclose what comes now.
    #[inline(always)]
    fn may_start_at(&self, time: Nanos) -> bool {
        self.open.last().map_or(self.first, |top| Some(top.start)) == Some(time)
    }

    #[inline(always)]
    fn soonest(&self) -> Nanos {
        self.open.last().map_or(Nanos::MAX, |top| top.soonest)
    }

    #[inline(always)]
    fn stroke(&self, slice: &Open, end: Nanos, incomplete: bool) -> Stroke {
        Stroke { end, incomplete, ..point(StrokeKind::Slice, self.lane, slice.frame, slice.start) }
    }

    fn new_lane(&mut self, frame: FrameId, out: &mut Stretch) -> LaneId {
        self.lanes += 1;
        out.draw(point(StrokeKind::Lane, LaneId(self.lanes), frame, Nanos(0)), [&[], &[]]);
        LaneId(self.lanes)
    }
}

#[inline(always)]
fn point(kind: StrokeKind, lane: LaneId, frame: FrameId, time: Nanos) -> Stroke {
    Stroke { kind, lane, frame, incomplete: false, start: time, end: time, args: [0; 3] }
}
