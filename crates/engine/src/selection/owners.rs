//! Judges processes and threads, once a survey has found all their names.

use hashbrown::HashMap;
use tracemill_model::{Pid, Thread, Tid};

use super::Selection;
use crate::Names;

/// Says which processes and threads a selection keeps.
pub struct Owners<'a> {
    selection: &'a Selection,
    names: Names,
    /// For the scheduler, which seldom names a thread's process.
    processes: HashMap<Tid, Pid>,
}

impl<'a> Owners<'a> {
    /// Takes a trace's names, and the threads whose process it gives.
    pub fn new(selection: &'a Selection, names: Names, threads: &[Thread]) -> Self {
        let mut processes = HashMap::<Tid, Pid>::new();
        for &Thread { pid, tid } in threads {
            processes.entry(tid).and_modify(|known| *known = pid.min(*known)).or_insert(pid);
        }
        Self { selection, names, processes }
    }

    pub(crate) fn keeps_process(&self, pid: Pid) -> bool {
        let (wanted, name) = (&self.selection.processes, self.names.process(pid));
        wanted.is_empty() || wanted.iter().any(|pattern| pattern.matches_either(pid.0, name))
    }

    /// Whether all of the process is kept, and not just some of its threads.
    pub(crate) fn keeps_whole_process(&self, pid: Pid) -> bool {
        self.selection.threads.is_empty() && self.keeps_process(pid)
    }

    /// Whether the thread is kept.
    pub fn keeps_thread(&self, pid: Option<Pid>, tid: Tid) -> bool {
        let pid = pid.or_else(|| self.process_of(tid));
        let (wanted, name) = (&self.selection.threads, self.names.thread(pid, tid));
        pid.map_or(self.selection.processes.is_empty(), |pid| self.keeps_process(pid))
            && (wanted.is_empty()
                || wanted.iter().any(|pattern| pattern.matches_either(tid.0, name)))
    }

    /// Gives the names back.
    pub fn into_names(self) -> Names {
        self.names
    }

    /// The trace's names.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The process of a thread that the scheduler mentions.
    pub fn process_of(&self, tid: Tid) -> Option<Pid> {
        self.names.process_of(tid).or_else(|| self.processes.get(&tid).copied())
    }
}
