//! Sizes on the command line.

/// Parses a byte count such as `500M`. `K`, `M` and `G` are powers of 1024, as in tracemill.
pub fn parse(text: &str) -> Result<u64, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit: u64 = match text[digits.len()..].to_ascii_uppercase().as_str() {
        "" => 1,
        "K" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        other => return Err(format!("unknown unit {other}; use K, M or G")),
    };
    let number: u64 = digits.parse().map_err(|_| "expected a whole number, as in 500M")?;
    number.checked_mul(unit).ok_or_else(|| "too large".to_owned())
}

#[test]
fn units_are_powers_of_1024() {
    assert_eq!(parse("123"), Ok(123));
    assert_eq!(parse("10k"), Ok(10_240));
    assert_eq!(parse("10G"), Ok(10 << 30));
    for bad in ["", "M", "5T", "-1", "99999999999999G"] {
        assert!(parse(bad).is_err(), "{bad}");
    }
}
