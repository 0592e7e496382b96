//! What each thread was called, and what each process had in memory, at any moment.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use linux_perf_data::linux_perf_event_reader::constants::PERF_RECORD_MISC_FORK_EXEC;
use linux_perf_data::linux_perf_event_reader::{CpuMode, EventRecord, RecordType};
use tracemill_model::{Library, Pid, Thread};
use tracemill_symbols::{Layer, Moment, Overlay};

use super::cursor::{Cursor, text};
use super::description::Description;
use super::mappings::{Claims, Mapping, Region};
use super::records::Raw;

/// Marks a kernel symbol that is going away.
const UNREGISTERED: u32 = 1 << 16;
/// How many forks without an exec are followed back, which bounds the time for a lookup.
const MOST_ANCESTORS: usize = 256;

/// An index into [`History::spaces`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct SpaceId(pub(super) u32);

impl SpaceId {
    /// Where nothing is mapped: a guest, or a process of which there is no record.
    pub(super) const UNKNOWN: Self = Self(0);
    pub(super) const KERNEL: Self = Self(1);
}

/// Where an address space came from.
#[derive(Default)]
pub(super) struct Origin {
    pub(super) pid: Pid,
    /// None if it is older than the recording.
    pub(super) started: Option<Moment>,
    /// The space that it began as a copy of, and when that was made.
    parent: Option<(SpaceId, Moment)>,
    pub(super) dump: Option<PathBuf>,
}

/// A process's memory, from a fork or an exec to the next.
pub(super) struct Space {
    pub(super) origin: Origin,
    pub(super) regions: Overlay<Region>,
}

/// Values that take over from each other.
struct Succession<T>(Vec<(Moment, T)>);

impl<T> Default for Succession<T> {
    fn default() -> Self {
        Self(Vec::with_capacity(1))
    }
}

impl<T> Succession<T> {
    /// Before the first value took over, that is still the best guess.
    fn at(&self, moment: Moment) -> &T {
        &self.0[self.0.partition_point(|(since, _)| *since <= moment).saturating_sub(1)].1
    }

    fn last(&self) -> &T {
        self.at(Moment::ALWAYS.end)
    }
}

#[derive(Default)]
pub(super) struct History {
    pub(super) spaces: Vec<Space>,
    /// The distinct binaries.
    pub(super) libraries: Vec<Arc<Library>>,
    processes: HashMap<Pid, Succession<SpaceId>>,
    names: BTreeMap<Thread, Succession<Arc<str>>>,
}

impl History {
    pub(super) fn space(&self, id: SpaceId) -> &Space {
        &self.spaces[id.0 as usize]
    }

    pub(super) fn space_of(&self, pid: Pid, moment: Moment) -> SpaceId {
        self.processes.get(&pid).map_or(SpaceId::UNKNOWN, |spaces| *spaces.at(moment))
    }

    pub(super) fn name(&self, thread: Thread, moment: Moment) -> Option<&Arc<str>> {
        self.names.get(&thread).map(|names| names.at(moment))
    }

    /// What the process that had `space` was called when it got it.
    pub(super) fn program(&self, space: SpaceId) -> &str {
        let Origin { pid, started, .. } = self.space(space).origin;
        self.name(Thread::new(pid.0, pid.0), started.unwrap_or_default()).map_or("", |name| name)
    }

    /// A space, and then those that it inherited from, each with the moment at which to look there.
    pub(super) fn lineage(
        &self,
        space: SpaceId,
        moment: Moment,
    ) -> impl Iterator<Item = (SpaceId, Moment)> {
        std::iter::successors(Some((space, moment)), |&(id, _)| self.space(id).origin.parent)
            .take(MOST_ANCESTORS)
    }

    /// What lay at `address`, and how far back in the lineage it was mapped. `holds` is narrowed to
    /// the time for which that is the answer.
    pub(super) fn region(
        &self,
        space: SpaceId,
        address: u64,
        moment: Moment,
        holds: &mut Range<Moment>,
    ) -> Option<(&Region, usize)> {
        self.lineage(space, moment).enumerate().find_map(|(forks, (id, moment))| {
            let holds = if forks == 0 { &mut *holds } else { &mut { Moment::ALWAYS } };
            Some((self.space(id).regions.top(address, moment, holds)?, forks))
        })
    }

    pub(super) fn last_names(&self) -> impl Iterator<Item = (Thread, &str)> {
        self.names.iter().map(|(&thread, names)| (thread, &**names.last()))
    }
}

#[derive(Default)]
struct GrowingSpace {
    origin: Origin,
    layers: Vec<Layer<Region>>,
    /// The made code since the last binary. Some runtimes map it anew each time they write to it.
    made: HashSet<Range<u64>>,
}

/// Builds a [`History`] of records in time order.
pub(super) struct Replay<'a> {
    description: &'a Description,
    history: History,
    spaces: Vec<GrowingSpace>,
    claims: Claims,
}

