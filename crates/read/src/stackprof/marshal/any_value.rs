//! Reads a value of any class. The user's metadata can hold anything, and later links are only
//! right if all of it is numbered as Ruby numbered it.

use std::borrow::Cow;

use tracemill_model::Loss;

use super::Marshal;
use crate::json::document::{Halt, Walked};
use crate::stackprof::values::Scalar;

/// Far deeper than Ruby's own stack lets it write.
const MOST_TODO: usize = 1 << 20;
/// Longer strings are skipped.
const LONGEST_TEXT: usize = 1 << 20;

/// A part of a value that is still to be read.
#[derive(Clone, Copy)]
pub(super) enum Todo {
    Values(usize),
    /// A count, and that many names with values.
    Pairs,
    /// A value and its instance variables.
    WithVariables,
    /// What a class's own `_dump` wrote. The object is numbered only after its instance variables.
    Dumped {
        has_variables: bool,
    },
    Number,
}

impl Marshal<'_> {
    /// Reads `parts`, the last first, and returns the value that they start with.
    pub(super) fn walk(&mut self, parts: &[Todo]) -> Walked<Scalar> {
        self.todo.extend_from_slice(parts);
        let mut first = None;
        while let Some(todo) = self.todo.pop() {
            match todo {
                Todo::Values(0) => {}
                Todo::Values(count) => {
                    self.todo.extend((count > 1).then_some(Todo::Values(count - 1)));
                    if self.todo.len() > MOST_TODO {
                        return Err(Halt::Bad(self.cursor.position()));
                    }
                    let value = self.start_value(first.is_none())?;
                    first = first.or(value);
                }
                Todo::Pairs => self.todo.push(Todo::Values(2 * self.cursor.size()?)),
                Todo::WithVariables if self.cursor.eat(b"u")?.is_some() => {
                    self.todo.extend([Todo::Dumped { has_variables: true }, Todo::Values(1)]);
                    first.get_or_insert(Scalar::Other);
                }
                Todo::WithVariables => self.todo.extend([Todo::Pairs, Todo::Values(1)]),
                Todo::Dumped { has_variables } => {
                    self.skip_bytes()?;
                    self.todo.push(Todo::Number);
                    self.todo.extend(has_variables.then_some(Todo::Pairs));
                }
                Todo::Number => self.links.pass(1),
            }
        }
        Ok(first.unwrap_or(Scalar::Other))
    }

    /// Reads a tag and the bytes that go with it, and notes which parts follow. None for a wrapper.
    fn start_value(&mut self, wanted: bool) -> Walked<Option<Scalar>> {
        let bad = Halt::Bad(self.cursor.position());
        Ok(Some(match self.cursor.byte()? {
            b'0' => Scalar::Nil,
            b'T' => Scalar::Bool(true),
            b'F' => Scalar::Bool(false),
            b'i' => Scalar::Integer(self.cursor.number()?),
            b'l' => self.large_integer()?,
            b'f' => {
                // Old versions put more bits after a zero byte.
                let float = self.text(false)?.as_str().split('\0').next().map(str::parse);
                self.links.keep(float.and_then(Result::ok).map_or(Scalar::Other, Scalar::Float))
            }
            b'"' => {
                let string = self.text(wanted)?;
                self.links.keep(string)
            }
            b':' => {
                let symbol = self.text(wanted)?;
                self.symbols.push(symbol.clone());
                symbol
            }
            b';' => self.symbols.get(self.cursor.size()?).ok_or(bad)?.clone(),
            b'@' => self.links.get(self.cursor.size()?).ok_or(bad)?,
            b'I' => {
                self.todo.push(Todo::WithVariables);
                return Ok(None);
            }
            tag => self.start_compound(tag, bad).map(|()| Scalar::Other)?,
        }))
    }

    fn start_compound(&mut self, tag: u8, bad: Halt) -> Walked<()> {
        let parts: &[_] = match tag {
            b'[' => &[Todo::Values(self.cursor.size()?)],
            b'{' => &[Todo::Pairs],
            // A hash with a default.
            b'}' => &[Todo::Values(1), Todo::Pairs],
            // An object or a struct: its class, then its fields.
            b'o' | b'S' => &[Todo::Pairs, Todo::Values(1)],
            // A class or module, then one value.
            b'U' | b'd' | b'C' | b'e' => &[Todo::Values(2)],
            b'u' => &[Todo::Dumped { has_variables: false }, Todo::Values(1)],
            // A class, a module, or a regular expression with its options.
            b'c' | b'm' | b'M' | b'/' => {
                self.skip_bytes()?;
                self.cursor.skip((tag == b'/').into())?;
                &[]
            }
            _ => return Err(bad),
        };
        self.todo.extend_from_slice(parts);
        self.links.pass((!b"Ceu".contains(&tag)).into());
        Ok(())
    }

    fn skip_bytes(&mut self) -> Walked<()> {
        let len = self.cursor.size()?;
        self.cursor.skip(len)
    }

    fn text(&mut self, wanted: bool) -> Walked<Scalar> {
        let (at, len) = (self.cursor.position(), self.cursor.size()?);
        if len > LONGEST_TEXT {
            return self.cursor.skip(len).map(|()| Scalar::Other);
        }
        let text = String::from_utf8_lossy(self.cursor.bytes(len)?);
        if wanted && matches!(text, Cow::Owned(_)) {
            self.losses.add(Loss::InvalidUtf8, at);
        }
        Ok(Scalar::Text(text.into()))
    }

    fn large_integer(&mut self) -> Walked<Scalar> {
        let (sign, len) = (self.cursor.byte()?, 2 * self.cursor.size()?);
        if len > size_of::<u128>() {
            self.links.pass(1);
            return self.cursor.skip(len).map(|()| Scalar::Other);
        }
        let size =
            self.cursor.bytes(len)?.iter().rfold(0, |size, &byte| size << 8 | u128::from(byte));
        let value = match (i64::try_from(size), sign) {
            (Ok(size), b'-') => Scalar::Integer(-size),
            (Ok(size), _) => Scalar::Integer(size),
            (_, b'-') => Scalar::Text(format!("-{size}").into()),
            _ => Scalar::Text(size.to_string().into()),
        };
        // Ruby never links to an integer that fits in its own words.
        if size < 1 << 62 {
            self.links.pass(1);
            return Ok(value);
        }
        Ok(self.links.keep(value))
    }
}
