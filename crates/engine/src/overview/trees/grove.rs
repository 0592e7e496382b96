//! In the emitter: cuttings join into a tree for each thread, which is then ranked and set aside.
//! So only one thread's stacks are in memory at a time.

use std::ops::Range;

use tracemill_model::{Nanos, Thread};

use super::cuttings::{Cutting, Cuttings};
use crate::Result;
use crate::overview::appetite::{Appetite, Stacks};
use crate::overview::pool::Pool;
use crate::overview::rank::Rank;
use crate::overview::row_tape::RowTape;
use crate::spill::Spill;
use crate::stacks::{FrameId, Path, StackId, StackTable, Weighted};

/// On tape, the empty stack is a tree's first. The second takes the weight of roots that are left
/// out. Neither has a row of its own there.
pub(super) const LEFT_OUT: usize = 1;

/// A tree on tape.
pub(super) struct Tree {
    pub(super) thread: Thread,
    pub(super) span: Range<Nanos>,
    /// The weights of its first two stacks.
    pub(super) own: [u64; 2],
    pub(super) stacks: u64,
    pub(super) rows: u64,
}

/// The trees of samples, or those of slices.
pub(in crate::overview) struct Forest<'a> {
    pub(in crate::overview) shown: Stacks,
    pub(super) trees: Vec<Tree>,
    /// Each stack's parent, frame, rank and weight.
    pub(super) stacks: RowTape<'a>,
    /// Each row's time since the one before, its stack and its weight.
    pub(super) rows: RowTape<'a>,
    pub(in crate::overview) pool: Pool,
    /// How many stacks have any weight in or below them, on tape or not.
    pub(in crate::overview) stack_count: u64,
    pub(in crate::overview) row_count: u64,
    pub(super) weight: f64,
}

pub(in crate::overview) struct Grove<'s, 'a> {
    spill: &'a Spill,
    appetite: Appetite,
    /// The first frame of each frame's function.
    functions: &'s [FrameId],
    forest: Forest<'a>,
    growing: Option<Growing<'a>>,
    paths: Vec<Path>,
}

struct Growing<'a> {
    thread: Thread,
    span: Range<Nanos>,
    table: StackTable,
    /// For each stack, the weight that is in no row yet, and when the last of it came.
    held: Vec<(u64, Nanos)>,
    rows: RowTape<'a>,
    row_count: u64,
}

impl<'s, 'a> Grove<'s, 'a> {
    pub(in crate::overview) fn new(
        spill: &'a Spill,
        (appetite, shown): (Appetite, Stacks),
        functions: &'s [FrameId],
        wanted_bytes: f64,
    ) -> Self {
        let forest = Forest {
            shown,
            trees: Vec::new(),
            stacks: RowTape::new(spill),
            rows: RowTape::new(spill),
            pool: Pool::new(Rank::LOWEST, wanted_bytes),
            stack_count: 0,
            row_count: 0,
            weight: 0.0,
        };
        Self { spill, appetite, functions, forest, growing: None, paths: Vec::new() }
    }

    pub(in crate::overview) fn take(&mut self, cuttings: &Cuttings) -> Result<()> {
        for &Cutting { thread, ref stacks, ref rows, quantum, end } in &cuttings.list {
            let rows = &cuttings.rows[rows.clone()];
            let Some(first) = rows.first() else { continue };
            if let Some(grown) = self.growing.take_if(|growing| growing.thread != thread) {
                self.store(grown)?;
            }
            let growing = self.growing.get_or_insert_with(|| Growing {
                thread,
                span: first.time..end,
                table: StackTable::default(),
                held: Vec::new(),
                rows: RowTape::new(self.spill),
                row_count: 0,
            });
            growing.span.end = growing.span.end.max(end);
            self.paths.clear();
            self.paths.push(Path::EMPTY);
            for &(parent, frame) in &cuttings.stacks[stacks.clone()] {
                let frame =
                    if self.appetite.lines { frame } else { self.functions[frame.0 as usize] };
                self.paths.push(growing.table.child(self.paths[parent.index()], frame));
            }
            let has_rows = self.forest.shown == Stacks::Timed;
            if has_rows {
                growing.held.resize(growing.table.ids().len() + 1, (0, Nanos::MIN));
            }
            for &Weighted { time, stack, weight } in rows {
                let stack = self.paths[stack.index()].id;
                growing.table.add_weight(stack, weight);
                if has_rows {
                    growing.hold(Weighted { time, stack, weight }, quantum)?;
                }
            }
        }
        Ok(())
    }