impl<'a> Replay<'a> {
    pub(super) fn new(description: &'a Description) -> Self {
        let spaces = Vec::from_iter((0..=SpaceId::KERNEL.0).map(|_| GrowingSpace::default()));
        Self { description, history: History::default(), spaces, claims: Claims::default() }
    }

    /// Gives nothing if the record is malformed.
    pub(super) fn apply(&mut self, moment: Moment, record: Raw<'_>) -> Option<()> {
        let thread = |pid: i32, tid: i32| Thread::new((pid as u32).into(), (tid as u32).into());
        match record.kind {
            RecordType::MMAP | RecordType::MMAP2 => self.map(moment, &Mapping::parse(record)?),
            RecordType::KSYMBOL => self.kernel_symbol(moment, Cursor(record.body))?,
            _ => match self.description.events.side_record(record)?.parse().ok()? {
                EventRecord::Comm(comm) => {
                    let thread = thread(comm.pid, comm.tid);
                    self.rename(thread, moment, text(&comm.name.as_slice()).into());
                    if comm.is_execve {
                        let started = Some(moment);
                        self.start(Origin { pid: thread.pid, started, ..Origin::default() });
                    }
                }
                EventRecord::Fork(fork) => {
                    let is_made_up = record.misc & PERF_RECORD_MISC_FORK_EXEC != 0;
                    let (parent, child) =
                        (thread(fork.ppid, fork.ptid), thread(fork.pid, fork.tid));
                    // perf makes one up for each thread that is already running, and names it itself.
                    if !is_made_up {
                        self.fork(moment, parent, child);
                    }
                }
                _ => {}
            },
        }
        Some(())
    }

    fn rename(&mut self, thread: Thread, moment: Moment, name: Arc<str>) {
        let names = &mut self.history.names.entry(thread).or_default().0;
        if names.last().is_none_or(|(_, last)| *last != name) {
            names.push((moment, name));
        }
    }

    fn fork(&mut self, moment: Moment, parent: Thread, child: Thread) {
        if let Some(name) = self.history.name(parent, moment) {
            self.rename(child, moment, name.clone());
        }
        if child.pid != parent.pid {
            let parent = Some((self.history.space_of(parent.pid, moment), moment));
            self.start(Origin { pid: child.pid, started: Some(moment), parent, dump: None });
        }
    }

    fn start(&mut self, origin: Origin) -> SpaceId {
        let id = SpaceId(self.spaces.len() as u32);
        let since = origin.started.unwrap_or_default();
        let spaces = &mut self.history.processes.entry(origin.pid).or_default().0;
        spaces.push((since, id));
        self.spaces.push(GrowingSpace { origin, ..GrowingSpace::default() });
        id
    }

    fn map(&mut self, since: Moment, mapping: &Mapping<'_>) {
        let pid = mapping.pid;
        let id = match (mapping.mode, self.history.processes.get(&pid)) {
            (CpuMode::GuestKernel | CpuMode::GuestUser, _) => return,
            (CpuMode::Kernel, _) => SpaceId::KERNEL,
            (_, Some(spaces)) => *spaces.last(),
            (_, None) => self.start(Origin { pid, ..Origin::default() }),
        };
        let space = &mut self.spaces[id.0 as usize];
        space.origin.dump = space.origin.dump.take().or_else(|| mapping.dump());
        if !mapping.is_executable {
            return;
        }
        let addresses = mapping.addresses.clone();
        let content = match mapping.region(self.description, &mut self.claims) {
            None => return,
            Some(Region::Made) if !space.made.insert(addresses.clone()) => return,
            Some(Region::Made) => Region::Made,
            Some(binary) => {
                space.made = HashSet::new();
                binary
            }
        };
        space.layers.push(Layer { addresses, since, content });
    }

    fn kernel_symbol(&mut self, since: Moment, mut body: Cursor<'_>) -> Option<()> {
        let (start, len, kind_and_flags) = (body.u64()?, body.u32()?, body.u32()?);
        if kind_and_flags & UNREGISTERED == 0 {
            let addresses = start..start.saturating_add(len.into());
            let layer = Layer { addresses, since, content: Region::Named(text(body.0).into()) };
            self.spaces[SpaceId::KERNEL.0 as usize].layers.push(layer);
        }
        Some(())
    }

    pub(super) fn finish(mut self) -> History {
        let (libraries, settled) = self.claims.settle();
        for layer in self.spaces.iter_mut().flat_map(|space| &mut space.layers) {
            if let Region::Binary { library, .. } = &mut layer.content {
                *library = settled[library.0];
            }
        }
        let space =
            |it: GrowingSpace| Space { origin: it.origin, regions: Overlay::new(it.layers) };
        History { spaces: self.spaces.into_iter().map(space).collect(), libraries, ..self.history }
    }
}
