//! Where a store goes in a timeline: its times, and ids that clash with no earlier input's.

use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use tracemill_model::{Cpu, Nanos, Pid, TableText, Text, Thread, Tid};

use super::store::Store;
use crate::pack::scramble;

/// An id that an earlier input has too moves up by this much for each input before its own.
const ID_STEP: u64 = 10_000_000;
/// This many labels are examined once, so that each of their uses is cheap.
const MOST_TABLE_TEXTS: usize = 32 << 10;

/// Threads by their ids in the input, each with its process if that is known.
pub(super) type Threads = HashSet<(Option<Pid>, Tid)>;

pub(super) struct Placed<'a> {
    pub(super) store: Store<'a>,
    /// What messages call its input.
    pub(super) name: String,
    /// What is selected of its time, on its own clock.
    pub(super) window: Range<Nanos>,
    /// What is added to its times.
    pub(super) shift: Nanos,
    /// The processes and threads whose names are selected, if not all are.
    pub(super) named: Option<(HashSet<Pid>, Threads)>,
    /// Whether its samples count as one each.
    pub(super) counts_samples: bool,
    /// By number, with their ids in the timeline.
    pub(super) threads: Vec<Thread>,
    moved_ids: HashMap<u64, u64>,
    /// Mixed into async and flow ids, unless it is zero.
    salt: u64,
    first_cpu: u32,
    labels: Vec<(TableText, TableText)>,
}

impl<'a> Placed<'a> {
    pub(super) fn new(store: Store<'a>, name: String, window: Range<Nanos>, shift: Nanos) -> Self {
        let (named, moved_ids, labels, threads) =
            (None, HashMap::new(), Vec::new(), store.threads.clone());
        let mut placed = Self {
            store,
            name,
            window,
            shift,
            named,
            counts_samples: false,
            threads,
            moved_ids,
            salt: 0,
            first_cpu: 0,
            labels,
        };
        let gathered = &placed.store.gathered;
        let count = if gathered.symbols.frames.is_empty() {
            0
        } else {
            gathered.frames.len().min(MOST_TABLE_TEXTS)
        };
        let table_text = |text: Text<'_>| TableText::new(text.as_str());
        let labels = (0..count as u32).map(|number| placed.label(number));
        placed.labels =
            labels.map(|(category, name)| (table_text(category), table_text(name))).collect();
        placed
    }

    /// The category and name with this raw number.
    #[inline(always)]
    pub(super) fn label(&self, number: u32) -> (Text<'_>, Text<'_>) {
        if let Some((category, name)) = self.labels.get(number as usize) {
            return (Text::Table(category), Text::Table(name));
        }
        let (gathered, symbols) = (&self.store.gathered, &self.store.gathered.symbols);
        let frame = symbols.frames[gathered.frames[number as usize].0 as usize];
        (
            Text::from(&*symbols.categories[frame.category as usize].name),
            Text::from(&*symbols.function(frame.function).name),
        )
    }

    #[inline(always)]
    pub(super) fn time(&self, time: Nanos) -> Nanos {
        time.plus(self.shift)
    }

    /// Whether its times or ids are not those of its input.
    pub(super) fn has_moved(&self) -> bool {
        self.shift != Nanos(0) || !self.moved_ids.is_empty()
    }

    /// A time of the timeline on its own clock. The limits of time stand for no limit, and stay.
    pub(super) fn own_time(&self, time: Nanos) -> Nanos {
        if time == Nanos::MIN || time == Nanos::MAX { time } else { time.since(self.shift) }
    }

    #[inline(always)]
    fn moved(&self, id: u64) -> u64 {
        if self.moved_ids.is_empty() { id } else { self.moved_ids.get(&id).copied().unwrap_or(id) }
    }

    #[inline(always)]
    pub(super) fn pid(&self, pid: Pid) -> Pid {
        Pid(self.moved(pid.0))
    }

    #[inline(always)]
    pub(super) fn tid(&self, tid: Tid) -> Tid {
        Tid(self.moved(tid.0))
    }

    pub(super) fn thread(&self, thread: Thread) -> Thread {
        Thread { pid: self.pid(thread.pid), tid: self.tid(thread.tid) }
    }

    #[inline(always)]
    pub(super) fn cpu(&self, cpu: Cpu) -> Cpu {
        Cpu(cpu.0.saturating_add(self.first_cpu))
    }

    /// The id of an async span or a flow.
    #[inline(always)]
    pub(super) fn id(&self, id: u64) -> u64 {
        if self.salt == 0 { id } else { scramble(id ^ self.salt) }
    }

    /// Those of its processes and threads alike, since a main thread often has its process's.
    fn ids(&self) -> BTreeSet<u64> {
        let Store { gathered, threads, findings, .. } = &self.store;
        let named = gathered.names.threads().map(|(pid, tid, _)| (pid, tid));
        let active = threads
            .iter()
            .chain(gathered.priorities.keys())
            .map(|thread| (Some(thread.pid), thread.tid));
        let threads = named.chain(active).chain(findings.scheduled.iter().copied());
        let processes = gathered
            .names
            .processes()
            .map(|(pid, _)| pid)
            .chain(findings.processes.iter().copied());
        let of_threads = threads.flat_map(|(pid, tid)| [pid.map_or(tid.0, |pid| pid.0), tid.0]);
        of_threads.chain(processes.map(|pid| pid.0)).collect()
    }
}

/// Moves the ids and processors of each input out of the way of those before it.
pub(super) fn keep_apart(inputs: &mut [Placed<'_>]) {
    let ids = Vec::from_iter(inputs.iter().map(Placed::ids));
    let mut taken = HashSet::<u64>::from_iter(ids.iter().flatten().copied());
    let (mut earlier, mut cpus, mut salt) = (HashSet::new(), 0u32, 0);
    for ((before, placed), ids) in (0u64..).zip(inputs).zip(ids) {
        let mut free = 0;
        for &id in ids.iter().filter(|&&id| !earlier.insert(id)) {
            free = free.max(id.wrapping_add(before * ID_STEP));
            while !taken.insert(free) {
                free = free.wrapping_add(1);
            }
            placed.moved_ids.insert(id, free);
        }
        placed.threads = placed.store.threads.iter().map(|&thread| placed.thread(thread)).collect();
        (placed.first_cpu, placed.salt) = (cpus, salt);
        cpus = cpus.saturating_add(placed.store.findings.cpus);
        // It depends on the earlier inputs, since one of them may be a merge that has this one already.
        salt = scramble(salt.wrapping_add(ids.iter().fold(ID_STEP, |all, &id| scramble(all ^ id))))
            | 1;
    }
}
