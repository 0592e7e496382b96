//! Tells where records start and end.

use linux_perf_data::UserRecordType;
use linux_perf_data::linux_perf_event_reader::RecordType;
use tracemill_model::Offset;

use super::cursor::Cursor;

pub(super) const HEADER: usize = 8;
/// A record's size has 16 bits.
pub(super) const LONGEST: usize = 1 << 16;
/// Types up to here may come into use. Beyond, it is no header that was read.
const LAST_TYPE: u32 = 255;

/// A record whose content has not been looked at.
#[derive(Clone, Copy)]
pub(super) struct Raw<'a> {
    pub(super) kind: RecordType,
    pub(super) misc: u16,
    pub(super) body: &'a [u8],
}

/// Why some bytes do not start with a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Incomplete,
    Unsound,
}

impl<'a> Raw<'a> {
    #[inline]
    pub(super) fn first_of(bytes: &'a [u8]) -> Result<Self, Fault> {
        let header = Cursor(bytes).u64().ok_or(Fault::Incomplete)?;
        let (kind, misc, size) = (header as u32, (header >> 32) as u16, (header >> 48) as usize);
        if kind > LAST_TYPE || size < HEADER {
            return Err(Fault::Unsound);
        }
        let body = bytes.get(HEADER..size).ok_or(Fault::Incomplete)?;
        Ok(Self { kind: RecordType(kind), misc, body })
    }

    pub(super) fn size(&self) -> usize {
        HEADER + self.body.len()
    }

    /// Its type, if perf wrote it and not the kernel.
    pub(super) fn perf_kind(&self) -> Option<UserRecordType> {
        UserRecordType::try_from(self.kind)
    }

    /// The compressed bytes that it holds.
    pub(super) fn packed(&self) -> Option<&'a [u8]> {
        let mut body = Cursor(self.body);
        match self.perf_kind()? {
            UserRecordType::PERF_COMPRESSED => Some(self.body),
            UserRecordType::PERF_COMPRESSED2 => body.u64().and_then(|len| body.bytes(len)),
            _ => None,
        }
    }

    /// How many bytes follow it that its size does not count.
    pub(super) fn appendix(&self) -> Option<u64> {
        match self.perf_kind()? {
            UserRecordType::PERF_AUXTRACE => Cursor(self.body).u64(),
            UserRecordType::PERF_HEADER_TRACING_DATA => Cursor(self.body).u32().map(Into::into),
            _ => None,
        }
    }
}

/// The records at the start of `bytes`, which lie at `start`.
pub(super) fn each(mut bytes: &[u8], mut start: Offset) -> impl Iterator<Item = (Offset, Raw<'_>)> {
    std::iter::from_fn(move || {
        let (at, record) = (start, Raw::first_of(bytes).ok()?);
        (bytes, start) = (&bytes[record.size()..], start.plus(record.size()));
        Some((at, record))
    })
}

/// How many bytes to drop, after damage, and whether records start there. It takes three in a row,
/// or all up to the end, since a sample's own words can look like one header.
pub(super) fn skip_damage(bytes: &[u8]) -> (usize, bool) {
    let searched = bytes.len().min(LONGEST);
    let is_start = |&start: &usize| {
        let mut rest = &bytes[start..];
        (0..3).all(|_| {
            let record = Raw::first_of(rest).ok().filter(|it| it.kind.0 > 0);
            rest.is_empty() || record.and_then(|it| rest.split_off(..it.size())).is_some()
        })
    };
    (0..searched).find(is_start).map_or((searched, false), |start| (start, true))
}
