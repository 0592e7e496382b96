//! Turns what the engine has paired and weighed into entries, and judges them whole.

use std::ops::Range;

use hashbrown::HashMap;
use tracemill_model::{EventKind, Nanos, Phase, Scope, Thread, Unit};

use super::binding::Binder;
use super::edges::Place;
use super::entry::{Entry, EntryWriter, Flags, Position, Tag, ThreadNumber, take_word};
use crate::pipeline::Piece;
use crate::selection::Owners;
use crate::sort::Sorter;
use crate::stacks::{FrameId, Gathered, Mark, MarkKind, Segment, Track, Weighted};
use crate::{Buffer, Context, Result, Selection};

/// Starts the description of a slice's event. Its arguments follow.
pub(super) fn describe_edge(description: &mut Buffer, position: Position) {
    description.truncate(0);
    description.put(position.0.to_le_bytes());
}

/// The same for any event that is gathered.
#[inline(always)]
pub(super) fn describe(
    description: &mut Buffer,
    position: Position,
    kind: EventKind,
    thread: ThreadNumber,
) {
    describe_edge(description, position);
    match kind {
        EventKind::Flow(phase, _) => description.put([phase as u8]),
        EventKind::Async(_, id) => {
            description.put([id, thread.0.into()].map(u64::to_le_bytes).as_flattened())
        }
        _ => {}
    }
}

pub(super) fn flow_tag(phase: Phase) -> Tag {
    FLOW_TAGS[phase as usize]
}

const FLOW_TAGS: [Tag; 4] = [Tag::FlowBegin, Tag::FlowStep, Tag::FlowEnd, Tag::FlowEndAtNext];

#[derive(Clone, Copy)]
pub(super) struct Judging<'a> {
    pub(super) window: &'a Range<Nanos>,
    pub(super) selection: &'a Selection,
    pub(super) owners: Option<&'a Owners<'a>>,
    pub(super) threads: &'a [Thread],
    pub(super) samples_last: bool,
}

/// A segment's entries, each with where its payload ends and whether it is kept for its own sake.
#[derive(Default)]
struct Entries {
    list: Vec<(Entry, usize, bool)>,
    payloads: Buffer,
}

impl Piece for Entries {
    fn size(&self) -> usize {
        self.payloads.end()
    }

    fn clear(&mut self) {
        self.list.clear();
        self.payloads.clear();
    }
}

/// What [`sort`] has met.
pub(super) struct Seen {
    /// By thread number, the edges outside the window of the pairs that reach into it.
    pub(super) outer: Vec<Vec<Place>>,
    pub(super) has_samples: bool,
}

/// Gives `sorter` an entry for each mark and sample that is kept.
pub(super) fn sort(
    context: &Context,
    gathered: &Gathered<'_>,
    judging: Judging<'_>,
    sorter: &Sorter<'_>,
) -> Result<Seen> {
    let judge = Judge::new(gathered, judging);
    let memory = (context.resources.memory / 16).min(32 << 20);
    let new_state = || {
        sorter.clear();
        (
            EntryWriter::new(sorter.writer(memory)),
            Binder::default(),
            0,
            Seen { outer: vec![Vec::new(); judging.threads.len()], has_samples: false },
        )
    };
    let render = |segment: &Segment, entries: &mut Entries| judge.render(segment, entries);
    let (mut writer, mut binder, _, seen) = gathered.pair::<true, _, _>(
        context,
        render,
        new_state,
        |(writer, binder, made_up, seen), entries| {
            let mut start = 0;
            for &(mut entry, end, is_kept) in &entries.list {
                let payload = &entries.payloads[std::mem::replace(&mut start, end)..end];
                if entry.position == Position::FIRST {
                    (entry.position, *made_up) = (Position::made_up(*made_up), *made_up + 1);
                }
                seen.has_samples |= matches!(entry.tag, Tag::Sample | Tag::LastingSample);
                if entry.tag == Tag::Pair {
                    let edges = &mut seen.outer[entry.thread.0 as usize];
                    edges.extend(
                        (entry.time < judging.window.start)
                            .then_some((entry.time, Position(entry.word))),
                    );
                    edges.extend(
                        (entry.end > judging.window.end).then_some((entry.end, entry.position)),
                    );
                }
                if is_kept {
                    store(writer, entry, payload)?;
                }
                if judging.selection.judges_slices() {
                    binder.take(entry, (!is_kept).then_some(payload), &mut |entry, payload| {
                        store(writer, entry, payload)
                    })?;
                }
            }
            Ok(())
        },
    )?;
    binder.finish(&mut |entry, payload| store(&mut writer, entry, payload))?;
    writer.rows.flush()?;
    Ok(seen)
}

