//! What a run says about one subject, and the figures that follow from that.
//!
//! A trace may have millions of names, so figures are worked out only when they are asked for.

use tracemill_model::Unit;

use super::Measure;
use crate::Percentiles;
use crate::distribution::{Distribution, SKETCH_ERROR};
use crate::figures::Durations;

/// The spread of fewer durations says too little.
pub(super) const FEWEST_VALUES: f64 = 20.0;
const QUANTILES: [(Measure, f64); 3] =
    [(Measure::P50, 0.5), (Measure::P95, 0.95), (Measure::P99, 0.99)];

/// A figure of one run.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub(super) measure: Measure,
    pub(super) unit: Option<Unit>,
    pub(super) value: f64,
    /// Its standard error if events come at random, unless they are too few to tell.
    pub(super) random_error: Option<f64>,
    /// The same if a script fixes how many there are, and only their lengths vary.
    pub(super) scripted_error: Option<f64>,
    /// How many slices or runs it is made of. Samples always come at random, and have none.
    pub(super) events: Option<u64>,
    /// The share of the whole that a change of 1 in it stands for.
    pub(super) reach: f64,
}

/// How a run's stacks are weighed.
#[derive(Clone, Copy)]
pub(super) struct Weighing {
    pub(super) unit: Unit,
    /// What one sample weighs, unless the stacks are of slices.
    pub(super) grain: Option<f64>,
    pub(super) reach: f64,
}

impl Weighing {
    /// `variances` and `events` are those of slices.
    pub(super) fn observe(
        self,
        measure: Measure,
        weight: u64,
        variances: [f64; 2],
        events: u64,
    ) -> Observation {
        let (value, Self { unit, grain, reach }) = (weight as f64, self);
        let variances = grain.map_or(variances, |grain| [value * grain; 2]);
        let [random_error, scripted_error] = variances.map(|variance| Some(variance.sqrt()));
        let events = grain.is_none().then_some(events);
        Observation {
            measure,
            unit: Some(unit),
            value,
            random_error,
            scripted_error,
            events,
            reach,
        }
    }
}

/// A function's share of the stacks.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub(super) own: u64,
    pub(super) total: u64,
    pub(super) samples: u64,
}

/// Of the slices or spans of one name.
pub(super) struct Lengths {
    total: u64,
    squares: f64,
    count: u64,
    quantiles: [f64; 3],
    reach: f64,
    /// Only if they are enough to have a shape: that, and the errors of the quantiles.
    spread: Option<Box<(Percentiles, [Option<f64>; 3])>>,
}

impl Lengths {
    pub(super) fn new(durations: &Durations, reach: f64) -> Self {
        let Durations { ref lengths, total, squares, .. } = *durations;
        let errors = || QUANTILES.map(|(_, share)| quantile_error(lengths, share));
        let has_shape = lengths.count() as f64 >= FEWEST_VALUES;
        Self {
            total,
            squares: squares as f64,
            count: lengths.count(),
            quantiles: QUANTILES.map(|(_, share)| lengths.quantile(share)),
            reach,
            spread: has_shape.then(|| Box::new((lengths.percentiles(), errors()))),
        }
    }

    fn variances(&self) -> [f64; 2] {
        variances(self.total, self.squares, self.count)
    }

    fn observe(&self, with_total: bool, take: &mut impl FnMut(Observation)) {
        let (total, count, reach) = (self.total as f64, self.count as f64, self.reach);
        let (mean, [random, scripted]) = (total / count, self.variances().map(f64::sqrt));
        // Events come in bursts, and one burst moves a count or percentile as far as the sum.
        let burst = |value: f64| value * random / total.max(1.0);
        let (unit, events) = (Some(Unit::Nanos), Some(self.count));
        let time = |measure, value, [random_error, scripted_error]: [Option<f64>; 2], reach| {
            Observation { measure, unit, value, random_error, scripted_error, events, reach }
        };
        if with_total {
            take(time(Measure::Total, total, [random, scripted].map(Some), reach));
        }
        let errors = [burst(count).max(count.sqrt()), 0.0].map(Some);
        take(Observation { unit: None, ..time(Measure::Count, count, errors, reach * mean) });
        let error = self.spread.as_ref().map(|_| scripted / count);
        take(time(Measure::Average, mean, [error; 2], reach * count));
        for (index, (measure, _)) in QUANTILES.into_iter().enumerate() {
            let (value, error) =
                (self.quantiles[index], self.spread.as_ref().and_then(|it| it.1[index]));
            take(time(
                measure,
                value,
                [error.map(|error| error.max(burst(value))), error],
                reach * count,
            ));
        }
    }
}

/// About one subject in one run.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) weights: Option<Weights>,
    pub(super) lengths: Option<Lengths>,
    /// The figures of a thread or a process, which are few.
    pub(super) given: Vec<Observation>,
}

impl Facts {
    pub(super) fn absorb(&mut self, other: Self) {
        self.weights = self.weights.or(other.weights);
        self.lengths = self.lengths.take().or(other.lengths);
        self.given.extend(other.given);
    }

    /// Of its durations, if they are enough to have a shape.
    pub(super) fn shape(&self) -> Option<Percentiles> {
        Some(self.lengths.as_ref()?.spread.as_ref()?.0)
    }

    /// Gives each of its figures to `take`.
    pub(super) fn observe(&self, weighing: Option<Weighing>, mut take: impl FnMut(Observation)) {
        if let Some((Weights { own, total, samples }, weighing)) = self.weights.zip(weighing) {
            // At worst, self time comes in whole durations.
            let lengths = self.lengths.as_ref().filter(|of| of.total > 0);
            let for_each_nanosecond = lengths
                .map_or([0.0; 2], |of| of.variances().map(|variance| variance / of.total as f64));
            for (measure, weight) in [(Measure::SelfWeight, own), (Measure::Total, total)] {
                let variances = for_each_nanosecond.map(|variance| variance * weight as f64);
                take(weighing.observe(measure, weight, variances, samples));
            }
        }
        if let Some(lengths) = &self.lengths {
            lengths.observe(self.weights.is_none(), &mut take);
        }
        self.given.iter().copied().for_each(take);
    }
}

/// Of a sum of lengths, if their number is random and if it is fixed.
pub(super) fn variances(sum: u64, squares: f64, count: u64) -> [f64; 2] {
    [squares, (squares - (sum as f64).powi(2) / count.max(1) as f64).max(0.0)]
}

/// From the values at the ranks that the quantile may have by chance, if it has so many around it.
fn quantile_error(values: &Distribution, share: f64) -> Option<f64> {
    const DEVIATIONS: f64 = 3.0;
    let count = values.count() as f64;
    let range = DEVIATIONS * (share * (1.0 - share) / count).sqrt();
    (share + range < 1.0).then(|| {
        let [low, middle, high] = [-range, 0.0, range].map(|step| values.quantile(share + step));
        let blur = if values.is_exact() { 0.0 } else { middle * SKETCH_ERROR };
        ((high - middle).max(middle - low) + blur) / DEVIATIONS
    })
}
