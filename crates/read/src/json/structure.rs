//! Follows quotes and brackets, 64 bytes at a time, to find where a container can be cut.

use wide::u8x16;

/// A place between a container's items or members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cut {
    /// The position of a comma.
    Comma(usize),
    /// The position of the closing bracket, and whether all brackets before it were closed.
    End(usize, bool),
}

/// A place inside one container.
pub(super) struct Structure {
    /// The container's opening bracket. Only those of its kind can end it, so only their order matters.
    open: u8,
    own_depth: i64,
    other_depth: i64,
    /// All ones inside a string.
    in_string: u64,
    /// One if the next byte is escaped.
    escaped: u64,
}

#[inline(always)]
pub(super) fn load(block: &[u8; 64]) -> [u8x16; 4] {
    std::array::from_fn(|index| u8x16::from_array(block.as_chunks().0[index]))
}

/// A bit for each place where `block` has `byte`.
#[inline(always)]
pub(super) fn places(block: &[u8x16; 4], byte: u8) -> u64 {
    let quarter = |index: usize| u64::from(block[index].simd_eq(u8x16::splat(byte)).to_bitmask());
    quarter(0) | quarter(1) << 16 | quarter(2) << 32 | quarter(3) << 48
}

/// How many bytes come before any quote, backslash or bracket. In a list of numbers that is all.
fn plain_prefix(bytes: &[u8]) -> usize {
    let len = memchr::memchr3(b'"', b'{', b'[', bytes).unwrap_or(bytes.len());
    memchr::memchr3(b'\\', b'}', b']', &bytes[..len]).unwrap_or(len)
}

impl Structure {
    /// Just after the opening bracket `open`, or after a comma of that container.
    pub(super) fn new(open: u8) -> Self {
        Self { open, own_depth: 0, other_depth: 0, in_string: 0, escaped: 0 }
    }

    /// The container's end, or its first comma from `from` on. If `bytes` has neither and its length
    /// is a multiple of 64, the search can go on in those that follow.
    pub(super) fn find_cut(&mut self, bytes: &[u8], from: usize) -> Option<Cut> {
        let (blocks, rest) = bytes.as_chunks::<64>();
        let mut last = [b' '; 64];
        last[..rest.len()].copy_from_slice(rest);
        let plain =
            if self.escaped == 0 { plain_prefix(&bytes[..from.min(bytes.len())]) } else { 0 };
        for (index, block) in blocks.iter().enumerate().skip(plain / 64) {
            if let cut @ Some(_) = self.step(block, 64 * index, from) {
                return cut;
            }
        }
        if rest.is_empty() { None } else { self.step(&last, 64 * blocks.len(), from) }
    }

    #[inline(always)]
    fn step(&mut self, block: &[u8; 64], start: usize, from: usize) -> Option<Cut> {
        let block = &load(block);
        let outside = !self.strings(block);
        let [opens, closes, other_opens, other_closes] =
            [self.open, self.open + 2, self.open ^ 0x20, (self.open + 2) ^ 0x20]
                .map(|byte| places(block, byte) & outside);
        let commas = if start + 64 > from {
            places(block, b',') & outside & u64::MAX << from.saturating_sub(start)
        } else {
            0
        };
        let other_depth = |before: u64| {
            self.other_depth + i64::from((other_opens & before).count_ones())
                - i64::from((other_closes & before).count_ones())
        };
        let mut marks = opens | closes | commas;
        while marks != 0 {
            let (place, bit) = (marks.trailing_zeros(), marks.isolate_lowest_one());
            if self.own_depth == 0 && opens & bit == 0 {
                let (at, balanced) = (start + place as usize, other_depth(bit - 1) == 0);
                if closes & bit != 0 {
                    return Some(Cut::End(at, balanced));
                } else if balanced {
                    return Some(Cut::Comma(at));
                }
            }
            self.own_depth += (opens >> place & 1) as i64 - (closes >> place & 1) as i64;
            marks ^= bit;
        }
        self.other_depth = other_depth(u64::MAX);
        None
    }

    /// A bit for each byte that is inside a string.
    #[inline(always)]
    fn strings(&mut self, block: &[u8x16; 4]) -> u64 {
        let mut escaped = std::mem::take(&mut self.escaped);
        let mut backslashes = places(block, b'\\') & !escaped;
        while backslashes != 0 {
            let bit = backslashes.isolate_lowest_one();
            (escaped, self.escaped) = (escaped | bit << 1, bit >> 63);
            backslashes &= !(bit | bit << 1);
        }
        // Each bit becomes the parity of the quotes up to it.
        let quotes = places(block, b'"') & !escaped;
        let inside = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |sum, shift| sum ^ sum << shift)
            ^ self.in_string;
        self.in_string = (inside as i64 >> 63) as u64;
        inside
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn cuts_fall_between_items(texts in prop::collection::vec("[a\\\\\"\\[\\]{},]{0,70}", 1..9), from in 0..600usize) {
            let items = Vec::from_iter(texts.iter().map(|text| json!({text: [text, {"a": 1, "b": []}], "c": 2}).to_string()));
            let inside = items.join(",");
            let commas = (1..items.len()).map(|count| items[..count].join(",").len());
            let expected = commas.into_iter().find(|&at| at >= from).map_or(Cut::End(inside.len(), true), Cut::Comma);
            prop_assert_eq!(Structure::new(b'[').find_cut(format!("{inside}],[1,2]").as_bytes(), from), Some(expected));
        }

        #[test]
        fn a_list_of_numbers_is_cut_like_any_other(count in 1..200usize, from in 0..900usize, last in r#"1|\[1,2\]|"\],"|\{\}"#) {
            let inside = "123,".repeat(count) + &last;
            let comma = from / 4 * 4 + 3;
            let expected = if comma < 4 * count { Cut::Comma(comma) } else { Cut::End(inside.len(), true) };
            prop_assert_eq!(Structure::new(b'[').find_cut(format!("{inside}],[1,2]").as_bytes(), from), Some(expected));
        }
    }
}
