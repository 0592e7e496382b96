//! The first pass, in a worker. Only what must be paired, nested or put in order is sorted.

use hashbrown::HashSet;
use parking_lot::Mutex;
use tracemill_engine::pack::record::put_args;
use tracemill_engine::pipeline::Outbox;
use tracemill_engine::sort::{RunWriter, Sorter};
use tracemill_engine::stacks::{Describer, Facts, Gatherer, Gathering, sort_memory};
use tracemill_engine::{Buffer, Collector, Context, Result, ThreadCache};
use tracemill_model::{
    Arg, Event, EventKind, ListedSample, Loss, Losses, Nanos, Offset, Phase, Record, Scheduled,
    Thread, Value,
};

use super::Wanted;
use super::durations::{Place, Recorder, Table};
use crate::{Grouping, cpu};

/// Describes an event by a byte that says whether it is marked as cut short, and then its arguments
/// if they are wanted.
pub(super) struct Arguments {
    are_wanted: bool,
    shows_categories: bool,
}

impl Arguments {
    pub(super) fn are_marked(description: &[u8]) -> bool {
        description.first() == Some(&1)
    }

    /// The packed arguments.
    pub(super) fn of(description: &[u8]) -> &[u8] {
        description.get(1..).unwrap_or_default()
    }
}

