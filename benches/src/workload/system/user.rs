//! What the services' threads record: slices, counters, instants and async spans.

use super::service::Label;
use super::{Callees, Machine};
use crate::encoder::{EventKind, Scope, StringRef};
use crate::truth::CounterSeries;
use crate::workload::clock::Timestamp;
use crate::workload::random::Draw;

const MAX_DEPTH: usize = 8;
const ENTRY_POINTS: usize = 16;
const CALLEES: usize = 2;
const BEGIN_END_PERCENT: u32 = 6;
const SHARED_EDGE_PERCENT: u32 = 4;

pub struct UserSlice {
    function: usize,
    label: Label,
    start_ticks: u64,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    BeginEnd,
    Complete,
}

pub struct AsyncSpan {
    label: Label,
    id: u64,
}

/// A service's thread at one moment.
#[derive(Clone, Copy)]
pub struct Moment {
    pub thread: usize,
    pub service: usize,
    pub thread_slot: u8,
    pub time: Timestamp,
}

impl Machine {
    pub(super) fn user_step(&mut self, thread: usize) {
        let at = self.next_moment(thread);
        let depth = self.threads[thread].user_slices.len();
        match self.rng.index(100) {
            0..3 => self.counter(at),
            3..6 => self.instant(at),
            6..8 => self.toggle_async_span(at),
            8..19 if self.threads[thread].can_hold_flow => self.flow_event(at),
            _ if self.rng.index(MAX_DEPTH) < depth => {
                let at = self.after_slowdown(at);
                self.close_slices(at)
            }
            _ => self.open_slices(at),
        }
    }

    pub(super) fn next_moment(&mut self, thread: usize) -> Moment {
        let (service, thread_slot) = self.threads[thread].traced_by.expect("a service's thread");
        let time = self.tick(self.services[service].provider.rate);
        Moment { thread, service, thread_slot, time }
    }

    /// Ends the thread's slices and its async span.
    pub(super) fn end_user_work(&mut self, thread: usize) {
        while !self.threads[thread].user_slices.is_empty() {
            let at = self.next_moment(thread);
            self.close_slice(at);
        }
        if self.threads[thread].async_span.is_some() {
            let at = self.next_moment(thread);
            self.toggle_async_span(at);
        }
    }

    pub(super) fn open_slice(&mut self, at: Moment, form: Form) {
        let (service, thread) = (&mut self.services[at.service], &mut self.threads[at.thread]);
        let names = service.slices.len();
        let function = match (self.callees, thread.user_slices.last()) {
            (Callees::Any, _) => self.rng.skewed_index(names),
            (Callees::Fixed, None) => self.rng.skewed_index(ENTRY_POINTS),
            (Callees::Fixed, Some(caller)) => {
                (ENTRY_POINTS + CALLEES * caller.function + self.rng.index(CALLEES)) % names
            }
        };
        let (label, name) = service.slices[function];
        if form == Form::BeginEnd {
            service.event(EventKind::Begin, at.time.ticks, at.thread_slot, label);
        }
        thread.user_slices.push(UserSlice { function, label, start_ticks: at.time.ticks, form });
        thread.can_hold_flow = true;
        self.tally.open(&mut thread.slices, name, at.time.ns);
    }

    pub(super) fn report_counters(&mut self) {
        let reported = &mut self.tally.truth.counters;
        for service in &self.services {
            for counter in service.counters.iter().filter(|counter| counter.count > 0) {
                reported.extend(counter.series.iter().map(|&(argument, sum, ref values)| {
                    CounterSeries {
                        pid: service.pid,
                        name: service.provider.text(counter.label[1]).to_owned(),
                        id: counter.id,
                        argument: service.provider.text(argument).to_owned(),
                        count: counter.count,
                        sum,
                        values: values.clone(),
                    }
                }));
            }
        }
        reported.sort_by_key(|it| (it.pid, it.name.clone(), it.id, it.argument.clone()));
    }

    /// Opens a slice, or now and then two completes that share their start.
    fn open_slices(&mut self, at: Moment) {
        if self.rng.percent(BEGIN_END_PERCENT) {
            return self.open_slice(at, Form::BeginEnd);
        }
        self.open_slice(at, Form::Complete);
        if self.rng.percent(SHARED_EDGE_PERCENT) {
            self.open_slice(at, Form::Complete);
        }
    }

