//! Changes to a piece's text, applied as it is written so that the rest is never moved.

use std::cmp::Reverse;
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

    /// Replaces `range` with what `fill` adds. Ranges must not overlap. Of two insertions at one
    /// place, the later comes first.
    pub(super) fn replace(&mut self, range: Range<usize>, fill: impl FnOnce(&mut Buffer)) {
        let start = self.replacements.end();
        fill(&mut self.replacements);
        self.list.push((range, start..self.replacements.end()));
    }

    pub(super) fn remove(&mut self, range: Range<usize>) {
        self.replace(range, |_| {});
    }

    /// The edited text, with all that follows `text[front]` moved before the rest.
    pub(super) fn apply<'a>(&'a mut self, text: &'a [u8], front: usize) -> Vec<IoSlice<'a>> {
        self.list.sort_unstable_by_key(|(range, replacement)| {
            (range.start, range.end, Reverse(replacement.start))
        });
        let (back_edits, front_edits) =
            self.list.split_at(self.list.partition_point(|(range, _)| range.start <= front));
        let mut slices = Vec::with_capacity(2 * self.list.len() + 2);
        for (edits, mut at, end) in [(front_edits, front + 1, text.len()), (back_edits, 0, front)] {
            for (range, replacement) in edits {
                slices.extend(
                    [&text[at..range.start], &self.replacements[replacement.clone()]]
                        .map(IoSlice::new),
                );
                at = range.end;
            }
            slices.push(IoSlice::new(&text[at..end]));
        }
        slices.retain(|slice| !slice.is_empty());
        slices
    }
}
