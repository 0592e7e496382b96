//! Nests one thread's slices, which come in order of their starts.
//!
//! Each moment belongs to the slice that started last among those under way. When one ends beneath
//! another, the other goes on with the remaining callers. So every slice's total is its own length,
//! and self times add up to the time that the thread spent in any slice.

use std::collections::BTreeMap;

use tracemill_model::{Loss, Losses, Nanos, Offset};

use super::segment::{Action, Step};
use super::{FrameId, MarkKind, Segment};

/// How many slices may outlast one that ends beneath them. Moving more each time would take
/// quadratic time, so those leave the call tree instead.
const MOST_MOVED: usize = 64;
/// The bytes of arguments that may wait for the ends of their slices.
pub(super) const MOST_HELD_ARGS: usize = 4 << 20;
const NONE: u32 = u32::MAX;

/// A slice that is under way.
#[derive(Clone, Copy)]
struct Active {
    frame: FrameId,
    /// Its index in `begins`, unless it is a complete event.
    begin: u32,
    start: Nanos,
    /// The latest time, if it is not known yet.
    end: Nanos,
    /// Where a complete event stands in the input.
    at: Offset,
    /// The earliest end of this slice and those beneath it.
    soonest: Nanos,
    /// Its push among the segment's steps, if that is where it started.
    step: u32,
}

/// A begin whose end has not come.
#[derive(Clone, Copy)]
struct Begin {
    frame: FrameId,
    /// Its index in `active`, unless it has left the call tree.
    depth: u32,
    start: Nanos,
    /// None if the trace lacks it.
    at: Option<Offset>,
    /// Where its arguments start.
    args: usize,
    /// It partly overlaps another slice if it lasts beyond this time.
    nests_until: Nanos,
}

/// The ends of begins that proved to be children of a complete event with their start, too late for
/// that to be put right. By start, and by index among the open begins.
pub(super) type LateEnds = BTreeMap<(Nanos, usize), Ending>;

/// When a slice ends, and where the input says so. Of two with one start the greater is the parent,
/// since a slice is written when it ends.
pub(super) type Ending = (Nanos, Offset);

/// An event of a slice.
#[derive(Clone, Copy)]
pub(super) struct Edge<'a> {
    pub(super) time: Nanos,
    pub(super) frame: FrameId,
    pub(super) at: Offset,
    pub(super) args: &'a [u8],
}

impl<'a> Edge<'a> {
    /// A begin's arguments, unless `held` is too much already. Then they get a mark of their own.
    #[inline(always)]
    pub(super) fn args_to_hold(
        self,
        held: usize,
        losses: &mut Losses,
        segment: &mut Segment,
    ) -> &'a [u8] {
        if held < MOST_HELD_ARGS || self.args.is_empty() {
            return self.args;
        }
        losses.add(Loss::ArgumentsDetached, self.at);
        segment.mark(MarkKind::Instant, self.frame, false, self.time..self.time, [self.args, &[]]);
        &[]
    }
}

#[derive(Default)]
pub(super) struct Nester<const TIMELINE: bool> {
    active: Vec<Active>,
    begins: Vec<Begin>,
    args: Vec<u8>,
    /// Until this time a begin may turn out to be the child of a complete event with its start.
    undecided_until: Option<Nanos>,
    /// The steps of this segment at which a begin, by its index, went on after a slice beneath it.
    moves: Vec<(u32, u32)>,
    /// Complete events that a begin at their end has closed, by start. A begin that shares their start
    /// may still end at that time, and prove to be their child.
    hastened: Vec<(Nanos, Ending)>,
    /// Those that an earlier pass found on this thread, and those found now.
    pub(super) late_ends: LateEnds,
    pub(super) losses: Losses,
}

impl<const TIMELINE: bool> Nester<TIMELINE> {
    pub(super) fn depth(&self) -> usize {
        self.active.len()
    }

