//! Converts many traces, unattended.

mod inputs;
mod job;
mod plan;
mod stamp;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use tracemill_engine::Context;
use tracemill_engine::output::Output;

use crate::{Compression, MetricList, OutputFormat, Progress, Resources, Result, Source, Stage};
use inputs::Input;
use job::Jobs;
pub use job::{InputReport, InputStatus, OutputReport, OutputStatus};
use plan::Plan;

/// From this size on, one file keeps all cores busy. A compressed one counts several times.
const LARGE: u64 = 16 << 20;
const USUAL_COMPRESSION: u64 = 5;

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
        let reports = do_all(&jobs, like, &plan.inputs, &on_done)?;
        if let Some(mut output) = report {
            for report in &reports {
                output.write(serde_json::to_string(report).expect("its keys are text") + "\n")?;
            }
            output.close()?.publish()?;
        }
        Ok(reports)
    }
}

fn do_all(
    jobs: &Jobs<'_>,
    like: &Source,
    inputs: &[Input],
    on_done: &(dyn Fn(&InputReport) + Sync),
) -> Result<Vec<InputReport>> {
    let reports = Vec::from_iter(inputs.iter().map(|_| OnceLock::new()));
    let (done, total) = (Arc::new(AtomicU64::new(0)), Some(inputs.iter().map(Input::size).sum()));
    let tell = |more: u64| {
        let (observer, done) = (like.observer.clone(), done.clone());
        move |progress: Progress| {
            let done = done.load(Relaxed)
                + if progress.stage == Stage::Reading { progress.done.min(more) } else { more };
            observer
                .iter()
                .for_each(|observer| observer(Progress { stage: Stage::Reading, done, total }));
        }
    };
    let do_one = |index: usize, resources: &Resources| -> Result<()> {
        let (input, mut source) = (&inputs[index], like.with_path(&inputs[index].path));
        source.resources = resources.clone();
        source.observer = Some(Arc::new(tell(input.size())));
        let report = jobs.run(input, &source)?;
        done.fetch_add(input.size(), Relaxed);
        on_done(reports[index].get_or_init(|| report));
        Ok(())
    };

    let is_large = |&index: &usize| {
        let input: &Input = &inputs[index];
        input.size()
            >= LARGE
                / if Compression::for_path(&input.path).is_some() { USUAL_COMPRESSION } else { 1 }
    };
    let (large, small): (Vec<_>, Vec<_>) = (0..inputs.len()).partition(is_large);
    let Resources { threads, memory, .. } = like.resources;
    let lanes = threads.get().min(memory / Resources::LEAST_MEMORY).min(small.len()).max(1);
    let threads =
        NonZero::new(threads.get() / lanes).expect("there are no more lanes than threads");
    let (share, next) = (
        Resources { threads, memory: memory / lanes, ..like.resources.clone() },
        AtomicUsize::new(0),
    );
    let lane = || {
        std::iter::from_fn(|| small.get(next.fetch_add(1, Relaxed)))
            .try_for_each(|&index| do_one(index, &share))
    };

    large.into_iter().try_for_each(|index| do_one(index, &like.resources))?;
    std::thread::scope(|scope| {
        // Only a cancellation ends a lane early, and that ends this one too. If the system has no
        // more threads to give, those that started do all the work.
        (1..lanes).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, lane));
        lane()
    })?;
    like.cancellation.check()?;
    Ok(reports.into_iter().flat_map(OnceLock::into_inner).collect())
}
