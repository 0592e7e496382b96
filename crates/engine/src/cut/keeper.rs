//! The pass over an input, in a worker. It drops what is surely not wanted, gives the engine's
//! gathering what must be paired or weighed, and sorts the rest by time.

use std::ops::Range;

use hashbrown::HashMap;
use tracemill_model::{
    Blob, BlobKind, Event, EventKind, Fingerprint, ListedSample, Loss, Losses, Nanos, Offset,
    Phase, Record, Sample, Scope, Stack, Thread, Weight,
};

use super::edges::{Edges, ThreadEdges};
use super::entry::{Entry, EntryWriter, Kept, Position, Tag, ThreadNumber};
use super::paired;
use super::pass::{Findings, Pass};
use super::payloads::{self, LARGEST_INLINE_BLOB};
use super::scheduling::Scheduling;
use crate::pack::record::put_args;

use crate::pipeline::Outbox;
use crate::selection::Selector;
use crate::stacks::{Cached, Facts, Gatherer, Span, Verbatim};
use crate::thread_cache::{SLOTS, first_slot};
use crate::{Buffer, Collector, Result, ThreadCache};

struct Known {
    thread: Thread,
    number: ThreadNumber,
    span: Span,
    is_kept: bool,
    /// An async span may end on another thread than it began on.
    is_process_kept: bool,
    may_drop_pairs: bool,
    edges: ThreadEdges,
}

pub(super) struct Keeper<'s, 'a> {
    pass: &'s Pass<'s, 'a>,
    /// What may be in the window, with both its ends.
    reach: Span,
    findings: Findings,
    gatherer: Gatherer<'s, 'a, Verbatim>,
    timed: EntryWriter<'s, 'a>,
    untimed: EntryWriter<'s, 'a>,
    selector: Option<Selector>,
    recent: ThreadCache<usize>,
    /// Spans that `threads` does not have yet. Most events outside a window touch nothing else.
    passing: Box<[(Thread, Span); SLOTS]>,
    indexes: HashMap<Thread, usize>,
    threads: Vec<Known>,
    thread_numbers: Cached<'s, Thread>,
    series_numbers: Cached<'s, u64>,
    scheduling: Scheduling<'s, 'a>,
    edges: Edges,
    /// By the number of their series, the latest before the window.
    counters: HashMap<u64, Kept>,

    scratch: Buffer,
    /// What the gathering counts is counted again when a part is played.
    ignored: Losses,
}

impl Collector for Keeper<'_, '_> {
    type Piece = Facts;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        let stored = match record {
            Record::Event(event) => self.event(at, event),
            Record::Switch(switch) => {
                self.findings.extent.cover(Span(switch.time, switch.time));
                if switch.time > self.reach.1 {
                    return;
                }
                self.scheduling.switch(at, switch, self.reach, &mut self.timed)
            }
            Record::Wakeup(wakeup) => {
                self.findings.extent.cover(Span(wakeup.time, wakeup.time));
                if !self.reaches(Span(wakeup.time, wakeup.time)) {
                    return;
                }
                self.scheduling.wakeup(at, wakeup, &mut self.timed)
            }
            _ => self.other(at, record, out),
        };
        if let Err(error) = stored {
            out.fail(error);
        }
    }

    #[inline(always)]
    fn passes_over(&self, Range { start, end }: Range<Nanos>) -> bool {
        !self.reaches(Span(start, end.max(start)))
    }

    fn samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &mut Outbox<'_, Facts>,
    ) {
        let mut span = Span::NONE;
        for &(time, _, weight) in &*samples {
            span.cover(Span(time, time));
            self.findings.samples_last |= weight == Weight::UntilNext;
        }
        let index = self.meet(thread, span);
        if self.threads[index].is_kept {
            self.findings.has_samples = true;
            self.gatherer.samples(at, thread, samples, out);
        }
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Facts>) {
        let index = self.meet(event.thread, Span(event.time, event.time));
        if self.threads[index].is_kept {
            paired::describe_edge(&mut self.scratch, Position::of_early_end(at));
            put_args(&mut self.scratch, event.args);
            self.gatherer.early_end(
                at,
                Event { args: &[Verbatim::arg(&self.scratch)], ..event },
                out,
            );
        }
    }

    fn seal(&mut self, out: &Outbox<'_, Facts>) -> Result<()> {
        self.release_begins()?;
        self.gatherer.seal(out)
    }

    fn between_chunks(&mut self) -> Result<()> {
        self.reach = self.pass.reach(self.findings.extent.0);
        self.edges.flush(64 << 10, |frame| self.pass.dropped.lock().push(frame))?;
        self.timed.rows.flush_if_nearly_full()?;
        self.gatherer.between_chunks()
    }

    fn finish(&mut self) -> Result<()> {
        for Kept { entry, payload } in std::mem::take(&mut self.counters).into_values() {
            self.timed.push(entry, |row| row.put(payload))?;
        }
        self.scheduling.finish(&mut self.timed)?;
        (self.findings.scheduled, self.findings.cpus) =
            (std::mem::take(&mut self.scheduling.threads), self.scheduling.cpus);
        self.edges.flush(1, |frame| self.pass.dropped.lock().push(frame))?;
        (0..SLOTS).for_each(|slot| self.vacate(slot, Thread::default()));
        // A slice that lacks an edge reaches as far as its thread does, kept or not.
        for &Known { thread, span: Span(first, last), .. } in
            self.threads.iter().filter(|known| known.span.0 <= known.span.1)
        {
            self.gatherer.note(thread, first);
            self.gatherer.note(thread, last);
        }
        self.pass.findings.lock().add(std::mem::take(&mut self.findings));
        self.timed.rows.flush()?;
        self.untimed.rows.flush()?;
        self.gatherer.finish()
    }
}

