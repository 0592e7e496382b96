//! The machinery that all formats share: input, the pipeline, sorting, spilling and output.

mod buffer;
mod cancellation;
mod container;
mod context;
pub mod cut;
mod epilogue;
mod error;
mod feed;
pub mod fidl;
mod huge_pages;
pub mod input;
mod names;
pub mod output;
pub mod overview;
pub mod pack;
pub mod pipeline;
mod relay;
mod scan;
mod selection;
pub mod sort;
pub mod spill;
pub mod stacks;
mod stopwatch;
mod thread_cache;

pub use buffer::{Buffer, Room};
pub use cancellation::Cancellation;
pub use context::{Context, Progress, Remarks, Resources, Stage};
pub use epilogue::{Epilogue, Sampling};
pub use error::{Error, Result};
pub use feed::{Batch, Batches, Decoder, Feed, Player, Reader};
pub use names::Names;
pub use relay::Relay;
pub use scan::{Collector, Scan, Trace};
pub use selection::{Moment, Owners, Selection};
pub use thread_cache::ThreadCache;
