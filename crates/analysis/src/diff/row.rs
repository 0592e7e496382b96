//! One figure in all runs of both sides, and how far it may move by chance.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::facts::{FEWEST_VALUES, Observation};
use super::summary::Key;
use super::{Measure, Subject, Summary};

/// The chance of a false change that each test allows.
pub(super) const DOUBT: f64 = 0.01;
/// Counts that differ by less than this many times their root are hardly random.
const STEADY_DEVIATIONS: f64 = 0.5;
/// How many times the misfit of two shapes an error may be, since a few percentiles only hint at it.
const MISFIT_MARGIN: f64 = 4.0;

impl Measure {
    /// A sum is zero in a run that lacks it. Any other figure has no value there.
    fn is_sum(self) -> bool {
        matches!(self, Self::SelfWeight | Self::Total | Self::Cpu | Self::Count)
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// A figure on one side.
pub(super) struct Estimate {
    /// The mean of each boot.
    means: Vec<f64>,
    /// The variances that chance within the runs gives the mean of those: at random, and under a script.
    variances: [Option<f64>; 2],
    /// None if no run has it.
    pub(super) reach: Option<f64>,
}

impl Estimate {
    fn new(boots: &[Vec<Option<Observation>>], is_sum: bool) -> Self {
        let (mut means, mut variances) = (Vec::new(), [Some(0.0); 2]);
        for boot in boots {
            let seen = || boot.iter().flatten();
            let runs = if is_sum { boot.len() } else { seen().count() } as f64;
            means.extend((runs > 0.0).then(|| seen().map(|run| run.value).sum::<f64>() / runs));
            for run in seen() {
                let errors = [run.random_error, run.scripted_error];
                variances =
                    [0, 1].map(|model| Some(variances[model]? + (errors[model]? / runs).powi(2)));
            }
        }
        let reaches = Vec::from_iter(boots.iter().flatten().flatten().map(|run| run.reach));
        let variances = variances.map(|sum| Some(sum? / (means.len() as f64).powi(2)));
        Self { means, variances, reach: (!reaches.is_empty()).then(|| mean(&reaches)) }
    }

    fn boots(&self) -> f64 {
        self.means.len() as f64
    }

    /// The sum of the squares of the boots' distances from their mean.
    fn scatter(&self) -> f64 {
        let middle = mean(&self.means);
        self.means.iter().map(|value| (value - middle).powi(2)).sum()
    }

    /// Half of Student's interval for the mean, or for one more value.
    fn margin(&self, for_one_more: bool) -> Option<f64> {
        let variance =
            self.scatter() / (self.boots() - 1.0) * (f64::from(for_one_more) + 1.0 / self.boots());
        Some(student(self.boots() - 1.0, DOUBT)? * variance.sqrt())
    }
}

/// What Student's t passes, on either side, with the chance `doubt`.
fn student(freedom: f64, doubt: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(1.0 - doubt / 2.0))
}

pub(super) struct Row<'a> {
    pub(super) key: &'a Key,
    /// Any of its observations.
    pub(super) like: Observation,
    pub(super) sides: [Estimate; 2],
    /// How many of its events the run with the fewest has.
    fewest: u64,
    /// Whether all runs have about as many of its events.
    pub(super) is_steady: bool,
    /// How far the shapes of its durations are from being in proportion, if each side is one run.
    misfit: Option<f64>,
}