impl<'s, 'a> Keeper<'s, 'a> {
    pub(super) fn new(pass: &'s Pass<'s, 'a>) -> Self {
        let (resources, selection) = (&pass.context.resources, pass.selection);
        let memory = (resources.memory / 16 / resources.workers()).min(16 << 20);
        Self {
            pass,
            reach: pass.reach(Nanos::MAX),
            findings: Findings::default(),
            gatherer: pass.gathering.gatherer(memory, Verbatim),
            timed: EntryWriter::new(pass.timed.writer(memory)),
            untimed: EntryWriter::new(pass.untimed.writer(memory / 4)),
            selector: selection.has_labels().then(|| Selector::new(selection)),
            recent: ThreadCache::default(),
            passing: vec![(Thread::default(), Span::NONE); SLOTS]
                .try_into()
                .ok()
                .expect("it has that length"),
            indexes: HashMap::new(),
            threads: Vec::new(),
            thread_numbers: pass.threads.cached(),
            series_numbers: pass.series.cached(),
            scheduling: Scheduling::new(pass),
            edges: Edges::default(),
            counters: HashMap::new(),

            scratch: Buffer::default(),
            ignored: Losses::default(),
        }
    }

    /// Notes that a thread was being recorded, and returns its index.
    #[inline(always)]
    fn meet(&mut self, thread: Thread, span: Span) -> usize {
        let Self { pass, indexes, threads, thread_numbers, .. } = self;
        let index = *self.recent.get(thread, |thread| {
            *indexes.entry(thread).or_insert_with(|| {
                let is_kept = pass.keeps_thread(Some(thread.pid), thread.tid);
                threads.push(Known {
                    thread,
                    number: ThreadNumber(thread_numbers.number(
                        Fingerprint::of(&thread),
                        Offset(0),
                        || thread,
                    )),
                    span: Span::NONE,
                    is_kept,
                    is_process_kept: pass.keeps_process(thread.pid),
                    may_drop_pairs: is_kept
                        && pass.misjudged.is_some_and(|all| !all.contains(&thread)),
                    edges: ThreadEdges::default(),
                });
                threads.len() - 1
            })
        });
        self.threads[index].span.cover(span);
        self.findings.extent.cover(span);
        index
    }

    #[inline(always)]
    fn pass_over(&mut self, thread: Thread, span: Span) {
        let slot = first_slot(thread);
        if self.passing[slot].0 != thread {
            self.vacate(slot, thread);
        }
        self.passing[slot].1.cover(span);
        self.findings.extent.cover(span);
    }

    #[inline(never)]
    fn vacate(&mut self, slot: usize, next: Thread) {
        let (thread, span) = std::mem::replace(&mut self.passing[slot], (next, Span::NONE));
        if span.0 <= span.1 {
            self.meet(thread, span);
        }
    }

    #[inline(always)]
    fn reaches(&self, Span(start, end): Span) -> bool {
        (end >= self.reach.0) & (start <= self.reach.1)
    }

