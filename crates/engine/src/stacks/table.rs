//! The table of distinct stacks. A stack is its parent and one more frame.

use std::hint::black_box;

use super::{FrameId, StackId};
use crate::huge_pages;

const FIRST_SLOTS: usize = 1 << 10;
/// How many lookups have their memory fetched together, before any of them is made.
const BATCH: usize = 64;

/// A stack with the hash of its frames. The hash does not depend on ids, so the slot of any stack
/// is known before its parent has been found.
#[derive(Clone, Copy)]
pub struct Path {
    /// The stack.
    pub id: StackId,
    hash: u32,
}

impl Path {
    /// No frames.
    pub const EMPTY: Self = Self { id: StackId::EMPTY, hash: 0 };
}

/// One-to-one for each frame, so that deep recursion cannot fall into a short cycle.
#[inline(always)]
fn extend_hash(parent: u32, frame: FrameId) -> u32 {
    let mixed = (parent.wrapping_add(0x6c8e_9cf5) ^ frame.0.wrapping_mul(0x85eb_ca6b))
        .wrapping_mul(0x9e37_79b1);
    mixed ^ mixed >> 15
}

/// Small tables are probed far more often than they are filled, so they are kept sparser.
#[inline(always)]
fn most_stacks(slots: usize) -> usize {
    if slots < 1 << 20 { slots / 2 } else { slots / 4 * 3 }
}

#[derive(Clone, Copy)]
struct Node {
    parent: StackId,
    frame: FrameId,
    weight: u64,
}

/// Distinct stacks, each with its own weight and count. An entry costs 20 bytes, and 5 to 21 more
/// while the table can still be added to.
pub struct StackTable {
    nodes: Vec<Node>,
    counts: Vec<u32>,
    /// Open addressing. Zero, or an id under those bits of its hash that the index does not use.
    slots: Vec<u32>,
}

impl Default for StackTable {
    fn default() -> Self {
        let empty = Node { parent: StackId::EMPTY, frame: FrameId(0), weight: 0 };
        Self { nodes: vec![empty], counts: vec![0], slots: vec![0; FIRST_SLOTS] }
    }
}

