//! Reads JSON tokens from a slice, with no copy.

use tracemill_model::{Loss, Losses, Offset};

/// Why a value could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The bytes ran out.
    Short,
    /// It is not what belongs there.
    Bad,
}

pub(crate) type Parsed<T> = Result<T, Fault>;

/// A position in some JSON. Commas before a closing bracket are allowed.
#[derive(Clone)]
pub(crate) struct Parser<'a> {
    pub(super) bytes: &'a [u8],
    /// The same bytes, if they are known to be UTF-8.
    pub(super) valid: Option<&'a str>,
    /// The position of the next byte.
    pub(crate) at: usize,
    pub(super) repaired: bool,
    pub(super) invalid_utf8: bool,
}

/// The bytes of numbers and of `true`, and of what programs print for numbers that JSON lacks.
static IS_BARE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.' | b'#' | b'(' | b')');
        byte += 1;
    }
    table
};

impl<'a> Parser<'a> {
    /// For reading a little of `bytes`.
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, valid: None, at: 0, repaired: false, invalid_utf8: false }
    }

    /// For reading all of `bytes`, whose encoding is then checked once rather than text by text.
    pub(crate) fn whole(bytes: &'a [u8]) -> Self {
        Self { valid: simdutf8::basic::from_utf8(bytes).ok(), ..Self::new(bytes) }
    }

    /// Another position in the same bytes.
    pub(crate) fn moved_to(&self, at: usize) -> Self {
        Self { at, ..self.clone() }
    }

    /// Whether anything was repaired since the last report.
    #[inline(always)]
    pub(crate) fn has_repairs(&self) -> bool {
        self.repaired | self.invalid_utf8
    }

    /// Counts what was repaired since the last call.
    #[inline(always)]
    pub(crate) fn report(&mut self, at: Offset, losses: &mut Losses) {
        if self.has_repairs() {
            losses.add_many(Loss::JsonRepaired, self.repaired.into(), at);
            losses.add_many(Loss::InvalidUtf8, self.invalid_utf8.into(), at);
            (self.repaired, self.invalid_utf8) = (false, false);
        }
    }

    /// What has not been read.
    #[inline(always)]
    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// Passes over white space, and returns the byte after it.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Parsed<u8> {
        loop {
            let &byte = self.bytes.get(self.at).ok_or(Fault::Short)?;
            if byte > b' ' || !byte.is_ascii_whitespace() {
                return Ok(byte);
            }
            self.at += 1;
        }
    }

    /// Takes `byte` if it comes next.
    #[inline(always)]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Ok(byte);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.peek()? != byte {
            return Err(Fault::Bad);
        }
        self.at += 1;
        Ok(())
    }

    /// A number, or a word such as `null` or `inf`.
    #[inline(always)]
    pub(crate) fn bare(&mut self) -> Parsed<&'a [u8]> {
        self.peek()?;
        let rest = self.rest();
        let len = rest.iter().position(|&byte| !IS_BARE[usize::from(byte)]).unwrap_or(rest.len());
        self.at += len;
        if len == 0 { Err(Fault::Bad) } else { Ok(&rest[..len]) }
    }

    /// A bare token, or the inside of a string: producers quote numbers as they please.
    #[inline(always)]
    pub(crate) fn scalar(&mut self) -> Parsed<&'a [u8]> {
        if self.peek()? == b'"' { self.raw_string().map(|(raw, _)| raw) } else { self.bare() }
    }

    /// A member's key as it is written, and its colon.
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Parsed<&'a [u8]> {
        let (key, _) = self.raw_string()?;
        self.expect(b':')?;
        Ok(key)
    }

    /// Calls `each` at each item or member between these brackets. It must read all of that.
    #[inline(always)]
    pub(crate) fn list(
        &mut self,
        [open, close]: [u8; 2],
        mut each: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.expect(open)?;
        while self.peek()? != close {
            each(self)?;
            if !self.eat(b',') {
                break;
            }
        }
        self.expect(close)
    }

    /// Calls `each` at each item of an array. Null is taken for an empty one.
    #[inline(always)]
    pub(crate) fn items(&mut self, each: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.peek()? == b'n' { self.bare().map(drop) } else { self.list(*b"[]", each) }
    }

    /// Calls `each` with each key of an object, at its value. Null is taken for an empty one.
    #[inline(always)]
    pub(crate) fn members(
        &mut self,
        mut each: impl FnMut(&mut Self, &'a [u8]) -> Parsed<()>,
    ) -> Parsed<()> {
        if self.peek()? == b'n' {
            return self.bare().map(drop);
        }
        self.list(
            *b"{}",
            #[inline(always)]
            |parser| {
                let key = parser.key()?;
                each(parser, key)
            },
        )
    }

    /// Calls `each` at each item or member of a [run](super::document::next_run).
    #[inline(always)]
    pub(crate) fn run(&mut self, mut each: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while self.peek().is_ok() {
            each(self)?;
            if !self.eat(b',') && self.peek().is_ok() {
                return Err(Fault::Bad);
            }
        }
        Ok(())
    }
}
