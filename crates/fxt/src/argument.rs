//! Named values attached to a record.

use super::{Encoder, StringRef, WORD_BYTES, field};

/// An argument's value. `()`, numbers, `bool` and `&str` convert to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A name without a value.
    Null,
    /// A signed integer held in the argument's header.
    I32(i32),
    /// An unsigned integer held in the argument's header.
    U32(u32),
    /// A signed word.
    I64(i64),
    /// An unsigned word.
    U64(u64),
    /// A double.
    Double(f64),
    /// An inline or indexed string.
    String(StringRef<'a>),
    /// An address.
    Pointer(u64),
    /// A kernel object's id.
    Koid(u64),
    /// A boolean.
    Bool(bool),
    /// Opaque bytes.
    Blob(&'a [u8]),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl<'a> From<$source> for Value<'a> {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(i32 => I32, u32 => U32, i64 => I64, u64 => U64, f64 => Double, bool => Bool);
value_from!(&'a str => String, &'a String => String, StringRef<'a> => String);

impl From<()> for Value<'_> {
    fn from((): ()) -> Self {
        Self::Null
    }
}

/// Where a record keeps its arguments and their count.
#[derive(Clone, Copy, Debug)]
pub(super) struct ArgumentList {
    count: u8,
    count_word_at: usize,
    count_first_bit: u32,
    end: usize,
}

impl Encoder {
    /// Adds an argument to the latest record.
    ///
    /// # Panics
    ///
    /// If that record takes no arguments, or has 15 already.
    #[inline(always)]
    pub fn arg<'a>(
        &mut self,
        name: impl Into<StringRef<'a>>,
        value: impl Into<Value<'a>>,
    ) -> &mut Self {
        let mut list = self.arguments.expect("the latest record takes no arguments");
        let tail_bytes = self.len() - list.end;
        // A tail word or a payload belongs after the arguments.
        let tail_word = (tail_bytes == WORD_BYTES).then(|| self.word_at(list.end));
        if tail_word.is_some() {
            self.bytes.truncate(list.end);
        }
        self.append_argument(name.into(), value.into());
        match tail_word {
            Some(word) => _ = self.word(word),
            None if tail_bytes > 0 => self.bytes[list.end..].rotate_left(tail_bytes),
            None => {}
        }
        list.end = self.len() - tail_bytes;
        list.count += 1;
        let first_bit = list.count_first_bit;
        self.set_field(list.count_word_at, first_bit, first_bit + 3, list.count.into());
        self.arguments = Some(list);
        self.seal()
    }

    /// Marks the current position as the place for arguments, counted in the record's `count_word`.
    #[inline(always)]
    pub(super) fn argument_list(&mut self, count_word: usize, count_first_bit: u32) -> &mut Self {
        self.arguments = Some(ArgumentList {
            count: 0,
            count_word_at: self.header_at + count_word * WORD_BYTES,
            count_first_bit,
            end: self.len(),
        });
        self
    }

    #[inline(always)]
    fn append_argument(&mut self, name: StringRef, value: Value) {
        let (value_type, in_header, word, bytes): (u64, u64, _, &[u8]) = match value {
            Value::Null => (0, 0, None, &[]),
            Value::I32(number) => (1, number.cast_unsigned().into(), None, &[]),
            Value::U32(number) => (2, number.into(), None, &[]),
            Value::I64(number) => (3, 0, Some(number.cast_unsigned()), &[]),
            Value::U64(number) => (4, 0, Some(number), &[]),
            Value::Double(number) => (5, 0, Some(number.to_bits()), &[]),
            Value::String(string) => (6, string.header_bits(), None, string.inline_bytes()),
            Value::Pointer(address) => (7, 0, Some(address), &[]),
            Value::Koid(koid) => (8, 0, Some(koid), &[]),
            Value::Bool(flag) => (9, flag.into(), None, &[]),
            Value::Blob(bytes) => (10, bytes.len() as u64, None, bytes),
        };
        let words = |bytes: &[u8]| bytes.len().div_ceil(WORD_BYTES) as u64;
        let size = 1 + words(name.inline_bytes()) + words(bytes) + u64::from(word.is_some());
        let fields = field(16, 31, name.header_bits()) | field(32, 63, in_header);
        self.word(value_type | field(4, 15, size) | fields);
        self.inline_string(name).padded(bytes);
        if let Some(word) = word {
            self.word(word);
        }
    }
}
