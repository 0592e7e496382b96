//! Records: what a trace is made of, whatever its format.

use std::fmt;

use crate::{
    Arg, Blob, Cpu, Event, Log, Nanos, Pid, ProviderId, Sample, Switch, Text, Thread, Tid, Wakeup,
};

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
