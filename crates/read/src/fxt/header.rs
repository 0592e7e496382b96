//! The first word of a record.

/// One word of the input.
pub(super) type Word = [u8; 8];

pub(super) const METADATA: u64 = 0;
pub(super) const INITIALIZATION: u64 = 1;
pub(super) const STRING: u64 = 2;
pub(super) const THREAD: u64 = 3;
pub(super) const EVENT: u64 = 4;
pub(super) const BLOB: u64 = 5;
pub(super) const USERSPACE_OBJECT: u64 = 6;
pub(super) const KERNEL_OBJECT: u64 = 7;
pub(super) const SCHEDULER: u64 = 8;
pub(super) const LOG: u64 = 9;
pub(super) const PROFILER: u64 = 10;
pub(super) const LARGE: u64 = 15;

/// The kind of metadata that selects a provider.
pub(super) const PROVIDER_SECTION: u64 = 2;

/// The most words in a record that is not a large one.
pub(super) const MOST_WORDS: usize = 4095;

/// A word of bit fields: the header of a record or an argument.
#[derive(Clone, Copy)]
pub(super) struct Header(pub u64);

impl Header {
    #[inline(always)]
    pub(super) fn new(word: Word) -> Self {
        Self(u64::from_le_bytes(word))
    }

    /// Bits `first` to `last`, inclusive, as the specification numbers them.
    #[inline(always)]
    pub(super) fn bits(self, first: u32, last: u32) -> u64 {
        (self.0 << (63 - last)) >> (63 - last + first)
    }

    #[inline(always)]
    pub(super) fn kind(self) -> u64 {
        self.bits(0, 3)
    }

    /// The size in words, header included, of anything but a large record.
    #[inline(always)]
    pub(super) fn small_size(self) -> usize {
        self.bits(4, 15) as usize
    }

    /// The record's size in words, header included.
    #[inline(always)]
    pub(super) fn size(self) -> usize {
        if self.kind() == LARGE { self.bits(4, 35) as usize } else { self.small_size() }
    }

    /// Whether the record changes how later ones are read.
    #[inline(always)]
    pub(super) fn is_definition(self) -> bool {
        self.kind() <= THREAD
    }

    /// Whether it is all of a record that selects a provider.
    #[inline(always)]
    pub(super) fn is_bare_switch(self) -> bool {
        self.bits(0, 19) == METADATA | 1 << 4 | PROVIDER_SECTION << 16
    }

    /// This header with another size. Not for a large record.
    pub(super) fn with_small_size(self, size: usize) -> Word {
        (self.0 & !0xfff0 | (size as u64) << 4).to_le_bytes()
    }
}
