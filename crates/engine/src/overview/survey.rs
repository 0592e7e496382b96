//! The first pass: it counts the records, and samples their times, lengths and flows.

use std::cmp::Reverse;
use std::ops::Range;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{Event, EventKind, Nanos, Offset, Phase, Record, Thread};

use super::appetite::{Appetite, Stacks};
use super::pool::Reservoir;
use super::rank::Rank;
use super::shares::{Kind, PerKind};
use crate::pipeline::Outbox;
use crate::{Collector, Context, Result, Trace};

const MOMENTS: usize = 64 << 10;
/// The most flow events for which short slices are kept.
const FLOW_EVENTS: usize = 256 << 10;
/// Fewer items of a sample than this say too little.
pub(super) const TELLING: usize = 32;

/// A record's time, and its rank if it is a slice whose length is known.
pub(super) type Moment = (Nanos, Rank);

#[derive(Clone, Copy)]
pub(super) struct FlowEvent {
    pub(super) thread: Thread,
    pub(super) time: Nanos,
    pub(super) leads_to_next: bool,
}

/// What a trace has.
pub struct Survey {
    pub(super) counts: PerKind<u64>,
    pub(super) wakeups: u64,
    /// How many of the slices are complete events.
    pub(super) completes: u64,
    pub(super) span: Range<Nanos>,
    pub(super) moments: Reservoir<Moment>,
    pub(super) flows: Reservoir<FlowEvent>,
}

impl Survey {
    /// Reads all of `trace`.
    pub fn take(context: &Context, trace: impl Trace) -> Result<Self> {
        let survey = Mutex::new(Self::new());
        let new_surveyor =
            || Surveyor { shared: &survey, own: Self::new(), watched: HashMap::default() };
        trace.scan(context, new_surveyor, |()| Ok(()))?;
        Ok(survey.into_inner())
    }

    fn new() -> Self {
        Self {
            counts: PerKind::default(),
            wakeups: 0,
            completes: 0,
            span: Nanos::MAX..Nanos::MIN,
            moments: Reservoir::new(MOMENTS),
            flows: Reservoir::new(FLOW_EVENTS),
        }
    }

    /// A size that the whole trace would surely take.
    pub fn least_size(&self, appetite: &Appetite) -> u64 {
        let count = |kinds: &[Kind]| kinds.iter().map(|&kind| self.counts[kind]).sum::<u64>();
        let (events, rows) = match appetite.events {
            true => (count(&[Kind::Slices, Kind::Spans, Kind::Instants]), count(&[Kind::Samples])),
            false if appetite.slices == Stacks::Timed && count(&[Kind::Samples]) == 0 => {
                (count(&[Kind::Slices]), 0)
            }
            false => (0, 0),
        };
        let row_bytes = if appetite.samples == Stacks::Timed { appetite.row_bytes } else { 0 };
        events * u64::from(appetite.event_bytes) + rows * u64::from(row_bytes)
    }

    /// A rank that about `count` slices reach, or more.
    pub(super) fn slice_floor(&self, count: f64) -> Rank {
        let mut ranks = Vec::from_iter(self.moments.items.iter().map(|item| item.1.1));
        ranks.sort_unstable_by_key(|&rank| Reverse(rank));
        let index = ((count * self.moments.floor.fraction()) as usize).saturating_add(TELLING);
        ranks.get(index).copied().unwrap_or(Rank::LOWEST)
    }

    fn take_over(&mut self, part: &mut Self) {
        self.counts.add(&std::mem::take(&mut part.counts));
        self.wakeups += std::mem::take(&mut part.wakeups);
        self.completes += std::mem::take(&mut part.completes);
        self.span = self.span.start.min(part.span.start)..self.span.end.max(part.span.end);
        move_items(&mut part.moments, &mut self.moments);
        move_items(&mut part.flows, &mut self.flows);
    }
}

fn move_items<T>(from: &mut Reservoir<T>, to: &mut Reservoir<T>) {
    from.items.drain(..).for_each(|(lot, item)| to.add(lot, item));
    from.floor = to.floor;
}

/// A thread's sampled begins that are open, each with its lot and how many others are open in it.
type Watched = Vec<(Rank, Nanos, u32)>;

struct Surveyor<'a> {
    shared: &'a Mutex<Survey>,
    /// What it has found in this chunk. Its reservoirs are mere lists.
    own: Survey,
    watched: HashMap<Thread, Watched>,
}

