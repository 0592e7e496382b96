//! JSON values, written straight into a buffer.

mod field;
mod number;
mod string;

use tracemill_engine::Room;

pub(crate) use field::{BigInts, JS_EXACT, put_field};
pub(crate) use number::{Clock, Numbers};
pub(crate) use string::{Strings, longest, put_base64};

/// Short text that is rendered once and copied many times. The last byte is its length.
#[derive(Clone, Copy)]
pub(crate) struct Snippet<const N: usize>([u8; N]);

impl<const N: usize> Snippet<N> {
    /// Panics unless `text` is shorter than `N` bytes.
    pub(crate) const fn new(text: &[u8]) -> Self {
        let mut bytes = [0; N];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text);
        assert!(text.len() < N);
        bytes[N - 1] = text.len() as u8;
        Self(bytes)
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.0[N - 1].into()
    }

    /// The text, and whatever follows it.
    #[inline(always)]
    pub(crate) fn padded(&self) -> &[u8; N] {
        &self.0
    }

    #[inline(always)]
    pub(crate) fn put(&self, room: &mut Room<'_>) {
        room.put_prefix(&self.0, self.len());
    }
}
