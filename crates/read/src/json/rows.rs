//! Arrays of objects, in which a malformed one costs only itself.
//!
//! Quotes and brackets alone say where a run ends, unless a stray one has put them out of step.
//! Only then is that run's end found row by row.

use tracemill_engine::input::{Bytes, Input};
use tracemill_model::{Loss, Losses, Offset};

use super::document::{Halt, LARGEST_VALUE, LOOKAHEAD, Part, RUN, Walked};
use super::structure::{Cut, Structure};
use super::{Fault, Parsed, Parser};

/// How deep a row may nest and still be recognised after a malformed one. It bounds the search.
const MOST_DEPTH_AFTER_FAULT: usize = 32;
/// How far the end of a run is looked for by its brackets.
const LARGEST_QUICK_RUN: usize = 1 << 20;

/// How to tell one sort of row, and the end of their array, from the remains of a malformed one.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    /// A key that each row has.
    pub(crate) marker: &'static [u8],
    /// Keys that may follow the array, and do not occur inside rows.
    pub(crate) followers: &'static [&'static [u8]],
    /// Keys that may follow it, and may occur inside rows too.
    pub(crate) likely_followers: &'static [&'static [u8]],
    /// Whether the file may end after any row.
    pub(crate) may_stay_open: bool,
}

impl Rows {
    /// Some whole rows of the array that is open.
    pub(crate) fn next_run(self, input: &mut Input) -> Walked<Part> {
        for size in [RUN + LOOKAHEAD, LARGEST_QUICK_RUN] {
            let window = input.peek(size)?;
            let Some(cut) = Structure::new(b'[').find_cut(window, RUN) else { continue };
            // Out of step, a cut could fall inside a string. What follows would hardly fit then.
            let (at, more) = match cut {
                Cut::Comma(at) if self.starts_row(&window[at + 1..]) != Ok(false) => (at, true),
                Cut::End(at, true) if may_follow_array(&window[at + 1..]) => (at, false),
                _ => break,
            };
            let run = input.take(at)?;
            input.take(1)?;
            return Ok((run, Ok(more)));
        }
        self.next_run_row_by_row(input)
    }

    fn next_run_row_by_row(self, input: &mut Input) -> Walked<Part> {
        let (start, mut size) = (input.position(), RUN + LOOKAHEAD);
        let mut at = 0;
        loop {
            let window = input.peek(size)?;
            let (ends, mut parser) = (window.len() < size, Parser::new(window));
            parser.at = at;
            while parser.eat(b',') {}
            at = parser.at;
            let outcome = match parser.peek() {
                Ok(b']') if !self.follows_stray_bracket(&window[at + 1..]) => {
                    let run = input.take(at)?;
                    input.take(1)?;
                    return Ok((run, Ok(false)));
                }
                Err(_) if ends => {
                    let more =
                        if self.may_stay_open { Ok(false) } else { Err(Halt::Cut(start.plus(at))) };
                    return Ok((input.take(at)?, more));
                }
                _ if at >= RUN => return Ok((input.take(at)?, Ok(true))),
                Ok(b'{') => parser.skip(),
                _ => Err(Fault::Bad),
            };
            match outcome {
                Ok(()) => at = parser.at,
                // A row that is cut inside an array would take all later rows for its items.
                Err(Fault::Short) if let Some(next) = self.find_row(window, at + 1) => at = next,
                Err(Fault::Short) if !ends && size < LARGEST_VALUE => {
                    size = (4 * size).min(LARGEST_VALUE)
                }
                Err(Fault::Short) if ends => {
                    return Ok((input.take(at)?, Err(Halt::Cut(start.plus(at)))));
                }
                Err(_) => match self.resume(window, at + 1, ends) {
                    Some(next) => at = next,
                    // The decoder counts what is malformed, so it gets these bytes too.
                    None if ends => return Ok((input.take(size)?, Err(Halt::Bad(start.plus(at))))),
                    None => return Ok((input.take(size - LOOKAHEAD / 2)?, Ok(true))),
                },
            }
        }
    }

