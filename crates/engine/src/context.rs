//! What one run may use, and what it reports back.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tracemill_model::{Loss, Losses, Offset};
use tracemill_symbols::Binaries;

use crate::stacks::StackSource;
use crate::{Cancellation, Result, container};

/// The limits of a run. They never change its output.
#[derive(Clone, Debug)]
pub struct Resources {
    /// The most worker threads to use.
    pub threads: NonZero<usize>,
    /// The memory budget in bytes. By default 512 MiB, or half of a container's limit if that is less.
    pub memory: usize,
    /// Where to put what does not fit in memory.
    pub temp_dir: PathBuf,
}

impl Resources {
    /// The smallest budget that can be kept.
    pub const LEAST_MEMORY: usize = 64 << 20;
    /// What the program and its input window need, whatever else happens.
    const BASE_MEMORY: usize = 24 << 20;
    /// What one worker needs, with its queued results and its share of output compression.
    const WORKER_MEMORY: usize = 20 << 20;

    /// The part of the budget that is left for data that waits, and for tables.
    pub fn spare_memory(&self) -> usize {
        self.memory.saturating_sub(Self::BASE_MEMORY + self.workers() * Self::WORKER_MEMORY / 2)
    }

    /// The number of workers that the memory budget allows.
    pub fn workers(&self) -> usize {
        let affordable = self.memory.saturating_sub(Self::BASE_MEMORY) / Self::WORKER_MEMORY;
        self.threads.get().min(affordable.max(2))
    }
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            // The rest of a limit is for tables, the page cache and other programs.
            memory: container::memory_limit()
                .map_or(usize::MAX, |limit| limit / 2)
                .clamp(Self::LEAST_MEMORY, 512 << 20),
            temp_dir: std::env::temp_dir(),
        }
    }
}

/// A step of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Going through the input. Progress is in bytes as stored, before decompression.
    Reading,
    /// Putting what was set aside in time order.
    Ordering,
    /// Writing what was set aside.
    Finishing,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The current step.
    pub stage: Stage,
    /// Bytes done in this step.
    pub done: u64,
    /// Bytes in all, unless the input is a pipe.
    pub total: Option<u64>,
}

/// What some work had to say.
#[derive(Default)]
pub struct Remarks {
    /// Its losses.
    pub losses: Losses,
    /// Its advice.
    pub advice: Vec<String>,
}

/// The surroundings of one run.
pub struct Context {
    /// Its limits.
    pub resources: Resources,
    /// Where a call tree's stacks are to come from, if the user has chosen.
    pub stack_source: Option<StackSource>,
    /// Files and folders that name the code in a trace.
    pub symbols: Vec<PathBuf>,
    /// Whether to look native code up in binaries.
    pub native_symbols: bool,
    /// Which of a recording's events to read, if not the first.
    pub event: Option<String>,
    /// Stops it.
    pub cancellation: Cancellation,
    binaries: OnceLock<Binaries>,
    /// Whether a trace that is written in parts has samples in any of them.
    pub(crate) has_sampled_parts: AtomicBool,
    is_unordered: AtomicBool,
    has_overflowed: AtomicBool,
    observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    losses: Mutex<Losses>,
    advice: Mutex<Vec<String>>,
}

impl Context {
    /// Starts a run. `observer` is called often, from any thread.
    pub fn new(
        resources: Resources,
        observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    ) -> Self {
        Self {
            resources,
            stack_source: None,
            symbols: Vec::new(),
            native_symbols: true,
            event: None,
            cancellation: Cancellation::default(),
            binaries: OnceLock::new(),
            has_sampled_parts: AtomicBool::new(false),
            is_unordered: AtomicBool::new(false),
            has_overflowed: AtomicBool::new(false),
            observer,
            losses: Mutex::default(),
            advice: Mutex::default(),
        }
    }

    /// The search for binaries under `symbols`. There is one for the run, so no folder is listed twice.
    pub fn binaries(&self) -> Result<&Binaries> {
        if let Some(binaries) = self.binaries.get() {
            return Ok(binaries);
        }
        let binaries = Binaries::new(&self.symbols)?;
        Ok(self.binaries.get_or_init(|| binaries))
    }

    /// Notes an input whose viewers sort it, so that its producer had no reason to write events of
    /// one time in the order in which they nest.
    pub fn note_unordered_input(&self) {
        self.is_unordered.store(true, Relaxed);
    }

    /// Whether any input so far is of that kind.
    pub fn has_unordered_input(&self) -> bool {
        self.is_unordered.load(Relaxed)
    }

    /// Tells the observer how far the run has come.
    pub fn progress(&self, stage: Stage, done: u64, total: Option<u64>) {
        if let Some(observer) = &self.observer {
            observer(Progress { stage, done, total });
        }
    }

    /// Whether a buffer filled up while any input so far was recorded.
    pub fn has_overflowed_input(&self) -> bool {
        self.has_overflowed.load(Relaxed)
    }

    /// Adds to the run's losses.
    pub fn report(&self, losses: &Losses) {
        self.has_overflowed.fetch_or(losses.count(Loss::BufferOverflow) > 0, Relaxed);
        self.losses.lock().merge(losses);
    }

    /// Counts one loss.
    pub fn count(&self, loss: Loss, at: Offset) {
        self.losses.lock().add(loss, at);
    }

    /// Tells the user something about the result that is no loss.
    pub fn advise(&self, advice: impl Into<String>) {
        self.advice.lock().push(advice.into());
    }

    /// Does `work`, and sets apart the losses and advice that it adds. They count only if they are
    /// given to [`Self::adopt`].
    pub fn tentatively<T>(&self, work: impl FnOnce() -> T) -> (T, Remarks) {
        let swap = |Remarks { losses, advice }| Remarks {
            losses: std::mem::replace(&mut self.losses.lock(), losses),
            advice: std::mem::replace(&mut self.advice.lock(), advice),
        };
        let before = swap(Remarks::default());
        (work(), swap(before))
    }

    /// Adds what [`Self::tentatively`] set apart. Advice that was given already is not repeated.
    pub fn adopt(&self, remarks: Remarks) {
        self.report(&remarks.losses);
        let mut given = self.advice.lock();
        for advice in remarks.advice {
            if !given.contains(&advice) {
                given.push(advice);
            }
        }
    }

    /// The advice so far.
    pub fn advice(&self) -> Vec<String> {
        self.advice.lock().clone()
    }

    /// The losses so far.
    pub fn losses(&self) -> Losses {
        self.losses.lock().clone()
    }
}