    /// Whether a later end may still reorder steps of the current segment.
    pub(super) fn is_undecided(&self, now: Nanos) -> bool {
        self.undecided_until.is_some_and(|until| now <= until)
            || self.begins.last().is_some_and(|begin| begin.start == now)
    }

    /// Starts a new segment with the slices that are under way at `now`, the time of the last step.
    pub(super) fn resume(&mut self, now: Nanos, segment: &mut Segment) {
        // It does nothing but set the time, for a gap that spans the cut.
        segment.steps.push(Step { time: now, frame: FrameId(0), action: Action::Pop });
        self.moves.clear();
        for slice in &mut self.active {
            slice.step = NONE;
            segment.steps.push(Step { time: now, frame: slice.frame, action: Action::Resume });
        }
    }

    /// Opens a slice whose end is known to come without a begin.
    pub(super) fn begin_missing(&mut self, time: Nanos, frame: FrameId, segment: &mut Segment) {
        self.open(time, frame, None, segment);
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, edge: Edge<'_>, segment: &mut Segment) {
        if self.undecided_until >= Some(edge.time) {
            self.note_hastened(edge.time);
        }
        self.expire(edge.time, true, segment);
        self.open(edge.time, edge.frame, Some(edge.at), segment);
        if TIMELINE && !edge.args.is_empty() {
            let args = edge.args_to_hold(self.args.len(), &mut self.losses, segment);
            self.args.extend_from_slice(args);
        }
    }

    #[inline(always)]
    fn open(&mut self, start: Nanos, frame: FrameId, at: Option<Offset>, segment: &mut Segment) {
        let (begin, depth) = (self.begins.len() as u32, self.active.len() as u32);
        self.begins.push(Begin {
            frame,
            depth,
            start,
            at,
            args: self.args.len(),
            nests_until: Nanos::MAX,
        });
        let slice = Active {
            frame,
            begin,
            start,
            end: Nanos::MAX,
            at: Offset(0),
            soonest: self.soonest(),
            step: segment.steps.len() as u32,
        };
        self.active.push(slice);
        segment.steps.push(Step { time: start, frame, action: Action::Push });
    }

    #[inline(always)]
    pub(super) fn complete(&mut self, edge: Edge<'_>, end: Nanos, segment: &mut Segment) {
        let Edge { time: start, frame, at, args } = edge;
        self.expire(start, true, segment);
        let overlaps = end > self.soonest();
        self.losses.add_many(Loss::PartialOverlap, overlaps.into(), at);
        let tied = self.begins.last().is_some_and(|begin| begin.start == start);
        let slice = Active {
            frame,
            begin: NONE,
            start,
            end,
            at,
            soonest: self.soonest().min(end),
            step: segment.steps.len() as u32,
        };
        self.active.push(slice);
        segment.steps.push(Step { time: start, frame, action: Action::Push });
        if tied {
            self.note_tie(start, (end, at), segment);
        }
        if TIMELINE {
            segment.mark(
                if overlaps { MarkKind::Overlap } else { MarkKind::Slice },
                frame,
                false,
                start..end,
                [args, &[]],
            );
        }
    }

    /// The complete event on top starts with an open begin. If that is known to end first, the
    /// event goes beneath it now. Otherwise its end will tell.
    #[cold]
    fn note_tie(&mut self, start: Nanos, (end, at): Ending, segment: &mut Segment) {
        self.undecided_until = self.undecided_until.max(Some(end));
        let mut tied = self.late_ends.range((start, 0)..(start, self.begins.len()));
        let Some((&(_, index), _)) = tied.find(|&(_, &begin_end)| begin_end < (end, at)) else {
            return;
        };
        let depth = self.begins[index].depth as usize;
        let Some(&Active { step, .. }) = self.active.get(depth).filter(|begin| begin.step != NONE)
        else {
            return;
        };
        segment.steps[step as usize..].rotate_right(1);
        self.active[depth..].rotate_right(1);
        self.active[depth].step = step;
        let soonest = self.active[..depth].last().map_or(end, |below| below.soonest.min(end));
        self.active[depth].soonest = soonest;
        for child in &mut self.active[depth + 1..] {
            (child.step, child.soonest) = (child.step + 1, child.soonest.min(end));
        }
        self.begins[index..]
            .iter_mut()
            .for_each(|begin| begin.depth = begin.depth.saturating_add(1));
    }

