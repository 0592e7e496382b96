//! What a store holds, and its form as a row of the sorter.

use tracemill_model::{Nanos, Offset};

use crate::pack::{time_word, word_time};
use crate::sort::{Key, Lane, Row, RunWriter};
use crate::{Buffer, Result};

/// A thread's number in one store. It differs from run to run, so nothing may be ordered by it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ThreadNumber(pub u32);

/// Orders what happens at one time, as the nesting does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(pub u64);

impl Position {
    /// Each sort of position has a range of this size.
    const RANGE: u64 = 1 << 60;
    pub(super) const FIRST: Self = Self(0);
    pub(super) const LAST: Self = Self(u64::MAX);

    /// Of the begin that an end lacks. The later the end, the earlier its begin.
    pub(super) fn of_missing_begin(end: Self) -> Self {
        Self(Self::RANGE - 1 - end.offset().0)
    }

    pub(super) fn of_early_end(at: Offset) -> Self {
        Self(Self::RANGE + at.0)
    }

    #[inline(always)]
    pub(super) fn of(at: Offset) -> Self {
        Self(2 * Self::RANGE + at.0)
    }

    /// Of the `count`th entry whose place in the file is no longer known.
    pub(super) fn made_up(count: u64) -> Self {
        Self(3 * Self::RANGE + count)
    }

    pub(super) fn of_missing_end(begin: Self) -> Self {
        Self(5 * Self::RANGE - 1 - begin.offset().0)
    }

    /// The place in the file of the record that it stands for.
    #[inline(always)]
    pub(super) fn offset(self) -> Offset {
        let within = self.0 % Self::RANGE;
        let is_of_missing_edge = matches!(self.0 / Self::RANGE, 0 | 4);
        Offset(if is_of_missing_edge { Self::RANGE - 1 - within } else { within })
    }
}

