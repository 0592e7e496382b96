//! An append-only byte buffer for hot loops.

use std::ops::{Deref, DerefMut};

use crate::pipeline::Piece;

/// Growable bytes. Unlike a `Vec` it lends its spare room, so that a short value can be stored with
/// one fixed-size copy and no branch on its length.
#[derive(Default)]
pub struct Buffer {
    storage: Vec<u8>,
    len: u32,
}

impl Buffer {
    /// How far a fixed-size copy may reach past the bytes that it adds.
    pub const SLACK: usize = 64;

    /// Makes room for `most` bytes and returns the means to add them.
    #[inline(always)]
    pub fn room(&mut self, most: usize) -> Room<'_> {
        let needed = self.end() + most + Self::SLACK;
        if needed > self.storage.len() {
            self.grow(needed);
        }
        Room { at: self.len, storage: &mut self.storage, len: &mut self.len }
    }

    /// Appends `bytes`.
    #[inline(always)]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.room(bytes.len()).put(bytes);
    }

    /// Drops all but the first `len` bytes.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.end().min(len) as u32;
    }

    /// The number of bytes, without the bounds check that going through the slice would cost.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.len as usize
    }

    /// The memory that it may have touched.
    pub(crate) fn footprint(&self) -> usize {
        self.storage.len()
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        assert!(needed <= u32::MAX as usize, "a buffer is sent on long before it holds 4 GiB");
        if needed > 2 * self.storage.len() + (1 << 20) {
            // Room for a long text is mostly for escapes that never come. Fresh zeros take no
            // memory until they are written.
            let kept = std::mem::replace(&mut self.storage, vec![0; needed]);
            return self.storage[..kept.len()].copy_from_slice(&kept);
        }
        // Zeroing touches the pages, so it goes in small steps while the `Vec` doubles beneath.
        self.storage.resize(needed + (needed / 2).min(32 << 10), 0);
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.storage[..self.len as usize]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[..self.len as usize]
    }
}

impl Piece for Buffer {
    #[inline]
    fn size(&self) -> usize {
        self.len as usize
    }

    #[inline]
    fn clear(&mut self) {
        self.len = 0;
    }
}

/// The spare room of a [`Buffer`]. Adding more than was asked for may panic.
///
/// It has no `Drop` and lends itself to nothing, so that its position stays in a register.
pub struct Room<'a> {
    storage: &'a mut [u8],
    /// Narrow, so that adding to it needs no overflow check.
    at: u32,
    len: &'a mut u32,
}

impl Room<'_> {
    /// Appends `bytes`.
    #[inline(always)]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.spare(bytes.len()).copy_from_slice(bytes);
        self.advance(bytes.len());
    }

    /// Appends the first `len` of `bytes`, by copying them all.
    #[inline(always)]
    pub fn put_prefix<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        const { assert!(N <= Buffer::SLACK) };
        self.spare(N).copy_from_slice(bytes);
        self.advance(len);
    }

    /// The next `len` bytes, to be filled and then kept with [`Room::advance`].
    #[inline(always)]
    pub fn spare(&mut self, len: usize) -> &mut [u8] {
        let at = self.end();
        &mut self.storage[at..at + len]
    }

    /// Keeps `len` of the spare bytes.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.at += len as u32;
        *self.len = self.at;
    }

    /// The buffer's length so far.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.at as usize
    }
}
