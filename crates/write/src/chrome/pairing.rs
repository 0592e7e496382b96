//! Mends the begins and ends that Perfetto's JSON importer would pair or nest wrongly.
//!
//! It closes a slice only with an end of the same name. And at equal times it takes ends first, then
//! complete events, then the rest in file order. So:
//!
//! - an end that is not known to be named like its begin loses its name;
//! - a begin and end at one time, which would never close, become an `I` row;
//! - a complete event that starts together with an open begin becomes a begin and end after it.

use std::ops::Range;

use hashbrown::HashMap;
use memchr::memmem;
use tracemill_engine::Buffer;
use tracemill_model::{Fingerprint, Nanos, Thread};

use super::edits::Edits;
use super::slice_ends::{Edge, EdgeKind, RowPlace, SliceEnds};
use crate::json::Numbers;

/// Past this many open begins the older half is forgotten, which only costs their ends' names.
const MOST_OPEN: usize = 1 << 17;
/// The most text to hold back.
const MOST_HELD: usize = 4 << 20;
/// The most rows of one thread to hold back.
const MOST_HELD_ROWS: usize = 256;

/// A begin whose end has not come.
struct Open {
    time: Nanos,
    key: Fingerprint,
    row: OpenRow,
}

enum OpenRow {
    Written,
    InPiece(RowPlace),
    /// The thread's clock has not moved since, so the next piece may end it at the same time.
    /// With the position of its phase.
    Held(Box<[u8]>, u32),
}

#[derive(Default)]
pub(super) struct Pairing {
    /// In order of first appearance.
    stacks: Vec<(Thread, Vec<Open>)>,
    indexes: HashMap<Thread, usize>,
    open: usize,
    most_open: usize,
    held: usize,
    edits: Edits,
}