/// A pair with no length becomes its two events, which keep their places among others of their time.
fn store(writer: &mut EntryWriter<'_, '_>, entry: Entry, payload: &[u8]) -> Result<()> {
    if entry.tag != Tag::Pair || entry.lasts() {
        return writer.push(entry, |row| row.put(payload));
    }
    let (begin, end) = payload.split_at(entry.link as usize);
    let bare = Entry { word: 0, link: 0, ..entry };
    writer.push(Entry { tag: Tag::Begin, position: Position(entry.word), ..bare }, |row| {
        row.put(begin)
    })?;
    writer.push(Entry { tag: Tag::End, flags: Flags::NONE, ..bare }, |row| row.put(end))
}

struct Judge<'a> {
    judging: Judging<'a>,
    numbers: HashMap<Thread, ThreadNumber>,
    /// By frame: a raw number of it, and whether its name or category is wanted.
    frames: Vec<(u32, bool)>,
    /// By stack, whether it has a wanted frame. Empty if all are wanted.
    stacks: Vec<bool>,
    sample_tag: Tag,
}

impl<'a> Judge<'a> {
    fn new(gathered: &Gathered<'_>, judging: Judging<'a>) -> Self {
        let (symbols, selection, table) =
            (&gathered.symbols, judging.selection, gathered.sampled());
        let mut frames = Vec::from_iter(symbols.frames.iter().map(|frame| {
            let (category, name) = (
                &symbols.categories[frame.category as usize].name,
                &symbols.function(frame.function).name,
            );
            (0, !selection.has_labels() || selection.keeps_label(category, name))
        }));
        for (number, frame) in (0..).zip(&gathered.frames) {
            frames.get_mut(frame.0 as usize).into_iter().for_each(|frame| frame.0 = number);
        }
        let mut stacks = Vec::new();
        if selection.has_labels() {
            stacks.push(false);
            for id in table.ids() {
                stacks
                    .push(stacks[table.parent(id).index()] || frames[table.frame(id).0 as usize].1);
            }
        }
        let lasts = judging.samples_last && gathered.sampling.unit == Unit::Nanos;
        Self {
            judging,
            numbers: judging.threads.iter().copied().zip((0..).map(ThreadNumber)).collect(),
            frames,
            stacks,
            sample_tag: if lasts { Tag::LastingSample } else { Tag::Sample },
        }
    }

    fn render(&self, segment: &Segment, entries: &mut Entries) {
        for part in &segment.parts {
            let thread = match part.track {
                Track::Thread(thread) => self.numbers.get(&thread).copied(),
                _ => None,
            };
            let Range { start, end } = *self.judging.window;
            for mark in segment.marks[part.marks.clone()]
                .iter()
                .filter(|mark| mark.end >= start && mark.start <= end)
            {
                match thread {
                    Some(thread) => self.on_thread(mark, segment.args(mark), thread, entries),
                    None => self.span(mark, segment.args(mark), entries),
                }
            }
            let is_wanted = |sample: &&Weighted| {
                let reach =
                    sample.time.0.saturating_add_unsigned(if self.sample_tag == Tag::Sample {
                        0
                    } else {
                        sample.weight
                    });
                reach >= start.0
                    && sample.time <= end
                    && self.stacks.get(sample.stack.index()) != Some(&false)
            };
            for &Weighted { time, stack, weight } in
                segment.samples[part.samples.clone()].iter().filter(is_wanted)
            {
                let sample = Entry::point(
                    self.sample_tag,
                    time,
                    Position::FIRST,
                    thread.unwrap_or_default(),
                );
                entries.list.push((
                    Entry { number: stack.0, word: weight, ..sample },
                    entries.payloads.end(),
                    true,
                ));
            }
        }
    }

