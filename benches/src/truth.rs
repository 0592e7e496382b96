//! What a generated trace holds, counted while it was made.
//!
//! Times are integer nanoseconds, `floor(ticks * 1e9 / rate)`. A duration is the difference of two
//! converted times.

use std::collections::BTreeMap;

use serde::Serialize;

/// The numbers a correct reader must find in a generated trace.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Truth {
    /// The size of the trace.
    pub bytes: u64,
    /// FXT records of every type, the magic included. Zero in other formats.
    pub records: u64,
    /// The earliest time in any record.
    pub start_ns: u64,
    /// The latest time in any record.
    pub end_ns: u64,
    /// How many there are of each kind of thing.
    pub counts: Counts,
    /// Process names by pid.
    pub processes: BTreeMap<u64, String>,
    /// Threads by tid, which is unique across processes.
    pub threads: BTreeMap<u64, Thread>,
    /// Thread slices by name. Instants and async spans are not among them, and take no time.
    pub slices: BTreeMap<String, SliceTotals>,
    /// Each of their durations, if values were asked for.
    #[serde(skip)]
    pub durations_ns: BTreeMap<String, Vec<u64>>,
    /// Counter series, sorted by pid, name, id and argument.
    pub counters: Vec<CounterSeries>,
    /// Flow arrows by the name of the source slice, then of the target slice.
    pub flow_arrows: BTreeMap<String, BTreeMap<String, u64>>,
    /// Context switches, indexed by cpu.
    pub cpu_switches: Vec<u64>,
    /// Samples by frame label, `module+0xoffset`. Return addresses are not adjusted.
    pub frames: BTreeMap<String, FrameSamples>,
    /// Sampled functions by name, in the formats that name them. V8's `(root)` is left out.
    pub functions: BTreeMap<String, FunctionTotals>,
}

/// Totals by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Complete events and begin/end pairs.
    pub slices: u64,
    /// Instant events, async ones aside.
    pub instants: u64,
    /// Counter events, each of which may feed several series.
    pub counters: u64,
    /// Async begin/end pairs.
    pub async_spans: u64,
    /// Flow begins, steps and ends.
    pub flow_events: u64,
    /// Links between consecutive events of a flow.
    pub flow_arrows: u64,
    /// Log records.
    pub logs: u64,
    /// Context switches.
    pub switches: u64,
    /// Thread wakeups.
    pub wakeups: u64,
    /// Backtraces.
    pub samples: u64,
}

/// A named thread, and its time on a cpu.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Thread {
    /// The process that owns it.
    pub pid: u64,
    /// Its name.
    pub name: String,
    /// Whether it is a cpu's idle thread.
    pub idle: bool,
    /// The summed length of its finished runs.
    pub running_ns: u64,
    /// Runs that have both their switch in and their switch out.
    pub runs: u64,
    /// How long it was queued before it was switched in.
    pub runnable_ns: u64,
}

/// Totals over all slices of one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SliceTotals {
    /// How many there are.
    pub count: u64,
    /// Their summed durations.
    pub duration_ns: u64,
    /// Their summed durations, less those of their children.
    pub self_ns: u64,
    /// The summed durations of those with no ancestor of the same name.
    pub total_ns: u64,
    /// The longest duration.
    pub longest_ns: u64,
}

/// The values of one argument of one counter.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CounterSeries {
    /// The process that reports it.
    pub pid: u64,
    /// The event's name.
    pub name: String,
    /// The counter's id.
    pub id: u64,
    /// The argument's name.
    pub argument: String,
    /// How many values there are.
    pub count: u64,
    /// Their sum. Values are small multiples of a quarter, so it is exact in any order.
    pub sum: f64,
    /// Each in turn, if values were asked for.
    #[serde(skip)]
    pub values: Vec<f64>,
}

/// The samples in which a frame appears.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FrameSamples {
    /// Samples with it as the leaf.
    pub self_samples: u64,
    /// Samples with it anywhere, once however often it recurs.
    pub total_samples: u64,
}

/// The samples in which a function appears. Weights are nanoseconds, but counts in Profilo and folded stacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FunctionTotals {
    /// Samples with it as the leaf.
    pub self_samples: u64,
    /// Samples with it anywhere, once however often it recurs.
    pub total_samples: u64,
    /// The weight of its self samples.
    pub self_weight: u64,
    /// The weight of its total samples.
    pub total_weight: u64,
}
