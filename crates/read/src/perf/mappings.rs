//! What a record of a mapping says about some memory.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashMap;
use linux_perf_data::linux_perf_event_reader::constants::{
    PERF_RECORD_MISC_MMAP_BUILD_ID, PERF_RECORD_MISC_MMAP_DATA,
};
use linux_perf_data::linux_perf_event_reader::{CpuMode, RecordType};
use tracemill_model::{Library, Pid};

use super::cursor::{Cursor, text};
use super::description::Description;
use super::records::Raw;

pub(super) const KERNEL: &str = "[kernel.kallsyms]";
const PROT_EXEC: u32 = 4;
/// How the kernel names memory that no binary is behind.
const ANONYMOUS: [&str; 8] =
    ["//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"];

/// An index into [`Libraries::list`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LibraryId(pub(super) usize);

/// What some executable memory holds.
pub(super) enum Region {
    /// Part of a binary. An address less `bias` is a place in it.
    Binary { library: LibraryId, bias: u64 },
    /// Code that a runtime made.
    Made,
    /// Code that the kernel made and named, such as a BPF program.
    Named(Arc<str>),
}

/// The distinct binaries of a recording.
#[derive(Default)]
pub(super) struct Libraries {
    pub(super) list: Vec<Arc<Library>>,
    ids: HashMap<Arc<Library>, LibraryId>,
}

impl Libraries {
    fn id(&mut self, library: Library) -> LibraryId {
        *self.ids.entry(Arc::new(library)).or_insert_with_key(|library| {
            self.list.push(library.clone());
            LibraryId(self.list.len() - 1)
        })
    }
}

pub(super) struct Mapping<'a> {
    pub(super) pid: Pid,
    pub(super) mode: CpuMode,
    pub(super) addresses: Range<u64>,
    pub(super) is_executable: bool,
    offset: u64,
    path: String,
    build_id: Option<&'a [u8]>,
}

impl<'a> Mapping<'a> {
    /// linux-perf-event-reader's parser panics on a build id that claims to be too long.
    pub(super) fn parse(Raw { kind, misc, body }: Raw<'a>) -> Option<Self> {
        let mut body = Cursor(body);
        let (pid, _tid) = (Pid(body.u32()?.into()), body.u32()?);
        let (start, len, offset) = (body.u64()?, body.u64()?, body.u64()?);
        let (mut is_executable, mut build_id) = (misc & PERF_RECORD_MISC_MMAP_DATA == 0, None);
        let mode = CpuMode::from_misc(misc);
        if kind == RecordType::MMAP2 {
            let (file, protection, _flags) = (body.bytes(24)?, body.u32()?, body.u32()?);
            // perf leaves the protection out of the mappings that it makes up.
            is_executable &= protection & PROT_EXEC != 0 || protection == 0;
            if misc & PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
                build_id = Some(file[4..].get(..file[0].into())?).filter(|id| !id.is_empty());
            }
        }
        let addresses = start..start.saturating_add(len);
        Some(Self { pid, mode, addresses, is_executable, offset, path: text(body.0), build_id })
    }

    /// The jitdump that it announces, or that `perf inject --jit` made it from.
    pub(super) fn dump(&self) -> Option<PathBuf> {
        let path = Path::new(&self.path);
        let name = path.file_name()?.to_str()?;
        if name.starts_with("jit-") && name.ends_with(".dump") {
            return Some(path.into());
        }
        let (pid, _index) = name.strip_prefix("jitted-")?.strip_suffix(".so")?.split_once('-')?;
        Some(path.with_file_name(format!("jit-{pid}.dump")))
    }

    /// Gives nothing for a kernel whose place was hidden from perf.
    pub(super) fn region(
        &self,
        description: &Description,
        libraries: &mut Libraries,
    ) -> Option<Region> {
        let start = self.addresses.start;
        let (name, bias) = match self.mode {
            // The kernel's name ends in that of a symbol, whose address stands for the offset.
            CpuMode::Kernel if self.path.strip_prefix(KERNEL) == Some("_text") => {
                (KERNEL, Some(self.offset).filter(|&text| text != 0)?)
            }
            CpuMode::Kernel => (&*self.path, Some(start).filter(|&start| start != 0)?),
            _ if self.is_made() => return Some(Region::Made),
            _ => (&*self.path, start.wrapping_sub(self.offset)),
        };
        let listed = || description.build_ids.get(name).map(AsRef::as_ref);
        let build_id = self.build_id.or_else(listed).unwrap_or_default().into();
        Some(Region::Binary {
            library: libraries.id(Library { name: name.into(), build_id }),
            bias,
        })
    }

    fn is_made(&self) -> bool {
        self.path.is_empty()
            || ANONYMOUS.iter().any(|start| self.path.starts_with(start))
            || self.path.ends_with(".so") && self.dump().is_some()
    }
}
