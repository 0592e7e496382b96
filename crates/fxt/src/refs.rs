//! References to strings and threads: a table slot, or the value itself.

const INLINE_STRING_FLAG: u64 = 0x8000;

/// A string in a record. Made from a `u16` slot, or from text or bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringRef<'a> {
    /// A slot of the provider's string table. Slot 0 is the empty string.
    Index(u16),
    /// Bytes carried by the record. They need not be UTF-8.
    Inline(&'a [u8]),
}

impl<'a> StringRef<'a> {
    #[inline(always)]
    pub(super) fn header_bits(self) -> u64 {
        let (flag, value) = match self {
            Self::Index(index) => (0, u64::from(index)),
            Self::Inline([]) => (0, 0),
            Self::Inline(bytes) => (INLINE_STRING_FLAG, bytes.len() as u64),
        };
        assert!(value < INLINE_STRING_FLAG, "{value} does not fit in a string reference");
        flag | value
    }

    #[inline(always)]
    pub(super) fn inline_bytes(self) -> &'a [u8] {
        match self {
            Self::Index(_) => &[],
            Self::Inline(bytes) => bytes,
        }
    }
}

impl From<u16> for StringRef<'_> {
    #[inline]
    fn from(index: u16) -> Self {
        Self::Index(index)
    }
}

impl<'a> From<&'a str> for StringRef<'a> {
    fn from(text: &'a str) -> Self {
        Self::Inline(text.as_bytes())
    }
}

impl<'a> From<&'a String> for StringRef<'a> {
    fn from(text: &'a String) -> Self {
        Self::Inline(text.as_bytes())
    }
}

impl<'a> From<&'a [u8]> for StringRef<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Inline(bytes)
    }
}

impl<'a, const N: usize> From<&'a [u8; N]> for StringRef<'a> {
    fn from(bytes: &'a [u8; N]) -> Self {
        Self::Inline(bytes)
    }
}

/// A thread in a record. Made from a `u8` slot, or from `(pid, tid)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadRef {
    /// A slot of the provider's thread table, from 1.
    Index(u8),
    /// Ids carried by the record.
    Inline {
        /// The process's koid.
        pid: u64,
        /// The thread's koid.
        tid: u64,
    },
}

impl ThreadRef {
    #[inline(always)]
    pub(super) fn header_bits(self) -> u64 {
        match self {
            Self::Index(index) => index.into(),
            Self::Inline { .. } => 0,
        }
    }
}

impl From<u8> for ThreadRef {
    #[inline]
    fn from(index: u8) -> Self {
        Self::Index(index)
    }
}

impl From<(u64, u64)> for ThreadRef {
    fn from((pid, tid): (u64, u64)) -> Self {
        Self::Inline { pid, tid }
    }
}
