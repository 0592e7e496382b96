//! Links a profile's nodes into stacks.

use hashbrown::HashMap;
use tracemill_engine::stacks::{FrameId, Listing, NamedFrame, StackId};
use tracemill_model::{Loss, Losses, Offset};

use super::frames::FunctionNumber;
use super::nodes::{Node, NodeId};
use super::profiles::Profile;

const NONE: u32 = u32::MAX;
/// In place of a stack: that of a node whose ancestors are being looked at.
const UNDER_WAY: u32 = u32::MAX - 1;

/// A number for each node. Ids are mostly small, and then need no hashing.
#[derive(Default)]
pub(super) struct ById {
    small: Vec<u32>,
    others: HashMap<NodeId, u32>,
}

impl ById {
    /// The index of the first of `nodes` with each id.
    fn new(nodes: &[Node]) -> Self {
        let mut by_id =
            Self { small: vec![NONE; nodes.len() + nodes.len() / 4 + 16], ..Self::default() };
        for (index, node) in nodes.iter().enumerate().rev() {
            match by_id.small.get_mut(node.id.0 as usize) {
                Some(slot) => *slot = index as u32,
                None => drop(by_id.others.insert(node.id, index as u32)),
            }
        }
        by_id
    }

    #[inline(always)]
    pub(super) fn get(&self, id: NodeId) -> Option<u32> {
        match self.small.get(id.0 as usize) {
            Some(&number) => (number != NONE).then_some(number),
            None => self.others.get(&id).copied(),
        }
    }
}

/// A profile's nodes, linked.
#[derive(Default)]
pub(super) struct Linked {
    /// The [`StackId`] of each node.
    pub(super) stacks: ById,
    /// The nodes that say that they were sampled, and how often.
    pub(super) hits: Vec<(NodeId, u32)>,
}

/// Builds one listing of all profiles.
pub(super) struct Linker {
    functions: Vec<NamedFrame>,
    /// The frame of each function, from when a node first needs it. That order is the file's.
    frames: Vec<Option<FrameId>>,
    /// Self samples by frame and line.
    ticks: HashMap<(FrameId, u32), u64>,
    listing: Listing,
}

impl Linker {
    pub(super) fn new(functions: Vec<NamedFrame>) -> Self {
        let (ticks, listing) = Default::default();
        Self { frames: vec![None; functions.len()], functions, ticks, listing }
    }

    #[inline(always)]
    fn frame(&mut self, FunctionNumber(number): FunctionNumber) -> FrameId {
        let function = &self.functions[number as usize];
        *self.frames[number as usize]
            .get_or_insert_with(|| self.listing.add_frame(function.clone()))
    }

    fn add_ticks(&mut self, node: Node, line: u32, count: u64, at: Offset) {
        if self.ticks.is_empty() {
            self.listing.ticks_at = at;
        }
        let frame = self.frame(node.function);
        *self.ticks.entry((frame, line)).or_default() += count;
    }

    /// Takes the nodes out of `profile`.
    pub(super) fn link(&mut self, profile: &mut Profile, losses: &mut Losses) -> Linked {
        let (lists, at) = (std::mem::take(&mut profile.nodes), profile.first.unwrap_or_default().1);
        let nodes = Vec::from_iter(lists.values().map(|list| &list.nodes[..])).concat();
        let mut by_id = ById::new(&nodes);
        let (mut parents, mut first) = (vec![NONE; nodes.len()], 0);
        for (place, list) in lists {
            // A child that is missing matters only if it was sampled, and is counted then.
            for &(parent, child) in &list.children {
                if let Some(child) = by_id.get(child) {
                    parents[child as usize] = first + parent;
                }
            }
            for &(child, parent) in &list.parents {
                let parent = by_id.get(parent);
                losses.add_many(Loss::UnknownStack, parent.is_none().into(), place.1);
                parents[(first + child) as usize] = parent.unwrap_or(NONE);
            }
            for &(child, parent) in &list.nested {
                parents[(first + child) as usize] = first + parent;
            }
            for &(node, line, count) in &list.ticks {
                self.add_ticks(list.nodes[node as usize], line, count.into(), place.1);
            }

            first += list.nodes.len() as u32;
        }

        let stacks = self.stacks(&nodes, &parents, || losses.add(Loss::StackCycle, at));
        for ((id, line), count) in std::mem::take(&mut profile.lines) {
            if let Some(index) =
                by_id.get(id).filter(|&index| stacks[index as usize] != StackId::EMPTY.0)
            {
                self.add_ticks(nodes[index as usize], line, count, at);
            }
        }
        let numbers = by_id.small.iter_mut().chain(by_id.others.values_mut());
        numbers.filter(|index| **index != NONE).for_each(|index| *index = stacks[*index as usize]);
        let needs_hits = profile.lengths[0] == 0;
        let hits = nodes
            .iter()
            .filter(|node| needs_hits && node.hits > 0)
            .map(|node| (node.id, node.hits));
        Linked { stacks: by_id, hits: hits.collect() }
    }

    /// The stack of each node.
    fn stacks(
        &mut self,
        nodes: &[Node],
        parents: &[u32],
        mut found_cycle: impl FnMut(),
    ) -> Vec<u32> {
        let (mut stacks, mut waiting) = (vec![NONE; nodes.len()], Vec::new());
        for index in 0..nodes.len() {
            let mut ancestor = index;
            while stacks.get(ancestor) == Some(&NONE) {
                stacks[ancestor] = UNDER_WAY;
                waiting.push(ancestor);
                ancestor = parents[ancestor] as usize;
            }
            let mut stack = match stacks.get(ancestor) {
                Some(&UNDER_WAY) => {
                    found_cycle();
                    StackId::EMPTY
                }
                known => known.map_or(StackId::EMPTY, |&stack| StackId(stack)),
            };
            while let Some(index) = waiting.pop() {
                let function = nodes[index].function;
                if stack != StackId::EMPTY || &*self.functions[function.0 as usize].name != "(root)"
                {
                    let frame = self.frame(function);
                    stack = self.listing.stacks.append(stack, frame);
                }
                stacks[index] = stack.0;
            }
        }
        stacks
    }

    pub(super) fn finish(self) -> Listing {
        let (mut listing, mut ticks) = (self.listing, Vec::from_iter(self.ticks));
        ticks.sort_unstable();
        for ((frame, line), count) in ticks {
            let running =
                NamedFrame { running_line: Some(line), ..listing.frames[frame.0 as usize].clone() };
            let frame = listing.add_frame(running);
            listing.ticks.push((frame, count));
        }
        listing
    }
}
