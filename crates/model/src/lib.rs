//! The one model that every reader yields and every writer takes.

mod frame;
mod ids;
mod loss;
mod record;
mod sample;
mod text;
mod time;

pub use frame::{Category, CodeAddress, FunctionKind, Library, NamedFrame, NamedStack};
pub use ids::{Cpu, Offset, Pid, ProviderId, Thread, Tid};
pub use loss::{Loss, LossCount, Losses, Severity};
pub use record::{
    Arg, Blob, BlobKind, Branch, Branches, Event, EventKind, Log, Mapping, Module, Object, Payload,
    Phase, Provider, Record, Scheduled, Scope, Sink, Switch, ThreadState, Value, Wakeup,
};
pub use sample::{ListedSample, Sample, Stack, StackId, Weight};
pub use text::{Fingerprint, TableText, Text};
pub use time::{Nanos, Unit};
