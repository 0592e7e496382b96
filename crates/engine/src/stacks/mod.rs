//! From records to call stacks, for every format.
//!
//! [`gather`] reads the trace once. It deduplicates sampled stacks, sorts everything by thread and
//! time, and then resolves the frames. [`Gathered::nest`] reads that back: it nests each thread's
//! slices, and deduplicates their stacks a segment at a time, in parallel.

mod bundles;
mod collect;
mod edges;
mod frames;
mod gathered;
mod incomplete;
mod labels;
mod listing;
mod modules;
mod native;
mod nesting;
mod numbering;
mod ordering;
mod outline;
mod relisting;
mod remap;
mod rows;
mod sampled;
mod segment;
mod source;
mod spans;
mod symbols;
mod table;
mod tree;
mod weighing;

pub use collect::{Describer, Facts, Gatherer, StacksOnly};
pub(crate) use collect::{Span, Verbatim};
pub use edges::StackEdge;
pub use frames::Series;
pub(crate) use frames::{Cached, Interner};
pub use gathered::{Gathered, Gathering, gather, run_spill, sort_memory};
pub use listing::{Listing, Resolved, Tally};
pub use modules::{Memory, MemoryFact};
pub use outline::{Attacher, Attachment, Label, LaneId, Section, Stretch, Stroke, StrokeKind};
pub use relisting::Relisting;
pub use remap::Naming;
pub use segment::{Mark, MarkKind, Part, Point, Segment, Track, Weighted};
pub use source::{StackSource, Weights, call_tree, gather_stacks};
pub use symbols::{Frame, FrameId, Function, FunctionId, Group, Symbols};
pub use table::{Path, StackTable};
pub use tracemill_model::{Category, FunctionKind, Library, NamedFrame, StackId};
pub use tree::{CallTree, Visit};
