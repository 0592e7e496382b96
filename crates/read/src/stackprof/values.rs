//! What Marshal and JSON have in common: a hash of values, read from front to back.

use std::sync::Arc;

use tracemill_engine::Result;
use tracemill_model::{Losses, Offset};

use crate::json::document::Walked;

/// A value that has no parts.
#[derive(Clone)]
pub(super) enum Scalar {
    Nil,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// A string, a symbol, or the digits of an integer that is too large.
    Text(Arc<str>),
    /// What stood here had parts, or was too long to keep.
    Other,
}

impl Scalar {
    /// The text, or an empty one.
    pub(super) fn as_str(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// An integer, even one that JSON has made a string of because it is a key.
    pub(super) fn integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(value) => Some(value),
            Self::Float(value) if value.is_finite() => Some(value.round() as i64),
            _ => self.as_str().parse().ok(),
        }
    }

    pub(super) fn count(&self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// How it reads, if it has a value.
    pub(super) fn shown(&self) -> Option<String> {
        match self {
            Self::Nil | Self::Other => None,
            Self::Bool(value) => Some(value.to_string()),
            Self::Integer(value) => Some(value.to_string()),
            Self::Float(value) => Some(format!("{value:?}")),
            Self::Text(text) => Some(text.to_string()),
        }
    }
}

/// Takes a key, and must read or skip its value.
pub(super) type TakeEntry<'a> = dyn FnMut(Scalar, &mut dyn Values) -> Walked<()> + 'a;
/// Takes some more items of an array.
pub(super) type TakeIntegers<'a> = dyn FnMut(&[i64]) -> Result<()> + 'a;

/// A place before a value. Each way of reading passes over that value, whatever it proves to be.
pub(super) trait Values {
    fn position(&self) -> Offset;

    fn losses(&mut self) -> &mut Losses;

    fn scalar(&mut self) -> Walked<Scalar>;

    fn skip(&mut self) -> Walked<()>;

    /// Reads a hash, and returns whether it was that or nil.
    fn entries(&mut self, take: &mut TakeEntry<'_>) -> Walked<bool>;

    /// Reads an array of integers, and returns whether it was an array or nil.
    fn integers(&mut self, take: &mut TakeIntegers<'_>) -> Walked<bool>;
}

/// A whole file.
pub(super) trait Document: Values {
    /// Reads the one hash that it holds. Its values may be larger than memory.
    fn read(&mut self, take: &mut TakeEntry<'_>) -> Walked<()>;
}
