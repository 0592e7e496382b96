//! The serial stage of the second pass: it takes the sorted rows lane by lane and cuts segments.

use std::ops::ControlFlow;

use hashbrown::HashMap;
use tracemill_model::{Cpu, Loss, Losses, Nanos, Offset, Pid, Thread, ThreadState};

use super::nesting::{Edge, LateEnds, Nester};
use super::rows::{self, Kind, LaneOf};
use super::spans::Spans;
use super::weighing::Weighing;
use super::{FrameId, Gathered, MarkKind, Point, Segment, Track};
use crate::Result;
use crate::pack::word_time;
use crate::sort::{Key, Lane, Merge, Row};

/// Rows in a segment, unless the stack is deeper than that.
const SEGMENT_ROWS: usize = 24 << 10;
/// How far a segment may grow while its nesting is undecided.
const MOST_SEGMENT_ROWS: usize = 256 << 10;
/// A payload of this many bytes counts as one more row.
pub(super) const BYTES_A_ROW: usize = 32;

/// What a pass learns too late to use, by thread. The pass is then made again.
#[derive(Default)]
pub(super) struct Hindsight {
    /// The ends that have no begin, in time order.
    strays: HashMap<Lane, Vec<FrameId>>,
    late_ends: HashMap<Lane, LateEnds>,
}

