//! The begins of one thread whose ends have not come, and the rows that wait for those ends.

use std::mem;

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
    /// Gives up the rows that wait with it, to be written now.
    pub(super) fn release(&mut self) -> Vec<u8> {
        self.released = true;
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
