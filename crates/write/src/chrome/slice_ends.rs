//! The worker's half of [`pairing`](super::pairing): it passes on the few events that may need
//! mending, and forgets each pair that is plainly fine.

use std::ops::Range;

use hashbrown::HashMap;
use tracemill_model::{Fingerprint, Nanos, Offset, ProviderId, Thread};

/// More than a piece has, unless its provider changes all the time.
const USUAL_THREADS: usize = 1024;

/// A thread's place in one piece's list. It may be stale, and is checked on each use.
#[derive(Clone, Copy, Default)]
pub(super) struct ThreadIndex(pub u32);

/// Where a row is in a piece's text.
#[derive(Clone, Copy, Default)]
pub(super) struct RowPlace {
    start: u32,
    phase: u32,
    end: u32,
}

impl RowPlace {
    #[inline(always)]
    pub(super) fn new(start: usize, phase: usize, end: usize) -> Self {
        Self { start: start as u32, phase: phase as u32, end: end as u32 }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The position of the phase's letter.
    pub(super) fn phase(self) -> usize {
        self.phase as usize
    }

    /// For a begin or an end.
    pub(super) fn has_args(self) -> bool {
        self.end - self.phase > r#"E"}"#.len() as u32
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EdgeKind {
    Begin(Fingerprint),
    End(Fingerprint),
    /// A complete event with this end, which may start together with an open begin.
    Complete(Nanos),
    Instant,
    /// A flow event with this id. Its row is not in the piece.
    Flow(u64),
}

/// A row that the emitter must look at.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) kind: EdgeKind,
    pub(super) time: Nanos,
    pub(super) row: RowPlace,
    pub(super) at: Offset,
    /// Whether the thread's event before it has the same time, if that is in this piece.
    pub(super) tied: Option<bool>,
}

/// A thread's events in one stretch of a piece. Each provider pairs its own begins and ends, so a
/// stretch has those of one.
pub(super) struct ThreadEnds {
    pub(super) thread: Thread,
    /// None if it is that of the piece before.
    pub(super) provider: Option<ProviderId>,
    in_use: bool,
    /// In file order.
    pub(super) edges: Vec<Edge>,
    /// The time of the thread's latest event in file order, or of its end if it is complete.
    pub(super) latest: Option<Nanos>,
    /// No begin of an earlier piece is later than this.
    earliest: Nanos,
    /// The start of the latest complete event. JSON has those before the events inside them.
    started: Nanos,
    /// A bit for the time of each begin in this piece, which spares most complete events an edge.
    begin_times: u64,
    /// Whether it has a complete event that is sure to stay one.
    pub(super) has_complete: bool,
}

#[derive(Default)]
pub(super) struct SliceEnds {
    /// The first `len` are of this piece; the rest keep their allocations.
    threads: Vec<ThreadEnds>,
    len: usize,
    /// Those of the current stretch, which are the last.
    indexes: HashMap<Thread, ThreadIndex>,
    /// The provider of that stretch and of later pieces, if it was named.
    pub(super) provider: Option<ProviderId>,
}

impl SliceEnds {
    pub(super) fn clear(&mut self) {
        self.end_stretch();
        // A later piece may never come to a slot again.
        for (index, state) in self.threads[..self.len].iter_mut().enumerate() {
            state.edges.clear();
            state.edges.shrink_to(if index < USUAL_THREADS { 64 } else { 4 });
        }
        (self.len, self.provider) = (0, None);
    }

    pub(super) fn switch_to(&mut self, provider: ProviderId) {
        if self.provider.replace(provider) != Some(provider) {
            self.end_stretch();
        }
    }

    fn end_stretch(&mut self) {
        let stretch = &mut self.threads[self.len - self.indexes.len()..self.len];
        stretch.iter_mut().for_each(|state| state.in_use = false);
        self.indexes.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The threads that have events in this piece, stretch by stretch.
    #[inline(always)]
    pub(super) fn threads(&self) -> &[ThreadEnds] {
        &self.threads[..self.len]
    }

    #[inline(always)]
    pub(super) fn find(&mut self, thread: Thread, hint: &mut ThreadIndex) -> &mut ThreadEnds {
        if self
            .threads
            .get(hint.0 as usize)
            .is_some_and(|known| known.in_use && known.thread == thread)
        {
            return &mut self.threads[hint.0 as usize];
        }
        *hint = self.insert(thread);
        &mut self.threads[hint.0 as usize]
    }

    #[inline(never)]
    fn insert(&mut self, thread: Thread) -> ThreadIndex {
        let next = self.len;
        let index = *self.indexes.entry(thread).or_insert(ThreadIndex(next as u32));
        if index.0 as usize == next {
            self.len += 1;
            let mut fresh = ThreadEnds {
                thread,
                provider: self.provider,
                in_use: true,
                edges: Vec::new(),
                latest: None,
                earliest: Nanos::MAX,
                started: Nanos::MIN,
                begin_times: 0,
                has_complete: false,
            };
            match self.threads.get_mut(next) {
                Some(old) => {
                    std::mem::swap(&mut fresh.edges, &mut old.edges);

                    *old = fresh;
                }
                None => self.threads.push(fresh),
            }
        }
        index
    }
}

impl ThreadEnds {
    #[inline(always)]
    fn edge(&mut self, kind: EdgeKind, time: Nanos, row: RowPlace, at: Offset) -> Edge {
        let tied = self.latest.replace(time).map(|latest| latest == time);
        Edge { kind, time, row, at, tied }
    }

    #[inline(always)]
    pub(super) fn flow(&mut self, id: u64, time: Nanos, at: Offset) {
        let mut edge = self.edge(EdgeKind::Flow(id), time, RowPlace::default(), at);
        if time == self.started {
            edge.tied = Some(true);
        }
        self.edges.push(edge);
    }

    #[inline(always)]
    pub(super) fn instant(&mut self, time: Nanos, row: RowPlace, at: Offset) {
        let edge = self.edge(EdgeKind::Instant, time, row, at);
        if edge.tied != Some(false) {
            self.edges.push(edge);
        }
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, key: Fingerprint, time: Nanos, row: RowPlace, at: Offset) {
        self.begin_times |= time_bit(time);
        let edge = self.edge(EdgeKind::Begin(key), time, row, at);
        self.edges.push(edge);
    }

    /// Returns whether the row is to be dropped. That spares the emitter an edit where the end has
    /// nothing to add to a slice with no length.
    #[inline(always)]
    pub(super) fn end(&mut self, key: Fingerprint, time: Nanos, row: RowPlace, at: Offset) -> bool {
        let mut edge = self.edge(EdgeKind::End(key), time, row, at);
        let is_plain = |begin: &mut Edge| {
            begin.kind == EdgeKind::Begin(key) && begin.time < time && begin.tied == Some(false)
        };
        if self.edges.pop_if(is_plain).is_some() {
            return false;
        }
        let before = self.edges.iter().rfind(|edge| !matches!(edge.kind, EdgeKind::Flow(_)));
        let is_needless = !row.has_args()
            && before.is_some_and(|it| matches!(it.kind, EdgeKind::Begin(_)) && it.time == time);
        if is_needless {
            edge.row = RowPlace { start: row.start, phase: row.start, end: row.start };
        }
        self.edges.push(edge);
        is_needless
    }

    #[inline(always)]
    pub(super) fn complete(&mut self, length: Nanos, time: Nanos, row: RowPlace, at: Offset) {
        let end = Nanos(time.0.saturating_add(length.0));
        (self.earliest, self.started) = (self.earliest.min(time), time);
        let may_tie = time == self.earliest
            || (self.begin_times & time_bit(time) != 0
                && self.edges.last().is_some_and(|last| time <= last.time));
        if length.0 > 0 {
            self.latest = Some(end);
            self.has_complete |= !may_tie;
            if may_tie {
                self.edges.push(Edge { kind: EdgeKind::Complete(end), time, row, at, tied: None });
            }
        }
    }
}

#[inline(always)]
fn time_bit(time: Nanos) -> u64 {
    1 << ((time.0 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}
