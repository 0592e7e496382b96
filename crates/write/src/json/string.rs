//! The insides of JSON strings.

use base64::Engine;
use tracemill_engine::Room;
use tracemill_model::Text;

/// The most bytes that `text` can take once escaped.
#[inline(always)]
pub(crate) fn longest(text: Text<'_>) -> usize {
    6 * text.as_str().len()
}

/// Strings for a [`Room`].
pub(crate) trait Strings {
    /// Escapes `text`, and adds no quotes.
    fn put_text(&mut self, text: Text<'_>);
}

impl Strings for Room<'_> {
    #[inline(always)]
    fn put_text(&mut self, text: Text<'_>) {
        match text.padded() {
            Some((padded, len)) => self.put_prefix(padded, len),
            None => {
                let len = escape(text.as_str().as_bytes(), self.spare(longest(text) + 8));
                self.advance(len);
            }
        }
    }
}

/// Padded base64, which takes under twice the length of `bytes`, plus four.
#[inline(always)]
pub(crate) fn put_base64(room: &mut Room<'_>, bytes: &[u8]) {
    let len = base64::prelude::BASE64_STANDARD.encode_slice(bytes, room.spare(2 * bytes.len() + 4));
    room.advance(len.expect("room was made"));
}

/// The index of the first byte of `word` that needs an escape, or 8.
#[inline(always)]
fn plain_prefix(word: u64) -> usize {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    // Borrows can only mark bytes above a true match, and only the lowest mark is used.
    let below = |word: u64, limit: u8| word.wrapping_sub(EACH * u64::from(limit)) & !word;
    let equal = |byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
    ((below(word, b' ') | equal(b'"') | equal(b'\\')) & (EACH * 0x80)).trailing_zeros() as usize / 8
}

/// Up to eight bytes from `at`, with zeros after the end.
#[inline(always)]
fn load(text: &[u8], at: usize) -> u64 {
    let rest = &text[at..];
    if let Some(&word) = rest.first_chunk() {
        u64::from_le_bytes(word)
    } else if let Some(&word) = text.last_chunk() {
        u64::from_le_bytes(word) >> (8 * (8 - rest.len()))
    } else if let (Some(&first), Some(&last)) = (rest.first_chunk(), rest.last_chunk()) {
        u64::from(u32::from_le_bytes(first))
            | u64::from(u32::from_le_bytes(last)) << (8 * (rest.len() - 4))
    } else {
        let byte = |index: usize| u64::from(rest[index]) << (8 * index);
        byte(0) | byte(rest.len() / 2) | byte(rest.len() - 1)
    }
}

#[inline(never)]
fn escape(text: &[u8], spare: &mut [u8]) -> usize {
    let (mut read, mut written) = (0, 0);
    while read < text.len() {
        let word = load(text, read);
        spare[written..written + 8].copy_from_slice(&word.to_le_bytes());
        let plain = plain_prefix(word);
        if plain == 8 {
            (read, written) = (read + 8, written + 8);
            continue;
        }
        (read, written) = (read + plain, written + plain);
        let Some(&byte) = text.get(read) else { break };
        let letter = match byte {
            // Perfetto takes the end of `"\\"` for an escaped quote.
            b'\\' if read + 1 == text.len() => b'u',
            b'"' | b'\\' => byte,
            0x08 => b'b',
            b'\t' => b't',
            b'\n' => b'n',
            0x0c => b'f',
            b'\r' => b'r',
            _ => b'u',
        };
        let hex = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble & 15)];
        spare[written..written + 6].copy_from_slice(&[
            b'\\',
            letter,
            b'0',
            b'0',
            hex(byte >> 4),
            hex(byte),
        ]);
        (read, written) = (read + 1, written + if letter == b'u' { 6 } else { 2 });
    }
    written
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tracemill_engine::Buffer;
    use tracemill_model::TableText;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_json_parser_reads_the_same_text(original in "([a-z]{0,20}[\\x00-\\x23\\\\\\x7f-\\xa2é語😀]?){0,6}") {
            for text in [Text::Inline(&original), Text::Table(&TableText::new(&original))] {
                let mut buffer = Buffer::default();
                buffer.put("\"");
                buffer.room(longest(text)).put_text(text);
                buffer.put("\"");
                prop_assert_eq!(&serde_json::from_slice::<String>(&buffer).unwrap(), &original);
            }
        }
    }
}
