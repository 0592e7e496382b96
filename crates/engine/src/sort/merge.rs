//! Reads sorted runs back as one series.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::in_place::precedes;
use super::row::{self, Head, Key, LONGEST_ROW, Lane, Row, Run};
use crate::spill::{Frames, Spill, Tape};
use crate::{Buffer, Result, pack};

/// A place in one run, just past the head of its next row.
#[derive(Clone)]
struct Cursor<'a> {
    frames: Frames<'a>,
    window: Vec<u8>,
    at: usize,
    lane: Lane,
    /// Rows of this section after the next one.
    left: u64,
    next: Head,
}

impl Cursor<'_> {
    /// Reads frames until `len` bytes are at hand.
    #[inline]
    fn need(&mut self, len: usize) -> Result<()> {
        while self.window.len() - self.at < len {
            let frame = self.frames.read()?.expect("a run ends in a header and padding");
            self.window = [&self.window[self.at..], &frame].concat();
            self.at = 0;
        }
        Ok(())
    }

    /// Moves to the next row, if there is one.
    fn advance(&mut self) -> Result<bool> {
        if self.left == 0 {
            self.need(LONGEST_ROW)?;
            let mut bytes = &self.window[self.at..];
            let [first, second, rest] = pack::take_row(&mut bytes);
            let count = rest >> 8;
            self.at = self.window.len() - bytes.len();
            (self.lane, self.left, self.next.0) =
                (Lane(first, rest as u8, second), count, Key::default());
            if count == 0 {
                return Ok(false);
            }
        }
        self.need(LONGEST_ROW)?;
        let mut bytes = &self.window[self.at..];
        self.next = row::take_head(&mut bytes, self.next.0);
        self.at = self.window.len() - bytes.len();
        self.left -= 1;
        Ok(true)
    }

    /// Visits the next row, and those after it that are at hand and precede `limit`. Runs seldom
    /// interleave finely, so this loop is where most rows pass. Returns whether the run goes on.
    #[inline(always)]
    fn visit_until(
        &mut self,
        limit: Key,
        visit: &mut impl FnMut(Lane, Row<'_>) -> ControlFlow<()>,
    ) -> Result<(bool, ControlFlow<()>)> {
        self.need(self.next.2)?;
        let (mut bytes, mut head, mut left) = (&self.window[self.at..], self.next, self.left);
        loop {
            let (key, values, len) = head;
            let flow = visit(
                self.lane,
                Row { key, values, payload: pack::take_bytes(&mut bytes, len as u64) },
            );
            let at_hand = left > 0 && bytes.len() >= LONGEST_ROW;
            if at_hand {
                head = row::take_head(&mut bytes, key);
                left -= 1;
                if flow.is_continue() && head.2 <= bytes.len() && precedes(head.0, limit) {
                    continue;
                }
            }
            (self.at, self.next, self.left) = (self.window.len() - bytes.len(), head, left);
            return Ok((at_hand || self.advance()?, flow));
        }
    }

    fn place(&self) -> Place {
        let [major, middle, minor] = self.next.0;
        (self.lane, major, middle, minor)
    }
}

/// A lane and a key, as a tuple, which compares faster than arrays do.
type Place = (Lane, u64, u64, u64);

/// All rows of a [`Sorter`](super::Sorter), by lane and key.
#[derive(Clone)]
pub struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The cursors that have rows left.
    heap: BinaryHeap<Reverse<(Place, usize)>>,
    size: u64,
}

impl<'a> Merge<'a> {
    pub(super) fn new(runs: &'a [Tape<'a>]) -> Result<Self> {
        let mut merge = Self { cursors: Vec::new(), heap: BinaryHeap::new(), size: 0 };
        for tape in runs {
            merge.size += tape.size();
            let mut cursor = Cursor {
                frames: tape.frames(),
                window: Vec::new(),
                at: 0,
                lane: Lane::default(),
                left: 0,
                next: Head::default(),
            };
            if cursor.advance()? {
                merge.heap.push(Reverse((cursor.place(), merge.cursors.len())));
                merge.cursors.push(cursor);
            }
        }
        Ok(merge)
    }

    /// Visits rows until `visit` breaks, which returns true, or until there are no more.
    #[inline(always)]
    pub fn read(
        &mut self,
        mut visit: impl FnMut(Lane, Row<'_>) -> ControlFlow<()>,
    ) -> Result<bool> {
        while let Some(&Reverse((_, index))) = self.heap.peek() {
            let cursor = &mut self.cursors[index];
            // The runner-up is a child of the root.
            let limit = match self.heap.as_slice().iter().skip(1).take(2).max() {
                Some(&Reverse(((lane, major, middle, minor), _))) if lane == cursor.lane => {
                    [major, middle, minor]
                }
                _ => [u64::MAX; 3],
            };
            let (goes_on, flow) = cursor.visit_until(limit, &mut visit)?;
            if !goes_on {
                cursor.window = Vec::new();
                self.heap.pop();
            } else if let Some(mut root) = self.heap.peek_mut() {
                root.0.0 = cursor.place();
            }
            if flow.is_break() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Bytes read so far, and in all.
    pub fn progress(&self) -> (u64, u64) {
        (self.size - self.cursors.iter().map(|cursor| cursor.frames.left()).sum::<u64>(), self.size)
    }

    pub(super) fn into_run<'s>(mut self, spill: &'s Spill) -> Result<Tape<'s>> {
        let mut run = Run::new(spill.tape());
        let mut rows = Buffer::default();
        while let Some(&Reverse(((lane, ..), _))) = self.heap.peek() {
            // A section's header needs its count, so rows are taken one at a time up to a frame.
            let (mut previous, mut count) = (Key::default(), 0);
            while rows.end() < super::FRAME
                && self.heap.peek().is_some_and(|Reverse((next, _))| next.0 == lane)
            {
                self.read(|_, next| {
                    row::put(&mut rows, previous, next);
                    (previous, count) = (next.key, count + 1);
                    ControlFlow::Break(())
                })?;
            }
            run.put_section(lane, count, &rows)?;
            rows.truncate(0);
        }
        run.finish()
    }
}
