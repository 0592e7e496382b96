//! The DWARF sections of a file, decompressed.

use std::borrow::Cow;
use std::io::Read;

use addr2line::gimli::{DwarfSections, RunTimeEndian, SectionId};
use object::{CompressionFormat, Object, ObjectSection};

/// Debug sections shrink about fivefold. A size far beyond that is damage.
const LARGEST_RATIO: u64 = 1024;

pub(super) struct Sections<'a> {
    pub(super) data: DwarfSections<Cow<'a, [u8]>>,
    pub(super) endian: RunTimeEndian,
}

impl<'a> Sections<'a> {
    /// Gives nothing if one is damaged.
    pub(super) fn of(elf: &object::File<'a>) -> Option<Self> {
        let endian =
            if elf.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let data = DwarfSections::load(|id| load(elf, id).ok_or(())).ok()?;
        Some(Self { data, endian })
    }
}

fn load<'a>(elf: &object::File<'a>, id: SectionId) -> Option<Cow<'a, [u8]>> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugNames, DebugTypes};
    // These are large, and say nothing about functions or lines.
    let is_needed =
        ![DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugNames, DebugTypes].contains(&id);
    let section = elf.section_by_name(id.name());
    let section = section.or_else(|| elf.section_by_name(&id.name().replacen('.', ".z", 1)));
    let Some(section) = section.filter(|_| is_needed) else { return Some(Cow::default()) };
    let packed = section.compressed_data().ok()?;
    let decoder: Box<dyn Read> = match packed.format {
        CompressionFormat::None => return Some(packed.data.into()),
        CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(packed.data)),
        CompressionFormat::Zstandard => Box::new(zstd::Decoder::with_buffer(packed.data).ok()?),
        _ => return None,
    };
    let (mut bytes, len) = (Vec::new(), packed.uncompressed_size);
    (len / LARGEST_RATIO <= packed.data.len() as u64).then_some(())?;
    bytes.try_reserve_exact(usize::try_from(len).ok()?).ok()?;
    decoder.take(len).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 == len).then_some(bytes.into())
}
