//! The begins of one thread whose ends have not come, and the rows that wait for those ends.

use std::mem;
use std::ops::Range;

use tracemill_model::{Fingerprint, Nanos, ProviderId};

use super::slice_ends::RowPlace;

/// How many of the innermost begins a search looks at, which keeps hostile input linear.
const SEARCH_DEPTH: usize = 256;

pub(super) struct Open {
    pub(super) time: Nanos,
    pub(super) key: Fingerprint,
    pub(super) provider: ProviderId,
    pub(super) row: OpenRow,
    /// The rows of finished slices that start together with it. They wait for its end, since a
    /// complete event that encloses them may yet come.
    pub(super) inside: Vec<u8>,
    /// The complete events among them, outermost first: each one's end, and the rows within it.
    pub(super) layers: Vec<(Nanos, Range<usize>)>,
    /// Whether some of those rows could not wait.
    pub(super) released: bool,
}

pub(super) enum OpenRow {
    Written,
    InPiece(RowPlace),
    /// To be written just before its end.
    Held(Vec<u8>),
}

impl Open {
    /// Puts the begin and end of a complete event around the waiting rows, but within the complete
    /// events that outlast it. Some producers write those first.
    pub(super) fn wrap(&mut self, [begin, end]: [&[u8]; 2], until: Nanos) {
        let depth = self.layers.partition_point(|&(outer, _)| outer > until);
        let (outer, inner) = self.layers.split_at_mut(depth);
        let rows = outer.last().map_or(0..self.inside.len(), |(_, rows)| rows.clone());
        self.inside.splice(rows.end..rows.end, end.iter().copied());
        self.inside.splice(rows.start..rows.start, begin.iter().copied());
        let moved = |rows: &Range<usize>| rows.start + begin.len()..rows.end + begin.len();
        outer.iter_mut().for_each(|(_, rows)| rows.end += begin.len() + end.len());
        inner.iter_mut().for_each(|(_, rows)| *rows = moved(rows));
        self.layers.insert(depth, (until, moved(&rows)));
    }

    /// Gives up the rows that wait with it, to be written now.
    pub(super) fn release(&mut self) -> Vec<u8> {
        self.released = true;
        self.layers.clear();
        let inside = mem::take(&mut self.inside);
        match mem::replace(&mut self.row, OpenRow::Written) {
            OpenRow::Held(row) => [row, inside].concat(),
            _ => inside,
        }
    }
}

/// In file order. The begins that are not held are the stack that chrome://tracing has.
pub(super) type Stack = Vec<Open>;

/// The index of the first begin that searches look at.
pub(super) fn search_start(stack: &[Open]) -> usize {
    stack.len().saturating_sub(SEARCH_DEPTH)
}

/// The innermost begin that is not after `time`, and of `provider` if there is one.
#[inline]
pub(super) fn enclosing(stack: &[Open], provider: ProviderId, time: Nanos) -> Option<usize> {
    let mut earlier =
        (search_start(stack)..stack.len()).rev().filter(|&index| stack[index].time <= time);
    earlier.clone().find(|&index| stack[index].provider == provider).or_else(|| earlier.next())
}

/// The enclosing begin, if that is at `time` too.
#[inline]
pub(super) fn tied_parent(stack: &[Open], provider: ProviderId, time: Nanos) -> Option<usize> {
    enclosing(stack, provider, time).filter(|&index| stack[index].time == time)
}
