//! Tables kept as lists in order of their keys, which cost less than maps where keys are millions.

/// Joins each row that has the key of the one before into that.
pub(crate) fn join_neighbours<K: Eq, V: Default>(
    rows: &mut Vec<(K, V)>,
    absorb: impl Fn(&mut V, V),
) {
    rows.dedup_by(|(key, later), (first_key, first)| {
        let is_same = key == first_key;
        if is_same {
            absorb(first, std::mem::take(later));
        }
        is_same
    });
}
