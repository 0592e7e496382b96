//! Deduplicates sampled stacks. Only those that a worker has not met reach the shared table.

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{Fingerprint, Nanos, Offset, Sample, Stack, Thread, Weight};

use super::frames::{Cached, RawFrame};
use super::rows::{self, Kind, LaneOf, SampledStack};
use super::table::Path;
use super::{FrameId, StackId, StackTable};
use crate::Result;
use crate::sort::{Row, RunWriter};

/// Stacks that a worker remembers before it starts afresh.
const MOST_CACHED: usize = 100_000;

/// All of a sample but its stack.
#[derive(Clone, Copy)]
pub(super) struct Taken {
    pub(super) thread: Thread,
    pub(super) time: Nanos,
    pub(super) at: Offset,
    /// None for the end of sampling.
    pub(super) weight: Option<Weight>,
}

impl Taken {
    #[inline(always)]
    pub(super) fn push(self, stack: SampledStack, sorter: &mut RunWriter<'_, '_>) -> Result<()> {
        let values = [Kind::Sample.with(stack.number()), rows::weight_word(self.weight)];
        let row = Row { key: rows::key(self.time, self.at), values, payload: &[] };
        sorter.push(LaneOf::Thread(self.thread).lane(), row)
    }
}

/// A sample whose stack is so far only in the worker's own table.
struct Waiting {
    taken: Taken,
    key: Fingerprint,
    stack: StackId,
}

/// One worker's samples.
pub(super) struct Sampled<'a> {
    shared: &'a Mutex<StackTable>,
    known: HashMap<Fingerprint, StackId>,
    fresh: StackTable,
    waiting: Vec<Waiting>,
    ids: Vec<StackId>,
}

impl<'a> Sampled<'a> {
    pub(super) fn new(shared: &'a Mutex<StackTable>) -> Self {
        let (known, fresh, waiting, ids) = Default::default();
        Self { shared, known, fresh, waiting, ids }
    }

    #[inline(always)]
    pub(super) fn add(
        &mut self,
        at: Offset,
        sample: Sample<'_>,
        frames: &mut Cached<'_, RawFrame>,
        sorter: &mut RunWriter<'_, '_>,
    ) -> Result<()> {
        let Sample { time, thread, stack, weight } = sample;
        let taken = Taken { thread, time, at, weight: Some(weight) };
        match stack {
            Stack::Listed(id) => taken.push(SampledStack::Listed(id), sorter),
            Stack::Addresses(addresses) => self.add_addresses(taken, addresses, frames, sorter),
        }
    }

    fn add_addresses(
        &mut self,
        taken: Taken,
        addresses: &[u64],
        frames: &mut Cached<'_, RawFrame>,
        sorter: &mut RunWriter<'_, '_>,
    ) -> Result<()> {
        let (pid, at) = (taken.thread.pid, taken.at);
        let key = Fingerprint::of(&(pid, addresses));
        if let Some(&stack) = self.known.get(&key) {
            return taken.push(SampledStack::Shared(stack), sorter);
        }
        let mut path = Path::EMPTY;
        for &address in addresses.iter().rev() {
            let frame = frames.number(Fingerprint::of(&(pid, address)), at, || RawFrame::Address {
                pid,
                address,
            });
            path = self.fresh.child(path, FrameId(frame));
        }
        if addresses.is_empty() {
            let no_stack = || RawFrame::NoStack;
            path =
                self.fresh.child(path, FrameId(frames.number(Fingerprint::of(&()), at, no_stack)));
        }
        self.waiting.push(Waiting { taken, key, stack: path.id });
        Ok(())
    }

    /// Shares the new stacks. That happens in file order, so their ids are the same in every run.
    pub(super) fn share(
        &mut self,
        sorter: &mut RunWriter<'_, '_>,
        wait_for_turn: impl FnOnce(),
    ) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        wait_for_turn();
        self.shared.lock().absorb(&self.fresh, |frame| frame, &mut self.ids);
        self.fresh.clear();
        if self.known.len() > MOST_CACHED {
            self.known.clear();
        }
        for Waiting { taken, key, stack } in self.waiting.drain(..) {
            self.known.insert(key, self.ids[stack.index()]);
            taken.push(SampledStack::Shared(self.ids[stack.index()]), sorter)?;
        }
        Ok(())
    }
}
