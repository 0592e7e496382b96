//! Run queues, and the switches and wakeups that follow from them.

use std::collections::VecDeque;

use super::{CPUS, Machine};
use crate::encoder::{ThreadState, Value};
use crate::workload::random::Draw;

pub const IDLE_WEIGHT: i32 = i32::MIN;
const MAX_QUEUE: usize = 3;
const PREEMPTED_PERCENT: u32 = 15;
/// The services' few threads do most of the running.
const SERVICE_WAKEUP_PERCENT: u32 = 65;

pub struct Cpu {
    pub running: usize,
    /// Unknown until the first switch.
    running_since_ns: Option<u64>,
    queue: VecDeque<usize>,
    switches: u64,
}

impl Cpu {
    /// A cpu's idle thread has the same index as the cpu.
    pub fn idling(index: usize) -> Self {
        Self { running: index, running_since_ns: None, queue: VecDeque::new(), switches: 0 }
    }
}

/// What the scheduler knows of one thread.
pub struct Schedule {
    weight: i32,
    /// The cpu that runs it or has it queued. A thread with none is blocked.
    cpu: Option<usize>,
    running_ns: u64,
    runs: u64,
    queued_since_ns: u64,
    runnable_ns: u64,
}

impl Schedule {
    pub fn new(weight: i32) -> Self {
        Self { weight, cpu: None, running_ns: 0, runs: 0, queued_since_ns: 0, runnable_ns: 0 }
    }
}

pub fn is_idle(thread: usize) -> bool {
    thread < CPUS
}

impl Machine {
    /// Gives the cpu to the head of its queue, or lets it idle.
    pub(super) fn reschedule(&mut self, cpu: usize) {
        match self.cpus[cpu].queue.pop_front() {
            Some(incoming) => {
                let preempted = self.rng.percent(PREEMPTED_PERCENT);
                self.switch(cpu, incoming, preempted);
            }
            None if is_idle(self.cpus[cpu].running) => {}
            None => self.switch(cpu, cpu, false),
        }
    }

    /// Lets whatever runs on `cpu` wake a random thread, if that one is blocked.
    pub(super) fn wake_any(&mut self, cpu: usize) {
        let candidates = if self.rng.percent(SERVICE_WAKEUP_PERCENT) {
            self.service_threads
        } else {
            self.threads.len() - CPUS
        };
        let thread = CPUS + self.rng.index(candidates);
        let target = self.rng.index(CPUS);
        if self.threads[thread].schedule.cpu.is_none() && self.cpus[target].queue.len() < MAX_QUEUE
        {
            self.wake(thread, target, self.cpus[cpu].running);
        }
    }

    /// Makes `thread` run now, whatever state it is in.
    pub(super) fn force_onto_cpu(&mut self, thread: usize) {
        let cpu = self.threads[thread].schedule.cpu.unwrap_or_else(|| {
            let cpu = thread % CPUS;
            self.wake(thread, cpu, self.cpus[cpu].running);
            cpu
        });
        if self.cpus[cpu].running != thread {
            self.cpus[cpu].queue.retain(|&queued| queued != thread);
            self.switch(cpu, thread, false);
        }
    }

    pub(super) fn report_scheduling(&mut self) {
        let truth = &mut self.tally.truth;
        truth.cpu_switches = self.cpus.iter().map(|cpu| cpu.switches).collect();
        truth.counts.switches = truth.cpu_switches.iter().sum();
        for (index, thread) in self.threads.iter().enumerate() {
            let reported = truth.threads.get_mut(&thread.tid).expect("every thread is named");
            reported.idle = is_idle(index);
            reported.running_ns = thread.schedule.running_ns;
            reported.runs = thread.schedule.runs;
            reported.runnable_ns = thread.schedule.runnable_ns;
        }
    }

    fn wake(&mut self, thread: usize, cpu: usize, waker: usize) {
        let time = self.tick(self.kernel.provider.rate);
        self.cpus[cpu].queue.push_back(thread);
        self.threads[thread].schedule.cpu = Some(cpu);
        self.threads[thread].schedule.queued_since_ns = time.ns;
        self.tally.truth.counts.wakeups += 1;

        let (provider, texts) = (&mut self.kernel.provider, &self.kernel.texts);
        let [weight_key, waker_key] = provider.slots([texts.weight, texts.waker]);
        let woken = &self.threads[thread];
        let record = provider.encoder.wakeup(time.ticks, cpu as u16, woken.tid);
        record.arg(weight_key, woken.schedule.weight);
        if !is_idle(waker) {
            record.arg(waker_key, Value::Koid(self.threads[waker].tid));
        }
    }

    fn switch(&mut self, cpu_index: usize, incoming: usize, preempted: bool) {
        let time = self.tick(self.kernel.provider.rate);
        let cpu = &mut self.cpus[cpu_index];
        let outgoing = std::mem::replace(&mut cpu.running, incoming);
        let schedule = &mut self.threads[outgoing].schedule;
        cpu.switches += 1;
        if let Some(since_ns) = cpu.running_since_ns.replace(time.ns) {
            schedule.running_ns += time.ns - since_ns;
            schedule.runs += 1;
        }
        let state = if is_idle(outgoing) {
            ThreadState::Running
        } else if preempted {
            cpu.queue.push_back(outgoing);
            schedule.queued_since_ns = time.ns;
            ThreadState::Running
        } else {
            schedule.cpu = None;
            ThreadState::Blocked
        };

        if !is_idle(incoming) {
            let schedule = &mut self.threads[incoming].schedule;
            schedule.runnable_ns += time.ns - schedule.queued_since_ns;
        }
        let (provider, texts) = (&mut self.kernel.provider, &self.kernel.texts);
        let [outgoing_key, incoming_key] =
            provider.slots([texts.outgoing_weight, texts.incoming_weight]);
        let (outgoing, incoming) = (&self.threads[outgoing], &self.threads[incoming]);
        provider
            .encoder
            .switch(time.ticks, cpu_index as u16, state, outgoing.tid, incoming.tid)
            .arg(outgoing_key, outgoing.schedule.weight)
            .arg(incoming_key, incoming.schedule.weight);
    }
}
