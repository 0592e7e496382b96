//! How Fuchsia's kernel describes a scheduled thread, in FXT and in trace2json's document alike.

use tracemill_model::{Pid, Scheduled, Thread, Tid};

/// The weight that marks a processor's idle thread.
const IDLE_WEIGHT: i64 = i32::MIN as i64;

/// A thread in today's records.
#[inline(always)]
pub(crate) fn weighted(tid: Tid, priority: Option<i64>) -> Scheduled {
    Scheduled { pid: None, tid, priority, idle: priority == Some(IDLE_WEIGHT) }
}

/// A thread in a legacy switch.
#[inline(always)]
pub(crate) fn legacy(thread: Thread, priority: i64) -> Scheduled {
    let idle = thread.pid == Pid(0) && priority == 0;
    Scheduled { pid: Some(thread.pid), tid: thread.tid, priority: Some(priority), idle }
}
