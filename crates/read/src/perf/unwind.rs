//! Walks the copies of stacks that `perf record --call-graph dwarf` saves.
//!
//! Each binary has an unwinder of its own, which is given the binary's own addresses. So its tables
//! are read once, however many processes map it and wherever they do.

use std::ops::Range;
use std::sync::OnceLock;

use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Module};
use linux_perf_data::linux_perf_event_reader::constants as perf;
use object::{Object, ObjectSection, ObjectSegment};
use tracemill_symbols::{Binaries, Moment};

use super::cursor::Cursor;
use super::frames::Site;
use super::history::{History, SpaceId};
use super::mappings::{LibraryId, Region};
use super::sample::UserState;

/// More frames than fit in the largest copy. It ends a loop in faulty tables.
const MOST_FRAMES: usize = 8192;
/// The bits of an AArch64 return address that are no signature.
const LAST_USER_ADDRESS: u64 = (1 << 48) - 1;

type Section = Box<[u8]>;

/// How to leave each function of one binary. With no module, it follows frame pointers.
#[derive(Default)]
struct Rules {
    x86: UnwinderX86_64<Section>,
    arm: UnwinderAarch64<Section>,
    /// File offsets, and the binary's own address for the first of them.
    segments: Vec<(Range<u64>, u64)>,
}

impl Rules {
    fn parse(binary: &[u8]) -> Option<Self> {
        use framehop::Unwinder;
        let elf = object::File::parse(binary).ok()?;
        let addresses = |name| {
            elf.section_by_name(name).map(|it| it.address()..it.address().saturating_add(it.size()))
        };
        let data = |name| elf.section_by_name(name)?.data().ok().map(Section::from);
        let eh_frame = data(".eh_frame");
        let sections = ExplicitModuleSectionInfo {
            text_svma: addresses(".text"),
            got_svma: addresses(".got"),
            eh_frame_svma: addresses(".eh_frame"),
            eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
            eh_frame_hdr: data(".eh_frame_hdr"),
            debug_frame: eh_frame.is_none().then(|| data(".debug_frame")).flatten(),
            eh_frame,
            ..ExplicitModuleSectionInfo::default()
        };
        let module = Module::new(String::new(), 0..u64::MAX, 0, sections);
        let segments = elf.segments().map(|segment| {
            let (start, len) = segment.file_range();
            (start..start.saturating_add(len), segment.address())
        });
        let mut rules = Self { segments: segments.collect(), ..Self::default() };
        rules.x86.add_module(module.clone());
        rules.arm.add_module(module);
        Some(rules)
    }

    fn own_address(&self, offset: u64) -> Option<u64> {
        let (offsets, first) = self.segments.iter().find(|(it, _)| it.contains(&offset))?;
        first.checked_add(offset - offsets.start)
    }
}

/// The rules of a recording's binaries. Each is read when a stack first passes through it.
pub(super) struct Tables<'a> {
    history: &'a History,
    binaries: Binaries,
    architecture: &'a str,
    /// By library.
    rules: Vec<OnceLock<Option<Box<Rules>>>>,
    frame_pointers: Rules,
}

impl<'a> Tables<'a> {
    pub(super) fn new(history: &'a History, binaries: Binaries, architecture: &'a str) -> Self {
        let rules = history.libraries.list.iter().map(|_| OnceLock::new()).collect();
        Self { history, binaries, architecture, rules, frame_pointers: Rules::default() }
    }

    fn rules(&self, library: LibraryId) -> Option<&Rules> {
        let read = || self.binaries.code(&self.history.libraries.list[library.0]);
        self.rules[library.0].get_or_init(|| Rules::parse(&read()?).map(Box::new)).as_deref()
    }

    /// The binaries that stacks passed through, and that were not found. The vDSO is no file to ask
    /// for, and keeps frame pointers.
    pub(super) fn missing(&self) -> impl Iterator<Item = &str> {
        let libraries = self.history.libraries.list.iter().zip(&self.rules);
        let missing = libraries.filter(|(_, rules)| matches!(rules.get(), Some(None)));
        missing.map(|(library, _)| &*library.name).filter(|&name| name != "[vdso]")
    }
}

