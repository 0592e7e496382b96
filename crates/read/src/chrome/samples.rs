//! A trace's stack samples: V8's profiles in events, and `samples` of `stackFrames`.

use bumpalo::Bump;
use tracemill_engine::Result;
use tracemill_model::{Nanos, Offset, Pid, Thread, Unit};

use super::dialect::Dialect;
use super::fields::Id;
use super::findings::Findings;
use crate::json::{Fault, Parsed, Parser};
use crate::v8::{Collector, Column, Declaration, NodeList, Place, ProfileKey, Profiles};

/// For a sample that does not give its process.
const NO_PID: Pid = Pid(u64::MAX);

/// The `args.data` of a `Profile`, `ProfileChunk` or `CpuProfile` event.
#[derive(Default)]
pub(super) struct ProfileData {
    start: Option<Nanos>,
    end: Option<Nanos>,
    unit: Option<Unit>,
    nodes: NodeList,
    ids: Vec<i64>,
    deltas: Vec<i64>,
    weights: Vec<i64>,
    lines: Vec<i64>,
}

impl ProfileData {
    /// Reads an event's `args`.
    pub(super) fn read(
        parser: &mut Parser<'_>,
        collector: &mut Collector<'_, '_>,
        dialect: &Dialect,
    ) -> Parsed<Self> {
        let mut data = Self::default();
        parser.members(|parser, key| match key {
            b"data" => parser.members(|parser, key| match key {
                b"cpuProfile" => {
                    parser.members(|parser, key| data.read_member(parser, key, collector, dialect))
                }
                _ => data.read_member(parser, key, collector, dialect),
            }),
            _ => parser.skip(),
        })?;
        Ok(data)
    }

    fn read_member(
        &mut self,
        parser: &mut Parser<'_>,
        key: &[u8],
        collector: &mut Collector<'_, '_>,
        dialect: &Dialect,
    ) -> Parsed<()> {
        let list = |parser: &mut Parser<'_>, column: Column, values: &mut Vec<i64>| {
            parser.items(|parser| column.read(parser).map(|value| values.push(value)))
        };
        match key {
            _ if parser.peek()? == b'n' => parser.skip()?,
            b"startTime" => self.start = dialect.time(parser.micros()?).ok(),
            b"endTime" => self.end = dialect.time(parser.micros()?).ok(),
            b"nodes" => parser.items(|parser| collector.read_node(parser, &mut self.nodes))?,
            b"samples" => list(parser, Column::Nodes, &mut self.ids)?,
            b"timeDeltas" => list(parser, Column::Times, &mut self.deltas)?,
            b"lines" => list(parser, Column::Weights, &mut self.lines)?,
            b"weights" if dialect.is_own => list(parser, Column::Weights, &mut self.weights)?,
            b"unit" if dialect.is_own => {
                let name = parser.scalar()?;
                self.unit = Unit::ALL.iter().copied().find(|unit| unit.name().as_bytes() == name);
            }
            _ => parser.skip()?,
        }
        Ok(())
    }

    /// Adds it to a profile. Only the event that `declares` one is on the profiled thread.
    pub(super) fn store(
        self,
        collector: &mut Collector<'_, '_>,
        key: ProfileKey,
        place: Place,
        thread: Thread,
        declares: bool,
    ) -> Result<()> {
        collector.profiles.update(key, place, |profile| {
            let declaration: Declaration = (thread, self.start.or(Some(place.0)), self.unit);
            if declares {
                profile.declarations.insert(place, declaration);
            } else if profile.first == Some(place) {
                // A ring buffer may have lost the declaration, and then the first chunk must do.
                (profile.thread, profile.start, profile.unit) = declaration;
            }
            profile.ends.extend(self.end.map(|end| (place, end)));
        });
        collector.add_nodes(key, place, self.nodes);
        collector.add_lines(key, place, &self.ids, &self.lines);
        collector.add_values(key, place, Column::Nodes, &self.ids)?;
        collector.add_values(key, place, Column::Times, &self.deltas)?;
        collector.add_values(key, place, Column::Weights, &self.weights)
    }
}

/// A sample of one of the trace's `stackFrames`.
pub(super) struct FrameSample {
    pub(super) thread: Thread,
    pub(super) time: Nanos,
    pub(super) frame: u64,
    pub(super) weight: i64,
}

impl FrameSample {
    /// Reads a row of `samples`.
    pub(super) fn read<'a>(parser: &mut Parser<'a>, arena: &'a Bump) -> Parsed<Self> {
        let (mut thread, mut time, mut frame, mut weight) =
            (Thread { pid: NO_PID, ..Thread::default() }, None, None, 1);
        parser.members(|parser, key| {
            match key {
                b"pid" => thread.pid.0 = Id::read(parser, arena)?.0,
                b"tid" => thread.tid.0 = Id::read(parser, arena)?.0,
                b"ts" => time = parser.micros()?,
                b"sf" => frame = Some(Column::Nodes.read(parser)? as u64),
                b"weight" => weight = Column::Weights.read(parser)?,
                _ => parser.skip()?,
            }
            Ok(())
        })?;
        time.zip(frame).map(|(time, frame)| Self { thread, time, frame, weight }).ok_or(Fault::Bad)
    }

    /// Adds the samples of the chunk at `at` to their threads' profiles.
    pub(super) fn store_all(
        samples: &mut Vec<Self>,
        at: Offset,
        collector: &mut Collector<'_, '_>,
    ) -> Result<()> {
        samples.sort_by_key(|sample| sample.thread);
        for samples in samples.chunk_by(|a, b| a.thread == b.thread) {
            let (key, place) = (ProfileKey::SamplesOf(samples[0].thread), Place(Nanos(0), at));
            let mut add = |column, value: fn(&Self) -> i64| {
                collector.add_values(key, place, column, &Vec::from_iter(samples.iter().map(value)))
            };
            add(Column::Nodes, |sample| sample.frame as i64)?;
            add(Column::Times, |sample| sample.time.0)?;
            add(Column::Weights, |sample| sample.weight)?;
        }
        samples.clear();
        Ok(())
    }
}

/// Gives the samples of `stackFrames` their threads.
pub(super) fn place(profiles: &mut Profiles<'_>, findings: &Findings) {
    profiles.update_all(|key, profile| {
        if let ProfileKey::SamplesOf(Thread { pid, tid }) = key {
            let pid =
                if pid == NO_PID { findings.process_of(tid).unwrap_or_default() } else { pid };
            (profile.thread, profile.has_timestamps, profile.unit) =
                (Thread { pid, tid }, true, Some(Unit::Samples));
        }
    });
}
