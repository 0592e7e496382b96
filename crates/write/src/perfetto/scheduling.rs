//! Context switches and wakeups, as Linux's ftrace events. Perfetto sorts them itself.
//!
//! Their compact form would lose each processor's first run and each wakeup's waker.

use hashbrown::HashMap;
use tracemill_engine::Buffer;
use tracemill_model::{Cpu, Nanos, Scheduled, Switch, ThreadState, Tid, Wakeup};

use super::packets::Origin;
use super::schema::{bundle, ftrace, packet, switch, trace, waking};
use super::tracks::Tracks;
use crate::protobuf::{Field, Protobuf};
use crate::trace_event::scheduler::{self, Renderer};

/// Perfetto refuses a file with more.
pub(super) const MOST_CPUS: u32 = 1024;

#[derive(Clone, Copy)]
pub(super) struct Ftrace<'a> {
    pub(super) origin: Origin,
    pub(super) tracks: &'a Tracks,
    /// The names of threads whose process is not known. The others have descriptors.
    pub(super) unplaced: &'a HashMap<Tid, &'a str>,
}

impl Ftrace<'_> {
    #[inline(always)]
    fn tid(self, thread: Scheduled) -> u64 {
        self.tracks.tid(std::hint::select_unpredictable(thread.idle, Tid(1), thread.tid))
            * u64::from(!thread.idle)
    }

    #[inline(always)]
    fn put_thread(self, out: &mut Buffer, thread: Scheduled, [comm, tid, priority]: [Field; 3]) {
        if let Some(name) = self.unplaced.get(&thread.tid).filter(|_| !thread.idle) {
            out.bytes(comm, name);
        }
        out.uint(tid, self.tid(thread));
        out.int(priority, scheduler::priority(thread).into());
    }

    /// `tid` is the thread that was running.
    #[inline(always)]
    fn put_event(
        self,
        out: &mut Buffer,
        (time, cpu, tid): (Nanos, Cpu, u64),
        kind: Field,
        content: impl FnOnce(&mut Buffer),
    ) {
        let (packet, events) = (out.open(trace::PACKET), out.open(packet::FTRACE_EVENTS));
        out.uint(bundle::CPU, cpu.0.into());
        let event = out.open(bundle::EVENT);
        out.uint(ftrace::TIMESTAMP, self.origin.timestamp(time));
        out.uint(ftrace::TID, tid);
        out.message(kind, content);
        out.close(event);
        out.close(events);
        out.close(packet);
    }
}

impl Renderer for Ftrace<'_> {
    #[inline(always)]
    fn switch(
        &mut self,
        Switch { time, cpu, outgoing, state, incoming }: Switch,
        out: &mut Buffer,
    ) {
        use switch::*;
        self.put_event(out, (time, cpu, self.tid(outgoing)), ftrace::SWITCH, |out| {
            self.put_thread(out, outgoing, [PREV_COMM, PREV_TID, PREV_PRIORITY]);
            out.uint(PREV_STATE, linux_state(state));
            self.put_thread(out, incoming, [NEXT_COMM, NEXT_TID, NEXT_PRIORITY]);
        });
    }

    #[inline(always)]
    fn wakeup(&mut self, Wakeup { time, cpu, woken, waker }: Wakeup, out: &mut Buffer) {
        if woken.idle {
            return;
        }
        let waker = waker.filter(|&tid| tid != Tid(0)).map_or(0, |waker| self.tracks.tid(waker));
        self.put_event(out, (time, cpu, waker), ftrace::WAKING, |out| {
            self.put_thread(out, woken, [waking::COMM, waking::TID, waking::PRIORITY]);
            out.uint(waking::TARGET_CPU, cpu.0.into());
        });
    }
}

/// The kernel's bits for R, T, Z, X and S.
#[inline(always)]
fn linux_state(state: ThreadState) -> u64 {
    match state {
        ThreadState::NEW | ThreadState::RUNNABLE => 0,
        ThreadState::SUSPENDED => 0x04,
        ThreadState::DYING => 0x20,
        ThreadState::DEAD => 0x10,
        _ => 0x01,
    }
}
