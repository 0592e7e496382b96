//! The bottom-up tree: who called a function while it was the innermost.

use std::cmp::Reverse;

use hashbrown::HashMap;
use serde::Serialize;
use tracemill_engine::stacks::{CallTree, FunctionId, StackId};

use super::{HotFunction, Location, tie_break};
use crate::percent;

/// Callers behind less than one in this many of a function's self weight are left out of its tree.
const SMALLEST_SHARE: u64 = 100;
/// The most callers in a row. Each level costs a pass over all that is left.
const MOST_LEVELS: usize = 256;

/// A caller of a hot function, directly or through others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Caller {
    /// The caller.
    #[serde(flatten)]
    pub location: Location,
    /// 1 for a direct caller.
    pub depth: usize,
    /// The hot function's self weight when called this way.
    #[serde(rename = "self")]
    pub self_weight: u64,
    /// That weight as a percentage of the level before.
    pub percent: f64,
}

/// Stacks that have the same last frames, each with those frames taken off, and its self weight.
struct Group {
    stacks: Vec<(StackId, u64)>,
    weight: u64,
    on_chain: bool,
    /// None for the hot function itself.
    caller: Option<Caller>,
}

/// Fills in the callers of `functions`, whose ids are `ids`.
pub(super) fn add(
    tree: &CallTree,
    ids: impl Iterator<Item = FunctionId>,
    functions: &mut [HotFunction],
) {
    let mut rows = vec![None; tree.symbols.functions.len()];
    ids.enumerate().for_each(|(row, id)| rows[id.0 as usize] = Some(row));
    let mut stacks = vec![Vec::new(); functions.len()];
    for id in tree.stacks.ids() {
        if let (Some(row), weight @ 1..) =
            (rows[tree.function(id).0 as usize], tree.stacks.weight(id))
        {
            stacks[row].push((tree.stacks.parent(id), weight));
        }
    }
    for (function, stacks) in functions.iter_mut().zip(stacks) {
        let (mut chain, mut callers) = (Vec::new(), Vec::new());
        let least = function.self_weight.div_ceil(SMALLEST_SHARE);
        let mut pending =
            vec![Group { stacks, weight: function.self_weight, on_chain: true, caller: None }];
        while let Some(group) = pending.pop() {
            chain.extend(group.caller.clone().filter(|_| group.on_chain));
            callers.extend(group.caller.clone().filter(|_| group.weight >= least));
            pending.extend(split(tree, group, least).into_iter().rev());
        }
        (function.chain, function.callers) = (Some(chain), Some(callers));
    }
}

/// The group's next callers that weigh enough or continue the chain, the heaviest first.
fn split(tree: &CallTree, group: Group, least: u64) -> Vec<Group> {
    let depth = group.caller.map_or(0, |caller| caller.depth) + 1;
    if depth > MOST_LEVELS {
        return Vec::new();
    }
    let mut by_caller = HashMap::<FunctionId, (u64, Vec<_>)>::new();
    for (id, weight) in group.stacks.into_iter().filter(|&(id, _)| id != StackId::EMPTY) {
        let (sum, stacks) = by_caller.entry(tree.function(id)).or_default();
        *sum = sum.saturating_add(weight);
        stacks.push((tree.stacks.parent(id), weight));
    }
    let mut ranked: Vec<_> = by_caller.into_iter().collect();
    ranked.sort_unstable_by_key(|&(function, (weight, _))| {
        (Reverse(weight), tie_break(tree, function))
    });
    let next = ranked.into_iter().enumerate().map_while(|(rank, (function, (weight, stacks)))| {
        let on_chain = group.on_chain && rank == 0;
        (on_chain || weight >= least).then(|| {
            let caller = Caller {
                location: Location::of(tree, function),
                depth,
                self_weight: weight,
                percent: percent(weight, group.weight),
            };
            Group { stacks, weight, on_chain, caller: Some(caller) }
        })
    });
    next.collect()
}
