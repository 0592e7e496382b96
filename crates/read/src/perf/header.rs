//! The header of a recording, and the sections that it points to.
//!
//! linux-perf-data's own reader allocates whatever length a section claims, and refuses a file
//! whose end is missing, so the sections are found here.

use linux_perf_data::Feature;
use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::{Context, Result};
use tracemill_model::{Loss, Losses, Offset};

use super::cursor::Cursor;
use super::description::Description;

pub(super) const MAGIC: &[u8] = b"PERFILE2";
pub(super) const SWAPPED_MAGIC: &[u8] = b"2ELIFREP";
const PIPE_HEADER: u64 = 16;
const FILE_HEADER: usize = 104;
/// The bytes of an offset and a size.
const SECTION: usize = 16;
/// Far more than any section that is read can need.
const LONGEST_SECTION: u64 = 64 << 20;

/// Where the records are.
#[derive(Clone, Copy)]
pub(super) struct Data {
    pub(super) start: Offset,
    /// None in pipe mode, and if perf did not finish.
    pub(super) end: Option<Offset>,
    /// Whether the sections after the records are missing.
    pub(super) is_cut: bool,
}

#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    size: u64,
}

impl Section {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        Some(Self { offset: cursor.u64()?, size: cursor.u64()? })
    }
}

struct FileHeader {
    attr_size: u64,
    attrs: Section,
    data: Section,
    features: Vec<Feature>,
}

impl FileHeader {
    fn parse(mut cursor: Cursor<'_>) -> Option<Self> {
        cursor.bytes(PIPE_HEADER)?;
        let attr_size = cursor.u64()?;
        let [attrs, data, _event_types] = [(); 3].map(|()| Section::parse(&mut cursor));
        let bits = cursor.bytes(32)?;
        let features = (0..256).filter(|&bit| bits[bit as usize / 8] >> (bit % 8) & 1 == 1);
        Some(Self {
            attr_size,
            attrs: attrs?,
            data: data?,
            features: features.map(Feature).collect(),
        })
    }
}

/// The input, with offsets that count from the header.
struct File<'a> {
    context: &'a Context,
    input: &'a mut Input,
    base: Offset,
}

impl File<'_> {
    fn place(&self, offset: u64) -> Offset {
        Offset(self.base.0.saturating_add(offset))
    }

    /// Gives nothing unless all of it is there.
    fn section(&mut self, Section { offset, size }: Section) -> Result<Option<Bytes>> {
        self.input.seek(self.context, self.place(offset))?;
        let bytes = self.input.take(size.try_into().unwrap_or(usize::MAX))?;
        Ok((bytes.len() as u64 == size).then_some(bytes))
    }

    fn events(&mut self, header: &FileHeader, description: &mut Description) -> Result<Option<()>> {
        let Some(attrs) = self.section(header.attrs)? else { return Ok(None) };
        if header.attr_size <= SECTION as u64 || header.attrs.size > LONGEST_SECTION {
            return Ok(None);
        }
        let mut room = LONGEST_SECTION;
        for entry in attrs.chunks_exact(header.attr_size as usize) {
            let (attr, ids) = entry.split_at(entry.len() - SECTION);
            let ids = Section::parse(&mut Cursor(ids)).filter(|ids| ids.size <= room);
            let Some(ids) = ids.map(|ids| self.section(ids)).transpose()?.flatten() else {
                return Ok(None);
            };
            room -= ids.len() as u64;
            if description.events.add(attr, &ids).is_none() {
                return Ok(None);
            }
        }
        Ok(Some(()))
    }

    /// Returns whether all the sections are there.
    fn features(
        &mut self,
        header: &FileHeader,
        description: &mut Description,
        losses: &mut Losses,
    ) -> Result<bool> {
        let offset = header.data.offset.saturating_add(header.data.size);
        let size = (header.features.len() * SECTION) as u64;
        let Some(table) = self.section(Section { offset, size })? else { return Ok(false) };
        let (mut table, mut is_whole) = (Cursor(&table), true);
        for &feature in &header.features {
            let section = Section::parse(&mut table).expect("the table has a row for each");
            match self.section(section)? {
                Some(bytes) if description.feature(feature, &bytes).is_none() => {
                    losses.add(Loss::MalformedRecord, bytes.start());
                }
                Some(_) => {}
                None => is_whole = false,
            }
        }
        Ok(is_whole)
    }
}

/// Reads all but the records, and makes `input` able to seek.
pub(super) fn read(
    context: &Context,
    input: &mut Input,
    description: &mut Description,
    losses: &mut Losses,
) -> Result<Data> {
    let base = input.position();
    let head = input.peek(FILE_HEADER)?.to_vec();
    if head.starts_with(SWAPPED_MAGIC) {
        return Err(input.unusable("it was recorded on a big-endian machine; give tracemill the text of `perf script` instead"));
    }
    let Some(rest) = head.strip_prefix(MAGIC) else {
        return Err(input.unusable(format!("there is no perf.data header at byte {base}; leave --from out, or give `perf-script` for text")));
    };
    if Cursor(rest).u64() == Some(PIPE_HEADER) {
        return Ok(Data { start: base.plus(PIPE_HEADER as usize), end: None, is_cut: false });
    }
    let broken = |input: &Input, part: &str, at: Offset| {
        input.unusable(format!("the {part} at byte {at} is cut off or corrupt, and no sample can be read without it; copy or record it again"))
    };
    let header = FileHeader::parse(Cursor(&head)).ok_or_else(|| broken(input, "header", base))?;
    if header.features.contains(&Feature::DIR_FORMAT) {
        return Err(input.unusable("`perf record --threads` put its samples in the files beside it; record without that option, or give tracemill the text of `perf script`"));
    }
    let mut file = File { context, input, base };
    if file.events(&header, description)?.is_none() {
        return Err(broken(file.input, "list of events", file.place(header.attrs.offset)));
    }
    // perf fills in the size last, so one that was killed leaves 0.
    let is_finished = header.data.size > 0;
    let is_cut = !(is_finished && file.features(&header, description, losses)?);
    let end = is_finished.then(|| file.place(header.data.offset.saturating_add(header.data.size)));
    Ok(Data { start: file.place(header.data.offset), end, is_cut })
}
