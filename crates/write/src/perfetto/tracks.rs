//! The ids of processes, threads and tracks in the output, and their descriptors.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use tracemill_engine::output::Output;
use tracemill_engine::stacks::{Gathered, LaneId, Series, Track};
use tracemill_engine::{Buffer, Names, Result};
use tracemill_model::{Pid, Thread, Tid};

use super::packets::Sequence;
use super::schema::{counter, packet, process, thread, track};
use super::wire;
use crate::protobuf::Protobuf;

/// Perfetto keeps 31 bits of an id. Stand-ins count up from here, and true ids in their range get
/// one too, so none can clash.
pub(super) const FIRST_STAND_IN: u64 = 2_100_000_000;

/// The id of a track.
#[derive(Clone, Copy, Default)]
pub(super) struct Uuid(pub(super) u64);

/// A track, and the one that it lies under.
#[derive(Clone, Copy)]
struct Place {
    uuid: Uuid,
    parent: Option<Uuid>,
}

/// The tracks of the packets in blobs.
#[derive(Default)]
pub(super) struct Taken {
    /// The greatest uuid that our own could reach by counting.
    highest: u64,
    /// By process, and by thread for those of threads. Perfetto takes a second uuid for one of
    /// these to mean that its id was used again.
    places: HashMap<(u64, Option<u64>), Place>,
}

impl Taken {
    pub(super) fn note(&mut self, descriptor: &[u8]) {
        let Some(uuid) = wire::number(descriptor, track::UUID) else { return };
        if uuid < 1 << 48 {
            self.highest = self.highest.max(uuid);
        }
        let id = |message, field| wire::number(wire::bytes(descriptor, message)?, field);
        let tid = id(track::THREAD, thread::TID);
        if let Some(pid) = id(track::THREAD, thread::PID).or(id(track::PROCESS, process::PID)) {
            let parent = wire::number(descriptor, track::PARENT_UUID).map(Uuid);
            self.places.entry((pid, tid)).or_insert(Place { uuid: Uuid(uuid), parent });
        }
    }
}

pub(super) struct Tracks {
    /// By true id.
    pub(super) stand_ins: BTreeMap<u64, u64>,
    threads: BTreeMap<Thread, Place>,
    processes: BTreeMap<Pid, Place>,
    /// The track of instants that concern the whole trace. Counters follow it, and then lanes.
    pub(super) global: Uuid,
    counters: u64,
}

impl Tracks {
    pub(super) fn new(
        gathered: &Gathered<'_>,
        names: &mut Names,
        scheduled: &BTreeSet<(Tid, Option<Pid>)>,
        taken: &Taken,
    ) -> Self {
        let mut threads = BTreeSet::new();
        let mut processes = BTreeSet::from_iter(names.processes().map(|(pid, _)| pid));
        processes.extend(gathered.series.iter().map(|series| series.pid));
        for track in gathered.tracks() {
            match track {
                Track::Thread(thread) => _ = threads.insert(thread),
                Track::Async(pid) => _ = processes.insert(pid),
                Track::Unplaced(_) | Track::Counter(_) => {}
            }
        }
        threads.extend(names.threads().filter_map(|(pid, tid, _)| Some(Thread { pid: pid?, tid })));
        // Legacy switches give pid 0 for some threads of user processes, so any other comes first.
        let mut placed = BTreeSet::from_iter(threads.iter().map(|thread| thread.tid));
        for &(tid, pid) in scheduled.iter().rev() {
            threads.extend(pid.filter(|_| placed.insert(tid)).map(|pid| Thread { pid, tid }));
        }
        names.place_threads(threads.iter().copied());
        processes.extend(threads.iter().map(|thread| thread.pid));

        // Thread 0 is the idle one to Perfetto.
        let tids = threads.iter().map(|thread| thread.tid.0);
        let mut unusable = BTreeSet::from_iter(tids.filter(|&tid| !is_usable(tid)));
        let others = processes.iter().map(|pid| pid.0).chain(scheduled.iter().map(|seen| seen.0.0));
        unusable.extend(others.filter(|&id| id >= FIRST_STAND_IN));

        let mut last = taken.highest;
        let mut place = |key| {
            last += 1;
            taken.places.get(&key).copied().unwrap_or(Place { uuid: Uuid(last), parent: None })
        };
        Self {
            stand_ins: unusable.into_iter().zip(FIRST_STAND_IN..).collect(),
            threads: threads
                .into_iter()
                .map(|id| (id, place((id.pid.0, Some(id.tid.0)))))
                .collect(),
            processes: processes.into_iter().map(|pid| (pid, place((pid.0, None)))).collect(),
            global: Uuid(last + 1),
            counters: gathered.series.len() as u64,
        }
    }

