//! Spares the sorter the begins and ends that cancel out on one side of a window.
//!
//! A worker takes a begin and the next end in the file for a pair, which in time order they may not
//! be. Dropping them still changes nothing in the window, unless they enclose the edge of a slice
//! that reaches into it. So their times go on a tape, to be checked once those slices are known.

use hashbrown::HashSet;
use tracemill_model::{Event, EventKind, Nanos, Offset, Thread};

use super::entry::{Position, ThreadNumber};
use super::paired;
use crate::pack::record::{put_args, put_text, take_text};
use crate::spill::Tape;
use crate::{Buffer, Result, pack};

/// An edge's place in its thread's order.
pub(super) type Place = (Nanos, Position);

/// A begin outside the window that has met no end yet.
struct Held {
    at: Offset,
    time: Nanos,
    is_before: bool,
    /// How many of its thread's dropped pairs came before it.
    dropped: u32,
    /// Where its category, name and arguments start in [`Edges::texts`], and where they end.
    bounds: [u32; 4],
}

/// One thread's edges in the current stretch of the file.
#[derive(Default)]
pub(super) struct ThreadEdges {
    held: Vec<Held>,
    /// Only the outermost.
    dropped: Vec<(Place, Place)>,
}

/// One worker's edges in the current stretch.
#[derive(Default)]
pub(super) struct Edges {
    /// The worker's indexes of the threads that have any.
    pub(super) threads: Vec<usize>,
    texts: Buffer,
    description: Buffer,
    /// A frame for the tape.
    dropped: Buffer,
    latest: Place,
}

impl Edges {
    /// Takes an edge that is before the window or after it, and returns whether it is dealt with.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        (index, thread): (usize, &mut ThreadEdges),
        at: Offset,
        event: Event<'_>,
        is_before: bool,
    ) -> bool {
        let time = event.time;
        if matches!(event.kind, EventKind::Begin) {
            if thread.held.is_empty() && thread.dropped.is_empty() {
                self.threads.push(index);
            }
            let category = self.texts.end() as u32;
            put_text(&mut self.texts, event.category);
            let name = self.texts.end() as u32;
            put_text(&mut self.texts, event.name);
            let args = self.texts.end() as u32;
            if !event.args.is_empty() {
                put_args(&mut self.texts, event.args);
            }
            let (dropped, bounds) =
                (thread.dropped.len() as u32, [category, name, args, self.texts.end() as u32]);
            thread.held.push(Held { at, time, is_before, dropped, bounds });
            return true;
        }
        let Some(begin) =
            thread.held.last().filter(|begin| begin.is_before == is_before && begin.time <= time)
        else {
            return false;
        };
        if begin.bounds[3] as usize == self.texts.end() {
            self.texts.truncate(begin.bounds[0] as usize);
        }
        let (mut first, mut last) =
            ((begin.time, Position::of(begin.at)), (time, Position::of(at)));
        for &(inner_first, inner_last) in &thread.dropped[begin.dropped as usize..] {
            // That takes edges that are out of order.
            if inner_first.0 < first.0 || inner_last.0 > last.0 {
                (first, last) = (first.min(inner_first), last.max(inner_last));
            }
        }
        thread.dropped.truncate(begin.dropped as usize);
        thread.dropped.push((first, last));
        thread.held.truncate(thread.held.len() - 1);
        true
    }

    /// Whether the held begins take so much room that the stretch should end.
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.texts.end() > 1 << 20
    }

    /// Ends a thread's stretch, and gives up its held begins, each with its description.
    pub(super) fn release(
        &mut self,
        (thread, number): (Thread, ThreadNumber),
        edges: &mut ThreadEdges,
        mut take: impl FnMut(Offset, Event<'_>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        for (first, last) in edges.dropped.drain(..) {
            let ([time, position], [length, distance]) =
                (steps(self.latest, first), steps(first, last));
            pack::put_row(&mut self.dropped, [number.0.into(), time, position, length, distance]);
            self.latest = first;
        }
        for Held { at, time, bounds: [category, name, args, end], .. } in edges.held.drain(..) {
            let mut bytes = &self.texts[category as usize..end as usize];
            let (category, name) = (
                take_text(&mut bytes, (name - category).into()).into(),
                take_text(&mut bytes, (args - name).into()).into(),
            );
            paired::describe_edge(&mut self.description, Position::of(at));
            self.description.put(bytes);
            take(
                at,
                Event { kind: EventKind::Begin, time, thread, category, name, args: &[] },
                &self.description,
            )?;
        }
        Ok(())
    }

    /// To be called once all threads are released.
    pub(super) fn start_stretch(&mut self) {
        self.texts.truncate(0);
    }

    /// Gives `store` the dropped pairs so far, if they are at least so many bytes.
    pub(super) fn flush(
        &mut self,
        least: usize,
        store: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if self.dropped.end() >= least {
            self.dropped.put(pack::PADDING);
            store(&self.dropped)?;
            self.dropped.truncate(0);
            self.latest = Place::default();
        }
        Ok(())
    }
}

#[inline(always)]
fn steps(from: Place, to: Place) -> [u64; 2] {
    [
        pack::from_signed(to.0.0.wrapping_sub(from.0.0)),
        pack::from_signed(to.1.0.wrapping_sub(from.1.0) as i64),
    ]
}

#[inline(always)]
fn after(from: Place, time: u64, position: u64) -> Place {
    (
        Nanos(from.0.0.wrapping_add(pack::to_signed(time))),
        Position(from.1.0.wrapping_add_signed(pack::to_signed(position))),
    )
}

/// The threads on which a dropped pair encloses one of the `outer` edges, which are by thread number.
pub(super) fn misjudged(dropped: &Tape<'_>, outer: &mut [Vec<Place>]) -> Result<HashSet<usize>> {
    outer.iter_mut().for_each(|edges| edges.sort_unstable());
    let (mut threads, mut frames) = (HashSet::new(), dropped.frames());
    while let Some(frame) = frames.read()? {
        let (mut rows, mut first) = (&frame[..], Place::default());
        while pack::has_rows(rows) {
            let [thread, time, position, length, distance] = pack::take_row(&mut rows);
            first = after(first, time, position);
            let edges = &outer[thread as usize];
            let next = edges.get(edges.partition_point(|&edge| edge < first));
            if next.is_some_and(|&edge| edge < after(first, length, distance)) {
                threads.insert(thread as usize);
            }
        }
    }
    Ok(threads)
}
