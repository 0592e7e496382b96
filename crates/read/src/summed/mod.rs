//! Profiles that give a sum for each stack, and no times: pprof and folded stacks.
//!
//! Workers read the sums, which wait in a [`Ledger`] until their totals are known. Then they become
//! samples, laid end to end.

mod amount;
mod layout;

use tracemill_engine::pipeline::Piece;
use tracemill_engine::spill::{Packing, Spill, Tape};
use tracemill_engine::stacks::{FrameId, Listing, StackId, StackTable};
use tracemill_engine::{Buffer, Context, Names, Result, pack};
use tracemill_model::Thread;

pub(crate) use amount::Amount;
pub(crate) use layout::Layout;

/// Whose the stacks are, if the profile does not say.
pub(crate) const SOLE_THREAD: Thread = Thread::new(1, 1);

/// What some samples of one stack add up to.
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    pub(crate) thread: Thread,
    pub(crate) stack: StackId,
    pub(crate) weight: Amount,
    /// How many samples, at least 1.
    pub(crate) count: u64,
}

/// A worker's sums, with a table of their own for their stacks.
#[derive(Default)]
pub(crate) struct Sums {
    pub(crate) stacks: StackTable,
    pub(crate) list: Vec<Sum>,
    pub(crate) names: Names,
}

impl Piece for Sums {
    /// In stacks.
    const FULL: usize = 64 << 10;

    fn size(&self) -> usize {
        self.stacks.ids().len()
    }

    fn clear(&mut self) {
        self.stacks.clear();
        self.list.clear();
        self.names = Names::default();
    }
}

/// All sums of a profile.
pub(crate) struct Ledger<'a> {
    pub(crate) listing: Listing,
    names: Names,
    /// A block of packed sums for each piece.
    blocks: Tape<'a>,
    sums: u64,
    /// The total of their counts.
    pub(crate) samples: u64,
    /// The total of their weights' whole parts.
    pub(crate) weight: u64,
    block: Buffer,
    ids: Vec<StackId>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn spill(context: &Context) -> Spill {
        Spill::new(context, context.resources.memory / 16, Packing::Plain)
    }

    pub(crate) fn new(spill: &'a Spill) -> Self {
        let (listing, names, sums, samples, weight, block, ids) = Default::default();
        Self { listing, names, blocks: spill.tape(), sums, samples, weight, block, ids }
    }

    /// Takes the next piece. `listed` gives the listing's frame for each of the piece's.
    pub(crate) fn add(
        &mut self,
        piece: &mut Sums,
        listed: impl Fn(FrameId) -> FrameId,
    ) -> Result<()> {
        self.listing.stacks.absorb(&piece.stacks, listed, &mut self.ids);
        self.names.absorb(&mut piece.names);
        // A thread's samples cost least when they come together.
        piece.list.sort_by_key(|sum| sum.thread);
        self.block.clear();
        for &Sum { thread, stack, weight, count } in &piece.list {
            let (Thread { pid, tid }, stack) = (thread, self.ids[stack.index()].0.into());
            let row = [pid.0, tid.0, stack, weight.whole, weight.billionths.into(), count];
            pack::put_row(&mut self.block, row);
            self.samples = self.samples.saturating_add(count);
            self.weight = self.weight.saturating_add(weight.whole);
        }
        self.sums += piece.list.len() as u64;
        self.block.put(pack::PADDING);
        self.blocks.push(&self.block)
    }
}

fn unpack(mut block: &[u8]) -> Vec<Sum> {
    Vec::from_iter(std::iter::from_fn(|| {
        let [pid, tid, stack, whole, billionths, count] =
            pack::has_rows(block).then(|| pack::take_row(&mut block))?;
        let weight = Amount { whole, billionths: billionths as u32 };
        Some(Sum { thread: Thread::new(pid, tid), stack: StackId(stack as u32), weight, count })
    }))
}
