//! Writes one thread's slices, clipped, in an order that nests them as they were.
//!
//! Slices keep their form where they can. Clipping makes equal starts and ends, though, and of two
//! equal complete events viewers take the first for the parent while the nesting takes the second.
//! So such a parent becomes a begin and an end.

use std::collections::VecDeque;

use tracemill_model::{Nanos, Offset};

use super::entry::{Entry, Flags, Kept, Position, Tag};
use super::script::Script;

/// How many open slices may wait to go on in another piece. More would take quadratic room.
const MOST_INTERRUPTED: usize = 64;

/// A slice, or a piece of one, that nests in those beneath it.
struct Open {
    slice: Kept,
    start: Nanos,
    until: Nanos,
    ending: Position,
    is_paired: bool,
    /// Whether it outlasts the slice beneath it, and so goes on in another piece.
    is_interrupted: bool,
}

pub(super) struct Strand {
    now: Nanos,
    /// The end of the part.
    end: Nanos,
    /// The slices that start now, outermost first.
    starting: VecDeque<Kept>,
    /// Those of them whose form is settled.
    planned: VecDeque<Open>,
    stack: Vec<Open>,
    interrupted: usize,
    /// How many slices with no length are open.
    inside: usize,
    /// The slices that ended just as the part started.
    expired: Vec<Kept>,
    /// The flows that lead to the next slice, and where the first of them ends.
    pub(super) arriving: (u64, Offset),
    latest_start: Option<Nanos>,
}

impl Strand {
    pub(super) fn new(start: Nanos, end: Nanos) -> Self {
        let (starting, planned, stack, expired) = Default::default();
        Self {
            now: start,
            end,
            starting,
            planned,
            stack,
            interrupted: 0,
            inside: 0,
            expired,
            arriving: Default::default(),
            latest_start: None,
        }
    }

    /// Takes a slice that lasts. Those of one start come before all else of that time.
    #[inline(always)]
    pub(super) fn slice(&mut self, slice: Kept, script: &mut Script) {
        self.move_to(slice.entry.time, script);
        (self.arriving.0, self.latest_start) = (0, Some(slice.entry.time));
        if slice.entry.end > self.now {
            self.starting.push_back(slice)
        } else {
            self.expired.push(slice)
        }
    }

    /// Writes an event that does not last, in its place among the edges of its time.
    #[inline(always)]
    pub(super) fn point(
        &mut self,
        entry: Entry,
        payload: &[u8],
        is_flow: bool,
        script: &mut Script,
    ) {
        self.move_to(entry.time, script);
        if self.inside == 0 {
            self.catch_up(entry.position, script);
        }
        match entry.tag {
            Tag::FlowEndAtNext if self.latest_start != Some(entry.time) => {
                let first =
                    if self.arriving.0 == 0 { entry.position.offset() } else { self.arriving.1 };
                self.arriving = (self.arriving.0 + 1, first);
            }
            Tag::Complete | Tag::Begin | Tag::Instant => self.arriving.0 = 0,
            _ => {}
        }
        // A flow keeps its slice, even if nothing is left of that but its end.
        let holds =
            |slice: &&Kept| slice.entry.end == entry.time && slice.entry.position > entry.position;
        let around =
            if is_flow && self.inside == 0 { self.expired.iter().rfind(holds) } else { None };
        if let Some(slice) = around {
            let flags = slice.entry.flags.with(Flags::CLIPPED, true);
            script.put(
                Entry { tag: Tag::Begin, time: entry.time, flags, ..slice.entry },
                slice.args().0,
            );
        }
        script.put(entry, payload);
        if let Some(slice) = around {
            script.put(
                Entry { tag: Tag::End, time: entry.time, flags: Flags::NONE, ..slice.entry },
                slice.args().1,
            );
        }
        self.inside = (self.inside + usize::from(entry.tag == Tag::Begin))
            .saturating_sub((entry.tag == Tag::End).into());
    }

