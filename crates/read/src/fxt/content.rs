//! The size that a record's content gives it, whatever its size field says.

use super::header::{self, Header, Word};

/// An argument of an unknown type cannot be checked, so only a short one is believed.
const MOST_UNKNOWN_ARGUMENT_WORDS: usize = 64;

/// The words that the first record needs, which may be more than there are. `None` if its type is
/// unknown, if no correct producer would write it, or if `words` ends before its length shows.
#[inline(always)]
pub(super) fn size(words: &[Word]) -> Option<usize> {
    let header = field(words, 0)?;
    if header.kind() == header::EVENT { event(header, words) } else { other(header, words) }
}

/// Whether the first record is of a form that is legal, but too easily met by chance to show where
/// records start. Most pointer arguments would pass for an object with no name.
pub(super) fn tells_nothing(words: &[Word]) -> bool {
    const LAST_KNOWN_BLOB_TYPE: u64 = 3;
    field(words, 0).is_some_and(|header| match header.kind() {
        header::USERSPACE_OBJECT | header::KERNEL_OBJECT => header.bits(24, 39) == 0,
        header::BLOB => header.bits(48, 55) > LAST_KNOWN_BLOB_TYPE,
        _ => false,
    })
}

#[inline(always)]
fn event(header: Header, words: &[Word]) -> Option<usize> {
    let labels = text(header, 32) + text(header, 48);
    let end = after_arguments(words, 2 + thread(header, 24) + labels, header.bits(20, 23))?;
    let tail = match header.bits(16, 19) {
        // An instant's scope is optional.
        0 => header.small_size() != end && field(words, end).is_some_and(|scope| scope.0 <= 2),
        kind @ 1..=10 => !matches!(kind, 2 | 3),
        _ => return None,
    };
    Some(end + usize::from(tail))
}

fn other(header: Header, words: &[Word]) -> Option<usize> {
    let bytes = |first, last| padded(header.bits(first, last));
    let arguments = |start, first| after_arguments(words, start, header.bits(first, first + 3));
    let object = |fixed| arguments(fixed + text(header, 24), 40);
    let (size, first_unused_bit) = match header.kind() {
        header::METADATA => match header.bits(16, 19) {
            1 => (1 + bytes(52, 59), 60),
            2 => (1, 52),
            3 | 4 => (1, 56),
            _ => return None,
        },
        header::INITIALIZATION => (2, 16),
        header::STRING => (1 + bytes(32, 46), 47),
        header::THREAD => (3, 24),
        header::BLOB if header.bits(48, 55) > 0 => (1 + text(header, 16) + bytes(32, 46), 56),
        header::USERSPACE_OBJECT => (object(2 + thread(header, 16) / 2)?, 44),
        header::KERNEL_OBJECT => (object(2)?, 44),
        header::SCHEDULER => match header.bits(60, 63) {
            0 => (2 + thread(header, 28) + thread(header, 36), 60),
            1 if header.bits(40, 59) == 0 => (arguments(4, 16)?, 62),
            2 if header.bits(36, 59) == 0 => (arguments(3, 16)?, 62),
            _ => return None,
        },
        header::LOG => (2 + thread(header, 32) + bytes(16, 30), 40),
        header::PROFILER => {
            let start = 2 + thread(header, 20);
            match header.bits(16, 19) {
                0 => (start + bytes(44, 51) + bytes(52, 59), 60),
                1 => (start + 3, 47),
                2 => (start + header.bits(28, 35) as usize, 36),
                _ => return None,
            }
        }
        header::LARGE if header.bits(36, 39) == 0 => (large_blob(header, words)?, 41),
        _ => return None,
    };
    (header.0 >> first_unused_bit == 0).then_some(size)
}

fn large_blob(header: Header, words: &[Word]) -> Option<usize> {
    let format = field(words, 1)?;
    let mut at = 2 + text(format, 0) + text(format, 16);
    if header.bits(40, 43) == 0 {
        at = after_arguments(words, at + 1 + thread(format, 36), format.bits(32, 35))?;
    }
    let payload = u32::try_from(field(words, at)?.0.div_ceil(8)).ok()?;
    (at + 1).checked_add(payload as usize)
}

#[inline(always)]
fn after_arguments(words: &[Word], mut at: usize, count: u64) -> Option<usize> {
    const ONE_WORD_VALUES: u64 = 1 << 3 | 1 << 4 | 1 << 5 | 1 << 7 | 1 << 8;
    for _ in 0..count {
        let argument = field(words, at)?;
        let (kind, size) = (argument.kind(), argument.small_size());
        let named = 1 + text(argument, 16);
        let fits = if kind < 10 {
            let string = usize::from(kind == 6) * text(argument, 32);
            size == named + string + (ONE_WORD_VALUES >> kind & 1) as usize
        } else if kind == 10 {
            size == named + padded(argument.bits(32, 63))
        } else {
            (1..=MOST_UNKNOWN_ARGUMENT_WORDS).contains(&size)
        };
        at += fits.then_some(size)?;
    }
    Some(at)
}

#[inline(always)]
fn field(words: &[Word], at: usize) -> Option<Header> {
    words.get(at).copied().map(Header::new)
}

#[inline(always)]
fn padded(bytes: u64) -> usize {
    bytes.div_ceil(8) as usize
}

/// The inline words of the string reference that starts at bit `first`.
#[inline(always)]
fn text(header: Header, first: u32) -> usize {
    padded(header.bits(first, first + 15).saturating_sub(0x8000))
}

/// The inline words of the thread reference that starts at bit `first`.
#[inline(always)]
fn thread(header: Header, first: u32) -> usize {
    2 * usize::from(header.bits(first, first + 7) == 0)
}