impl<'a> Row<'a> {
    /// None if a side has no value for it, or another row says the same.
    pub(super) fn new(
        key: &'a Key,
        like: Observation,
        sides: [&[Vec<Summary>]; 2],
    ) -> Option<Self> {
        let find = |run: &Summary| run.observation(key, like.measure);
        let seen = sides.map(|boots| {
            Vec::from_iter(boots.iter().map(|boot| Vec::from_iter(boot.iter().map(find))))
        });
        let counts = || {
            seen.iter().flatten().flatten().map(|run| run.and_then(|run| run.events).unwrap_or(0))
        };
        let (fewest, most) = (counts().min()?, counts().max()?);
        let is_steady = (most - fewest) as f64 <= STEADY_DEVIATIONS * (fewest as f64).sqrt();
        let misfit = misfit(key, sides);
        let sides = seen.map(|boots| Estimate::new(&boots, like.measure.is_sum()));
        // With equal counts the average says what the total does.
        let is_repeat = like.measure == Measure::Average && fewest == most;
        (!is_repeat && sides.iter().all(|side| !side.means.is_empty())).then_some(Self {
            key,
            like,
            sides,
            fewest,
            is_steady,
            misfit,
        })
    }

    pub(super) fn values(&self) -> [f64; 2] {
        self.sides.each_ref().map(|side| mean(&side.means))
    }

    pub(super) fn difference(&self) -> f64 {
        let [base, new] = self.values();
        new - base
    }

    /// The share of the whole that `amount` stands for, in percent.
    pub(super) fn share(&self, amount: f64) -> f64 {
        100.0 * amount * self.sides[0].reach.or(self.sides[1].reach).unwrap_or(0.0)
    }

    /// Whether it is the time that some threads spent in slices of any name.
    pub(super) fn is_of_all_names(&self) -> bool {
        matches!(self.key.0, Subject::All | Subject::Process | Subject::Thread)
            && self.like.measure == Measure::Total
            && self.like.events.is_some()
    }

    /// The standard error that chance within the runs gives the difference.
    pub(super) fn error(&self, has_script: bool) -> Option<f64> {
        let [before, after] = &self.sides;
        // A script's names may change with the build, and a count's own change is what its row is about.
        let follows = self.is_steady
            || self.like.measure == Measure::Count
            || before.reach.and(after.reach).is_none();
        let model = usize::from(has_script && follows);
        let error = (before.variances[model]? + after.variances[model]?).sqrt();
        // The slices of a script may differ widely from each other, and yet be the same in each run.
        let misfit = self.misfit.filter(|_| model == 1 && self.like.measure.is_sum());
        Some(misfit.map_or(error, |misfit| error.min(MISFIT_MARGIN * misfit * self.values()[0])))
    }

    /// The difference at which the intervals of the two sides part, as in Fuchsia's perfcompare.
    pub(super) fn margins(&self) -> f64 {
        let has_single = self.sides.iter().any(|side| side.means.len() == 1);
        self.sides.iter().flat_map(|side| side.margin(has_single)).sum()
    }

    /// The difference that a t test of the boots passes with the chance `doubt`, if there are repeats.
    pub(super) fn spread(&self, doubt: f64) -> Option<f64> {
        let [before, after] = &self.sides;
        // What a few durations come to is far from normal, and their sum has a row of its own.
        if !self.like.measure.is_sum() && (self.fewest as f64) < FEWEST_VALUES {
            return None;
        }
        let freedom = before.boots() + after.boots() - 2.0;
        let variance = (before.scatter() + after.scatter()) / freedom
            * (1.0 / before.boots() + 1.0 / after.boots());
        Some(student(freedom, doubt)? * variance.sqrt())
    }
}

/// The deviation of the ratios between two runs' percentiles. Slices that are all slower by one factor have none.
fn misfit(key: &Key, sides: [&[Vec<Summary>]; 2]) -> Option<f64> {
    let shape = |boots: &[Vec<Summary>]| match boots {
        [runs] if runs.len() == 1 => Some(runs[0].facts(key)?.shape()?.named()),
        _ => None,
    };
    let pairs = shape(sides[0])?.into_iter().zip(shape(sides[1])?);
    let ratios =
        Vec::from_iter(pairs.map(|((_, base), (_, new))| ((new + 1.0) / (base + 1.0)).ln()));
    let middle = mean(&ratios);
    Some(mean(&Vec::from_iter(ratios.iter().map(|ratio| (ratio - middle).powi(2)))).sqrt())
}