    pub(super) fn finish(&mut self, script: &mut Script) {
        self.move_to(self.end, script);
        self.catch_up(Position::LAST, script);
    }

    #[inline(always)]
    fn move_to(&mut self, time: Nanos, script: &mut Script) {
        while self.now < time {
            self.catch_up(Position::LAST, script);
            self.now = self.stack.last().map_or(time, |top| top.until.min(time));
        }
    }

    /// Writes the edges of this time that come before `position`.
    fn catch_up(&mut self, position: Position, script: &mut Script) {
        let now = self.now;
        while let Some(open) = self.stack.pop_if(|top| top.until == now && top.ending <= position) {
            self.close(open, script);
        }
        if self.stack.last().is_some_and(|top| top.until == now) {
            return;
        }
        if !self.starting.is_empty() {
            self.plan(script);
        }
        let is_due = |open: &mut Open| {
            let entry = &open.slice.entry;
            entry.tag == Tag::Complete || entry.time < now || Position(entry.word) < position
        };
        while let Some(open) = self.planned.pop_front_if(is_due) {
            let tag = if open.is_paired { Tag::Begin } else { Tag::Complete };
            script.put(self.piece(tag, &open.slice, open.until), open.slice.args().0);
            self.stack.push(open);
        }
    }

    fn piece(&self, tag: Tag, slice: &Kept, until: Nanos) -> Entry {
        let entry = slice.entry;
        let flags = entry.flags.with(Flags::CLIPPED, (entry.time, entry.end) != (self.now, until));
        let position = if entry.tag == Tag::Pair { Position(entry.word) } else { entry.position };
        Entry { tag, flags, time: self.now, word: until.0 as u64, position, ..entry }
    }

    fn close(
        &mut self,
        Open { slice, until, is_paired, is_interrupted, .. }: Open,
        script: &mut Script,
    ) {
        if is_paired {
            let args = if until == slice.entry.end { slice.args().1 } else { &[] };
            script
                .put(Entry { tag: Tag::End, flags: Flags::NONE, time: until, ..slice.entry }, args);
        }
        if is_interrupted {
            self.interrupted -= 1;
            self.starting.push_front(slice);
        }
    }

    /// Settles the form of the slices that start now.
    fn plan(&mut self, script: &mut Script) {
        let (now, mut overlapping) = (self.now, Vec::new());
        while let Some(slice) = self.starting.pop_front() {
            let mut until = slice.entry.end.min(self.end);
            let mut ending =
                if until < slice.entry.end { Position::LAST } else { slice.entry.position };
            let outlasted =
                self.planned.back().or(self.stack.last()).filter(|top| top.until < until);
            if let Some(top) = outlasted {
                // Each moment is that of the slice that started last. Where clipping has hidden
                // which that is, the later one goes in pieces that nest.
                let is_hidden = slice.entry.time < now || top.start == now || self.interrupted > 0;
                if !is_hidden || self.interrupted == MOST_INTERRUPTED {
                    overlapping.push((slice, until));
                    continue;
                }
                (until, ending) = (top.until, top.ending);
                self.interrupted += 1;
            }
            let (is_paired, is_interrupted) = (slice.entry.tag == Tag::Pair, outlasted.is_some());
            self.planned.push_back(Open {
                slice,
                start: now,
                until,
                ending,
                is_paired,
                is_interrupted,
            });
        }
        for child in (1..self.planned.len()).rev() {
            let (Open { is_paired, until, .. }, parent) =
                (&self.planned[child], &self.planned[child - 1]);
            self.planned[child - 1].is_paired |= *is_paired || *until == parent.until;
        }
        // No begin and end can stand for these. Of equal ones the parent goes last.
        for (slice, until) in overlapping.iter().rev() {
            script.put(self.piece(Tag::Complete, slice, *until), &slice.payload);
        }
    }
}
