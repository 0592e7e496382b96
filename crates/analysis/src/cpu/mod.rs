//! Who used the processors, by their context switches.

mod ledger;
mod rows;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use tracemill_engine::sort::Sorter;
use tracemill_engine::{Context, Owners, Result, Stage};
use tracemill_model::{Cpu, Losses, Nanos, Pid, Thread, Tid, Unit};

use crate::activity::{Activity, Grid};
use crate::percent;
use ledger::{Account, Ledger};
pub(crate) use rows::{push_switch, push_wakeup};

/// Rows between two reports of progress.
const STRIDE: u32 = 1 << 16;

/// The use of a machine's processors. All times are in nanoseconds.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CpuUse {
    /// The sum over the cores of the time from the first switch to the last.
    pub total: u64,
    /// The part of that in which a thread ran.
    pub running: u64,
    /// The part in which none did.
    pub idle: u64,
    /// The part between two switches that disagree on who ran.
    pub unattributed: u64,
    /// How many switches there are.
    pub switches: u64,
    /// By number.
    pub cores: Vec<CoreUse>,
    /// How many processes there are, listed or not.
    pub process_count: usize,
    /// How many threads.
    pub thread_count: usize,
    /// By falling running time.
    pub processes: Vec<ProcessUse>,
    /// By falling running time.
    pub threads: Vec<ThreadUse>,
    /// What was lost or repaired in reading.
    pub losses: Losses,
    /// Remarks on the result.
    pub advice: Vec<String>,
}

/// One processor. The fields are those of [`CpuUse`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are described there")]
pub struct CoreUse {
    pub cpu: Cpu,
    pub total: u64,
    pub running: u64,
    /// `running` as a percentage of `total`.
    pub percent: f64,
    pub idle: u64,
    pub unattributed: u64,
    pub switches: u64,
}

/// The sums of a process's threads.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ProcessUse {
    /// Its id. The threads whose process the trace never gives have one row, with none.
    pub pid: Option<Pid>,
    /// Its name.
    pub name: Option<String>,
    /// Its time on any processor.
    pub running: u64,
    /// That as a percentage of [`CpuUse::total`].
    pub percent: f64,
    /// How long its threads waited for a processor.
    pub runnable: u64,
    /// How often they were given one.
    pub switches: u64,
    /// How many they are.
    pub threads: usize,
}

/// One thread.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ThreadUse {
    /// Its process, unless the trace never says.
    pub pid: Option<Pid>,
    /// That process's name.
    pub process: Option<String>,
    /// Its id.
    pub tid: Tid,
    /// Its name.
    pub name: Option<String>,
    /// Its time on any processor.
    pub running: u64,
    /// That as a percentage of [`CpuUse::total`].
    pub percent: f64,
    /// How long it waited for a processor, once it was woken or preempted.
    pub runnable: u64,
    /// The longest of those waits.
    pub longest_wait: u64,
    /// How often it was given a processor.
    pub switches: u64,
    /// Where it ran.
    pub cores: Vec<CoreShare>,
    /// The sum of the squares of its runs.
    #[serde(skip)]
    pub(crate) squares: f64,
}

/// A thread's time on one processor.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CoreShare {
    /// The processor.
    pub cpu: Cpu,
    /// The time.
    pub running: u64,
}

/// Legacy switches give pid 0 for some threads of user processes, so that counts only if it is all.
pub(crate) fn placed_threads(met: HashSet<Thread>) -> Vec<Thread> {
    let placed: HashSet<_> = met.iter().filter(|of| of.pid != Pid(0)).map(|of| of.tid).collect();
    met.into_iter().filter(|of| of.pid != Pid(0) || !placed.contains(&of.tid)).collect()
}

