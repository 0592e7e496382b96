//! Reads the fields of one record. It cannot run into the next.

use std::cell::{Cell, RefCell};

use arrayvec::ArrayVec;
use bumpalo::Bump;
use tracemill_model::{Arg, Loss, Losses, Nanos, Offset, Text, Thread, Value};

use super::header::{Header, Word};
use super::tables::Tables;

/// A record's content, or why the record is skipped.
pub(super) type Decoded<T> = Result<T, Loss>;

/// As many arguments as a header can announce.
pub(super) type Args<'a> = ArrayVec<Arg<'a>, 15>;

const INLINE: u64 = 0x8000;

/// Faults that do not cost the record, and the text that was repaired.
#[derive(Default)]
pub(super) struct Repairs {
    /// The record being read.
    pub(super) at: Cell<Offset>,
    pub(super) losses: RefCell<Losses>,
    texts: Bump,
}

impl Repairs {
    #[cold]
    pub(super) fn count(&self, loss: Loss) {
        self.losses.borrow_mut().add(loss, self.at.get());
    }

    #[inline]
    pub(super) fn text<'a>(&'a self, bytes: &'a [u8]) -> &'a str {
        simdutf8::basic::from_utf8(bytes).unwrap_or_else(|_| self.lossy(bytes))
    }

    #[cold]
    fn lossy(&self, bytes: &[u8]) -> &str {
        self.count(Loss::InvalidUtf8);
        self.texts.alloc_str(&String::from_utf8_lossy(bytes))
    }
}

/// The words after a header.
pub(super) struct Body<'a> {
    pub(super) words: &'a [Word],
    pub(super) tables: &'a Tables,
    pub(super) repairs: &'a Repairs,
}

/// Takes `len` bytes and their padding off the front of `words`.
#[inline(always)]
pub(super) fn take_bytes<'a>(words: &mut &'a [Word], len: u64) -> Decoded<&'a [u8]> {
    let padded = words.split_off(..len.div_ceil(8) as usize).ok_or(Loss::MalformedRecord)?;
    Ok(&padded.as_flattened()[..len as usize])
}

#[inline(always)]
pub(super) fn take_word(words: &mut &[Word]) -> Decoded<u64> {
    words.split_off_first().map(|&word| u64::from_le_bytes(word)).ok_or(Loss::MalformedRecord)
}

impl<'a> Body<'a> {
    #[inline(always)]
    pub(super) fn word(&mut self) -> Decoded<u64> {
        take_word(&mut self.words)
    }

    #[inline(always)]
    pub(super) fn bytes(&mut self, len: u64) -> Decoded<&'a [u8]> {
        take_bytes(&mut self.words, len)
    }

    #[inline(always)]
    pub(super) fn time(&mut self) -> Decoded<Nanos> {
        self.tables.rate.to_nanos(self.word()?).ok_or(Loss::TimeOutOfRange)
    }

    #[inline(always)]
    pub(super) fn thread(&mut self, reference: u64) -> Decoded<Thread> {
        match reference {
            0 => Ok(Thread::new(self.word()?, self.word()?)),
            index => self.tables.thread(index as usize).ok_or(Loss::UndefinedThread),
        }
    }

    #[inline(always)]
    pub(super) fn inline_text(&mut self, len: u64) -> Decoded<Text<'a>> {
        Ok(Text::Inline(self.repairs.text(self.bytes(len)?)))
    }

    #[inline(always)]
    pub(super) fn text(&mut self, reference: u64) -> Decoded<Text<'a>> {
        match self.tables.string(reference as usize) {
            Some(entry) => Ok(Text::Table(entry)),
            None if reference >= INLINE => self.inline_text(reference - INLINE),
            None => Err(Loss::UndefinedString),
        }
    }

    #[inline(always)]
    pub(super) fn args(&mut self, count: u64, args: &mut Args<'a>) -> Decoded<()> {
        self.for_each_arg(count, |arg| args.push(arg))
    }

    /// Whether just `count` arguments and one more word are left, and decoding those would find no fault.
    /// It has no branch on their types, and says no to inline text and to the rarer types.
    #[inline(always)]
    pub(super) fn has_plain_args_and_one_word(&self, count: u64) -> bool {
        const STRING: u64 = 6;
        /// The words that each type takes.
        const SIZES: [u8; 16] = [1, 1, 1, 2, 2, 2, 1, 2, 2, 1, 0, 0, 0, 0, 0, 0];
        let (mut at, mut are_plain) = (0, true);
        for _ in 0..count {
            let Some(header) = self.words.get(at).copied().map(Header::new) else { return false };
            let size = usize::from(SIZES[header.kind() as usize]);
            // Slot 0 is always defined.
            let text = header.bits(32, 47) * u64::from(header.kind() == STRING);
            let is_defined = |index: u64| self.tables.string(index as usize).is_some();
            are_plain &= (size > 0)
                & (header.small_size() == size)
                & is_defined(header.bits(16, 31))
                & is_defined(text);
            at += size;
        }
        are_plain && at + 1 == self.words.len()
    }

    #[inline(always)]
    pub(super) fn for_each_arg(
        &mut self,
        count: u64,
        mut take: impl FnMut(Arg<'a>),
    ) -> Decoded<()> {
        for _ in 0..count {
            let header = Header(self.word()?);
            let words =
                header.small_size().checked_sub(1).and_then(|len| self.words.split_off(..len));
            let mut body = Body { words: words.ok_or(Loss::MalformedRecord)?, ..*self };
            if header.kind() > 10 {
                self.repairs.count(Loss::UnknownArgument);
                continue;
            }
            let name = body.text(header.bits(16, 31))?;
            let small = header.bits(32, 63);
            let value = match header.kind() {
                0 => Value::Null,
                1 => Value::Int((small as i32).into()),
                2 => Value::Uint(small),
                3 => Value::Int(body.word()? as i64),
                4 => Value::Uint(body.word()?),
                5 => Value::Float(f64::from_bits(body.word()?)),
                6 => Value::Text(body.text(header.bits(32, 47))?),
                7 => Value::Pointer(body.word()?),
                8 => Value::Koid(body.word()?),
                9 => Value::Bool(small & 1 == 1),
                _ => Value::Bytes(body.bytes(small)?),
            };
            take(Arg { name, value });
        }
        Ok(())
    }
}
