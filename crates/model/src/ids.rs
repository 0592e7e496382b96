//! Ids and positions, each with its own type.

use std::fmt;

use serde::Serialize;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// A process id.
    Pid(u64)
}
id! {
    /// A thread id.
    Tid(u64)
}
id! {
    /// A processor's number.
    Cpu(u32)
}
id! {
    /// The id of one of the programs that wrote into a trace.
    ProviderId(u32)
}
id! {
    /// A byte position in the input, after decompression.
    Offset(u64)
}

impl Offset {
    /// The position `bytes` further on.
    #[inline]
    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u64)
    }
}

/// A thread and the process it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Thread {
    /// The process.
    pub pid: Pid,
    /// The thread.
    pub tid: Tid,
}

impl Thread {
    /// Pairs two raw ids.
    #[inline]
    pub const fn new(pid: u64, tid: u64) -> Self {
        Self { pid: Pid(pid), tid: Tid(tid) }
    }
}
