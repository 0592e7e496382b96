//! The worker's half of [`pairing`](super::pairing): it passes on the few begins and ends that may
//! need mending, and forgets each pair that is plainly fine.

use std::ops::Range;

use hashbrown::HashMap;
use tracemill_model::{Fingerprint, Nanos, Thread};

/// A thread's place in one piece's list. It may be stale, and is checked on each use.
#[derive(Clone, Copy, Default)]
pub(super) struct ThreadIndex(pub u32);

/// Where a row is in a piece's text.
#[derive(Clone, Copy)]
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
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EdgeKind {
    Begin(Fingerprint),
    End(Fingerprint),
    /// A complete event with this end, which may start together with an open begin.
    Complete(Nanos),
}

/// A row that the emitter must look at.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) kind: EdgeKind,
    pub(super) time: Nanos,
    pub(super) row: RowPlace,
}

pub(super) struct ThreadEnds {
    pub(super) thread: Thread,
    in_use: bool,
    /// In file order.
    pub(super) edges: Vec<Edge>,
    /// The time of the thread's latest event in file order, or of its end if it is complete.
    pub(super) latest: Option<Nanos>,
    /// The time at which the thread's first slice in this piece ended.
    first_end: Nanos,
    /// The time of its latest flow events, and the first of those in the piece's list.
    flows: (Nanos, usize),
}

#[derive(Default)]
pub(super) struct SliceEnds {
    /// The first `indexes.len()` are in use; the rest keep their allocations.
    threads: Vec<ThreadEnds>,
    indexes: HashMap<Thread, ThreadIndex>,
}

impl SliceEnds {
    pub(super) fn clear(&mut self) {
        self.threads[..self.indexes.len()].iter_mut().for_each(|state| state.in_use = false);
        self.indexes.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.indexes.is_empty()
    }

    /// The threads that have events in this piece.
    #[inline(always)]
    pub(super) fn threads(&self) -> &[ThreadEnds] {
        &self.threads[..self.indexes.len()]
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
        let next = self.indexes.len();
        let index = *self.indexes.entry(thread).or_insert(ThreadIndex(next as u32));
        if index.0 as usize == next {
            let mut fresh = ThreadEnds {
                thread,
                in_use: true,
                edges: Vec::new(),
                latest: None,
                first_end: Nanos::MAX,
                flows: (Nanos::MIN, 0),
            };
            match self.threads.get_mut(next) {
                Some(old) => {
                    std::mem::swap(&mut fresh.edges, &mut old.edges);
                    fresh.edges.clear();
                    fresh.edges.shrink_to(64);
                    *old = fresh;
                }
                None => self.threads.push(fresh),
            }
        }
        index
    }
}

impl ThreadEnds {
    /// Notes a flow event, and says whether it is clear of the event before it.
    #[inline]
    pub(super) fn note_flow(&mut self, time: Nanos, index: usize) -> bool {
        if self.flows.0 != time {
            self.flows = (time, index);
        }
        self.latest != Some(time)
    }

    /// Notes an event. If flow events came just before it at the same time, returns the first.
    #[inline(always)]
    pub(super) fn instant(&mut self, time: Nanos) -> Option<usize> {
        self.latest = Some(time);
        (self.flows.0 == time).then(|| std::mem::replace(&mut self.flows, (Nanos::MIN, 0)).1)
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, time: Nanos, key: Fingerprint, row: RowPlace) -> Option<usize> {
        self.edges.push(Edge { kind: EdgeKind::Begin(key), time, row });
        self.instant(time)
    }

    #[inline(always)]
    pub(super) fn end(&mut self, time: Nanos, key: Fingerprint, row: RowPlace) -> Option<usize> {
        let edges = &mut self.edges;
        if edges.pop_if(|last| last.kind == EdgeKind::Begin(key) && last.time != time).is_none() {
            edges.push(Edge { kind: EdgeKind::End(key), time, row });
        }
        self.instant(time)
    }

    #[inline(always)]
    pub(super) fn complete(&mut self, time: Nanos, length: Nanos, row: RowPlace) {
        let end = Nanos(time.0.saturating_add(length.0));
        let may_tie = match self.edges.last() {
            Some(Edge { kind: EdgeKind::Begin(_), time: begun, .. }) => *begun == time,
            Some(Edge { kind: EdgeKind::End(_), time: ended, .. }) => time <= *ended,
            Some(Edge { kind: EdgeKind::Complete(_), time: started, .. }) => {
                time <= *started || time <= self.first_end
            }
            None => time <= self.first_end,
        };
        self.first_end = self.first_end.min(end);
        if length.0 > 0 {
            self.latest = Some(end);
            if may_tie {
                self.edges.push(Edge { kind: EdgeKind::Complete(end), time, row });
            }
        }
    }
}
