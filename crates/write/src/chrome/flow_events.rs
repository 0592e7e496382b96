//! The worker's half of [`flows`](super::flows): it sets flow events aside, to be sorted.

use std::ops::Range;

use tracemill_engine::sort::{Lane, Row, RunWriter};
use tracemill_engine::{Buffer, Result, pack};
use tracemill_model::{Event, Fingerprint, Nanos, Offset, Phase, Thread};

use super::snippets::{SnippetId, Snippets};
use crate::trace_event::{BigInts, ThreadText, put_args, put_label, row_room};

/// Many short lanes sort faster than one long one.
const LANE_BITS: u32 = 7;
const CACHED_SNIPPETS: usize = 4096;

/// Mixes the bits of an id.
pub(super) fn scramble(id: u64) -> u64 {
    let mixed = (id ^ id >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// A flow event as it comes out of the sort.
pub(super) struct FlowEvent<'a> {
    pub(super) id: u64,
    pub(super) time: u64,
    pub(super) pid: u64,
    pub(super) phase: Phase,
    /// Whether it is better written a nanosecond early.
    pub(super) moves: bool,
    /// Its category and name, its thread, and its arguments, as JSON.
    pub(super) label: &'a [u8],
    pub(super) thread: &'a [u8],
    pub(super) args: &'a [u8],
}

impl<'a> FlowEvent<'a> {
    #[inline(always)]
    pub(super) fn read(row: Row<'a>, snippets: &'a [Box<[u8]>]) -> Self {
        let Row { key: [id, time, _], values: [about, pid], payload: mut rest } = row;
        let mut text = |id: u16| {
            if SnippetId(id) != SnippetId::NONE {
                return &*snippets[usize::from(id)];
            }
            let len =
                u32::from_le_bytes(pack::take_bytes(&mut rest, 4).try_into().expect("four bytes"));
            pack::take_bytes(&mut rest, len.into())
        };
        let (label, thread) = (text((about >> 8) as u16), text((about >> 24) as u16));
        let phase = [Phase::Begin, Phase::Step, Phase::End, Phase::End][about as usize & 3];
        Self { id, time, pid, phase, moves: about & 4 != 0, label, thread, args: rest }
    }
}

struct Pending {
    at: Offset,
    time: Nanos,
    thread: Thread,
    id: u64,
    /// The phase, whether it moves, and the numbers of its label and its thread's text.
    about: u64,
    may_move: bool,
    payload: Range<usize>,
}

/// One worker's flow events.
pub(super) struct FlowEvents<'s, 'a> {
    sorter: RunWriter<'s, 'a>,
    snippets: &'s Snippets,
    cache: Box<[Option<(Fingerprint, SnippetId)>]>,
    /// Those of the current piece, which may still be moved.
    pending: Vec<Pending>,
    payloads: Buffer,
}

impl<'s, 'a> FlowEvents<'s, 'a> {
    pub(super) fn new(sorter: RunWriter<'s, 'a>, snippets: &'s Snippets) -> Self {
        let cache = vec![None; CACHED_SNIPPETS].into();
        Self { sorter, snippets, cache, pending: Vec::new(), payloads: Buffer::default() }
    }

    /// The index that the next event will get.
    pub(super) fn next_index(&self) -> usize {
        self.pending.len()
    }

    /// Returns the most memory that the event can take, which unlike the true amount depends on
    /// the content alone.
    #[inline(never)]
    pub(super) fn push(
        &mut self,
        at: Offset,
        event: Event<'_>,
        (phase, id): (Phase, u64),
        thread_text: &ThreadText,
        may_move: bool,
    ) -> usize {
        let Event { time, thread, category, name, args, .. } = event;
        let start = self.payloads.end();
        let label = self.share(category.fingerprint().and(name.fingerprint()), |text| {
            put_label(&mut row_room(text, category, name), r#""cat":""#, category, name);
        });
        let thread_key = Fingerprint(scramble(scramble(thread.pid.0 ^ 1 << 63) ^ thread.tid.0));
        let thread_text = self.share(thread_key, |text| thread_text.put(&mut text.room(128)));
        let args_start = self.payloads.end();
        if !args.is_empty() {
            put_args(&mut self.payloads, r#","args":{"#, args, BigInts::Quoted, |_| true);
        }
        let about = phase as u64 | u64::from(label.0) << 8 | u64::from(thread_text.0) << 24;
        self.pending.push(Pending {
            at,
            time,
            thread,
            id,
            about,
            may_move,
            payload: start..self.payloads.end(),
        });
        self.payloads.end() - args_start + category.as_str().len() + name.as_str().len()
    }

    /// Finds the number of the text that `render` writes, or else leaves it in the payload.
    #[inline(always)]
    fn share(&mut self, key: Fingerprint, render: impl FnOnce(&mut Buffer)) -> SnippetId {
        let slot = &mut self.cache[(key.0 >> 32) as usize % CACHED_SNIPPETS];
        if let Some((known, id)) = *slot
            && known == key
        {
            return id;
        }
        let start = self.payloads.end();
        self.payloads.put([0; 4]);
        render(&mut self.payloads);
        let (len, text) = self.payloads[start..].split_at_mut(4);
        len.copy_from_slice(&(text.len() as u32).to_le_bytes());
        let id = self.snippets.add(text);
        if id != SnippetId::NONE {
            *slot = Some((key, id));
            self.payloads.truncate(start);
        }
        id
    }

    /// A viewer would take these flow events after the event that followed them at the same time,
    /// and bind them to the wrong slice. One nanosecond earlier they are safe.
    #[cold]
    pub(super) fn move_earlier(&mut self, first: usize, thread: Thread, time: Nanos) {
        for flow in &mut self.pending[first..] {
            flow.about |=
                u64::from(flow.may_move && flow.thread == thread && flow.time == time) << 2;
        }
    }

    /// Gives the current piece's events to the sorter.
    pub(super) fn store(&mut self) -> Result<()> {
        for flow in self.pending.drain(..) {
            let (key, values) =
                ([flow.id, flow.time.0 as u64, flow.at.0], [flow.about, flow.thread.pid.0]);
            let lane = Lane(scramble(flow.id) >> (64 - LANE_BITS), 0);
            self.sorter.push(lane, Row { key, values, payload: &self.payloads[flow.payload] })?;
        }
        self.payloads.truncate(0);
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.sorter.flush()
    }
}
