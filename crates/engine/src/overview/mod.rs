//! An overview of a whole trace, in a given size.
//!
//! A [`Survey`] counts the records. [`Overview::gather`] then nests the trace once, ranks what it
//! finds, and sets aside somewhat more than can fit. [`Overview::fit`] plays those candidates to
//! a writer a few times, to find how many do.

mod account;
mod anchors;
mod appetite;
mod coarsening;
mod cue;
mod gathering;
mod level;
mod peaks;
mod playing;
mod pool;
mod quotas;
mod rank;
mod row_tape;
mod scheduling;
mod script;
mod search;
mod shares;
mod shortlist;
mod sift;
mod stretch;
mod survey;
mod trees;
mod window;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tracemill_model::{Nanos, Thread};

pub use appetite::{Appetite, Stacks};
pub use search::{Fit, Measure};
pub use survey::Survey;

use crate::spill::Spill;
use crate::stacks::{FrameId, Series, Symbols};
use crate::{Context, Names, Player, Result, Sampling};
use coarsening::Schedule;
use playing::Performance;
use pool::Pool;
use rank::Rank;
use row_tape::RowTape;
use shares::{Kind, PerKind};
use trees::Forest;

/// A window in full detail is to have this part of the overview's records, since its own cost more.
const WINDOW_SHARE: f64 = 0.25;

/// The candidates for an overview.
pub struct Overview<'a> {
    spill: &'a Spill,
    appetite: Appetite,
    survey: Survey,
    /// How many of each kind the trace has.
    totals: PerKind<u64>,
    pools: PerKind<Pool>,
    /// The slices of flows that reach this rank are known.
    anchored: Rank,
    script: RowTape<'a>,
    schedule: Schedule<'a>,
    samples: Forest<'a>,
    slices: Forest<'a>,
    symbols: Arc<Symbols>,
    left_out: FrameId,
    names: Names,
    series: Vec<Series>,
    span: Range<Nanos>,
    sampling: Sampling,
    priorities: BTreeMap<Thread, i64>,
    metadata: BTreeMap<String, String>,
}

impl Overview<'_> {
    /// Lends `write` as much as fits, and reports what is left out. Returns a busy window of the
    /// trace that should fit in full detail.
    pub fn write(
        &self,
        context: &Context,
        fit: &Fit<'_>,
        write: impl FnOnce(&mut dyn Player) -> Result<()>,
    ) -> Result<Option<Range<Nanos>>> {
        let mut played = Performance::new(self, &fit.level);
        write(&mut played)?;
        let mut kept = played.kept;
        self.account(context, &kept);
        (kept[Kind::SampledStacks], kept[Kind::SliceStacks]) = (0, 0);
        let window = self.survey.busy_window(kept.0.iter().sum::<u64>() as f64 * WINDOW_SHARE);
        Ok(window.filter(|_| !self.sampling.untimed))
    }
}
