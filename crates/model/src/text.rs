//! Text that borrows from the input or from a reader's string table.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash};

/// A 64-bit hash that stands in for a text or a stack in caches.
///
/// Its value differs from run to run, so nothing may be ordered by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// The fingerprint of a text, or of anything else.
    #[inline]
    pub fn of(value: &(impl Hash + ?Sized)) -> Self {
        let seed = foldhash::SharedSeed::global_random();
        Self(foldhash::quality::SeedableRandomState::with_seed(0, seed).hash_one(value))
    }

    /// The fingerprint of an ordered pair.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self(self.0.rotate_left(23).wrapping_add(other.0))
    }
}

/// An entry of a string table. It is examined once, so that each of its many uses is cheap.
#[derive(Clone)]
pub struct TableText {
    padded: [u8; Self::PADDED],
    /// The length of the text in `padded`, or more than that holds if it is not there.
    padded_len: u8,
    fingerprint: Fingerprint,
    text: String,
}

impl TableText {
    /// The size of the copy that [`Text::padded`] lends.
    pub const PADDED: usize = 64;

    /// Makes an entry.
    pub fn new(text: &str) -> Self {
        let mut entry = Self {
            padded: [0; Self::PADDED],
            padded_len: 0,
            fingerprint: Fingerprint::default(),
            text: String::new(),
        };
        entry.set(text);
        entry
    }

    /// Replaces the text, keeping the allocation.
    pub fn set(&mut self, text: &str) {
        self.text.clear();
        self.text.push_str(text);
        self.fingerprint = Fingerprint::of(text);
        let special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
        self.padded_len = u8::MAX;
        // A fold, unlike `any`, is vectorised.
        if text.len() <= Self::PADDED
            && !text.bytes().fold(false, |seen, byte| seen | special(byte))
        {
            self.padded[..text.len()].copy_from_slice(text.as_bytes());
            self.padded_len = text.len() as u8;
        }
    }
}

/// Valid UTF-8, of any content.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    /// Text that may never come again.
    Inline(&'a str),
    /// Text that many records refer to.
    Table(&'a TableText),
}

impl<'a> Text<'a> {
    /// No text.
    pub const EMPTY: Self = Self::Inline("");

    /// The text itself.
    #[inline]
    pub fn as_str(self) -> &'a str {
        match self {
            Self::Inline(text) => text,
            Self::Table(entry) => &entry.text,
        }
    }

    /// Whether it equals `word`. For a table entry that needs no visit to the heap.
    #[inline(always)]
    pub fn is(self, word: &str) -> bool {
        match self.padded() {
            Some((padded, len)) => len == word.len() && padded.starts_with(word.as_bytes()),
            None => self.as_str() == word,
        }
    }

    /// Equal for equal texts.
    #[inline]
    pub fn fingerprint(self) -> Fingerprint {
        match self {
            Self::Inline(text) => Fingerprint::of(text),
            Self::Table(entry) => entry.fingerprint,
        }
    }

    /// The text at the start of a fixed-size array, which copies without a branch, and its length.
    /// Only short table entries with no quote, backslash or control character have one.
    #[inline]
    pub fn padded(self) -> Option<(&'a [u8; TableText::PADDED], usize)> {
        match self {
            Self::Table(entry) if usize::from(entry.padded_len) <= TableText::PADDED => {
                Some((&entry.padded, entry.padded_len.into()))
            }
            _ => None,
        }
    }
}

impl<'a> From<&'a str> for Text<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self::Inline(text)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// `text`, or if it has over `longest` bytes, the characters within those and an ellipsis.
pub fn abridged(text: &str, longest: usize) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(longest)) {
        (all, "") => all.into(),
        (start, _) => format!("{start}…").into(),
    }
}
