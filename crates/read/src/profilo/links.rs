//! Gives entries their strings.
//!
//! A string follows its parent, or precedes it where the buffer was read backwards, and other
//! threads' lines come between them. No line says reliably which way a stretch runs: a crash dump
//! opens with `TRACE_BACKWARDS` and runs forwards. So lines wait in a window and link either way.

use std::collections::VecDeque;
use std::ops::Range;

use hashbrown::HashMap;
use tracemill_engine::Result;
use tracemill_model::{Loss, Losses, Offset};

use super::details::{self, Detail, Details};
use super::entry::{Entry, EntryId, Role};
use super::syntax;

/// An entry waits for this many bytes of lines. A string waits for twice as many.
const REACH: u64 = 256 << 10;
/// More than the lines within reach, and a power of two.
const RECENT_IDS: usize = 1 << 15;

/// A queue whose items keep their numbers as those before them leave.
struct Queue<T> {
    items: VecDeque<T>,
    first: u32,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), first: 0 }
    }
}

impl<T> Queue<T> {
    #[inline(always)]
    fn push(&mut self, item: T) -> u32 {
        self.items.push_back(item);
        self.first.wrapping_add(self.items.len() as u32 - 1)
    }

    #[inline(always)]
    fn get(&mut self, number: u32) -> Option<&mut T> {
        self.items.get_mut(number.wrapping_sub(self.first) as usize)
    }

    fn drop_first(&mut self, count: usize) {
        self.items.drain(..count);
        self.first = self.first.wrapping_add(count as u32);
    }
}

#[derive(Clone, Copy, PartialEq)]
struct StringNumber(u32);

/// A line in one of the two queues.
#[derive(Clone, Copy)]
enum Place {
    Entry(u32),
    String(StringNumber),
}

struct WaitingEntry {
    entry: Entry,
    type_name: Range<usize>,
    last_child: Option<StringNumber>,
}

#[derive(Clone)]
struct WaitingString {
    at: Offset,
    role: Role,
    parent: EntryId,
    text: Range<usize>,
    last_child: Option<StringNumber>,
    /// The string before it that has the same parent.
    sibling: Option<StringNumber>,
    used: bool,
}

/// The text of the waiting lines. Ranges stay valid as its front is dropped.
#[derive(Default)]
struct Texts {
    bytes: Vec<u8>,
    dropped: usize,
}

impl Texts {
    fn end(&self) -> usize {
        self.dropped + self.bytes.len()
    }

    #[inline(always)]
    fn push(&mut self, text: &[u8]) -> Range<usize> {
        // Most entries keep no text, and even an empty copy is a call.
        if !text.is_empty() {
            self.bytes.extend_from_slice(text);
        }
        self.end() - text.len()..self.end()
    }

    #[inline(always)]
    fn push_utf8(&mut self, text: &[u8], at: Offset, losses: &mut Losses) -> Range<usize> {
        if text.is_ascii() {
            self.push(text)
        } else {
            self.push(syntax::lossy(text, at, losses).as_bytes())
        }
    }

    #[inline(always)]
    fn get(&self, range: Range<usize>) -> &[u8] {
        &self.bytes[range.start - self.dropped..range.end - self.dropped]
    }

    fn drop_before(&mut self, needed: usize) {
        if needed - self.dropped > self.bytes.len() / 2 {
            self.bytes.drain(..needed - self.dropped);
            self.dropped = needed;
        }
    }
}

/// An entry with all that belongs to it.
#[derive(Clone, Copy)]
pub(super) struct Linked<'a> {
    pub(super) entry: &'a Entry,
    /// Empty unless it is an instant.
    pub(super) type_name: &'a [u8],
    pub(super) strings: Details<'a>,
}

pub(super) struct Window {
    entries: Queue<WaitingEntry>,
    strings: Queue<WaitingString>,
    texts: Texts,
    /// The latest line with each id, by the id's low bits.
    recent: Vec<Option<(EntryId, Place)>>,
    /// The last of the strings that wait for each parent.
    orphans: HashMap<EntryId, StringNumber>,
    /// Strings to visit, each with the text of its key.
    unvisited: Vec<(StringNumber, Option<Range<usize>>)>,
    gathered: Vec<u8>,
}

impl Default for Window {
    fn default() -> Self {
        let (entries, strings, texts, orphans, unvisited, gathered) = Default::default();
        let recent = vec![None; RECENT_IDS];
        Self { entries, strings, texts, recent, orphans, unvisited, gathered }
    }
}

impl Window {
    #[inline(always)]
    pub(super) fn add_entry(&mut self, entry: Entry, type_name: &[u8]) {
        let type_name = self.texts.push(type_name);
        let number = self.entries.push(WaitingEntry { entry, type_name, last_child: None });
        self.introduce(entry.id, Place::Entry(number));
    }

    #[inline(always)]
    pub(super) fn add_string(
        &mut self,
        at: Offset,
        id: EntryId,
        role: Role,
        parent: EntryId,
        text: &[u8],
        losses: &mut Losses,
    ) {
        let text = self.texts.push_utf8(text, at, losses);
        let string =
            WaitingString { at, role, parent, text, last_child: None, sibling: None, used: false };
        let number = StringNumber(self.strings.push(string));
        let known = self.recent[parent.0 as usize % RECENT_IDS].filter(|&(id, _)| id == parent);
        let sibling = match known.and_then(|(_, place)| self.last_child(place)) {
            Some(last_child) => last_child.replace(number),
            None => self.orphans.insert(parent, number),
        };
        self.set_sibling(number, sibling);
        self.introduce(id, Place::String(number));
    }

