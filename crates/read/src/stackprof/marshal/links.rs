//! The objects that later values can refer to by number.

use std::sync::Arc;

use crate::stackprof::values::Scalar;

/// What may be added before the values that nothing else uses are dropped.
const SPARE_BYTES: usize = 16 << 20;

/// Every frame id in a dump takes a number, so all objects are counted and only scalars are kept.
/// Those include what was skipped: a frame's file may first appear in the user's metadata.
#[derive(Default)]
pub(super) struct Links {
    count: usize,
    /// By rising number.
    kept: Vec<(usize, Scalar)>,
    added_bytes: usize,
}

impl Links {
    /// Numbers objects that are not kept.
    pub(super) fn pass(&mut self, objects: usize) {
        self.count += objects;
    }

    pub(super) fn keep(&mut self, value: Scalar) -> Scalar {
        self.added_bytes += 2 * size_of::<(usize, Scalar)>() + value.as_str().len();
        if self.added_bytes > SPARE_BYTES {
            self.kept.retain(
                |kept| matches!(&kept.1, Scalar::Text(text) if Arc::strong_count(text) > 1),
            );
            self.added_bytes = 0;
        }
        self.kept.push((self.count, value.clone()));
        self.count += 1;
        value
    }

    /// None if no object has that number yet.
    pub(super) fn get(&self, number: usize) -> Option<Scalar> {
        let found = self.kept.binary_search_by_key(&number, |kept| kept.0);
        (number < self.count)
            .then(|| found.map_or(Scalar::Other, |index| self.kept[index].1.clone()))
    }
}
