//! Entries, and the types that mean more than a moment.

use tracemill_model::{Nanos, Offset, Tid};

/// The number by which strings refer to a line. Numbers count up, wrap, and are not unique.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct EntryId(pub i32);

impl EntryId {
    /// How much later than `other` it was given out, the short way round the 31-bit circle.
    pub(super) fn since(self, other: Self) -> i64 {
        (self.0.wrapping_sub(other.0) << 1 >> 1).into()
    }
}

/// A line other than a string, with its deltas applied.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) at: Offset,
    pub(super) id: EntryId,
    pub(super) kind: EntryKind,
    pub(super) time: Nanos,
    pub(super) tid: Tid,
    pub(super) arg1: i32,
    pub(super) arg2: i32,
    pub(super) arg3: i64,
}

/// A thread's blocks pair within their own kind.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockKind {
    Mark,
    Io,
    Binder,
}

impl BlockKind {
    pub(super) const ALL: [Self; 3] = [Self::Mark, Self::Io, Self::Binder];

    pub(super) fn category(self) -> &'static str {
        ["MARK", "IO", "BINDER"][self as usize]
    }
}

/// What runs the code of a stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Runtime {
    Java,
    JavaScript,
    Native,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryKind {
    Begin(BlockKind),
    End(BlockKind),
    Frame(Runtime),
    FrameName(Runtime),
    Counter,
    CoreCounter,
    ThreadName,
    ThreadPriority,
    Annotation,
    Mapping,
    ProcessList,
    TraceStart,
    TraceEnd,
    Other,
}

impl EntryKind {
    #[inline(always)]
    pub(super) fn of(type_name: &[u8]) -> Self {
        match type_name {
            b"MARK_PUSH" => Self::Begin(BlockKind::Mark),
            b"MARK_POP" => Self::End(BlockKind::Mark),
            b"IO_START" => Self::Begin(BlockKind::Io),
            b"IO_END" => Self::End(BlockKind::Io),
            b"BINDER_START" => Self::Begin(BlockKind::Binder),
            b"BINDER_END" => Self::End(BlockKind::Binder),
            b"STACK_FRAME" => Self::Frame(Runtime::Java),
            b"JAVASCRIPT_STACK_FRAME" => Self::Frame(Runtime::JavaScript),
            b"NATIVE_STACK_FRAME" => Self::Frame(Runtime::Native),
            b"JAVA_FRAME_NAME" => Self::FrameName(Runtime::Java),
            b"NATIVE_FRAME_NAME" => Self::FrameName(Runtime::Native),
            b"COUNTER" => Self::Counter,
            b"CPU_COUNTER" => Self::CoreCounter,
            b"TRACE_THREAD_NAME" => Self::ThreadName,
            b"TRACE_THREAD_PRI" => Self::ThreadPriority,
            b"TRACE_ANNOTATION" => Self::Annotation,
            b"MAPPING" => Self::Mapping,
            b"PROCESS_LIST" => Self::ProcessList,
            b"TRACE_START" | b"TRACE_BACKWARDS" => Self::TraceStart,
            b"TRACE_END" | b"TRACE_ABORT" | b"TRACE_TIMEOUT" => Self::TraceEnd,
            _ => Self::Other,
        }
    }

    /// Whether it is shown as an instant, under the name of its type.
    pub(super) fn is_instant(self) -> bool {
        use EntryKind::*;
        matches!(self, Annotation | Mapping | ProcessList | TraceStart | TraceEnd | Other)
    }
}

/// What a string is to its parent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Key,
    Value,
    Name,
}

impl Role {
    #[inline(always)]
    pub(super) fn of(type_name: &[u8]) -> Option<Self> {
        match type_name {
            b"STRING_KEY" => Some(Self::Key),
            b"STRING_VALUE" => Some(Self::Value),
            b"STRING_NAME" => Some(Self::Name),
            _ => None,
        }
    }
}
