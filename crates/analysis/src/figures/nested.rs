//! The second pass: what was sorted comes back paired, nested and in time order.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_engine::pipeline::Piece;
use tracemill_engine::stacks::{
    FrameId, Gathered, Mark, MarkKind, Point, Segment, StackSource, Track, Weighted, Weights,
};
use tracemill_engine::{Context, Result};
use tracemill_model::{Pid, Thread};

use super::collector::Arguments;
use super::durations::{Place, Recorder, Table};
use super::{Durations, Wanted};
use crate::activity::{Grid, Step};
use crate::counters::Values;

/// A thread's share of a call tree.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub(crate) weight: u64,
    /// The sum of the squares of the unbroken stretches that make it up.
    pub(crate) squares: f64,
}

impl Work {
    fn of(pieces: &[Weighted]) -> Self {
        let one = |stretch: &[Weighted]| {
            let weight = stretch.iter().fold(0, |sum, piece| piece.weight.saturating_add(sum));
            Self { weight, squares: (weight as f64).powi(2) }
        };
        pieces.split(|piece| piece.weight == 0).map(one).fold(Self::default(), Self::plus)
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            weight: self.weight.saturating_add(other.weight),
            squares: self.squares + other.squares,
        }
    }
}

pub(super) struct Nested {
    pub(super) weights: Option<Weights>,
    /// See [`rows`].
    pub(super) paired: Table,
    pub(super) sums: Sums,
}

/// Each pair is in samples, and in slices.
#[derive(Default)]
pub(super) struct Sums {
    pub(super) work: BTreeMap<Thread, [Work; 2]>,
    pub(super) busy: HashMap<(Pid, Step), [u64; 2]>,
    /// By series.
    pub(super) counters: Vec<Values>,
}

/// Each frame's durations, and whether they are of async spans.
pub(super) fn rows(paired: Table) -> impl Iterator<Item = (FrameId, bool, Durations)> {
    paired.into_rows().map(|(key, durations)| (FrameId(key >> 1), key & 1 == 1, durations))
}

/// A segment's part of the [`Sums`]. Floating point must be added up in order.
#[derive(Default)]
struct Ordered {
    work: Vec<(Thread, [Work; 2])>,
    busy: Vec<((Pid, Step), [u64; 2])>,
    points: Vec<(usize, Point)>,
}

impl Piece for Ordered {
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        self.work.clear();
        self.busy.clear();
        self.points.clear();
    }
}

impl Ordered {
    fn add_busy(&mut self, pid: Pid, step: Step, source: StackSource, weight: u64) {
        if self.busy.last().is_none_or(|&(key, _)| key != (pid, step)) {
            self.busy.push(((pid, step), [0; 2]));
        }
        let sum = &mut self.busy.last_mut().expect("there is one now").1[source as usize];
        *sum = sum.saturating_add(weight);
    }
}

pub(super) fn read(
    context: &Context,
    gathered: &mut Gathered<'_>,
    wanted: Wanted,
    grid: Option<Grid>,
) -> Result<Nested> {
    let (paired, series) = (Table::new(wanted.instances), gathered.series.len());
    let idle = Mutex::new(Vec::new());
    let render = |segment: &Segment, ordered: &mut Ordered| {
        let mut recorder = idle.lock().pop().unwrap_or_else(|| paired.recorder());
        for part in &segment.parts {
            let marks = if wanted.durations { &segment.marks[part.marks.clone()] } else { &[] };
            marks.iter().for_each(|mark| record(segment, part.track, mark, &mut recorder));
            match part.track {
                Track::Thread(thread) => {
                    let samples = &segment.samples[part.samples.clone()];
                    let slices = &segment.self_times[part.self_times.clone()];
                    ordered.work.push((thread, [samples, slices].map(Work::of)));
                    let Some(grid) = grid else { continue };
                    for sample in samples {
                        ordered.add_busy(
                            thread.pid,
                            grid.step_of(sample.time),
                            StackSource::Samples,
                            sample.weight,
                        );
                    }
                    for slice in slices {
                        grid.spread(slice.time, slice.weight, |step, part| {
                            ordered.add_busy(thread.pid, step, StackSource::Slices, part)
                        });
                    }
                }
                Track::Counter(index) => {
                    let points = segment.points[part.points.clone()].iter();
                    ordered.points.extend(points.map(|&point| (index, point)));
                }
                _ => {}
            }
        }
        idle.lock().push(recorder);
    };
    // The pass may start over.
    let new_sums = || -> Sums {
        idle.lock().clear();
        paired.clear();
        Sums { counters: Vec::from_iter((0..series).map(|_| Values::default())), ..Sums::default() }
    };
    let add = |Sums { work, busy, counters }: &mut Sums, ordered: &mut Ordered| {
        for &(key, more) in &ordered.busy {
            let sums = busy.entry(key).or_default();
            *sums = [0, 1].map(|source| sums[source].saturating_add(more[source]));
        }
        for &(thread, [samples, slices]) in &ordered.work {
            let sums = work.entry(thread).or_default();
            *sums = [sums[0].plus(samples), sums[1].plus(slices)];
        }
        ordered.points.iter().for_each(|&(index, point)| counters[index].add(point));
    };
    let (weights, sums) = if wanted.tree.is_some() {
        let (weights, sums) = gathered.weigh::<true, _, _>(context, render, new_sums, add)?;
        (Some(weights), sums)
    } else {
        let add = |sums: &mut Sums, ordered: &mut Ordered| {
            add(sums, ordered);
            Ok(())
        };
        (None, gathered.pair::<true, _, _>(context, render, new_sums, add)?)
    };
    gathered.discard_rows();
    idle.into_inner().into_iter().for_each(|mut recorder| recorder.flush());
    Ok(Nested { weights, paired, sums })
}

#[inline(always)]
fn record(segment: &Segment, track: Track, mark: &Mark, recorder: &mut Recorder<'_>) {
    let (pid, tid) = match (mark.kind, track) {
        (MarkKind::Slice | MarkKind::Overlap, Track::Thread(thread)) => {
            (thread.pid, Some(thread.tid))
        }
        (MarkKind::Span, Track::Async(pid)) => (pid, None),
        _ => return,
    };
    let (key, (begin, end)) = (mark.frame.0 << 1 | u32::from(tid.is_none()), segment.args(mark));
    if mark.incomplete || Arguments::are_marked(begin) || Arguments::are_marked(end) {
        return recorder.add_incomplete(key);
    }
    recorder.add(
        key,
        mark.end.0.abs_diff(mark.start.0),
        Place { start: mark.start, pid, tid },
        |out| {
            out.put(Arguments::of(begin));
            out.put(Arguments::of(end));
        },
    );
}
