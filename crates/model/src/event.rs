//! Events and logs, and their arguments.

use crate::{Fingerprint, Nanos, Text, Thread};

/// Something that happened on a thread.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// What happened.
    pub kind: EventKind,
    /// When it happened, or began.
    pub time: Nanos,
    /// Where it happened.
    pub thread: Thread,
    /// The group that the producer put it in.
    pub category: Text<'a>,
    /// Its name. An end's name need not equal its begin's.
    pub name: Text<'a>,
    /// Its arguments, in order. Names may repeat.
    pub args: &'a [Arg<'a>],
}

impl Event<'_> {
    /// Equal for events of one category and name.
    #[inline(always)]
    pub fn label_key(self) -> Fingerprint {
        self.category.fingerprint().and(self.name.fingerprint())
    }
}

/// The kinds of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// Opens a slice.
    Begin,
    /// Closes the thread's innermost open slice.
    End,
    /// A whole slice, with its end. Faulty producers put that before the start.
    Complete(Nanos),
    /// A moment.
    Instant(Scope),
    /// One value for each argument's series, of the counter with this name and id.
    Counter(u64),
    /// Part of the span with this id, which need not nest with the thread's slices.
    Async(Phase, u64),
    /// Part of the flow with this id, which links the slices around its events.
    Flow(Phase, u64),
}

/// The place of an event in an async span or a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The first event.
    Begin,
    /// One in between.
    Step,
    /// The last.
    End,
    /// The last of a flow that leads to its thread's next slice, and not to the one around it.
    EndAtNext,
}

/// What an instant concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Its thread.
    Thread,
    /// Its process.
    Process,
    /// The whole trace.
    Global,
}

/// A named value.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a> {
    /// The name.
    pub name: Text<'a>,
    /// The value.
    pub value: Value<'a>,
}

/// The value of an [`Arg`].
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// None: the name is all.
    Null,
    /// True or false.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    Uint(u64),
    /// A double, perhaps infinite or not a number.
    Float(f64),
    /// Text.
    Text(Text<'a>),
    /// An address.
    Pointer(u64),
    /// The id of a kernel object.
    Koid(u64),
    /// Opaque bytes.
    Bytes(&'a [u8]),
    /// An object or array, as valid JSON with no space between its tokens. A backslash that ends
    /// a string is written `\u005C`.
    Json(&'a str),
}

impl Value<'_> {
    /// The value as a counter would plot it, if it is a finite number.
    #[inline]
    pub fn plottable(self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(value as f64),
            Self::Uint(value) => Some(value as f64),
            Self::Float(value) if value.is_finite() => Some(value),
            _ => None,
        }
    }
}

/// A log message.
#[derive(Clone, Copy, Debug)]
pub struct Log<'a> {
    /// When it was logged.
    pub time: Nanos,
    /// Who logged it.
    pub thread: Thread,
    /// The message.
    pub message: Text<'a>,
}

impl Log<'_> {
    /// Lends it as an instant named `log`, for outputs that have no records for logs.
    pub fn with_event<T>(self, take: impl FnOnce(Event<'_>) -> T) -> T {
        let Self { time, thread, message } = self;
        let (kind, name) = (EventKind::Instant(Scope::Thread), Text::from("log"));
        let args = &[Arg { name: "message".into(), value: Value::Text(message) }];
        take(Event { kind, time, thread, category: name, name, args })
    }
}
