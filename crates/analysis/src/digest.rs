//! The most telling of all figures of a trace, for a page of bounded size.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hashbrown::HashMap;
use serde::Serialize;
use tracemill_engine::Context;
use tracemill_model::Nanos;

use crate::activity::Activity;
use crate::{Counters, CpuUse, Figures, Slowest, Top, View, top};

/// The rows of a table, and the boxes of a flame graph.
const MOST_ROWS: usize = 300;
const MOST_BOXES: usize = 20_000;

/// What a report shows.
#[derive(Serialize)]
pub struct Digest {
    start_ns: Nanos,
    /// None if the trace has no times.
    duration_ns: Option<u64>,
    metadata: Vec<(String, String)>,
    activity: Option<Activity>,
    /// The functions with the most self weight, and those with the greatest totals.
    top: Top,
    /// The heaviest nodes, depth first: an index into `names`, a depth and a total.
    boxes: Vec<(usize, usize, u64)>,
    /// How many nodes have a weight.
    box_count: usize,
    names: Vec<String>,
    cpu: CpuUse,
    slowest: Slowest,
    counters: Counters,
}

impl Digest {
    /// Sums up `figures`, which must have a tree.
    pub fn new(context: &Context, mut figures: Figures) -> Self {
        let tree = figures.tree.take().expect("a tree was wanted");
        let top = top::rank_with_totals(context, &tree, View::Functions, MOST_ROWS, MOST_ROWS);

        let (mut numbers, mut boxes) = (HashMap::new(), Vec::new());
        for node in top::heaviest(&tree, MOST_BOXES).into_iter().filter(|node| node.total > 0) {
            let next = numbers.len();
            boxes.push((
                *numbers.entry(node.location.name).or_insert(next),
                node.depth,
                node.total,
            ));
        }
        let names = BTreeMap::from_iter(numbers.into_iter().map(|(name, number)| (number, name)));

        // A page needs no remark on each kind of figure that the trace lacks.
        let lists = || {
            let (slowest, span) = (figures.slowest(context, MOST_ROWS), figures.span.clone());
            Self {
                start_ns: span.start,
                duration_ns: (!figures.sampling.untimed).then(|| span.end.0.abs_diff(span.start.0)),
                metadata: std::mem::take(&mut figures.metadata)
                    .into_iter()
                    .take(MOST_ROWS)
                    .collect(),
                activity: figures.activity.take(),
                top,
                boxes,
                box_count: tree.totals()[1..].iter().filter(|&&total| total > 0).count(),
                names: names.into_values().collect(),
                cpu: std::mem::take(&mut figures.cpu).listed(context, MOST_ROWS),
                slowest,
                counters: figures.into_counters(context, MOST_ROWS),
            }
        };
        context.tentatively(lists).0
    }

    /// Drops the lesser half of each list.
    pub fn halve(&mut self) {
        fn halve<T>(list: &mut Vec<T>) {
            list.truncate(list.len() / 2);
        }
        halve(&mut self.metadata);
        halve(&mut self.top.functions);
        halve(&mut self.cpu.processes);
        halve(&mut self.cpu.threads);
        halve(&mut self.slowest.slices);
        halve(&mut self.slowest.spans);
        halve(&mut self.counters.counters);
        self.cpu.cores.truncate((self.cpu.cores.len() / 2).max(MOST_ROWS));

        // No box outweighs its parent, and of equal ones the parent comes first.
        let mut by_weight = Vec::from_iter(0..self.boxes.len());
        by_weight.sort_by_key(|&index| Reverse(self.boxes[index].2));
        halve(&mut by_weight);
        by_weight.sort_unstable();
        self.boxes = by_weight.into_iter().map(|index| self.boxes[index]).collect();
        let mut names = vec![String::new(); self.names.len()];
        self.boxes.iter().for_each(|&(name, ..)| names[name].clone_from(&self.names[name]));
        self.names = names;
    }
}