/// Adds up what `rows` has in `window`, and lists the threads that `owners` keeps.
pub(crate) fn account(
    context: &Context,
    rows: Sorter<'_>,
    window: Range<Nanos>,
    grid: Option<Grid>,
    owners: &Owners<'_>,
) -> Result<(CpuUse, Option<Activity>)> {
    let (runs, mut ledger, mut count) =
        (rows.finish(context.resources.memory / 16)?, Ledger::new(window, grid), 0u32);
    let mut merge = runs.merge()?;
    while merge.read(
        #[inline(always)]
        |_, row| {
            let (time, change) = rows::unpack(row);
            ledger.take(time, change);
            count = count.wrapping_add(1);
            if count.is_multiple_of(STRIDE) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        },
    )? {
        let (done, total) = merge.progress();
        context.progress(Stage::Ordering, done, Some(total));
    }

    let mut cores = Vec::from_iter(ledger.cores.into_values().map(|core| {
        let CoreUse { running, idle, unattributed, .. } = core.figures;
        let total = running + idle + unattributed;
        CoreUse { total, percent: percent(running, total), ..core.figures }
    }));
    cores.retain(|core| core.total > 0 || core.switches > 0);
    cores.sort_unstable_by_key(|core| core.cpu);
    let sum = |figure: fn(&CoreUse) -> u64| cores.iter().map(figure).fold(0, u64::saturating_add);
    let total = sum(|core| core.total);

    let kept = ledger.threads.into_iter().filter(|&(tid, _)| owners.keeps_thread(None, tid));
    let mut threads =
        Vec::from_iter(kept.map(|(tid, account)| thread_use(tid, account, total, owners)));
    threads.retain(|thread| thread.running > 0 || thread.runnable > 0 || thread.switches > 0);
    threads.sort_unstable_by_key(|thread| (Reverse(thread.running), thread.tid));
    let processes = by_process(&threads, total);
    let pids: HashMap<_, _> = threads.iter().map(|thread| (thread.tid, thread.pid)).collect();
    let cells =
        ledger.busy.iter().filter_map(|(&(tid, step), &time)| Some((*pids.get(&tid)?, step, time)));
    let activity =
        grid.and_then(|grid| Activity::new(("cpu", Unit::Nanos), grid, cells, owners.names()));
    let cpu = CpuUse {
        total,
        running: sum(|core| core.running),
        idle: sum(|core| core.idle),
        unattributed: sum(|core| core.unattributed),
        switches: sum(|core| core.switches),
        cores,
        process_count: processes.len(),
        thread_count: threads.len(),
        processes,
        threads,
        ..CpuUse::default()
    };
    Ok((cpu, activity))
}

fn thread_use(tid: Tid, account: Account, total: u64, owners: &Owners<'_>) -> ThreadUse {
    let Account { cores, squares, switches, runnable, longest_wait, .. } = account;
    let (pid, names) = (owners.process_of(tid), owners.names());
    let running = cores.iter().map(|&(_, running)| running).fold(0, u64::saturating_add);
    ThreadUse {
        pid,
        process: pid.and_then(|pid| names.process(pid)).map(Into::into),
        tid,
        name: names.thread(pid, tid).map(Into::into),
        running,
        percent: percent(running, total),
        runnable,
        longest_wait,
        switches,
        cores: cores.into_iter().map(|(cpu, running)| CoreShare { cpu, running }).collect(),
        squares,
    }
}

fn by_process(threads: &[ThreadUse], total: u64) -> Vec<ProcessUse> {
    let mut processes = BTreeMap::new();
    for thread in threads {
        let first = || ProcessUse {
            pid: thread.pid,
            name: thread.process.clone(),
            ..ProcessUse::default()
        };
        let process = processes.entry(thread.pid).or_insert_with(first);
        process.running = process.running.saturating_add(thread.running);
        process.percent = percent(process.running, total);
        process.runnable = process.runnable.saturating_add(thread.runnable);
        process.switches += thread.switches;
        process.threads += 1;
    }
    let mut processes = Vec::from_iter(processes.into_values());
    processes.sort_by_key(|process| Reverse(process.running));
    processes
}

impl CpuUse {
    /// Keeps up to `limit` processes and as many threads, and takes the run's remarks.
    #[doc(hidden)]
    pub fn listed(mut self, context: &Context, limit: usize) -> Self {
        if self.cores.is_empty() {
            context.advise(
                "there are no context switches; record the category kernel:sched on Fuchsia, or use `perf record --switch-events`",
            );
        }
        self.processes.truncate(limit);
        self.threads.truncate(limit);
        Self { losses: context.losses(), advice: context.advice(), ..self }
    }
}
