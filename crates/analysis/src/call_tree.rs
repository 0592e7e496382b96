//! A whole call tree, to be walked by a program.

use std::cmp::Reverse;

use tracemill_engine::stacks::{self, StackId, StackSource};
use tracemill_engine::{Context, Result, Trace};
use tracemill_model::{Losses, Unit};

use crate::top::tie_break;
use crate::{Grouping, Location};

/// The stacks of all threads in one tree.
pub struct CallTree {
    /// What weights measure.
    pub unit: Unit,
    /// Where the stacks came from.
    pub source: StackSource,
    /// What was lost or repaired in reading.
    pub losses: Losses,
    tree: stacks::CallTree,
    totals: Vec<u64>,
}

/// A function, as called through the nodes above it.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    of: &'a CallTree,
    id: StackId,
}

impl CallTree {
    /// Reads all of `trace`. Its losses are for the caller to fill in.
    #[doc(hidden)]
    pub fn read(context: &Context, trace: impl Trace, grouping: Grouping) -> Result<Self> {
        let tree = stacks::call_tree::<false>(context, trace, grouping.naming())?;
        Ok(Self {
            unit: tree.unit,
            source: tree.source,
            losses: Losses::default(),
            totals: tree.totals(),
            tree,
        })
    }

    /// The weight of all stacks.
    pub fn total(&self) -> u64 {
        self.totals[StackId::EMPTY.index()]
    }

    /// The outermost functions, the heaviest first.
    pub fn roots(&self) -> Vec<Node<'_>> {
        Node { of: self, id: StackId::EMPTY }.children()
    }
}

impl Node<'_> {
    /// Which function it is.
    pub fn location(self) -> Location {
        Location::of(&self.of.tree, self.of.tree.function(self.id))
    }

    /// The weight of exactly this stack.
    pub fn self_weight(self) -> u64 {
        self.of.tree.stacks.weight(self.id)
    }

    /// That, with all that it calls.
    pub fn total(self) -> u64 {
        self.of.totals[self.id.index()]
    }

    /// How many samples or slices have exactly this stack.
    pub fn count(self) -> u64 {
        self.of.tree.stacks.count(self.id)
    }

    /// What it calls, the heaviest first.
    pub fn children(self) -> Vec<Self> {
        let tree = &self.of.tree;
        let mut children =
            Vec::from_iter(tree.children(self.id).iter().map(|&id| Self { id, ..self }));
        children.sort_unstable_by_key(|child| {
            (Reverse(child.total()), tie_break(tree, tree.function(child.id)))
        });
        children
    }
}
