//! Switches and wakeups as packed rows. A row has the time since that of the row before.

use tracemill_model::{Cpu, Nanos, Pid, Scheduled, Switch, ThreadState, Tid, Wakeup};

use super::{from_signed, put_row, take_row, to_signed};
use crate::Buffer;

const HAS_PID: u64 = 1;
const HAS_PRIORITY: u64 = 2;
const IDLE: u64 = 4;
/// In the first value, above the flags of the two threads.
const WAKEUP: u64 = 1 << 6;
const HAS_WAKER: u64 = 1 << 7;

/// What a row holds.
#[derive(Clone, Copy)]
pub enum Scheduling {
    /// A switch.
    Switch(Switch),
    /// A wakeup.
    Wakeup(Wakeup),
}

#[inline(always)]
fn flags(thread: Scheduled) -> u64 {
    (u64::from(thread.pid.is_some()) * HAS_PID)
        | (u64::from(thread.priority.is_some()) * HAS_PRIORITY)
        | (u64::from(thread.idle) * IDLE)
}

/// Appends a switch.
#[inline(always)]
pub fn put_switch(rows: &mut Buffer, previous: Nanos, switch: Switch) {
    let Switch { time, cpu, outgoing, state, incoming } = switch;
    put(rows, u64::from(state.0) << 8, time.0.wrapping_sub(previous.0), cpu, outgoing, incoming);
}

/// Appends a wakeup.
#[inline(always)]
pub fn put_wakeup(rows: &mut Buffer, previous: Nanos, wakeup: Wakeup) {
    let waker = Scheduled { tid: wakeup.waker.unwrap_or_default(), ..Scheduled::default() };
    let kind = WAKEUP | (u64::from(wakeup.waker.is_some()) * HAS_WAKER);
    put(rows, kind, wakeup.time.0.wrapping_sub(previous.0), wakeup.cpu, wakeup.woken, waker);
}

#[inline(always)]
fn put(rows: &mut Buffer, kind: u64, step: i64, cpu: Cpu, first: Scheduled, second: Scheduled) {
    let about = kind | flags(first) | flags(second) << 3 | u64::from(cpu.0) << 16;
    let priority = |thread: Scheduled| from_signed(thread.priority.unwrap_or(0));
    put_row(
        rows,
        [about, from_signed(step), first.tid.0, second.tid.0, priority(first), priority(second)],
    );
    if first.pid.is_some() | second.pid.is_some() {
        put_row(rows, [first.pid.unwrap_or_default().0, second.pid.unwrap_or_default().0]);
    }
}

/// Takes a row off the front of `rows`, and moves `time` on to it.
#[inline(always)]
pub fn take(rows: &mut &[u8], time: &mut Nanos) -> Scheduling {
    let [about, step, first_tid, second_tid, first_priority, second_priority] = take_row(rows);
    let pids = if about & (HAS_PID | HAS_PID << 3) != 0 { take_row(rows) } else { [0; 2] };
    let thread = |flags: u64, pid: u64, tid: u64, priority: u64| Scheduled {
        pid: (flags & HAS_PID != 0).then_some(Pid(pid)),
        tid: Tid(tid),
        priority: (flags & HAS_PRIORITY != 0).then_some(to_signed(priority)),
        idle: flags & IDLE != 0,
    };
    *time = Nanos(time.0.wrapping_add(to_signed(step)));
    let (time, cpu, first) =
        (*time, Cpu((about >> 16) as u32), thread(about, pids[0], first_tid, first_priority));
    if about & WAKEUP == 0 {
        let incoming = thread(about >> 3, pids[1], second_tid, second_priority);
        Scheduling::Switch(Switch {
            time,
            cpu,
            outgoing: first,
            state: ThreadState((about >> 8) as u8),
            incoming,
        })
    } else {
        let waker = (about & HAS_WAKER != 0).then_some(Tid(second_tid));
        Scheduling::Wakeup(Wakeup { time, cpu, woken: first, waker })
    }
}
