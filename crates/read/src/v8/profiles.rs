//! What workers set aside of each profile.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_engine::sort::{Lane, RunWriter, Sorter};
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::{Buffer, Context, Result};
use tracemill_model::{Nanos, Offset, Pid, Thread, Unit};

use super::columns::{self, Column, Place};
use super::frames::{FrameReader, Functions};
use super::nodes::{NodeId, NodeList};
use crate::json::{Parsed, Parser};

/// What each of a worker's sorters may hold.
const SORT_MEMORY: usize = 2 << 20;

/// Tells a trace's profiles apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProfileKey {
    /// One that is whole in the value at this place.
    Whole(Offset),
    /// One that comes in chunks, with this id.
    Chunked(Pid, u64),
    /// A trace's `stackFrames`, which has only nodes.
    StackFrames,
    /// A thread's samples of those.
    SamplesOf(Thread),
}

impl ProfileKey {
    /// Lanes are in the order of their keys.
    fn lane(self) -> Lane {
        match self {
            Self::Whole(at) => Lane(0, 0, at.0),
            Self::Chunked(pid, id) => Lane(pid.0, 1, id),
            Self::StackFrames => Lane(0, 2, 0),
            Self::SamplesOf(thread) => Lane(thread.pid.0, 3, thread.tid.0),
        }
    }
}

/// A profile's thread, start and unit.
pub(crate) type Declaration = (Thread, Option<Nanos>, Option<Unit>);

/// All of a profile but its columns.
#[derive(Default)]
pub(crate) struct Profile {
    /// The profiled thread.
    pub(crate) thread: Thread,
    /// What its first delta counts from.
    pub(crate) start: Option<Nanos>,
    pub(crate) end: Option<Nanos>,
    /// Whether its times are absolute, and not deltas.
    pub(crate) has_timestamps: bool,
    /// What its weights measure, if it has any.
    pub(crate) unit: Option<Unit>,
    /// Where it first shows.
    pub(crate) first: Option<Place>,
    /// The events that start it. Each after the first starts another recording with the same id.
    pub(crate) declarations: BTreeMap<Place, Declaration>,
    /// The ends that its events give.
    pub(crate) ends: BTreeMap<Place, Nanos>,
    pub(super) nodes: BTreeMap<Place, NodeList>,
    /// The length of each column.
    pub(super) lengths: [u64; Column::COUNT],
    /// Samples by node and running line.
    pub(super) lines: HashMap<(NodeId, u32), u64>,
}

/// The profiles of one input.
pub(crate) struct Profiles<'a> {
    pub(super) functions: Functions,
    /// By lane, which is the order of the columns' values.
    pub(super) profiles: Mutex<BTreeMap<Lane, (ProfileKey, Profile)>>,
    pub(super) sorters: [Sorter<'a>; Column::COUNT],
}

impl<'a> Profiles<'a> {
    /// A place for the columns. The samples' rows will need most of the budget.
    pub(crate) fn spill(context: &Context) -> Spill {
        Spill::new(context, context.resources.spare_memory() / 8, Packing::Plain)
    }

    pub(crate) fn new(spill: &'a Spill) -> Self {
        let (functions, profiles) = Default::default();
        Self { functions, profiles, sorters: std::array::from_fn(|_| Sorter::new(spill)) }
    }

    /// Changes a profile that shows at `place`.
    pub(crate) fn update(&self, key: ProfileKey, place: Place, change: impl FnOnce(&mut Profile)) {
        let mut profiles = self.profiles.lock();
        let (_, profile) = profiles.entry(key.lane()).or_insert_with(|| (key, Profile::default()));
        profile.first = Some(profile.first.map_or(place, |first| first.min(place)));
        change(profile);
    }

    /// Changes every profile.
    pub(crate) fn update_all(&mut self, mut change: impl FnMut(ProfileKey, &mut Profile)) {
        self.profiles.get_mut().values_mut().for_each(|(key, profile)| change(*key, profile));
    }

    /// A worker's means to add to them.
    pub(crate) fn collector(&self) -> Collector<'_, 'a> {
        Collector {
            profiles: self,
            frames: FrameReader::new(&self.functions),
            writers: self.sorters.each_ref().map(|sorter| sorter.writer(SORT_MEMORY)),
            payload: Buffer::default(),
        }
    }
}

/// One worker's way into [`Profiles`].
pub(crate) struct Collector<'s, 'a> {
    pub(crate) profiles: &'s Profiles<'a>,
    frames: FrameReader<'s>,
    writers: [RunWriter<'s, 'a>; Column::COUNT],
    payload: Buffer,
}

impl Collector<'_, '_> {
    /// Reads one of a profile's `nodes` into `list`.
    #[inline]
    pub(crate) fn read_node(&mut self, parser: &mut Parser<'_>, list: &mut NodeList) -> Parsed<()> {
        list.read_node(parser, &mut self.frames)
    }

    /// Reads one of a trace's `stackFrames` into `list`.
    pub(crate) fn read_stack_frame(
        &self,
        parser: &mut Parser<'_>,
        list: &mut NodeList,
    ) -> Parsed<()> {
        list.read_stack_frame(parser, &self.frames)
    }

    /// Reads the `head` of the old form.
    pub(crate) fn read_tree(&mut self, parser: &mut Parser<'_>) -> Parsed<NodeList> {
        NodeList::read_tree(parser, &mut self.frames)
    }

    pub(crate) fn add_nodes(&self, key: ProfileKey, place: Place, list: NodeList) {
        if !list.nodes.is_empty() {
            self.profiles.update(key, place, |profile| drop(profile.nodes.insert(place, list)));
        }
    }

    pub(crate) fn add_values(
        &mut self,
        key: ProfileKey,
        place: Place,
        column: Column,
        values: &[i64],
    ) -> Result<()> {
        self.profiles
            .update(key, place, |profile| profile.lengths[column as usize] += values.len() as u64);
        columns::store(
            &mut self.writers[column as usize],
            (key.lane(), place),
            (column, values),
            &mut self.payload,
        )
    }

    /// Notes which line each of these samples was on. Zero is none.
    pub(crate) fn add_lines(&self, key: ProfileKey, place: Place, nodes: &[i64], lines: &[i64]) {
        self.profiles.update(key, place, |profile| {
            for (&node, &line) in nodes.iter().zip(lines) {
                if let Ok(line @ 1..) = u32::try_from(line) {
                    *profile.lines.entry((NodeId(node as u64), line)).or_default() += 1;
                }
            }
        });
    }

    /// Must be called when the worker is done.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.writers.iter_mut().try_for_each(RunWriter::flush)
    }
}
