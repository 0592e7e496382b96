//! Tells changes from noise.
//!
//! A difference must pass three tests: the floor, the chance in each run's own events, and with
//! repeats the spread between runs.

use std::collections::{BTreeMap, BTreeSet};

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use tracemill_engine::stacks::StackSource;
use tracemill_engine::{Error, Result};
use tracemill_model::Unit;

use super::summary::{Key, Observation};
use super::{Change, Diff, Measure, Outcome, Rules, Summary, Verdict, flame};

/// The chance of a false change: for each interval over runs, and for all rows within runs.
const DOUBT: f64 = 0.01;
/// Sides whose lengths differ by a larger factor are worth a remark.
const UNLIKE_LENGTHS: f64 = 1.25;

const NOTABLE_WIDENING: f64 = 3.0;

/// A figure on one side.
#[derive(Default)]
struct Estimate {
    /// The mean of each boot.
    means: Vec<f64>,
    /// The variance that chance within the runs gives the mean of those.
    variance: Option<f64>,
    /// The same from [`Observation::least_error`].
    least_variance: f64,
    reach: Option<f64>,
}

impl Estimate {
    /// A sum is zero in a run that lacks it. Any other figure has no value there.
    fn new(boots: &[Vec<Option<Observation>>], is_sum: bool) -> Self {
        let (mut means, mut variance, mut least) = (Vec::new(), Some(0.0), 0.0);
        for boot in boots {
            let seen = || boot.iter().flatten();
            let runs = if is_sum { boot.len() } else { seen().count() } as f64;
            if runs > 0.0 {
                least += seen().map(|run| (run.least_error / runs).powi(2)).sum::<f64>();
                means.push(seen().map(|run| run.value).sum::<f64>() / runs);
                variance =
                    seen().fold(variance, |sum, run| Some(sum? + (run.error? / runs).powi(2)));
            }
        }
        let reaches = Vec::from_iter(boots.iter().flatten().flatten().map(|run| run.reach));
        let scale = (means.len() as f64).powi(2);
        Self {
            means,
            variance: variance.map(|sum| sum / scale),
            least_variance: least / scale,
            reach: (!reaches.is_empty()).then(|| mean(&reaches)),
        }
    }

    /// Half of Student's interval for the mean, or for one more value.
    fn margin(&self, for_one_more: bool) -> f64 {
        let (count, middle) = (self.means.len() as f64, mean(&self.means));
        let Ok(student) = StudentsT::new(0.0, 1.0, count - 1.0) else { return 0.0 };
        let variance =
            self.means.iter().map(|value| (value - middle).powi(2)).sum::<f64>() / (count - 1.0);
        student.inverse_cdf(1.0 - DOUBT / 2.0)
            * (variance * (f64::from(for_one_more) + 1.0 / count)).sqrt()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// A figure on both sides.
struct Row<'a> {
    key: &'a Key,
    /// Any of its observations.
    like: Observation,
    sides: [Estimate; 2],
    /// Whether all runs have as many of its events.
    has_equal_events: bool,
}

impl<'a> Row<'a> {
    fn new(key: &'a Key, like: Observation, sides: [&[Vec<Summary>]; 2]) -> Option<Self> {
        let find = |run: &Summary| {
            run.rows.get(key)?.iter().find(|of| of.measure == like.measure).copied()
        };
        let seen = sides.map(|boots| {
            Vec::from_iter(boots.iter().map(|boot| Vec::from_iter(boot.iter().map(find))))
        });
        let mut all = seen.iter().flatten().flatten();
        let has_equal_events = all.all(|run| run.is_some_and(|run| run.events == like.events));
        let sides = seen.map(|boots| Estimate::new(&boots, like.measure.is_sum()));
        // With equal counts the average says what the total does.
        let is_repeat = like.measure == Measure::Average && has_equal_events;
        (!is_repeat && sides.iter().all(|side| !side.means.is_empty())).then_some(Self {
            key,
            like,
            sides,
            has_equal_events,
        })
    }

    fn values(&self) -> [f64; 2] {
        self.sides.each_ref().map(|side| mean(&side.means))
    }

    /// The share of the whole that `amount` stands for, in percent.
    fn share(&self, amount: f64) -> f64 {
        100.0 * amount * self.sides[0].reach.or(self.sides[1].reach).unwrap_or(0.0)
    }

    fn has_repeats(&self) -> bool {
        self.sides.iter().all(|side| side.means.len() > 1)
    }

