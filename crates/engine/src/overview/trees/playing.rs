//! Plays a forest in some detail, as samples or as slices.

use tracemill_model::{EventKind, ListedSample, Nanos, Offset, Record, Sink, Thread, Weight};

use super::grove::{Forest, LEFT_OUT, Tree};
use super::layout::Layout;
use super::{Account, quantum};
use crate::Result;
use crate::overview::appetite::Stacks;
use crate::overview::playing::labelled;
use crate::overview::rank::Rank;
use crate::overview::row_tape::RowReader;
use crate::stacks::{FrameId, Path, StackId, StackTable, Symbols};

const SAMPLES_A_CALL: usize = 8 << 10;

/// How much of a forest to keep.
#[derive(Clone, Copy)]
pub(in crate::overview) struct Detail {
    /// Stacks below this rank fold into their callers.
    pub(in crate::overview) bar: Rank,
    /// The part of the rows to keep.
    pub(in crate::overview) rows: f64,
}

/// Where a forest is played.
pub(in crate::overview) struct Stage<'a> {
    pub(in crate::overview) sink: &'a mut dyn Sink,
    pub(in crate::overview) at: &'a mut Offset,
    pub(in crate::overview) symbols: &'a Symbols,
    /// The frame that stands for the roots that are left out.
    pub(in crate::overview) left_out: FrameId,
    /// How many stacks and rows have been played.
    pub(in crate::overview) stacks: u64,
    pub(in crate::overview) rows: u64,
}

impl Stage<'_> {
    fn samples(&mut self, thread: Thread, samples: &mut Vec<ListedSample>, least: usize) {
        if samples.len() >= least {
            self.sink.samples(*self.at, thread, samples);
            *self.at = self.at.plus(samples.len());
            samples.clear();
        }
    }

    fn event(&mut self, kind: EventKind, time: Nanos, thread: Thread, frame: FrameId) {
        let event = labelled(self.symbols, frame, kind, (thread, time));
        self.sink.record(*self.at, Record::Event(event));
        *self.at = self.at.plus(1);
    }
}

/// A stack that is kept.
#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    frame: FrameId,
    account: Account,
}

/// Reads the trees in turn.
struct Reader<'a> {
    stacks: RowReader<'a>,
    rows: RowReader<'a>,
    bar: Rank,
    quantum: u64,
    nodes: Vec<Node>,
    /// The node of each stack on tape.
    numbers: Vec<u32>,
}

impl Reader<'_> {
    fn fold(&mut self, tree: &Tree, stage: &mut Stage<'_>) -> Result<()> {
        let node =
            |parent, frame, to_come| Node { parent, frame, account: Account { to_come, held: 0 } };
        self.nodes.clear();
        self.nodes.extend(tree.own.map(|weight| node(0, stage.left_out, weight)));
        self.numbers.clear();
        self.numbers.extend([0, LEFT_OUT as u32]);
        for _ in 0..tree.stacks {
            let [parent, frame, rank, weight] = self.stacks.take()?;
            let parent = self.numbers[parent as usize];
            if Rank(rank) >= self.bar {
                self.numbers.push(self.nodes.len() as u32);
                self.nodes.push(node(parent, FrameId(frame as u32), weight));
            } else {
                let caller = parent.max(LEFT_OUT as u32);
                self.numbers.push(caller);
                self.nodes[caller as usize].account.expect(weight);
            }
        }
        stage.stacks += self.nodes.len() as u64 - 2;
        Ok(())
    }

    /// Gives the time, node and weight of each row, and the nodes.
    fn thin(
        &mut self,
        tree: &Tree,
        mut take: impl FnMut(Nanos, usize, u64, &[Node]),
    ) -> Result<()> {
        let mut time = tree.span.start;
        for _ in 0..tree.rows {
            let [step, stack, weight] = self.rows.take()?;
            time = Nanos(time.0.wrapping_add_unsigned(step));
            let node = self.numbers[stack as usize] as usize;
            if let weight @ 1.. = self.nodes[node].account.take(weight, self.quantum) {
                take(time, node, weight, &self.nodes);
            }
        }
        Ok(())
    }

    /// Adds the nodes to `table`, and lists what each became.
    fn list(&self, table: &mut StackTable, paths: &mut Vec<Path>) {
        paths.clear();
        for (index, node) in self.nodes.iter().enumerate() {
            let is_unused = index == 0 || (index == LEFT_OUT && node.account.to_come == 0);
            let parent = node.parent as usize;
            paths.push(if is_unused {
                Path::EMPTY
            } else {
                table.child(paths[parent], node.frame)
            });
        }
    }
}

