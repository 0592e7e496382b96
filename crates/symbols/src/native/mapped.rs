//! Maps a binary, of which a lookup reads only a small part.
#![allow(unsafe_code, reason = "a binary with its debug information can exceed the memory budget")]

use std::fs::{self, File};
use std::path::Path;

use memmap2::Mmap;
use rustix::fs::{Mode, OFlags};

/// Opens `path` if it is a regular file. It may come from a trace, and to open a FIFO or a device
/// can block or have effects.
pub(crate) fn open_regular(path: &Path) -> Option<File> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    file.metadata().ok()?.is_file().then_some(file)
}

pub(super) fn map(file: &File) -> Option<Mmap> {
    // SAFETY: the mapping is read-only. As with any mapped file, another program must not rewrite
    // or shorten it meanwhile; docs/symbols.md says so.
    unsafe { Mmap::map(file) }.ok()
}
