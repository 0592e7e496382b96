//! One stretch of scheduling at a time. A processor's busy time in it goes to the thread that ran
//! most there, and no thread gets two processors.

use std::cmp::Reverse;

use tracemill_model::{Cpu, Nanos, Scheduled, Switch, ThreadState, Wakeup};

use super::scheduling::Seat;
use crate::pack::scheduler::Scheduling;

pub(super) type Take<'t> = dyn FnMut(Nanos, Scheduling) + 't;

/// A thread on a processor, whatever its priority. They are in order of both.
#[derive(Clone, Copy)]
pub(super) struct Tenant {
    processor: usize,
    thread: usize,
    as_scheduled: Scheduled,
    /// For how long in this stretch.
    ran: u64,
    left_as: ThreadState,
}

impl Tenant {
    pub(super) fn new(processor: usize, thread: usize) -> Self {
        let as_scheduled = Scheduled::default();
        Self { processor, thread, as_scheduled, ran: 0, left_as: ThreadState::RUNNABLE }
    }
}

#[derive(Clone, Copy, Default)]
struct Processor {
    /// The tenant that is running, and since when in this stretch.
    running: Option<usize>,
    since: Nanos,
    /// The tenant that the overview has running.
    shown: Option<usize>,
    idle: Option<Scheduled>,
    is_unsettled: bool,
    busy_from: Nanos,
    busy: u64,
    winner: Option<usize>,
}

/// The order of records at one time. A thread leaves a processor before it enters another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Leaving,
    Entering,
    Wakeup,
}

pub(super) struct Stretch<'a> {
    cpus: &'a [Cpu],
    tenants: Vec<Tenant>,
    processors: Vec<Processor>,
    /// Whether each thread has won a processor.
    is_seated: Vec<bool>,
    pub(super) start: Nanos,
    /// The processors that have switched, or that do not show what they are running.
    unsettled: Vec<usize>,
    /// The tenants that have run on those.
    contenders: Vec<usize>,
    records: Vec<(Nanos, Turn, Scheduling)>,
}

impl<'a> Stretch<'a> {
    pub(super) fn new(cpus: &'a [Cpu], tenants: Vec<Tenant>, threads: usize) -> Self {
        Self {
            cpus,
            tenants,
            processors: vec![Processor::default(); cpus.len()],
            is_seated: vec![false; threads],
            start: Nanos::MIN,
            unsettled: Vec::new(),
            contenders: Vec::new(),
            records: Vec::new(),
        }
    }

    pub(super) fn wakeup(&mut self, wakeup: Wakeup) {
        self.records.push((wakeup.time, Turn::Wakeup, Scheduling::Wakeup(wakeup)));
    }

    /// Ends the last stretch, and shows what is running then.
    pub(super) fn finish(mut self, end: Nanos, take: &mut Take<'_>) {
        if end > self.start {
            self.close(end, take);
        }
        for index in std::mem::take(&mut self.unsettled) {
            self.show(index, end, self.processors[index].running);
        }
        self.flush(take);
    }

    #[inline(always)]
    pub(super) fn switch(&mut self, time: Nanos, state: ThreadState, seat: &Seat, tenant: usize) {
        let index = self.tenants[tenant].processor;
        let processor = &mut self.processors[index];
        if !std::mem::replace(&mut processor.is_unsettled, true) {
            processor.since = self.start;
            self.unsettled.push(index);
        }
        if let Some(leaving) = processor.running {
            self.tenants[leaving].left_as = state;
        }
        self.account(index, time);
        let processor = &mut self.processors[index];
        processor.running = (!seat.idle).then_some(tenant);
        if seat.idle {
            processor.idle = Some(seat.thread());
        } else {
            self.tenants[tenant].as_scheduled = seat.thread();
        }
    }

    #[inline(always)]
    fn account(&mut self, index: usize, now: Nanos) {
        let processor = &mut self.processors[index];
        let since = std::mem::replace(&mut processor.since, now);
        let Some(tenant) = processor.running.filter(|_| now > since) else { return };
        if processor.busy == 0 {
            processor.busy_from = since;
        }
        if self.tenants[tenant].ran == 0 {
            self.contenders.push(tenant);
        }
        processor.busy += now.0.abs_diff(since.0);
        self.tenants[tenant].ran += now.0.abs_diff(since.0);
    }

    #[inline(never)]
    pub(super) fn close(&mut self, end: Nanos, take: &mut Take<'_>) {
        let mut unsettled = std::mem::take(&mut self.unsettled);
        unsettled.iter().for_each(|&index| self.account(index, end));
        self.contenders.sort_unstable_by_key(|&tenant| (Reverse(self.tenants[tenant].ran), tenant));
        for &tenant in &self.contenders {
            let Tenant { processor, thread, .. } = self.tenants[tenant];
            let winner = &mut self.processors[processor].winner;
            if winner.is_none() && !std::mem::replace(&mut self.is_seated[thread], true) {
                *winner = Some(tenant);
            }
        }
        unsettled.retain(|&index| self.settle(index, end));
        for tenant in self.contenders.drain(..) {
            self.tenants[tenant].ran = 0;
            self.is_seated[self.tenants[tenant].thread] = false;
        }
        (self.start, self.unsettled) = (end, unsettled);
        self.flush(take);
    }

    /// Shows a processor's winner, and returns whether it is still unsettled.
    fn settle(&mut self, index: usize, end: Nanos) -> bool {
        let Processor { shown, winner, busy_from, busy, .. } = self.processors[index];
        let follows_at_once = winner.is_some() && busy_from == self.start;
        let moves = shown.is_some_and(|tenant| self.is_seated[self.tenants[tenant].thread]);
        if !follows_at_once || (moves && shown != winner) {
            self.show(index, self.start, None);
        }
        if winner.is_some() {
            self.show(index, busy_from, winner);
            let busy_until = Nanos(busy_from.0.saturating_add_unsigned(busy));
            if busy_until < end {
                self.show(index, busy_until, None);
            }
        }
        let processor = &mut self.processors[index];
        (processor.winner, processor.busy) = (None, 0);
        processor.is_unsettled = processor.shown != processor.running;
        processor.is_unsettled
    }

    fn show(&mut self, index: usize, time: Nanos, tenant: Option<usize>) {
        let processor = &mut self.processors[index];
        let shown = std::mem::replace(&mut processor.shown, tenant);
        if shown == tenant {
            return;
        }
        let [outgoing, incoming] =
            [shown, tenant].map(|tenant| Some(self.tenants[tenant?].as_scheduled));
        let beside = Scheduled::idle_beside(outgoing.or(incoming).unwrap_or_default());
        let [outgoing, incoming] =
            [outgoing, incoming].map(|side| side.or(processor.idle).unwrap_or(beside));
        let state = shown.map_or(ThreadState::RUNNABLE, |tenant| self.tenants[tenant].left_as);
        let switch = Switch { time, cpu: self.cpus[index], outgoing, state, incoming };
        let turn = if tenant.is_none() { Turn::Leaving } else { Turn::Entering };
        self.records.push((time, turn, Scheduling::Switch(switch)));
    }

    fn flush(&mut self, take: &mut Take<'_>) {
        self.records.sort_by_key(|&(time, turn, _)| (time, turn));
        self.records.drain(..).for_each(|(time, _, record)| take(time, record));
    }
}
