//! The columns of the tables that grow with the trace.

use std::ops::Range;

use tracemill_engine::pack::put_cells;
use tracemill_engine::pipeline::Piece;
use tracemill_engine::spill::{Spill, Tape};
use tracemill_engine::stacks::{Mark, MarkKind, Segment, StackId, Track, Weighted};
use tracemill_engine::{Buffer, Result};
use tracemill_model::Nanos;

use super::args::ArgKeys;
use super::times;

/// A tape. Each has one frame for each part of a track that has rows in its table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Column {
    SelfStack,
    SelfTime,
    SelfWeight,
    SampleStack,
    SampleTime,
    SampleWeight,
    /// One more than the frame, or zero for running time.
    MarkLabel,
    MarkStart,
    MarkEnd,
    MarkPhase,
    /// The number of flow events before this frame, and then for each mark a [`DataForm`] and its fields.
    MarkData,
    FlowId,
    PointTime,
    PointChange,
}

const COLUMNS: usize = Column::PointChange as usize + 1;

/// The first byte of a mark's data: an index into the openings, and flags.
pub(super) struct DataForm;

impl DataForm {
    pub(super) const SLICE: u8 = 0;
    pub(super) const EVENT: u8 = 1;
    pub(super) const MESSAGE: u8 = 2;
    /// Followed by the processor, in four bytes, and the thread's next state.
    pub(super) const RUNNING: u8 = 3;
    /// The openings of these two are followed by the index of their id's string.
    pub(super) const FLOW: u8 = 4;
    pub(super) const FLOW_END: u8 = 5;
    /// Text follows, up to a zero byte.
    pub(super) const HAS_FIELDS: u8 = 8;
}

/// The rows of one table of a track.
#[derive(Clone, Copy, Default)]
pub(super) struct Rows {
    pub(super) count: u64,
    pub(super) frames: usize,
}

impl Rows {
    fn of(count: usize) -> Self {
        Self { count: count as u64, frames: usize::from(count > 0) }
    }

    fn add(&mut self, more: Self) {
        *self = Self { count: self.count + more.count, frames: self.frames + more.frames };
    }
}

/// What a track has.
#[derive(Clone)]
pub(super) struct TrackRows {
    pub(super) track: Track,
    pub(super) self_times: Rows,
    pub(super) samples: Rows,
    pub(super) marks: Rows,
    pub(super) points: Rows,
    /// From its first sample to its last.
    pub(super) sampled: Option<Range<Nanos>>,
}

/// One segment's cells.
#[derive(Default)]
pub(super) struct Packed {
    bytes: Buffer,
    frames: Vec<(Column, Range<usize>)>,
    /// Each part, with its number of flow events.
    parts: Vec<(TrackRows, u64)>,
    /// These get their final ids from the emitter.
    self_stacks: Vec<StackId>,
}

impl Piece for Packed {
    fn size(&self) -> usize {
        self.bytes.end()
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.frames.clear();
        self.parts.clear();
        self.self_stacks.clear();
    }
}

