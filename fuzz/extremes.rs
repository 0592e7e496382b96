//! Puts values in place of others at which arithmetic on times, weights and sizes goes wrong. Changes
//! to single bytes seldom reach those.

const NUMBERS: [&str; 14] = [
    "0",
    "-1",
    "0.0000001",
    "1e308",
    "1e-400",
    "2147483648",
    "4294967295",
    "4294967296",
    "9223372036",
    "9223372036854775",
    "-9223372036854775",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
];
const WORDS: [u64; 6] = [0, 1 << 32, 1 << 62, (1 << 63) - 1, 1 << 63, u64::MAX];

libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], len: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if random.bool() {
        return libfuzzer_sys::fuzzer_mutate(room, len, most);
    }
    let mut bytes = room[..len].to_vec();
    plant(&mut bytes, &mut random);
    bytes.truncate(most);
    room[..bytes.len()].copy_from_slice(&bytes);
    bytes.len()
});

/// Replaces one number of a text, or one word of anything else.
fn plant(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let from = random.usize(..=bytes.len());
    if str::from_utf8(bytes).is_err() {
        if let Some(word) = bytes[from / 8 * 8..].first_chunk_mut() {
            *word = WORDS[random.usize(..WORDS.len())].to_le_bytes();
        }
        return;
    }
    let is_numeric = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
    let start = from + bytes[from..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
    let before = bytes[..start].iter().rev().take_while(is_numeric).count();
    let after = bytes[start..].iter().take_while(is_numeric).count();
    bytes.splice(start - before..start + after, NUMBERS[random.usize(..NUMBERS.len())].bytes());
}
