//! Switches and wakeups as rows for the sorter. A thread moves between processors, so all are in
//! one lane.

use tracemill_engine::Result;
use tracemill_engine::pack::{time_word, word_time};
use tracemill_engine::sort::{Lane, Row, RunWriter};
use tracemill_model::{Cpu, Nanos, Offset, Switch, ThreadState, Tid, Wakeup};

const IS_SWITCH: u64 = 1;
const FROM_IDLE: u64 = 2;
const TO_IDLE: u64 = 4;
const IS_PREEMPTED: u64 = 8;
const FLAG_BITS: u32 = 4;

/// A thread in a switch.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) tid: Tid,
    pub(super) is_idle: bool,
}

pub(super) enum Change {
    Switch { cpu: Cpu, outgoing: Side, is_preempted: bool, incoming: Side },
    Wakeup(Tid),
}

#[inline(always)]
pub(crate) fn push_switch(rows: &mut RunWriter<'_, '_>, at: Offset, switch: Switch) -> Result<()> {
    let Switch { time, cpu, outgoing, state, incoming } = switch;
    // A thread that has run is not new: older kernels wrote that state for a preempted one.
    let is_preempted = matches!(state, ThreadState::RUNNABLE | ThreadState::NEW);
    let about = IS_SWITCH
        | (u64::from(outgoing.idle) * FROM_IDLE)
        | (u64::from(incoming.idle) * TO_IDLE)
        | (u64::from(is_preempted) * IS_PREEMPTED)
        | u64::from(cpu.0) << FLAG_BITS;
    let (key, values) = ([time_word(time), at.0, about], [incoming.tid.0, outgoing.tid.0]);
    rows.push(Lane::default(), Row { key, values, payload: &[] })
}

#[inline(always)]
pub(crate) fn push_wakeup(rows: &mut RunWriter<'_, '_>, at: Offset, wakeup: Wakeup) -> Result<()> {
    let (key, values) = ([time_word(wakeup.time), at.0, 0], [wakeup.woken.tid.0, 0]);
    rows.push(Lane::default(), Row { key, values, payload: &[] })
}

#[inline(always)]
pub(super) fn unpack(
    Row { key: [time, _, about], values: [first, second], .. }: Row<'_>,
) -> (Nanos, Change) {
    let side = |tid, flag| Side { tid: Tid(tid), is_idle: about & flag != 0 };
    let change = match about & IS_SWITCH {
        0 => Change::Wakeup(Tid(first)),
        _ => Change::Switch {
            cpu: Cpu((about >> FLAG_BITS) as u32),
            outgoing: side(second, FROM_IDLE),
            is_preempted: about & IS_PREEMPTED != 0,
            incoming: side(first, TO_IDLE),
        },
    };
    (word_time(time), change)
}
