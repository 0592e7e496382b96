//! Stacks that a reader lists itself, because its format names frames rather than addresses.

use std::sync::Arc;

use tracemill_model::Offset;

use super::{FrameId, FunctionKind, StackTable};

/// The categories of sampled frames. Viewers give each a fixed colour.
pub mod category {
    /// JavaScript code.
    pub const JAVASCRIPT: &str = "JavaScript";
    /// Ruby code.
    pub const RUBY: &str = "Ruby";
    /// Java code.
    pub const JAVA: &str = "Java";
    /// Machine code.
    pub const NATIVE: &str = "Native";
    /// Garbage collection.
    pub const GC: &str = "GC";
    /// Waiting for work. Viewers can leave it out.
    pub const IDLE: &str = "Idle";
}

/// A place in a function. Frames that differ only in `running_line` or `category` are one function.
#[derive(Clone, Debug, Default)]
pub struct NamedFrame {
    /// The function's name.
    pub name: Arc<str>,
    /// Its source file.
    pub file: Option<Arc<str>>,
    /// The line of its definition, from 1.
    pub line: Option<u32>,
    /// The column of its definition, from 1.
    pub column: Option<u32>,
    /// Tells apart functions that look alike, as a script's id does.
    pub identity: u64,
    /// What sort of function it is.
    pub kind: FunctionKind,
    /// One of [`category`], or empty.
    pub category: &'static str,
    /// The line being run, from 1.
    pub running_line: Option<u32>,
}

/// How many samples a function has, in a profile that recorded no stacks.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// Any frame of the function.
    pub frame: FrameId,
    /// The samples that end in it.
    pub own: u64,
    /// The samples that contain it.
    pub total: u64,
}

/// What [listed](tracemill_model::Stack::Listed) samples refer to. The order of each list must
/// depend on the input's content alone.
#[derive(Default)]
pub struct Listing {
    /// By [`FrameId`]. They may repeat.
    pub frames: Vec<NamedFrame>,
    /// The stacks.
    pub stacks: StackTable,
    /// Self samples by frame, where stacks do not say which line was running. These frames do.
    pub ticks: Vec<(FrameId, u64)>,
    /// Where the first of them stands in the input.
    pub ticks_at: Offset,
    /// If stacks were not recorded, the true counts. Samples then have one frame each.
    pub tallies: Vec<Tally>,
}

impl Listing {
    /// Adds a frame.
    pub fn add_frame(&mut self, frame: NamedFrame) -> FrameId {
        self.frames.push(frame);
        FrameId(self.frames.len() as u32 - 1)
    }
}
