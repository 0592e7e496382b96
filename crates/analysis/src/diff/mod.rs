//! What got slower or faster between two builds.

mod facts;
mod flame;
mod judge;
mod noise;
mod row;
mod summary;

use serde::Serialize;
use tracemill_engine::stacks::StackSource;
use tracemill_model::{Losses, Unit};

pub use flame::FlameNode;
pub use judge::compare;
pub use summary::Summary;

/// What counts as a change, and which ones to list.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Rules {
    /// The percentage above which a slowdown is a regression. Without it there are none.
    pub fail_above: Option<f64>,
    /// The least change that counts, as a percentage of the whole, or of the trace's length if that
    /// is less.
    pub noise_floor: f64,
    /// The most changes to list.
    pub limit: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self { fail_above: None, noise_floor: 0.25, limit: usize::MAX }
    }
}

/// A comparison.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// What the weights of stacks measure.
    pub unit: Unit,
    /// Where those came from.
    pub source: StackSource,
    /// See [`Rules::fail_above`].
    pub fail_above: Option<f64>,
    /// See [`Rules::noise_floor`].
    pub noise_floor: f64,
    /// What a build should make of it.
    pub outcome: Outcome,
    /// The runs of the earlier build.
    pub base: Vec<Run>,
    /// Those of the later.
    pub new: Vec<Run>,
    /// How many changes are regressions, listed or not.
    pub regressions: usize,
    /// How many are slowdowns, those included.
    pub slower: usize,
    /// How many are speed-ups.
    pub faster: usize,
    /// How many would be regressions, were they not within the noise.
    pub in_doubt: usize,
    /// How many are above the floor, those within the noise included.
    pub change_count: usize,
    /// Regressions and then the others that count, the largest first. Those within the noise follow, the
    /// nearest to counting first.
    pub changes: Vec<Change>,
    /// Remarks on the result.
    pub advice: Vec<String>,
    /// The heaviest stacks of both sides, each followed by those that it calls.
    #[serde(skip)]
    pub flame: Vec<FlameNode>,
}

/// What a build should make of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// There is no regression.
    Passed,
    /// There is one at least.
    Regressed,
    /// A run lacks events, which would look like a change of speed.
    EventsLost,
}

/// One trace of a side.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// What messages call it.
    pub input: String,
    /// Its length, if it has times.
    pub duration_ns: Option<u64>,
    /// How many of its slices and spans are incomplete or clipped, and so are left out.
    pub incomplete: u64,
    /// What was lost or repaired in reading it.
    pub losses: Losses,
}

/// What a [`Change`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Subject {
    /// All threads.
    All,
    /// The processes of one name.
    Process,
    /// The threads of one name in those.
    Thread,
    /// A sampled function.
    Function,
    /// The slices of one name.
    Slice,
    /// The async spans of one name.
    Span,
}

/// Which of a subject's figures changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// The weight of the stacks that end in it.
    #[serde(rename = "self")]
    SelfWeight,
    /// The weight of the stacks that contain it.
    Total,
    /// Its time on a processor.
    Cpu,
    /// How many there are.
    Count,
    /// The mean duration.
    Average,
    /// The median duration.
    P50,
    /// The 95th percentile.
    P95,
    /// The 99th.
    P99,
}

/// What a change amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It takes more.
    Slower,
    /// It takes less.
    Faster,
    /// A count rose.
    More,
    /// A count fell.
    Fewer,
    /// The earlier build does not have it.
    Added,
    /// The later does not.
    Removed,
    /// Chance may account for it.
    Noise,
}

/// A figure that differs by more than the floor.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What kind of thing it is about.
    pub subject: Subject,
    /// That thing's name.
    pub name: String,
    /// A thread's process, or the name of a function's source file.
    pub within: Option<String>,
    /// Which figure it is.
    pub measure: Measure,
    /// What that is in, or none for a count.
    pub unit: Option<Unit>,
    /// Its mean in the earlier build.
    pub base: f64,
    /// Its mean in the later.
    pub new: f64,
    /// The difference as a percentage of `base`, unless that is zero.
    pub percent: Option<f64>,
    /// The largest difference that chance may account for, unless there are too few values to tell.
    pub noise: Option<f64>,
    /// What it amounts to.
    pub verdict: Verdict,
    /// Whether it is a slowdown above [`Rules::fail_above`].
    pub regression: bool,
}
