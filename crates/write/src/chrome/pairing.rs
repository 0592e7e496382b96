//! Carries each thread's open slices from piece to piece, for [`mender`](super::mender).

use std::hint::black_box;
use std::io::IoSlice;

use hashbrown::HashMap;
use tracemill_engine::Buffer;
use tracemill_model::{Nanos, ProviderId, Thread};

use super::edits::Edits;
use super::flow_ties::{Moment, Verdicts};
use super::mender::Mender;
use super::open_slices::Stack;
use super::slice_ends::{SliceEnds, ThreadEnds};

/// Past this many open begins the older half is forgotten, which costs their ends' names.
const MOST_OPEN: usize = 1 << 16;

/// One provider's events on one thread.
struct Stream {
    /// An index into [`Pairing::stacks`].
    stack: usize,
    /// The time of its latest event before the current piece.
    latest: Option<Nanos>,
    moment: Moment,
}

#[derive(Default)]
pub(super) struct Pairing {
    /// In order of first appearance.
    stacks: Vec<(Thread, Stack)>,
    stack_indexes: HashMap<Thread, usize>,
    streams: Vec<Stream>,
    stream_indexes: HashMap<(Thread, ProviderId), usize>,
    provider: ProviderId,
    open: usize,
    most_open: usize,
    held: usize,
    has_complete: bool,
    edits: Edits,
    pub(super) verdicts: Verdicts,
}

impl Pairing {
    /// Names the provider of what follows, if that is another.
    pub(super) fn switch_to(&mut self, provider: Option<ProviderId>) {
        self.provider = provider.unwrap_or(self.provider);
    }

    /// The text to write for a piece.
    pub(super) fn mend<'a>(
        &'a mut self,
        text: &'a mut Buffer,
        ends: &SliceEnds,
    ) -> Vec<IoSlice<'a>> {
        self.edits.clear();
        let streams: Vec<_> = ends.threads().iter().map(|state| self.find(state)).collect();
        self.warm_up(&streams);
        self.has_complete = self.has_complete || ends.threads().iter().any(|it| it.has_complete);
        for (state, index) in ends.threads().iter().zip(streams) {
            self.switch_to(state.provider);
            let stream = &mut self.streams[index];
            if !state.edges.is_empty() {
                let stack = &mut self.stacks[stream.stack].1;
                self.open -= stack.len();
                let mut mender = Mender {
                    stack,
                    moment: &mut stream.moment,
                    previous: stream.latest,
                    provider: self.provider,
                    text,
                    edits: &mut self.edits,
                    held: &mut self.held,
                    has_complete: &mut self.has_complete,
                    verdicts: &mut self.verdicts,
                };
                state.edges.iter().for_each(|edge| mender.take(edge));
                mender.end_piece(state);
                self.open += stack.len();
            }
            stream.latest = state.latest.or(stream.latest);
        }
        self.switch_to(ends.provider);
        if self.open > self.most_open.max(MOST_OPEN) {
            self.forget(|open| open / 2, text);
            // With very many threads little can be forgotten, and trying again at once is futile.
            self.most_open = self.open + self.open / 2;
        }
        self.edits.apply(text)
    }

    /// The index of the stream that these events belong to.
    fn find(&mut self, &ThreadEnds { thread, provider, .. }: &ThreadEnds) -> usize {
        *self.stream_indexes.entry((thread, provider.unwrap_or(self.provider))).or_insert_with(
            || {
                let stack = *self.stack_indexes.entry(thread).or_insert(self.stacks.len());
                if stack == self.stacks.len() {
                    self.stacks.push((thread, Stack::new()));
                }
                self.streams.push(Stream { stack, latest: None, moment: Moment::default() });
                self.streams.len() - 1
            },
        )
    }

    /// Another core emitted the last piece, so this state is in its cache. In a loop that does
    /// nothing else, the misses overlap.
    fn warm_up(&self, streams: &[usize]) {
        for &index in streams {
            let stream = &self.streams[index];
            black_box((stream.latest, self.stacks[stream.stack].1.last().map(|open| open.time)));
        }
    }

    /// Every thread that had an event.
    pub(super) fn threads(&self) -> impl Iterator<Item = Thread> {
        self.stacks.iter().map(|&(thread, _)| thread)
    }

    /// The rows that are still held back.
    pub(super) fn finish(&mut self) -> Buffer {
        self.streams.iter_mut().for_each(|stream| stream.moment.finish(&mut self.verdicts));
        let mut text = Buffer::default();
        self.forget(|open| open, &mut text);
        text
    }

    /// Drops `share` of each thread's begins, oldest first, and writes the rows that waited.
    fn forget(&mut self, share: fn(usize) -> usize, text: &mut Buffer) {
        for (_, stack) in &mut self.stacks {
            for mut open in stack.drain(..share(stack.len())) {
                let rows = open.release();
                (self.open, self.held) = (self.open - 1, self.held - rows.len());
                text.put(rows);
            }
            stack.shrink_to_fit();
        }
    }
}
