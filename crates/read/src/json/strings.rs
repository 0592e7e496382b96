//! Strings and their escapes.

use std::borrow::Cow;

use wide::u8x16;

use super::{Fault, Parsed, Parser};

/// The position of the first quote, backslash or control character from `at` on.
#[inline(always)]
fn find_special(bytes: &[u8], mut at: usize) -> Option<usize> {
    while let Some(&block) = bytes.get(at..)?.first_chunk() {
        let block = u8x16::from_array(block);
        let is = |byte| block.simd_eq(u8x16::splat(byte));
        let found =
            (is(b'"') | is(b'\\') | block.min(u8x16::splat(0x1f)).simd_eq(block)).to_bitmask();
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        at += 16;
    }
    bytes[at..].iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' ')).map(|len| at + len)
}

impl<'a> Parser<'a> {
    /// The inside of a string, and whether that has no escape or control character.
    #[inline(always)]
    pub(crate) fn raw_string(&mut self) -> Parsed<(&'a [u8], bool)> {
        self.expect(b'"')?;
        let (start, mut from, mut plain) = (self.at, self.at, true);
        loop {
            let found = find_special(self.bytes, from).ok_or(Fault::Short)?;
            if self.bytes[found] == b'"' {
                self.at = found + 1;
                return Ok((&self.bytes[start..found], plain));
            }
            (from, plain) = (found + 1 + usize::from(self.bytes[found] == b'\\'), false);
        }
    }

    /// A string's text, or a bare token as text.
    #[inline(always)]
    pub(crate) fn text(&mut self) -> Parsed<Cow<'a, str>> {
        if self.peek()? != b'"' {
            return self.bare().map(String::from_utf8_lossy);
        }
        let (raw, plain) = self.raw_string()?;
        match self.valid {
            Some(valid) if plain => Ok(valid[self.at - 1 - raw.len()..self.at - 1].into()),
            _ => Ok(self.decode(raw, plain)),
        }
    }

    #[inline(never)]
    pub(super) fn decode(&mut self, raw: &'a [u8], plain: bool) -> Cow<'a, str> {
        let text = String::from_utf8_lossy(raw);
        self.invalid_utf8 |= matches!(text, Cow::Owned(_));
        if plain {
            return text;
        }
        let decoded = unescape(&text);
        self.repaired |= decoded.is_none() || raw.iter().any(|&byte| byte < b' ');
        // One unknown escape shows that the producer escapes nothing, so `\n` in `C:\dev\new` is none.
        decoded.unwrap_or_else(|| text.replace("\\\"", "\"")).into()
    }
}

/// The text that the inside of a string stands for, unless it has an escape that JSON lacks.
pub(crate) fn unescape(mut rest: &str) -> Option<String> {
    let mut text = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        rest = &rest[before.len()..];
        let mut units = Vec::new();
        while let Some(digits) = rest.strip_prefix("\\u") {
            let digits = digits.get(..4).filter(|digits| !digits.starts_with('+'))?;
            units.push(u16::from_str_radix(digits, 16).ok()?);
            rest = &rest[6..];
        }
        if !units.is_empty() {
            text.push_str(&String::from_utf16_lossy(&units));
            continue;
        }
        text.push(match after.bytes().next()? {
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            byte @ (b'"' | b'\\' | b'/') => byte.into(),
            _ => return None,
        });
        rest = &after[1..];
    }
    text.push_str(rest);
    Some(text)
}
