//! How the tables reach the workers.
//!
//! Each decoder keeps its own tables. To catch up on the chunks that others decoded, it replays
//! their definition records, which the tokenizer chains into a list. Handing a chunk its state thus
//! costs one pointer, however often slots are redefined, and links die once all have passed them.

use std::sync::{Arc, OnceLock};

use super::header::Word;

/// A point in the list.
#[derive(Clone, Default)]
pub(super) struct Definitions(Arc<Link>);

#[derive(Default)]
struct Link {
    records: Vec<Word>,
    next: OnceLock<Arc<Link>>,
}

impl Drop for Link {
    /// A loop, because the default would recurse down the list.
    fn drop(&mut self) {
        let mut next = self.next.take();
        while let Some(mut link) = next.and_then(Arc::into_inner) {
            next = link.next.take();
        }
    }
}

impl Definitions {
    /// Adds `records` at this point, which must be the end, and moves past them.
    pub(super) fn append(&mut self, records: Vec<Word>) {
        if !records.is_empty() {
            self.0 = self
                .0
                .next
                .get_or_init(|| Arc::new(Link { records, next: OnceLock::new() }))
                .clone();
        }
    }

    /// Moves on to `later`, lending the records in between.
    pub(super) fn advance_to(&mut self, later: &Self, mut replay: impl FnMut(&[Word])) {
        while !Arc::ptr_eq(&self.0, &later.0) {
            self.0 = self.0.next.get().expect("a decoder's chunks come in file order").clone();
            replay(&self.0.records);
        }
    }
}
