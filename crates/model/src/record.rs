//! Records: what a trace is made of, whatever its format.

use std::fmt;
use std::ops::Range;

use crate::{
    Cpu, Fingerprint, ListedSample, Nanos, Offset, Pid, ProviderId, Sample, Text, Thread, Tid,
};

/// Takes records from a reader.
pub trait Sink {
    /// Takes the record that starts at `at`.
    ///
    /// Implementations are a `match` marked `#[inline(always)]`: a reader names the variant at each
    /// call, so the dispatch compiles away.
    fn record(&mut self, at: Offset, record: Record<'_>);

    /// Takes samples of one thread, at successive positions from `at`. Through a trait object that
    /// is one call for them all. It may reorder them.
    fn samples(&mut self, at: Offset, thread: Thread, samples: &mut [ListedSample]);

    /// Takes an end that comes before all else of its time on its thread, wherever it is in the file.
    fn early_end(&mut self, at: Offset, event: Event<'_>);

    /// Whether it looks at arguments. If not, a reader may leave them out.
    fn wants_args(&self) -> bool;

    /// Whether it is sure to pass over a complete event with these times. A reader may then leave
    /// out the arguments, once it has checked them.
    #[inline(always)]
    fn passes_over(&self, _times: Range<Nanos>) -> bool {
        false
    }
}

/// One fact of a trace. Records come in file order, which need not be time order.
#[derive(Clone, Copy, Debug)]
pub enum Record<'a> {
    /// A slice or one end of it, an instant, a counter value, or part of an async span or flow.
    Event(Event<'a>),
    /// A log message.
    Log(Log<'a>),
    /// A sampled call stack.
    Sample(Sample<'a>),
    /// The profiler of a thread stopping, which ends the time that its last sample stands for.
    SamplingEnd(Nanos, Thread),
    /// A processor passing from one thread to another.
    Switch(Switch),
    /// A thread becoming able to run.
    Wakeup(Wakeup),
    /// A name for a process. It may follow everything that the process did.
    ProcessName(Pid, Text<'a>),
    /// A name for a thread, with its process if the input says which that is.
    ThreadName(Option<Pid>, Tid, Text<'a>),
    /// A binary in a process. It may follow the samples that hit it.
    Module(Module<'a>),
    /// Where part of a module lies in memory.
    Mapping(Mapping),
    /// Opaque data.
    Blob(Blob<'a>),
    /// A processor's latest branches.
    Branches(Branches<'a>),
    /// A label for a pointer or a kernel object.
    Object(Object<'a>),
    /// The provider of the records that follow. Each chunk repeats it.
    Provider(Provider<'a>),
    /// A provider ran out of buffer space and dropped records.
    Overflow(Provider<'a>),
}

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

/// One side of a [`Switch`], or the subject of a [`Wakeup`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scheduled {
    /// The process, where the record gives it.
    pub pid: Option<Pid>,
    /// The thread.
    pub tid: Tid,
    /// Its priority or weight, where the record gives one.
    pub priority: Option<i64>,
    /// Whether it only stands for a processor with nothing to do.
    pub idle: bool,
}

impl Scheduled {
    /// A processor with nothing to do, in the form that goes with `other` in one switch.
    pub fn idle_beside(other: Self) -> Self {
        let pid = other.pid.map(|_| Pid(0));
        let priority = if pid.is_some() { 0 } else { i32::MIN.into() };
        Self { pid, tid: Tid(0), priority: Some(priority), idle: true }
    }
}

/// The state in which a thread leaves a processor. Values without a name are kept as they came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadState(pub u8);

impl ThreadState {
    /// Not started.
    pub const NEW: Self = Self(0);
    /// Preempted, and able to go on.
    pub const RUNNABLE: Self = Self(1);
    /// Stopped from outside.
    pub const SUSPENDED: Self = Self(2);
    /// Waiting.
    pub const BLOCKED: Self = Self(3);
    /// Exiting.
    pub const DYING: Self = Self(4);
    /// Gone.
    pub const DEAD: Self = Self(5);
}

/// A context switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// When it happened.
    pub time: Nanos,
    /// Where it happened.
    pub cpu: Cpu,
    /// The thread that stops.
    pub outgoing: Scheduled,
    /// Why it stops.
    pub state: ThreadState,
    /// The thread that starts.
    pub incoming: Scheduled,
}

/// A thread becoming able to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wakeup {
    /// When it happened.
    pub time: Nanos,
    /// The processor that it is to run on.
    pub cpu: Cpu,
    /// The thread.
    pub woken: Scheduled,
    /// The thread that woke it.
    pub waker: Option<Tid>,
}

/// A binary in a process.
#[derive(Clone, Copy, Debug)]
pub struct Module<'a> {
    /// The process.
    pub pid: Pid,
    /// The number by which that process's mappings refer to it.
    pub id: u64,
    /// Its name or path.
    pub name: Text<'a>,
    /// Its build id, perhaps empty.
    pub build_id: &'a [u8],
}

/// A range of a process's memory that holds part of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// The process.
    pub pid: Pid,
    /// The [`Module::id`].
    pub module: u64,
    /// The first address.
    pub start: u64,
    /// The length in bytes.
    pub len: u64,
    /// The module's own address for `start`.
    pub module_address: u64,
}

/// Opaque data.
#[derive(Clone, Copy, Debug)]
pub struct Blob<'a> {
    /// What the data is.
    pub kind: BlobKind,
    /// Its category, perhaps empty.
    pub category: Text<'a>,
    /// Its name.
    pub name: Text<'a>,
    /// When and where it was recorded, if it belongs to a moment.
    pub origin: Option<(Nanos, Thread)>,
    /// Its arguments.
    pub args: &'a [Arg<'a>],
    /// The data.
    pub payload: Payload<'a>,
}

/// What a [`Blob`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobKind {
    /// Anything.
    Raw,
    /// Part of a Perfetto protobuf stream.
    Perfetto,
}

/// Bytes that may be larger than memory, and so are lent a piece at a time.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    bytes: &'a [u8],
    release: &'a dyn Fn(&[u8]),
}

impl<'a> Payload<'a> {
    /// Wraps `bytes`. `release` is told of each piece that is no longer needed.
    pub fn new(bytes: &'a [u8], release: &'a dyn Fn(&[u8])) -> Self {
        Self { bytes, release }
    }

    /// The length in bytes.
    pub fn size(self) -> usize {
        self.bytes.len()
    }

    /// Lends the bytes in pieces of `size`, of which only the last may be shorter.
    pub fn for_each_piece(self, size: usize, mut take: impl FnMut(&[u8])) {
        for piece in self.bytes.chunks(size) {
            take(piece);
            if self.bytes.len() > size {
                (self.release)(piece);
            }
        }
    }
}

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.size())
    }
}

/// A processor's latest branches.
#[derive(Clone, Copy, Debug)]
pub struct Branches<'a> {
    /// When they were read.
    pub time: Nanos,
    /// The processor.
    pub cpu: Cpu,
    /// Newest first.
    pub branches: &'a [Branch],
}

/// A branch that was taken.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// The branch instruction's address.
    pub from: u64,
    /// Its target.
    pub to: u64,
    /// Bits 0-15: time since the branch before. Bit 16: mispredicted.
    pub info: u64,
}

/// A label for a pointer or a kernel object.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a> {
    /// The process in which `id` is an address, or none if `id` is the kernel's.
    pub pid: Option<Pid>,
    /// The address or kernel object id.
    pub id: u64,
    /// The label.
    pub name: Text<'a>,
    /// Its arguments.
    pub args: &'a [Arg<'a>],
}

/// One of the programs that wrote into a trace.
#[derive(Clone, Copy, Debug)]
pub struct Provider<'a> {
    /// Its id.
    pub id: ProviderId,
    /// Its name, perhaps empty.
    pub name: &'a str,
}

impl fmt::Display for Provider<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            "" => write!(f, "provider {}", self.id),
            name => write!(f, "provider {} {name:?}", self.id),
        }
    }
}
