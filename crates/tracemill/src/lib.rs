//! Converts and questions traces of any size, in bounded memory.
//!
//! All starts from a [`Source`]: a trace of any [format](InputFormat), with what to select of it and
//! what the work may use. Nothing here prints or exits. What was lost on the way comes back as
//! [`Losses`], and only what leaves no result is an [`Error`].
//!
//! # Convert
//!
//! ```
//! use tracemill::{OutputFormat, Source, Target};
//!
//! let dir = tempfile::tempdir()?;
//! let mut source = Source::new("../../testdata/demo.fxt");
//! source.selection.keep_process("scenic.*")?;
//! let report = source.convert(&Target::new(dir.path().join("demo.json"), OutputFormat::Chrome))?;
//! assert!(!report.losses.has_damage());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Go through the records
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use tracemill::Source;
//! use tracemill::records::Record;
//!
//! let (source, mut switches) = (Source::new("../../testdata/demo.fxt"), 0);
//! source.for_each_record(|record| {
//!     switches += u64::from(matches!(record, Record::Switch(_)));
//!     ControlFlow::Continue(())
//! })?;
//! assert_eq!(switches, source.info()?.counts.switches);
//! # Ok::<(), tracemill::Error>(())
//! ```
//!
//! # Walk the call tree
//!
//! ```
//! let tree = tracemill::Source::new("../../testdata/recorded/go-cpu.pb.gz").call_tree()?;
//! let hottest = std::iter::successors(tree.roots().first().copied(), |node| node.children().first().copied());
//! let names = Vec::from_iter(hottest.map(|node| node.location().name));
//! assert_eq!(names[..3], ["runtime/pprof.Do", "main.main.func1", "main.churn"]);
//! # Ok::<(), tracemill::Error>(())
//! ```
//!
//! # Follow progress, and cancel
//!
//! ```
//! use std::sync::Arc;
//!
//! use tracemill::{Error, OutputFormat, Source, Target};
//!
//! let dir = tempfile::tempdir()?;
//! let target = Target::new(dir.path().join("demo.pftrace"), OutputFormat::Perfetto);
//! let mut source = Source::new("../../testdata/demo.fxt");
//! let cancellation = source.cancellation.clone();
//! source.observer = Some(Arc::new(move |progress| {
//!     if progress.done > 1000 {
//!         cancellation.cancel();
//!     }
//! }));
//! assert!(matches!(source.convert(&target), Err(Error::Cancelled)));
//! assert!(!target.path.exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each command has its method of [`Source`], and `batch` has [`Batch`].

mod batch;
mod compare;
mod figures;
mod fit;
mod reading;
mod report;
mod split;
#[doc(hidden)]
pub mod text;
mod walk;

use std::num::NonZero;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::Arc;

pub use batch::{Batch, InputReport, InputStatus, OutputReport, OutputStatus, Product, Shard};
pub use compare::DiffFormat;
pub use report::Page;
pub use split::{Cuts, Part, SplitReport, SplitTarget};
pub use tracemill_analysis::diff::{
    Change, Diff, FlameNode, Measure, Outcome, Rules, Run, Subject, Verdict,
};
pub use tracemill_analysis::metrics::{Metric, MetricList, Metrics};
pub use tracemill_analysis::records;
pub use tracemill_analysis::{
    CallTree, Caller, CategoryInfo, CoreShare, CoreUse, Counter, Counters, Counts, CpuUse,
    Grouping, HotFunction, HotLine, Info, Instance, Location, Node, Percentiles, ProcessInfo,
    ProcessUse, ProviderInfo, SliceTimes, Slowest, ThreadInfo, ThreadUse, Top, TreeNode, View,
};
pub use tracemill_engine::output::Compression;
use tracemill_engine::output::{Closed, Output};
pub use tracemill_engine::stacks::StackSource;
pub use tracemill_engine::{
    Cancellation, Error, Moment, Progress, Resources, Result, Selection, Stage,
};
pub use tracemill_model::{
    Cpu, Loss, LossCount, Losses, Nanos, Offset, Pid, ProviderId, Severity, Tid, Unit,
};
pub use tracemill_read::InputFormat;
use tracemill_read::{OpenTrace, Relayed};
pub use tracemill_write::OutputFormat;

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
    methods: reading::MethodCache,
}

/// An output, and how to write it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// The file, or `-` for standard output. It appears whole or not at all.
    pub path: PathBuf,
    /// Its format.
    pub format: OutputFormat,
    /// Its compression.
    pub compression: Option<Compression>,
    /// For `fuchsia-json`, a second file that takes names and scheduling, one object a line.
    pub system_events: Option<PathBuf>,
    /// The most that it may hold before compression. A larger trace becomes an overview.
    pub max_size: Option<u64>,
}

