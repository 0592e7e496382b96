//! A function's name and place in the source, which each of its copies only refers to.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use addr2line::gimli::{self, AttributeValue, DebugInfoOffset, UnitHeader, UnitOffset};

use super::demangle::demangle;
use super::dwarf::{Bytes, Dwarf, Unit};
use super::scopes::{Scope, Scopes};
use super::source_paths::SourcePaths;

/// A copy refers to its origin, and that to a declaration. A much longer chain is a cycle.
const LONGEST_CHAIN: usize = 16;

/// A function as DWARF describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Declaration {
    pub(super) name: Option<Arc<str>>,
    pub(super) file: Option<Arc<str>>,
    pub(super) line: Option<u32>,
}

/// A unit, by its offset in the binary's own file or in the one that `dwz` made it share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct UnitId {
    is_shared: bool,
    start: usize,
}

type EntryId = (UnitId, UnitOffset);

/// What a chain of entries says. The first to say something is the most specific.
#[derive(Default)]
struct Facts<'a> {
    linkage_name: Option<Bytes<'a>>,
    name: Option<Bytes<'a>>,
    file: Option<(UnitId, u64)>,
    line: Option<u32>,
    /// The last of the chain, which lies in the function's scope.
    last: Option<EntryId>,
}

pub(super) struct Declarations<'a> {
    dwarf: &'a Dwarf<'a>,
    /// By `is_shared`, once a reference has left its unit.
    headers: HashMap<bool, Vec<UnitHeader<Bytes<'a>>>>,
    units: HashMap<UnitId, gimli::Unit<Bytes<'a>>>,
    scopes: HashMap<UnitId, Scopes>,
    known: HashMap<EntryId, Declaration>,
}

impl<'a> Declarations<'a> {
    pub(super) fn new(dwarf: &'a Dwarf<'a>) -> Self {
        let (headers, units, scopes, known) = Default::default();
        Self { dwarf, headers, units, scopes, known }
    }

    /// Describes the function of which the entry at `offset` is a copy.
    pub(super) fn of(
        &mut self,
        unit: Unit<'_, '_>,
        offset: UnitOffset,
        paths: &mut SourcePaths,
    ) -> Option<Declaration> {
        let id = (UnitId { is_shared: false, start: unit.header.offset().0 }, offset);
        if let Some(known) = self.known.get(&id) {
            return Some(known.clone());
        }
        let facts = self.facts(id)?;
        let name = match (facts.linkage_name, facts.name) {
            (Some(symbol), _) => Some(demangle(&symbol)),
            (None, Some(name)) => Some(self.qualified(name, facts.last?)?),
            (None, None) => None,
        };
        let file = facts.file.and_then(|(unit, index)| file_path(self.unit(unit)?, index));
        let (name, file) = (name.map(Arc::from), file.map(|file| paths.get(&file)));
        Some(self.known.entry(id).or_insert(Declaration { name, file, line: facts.line }).clone())
    }

    fn facts(&mut self, mut id: EntryId) -> Option<Facts<'a>> {
        let mut facts = Facts::default();
        for _ in 0..LONGEST_CHAIN {
            let unit = self.unit(id.0)?;
            let entry = unit.entry(id.1).ok()?;
            let text = |name| unit.attr_string(entry.attr_value(name)?).ok();
            let linkage_name =
                text(gimli::DW_AT_linkage_name).or_else(|| text(gimli::DW_AT_MIPS_linkage_name));
            facts.linkage_name = facts.linkage_name.or(linkage_name);
            facts.name = facts.name.or_else(|| text(gimli::DW_AT_name));
            if let Some(AttributeValue::FileIndex(index)) = entry.attr_value(gimli::DW_AT_decl_file)
            {
                facts.file.get_or_insert((id.0, index));
            }
            let line = entry.attr_value(gimli::DW_AT_decl_line).and_then(|it| it.udata_value());
            facts.line = facts.line.or(line.and_then(|it| it.try_into().ok()).filter(|&it| it > 0));
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            id = match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification)) {
                Some(AttributeValue::UnitRef(offset)) => (id.0, offset),
                Some(AttributeValue::DebugInfoRef(at)) => self.entry_at(id.0.is_shared, at)?,
                Some(AttributeValue::DebugInfoRefSup(at)) if self.dwarf.sup().is_some() => {
                    self.entry_at(true, at)?
                }
                _ => return Some(Facts { last: Some(id), ..facts }),
            };
        }
        None
    }

    /// GCC gives no linkage name to a C++ function that other units cannot see.
    fn qualified(&mut self, name: Bytes<'a>, (id, offset): EntryId) -> Option<String> {
        let mut name = name.to_string_lossy().into_owned();
        if !self.scopes.contains_key(&id) {
            let scopes = Scopes::of(self.unit(id)?).ok()?;
            self.scopes.insert(id, scopes);
        }
        for Scope { offset: scope, tag, number, .. } in self.scopes[&id].around(offset) {
            let outer = match self.facts((id, scope))?.name {
                Some(outer) => outer.to_string_lossy(),
                None if tag == gimli::DW_TAG_namespace => "(anonymous namespace)".into(),
                None if name.starts_with("operator()") => format!("{{lambda#{number}}}").into(),
                None => format!("{{unnamed type#{number}}}").into(),
            };
            name = format!("{outer}::{name}");
        }
        Some(name)
    }

    fn file(&self, is_shared: bool) -> Option<&'a Dwarf<'a>> {
        if is_shared { self.dwarf.sup() } else { Some(self.dwarf) }
    }

    fn unit(&mut self, id: UnitId) -> Option<Unit<'_, 'a>> {
        let file = self.file(id.is_shared)?;
        let unit = match self.units.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(file.unit(file.unit_header(DebugInfoOffset(id.start)).ok()?).ok()?)
            }
        };
        Some(unit.unit_ref(file))
    }

    fn entry_at(&mut self, is_shared: bool, at: DebugInfoOffset) -> Option<EntryId> {
        let mut all = self.file(is_shared)?.units();
        let read = || std::iter::from_fn(|| all.next().ok()?).collect();
        let headers = self.headers.entry(is_shared).or_insert_with(read);
        let header = headers[..headers.partition_point(|it| it.offset().0 <= at.0)].last()?;
        Some((UnitId { is_shared, start: header.offset().0 }, at.to_unit_offset(header)?))
    }
}

fn file_path(unit: Unit<'_, '_>, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index).filter(|_| index > 0 || header.version() >= 5)?;
    // Folder 0 is the one that the compiler ran in.
    let folder = file.directory(header).filter(|_| file.directory_index() > 0);
    let folder = folder.and_then(|folder| unit.attr_string(folder).ok());
    let parts = [unit.comp_dir, folder, Some(unit.attr_string(file.path_name()).ok()?)];
    let parts = parts.iter().flatten().map(|part| part.to_string_lossy().into_owned());
    Some(std::path::PathBuf::from_iter(parts).to_string_lossy().into_owned())
}
