//! The two spellings of a dump's one hash.

use std::collections::HashMap;

use crate::workload::decimal;

/// Takes values in order. A hash's keys and values alternate.
pub trait Container {
    /// About what one frame takes, with its counters.
    const FRAME_BYTES: u64;

    /// What an integer takes as an item of an array.
    fn integer_bytes(value: u64) -> u64;

    fn buffer(&mut self) -> &mut Vec<u8>;
    fn begin_hash(&mut self, pairs: usize);
    fn end_hash(&mut self);
    fn begin_array(&mut self, items: usize);
    fn end_array(&mut self);
    fn symbol_key(&mut self, name: &'static str);
    fn integer_key(&mut self, value: u64);
    fn symbol(&mut self, name: &'static str);
    fn integer(&mut self, value: u64);
    fn float(&mut self, digits: &str);
    fn nil(&mut self);
    /// A string with no encoding, as most method names are.
    fn binary(&mut self, text: &str);
    /// A UTF-8 string that is one object wherever it occurs, as a file's name is.
    fn shared(&mut self, text: &str);
}

/// Integers from here on are written as big ones.
const FIRST_BIG: u64 = 1 << 30;

pub struct Marshal {
    bytes: Vec<u8>,
    symbols: Vec<&'static str>,
    /// How many values have taken a number that a link could name.
    objects: u64,
    shared: HashMap<String, u64>,
}

impl Marshal {
    pub fn new() -> Self {
        Self { bytes: vec![4, 8], symbols: Vec::new(), objects: 0, shared: HashMap::new() }
    }

    fn tagged(&mut self, tag: u8, number: u64) {
        self.bytes.push(tag);
        match number {
            0 => self.bytes.push(0),
            1..123 => self.bytes.push(number as u8 + 5),
            _ => {
                let len = significant_bytes(number);
                self.bytes.push(len as u8);
                self.bytes.extend_from_slice(&number.to_le_bytes()[..len]);
            }
        }
    }

    fn object(&mut self, tag: u8, len: usize) {
        self.objects += 1;
        self.tagged(tag, len as u64);
    }
}

fn significant_bytes(number: u64) -> usize {
    number.ilog2() as usize / 8 + 1
}

impl Container for Marshal {
    const FRAME_BYTES: u64 = 105;

    fn integer_bytes(value: u64) -> u64 {
        match value {
            0..123 => 2,
            123..FIRST_BIG => 2 + significant_bytes(value) as u64,
            _ => 3 + significant_bytes(value).next_multiple_of(2) as u64,
        }
    }

    fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    fn begin_hash(&mut self, pairs: usize) {
        self.object(b'{', pairs);
    }

    fn end_hash(&mut self) {}

    fn begin_array(&mut self, items: usize) {
        self.object(b'[', items);
    }

    fn end_array(&mut self) {}

    fn symbol_key(&mut self, name: &'static str) {
        self.symbol(name);
    }

    fn integer_key(&mut self, value: u64) {
        self.integer(value);
    }

    fn symbol(&mut self, name: &'static str) {
        if let Some(index) = self.symbols.iter().position(|&symbol| symbol == name) {
            return self.tagged(b';', index as u64);
        }
        self.symbols.push(name);
        self.tagged(b':', name.len() as u64);
        self.bytes.extend_from_slice(name.as_bytes());
    }

    fn integer(&mut self, value: u64) {
        if value < FIRST_BIG {
            return self.tagged(b'i', value);
        }
        let words = significant_bytes(value).div_ceil(2);
        self.bytes.push(b'l');
        self.object(b'+', words);
        self.bytes.extend_from_slice(&value.to_le_bytes()[..2 * words]);
    }

    fn float(&mut self, digits: &str) {
        self.object(b'f', digits.len());
        self.bytes.extend_from_slice(digits.as_bytes());
    }

    fn nil(&mut self) {
        self.bytes.push(b'0');
    }

    fn binary(&mut self, text: &str) {
        self.object(b'"', text.len());
        self.bytes.extend_from_slice(text.as_bytes());
    }

    fn shared(&mut self, text: &str) {
        if let Some(&object) = self.shared.get(text) {
            return self.tagged(b'@', object);
        }
        self.shared.insert(text.to_owned(), self.objects);
        self.bytes.push(b'I');
        self.binary(text);
        // One instance variable, the encoding.
        self.bytes.push(1 + 5);
        self.symbol("E");
        self.bytes.push(b'T');
    }
}

/// Escapes nothing, because no generated name needs it.
pub struct Json {
    text: Vec<u8>,
    after_value: bool,
}

impl Json {
    pub fn new() -> Self {
        Self { text: Vec::new(), after_value: false }
    }

    fn begin_value(&mut self) {
        if std::mem::replace(&mut self.after_value, true) {
            self.text.push(b',');
        }
    }

    /// Adds punctuation that takes no comma after it.
    fn open(&mut self, mark: u8) {
        self.text.push(mark);
        self.after_value = false;
    }

    fn close(&mut self, mark: u8) {
        self.text.push(mark);
        self.after_value = true;
    }
}

impl Container for Json {
    const FRAME_BYTES: u64 = 205;

    fn integer_bytes(value: u64) -> u64 {
        decimal::len(value as i64) + 1
    }

    fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }

    fn begin_hash(&mut self, _: usize) {
        self.begin_value();
        self.open(b'{');
    }

    fn end_hash(&mut self) {
        self.close(b'}');
    }

    fn begin_array(&mut self, _: usize) {
        self.begin_value();
        self.open(b'[');
    }

    fn end_array(&mut self) {
        self.close(b']');
    }

    fn symbol_key(&mut self, name: &'static str) {
        self.binary(name);
        self.open(b':');
    }

    fn integer_key(&mut self, value: u64) {
        self.binary(&value.to_string());
        self.open(b':');
    }

    fn symbol(&mut self, name: &'static str) {
        self.binary(name);
    }

    fn integer(&mut self, value: u64) {
        self.begin_value();
        decimal::push(&mut self.text, value as i64);
    }

    fn float(&mut self, digits: &str) {
        self.begin_value();
        self.text.extend_from_slice(digits.as_bytes());
    }

    fn nil(&mut self) {
        self.begin_value();
        self.text.extend_from_slice(b"null");
    }

    fn binary(&mut self, text: &str) {
        self.begin_value();
        self.text.push(b'"');
        self.text.extend_from_slice(text.as_bytes());
        self.text.push(b'"');
    }

    fn shared(&mut self, text: &str) {
        self.binary(text);
    }
}
