//! Walks the outer levels of a document that may be larger than memory.

use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::{Error, Result};
use tracemill_model::{Loss, Losses, Offset};

use super::structure::{Cut, Structure};
use super::{Fault, Parsed, Parser};

/// A run ends at the first comma from here on.
pub(crate) const RUN: usize = 128 << 10;
/// How far past that the comma is looked for at first.
pub(super) const LOOKAHEAD: usize = 32 << 10;
/// The largest value that is read in one piece.
pub(super) const LARGEST_VALUE: usize = 256 << 20;

/// Why a walk cannot go on.
pub(crate) enum Halt {
    /// The file ends here.
    Cut(Offset),
    /// What is here has no place in the document.
    Bad(Offset),
    Failed(Error),
}

pub(crate) type Walked<T> = std::result::Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Halt {
    /// Counts it as damage, so that what came before it can be used.
    pub(crate) fn report(self, losses: &mut Losses) -> Result<()> {
        match self {
            Self::Cut(at) => losses.add(Loss::CutOff, at),
            Self::Bad(at) => losses.add(Loss::BrokenDocument, at),
            Self::Failed(error) => return Err(error),
        }
        Ok(())
    }
}

pub(super) fn too_large(input: &Input, at: Offset) -> Halt {
    Halt::Failed(input.unusable(format!(
        "the value at byte {at} is larger than {} MiB, or is never closed; record a shorter trace, or remove that value",
        LARGEST_VALUE >> 20
    )))
}

/// Lends each key of the object that `head` starts, with the first two tokens' bytes of its value.
pub(crate) fn first_keys(head: &[u8], mut take: impl FnMut(&[u8], [u8; 2])) {
    let _ = Parser::new(head).members(|parser, key| {
        let (first, mut inside) = (parser.peek()?, parser.clone());
        inside.at += 1;
        take(key, [first, inside.peek().unwrap_or(0)]);
        parser.skip()
    });
}

/// Whether `wanted` accepts one of the [`first_keys`].
pub(crate) fn has_key(head: &[u8], wanted: impl Fn(&[u8], [u8; 2]) -> bool) -> bool {
    let mut found = false;
    first_keys(head, |key, value| found |= wanted(key, value));
    found
}

/// Passes over white space, and returns the byte after it, if there is one.
pub(crate) fn peek(input: &mut Input) -> Result<Option<u8>> {
    loop {
        let window = input.peek(4096)?;
        let rest = window.trim_ascii_start();
        let (next, spaces) = (rest.first().copied(), window.len() - rest.len());
        if spaces == 0 {
            return Ok(next);
        }
        input.take(spaces)?;
    }
}

/// Takes `byte` if it comes next.
pub(crate) fn eat(input: &mut Input, byte: u8) -> Result<bool> {
    let found = peek(input)? == Some(byte);
    if found {
        input.take(1)?;
    }
    Ok(found)
}

/// Reads one value with `read`, which is called again with more bytes whenever they run out.
pub(crate) fn parse<T>(
    input: &mut Input,
    losses: &mut Losses,
    mut read: impl FnMut(&mut Parser<'_>) -> Parsed<T>,
) -> Walked<T> {
    let (start, mut size) = (input.position(), 4096);
    loop {
        let window = input.peek(size)?;
        let mut parser = Parser::new(window);
        let outcome = read(&mut parser);
        // A number that reaches the end may have more digits.
        let ran_out =
            parser.rest().is_empty() && window.last().is_none_or(|last| !b"}]\":".contains(last));
        match outcome {
            Ok(value) if !ran_out => {
                parser.report(start, losses);
                let len = parser.at;
                input.take(len)?;
                return Ok(value);
            }
            Err(Fault::Bad) if !ran_out => return Err(Halt::Bad(start.plus(parser.at))),
            _ if window.len() < size => return Err(Halt::Cut(start)),
            _ if size >= LARGEST_VALUE => return Err(too_large(input, start)),
            _ => size *= 4,
        }
    }
}

/// The next key of the object that is open, or none at its closing brace.
pub(crate) fn next_key(input: &mut Input, losses: &mut Losses) -> Walked<Option<String>> {
    eat(input, b',')?;
    if eat(input, b'}')? {
        return Ok(None);
    }
    parse(input, losses, |parser| Ok(Some(String::from_utf8_lossy(parser.key()?).into())))
}

/// Reports anything but white space after the document.
pub(crate) fn finish(input: &mut Input, losses: &mut Losses) -> Result<()> {
    if peek(input)?.is_some() {
        losses.add(Loss::TrailingData, input.position());
    }
    Ok(())
}

/// Passes over a value of any size.
pub(crate) fn skip(input: &mut Input, losses: &mut Losses) -> Walked<()> {
    match peek(input)? {
        Some(b'"') => {
            input.take(1)?;
            while next_lines(input)?.1? {}
            Ok(())
        }
        Some(open @ (b'{' | b'[')) => {
            input.take(1)?;
            let mut structure = Structure::new(open);
            loop {
                let cut = structure.find_cut(input.peek(RUN)?, usize::MAX);
                if let Some(Cut::End(at, _)) = cut {
                    input.take(at + 1)?;
                    return Ok(());
                } else if input.take(RUN)?.is_empty() {
                    return Err(Halt::Cut(input.position()));
                }
            }
        }
        _ => parse(input, losses, |parser| parser.skip()),
    }
}

/// Part of a container or string, and whether more of that follows or why that cannot be read.
pub(crate) type Part = (Bytes, Walked<bool>);

/// Some whole items or members of the container that `open` has opened, without brackets. If the
/// file is cut, those up to its last comma.
pub(crate) fn next_run(input: &mut Input, open: u8) -> Walked<Part> {
    let (start, mut size) = (input.position(), RUN + LOOKAHEAD);
    loop {
        let window = input.peek(size)?;
        let (len, more) = match Structure::new(open).find_cut(window, RUN) {
            Some(Cut::Comma(at)) => (at, true),
            Some(Cut::End(at, _)) => (at, false),
            None if window.len() < size => {
                let mut whole = 0;
                while let Some(Cut::Comma(at)) = Structure::new(open).find_cut(&window[whole..], 0)
                {
                    whole += at + 1;
                }
                return Ok((input.take(whole)?, Err(Halt::Cut(start.plus(whole)))));
            }
            None if size >= LARGEST_VALUE => return Err(too_large(input, start)),
            None => {
                size = (4 * size).min(LARGEST_VALUE);
                continue;
            }
        };
        let run = input.take(len)?;
        input.take(1)?;
        return Ok((run, Ok(more)));
    }
}

/// Part of the inside of the string that is open, up to an escaped line end if there is one near.
pub(crate) fn next_lines(input: &mut Input) -> Result<Part> {
    let start = input.position();
    let window = input.peek(RUN)?;
    let is_escaped =
        |at: usize| window[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    if let Some(end) = memchr::memchr_iter(b'"', window).find(|&at| !is_escaped(at)) {
        let lines = input.take(end)?;
        input.take(1)?;
        return Ok((lines, Ok(false)));
    }
    let line_end =
        memchr::memmem::rfind_iter(window, br"\n").find(|&at| !is_escaped(at)).map(|at| at + 2);
    let (len, more) = if window.len() < RUN {
        let len = line_end.unwrap_or(0);
        (len, Err(Halt::Cut(start.plus(len))))
    } else {
        (line_end.unwrap_or(RUN - usize::from(is_escaped(RUN))), Ok(true))
    };
    Ok((input.take(len)?, more))
}
