//! Writes the sorted records, and settles the ties that no order of them would.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::mem;
use std::ops::ControlFlow;

use hashbrown::HashMap;
use tracemill_engine::sort::Merge;
use tracemill_engine::{Context, Result, Stage};
use tracemill_model::{Loss, Nanos, Offset, Thread};

use super::deferred::{self, About, Role};
use super::document::{Desk, Document};

/// How many flow events may wait: in all for the slices of their own time, and on each thread for
/// its next slice.
const MOST_WAITING: usize = 256;
const ROWS_BETWEEN_REPORTS: usize = 1 << 16;

/// What is added to every time, so that none is negative.
#[derive(Clone, Copy)]
pub(super) struct Shift(pub u64);

impl Shift {
    #[inline(always)]
    pub(super) fn apply(self, time: Nanos) -> Nanos {
        Nanos(time.0.saturating_add_unsigned(self.0))
    }
}

/// The threads that have slices, instants or flows, and whether a slice there lacks a begin or an end.
pub(super) type Sliced = BTreeMap<Thread, bool>;

pub(super) fn write(
    context: &Context,
    mut sorted: Merge<'_>,
    shift: Shift,
    document: &mut Document<'_>,
) -> Result<Sliced> {
    let (threads, flows, ends, latest, now) = Default::default();
    let mut ties = Ties { document, shift, threads, flows, ends, latest, now };
    loop {
        let (mut left, mut written) = (ROWS_BETWEEN_REPORTS, Ok(()));
        let has_more = sorted.read(|_, row| {
            let (about, records) = deferred::read(row);
            (left, written) = (left - 1, ties.take(about, records));
            if left == 0 || written.is_err() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        written?;
        if !has_more {
            return ties.finish();
        }
        let (done, total) = sorted.progress();
        context.progress(Stage::Ordering, done, Some(total));
    }
}

type Waiting = (About, Box<[u8]>);

#[derive(Default)]
struct ThreadState {
    begins: Vec<OpenBegin>,
    has_stray_end: bool,
    /// The complete events that became begins and are still open: each one's end, position, and
    /// the number of begins that were open around it.
    reopened: Vec<(Nanos, Offset, usize)>,
    /// The ends of flows that lead to the next slice.
    arriving: Vec<Waiting>,
}

struct OpenBegin {
    start: Nanos,
    /// The end and position of the longest complete event that starts with it.
    rival: Option<(Nanos, Offset)>,
}

struct Ties<'d, 'a> {
    document: &'d mut Document<'a>,
    shift: Shift,
    threads: HashMap<Thread, ThreadState>,
    /// Flow events of this time. They follow the complete events that they may belong to.
    flows: Vec<Waiting>,
    /// The ends that reopened events need.
    ends: BinaryHeap<Reverse<(Nanos, Thread)>>,
    /// The row before, and where its records start on the page.
    latest: Option<(About, usize)>,
    now: Nanos,
}

impl Ties<'_, '_> {
    fn take(&mut self, about: About, records: &[u8]) -> Result<()> {
        let About { role, time, thread, at, .. } = about;
        if mem::replace(&mut self.now, time) != time {
            self.put_flows()?;
            self.put_ends(time)?;
        }
        if role == Role::Other {
            return self.put(about, records);
        }
        let is_edge = matches!(role, Role::Begin | Role::End | Role::EarlyEnd);
        if self.flows.len() >= MOST_WAITING
            || (is_edge && self.flows.iter().any(|(flow, _)| flow.thread == thread))
        {
            self.put_flows()?;
        }
        let state = self.threads.entry(thread).or_default();
        match role {
            Role::FlowToNext if state.arriving.len() < MOST_WAITING => {
                state.arriving.push((about, records.into()));
                return Ok(());
            }
            Role::Flow | Role::FlowToNext => {
                if role == Role::FlowToNext {
                    self.document.count(Loss::FlowTie, at);
                }
                self.flows.push((about, records.into()));
                return Ok(());
            }
            Role::End | Role::EarlyEnd => {
                let own = (time, if role == Role::End { at } else { Offset(0) });
                state.has_stray_end |= state.begins.is_empty();
                // That event was its parent, which only this end could tell.
                if state.begins.pop().is_some_and(|begin| begin.rival > Some(own)) {
                    self.document.count(Loss::SliceOrder, at);
                }
                return self.put(about, records);
            }
            Role::Begin => state.begins.push(OpenBegin { start: time, rival: None }),
            Role::Complete(end) => {
                if let Some(begin) = state.begins.last_mut().filter(|begin| begin.start == time) {
                    begin.rival.get_or_insert((end, at));
                }
                // Of two equal complete events Perfetto takes the first for the parent, and other
                // readers the second. All agree once the parent is a begin and an end.
                let is_twin = |(parent, _): &(About, usize)| {
                    (parent.role, parent.time, parent.thread) == (role, time, thread) && end > time
                };
                if let Some((_, start)) = self.latest.filter(is_twin) {
                    if state.reopened.last().is_some_and(|&(outer, ..)| outer < end) {
                        self.document.count(Loss::SliceOrder, at);
                    } else {
                        self.document.page().records.reopen_complete(start);
                        state.reopened.push((end, at, state.begins.len()));
                        self.ends.push(Reverse((end, thread)));
                    }
                }
            }
            Role::Instant | Role::Other => {}
        }
        self.flows
            .extend(state.arriving.drain(..).map(|(flow, bytes)| (About { time, ..flow }, bytes)));
        self.put(about, records)
    }

    #[inline]
    fn put(&mut self, about: About, records: &[u8]) -> Result<()> {
        self.document.flush_if_full()?;
        self.document.select(about.provider);
        let (page, shift) = (&mut self.document.page().records, self.shift);
        let start = page.len();
        page.append(records);
        if about.role == Role::FlowToNext {
            page.move_times(start, |_| shift.apply(about.time).0.cast_unsigned());
        } else if shift.0 > 0 {
            page.move_times(start, |time| shift.apply(Nanos(time.cast_signed())).0.cast_unsigned());
        }
        self.latest = Some((about, start));
        Ok(())
    }

    fn put_flows(&mut self) -> Result<()> {
        let mut flows = mem::take(&mut self.flows);
        flows.drain(..).try_for_each(|(about, records)| self.put(about, &records))?;
        self.flows = flows;
        Ok(())
    }

    fn put_ends(&mut self, until: Nanos) -> Result<()> {
        while let Some(&Reverse((end, thread))) = self.ends.peek().filter(|next| next.0.0 <= until)
        {
            self.ends.pop();
            let state = self.threads.entry(thread).or_default();
            // It partly overlaps a begin and its end, which a reader will pair otherwise.
            if let Some((_, at, _)) =
                state.reopened.pop().filter(|&(.., around)| around < state.begins.len())
            {
                self.document.count(Loss::SliceOrder, at);
            }
            self.document.flush_if_full()?;
            let time = self.shift.apply(end).0.cast_unsigned();
            self.document.page().records.end(time, (thread.pid.0, thread.tid.0), "", "");
            self.latest = None;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Sliced> {
        let is_unbalanced = |state: &ThreadState| state.has_stray_end || !state.begins.is_empty();
        let threads = self.threads.iter().map(|(&thread, state)| (thread, is_unbalanced(state)));
        let threads = Sliced::from_iter(threads);
        // No slice came for these, so they keep their own times.
        for thread in threads.keys() {
            self.flows.append(&mut self.threads.entry(*thread).or_default().arriving);
            self.put_flows()?;
        }
        self.put_ends(Nanos::MAX)?;
        Ok(threads)
    }
}
