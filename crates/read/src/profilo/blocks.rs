//! Pairs the begins and ends of blocks, by thread and kind, in order of time and then of logging.
//!
//! Every block becomes a complete event, even one that lacks a begin or an end. Given as it is,
//! such a begin would be closed by a stray end of another kind.

use std::ops::{ControlFlow, Range};

use tracemill_engine::pack::{time_word, word_time};
use tracemill_engine::sort::{Key, Lane, Merge, Row, RunWriter};
use tracemill_engine::{Batch, Context, Result, Stage};
use tracemill_model::{Loss, Losses, Nanos, Offset, Thread};

use super::details::{Detail, Details};
use super::entry::{BlockKind, Entry, EntryId, EntryKind};
use super::records::{Records, What};

const BATCH_BYTES: usize = 256 << 10;

/// Sets begins and ends aside.
pub(super) struct Edges<'s, 'a> {
    sorter: RunWriter<'s, 'a>,
    last_id: EntryId,
    /// That id, had ids never wrapped. File order would not do, since some stretches run backwards.
    logged: i64,
}

impl<'s, 'a> Edges<'s, 'a> {
    pub(super) fn new(sorter: RunWriter<'s, 'a>) -> Self {
        // Far enough from zero that a backward stretch stays above it.
        Self { sorter, last_id: EntryId(0), logged: 1 << 38 }
    }

    #[inline]
    pub(super) fn add(&mut self, thread: Thread, edge: &Entry, details: Details<'_>) -> Result<()> {
        let values = match edge.kind {
            EntryKind::Begin(kind) => [kind as u64, 0],
            EntryKind::End(kind) => [kind as u64, 1],
            _ => return Ok(()),
        };
        self.logged = self.logged.wrapping_add(edge.id.since(self.last_id));
        self.last_id = edge.id;
        let key = [time_word(edge.time), self.logged as u64, edge.at.0];
        let lane = Lane(thread.tid.0, 0, thread.pid.0);
        self.sorter.push(lane, Row { key, values, payload: details.0 })
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.sorter.flush()
    }
}

/// A begin or an end, as it comes back.
#[derive(Clone, Copy)]
struct Edge<'a> {
    time: Nanos,
    at: Offset,
    details: Details<'a>,
}

impl<'a> Edge<'a> {
    fn new([time, _, at]: Key, details: &'a [u8]) -> Self {
        Self { time: word_time(time), at: Offset(at), details: Details(details) }
    }
}

/// A thread's open blocks of one kind.
#[derive(Default)]
struct Open {
    /// Each with the start of its details.
    begins: Vec<(Key, usize)>,
    details: Vec<u8>,
}

pub(super) struct Pairing<'a> {
    merge: Merge<'a>,
    blocks: Blocks,
    /// The thread of the rows that are being read, or none once they have run out.
    reading: Option<Thread>,
    /// The first row of that thread, while the blocks of the one before are being closed.
    held: Option<(Key, [u64; 2], Vec<u8>)>,
}

impl<'a> Pairing<'a> {
    /// Blocks that lack a begin or an end reach `bounds`.
    pub(super) fn new(merge: Merge<'a>, bounds: Range<Nanos>) -> Self {
        let (thread, open, records) = Default::default();
        let blocks = Blocks { bounds, thread, open, last: None, records };
        Self { merge, blocks, reading: Some(thread), held: None }
    }

    pub(super) fn next_batch(
        &mut self,
        context: &Context,
        losses: &mut Losses,
    ) -> Result<Option<Batch<'static>>> {
        let (done, total) = self.merge.progress();
        context.progress(Stage::Ordering, done, Some(total));
        while !self.blocks.is_full() {
            if self.reading == Some(self.blocks.thread) {
                self.read(losses)?;
            } else if !self.blocks.close_innermost(losses) {
                let Some((thread, (key, values, payload))) = self.reading.zip(self.held.take())
                else {
                    break;
                };
                (self.blocks.thread, self.blocks.last) = (thread, None);
                self.blocks.take(Row { key, values, payload: &payload }, losses);
            }
        }
        let records = &mut self.blocks.records;
        Ok((records.size() > 0).then(|| records.take_batch()))
    }

    /// Reads until the batch is full or the thread's rows end.
    fn read(&mut self, losses: &mut Losses) -> Result<()> {
        let Self { merge, blocks, reading, held } = self;
        let more = merge.read(|Lane(tid, _, pid), row| {
            let thread = Thread::new(pid, tid);
            if thread != blocks.thread {
                (*reading, *held) = (Some(thread), Some((row.key, row.values, row.payload.into())));
                return ControlFlow::Break(());
            }
            blocks.take(row, losses);
            if blocks.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        *reading = reading.filter(|_| more);
        Ok(())
    }
}

/// Makes one thread's blocks.
struct Blocks {
    bounds: Range<Nanos>,
    thread: Thread,
    open: [Open; BlockKind::ALL.len()],
    /// The end and the position of the latest block.
    last: Option<(Nanos, Offset)>,
    records: Records,
}

impl Blocks {
    fn is_full(&self) -> bool {
        self.records.size() >= BATCH_BYTES
    }

    #[inline]
    fn take(&mut self, Row { key, values: [kind, is_end], payload }: Row<'_>, losses: &mut Losses) {
        if is_end == 1 {
            self.close(BlockKind::ALL[kind as usize], Some(Edge::new(key, payload)), losses);
        } else {
            let open = &mut self.open[kind as usize];
            open.begins.push((key, open.details.len()));
            open.details.extend_from_slice(payload);
        }
    }

    /// Ends the open block that began last, or returns false if there is none.
    fn close_innermost(&mut self, losses: &mut Losses) -> bool {
        let last_begin = |kind: BlockKind| Some((kind, self.open[kind as usize].begins.last()?.0));
        let innermost = BlockKind::ALL.into_iter().filter_map(last_begin).max_by_key(|it| it.1);
        let Some((kind, _)) = innermost else { return false };
        self.close(kind, None, losses);
        true
    }

    #[inline]
    fn close(&mut self, kind: BlockKind, end: Option<Edge<'_>>, losses: &mut Losses) {
        let open = &mut self.open[kind as usize];
        let popped = open.begins.pop();
        let begin = popped.map(|(key, details)| Edge::new(key, &open.details[details..]));
        let missing = |time| Edge { time, at: Offset(0), details: Details::default() };
        let (from, to) =
            (begin.unwrap_or(missing(self.bounds.start)), end.unwrap_or(missing(self.bounds.end)));
        // Of two equal slices the one at the higher position is the parent, and here that is the
        // one that closes later.
        let mut at = from.at.max(to.at);
        losses.add_many(Loss::MissingBegin, begin.is_none().into(), at);
        losses.add_many(Loss::MissingEnd, end.is_none().into(), at);
        if let Some((_, child)) = self.last.filter(|&(time, _)| time == to.time) {
            at = at.max(child.plus(1));
        }
        self.last = Some((to.time, at));

        let details = self.records.keep(|out| {
            from.details.put_with_end(to.details, out);
            if begin.is_none() || end.is_none() {
                Detail::Flag(b"incomplete").put(out);
            }
        });
        self.records.add(at, from.time, self.thread, What::Block { kind, end: to.time, details });
        open.details.truncate(popped.map_or(0, |(_, details)| details));
    }
}
