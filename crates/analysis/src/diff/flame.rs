//! One tree of both sides' heaviest stacks.

use std::collections::BTreeMap;

use super::Summary;

/// A function, as called through the nodes above it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FlameNode {
    /// Its name.
    pub name: String,
    /// 0 for a root.
    pub depth: usize,
    /// Its mean self weight in the earlier build and in the later, with that of callees too light to list.
    pub weights: [u64; 2],
}

#[derive(Default)]
struct Node<'a> {
    weights: [f64; 2],
    children: BTreeMap<&'a str, usize>,
}

/// Depth first, and in order of names.
pub(super) fn join(sides: [&[Vec<Summary>]; 2]) -> Vec<FlameNode> {
    let mut nodes = vec![Node::default()];
    for (side, boots) in sides.into_iter().enumerate() {
        for (boot, run) in boots.iter().flat_map(|boot| boot.iter().map(move |run| (boot, run))) {
            let mut path = vec![0];
            for listed in &run.flame {
                path.truncate(listed.depth + 1);
                let (parent, next) = (path[listed.depth], nodes.len());
                let index = *nodes[parent].children.entry(&listed.location.name).or_insert(next);
                nodes.resize_with(next.max(index + 1), Node::default);
                let share = listed.total as f64 / (boots.len() * boot.len()) as f64;
                nodes[index].weights[side] += share;
                nodes[parent].weights[side] -= share;
                path.push(index);
            }
        }
    }
    let below = |index: usize, depth| {
        nodes[index].children.iter().rev().map(move |(&name, &child)| (name, child, depth))
    };
    let (mut listed, mut pending) = (Vec::new(), Vec::from_iter(below(0, 0)));
    while let Some((name, index, depth)) = pending.pop() {
        listed.push(FlameNode {
            name: name.into(),
            depth,
            weights: nodes[index].weights.map(|weight| weight.round() as u64),
        });
        pending.extend(below(index, depth + 1));
    }
    listed
}
