//! Answers about a trace that need no viewer.

mod activity;
mod call_tree;
mod counters;
mod cpu;
pub mod diff;
mod digest;
mod distribution;
mod figures;
mod info;
pub mod metrics;
pub mod records;
mod rows;
mod slowest;
mod top;

pub use call_tree::{CallTree, Node};
pub use counters::{Counter, Counters};
pub use cpu::{CoreShare, CoreUse, CpuUse, ProcessUse, ThreadUse};
pub use digest::Digest;
pub use distribution::Percentiles;
pub use figures::{Figures, Wanted, measure};
pub use info::{CategoryInfo, Counts, Info, ProcessInfo, ProviderInfo, ThreadInfo, summarise};
pub use slowest::{Instance, SliceTimes, Slowest};
pub use top::{Caller, Grouping, HotFunction, HotLine, Location, Top, TreeNode, View, top};

/// `part` as a percentage of `whole`, or zero of nothing.
pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
