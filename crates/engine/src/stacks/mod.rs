//! From records to call stacks, for every format.
//!
//! [`gather`] reads the trace once. It deduplicates sampled stacks, sorts everything by thread and
//! time, and then resolves the frames. [`Gathered::nest`] reads that back: it nests each thread's
//! slices, and deduplicates their stacks a segment at a time, in parallel.

mod collect;
mod frames;
mod gathered;
mod modules;
mod nesting;
mod ordering;
mod rows;
mod sampled;
mod segment;
mod spans;
mod symbols;
mod table;
mod tree;

pub use collect::{Describer, StacksOnly};
pub use frames::Series;
pub use gathered::{Gathered, Nested, StackSource, call_tree, gather, run_spill};
pub use segment::{Mark, MarkKind, Part, Point, Segment, Track, Weighted};
pub use symbols::{Frame, FrameId, Function, FunctionId, Library, Symbols};
pub use table::{StackId, StackTable};
pub use tree::{CallTree, Visit};