    /// The standard error that chance within the runs gives the difference.
    fn error(&self, is_same_work: bool) -> Option<f64> {
        let (Observation { measure, events, .. }, [before, after]) = (self.like, &self.sides);
        if is_same_work && events.is_some() && (measure.is_sum() || self.has_repeats()) {
            return Some(0.0);
        }
        let least = if is_same_work { 0.0 } else { before.least_variance + after.least_variance };
        Some((before.variance? + after.variance?).max(least).sqrt())
    }

    /// `within_runs` is the largest difference that chance within the runs may account for.
    fn change(&self, within_runs: Option<f64>, rules: Rules) -> Change {
        let ([base, new], [before, after]) = (self.values(), &self.sides);
        let Observation { measure, unit, .. } = self.like;
        let between_runs = before.margin(!self.has_repeats()) + after.margin(!self.has_repeats());
        let noise = within_runs.map(|noise| noise.max(between_runs));
        let verdict = match (measure, new > base) {
            _ if noise.is_none_or(|noise| (new - base).abs() <= noise) => Verdict::Noise,
            _ if before.reach.is_none() => Verdict::Added,
            _ if after.reach.is_none() => Verdict::Removed,
            (Measure::Count, true) => Verdict::More,
            (Measure::Count, false) => Verdict::Fewer,
            (_, true) => Verdict::Slower,
            (_, false) => Verdict::Faster,
        };
        let percent = (base > 0.0).then(|| 100.0 * (new - base) / base);
        let is_above = rules.fail_above.zip(percent).is_some_and(|(most, percent)| percent > most);
        let (subject, name, within) = self.key.clone();
        let regression = verdict == Verdict::Slower && is_above;
        Change {
            subject,
            name,
            within,
            measure,
            unit,
            base,
            new,
            percent,
            noise,
            verdict,
            regression,
        }
    }
}

impl Measure {
    fn is_sum(self) -> bool {
        matches!(self, Self::SelfWeight | Self::Total | Self::Cpu | Self::Count)
    }
}

/// Whether at least half of these rows have as many events in every run. The runs then follow a
/// script, and chance has no part in what their events add up to.
fn is_same_work<'r>(rows: impl Iterator<Item = &'r Row<'r>>) -> bool {
    let (equal, all) =
        rows.fold((0, 0), |(equal, all), row| (equal + usize::from(row.has_equal_events), all + 1));
    all > 0 && 2 * equal >= all
}

/// How much wider the noise is than standard errors say, by differences in units of those.
///
/// They assume independent events, but a program stays in one place for a while. That spreads the
/// differences out on both sides, which a regression does not.
fn widening(mut scores: Vec<f64>) -> f64 {
    // With fewer, the callers of one faster and one slower function could fill both tails.
    const FEWEST_SCORES: usize = 400;
    const SHORTEST_TAIL: usize = 20;
    if scores.len() < FEWEST_SCORES {
        return 1.0;
    }
    scores.sort_unstable_by(f64::total_cmp);
    let tail = (scores.len() / 50).max(SHORTEST_TAIL);
    let expected = Normal::standard().inverse_cdf(1.0 - tail as f64 / scores.len() as f64);
    let excess = (scores[scores.len() - tail].min(-scores[tail - 1]) / expected).max(1.0);
    // Beyond that point such tails are longer still than a normal one. This fits generated workloads.
    excess.powi(3).min(3.0 * excess)
}

