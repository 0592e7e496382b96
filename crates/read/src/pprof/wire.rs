//! The wire format of protocol buffers.

pub(super) use tracemill_engine::pack::varint::Fault;
use tracemill_engine::pack::varint::take_varint;

/// The most bytes in a field's key and its number or length.
pub(super) const LONGEST_HEADER: usize = 20;

pub(super) type Parsed<T> = Result<T, Fault>;

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// One of a fixed width, which no field of a profile has.
    Fixed,
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub(super) fn number(self) -> Parsed<u64> {
        if let Self::Number(number) = self { Ok(number) } else { Err(Fault::Malformed) }
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> Parsed<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(Fault::Malformed) }
    }

    /// Appends the numbers of a repeated field, which may be packed or not.
    #[inline(always)]
    pub(super) fn append_to(self, numbers: &mut Vec<u64>) -> Parsed<()> {
        let Self::Bytes(mut packed) = self else { return self.number().map(|it| numbers.push(it)) };
        while !packed.is_empty() {
            numbers.push(take_varint(&mut packed)?);
        }
        Ok(())
    }
}

/// Takes a field's key and what says how long it is. The value has no bytes yet: their number is last.
#[inline(always)]
fn header(bytes: &mut &[u8]) -> Parsed<(u64, Value<'static>, usize)> {
    let key = take_varint(bytes)?;
    let (value, len) = match key & 7 {
        _ if key >> 3 == 0 => return Err(Fault::Malformed),
        0 => (Value::Number(take_varint(bytes)?), 0),
        1 => (Value::Fixed, 8),
        2 => (Value::Bytes(&[]), take_varint(bytes)?.try_into().unwrap_or(usize::MAX)),
        5 => (Value::Fixed, 4),
        _ => return Err(Fault::Malformed),
    };
    Ok((key >> 3, value, len))
}

/// The length of the field at the start of `bytes`, of which only the header need be there.
pub(super) fn field_len(bytes: &[u8]) -> Parsed<usize> {
    let mut rest = bytes;
    let (.., len) = header(&mut rest)?;
    Ok(len.saturating_add(bytes.len() - rest.len()))
}

/// Takes a field's number and value. After a fault `bytes` is as it was.
#[inline(always)]
pub(super) fn field<'a>(bytes: &mut &'a [u8]) -> Parsed<(u64, Value<'a>)> {
    let mut rest = *bytes;
    let (number, value, len) = header(&mut rest)?;
    let content = rest.split_off(..len).ok_or(Fault::Short)?;
    *bytes = rest;
    Ok((number, if let Value::Bytes(_) = value { Value::Bytes(content) } else { value }))
}

/// Gives `take` each field of `message`.
#[inline(always)]
pub(super) fn for_each_field<'a>(
    mut message: &'a [u8],
    mut take: impl FnMut(u64, Value<'a>) -> Parsed<()>,
) -> Parsed<()> {
    while !message.is_empty() {
        let (number, value) = field(&mut message)?;
        take(number, value)?;
    }
    Ok(())
}

/// The values of the fields with these numbers, which all are integers. An absent one is zero.
#[inline(always)]
pub(super) fn numbers<const N: usize>(message: &[u8], fields: [u64; N]) -> Parsed<[u64; N]> {
    let mut values = [0; N];
    for_each_field(message, |number, value| {
        if let Some(index) = fields.iter().position(|&field| field == number) {
            values[index] = value.number()?;
        }
        Ok(())
    })?;
    Ok(values)
}