    #[inline(always)]
    fn event(&mut self, at: Offset, event: Event<'_>) -> Result<()> {
        let time = event.time;
        let span = Span(
            time,
            if let EventKind::Complete(end) = event.kind { end.max(time) } else { time },
        );
        let is_inside = self.reaches(span);
        if !is_inside
            && matches!(
                event.kind,
                EventKind::Complete(_) | EventKind::Instant(_) | EventKind::Flow(..)
            )
        {
            self.pass_over(event.thread, span);
            return Ok(());
        }
        let index = self.meet(event.thread, span);
        let known = &mut self.threads[index];
        let is_wanted = match event.kind {
            EventKind::Begin | EventKind::End if known.may_drop_pairs & !is_inside => {
                if self.edges.take((index, &mut known.edges), at, event, time < self.reach.0) {
                    return if self.edges.is_full() { self.release_begins() } else { Ok(()) };
                }
                true
            }
            EventKind::Begin | EventKind::End => known.is_kept,
            EventKind::Async(Phase::Begin | Phase::End, _) => known.is_process_kept,
            EventKind::Counter(_) => known.is_kept && time <= self.reach.1,
            _ => known.is_kept & is_inside,
        };
        if is_wanted { self.store_event(at, event, self.threads[index].number) } else { Ok(()) }
    }

    #[inline(never)]
    fn release_begins(&mut self) -> Result<()> {
        while let Some(index) = self.edges.threads.pop() {
            let Known { thread, number, edges, .. } = &mut self.threads[index];
            self.edges.release((*thread, *number), edges, |at, event, description| {
                gather(&mut self.gatherer, at, event, description, &mut self.ignored)
            })?;
        }
        self.edges.start_stretch();
        Ok(())
    }

    fn keeps_label(&mut self, event: Event<'_>) -> bool {
        self.selector.as_mut().is_none_or(|selector| selector.keeps_event(event))
    }

    #[inline(never)]
    fn store_event(&mut self, at: Offset, event: Event<'_>, thread: ThreadNumber) -> Result<()> {
        let (position, time, judges) =
            (Position::of(at), event.time, self.pass.selection.judges_slices());
        let point = |tag, word| Entry { word, ..Entry::point(tag, time, position, thread) };
        let entry = match event.kind {
            EventKind::Begin | EventKind::End => None,
            // A flow may yet keep it.
            EventKind::Complete(_) if judges => None,
            EventKind::Complete(end) if end > time => {
                Some(Entry { end, ..point(Tag::Complete, 0) })
            }
            EventKind::Complete(end) => Some(point(Tag::Complete, end.0 as u64)),
            EventKind::Async(Phase::Begin | Phase::End | Phase::EndAtNext, _) => None,
            EventKind::Instant(Scope::Thread) if !self.keeps_label(event) => None,
            _ if !self.keeps_label(event) => return Ok(()),
            EventKind::Flow(..) if judges => None,
            EventKind::Flow(phase, id) => Some(point(paired::flow_tag(phase), id)),
            EventKind::Async(Phase::Step, id) => Some(point(Tag::SpanStep, id)),
            EventKind::Instant(scope) => Some(point(Tag::Instant, scope as u64)),
            EventKind::Counter(id) => {
                Some(Entry { link: self.series(event, id), ..point(Tag::Counter, id) })
            }
        };
        let Some(entry) = entry else {
            paired::describe(&mut self.scratch, position, event.kind, thread);
            put_args(&mut self.scratch, event.args);
            return gather(&mut self.gatherer, at, event, &self.scratch, &mut self.ignored);
        };
        if entry.tag == Tag::Counter && time < self.reach.0 {
            let first = || Kept::new(entry, &[]);
            let latest = self.counters.entry(entry.link).or_insert_with(first);
            if latest.entry.time <= time {
                self.scratch.truncate(0);
                put_args(&mut self.scratch, event.args);
                latest.set(Entry { number: self.gatherer.frame(event), ..entry }, &self.scratch);
            }
            return Ok(());
        }
        let entry = Entry { number: self.gatherer.frame(event), ..entry };
        self.timed.push(entry, |payload| put_args(payload, event.args))
    }

    /// The same for the events of one counter that have the same arguments.
    fn series(&mut self, event: Event<'_>, id: u64) -> u64 {
        let names =
            event.args.iter().fold(event.label_key(), |key, arg| key.and(arg.name.fingerprint()));
        let key = Fingerprint::of(&(event.thread.pid, id, names));
        self.series_numbers.number(key, Offset(0), || key.0).into()
    }

