//! What is compared of one run: figures by name, each with how far chance may move it.

use std::collections::BTreeMap;

use tracemill_engine::stacks::{CallTree, StackSource};
use tracemill_engine::{Context, Sampling};
use tracemill_model::Unit;

use super::{Measure, Run, Subject};
use crate::distribution::{Distribution, SKETCH_ERROR};
use crate::figures::{Durations, Work};
use crate::{CpuUse, Figures, Percentiles, Top, TreeNode, View, top};

/// The nodes of each run that a flame graph is made from.
const FLAME_NODES: usize = 10_000;
/// The spread of fewer durations says too little.
pub(super) const FEWEST_VALUES: f64 = 20.0;
/// Between a function's name and its file's, while they are one text. Names have no use for it.
const JOINT: char = '\0';

/// A subject, its name, and what that is within.
pub(super) type Key = (Subject, String, Option<String>);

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

/// A subject's figures in one run.
#[derive(Default)]
pub(super) struct Observations {
    pub(super) all: Vec<Observation>,
    /// Of its durations, if they are enough to have a shape.
    pub(super) shape: Option<Percentiles>,
}

/// What is compared of one run.
pub struct Summary {
    /// Which run it is.
    pub run: Run,
    pub(super) rows: BTreeMap<Key, Observations>,
    /// What its stacks measure, if it has any.
    pub(super) stacks: Option<(Unit, StackSource)>,
    /// The event or mode that its samples are of, if the recording says.
    pub event: Option<String>,
    pub(super) has_scheduling: bool,
    pub(super) flame: Vec<TreeNode>,
}

impl Summary {
    /// Sums up `figures`, which must have a tree. `input` is what messages call the trace.
    pub fn new(context: &Context, mut figures: Figures, input: String) -> Self {
        let length = figures.span.end.0.abs_diff(figures.span.start.0);
        let duration_ns = Some(length).filter(|&length| length > 0 && !figures.sampling.untimed);
        let incomplete = figures.incomplete();
        let mut summary = Self {
            run: Run { input, duration_ns, incomplete, losses: context.losses() },
            rows: BTreeMap::new(),
            stacks: None,
            event: None,
            has_scheduling: figures.cpu.total > 0,
            flame: Vec::new(),
        };
        let mut slice_reach = summary.reach(u64::MAX, Unit::Nanos);
        if let Some(tree) = figures.tree.take() {
            let tree = by_name_and_file(tree);
            let top = top::rank(context, &tree, View::Functions, usize::MAX);
            summary.flame = top::heaviest(&tree, FLAME_NODES);
            summary
                .flame
                .iter_mut()
                .for_each(|node| node.location.name = split(&node.location.name).0);
            if top.samples > 0 {
                summary.add_stacks(&top, &figures);
            }
            if top.source == StackSource::Slices {
                slice_reach = summary.reach(top.total, Unit::Nanos);
            }
        }
        summary.add_durations(Subject::Slice, &figures.slices, slice_reach);
        summary.add_durations(Subject::Span, &figures.spans, summary.reach(u64::MAX, Unit::Nanos));
        summary.add_scheduling(&figures.cpu);
        summary
    }

    /// Threads that wait inside slices add up to many times a trace's length, beside which all real
    /// work would be under the floor.
    fn reach(&self, whole: u64, unit: Unit) -> f64 {
        let length = self.run.duration_ns.filter(|_| unit == Unit::Nanos);
        1.0 / whole.min(length.unwrap_or(u64::MAX)).max(1) as f64
    }

    fn add(&mut self, key: Key, observation: Observation) {
        self.rows.entry(key).or_default().all.push(observation);
    }

    fn add_stacks(&mut self, top: &Top, figures: &Figures) {
        let (unit, is_sampled) = (Some(top.unit), top.source == StackSource::Samples);
        self.stacks = Some((top.unit, top.source));
        // The two clocks of perf measure the same.
        let event = figures
            .metadata
            .get("event")
            .filter(|_| matches!(top.unit, Unit::Events | Unit::Samples));
        self.event = event.or(figures.metadata.get("mode")).filter(|_| is_sampled).cloned();
        // What one sample weighs. A sum of bytes or of time need not say how many it is made of,
        // and is then one for each stack.
        let grain = match (top.unit, figures.sampling) {
            (Unit::Samples, _) => 1.0,
            (Unit::Nanos, Sampling { untimed: true, interval: Some(interval), .. }) => {
                interval.0 as f64
            }
            (_, sampling) if sampling.untimed && top.samples <= top.node_count as u64 => 0.0,
            _ => top.total as f64 / top.samples as f64,
        };
        let reach = self.reach(top.total, top.unit);
        let observe = |measure, weight: u64, variances: [f64; 2], events| {
            let value = weight as f64;
            let variances = if is_sampled { [value * grain; 2] } else { variances };
            let [random_error, scripted_error] = variances.map(|variance| Some(variance.sqrt()));
            Observation {
                measure,
                unit,
                value,
                random_error,
                scripted_error,
                events: (!is_sampled).then_some(events),
                reach,
            }
        };

        for function in &top.functions {
            let (name, file) = split(&function.location.name);
            let of_name = figures.slices.get(&name).filter(|of| of.total > 0);
            // At worst, self time comes in whole durations.
            let for_each_nanosecond = of_name.map_or([0.0; 2], |of| {
                variances(of.total, of.squares as f64, of.lengths.count())
                    .map(|variance| variance / of.total as f64)
            });
            let key = (if is_sampled { Subject::Function } else { Subject::Slice }, name, file);
            for (measure, weight) in
                [(Measure::SelfWeight, function.self_weight), (Measure::Total, function.total)]
            {
                let variances = for_each_nanosecond.map(|variance| variance * weight as f64);
                self.add(key.clone(), observe(measure, weight, variances, function.self_samples));
            }
        }
        let names = &figures.names;
        let threads =
            figures.work.iter().filter(|(_, work)| work.weight > 0).map(|(thread, &work)| {
                (names.process(thread.pid), names.thread(Some(thread.pid), thread.tid), (work, 0))
            });
        for (key, (work, _)) in by_owner(threads) {
            // Under a script, the judge takes its error from those of the names.
            self.add(key, observe(Measure::Total, work.weight, [work.squares, 0.0], 0));
        }
    }