    /// Adds a line to the string that came last, unless that would make it longer than any is.
    pub(super) fn extend_string(&mut self, at: Offset, line: &[u8], losses: &mut Losses) -> bool {
        let fits =
            |last: &&mut WaitingString| last.text.len() + line.len() < syntax::LONGEST_WRITTEN_TEXT;
        let Some(last) = self.strings.items.back_mut().filter(fits) else { return false };
        self.texts.push(b"\n");
        last.text.end = self.texts.push_utf8(line, at, losses).end;
        true
    }

    /// Makes a line the one that `id` refers to, and gives it the strings that came before it.
    #[inline(always)]
    fn introduce(&mut self, id: EntryId, place: Place) {
        self.recent[id.0 as usize % RECENT_IDS] = Some((id, place));
        if !self.orphans.is_empty() {
            self.adopt(id, place);
        }
    }

    /// This turns their list round, which puts a backward stretch in logging order.
    fn adopt(&mut self, id: EntryId, parent: Place) {
        let mut next = self.orphans.remove(&id);
        while let Some(orphan) = next.filter(|orphan| self.strings.get(orphan.0).is_some()) {
            let sibling = self.last_child(parent).and_then(|last| last.replace(orphan));
            next = self.set_sibling(orphan, sibling);
        }
    }

    #[inline(always)]
    fn last_child(&mut self, parent: Place) -> Option<&mut Option<StringNumber>> {
        match parent {
            Place::Entry(number) => Some(&mut self.entries.get(number)?.last_child),
            Place::String(number) => Some(&mut self.strings.get(number.0)?.last_child),
        }
    }

    /// Returns the sibling that it had.
    #[inline(always)]
    fn set_sibling(&mut self, of: StringNumber, to: Option<StringNumber>) -> Option<StringNumber> {
        std::mem::replace(&mut self.strings.get(of.0)?.sibling, to)
    }

    /// Lends the entries that are out of the reach of a line at `now`, and forgets them.
    pub(super) fn release(
        &mut self,
        now: Offset,
        losses: &mut Losses,
        mut take: impl FnMut(Linked<'_>, &mut Losses) -> Result<()>,
    ) -> Result<()> {
        let due = self.entries.items.partition_point(|it| now.0 - it.entry.at.0 > REACH);
        for index in 0..due {
            self.gathered.clear();
            if let Some(last_child) = self.entries.items[index].last_child {
                self.gather(last_child);
            }
            let WaitingEntry { entry, type_name, .. } = &self.entries.items[index];
            let (type_name, strings) = (self.texts.get(type_name.clone()), Details(&self.gathered));
            take(Linked { entry, type_name, strings }, losses)?;
        }
        self.entries.drop_first(due);

        let due = self.strings.items.partition_point(|it| now.0 - it.at.0 > 2 * REACH);
        for (index, string) in self.strings.items.range(..due).enumerate().filter(|it| !it.1.used) {
            losses.add(Loss::UnlinkedEntry, string.at);
            let number = StringNumber(self.strings.first.wrapping_add(index as u32));
            if self.orphans.get(&string.parent) == Some(&number) {
                self.orphans.remove(&string.parent);
            }
        }
        self.strings.drop_first(due);

        let entry = self.entries.items.front().map(|entry| entry.type_name.start);
        let string = self.strings.items.front().map(|string| string.text.start);
        self.texts.drop_before(entry.into_iter().chain(string).min().unwrap_or(self.texts.end()));
        Ok(())
    }

    /// Writes out an entry's descendants, in logging order.
    fn gather(&mut self, last_child: StringNumber) {
        self.plan_visits(Some(last_child), None);
        while let Some((number, key)) = self.unvisited.pop() {
            let Some(string) = self.strings.get(number.0) else { continue };
            string.used = true;
            let WaitingString { role, text: range, last_child, .. } = string.clone();
            let text = self.texts.get(range.clone());
            let detail = match (role, key.map(|key| self.texts.get(key))) {
                (Role::Key, _) if last_child.is_some() => None,
                (Role::Key, _) => Some(Detail::Pair(text, b"")),
                (Role::Name, None) => Some(Detail::Name(text)),
                (Role::Value, None) => Some(Detail::Pair(details::NO_KEY, text)),
                (_, Some(b"__name")) => Some(Detail::PreferredName(text)),
                (_, Some(key)) => Some(Detail::Pair(key, text)),
            };
            if let Some(detail) = detail {
                detail.put(&mut self.gathered);
            }
            self.plan_visits(last_child, (role == Role::Key).then_some(range));
        }
    }

    #[inline(always)]
    fn plan_visits(&mut self, mut next: Option<StringNumber>, key: Option<Range<usize>>) {
        while let Some(number) = next {
            next = self.strings.get(number.0).and_then(|string| string.sibling);
            // Only the first child gets the key: a long one for each could multiply the input.
            self.unvisited.push((number, key.clone().filter(|_| next.is_none())));
        }
    }
}
