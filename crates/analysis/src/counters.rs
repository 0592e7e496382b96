//! What each series of a counter did.

use std::cmp::Reverse;

use serde::Serialize;
use tracemill_engine::stacks::{Point, Series};
use tracemill_engine::{Context, Names};
use tracemill_model::{Losses, Nanos, Pid};

use crate::distribution::Distribution;
use crate::{Figures, Percentiles};

/// The time that Fuchsia's metrics give the first value of a series, in nanoseconds.
const FIRST_GAP: f64 = 1e9;

/// The counters of a trace.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// How many series there are, listed or not.
    pub series_count: usize,
    /// Those with the most values first.
    pub counters: Vec<Counter>,
    /// What was lost or repaired in reading.
    pub losses: Losses,
    /// Remarks on the result.
    pub advice: Vec<String>,
}

/// One series: an argument of a counter.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counter {
    /// The process that reports it.
    pub pid: Pid,
    /// That process's name.
    pub process: Option<String>,
    /// The counter's category.
    pub category: String,
    /// The counter's name.
    pub name: String,
    /// The counter's id.
    pub id: u64,
    /// The argument's name.
    pub argument: String,
    /// How many values it has.
    pub count: u64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// Their mean.
    pub average: f64,
    /// Their mean, each weighted by the time until the next.
    pub time_average: f64,
    /// Each weighted by the time since the one before, for values that sum up that time.
    #[serde(skip)]
    pub(crate) trailing_average: f64,
    /// Of the values, unweighted.
    #[serde(flatten)]
    pub percentiles: Percentiles,
    /// Whether those are exact, and not from a sketch.
    pub exact: bool,
    /// The earliest value.
    pub first: f64,
    /// The latest.
    pub last: f64,
    /// The latest less the earliest.
    pub change: f64,
}

/// A series while it is read.
#[derive(Default)]
pub(crate) struct Values {
    all: Distribution,
    /// The same less the first value. A sketch of these tells apart values that are large and close.
    changes: Distribution,
    sum: f64,
    /// The earliest and the latest.
    ends: Option<[(Nanos, f64); 2]>,
    /// The sums of each value times the gap after it, and before it.
    held: f64,
    trailing: f64,
}

impl Values {
    /// Takes the next in time.
    pub(crate) fn add(&mut self, Point { time, value, .. }: Point) {
        self.all.add(value);
        self.sum += value;
        let [(_, first), latest] = self.ends.get_or_insert([(time, value); 2]);
        self.changes.add((value - *first).clamp(f64::MIN, f64::MAX));
        let gap = time.0.abs_diff(latest.0.0) as f64;
        (self.held, self.trailing) = (self.held + latest.1 * gap, self.trailing + value * gap);
        *latest = (time, value);
    }

    pub(crate) fn finish(mut self, series: &Series, names: &Names) -> Counter {
        self.all.seal();
        self.changes.seal();
        let [(start, first), (end, last)] = self.ends.unwrap_or_default();
        let (count, length) = (self.all.count(), end.0.abs_diff(start.0) as f64);
        let (min, max) = (self.all.quantile(0.0), self.all.quantile(1.0));
        // Rounding must not move the mean of equal values.
        let mean = |sum: f64, weight: f64| {
            if sum.is_finite() { (sum / weight).clamp(min, max) } else { f64::NAN }
        };
        let average = mean(self.sum, count as f64);
        Counter {
            pid: series.pid,
            process: names.process(series.pid).map(Into::into),
            category: series.category.to_string(),
            name: series.name.to_string(),
            id: series.id,
            argument: series.key.to_string(),
            count,
            min,
            max,
            average,
            time_average: if length > 0.0 { mean(self.held, length) } else { average },
            trailing_average: mean(self.trailing + first * FIRST_GAP, length + FIRST_GAP),
            percentiles: Percentiles::by(|share| {
                let (value, change) = (self.all.quantile(share), self.changes.quantile(share));
                let is_finer = !self.all.is_exact() && change.abs() < value.abs() / 2.0;
                if is_finer { (first + change).clamp(min, max) } else { value }
            }),
            exact: self.all.is_exact(),
            first,
            last,
            change: last - first,
        }
    }
}

impl Figures {
    /// Lists up to `limit` series.
    pub fn into_counters(self, context: &Context, limit: usize) -> Counters {
        let (series_count, mut counters) = (self.counters.len(), self.counters);
        if series_count == 0 {
            context.advise("the trace has no counters");
        }
        counters.sort_by_key(|counter| Reverse(counter.count));
        counters.truncate(limit);
        Counters { series_count, counters, losses: context.losses(), advice: context.advice() }
    }
}
