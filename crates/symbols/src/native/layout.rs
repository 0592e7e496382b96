//! Turns an offset in a binary's file into its own address.

use object::{Object, ObjectKind, ObjectSegment};

use super::binary::Binary;

struct Segment {
    offset: u64,
    len: u64,
    address: u64,
}

pub(super) struct Layout(Vec<Segment>);

impl Layout {
    /// For offsets that count from the address `start`.
    pub(super) fn from(start: u64) -> Self {
        Self(vec![Segment { offset: 0, len: u64::MAX, address: start }])
    }

    pub(super) fn of(binary: &Binary) -> Option<Self> {
        let elf = binary.elf()?;
        if elf.kind() == ObjectKind::Relocatable {
            return Some(Self::from(0));
        }
        let mut end = 0u64;
        let segments = elf.segments().map(|segment| {
            let (address, (mut offset, mut len)) = (segment.address(), segment.file_range());
            // A debug file keeps only the addresses. Linkers put a segment at the first free offset
            // that agrees with its address, modulo its alignment.
            if !binary.has_code && len == 0 {
                let gap = address.wrapping_sub(end) % segment.align().max(1);
                offset = end.saturating_add(gap);
            }
            if !binary.has_code {
                len = segment.size();
            }
            end = offset.saturating_add(len);
            Segment { offset, len, address }
        });
        Some(Self(segments.collect()))
    }

    pub(super) fn address(&self, offset: u64) -> Option<u64> {
        self.0.iter().find_map(|segment| {
            let inside = offset.checked_sub(segment.offset).filter(|&it| it < segment.len)?;
            segment.address.checked_add(inside)
        })
    }
}