macro_rules! tags {
    ($($(#[$doc:meta])* $tag:ident,)*) => {
        /// What an entry is, which tells the meaning of its `number`, `word` and `link`.
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub(super) enum Tag {
            $($(#[$doc])* $tag,)*
        }

        impl Tag {
            const ALL: &[Self] = &[$(Self::$tag),*];
        }
    };
}

tags! {
    /// Events have a label for their number, and arguments for their payload. If this one does not
    /// last, its word is its end.
    #[default]
    Complete,
    /// A begin and its end. The word is the begin's position, and the link the length of its arguments.
    Pair,
    /// The same for an async span. The word is its id, and the link's high half its end's thread.
    Span,
    Begin,
    End,
    /// The word is its scope.
    Instant,
    /// From here on the word is an id. A counter's link numbers the set of series that it sets.
    Counter,
    SpanBegin,
    SpanStep,
    SpanEnd,
    FlowBegin,
    FlowStep,
    FlowEnd,
    FlowEndAtNext,
    /// The number is its stack, and the word its weight.
    Sample,
    /// One whose weight is the time that it lasts.
    LastingSample,
    /// The number is its processor.
    Switch,
    SwitchToIdle,
    /// A switch that stands for the thread that it left running, at a part's start and at its end.
    Running,
    Stopping,
    Wakeup,
    /// The rest are described in [`payloads`](super::payloads).
    Addresses,
    Log,
    /// Its number is 1 if it is part of an embedded trace.
    Blob,
    Branches,
    Module,
    Mapping,
    Object,
    Overflow,
}

/// What has been done to a slice or span.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Flags(u8);

impl Flags {
    pub(super) const NONE: Self = Self(0);
    pub(super) const LACKS_BEGIN: Self = Self(1);
    pub(super) const LACKS_END: Self = Self(2);
    pub(super) const INCOMPLETE: Self = Self(3);
    pub(super) const CLIPPED: Self = Self(4);

    #[inline(always)]
    pub(super) fn with(self, more: Self, applies: bool) -> Self {
        Self(self.0 | (more.0 * u8::from(applies)))
    }

    #[inline(always)]
    pub(super) fn has_any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }
}

/// A record, or a pair of them, without its payload.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) tag: Tag,
    pub(super) flags: Flags,
    pub(super) time: Nanos,
    /// Later than `time` if the entry lasts.
    pub(super) end: Nanos,
    /// That of its end, if it lasts.
    pub(super) position: Position,
    pub(super) thread: ThreadNumber,
    pub(super) number: u32,
    pub(super) word: u64,
    pub(super) link: u64,
}

/// An entry that outlives its row.
#[derive(Clone, Default)]
pub(super) struct Kept {
    pub(super) entry: Entry,
    pub(super) payload: Vec<u8>,
}

impl Kept {
    #[inline(always)]
    pub(super) fn new(entry: Entry, payload: &[u8]) -> Self {
        Self { entry, payload: payload.into() }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, entry: Entry, payload: &[u8]) {
        self.entry = entry;
        payload.clone_into(&mut self.payload);
    }

    /// The arguments of its begin, and of its end.
    #[inline(always)]
    pub(super) fn args(&self) -> (&[u8], &[u8]) {
        match self.entry.tag {
            Tag::Complete => (&self.payload, &[]),
            _ => self.payload.split_at(self.entry.link as u32 as usize),
        }
    }
}

const HAS_WORD: u64 = 1;
const HAS_LINK: u64 = 2;

impl Entry {
    /// One that does not last.
    #[inline(always)]
    pub(super) fn point(tag: Tag, time: Nanos, position: Position, thread: ThreadNumber) -> Self {
        Self { tag, time, end: time, position, thread, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn lasts(&self) -> bool {
        self.end > self.time
    }

    /// By time. Those that last come first, parents before children, and then the rest in order.
    #[inline(always)]
    pub(super) fn key(&self) -> Key {
        let position = if self.lasts() { !self.position.0 } else { self.position.0 };
        [time_word(self.time), !self.end.0.abs_diff(self.time.0), position]
    }

    /// Its tag, flags and number in one value.
    #[inline(always)]
    pub(super) fn about(&self) -> u64 {
        self.tag as u64 | u64::from(self.flags.0) << 5 | u64::from(self.number) << 8
    }

    /// Undoes [`Self::about`].
    #[inline(always)]
    pub(super) fn from_about(about: u64) -> Self {
        let (tag, flags) = (Tag::ALL[about as usize & 31], Flags(about as u8 >> 5));
        Self { tag, flags, number: (about >> 8) as u32, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn from_row<'a>(row: Row<'a>) -> (Self, &'a [u8]) {
        let Row { key: [time, shortness, position], values: [about, thread], mut payload } = row;
        let mut optional = |flag| if thread & flag == 0 { 0 } else { take_word(&mut payload) };
        let (word, link, time) = (optional(HAS_WORD), optional(HAS_LINK), word_time(time));
        let entry = Self {
            time,
            end: Nanos(time.0.wrapping_add_unsigned(!shortness)),
            position: Position(if shortness == u64::MAX { position } else { !position }),
            thread: ThreadNumber((thread >> 2) as u32),
            word,
            link,
            ..Self::from_about(about)
        };
        (entry, payload)
    }
}

/// Roughly the bytes that an entry with this payload takes in an output.
#[inline(always)]
pub(super) fn cost(payload: &[u8]) -> u64 {
    24 + payload.len() as u64
}

#[inline(always)]
pub(super) fn take_word(bytes: &mut &[u8]) -> u64 {
    let word;
    (word, *bytes) = bytes.split_first_chunk().expect("the word was written");
    u64::from_le_bytes(*word)
}

/// One thread's way into a store's sorter.
pub(super) struct EntryWriter<'s, 'a> {
    pub(super) rows: RunWriter<'s, 'a>,
    payload: Buffer,
}

impl<'s, 'a> EntryWriter<'s, 'a> {
    pub(super) fn new(rows: RunWriter<'s, 'a>) -> Self {
        Self { rows, payload: Buffer::default() }
    }

    /// Adds an entry with the payload that `fill` appends.
    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry, fill: impl FnOnce(&mut Buffer)) -> Result<()> {
        let mut thread = u64::from(entry.thread.0) << 2;
        self.payload.truncate(0);
        for (flag, value) in [(HAS_WORD, entry.word), (HAS_LINK, entry.link)] {
            if value != 0 {
                thread |= flag;
                self.payload.put(value.to_le_bytes());
            }
        }
        fill(&mut self.payload);
        self.push_row(entry.key(), [entry.about(), thread])
    }

    #[inline(never)]
    fn push_row(&mut self, key: Key, values: [u64; 2]) -> Result<()> {
        self.rows.push(Lane::default(), Row { key, values, payload: &self.payload })
    }
}
