//! A lookup by thread that is cheap enough to do for every record.

use tracemill_model::Thread;

pub(crate) const SLOTS: usize = 8192;
/// Beyond this the cache starts afresh, so that probes stay short and memory bounded.
const MOST_THREADS: usize = SLOTS / 2;

/// Remembers something for each of the threads that a worker met lately.
pub struct ThreadCache<T> {
    /// Indexes into `entries`. Those out of range are empty.
    slots: Box<[u16; SLOTS]>,
    entries: Vec<(Thread, T)>,
}

impl<T> Default for ThreadCache<T> {
    fn default() -> Self {
        Self { slots: Box::new([u16::MAX; SLOTS]), entries: Vec::new() }
    }
}

#[inline(always)]
pub(crate) fn first_slot(thread: Thread) -> usize {
    let mixed = (thread.tid.0 ^ thread.pid.0 << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (64 - SLOTS.ilog2())) as usize
}

impl<T> ThreadCache<T> {
    /// The entry for `thread`, which `make` supplies if there is none.
    #[inline(always)]
    pub fn get(&mut self, thread: Thread, make: impl FnOnce(Thread) -> T) -> &mut T {
        let index = usize::from(self.slots[first_slot(thread)]);
        if self.entries.get(index).is_some_and(|entry| entry.0 == thread) {
            return &mut self.entries[index].1;
        }
        self.probe(thread.pid.0, thread.tid.0, make)
    }

    #[inline(never)]
    fn probe(&mut self, pid: u64, tid: u64, make: impl FnOnce(Thread) -> T) -> &mut T {
        if self.entries.len() == MOST_THREADS {
            self.entries.clear();
            self.slots.fill(u16::MAX);
        }
        let thread = Thread::new(pid, tid);
        let mut slot = first_slot(thread);
        while self.entries.get(usize::from(self.slots[slot])).is_some_and(|entry| entry.0 != thread)
        {
            slot = (slot + 1) % SLOTS;
        }
        if self.slots[slot] == u16::MAX {
            self.slots[slot] = self.entries.len() as u16;
            self.entries.push((thread, make(thread)));
        }
        &mut self.entries[usize::from(self.slots[slot])].1
    }
}
