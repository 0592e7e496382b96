//! Events and logs: what a thread did, and when.

use std::ops::Range;

use super::{Encoder, RecordType, StringRef, ThreadRef, field};

/// What an event means, with the word that follows its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// An instant as specified, with no tail.
    Instant,
    /// An instant as Fuchsia writes it, with a scope.
    ScopedInstant(Scope),
    /// A counter and its id. Each argument is one series.
    Counter(u64),
    /// The start of a slice.
    Begin,
    /// The end of the thread's innermost open slice.
    End,
    /// A whole slice and its end time.
    Complete(u64),
    /// The start of the async span with this id.
    AsyncBegin(u64),
    /// A point within the async span with this id.
    AsyncInstant(u64),
    /// The end of the async span with this id.
    AsyncEnd(u64),
    /// The start of the flow with this id.
    FlowBegin(u64),
    /// A step of the flow with this id.
    FlowStep(u64),
    /// The end of the flow with this id.
    FlowEnd(u64),
}

impl EventKind {
    #[inline(always)]
    pub(super) fn code_and_tail(self) -> (u8, Option<u64>) {
        match self {
            Self::Instant => (0, None),
            Self::ScopedInstant(scope) => (0, Some(scope as u64)),
            Self::Counter(id) => (1, Some(id)),
            Self::Begin => (2, None),
            Self::End => (3, None),
            Self::Complete(end) => (4, Some(end)),
            Self::AsyncBegin(id) => (5, Some(id)),
            Self::AsyncInstant(id) => (6, Some(id)),
            Self::AsyncEnd(id) => (7, Some(id)),
            Self::FlowBegin(id) => (8, Some(id)),
            Self::FlowStep(id) => (9, Some(id)),
            Self::FlowEnd(id) => (10, Some(id)),
        }
    }
}

/// How much of the system an instant concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Its thread.
    Thread = 0,
    /// Its process.
    Process = 1,
    /// Everything.
    Global = 2,
}

impl Encoder {
    /// An event of any kind. Takes arguments.
    #[inline(always)]
    pub fn event<'a>(
        &mut self,
        kind: EventKind,
        time: u64,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        let (thread, category, name) = (thread.into(), category.into(), name.into());
        let (code, tail) = kind.code_and_tail();
        let fields = field(16, 19, code)
            | field(24, 31, thread.header_bits())
            | field(32, 47, category.header_bits())
            | field(48, 63, name.header_bits());
        self.header(RecordType::Event, fields).word(time).inline_thread(thread);
        self.inline_string(category).inline_string(name).argument_list(0, 20);
        if let Some(tail) = tail {
            self.word(tail);
        }
        self.seal()
    }

    /// Short for an [`EventKind::Instant`] event.
    pub fn instant<'a>(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        self.event(EventKind::Instant, time, thread, category, name)
    }

    /// Short for an [`EventKind::Begin`] event.
    pub fn begin<'a>(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        self.event(EventKind::Begin, time, thread, category, name)
    }

    /// Short for an [`EventKind::End`] event.
    pub fn end<'a>(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        self.event(EventKind::End, time, thread, category, name)
    }

    /// Short for an [`EventKind::Complete`] event.
    pub fn complete<'a>(
        &mut self,
        time: Range<u64>,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        self.event(EventKind::Complete(time.end), time.start, thread, category, name)
    }

    /// A log message.
    pub fn log(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        message: impl AsRef<[u8]>,
    ) -> &mut Self {
        let (thread, message) = (thread.into(), message.as_ref());
        let fields = field(16, 30, message.len() as u64) | field(32, 39, thread.header_bits());
        self.header(RecordType::Log, fields).word(time).inline_thread(thread).padded(message).seal()
    }
}