impl StackTable {
    /// Every stack but the empty one, parents first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = StackId> + ExactSizeIterator + use<> {
        (1..self.nodes.len() as u32).map(StackId)
    }

    /// The stack without its last frame.
    #[inline(always)]
    pub fn parent(&self, id: StackId) -> StackId {
        self.nodes[id.index()].parent
    }

    /// The stack's last frame.
    #[inline(always)]
    pub fn frame(&self, id: StackId) -> FrameId {
        self.nodes[id.index()].frame
    }

    /// The weight of exactly this stack.
    #[inline(always)]
    pub fn weight(&self, id: StackId) -> u64 {
        self.nodes[id.index()].weight
    }

    /// The samples or slices with exactly this stack. It stops at 2^32 - 1.
    #[inline(always)]
    pub fn count(&self, id: StackId) -> u64 {
        self.counts[id.index()].into()
    }

    #[inline(always)]
    pub(crate) fn add_weight(&mut self, id: StackId, weight: u64) {
        let node = &mut self.nodes[id.index()];
        node.weight = node.weight.saturating_add(weight);
    }

    #[inline(always)]
    pub(super) fn add_count(&mut self, id: StackId, count: u32) {
        self.counts[id.index()] = self.counts[id.index()].saturating_add(count);
    }

    /// Finds or adds the stack of `parent` and `frame`.
    #[inline(always)]
    pub fn child(&mut self, parent: Path, frame: FrameId) -> Path {
        let hash = extend_hash(parent.hash, frame);
        Path { id: self.find_or_add(parent.id, frame, hash), hash }
    }

    /// Adds a stack that may be there already, to a table that is never given to [`Self::child`].
    #[inline(always)]
    pub fn append(&mut self, parent: StackId, frame: FrameId) -> StackId {
        self.nodes.push(Node { parent, frame, weight: 0 });
        self.counts.push(0);
        StackId(self.nodes.len() as u32 - 1)
    }

    #[inline(always)]
    fn find_or_add(&mut self, parent: StackId, frame: FrameId, hash: u32) -> StackId {
        let mask = (self.slots.len() - 1) as u32;
        let mut slot = hash & mask;
        loop {
            let entry = self.slots[slot as usize];
            if entry == 0 {
                break;
            }
            if (entry ^ hash) & !mask == 0 {
                let node = &self.nodes[(entry & mask) as usize];
                if (node.parent == parent) & (node.frame == frame) {
                    return StackId(entry & mask);
                }
            }
            slot = (slot + 1) & mask;
        }
        let id = self.append(parent, frame);
        self.slots[slot as usize] = hash & !mask | id.0;
        if self.nodes.len() > most_stacks(self.slots.len()) {
            self.grow();
        }
        id
    }

    /// The hash of each stack, after `rename`.
    fn hashes(&self, rename: impl Fn(FrameId) -> FrameId) -> Vec<u32> {
        let mut hashes = huge_pages::filled(self.nodes.len(), 0);
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            hashes[index] = extend_hash(hashes[node.parent.index()], rename(node.frame));
        }
        hashes
    }

    #[cold]
    fn grow(&mut self) {
        // Each growth moves every entry, so it goes in large steps while that wastes little.
        self.grow_to(self.slots.len() * if self.slots.len() < 1 << 23 { 4 } else { 2 });
    }

    fn grow_to(&mut self, size: usize) {
        let mask = u32::try_from(size - 1)
            .expect("a table of three billion stacks does not fit in memory");
        // The old slots go first, to keep the peak low.
        self.slots = Vec::new();
        self.slots = huge_pages::filled(size, 0);
        let room = most_stacks(size) + 1 - self.nodes.len();
        self.nodes.reserve_exact(room);
        self.counts.reserve_exact(room);
        huge_pages::advise(&mut self.nodes);
        huge_pages::advise(&mut self.counts);
        let hashes = self.hashes(|frame| frame);
        let mut ids = 1..;
        for batch in hashes[1..].chunks(BATCH) {
            self.fetch(batch, false);
            for (&hash, id) in batch.iter().zip(&mut ids) {
                let mut slot = hash & mask;
                while self.slots[slot as usize] != 0 {
                    slot = (slot + 1) & mask;
                }
                self.slots[slot as usize] = hash & !mask | id;
            }
        }
    }

    /// Touches what these lookups will read. With no branch between the loads, their cache misses
    /// overlap.
    #[inline(always)]
    fn fetch(&self, hashes: &[u32], nodes_too: bool) {
        let mask = (self.slots.len() - 1) as u32;
        let entry = |hash: u32| self.slots[(hash & mask) as usize];
        black_box(hashes.iter().fold(0, |all, &hash| all | entry(hash)));
        if nodes_too {
            black_box(hashes.iter().fold(0, |all, &hash| {
                let entry = entry(hash);
                let id =
                    std::hint::select_unpredictable((entry ^ hash) & !mask == 0, entry & mask, 0)
                        as usize;
                all | self.nodes[id].frame.0 | self.counts[id]
            }));
        }
    }

    /// Adds all of `other`, with its frames renamed, and lists in `ids` what each of its stacks became.
    pub fn absorb(
        &mut self,
        other: &Self,
        rename: impl Fn(FrameId) -> FrameId,
        ids: &mut Vec<StackId>,
    ) {
        let hashes = other.hashes(&rename);
        ids.clear();
        ids.push(StackId::EMPTY);
        self.add_weight(StackId::EMPTY, other.weight(StackId::EMPTY));
        self.add_count(StackId::EMPTY, other.counts[0]);
        for batch in hashes[1..].chunks(BATCH) {
            self.fetch(batch, true);
            for &hash in batch {
                let (node, count) = (other.nodes[ids.len()], other.counts[ids.len()]);
                let id = self.find_or_add(ids[node.parent.index()], rename(node.frame), hash);
                self.add_weight(id, node.weight);
                self.add_count(id, count);
                ids.push(id);
            }
        }
    }

    /// Adds the stacks of `other` without their weights, and returns what each became. `expand`
    /// gives the frames, any number of them, that take the place of each stack's last.
    pub(super) fn absorb_expanded(
        &mut self,
        other: &Self,
        mut expand: impl FnMut(StackId, &mut Vec<FrameId>),
    ) -> Vec<StackId> {
        // Growing by steps would move each entry several times.
        let slots = (other.nodes.len() + other.nodes.len() / 3).next_power_of_two();
        if slots > self.slots.len() {
            self.grow_to(slots);
        }
        let mut ids = huge_pages::filled(other.nodes.len(), StackId::EMPTY);
        let mut last_hashes = huge_pages::filled(other.nodes.len(), 0);
        let (mut frames, mut hashes, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for first in (1..other.nodes.len()).step_by(BATCH) {
            let batch = first..other.nodes.len().min(first + BATCH);
            for index in batch.clone() {
                expand(StackId(index as u32), &mut frames);
                let mut hash = last_hashes[other.nodes[index].parent.index()];
                for &frame in &frames[hashes.len()..] {
                    hash = extend_hash(hash, frame);
                    hashes.push(hash);
                }
                last_hashes[index] = hash;
                ends.push(frames.len());
            }
            self.fetch(&hashes, true);
            let mut start = 0;
            for (index, end) in batch.zip(ends.drain(..)) {
                let parent = ids[other.nodes[index].parent.index()];
                ids[index] = (start..end)
                    .fold(parent, |id, at| self.find_or_add(id, frames[at], hashes[at]));
                start = end;
            }
            frames.clear();
            hashes.clear();
        }
        ids
    }

    /// Each stack's weight with that of all below it, by id. The first is the whole table's.
    pub fn totals(&self) -> Vec<u64> {
        let mut totals = huge_pages::filled(self.nodes.len(), 0u64);
        for id in self.ids().rev() {
            let total = totals[id.index()].saturating_add(self.weight(id));
            let parent = self.parent(id).index();
            totals[id.index()] = total;
            totals[parent] = totals[parent].saturating_add(total);
        }
        totals
    }

    /// Gives the stacks of a sealed table other frames.
    pub(super) fn rename(&mut self, mut rename: impl FnMut(FrameId) -> FrameId) {
        self.nodes[1..].iter_mut().for_each(|node| node.frame = rename(node.frame));
    }

    /// Sets all weights and counts to zero.
    pub(super) fn clear_weights(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.weight = 0);
        self.counts.fill(0);
    }

    /// Drops, from a sealed table, the stacks that no sample has and that lead to none.
    pub(super) fn drop_unsampled(&mut self) {
        let mut needed = vec![false; self.nodes.len()];
        for id in self.ids().rev() {
            needed[id.index()] |= self.count(id) > 0;
            needed[self.parent(id).index()] |= needed[id.index()];
        }
        let (mut new_ids, mut kept) = (huge_pages::filled(self.nodes.len(), StackId::EMPTY), 1);
        for id in self.ids().filter(|id| needed[id.index()]) {
            let node = self.nodes[id.index()];
            new_ids[id.index()] = StackId(kept as u32);
            self.nodes[kept] = Node { parent: new_ids[node.parent.index()], ..node };
            self.counts[kept] = self.counts[id.index()];
            kept += 1;
        }
        self.nodes.truncate(kept);
        self.counts.truncate(kept);
    }

    /// Drops every stack, and keeps the allocations.
    pub fn clear(&mut self) {
        if self.nodes.len() > 1 {
            self.nodes.truncate(1);
            self.counts.truncate(1);
            self.slots.fill(0);
        }
    }

    /// Frees what only additions need. None may follow.
    pub(crate) fn seal(&mut self) {
        self.slots = Vec::new();
    }
}
