//! One ELF file, and what it holds.

use std::ops::Deref;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use object::{Object, ObjectKind, ObjectSection, SectionKind};

use super::mapped::Mapped;
use crate::Opener;

/// The mapped bytes of an ELF file. Clones share them.
#[derive(Clone)]
pub struct Binary {
    bytes: Arc<Mapped>,
    pub(super) build_id: Box<[u8]>,
    pub(super) has_dwarf: bool,
    /// Whether it names more than what it exports.
    pub(super) has_symtab: bool,
    /// A separate debug file has the headers of the code, but not its bytes.
    pub(super) has_code: bool,
}

impl Binary {
    /// Gives nothing unless `path` is a regular file with sound ELF headers.
    pub(super) fn open(opener: &Opener, path: &Path) -> Option<Self> {
        let file = opener.regular(path)?;
        // The kernel's own files claim to be empty, and some of them block when read.
        let about = file.metadata().ok().filter(|about| about.len() > 0)?;
        let mut magic = [0; 4];
        file.read_exact_at(&mut magic, 0).ok().filter(|()| magic == object::elf::ELFMAG)?;
        Self::of(Mapped::of_file(opener, path, &file, about)?)
    }

    pub(super) fn of(bytes: Mapped) -> Option<Self> {
        let bytes = Arc::new(bytes);
        let elf = object::File::parse(&**bytes).ok()?;
        // The DWARF of a kernel module is of no use until it has been relocated.
        let has_dwarf = elf.has_debug_symbols() && elf.kind() != ObjectKind::Relocatable;
        let has_symtab = elf.symbols().next().is_some();
        let has_code = elf
            .section_by_name(".text")
            .is_none_or(|text| text.kind() == SectionKind::Text && text.file_range().is_some());
        let build_id = elf.build_id().ok().flatten().unwrap_or_default().into();
        Some(Self { build_id, has_dwarf, has_symtab, has_code, bytes: bytes.clone() })
    }

    pub(super) fn elf(&self) -> Option<object::File<'_>> {
        object::File::parse(&**self).ok()
    }
}

impl Deref for Binary {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}
