//! What is in a trace.

mod summary;
mod tally;

use std::collections::BTreeMap;

use serde::Serialize;
use tracemill_model::{Losses, Nanos, Pid, ProviderId, Tid};

pub use summary::summarise;

/// A summary of a trace.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The input format's name.
    pub format: &'static str,
    /// The earliest time, if anything has one.
    pub start_ns: Option<Nanos>,
    /// The latest time.
    pub end_ns: Option<Nanos>,
    /// By id.
    pub providers: Vec<ProviderInfo>,
    /// By id.
    pub processes: Vec<ProcessInfo>,
    /// By process and id.
    pub threads: Vec<ThreadInfo>,
    /// Those with the most events first.
    pub categories: Vec<CategoryInfo>,
    /// Records by kind.
    pub counts: Counts,
    /// What the recording says about itself.
    pub metadata: BTreeMap<String, String>,
    /// What was lost or repaired in reading.
    pub losses: Losses,
}

/// One of the programs that wrote into the trace.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ProviderInfo {
    /// Its id.
    pub id: ProviderId,
    /// Its name, perhaps empty.
    pub name: String,
    /// Its earliest time.
    pub start_ns: Option<Nanos>,
    /// Its latest time.
    pub end_ns: Option<Nanos>,
    /// How many of its records have a time.
    pub events: u64,
    /// Whether its buffer filled up, so that events are missing.
    pub overflowed: bool,
}

/// A process.
#[derive(Debug, Serialize)]
pub struct ProcessInfo {
    /// Its id.
    pub pid: Pid,
    /// Its name.
    pub name: Option<String>,
}

/// A thread.
#[derive(Debug, Serialize)]
pub struct ThreadInfo {
    /// Its process, unless the trace never says.
    pub pid: Option<Pid>,
    /// Its id.
    pub tid: Tid,
    /// Its name.
    pub name: Option<String>,
    /// Its priority, where the trace states one for the whole thread.
    pub priority: Option<i64>,
    /// Its events, logs and samples.
    pub events: u64,
}

/// A category.
#[derive(Debug, Serialize)]
pub struct CategoryInfo {
    /// Its name.
    pub name: String,
    /// Its events.
    pub events: u64,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// How many records of each kind a trace has.
        #[derive(Clone, Copy, Debug, Default, Serialize)]
        #[non_exhaustive]
        pub struct Counts {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl Counts {
            /// Each count with its name.
            pub fn named(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($field), self.$field)),*].into_iter()
            }

            fn add(&mut self, other: &Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counts! {
    /// Begins and complete events.
    slices,
    /// Instants.
    instants,
    /// Counter events, each of which may set several series.
    counters,
    /// Begins of async spans.
    async_spans,
    /// Begins, steps and ends of flows.
    flow_events,
    /// Log messages.
    logs,
    /// Stack samples.
    samples,
    /// Context switches and wakeups together.
    scheduler,
    /// Context switches.
    switches,
    /// Wakeups.
    wakeups,
    /// Binaries.
    modules,
    /// Blobs and last-branch records.
    blobs,
    /// Labels of pointers and kernel objects.
    objects,
}
