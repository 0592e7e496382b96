//! A call tree of functions, and a walk over it that does not recurse.

use hashbrown::HashMap;
use tracemill_model::Unit;

use super::{FrameId, Function, FunctionId, StackId, StackSource, StackTable, Symbols, Tally};
use crate::huge_pages;

/// All threads' stacks in one tree. No two children of a node are the same function.
pub struct CallTree {
    /// What frames are called.
    pub symbols: Symbols,
    /// The nodes. Of the frames in one function, each node has the first.
    pub stacks: StackTable,
    /// What weights measure.
    pub unit: Unit,
    /// Where the stacks came from.
    pub source: StackSource,
    /// See [`Listing::ticks`](super::Listing::ticks).
    pub ticks: Vec<(FrameId, u64)>,
    /// See [`Listing::tallies`](super::Listing::tallies).
    pub tallies: Vec<Tally>,
    /// The self weight and count of each frame, before those of a function were joined.
    pub frame_weights: Vec<(u64, u64)>,
    /// The children of node `n` are `children[starts[n]..starts[n + 1]]`.
    pub(super) starts: Vec<u32>,
    pub(super) children: Vec<StackId>,
}

/// A step of a walk.
#[derive(Clone, Copy)]
pub enum Visit {
    /// Before a node's children.
    Enter(StackId),
    /// After them.
    Leave(StackId),
}

impl CallTree {
    pub(super) fn new(
        symbols: Symbols,
        mut stacks: StackTable,
        unit: Unit,
        source: StackSource,
    ) -> Self {
        let mut frame_weights = vec![(0u64, 0u64); symbols.frames.len()];
        let mut used = vec![false; symbols.frames.len()];
        for id in stacks.ids() {
            let frame = stacks.frame(id).0 as usize;
            let (weight, count) = frame_weights[frame];
            frame_weights[frame] =
                (weight.saturating_add(stacks.weight(id)), count + stacks.count(id));
            used[frame] = true;
        }
        let (mut first_frames, mut must_join) = (vec![None; symbols.functions.len()], false);
        for frame in (0..used.len() as u32).map(FrameId).filter(|frame| used[frame.0 as usize]) {
            must_join |=
                *first_frames[symbols.function_of(frame).0 as usize].get_or_insert(frame) != frame;
        }
        if must_join {
            let first =
                |frame| first_frames[symbols.function_of(frame).0 as usize].unwrap_or(frame);
            let mut joined = StackTable::default();
            joined.absorb(&stacks, first, &mut Vec::new());
            joined.seal();
            stacks = joined;
        }

        let mut starts = huge_pages::filled(stacks.ids().len() + 2, 0u32);
        stacks.ids().for_each(|id| starts[stacks.parent(id).index()] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut children = huge_pages::filled(stacks.ids().len(), StackId::EMPTY);
        for id in stacks.ids().rev() {
            let start = &mut starts[stacks.parent(id).index()];
            *start -= 1;
            children[*start as usize] = id;
        }
        let (ticks, tallies) = Default::default();
        Self { symbols, stacks, unit, source, ticks, tallies, frame_weights, starts, children }
    }

    /// The tree in which each function has the name that `rename` gives it, and those of one name are one.
    pub fn joined_by_name(self, rename: impl Fn(&Symbols, &Function) -> String) -> Self {
        let Self { mut symbols, .. } = self;
        let names =
            Vec::from_iter(symbols.functions.iter().map(|function| rename(&symbols, function)));
        let mut firsts = HashMap::with_capacity(names.len());
        for frame in &mut symbols.frames {
            frame.function =
                *firsts.entry(&names[frame.function.0 as usize]).or_insert(frame.function);
        }
        let any_joined = firsts.len() < names.len();
        drop(firsts);
        symbols
            .functions
            .iter_mut()
            .zip(names)
            .for_each(|(function, name)| function.name = name.into());
        if any_joined {
            Self {
                tallies: self.tallies,
                ..Self::new(symbols, self.stacks, self.unit, self.source)
            }
        } else {
            Self { symbols, ..self }
        }
    }

    /// The function of a node.
    #[inline(always)]
    pub fn function(&self, id: StackId) -> FunctionId {
        self.symbols.function_of(self.stacks.frame(id))
    }

    /// A node's children. Those of [`StackId::EMPTY`] are the roots.
    #[inline(always)]
    pub fn children(&self, id: StackId) -> &[StackId] {
        &self.children[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }

    /// Puts each node's children in order of their names.
    pub fn sort_by_name(&mut self) {
        let Self { symbols, stacks, starts, children, .. } = self;
        let mut by_name: Vec<_> = (0..symbols.frames.len()).collect();
        by_name.sort_by_key(|&frame| &symbols.function(symbols.frames[frame].function).name);
        let mut ranks = vec![0; by_name.len()];
        by_name.into_iter().enumerate().for_each(|(rank, frame)| ranks[frame] = rank);
        for range in starts.windows(2) {
            children[range[0] as usize..range[1] as usize]
                .sort_unstable_by_key(|&id| ranks[stacks.frame(id).0 as usize]);
        }
    }

    /// Each node's weight with that of all below it, by id. The first is the whole tree's.
    pub fn totals(&self) -> Vec<u64> {
        self.stacks.totals()
    }

    /// Visits the nodes depth first. A node whose entry `visit` answers with false is passed over
    /// whole, and not left either.
    #[inline]
    pub fn walk<E>(&self, mut visit: impl FnMut(Visit) -> Result<bool, E>) -> Result<(), E> {
        let mut callers = Vec::new();
        let (mut node, mut rest) = (StackId::EMPTY, self.children(StackId::EMPTY));
        loop {
            if let Some(&child) = rest.split_off_first() {
                if visit(Visit::Enter(child))? {
                    callers.push((node, rest));
                    (node, rest) = (child, self.children(child));
                }
            } else if let Some(caller) = callers.pop() {
                visit(Visit::Leave(node))?;
                (node, rest) = caller;
            } else {
                return Ok(());
            }
        }
    }
}
