//! The kernel provider: system calls and channel messages, with threads inline.

use std::collections::VecDeque;

use super::provider::{Provider, Text};
use super::scheduler::is_idle;
use super::{CPUS, Machine};
use crate::encoder::EventKind;
use crate::workload::clock::TickRate;
use crate::workload::random::Draw;
use crate::workload::tally::{NameId, Tally};

const SYSCALLS: [&str; 12] = [
    "port_wait",
    "channel_write",
    "channel_read_etc",
    "futex_wait",
    "futex_wake",
    "object_wait_async",
    "handle_close",
    "vmo_read",
    "vmar_map",
    "channel_call_noretry",
    "socket_write",
    "nanosleep",
];
const MESSAGE_NAME: &str = "ChannelMessage";
const MAX_UNREAD_MESSAGES: usize = 6;

pub struct Kernel {
    pub provider: Provider,
    pub texts: Texts,
    syscalls: [(Text, NameId); SYSCALLS.len()],
    message_name: NameId,
    unread: VecDeque<Message>,
}

pub struct Texts {
    pub process: Text,
    pub weight: Text,
    pub waker: Text,
    pub outgoing_weight: Text,
    pub incoming_weight: Text,
    syscall_category: Text,
    /// Category, slice name, flow name and argument name.
    ipc: [Text; 4],
}

#[derive(Clone, Copy)]
struct Message {
    flow_id: u64,
    ordinal: u64,
}

impl Kernel {
    pub fn new(tally: &mut Tally) -> Self {
        let mut provider = Provider::new(1, "ktrace_provider", TickRate::X86_TSC);
        let mut register = |text| provider.register(text);
        let texts = Texts {
            process: register("process"),
            weight: register("weight"),
            waker: register("waker"),
            outgoing_weight: register("outgoing_weight"),
            incoming_weight: register("incoming_weight"),
            syscall_category: register("kernel:syscall"),
            ipc: ["kernel:ipc", MESSAGE_NAME, "ChannelFlow", "ordinal"].map(&mut register),
        };
        let syscalls = SYSCALLS.map(|name| (register(name), tally.intern(name)));
        let message_name = tally.intern(MESSAGE_NAME);
        Self { provider, texts, syscalls, message_name, unread: VecDeque::new() }
    }

    pub fn unread_messages(&self) -> usize {
        self.unread.len()
    }
}

impl Machine {
    pub(super) fn kernel_step(&mut self, cpu: usize) {
        let thread = self.cpus[cpu].running;
        let in_syscall = self.threads[thread].syscall.is_some();
        match self.rng.index(100) {
            0..28 => self.wake_any(cpu),
            _ if is_idle(thread) => self.reschedule(cpu),
            28..34 => self.pass_message(thread),
            34..75 if in_syscall => self.leave_syscall(thread),
            34..48 => self.enter_syscall(thread),
            _ => self.reschedule(cpu),
        }
    }

    pub(super) fn leave_syscall(&mut self, thread: usize) {
        if let Some(call) = self.threads[thread].syscall.take() {
            let end_ns = self.write_syscall(EventKind::End, thread, call);
            self.tally.close(&mut self.threads[thread].slices, end_ns);
        }
    }

    pub(super) fn read_all_messages(&mut self) {
        let reader = CPUS;
        while let Some(message) = self.kernel.unread.pop_front() {
            self.force_onto_cpu(reader);
            self.read_message(reader, message);
        }
    }

    fn enter_syscall(&mut self, thread: usize) {
        let call = self.rng.skewed_index(SYSCALLS.len());
        let start_ns = self.write_syscall(EventKind::Begin, thread, call);
        let thread = &mut self.threads[thread];
        thread.syscall = Some(call);
        thread.can_hold_flow = false;
        self.tally.open(&mut thread.slices, self.kernel.syscalls[call].1, start_ns);
    }

    /// Returns the event's time in nanoseconds.
    fn write_syscall(&mut self, kind: EventKind, thread: usize, call: usize) -> u64 {
        let time = self.tick(self.kernel.provider.rate);
        let Kernel { provider, texts, syscalls, .. } = &mut self.kernel;
        let [category, name] = provider.slots([texts.syscall_category, syscalls[call].0]);
        let thread = &self.threads[thread];
        provider.encoder.event(kind, time.ticks, (thread.pid, thread.tid), category, name);
        time.ns
    }

    fn pass_message(&mut self, thread: usize) {
        if self.rng.index(MAX_UNREAD_MESSAGES) < self.kernel.unread.len()
            && let Some(message) = self.kernel.unread.pop_front()
        {
            self.read_message(thread, message);
        } else {
            let message = Message { flow_id: self.rng.u64(..), ordinal: self.rng.u64(..1 << 63) };
            self.write_triple(thread, EventKind::FlowBegin(message.flow_id), message.ordinal);
            self.kernel.unread.push_back(message);
        }
    }

    fn read_message(&mut self, thread: usize, message: Message) {
        self.write_triple(thread, EventKind::FlowEnd(message.flow_id), message.ordinal);
        self.tally.arrow(self.kernel.message_name, self.kernel.message_name);
    }

    /// A begin, a flow event and an end at one time, so that only file order relates them.
    fn write_triple(&mut self, thread: usize, flow: EventKind, ordinal: u64) {
        let time = self.tick(self.kernel.provider.rate);
        let provider = &mut self.kernel.provider;
        let [category, slice_name, flow_name, ordinal_key] = provider.slots(self.kernel.texts.ipc);
        let thread = &mut self.threads[thread];
        let ids = (thread.pid, thread.tid);
        provider
            .encoder
            .begin(time.ticks, ids, category, slice_name)
            .arg(ordinal_key, ordinal)
            .event(flow, time.ticks, ids, category, flow_name)
            .end(time.ticks, ids, category, slice_name);
        self.tally.open(&mut thread.slices, self.kernel.message_name, time.ns);
        self.tally.close(&mut thread.slices, time.ns);
        thread.can_hold_flow = false;
        self.tally.truth.counts.flow_events += 1;
    }
}
