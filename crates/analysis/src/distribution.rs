//! Percentiles of any number of values, in bounded memory.

use serde::Serialize;
use sketches_ddsketch::{Config, DDSketch};
use smallvec::SmallVec;

/// Up to this many values are kept as they are. A sketch takes about as much room.
const MOST_EXACT: usize = 2048;
/// The most by which a value from a sketch is off, as a share of itself.
pub(crate) const SKETCH_ERROR: f64 = 0.005;
/// Enough for all doubles, so that a sketch never joins its lowest bins.
const MOST_BINS: u32 = 150_000;

/// They are interpolated between the two nearest values, at rank (n − 1) · p / 100.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is its name")]
pub struct Percentiles {
    pub p5: f64,
    pub p25: f64,
    pub p50: f64,
    pub p75: f64,
    pub p90: f64,
    pub p95: f64,
    pub p99: f64,
}

impl Percentiles {
    pub(crate) fn by(quantile: impl Fn(f64) -> f64) -> Self {
        let [p5, p25, p50, p75, p90, p95, p99] =
            [0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99].map(quantile);
        Self { p5, p25, p50, p75, p90, p95, p99 }
    }

    /// Each with its name.
    pub(crate) fn named(self) -> [(&'static str, f64); 7] {
        let Self { p5, p25, p50, p75, p90, p95, p99 } = self;
        [
            ("P5", p5),
            ("P25", p25),
            ("P50", p50),
            ("P75", p75),
            ("P90", p90),
            ("P95", p95),
            ("P99", p99),
        ]
    }
}

/// What it answers does not depend on the order in which values and other distributions were added.
#[derive(Default)]
pub(crate) struct Distribution {
    /// Most names of a trace with millions have one slice.
    exact: SmallVec<f64, 2>,
    sketch: Option<Box<DDSketch>>,
    has_fractions: bool,
}

impl Distribution {
    #[inline]
    pub(crate) fn add(&mut self, value: f64) {
        self.has_fractions |= value as i64 as f64 != value;
        if self.sketch.is_none() && self.exact.len() < MOST_EXACT {
            self.exact.push(value);
        } else {
            self.sketch().add(value);
        }
    }

    #[inline]
    fn sketch(&mut self) -> &mut DDSketch {
        self.sketch.get_or_insert_with(|| {
            let mut sketch = DDSketch::new(Config::new(SKETCH_ERROR, MOST_BINS, f64::MIN_POSITIVE));
            std::mem::take(&mut self.exact).into_iter().for_each(|value| sketch.add(value));
            Box::new(sketch)
        })
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.has_fractions |= other.has_fractions;
        if let Some(sketch) = other.sketch {
            self.sketch().merge(&sketch).expect("all sketches have one configuration");
        }
        other.exact.into_iter().for_each(|value| self.add(value));
    }

    /// It must come between adding and asking.
    pub(crate) fn seal(&mut self) {
        self.exact.sort_unstable_by(f64::total_cmp);
    }

    pub(crate) fn count(&self) -> u64 {
        self.sketch.as_ref().map_or(self.exact.len(), |sketch| sketch.count()) as u64
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.sketch.is_none()
    }

    fn at_rank(&self, rank: u64) -> f64 {
        let Some(sketch) = &self.sketch else {
            return self.exact.get(rank as usize).copied().unwrap_or(0.0);
        };
        let at = |share: f64| sketch.quantile(share).ok().flatten().unwrap_or(0.0);
        // The sketch rounds the rank down, and is exact at its ends.
        let share = if rank == 0 { 0.0 } else { (rank as f64 + 0.5) / (self.count() - 1) as f64 };
        let value = at(share.min(1.0)).clamp(at(0.0), at(1.0));
        let has_one_candidate = !self.has_fractions && value.abs() * SKETCH_ERROR < 0.49;
        if has_one_candidate { value.round() } else { value }
    }

    /// The value that `share` of them are under: the least at 0, the greatest at 1, and zero of none.
    pub(crate) fn quantile(&self, share: f64) -> f64 {
        let rank = self.count().saturating_sub(1) as f64 * share;
        let [below, above] = [rank.floor(), rank.ceil()].map(|rank| self.at_rank(rank as u64));
        (below * (1.0 - rank.fract()) + above * rank.fract()).clamp(below, above)
    }

    pub(crate) fn percentiles(&self) -> Percentiles {
        Percentiles::by(|share| self.quantile(share))
    }
}
