//! Opaque data, of any size.

use std::fmt;

use crate::{Arg, Nanos, Text, Thread};

/// Opaque data.
#[derive(Clone, Copy, Debug)]
pub struct Blob<'a> {
    /// What the data is.
    pub kind: BlobKind,
    /// Its category, perhaps empty.
    pub category: Text<'a>,
    /// Its name.
    pub name: Text<'a>,
    /// When and where it was recorded, if it belongs to a moment.
    pub origin: Option<(Nanos, Thread)>,
    /// Its arguments.
    pub args: &'a [Arg<'a>],
    /// The data.
    pub payload: Payload<'a>,
}

/// What a [`Blob`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobKind {
    /// Anything.
    Raw,
    /// Part of a Perfetto protobuf stream.
    Perfetto,
}

/// Bytes that may be larger than memory, and so are lent a piece at a time.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    bytes: &'a [u8],
    release: &'a dyn Fn(&[u8]),
}

impl<'a> Payload<'a> {
    /// Wraps `bytes`. `release` is told of each piece that is no longer needed.
    pub fn new(bytes: &'a [u8], release: &'a dyn Fn(&[u8])) -> Self {
        Self { bytes, release }
    }

    /// The length in bytes.
    pub fn size(self) -> usize {
        self.bytes.len()
    }

    /// Lends the bytes in pieces of `size`, of which only the last may be shorter.
    pub fn for_each_piece(self, size: usize, mut take: impl FnMut(&[u8])) {
        for piece in self.bytes.chunks(size) {
            take(piece);
            if self.bytes.len() > size {
                (self.release)(piece);
            }
        }
    }
}

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.size())
    }
}
