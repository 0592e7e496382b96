//! The trace that all work starts from.

use std::path::PathBuf;
use std::sync::Arc;

use crate::reading::MethodCache;
use crate::{Cancellation, Grouping, InputFormat, Progress, Resources, Selection, StackSource};

/// A trace, and how to read it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Source {
    /// The file, or `-` for standard input. It may be compressed with gzip or zstd.
    pub path: PathBuf,
    /// Further traces to merge with it into one timeline. They may have other formats.
    pub merged: Vec<PathBuf>,
    /// Whether those are moved in time to start when it does.
    pub align_starts: bool,
    /// Its format, if it is not to be recognised by content.
    pub format: Option<InputFormat>,
    /// Which events to keep.
    pub selection: Selection,
    /// Where a call tree's stacks come from. By default samples, or slices if there are none.
    pub stacks: Option<StackSource>,
    /// What `top` has a row for.
    pub grouping: Grouping,
    /// Files and folders that name the code in the trace: binaries, perf maps, jitdumps, APKs
    /// and a Fuchsia build's `all_fidl_json.txt`.
    pub symbols: Vec<PathBuf>,
    /// Whether to look native code up in binaries. It is by default.
    pub native_symbols: bool,
    /// Which event of a perf recording to read. By default the first.
    pub event: Option<String>,
    /// Threads, memory and the folder for temporary files.
    pub resources: Resources,
    /// Told of progress, often and from any thread.
    pub observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// Stops the work, from any thread.
    pub cancellation: Cancellation,
    pub(crate) methods: MethodCache,
}

impl Source {
    /// A trace to be read with the default settings.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let (selection, symbols, resources) = Default::default();
        Self {
            path: path.into(),
            merged: Vec::new(),
            align_starts: false,
            format: None,
            stacks: None,
            grouping: Grouping::Function,
            selection,
            symbols,
            native_symbols: true,
            event: None,
            resources,
            observer: None,
            cancellation: Cancellation::default(),
            methods: Default::default(),
        }
    }

    /// Another trace, to be read as this one is.
    pub fn with_path(&self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), merged: Vec::new(), ..self.clone() }
    }
}
