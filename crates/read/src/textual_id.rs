//! Ids that JSON producers write as they please: numbers, quoted numbers, or any text.

use std::hash::{BuildHasher, Hash};

/// The number that `token` spells, in decimal or as `0x…`. A negative one wraps around.
#[inline]
pub(crate) fn spelled(token: &[u8]) -> Option<u64> {
    let text = str::from_utf8(token).ok()?;
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or_else(|| text.parse::<i64>().ok().map(|id| id as u64)),
    }
}

/// A stand-in that is the same in every run, far above real ids, and exact in JavaScript.
pub(crate) fn made_of(value: impl Hash) -> u64 {
    1 << 52 | foldhash::quality::FixedState::default().hash_one(value) >> 12
}

/// The number that `token` spells, or else a stand-in.
#[inline]
pub(crate) fn number(token: &[u8]) -> u64 {
    spelled(token).unwrap_or_else(|| made_of(token))
}
