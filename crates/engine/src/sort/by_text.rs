//! Sorts values that start with a borrowed text.
//!
//! A comparison sort of a million names spends its time on cache misses, twenty for each name. This
//! one copies seven bytes of each at a time, and sorts those.

const STEP: usize = 7;
/// So few stay in the cache.
const FEW: usize = 32;

/// Sorts `values`, whose own order must be by `text` first.
pub(crate) fn sort<T: Ord + Copy>(values: &mut Vec<T>, text: impl Fn(&T) -> &str) {
    let mut order = Vec::from_iter((0..values.len()).map(|index| (0u64, index)));
    let mut pending = vec![(0, order.len(), 0)];
    while let Some((mut start, end, depth)) = pending.pop() {
        let group = &mut order[start..end];
        let rest = |index: usize| text(&values[index]).as_bytes().get(depth..);
        // Only equal texts come to a depth past their end.
        if group.len() <= FEW || rest(group[0].1).is_none() {
            group.sort_unstable_by_key(|&(_, index)| &values[index]);
            continue;
        }
        group.iter_mut().for_each(|(key, index)| *key = key_of(rest(*index).unwrap_or_default()));
        group.sort_unstable_by_key(|&(key, _)| key);
        for tied in group.chunk_by(|a, b| a.0 == b.0) {
            pending.extend((tied.len() > 1).then_some((start, start + tied.len(), depth + STEP)));
            start += tied.len();
        }
    }
    *values = order.into_iter().map(|(_, index)| values[index]).collect();
}

/// The first bytes, and then how many they are, which tells an end from a zero.
#[inline]
fn key_of(text: &[u8]) -> u64 {
    let head = &text[..text.len().min(STEP)];
    let bytes = head.iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
    bytes << (8 * (STEP - head.len())) << 8 | head.len() as u64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_a_comparison_sort(
            parts in prop::collection::vec((0..17usize, "[\u{0}aé]{0,2}", 0..50u8), 0..3000),
        ) {
            let owned = Vec::from_iter(parts.iter().map(|(len, end, tie)| ("a".repeat(*len) + end, *tie)));
            let mut values = Vec::from_iter(owned.iter().map(|(text, tie)| (&**text, *tie)));
            let mut expected = values.clone();
            expected.sort();
            super::sort(&mut values, |(text, _)| text);
            prop_assert_eq!(values, expected);
        }
    }
}
