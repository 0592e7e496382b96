//! A dump as JSON.

use tracemill_engine::Context;
use tracemill_engine::input::Input;
use tracemill_model::{Losses, Offset};

use super::values::{Document, Scalar, TakeEntry, TakeIntegers, Values};
use crate::json::document::{self, Halt, Walked};
use crate::json::{Parsed, Parser};

/// Any key may come first, and be too large to see past.
pub(super) fn recognises(head: &[u8]) -> bool {
    document::has_key(head, |key, value| {
        matches!(
            (key, value),
            (b"samples" | b"gc_samples" | b"missed_samples", [b'0'..=b'9', _])
                | (b"frames", [b'{', _])
                | (b"raw" | b"raw_lines", [b'[', b'0'..=b'9'])
                | (b"raw_sample_timestamps" | b"raw_timestamp_deltas", [b'[', _])
        )
    })
}

fn scalar(parser: &mut Parser<'_>) -> Parsed<Scalar> {
    Ok(match parser.peek()? {
        b'{' | b'[' => parser.skip().map(|()| Scalar::Other)?,
        b'"' => Scalar::Text(parser.text()?.into()),
        _ => match &*parser.text()? {
            "null" => Scalar::Nil,
            "true" => Scalar::Bool(true),
            "false" => Scalar::Bool(false),
            word => match (word.parse(), word.parse()) {
                (Ok(integer), _) => Scalar::Integer(integer),
                (_, Ok(float)) if word.contains(['.', 'e', 'E']) => Scalar::Float(float),
                _ => Scalar::Text(word.into()),
            },
        },
    })
}

/// The outer levels of the file.
pub(super) struct Json<'a> {
    pub(super) context: &'a Context,
    pub(super) input: &'a mut Input,
    pub(super) losses: &'a mut Losses,
}

impl Json<'_> {
    /// Lends the container that `open` starts, a part at a time.
    fn parts(
        &mut self,
        open: u8,
        mut take: impl FnMut(&mut Part<'_>) -> Walked<()>,
    ) -> Walked<bool> {
        if !document::eat(self.input, open)? {
            return Ok(matches!(self.scalar()?, Scalar::Nil));
        }
        loop {
            self.input.report_progress(self.context);
            let (run, more) = document::next_run(self.input, open)?;
            take(&mut Part { parser: Parser::new(&run), start: run.start(), losses: self.losses })?;
            if !more? {
                return Ok(true);
            }
        }
    }
}

impl Values for Json<'_> {
    fn position(&self) -> Offset {
        self.input.position()
    }

    fn losses(&mut self) -> &mut Losses {
        self.losses
    }

    fn scalar(&mut self) -> Walked<Scalar> {
        match document::peek(self.input)? {
            Some(b'{' | b'[') => self.skip().map(|()| Scalar::Other),
            _ => document::parse(self.input, self.losses, scalar),
        }
    }

    fn skip(&mut self) -> Walked<()> {
        document::skip(self.input, self.losses)
    }

    fn entries(&mut self, take: &mut TakeEntry<'_>) -> Walked<bool> {
        self.parts(b'{', |part| part.entries_until(None, take))
    }

    fn integers(&mut self, take: &mut TakeIntegers<'_>) -> Walked<bool> {
        let mut integers = Vec::new();
        self.parts(b'[', |part| {
            integers.clear();
            let outcome = part.parse(|parser| {
                parser.run(|parser| parser.integer().map(|integer| integers.push(integer)))
            });
            take(&integers)?;
            outcome
        })
    }
}

impl Document for Json<'_> {
    fn read(&mut self, take: &mut TakeEntry<'_>) -> Walked<()> {
        if !document::eat(self.input, b'{')? {
            return Err(Halt::Bad(self.position()));
        }
        while let Some(key) = document::next_key(self.input, self.losses)? {
            take(Scalar::Text(key.into()), self)?;
        }
        Ok(document::finish(self.input, self.losses)?)
    }
}

/// Some whole items or members of a container.
struct Part<'a> {
    parser: Parser<'a>,
    start: Offset,
    losses: &'a mut Losses,
}

impl<'a> Part<'a> {
    #[inline(always)]
    fn parse<T>(&mut self, read: impl FnOnce(&mut Parser<'a>) -> Parsed<T>) -> Walked<T> {
        let at = self.position();
        let value = read(&mut self.parser).map_err(|_| Halt::Bad(self.position()))?;
        self.parser.report(at, self.losses);
        Ok(value)
    }

    /// Reads members up to `end`, where none is the end of the part.
    fn entries_until(&mut self, end: Option<u8>, take: &mut TakeEntry<'_>) -> Walked<()> {
        while self.parser.peek().ok() != end {
            let key = self.scalar()?;
            self.parse(|parser| parser.expect(b':'))?;
            take(key, self)?;
            if !self.parser.eat(b',') && self.parser.peek().ok() != end {
                return Err(Halt::Bad(self.position()));
            }
        }
        Ok(())
    }
}

impl Values for Part<'_> {
    fn position(&self) -> Offset {
        self.start.plus(self.parser.at)
    }

    fn losses(&mut self) -> &mut Losses {
        self.losses
    }

    fn scalar(&mut self) -> Walked<Scalar> {
        self.parse(scalar)
    }

    fn skip(&mut self) -> Walked<()> {
        self.parse(Parser::skip)
    }

    fn entries(&mut self, take: &mut TakeEntry<'_>) -> Walked<bool> {
        if !self.parser.eat(b'{') {
            return Ok(matches!(self.scalar()?, Scalar::Nil));
        }
        self.entries_until(Some(b'}'), take)?;
        Ok(self.parser.eat(b'}'))
    }

    fn integers(&mut self, take: &mut TakeIntegers<'_>) -> Walked<bool> {
        if self.parser.peek() != Ok(b'[') {
            return Ok(matches!(self.scalar()?, Scalar::Nil));
        }
        let mut integers = Vec::new();
        self.parse(|parser| {
            parser.items(|parser| parser.integer().map(|integer| integers.push(integer)))
        })?;
        take(&integers)?;
        Ok(true)
    }
}