    /// The label of a mark, and whether that and its length are wanted.
    fn verdict(&self, &Mark { frame: FrameId(frame), start, end, .. }: &Mark) -> (u32, bool) {
        let (number, is_wanted) = self.frames[frame as usize];
        (number, is_wanted && end.since(start) >= self.judging.selection.min_duration.max(Nanos(0)))
    }

    fn on_thread(
        &self,
        mark: &Mark,
        (mut begin, mut end): (&[u8], &[u8]),
        thread: ThreadNumber,
        entries: &mut Entries,
    ) {
        let [first, last] = [&mut begin, &mut end]
            .map(|edge| (!edge.is_empty()).then(|| Position(take_word(edge))));
        let (number, mut is_kept) = self.verdict(mark);
        let mut entry = Entry {
            number,
            end: mark.end,
            ..Entry::point(Tag::Complete, mark.start, first.unwrap_or_default(), thread)
        };
        match mark.kind {
            MarkKind::Flow(id) | MarkKind::FlowEnd(id) => {
                let phase = begin.split_off_first().expect("a flow's description has its phase");
                (entry.tag, entry.word, is_kept) = (FLOW_TAGS[usize::from(*phase)], id, true);
            }
            // Its name is not wanted, or it has a begin's arguments that did not fit beside the others.
            MarkKind::Instant => {
                (entry.tag, entry.word) = (Tag::Instant, Scope::Thread as u64);
                is_kept &= !begin.is_empty();
            }
            _ if last.is_none() && !mark.incomplete => {
                entry.word = if entry.lasts() { 0 } else { mark.end.0 as u64 }
            }
            _ => {
                entry.flags = lacking(mark, first.is_none() && last.is_some());
                entry.position = last.or(first.map(Position::of_missing_end)).unwrap_or_default();
                let first = first.unwrap_or(Position::of_missing_begin(entry.position));
                (entry.tag, entry.word, entry.link) = (Tag::Pair, first.0, begin.len() as u64);
            }
        }
        entries.add(entry, [begin, end], is_kept);
    }

    fn span(&self, mark: &Mark, (mut begin, mut end): (&[u8], &[u8]), entries: &mut Entries) {
        let [first, last] = [&mut begin, &mut end].map(|edge| {
            (!edge.is_empty()).then(|| {
                (Position(take_word(edge)), take_word(edge), ThreadNumber(take_word(edge) as u32))
            })
        });
        let (number, is_kept) = self.verdict(mark);
        let Some((begun_at, id, thread)) = first.or(last) else { return };
        let Thread { pid, tid } = self.judging.threads[thread.0 as usize];
        if !is_kept
            || self.judging.owners.is_some_and(|owners| !owners.keeps_thread(Some(pid), tid))
        {
            return;
        }
        let (ended_at, _, end_thread) =
            last.unwrap_or((Position::of_missing_end(begun_at), id, thread));
        let begun_at =
            if first.is_some() { begun_at } else { Position::of_missing_begin(ended_at) };
        let flags = lacking(mark, first.is_none());
        let entry = Entry {
            flags,
            number,
            word: id,
            ..Entry::point(Tag::SpanBegin, mark.start, begun_at, thread)
        };
        if mark.kind == MarkKind::Instant {
            entries.add(Entry { tag: Tag::SpanStep, ..entry }, [begin, &[]], true);
        } else if mark.end > mark.start {
            let link = u64::from(end_thread.0) << 32 | begin.len() as u64;
            entries.add(
                Entry { tag: Tag::Span, end: mark.end, position: ended_at, link, ..entry },
                [begin, end],
                true,
            );
        } else {
            entries.add(entry, [begin, &[]], true);
            let closing = Entry {
                tag: Tag::SpanEnd,
                flags: Flags::NONE,
                position: ended_at,
                thread: end_thread,
                ..entry
            };
            entries.add(closing, [end, &[]], true);
        }
    }
}

fn lacking(mark: &Mark, is_begin: bool) -> Flags {
    Flags::NONE.with(if is_begin { Flags::LACKS_BEGIN } else { Flags::LACKS_END }, mark.incomplete)
}

impl Entries {
    fn add(&mut self, entry: Entry, args: [&[u8]; 2], is_kept: bool) {
        args.iter().for_each(|args| self.payloads.put(args));
        self.list.push((entry, self.payloads.end(), is_kept));
    }
}