/// Whether an earlier cut or conversion says that the slice may have been longer.
#[inline(always)]
fn is_marked(args: &[Arg<'_>]) -> bool {
    args.iter().any(|&Arg { name, value }| {
        matches!(value, Value::Bool(true)) && (name.is("incomplete") || name.is("clipped"))
    })
}

impl Describer for Arguments {
    const TIMELINE: bool = true;
    const COUNTS_LOSSES: bool = false;

    #[inline(always)]
    fn shows_categories(&self) -> bool {
        self.shows_categories
    }

    #[inline]
    fn describe(&mut self, args: &[Arg<'_>], _: bool, out: &mut Buffer) {
        if is_marked(args) {
            out.put([1]);
        } else if self.are_wanted {
            out.put([0]);
            put_args(out, args);
        }
    }
}

pub(super) struct Measurer<'s, 'a> {
    wanted: Wanted,
    wants_slices: bool,
    gatherer: Gatherer<'s, 'a, Arguments>,
    completes: Recorder<'s>,
    switches: RunWriter<'s, 'a>,
    /// Those whose process the trace gives, for the scheduler's records, which seldom do.
    threads: &'s Mutex<HashSet<Thread>>,
    met: ThreadCache<()>,
}

impl<'s, 'a> Measurer<'s, 'a> {
    pub(super) fn new(
        context: &Context,
        wanted: Wanted,
        gathering: &'s Gathering<'a>,
        completes: &'s Table,
        switches: &'s Sorter<'a>,
        threads: &'s Mutex<HashSet<Thread>>,
    ) -> Self {
        let shows_categories = wanted.tree == Some(Grouping::Category);
        let arguments = Arguments { are_wanted: wanted.instances > 0, shows_categories };
        let wants_slices = wanted.durations || wanted.tree.is_some();
        let memory = sort_memory(context) / if wanted.cpu && wants_slices { 2 } else { 1 };
        Self {
            wanted,
            wants_slices,
            gatherer: gathering.gatherer(memory, arguments),
            completes: completes.recorder(),
            switches: switches.writer(memory),
            threads,
            met: ThreadCache::default(),
        }
    }

    #[inline(always)]
    fn meet(&mut self, thread: Thread) {
        if self.wanted.cpu {
            self.met.get(thread, |thread| _ = self.threads.lock().insert(thread));
        }
    }

    #[inline(always)]
    fn meet_scheduled(&mut self, Scheduled { pid, tid, .. }: Scheduled) {
        if let Some(pid) = pid {
            self.meet(Thread { pid, tid });
        }
    }

    #[inline(always)]
    fn event(&mut self, at: Offset, event: Event<'_>, losses: &mut Losses) -> Result<()> {
        self.meet(event.thread);
        let is_sorted = match event.kind {
            EventKind::Complete(end) if self.wanted.tree.is_none() => {
                self.complete(at, event, end, losses);
                return Ok(());
            }
            EventKind::Begin | EventKind::End | EventKind::Complete(_) => self.wants_slices,
            EventKind::Async(phase, _) => self.wanted.durations && phase != Phase::Step,
            EventKind::Counter(_) => self.wanted.counters,
            EventKind::Instant(_) | EventKind::Flow(..) => false,
        };
        if is_sorted {
            return self.gatherer.event(at, event, losses);
        }
        self.note(event.thread, event.time);
        Ok(())
    }

    /// A thread's times matter only to a tree, in which they bound the slices that lack an edge.
    #[inline(always)]
    fn note(&mut self, thread: Thread, time: Nanos) {
        if self.wanted.tree.is_some() {
            self.gatherer.note(thread, time);
        } else {
            self.gatherer.cover(time, time);
        }
    }

    #[inline(always)]
    fn complete(&mut self, at: Offset, event: Event<'_>, end: Nanos, losses: &mut Losses) {
        let Event { time: start, thread, args, .. } = event;
        self.gatherer.cover(start, end.max(start));
        if !self.wanted.durations {
            return;
        }
        losses.add_many(Loss::NegativeDuration, (end < start).into(), at);
        let label = self.gatherer.frame(event);
        if is_marked(args) {
            return self.completes.add_incomplete(label);
        }
        let place = Place { start, pid: thread.pid, tid: Some(thread.tid) };
        self.completes
            .add(label, end.max(start).0.abs_diff(start.0), place, |out| put_args(out, args));
    }

    #[inline(never)]
    fn other(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        match record {
            Record::Sample(sample) => {
                self.meet(sample.thread);
                if self.wanted.tree.is_none() {
                    return self.gatherer.cover(sample.time, sample.time);
                }
            }
            Record::SamplingEnd(time, _) if self.wanted.tree.is_none() => {
                return self.gatherer.cover(time, time);
            }
            Record::Log(log) => {
                self.meet(log.thread);
                return self.note(log.thread, log.time);
            }
            Record::Branches(branches) => return self.gatherer.cover(branches.time, branches.time),
            _ => {}
        }
        self.gatherer.record(at, record, out);
    }
}

impl Collector for Measurer<'_, '_> {
    type Piece = Facts;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        let stored = match record {
            Record::Event(event) => self.event(at, event, &mut out.losses),
            Record::Switch(switch) if self.wanted.cpu => {
                self.gatherer.cover(switch.time, switch.time);
                self.meet_scheduled(switch.outgoing);
                self.meet_scheduled(switch.incoming);
                cpu::push_switch(&mut self.switches, at, switch)
            }
            Record::Wakeup(wakeup) if self.wanted.cpu && !wakeup.woken.idle => {
                self.gatherer.cover(wakeup.time, wakeup.time);
                cpu::push_wakeup(&mut self.switches, at, wakeup)
            }
            Record::Switch(switch) => return self.gatherer.cover(switch.time, switch.time),
            Record::Wakeup(wakeup) => return self.gatherer.cover(wakeup.time, wakeup.time),
            _ => return self.other(at, record, out),
        };
        if let Err(error) = stored {
            out.fail(error);
        }
    }

    fn samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &mut Outbox<'_, Facts>,
    ) {
        self.meet(thread);
        if self.wanted.tree.is_some() {
            return self.gatherer.samples(at, thread, samples, out);
        }
        samples.iter().for_each(|&(time, ..)| self.gatherer.cover(time, time));
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Facts>) {
        if self.wants_slices {
            self.gatherer.early_end(at, event, out);
        }
    }

    fn seal(&mut self, out: &Outbox<'_, Facts>) -> Result<()> {
        self.gatherer.seal(out)
    }

    fn between_chunks(&mut self) -> Result<()> {
        self.switches.flush_if_nearly_full()?;
        self.gatherer.between_chunks()
    }

    fn finish(&mut self) -> Result<()> {
        self.completes.flush();
        self.switches.flush()?;
        self.gatherer.finish()
    }
}