impl Packed {
    /// If self times are given among the samples, their stacks are those after `last_sampled`.
    pub(super) fn fill(
        &mut self,
        segment: &Segment,
        last_sampled: Option<StackId>,
        origin: Nanos,
        keys: &ArgKeys,
    ) {
        let since = move |time: Nanos| time.0.abs_diff(origin.0);
        for part in &segment.parts {
            let (self_times, samples) = (
                &segment.self_times[part.self_times.clone()],
                &segment.samples[part.samples.clone()],
            );
            let given = last_sampled.map(|last| set_apart(samples, last));
            let (self_times, samples) =
                given.as_ref().map_or((self_times, samples), |given| (&given.0, &given.1));
            self.self_stacks.extend(self_times.iter().map(|row| row.stack));
            self.put_weighted([Column::SelfTime, Column::SelfWeight], self_times, origin);
            self.put_weighted([Column::SampleTime, Column::SampleWeight], samples, origin);
            if !samples.is_empty() {
                self.put(Column::SampleStack, |frame| {
                    put_cells(frame, samples.iter().map(|row| row.stack.0.into()))
                });
            }
            let points = &segment.points[part.points.clone()];
            if !points.is_empty() {
                self.put(Column::PointTime, |frame| {
                    times::put(frame, points, |point| since(point.time))
                });
                self.put(Column::PointChange, |frame| {
                    put_cells(frame, points.iter().map(|point| point.change.to_bits().swap_bytes()))
                });
            }
            let flows = self.put_marks(segment, &segment.marks[part.marks.clone()], origin, keys);
            let [self_times, samples_rows, marks, points] =
                [self_times.len(), samples.len(), part.marks.len(), points.len()].map(Rows::of);
            let sampled =
                samples.first().zip(samples.last()).map(|(first, last)| first.time..last.time);
            self.parts.push((
                TrackRows {
                    track: part.track,
                    self_times,
                    samples: samples_rows,
                    marks,
                    points,
                    sampled,
                },
                flows,
            ));
        }
    }

    /// Gives the stacks of self times their final ids.
    pub(super) fn renumber(&mut self, ids: &[StackId]) {
        self.self_stacks.iter_mut().for_each(|id| *id = ids[id.index()]);
    }

    #[inline(always)]
    fn put(&mut self, column: Column, fill: impl FnOnce(&mut Buffer)) {
        let start = self.bytes.end();
        fill(&mut self.bytes);
        self.frames.push((column, start..self.bytes.end()));
    }

    fn put_weighted(&mut self, [time, weight]: [Column; 2], rows: &[Weighted], origin: Nanos) {
        if !rows.is_empty() {
            self.put(time, |frame| times::put(frame, rows, |row| row.time.0.abs_diff(origin.0)));
            self.put(weight, |frame| put_cells(frame, rows.iter().map(|row| row.weight)));
        }
    }

    /// Returns the number of flow events.
    fn put_marks(
        &mut self,
        segment: &Segment,
        marks: &[Mark],
        origin: Nanos,
        keys: &ArgKeys,
    ) -> u64 {
        if marks.is_empty() {
            return 0;
        }
        let label = |mark: &Mark| {
            if matches!(mark.kind, MarkKind::Running(..)) { 0 } else { u64::from(mark.frame.0) + 1 }
        };
        let lasts = |mark: &Mark| {
            matches!(
                mark.kind,
                MarkKind::Slice | MarkKind::Overlap | MarkKind::Span | MarkKind::Running(..)
            )
        };
        self.put(Column::MarkLabel, |frame| put_cells(frame, marks.iter().map(label)));
        self.put(Column::MarkPhase, |frame| {
            put_cells(frame, marks.iter().map(|mark| lasts(mark).into()))
        });
        self.put(Column::MarkStart, |frame| {
            times::put(frame, marks, |mark| mark.start.0.abs_diff(origin.0))
        });
        self.put(Column::MarkEnd, |frame| {
            times::put(frame, marks, |mark| mark.end.0.abs_diff(origin.0))
        });
        let mut flow_ids = Vec::new();
        self.put(Column::MarkData, |frame| {
            frame.put([0; 8]);
            marks
                .iter()
                .for_each(|mark| put_data(frame, mark, segment.args(mark), keys, &mut flow_ids));
        });
        if !flow_ids.is_empty() {
            self.put(Column::FlowId, |frame| put_cells(frame, flow_ids.iter().copied()));
        }
        flow_ids.len() as u64
    }
}

/// Splits rows into self times, with ids of their own table, and true samples.
fn set_apart(rows: &[Weighted], last_sampled: StackId) -> (Vec<Weighted>, Vec<Weighted>) {
    let (mut self_times, samples): (Vec<Weighted>, _) =
        rows.iter().partition(|row| row.stack > last_sampled || row.weight == 0);
    self_times.iter_mut().for_each(|row| row.stack.0 = row.stack.0.saturating_sub(last_sampled.0));
    (self_times, samples)
}

