//! Reads the fields of an encoded message, which may be malformed.

pub(super) use tracemill_engine::pack::varint::Fault;
use tracemill_engine::pack::varint::take_varint;

use crate::protobuf::Field;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content<'a> {
    Number(u64),
    Fixed,
    Bytes(&'a [u8]),
}

#[derive(Clone, Copy)]
pub(super) struct Encoded<'a> {
    pub(super) field: Field,
    pub(super) content: Content<'a>,
    /// All of it, from its key on.
    pub(super) whole: &'a [u8],
}

/// The field at the start of `bytes`.
pub(super) fn first(bytes: &[u8]) -> Result<Encoded<'_>, Fault> {
    let mut rest = bytes;
    let key = u32::try_from(take_varint(&mut rest)?).map_err(|_| Fault::Malformed)?;
    let content = match key & 7 {
        _ if key >> 3 == 0 => return Err(Fault::Malformed),
        0 => Content::Number(take_varint(&mut rest)?),
        1 => rest.split_off(..8).map(|_| Content::Fixed).ok_or(Fault::Short)?,
        5 => rest.split_off(..4).map(|_| Content::Fixed).ok_or(Fault::Short)?,
        2 => {
            let len = take_varint(&mut rest)?.try_into().map_err(|_| Fault::Malformed)?;
            Content::Bytes(rest.split_off(..len).ok_or(Fault::Short)?)
        }
        _ => return Err(Fault::Malformed),
    };
    Ok(Encoded { field: Field(key >> 3), content, whole: &bytes[..bytes.len() - rest.len()] })
}

/// The fields of `message`, up to its first fault.
pub(super) fn fields(mut message: &[u8]) -> impl Iterator<Item = Encoded<'_>> {
    std::iter::from_fn(move || {
        let next = first(message).ok()?;
        message = &message[next.whole.len()..];
        Some(next)
    })
}

pub(super) fn is_whole(message: &[u8]) -> bool {
    fields(message).map(|found| found.whole.len()).sum::<usize>() == message.len()
}

/// The last value of `field`, which is the one that counts.
fn find(message: &[u8], field: Field) -> Option<Content<'_>> {
    Some(fields(message).filter(|found| found.field == field).last()?.content)
}

pub(super) fn number(message: &[u8], field: Field) -> Option<u64> {
    if let Content::Number(number) = find(message, field)? { Some(number) } else { None }
}

pub(super) fn bytes(message: &[u8], field: Field) -> Option<&[u8]> {
    if let Content::Bytes(bytes) = find(message, field)? { Some(bytes) } else { None }
}
