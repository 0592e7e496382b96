//! Converts many traces, unattended.

mod inputs;
mod job;
mod lanes;
mod plan;
mod report;
mod stamp;

use std::path::PathBuf;

use tracemill_engine::Context;
use tracemill_engine::output::Output;

use crate::{Compression, MetricList, OutputFormat, Result, Source};
use job::Jobs;
use plan::Plan;
pub use report::{InputReport, InputStatus, OutputReport, OutputStatus};

/// What a batch makes of each input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Product {
    /// A conversion.
    Trace(OutputFormat),
    /// A `fuchsiaperf.json`, as [`Source::write_metrics`] writes it.
    Metrics(MetricList),
    /// A page, as [`Source::report`] writes it.
    Html,
}

impl Product {
    /// Every kind. The list of metrics is empty.
    #[doc(hidden)]
    pub fn all() -> impl Iterator<Item = Self> {
        let traces = OutputFormat::ALL.iter().copied().map(Self::Trace);
        traces.chain([Self::Metrics(MetricList::default()), Self::Html])
    }

    /// Its name on the command line.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Trace(format) => format.name(),
            Self::Metrics(_) => "fuchsiaperf",
            Self::Html => "html",
        }
    }

    /// What it adds to an input's name.
    fn suffix(&self) -> &'static str {
        match self {
            Self::Trace(format) => format.suffixes().first().unwrap_or(&".fuchsia.json"),
            Self::Metrics(_) => ".fuchsiaperf.json",
            Self::Html => ".html",
        }
    }
}

/// One of several disjoint shares of the inputs. Which share has an input depends on its mirrored
/// path alone, so other inputs may come and go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// Share `number` of `count`, unless that is not from 1 to `count`.
    pub fn new(number: u32, count: u32) -> Option<Self> {
        (1..=count).contains(&number).then_some(Self { number, count })
    }
}

/// Many traces, and what to make of them.
///
/// ```
/// use tracemill::{Batch, InputStatus, OutputFormat, Product, Source};
///
/// let out = tempfile::tempdir()?;
/// let products = [Product::Trace(OutputFormat::Perfetto), Product::Html];
/// let batch = Batch::new(["../../testdata/recorded"], out.path(), products);
/// let reports = batch.run(&Source::new(""), |_| {})?;
/// assert!(reports.iter().all(|report| report.status == InputStatus::Ok));
/// assert!(out.path().join("node.json.pftrace").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// Files, and folders to search.
    pub inputs: Vec<PathBuf>,
    /// Where the outputs go. It is made if it is missing.
    pub folder: PathBuf,
    /// What to make of each input.
    pub products: Vec<Product>,
    /// The folder that `folder` mirrors. By default a sole folder among the inputs, or else the
    /// working folder if all are below it, or else the nearest that is above all.
    pub root: Option<PathBuf>,
    /// The share to do, if not all.
    pub shard: Option<Shard>,
    /// The compression of conversions.
    pub compression: Option<Compression>,
    /// See [`Target::max_size`](crate::Target::max_size).
    pub max_size: Option<u64>,
    /// Whether to write outputs that are up to date too, and those that another input's are in the way of.
    pub force: bool,
    /// A file for each [`InputReport`], as a line of JSON, or `-` for standard output.
    pub report: Option<PathBuf>,
}

impl Batch {
    /// A batch with the default settings.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
        folder: impl Into<PathBuf>,
        products: impl IntoIterator<Item = Product>,
    ) -> Self {
        let (root, shard, compression, max_size, force, report) = Default::default();
        let (inputs, products) =
            (inputs.into_iter().map(Into::into).collect(), products.into_iter().collect());
        Self {
            inputs,
            folder: folder.into(),
            products,
            root,
            shard,
            compression,
            max_size,
            force,
            report,
        }
    }

    /// Writes what is missing or stale. Each input is read as `like` is, whose path is not used, and
    /// all together stay within its resources. `on_done` is told of each, from any thread.
    ///
    /// An input that fails does not fail the batch: the reports, in order of their paths, say so.
    pub fn run(
        &self,
        like: &Source,
        on_done: impl Fn(&InputReport) + Sync,
    ) -> Result<Vec<InputReport>> {
        let plan = Plan::new(self)?;
        let jobs = Jobs::new(self, like, &plan)?;
        let context = Context::new(like.resources.clone(), None);
        let create =
            |path: &PathBuf| Output::create(&context, path, Compression::for_path(path), &[]);
        let report = self.report.as_ref().map(create).transpose()?;
        let reports = lanes::do_all(&jobs, like, &plan.inputs, &on_done)?;
        if let Some(mut output) = report {
            for report in &reports {
                output.write(serde_json::to_string(report).expect("its keys are text") + "\n")?;
            }
            output.close()?.publish()?;
        }
        Ok(reports)
    }
}