enum Registers {
    X86(UnwindRegsX86_64),
    Arm(UnwindRegsAarch64),
}

impl Registers {
    /// With the instruction and stack pointers.
    fn of(user: &UserState<'_>, architecture: &str) -> Option<(Self, u64, u64)> {
        let get = |number| user.register(number).filter(|_| user.is_64_bit);
        match architecture {
            "x86_64" => {
                let (ip, sp) = (get(perf::PERF_REG_X86_IP)?, get(perf::PERF_REG_X86_SP)?);
                Some((
                    Self::X86(UnwindRegsX86_64::new(ip, sp, get(perf::PERF_REG_X86_BP)?)),
                    ip,
                    sp,
                ))
            }
            "aarch64" | "arm64" => {
                let (ip, sp) = (get(perf::PERF_REG_ARM64_PC)?, get(perf::PERF_REG_ARM64_SP)?);
                let (link, frame) = (get(perf::PERF_REG_ARM64_LR)?, get(perf::PERF_REG_ARM64_X29)?);
                let mask = PtrAuthMask::from_max_known_address(LAST_USER_ADDRESS);
                let registers = UnwindRegsAarch64::new_with_ptr_auth_mask(mask, link, sp, frame);
                Some((Self::Arm(registers), ip, sp))
            }
            _ => None,
        }
    }
}

/// One worker's way into the [`Tables`].
pub(super) struct Unwinder<'a> {
    tables: &'a Tables<'a>,
    x86: Option<CacheX86_64>,
    arm: Option<CacheAarch64>,
}

impl<'a> Unwinder<'a> {
    pub(super) fn new(tables: &'a Tables<'a>) -> Self {
        Self { tables, x86: None, arm: None }
    }

    /// Adds the user's part of a stack to `sites`, and returns whether it reached the root.
    pub(super) fn unwind(
        &mut self,
        user: &UserState<'_>,
        space: SpaceId,
        moment: Moment,
        sites: &mut Vec<Site>,
    ) -> bool {
        use framehop::Unwinder;
        let tables = self.tables;
        let Some((mut registers, address, sp)) = Registers::of(user, tables.architecture) else {
            return false;
        };
        let read = &mut |address: u64| {
            let offset = address.checked_sub(sp).and_then(|it| usize::try_from(it).ok());
            offset.and_then(|it| Cursor(user.stack.get(it..)?).u64()).ok_or(())
        };
        let mut site = Site { address, space, is_return: false };
        if sites.last().is_none_or(|last| last.space != space) {
            sites.push(site);
        }
        let region = |site: Site| {
            let call = site.instruction();
            tables
                .history
                .region(space, call, moment, &mut { Moment::ALWAYS })
                .map(|it| (it.0, call))
        };
        let mut found = region(site);
        while let Some((place, call)) = found.filter(|_| sites.len() < MOST_FRAMES) {
            let known = match *place {
                Region::Binary { library, bias } => tables
                    .rules(library)
                    .and_then(|rules| Some((rules, rules.own_address(call.wrapping_sub(bias))?))),
                _ => None,
            };
            let (rules, call) = known.unwrap_or((&tables.frame_pointers, call));
            let returns = FrameAddress::from_return_address(call.wrapping_add(1));
            let frame = returns
                .filter(|_| site.is_return)
                .unwrap_or(FrameAddress::InstructionPointer(call));
            let caller = match &mut registers {
                Registers::X86(it) => {
                    rules.x86.unwind_frame(frame, it, self.x86.get_or_insert_default(), read)
                }
                Registers::Arm(it) => {
                    rules.arm.unwind_frame(frame, it, self.arm.get_or_insert_default(), read)
                }
            };
            let Ok(Some(address)) = caller else { return caller.is_ok() };
            site = Site { address, space, is_return: true };
            // A caller outside all code is a wrong guess, and no frame.
            found = region(site);
            sites.extend(found.map(|_| site));
        }
        false
    }
}
