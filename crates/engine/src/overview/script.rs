//! Puts the candidates in the order in which viewers need them: by thread and time, parents first.

use std::ops::ControlFlow;

use tracemill_model::{Nanos, Offset, Phase, Thread};

use super::cue::{Cue, Form};
use super::row_tape::RowTape;
use crate::pack::{time_word, word_time};
use crate::sort::{Lane, Row, RunWriter, Runs};
use crate::spill::Spill;
use crate::{Buffer, Result};

/// The order of cues at one time, beyond their lengths.
#[derive(Clone, Copy)]
pub(super) enum Tie {
    /// It follows the slices that start then.
    Moment,
    /// A slice whose last event stands here. The later is the parent.
    EndsAt(Offset),
    /// A slice that came as it ended, after its children.
    LaterFirst,
    /// An edge of a span of this length. Spans come as they end.
    Span(u64),
    /// A counter's value with this place in its series.
    Index(u64),
}

/// A candidate. A slice is one, even if it is to have a begin and an end.
pub(super) struct Entry {
    pub(super) cue: Cue,
    pub(super) tie: Tie,
    /// Where the arguments of its begin and its end start, meet and end.
    pub(super) args: [usize; 3],
}

/// The candidates on their way into the sorter.
pub(super) struct Draft<'s, 'a> {
    rows: RunWriter<'s, 'a>,
    count: u64,
    payload: Buffer,
}

impl<'s, 'a> Draft<'s, 'a> {
    pub(super) fn new(rows: RunWriter<'s, 'a>) -> Self {
        Self { rows, count: 0, payload: Buffer::default() }
    }

    pub(super) fn add(&mut self, &Entry { cue, tie, args }: &Entry, payloads: &[u8]) -> Result<()> {
        self.count += 1;
        let Thread { pid, tid } = cue.thread;
        let (own, spans) = (Lane(tid.0, 0, pid.0), Lane(0, 1, pid.0));
        let (earlier, later) = (self.count, !self.count);
        let longest_first = |length: u64| !length.saturating_add(1);
        let (lane, middle, minor) = match (tie, cue.form) {
            (Tie::Index(index), _) => (Lane(cue.label.into(), 2, pid.0), 0, index),
            (Tie::Span(0), _) => (spans, u64::MAX, earlier),
            (Tie::Span(length), Form::Async(Phase::Begin)) => (spans, longest_first(length), later),
            (Tie::Span(length), _) => (spans, length >> 1, earlier),
            (Tie::LaterFirst, _) => (own, longest_first(cue.number), later & u64::MAX >> 2),
            (Tie::EndsAt(at), _) => (own, longest_first(cue.number), !at.0),
            (Tie::Moment, _) => (own, u64::MAX, earlier),
        };
        let key = [time_word(cue.time), middle, minor];
        self.payload.truncate(0);
        cue.put(implied(lane, key[0]), args[1] - args[0], &mut self.payload);
        self.payload.put(&payloads[args[0]..args[2]]);
        self.rows.push(lane, Row { key, values: [0; 2], payload: &self.payload })
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.rows.flush()
    }
}

/// What a row's place mostly says of its cue.
fn implied(lane: Lane, time: u64) -> (Thread, Nanos) {
    (Thread::new(lane.2, lane.0), word_time(time))
}

/// Writes the sorted candidates as cues, each followed by its arguments. Every frame stands alone.
pub(super) fn write<'a>(runs: &Runs<'_>, spill: &'a Spill) -> Result<RowTape<'a>> {
    let mut script = Script {
        tape: RowTape::new(spill),
        previous: Cue::START.place(),
        waiting: None,
        waiting_args: Vec::new(),
        open: Vec::new(),
    };
    let (mut current, mut outcome) = (None, Ok(()));
    runs.merge()?.read(|lane, row| {
        let mut head = [0; Cue::LONGEST];
        let len = row.payload.len().min(Cue::LONGEST);
        head[..len].copy_from_slice(&row.payload[..len]);
        let mut rest = &head[..];
        let (cue, begin_len) = Cue::take(implied(lane, row.key[0]), &mut rest);
        let args = &row.payload[Cue::LONGEST - rest.len()..];
        let is_new = current.replace(lane) != Some(lane);
        outcome = (if is_new { script.end_lane() } else { Ok(()) })
            .and_then(|()| script.take(cue, args, begin_len));
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome?;
    script.end_lane()?;
    script.tape.finish()?;
    Ok(script.tape)
}

struct Script<'a> {
    tape: RowTape<'a>,
    previous: (Thread, Nanos),
    /// The latest slice, which the next may equal, and the length of its begin's arguments.
    waiting: Option<(Cue, usize)>,
    waiting_args: Vec<u8>,
    /// The ends that are still to come, innermost last.
    open: Vec<(Cue, Vec<u8>)>,
}

impl Script<'_> {
    fn take(&mut self, mut cue: Cue, args: &[u8], begin_len: usize) -> Result<()> {
        if !matches!(cue.form, Form::Begin | Form::Complete) {
            self.put_waiting()?;
            // What happens as a slice ends is still in it.
            self.close_while(|end| end < cue.time)?;
            return self.put(cue, args);
        }
        // Readers differ on which of two equal complete events is the parent.
        if let Some((parent, _)) = &mut self.waiting
            && (parent.time, parent.number) == (cue.time, cue.number)
            && cue.number > 0
        {
            (parent.form, cue.form) = (Form::Begin, Form::Begin);
        }
        self.put_waiting()?;
        self.waiting = Some((cue, begin_len));
        self.waiting_args.clear();
        self.waiting_args.extend_from_slice(args);
        Ok(())
    }

    fn put_waiting(&mut self) -> Result<()> {
        let Some((cue, begin_len)) = self.waiting.take() else { return Ok(()) };
        self.close_while(|end| end <= cue.time)?;
        let args = std::mem::take(&mut self.waiting_args);
        if cue.form == Form::Begin && self.open.last().is_none_or(|end| cue.end() <= end.0.time) {
            let end = Cue { form: Form::End, time: cue.end(), number: 0, ..cue };
            self.open.push((end, args[begin_len..].into()));
            self.put(cue, &args[..begin_len])?;
        } else {
            self.put(Cue { form: Form::Complete, ..cue }, &args)?;
        }
        self.waiting_args = args;
        Ok(())
    }

    fn close_while(&mut self, is_due: impl Fn(Nanos) -> bool) -> Result<()> {
        while let Some((end, args)) = self.open.pop_if(|end| is_due(end.0.time)) {
            self.put(end, &args)?;
        }
        Ok(())
    }

    fn end_lane(&mut self) -> Result<()> {
        self.put_waiting()?;
        self.close_while(|_| true)
    }

    fn put(&mut self, cue: Cue, args: &[u8]) -> Result<()> {
        let previous = if self.tape.rows.is_empty() { Cue::START.place() } else { self.previous };
        cue.put(previous, args.len(), &mut self.tape.rows);
        self.tape.rows.put(args);
        self.previous = cue.place();
        self.tape.end_row()
    }
}
