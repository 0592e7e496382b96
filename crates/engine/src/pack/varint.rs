//! Reads the variable-length integers of protocol buffers.

/// Why part of a message cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The bytes end inside it.
    Short,
    /// It is not what the wire format allows.
    Malformed,
}

/// Takes one off the front of `bytes`.
#[inline(always)]
pub fn take_varint(bytes: &mut &[u8]) -> Result<u64, Fault> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(Fault::Short)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Fault::Malformed)
}
