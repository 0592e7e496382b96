//! Picks the candidates out of the nested trace.

use tracemill_model::{Arg, Nanos, Offset, Phase, Pid, Scope, Thread, Tid, Value};

use super::anchors::{Anchors, Finder};
use super::cue::{Cue, Form};
use super::peaks::{Peaks, Reading};
use super::pool::Pool;
use super::quotas::Quotas;
use super::rank::Rank;
use super::script::{Draft, Entry, Tie};
use super::shares::{Kind, PerKind};
use super::sift::Note;
use crate::pack::record::put_args;
use crate::stacks::{Mark, MarkKind, Segment, Track};
use crate::{Buffer, Result};

/// One segment's candidates.
#[derive(Default)]
pub(super) struct Picked {
    entries: Vec<Entry>,
    payloads: Buffer,
    /// Each with its series.
    readings: Vec<(usize, Nanos, f64)>,
    seen: PerKind<u64>,
    ends_may_tie: bool,
}

impl Picked {
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.payloads.truncate(0);
        self.readings.clear();
        self.seen = PerKind::default();
    }

    pub(super) fn fill(&mut self, segment: &Segment, quotas: &Quotas, anchors: &Anchors) {
        self.ends_may_tie = quotas.ends_may_tie;
        for part in &segment.parts {
            let marks = &segment.marks[part.marks.clone()];
            match part.track {
                Track::Thread(thread) => {
                    let (mut finder, floor) = (anchors.finder(thread), quotas.floors[Kind::Slices]);
                    for mark in marks {
                        if mark.kind == MarkKind::Instant {
                            self.moment(thread, mark, segment.args(mark).0);
                            continue;
                        }
                        self.seen[Kind::Slices] += 1;
                        let rank = Rank::of_slice(thread, mark.start, mark.end);
                        let pull = finder.pull(mark.start, mark.end);
                        if rank >= floor || pull > Rank::LOWEST {
                            let cue = Cue { rank, pull, ..cue_of(thread, mark) };
                            self.slice(cue, mark, segment.args(mark), &mut finder);
                        }
                    }
                }
                Track::Async(pid) => {
                    marks.iter().for_each(|mark| self.span(pid, mark, segment.args(mark)));
                }
                Track::Counter(series) => {
                    let points = &segment.points[part.points.clone()];
                    self.seen[Kind::Counters] += points.len() as u64;
                    self.readings.extend(points.iter().map(|at| (series, at.time, at.value)));
                }
                Track::Unplaced(_) => {}
            }
        }
    }

    fn add(&mut self, cue: Cue, tie: Tie, args: [&[u8]; 2], incomplete: bool) {
        let start = self.payloads.end();
        self.payloads.put(args[0]);
        if incomplete {
            let mark = Arg { name: "incomplete".into(), value: Value::Bool(true) };
            put_args(&mut self.payloads, &[mark]);
        }
        let middle = self.payloads.end();
        self.payloads.put(args[1]);
        self.entries.push(Entry { cue, tie, args: [start, middle, self.payloads.end()] });
    }

    #[inline(never)]
    fn slice(&mut self, cue: Cue, mark: &Mark, args: (&[u8], &[u8]), finder: &mut Finder<'_>) {
        let ((first, begin), (last, end)) = (Note::take(args.0), Note::take(args.1));
        let last = last.or(first.filter(|note| note.form == Form::Complete));
        // An end that is missing, or that cannot tie with a complete event, has no place of its own.
        let tie = last
            .filter(|_| self.ends_may_tie)
            .map_or(Tie::LaterFirst, |note| Tie::EndsAt(Offset(note.id)));
        // A viewer takes a complete event to be over at its end, and binds no flow to it there.
        let needs_end = !end.is_empty() || finder.pull(mark.end, mark.end) > Rank::LOWEST;
        let form = if needs_end { Form::Begin } else { Form::Complete };
        self.add(Cue { form, ..cue }, tie, [begin, end], mark.incomplete);
    }

    #[inline(never)]
    fn moment(&mut self, thread: Thread, mark: &Mark, payload: &[u8]) {
        let (Some(Note { form, id, other }), args) = Note::take(payload) else { return };
        let (form, rank) = match form.kind() {
            // The arguments of a begin, which could not wait for its end.
            Kind::Slices | Kind::Spans => {
                (Form::Instant(Scope::Thread), Rank::by_lot(mark.start.0 as u64, id))
            }
            _ => (form, Rank(other)),
        };
        self.seen[form.kind()] += 1;
        let cue = Cue { form, rank, number: id, ..cue_of(thread, mark) };
        self.add(cue, Tie::Moment, [args, &[]], false);
    }

    fn span(&mut self, pid: Pid, mark: &Mark, args: (&[u8], &[u8])) {
        let ((first, begin), (last, end)) = (Note::take(args.0), Note::take(args.1));
        let Some((first, last)) = first.or(last).zip(last.or(first)) else { return };
        if mark.kind == MarkKind::Instant {
            return self.moment(Thread::new(pid.0, first.other), mark, args.0);
        }
        self.seen[Kind::Spans] += 1;
        // Spans of one id nest, so they share a lot.
        let rank = Rank::of_slice(Thread::new(pid.0, first.id), mark.start, mark.end);
        let edge = |phase, time, note: Note| {
            let cue = cue_of(Thread { pid, tid: Tid(note.other) }, mark);
            Cue { form: Form::Async(phase), rank, time, number: note.id, ..cue }
        };
        let length = mark.end.0.abs_diff(mark.start.0);
        let (begins, ends) =
            (edge(Phase::Begin, mark.start, first), edge(Phase::End, mark.end, last));
        self.add(begins, Tie::Span(length), [begin, &[]], mark.incomplete);
        self.add(ends, Tie::Span(length), [end, &[]], false);
    }
}

