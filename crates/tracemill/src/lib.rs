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
mod contents;
mod convert;
mod failure;
mod figures;
mod fit;
mod reading;
mod report;
mod source;
mod split;
#[doc(hidden)]
pub mod text;
mod walk;

pub use batch::{Batch, InputReport, InputStatus, OutputReport, OutputStatus, Product, Shard};
pub use compare::DiffFormat;
pub use convert::{Report, Target};
pub use report::Page;
pub use source::Source;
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
pub use tracemill_engine::stacks::StackSource;
pub use tracemill_engine::{
    Cancellation, Error, Moment, Progress, Resources, Result, Selection, Stage,
};
pub use tracemill_model::{
    Cpu, Loss, LossCount, Losses, Nanos, Offset, Pid, ProviderId, Severity, Tid, Unit,
};
pub use tracemill_read::{Content, InputFormat};
pub use tracemill_write::OutputFormat;