    pub(in crate::overview) fn finish(mut self) -> Result<Forest<'a>> {
        if let Some(grown) = self.growing.take() {
            self.store(grown)?;
        }
        self.forest.stacks.finish()?;
        self.forest.rows.finish()?;
        self.forest.pool.review();
        Ok(self.forest)
    }

    /// Ranks the stacks, and offers them to the pool.
    fn rank(&mut self, table: &StackTable) -> Vec<u64> {
        let Self { forest, appetite, functions, .. } = self;
        let function = |frame: FrameId| functions[frame.0 as usize];
        let ranks = if table.ids().all(|id| function(table.frame(id)) == table.frame(id)) {
            forest.rank_by_totals(table)
        } else {
            // Viewers show the places in a function as one node, so those stay or fold together.
            let (mut joined, mut ids) = (StackTable::default(), Vec::new());
            joined.absorb(table, function, &mut ids);
            let ranks = forest.rank_by_totals(&joined);
            ids.iter().map(|id| ranks[id.index()]).collect()
        };
        for id in table.ids() {
            let row_bytes = if table.weight(id) > 0 { appetite.row_bytes } else { 0 };
            forest.pool.offer(Rank(ranks[id.index()]), appetite.stack_bytes + row_bytes, 0);
        }
        forest.stack_count += table.ids().len() as u64;
        ranks
    }

    fn store(&mut self, mut grown: Growing<'_>) -> Result<()> {
        grown.table.seal();
        let (ranks, table) = (self.rank(&grown.table), &grown.table);
        let forest = &mut self.forest;
        let (mut numbers, mut weights) = (vec![0], vec![table.weight(StackId::EMPTY), 0]);
        let is_kept = |id: &StackId| Rank(ranks[id.index()]) >= forest.pool.floor();
        for id in table.ids() {
            let mut number = (numbers[table.parent(id).index()] as usize).max(LEFT_OUT);
            if is_kept(&id) {
                number = weights.len();
                weights.push(0);
            }
            numbers.push(number as u32);
            weights[number] = weights[number].saturating_add(table.weight(id));
        }
        for (id, &weight) in table.ids().filter(is_kept).zip(&weights[2..]) {
            let parent = numbers[table.parent(id).index()];
            forest.stacks.put([
                parent.into(),
                table.frame(id).0.into(),
                ranks[id.index()],
                weight,
            ])?;
        }
        let rows = grown.copy_rows(&numbers, weights.len(), &mut forest.rows)?;
        forest.row_count += rows;
        let (own, stacks) = ([weights[0], weights[LEFT_OUT]], weights.len() as u64 - 2);
        forest.trees.push(Tree { thread: grown.thread, span: grown.span, own, stacks, rows });
        Ok(())
    }
}

impl Forest<'_> {
    /// Each stack ranks below its parent.
    fn rank_by_totals(&mut self, table: &StackTable) -> Vec<u64> {
        let mut ranks = table.totals();
        self.weight += ranks[0] as f64;
        ranks[0] = Rank::BEYOND.0;
        for id in table.ids() {
            let lot = Rank::by_lot(self.stack_count + u64::from(id.0), 2);
            let below_parent = ranks[table.parent(id).index()].saturating_sub(1);
            ranks[id.index()] = Rank::by_amount(ranks[id.index()], lot).0.min(below_parent);
        }
        ranks
    }
}

impl Growing<'_> {
    #[inline(always)]
    fn hold(&mut self, Weighted { time, stack, weight }: Weighted, quantum: u64) -> Result<()> {
        let held = &mut self.held[stack.index()];
        *held = (held.0.saturating_add(weight), time);
        if held.0 < quantum {
            return Ok(());
        }
        self.row_count += 1;
        let since = time.0.wrapping_sub(self.span.start.0) as u64;
        self.rows.put([since, stack.0.into(), std::mem::take(&mut held.0)])
    }

    /// Writes its rows and remainders in time order, with their stacks' numbers, and counts them.
    fn copy_rows(&mut self, numbers: &[u32], kept: usize, out: &mut RowTape<'_>) -> Result<u64> {
        if self.held.is_empty() {
            return Ok(0);
        }
        let mut remainders = Vec::from_iter((0..kept as u64).map(|number| [0, number, 0]));
        for ((weight, time), &number) in std::mem::take(&mut self.held).into_iter().zip(numbers) {
            if weight > 0 {
                let [latest, _, sum] = &mut remainders[number as usize];
                *latest = (*latest).max(time.0.wrapping_sub(self.span.start.0) as u64);
                *sum = sum.saturating_add(weight);
            }
        }
        remainders.retain(|&[.., weight]| weight > 0);
        remainders.sort_unstable();
        let (count, mut previous) = (self.row_count + remainders.len() as u64, 0);
        let mut put = |[time, number, weight]: [u64; 3]| {
            out.put([time.wrapping_sub(std::mem::replace(&mut previous, time)), number, weight])
        };
        self.rows.finish()?;
        let (mut rows, mut remainders) = (self.rows.reader(), remainders.into_iter().peekable());
        for _ in 0..self.row_count {
            let [time, stack, weight] = rows.take()?;
            while let Some(remainder) = remainders.next_if(|remainder| remainder[0] < time) {
                put(remainder)?;
            }
            put([time, numbers[stack as usize].into(), weight])?;
        }
        remainders.try_for_each(put).map(|()| count)
    }
}