impl Target {
    /// An output that is compressed if its name ends in `.gz` or `.zst`.
    pub fn new(path: impl Into<PathBuf>, format: OutputFormat) -> Self {
        let path = path.into();
        Self {
            compression: Compression::for_path(&path),
            path,
            format,
            system_events: None,
            max_size: None,
        }
    }
}

/// What a conversion did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The input's format.
    pub format: InputFormat,
    /// The size of the output before compression.
    pub output_size: u64,
    /// What was lost or repaired.
    pub losses: Losses,
    /// Remarks on the result, such as that it is too large for its viewer.
    pub advice: Vec<String>,
    /// If the output is an overview, a busy stretch of the trace's clock that should fit in full detail.
    pub busy_window: Option<Range<Nanos>>,
}

impl Report {
    fn new(
        context: &tracemill_engine::Context,
        reading: &reading::Reading<'_>,
        output_size: u64,
    ) -> Self {
        let (losses, advice) = (context.losses(), context.advice());
        Self { format: reading.format(), output_size, losses, advice, busy_window: None }
    }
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

    /// Converts the trace. A damaged one converts as far as it can, and the report says so.
    pub fn convert(&self, target: &Target) -> Result<Report> {
        self.convert_to(&mut |_| Ok(target.clone()))
    }

    /// The same, to the target that `choose` gives for the input's format. A pipe is first copied to
    /// a temporary file.
    pub fn convert_by_format(
        &self,
        mut choose: impl FnMut(InputFormat) -> Result<Target>,
    ) -> Result<Report> {
        self.convert_to(&mut |reading| choose(reading.recognise()?))
    }

    fn convert_to(
        &self,
        choose: &mut dyn FnMut(&mut reading::Reading<'_>) -> Result<Target>,
    ) -> Result<Report> {
        self.read(|context, reading| {
            let target = &choose(reading)?;
            reading.follow_flows(target.format.appetite().events);
            let create = |path: &PathBuf| reading.create_output(path, target.compression);
            let mut output = create(&target.path)?.limit_to(target.max_size.unwrap_or(u64::MAX));
            let system_path = target
                .system_events
                .as_ref()
                .filter(|_| target.format == OutputFormat::FuchsiaJson);
            let mut system_output = system_path.map(create).transpose()?;
            let mut write = |trace: OpenTrace<'_>| match &mut system_output {
                Some(system) => {
                    system.refuse_same_file(&output)?;
                    tracemill_write::write_fuchsia_json_split(
                        context,
                        trace,
                        &mut output,
                        Some(system),
                    )
                }
                None => target.format.write(context, trace, &mut output),
            };
            if target.format.nests_in_file_order() {
                target.max_size.map_or(Ok(()), |_| reading.make_replayable())?;
                reading.put_parents_first()?;
            }
            let busy_window = match target.max_size {
                Some(size) => fit::write(context, reading, (target, size), &mut write)?,
                None => reading.with_trace(write).map(|()| None)?,
            };
            let output_size = output.size();
            let closed = system_output
                .into_iter()
                .chain([output])
                .map(Output::close)
                .collect::<Result<Vec<_>>>()?;
            closed.into_iter().try_for_each(Closed::publish)?;
            Ok(Report { busy_window, ..Report::new(context, reading, output_size) })
        })
    }

    /// Summarises the trace.
    pub fn info(&self) -> Result<Info> {
        self.read(|context, reading| {
            let mut info =
                reading.with_trace(|trace| tracemill_analysis::summarise(context, trace))?;
            (info.format, info.losses) = (reading.format().name(), context.losses());
            Ok(info)
        })
    }

    /// Lends each selected record to `take`, until that breaks, and returns the losses so far.
    ///
    /// They come in file order, which need not be time order, or by time if there is a selection.
    /// Samples come last, by thread and time, because their frames may be named only at the end.
    pub fn for_each_record(
        &self,
        mut take: impl FnMut(records::Record<'_>) -> ControlFlow<()> + Send,
    ) -> Result<Losses> {
        let mut in_order = self.clone();
        in_order.resources.threads = NonZero::<usize>::MIN;
        in_order.read(|context, reading| {
            reading.follow_flows(true);
            reading.with_trace(|trace| records::for_each(context, Relayed(trace), &mut take))?;
            Ok(context.losses())
        })
    }

    /// Builds the call tree of all threads.
    pub fn call_tree(&self) -> Result<CallTree> {
        self.read(|context, reading| {
            let mut tree =
                reading.with_trace(|trace| CallTree::read(context, trace, self.grouping))?;
            tree.losses = context.losses();
            Ok(tree)
        })
    }

    /// Finds the hot spots, and lists up to `limit` rows of each kind.
    pub fn top(&self, view: View, limit: usize) -> Result<Top> {
        self.read(|context, reading| {
            let mut top = reading.with_trace(|trace| {
                tracemill_analysis::top(context, trace, self.grouping, view, limit)
            })?;
            (top.losses, top.advice) = (context.losses(), context.advice());
            Ok(top)
        })
    }
}
