//! An append-only byte buffer for hot loops.

use std::ops::{Deref, DerefMut};

use crate::pipeline::Piece;

/// Growable bytes. Unlike a `Vec` it lends its spare room, so that a short value can be stored with
/// one fixed-size copy and no branch on its length.
#[derive(Default)]
pub struct Buffer {
    storage: Vec<u8>,
    len: usize,
}

impl Buffer {
    /// How far a fixed-size copy may reach past the bytes that it adds.
    pub const SLACK: usize = 64;

    /// Makes room for `most` bytes and returns the means to add them.
    #[inline(always)]
    pub fn room(&mut self, most: usize) -> Room<'_> {
        let needed = self.len + most + Self::SLACK;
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
        self.len = self.len.min(len);
    }

    /// The number of bytes, without the bounds check that going through the slice would cost.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.len
    }

    /// The memory that it has touched.
    pub fn footprint(&self) -> usize {
        self.storage.len()
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        // Zeroing touches the pages, so it goes in small steps while the `Vec` doubles beneath.
        self.storage.resize(needed + (needed / 2).min(32 << 10), 0);
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.storage[..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[..self.len]
    }
}

impl Piece for Buffer {
    #[inline]
    fn size(&self) -> usize {
        self.len
    }

    #[inline]
    fn clear(&mut self) {
        self.len = 0;
    }
}

/// The spare room of a [`Buffer`]. It keeps its position in a register until it is dropped.
/// Adding more than was asked for may panic.
pub struct Room<'a> {
    storage: &'a mut [u8],
    at: usize,
    len: &'a mut usize,
}

impl Room<'_> {
    /// Appends `bytes`.
    #[inline(always)]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.storage[self.at..self.at + bytes.len()].copy_from_slice(bytes);
        self.at += bytes.len();
    }

    /// Appends the first `len` of `bytes`, by copying them all.
    #[inline(always)]
    pub fn put_prefix<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        const { assert!(N <= Buffer::SLACK) };
        self.storage[self.at..self.at + N].copy_from_slice(bytes);
        self.at += len;
    }

    /// Lends the spare room to `fill`, which returns how much of it to keep.
    #[inline(always)]
    pub fn put_with(&mut self, fill: impl FnOnce(&mut [u8]) -> usize) {
        self.at += fill(&mut self.storage[self.at..]);
    }

    /// The buffer's length so far.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.at
    }
}

impl Drop for Room<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.len = self.at;
    }
}
