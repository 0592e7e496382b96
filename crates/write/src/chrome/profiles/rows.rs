//! The emitter's half of [`profiles`](super): it joins chunks into a profile for each thread.
//!
//! DevTools draws only processes that have a slice or an instant, and only the time between such
//! events. It draws a sample until the next one, ignores `endTime`, and gives the last no time.
//! So instants mark where sampling starts, and where a sample stops that no other follows closely.

use tracemill_engine::stacks::{Gathered, StackId, Weighted};
use tracemill_engine::{Buffer, Result, Sampling};
use tracemill_model::{Nanos, Thread};

use super::chunks::{Chunk, Chunks, Micros, Timing};
use super::nodes::{self, Nodes, ProfileId};
use crate::chrome::ids::WideIds;
use crate::json::Numbers;
use crate::trace_event::ThreadText;

/// The size at which a row of nodes ends, and at which text is passed on.
const ROW_BYTES: usize = 256 << 10;
/// Readers skip this category, since its rows are not events of the trace.
const MARK: &str = ",\n{\"cat\":\"__sampling\",\"ph\":\"I\",\"s\":\"t\",\"name\":\"Sampling ";
const EVENT: &str = ",\n{\"cat\":\"disabled-by-default-v8.cpu_profiler\",\"ph\":\"P\",\"name\":\"";

/// The profile being written.
struct Profile {
    id: ProfileId,
    thread: ThreadText,
    first: Weighted,
    last: Weighted,
    samples: u64,
}

pub(super) struct ProfileRows<'a> {
    nodes: Nodes<'a>,
    timing: Timing,
    ids: &'a WideIds,
    /// Those that have a profile so far.
    threads: Vec<Thread>,
    open: Option<Profile>,
    text: Buffer,
    emit: &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send),
}

impl<'a> ProfileRows<'a> {
    pub(super) fn new(
        gathered: &'a Gathered<'_>,
        timing: Timing,
        ids: &'a WideIds,
        emit: &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    ) -> Self {
        let (threads, open, text) = Default::default();
        Self { nodes: Nodes::new(gathered), timing, ids, threads, open, text, emit }
    }

    pub(super) fn write(&mut self, chunks: &Chunks) -> Result<()> {
        for chunk in &chunks.list {
            if self.threads.last() != Some(&chunk.thread) {
                self.close();
            }
            let mut profile = self.open.take().unwrap_or_else(|| self.start(chunk));
            let (timing, time) = (self.timing, self.timing.start(chunk.first));
            self.put_nodes(&profile, time, &chunks.stacks[chunk.stacks.clone()])?;

            let [before, after] = chunk.text.clone().map(|range| &chunks.text[range]);
            profile.open_event("ProfileChunk", time, &mut self.text);
            self.text.put(before);
            self.text.room(32).put_uint(time.0 - timing.start(profile.last).0);
            self.text.put(after);
            self.text.put("}}}");

            let seam = timing.pause(profile.last, chunk.first);
            for &pause in seam.iter().chain(&chunks.pauses[chunk.pauses.clone()]) {
                profile.put_stop(pause, &mut self.text);
            }
            profile.last = chunk.last;
            profile.samples += chunk.stacks.len() as u64;
            self.open = Some(profile);
            self.send_if_full()?;
        }
        Ok(())
    }

    /// Returns the threads that have a profile.
    pub(super) fn finish(mut self) -> Result<Vec<Thread>> {
        self.close();
        (self.emit)(&self.text)?;
        Ok(self.threads)
    }

    fn send_if_full(&mut self) -> Result<()> {
        if self.text.end() >= ROW_BYTES {
            (self.emit)(&self.text)?;
            self.text.truncate(0);
        }
        Ok(())
    }

    fn start(&mut self, &Chunk { thread, first, .. }: &Chunk) -> Profile {
        self.threads.push(thread);
        let id = ProfileId(self.threads.len() as u32);
        let thread = self.ids.thread_text(thread, || {});
        let profile = Profile { id, thread, first, last: first, samples: 0 };
        let (time, unit) = (self.timing.start(first), self.timing.sampling.unit.name());
        profile.put_start(time, &mut self.text);
        // DevTools takes the start from `ts`, and the others from `startTime`.
        profile.open_event("Profile", time, &mut self.text);
        self.text.put(format!(r#""startTime":{},"unit":"{unit}"}}}}}}"#, time.0));
        profile
    }

    /// Writes the nodes that are new in `sampled`, in chunks that have no samples.
    fn put_nodes(&mut self, profile: &Profile, time: Micros, sampled: &[StackId]) -> Result<()> {
        let mut missing = self.nodes.missing(profile.id, sampled).into_iter().peekable();
        let mut root = (profile.samples == 0).then_some(nodes::ROOT);
        while root.is_some() || missing.peek().is_some() {
            profile.open_event("ProfileChunk", time, &mut self.text);
            self.text.put(r#""cpuProfile":{"nodes":["#);
            let start = self.text.end();
            self.text.put(root.take().unwrap_or_default());
            while let Some(stack) = missing.next_if(|_| self.text.end() - start < ROW_BYTES) {
                self.text.put(if self.text.end() == start { "" } else { "," });
                self.nodes.put(stack, &mut self.text);
            }
            self.text.put(r#"],"samples":[]},"weights":[],"timeDeltas":[]}}}"#);
            self.send_if_full()?;
        }
        Ok(())
    }

    fn close(&mut self) {
        let Some(profile) = self.open.take() else { return };
        let length = self.timing.length(profile.last);
        let length = length.unwrap_or_else(|| profile.usual_gap(self.timing.sampling));
        let end = self.timing.after(profile.last, length);
        profile.open_event("ProfileChunk", end, &mut self.text);
        self.text.put(format!(r#""endTime":{},"weights":[]}}}}}}"#, end.0));
        profile.put_stop(end, &mut self.text);
    }
}

impl Profile {
    /// The time between samples, in nanoseconds.
    fn usual_gap(&self, sampling: Sampling) -> u64 {
        let mean = self.last.time.0.abs_diff(self.first.time.0).checked_div(self.samples - 1);
        let nanos = |interval: Nanos| interval.0.unsigned_abs();
        sampling.interval.map(nanos).or(mean).unwrap_or(nanos(Sampling::NOMINAL_INTERVAL))
    }

    /// Writes a row from its start to its `ts`. `opening` ends in the start of the name.
    fn open_row(&self, opening: &str, name: &str, time: Micros, text: &mut Buffer) {
        let mut room = text.room(256);
        room.put(opening);
        room.put(name);
        room.put("\"");
        self.thread.put(&mut room);
        room.put(r#","ts":"#);
        room.put_uint(time.0);
    }

    /// Writes a row up to the first key of its data.
    fn open_event(&self, name: &str, time: Micros, text: &mut Buffer) {
        self.open_row(EVENT, name, time, text);
        text.put(format!(r#","id":"{:#x}","args":{{"data":{{"#, self.id.0));
    }

    fn put_start(&self, time: Micros, text: &mut Buffer) {
        self.open_row(MARK, "starts", time, text);
        // DevTools leaves an event at zero out of the time that it draws.
        text.put(if time.0 == 0 { ".001}" } else { "}" });
    }

    fn put_stop(&self, time: Micros, text: &mut Buffer) {
        self.open_row(MARK, "stops", time, text);
        // An instant ends DevTools' stack only if it names one of its own. This one has no frames.
        text.put(r#","args":{"data":{"sampleTraceId":1}}}"#);
    }
}
