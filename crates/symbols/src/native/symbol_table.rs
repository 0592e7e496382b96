//! Which symbol covers an address.

use std::cmp::Reverse;

use object::elf::SHF_EXECINSTR;
use object::{
    Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind,
};

/// How many symbols may lie between an address and the start of a larger one around them.
const MOST_NESTED: usize = 16;

/// Of several names for one address, perf takes the first in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Global,
    Local,
    Weak,
}

pub(super) struct Symbol<'a> {
    pub(super) name: &'a [u8],
    pub(super) binding: Binding,
    pub(super) start: u64,
    pub(super) end: u64,
    /// Assembly often states no size. Such a symbol lasts to the next, or else to `end`.
    pub(super) is_sized: bool,
}

/// Sorted, with one symbol for each start.
#[derive(Default)]
pub(super) struct SymbolTable<'a>(Vec<Symbol<'a>>);

impl<'a> SymbolTable<'a> {
    pub(super) fn new(mut symbols: Vec<Symbol<'a>>) -> Self {
        let preference = |it: &Symbol<'a>| {
            let underscores = it.name.iter().take_while(|&&byte| byte == b'_').count();
            (!it.is_sized, it.binding, underscores, Reverse(it.name.len()), it.name)
        };
        symbols.sort_unstable_by(|a, b| {
            a.start.cmp(&b.start).then_with(|| preference(a).cmp(&preference(b)))
        });
        symbols.dedup_by_key(|symbol| symbol.start);
        let mut covered = 0;
        symbols.retain(|symbol| {
            covered = covered.max(if symbol.is_sized { symbol.end } else { 0 });
            symbol.is_sized || symbol.start >= covered
        });
        let mut next = u64::MAX;
        for symbol in symbols.iter_mut().rev() {
            if !symbol.is_sized {
                symbol.end = symbol.end.min(next);
            }
            next = symbol.start;
        }
        Self(symbols)
    }

    /// The code symbols of `.symtab`, or else those of `.dynsym`.
    pub(super) fn of(elf: &object::File<'a>) -> Self {
        let is_complete = elf.symbols().next().is_some();
        let listed = if is_complete { elf.symbols() } else { elf.dynamic_symbols() };
        let symbols = listed.filter_map(|symbol| code_symbol(elf, &symbol));
        // Among exports alone, the next symbol says nothing about where one ends.
        Self::new(symbols.filter(|symbol| symbol.is_sized || is_complete).collect())
    }

    pub(super) fn covering(&self, address: u64) -> Option<&Symbol<'a>> {
        let before = &self.0[..self.0.partition_point(|symbol| symbol.start <= address)];
        before.iter().rev().take(MOST_NESTED).find(|symbol| address < symbol.end)
    }
}

fn code_symbol<'a>(elf: &object::File<'a>, symbol: &object::Symbol<'a, '_>) -> Option<Symbol<'a>> {
    if !matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Label | SymbolKind::Unknown) {
        return None;
    }
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let is_code = match elf.kind() {
        // Each section of a kernel module counts from zero, and `.text` is loaded first.
        ObjectKind::Relocatable => section.name() == Ok(".text"),
        _ => {
            matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_EXECINSTR))
        }
    };
    let name = symbol.name_bytes().ok()?;
    // These mark a kind of instruction, or a jump's target.
    if !is_code || matches!(name, [] | [b'$', ..] | [b'.', b'L', ..]) {
        return None;
    }
    let thumb_bit = u64::from(elf.architecture() == Architecture::Arm);
    let (start, is_sized) = (symbol.address() & !thumb_bit, symbol.size() > 0);
    let end = match is_sized {
        true => start.checked_add(symbol.size())?,
        false => section.address().checked_add(section.size())?,
    };
    let binding = match (symbol.is_weak(), symbol.is_local()) {
        (true, _) => Binding::Weak,
        (_, true) => Binding::Local,
        _ => Binding::Global,
    };
    Some(Symbol { name, binding, start, end, is_sized })
}
