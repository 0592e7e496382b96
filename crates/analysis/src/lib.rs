//! Answers about a trace that need no viewer.

mod info;

pub use info::{CategoryInfo, Counts, Info, ProcessInfo, ProviderInfo, ThreadInfo, summarise};
