//! A worker's half: turns `Sample` messages into sums.

use std::borrow::Cow;

use tracemill_engine::Result;
use tracemill_engine::pipeline::{Outbox, Worker};
use tracemill_engine::stacks::{FrameId, Path, StackId};
use tracemill_model::{Loss, Offset, Thread};

use super::frames::Frames;
use super::measure::Measure;
use super::messages::{Label, Sample, TextId};
use super::tables::{self, Tables};
use crate::summed::{Amount, SOLE_THREAD, Sum, Sums};

/// A sample with more is malformed.
const MOST_FRAMES: usize = 4 << 20;
const FIRST_STAND_IN: u64 = 1_000_000_000;

/// What a sample's labels say about its thread.
#[derive(Clone, Copy, Default, PartialEq)]
struct Owner {
    pid: Option<u64>,
    tid: Option<u64>,
    process: Option<TextId>,
    thread: Option<TextId>,
}

impl Owner {
    /// Where there is only a name, its place among the strings makes an id above real ones.
    fn ids(self) -> Thread {
        let stand_in = |name: TextId| name.0.saturating_add(FIRST_STAND_IN);
        let pid = self.pid.or(self.process.map(stand_in)).unwrap_or(SOLE_THREAD.pid.0);
        Thread::new(pid, self.tid.or(self.thread.map(stand_in)).unwrap_or(pid))
    }
}

pub(super) struct SampleDecoder<'a> {
    tables: &'a Tables,
    frames: &'a Frames,
    measure: &'a Measure,
    sample: Sample,
    /// The sample's frames, the root first.
    stack: Vec<FrameId>,
}

impl Worker<Cow<'_, [u8]>, Sums> for SampleDecoder<'_> {
    fn work(&mut self, block: Cow<'_, [u8]>, out: &mut Outbox<'_, Sums>) -> Result<()> {
        let mut named = Owner::default();
        for (at, message) in tables::samples_in(&block) {
            if let Err(loss) = self.take(at, message, &mut named, out) {
                out.losses.add(loss, at);
            }
            out.send_if_full();
        }
        Ok(())
    }
}

impl<'a> SampleDecoder<'a> {
    pub(super) fn new(tables: &'a Tables, frames: &'a Frames, measure: &'a Measure) -> Self {
        Self { tables, frames, measure, sample: Sample::default(), stack: Vec::new() }
    }

    /// `named` is the latest owner whose names were noted.
    fn take(
        &mut self,
        at: Offset,
        message: &[u8],
        named: &mut Owner,
        out: &mut Outbox<'_, Sums>,
    ) -> std::result::Result<(), Loss> {
        self.sample.fill(message).map_err(|_| Loss::MalformedRecord)?;
        if self.sample.values.len() != self.tables.sample_types.len() {
            return Err(Loss::MalformedRecord);
        }
        let value = |index: usize| self.sample.values[index] as i64;
        let weight = u64::try_from(value(self.measure.weight)).map_err(|_| Loss::NegativeWeight)?;
        let count = self.measure.count.map_or(0, |index| value(index).max(0) as u64);
        // A heap profile lists stacks whose objects have all been freed.
        if weight == 0 && count == 0 {
            return Ok(());
        }
        let stack = match self.list_frames() {
            Ok(()) => {
                let table = &mut out.piece.stacks;
                self.stack.iter().fold(Path::EMPTY, |path, &frame| table.child(path, frame)).id
            }
            Err(Loss::UnknownStack) => {
                out.losses.add(Loss::UnknownStack, at);
                StackId::EMPTY
            }
            Err(loss) => return Err(loss),
        };
        let (owner, others) = self.owner();
        out.losses.add_many(Loss::LabelDropped, others, at);
        let thread = owner.ids();
        if std::mem::replace(named, owner) != owner {
            let names = &mut out.piece.names;
            if let Some(name) = owner.process {
                names.name_process(thread.pid, self.tables.text_or_empty(name));
            }
            if let Some(name) = owner.thread {
                names.name_thread(Some(thread.pid), thread.tid, self.tables.text_or_empty(name));
            }
        }
        let weight = Amount::whole(weight.saturating_mul(self.measure.factor));
        out.piece.list.push(Sum { thread, stack, weight, count: count.max(1) });
        Ok(())
    }

    fn list_frames(&mut self) -> std::result::Result<(), Loss> {
        self.stack.clear();
        for &location in self.sample.locations.iter().rev() {
            self.stack.extend(self.frames.of(location).ok_or(Loss::UnknownStack)?);
            if self.stack.len() > MOST_FRAMES {
                return Err(Loss::MalformedRecord);
            }
        }
        // As in pprof, frames at the root are never dropped.
        let is_dropped = |&frame: &FrameId| self.frames.is_dropped(frame);
        let roots = self.stack.iter().take_while(|frame| is_dropped(frame)).count();
        if let Some(kept) = self.stack[roots..].iter().position(is_dropped) {
            self.stack.truncate(roots + kept);
        }
        Ok(())
    }

    /// The sample's owner, and how many of its labels say something else.
    fn owner(&self) -> (Owner, u64) {
        let (mut owner, mut others) = (Owner::default(), 0);
        for &Label { key, text, number } in &self.sample.labels {
            let name = Some(text).filter(|&text| text != TextId::default());
            let id = || name.map_or(Some(number), |it| self.tables.text_or_empty(it).parse().ok());
            match self.tables.text_or_empty(key) {
                "pid" | "process_id" | "process id" if let Some(id) = id() => owner.pid = Some(id),
                "tid" | "thread_id" | "thread id" if let Some(id) = id() => owner.tid = Some(id),
                "process" | "process_name" | "process name" if name.is_some() => {
                    owner.process = name
                }
                "thread" | "thread_name" | "thread name" if name.is_some() => owner.thread = name,
                _ => others += 1,
            }
        }
        (owner, others)
    }
}
