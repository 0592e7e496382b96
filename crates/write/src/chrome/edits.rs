//! Changes to a piece's text, applied as it is written so that the rest is never moved.

use std::io::IoSlice;
use std::ops::Range;

use tracemill_engine::Buffer;

#[derive(Default)]
pub(super) struct Edits {
    /// A range of the text, and the range of `replacements` that takes its place.
    list: Vec<(Range<usize>, Range<usize>)>,
    replacements: Buffer,
}

impl Edits {
    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.replacements.truncate(0);
    }

    /// Ranges must not overlap. Insertions at one place keep their order.
    pub(super) fn replace(&mut self, range: Range<usize>, new: &[u8]) {
        let start = self.replacements.end();
        self.replacements.put(new);
        self.list.push((range, start..self.replacements.end()));
    }

    pub(super) fn remove(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.list.push((range, 0..0));
        }
    }

    /// Removes a range, and returns what it held.
    pub(super) fn take(&mut self, text: &[u8], range: Range<usize>) -> Vec<u8> {
        self.remove(range.clone());
        text[range].to_vec()
    }

    /// The edited text.
    pub(super) fn apply<'a>(&'a mut self, text: &'a [u8]) -> Vec<IoSlice<'a>> {
        self.list.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut slices, mut at) = (Vec::with_capacity(2 * self.list.len() + 1), 0);
        for (range, replacement) in &self.list {
            let parts = [&text[at..range.start], &self.replacements[replacement.clone()]];
            slices.extend(parts.map(IoSlice::new));
            at = range.end;
        }
        slices.push(IoSlice::new(&text[at..]));
        slices.retain(|slice| !slice.is_empty());
        slices
    }
}