    #[inline(never)]
    fn other(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) -> Result<()> {
        let (pass, selection) = (self.pass, self.pass.selection);
        let (tag, origin, is_wanted) = match record {
            // Names are judged when they are played. Only names tell which samples a pattern keeps.
            Record::Sample(Sample { time, thread, stack: Stack::Addresses(_), .. })
                if !selection.has_labels() =>
            {
                (Tag::Addresses, Some((time, thread)), true)
            }
            Record::Sample(sample) => {
                let index = self.meet(sample.thread, Span(sample.time, sample.time));
                self.findings.samples_last |= sample.weight == Weight::UntilNext;
                self.findings.has_samples |= self.threads[index].is_kept;
                return if self.threads[index].is_kept {
                    self.gatherer.sample(at, sample)
                } else {
                    Ok(())
                };
            }
            Record::SamplingEnd(time, thread) => {
                let index = self.meet(thread, Span::NONE);
                self.findings.extent.cover(Span(Nanos::MAX, time));
                return if self.threads[index].is_kept {
                    self.gatherer.end_sampling(at, time, thread)
                } else {
                    Ok(())
                };
            }
            Record::Log(log) => (
                Tag::Log,
                Some((log.time, log.thread)),
                log.with_event(|event| self.keeps_label(event)),
            ),
            Record::Blob(blob) if blob.origin.is_some() => {
                let is_wanted = !selection.has_labels()
                    || selection.keeps_label(blob.category.as_str(), blob.name.as_str());
                (Tag::Blob, blob.origin, is_wanted)
            }
            Record::Blob(_) => {
                out.losses.add_many(Loss::UncutData, (!selection.streams()).into(), at);
                (Tag::Blob, None, selection.streams())
            }
            Record::Branches(branches) => {
                let span = Span(branches.time, branches.time);
                self.findings.extent.cover(span);
                if !self.reaches(span) || selection.has_labels() || selection.has_owners() {
                    return Ok(());
                }
                let entry = self.scheduling.entry(Tag::Branches, at, branches.time, branches.cpu);
                return self.timed.push(entry, |payload| payloads::put(payload, record));
            }
            Record::Module(module) => {
                out.piece.module(module);
                self.findings.processes.insert(module.pid);
                (Tag::Module, None, pass.keeps_process(module.pid))
            }
            Record::Mapping(mapping) => {
                out.piece.mapping(mapping);
                (Tag::Mapping, None, pass.keeps_process(mapping.pid))
            }
            Record::Object(object) => (
                Tag::Object,
                None,
                object.pid.map_or(!selection.has_owners(), |pid| pass.keeps_process(pid)),
            ),
            Record::Overflow(_) => (Tag::Overflow, None, true),
            Record::ProcessName(..) | Record::ThreadName(..) => {
                self.gatherer.record(at, record, out);
                return Ok(());
            }
            // Its times may be well before or after the last one's.
            Record::Provider(_) => return self.release_begins(),
            Record::Event(_) | Record::Switch(_) | Record::Wakeup(_) => {
                return Ok(());
            }
        };
        let mut entry = Entry::point(tag, Nanos(0), Position::of(at), ThreadNumber::default());
        if let Some((time, thread)) = origin {
            let index = self.meet(thread, Span(time, time));
            let Known { number, is_kept, .. } = self.threads[index];
            self.findings.has_samples |= is_kept && tag == Tag::Addresses;
            if !(is_kept && self.reaches(Span(time, time))) {
                return Ok(());
            }
            self.findings.keeps_samples |= tag == Tag::Addresses;
            entry = Entry::point(tag, time, entry.position, number);
        }
        if !is_wanted || pass.is_survey {
            return Ok(());
        }
        entry.number = matches!(record, Record::Blob(Blob { kind: BlobKind::Perfetto, .. })).into();
        entry.word = match record {
            Record::Blob(blob) if blob.payload.size() > LARGEST_INLINE_BLOB => {
                pass.stash.add(pass.context, blob.payload)?
            }
            Record::Sample(Sample { weight: Weight::Fixed(weight), .. }) => weight,
            _ => 0,
        };
        let writer = if origin.is_some() { &mut self.timed } else { &mut self.untimed };
        writer.push(entry, |payload| payloads::put(payload, record))
    }
}

#[inline(never)]
fn gather(
    gatherer: &mut Gatherer<'_, '_, Verbatim>,
    at: Offset,
    event: Event<'_>,
    description: &[u8],
    losses: &mut Losses,
) -> Result<()> {
    gatherer.event(at, Event { args: &[Verbatim::arg(description)], ..event }, losses)
}
