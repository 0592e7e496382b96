//! The `system` shape: a simulated machine traced in streaming mode.
//!
//! One clock drives every cpu, and each step lets one running thread do one thing. Steps are
//! further apart than the coarsest tick, so their order survives conversion from any provider's
//! rate. Slices therefore nest across providers, and times tie only where a step means them to.

mod flows;
mod kernel;
mod provider;
mod scheduler;
mod service;
mod threads;
mod user;

use std::io;

use fastrand::Rng;

use super::Workload;
use super::clock::{TickRate, Timestamp, UPTIME_NS};
use super::output::Output;
use super::random::Draw;
use super::tally::{NameId, Tally};
use crate::Truth;
use crate::encoder::Encoder;
use flows::Flows;
use kernel::Kernel;
use provider::Provider;
use scheduler::Cpu;
use service::Service;
use threads::Thread;

const CPUS: usize = 8;
const DEFAULT_THREADS: u64 = 950;
const CHUNK_BYTES: u64 = 1 << 20;

/// The least step also exceeds the tens of nanoseconds by which Perfetto's approximate conversion
/// shifts one tick rate against another.
const STEP_NS: std::ops::Range<u64> = 250..2500;

/// Set so that the kernel writes about half of the bytes.
const USER_STEP_PERCENT: u32 = 88;

/// Roughly what it takes to schedule a thread and end one slice, flow or span on it.
const CLOSING_BYTES: usize = 64;

/// Which slices a slice can contain.
#[derive(Clone, Copy, PartialEq)]
pub enum Callees {
    /// A few, as in a program.
    Fixed,
    Any,
}

pub fn generate(
    callees: Callees,
    Workload { threads, slowed, keeps_values, .. }: Workload,
    rng: Rng,
    output: &mut Output,
) -> io::Result<Truth> {
    let size = output.target_bytes();
    // The names of a full machine would not fit in a small trace.
    let threads = threads.unwrap_or((size / 1024).clamp(6, DEFAULT_THREADS) as usize);
    let chunk_bytes = (size / 64).clamp(256, CHUNK_BYTES) as usize;

    output.drain(Encoder::new().magic())?;
    let mut machine = Machine::new(callees, threads, rng);
    machine.slowed = slowed.map(|(name, percent)| (machine.tally.intern(name), percent));
    machine.tally.durations = keeps_values.then(Vec::new);
    while output.has_room(machine.unwritten_bytes()) {
        // Checking less often than every step costs a chunk only a few records of overshoot.
        for _ in 0..8 {
            machine.step();
        }
        for provider in machine.providers() {
            if provider.buffered_bytes() >= chunk_bytes {
                provider.write_chunk(output)?;
            }
        }
    }
    machine.shut_down();
    // The kernel goes last, which puts the late names at the very end of the file.
    for provider in machine.providers() {
        provider.write_chunk(output)?;
    }
    Ok(machine.finish())
}

/// All simulated state. Threads, cpus and services refer to each other by index.
struct Machine {
    callees: Callees,
    rng: Rng,
    tally: Tally,
    now_ns: u64,
    kernel: Kernel,
    services: Vec<Service>,
    flows: Flows,
    cpus: Vec<Cpu>,
    /// Each cpu's idle thread, then the services' threads, then those only the kernel traces.
    threads: Vec<Thread>,
    service_threads: usize,
    /// Kernel objects held back until the end.
    late_names: Vec<threads::Name>,
    /// The slices that take longer, and by how many percent.
    slowed: Option<(NameId, u64)>,
}

impl Machine {
    fn new(callees: Callees, threads: usize, rng: Rng) -> Self {
        let mut tally = Tally::new();
        let mut machine = Self {
            callees,
            rng,
            kernel: Kernel::new(&mut tally),
            tally,
            now_ns: UPTIME_NS,
            services: Vec::new(),
            flows: Flows::default(),
            cpus: (0..CPUS).map(Cpu::idling).collect(),
            threads: Vec::new(),
            service_threads: 0,
            late_names: Vec::new(),
            slowed: None,
        };
        machine.populate(threads);
        machine
    }

    fn step(&mut self) {
        let cpu = self.rng.index(CPUS);
        let thread = self.cpus[cpu].running;
        if self.threads[thread].in_traced_code() && self.rng.percent(USER_STEP_PERCENT) {
            self.user_step(thread);
        } else {
            self.kernel_step(cpu);
        }
    }

    /// Advances the clock and reads it at a provider's rate. The time must end up in a record.
    fn tick(&mut self, rate: TickRate) -> Timestamp {
        self.now_ns += self.rng.u64(STEP_NS);
        let time = rate.timestamp(self.now_ns);
        self.tally.observe(time.ns);
        time
    }

    fn providers(&mut self) -> impl Iterator<Item = &mut Provider> {
        let services = self.services.iter_mut().map(|service| &mut service.provider);
        services.chain([&mut self.kernel.provider])
    }

    fn unwritten_bytes(&mut self) -> usize {
        let unfinished = self.tally.open_slices()
            + self.flows.in_progress()
            + self.kernel.unread_messages()
            + self.late_names.len();
        let buffered: usize = self.providers().map(|provider| provider.buffered_bytes()).sum();
        buffered + unfinished * CLOSING_BYTES
    }

    /// Ends everything that is still open, on threads that are properly scheduled.
    fn shut_down(&mut self) {
        for thread in CPUS..self.threads.len() {
            if self.threads[thread].slices.innermost().is_some()
                || self.threads[thread].async_span.is_some()
            {
                self.force_onto_cpu(thread);
                self.leave_syscall(thread);
                self.end_user_work(thread);
            }
        }
        self.end_flows();
        self.read_all_messages();
        self.write_late_names();
    }

    fn finish(mut self) -> Truth {
        self.report_scheduling();
        self.report_counters();
        self.tally.finish()
    }
}
