//! What workers learn about threads, which counts only when all rows have been read.

use std::collections::{BTreeMap, BTreeSet};

use tracemill_model::{Offset, Pid, Record, Sink, Thread, Tid};

/// What has a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Process(Pid),
    Thread(Tid, Option<Pid>),
}

/// The result does not depend on the order in which they are merged.
#[derive(Default)]
pub(super) struct Findings {
    /// Textual ids and the names in ftrace lines. They yield to a row that gives a name.
    pub(super) fallback_names: BTreeMap<Owner, String>,
    pub(super) named: BTreeSet<Owner>,
    /// Every thread that has an event, by its id.
    pub(super) threads: BTreeSet<(Tid, Pid)>,
    pub(super) priorities: BTreeMap<Thread, i64>,
}

impl Findings {
    pub(super) fn offer_name(&mut self, owner: Owner, name: &str) {
        if self
            .fallback_names
            .get(&owner)
            .is_none_or(|known| (known.len(), &**known) < (name.len(), name))
        {
            self.fallback_names.insert(owner, name.into());
        }
    }

    pub(super) fn offer_priority(&mut self, thread: Thread, priority: i64) {
        self.priorities
            .entry(thread)
            .and_modify(|known| *known = priority.min(*known))
            .or_insert(priority);
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        other.fallback_names.iter().for_each(|(&owner, name)| self.offer_name(owner, name));
        other
            .priorities
            .iter()
            .for_each(|(&thread, &priority)| self.offer_priority(thread, priority));
        self.named.append(&mut other.named);
        self.threads.append(&mut other.threads);
    }

    pub(super) fn process_of(&self, tid: Tid) -> Option<Pid> {
        self.threads.range((tid, Pid(0))..=(tid, Pid(u64::MAX))).next().map(|&(_, pid)| pid)
    }

    pub(super) fn give_names(&self, sink: &mut dyn Sink) {
        for (&owner, name) in &self.fallback_names {
            let owner = match owner {
                Owner::Thread(tid, None) => Owner::Thread(tid, self.process_of(tid)),
                known => known,
            };
            let name = name.as_str().into();
            match owner {
                _ if self.named.contains(&owner) => {}
                Owner::Process(pid) => sink.record(Offset(0), Record::ProcessName(pid, name)),
                Owner::Thread(tid, pid) => {
                    sink.record(Offset(0), Record::ThreadName(pid, tid, name))
                }
            }
        }
    }
}
