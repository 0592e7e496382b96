//! Sorts the rows of one lane, which are usually almost in order.
//!
//! Slices written child first are each a little out of place, and insertion fixes that. Providers
//! take turns, so a lane also has long stretches that overlap in time, and those are merged.

use super::Key;

/// How far a row may move by insertion. One that would go further starts a new stretch.
const NEARBY: usize = 24;
/// The rows that merging may shift, for each row of the lane, before a general sort is cheaper.
const SHIFTS_PER_ROW: usize = 48;

/// `a < b`, quick where the first words differ.
#[inline(always)]
pub(super) fn precedes(a: Key, b: Key) -> bool {
    if a[0] == b[0] { (a[1], a[2]) < (b[1], b[2]) } else { a[0] < b[0] }
}

pub(super) fn sort<T: Copy>(rows: &mut [T], key: impl Fn(&T) -> Key + Copy) {
    if let [first, .., last] = &*rows
        && rows.len() > 4 * NEARBY
    {
        // A trace that was written backwards.
        let middle = key(&rows[rows.len() / 2]);
        if precedes(key(last), middle) && precedes(middle, key(first)) {
            rows.reverse();
        }
    }
    let (mut sorted, mut shifted, mut displaced) = (0, 0, Vec::new());
    while sorted < rows.len() {
        let end = sorted + sort_stretch(&mut rows[sorted..], key);
        shifted += merge(&mut rows[..end], sorted, key, &mut displaced)
            + displaced.len() * SHIFTS_PER_ROW / 2;
        sorted = end;
        // Rows in no order make stretches that are barely longer than insertion reaches.
        let in_no_order = sorted < 4 * NEARBY && displaced.len() > NEARBY / 2;
        if in_no_order || shifted > SHIFTS_PER_ROW * (sorted + rows.len() / 8) {
            return rows.sort_unstable_by_key(|row| {
                let [major, middle, minor] = key(row);
                (u128::from(major) << 64 | u128::from(middle), minor)
            });
        }
    }
}

/// Sorts the first stretch, and returns its length.
fn sort_stretch<T: Copy>(rows: &mut [T], key: impl Fn(&T) -> Key) -> usize {
    for index in 1..rows.len() {
        let (row, mut place) = (rows[index], index);
        let precedes_row_at = |rows: &[T], other: usize| precedes(key(&row), key(&rows[other]));
        if !precedes_row_at(rows, index - 1) {
            continue;
        }
        if index >= NEARBY && precedes_row_at(rows, index - NEARBY) {
            return index;
        }
        while place > 0 && precedes_row_at(rows, place - 1) {
            rows[place] = rows[place - 1];
            place -= 1;
        }
        rows[place] = row;
    }
    rows.len()
}

/// Merges the sorted rows from `middle` into those before it, and returns how many of those moved.
/// Only the overlap is touched.
fn merge<T: Copy>(
    rows: &mut [T],
    middle: usize,
    key: impl Fn(&T) -> Key,
    displaced: &mut Vec<T>,
) -> usize {
    displaced.clear();
    let Some(last) = rows[..middle].last().map(&key) else { return 0 };
    displaced.extend(rows[middle..].iter().take_while(|row| precedes(key(row), last)));
    let mut end = middle;
    for (before, row) in displaced.iter().enumerate().rev() {
        let follows = |other: &T| precedes(key(row), key(other));
        // Doubling steps first, because the place is usually near.
        let mut reach = 1;
        while reach <= end && follows(&rows[end - reach]) {
            reach *= 2;
        }
        let from = end.saturating_sub(reach);
        let place = from + rows[from..end - reach / 2].partition_point(|other| !follows(other));
        if place < end {
            rows.copy_within(place..end, place + before + 1);
        }
        rows[place + before] = *row;
        end = place;
    }
    middle - end
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn overlapping_stretches_come_out_sorted(
            stretches in prop::collection::vec((0..3000u64, 1..30u64, prop::collection::vec(0..40u64, 0..200)), 0..12),
        ) {
            let times = stretches.iter().flat_map(|(start, step, jitters)| (0..).zip(jitters).map(move |(index, jitter)| start + index * step + jitter));
            let mut rows: Vec<_> = times.zip(0..).map(|(time, position)| [time, 0, position]).collect();
            let mut expected = rows.clone();
            expected.sort_unstable();
            super::sort(&mut rows, |&key| key);
            prop_assert_eq!(rows, expected);
        }
    }
}