    pub(super) fn pid(&self, Pid(pid): Pid) -> u64 {
        if pid < FIRST_STAND_IN { pid } else { self.stand_ins[&pid] }
    }

    /// It is 0 only for a thread that nothing but the scheduler calls so.
    #[inline(always)]
    pub(super) fn tid(&self, Tid(tid): Tid) -> u64 {
        if is_usable(tid) { tid } else { self.stand_ins.get(&tid).copied().unwrap_or(0) }
    }

    pub(super) fn thread(&self, thread: Thread) -> Uuid {
        self.threads[&thread].uuid
    }

    pub(super) fn process(&self, pid: Pid) -> Uuid {
        self.processes[&pid].uuid
    }

    pub(super) fn counter(&self, index: usize) -> Uuid {
        Uuid(self.global.0 + 1 + index as u64)
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: LaneId) -> Uuid {
        Uuid(self.global.0 + self.counters + lane.0)
    }

    /// Describes all but the lanes.
    pub(super) fn write(
        &self,
        names: &Names,
        series: &[Series],
        output: &mut Output,
    ) -> Result<()> {
        let mut encoded = Buffer::default();
        let mut write = |Place { uuid, parent }, content: &dyn Fn(&mut Buffer)| {
            encoded.truncate(0);
            put_descriptor(&mut encoded, uuid, parent, content);
            output.write(&*encoded)
        };
        let name_or_id = |name: Option<&str>, what: &str, id: u64, written: u64| {
            name.map(String::from).or_else(|| (id != written).then(|| format!("{what} {id}")))
        };
        for (&pid, &place) in &self.processes {
            let name = name_or_id(names.process(pid), "process", pid.0, self.pid(pid));
            write(place, &|out| {
                out.message(track::PROCESS, |out| {
                    out.uint(process::PID, self.pid(pid));
                    name.iter().for_each(|name| out.bytes(process::NAME, name));
                })
            })?;
        }
        for (&Thread { pid, tid }, &place) in &self.threads {
            let name = name_or_id(names.thread(Some(pid), tid), "thread", tid.0, self.tid(tid));
            write(place, &|out| {
                out.message(track::THREAD, |out| {
                    out.uint(thread::PID, self.pid(pid));
                    out.uint(thread::TID, self.tid(tid));
                    name.iter().for_each(|name| out.bytes(thread::NAME, name));
                })
            })?;
        }
        write(Place { uuid: self.global, parent: None }, &|out| {
            out.bytes(track::NAME, "Global instants")
        })?;
        for (index, Series { pid, name, id, key, category }) in series.iter().enumerate() {
            // As Perfetto names the counters of Chrome JSON.
            let id = if *id == 0 { String::new() } else { format!(" id: {id:#x}") };
            write(Place { uuid: self.counter(index), parent: Some(self.process(*pid)) }, &|out| {
                out.bytes(track::NAME, format!("{name}{id} {key}"));
                out.message(track::COUNTER, |out| {
                    out.bytes(counter::CATEGORIES, category.as_bytes())
                });
            })?;
        }
        Ok(())
    }
}

#[inline(always)]
fn is_usable(tid: u64) -> bool {
    (1..FIRST_STAND_IN).contains(&tid)
}

pub(super) fn put_descriptor(
    out: &mut Buffer,
    uuid: Uuid,
    parent: Option<Uuid>,
    content: impl FnOnce(&mut Buffer),
) {
    Sequence::EVENTS.packet(out, |out| {
        // Without a time it would take effect at the latest so far.
        out.uint(packet::TIMESTAMP, 0);
        out.message(packet::TRACK_DESCRIPTOR, |out| {
            out.uint(track::UUID, uuid.0);
            parent.into_iter().for_each(|parent| out.uint(track::PARENT_UUID, parent.0));
            content(out);
        });
    });
}
