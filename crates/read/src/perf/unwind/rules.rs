//! The call frame information of one binary (DWARF 5, section 6.4).

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EndianSlice, LittleEndian, RegisterRule,
    UnwindContext, UnwindExpression, UnwindSection,
};
use object::{Object, ObjectSection, ObjectSegment};

use super::machine::Machine;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Rule = RegisterRule<usize>;

/// How to find the caller from one instruction.
pub(super) struct Row<'a> {
    pub(super) cfa: CfaRule<usize>,
    pub(super) return_address: Rule,
    /// For each of [`Machine::followed`].
    pub(super) followed: [Rule; 3],
    /// The "caller" made no call, but was interrupted.
    pub(super) is_signal: bool,
    /// What expressions point into.
    section: &'a [u8],
}

impl<'a> Row<'a> {
    pub(super) fn expression(
        &self,
        at: &UnwindExpression<usize>,
    ) -> Option<gimli::Expression<Bytes<'a>>> {
        let bytes = self.section.get(at.offset..)?.get(..at.length)?;
        Some(gimli::Expression(Bytes::new(bytes, LittleEndian)))
    }
}

/// What is known of how to leave an instruction.
pub(super) enum Exit<'a> {
    Row(Row<'a>),
    /// Its binary has tables, which leave it out.
    Unlisted,
    NoTables,
    Faulty,
}

/// One of the two sections.
struct Table {
    bytes: Box<[u8]>,
    /// The addresses of each function, in order, and the offset of its entry.
    functions: Vec<(Range<u64>, usize)>,
}

impl Table {
    fn new<'a>(bytes: &'a [u8], section: &impl Section<'a>, bases: &BaseAddresses) -> Self {
        let (mut entries, mut functions) = (section.entries(bases), Vec::new());
        while let Ok(Some(entry)) = entries.next() {
            // Linkers leave the entries of discarded functions at address zero.
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(UnwindSection::cie_from_offset)
                && entry.initial_address() != 0
                && entry.len() != 0
            {
                functions.push((entry.initial_address()..entry.end_address(), entry.offset()));
            }
        }
        functions.sort_unstable_by_key(|(addresses, _)| addresses.start);
        Self { bytes: bytes.into(), functions }
    }

    fn entry(&self, address: u64) -> Option<usize> {
        let after = self.functions.partition_point(|(it, _)| it.start <= address);
        let (addresses, offset) = self.functions[..after].last()?;
        addresses.contains(&address).then_some(*offset)
    }
}

trait Section<'a>: UnwindSection<Bytes<'a>> {}
impl<'a, S: UnwindSection<Bytes<'a>>> Section<'a> for S {}

fn eh_frame<'a>(bytes: &'a [u8], machine: &Machine) -> impl Section<'a> {
    let mut section = EhFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    section.set_vendor(machine.vendor);
    section
}

fn debug_frame<'a>(bytes: &'a [u8], machine: &Machine) -> impl Section<'a> {
    let mut section = DebugFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    section.set_vendor(machine.vendor);
    section
}

/// How to leave each function of one binary.
pub(super) struct Rules {
    machine: &'static Machine,
    eh: Table,
    /// Code built without unwinding tables is only here, though its start-up code is in `eh`.
    debug: Table,
    bases: BaseAddresses,
    /// File offsets, and the binary's own address for the first of them.
    segments: Vec<(Range<u64>, u64)>,
}

impl Rules {
    pub(super) fn parse(binary: &[u8], machine: &'static Machine) -> Option<Self> {
        let elf = object::File::parse(binary).ok()?;
        let address = |name| elf.section_by_name(name).map_or(0, |it| it.address());
        let data = |name| elf.section_by_name(name)?.compressed_data().ok()?.decompress().ok();
        let [eh, debug] = [".eh_frame", ".debug_frame"].map(|it| data(it).unwrap_or_default());
        let bases = BaseAddresses::default()
            .set_eh_frame(address(".eh_frame"))
            .set_text(address(".text"))
            .set_got(address(".got"));
        let segments = elf.segments().map(|segment| {
            let (start, len) = segment.file_range();
            (start..start.saturating_add(len), segment.address())
        });
        Some(Self {
            machine,
            eh: Table::new(&eh, &eh_frame(&eh, machine), &bases),
            debug: Table::new(&debug, &debug_frame(&debug, machine), &bases),
            bases,
            segments: segments.collect(),
        })
    }

    /// For the instruction at `offset` in the file.
    pub(super) fn exit(&self, offset: u64, context: &mut UnwindContext<usize>) -> Exit<'_> {
        let Some(address) = self.own_address(offset) else { return Exit::NoTables };
        let (eh, debug) = (&*self.eh.bytes, &*self.debug.bytes);
        let row = if let Some(entry) = self.eh.entry(address) {
            self.row(eh, &eh_frame(eh, self.machine), entry, address, context)
        } else if let Some(entry) = self.debug.entry(address) {
            self.row(debug, &debug_frame(debug, self.machine), entry, address, context)
        } else if self.eh.functions.is_empty() && self.debug.functions.is_empty() {
            return Exit::NoTables;
        } else {
            return Exit::Unlisted;
        };
        row.map_or(Exit::Faulty, Exit::Row)
    }

    fn row<'a>(
        &self,
        bytes: &'a [u8],
        section: &impl Section<'a>,
        entry: usize,
        address: u64,
        context: &mut UnwindContext<usize>,
    ) -> gimli::Result<Row<'a>> {
        let entry =
            section.fde_from_offset(&self.bases, entry.into(), UnwindSection::cie_from_offset)?;
        let row = entry.unwind_info_for_address(section, &self.bases, context, address)?;
        let column = entry.cie().return_address_register();
        // Compilers give no rule for a register that a function leaves alone.
        let unsaved = match self.machine.has_link_register {
            true => Rule::Register(column),
            false => Rule::Undefined,
        };
        Ok(Row {
            cfa: row.cfa().clone(),
            return_address: match row.register(column) {
                None | Some(Rule::SameValue) => unsaved,
                Some(rule) => rule,
            },
            followed: self.machine.followed.map(|it| row.register(it).unwrap_or(Rule::SameValue)),
            is_signal: entry.is_signal_trampoline(),
            section: bytes,
        })
    }

    fn own_address(&self, offset: u64) -> Option<u64> {
        let (offsets, first) = self.segments.iter().find(|(it, _)| it.contains(&offset))?;
        first.checked_add(offset - offsets.start)
    }
}
