//! The top-down tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::Serialize;
use tracemill_engine::stacks::{CallTree, StackId};

use super::{Location, tie_break};

/// A function, as called through the nodes above it.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TreeNode {
    /// The function.
    #[serde(flatten)]
    pub location: Location,
    /// 0 for a root. A list with depths, unlike nested objects, can be read at any depth.
    pub depth: usize,
    /// The weight of exactly this stack.
    #[serde(rename = "self")]
    pub self_weight: u64,
    /// That, with all that it calls.
    pub total: u64,
}

/// The `limit` heaviest nodes, depth first and the heaviest child first.
pub(crate) fn heaviest(tree: &CallTree, limit: usize) -> Vec<TreeNode> {
    let totals = tree.totals();
    let rank = |&id: &StackId| {
        (totals[id.index()], Reverse(tie_break(tree, tree.function(id))), Reverse(id))
    };
    // No node outweighs its parent, so the heaviest ones are connected.
    let mut chosen = vec![false; totals.len()];
    let mut candidates: BinaryHeap<_> = tree.children(StackId::EMPTY).iter().map(rank).collect();
    for _ in 0..limit {
        let Some((.., Reverse(id))) = candidates.pop() else { break };
        chosen[id.index()] = true;
        candidates.extend(tree.children(id).iter().map(rank));
    }

    let (mut nodes, mut pending) = (Vec::new(), vec![(StackId::EMPTY, 0)]);
    while let Some((id, level)) = pending.pop() {
        if id != StackId::EMPTY {
            let location = Location::of(tree, tree.function(id));
            nodes.push(TreeNode {
                location,
                depth: level - 1,
                self_weight: tree.stacks.weight(id),
                total: totals[id.index()],
            });
        }
        let first = pending.len();
        pending.extend(
            tree.children(id)
                .iter()
                .filter(|child| chosen[child.index()])
                .map(|&child| (child, level + 1)),
        );
        pending[first..].sort_unstable_by_key(|(child, _)| rank(child));
    }
    nodes
}
