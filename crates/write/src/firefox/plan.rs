//! The document as a series of items, which is the same for both containers.

use tracemill_engine::Buffer;

use super::columns::{Column, Rows};
use crate::json::Numbers;

/// How cells become values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// The cell itself.
    Integer,
    /// The same, in a column that JSLB may hold as 32-bit integers.
    Integer32,
    /// A stack's id in a table whose rows start at this row of the document's. Zero is null.
    Stack(u64),
    /// Nanoseconds, to be written as milliseconds.
    Millis,
    /// The same, in a column of times.
    Moment,
    /// A frame of times.
    Time,
    /// A double's bits, with their bytes swapped.
    Float,
    MarkName,
    MarkCategory,
    MarkPhase,
    MarkData,
    HexString,
}

type WriteRow<'a> = dyn Fn(usize, &mut Buffer) + Send + Sync + 'a;

/// Where a column's values come from.
pub(super) enum Cells<'a> {
    /// The next frames of a tape, read by one of its two readers.
    Taped(Column, Reader, Rows, Form),
    /// This many integers, by row.
    Computed(usize, Form, Box<dyn Fn(usize) -> u64 + Send + Sync + 'a>),
    /// This many values, which a function writes as JSON.
    Written(usize, Box<WriteRow<'a>>),
}

/// A tape that feeds two columns is read twice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reader {
    First,
    Second,
    /// Counters are stored in one order and written in another, so each has its own position.
    Counter(usize),
}

pub(super) enum Item<'a> {
    Text(String),
    /// An array of all these cells.
    Array(Vec<Cells<'a>>),
}

/// A stretch of the document.
#[derive(Default)]
pub(super) struct Plan<'a>(pub Vec<Item<'a>>);

impl<'a> Plan<'a> {
    pub(super) fn text(&mut self, text: impl AsRef<str>) -> &mut Self {
        match self.0.last_mut() {
            Some(Item::Text(last)) => last.push_str(text.as_ref()),
            _ => self.0.push(Item::Text(text.as_ref().into())),
        }
        self
    }

    /// Opens a table.
    pub(super) fn table(
        &mut self,
        before: &str,
        name: &str,
        length: impl std::fmt::Display,
    ) -> &mut Self {
        self.text(format!(r#"{before}"{name}":{{"length":{length}"#))
    }

    pub(super) fn column(&mut self, name: &str, cells: Cells<'a>) -> &mut Self {
        self.text(format!(r#","{name}":"#));
        let empty = matches!(
            cells,
            Cells::Taped(_, _, Rows { count: 0, .. }, _)
                | Cells::Computed(0, ..)
                | Cells::Written(0, _)
        );
        if empty { self.text("[]") } else { self.array(vec![cells]) }
    }

    pub(super) fn array(&mut self, cells: Vec<Cells<'a>>) -> &mut Self {
        self.0.push(Item::Array(cells));
        self
    }

    /// Columns in which each of `length` rows has the same value.
    pub(super) fn constants(
        &mut self,
        length: usize,
        columns: &[(&str, &'static str)],
    ) -> &mut Self {
        for &(name, value) in columns {
            self.column(name, Cells::Written(length, Box::new(move |_, out| out.put(value))));
        }
        self
    }

    /// A column of integers, where `missing` stands for none.
    pub(super) fn optional(
        &mut self,
        name: &str,
        length: usize,
        missing: &'static str,
        value: impl Fn(usize) -> Option<u64> + Send + Sync + 'a,
    ) -> &mut Self {
        let write = move |row, out: &mut Buffer| match value(row) {
            Some(value) => out.room(32).put_uint(value),
            None => out.put(missing),
        };
        self.column(name, Cells::Written(length, Box::new(write)))
    }
}
