//! Carries each thread's open slices from piece to piece, for [`mender`](super::mender).

use std::io::IoSlice;

use hashbrown::HashMap;
use tracemill_engine::Buffer;
use tracemill_model::{Nanos, ProviderId, Thread};

use super::edits::Edits;
use super::flow_ties::{Moment, Verdicts};
use super::mender::Mender;
use super::open_slices::Stack;
use super::slice_ends::SliceEnds;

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
    indexes: HashMap<Thread, usize>,
    streams: HashMap<(Thread, ProviderId), Stream>,
    provider: ProviderId,
    open: usize,
    most_open: usize,
    held: usize,
    edits: Edits,
    pub(super) verdicts: Verdicts,
}

impl Pairing {
    /// Names the provider of the pieces that follow.
    pub(super) fn switch_to(&mut self, provider: ProviderId) {
        self.provider = provider;
    }

    /// The text to write for a piece.
    pub(super) fn mend<'a>(
        &'a mut self,
        text: &'a mut Buffer,
        ends: &SliceEnds,
    ) -> Vec<IoSlice<'a>> {
        self.edits.clear();
        for state in ends.threads() {
            let stream = self.streams.entry((state.thread, self.provider)).or_insert_with(|| {
                let stack = *self.indexes.entry(state.thread).or_insert(self.stacks.len());
                if stack == self.stacks.len() {
                    self.stacks.push((state.thread, Stack::new()));
                }
                Stream { stack, latest: None, moment: Moment::default() }
            });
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
                    verdicts: &mut self.verdicts,
                };
                state.edges.iter().for_each(|edge| mender.take(edge));
                mender.end_piece(state);
                self.open += stack.len();
            }
            stream.latest = state.latest.or(stream.latest);
        }
        if self.open > self.most_open.max(MOST_OPEN) {
            self.forget(|open| open / 2, text);
            // With very many threads little can be forgotten, and trying again at once is futile.
            self.most_open = self.open + self.open / 2;
        }
        self.edits.apply(text)
    }

    /// Every thread that had an event.
    pub(super) fn threads(&self) -> impl Iterator<Item = Thread> {
        self.stacks.iter().map(|&(thread, _)| thread)
    }

    /// The rows that are still held back.
    pub(super) fn finish(&mut self) -> Buffer {
        self.streams.values_mut().for_each(|stream| stream.moment.finish(&mut self.verdicts));
        let mut text = Buffer::default();
        self.forget(|open| open, &mut text);
        text
    }

    /// Drops `share` of each thread's begins, oldest first, and writes the rows that waited.
    fn forget(&mut self, share: fn(usize) -> usize, text: &mut Buffer) {
        for (_, stack) in &mut self.stacks {
            for open in stack.drain(..share(stack.len())) {
                let rows = open.into_waiting_rows();
                (self.open, self.held) = (self.open - 1, self.held - rows.len());
                text.put(rows);
            }
            stack.shrink_to_fit();
        }
    }
}