impl Forest<'_> {
    fn reader(&self, Detail { bar, rows }: Detail) -> Reader<'_> {
        let quantum = quantum(self.weight, self.row_count as f64, rows);
        let (nodes, numbers) = Default::default();
        Reader {
            stacks: self.stacks.reader(),
            rows: self.rows.reader(),
            bar,
            quantum,
            nodes,
            numbers,
        }
    }

    /// The time in which there is one quantum of self time, on average.
    fn stretch(&self, quantum: u64) -> u64 {
        let spans =
            self.trees.iter().map(|tree| tree.span.end.0.abs_diff(tree.span.start.0) as f64);
        (quantum as f64 * spans.sum::<f64>() / self.weight) as u64
    }

    /// Plays samples, and returns the table that lists their stacks.
    pub(in crate::overview) fn play_samples(
        &self,
        detail: Detail,
        stage: &mut Stage<'_>,
    ) -> Result<StackTable> {
        let (mut reader, mut table) = (self.reader(detail), StackTable::default());
        let (mut paths, mut samples) = (Vec::new(), Vec::new());
        for tree in &self.trees {
            reader.fold(tree, stage)?;
            reader.list(&mut table, &mut paths);
            let mut add = |time, node: usize, weight, _: &[Node]| {
                stage.rows += 1;
                samples.push((time, paths[node].id, Weight::Fixed(weight)));
                stage.samples(tree.thread, &mut samples, SAMPLES_A_CALL);
            };
            if self.shown == Stacks::Timed {
                reader.thin(tree, add)?;
            } else {
                let weights = reader.nodes.iter().map(|node| node.account.to_come).enumerate();
                (weights.filter(|&(_, weight)| weight > 0))
                    .for_each(|(node, weight)| add(tree.span.start, node, weight, &[]));
            }
            stage.samples(tree.thread, &mut samples, 1);
        }
        table.seal();
        Ok(table)
    }

    /// Plays [self times](crate::stacks::Resolved::slices), whose stacks follow `sampled` others.
    pub(in crate::overview) fn play_self_times(
        &self,
        detail: Detail,
        sampled: u32,
        stage: &mut Stage<'_>,
    ) -> Result<StackTable> {
        let (mut reader, mut table) = (self.reader(detail), StackTable::default());
        let (mut paths, mut samples) = (Vec::new(), Vec::new());
        let stretch = self.stretch(reader.quantum);
        let gap_at = |time| (time, StackId::EMPTY, Weight::Fixed(0));
        for tree in &self.trees {
            reader.fold(tree, stage)?;
            reader.list(&mut table, &mut paths);
            let mut layout = Layout::new(reader.quantum, stretch);
            reader.thin(tree, |time, node, weight, _| {
                let (start, gap) = layout.place(time, weight);
                stage.rows += 1;
                samples.extend(gap.map(gap_at));
                // A row's weight does not depend on its room, so none has to start late.
                let stack = StackId(sampled + paths[node].id.0);
                samples.push((start.min(time), stack, Weight::Fixed(weight)));
                stage.samples(tree.thread, &mut samples, SAMPLES_A_CALL);
            })?;
            samples.extend(layout.end().map(|end| gap_at(end.min(tree.span.end))));
            stage.samples(tree.thread, &mut samples, 1);
        }
        table.seal();
        Ok(table)
    }

    /// Plays slices that have the trees' self times.
    pub(in crate::overview) fn play_slices(
        &self,
        detail: Detail,
        stage: &mut Stage<'_>,
    ) -> Result<()> {
        let mut reader = self.reader(detail);
        let stretch = self.stretch(reader.quantum);
        for tree in &self.trees {
            reader.fold(tree, stage)?;
            if self.shown == Stacks::Timed {
                let layout = Layout::new(reader.quantum, stretch);
                play_in_time(tree, &mut reader, layout, stage)?;
            } else {
                play_side_by_side(tree.thread, &reader.nodes, stage);
            }
        }
        Ok(())
    }
}

/// One slice for each node, as in a flame graph.
fn play_side_by_side(thread: Thread, nodes: &[Node], stage: &mut Stage<'_>) {
    let mut totals = Vec::from_iter(nodes.iter().map(|node| node.account.to_come));
    for (index, node) in nodes.iter().enumerate().skip(1).rev() {
        totals[node.parent as usize] = totals[node.parent as usize].saturating_add(totals[index]);
    }
    // Where each node's children end. They are laid from its start, so that is its start at first.
    let mut filled = vec![Nanos(0); nodes.len()];
    let mut starts = filled.clone();
    for (index, node) in nodes.iter().enumerate().skip(1) {
        let start = filled[node.parent as usize];
        filled[node.parent as usize] = Nanos(start.0.saturating_add_unsigned(totals[index]));
        (starts[index], filled[index]) = (start, start);
    }
    // Of two equal slices, the later is the parent.
    for index in (1..nodes.len()).rev().filter(|&index| totals[index] > 0) {
        let end = Nanos(starts[index].0.saturating_add_unsigned(totals[index]));
        stage.event(EventKind::Complete(end), starts[index], thread, nodes[index].frame);
        stage.rows += 1;
    }
}

/// Begins and ends that lead from each row's stack to the next.
fn play_in_time(
    tree: &Tree,
    reader: &mut Reader<'_>,
    mut layout: Layout,
    stage: &mut Stage<'_>,
) -> Result<()> {
    let weights = reader.nodes.iter().map(|node| node.account.to_come);
    let mut left = weights.fold(0, u64::saturating_add);
    let (mut top, mut missing, mut rows) = (0, Vec::new(), 0);
    let mut move_to = |mut node: usize, time: Nanos, nodes: &[Node]| {
        // A parent comes before its children, so the later of the two is not shared.
        while node != top {
            if node > top {
                missing.push(node);
                node = nodes[node].parent as usize;
            } else {
                stage.event(EventKind::End, time, tree.thread, nodes[top].frame);
                top = nodes[top].parent as usize;
            }
        }
        while let Some(node) = missing.pop() {
            stage.event(EventKind::Begin, time, tree.thread, nodes[node].frame);
            top = node;
        }
    };
    reader.thin(tree, |time, node, weight, nodes| {
        // Early enough to leave room for the rest.
        let latest = Nanos(tree.span.end.0.saturating_sub_unsigned(left));
        let (start, gap) = layout.place(time.min(latest), weight);
        gap.into_iter().for_each(|gap| move_to(0, gap, nodes));
        move_to(node, start, nodes);
        (left, rows) = (left.saturating_sub(weight), rows + 1);
    })?;
    layout.end().into_iter().for_each(|end| move_to(0, end, &reader.nodes));
    stage.rows += rows;
    Ok(())
}
