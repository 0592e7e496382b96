//! One reading of an input: what its workers share, and the store that comes of it.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use hashbrown::HashSet;
use parking_lot::Mutex;
use tracemill_model::{Loss, Nanos, Offset, Pid, Thread, Tid};

use super::keeper::Keeper;
use super::placement::Threads;
use super::store::Store;
use super::{Spills, edges, paired};
use crate::input::Stash;
use crate::selection::Owners;
use crate::sort::Sorter;
use crate::spill::Tape;
use crate::stacks::{Facts, Gathering, Interner, Naming, Span};
use crate::{Context, Epilogue, Result, Selection, Trace};

/// A window is placed by the earliest time so far. If a later record is over this much earlier
/// still, the input is read again.
const LEEWAY: Nanos = Nanos(50_000_000);

/// What a pass learns, in any order.
pub(super) struct Findings {
    pub(super) extent: Span,
    /// Whether any of its times is not made up.
    pub(super) is_timed: bool,
    /// Whether a selected thread has samples, and whether any of those is selected.
    pub(super) has_samples: bool,
    pub(super) keeps_samples: bool,
    /// Whether samples last until the next.
    pub(super) samples_last: bool,
    /// One more than the highest processor.
    pub(super) cpus: u32,
    /// Those that have modules.
    pub(super) processes: HashSet<Pid>,
    pub(super) scheduled: Threads,
}

impl Default for Findings {
    fn default() -> Self {
        let (has_samples, samples_last, cpus, processes, scheduled) = Default::default();
        Self {
            extent: Span::NONE,
            is_timed: false,
            keeps_samples: false,
            has_samples,
            samples_last,
            cpus,
            processes,
            scheduled,
        }
    }
}

impl Findings {
    pub(super) fn add(&mut self, other: Self) {
        self.extent.cover(other.extent);
        self.has_samples |= other.has_samples;
        self.keeps_samples |= other.keeps_samples;
        self.samples_last |= other.samples_last;
        self.cpus = self.cpus.max(other.cpus);
        self.processes.extend(other.processes);
        self.scheduled.extend(other.scheduled);
    }
}

/// What is known before an input is read.
#[derive(Clone, Copy)]
pub(super) struct Request<'s, 'a> {
    pub(super) context: &'s Context,
    pub(super) spills: &'a Spills,
    pub(super) selection: &'s Selection,
    pub(super) owners: Option<&'s Owners<'s>>,
    /// On the input's own clock, unless that depends on a time that is still unknown.
    pub(super) window: Option<&'s Range<Nanos>>,
    pub(super) can_reread: bool,
    /// How many inputs share the memory.
    pub(super) inputs: usize,
}

/// What the workers of one pass share.
pub(super) struct Pass<'s, 'a> {
    pub(super) context: &'s Context,
    pub(super) selection: &'s Selection,
    pub(super) owners: Option<&'s Owners<'s>>,
    window: Option<&'s Range<Nanos>>,
    /// Whether it keeps nothing, and only finds names and times.
    pub(super) is_survey: bool,
    /// Whether the threads of scheduling must be judged or listed.
    pub(super) follows_scheduled: bool,
    /// The threads whose pairs may not be dropped early, or none if that is all of them.
    pub(super) misjudged: Option<&'s HashSet<Thread>>,
    pub(super) gathering: Gathering<'a>,
    pub(super) timed: Sorter<'a>,
    pub(super) untimed: Sorter<'a>,
    pub(super) threads: Interner<Thread>,
    pub(super) series: Interner<u64>,
    pub(super) stash: Stash,
    /// The pairs that [`edges`] dropped.
    pub(super) dropped: Mutex<Tape<'a>>,
    pub(super) findings: Mutex<Findings>,
    earliest: AtomicI64,
    /// The latest time before which any worker has dropped records.
    dropped_before: AtomicI64,
}

impl<'s, 'a> Pass<'s, 'a> {
    pub(super) fn new(
        request: Request<'s, 'a>,
        is_survey: bool,
        misjudged: &'s HashSet<Thread>,
    ) -> Self {
        let Request { context, spills, selection, owners, window, can_reread, inputs } = request;
        let (threads, series, stash, findings) = Default::default();
        Self {
            context,
            selection,
            owners,
            window,
            is_survey,
            follows_scheduled: owners.is_some() || inputs > 1,
            misjudged: (can_reread && selection.has_window()).then_some(misjudged),
            gathering: Gathering::new(&spills.unpaired),
            timed: Sorter::new(&spills.kept),
            untimed: Sorter::new(&spills.kept),
            threads,
            series,
            stash,
            dropped: spills.unpaired.tape().into(),
            findings,
            earliest: Nanos::MAX.0.into(),
            dropped_before: Nanos::MIN.0.into(),
        }
    }

