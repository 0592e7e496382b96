//! Context switches and wakeups.

use crate::{Cpu, Nanos, Pid, Tid};

/// One side of a [`Switch`], or the subject of a [`Wakeup`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scheduled {
    /// The process, where the record gives it.
    pub pid: Option<Pid>,
    /// The thread.
    pub tid: Tid,
    /// Its priority or weight, where the record gives one.
    pub priority: Option<i64>,
    /// Whether it only stands for a processor with nothing to do.
    pub idle: bool,
}

impl Scheduled {
    /// A processor with nothing to do, in the form that goes with `other` in one switch.
    pub fn idle_beside(other: Self) -> Self {
        let pid = other.pid.map(|_| Pid(0));
        let priority = if pid.is_some() { 0 } else { i32::MIN.into() };
        Self { pid, tid: Tid(0), priority: Some(priority), idle: true }
    }
}

/// The state in which a thread leaves a processor. Values without a name are kept as they came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadState(pub u8);

impl ThreadState {
    /// Not started.
    pub const NEW: Self = Self(0);
    /// Preempted, and able to go on.
    pub const RUNNABLE: Self = Self(1);
    /// Stopped from outside.
    pub const SUSPENDED: Self = Self(2);
    /// Waiting.
    pub const BLOCKED: Self = Self(3);
    /// Exiting.
    pub const DYING: Self = Self(4);
    /// Gone.
    pub const DEAD: Self = Self(5);
}

/// A context switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// When it happened.
    pub time: Nanos,
    /// Where it happened.
    pub cpu: Cpu,
    /// The thread that stops.
    pub outgoing: Scheduled,
    /// Why it stops.
    pub state: ThreadState,
    /// The thread that starts.
    pub incoming: Scheduled,
}

/// A thread becoming able to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wakeup {
    /// When it happened.
    pub time: Nanos,
    /// The processor that it is to run on.
    pub cpu: Cpu,
    /// The thread.
    pub woken: Scheduled,
    /// The thread that woke it.
    pub waker: Option<Tid>,
}
