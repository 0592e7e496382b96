//! Turns one trace's lines into entries, a chunk at a time.

use std::ops::Range;

use tracemill_engine::Result;
use tracemill_engine::input::Input;
use tracemill_model::{Loss, Losses, Nanos, Offset, Tid};

use super::entry::{Entry, EntryId, EntryKind};
use super::header::{self, Header};
use super::interpreter::Interpreter;
use super::links::Window;
use super::syntax::{self, Line, Numbers};

const CHUNK: usize = 128 << 10;

pub(super) struct Decoder {
    /// What to add to the input's positions.
    base: Offset,
    tick: i64,
    trace_id: Option<i64>,
    /// The sums of all deltas. Those of the 32-bit fields are right in their low halves.
    sums: Numbers,
    window: Window,
    earliest: Nanos,
    latest: Nanos,
    /// Whether the last line was a string, so that free text may be the rest of it.
    in_string: bool,
    /// Whether the trace has started and not ended, and has not been reported as cut off.
    awaits_end: bool,
    done: bool,
}

impl Decoder {
    pub(super) fn new(header: &Header, base: Offset) -> Self {
        Self {
            base,
            tick: header.tick,
            trace_id: header.trace_id(),
            sums: Numbers::default(),
            window: Window::default(),
            earliest: Nanos::MAX,
            latest: Nanos::MIN,
            in_string: false,
            awaits_end: false,
            done: false,
        }
    }

    /// From the earliest entry to the latest, if there is any.
    pub(super) fn bounds(&self) -> Option<Range<Nanos>> {
        (self.earliest <= self.latest).then_some(self.earliest..self.latest)
    }

    /// Reads some more, or returns false if the trace has ended.
    pub(super) fn chunk(
        &mut self,
        input: &mut Input,
        out: &mut Interpreter<'_, '_>,
        losses: &mut Losses,
    ) -> Result<bool> {
        if self.done {
            return Ok(false);
        }
        let at = self.position(input);
        let ahead = input.peek(CHUNK + header::LONGEST_LINE)?;
        match memchr::memrchr(b'\n', &ahead[..ahead.len().min(CHUNK)]) {
            Some(last_break) => {
                let len = self.lines(ahead, last_break + 1, at, out, losses);
                input.take(len)?;
            }
            None if ahead.len() > CHUNK => {
                losses.add(Loss::MalformedRecord, at);
                self.in_string = false;
                skip_line(input)?;
            }
            None => {
                self.unterminated_line(ahead, at, out, losses);
                input.take(CHUNK)?;
                self.done = true;
            }
        }
        let end = self.position(input);
        if self.done {
            out.end_stack();
            let unexplained = self.awaits_end && input.broken_at().is_none();
            losses.add_many(Loss::Unfinished, unexplained.into(), end);
        }
        let now = if self.done { Offset(u64::MAX) } else { end };
        self.window.release(now, losses, |linked, losses| out.entry(linked, losses))?;
        Ok(true)
    }

    fn position(&self, input: &Input) -> Offset {
        Offset(self.base.0 + input.position().0)
    }

    /// Reads the lines in the first `len` bytes of `text`, unless another trace starts among them.
    /// Returns how far it came.
    fn lines(
        &mut self,
        text: &[u8],
        len: usize,
        start: Offset,
        out: &mut Interpreter<'_, '_>,
        losses: &mut Losses,
    ) -> usize {
        let mut rest = &text[..len];
        while !rest.is_empty() {
            let place = len - rest.len();
            let at = start.plus(place);
            match syntax::take_line(&mut rest) {
                Line::Entry { type_name, deltas } => self.entry(at, type_name, deltas, out, losses),
                Line::String { id, role, parent, text } => {
                    self.in_string = true;
                    self.window.add_string(at, id, role, parent, text, losses);
                }
                Line::Other(_) if header::starts(&text[place..]) => {
                    self.done = true;
                    return place;
                }
                Line::Other(line) => self.odd_line(at, line, losses),
            }
        }
        len
    }

    #[inline(always)]
    fn apply(&mut self, deltas: Numbers) -> Numbers {
        self.in_string = false;
        self.sums = std::array::from_fn(|field| self.sums[field].wrapping_add(deltas[field]));
        self.sums
    }

    #[inline(always)]
    fn entry(
        &mut self,
        at: Offset,
        type_name: &[u8],
        deltas: Numbers,
        out: &mut Interpreter<'_, '_>,
        losses: &mut Losses,
    ) {
        let [id, timestamp, tid, arg1, arg2, arg3] = self.apply(deltas);
        let Some(time) = timestamp.checked_mul(self.tick).map(Nanos) else {
            return losses.add(Loss::TimeOutOfRange, at);
        };
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
        let (id, kind, tid) = (EntryId(id as i32), EntryKind::of(type_name), tid as u32);
        let (tid, arg1, arg2) = (Tid(tid.into()), arg1 as i32, arg2 as i32);
        let entry = Entry { at, id, kind, time, tid, arg1, arg2, arg3 };
        match kind {
            // Frames use ids that were never given to them, so they must not be taken for parents.
            EntryKind::Frame(runtime) => return out.frame(runtime, entry),
            // A backward trace can hold the start and end of an earlier one.
            EntryKind::TraceStart | EntryKind::TraceEnd if self.trace_id == Some(arg3) => {
                self.awaits_end = kind == EntryKind::TraceStart;
            }
            _ => {}
        }
        out.end_stack();
        self.window.add_entry(entry, if kind.is_instant() { type_name } else { &[] });
    }

    /// Strings are not escaped, so a line break in one starts a line of any form.
    #[cold]
    fn odd_line(&mut self, at: Offset, line: &[u8], losses: &mut Losses) {
        if line.trim_ascii().is_empty() {
            return;
        }
        let is_text = self.in_string && !syntax::resembles_entry(line);
        if is_text && self.window.extend_string(at, line, losses) {
            return losses.add(Loss::LineJoined, at);
        }
        losses.add(Loss::MalformedRecord, at);
        self.apply(syntax::damaged_deltas(line).unwrap_or_default());
    }

    /// The last number of such a line may lack digits. Only the trace's id can be seen to be whole.
    fn unterminated_line(
        &mut self,
        mut line: &[u8],
        at: Offset,
        out: &mut Interpreter<'_, '_>,
        losses: &mut Losses,
    ) {
        match syntax::take_line(&mut line) {
            Line::Entry { type_name, deltas: deltas @ [.., arg3] }
                if EntryKind::of(type_name) == EntryKind::TraceEnd
                    && self.trace_id == self.sums.last().map(|sum| sum.wrapping_add(arg3)) =>
            {
                self.entry(at, type_name, deltas, out, losses)
            }
            Line::Other(line) if line.trim_ascii().is_empty() => {}
            _ => {
                losses.add(Loss::CutOff, at);
                self.awaits_end = false;
            }
        }
    }
}

fn skip_line(input: &mut Input) -> Result<()> {
    loop {
        let ahead = input.peek(CHUNK)?;
        let (line_break, len) = (memchr::memchr(b'\n', ahead), ahead.len());
        input.take(line_break.map_or(len, |at| at + 1))?;
        if line_break.is_some() || len == 0 {
            return Ok(());
        }
    }
}