impl Collector for Surveyor<'_> {
    type Piece = ();
    const WANTS_ARGS: bool = false;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, _: &mut Outbox<'_, ()>) {
        let (kind, time, thread) = match record {
            Record::Event(event) => return self.event(at, event),
            Record::Log(log) => (Kind::Logs, log.time, log.thread),
            Record::Sample(sample) => (Kind::Samples, sample.time, sample.thread),
            Record::Switch(switch) => (Kind::Scheduling, switch.time, Thread::default()),
            Record::Wakeup(wakeup) => {
                self.own.wakeups += 1;
                (Kind::Scheduling, wakeup.time, Thread::default())
            }
            _ => return,
        };
        if let Some(lot) = self.count(kind, at, time, thread) {
            self.own.moments.items.push((lot, (time, Rank::LOWEST)));
        }
    }

    /// Slices are paired within a chunk only, so the result does not depend on who had which.
    fn seal(&mut self, _: &Outbox<'_, ()>) -> Result<()> {
        for (lot, time, _) in self.watched.drain().flat_map(|(_, open)| open) {
            self.own.moments.items.push((lot, (time, Rank::LOWEST)));
        }
        self.shared.lock().take_over(&mut self.own);
        Ok(())
    }
}

impl Surveyor<'_> {
    #[inline(always)]
    fn cover(&mut self, time: Nanos) {
        self.own.span = self.own.span.start.min(time)..self.own.span.end.max(time);
    }

    /// Returns the record's lot, if it is to be sampled.
    #[inline(always)]
    fn count(&mut self, kind: Kind, at: Offset, time: Nanos, thread: Thread) -> Option<Rank> {
        self.own.counts[kind] += 1;
        self.cover(time);
        Some(Rank::of_record(at, thread)).filter(|&lot| lot >= self.own.moments.floor)
    }

    #[inline(always)]
    fn event(&mut self, at: Offset, Event { kind, time, thread, .. }: Event<'_>) {
        let (counted, end) = match kind {
            EventKind::Begin => {
                let lot = self.count(Kind::Slices, at, time, thread);
                if lot.is_some() || !self.watched.is_empty() {
                    self.begin(thread, time, lot);
                }
                return;
            }
            EventKind::End => {
                if !self.watched.is_empty() {
                    self.end(thread, time);
                }
                return self.cover(time);
            }
            EventKind::Complete(end) => {
                self.cover(end.max(time));
                self.own.completes += 1;
                (Kind::Slices, Some(end))
            }
            EventKind::Async(Phase::Begin, _) => (Kind::Spans, None),
            EventKind::Async(Phase::End | Phase::EndAtNext, _) => return self.cover(time),
            EventKind::Instant(_) | EventKind::Async(Phase::Step, _) => (Kind::Instants, None),
            EventKind::Counter(_) => (Kind::Counters, None),
            EventKind::Flow(phase, id) => {
                let (lot, leads_to_next) = (Rank::of_flow(id), phase == Phase::EndAtNext);
                if lot >= self.own.flows.floor {
                    self.own.flows.items.push((lot, FlowEvent { thread, time, leads_to_next }));
                }
                (Kind::Flows, None)
            }
        };
        if let Some(lot) = self.count(counted, at, time, thread) {
            let rank = end.map_or(Rank::LOWEST, |end| Rank::of_slice(thread, time, end));
            self.own.moments.items.push((lot, (time, rank)));
        }
    }

    #[inline(never)]
    fn begin(&mut self, thread: Thread, time: Nanos, lot: Option<Rank>) {
        if let Some(lot) = lot {
            self.watched.entry(thread).or_default().push((lot, time, 0));
        } else if let Some((.., inside)) =
            self.watched.get_mut(&thread).and_then(|open| open.last_mut())
        {
            *inside += 1;
        }
    }

    #[inline(never)]
    fn end(&mut self, thread: Thread, time: Nanos) {
        let Some(open) = self.watched.get_mut(&thread) else { return };
        if let Some((lot, start, _)) = open.pop_if(|(.., inside)| *inside == 0) {
            self.own.moments.items.push((lot, (start, Rank::of_slice(thread, start, time))));
        } else if let Some((.., inside)) = open.last_mut() {
            *inside -= 1;
        }
        if open.is_empty() {
            self.watched.remove(&thread);
        }
    }
}
