//! Spares the sorter the begins and ends that pair up outside a window.
//!
//! A begin and the next end of its thread are a pair only if the thread's edges stand in time
//! order in the file. That shows at the end, and if it proves false the input is read again.

use hashbrown::HashMap;
use tracemill_model::{Event, EventKind, Nanos, Offset, Thread};

use super::entry::Position;
use super::paired;
use crate::Buffer;
use crate::pack::record::{put_args, put_text, take_text};

/// What a thread's edges have been like over a stretch of the file.
#[derive(Clone, Copy)]
struct Stretch {
    first: Nanos,
    last: Nanos,
    is_disordered: bool,
    has_dropped: bool,
}

/// The stretches of all threads, from the start of the file.
#[derive(Default)]
pub(super) struct Order(HashMap<Thread, Stretch>);

impl Order {
    /// The threads whose edges are out of order, if any such lost a pair.
    pub(super) fn misjudged(&self) -> Option<hashbrown::HashSet<Thread>> {
        let disordered = || self.0.iter().filter(|(_, stretch)| stretch.is_disordered);
        disordered()
            .any(|(_, stretch)| stretch.has_dropped)
            .then(|| disordered().map(|(&thread, _)| thread).collect())
    }
}

/// A begin outside the window that has met no end yet.
struct Held {
    at: Offset,
    time: Nanos,
    is_before: bool,
    /// Where its category, name and description start in [`Edges::texts`], and where they end.
    bounds: [u32; 4],
}

/// One thread's edges in the current chunk.
#[derive(Default)]
pub(super) struct ThreadEdges {
    stretch: Option<Stretch>,
    held: Vec<Held>,
}

/// One worker's edges in the current chunk.
#[derive(Default)]
pub(super) struct Edges {
    /// The worker's indexes of the threads that have any.
    pub(super) threads: Vec<usize>,
    texts: Buffer,
}

impl Edges {
    /// Takes an edge, and returns whether it is dealt with. `is_before` is none inside the window.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        (index, thread): (usize, &mut ThreadEdges),
        at: Offset,
        event: Event<'_>,
        is_before: Option<bool>,
    ) -> bool {
        self.follow(index, thread, event.time);
        let Some(is_before) = is_before else { return false };
        if event.kind == EventKind::Begin {
            let category = self.texts.end();
            put_text(&mut self.texts, event.category);
            let name = self.texts.end();
            put_text(&mut self.texts, event.name);
            let args = self.texts.end();
            if !event.args.is_empty() {
                put_args(&mut self.texts, event.args);
            }
            let bounds = [category, name, args, self.texts.end()].map(|at| at as u32);
            thread.held.push(Held { at, time: event.time, is_before, bounds });
            return true;
        }
        let Some(begin) = thread.held.pop_if(|begin| begin.is_before == is_before) else {
            return false;
        };
        if begin.bounds[3] as usize == self.texts.end() {
            self.texts.truncate(begin.bounds[0] as usize);
        }
        thread.stretch.iter_mut().for_each(|stretch| stretch.has_dropped = true);
        true
    }

    /// Notes an end that comes before the other edges of its time, wherever it stands.
    pub(super) fn take_early_end(
        &mut self,
        (index, thread): (usize, &mut ThreadEdges),
        time: Nanos,
    ) {
        self.follow(index, thread, time);
        thread.stretch.iter_mut().for_each(|stretch| stretch.is_disordered = true);
    }

    #[inline(always)]
    fn follow(&mut self, index: usize, thread: &mut ThreadEdges, time: Nanos) {
        let stretch = thread.stretch.get_or_insert_with(|| {
            self.threads.push(index);
            Stretch { first: time, last: time, is_disordered: false, has_dropped: false }
        });
        stretch.is_disordered |= time < stretch.last;
        stretch.last = time;
    }

    /// Whether the held begins take so much room that the stretch should end.
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.texts.end() > 1 << 20
    }

    /// Gives up a thread's held begins, each with its description.
    pub(super) fn release(
        &self,
        thread: Thread,
        edges: &mut ThreadEdges,
        scratch: &mut Buffer,
        mut take: impl FnMut(Offset, Event<'_>, &[u8]),
    ) {
        for Held { at, time, bounds: [category, name, args, end], .. } in edges.held.drain(..) {
            let mut bytes = &self.texts[category as usize..end as usize];
            let [category, name] =
                [name - category, args - name].map(|len| take_text(&mut bytes, len.into()).into());
            paired::describe_edge(scratch, Position::of(at));
            scratch.put(bytes);
            take(
                at,
                Event { kind: EventKind::Begin, time, thread, category, name, args: &[] },
                scratch,
            );
        }
    }

    /// To be called once all threads' begins are released.
    pub(super) fn clear_texts(&mut self) {
        self.texts.truncate(0);
    }
}

impl ThreadEdges {
    /// Ends the chunk. Chunks must end in file order.
    pub(super) fn report(&mut self, thread: Thread, order: &mut Order) {
        let Some(later) = self.stretch.take() else { return };
        order
            .0
            .entry(thread)
            .and_modify(|all| {
                all.is_disordered |= later.is_disordered || later.first < all.last;
                all.has_dropped |= later.has_dropped;
                all.last = later.last;
            })
            .or_insert(later);
    }
}