    #[cold]
    fn note_hastened(&mut self, now: Nanos) {
        self.hastened.retain(|&(_, (end, _))| end == now);
        let ending = self.active.iter().rev().take(MOST_MOVED).filter(|slice| slice.end == now);
        self.hastened.extend(ending.map(|slice| (slice.start, (now, slice.at))));
        self.hastened.truncate(MOST_MOVED);
    }

    #[cold]
    fn check_hastened(&mut self, index: usize, ending: Ending) {
        let start = self.begins[index].start;
        self.hastened.retain(|&(_, (end, _))| end == ending.0);
        if self.hastened.iter().any(|&slice| slice.0 == start && slice.1 > ending) {
            self.late_ends.insert((start, index), ending);
        }
    }

    /// Closes the innermost begin, or returns false if there is none.
    #[inline(always)]
    pub(super) fn end(&mut self, edge: Edge<'_>, segment: &mut Segment) -> bool {
        let Some(&Begin { at, .. }) = self.begins.last() else { return false };
        self.losses.add_many(Loss::MissingBegin, at.is_none().into(), edge.at);
        self.close((edge.time, edge.at), at.is_none(), edge.args, segment);
        true
    }

    #[inline(always)]
    fn close(
        &mut self,
        (time, at): Ending,
        incomplete: bool,
        end_args: &[u8],
        segment: &mut Segment,
    ) {
        // A complete event that ends now may be this slice's parent, so it has to wait.
        self.expire(time, false, segment);
        let index = self.begins.len() - 1;
        if !self.hastened.is_empty() {
            self.check_hastened(index, (time, at));
        }
        if self.active.last().is_some_and(|top| top.begin as usize == index) {
            self.pop(time, segment);
        } else if self.begins[index].depth != NONE {
            self.close_beneath(index, (time, at), segment);
        }
        let begin = self.begins[index];
        self.begins.truncate(index);
        let overlaps = time > begin.nests_until;
        self.losses.add_many(Loss::PartialOverlap, overlaps.into(), begin.at.unwrap_or_default());
        if TIMELINE {
            let kind = if overlaps { MarkKind::Overlap } else { MarkKind::Slice };
            segment.mark(
                kind,
                begin.frame,
                incomplete,
                begin.start..time,
                [&self.args[begin.args..], end_args],
            );
            self.args.truncate(begin.args);
        }
    }

    /// Ends the thread. Slices with no end last until `last`, or until all they contain has ended.
    pub(super) fn finish(&mut self, last: Nanos, segment: &mut Segment) {
        let ends = self.active.iter().filter(|slice| slice.begin == NONE).map(|slice| slice.end);
        let last = ends.fold(last, Nanos::max);
        while let Some(&Begin { at, .. }) = self.begins.last() {
            self.losses.add(Loss::MissingEnd, at.unwrap_or_default());
            self.close((last, Offset(u64::MAX)), true, &[], segment);
        }
        self.expire(last, true, segment);
        // Only those that end at the very limit of time are left.
        while !self.active.is_empty() {
            self.pop(last, segment);
        }
        self.undecided_until = None;
        self.hastened.clear();
        self.moves.clear();
    }

    #[inline(always)]
    fn soonest(&self) -> Nanos {
        self.active.last().map_or(Nanos::MAX, |top| top.soonest)
    }

    #[inline(always)]
    fn pop(&mut self, time: Nanos, segment: &mut Segment) {
        self.active.pop();
        segment.steps.push(Step { time, frame: FrameId(0), action: Action::Pop });
    }

