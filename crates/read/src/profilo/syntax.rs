//! The forms of a line.

use std::borrow::Cow;

use tracemill_model::{Loss, Losses, Offset};

use super::entry::{EntryId, Role};

/// Profilo writes no more than this in one string.
pub(super) const LONGEST_WRITTEN_TEXT: usize = 1024;
/// Other producers get some leeway.
const LONGEST_TEXT: usize = 16 << 10;
/// More could overflow.
const MOST_DIGITS: usize = 19;

/// An entry's id, timestamp, thread id and three arguments.
pub(super) type Numbers = [i64; 6];

pub(super) enum Line<'a> {
    /// `id|TYPE|timestamp|tid|arg1|arg2|arg3`, all differences from the entry before.
    Entry { type_name: &'a [u8], deltas: Numbers },
    /// `id|STRING_ROLE|parent|text`.
    String { id: EntryId, role: Role, parent: EntryId, text: &'a [u8] },
    /// Anything else, less its line break.
    Other(&'a [u8]),
}

/// Takes a line off the front of `text`.
#[inline(always)]
pub(super) fn take_line<'a>(text: &mut &'a [u8]) -> Line<'a> {
    let mut rest = *text;
    let line = take_sound_line(&mut rest).unwrap_or_else(|| {
        rest = *text;
        Line::Other(take_rest(&mut rest))
    });
    *text = rest;
    line
}

#[inline(always)]
fn take_sound_line<'a>(text: &mut &'a [u8]) -> Option<Line<'a>> {
    let id = take_field(text)?;
    let type_name = take_type_name(text)?;
    let second = take_field(text)?;
    if let Some(role) = Role::of(type_name) {
        let (id, parent, text) = (EntryId(id as i32), EntryId(second as i32), take_rest(text));
        return (text.len() <= LONGEST_TEXT).then_some(Line::String { id, role, parent, text });
    }
    let deltas =
        [id, second, take_field(text)?, take_field(text)?, take_field(text)?, take_number(text)?];
    match text.strip_prefix(b"\n") {
        Some(rest) => *text = rest,
        None if take_rest(text).trim_ascii().is_empty() => {}
        None => return None,
    }
    Some(Line::Entry { type_name, deltas })
}

#[inline(always)]
fn take_number(text: &mut &[u8]) -> Option<i64> {
    let negative = *text.first()? == b'-';
    let digits = &text[usize::from(negative)..];
    let (mut value, mut len) = (0i64, 0);
    while let Some(digit @ 0..=9) = digits.get(len).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        len += 1;
    }
    *text = &digits[len..];
    (1..=MOST_DIGITS).contains(&len).then_some(if negative { value.wrapping_neg() } else { value })
}

/// A number and the bar after it.
#[inline(always)]
fn take_field(text: &mut &[u8]) -> Option<i64> {
    let value = take_number(text)?;
    *text = text.strip_prefix(b"|")?;
    Some(value)
}

/// A type's name and the bar after it.
#[inline(always)]
fn take_type_name<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    // Capitals, digits and the underscore lie in this range, and neither a bar nor a line break does.
    let len = text.iter().position(|byte| !(b'0'..=b'_').contains(byte))?;
    let (name, rest) = text.split_at(len);
    *text = rest.strip_prefix(b"|")?;
    (1..=LONGEST_WRITTEN_TEXT).contains(&len).then_some(name)
}

#[inline(always)]
fn take_rest<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let (line, rest) = text.split_at(memchr::memchr(b'\n', text).unwrap_or(text.len()));
    *text = rest.get(1..).unwrap_or_default();
    line.trim_suffix(b"\r")
}

/// Whether a line is an entry or a string, if perhaps a damaged one, rather than free text.
pub(super) fn resembles_entry(line: &[u8]) -> bool {
    let after_id = memchr::memchr(b'|', line).map(|bar| &line[bar + 1..]);
    after_id.is_some_and(|mut rest| take_type_name(&mut rest).is_some())
        || damaged_deltas(line).is_some()
}

/// The deltas of a damaged entry that still has its seven fields, with zero for each bad one. All
/// later lines build on them.
pub(super) fn damaged_deltas(line: &[u8]) -> Option<Numbers> {
    let fields = Vec::from_iter(line.split(|&byte| byte == b'|').take(8));
    let [id, _, time, tid, arg1, arg2, arg3] = fields[..] else { return None };
    let number = |mut field: &[u8]| take_number(&mut field).filter(|_| field.is_empty());
    let numbers = [id, time, tid, arg1, arg2, arg3].map(number);
    (numbers.iter().flatten().count() > 3).then(|| numbers.map(Option::unwrap_or_default))
}

/// Profilo cuts a long string at a byte count, even within a character.
pub(super) fn lossy<'a>(text: &'a [u8], at: Offset, losses: &mut Losses) -> Cow<'a, str> {
    let text = String::from_utf8_lossy(text);
    losses.add_many(Loss::InvalidUtf8, matches!(text, Cow::Owned(_)).into(), at);
    text
}
