//! Follows switches and wakeups in time order, and books the time between them.

use std::ops::Range;

use hashbrown::HashMap;
use tracemill_model::{Cpu, Nanos, Tid};

use super::CoreUse;
use super::rows::{Change, Side};
use crate::activity::{Grid, Step};

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Unknown,
    Runnable(Nanos),
    Running(Cpu),
}

/// A thread's figures.
#[derive(Default)]
pub(super) struct Account {
    state: State,
    /// Its running time, by processor and in their order.
    pub(super) cores: Vec<(Cpu, u64)>,
    /// The sum of the squares of its runs.
    pub(super) squares: f64,
    pub(super) switches: u64,
    pub(super) runnable: u64,
    pub(super) longest_wait: u64,
}

pub(super) struct Core {
    /// The latest switch's time, and its incoming thread.
    latest: (Nanos, Side),
    pub(super) figures: CoreUse,
}

pub(super) struct Ledger {
    window: Range<Nanos>,
    pub(super) cores: HashMap<Cpu, Core>,
    pub(super) threads: HashMap<Tid, Account>,
    /// With a grid, when each thread ran.
    grid: Option<Grid>,
    pub(super) busy: HashMap<(Tid, Step), u64>,
}

#[inline(always)]
fn overlap(window: &Range<Nanos>, start: Nanos, end: Nanos) -> u64 {
    end.min(window.end).since(start.max(window.start)).0.max(0) as u64
}

impl Ledger {
    /// Only what lies in `window` counts.
    pub(super) fn new(window: Range<Nanos>, grid: Option<Grid>) -> Self {
        Self { window, cores: HashMap::new(), threads: HashMap::new(), grid, busy: HashMap::new() }
    }

    #[inline(always)]
    pub(super) fn take(&mut self, now: Nanos, change: Change) {
        match change {
            Change::Wakeup(tid) => {
                let state = &mut self.threads.entry(tid).or_default().state;
                if *state == State::Unknown {
                    *state = State::Runnable(now);
                }
            }
            Change::Switch { cpu, outgoing, is_preempted, incoming } => {
                self.leave(now, cpu, (outgoing, is_preempted), incoming);
                if !incoming.is_idle {
                    self.enter(now, cpu, incoming.tid);
                }
            }
        }
    }

    /// Books the time since the processor's last switch.
    #[inline(always)]
    fn leave(
        &mut self,
        now: Nanos,
        cpu: Cpu,
        (outgoing, is_preempted): (Side, bool),
        incoming: Side,
    ) {
        let first =
            || Core { latest: (now, outgoing), figures: CoreUse { cpu, ..CoreUse::default() } };
        let Core { latest, figures } = self.cores.entry(cpu).or_insert_with(first);
        let (since, previous) = std::mem::replace(latest, (now, incoming));
        let length = overlap(&self.window, since, now);
        figures.switches += u64::from(self.window.contains(&now));

        let agrees = previous.tid == outgoing.tid || previous.is_idle && outgoing.is_idle;
        if !agrees {
            // A switch is missing, so it is unknown when the one thread stopped and the other started.
            figures.unattributed += length;
            let stale =
                self.threads.get_mut(&previous.tid).filter(|of| of.state == State::Running(cpu));
            stale.into_iter().for_each(|account| account.state = State::Unknown);
        } else if previous.is_idle || outgoing.is_idle {
            figures.idle += length;
            return;
        }
        if outgoing.is_idle {
            return;
        }
        let account = self.threads.entry(outgoing.tid).or_default();
        if agrees && length > 0 {
            figures.running += length;
            if let Some(grid) = self.grid {
                grid.spread(since, length, |step, part| {
                    *self.busy.entry((outgoing.tid, step)).or_default() += part
                });
            }
            account.squares += (length as f64).powi(2);
            match account.cores.binary_search_by_key(&cpu, |&(cpu, _)| cpu) {
                Ok(index) => account.cores[index].1 += length,
                Err(index) => account.cores.insert(index, (cpu, length)),
            }
        }
        // At one time, its entry to another processor may come first.
        if !matches!(account.state, State::Running(other) if other != cpu) {
            account.state = if is_preempted { State::Runnable(now) } else { State::Unknown };
        }
    }

    #[inline(always)]
    fn enter(&mut self, now: Nanos, cpu: Cpu, tid: Tid) {
        let account = self.threads.entry(tid).or_default();
        if let State::Runnable(since) = std::mem::replace(&mut account.state, State::Running(cpu)) {
            let wait = overlap(&self.window, since, now);
            account.runnable += wait;
            account.longest_wait = account.longest_wait.max(wait);
        }
        account.switches += u64::from(self.window.contains(&now));
    }
}
