//! The serial stage of playing one store's share of a part: entries become scripts.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use hashbrown::HashSet;
use tracemill_model::{Loss, Losses, Nanos, Thread};

use super::entry::{Entry, Flags, Kept, Position, Tag, ThreadNumber};
use super::flows::Flows;
use super::script::Script;
use super::store::Store;
use super::strand::Strand;
use super::sweep::{self, Sweep};
use crate::pack::PADDING;
use crate::pack::record::{put_args, take_args};
use crate::stacks::{Listing, Relisting, StackId};
use crate::{Buffer, Result};

pub(super) struct Playing<'p, 's> {
    pub(super) sweep: Sweep<'s>,
    stage: Stage<'p>,
    has_started: bool,
    has_ended: bool,
}

/// What is open in the part so far.
struct Stage<'p> {
    window: Range<Nanos>,
    /// Whether no earlier part has counted what crosses its start.
    is_first: bool,
    threads: &'p [Thread],
    /// In order of first appearance, and their indexes by thread number.
    strands: Vec<Strand>,
    strand_indexes: Vec<Option<u32>>,
    /// The ends of async spans, and how many have been clipped.
    spans: BTreeMap<(Nanos, Position), Kept>,
    clipped_spans: u64,
    /// None unless something is left out.
    flows: Option<Flows>,
    relisting: Relisting<'p>,
    listing: &'p mut Listing,

    losses: Losses,
}

impl<'p, 's: 'p> Playing<'p, 's> {
    pub(super) fn new(
        store: &'s Store<'s>,
        sweep: Sweep<'s>,
        window: Range<Nanos>,
        (is_first, is_cut): (bool, bool),
        listing: &'p mut Listing,
    ) -> Self {
        let ((strands, spans, losses), flows) = (Default::default(), is_cut.then(Flows::default));
        let relisting = Relisting::new(store.gathered.sampled(), &store.gathered.symbols);
        let (strand_indexes, has_ended) = (vec![None; store.threads.len()], window.is_empty());
        let stage = Stage {
            window,
            is_first,
            threads: &store.threads,
            strands,
            strand_indexes,
            spans,
            clipped_spans: 0,
            flows,
            relisting,
            listing,
            losses,
        };
        Self { sweep, stage, has_started: false, has_ended }
    }

    /// Fills an empty script, or returns false if the part is over.
    pub(super) fn fill(&mut self, script: &mut Script) -> Result<bool> {
        let Self { sweep, stage, has_started, has_ended } = self;
        if *has_ended {
            return Ok(false);
        }
        if !std::mem::replace(has_started, true) {
            stage.open(sweep, script);
        }
        *has_ended = !sweep.advance(stage.window.end, |entry, payload| {
            stage.take(entry, payload, script);
            if script.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if *has_ended {
            stage.close(sweep, script);
        }
        Ok(true)
    }

    /// Returns the sweep at the part's end, and what was lost.
    pub(super) fn finish(self) -> (Sweep<'s>, Losses) {
        (self.sweep, self.stage.losses)
    }
}

fn in_order<'k>(latest: impl Iterator<Item = &'k Kept>) -> Vec<&'k Kept> {
    let mut latest = Vec::from_iter(latest);
    latest.sort_unstable_by_key(|kept| kept.entry.key());
    latest
}

