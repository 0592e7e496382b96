//! The part of a [`Keeper`](super::keeper::Keeper) that takes switches and wakeups.

use tracemill_model::{Cpu, Nanos, Offset, Pid, Scheduled, Switch, Thread, Wakeup};

use super::entry::{Entry, EntryWriter, Position, Tag, ThreadNumber};
use super::pass::Pass;
use super::placement::Threads;
use crate::pack::scheduler;
use crate::stacks::Span;
use crate::{Result, ThreadCache};

/// In the cache, for a thread whose record gives no process.
const NO_PID: Pid = Pid(u64::MAX);

/// The switches of further processors are all sorted.
const USUAL_CPUS: usize = 256;

pub(super) struct Scheduling<'s, 'a> {
    pass: &'s Pass<'s, 'a>,
    verdicts: ThreadCache<bool>,
    /// Each processor's latest switch before the window.
    running: Vec<Option<(Offset, Switch)>>,
    /// The threads that were judged, and one more than the highest processor that was kept.
    pub(super) threads: Threads,
    pub(super) cpus: u32,
}

impl<'s, 'a> Scheduling<'s, 'a> {
    pub(super) fn new(pass: &'s Pass<'s, 'a>) -> Self {
        let ((verdicts, threads), running) = (Default::default(), vec![None; USUAL_CPUS]);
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

    /// Makes the threads that are not selected idle, and returns the switch if it is still of use.
    #[inline(never)]
    fn narrow(&mut self, mut switch: Switch) -> Option<Switch> {
        let mut any = self.pass.owners.is_none();
        for side in [&mut switch.outgoing, &mut switch.incoming] {
            if self.keeps(*side) {
                any = true;
            } else if !side.idle {
                *side = Scheduled::idle_beside(*side);
            }
        }
        any.then_some(switch)
    }

    /// Takes a switch that is not after the window, which `reach` holds.
    #[inline(always)]
    pub(super) fn switch(
        &mut self,
        at: Offset,
        switch: Switch,
        reach: Span,
        timed: &mut EntryWriter<'_, '_>,
    ) -> Result<()> {
        let Some(switch) =
            (if self.pass.follows_scheduled { self.narrow(switch) } else { Some(switch) })
        else {
            return Ok(());
        };
        let Some(latest) =
            self.running.get_mut(switch.cpu.0 as usize).filter(|_| switch.time < reach.0)
        else {
            return self.store(at, switch, timed);
        };
        if latest.as_ref().is_none_or(|(_, known)| known.time <= switch.time) {
            *latest = Some((at, switch));
        }
        Ok(())
    }

    #[inline(never)]
    fn store(&mut self, at: Offset, switch: Switch, timed: &mut EntryWriter<'_, '_>) -> Result<()> {
        let tag = if switch.incoming.idle { Tag::SwitchToIdle } else { Tag::Switch };
        let entry = self.entry(tag, at, switch.time, switch.cpu);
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
            .into_iter()
            .flatten()
            .try_for_each(|(at, switch)| self.store(at, switch, timed))
    }
}