    fn follows_stray_bracket(self, bytes: &[u8]) -> bool {
        let bytes = bytes.trim_ascii_start();
        self.starts_row(bytes.trim_prefix(b",")) == Ok(true)
    }

    /// The first place from `from` on where a sound row starts.
    fn find_row(self, bytes: &[u8], from: usize) -> Option<usize> {
        memchr::memchr_iter(b'{', &bytes[from..]).map(|at| from + at).find(|&at| {
            let is_argument = matches!(bytes[..at].trim_ascii_end().last(), Some(b':' | b'['))
                && bytes[at - 1] != b'\n';
            !is_argument && self.starts_row(&bytes[at..]) == Ok(true)
        })
    }

    /// The first place from `from` on where a row starts or the array ends.
    fn resume(self, bytes: &[u8], from: usize, ends_file: bool) -> Option<usize> {
        let row = self.find_row(bytes, from);
        let places = |byte| {
            memchr::memchr_iter(byte, &bytes[from..row.unwrap_or(bytes.len())]).map(|at| from + at)
        };
        let end = places(b']').find(|&at| {
            let mut parser = Parser::new(&bytes[at + 1..]);
            if !parser.eat(b',') {
                return (parser.eat(b'}') || self.may_stay_open)
                    && ends_file
                    && parser.peek().is_err();
            }
            let is_last = row.is_none() && bytes[..at].trim_ascii_end().ends_with(b"}");
            let holds_numbers =
                |parser: &mut Parser<'_>| parser.eat(b'[') && parser.small_integer().is_some();
            parser.key().is_ok_and(|key| {
                self.followers.contains(&key)
                    || is_last
                        && self.likely_followers.contains(&key)
                        && !holds_numbers(&mut parser)
            })
        });
        // A large row may reach past these bytes.
        let is_large = |&at: &usize| {
            bytes[..at].trim_ascii_end().ends_with(b"},") && self.starts_row(&bytes[at..]).is_err()
        };
        end.or(row).or_else(|| places(b'{').find(is_large))
    }

    /// Whether `bytes` starts with a sound row. It fails if they end too soon to tell.
    fn starts_row(self, bytes: &[u8]) -> Parsed<bool> {
        let mut marked = false;
        let outcome = Parser::new(bytes).members(|parser, key| {
            marked |= key == self.marker;
            parser.skip_within(MOST_DEPTH_AFTER_FAULT)
        });
        if outcome == Err(Fault::Short) { Err(Fault::Short) } else { Ok(marked && outcome.is_ok()) }
    }

    /// Calls `read` at each row of `run`. It must have no effect unless it reads the whole row.
    #[inline(always)]
    pub(crate) fn for_each<'a>(
        self,
        run: &'a Bytes,
        losses: &mut Losses,
        mut read: impl FnMut(&mut Parser<'a>, Offset, &mut Losses) -> Parsed<()>,
    ) {
        let mut parser = Parser::whole(run);
        loop {
            while parser.eat(b',') {}
            if parser.peek().is_err() {
                return;
            }
            let (start, at) = (parser.at, run.start().plus(parser.at));
            if parser.peek() != Ok(b'{') || read(&mut parser, at, losses).is_err() {
                losses.add(Loss::MalformedRecord, at);
                (parser.at, parser.repaired, parser.invalid_utf8) = (start, false, false);
                // Sound JSON of the wrong content ends where it seems to.
                if parser.skip().is_err() || !matches!(parser.peek(), Ok(b',') | Err(_)) {
                    let rows = Self { followers: &[], likely_followers: &[], ..self };
                    parser.at = rows.resume(run, start + 1, false).unwrap_or(run.len());
                }
            }
            parser.report(at, losses);
        }
    }
}

fn may_follow_array(bytes: &[u8]) -> bool {
    let mut parser = Parser::new(bytes);
    while parser.eat(b'}') {}
    parser.peek().is_err() || parser.eat(b',') && parser.key().is_ok()
}
