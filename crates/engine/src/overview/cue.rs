//! An event as it waits to be played, and its packed forms.

use tracemill_model::{EventKind, Nanos, Phase, Scope, Thread};

use super::rank::Rank;
use super::shares::Kind;
use crate::{Buffer, pack};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Complete,
    Begin,
    End,
    Counter,
    Log,
    Instant(Scope),
    Async(Phase),
    Flow(Phase),
}

impl Form {
    const ALL: [Self; 16] = [
        Self::Complete,
        Self::Begin,
        Self::End,
        Self::Counter,
        Self::Log,
        Self::Instant(Scope::Thread),
        Self::Instant(Scope::Process),
        Self::Instant(Scope::Global),
        Self::Async(Phase::Begin),
        Self::Async(Phase::Step),
        Self::Async(Phase::End),
        Self::Async(Phase::EndAtNext),
        Self::Flow(Phase::Begin),
        Self::Flow(Phase::Step),
        Self::Flow(Phase::End),
        Self::Flow(Phase::EndAtNext),
    ];

    pub(super) fn number(self) -> u64 {
        Self::ALL.iter().position(|&form| form == self).expect("all forms are listed") as u64
    }

    /// Reads the lowest four bits.
    #[inline(always)]
    pub(super) fn from(number: u64) -> Self {
        Self::ALL[number as usize % Self::ALL.len()]
    }

    #[inline(always)]
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Complete | Self::Begin | Self::End => Kind::Slices,
            Self::Counter => Kind::Counters,
            Self::Log => Kind::Logs,
            Self::Instant(_) | Self::Async(Phase::Step) => Kind::Instants,
            Self::Async(_) => Kind::Spans,
            Self::Flow(_) => Kind::Flows,
        }
    }

    /// Whether it only ends what another cue began.
    pub(super) fn is_end(self) -> bool {
        matches!(self, Self::End | Self::Async(Phase::End))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cue {
    pub(super) form: Form,
    /// Its frame, or a counter's series.
    pub(super) label: u32,
    pub(super) rank: Rank,
    /// The highest rank of the flows in a slice.
    pub(super) pull: Rank,
    pub(super) thread: Thread,
    pub(super) time: Nanos,
    /// A slice's length, a counter's value with its bytes swapped, or an id.
    pub(super) number: u64,
}

impl Cue {
    /// The most that [`Self::put`] writes, and room for a last load.
    pub(super) const LONGEST: usize = 80;
    /// What the first cue of a series follows.
    pub(super) const START: Self = Self {
        form: Form::End,
        label: 0,
        rank: Rank::LOWEST,
        pull: Rank::LOWEST,
        thread: Thread::new(0, 0),
        time: Nanos(0),
        number: 0,
    };

    /// A slice's end.
    pub(super) fn end(&self) -> Nanos {
        Nanos(self.time.0.saturating_add_unsigned(self.number))
    }

    /// Counters and logs have none of their own.
    pub(super) fn event_kind(&self) -> EventKind {
        match self.form {
            Form::Complete => EventKind::Complete(self.end()),
            Form::Begin => EventKind::Begin,
            Form::End => EventKind::End,
            Form::Instant(scope) => EventKind::Instant(scope),
            Form::Async(phase) => EventKind::Async(phase, self.number),
            Form::Flow(phase) => EventKind::Flow(phase, self.number),
            Form::Counter | Form::Log => EventKind::Instant(Scope::Thread),
        }
    }

    /// Packs it, with a length of arguments. What it shares with `previous` takes little room.
    #[inline]
    pub(super) fn put(&self, previous: (Thread, Nanos), args_len: usize, buffer: &mut Buffer) {
        let values = [
            u64::from(self.label) << 4 | self.form.number(),
            self.rank.0,
            self.pull.0,
            self.thread.pid.0 ^ previous.0.pid.0,
            self.thread.tid.0 ^ previous.0.tid.0,
            pack::from_signed(self.time.0.wrapping_sub(previous.1.0)),
            self.number,
            args_len as u64,
        ];
        pack::put_row(buffer, values);
    }

    #[inline(always)]
    pub(super) fn take(previous: (Thread, Nanos), bytes: &mut &[u8]) -> (Self, usize) {
        let [what, rank, pull, pid, tid, step, number, args_len] = pack::take_row(bytes);
        let cue = Self {
            form: Form::from(what),
            label: (what >> 4) as u32,
            rank: Rank(rank),
            pull: Rank(pull),
            thread: Thread::new(pid ^ previous.0.pid.0, tid ^ previous.0.tid.0),
            time: Nanos(previous.1.0.wrapping_add(pack::to_signed(step))),
            number,
        };
        (cue, args_len as usize)
    }

    pub(super) fn place(&self) -> (Thread, Nanos) {
        (self.thread, self.time)
    }
}
