//! Profilo's lines, with their ids and deltas.

use crate::workload::decimal;

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub time_us: u64,
    pub tid: u64,
    pub arg1: i64,
    pub arg3: i64,
}

pub struct Log {
    pub text: Vec<u8>,
    next_id: i64,
    /// The numbers of the last standard line.
    previous: [i64; 6],
}

impl Log {
    pub fn new(header: String) -> Self {
        Self { text: header.into_bytes(), next_id: 1, previous: [0; 6] }
    }

    /// Returns the entry's id.
    pub fn standard(&mut self, kind: &str, entry: Entry) -> i64 {
        let id = self.allocate();
        self.standard_line(id, kind, entry);
        id
    }

    /// Takes one id for the whole stack, so that its lines' ids overlap later ones, as real ones do.
    pub fn stack(&mut self, entry: Entry, root_first: impl Iterator<Item = i64>) {
        for (id, frame) in (self.allocate()..).zip(root_first) {
            self.standard_line(id, "STACK_FRAME", Entry { arg3: frame, ..entry });
        }
    }

    /// Returns the string's id.
    pub fn string(&mut self, kind: &str, parent: i64, text: &str) -> i64 {
        let id = self.allocate();
        self.begin_line(id, kind);
        self.number(parent);
        self.word(text);
        self.text.push(b'\n');
        id
    }

    pub fn pair(&mut self, parent: i64, key: &str, value: &str) {
        let key = self.string("STRING_KEY", parent, key);
        self.string("STRING_VALUE", key, value);
    }

    fn allocate(&mut self) -> i64 {
        self.next_id += 1;
        self.next_id - 1
    }

    fn standard_line(&mut self, id: i64, kind: &str, entry: Entry) {
        let numbers = [id, entry.time_us as i64, entry.tid as i64, entry.arg1, 0, entry.arg3];
        let previous = std::mem::replace(&mut self.previous, numbers);
        self.begin_line(id - previous[0], kind);
        for (number, previous) in numbers.into_iter().zip(previous).skip(1) {
            self.number(number.wrapping_sub(previous));
        }
        self.text.push(b'\n');
    }

    fn begin_line(&mut self, id: i64, kind: &str) {
        decimal::push(&mut self.text, id);
        self.word(kind);
    }

    fn number(&mut self, number: i64) {
        self.text.push(b'|');
        decimal::push(&mut self.text, number);
    }

    fn word(&mut self, word: &str) {
        self.text.push(b'|');
        self.text.extend_from_slice(word.as_bytes());
    }
}
