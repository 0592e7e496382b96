//! The calls that are under way at an address, inlined ones too, with their lines.

use std::sync::Arc;

use addr2line::gimli::{self, EndianSlice, RunTimeEndian};

use super::declarations::{Declaration, Declarations};
use super::sections::Sections;
use super::source_paths::SourcePaths;

pub(super) type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;
pub(super) type Dwarf<'a> = gimli::Dwarf<Bytes<'a>>;
pub(super) type Unit<'u, 'a> = gimli::UnitRef<'u, Bytes<'a>>;

/// A function that is running, and where.
#[derive(Default)]
pub(super) struct Call {
    pub(super) function: Declaration,
    pub(super) file: Option<Arc<str>>,
    pub(super) line: Option<u32>,
}

/// `shared` is the file into which `dwz` moved what several binaries have in common.
pub(super) fn join<'a>(own: &'a Sections<'_>, shared: Option<&'a Sections<'_>>) -> Arc<Dwarf<'a>> {
    let shared = shared.map(|shared| &shared.data);
    own.data.borrow_with_sup(shared, |bytes| EndianSlice::new(bytes, own.endian)).into()
}

pub(super) struct DebugInfo<'a> {
    dwarf: &'a Dwarf<'a>,
    /// Whether all units can be read, once that matters.
    is_whole: Option<bool>,
    lines: addr2line::Context<Bytes<'a>>,
    declarations: Declarations<'a>,
    paths: SourcePaths,
}

impl<'a> DebugInfo<'a> {
    pub(super) fn new(dwarf: &'a Arc<Dwarf<'a>>) -> Option<Self> {
        let lines = addr2line::Context::from_arc_dwarf(dwarf.clone()).ok()?;
        let (declarations, paths) = (Declarations::new(dwarf), SourcePaths::default());
        Some(Self { dwarf, is_whole: None, lines, declarations, paths })
    }

    /// The outermost comes first. Gives nothing if their description is damaged.
    pub(super) fn calls(&mut self, address: u64) -> Option<Vec<Call>> {
        let mut frames = self.lines.find_frames(address).skip_all_loads().ok()?;
        let unit = self.lines.find_dwarf_and_unit(address).skip_all_loads();
        let mut calls = Vec::new();
        while let Some(frame) = frames.next().ok()? {
            let function = match frame.dw_die_offset {
                Some(offset) => self.declarations.of(unit?, offset, &mut self.paths)?,
                None => Declaration::default(),
            };
            let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
            calls.push(Call { function, file: file.map(|file| self.paths.get(file)), line });
        }
        calls.reverse();
        // addr2line passes over a unit that it cannot read.
        let dwarf = self.dwarf;
        (!calls.is_empty() || *self.is_whole.get_or_insert_with(|| check_units(dwarf).is_ok()))
            .then_some(calls)
    }
}

fn check_units(dwarf: &Dwarf<'_>) -> gimli::Result<()> {
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        dwarf.unit(header)?;
    }
    Ok(())
}