    fn add_durations(&mut self, subject: Subject, table: &BTreeMap<String, Durations>, reach: f64) {
        for (name, durations) in table.iter().filter(|(_, of)| of.lengths.count() > 0) {
            let (lengths, mean, total) = (&durations.lengths, durations.mean(), durations.total);
            let (events, count) = (Some(lengths.count()), lengths.count() as f64);
            let [random, scripted] =
                variances(total, durations.squares as f64, lengths.count()).map(f64::sqrt);
            // Events come in bursts, and one burst moves a count or percentile as far as the sum.
            let burst = |value: f64| value * random / total.max(1) as f64;
            let time = |measure, value, [random_error, scripted_error]: [Option<f64>; 2], reach| {
                Observation {
                    measure,
                    unit: Some(Unit::Nanos),
                    value,
                    random_error,
                    scripted_error,
                    events,
                    reach,
                }
            };
            let Observations { all, shape } =
                self.rows.entry((subject, name.clone(), None)).or_default();
            *shape = (count >= FEWEST_VALUES).then(|| lengths.percentiles());
            if all.is_empty() {
                all.push(time(Measure::Total, total as f64, [random, scripted].map(Some), reach));
            }
            let errors = [burst(count).max(count.sqrt()), 0.0].map(Some);
            all.push(Observation {
                unit: None,
                ..time(Measure::Count, count, errors, reach * mean)
            });
            all.push(time(
                Measure::Average,
                mean,
                [shape.map(|_| scripted / count); 2],
                reach * count,
            ));
            for (measure, share) in
                [(Measure::P50, 0.5), (Measure::P95, 0.95), (Measure::P99, 0.99)]
            {
                let (value, error) = (lengths.quantile(share), quantile_error(lengths, share));
                all.push(time(
                    measure,
                    value,
                    [error.map(|error| error.max(burst(value))), error],
                    reach * count,
                ));
            }
        }
    }

    fn add_scheduling(&mut self, cpu: &CpuUse) {
        let threads = cpu.threads.iter().map(|thread| {
            let work = Work { weight: thread.running, squares: thread.squares };
            (thread.process.as_deref(), thread.name.as_deref(), (work, thread.switches))
        });
        let (measure, unit, reach) =
            (Measure::Cpu, Some(Unit::Nanos), self.reach(cpu.running, Unit::Nanos));
        for (key, (Work { weight, squares }, runs)) in by_owner(threads) {
            let [random_error, scripted_error] =
                variances(weight, squares, runs).map(|variance| Some(variance.sqrt()));
            self.add(
                key,
                Observation {
                    measure,
                    unit,
                    value: weight as f64,
                    random_error,
                    scripted_error,
                    events: Some(runs),
                    reach,
                },
            );
        }
    }
}

/// Of a sum of lengths, if their number is random and if it is fixed.
fn variances(sum: u64, squares: f64, count: u64) -> [f64; 2] {
    [squares, (squares - (sum as f64).powi(2) / count.max(1) as f64).max(0.0)]
}

/// Lines, folders and ids change from build to build.
fn by_name_and_file(tree: CallTree) -> CallTree {
    top::joined(tree, |name, file| {
        format!(
            "{name}{JOINT}{}",
            file.unwrap_or_default().rsplit(['/', '\\']).next().unwrap_or_default()
        )
    })
}

fn split(joined: &str) -> (String, Option<String>) {
    let (name, file) = joined.rsplit_once(JOINT).unwrap_or((joined, ""));
    (name.into(), (!file.is_empty()).then(|| file.into()))
}

/// Adds up threads, each given by its process's name and its own. What has no name matches nothing.
fn by_owner<'a>(
    threads: impl Iterator<Item = (Option<&'a str>, Option<&'a str>, (Work, u64))>,
) -> BTreeMap<Key, (Work, u64)> {
    let mut sums = BTreeMap::<Key, (Work, u64)>::new();
    for (process, thread, (work, events)) in threads {
        let keys = [
            Some((Subject::All, String::new(), None)),
            process.map(|name| (Subject::Process, name.into(), None)),
            thread.map(|name| (Subject::Thread, name.into(), process.map(Into::into))),
        ];
        for key in keys.into_iter().flatten() {
            let sum = sums.entry(key).or_default();
            *sum = (sum.0.plus(work), sum.1 + events);
        }
    }
    sums
}

/// From the values at the ranks that the quantile may have by chance, if it has so many around it.
fn quantile_error(values: &Distribution, share: f64) -> Option<f64> {
    const DEVIATIONS: f64 = 3.0;
    let count = values.count() as f64;
    let range = DEVIATIONS * (share * (1.0 - share) / count).sqrt();
    (count >= FEWEST_VALUES && share + range < 1.0).then(|| {
        let [low, middle, high] = [-range, 0.0, range].map(|step| values.quantile(share + step));
        let blur = if values.is_exact() { 0.0 } else { middle * SKETCH_ERROR };
        ((high - middle).max(middle - low) + blur) / DEVIATIONS
    })
}