    /// Ends the complete events that end before `now`, or at it too.
    #[inline(always)]
    fn expire(&mut self, now: Nanos, at_it_too: bool, segment: &mut Segment) {
        while let Some(&Active { end, soonest, .. }) = self.active.last()
            && (soonest < now || (at_it_too && soonest == now && now != Nanos::MAX))
        {
            if end == soonest {
                self.pop(end, segment)
            } else {
                self.expire_beneath(soonest, segment)
            }
        }
    }

    #[cold]
    fn expire_beneath(&mut self, end: Nanos, segment: &mut Segment) {
        let depth = self
            .active
            .iter()
            .rposition(|slice| slice.end == end)
            .expect("some slice has the soonest end");
        for above in depth + 1..self.active.len() {
            if let Some(begin) = self.begins.get_mut(self.active[above].begin as usize) {
                begin.nests_until = begin.nests_until.min(end);
            }
        }
        self.remove(depth, end, segment);
    }

    /// Ends a begin that has complete events above it.
    #[inline(never)]
    fn close_beneath(&mut self, index: usize, (time, at): Ending, segment: &mut Segment) {
        let (depth, start) = (self.begins[index].depth as usize, self.begins[index].start);
        let is_inside = |slice: &Active| {
            if slice.start == start {
                (slice.end, slice.at) < (time, at)
            } else {
                slice.end <= time
            }
        };
        while let Some(ending) = self.active[depth + 1..].iter().rposition(is_inside) {
            if self.active.len() - depth - ending > MOST_MOVED {
                break;
            }
            self.remove(depth + 1 + ending, time, segment);
        }
        let (&mut closing, above) =
            self.active[depth..].split_first_mut().expect("the begin is active");
        if closing.step == NONE && above.first().is_some_and(|slice| slice.start == closing.start) {
            self.late_ends.insert((closing.start, index), (time, at));
        }
        let same_start = above.iter().take_while(|slice| {
            closing.step != NONE && slice.step != NONE && slice.start == closing.start
        });
        let parents = same_start.count();
        if parents > 0 {
            // They started with it and outlast it, so they were its callers all along.
            segment.steps[closing.step as usize..=above[parents - 1].step as usize]
                .rotate_right(parents);
            (closing.step..)
                .zip(&mut above[..parents])
                .for_each(|(step, parent)| parent.step = step);
            let moves = self.moves.iter().rev().take_while(|&&(_, step)| step > closing.step);
            for &(_, step) in moves.filter(|&&(begin, _)| begin == closing.begin) {
                segment.steps[step as usize..][..=parents].rotate_left(1);
            }
            self.active[depth..=depth + parents].rotate_left(1);
        }
        if depth + parents + 1 < self.active.len() {
            self.begins[index].nests_until = Nanos::MIN;
        }
        self.remove(depth + parents, time, segment);
    }

    /// Ends the slice at `depth`. Those above it go on without it.
    fn remove(&mut self, depth: usize, time: Nanos, segment: &mut Segment) {
        if depth + 1 == self.active.len() {
            return self.pop(time, segment);
        }
        let above = self.active[depth + 1..].to_vec();
        while self.active.len() > depth {
            self.pop(time, segment);
        }
        let kept = above.len() <= MOST_MOVED;
        for slice in above {
            if let Some(begin) = self.begins.get_mut(slice.begin as usize) {
                begin.depth = if kept { self.active.len() as u32 } else { NONE };
            }
            if kept {
                if slice.begin != NONE {
                    self.moves.push((slice.begin, segment.steps.len() as u32));
                }
                self.active.push(Active { soonest: self.soonest().min(slice.end), ..slice });
                segment.steps.push(Step { time, frame: slice.frame, action: Action::Resume });
            } else {
                let first = self.losses.first(Loss::PartialOverlap);
                self.losses.add(Loss::OverlapClipped, first.unwrap_or_default());
            }
        }
    }
}
