//! Self and total weight for each function.

use std::cmp::Reverse;
use std::convert::Infallible;

use serde::Serialize;
use tracemill_engine::stacks::{CallTree, FunctionId, StackId, Tally, Visit};

use super::{Caller, Location, tie_break};

/// A function and its weights.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct HotFunction {
    /// The function.
    #[serde(flatten)]
    pub location: Location,
    /// The weight of the stacks that end in it.
    #[serde(rename = "self")]
    pub self_weight: u64,
    /// The weight of the stacks that contain it, however many times.
    pub total: u64,
    /// The samples that end in it.
    pub self_samples: u64,
    /// The samples that contain it.
    pub total_samples: u64,
    /// Its heaviest chain of callers, nearest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Vec<Caller>>,
    /// The tree of its callers, each followed by its own, the heaviest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callers: Option<Vec<Caller>>,
}

impl HotFunction {
    pub(super) fn new(location: Location, Weights { own, total, .. }: Weights) -> Self {
        Self {
            location,
            self_weight: own.0,
            total: total.0,
            self_samples: own.1,
            total_samples: total.1,
            chain: None,
            callers: None,
        }
    }
}

/// Pairs of a weight and a count.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weights {
    pub(crate) own: (u64, u64),
    pub(crate) total: (u64, u64),
    /// How often the function is on the walk's current stack.
    depth: u32,
}

pub(crate) type Row = (FunctionId, Weights);

/// Keeps the `limit` rows with the most self weight, and the `also` with the greatest totals, by
/// falling self weight.
pub(super) fn rank(tree: &CallTree, rows: &mut Vec<Row>, limit: usize, also: usize) {
    let by_self = |&(id, Weights { own, total, .. }): &Row| {
        (Reverse(own.0), Reverse(total.0), tie_break(tree, id))
    };
    let mut greatest = Vec::new();
    if also > 0 {
        greatest.clone_from(rows);
        keep_first(&mut greatest, also, |row| (Reverse(row.1.total.0), by_self(row)));
    }
    keep_first(rows, limit, by_self);
    rows.append(&mut greatest);
    rows.sort_unstable_by_key(by_self);
    rows.dedup_by_key(|row| row.0);
}

fn keep_first<K: Ord>(rows: &mut Vec<Row>, count: usize, key: impl Fn(&Row) -> K) {
    if count < rows.len() {
        rows.select_nth_unstable_by_key(count, key);
        rows.truncate(count);
    }
}

/// The functions that have any weight or count, and the whole tree's weight and count.
pub(crate) fn weigh(tree: &CallTree) -> (Vec<Row>, u64, u64) {
    let mut all = vec![Weights::default(); tree.symbols.functions.len()];
    // A function's total is what these sums gain while its outermost call is being walked.
    let (mut weight, mut count) = (0u64, 0u64);
    let Ok(()) = tree.walk::<Infallible>(|visit| {
        let (Visit::Enter(id) | Visit::Leave(id)) = visit;
        let function = &mut all[tree.function(id).0 as usize];
        if let Visit::Enter(_) = visit {
            if function.depth == 0 {
                function.total =
                    (function.total.0.wrapping_sub(weight), function.total.1.wrapping_sub(count));
            }
            let own = (tree.stacks.weight(id), tree.stacks.count(id));
            (weight, count) = (weight.saturating_add(own.0), count + own.1);
            function.own = (function.own.0.saturating_add(own.0), function.own.1 + own.1);
            function.depth += 1;
        } else {
            function.depth -= 1;
            if function.depth == 0 {
                function.total =
                    (function.total.0.wrapping_add(weight), function.total.1.wrapping_add(count));
            }
        }
        Ok(true)
    });
    if !tree.tallies.is_empty() {
        count = apply_tallies(tree, weight, &mut all);
    }
    let mut rows = Vec::from_iter(
        (0..).map(FunctionId).zip(all).filter(|(_, weights)| weights.total != (0, 0)),
    );
    // A sum past 2^64 stops there, and its differences are then too small.
    rows.iter_mut().for_each(|(_, Weights { own, total, .. })| total.0 = total.0.max(own.0));
    let unattributed = (tree.stacks.weight(StackId::EMPTY), tree.stacks.count(StackId::EMPTY));
    (rows, weight.saturating_add(unattributed.0), count.saturating_add(unattributed.1))
}

/// Takes the counts of a profile without stacks, whose samples share `weight` equally, and returns
/// their number.
fn apply_tallies(tree: &CallTree, weight: u64, all: &mut [Weights]) -> u64 {
    let samples = Tally::samples(&tree.tallies);
    let each = weight / samples.max(1);
    for &Tally { frame, own, total } in &tree.tallies {
        let [own, total] = [own, total].map(|count| (count.saturating_mul(each), count));
        all[tree.symbols.function_of(frame).0 as usize] = Weights { own, total, depth: 0 };
    }
    samples
}
