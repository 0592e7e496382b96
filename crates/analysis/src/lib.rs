//! Answers about a trace that need no viewer.

mod info;
mod top;

pub use info::{CategoryInfo, Counts, Info, ProcessInfo, ProviderInfo, ThreadInfo, summarise};
pub use top::{Caller, Grouping, HotFunction, HotLine, Location, Top, TreeNode, View, top};