impl Pairing {
    /// The text to write for a piece.
    pub(super) fn mend<'a>(
        &'a mut self,
        text: &'a mut Buffer,
        ends: &SliceEnds,
    ) -> Vec<std::io::IoSlice<'a>> {
        self.edits.clear();
        // Rows held back from earlier pieces go after this mark, and are written first.
        let front = text.end();
        text.put(" ");
        for state in ends.threads() {
            let index = *self.indexes.entry(state.thread).or_insert(self.stacks.len());
            if index == self.stacks.len() {
                self.stacks.push((state.thread, Vec::new()));
            }
            let Some(latest) = state.latest else { continue };
            let mut stack = std::mem::take(&mut self.stacks[index].1);
            self.open -= stack.len();
            self.release(&mut stack, text);
            for &edge in &state.edges {
                self.pair(&mut stack, edge, text);
            }
            self.hold(&mut stack, latest, text);
            self.open += stack.len();
            self.stacks[index].1 = stack;
        }
        if self.open > self.most_open.max(MOST_OPEN) {
            self.forget_oldest();
        }
        self.edits.apply(text, front)
    }

    /// Every thread that had an event.
    pub(super) fn threads(&self) -> impl Iterator<Item = Thread> {
        self.stacks.iter().map(|&(thread, _)| thread)
    }

    /// The rows that are still held back.
    pub(super) fn finish(mut self) -> Buffer {
        let mut text = Buffer::default();
        for (_, mut stack) in std::mem::take(&mut self.stacks) {
            self.release(&mut stack, &mut text);
        }
        text
    }

    fn release(&mut self, stack: &mut [Open], text: &mut Buffer) {
        for open in unwritten(stack) {
            if let OpenRow::Held(row, phase) = &open.row {
                let start = text.end();
                text.put(row);
                self.held -= row.len();
                open.row =
                    OpenRow::InPiece(RowPlace::new(start, start + *phase as usize, text.end()));
            }
        }
    }

    fn hold(&mut self, stack: &mut [Open], latest: Nanos, text: &[u8]) {
        let mut holding = true;
        for (depth, open) in unwritten(stack).iter_mut().rev().enumerate() {
            let OpenRow::InPiece(place) = open.row else { continue };
            let row = &text[place.range()];
            holding &=
                open.time == latest && depth < MOST_HELD_ROWS && self.held + row.len() <= MOST_HELD;
            open.row = OpenRow::Written;
            if holding {
                self.held += row.len();
                self.edits.remove(place.range());
                open.row = OpenRow::Held(row.into(), (place.phase() - place.range().start) as u32);
            }
        }
    }

    fn pair(&mut self, stack: &mut Vec<Open>, Edge { kind, time, row }: Edge, text: &mut [u8]) {
        match kind {
            EdgeKind::Begin(key) => stack.push(Open { time, key, row: OpenRow::InPiece(row) }),
            EdgeKind::End(key) => match stack.pop() {
                Some(Open { time: begun, row: OpenRow::InPiece(begin), .. }) if begun == time => {
                    self.collapse(begin, row, text)
                }
                Some(open) if open.key == key => {}
                _ => self.hide_name(row, text),
            },
            EdgeKind::Complete(end) => {
                if let Some(parent) = stack.last().filter(|open| open.time == time) {
                    let after_parent = match parent.row {
                        OpenRow::InPiece(parent) => parent.range().end,
                        _ => 0,
                    };
                    self.split(row, end, after_parent, text);
                }
            }
        }
    }

    /// Makes one row of a slice with no length, with the arguments of both its ends.
    fn collapse(&mut self, begin: RowPlace, end: RowPlace, text: &mut [u8]) {
        const ARGS_KEY: usize = r#","args":{"#.len();
        text[begin.phase()] = b'I';
        // What follows the phase is `}`, or the arguments and then `}`.
        let tail = |row: RowPlace| row.phase() + 2..row.range().end;
        let (begin_tail, end_tail) = (tail(begin), tail(end));
        if end_tail.len() > 1 && begin_tail.len() > 1 {
            self.edits.replace(begin_tail.end - 2..begin_tail.end, |new| {
                new.put(",");
                new.put(&text[end_tail][ARGS_KEY..]);
            });
        } else if end_tail.len() > 1 {
            self.edits.replace(begin_tail, |new| new.put(&text[end_tail]));
        }
        self.edits.remove(end.range());
    }

    fn hide_name(&mut self, row: RowPlace, text: &mut [u8]) {
        let (category, name) =
            (find_key(text, row, r#""cat":"#), find_key(text, row, r#","name":"#));
        text[name.start + 2] = b'N';
        // chrome://tracing passes over the rows of a large file that have no `cat`.
        self.edits.replace(category, |new| new.put(r#""cat":"","Cat":"#));
    }

    fn split(&mut self, row: RowPlace, end: Nanos, after_parent: usize, text: &mut [u8]) {
        let (time, thread) = (find_key(text, row, r#","ts":"#), find_key(text, row, r#","pid":"#));
        text[row.phase()] = b'B';
        self.edits.replace(after_parent..after_parent, |new| new.put(&text[row.range()]));
        self.edits.replace(row.range(), |new| {
            new.put(&text[row.range().start..time.end]);
            new.room(32).put_micros(end);
            new.put(&text[thread.start..row.phase()]);
            new.put(r#"E"}"#);
        });
    }

    fn forget_oldest(&mut self) {
        for (_, stack) in &mut self.stacks {
            let forgotten = (stack.len() - unwritten(stack).len()) / 2;
            stack.drain(..forgotten);
            stack.shrink_to_fit();
            self.open -= forgotten;
        }
        // With very many threads little can be forgotten, and trying again at once would be futile.
        self.most_open = self.open + self.open / 2;
    }
}

/// The innermost begins, whose rows are not out yet.
fn unwritten(stack: &mut [Open]) -> &mut [Open] {
    let written = stack
        .iter()
        .rposition(|open| matches!(open.row, OpenRow::Written))
        .map_or(0, |last| last + 1);
    &mut stack[written..]
}

/// Quotes inside text are escaped, so the first match is the key itself.
fn find_key(text: &[u8], row: RowPlace, key: &str) -> Range<usize> {
    let start = row.range().start
        + memmem::find(&text[row.range()], key.as_bytes()).expect("every row has the key");
    start..start + key.len()
}
