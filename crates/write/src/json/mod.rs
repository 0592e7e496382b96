//! JSON values, written straight into a buffer.

mod number;
mod string;

use tracemill_engine::Room;

pub(crate) use number::{Clock, Numbers};
pub(crate) use string::{Strings, longest, put_base64};

/// Short text that is rendered once and copied many times.
#[derive(Clone, Copy)]
pub(crate) struct Snippet<const N: usize> {
    bytes: [u8; N],
    len: u8,
}

impl<const N: usize> Snippet<N> {
    /// Up to this length it is copied without a loop.
    const QUICK: usize = if N > 64 { 32 } else { N };

    /// Panics if `text` is longer than `N` bytes.
    pub(crate) const fn new(text: &[u8]) -> Self {
        let mut bytes = [0; N];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text);
        Self { bytes, len: text.len() as u8 }
    }

    #[inline(always)]
    pub(crate) fn put(&self, room: &mut Room<'_>) {
        let len = usize::from(self.len);
        room.put_with(|spare| {
            if N == Self::QUICK || len <= Self::QUICK {
                spare[..Self::QUICK].copy_from_slice(&self.bytes[..Self::QUICK]);
            } else {
                spare[..len].copy_from_slice(&self.bytes[..len]);
            }
            len
        });
    }
}
