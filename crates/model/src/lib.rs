//! The one model that every reader yields and every writer takes.

mod blob;
mod event;
mod frame;
mod ids;
mod loss;
mod losses;
mod record;
mod sample;
mod scheduling;
mod sink;
mod text;
mod time;

pub use blob::{Blob, BlobKind, Payload};
pub use event::{Arg, Event, EventKind, Log, Phase, Scope, Value};
pub use frame::{Category, CodeAddress, FunctionKind, Library, NamedFrame, NamedStack};
pub use ids::{Cpu, Offset, Pid, ProviderId, Thread, Tid};
pub use loss::{Loss, Severity};
pub use losses::{LossCount, Losses};
pub use record::{Branch, Branches, Mapping, Module, Object, Provider, Record};
pub use sample::{ListedSample, Sample, Stack, StackId, Weight};
pub use scheduling::{Scheduled, Switch, ThreadState, Wakeup};
pub use sink::Sink;
pub use text::{Fingerprint, TableText, Text, abridged};
pub use time::{Nanos, Unit};
