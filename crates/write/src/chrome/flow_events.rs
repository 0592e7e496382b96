//! The worker's half of [`flows`](super::flows): it sets flow events aside, to be sorted.

use tracemill_engine::sort::{Row, RunWriter};
use tracemill_engine::{Buffer, Result, pack};
use tracemill_model::{Event, Fingerprint, Nanos, Offset, Phase};

use super::snippets::{SnippetId, Snippets};
use crate::flows::{PHASES, lane};
use crate::json::BigInts;
use crate::trace_event::{ThreadText, put_args, put_label, row_room};

const CACHED_LABELS: usize = 4096;
/// A sorted row's first value is this, or else an event's phase and the numbers of its texts.
const AMENDMENT: u64 = 4;

/// A flow event as it comes out of the sort.
pub(super) struct FlowEvent<'a> {
    pub(super) id: u64,
    pub(super) time: u64,
    pub(super) pid: u64,
    pub(super) phase: Phase,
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
        let phase = PHASES[about as usize & 3];
        Self { id, time, pid, phase, label, thread, args: rest }
    }
}

/// What tells a flow event from all others.
#[derive(Clone, Copy)]
pub(super) struct FlowKey {
    pub(super) id: u64,
    pub(super) time: Nanos,
    pub(super) at: Offset,
}

impl FlowKey {
    #[inline(always)]
    fn push(
        self,
        about: u64,
        pid: u64,
        payload: &[u8],
        sorter: &mut RunWriter<'_, '_>,
    ) -> Result<()> {
        // An amendment comes out just before its event.
        let key = [self.id, self.time.0 as u64, self.at.0 + u64::from(about != AMENDMENT)];
        sorter.push(lane(self.id), Row { key, values: [about, pid], payload })
    }
}

/// A change to a flow event that is already in the sort.
pub(super) enum Amendment {
    /// Write it a nanosecond early.
    Earlier,
    /// Write it just after this row.
    After(Vec<u8>),
}

impl Amendment {
    pub(super) fn store(&self, flow: FlowKey, sorter: &mut RunWriter<'_, '_>) -> Result<()> {
        match self {
            Self::Earlier => flow.push(AMENDMENT, 0, &[], sorter),
            Self::After(row) => flow.push(AMENDMENT, 0, row, sorter),
        }
    }

    #[inline(always)]
    pub(super) fn read(row: Row<'_>) -> Option<Self> {
        (row.values[0] == AMENDMENT).then(|| match row.payload {
            [] => Self::Earlier,
            text => Self::After(text.to_vec()),
        })
    }
}

/// One worker's flow events.
pub(super) struct FlowEvents<'s, 'a> {
    sorter: RunWriter<'s, 'a>,
    snippets: &'s Snippets,
    labels: Box<[(Fingerprint, SnippetId)]>,
    payload: Buffer,
}

impl<'s, 'a> FlowEvents<'s, 'a> {
    pub(super) fn new(sorter: RunWriter<'s, 'a>, snippets: &'s Snippets) -> Self {
        let labels = vec![(Fingerprint::default(), SnippetId::NONE); CACHED_LABELS].into();
        Self { sorter, snippets, labels, payload: Buffer::default() }
    }

    /// `thread_snippet` remembers the number of `thread_text` from call to call.
    #[inline(never)]
    pub(super) fn push(
        &mut self,
        at: Offset,
        event: Event<'_>,
        (phase, id): (Phase, u64),
        (thread_text, thread_snippet): (&ThreadText, &mut SnippetId),
    ) -> Result<()> {
        let Event { time, thread, category, name, args, .. } = event;
        self.payload.truncate(0);
        let key = event.label_key();
        let slot = (key.0 >> 32) as usize % CACHED_LABELS;
        if self.labels[slot].0 != key || self.labels[slot].1 == SnippetId::NONE {
            let render = |text: &mut Buffer| {
                put_label(&mut row_room(text, category, name), r#""cat":""#, category, name)
            };
            self.labels[slot] = (key, self.share(render));
        }
        if *thread_snippet == SnippetId::NONE {
            *thread_snippet = self.share(|text| thread_text.put(&mut text.room(128)));
        }
        let label = self.labels[slot].1;
        if !args.is_empty() {
            put_args(&mut self.payload, r#","args":{"#, args, BigInts::Quoted, |_| true);
        }
        let about = phase as u64 | u64::from(label.0) << 8 | u64::from(thread_snippet.0) << 24;
        FlowKey { id, time, at }.push(about, thread.pid.0, &self.payload, &mut self.sorter)
    }

    /// Finds the number of the text that `render` writes, or else leaves it in the payload.
    #[cold]
    fn share(&mut self, render: impl FnOnce(&mut Buffer)) -> SnippetId {
        let start = self.payload.end();
        self.payload.put([0; 4]);
        render(&mut self.payload);
        let (len, text) = self.payload[start..].split_at_mut(4);
        len.copy_from_slice(&(text.len() as u32).to_le_bytes());
        let id = self.snippets.add(text);
        if id != SnippetId::NONE {
            self.payload.truncate(start);
        }
        id
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.sorter.flush()
    }
}
