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
/// What the kernel adds to the path of a file that is no longer there.
const DELETED: &str = " (deleted)";
/// How the kernel names memory that no binary is behind.
const ANONYMOUS: [&str; 8] =
    ["//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"];

/// An index into the history's libraries, once [`Claims::settle`] has translated it.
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

/// Which file was mapped. What a record does not know is zero.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct FileId {
    device: u64,
    inode: u64,
    generation: u64,
}

impl FileId {
    /// The mappings that perf makes up have no generation, and under an overlay file system they
    /// give another device and inode than the kernel does for the same file.
    fn surely_differs(self, other: Self) -> bool {
        match self.generation != 0 && other.generation != 0 {
            true => self != other,
            false => {
                let are_known = self.inode != 0 && other.inode != 0;
                are_known && self.device == other.device && self.inode != other.inode
            }
        }
    }
}

/// A binary as a mapping gives it.
#[derive(PartialEq, Eq, Hash)]
struct Claim {
    library: Library,
    /// The path and the file, if the build is known only by that path.
    source: Option<(Box<str>, FileId)>,
}

/// The binaries of the mappings so far. A later mapping can show that one was replaced.
#[derive(Default)]
pub(super) struct Claims {
    ids: HashMap<Claim, LibraryId>,
    /// By path: the last file that was mapped, and whether it was deleted by then.
    last: HashMap<Box<str>, (FileId, bool)>,
}

impl Claims {
    fn id(&mut self, claim: Claim, is_deleted: bool) -> LibraryId {
        if let Some((path, file)) = &claim.source {
            let last = self.last.entry(path.clone()).or_insert((*file, is_deleted));
            // Running processes are listed in no order of time, but a deleted file is the older.
            if !is_deleted || last.1 {
                *last = (*file, is_deleted);
            }
        }
        let next = LibraryId(self.ids.len());
        *self.ids.entry(claim).or_insert(next)
    }

    /// The distinct binaries, and the final id for each that was given out. perf reads a path's build
    /// id when the recording ends, so that stands only for the last file there.
    pub(super) fn settle(self) -> (Vec<Arc<Library>>, Vec<LibraryId>) {
        let mut claims = Vec::from_iter(self.ids);
        claims.sort_unstable_by_key(|(_, id)| id.0);
        let (mut list, mut ids) = (Vec::new(), HashMap::new());
        let settled = Vec::from_iter(claims.into_iter().map(|(Claim { library, source }, _)| {
            let library = match source {
                Some((path, file)) if file.surely_differs(self.last[&path].0) => {
                    Library::replaced(path.strip_suffix(DELETED).unwrap_or(&path))
                }
                _ => library,
            };
            *ids.entry(Arc::new(library)).or_insert_with_key(|library| {
                list.push(library.clone());
                LibraryId(list.len() - 1)
            })
        }));
        (list, settled)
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
    file: FileId,
}

impl<'a> Mapping<'a> {
    /// linux-perf-event-reader's parser panics on a build id that claims to be too long.
    pub(super) fn parse(Raw { kind, misc, body }: Raw<'a>) -> Option<Self> {
        let mut body = Cursor(body);
        let (pid, _tid) = (Pid(body.u32()?.into()), body.u32()?);
        let (start, len, offset) = (body.u64()?, body.u64()?, body.u64()?);
        let (mut is_executable, mut build_id) = (misc & PERF_RECORD_MISC_MMAP_DATA == 0, None);
        let mode = CpuMode::from_misc(misc);
        let mut file = FileId::default();
        if kind == RecordType::MMAP2 {
            let (identity, protection, _flags) = (body.bytes(24)?, body.u32()?, body.u32()?);
            // perf leaves the protection out of the mappings that it makes up.
            is_executable &= protection & PROT_EXEC != 0 || protection == 0;
            if misc & PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
                build_id =
                    Some(identity[4..].get(..identity[0].into())?).filter(|id| !id.is_empty());
            } else {
                let mut words = Cursor(identity);
                file =
                    FileId { device: words.u64()?, inode: words.u64()?, generation: words.u64()? };
            }
        }
        let addresses = start..start.saturating_add(len);
        Some(Self {
            pid,
            mode,
            addresses,
            is_executable,
            offset,
            path: text(body.0),
            build_id,
            file,
        })
    }

    /// The jitdump that it announces, or that `perf inject --jit` made it from.
    pub(super) fn dump(&self) -> Option<PathBuf> {
        let path = Path::new(&self.path);
        let name = path.file_name()?.to_str()?;
        if name.starts_with("jit-") && name.ends_with(".dump") {
            return Some(path.into());
        }
        let (pid, _index) = name.strip_circumfix("jitted-", ".so")?.split_once('-')?;
        Some(path.with_file_name(format!("jit-{pid}.dump")))
    }

    /// Gives nothing for a kernel whose place was hidden from perf.
    pub(super) fn region(&self, description: &Description, claims: &mut Claims) -> Option<Region> {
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
        let path = name.strip_suffix(DELETED).unwrap_or(name);
        let is_deleted = path != name;
        let key = if description.build_ids.contains_key(name) { name } else { path };
        let listed = || description.build_ids.get(key).map(AsRef::as_ref);
        let build_id = self.build_id.or_else(listed).unwrap_or_default();
        // What is at a deleted file's path now is another file, which must not be taken on trust.
        let name = match is_deleted && build_id.is_empty() {
            true => path.rsplit('/').next().unwrap_or(path),
            false => path,
        };
        let library = Library { name: name.into(), build_id: build_id.into() };
        let source = self.build_id.is_none().then(|| (key.into(), self.file));
        Some(Region::Binary { library: claims.id(Claim { library, source }, is_deleted), bias })
    }

    fn is_made(&self) -> bool {
        self.path.is_empty()
            || ANONYMOUS.iter().any(|start| self.path.starts_with(start))
            || self.path.ends_with(".so") && self.dump().is_some()
    }
}
