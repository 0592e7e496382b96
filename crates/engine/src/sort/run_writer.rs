//! Turns one worker's rows into sorted runs.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::Sorter;
use super::in_place::{self, precedes};
use super::row::{self, Key, Lane, Row, Run};
use crate::{Buffer, Result, pack};

/// What a lane costs before it has any rows.
const LANE_COST: usize = 384;

#[derive(Default)]
struct Pending {
    lane: Lane,
    rows: Buffer,
    count: usize,
    last: Key,
    out_of_order: bool,
}

/// A row while its lane is being sorted.
#[derive(Clone, Copy)]
struct Unpacked {
    key: Key,
    values: [u64; 2],
    payload: (u32, u32),
}

/// One thread's way into a [`Sorter`].
pub struct RunWriter<'s, 'a> {
    sorter: &'s Sorter<'a>,
    memory: usize,
    nearly_full: usize,
    wants_flush: bool,
    used: usize,

    lanes: Vec<Pending>,
    /// Indexes into `lanes`, which hold the keys.
    indexes: HashTable<u32>,
    hasher: DefaultHashBuilder,
    latest: Option<(Lane, usize)>,
    unpacked: Vec<Unpacked>,
    repacked: Buffer,
}

impl<'s, 'a> RunWriter<'s, 'a> {
    pub(super) fn new(sorter: &'s Sorter<'a>, memory: usize) -> Self {
        let (lanes, indexes, hasher, unpacked, repacked) = Default::default();
        // Half is for buffers that have grown past what they hold.
        let memory = (memory / 2).min(1 << 30);
        Self {
            sorter,
            memory,
            nearly_full: memory - (memory / 4).min(1 << 20),
            wants_flush: false,
            used: 0,
            lanes,
            indexes,
            hasher,
            latest: None,
            unpacked,
            repacked,
        }
    }

    /// Adds a row.
    #[inline(always)]
    pub fn push(&mut self, lane: Lane, row: Row<'_>) -> Result<()> {
        let index = match self.latest {
            Some((latest, index)) if latest == lane => index,
            _ => self.find(lane),
        };
        let pending = &mut self.lanes[index];
        let before = pending.rows.end();
        row::put(&mut pending.rows, pending.last, row);
        pending.out_of_order |= precedes(row.key, pending.last);
        pending.last = row.key;
        pending.count += 1;
        self.used += pending.rows.end() - before;
        let to_sort =
            if pending.out_of_order { pending.count * size_of::<Unpacked>() + before } else { 0 };
        if self.used + to_sort > self.nearly_full { self.fill_up(to_sort) } else { Ok(()) }
    }

    #[cold]
    fn fill_up(&mut self, to_sort: usize) -> Result<()> {
        self.wants_flush = true;
        if self.used + to_sort > self.memory { self.flush() } else { Ok(()) }
    }

    /// Flushes if it soon would. That takes long, so it is best done while no one is waiting.
    pub fn flush_if_nearly_full(&mut self) -> Result<()> {
        if self.wants_flush { self.flush() } else { Ok(()) }
    }

    #[inline(always)]
    fn find(&mut self, lane: Lane) -> usize {
        let known = self.indexes.find(
            self.hasher.hash_one(lane),
            #[inline(always)]
            |&index| self.lanes[index as usize].lane == lane,
        );
        let index = match known {
            Some(&index) => index as usize,
            None => self.add_lane(lane),
        };
        self.latest = Some((lane, index));
        index
    }

    #[cold]
    fn add_lane(&mut self, lane: Lane) -> usize {
        let index = self.lanes.len();
        self.lanes.push(Pending { lane, ..Pending::default() });
        let hash = |&index: &u32| self.hasher.hash_one(self.lanes[index as usize].lane);
        self.indexes.insert_unique(hash(&(index as u32)), index as u32, hash);
        self.used += LANE_COST;
        self.sorter.lanes.lock().insert(lane);
        index
    }

    /// Hands the rows so far to the sorter, as one run.
    #[cold]
    pub fn flush(&mut self) -> Result<()> {
        let mut filled: Vec<_> =
            self.lanes.iter_mut().filter(|pending| pending.count > 0).collect();
        if filled.is_empty() {
            return Ok(());
        }
        filled.sort_unstable_by_key(|pending| pending.lane);
        let mut run = Run::new(self.sorter.spill.tape());
        for pending in filled {
            if pending.out_of_order {
                sort_lane(pending, &mut self.unpacked, &mut self.repacked);
                run.put_section(pending.lane, pending.count, &self.repacked)?;
            } else {
                run.put_section(pending.lane, pending.count, &pending.rows)?;
            }
            pending.rows.truncate(0);
            (pending.count, pending.last, pending.out_of_order) = Default::default();
        }
        let run = run.finish()?;
        self.sorter.runs.lock().push(run);
        // Lanes keep their buffers, which the next run will mostly need again, unless they pile up.
        let footprint: usize = self.lanes.iter().map(|pending| pending.rows.footprint()).sum();
        if footprint > self.memory * 2 || self.lanes.len() * LANE_COST > self.memory / 4 {
            self.lanes.clear();
            self.indexes.clear();
        }
        (self.used, self.latest, self.wants_flush) = (self.lanes.len() * LANE_COST, None, false);
        Ok(())
    }
}

fn sort_lane(pending: &mut Pending, unpacked: &mut Vec<Unpacked>, repacked: &mut Buffer) {
    pending.rows.put(pack::PADDING);
    let all = &pending.rows[..];
    let (mut rest, mut previous) = (all, Key::default());
    unpacked.clear();
    unpacked.extend((0..pending.count).map(|_| {
        let (key, values, len) = row::take_head(&mut rest, previous);
        let start = all.len() - rest.len();
        (rest, previous) = (&rest[len..], key);
        Unpacked { key, values, payload: (start as u32, (start + len) as u32) }
    }));
    in_place::sort(unpacked, |row| row.key);
    repacked.truncate(0);
    previous = Key::default();
    for &Unpacked { key, values, payload: (start, end) } in &*unpacked {
        row::put(
            repacked,
            previous,
            Row { key, values, payload: &all[start as usize..end as usize] },
        );
        previous = key;
    }
}
