//! Marshal's smallest units, taken from an input of any size.

use tracemill_engine::input::Input;
use tracemill_engine::{Context, Result};
use tracemill_model::Offset;

use crate::json::document::{Halt, Walked};

/// How much is read before the input is told, which lets it give back the memory.
pub(super) const STEP: usize = 64 << 10;

/// The value and length of the packed number that starts `word`, which is little-endian.
#[inline(always)]
pub(super) fn unpack(word: u64) -> (i64, usize) {
    let first = i64::from(word as i8);
    let following = |len: i64| (word >> 8) as i64 & ((1 << (8 * len)) - 1);
    match first {
        5.. => (first - 5, 1),
        0..=4 => (following(first), 1 + first as usize),
        -4..=-1 => (following(-first) - (1 << (8 * -first)), 1 + -first as usize),
        _ => (first + 5, 1),
    }
}

pub(super) struct Cursor<'a> {
    context: &'a Context,
    input: &'a mut Input,
    /// The bytes that are read, but not yet taken from the input.
    read: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(context: &'a Context, input: &'a mut Input) -> Self {
        Self { context, input, read: 0 }
    }

    pub(super) fn position(&self) -> Offset {
        self.input.position().plus(self.read)
    }

    /// The next `len` bytes, or all that are left.
    #[inline]
    pub(super) fn ahead(&mut self, len: usize) -> Result<&[u8]> {
        if self.read >= STEP {
            self.settle()?;
            self.input.report_progress(self.context);
        }
        Ok(&self.input.peek(self.read + len)?[self.read..])
    }

    /// Passes over some of the bytes that [`Self::ahead`] has shown.
    pub(super) fn advance(&mut self, len: usize) {
        self.read += len;
    }

    /// The input, at this position.
    pub(super) fn settle(&mut self) -> Result<&mut Input> {
        self.input.take(std::mem::take(&mut self.read))?;
        Ok(self.input)
    }

    /// The next `len` bytes, which must fit in memory.
    #[inline]
    pub(super) fn bytes(&mut self, len: usize) -> Walked<&[u8]> {
        if self.ahead(len)?.len() < len {
            return Err(Halt::Cut(self.position()));
        }
        self.read += len;
        Ok(&self.input.peek(self.read)?[self.read - len..])
    }

    pub(super) fn skip(&mut self, mut len: usize) -> Walked<()> {
        while len > 0 {
            len -= self.bytes(len.min(STEP))?.len();
        }
        Ok(())
    }

    pub(super) fn byte(&mut self) -> Walked<u8> {
        Ok(self.bytes(1)?[0])
    }

    /// Takes the next byte if it is one of `tags`.
    pub(super) fn eat(&mut self, tags: &[u8]) -> Result<Option<u8>> {
        let tag = self.ahead(1)?.first().copied().filter(|tag| tags.contains(tag));
        self.advance(tag.is_some().into());
        Ok(tag)
    }

    pub(super) fn number(&mut self) -> Walked<i64> {
        let ahead = self.ahead(5)?;
        let (value, len) = unpack(ahead.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
        if len > ahead.len() {
            return Err(Halt::Cut(self.position()));
        }
        self.advance(len);
        Ok(value)
    }

    /// A length, a count or an index.
    pub(super) fn size(&mut self) -> Walked<usize> {
        let at = self.position();
        self.number()?.try_into().map_err(|_| Halt::Bad(at))
    }
}
