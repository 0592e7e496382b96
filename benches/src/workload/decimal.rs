//! Integers as text, for the inner loops in which `write!` would take most of the time.

/// How many bytes [`push`] adds.
pub fn len(value: i64) -> u64 {
    u64::from(value.unsigned_abs().checked_ilog10().unwrap_or(0)) + 1 + u64::from(value < 0)
}

pub fn push(text: &mut Vec<u8>, value: i64) {
    // Filled with signs, so that a negative number only starts one place earlier.
    let mut digits = [b'-'; 20];
    let (mut start, mut rest) = (digits.len(), value.unsigned_abs());
    loop {
        start -= 1;
        digits[start] = b'0' + (rest % 10) as u8;
        rest /= 10;
        if rest == 0 {
            break;
        }
    }
    text.extend_from_slice(&digits[start - usize::from(value < 0)..]);
}
