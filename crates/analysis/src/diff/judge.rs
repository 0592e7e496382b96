//! Compares two sides, and says what each difference amounts to.

use std::collections::BTreeSet;
use std::path::Path;

use tracemill_engine::stacks::StackSource;
use tracemill_engine::{Error, Result};
use tracemill_model::Unit;

use super::facts::Observation;
use super::noise::Noise;
use super::row::{Row, mean};
use super::summary::Key;
use super::{Change, Diff, Measure, Outcome, Rules, Summary, Verdict, flame};

/// Sides whose lengths differ by a larger factor are worth a remark, and so is a larger widening.
const UNLIKE_LENGTHS: f64 = 1.25;
const NOTABLE_WIDENING: f64 = 3.0;

/// How many changes within the noise are listed, unless all are asked for.
const MOST_NOISE: usize = 5;

impl Rules {
    fn is_above_limit(self, change: &Change) -> bool {
        change.measure != Measure::Count
            && self.fail_above.zip(change.percent).is_some_and(|(most, percent)| percent > most)
    }
}

fn change(row: &Row<'_>, noise: Option<f64>, rules: Rules) -> Change {
    let ([base, new], [before, after], Observation { measure, unit, .. }) =
        (row.values(), &row.sides, row.like);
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
    let (subject, name, within) = row.key.clone();
    let change = Change {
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
        regression: false,
    };
    Change { regression: verdict == Verdict::Slower && rules.is_above_limit(&change), ..change }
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
            Path::new(&summary.run.input).file_name().unwrap_or_default().display()
        ));
    }

    let is_compared = |measure| measure != Measure::Cpu || unscheduled.is_none();
    let (figures, has_any) = notable_figures(&runs, is_compared, rules.noise_floor);
    if !has_any && !lost_events {
        let reason = "there are no samples, whole slices or context switches to compare; check any selection against `tracemill info`";
        return Err(Error::Unusable { name: runs[0].run.input.clone(), reason: reason.into() });
    }
    let rows = figures.into_iter().filter_map(|(key, like)| Row::new(key, like, [base, new]));
    let rows = Vec::from_iter(
        rows.filter(|row| row.values().iter().any(|&of| row.share(of) >= rules.noise_floor)),
    );

    let noise = Noise::new(&rows);
    if noise.widening > NOTABLE_WIDENING && base.len() + new.len() == 2 {
        advice.push(format!("the runs differ in both directions by more than their events account for, so the noise is taken {:.1} times as wide; folders of repeated runs tell more", noise.widening));
    }
    let shares = rows.iter().map(|row| (row.share(row.difference().abs()), row));
    let large = shares.filter(|&(share, _)| share > 0.0 && share >= rules.noise_floor);
    let mut ranked = Vec::from_iter(large.map(|(share, row)| {
        let change = change(row, noise.of(row), rules);
        let nearness = change.noise.map_or(0.0, |noise| row.difference().abs() / noise);
        (if change.verdict == Verdict::Noise { nearness } else { share }, change)
    }));
    let class = |change: &Change| (!change.regression, change.verdict == Verdict::Noise);
    ranked.sort_by(|a, b| class(&a.1).cmp(&class(&b.1)).then(b.0.total_cmp(&a.0)));

    let count = |is_counted: &dyn Fn(&Change) -> bool| {
        ranked.iter().filter(|(_, change)| is_counted(change)).count()
    };
    let counted = count(&|change| change.verdict != Verdict::Noise);
    let limit =
        if rules.limit == usize::MAX { rules.limit } else { rules.limit.min(counted + MOST_NOISE) };
    let regressions = count(&|change| change.regression);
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
        slower: count(&|change| change.verdict == Verdict::Slower),
        faster: count(&|change| change.verdict == Verdict::Faster),
        in_doubt: count(&|change| change.verdict == Verdict::Noise && rules.is_above_limit(change)),
        change_count: ranked.len(),
        changes: ranked.into_iter().take(limit).map(|(_, change)| change).collect(),
        advice,
        flame: flame::join([base, new]),
    })
}

/// The figures that may reach `floor`, in order, and whether there are any figures at all.
fn notable_figures<'a>(
    runs: &[&'a Summary],
    is_compared: impl Fn(Measure) -> bool,
    floor: f64,
) -> (Vec<(&'a Key, Observation)>, bool) {
    let mut all =
        Vec::from_iter(runs.iter().flat_map(|run| run.rows.iter().map(move |row| (row, run))));
    all.sort_by_key(|&((key, _), _)| key);
    let (mut figures, mut has_any) = (Vec::new(), false);
    for of_key in all.chunk_by(|a, b| a.0.0 == b.0.0) {
        // By measure. A share is made of means, which are at most the greatest value and reach.
        let mut greatest = [None::<Observation>; Measure::P99 as usize + 1];
        for &((_, facts), run) in of_key {
            facts.observe(run.weighing, |of| {
                let so_far = greatest[of.measure as usize].unwrap_or(of);
                let (value, reach) = (so_far.value.max(of.value), so_far.reach.max(of.reach));
                greatest[of.measure as usize] = Some(Observation { value, reach, ..of });
            });
        }
        for like in greatest.into_iter().flatten().filter(|of| is_compared(of.measure)) {
            has_any = true;
            // Half, so that rounding cannot matter.
            if 100.0 * like.value * like.reach >= floor / 2.0 {
                figures.push((&of_key[0].0.0, like));
            }
        }
    }
    (figures, has_any)
}

/// What the stacks of all runs measure. A run that lost events may have lost all of them.
fn common_stacks(runs: &[&Summary], lost_events: bool) -> Result<(Unit, StackSource)> {
    let describe = |summary: &Summary| match (summary.stacks, &summary.event) {
        (None, _) => "no samples or whole slices".into(),
        (Some((_, StackSource::Slices)), _) => "slices in ns".into(),
        (Some(_), Some(event)) => format!("samples of {event:?}"),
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
