//! The names of processes and threads.

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::sync::Arc;

use tracemill_model::{Pid, Thread, Tid};

/// Names by id. Of several names for one id the longest wins, then the earliest, because kernels
/// shorten names that the program itself gives in full.
#[derive(Default)]
pub struct Names {
    processes: BTreeMap<Pid, Arc<str>>,
    threads: BTreeMap<(Tid, Option<Pid>), Arc<str>>,
    texts: Texts,
}

/// One copy of each name in use. A trace can give a long name to many threads for a few bytes each.
#[derive(Default)]
struct Texts(HashSet<Arc<str>>);

impl Texts {
    fn keep_longer<K: Ord>(&mut self, names: &mut BTreeMap<K, Arc<str>>, key: K, name: &str) {
        if names.get(&key).is_some_and(|known| known.len() >= name.len()) {
            return;
        }
        let shared = self.0.get(name).cloned().unwrap_or_else(|| {
            let new = Arc::<str>::from(name);
            self.0.insert(new.clone());
            new
        });
        // The two references are this one and the set's.
        if let Some(unused) = names.insert(key, shared).filter(|old| Arc::strong_count(old) == 2) {
            self.0.remove(&unused);
        }
    }
}

impl Names {
    /// Offers a name for a process.
    pub fn name_process(&mut self, pid: Pid, name: &str) {
        self.texts.keep_longer(&mut self.processes, pid, name);
    }

    /// Offers a name for a thread.
    pub fn name_thread(&mut self, pid: Option<Pid>, tid: Tid, name: &str) {
        self.texts.keep_longer(&mut self.threads, (tid, pid), name);
    }

    /// Takes over the names of a later part of the trace.
    pub fn absorb(&mut self, later: &mut Self) {
        let Self { processes, threads, .. } = mem::take(later);
        for (pid, name) in processes {
            self.name_process(pid, &name);
        }
        for ((tid, pid), name) in threads {
            self.name_thread(pid, tid, &name);
        }
    }

    /// Gives the names that came without a process to those of `seen` that have their tid.
    pub fn place_threads(&mut self, seen: impl IntoIterator<Item = Thread>) {
        let mut placed = Vec::new();
        for Thread { pid, tid } in seen {
            if let Some(name) = self.threads.get(&(tid, None)).cloned() {
                self.name_thread(Some(pid), tid, &name);
                placed.push(tid);
            }
        }
        for tid in placed {
            self.threads.remove(&(tid, None));
        }
    }

    /// The name of a process, unless it has none or an empty one.
    pub fn process(&self, pid: Pid) -> Option<&str> {
        self.processes.get(&pid).map(Arc::as_ref).filter(|name| !name.is_empty())
    }

    /// The name of a thread, unless it has none or an empty one.
    pub fn thread(&self, pid: Option<Pid>, tid: Tid) -> Option<&str> {
        let [unplaced, placed] =
            [None, pid].map(|pid| self.threads.get(&(tid, pid)).map_or("", Arc::as_ref));
        Some(if unplaced.len() > placed.len() { unplaced } else { placed })
            .filter(|name| !name.is_empty())
    }

    /// The process that a name record puts a thread in.
    pub fn process_of(&self, tid: Tid) -> Option<Pid> {
        self.threads
            .range((tid, Some(Pid(0)))..=(tid, Some(Pid(u64::MAX))))
            .next()
            .and_then(|(&(_, pid), _)| pid)
    }

    /// Every named process, by id.
    pub fn processes(&self) -> impl Iterator<Item = (Pid, &str)> {
        self.processes.iter().map(|(&pid, name)| (pid, name.as_ref()))
    }

    /// Every named thread, by thread id.
    pub fn threads(&self) -> impl Iterator<Item = (Option<Pid>, Tid, &str)> {
        self.threads.iter().map(|(&(tid, pid), name)| (pid, tid, name.as_ref()))
    }
}