impl Stage<'_> {
    /// Writes what holds at the part's start.
    fn open(&mut self, sweep: &mut Sweep<'_>, script: &mut Script) {
        let time = self.window.start;
        for Kept { entry, payload } in in_order(sweep.running.values()) {
            script.put(Entry { tag: Tag::Running, time, ..*entry }, payload);
        }
        // Two events of a counter may share some of their series, and then the later one's value holds.
        let (mut series, mut unset) = (HashSet::new(), Buffer::default());
        for Kept { entry, payload } in in_order(sweep.counters.values()).into_iter().rev() {
            let (padded, mut args) = ([payload, &PADDING[..]].concat(), Vec::new());
            take_args(&mut &padded[..], payload.len(), &mut args);
            let counter = (self.threads[entry.thread.0 as usize].pid, entry.number, entry.word);
            args.retain(|arg| series.insert((counter, arg.name.fingerprint())));
            unset.truncate(0);
            put_args(&mut unset, &args);
            if !args.is_empty() {
                script.put(Entry { time, ..*entry }, &unset);
            }
        }
        for Kept { entry, payload } in sweep.take_crossing(self.window.end) {
            if sweep::reach(&entry) > time || matches!(entry.tag, Tag::Complete | Tag::Pair) {
                self.take(entry, &payload, script);
            }
        }
    }

    fn close(&mut self, sweep: &Sweep<'_>, script: &mut Script) {
        if self.window.end <= sweep.last {
            for Kept { entry, payload } in in_order(sweep.running.values()) {
                script.put(Entry { tag: Tag::Stopping, time: self.window.end, ..*entry }, payload);
            }
        }
        self.strands.iter_mut().for_each(|strand| strand.finish(script));
        self.end_spans((Nanos::MAX, Position::LAST), script);
        if let Some(flows) = &mut self.flows {
            flows.abandon();
            self.losses.merge(&flows.losses);
            for &Strand { arriving: (count, first), .. } in &self.strands {
                self.losses.add_many(Loss::FlowCut, count, first);
            }
        }
    }

    #[inline(always)]
    fn strand(&mut self, entry: &Entry) -> &mut Strand {
        let index = *self.strand_indexes[entry.thread.0 as usize].get_or_insert_with(|| {
            self.strands.push(Strand::new(self.window.start, self.window.end));
            self.strands.len() as u32 - 1
        });
        &mut self.strands[index as usize]
    }

    #[inline(always)]
    fn take(&mut self, entry: Entry, payload: &[u8], script: &mut Script) {
        if entry.flags != Flags::NONE && (self.is_first || entry.time >= self.window.start) {
            self.count_incomplete(entry);
        }
        match entry.tag {
            Tag::Complete | Tag::Pair if entry.lasts() => {
                self.strand(&entry).slice(Kept::new(entry, payload), script)
            }
            Tag::Complete | Tag::Begin | Tag::End | Tag::Instant | Tag::Log | Tag::Blob => {
                self.strand(&entry).point(entry, payload, false, script);
            }
            Tag::FlowBegin | Tag::FlowStep | Tag::FlowEnd | Tag::FlowEndAtNext => {
                if let Some(tag) =
                    self.flows.as_mut().map_or(Some(entry.tag), |flows| flows.follow(&entry))
                {
                    self.strand(&entry).point(
                        Entry { tag, ..entry },
                        payload,
                        tag != Tag::FlowEndAtNext,
                        script,
                    );
                }
            }
            Tag::Span => self.begin_span(Kept::new(entry, payload), script),
            Tag::SpanBegin | Tag::SpanStep | Tag::SpanEnd => {
                self.end_spans((entry.time, entry.position), script);
                script.put(entry, payload);
            }
            Tag::Sample | Tag::LastingSample => self.sample(entry, script),
            _ => script.put(entry, payload),
        }
    }

    #[cold]
    fn count_incomplete(&mut self, entry: Entry) {
        let loss = match entry.tag {
            Tag::Span | Tag::SpanBegin => Loss::UnpairedSpan,
            _ if entry.flags.has_any(Flags::LACKS_BEGIN) => Loss::MissingBegin,
            _ => Loss::MissingEnd,
        };
        self.losses.add(loss, entry.position.offset());
    }

    fn sample(&mut self, mut entry: Entry, script: &mut Script) {
        if entry.tag == Tag::LastingSample {
            let (reach, end) = (sweep::reach(&entry), self.window.end);
            let time = entry.time.max(self.window.start);
            entry.word -= time.0.abs_diff(entry.time.0) + reach.0.abs_diff(reach.min(end).0);
            entry.time = time;
        }
        let number = self.relisting.list(StackId(entry.number), self.listing).0;
        script.put(Entry { tag: Tag::Sample, number, ..entry }, &[]);
    }

    fn begin_span(&mut self, span: Kept, script: &mut Script) {
        let entry = span.entry;
        let (time, end) = (entry.time.max(self.window.start), entry.end.min(self.window.end));
        self.end_spans((time, Position::LAST), script);
        let flags = entry.flags.with(Flags::CLIPPED, (time, end) != (entry.time, entry.end));
        script.put(Entry { tag: Tag::SpanBegin, time, flags, ..entry }, span.args().0);
        // Those that the part's end closes go innermost first.
        let is_clipped = end < entry.end;
        self.clipped_spans += u64::from(is_clipped);
        let ending = if is_clipped {
            Position(Position::LAST.0 - self.clipped_spans)
        } else {
            entry.position
        };
        self.spans.insert((end, ending), span);
    }

    fn end_spans(&mut self, until: (Nanos, Position), script: &mut Script) {
        while let Some(first) = self.spans.first_entry().filter(|first| *first.key() <= until) {
            let ((time, _), span) = first.remove_entry();
            let thread = ThreadNumber((span.entry.link >> 32) as u32);
            let args = if time == span.entry.end { span.args().1 } else { &[] };
            script.put(
                Entry { tag: Tag::SpanEnd, flags: Flags::NONE, time, thread, ..span.entry },
                args,
            );
        }
    }
}
