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

    /// Whether a correct producer could have written this. Few other words pass.
    pub(super) fn is_sound(self) -> bool {
        let size = self.size() as u64;
        let clear_from = |bit| self.bits(bit, 63) == 0;
        match self.kind() {
            METADATA => {
                (1..=33).contains(&size) && (1..=4).contains(&self.bits(16, 19)) && clear_from(60)
            }
            INITIALIZATION => (2..=8).contains(&size) && clear_from(16),
            STRING => size == 1 + self.bits(32, 46).div_ceil(8) && clear_from(47),
            THREAD => size == 3 && clear_from(24),
            EVENT => {
                let inline = |reference: u64| {
                    if reference >= 0x8000 { (reference - 0x8000).div_ceil(8) } else { 0 }
                };
                let thread = if self.bits(24, 31) == 0 { 2 } else { 0 };
                let arguments = self.bits(20, 23);
                let least =
                    2 + thread + inline(self.bits(32, 47)) + inline(self.bits(48, 63)) + arguments;
                self.bits(16, 19) <= 10 && size >= least && (arguments > 0 || size <= least + 1)
            }
            BLOB => size > self.bits(32, 46).div_ceil(8) && (1..=3).contains(&self.bits(48, 63)),
            USERSPACE_OBJECT | KERNEL_OBJECT => {
                size >= 2 && self.bits(24, 39) != 0 && clear_from(44)
            }
            SCHEDULER => (2..=64).contains(&size) && self.bits(60, 63) <= 2,
            LOG => {
                (2..=4).contains(&size.wrapping_sub(self.bits(16, 30).div_ceil(8)))
                    && clear_from(40)
            }
            PROFILER => (2..=259).contains(&size) && self.bits(16, 19) <= 2 && clear_from(60),
            LARGE => size >= 3 && self.bits(36, 39) == 0 && clear_from(41),
            _ => false,
        }
    }
}