fn cue_of(thread: Thread, mark: &Mark) -> Cue {
    let number = mark.end.0.abs_diff(mark.start.0);
    Cue { label: mark.frame.0, thread, time: mark.start, number, ..Cue::START }
}

/// Takes the segments' candidates in order, and turns away those that later ones outrank.
pub(super) struct Shortlist<'s, 'a> {
    quotas: &'s Quotas,
    /// The thread of each series.
    counting: &'s [Thread],
    draft: Draft<'s, 'a>,
    pools: PerKind<Pool>,
    seen: PerKind<u64>,
    peaks: Option<Peaks>,
    ranked: Vec<(Rank, Reading)>,
}

impl<'s, 'a> Shortlist<'s, 'a> {
    pub(super) fn new(quotas: &'s Quotas, counting: &'s [Thread], draft: Draft<'s, 'a>) -> Self {
        let pools = PerKind::new(|kind| Pool::new(quotas.floors[kind], quotas.bytes[kind]));
        let (seen, peaks, ranked) = Default::default();
        Self { quotas, counting, draft, pools, seen, peaks, ranked }
    }

    fn offer(&mut self, kind: Kind, rank: Rank, other_bytes: usize) -> bool {
        self.pools[kind].offer(rank, self.quotas.appetite.least_bytes(kind), other_bytes)
    }

    pub(super) fn take(&mut self, picked: &Picked) -> Result<()> {
        self.seen.add(&picked.seen);
        let mut is_wanted = false;
        for entry @ Entry { cue, args, .. } in &picked.entries {
            if !cue.form.is_end() {
                let bytes = args[2] - args[0];
                is_wanted = self.offer(cue.form.kind(), cue.rank, bytes);
                is_wanted |= cue.pull > Rank::LOWEST && self.offer(Kind::Flows, cue.pull, bytes);
            }
            if is_wanted {
                self.draft.add(entry, &picked.payloads)?;
            }
        }
        for &(series, time, value) in &picked.readings {
            if let Some(peaks) = self.peaks.as_mut().filter(|peaks| peaks.series == series) {
                peaks.add(time, value, &mut self.ranked);
                self.take_ranked(series)?;
            } else {
                self.finish_series()?;
                self.peaks = Some(Peaks::new(series, time, value));
            }
        }
        Ok(())
    }

    fn finish_series(&mut self) -> Result<()> {
        let Some(peaks @ Peaks { series, .. }) = self.peaks.take() else { return Ok(()) };
        peaks.finish(&mut self.ranked);
        self.take_ranked(series)
    }

    fn take_ranked(&mut self, series: usize) -> Result<()> {
        while let Some((rank, Reading { time, value, index })) = self.ranked.pop() {
            if self.offer(Kind::Counters, rank, 0) {
                let (label, thread) = (series as u32, self.counting[series]);
                let number = value.to_bits().swap_bytes();
                let cue =
                    Cue { form: Form::Counter, label, rank, thread, time, number, ..Cue::START };
                self.draft.add(&Entry { cue, tie: Tie::Index(index), args: [0; 3] }, &[])?;
            }
        }
        Ok(())
    }

    /// Returns the pools, and how many of each kind there were.
    pub(super) fn finish(mut self) -> Result<(PerKind<Pool>, PerKind<u64>)> {
        self.finish_series()?;
        self.draft.finish()?;
        self.pools.0.iter_mut().for_each(Pool::review);
        Ok((self.pools, self.seen))
    }
}