/// Compares two sides. Each is a list of boots, and a boot a list of runs. None may be empty.
pub fn compare(base: &[Vec<Summary>], new: &[Vec<Summary>], rules: Rules) -> Result<Diff> {
    let runs = Vec::from_iter(base.iter().chain(new).flatten());
    let lost_events = runs.iter().any(|summary| summary.run.losses.lost_events().is_some());
    let (unit, source) = common_stacks(&runs, lost_events)?;
    let mut advice = Vec::new();
    let unscheduled = runs.iter().find(|summary| !summary.has_scheduling);
    if let Some(summary) = unscheduled.filter(|_| runs.iter().any(|other| other.has_scheduling)) {
        advice.push(format!(
            "{} has no context switches, so CPU time is not compared",
            summary.run.input
        ));
    }

    let mut figures = BTreeMap::new();
    for (key, row) in runs.iter().flat_map(|summary| &summary.rows) {
        let compared = row.iter().filter(|of| of.measure != Measure::Cpu || unscheduled.is_none());
        figures.extend(compared.map(|&observation| ((key, observation.measure), observation)));
    }
    if figures.is_empty() && !lost_events {
        let reason = "there are no samples, whole slices or context switches to compare; `tracemill info` shows what it has";
        return Err(Error::Unusable { name: runs[0].run.input.clone(), reason: reason.into() });
    }
    let rows = figures.into_iter().filter_map(|((key, _), like)| Row::new(key, like, [base, new]));
    let rows = Vec::from_iter(
        rows.filter(|row| row.values().iter().any(|&of| row.share(of) >= rules.noise_floor)),
    );

    let deviations = Normal::standard().inverse_cdf(1.0 - DOUBT / 2.0 / rows.len().max(1) as f64);
    let of = |measure| rows.iter().filter(move |row| row.like.measure == measure);
    let same_slices = is_same_work(of(Measure::Count));
    let same_runs = is_same_work(of(Measure::Cpu));
    let error = |row: &Row<'_>| {
        row.error(if row.like.measure == Measure::Cpu { same_runs } else { same_slices })
    };
    let scores = rows.iter().filter(|row| {
        matches!(row.like.measure, Measure::SelfWeight | Measure::Total | Measure::Average)
    });
    let scores = scores.filter_map(|row| {
        Some((row.values()[1] - row.values()[0]) / error(row).filter(|&error| error > 0.0)?)
    });
    let widening = widening(scores.collect());
    if widening > NOTABLE_WIDENING {
        advice.push(format!("the runs differ in both directions by more than their events account for, so the noise is taken {widening:.1} times as wide; folders of repeated runs tell more"));
    }
    let mut ranked = Vec::from_iter(rows.iter().filter_map(|row| {
        let [base, new] = row.values();
        let share = row.share((new - base).abs());
        let within_runs = error(row).map(|error| deviations * widening * error);
        (new != base && share >= rules.noise_floor).then(|| (share, row.change(within_runs, rules)))
    }));
    let class = |change: &Change| (!change.regression, change.verdict == Verdict::Noise);
    ranked.sort_by(|a, b| class(&a.1).cmp(&class(&b.1)).then(b.0.total_cmp(&a.0)));

    let count = |is_counted: fn(&Change) -> bool| {
        ranked.iter().filter(|(_, change)| is_counted(change)).count()
    };
    let regressions = count(|change| change.regression);
    let [base_runs, new_runs] = [base, new]
        .map(|boots| Vec::from_iter(boots.iter().flatten().map(|summary| summary.run.clone())));
    let lengths = [&base_runs, &new_runs].map(|runs| {
        mean(&Vec::from_iter(runs.iter().filter_map(|run| Some(run.duration_ns? as f64))))
    });
    if (lengths[0] / lengths[1]).max(lengths[1] / lengths[0]) > UNLIKE_LENGTHS {
        advice.push("the sides differ in length, and sums are not scaled for that; --start and --end choose equal stretches".into());
    }
    Ok(Diff {
        unit,
        source,
        fail_above: rules.fail_above,
        noise_floor: rules.noise_floor,
        outcome: match regressions {
            _ if lost_events => Outcome::EventsLost,
            0 => Outcome::Passed,
            _ => Outcome::Regressed,
        },
        base: base_runs,
        new: new_runs,
        regressions,
        slower: count(|change| change.verdict == Verdict::Slower),
        faster: count(|change| change.verdict == Verdict::Faster),
        change_count: ranked.len(),
        changes: ranked.into_iter().take(rules.limit).map(|(_, change)| change).collect(),
        advice,
        flame: flame::join([base, new]),
    })
}

/// What the stacks of all runs measure. A run that lost events may have lost all of them.
fn common_stacks(runs: &[&Summary], lost_events: bool) -> Result<(Unit, StackSource)> {
    let describe = |summary: &Summary| match (summary.stacks, &summary.event) {
        (None, _) => "no samples or whole slices".into(),
        (Some((_, StackSource::Slices)), _) => "slices in ns".into(),
        (Some(_), Some(event)) => format!("samples of the event {event:?}"),
        (Some((unit, _)), None) => format!("samples weighed in {}", unit.name()),
    };
    let compared =
        Vec::from_iter(runs.iter().filter(|summary| summary.stacks.is_some() || !lost_events));
    let events = BTreeSet::from_iter(runs.iter().filter_map(|summary| summary.event.as_ref()));
    let differs =
        |a: &Summary, b: &Summary| a.stacks != b.stacks || events.len() > 1 && a.event != b.event;
    match compared.windows(2).find(|pair| differs(pair[0], pair[1])) {
        Some([first, second]) => Err(Error::Unusable {
            name: second.run.input.clone(),
            reason: format!(
                "it has {}, and {} has {}; different units cannot be compared, so record both alike, or choose with --stacks or --event",
                describe(second),
                first.run.input,
                describe(first)
            ),
        }),
        _ => Ok(runs
            .iter()
            .find_map(|summary| summary.stacks)
            .unwrap_or((Unit::Nanos, StackSource::Slices))),
    }
}