    /// The moment at which the innermost slice ends, if it is one that was to be slowed.
    fn after_slowdown(&mut self, at: Moment) -> Moment {
        let slice = self.threads[at.thread].slices.innermost().expect("a slice is open");
        let Some((_, percent)) = self.slowed.filter(|&(name, _)| name == slice.name) else {
            return at;
        };
        self.now_ns += (at.time.ns - slice.start_ns) * percent / 100;
        Moment { time: self.services[at.service].provider.rate.timestamp(self.now_ns), ..at }
    }

    /// Closes a slice, or now and then two completes that share their end.
    fn close_slices(&mut self, at: Moment) {
        // Two that shared both edges would leave it open which one is the parent.
        let may_share_end = matches!(
            &self.threads[at.thread].user_slices[..],
            [.., parent, child] if [parent.form, child.form] == [Form::Complete; 2]
                && parent.start_ticks != child.start_ticks
        );
        self.close_slice(at);
        if may_share_end && self.rng.percent(SHARED_EDGE_PERCENT) {
            self.close_slice(at);
        }
    }

    fn close_slice(&mut self, at: Moment) {
        let (service, thread) = (&mut self.services[at.service], &mut self.threads[at.thread]);
        let slice = thread.user_slices.pop().expect("a slice is open");
        thread.can_hold_flow = false;
        self.tally.close(&mut thread.slices, at.time.ns);
        let complete = EventKind::Complete(at.time.ticks);
        if slice.form == Form::BeginEnd {
            service.event(EventKind::End, at.time.ticks, at.thread_slot, slice.label);
        } else if self.rng.bool() {
            service.event(complete, slice.start_ticks, at.thread_slot, slice.label);
        } else {
            let [size_key, mode_key, modes @ ..] = service.provider.slots(service.argument_texts);
            service
                .event(complete, slice.start_ticks, at.thread_slot, slice.label)
                .arg(size_key, self.rng.u32(..100_000))
                .arg(mode_key, StringRef::Index(*self.rng.pick(&modes)));
        }
    }

    fn instant(&mut self, at: Moment) {
        let service = &mut self.services[at.service];
        let label = *self.rng.pick(&service.instants);
        let scope = *self.rng.pick(&[Scope::Thread, Scope::Thread, Scope::Process, Scope::Global]);
        service.event(EventKind::ScopedInstant(scope), at.time.ticks, at.thread_slot, label);
        self.threads[at.thread].can_hold_flow = false;
        self.tally.truth.counts.instants += 1;
    }

    /// The first series is an integer, and the second, if any, a double.
    fn counter(&mut self, at: Moment) {
        let service = &mut self.services[at.service];
        let index = self.rng.index(service.counters.len());
        let (counter, provider) = (&mut service.counters[index], &mut service.provider);
        let [category, name] = provider.slots(counter.label);
        for &(key, ..) in &counter.series {
            // Defined now, because a string record cannot interrupt the event.
            provider.slot(key);
        }
        let kind = EventKind::Counter(counter.id);
        provider.encoder.event(kind, at.time.ticks, at.thread_slot, category, name);
        for (position, (key, sum, values)) in counter.series.iter_mut().enumerate() {
            let (key, number) = (provider.slot(*key), self.rng.i32(-1000..1_000_000));
            let value = f64::from(number) / if position == 0 { 1.0 } else { 4.0 };
            if position == 0 {
                provider.encoder.arg(key, number);
            } else {
                provider.encoder.arg(key, value);
            }
            *sum += value;
            values.extend(self.tally.durations.is_some().then_some(value));
        }
        counter.count += 1;
        self.tally.truth.counts.counters += 1;
    }

    fn toggle_async_span(&mut self, at: Moment) {
        let service = &mut self.services[at.service];
        let open_span = &mut self.threads[at.thread].async_span;
        if let Some(AsyncSpan { label, id }) = open_span.take() {
            service.event(EventKind::AsyncEnd(id), at.time.ticks, at.thread_slot, label);
        } else {
            self.tally.truth.counts.async_spans += 1;
            let (label, id) = (*self.rng.pick(&service.spans), self.tally.truth.counts.async_spans);
            service.event(EventKind::AsyncBegin(id), at.time.ticks, at.thread_slot, label);
            *open_span = Some(AsyncSpan { label, id });
        }
    }
}
