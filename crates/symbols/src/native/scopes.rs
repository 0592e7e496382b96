//! The namespaces, classes and functions around an entry. DWARF has no link to a parent.

use addr2line::gimli::{self, DwTag, UnitOffset};

use super::dwarf::Unit;

/// Deeper scopes are left out of a name.
const MOST_SCOPES: usize = 32;

/// The entries of one unit that can qualify a name, in order, each with the index of its parent.
pub(super) struct Scopes(Vec<(UnitOffset, DwTag, Option<usize>)>);

impl Scopes {
    pub(super) fn of(unit: Unit<'_, '_>) -> gimli::Result<Self> {
        let (mut scopes, mut open) = (Vec::new(), Vec::<(isize, usize)>::new());
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(form) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(form.attributes())?;
            while open.pop_if(|&mut (outer, _)| outer >= depth).is_some() {}
            if let gimli::DW_TAG_namespace
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_subprogram = form.tag()
            {
                scopes.push((offset, form.tag(), open.last().map(|&(_, index)| index)));
                open.push((depth, scopes.len() - 1));
            }
        }
        Ok(Self(scopes))
    }

    /// The scopes around the function at `offset`, the innermost first.
    pub(super) fn around(&self, offset: UnitOffset) -> Vec<(UnitOffset, DwTag)> {
        let own = self.0.binary_search_by_key(&offset, |scope| scope.0).ok();
        let chain = std::iter::successors(own, |&index| self.0[index].2).skip(1);
        chain.take(MOST_SCOPES).map(|index| (self.0[index].0, self.0[index].1)).collect()
    }
}