/// Finds the ends that have no begin.
fn find_strays(gathered: &Gathered<'_>) -> Result<HashMap<Lane, Vec<FrameId>>> {
    let (mut strays, mut current, mut depth) = (HashMap::<_, Vec<_>>::default(), None, 0u64);
    gathered.runs.merge()?.read(|lane, row| {
        if current.replace(lane) != Some(lane) {
            depth = 0;
        }
        match Kind::of(&row) {
            (Kind::Begin, _) => depth += 1,
            (Kind::End, _) if depth > 0 => depth -= 1,
            (Kind::End, frame) if matches!(LaneOf::from(lane), LaneOf::Thread(_)) => {
                strays.entry(lane).or_default().push(gathered.frames[frame as usize]);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    Ok(strays)
}

/// Yields the segments.
pub(super) struct Segments<'g, const TIMELINE: bool> {
    merge: Merge<'g>,
    lanes: Lanes<'g, TIMELINE>,
    done: bool,
}

impl<'g, const TIMELINE: bool> Segments<'g, TIMELINE> {
    pub(super) fn new(gathered: &'g Gathered<'g>, hindsight: Hindsight) -> Result<Self> {
        let lanes = Lanes {
            gathered,
            hindsight,
            learned: false,
            lane: None,
            left_out: &[],
            of: LaneOf::Counter(0),
            track: Track::Counter(0),
            now: Nanos::MIN,
            last_step: None,
            nester: Nester::default(),
            weighing: Weighing::default(),
            running: None,
            spans: Spans::new(gathered.span.clone()),
            counter: 0.0,
            met_stray: false,
        };
        Ok(Self { merge: gathered.runs.merge()?, lanes, done: false })
    }

    /// Fills an empty segment, or returns false if there is no more.
    pub(super) fn next(&mut self, segment: &mut Segment) -> Result<bool> {
        if self.done {
            return Ok(false);
        }
        let lanes = &mut self.lanes;
        if let Some(time) = lanes.last_step {
            lanes.nester.resume(time, segment);
        }
        let (mut size, full) = (0, SEGMENT_ROWS.max(lanes.nester.depth()));
        let more = self.merge.read(
            #[inline(always)]
            |lane, row| {
                size += 1 + row.payload.len() / BYTES_A_ROW;
                lanes.take(lane, row, segment);
                let cut = size + segment.samples.len() >= full
                    && (size >= MOST_SEGMENT_ROWS || !lanes.nester.is_undecided(lanes.now));
                if cut { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            },
        )?;
        self.done = !more || lanes.met_stray;
        if more {
            let own_steps = segment.parts.last().map_or(0, |part| part.steps.end)..;
            lanes.last_step = segment.steps[own_steps].last().map(|step| step.time);
            segment.close_part(lanes.track, false);
        } else {
            lanes.finish_lane(segment);
        }
        Ok(!lanes.met_stray)
    }

    /// Returns the losses if this pass was right, and otherwise what the next must know.
    pub(super) fn conclude(self) -> Result<ControlFlow<Losses, Hindsight>> {
        let Lanes { gathered, hindsight, met_stray, learned, nester, .. } = self.lanes;
        Ok(match (met_stray, learned) {
            (true, _) => ControlFlow::Continue(Hindsight {
                strays: find_strays(gathered)?,
                ..Hindsight::default()
            }),
            (false, true) => ControlFlow::Continue(hindsight),
            (false, false) => ControlFlow::Break(nester.losses),
        })
    }

    pub(super) fn progress(&self) -> (u64, u64) {
        self.merge.progress()
    }
}

/// The state of the lane being read.
struct Lanes<'g, const TIMELINE: bool> {
    gathered: &'g Gathered<'g>,
    hindsight: Hindsight,
    /// Whether `hindsight` has gained anything in this pass.
    learned: bool,
    lane: Option<Lane>,
    /// The lane's rows to pass over that are still to come.
    left_out: &'g [Key],
    of: LaneOf,
    track: Track,
    /// The time of the latest row.
    now: Nanos,
    /// The time of the lane's last step in earlier segments.
    last_step: Option<Nanos>,
    nester: Nester<TIMELINE>,
    weighing: Weighing,
    running: Option<(Nanos, Cpu)>,
    spans: Spans,
    counter: f64,
    met_stray: bool,
}

impl<const TIMELINE: bool> Lanes<'_, TIMELINE> {
    #[inline(always)]
    fn take(&mut self, lane: Lane, row: Row<'_>, segment: &mut Segment) {
        if self.lane != Some(lane) {
            self.start_lane(lane, rows::key_time(row.key), row.values[1], segment);
        }
        if TIMELINE && !matches!(self.of, LaneOf::Thread(_)) {
            return self.take_other(row, segment);
        }
        let ((kind, number), time, frames) =
            (Kind::of(&row), rows::key_time(row.key), &self.gathered.frames);
        if kind == Kind::Sample {
            return self.weighing.take(row, self.gathered, &mut segment.samples);
        }
        if TIMELINE
            && let [next, rest @ ..] = self.left_out
            && *next == row.key
        {
            self.left_out = rest;
            return;
        }
        self.now = time;
        let edge = || Edge {
            time,
            frame: frames[number as usize],
            at: Offset(row.key[2]),
            args: row.payload,
        };
        if kind == Kind::Begin {
            self.nester.begin(edge(), segment);
        } else if kind == Kind::End {
            let at = rows::end_at(row.key);
            self.met_stray |= !self.nester.end(Edge { at, ..edge() }, segment);
        } else if kind == Kind::Complete {
            let (end, at) = rows::complete_end(row.key);
            self.nester.complete(Edge { at, ..edge() }, end, segment);
        } else {
            let kind = match kind {
                Kind::Flow => MarkKind::Flow(row.values[1]),
                Kind::FlowEnd => MarkKind::FlowEnd(row.values[1]),
                Kind::Log => MarkKind::Log,
                _ => MarkKind::Instant,
            };
            segment.mark(kind, edge().frame, false, time..time, [row.payload, &[]]);
        }
    }

    #[inline(never)]
    fn take_other(&mut self, row: Row<'_>, segment: &mut Segment) {
        let ((kind, number), time) = (Kind::of(&row), word_time(row.key[0]));
        match self.of {
            LaneOf::Scheduler(_) if kind == Kind::Begin => {
                self.stop_running(time, None, segment);
                self.running = Some((time, Cpu(number)));
            }
            LaneOf::Scheduler(_) => {
                self.nester.losses.add_many(
                    Loss::UnpairedSwitch,
                    self.running.is_none().into(),
                    Offset(row.key[2]),
                );
                self.stop_running(time, Some(ThreadState(number as u8)), segment)
            }
            LaneOf::Async(_) => {
                let ([id, time, at], frame) = (row.key, self.gathered.frames[number as usize]);
                let edge = Edge { time: word_time(time), frame, at: Offset(at), args: row.payload };
                self.spans.take(id, kind, edge, &mut self.nester.losses, segment);
            }
            _ => {
                let value = rows::counted(&row);
                let change = (value - self.counter).clamp(f64::MIN, f64::MAX);
                // As the viewer will sum them, so that rounding does not build up.
                self.counter += change;
                segment.points.push(Point { time, value, change });
            }
        }
    }

    fn stop_running(&mut self, time: Nanos, state: Option<ThreadState>, segment: &mut Segment) {
        if let Some((start, cpu)) = self.running.take() {
            segment.mark(
                MarkKind::Running(cpu, state),
                FrameId(0),
                state.is_none(),
                start..time,
                [&[], &[]],
            );
        }
    }

    /// `first_time` and `second_value` are those of the lane's first row.
    #[inline(never)]
    fn start_lane(
        &mut self,
        lane: Lane,
        first_time: Nanos,
        second_value: u64,
        segment: &mut Segment,
    ) {
        self.finish_lane(segment);
        let previous = self.lane.replace(lane).map(|_| self.track);
        self.of = LaneOf::from(lane);
        self.left_out = self.gathered.left_out.get(&lane).map_or(&[], |keys| keys);
        self.track = match (self.of, previous) {
            (LaneOf::Thread(thread), _) => {
                self.nester.late_ends =
                    self.hindsight.late_ends.get(&lane).cloned().unwrap_or_default();
                let start = self.gathered.span_of(thread).0.min(first_time);
                for &frame in self.hindsight.strays.get(&lane).into_iter().flatten().rev() {
                    self.nester.begin_missing(start, frame, segment);
                }
                Track::Thread(thread)
            }
            (LaneOf::Scheduler(tid), Some(Track::Thread(thread))) if thread.tid == tid => {
                Track::Thread(thread)
            }
            (LaneOf::Scheduler(tid), _) => {
                let pid = second_value
                    .checked_sub(1)
                    .map(Pid)
                    .or_else(|| self.gathered.names.process_of(tid));
                pid.map_or(Track::Unplaced(tid), |pid| Track::Thread(Thread { pid, tid }))
            }
            (LaneOf::Async(pid), _) => Track::Async(pid),
            (LaneOf::Counter(number), _) => {
                Track::Counter(self.gathered.series_indexes[number as usize])
            }
        };
    }

    fn finish_lane(&mut self, segment: &mut Segment) {
        let Some(lane) = self.lane else { return };
        match self.of {
            LaneOf::Thread(thread) => {
                self.weighing.finish(&mut segment.samples);
                self.nester.finish(self.now.max(self.gathered.span_of(thread).1), segment)
            }
            LaneOf::Scheduler(_) => self.stop_running(self.gathered.span.end, None, segment),
            LaneOf::Async(_) => self.spans.abandon(usize::MAX, &mut self.nester.losses, segment),
            LaneOf::Counter(_) => self.counter = 0.0,
        }
        let late_ends = std::mem::take(&mut self.nester.late_ends);
        if late_ends.len() > self.hindsight.late_ends.get(&lane).map_or(0, LateEnds::len) {
            self.hindsight.late_ends.insert(lane, late_ends);
            self.learned = true;
        }
        (self.last_step, self.now) = (None, Nanos::MIN);
        segment.close_part(self.track, true);
    }
}
