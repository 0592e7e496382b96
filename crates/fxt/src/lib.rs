//! Builds FXT records in a byte buffer.
//!
//! Each method appends one record, except [`Encoder::arg`], which extends the latest. Times are in
//! ticks. A value too wide for its field panics: build broken input with [`Encoder::words`].
//!
//! ```
//! use tracemill_fxt::{Encoder, Value};
//!
//! let trace = Encoder::new()
//!     .magic()
//!     .string(1, "gfx")
//!     .thread(1, 10, 11)
//!     .begin(100, 1, 1, "frame")
//!     .arg("number", 7)
//!     .complete(110..150, (10, 11), "gfx", "draw")
//!     .arg("target", Value::Pointer(0x1000))
//!     .end(200, 1, 1, "frame")
//!     .to_vec();
//! assert_eq!(trace.len() % 8, 0);
//! ```

mod argument;
mod editing;
mod event;
mod metadata;
mod object;
mod profiler;
mod refs;
mod scheduler;

pub use argument::Value;
pub use event::{EventKind, Scope};
pub use object::{BlobKind, ObjectType};
pub use refs::{StringRef, ThreadRef};
pub use scheduler::ThreadState;

use argument::ArgumentList;

const WORD_BYTES: usize = 8;

/// The size of the largest record other than a large blob.
pub const MOST_RECORD_BYTES: usize = 4095 * WORD_BYTES;
/// The length of the longest string that the format allows.
pub const MOST_STRING_BYTES: usize = 32_000;
/// How many arguments a record can have.
pub const MOST_ARGUMENTS: usize = 15;
/// The highest slot of a string table.
pub const LAST_STRING_SLOT: u16 = 0x7fff;

/// Bits 0-3 of a record header.
#[derive(Clone, Copy)]
enum RecordType {
    Metadata = 0,
    Initialization = 1,
    String = 2,
    Thread = 3,
    Event = 4,
    Blob = 5,
    UserspaceObject = 6,
    KernelObject = 7,
    Scheduler = 8,
    Log = 9,
    Profiler = 10,
    Large = 15,
}

/// A growing run of little-endian FXT records.
#[derive(Clone, Debug, Default)]
pub struct Encoder {
    bytes: Vec<u8>,
    records: u64,
    /// Offset of the latest record's header.
    header_at: usize,
    /// Present while the latest record can take arguments.
    arguments: Option<ArgumentList>,
}

impl Encoder {
    /// An empty buffer. A trace starts with [`magic`](Self::magic).
    pub fn new() -> Self {
        Self::default()
    }

    /// The bytes so far.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// A copy of the bytes so far, to end a chain of calls.
    pub fn to_vec(&self) -> Vec<u8> {
        self.bytes.clone()
    }

    /// The number of bytes so far, which is the next record's offset.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether the buffer holds nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The number of records so far, not counting raw words.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Empties the buffer and keeps its allocation.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.records = 0;
        self.arguments = None;
    }

    /// Appends words unchecked, for padding and for broken or unknown records.
    pub fn words(&mut self, words: &[u64]) -> &mut Self {
        self.arguments = None;
        for &word in words {
            self.word(word);
        }
        self
    }

    /// Starts a record, whose size `seal` fills in.
    #[inline(always)]
    fn header(&mut self, record_type: RecordType, fields: u64) -> &mut Self {
        self.header_at = self.len();
        self.records += 1;
        self.arguments = None;
        self.word(record_type as u64 | fields)
    }

    /// Makes the latest record end where the buffer does.
    #[inline(always)]
    fn seal(&mut self) -> &mut Self {
        self.set_size(self.len() - self.header_at)
    }

    #[inline(always)]
    fn set_size(&mut self, bytes: usize) -> &mut Self {
        let size = bytes.div_ceil(WORD_BYTES) as u64;
        if self.word_at(self.header_at) & 0xf == RecordType::Large as u64 {
            self.set_field(self.header_at, 4, 35, size);
        } else {
            self.set_field(self.header_at, 4, 15, size);
        }
        self
    }

    #[inline(always)]
    fn word(&mut self, word: u64) -> &mut Self {
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self
    }

    #[inline(always)]
    fn padded(&mut self, bytes: &[u8]) -> &mut Self {
        if !bytes.is_empty() {
            self.bytes.extend_from_slice(bytes);
            let end = self.len().next_multiple_of(WORD_BYTES);
            self.word(0).bytes.truncate(end);
        }
        self
    }

    #[inline(always)]
    fn inline_string(&mut self, string: StringRef) -> &mut Self {
        self.padded(string.inline_bytes())
    }

    #[inline(always)]
    fn inline_thread(&mut self, thread: ThreadRef) -> &mut Self {
        match thread {
            ThreadRef::Index(_) => self,
            ThreadRef::Inline { pid, tid } => self.word(pid).word(tid),
        }
    }

    #[inline(always)]
    fn word_at(&self, offset: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[offset..].first_chunk().expect("a word was written here"))
    }

    #[inline(always)]
    fn set_field(&mut self, offset: usize, first_bit: u32, last_bit: u32, value: u64) {
        let mask = field(first_bit, last_bit, largest_value(first_bit, last_bit));
        let word = self.word_at(offset) & !mask | field(first_bit, last_bit, value);
        self.bytes[offset..offset + WORD_BYTES].copy_from_slice(&word.to_le_bytes());
    }
}

/// Places `value` in an inclusive range of bits, the way the format describes its fields.
#[inline(always)]
fn field(first_bit: u32, last_bit: u32, value: impl Into<u64>) -> u64 {
    let value = value.into();
    if value > largest_value(first_bit, last_bit) {
        too_wide(first_bit, last_bit, value);
    }
    value << first_bit
}

#[cold]
fn too_wide(first_bit: u32, last_bit: u32, value: u64) -> ! {
    panic!("{value} does not fit in bits {first_bit}-{last_bit}")
}

#[inline(always)]
fn largest_value(first_bit: u32, last_bit: u32) -> u64 {
    u64::MAX >> (63 - (last_bit - first_bit))
}