#[inline(always)]
fn put_data(
    frame: &mut Buffer,
    mark: &Mark,
    (begin, end): (&[u8], &[u8]),
    keys: &ArgKeys,
    flow_ids: &mut Vec<u64>,
) {
    let form = match mark.kind {
        MarkKind::Slice => DataForm::SLICE,
        MarkKind::Overlap | MarkKind::Span | MarkKind::Instant => DataForm::EVENT,
        MarkKind::Log => DataForm::MESSAGE,
        MarkKind::Running(..) => DataForm::RUNNING,
        MarkKind::Flow(_) => DataForm::FLOW,
        MarkKind::FlowEnd(_) => DataForm::FLOW_END,
    };
    if let MarkKind::Flow(id) | MarkKind::FlowEnd(id) = mark.kind {
        flow_ids.push(id);
    }
    let has_fields = begin.len() + end.len() > 0 || mark.incomplete;
    frame.put([form | (u8::from(has_fields) * DataForm::HAS_FIELDS)]);
    if let MarkKind::Running(cpu, state) = mark.kind {
        frame.put(cpu.0.to_le_bytes());
        frame.put([state.map_or(u8::MAX, |state| state.0)]);
    }
    if !has_fields {
        return;
    }
    if mark.incomplete {
        frame.put(r#","incomplete":true"#);
    }
    frame.put(begin);
    if !end.is_empty() {
        keys.put_end_fields(frame, begin, end);
    }
    frame.put([0]);
}

/// All cells, and the tracks that they belong to, in the order of the tapes.
pub(super) struct Columns<'a> {
    tapes: [Tape<'a>; COLUMNS],
    pub(super) tracks: Vec<TrackRows>,
    pub(super) flows: u64,
    /// The frames on the tape of flow ids.
    pub(super) flow_frames: usize,
    scratch: Buffer,
}

impl<'a> Columns<'a> {
    pub(super) fn new(spill: &'a Spill) -> Self {
        Self {
            tapes: std::array::from_fn(|_| spill.tape()),
            tracks: Vec::new(),
            flows: 0,
            flow_frames: 0,
            scratch: Buffer::default(),
        }
    }

    pub(super) fn tape(&self, column: Column) -> &Tape<'a> {
        &self.tapes[column as usize]
    }

    pub(super) fn append(&mut self, packed: &mut Packed) -> Result<()> {
        let mut flow_counts =
            packed.parts.iter().filter(|(rows, _)| rows.marks.count > 0).map(|&(_, flows)| flows);
        for (column, range) in &packed.frames {
            let frame = &mut packed.bytes[range.clone()];
            if *column == Column::MarkData {
                frame[..8].copy_from_slice(&self.flows.to_le_bytes());
                self.flows += flow_counts.next().unwrap_or(0);
            }
            self.flow_frames += usize::from(*column == Column::FlowId);
            self.tapes[*column as usize].push(frame)?;
        }
        let mut stacks = &packed.self_stacks[..];
        for (part, _) in &packed.parts {
            if let Some(own @ [_, ..]) = stacks.split_off(..part.self_times.count as usize) {
                self.scratch.clear();
                put_cells(&mut self.scratch, own.iter().map(|id| id.0.into()));
                self.tapes[Column::SelfStack as usize].push(&self.scratch)?;
            }
            self.add(part);
        }
        Ok(())
    }

    fn add(&mut self, part: &TrackRows) {
        let Some(track) = self.tracks.last_mut().filter(|last| last.track == part.track) else {
            return self.tracks.push(part.clone());
        };
        track.self_times.add(part.self_times);
        track.samples.add(part.samples);
        track.marks.add(part.marks);
        track.points.add(part.points);
        if let Some(more) = &part.sampled {
            track.sampled.get_or_insert(more.clone()).end = more.end;
        }
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.tapes.iter_mut().try_for_each(Tape::finish)
    }

    /// The bytes on all tapes.
    pub(super) fn size(&self) -> u64 {
        self.tapes.iter().map(Tape::size).sum()
    }
}
