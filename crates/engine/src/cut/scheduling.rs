//! The part of a [`Keeper`](super::keeper::Keeper) that takes switches and wakeups.

use hashbrown::HashMap;
use tracemill_model::{Cpu, Nanos, Offset, Pid, Scheduled, Switch, Thread, Wakeup};

use super::entry::{Entry, EntryWriter, Position, Tag, ThreadNumber};
use super::pass::Pass;
use super::placement::Threads;
use crate::pack::scheduler;
use crate::stacks::Span;
use crate::{Result, ThreadCache};

/// In the cache, for a thread whose record gives no process.
const NO_PID: Pid = Pid(u64::MAX);

pub(super) struct Scheduling<'s, 'a> {
    pass: &'s Pass<'s, 'a>,
    verdicts: ThreadCache<bool>,
    /// Each processor's latest switch before the window.
    running: HashMap<Cpu, (Offset, Switch)>,
    /// The threads that were judged, and one more than the highest processor that was kept.
    pub(super) threads: Threads,
    pub(super) cpus: u32,
}

impl<'s, 'a> Scheduling<'s, 'a> {
    pub(super) fn new(pass: &'s Pass<'s, 'a>) -> Self {
        let (verdicts, running, threads) = Default::default();
        Self { pass, verdicts, running, threads, cpus: 0 }
    }

    #[inline(always)]
    fn keeps(&mut self, Scheduled { pid, tid, idle, .. }: Scheduled) -> bool {
        !idle
            && *self.verdicts.get(Thread { pid: pid.unwrap_or(NO_PID), tid }, |_| {
                self.threads.insert((pid, tid));
                self.pass.keeps_scheduled(pid, tid)
            })
    }

    /// Makes the threads that are not selected idle, and returns whether the switch is still of use.
    #[inline(never)]
    fn narrow(&mut self, switch: &mut Switch) -> bool {
        let mut any = self.pass.owners.is_none();
        for side in [&mut switch.outgoing, &mut switch.incoming] {
            if self.keeps(*side) {
                any = true;
            } else if !side.idle {
                *side = Scheduled::idle_beside(*side);
            }
        }
        any
    }

    /// Takes a switch that is not after the window, which `reach` holds.
    #[inline(always)]
    pub(super) fn switch(
        &mut self,
        at: Offset,
        mut switch: Switch,
        reach: Span,
        timed: &mut EntryWriter<'_, '_>,
    ) -> Result<()> {
        if self.pass.follows_scheduled && !self.narrow(&mut switch) {
            return Ok(());
        }
        if switch.time >= reach.0 {
            return self.store(at, switch, timed);
        }
        let latest = self.running.entry(switch.cpu).or_insert((at, switch));
        if latest.1.time <= switch.time {
            *latest = (at, switch);
        }
        Ok(())
    }

    #[inline(never)]
    fn store(&mut self, at: Offset, switch: Switch, timed: &mut EntryWriter<'_, '_>) -> Result<()> {
        let entry = self.entry(Tag::Switch, at, switch.time, switch.cpu);
        timed.push(entry, |payload| scheduler::put_switch(payload, switch.time, switch))
    }

    /// Takes a wakeup that may be in the window.
    #[inline(never)]
    pub(super) fn wakeup(
        &mut self,
        at: Offset,
        mut wakeup: Wakeup,
        timed: &mut EntryWriter<'_, '_>,
    ) -> Result<()> {
        if self.pass.follows_scheduled {
            wakeup.waker =
                wakeup.waker.filter(|&tid| self.keeps(Scheduled { tid, ..Scheduled::default() }));
            if !self.keeps(wakeup.woken) && self.pass.owners.is_some() {
                return Ok(());
            }
        }
        let entry = self.entry(Tag::Wakeup, at, wakeup.time, wakeup.cpu);
        timed.push(entry, |payload| scheduler::put_wakeup(payload, wakeup.time, wakeup))
    }

    /// The entry of what happens on a processor.
    #[inline(always)]
    pub(super) fn entry(&mut self, tag: Tag, at: Offset, time: Nanos, cpu: Cpu) -> Entry {
        self.cpus = self.cpus.max(cpu.0.saturating_add(1));
        Entry {
            number: cpu.0,
            ..Entry::point(tag, time, Position::of(at), ThreadNumber::default())
        }
    }

    pub(super) fn finish(&mut self, timed: &mut EntryWriter<'_, '_>) -> Result<()> {
        std::mem::take(&mut self.running)
            .into_values()
            .try_for_each(|(at, switch)| self.store(at, switch, timed))
    }
}
