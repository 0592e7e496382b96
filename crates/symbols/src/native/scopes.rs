//! The namespaces, classes and functions around an entry. DWARF has no link to a parent.

use std::collections::HashMap;

use addr2line::gimli::{self, DwTag, UnitOffset};

use super::dwarf::Unit;

/// Deeper scopes are left out of a name.
const MOST_SCOPES: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub(super) offset: UnitOffset,
    pub(super) tag: DwTag,
    /// Tells apart the types of one scope that have no name, as those of lambdas have none.
    pub(super) number: u32,
    parent: Option<usize>,
}

/// The entries of one unit that can qualify a name, in order.
pub(super) struct Scopes(Vec<Scope>);

impl Scopes {
    pub(super) fn of(unit: Unit<'_, '_>) -> gimli::Result<Self> {
        let (mut scopes, mut open) = (Vec::new(), Vec::<(isize, usize)>::new());
        let mut unnamed_types = HashMap::<Option<usize>, u32>::new();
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
                let (tag, parent) = (form.tag(), open.last().map(|&(_, index)| index));
                let is_type = !matches!(tag, gimli::DW_TAG_namespace | gimli::DW_TAG_subprogram);
                let is_named = form.attributes().iter().any(|it| it.name() == gimli::DW_AT_name);
                let mut number = 0;
                if is_type && !is_named {
                    number = *unnamed_types.entry(parent).and_modify(|it| *it += 1).or_insert(1);
                }
                scopes.push(Scope { offset, tag, number, parent });
                open.push((depth, scopes.len() - 1));
            }
        }
        Ok(Self(scopes))
    }

    /// The scopes around the function at `offset`, the innermost first.
    pub(super) fn around(&self, offset: UnitOffset) -> Vec<Scope> {
        let own = self.0.binary_search_by_key(&offset, |scope| scope.offset).ok();
        let chain = std::iter::successors(own, |&index| self.0[index].parent).skip(1);
        chain.take(MOST_SCOPES).map(|index| self.0[index]).collect()
    }
}
