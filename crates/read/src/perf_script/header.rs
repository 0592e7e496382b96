//! The line that starts a sample: `COMM [PID/]TID [[CPU]] [SECONDS:] [PERIOD] [EVENT:] [REST]`.
//!
//! A command may look like any of the fields, so they are read leftwards from the time or event.

use memchr::memchr_iter;
use tracemill_model::{Nanos, Pid, Tid};

use super::columns::{self, ADDRESS_WIDTH};

/// perf pads a period to this width, with the space before it.
const PERIOD_WIDTH: usize = 11;
/// The kernel's limit for a name that a program gives itself.
pub(super) const LONGEST_COMMAND: usize = 15;
/// The flags that `-F +misc` prints.
const MISC_FLAGS: &[u8] = b"KUHGgMESp";

/// The field by which a file's headers are told from its other lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Anchor {
    Time,
    Event,
    /// They have neither, and end in their ids or period.
    LineEnd,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Header<'a> {
    pub(super) command: &'a [u8],
    pub(super) pid: Option<Pid>,
    pub(super) tid: Option<Tid>,
    /// None too if it is out of range.
    pub(super) time: Option<Nanos>,
    pub(super) period: Option<u64>,
    /// Empty if it is not printed.
    pub(super) event: &'a [u8],
    /// A tracepoint's fields, a side event, or the frame of a sample without a call graph.
    pub(super) rest: &'a [u8],
}

impl<'a> Header<'a> {
    pub(super) fn of_any_form(line: &'a [u8]) -> Option<(Self, Anchor)> {
        let anchors = [Anchor::Time, Anchor::Event, Anchor::LineEnd];
        anchors.into_iter().find_map(|anchor| Some((Self::parse(line, anchor)?, anchor)))
    }

    pub(super) fn parse(line: &'a [u8], anchor: Anchor) -> Option<Self> {
        if line.starts_with(b"\t") {
            return None;
        }
        let line = line.trim_ascii();
        let ends_word = |&colon: &usize| line.get(colon + 1).is_none_or(|&byte| byte == b' ');
        let mut colons = memchr_iter(b':', line).filter(ends_word);
        match anchor {
            Anchor::Time => {
                let (colon, first) =
                    colons.find_map(|it| Some((it, Self::around_time(line, it)?)))?;
                if colon >= LONGEST_COMMAND {
                    return Some(first);
                }
                // So early a time may be part of the command.
                let later = colons.filter_map(|colon| Self::around_time(line, colon));
                later.take_while(|it| it.command.len() <= LONGEST_COMMAND).last().or(Some(first))
            }
            _ if let Some(start) = memchr::memmem::find(line, b" PERF_RECORD_") => {
                Some(Self { rest: &line[start..], ..Self::untimed(&line[..start])? })
            }
            Anchor::Event => {
                let mut readings = colons.filter_map(|colon| Self::around_event(line, colon));
                let first = readings.next()?;
                // An earlier one was then part of the command.
                readings.take_while(|it| it.command.len() <= LONGEST_COMMAND).last().or(Some(first))
            }
            Anchor::LineEnd => Self::untimed(line),
        }
    }

    /// The text of the frame that is on this line, if one is.
    pub(super) fn frame(&self) -> Option<&'a [u8]> {
        columns::frame(self.rest)
    }

    fn around_time(line: &'a [u8], colon: usize) -> Option<Self> {
        let (before, time) = last_word(&line[..colon]);
        let (seconds, fraction) = time.split_at(time.iter().position(|&byte| byte == b'.')?);
        let fraction = &fraction[1..];
        if !(3..=9).contains(&fraction.len()) || !is_decimal(seconds) {
            return None;
        }
        let nanos = decimal(fraction)? * 10u64.pow(9 - fraction.len() as u32);
        let time = decimal(seconds)
            .and_then(|seconds| seconds.checked_mul(1_000_000_000)?.checked_add(nanos))
            .and_then(|time| time.try_into().ok().map(Nanos));
        let without_flags = || {
            let (before, flags) = last_word(before);
            flags.iter().all(|flag| MISC_FLAGS.contains(flag)).then(|| Self::of_thread(before))?
        };
        let mut header = (Self::of_thread(before).or_else(without_flags))
            .unwrap_or(Self { command: without_cpu(before), ..Self::default() });
        (header.time, header.rest) = (time, &line[colon + 1..]);

        // An address can be all digits too.
        let (word, after) = first_word(header.rest);
        let width = header.rest.len() - after.len();
        if let Some(period) = decimal(word)
            && (width < ADDRESS_WIDTH || first_word(after).0.ends_with(b":"))
        {
            (header.period, header.rest) = (Some(period), after);
        }
        if let ([event @ .., b':'], after) = first_word(header.rest)
            && !event.starts_with(b"PERF_RECORD_")
        {
            (header.event, header.rest) = (event, after);
        }
        Some(header)
    }

    fn around_event(line: &'a [u8], colon: usize) -> Option<Self> {
        let (before, event) = last_word(&line[..colon]);
        event.first().filter(|first| first.is_ascii_alphanumeric())?;
        Some(Self { event, rest: &line[colon + 1..], ..Self::untimed(before)? })
    }

    /// Reads `COMM IDS [CPU] [PERIOD]`. In `worker 1 4711` only its width tells what 4711 is.
    fn untimed(text: &'a [u8]) -> Option<Self> {
        let text = text.trim_ascii_end();
        let (before, word) = last_word(text);
        let is_period = text.len() - before.len() >= PERIOD_WIDTH || without_cpu(before) != before;
        let with_period = decimal(word)
            .filter(|_| is_period)
            .and_then(|period| Some(Self { period: Some(period), ..Self::of_thread(before)? }));
        with_period.or_else(|| Self::of_thread(text)).filter(|header| !header.command.is_empty())
    }

    /// Reads `COMM IDS [CPU]`.
    fn of_thread(text: &'a [u8]) -> Option<Self> {
        let (command, ids) = last_word(without_cpu(text));
        let (pid, tid) = match ids.iter().position(|&byte| byte == b'/') {
            Some(slash) => (Some(Pid(id(&ids[..slash])?)), &ids[slash + 1..]),
            None => (None, ids),
        };
        Some(Self { command, pid, tid: Some(Tid(id(tid)?)), ..Self::default() })
    }
}

fn without_cpu(text: &[u8]) -> &[u8] {
    match last_word(text) {
        (before, [b'[', cpu @ .., b']'])
            if cpu.len() >= 3 && (is_decimal(cpu) || cpu == b"-01") =>
        {
            before
        }
        _ => text,
    }
}

/// What comes before the last word's spaces, and that word.
fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let start = text.iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1);
    (text[..start].trim_ascii_end(), &text[start..])
}

/// The first word, and all that follows it.
pub(super) fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(text.iter().position(|&byte| byte == b' ').unwrap_or(text.len()))
}

pub(super) fn is_decimal(word: &[u8]) -> bool {
    !word.is_empty() && word.iter().all(u8::is_ascii_digit)
}

pub(super) fn decimal(word: &[u8]) -> Option<u64> {
    word.first()?;
    word.iter().try_fold(0u64, |value, byte| {
        value.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into())
    })
}

/// The kernel gives -1 for a thread that has exited. perf.data has that as 32 bits.
pub(super) fn id(word: &[u8]) -> Option<u64> {
    if word == b"-1" { Some(u32::MAX.into()) } else { decimal(word) }
}
