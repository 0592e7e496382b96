//! The syntax of a line: a stack, a space and a weight.

use memchr::memchr2_iter;

use crate::recognise::BYTE_ORDER_MARK;
use crate::summed::Amount;

pub(super) enum Line<'a> {
    /// A blank line or a comment.
    Nothing,
    Stack(&'a [u8], Number),
    Other,
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Exact(Amount),
    /// It had more decimals.
    Shortened(Amount),
    Negative,
    TooLarge,
}

/// Each line and where it starts. CR ends one too, so CRLF leaves a blank line.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    memchr2_iter(b'\n', b'\r', text).chain([text.len()]).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        (start, &text[start..end])
    })
}

impl<'a> Line<'a> {
    #[inline]
    pub(super) fn parse(line: &'a [u8]) -> Self {
        // Files that were joined may each have a mark.
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
        if let [] | [b'#', b' ' | b'\t', ..] = line {
            return Self::Nothing;
        }
        match split_number(line) {
            Some((stack, weight)) => Self::Stack(stack, weight),
            None if line[0] == b'#' => Self::Nothing,
            None => Self::Other,
        }
    }
}

/// What comes before the last word, if that is a number, and the number.
#[inline]
pub(super) fn split_number(text: &[u8]) -> Option<(&[u8], Number)> {
    let start = text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    Some((text[..start].trim_ascii_end(), number(&text[start..])?))
}

fn number(word: &[u8]) -> Option<Number> {
    match word {
        [b'-', size @ ..] => unsigned(size).map(|_| Number::Negative),
        _ => unsigned(word),
    }
}

fn unsigned(word: &[u8]) -> Option<Number> {
    decimal(word).or_else(|| {
        // awk and Python print very large and very small numbers with an exponent.
        let word = str::from_utf8(word).ok().filter(|it| it.contains("e+") || it.contains("e-"))?;
        decimal(word.parse::<f64>().ok()?.to_string().as_bytes())
    })
}

fn decimal(word: &[u8]) -> Option<Number> {
    let (whole, decimals) = word.split_at(word.iter().take_while(|it| it.is_ascii_digit()).count());
    let decimals = if decimals.is_empty() { decimals } else { decimals.strip_prefix(b".")? };
    if whole.len() + decimals.len() == 0 || !decimals.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let Some(whole) = value(whole) else { return Some(Number::TooLarge) };
    let (kept, rest) = decimals.split_at(decimals.len().min(Amount::MOST_DECIMALS as usize));
    let billionths = value(kept)? as u32 * 10u32.pow(Amount::MOST_DECIMALS - kept.len() as u32);
    let amount = Amount { whole, billionths };
    let is_exact = rest.iter().all(|&digit| digit == b'0');
    Some(if is_exact { Number::Exact(amount) } else { Number::Shortened(amount) })
}

fn value(digits: &[u8]) -> Option<u64> {
    let more = |value: u64, digit: &u8| value.checked_mul(10)?.checked_add((digit - b'0').into());
    digits.iter().try_fold(0, more)
}
