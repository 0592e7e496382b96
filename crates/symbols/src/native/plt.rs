//! Names the stubs through which x86-64 code calls other libraries. They have no symbols.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation,
    RelocationFlags, RelocationTarget, elf,
};

use super::demangle::demangle;
use super::symbol_table::SymbolTable;

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
const BND: &[u8] = &[0xf2];
/// `jmp *disp32(%rip)`
const JUMP: &[u8] = &[0xff, 0x25];

pub(super) struct Plt<'a> {
    elf: object::File<'a>,
    /// Each section's address and bytes, and the length of its stubs.
    sections: Vec<(u64, &'a [u8], usize)>,
    /// What the loader puts in each slot of the GOT.
    slots: OnceCell<BTreeMap<u64, Relocation>>,
}

impl<'a> Plt<'a> {
    pub(super) fn of(elf: object::File<'a>) -> Option<Self> {
        let sections = [".plt", ".plt.sec", ".plt.got"].into_iter().filter_map(|name| {
            let section = elf.section_by_name(name)?;
            let bytes = section.data().ok()?;
            let is_short = name == ".plt.got" && !bytes.starts_with(ENDBR64);
            Some((section.address(), bytes, if is_short { 8 } else { 16 }))
        });
        let (sections, slots) = (sections.collect(), OnceCell::new());
        (elf.architecture() == Architecture::X86_64).then_some(Self { elf, sections, slots })
    }

    pub(super) fn name(&self, address: u64, symbols: &SymbolTable<'_>) -> Option<String> {
        let slot = self.slot(address)?;
        let relocation = self.slots.get_or_init(|| self.read_slots()).get(&slot)?;
        let target = match relocation.target() {
            RelocationTarget::Symbol(index) => {
                self.elf.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name_bytes().ok()?
            }
            // The function that picks an implementation has the name that callers use.
            _ => symbols.covering(relocation.addend() as u64)?.name,
        };
        Some(demangle(target.split(|&byte| byte == b'@').next()?) + "@plt")
    }

    /// The slot that the stub at `address` jumps through.
    fn slot(&self, address: u64) -> Option<u64> {
        self.sections.iter().find_map(|&(start, bytes, len)| {
            let offset = usize::try_from(address.checked_sub(start)?).ok()? / len * len;
            let stub = bytes.get(offset..)?;
            let stub = stub.strip_prefix(ENDBR64).unwrap_or(stub);
            let operand = stub.strip_prefix(BND).unwrap_or(stub).strip_prefix(JUMP)?;
            let (distance, rest) = operand.split_first_chunk()?;
            let next = start.checked_add((bytes.len() - rest.len()) as u64)?;
            next.checked_add_signed(i32::from_le_bytes(*distance).into())
        })
    }

    fn read_slots(&self) -> BTreeMap<u64, Relocation> {
        let kinds = [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT, elf::R_X86_64_IRELATIVE];
        let kinds = kinds.map(|r_type| RelocationFlags::Elf { r_type });
        let relocations = self.elf.dynamic_relocations().into_iter().flatten();
        relocations.filter(|(_, relocation)| kinds.contains(&relocation.flags())).collect()
    }
}
