//! Deduplicates sampled stacks. Only those that a worker has not met reach the shared table.

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{Fingerprint, Nanos, Offset, Sample, Thread};

use super::frames::{Cached, RawFrame};
use super::rows::{self, Kind, LaneOf};
use super::table::Path;
use super::{FrameId, StackId, StackTable};
use crate::Result;
use crate::sort::{Row, RunWriter};

/// Stacks that a worker remembers before it starts afresh.
const MOST_CACHED: usize = 100_000;

/// A sample whose stack is so far only in the worker's own table.
struct Waiting {
    thread: Thread,
    time: Nanos,
    at: Offset,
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

    pub(super) fn add(
        &mut self,
        at: Offset,
        sample: Sample<'_>,
        frames: &mut Cached<'_, RawFrame>,
        sorter: &mut RunWriter<'_, '_>,
    ) -> Result<()> {
        let Sample { time, thread, addresses } = sample;
        let (pid, key) = (thread.pid, Fingerprint::of(&(thread.pid, addresses)));
        if let Some(&stack) = self.known.get(&key) {
            return push(sorter, thread, time, at, stack);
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
            let no_stack = || RawFrame::Label { name: "(no stack)".into(), category: "".into() };
            path =
                self.fresh.child(path, FrameId(frames.number(Fingerprint::of(&()), at, no_stack)));
        }
        self.waiting.push(Waiting { thread, time, at, key, stack: path.id });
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
        for Waiting { thread, time, at, key, stack } in self.waiting.drain(..) {
            self.known.insert(key, self.ids[stack.index()]);
            push(sorter, thread, time, at, self.ids[stack.index()])?;
        }
        Ok(())
    }
}

fn push(
    sorter: &mut RunWriter<'_, '_>,
    thread: Thread,
    time: Nanos,
    at: Offset,
    stack: StackId,
) -> Result<()> {
    let row =
        Row { key: rows::key(time, at), values: [Kind::Sample.with(stack.0), 1], payload: &[] };
    sorter.push(LaneOf::Thread(thread).lane(), row)
}