    /// The times that may be in the window, for a worker that has met none before `earliest`.
    pub(super) fn reach(&self, earliest: Nanos) -> Span {
        let earliest = Nanos(self.earliest.fetch_min(earliest.0, Relaxed)).min(earliest);
        let window = match self.window {
            _ if self.is_survey => return Span::NONE,
            Some(window) => window.clone(),
            None if earliest == Nanos::MAX => Nanos::MIN..Nanos::MAX,
            None => {
                self.selection.window(earliest.since(LEEWAY), Nanos(0)).start
                    ..self.selection.window(earliest, Nanos(0)).end
            }
        };
        self.dropped_before.fetch_max(window.start.0, Relaxed);
        Span(window.start, window.end)
    }

    pub(super) fn keeps_process(&self, pid: Pid) -> bool {
        !self.is_survey && self.owners.is_none_or(|owners| owners.keeps_process(pid))
    }

    pub(super) fn keeps_thread(&self, pid: Option<Pid>, tid: Tid) -> bool {
        !self.is_survey && self.owners.is_none_or(|owners| owners.keeps_thread(pid, tid))
    }

    pub(super) fn keeps_scheduled(&self, pid: Option<Pid>, tid: Tid) -> bool {
        // Legacy switches give pid 0 for some threads of user processes.
        let known =
            self.owners.filter(|_| pid == Some(Pid(0))).and_then(|owners| owners.process_of(tid));
        self.keeps_thread(known.or(pid), tid)
    }

    pub(super) fn scan(&self, trace: impl Trace) -> Result<Epilogue> {
        let epilogue = trace.scan(
            self.context,
            || Keeper::new(self),
            |facts: &mut Facts| {
                self.gathering.learn(facts);
                Ok(())
            },
        )?;
        let Findings { extent, is_timed, .. } = &mut *self.findings.lock();
        *is_timed = !epilogue.sampling.untimed || epilogue.span.is_some();
        for recorded in epilogue.span.iter().chain(epilogue.bounds.values()) {
            extent.cover(Span(recorded.start, recorded.end));
        }
        Ok(epilogue)
    }

    /// The window, once the input has been read.
    pub(super) fn true_window(&self) -> Range<Nanos> {
        self.window
            .cloned()
            .unwrap_or_else(|| self.selection.window(self.findings.lock().extent.0, Nanos(0)))
    }

    pub(super) fn has_all_of_window(&self) -> bool {
        self.dropped_before.load(Relaxed) <= self.true_window().start.0
    }

    /// The store is right unless there are threads whose pairs should not have been dropped.
    pub(super) fn finish(
        self,
        mut epilogue: Epilogue,
        inputs: usize,
    ) -> Result<(Store<'a>, Vec<Thread>)> {
        let window = self.true_window();
        let Self { context, selection, owners, gathering, timed, untimed, .. } = self;
        let (mut findings, memory) =
            (self.findings.into_inner(), context.resources.memory / 16 / inputs);
        let Span(start, end) = findings.extent;
        epilogue.span = (start <= end).then_some(start..end);
        let listing = &epilogue.listing;
        if !(listing.ticks.is_empty() && listing.tallies.is_empty()) {
            context.count(
                Loss::UncutData,
                if listing.ticks.is_empty() { Offset(0) } else { listing.ticks_at },
            );
        }
        let mut gathered = gathering.finish(context, epilogue, Naming::WithCommand)?;
        let mut threads = self.threads.into_sorted();
        threads.sort_unstable_by_key(|(_, sighting)| sighting.number);
        let threads = Vec::from_iter(threads.into_iter().map(|(thread, _)| thread));
        let judging = paired::Judging {
            window: &window,
            selection,
            owners,
            threads: &threads,
            samples_last: findings.samples_last,
        };
        // What the nesting counts here, it counts again when the part that has it is played.
        let paired = Sorter::new(timed.spill());
        let paired::Seen { mut outer, has_samples } =
            context.tentatively(|| paired::sort(context, &gathered, judging, &paired)).0?;
        findings.keeps_samples |= has_samples;
        let mut dropped = self.dropped.into_inner();
        dropped.finish()?;
        let misjudged = edges::misjudged(&dropped, &mut outer)?
            .into_iter()
            .map(|number| threads[number])
            .collect();
        gathered.discard_rows();
        timed.absorb(paired);
        let (timed, untimed) = (timed.finish(memory)?, untimed.finish(memory / 4)?);
        Ok((
            Store {
                timed,
                untimed,
                gathered,
                threads,
                findings,
                stashed: self.stash.finish(context)?,
            },
            misjudged,
        ))
    }
}
