//! Accumulates the [`Truth`] by name id, which keeps text out of the generators' inner loops.

use std::collections::HashMap;

use crate::truth::{SliceTotals, Thread, Truth};

/// A slice name. Equal texts have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NameId(u32);

/// The open slices of one thread, outermost first.
#[derive(Default)]
pub struct SliceStack(Vec<OpenSlice>);

#[derive(Clone, Copy)]
pub struct OpenSlice {
    pub name: NameId,
    pub start_ns: u64,
    children_ns: u64,
}

impl SliceStack {
    pub fn innermost(&self) -> Option<OpenSlice> {
        self.0.last().copied()
    }
}

pub struct Tally {
    /// Generators fill in directly the parts that have no method here.
    pub truth: Truth,
    ids: HashMap<String, NameId>,
    slices: Vec<(String, SliceTotals)>,
    arrows: HashMap<(NameId, NameId), u64>,
    open_slices: usize,
    /// Each slice's, if they are to be kept.
    pub durations: Option<Vec<(NameId, u64)>>,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            truth: Truth { start_ns: u64::MAX, ..Truth::default() },
            ids: HashMap::new(),
            slices: Vec::new(),
            arrows: HashMap::new(),
            open_slices: 0,
            durations: None,
        }
    }

    pub fn intern(&mut self, name: &str) -> NameId {
        *self.ids.entry(name.to_owned()).or_insert_with(|| {
            self.slices.push((name.to_owned(), SliceTotals::default()));
            NameId(self.slices.len() as u32 - 1)
        })
    }

    pub fn name_process(&mut self, pid: u64, name: &str) {
        self.truth.processes.insert(pid, name.to_owned());
    }

    pub fn name_thread(&mut self, pid: u64, tid: u64, name: &str) {
        self.truth.threads.insert(tid, Thread { pid, name: name.to_owned(), ..Thread::default() });
    }

    /// Widens the trace's time range to include `ns`.
    pub fn observe(&mut self, ns: u64) {
        self.truth.start_ns = self.truth.start_ns.min(ns);
        self.truth.end_ns = self.truth.end_ns.max(ns);
    }

    /// The number of open slices on all threads.
    pub fn open_slices(&self) -> usize {
        self.open_slices
    }

    pub fn open(&mut self, stack: &mut SliceStack, name: NameId, start_ns: u64) {
        self.observe(start_ns);
        self.open_slices += 1;
        stack.0.push(OpenSlice { name, start_ns, children_ns: 0 });
    }

    pub fn close(&mut self, stack: &mut SliceStack, end_ns: u64) {
        self.observe(end_ns);
        self.open_slices -= 1;
        self.truth.counts.slices += 1;
        let slice = stack.0.pop().expect("a slice is open");
        let duration_ns = end_ns - slice.start_ns;
        let totals = &mut self.slices[slice.name.0 as usize].1;
        totals.count += 1;
        totals.longest_ns = totals.longest_ns.max(duration_ns);
        if let Some(durations) = &mut self.durations {
            durations.push((slice.name, duration_ns));
        }
        totals.duration_ns += duration_ns;
        totals.self_ns += duration_ns - slice.children_ns;
        if !stack.0.iter().rev().any(|ancestor| ancestor.name == slice.name) {
            totals.total_ns += duration_ns;
        }
        if let Some(parent) = stack.0.last_mut() {
            parent.children_ns += duration_ns;
        }
    }

    pub fn arrow(&mut self, source: NameId, target: NameId) {
        self.truth.counts.flow_arrows += 1;
        *self.arrows.entry((source, target)).or_default() += 1;
    }

    pub fn finish(self) -> Truth {
        assert_eq!(self.open_slices, 0, "a generator left slices open");
        let mut truth = self.truth;
        // A trace too short to hold an event has no start.
        truth.start_ns = truth.start_ns.min(truth.end_ns);
        for ((source, target), count) in self.arrows {
            let [source, target] = [source, target].map(|id| self.slices[id.0 as usize].0.clone());
            truth.flow_arrows.entry(source).or_default().insert(target, count);
        }
        for (name, duration_ns) in self.durations.into_iter().flatten() {
            truth
                .durations_ns
                .entry(self.slices[name.0 as usize].0.clone())
                .or_default()
                .push(duration_ns);
        }
        truth.slices = self.slices.into_iter().filter(|(_, totals)| totals.count > 0).collect();
        truth
    }
}
