//! Deduplicates sampled stacks. Only those that a worker has not met reach the shared table.

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{
    Fingerprint, FunctionKind, NamedFrame, NamedStack, Nanos, Offset, Sample, Stack, Thread, Weight,
};

use super::frames::{Cached, RawFrame};
use super::rows::{self, Kind, LaneOf, SampledStack};
use super::table::Path;
use super::{FrameId, Function, StackId, StackTable};
use crate::Result;
use crate::sort::{Row, RunWriter};

/// Stacks that a worker remembers before it starts afresh.
const MOST_CACHED: usize = 100_000;
/// Threads whose latest stacks a worker keeps apart.
const TRAILS: usize = 16;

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
    stack: StackId,
}

/// One worker's samples.
pub(super) struct Sampled<'a> {
    shared: &'a Mutex<StackTable>,
    known: HashMap<Fingerprint, StackId>,
    fresh: StackTable,
    fresh_keys: HashMap<Fingerprint, StackId>,
    waiting: Vec<Waiting>,
    ids: Vec<StackId>,
    /// The frames of the latest named stacks in `fresh`. A thread's next stack mostly has the same
    /// callers, and those need no lookup.
    trails: [Vec<(Fingerprint, Path)>; TRAILS],
}

impl<'a> Sampled<'a> {
    pub(super) fn new(shared: &'a Mutex<StackTable>) -> Self {
        let (known, fresh, fresh_keys, waiting, ids, trails) = Default::default();
        Self { shared, known, fresh, fresh_keys, waiting, ids, trails }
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
            Stack::Named(stack) => self.add_named(taken, stack, frames, sorter),
            Stack::Addresses(addresses) => self.add_addresses(taken, addresses, frames, sorter),
        }
    }

    /// `push_frames` is called only if the stack with this key is new to the worker.
    #[inline(always)]
    fn add_by_key(
        &mut self,
        taken: Taken,
        key: Fingerprint,
        sorter: &mut RunWriter<'_, '_>,
        push_frames: impl FnOnce(&mut StackTable) -> Path,
    ) -> Result<()> {
        if let Some(&stack) = self.known.get(&key) {
            return taken.push(SampledStack::Shared(stack), sorter);
        }
        let stack = *self.fresh_keys.entry(key).or_insert_with(|| push_frames(&mut self.fresh).id);
        self.waiting.push(Waiting { taken, stack });
        Ok(())
    }

    #[inline(never)]
    fn add_named(
        &mut self,
        taken: Taken,
        stack: &dyn NamedStack,
        frames: &mut Cached<'_, RawFrame>,
        sorter: &mut RunWriter<'_, '_>,
    ) -> Result<()> {
        let slot = taken.thread.tid.0 as usize % TRAILS;
        let mut trail = std::mem::take(&mut self.trails[slot]);
        let added = self.add_by_key(taken, stack.key(), sorter, |table| {
            let (mut path, mut depth) = (Path::EMPTY, 0);
            stack.for_each_frame(&mut |key, make| {
                if trail.get(depth).is_none_or(|step| step.0 != key) {
                    let frame = frames.number(key, taken.at, || RawFrame::Named(Box::new(make())));
                    trail.truncate(depth);
                    trail.push((key, table.child(path, FrameId(frame))));
                }
                (path, depth) = (trail[depth].1, depth + 1);
            });
            path
        });
        self.trails[slot] = trail;
        added
    }

    fn add_addresses(
        &mut self,
        taken: Taken,
        addresses: &[u64],
        frames: &mut Cached<'_, RawFrame>,
        sorter: &mut RunWriter<'_, '_>,
    ) -> Result<()> {
        let (pid, at) = (taken.thread.pid, taken.at);
        self.add_by_key(taken, Fingerprint::of(&(pid, addresses)), sorter, |table| {
            let mut path = Path::EMPTY;
            for (index, &address) in addresses.iter().enumerate().rev() {
                let is_return = index > 0;
                let key = Fingerprint::of(&(pid, address, is_return));
                path = table.child(
                    path,
                    FrameId(frames.number(key, at, || RawFrame::Address {
                        pid,
                        address,
                        is_return,
                    })),
                );
            }
            if addresses.is_empty() {
                let frame = || NamedFrame {
                    name: Function::NO_STACK.into(),
                    kind: FunctionKind::Special,
                    ..NamedFrame::default()
                };
                let frame =
                    frames.number(Fingerprint::of(&()), at, || RawFrame::Named(Box::new(frame())));
                path = table.child(path, FrameId(frame));
            }
            path
        })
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
        self.trails.iter_mut().for_each(Vec::clear);
        if self.known.len() > MOST_CACHED {
            self.known.clear();
        }
        self.known
            .extend(self.fresh_keys.drain().map(|(key, stack)| (key, self.ids[stack.index()])));
        for Waiting { taken, stack } in self.waiting.drain(..) {
            taken.push(SampledStack::Shared(self.ids[stack.index()]), sorter)?;
        }
        Ok(())
    }
}
