//! A dump in Ruby's Marshal format, version 4.8.

mod any_value;
mod cursor;
mod links;

use tracemill_engine::Context;
use tracemill_engine::input::Input;
use tracemill_model::{Losses, Offset};

use super::values::{Document, Scalar, TakeEntry, TakeIntegers, Values};
use crate::json::document::{self, Halt, Walked};
use any_value::Todo;
use cursor::Cursor;
use links::Links;

const VERSION: [u8; 2] = [4, 8];
/// The sign and length that start a large integer.
const TWO_WORDS: u16 = u16::from_le_bytes(*b"+\x07");
const THREE_WORDS: u16 = u16::from_le_bytes(*b"+\x08");

pub(super) fn recognises(head: &[u8]) -> bool {
    head.starts_with(&VERSION)
}

pub(super) struct Marshal<'a> {
    cursor: Cursor<'a>,
    losses: &'a mut Losses,
    symbols: Vec<Scalar>,
    links: Links,
    /// What is left of the value being read, the next last.
    todo: Vec<Todo>,
    integers: Vec<i64>,
}

impl<'a> Marshal<'a> {
    pub(super) fn new(context: &'a Context, input: &'a mut Input, losses: &'a mut Losses) -> Self {
        let (symbols, links, todo, integers) = Default::default();
        Self { cursor: Cursor::new(context, input), losses, symbols, links, todo, integers }
    }

    /// If the next value has one of `tags`, lets `read` read it from its size on.
    fn container(
        &mut self,
        tags: &[u8],
        read: impl FnOnce(&mut Self, usize) -> Walked<()>,
    ) -> Walked<bool> {
        let has_variables = self.cursor.eat(b"I")?.is_some();
        // Subclasses, such as Rails' hashes, are as good as the real thing.
        let mut wrapped = false;
        while self.cursor.eat(b"Ce")?.is_some() {
            self.skip()?;
            wrapped = true;
        }
        let Some(tag) = self.cursor.eat(tags)? else {
            let first = match (has_variables, wrapped) {
                (true, false) => &[Todo::WithVariables][..],
                (true, true) => &[Todo::Pairs, Todo::Values(1)],
                (false, _) => &[Todo::Values(1)],
            };
            return Ok(matches!(self.walk(first)?, Scalar::Nil));
        };
        self.links.pass(1);
        let size = self.cursor.size()?;
        read(self, size)?;
        if tag == b'}' {
            // The hash's default.
            self.skip()?;
        }
        if has_variables {
            self.walk(&[Todo::Pairs])?;
        }
        Ok(true)
    }

    /// Reads up to `most` integers, as long as they have the usual forms and are at hand.
    fn usual_integers(&mut self, most: usize) -> Walked<()> {
        let ahead = self.cursor.ahead(most.saturating_mul(9).min(cursor::STEP))?;
        let (mut at, mut objects) = (0, 0);
        self.integers.clear();
        while self.integers.len() < most
            && let Some([tag, after_tag @ ..]) = ahead[at..].first_chunk::<9>()
        {
            let word = u64::from_le_bytes(*after_tag);
            // Frame ids are addresses, of three 16-bit words. Timestamps have two or three.
            let (value, len) = match (tag, word as u16) {
                (b'l', THREE_WORDS) => ((word >> 16) as i64, 8),
                (b'i', _) => cursor::unpack(word),
                (b'l', TWO_WORDS) => (i64::from((word >> 16) as u32), 6),
                _ => break,
            };
            objects += usize::from(*tag == b'l');
            self.integers.push(value);
            at += 1 + len;
        }
        self.cursor.advance(at);
        self.links.pass(objects);
        Ok(())
    }
}

impl Values for Marshal<'_> {
    fn position(&self) -> Offset {
        self.cursor.position()
    }

    fn losses(&mut self) -> &mut Losses {
        self.losses
    }

    fn scalar(&mut self) -> Walked<Scalar> {
        self.walk(&[Todo::Values(1)])
    }

    fn skip(&mut self) -> Walked<()> {
        self.scalar().map(drop)
    }

    fn entries(&mut self, take: &mut TakeEntry<'_>) -> Walked<bool> {
        self.container(b"{}", |this, size| (0..size).try_for_each(|_| take(this.scalar()?, this)))
    }

    fn integers(&mut self, take: &mut TakeIntegers<'_>) -> Walked<bool> {
        self.container(b"[", |this, mut left| {
            while left > 0 {
                this.usual_integers(left)?;
                if this.integers.is_empty() {
                    let at = this.position();
                    let integer = this.scalar()?.integer().ok_or(Halt::Bad(at))?;
                    this.integers.push(integer);
                }
                left -= this.integers.len();
                take(&this.integers)?;
            }
            Ok(())
        })
    }
}

impl Document for Marshal<'_> {
    fn read(&mut self, take: &mut TakeEntry<'_>) -> Walked<()> {
        self.cursor.skip(VERSION.len())?;
        self.entries(take)?;
        Ok(document::finish(self.cursor.settle()?, self.losses)?)
    }
}
