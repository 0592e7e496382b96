//! Where a record ends, judged by its size field, its content and the records that follow.

use std::ops::Range;

use super::content;
use super::header::{self, Header, MOST_WORDS, Word};

/// What a judgement may need to see beyond a record's start.
pub(super) const LOOKAHEAD_WORDS: usize = 5 * MOST_WORDS + 1;
/// The most records that are followed to confirm a boundary.
const MOST_STEPS: usize = 16;
/// A record with more words than this beyond its content confirms nothing.
const MOST_TRAILING_WORDS: usize = 8;

/// Evidence for a boundary is counted in points. This is what a record of exactly its content's
/// size gives, and it confirms a place that a size points to. One with trailing words gives half.
const ONE_RECORD: usize = 2;
/// What confirms a place that nothing points to, or one that is in dispute.
const TWO_RECORDS: usize = 2 * ONE_RECORD;

pub(super) enum Extent {
    /// The size field holds, though the input may end sooner.
    Stated(usize),
    /// The size field is wrong, and this is the true size.
    Corrected(usize),
    /// The size field is wrong, and the next record must be searched for.
    Unknown,
}

/// The extent of the record that `words` starts with.
#[inline(always)]
pub(super) fn of_first(words: &[Word]) -> Extent {
    let header = Header::new(words[0]);
    match content::size(words) {
        Some(size) if size == header.size() => Extent::Stated(size),
        // A word of zeros is padding.
        _ if header.0 == 0 => Extent::Stated(1),
        content => of_odd(words, header, content),
    }
}

#[cold]
fn of_odd(words: &[Word], header: Header, content: Option<usize>) -> Extent {
    let stated = header.size();
    let unless_it_hides_records = |from| match find_records(words, from..stated) {
        None => Extent::Stated(stated),
        Some(_) => Extent::Unknown,
    };
    let Some(content) = content else {
        // A faulty, future or cut record, or no record at all.
        let is_possible = match words.get(stated..) {
            Some(rest) => stated > 0 && leads_to_a_record(rest),
            None => header.kind() != header::LARGE || header.bits(44, 63) == 0,
        };
        return if is_possible { unless_it_hides_records(1) } else { Extent::Unknown };
    };
    let is_confirmed = |at, points| is_telling_boundary(words, at, points);
    if content < stated {
        // The surplus is either trailing words, which the format allows, or other records.
        let next = words.get(content..).and_then(content::size);
        let is_records = next.is_some_and(|next| {
            let is_plausible = content + next <= stated || !is_boundary(words, stated, ONE_RECORD);
            is_confirmed(content, if is_plausible { ONE_RECORD } else { TWO_RECORDS })
        });
        return if is_records {
            Extent::Corrected(content)
        } else {
            unless_it_hides_records(content)
        };
    }
    // Either the size is too small or the producer left content out.
    let rest = words.get(stated..).filter(|_| stated > 0);
    let next_size = rest.and_then(<[_]>::first).map_or(0, |&word| Header::new(word).size());
    if next_size > 1 && is_confirmed(stated, TWO_RECORDS) {
        Extent::Stated(stated)
    } else if is_confirmed(content, ONE_RECORD) {
        // Almost any word passes for the length of a large record's payload.
        let is_chance = header.kind() == header::LARGE && find_records(words, 1..content).is_some();
        if is_chance { Extent::Unknown } else { Extent::Corrected(content) }
    } else if rest.is_some_and(leads_to_a_record) {
        unless_it_hides_records(1)
    } else {
        Extent::Unknown
    }
}

/// The first of `places` at which sound records start.
pub(super) fn find_records(words: &[Word], places: Range<usize>) -> Option<usize> {
    (places.start..places.end.min(words.len()))
        .find(|&at| words[at] != [0; 8] && is_telling_boundary(words, at, TWO_RECORDS))
}

/// [`is_boundary`], for a place that may lie among a record's arguments.
fn is_telling_boundary(words: &[Word], at: usize, points: usize) -> bool {
    !words.get(at..).is_some_and(content::tells_nothing) && is_boundary(words, at, points)
}

/// Whether the records from `at` on give that many points, or are sound up to the end.
fn is_boundary(words: &[Word], mut at: usize, mut points: usize) -> bool {
    for _ in 0..MOST_STEPS {
        let Some(header) = words.get(at).copied().map(Header::new) else {
            return at == words.len();
        };
        let (size, tells_nothing) = (header.size(), content::tells_nothing(&words[at..]));
        let gained = match content::size(&words[at..]).and_then(|least| size.checked_sub(least)) {
            _ if header.0 == 0 => 0,
            // Some arguments look just like a record of one word.
            Some(0) if size == 1 => 0,
            Some(0) if tells_nothing => 0,
            Some(0) => ONE_RECORD,
            Some(1..=MOST_TRAILING_WORDS) if !tells_nothing => ONE_RECORD / 2,
            _ => return false,
        };
        if gained >= points {
            break;
        }
        points -= gained;
        at = at.saturating_add(size.max(1));
    }
    true
}

/// Whether the size fields lead on without a break, over any odd records, to a sound one.
fn leads_to_a_record(mut words: &[Word]) -> bool {
    for _ in 0..MOST_STEPS {
        if is_boundary(words, 0, ONE_RECORD) {
            break;
        }
        let header = Header::new(words[0]);
        let size = if header.0 == 0 { 1 } else { header.size() };
        match words.get(size..) {
            Some(rest) if size > 0 => words = rest,
            _ => return false,
        }
    }
    true
}
