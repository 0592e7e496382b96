//! Context switches.

use linux_perf_data::linux_perf_event_reader::{
    ContextSwitchRecord, EventRecord, RawEventRecord, TaskWasPreempted,
};
use tracemill_model::{Cpu, Loss, Nanos, Pid, Scheduled, Switch, ThreadState, Tid};

/// A recording of single threads does not say who runs in between, so that time counts as idle.
fn scheduled(pid: Option<i32>, tid: Option<i32>) -> Scheduled {
    let id = |id: i32| u64::from(id as u32);
    let tid = Tid(tid.map_or(0, id));
    Scheduled { pid: pid.map(id).map(Pid), tid, priority: None, idle: tid.0 == 0 }
}

/// Takes a switch, or the exit of a thread, for which the kernel records none.
pub(super) fn parse(record: &RawEventRecord<'_>) -> Result<Option<Switch>, Loss> {
    let common = record.common_data().map_err(|_| Loss::MalformedRecord)?;
    let (own, nobody) = (scheduled(common.pid, common.tid), scheduled(None, None));
    let (outgoing, state, incoming) = match record.parse().map_err(|_| Loss::MalformedRecord)? {
        EventRecord::ContextSwitch(ContextSwitchRecord::Out { next_pid, next_tid, preempted }) => {
            let state = match preempted {
                TaskWasPreempted::Yes => ThreadState::RUNNABLE,
                TaskWasPreempted::No => ThreadState::BLOCKED,
            };
            (own, state, scheduled(next_pid, next_tid))
        }
        EventRecord::ContextSwitch(ContextSwitchRecord::In { prev_tid: None, .. }) => {
            (nobody, ThreadState::RUNNABLE, own)
        }
        EventRecord::Exit(_) if common.cpu.is_some() => (own, ThreadState::DEAD, nobody),
        // A recording of whole processors has each switch twice, once from either side.
        _ => return Ok(None),
    };
    let (time, cpu) = common.timestamp.zip(common.cpu).ok_or(Loss::SwitchUnplaced)?;
    let time = Nanos(time.try_into().map_err(|_| Loss::TimeOutOfRange)?);
    Ok(Some(Switch { time, cpu: Cpu(cpu), outgoing, state, incoming }))
}
