//! Whole values of any shape: passing over them, and keeping them as arguments.

use std::borrow::Cow;

use arrayvec::ArrayVec;
use bumpalo::Bump;
use tracemill_model::Value;

use super::{Fault, Parsed, Parser};

/// How deep a value may nest.
const MOST_DEPTH: usize = 1000;

enum Token<'a> {
    Mark(u8),
    /// The inside of a string, and whether it is plain.
    String(&'a [u8], bool),
    Bare(&'a [u8]),
}

/// Whether JSON allows this token. Rust's parsers allow more.
fn is_json_number(token: &[u8]) -> bool {
    let digits = token.trim_prefix(b"-");
    let point_has_digit = |at: usize| digits.get(at + 1).is_some_and(u8::is_ascii_digit);
    matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b'e' | b'E', ..])
        && digits.iter().position(|&byte| byte == b'.').is_none_or(point_has_digit)
        && (digits.iter().all(u8::is_ascii_digit) || parse::<f64>(token).is_some())
}

fn parse<T: std::str::FromStr>(token: &[u8]) -> Option<T> {
    str::from_utf8(token).ok()?.parse().ok()
}

impl<'a> Parser<'a> {
    /// Checks the form of the next value, and lends each of its tokens.
    #[inline(always)]
    fn walk(
        &mut self,
        most_depth: usize,
        mut take: impl FnMut(&mut Self, Token<'a>),
    ) -> Parsed<()> {
        let mut closers = ArrayVec::<u8, MOST_DEPTH>::new();
        loop {
            let mut opened = false;
            let token = match self.peek()? {
                b'"' => self.raw_string().map(|(raw, plain)| Token::String(raw, plain))?,
                open @ (b'{' | b'[') if closers.len() < most_depth => {
                    closers.push(open + 2);
                    (self.at, opened) = (self.at + 1, true);
                    Token::Mark(open)
                }
                _ => Token::Bare(self.bare()?),
            };
            take(self, token);
            let closer = loop {
                let Some(&closer) = closers.last() else { return Ok(()) };
                let goes_on = opened || self.eat(b',');
                if goes_on && self.peek()? != closer {
                    break closer;
                }
                self.expect(closer)?;
                take(self, Token::Mark(closer));
                closers.pop();
                opened = false;
            };
            if !opened {
                take(self, Token::Mark(b','));
            }
            if closer == b'}' {
                let (raw, plain) = self.raw_string()?;
                take(self, Token::String(raw, plain));
                self.expect(b':')?;
                take(self, Token::Mark(b':'));
            }
        }
    }

    /// Passes over a value.
    #[inline(always)]
    pub(crate) fn skip(&mut self) -> Parsed<()> {
        if self.small_integer().is_some() { Ok(()) } else { self.skip_within(MOST_DEPTH) }
    }

    /// Passes over a value that nests no deeper than this.
    #[inline(never)]
    pub(super) fn skip_within(&mut self, most_depth: usize) -> Parsed<()> {
        self.walk(most_depth, |_, _| {})
    }

    /// A string's text, kept in `arena` if it is not in the input as it is.
    #[inline(always)]
    pub(crate) fn text_in(&mut self, arena: &'a Bump) -> Parsed<&'a str> {
        Ok(match self.text()? {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => arena.alloc_str(&text),
        })
    }

    /// Any value, as an argument.
    #[inline]
    pub(crate) fn value(&mut self, arena: &'a Bump) -> Parsed<Value<'a>> {
        if let Some(value) = self.small_integer() {
            return Ok(Value::Uint(value));
        }
        Ok(match self.peek()? {
            b'"' => Value::Text(self.text_in(arena)?.into()),
            b'{' | b'[' => Value::Json(self.nested(arena)?),
            _ => match self.bare()? {
                b"null" => Value::Null,
                b"true" => Value::Bool(true),
                b"false" => Value::Bool(false),
                token => {
                    self.repaired |= !is_json_number(token);
                    let integer = parse(token).map(Value::Uint).or(parse(token).map(Value::Int));
                    let text = || Value::Text(str::from_utf8(token).unwrap_or_default().into());
                    integer.or_else(|| parse(token).map(Value::Float)).unwrap_or_else(text)
                }
            },
        })
    }

    /// An object or array, in the form that [`Value::Json`] asks for.
    fn nested(&mut self, arena: &'a Bump) -> Parsed<&'a str> {
        let mut json = bumpalo::collections::Vec::with_capacity_in(256, arena);
        self.walk(MOST_DEPTH, |parser, token| match token {
            Token::Mark(mark) => json.push(mark),
            Token::Bare(token)
                if matches!(token, b"null" | b"true" | b"false") || is_json_number(token) =>
            {
                json.extend_from_slice_copy(token);
            }
            Token::Bare(token) => {
                parser.repaired = true;
                json.extend_from_slices_copy(&[b"\"", token, b"\""]);
            }
            Token::String(raw, true) if parser.valid.is_some() => {
                json.extend_from_slices_copy(&[b"\"", raw, b"\""]);
            }
            Token::String(raw, plain) => {
                let quoted = serde_json::Value::from(parser.decode(raw, plain)).to_string();
                match quoted.strip_suffix(r#"\\""#) {
                    Some(start) => json.extend_from_slices_copy(&[start.as_bytes(), br#"\u005C""#]),
                    None => json.extend_from_slice_copy(quoted.as_bytes()),
                }
            }
        })?;
        json.shrink_to_fit();
        simdutf8::basic::from_utf8(json.into_bump_slice()).map_err(|_| Fault::Bad)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn any_json() -> impl Strategy<Value = serde_json::Value> {
        let text = "[a-c\\\\\"\\x00-\\x1f\\[\\]{},:é😀]{0,24}";
        let leaf = prop_oneof![
            Just(json!(null)),
            any::<bool>().prop_map(Into::into),
            any::<i64>().prop_map(Into::into),
            any::<i16>().prop_map(|eighths| json!(f64::from(eighths) / 8.0)),
            text.prop_map(Into::into),
        ];
        leaf.prop_recursive(4, 40, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Into::into),
                prop::collection::btree_map(text, inner, 0..5).prop_map(|map| json!(map)),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_nested_value_keeps_its_meaning_and_any_cut_is_short(value in any_json(), cut: prop::sample::Index) {
            let (value, arena) = (json!([value]), Bump::new());
            let text = format!("{value:#}");
            let Ok(Value::Json(kept)) = Parser::whole(text.as_bytes()).value(&arena) else { panic!("{text}") };
            prop_assert_eq!(serde_json::from_str::<serde_json::Value>(kept).unwrap(), value);
            prop_assert!(!kept.contains(['\n', '\0']));
            prop_assert_eq!(Parser::new(&text.as_bytes()[..cut.index(text.len())]).skip(), Err(Fault::Short));
        }
    }

    #[test]
    fn what_json_lacks_becomes_text() {
        let arena = Bump::new();
        let text = br#"[inf, -nan(ind), 01, 1., 0x1F, "C:\dev\new", "\ud83d\ude00\ud83d", [1,], ]"#;
        let Ok(Value::Json(kept)) = Parser::whole(text).value(&arena) else { panic!() };
        assert_eq!(kept, r#"["inf","-nan(ind)","01","1.","0x1F","C:\\dev\\new","😀�",[1]]"#);
    }
}
