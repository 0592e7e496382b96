//! Context switches and wakeups.

use super::{Encoder, RecordType, ThreadRef, field};

/// The state in which a thread leaves its cpu.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadState {
    /// Not started.
    New = 0,
    /// Preempted, and ready to run again.
    Running = 1,
    /// Stopped from outside.
    Suspended = 2,
    /// Waiting for a wakeup.
    Blocked = 3,
    /// Exiting.
    Dying = 4,
    /// Gone.
    Dead = 5,
}

impl From<ThreadState> for u8 {
    fn from(state: ThreadState) -> Self {
        state as Self
    }
}

impl Encoder {
    /// An old-style context switch. `outgoing` and `incoming` are each a thread and its priority.
    pub fn legacy_switch(
        &mut self,
        time: u64,
        cpu: u8,
        outgoing_state: impl Into<u8>,
        outgoing: (impl Into<ThreadRef>, u8),
        incoming: (impl Into<ThreadRef>, u8),
    ) -> &mut Self {
        let (outgoing_thread, incoming_thread) = (outgoing.0.into(), incoming.0.into());
        let fields = field(16, 23, cpu)
            | field(24, 27, outgoing_state.into())
            | field(28, 35, outgoing_thread.header_bits())
            | field(36, 43, incoming_thread.header_bits())
            | field(44, 51, outgoing.1)
            | field(52, 59, incoming.1);
        self.scheduler(0, fields, time);
        self.inline_thread(outgoing_thread).inline_thread(incoming_thread).seal()
    }

    /// A context switch. Takes arguments, usually `outgoing_weight` and `incoming_weight`.
    #[inline(always)]
    pub fn switch(
        &mut self,
        time: u64,
        cpu: u16,
        outgoing_state: impl Into<u8>,
        outgoing_tid: u64,
        incoming_tid: u64,
    ) -> &mut Self {
        self.scheduler(1, field(20, 35, cpu) | field(36, 39, outgoing_state.into()), time);
        self.word(outgoing_tid).word(incoming_tid).argument_list(0, 16).seal()
    }

    /// A wakeup. Takes arguments, usually `weight` and `waker`.
    #[inline(always)]
    pub fn wakeup(&mut self, time: u64, cpu: u16, tid: u64) -> &mut Self {
        self.scheduler(2, field(20, 35, cpu), time).word(tid).argument_list(0, 16).seal()
    }

    #[inline(always)]
    fn scheduler(&mut self, subtype: u8, fields: u64, time: u64) -> &mut Self {
        self.header(RecordType::Scheduler, field(60, 63, subtype) | fields).word(time)
    }
}
