//! What is compared of one run: figures by name, each with how far chance may move it.

use std::collections::BTreeMap;

use tracemill_engine::stacks::{CallTree, StackSource};
use tracemill_engine::{Context, Sampling};
use tracemill_model::Unit;

use super::facts::{Facts, Lengths, Observation, Weighing, Weights, variances};
use super::{Measure, Run, Subject};
use crate::figures::{ByName, Work};
use crate::rows::join_neighbours;
use crate::{CpuUse, Figures, TreeNode, top};

/// The nodes of each run that a flame graph is made from.
const FLAME_NODES: usize = 10_000;
/// Between a function's name and its file's, while they are one text. Names have no use for it.
const JOINT: char = '\0';

/// A subject, its name, and what that is within.
pub(super) type Key = (Subject, String, Option<String>);

/// What is compared of one run.
pub struct Summary {
    /// Which run it is.
    pub run: Run,
    /// In order of their keys.
    pub(super) rows: Vec<(Key, Facts)>,
    pub(super) weighing: Option<Weighing>,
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
            rows: Vec::new(),
            weighing: None,
            stacks: None,
            event: None,
            has_scheduling: figures.cpu.total > 0,
            flame: Vec::new(),
        };
        let span_reach = summary.reach(u64::MAX, Unit::Nanos);
        let mut slice_reach = span_reach;
        if let Some(tree) = figures.tree.take() {
            let tree = by_name_and_file(tree);
            summary.flame = top::heaviest(&tree, FLAME_NODES);
            summary
                .flame
                .iter_mut()
                .for_each(|node| node.location.name = split(&node.location.name).0);
            let total = summary.add_stacks(&tree, &figures);
            if tree.source == StackSource::Slices {
                slice_reach = summary.reach(total, Unit::Nanos);
            }
        }
        for (subject, table, reach) in [
            (Subject::Slice, figures.slices, slice_reach),
            (Subject::Span, figures.spans, span_reach),
        ] {
            summary.add_durations(subject, table, reach);
        }
        summary.add_scheduling(&figures.cpu);
        // They came in a few stretches that are each in order, which a stable sort merges.
        summary.rows.sort_by(|a, b| a.0.cmp(&b.0));
        join_neighbours(&mut summary.rows, Facts::absorb);
        summary.rows.shrink_to_fit();
        summary
    }

    pub(super) fn facts(&self, key: &Key) -> Option<&Facts> {
        Some(&self.rows[self.rows.binary_search_by(|row| row.0.cmp(key)).ok()?].1)
    }

    pub(super) fn observation(&self, key: &Key, measure: Measure) -> Option<Observation> {
        let mut found = None;
        self.facts(key)?.observe(self.weighing, |of| {
            found = found.or(Some(of).filter(|of| of.measure == measure))
        });
        found
    }

    /// Threads that wait inside slices add up to many times a trace's length, beside which all real
    /// work would be under the floor.
    fn reach(&self, whole: u64, unit: Unit) -> f64 {
        let length = self.run.duration_ns.filter(|_| unit == Unit::Nanos);
        1.0 / whole.min(length.unwrap_or(u64::MAX)).max(1) as f64
    }

    fn add(&mut self, key: Key, observation: Observation) {
        self.rows.push((key, Facts { given: vec![observation], ..Facts::default() }));
    }

    /// Returns the weight of all.
    fn add_stacks(&mut self, tree: &CallTree, figures: &Figures) -> u64 {
        let (functions, total, samples) = top::weigh(tree);
        if samples == 0 {
            return total;
        }
        let (unit, is_sampled) = (tree.unit, tree.source == StackSource::Samples);
        self.stacks = Some((unit, tree.source));
        // The two clocks of perf measure the same.
        let event =
            figures.metadata.get("event").filter(|_| matches!(unit, Unit::Events | Unit::Samples));
        self.event = event.or(figures.metadata.get("mode")).filter(|_| is_sampled).cloned();
        // What one sample weighs. A sum of bytes or of time need not say how many it is made of,
        // and is then one for each stack.
        let grain = match (unit, figures.sampling) {
            (Unit::Samples, _) => 1.0,
            (Unit::Nanos, Sampling { untimed: true, interval: Some(interval), .. }) => {
                interval.0 as f64
            }
            (_, sampling) if sampling.untimed && samples <= tree.stacks.ids().len() as u64 => 0.0,
            _ => total as f64 / samples as f64,
        };
        let weighing =
            Weighing { unit, grain: is_sampled.then_some(grain), reach: self.reach(total, unit) };
        self.weighing = Some(weighing);
        let subject = if is_sampled { Subject::Function } else { Subject::Slice };
        self.rows.extend(functions.into_iter().map(|(id, of)| {
            let (name, file) = split(&tree.symbols.function(id).name);
            let weights = Weights { own: of.own.0, total: of.total.0, samples: of.own.1 };
            ((subject, name, file), Facts { weights: Some(weights), ..Facts::default() })
        }));
        let names = &figures.names;
        let threads =
            figures.work.iter().filter(|(_, work)| work.weight > 0).map(|(thread, &work)| {
                (names.process(thread.pid), names.thread(Some(thread.pid), thread.tid), (work, 0))
            });
        for (key, (work, _)) in by_owner(threads) {
            // Under a script, the judge takes its error from those of the names.
            self.add(key, weighing.observe(Measure::Total, work.weight, [work.squares, 0.0], 0));
        }
        total
    }

    fn add_durations(&mut self, subject: Subject, table: ByName, reach: f64) {
        // A name that has a row already joins it, and costs no second one.
        let (known, mut at) = (self.rows.len(), 0);
        for (name, durations) in table.into_iter().filter(|(_, of)| of.lengths.count() > 0) {
            let (key, lengths) =
                ((subject, name.into(), None), Some(Lengths::new(&durations, reach)));
            at += self.rows[at..known].iter().take_while(|row| row.0 < key).count();
            match self.rows[..known].get_mut(at).filter(|row| row.0 == key) {
                Some((_, facts)) => facts.lengths = lengths,
                None => self.rows.push((key, Facts { lengths, ..Facts::default() })),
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
