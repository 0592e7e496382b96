//! Maps a binary, of which a lookup reads only a small part.
#![allow(unsafe_code, reason = "a binary with its debug information can exceed the memory budget")]

use std::fs::{self, File, Metadata};
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use tracemill_guard::lost_pages::Guard;

use crate::Opener;

pub(super) struct Mapped {
    /// First, so that it is dropped first.
    _watch: Option<Watch>,
    map: Mmap,
}

/// Tells the opener in the end whether the file has lost bytes.
struct Watch {
    guard: Option<Guard>,
    path: PathBuf,
    then: Metadata,
    opener: Opener,
}

impl Mapped {
    pub(super) fn of_file(
        opener: &Opener,
        path: &Path,
        file: &File,
        then: Metadata,
    ) -> Option<Self> {
        // SAFETY: the mapping is read-only. Another program can still change its bytes, which no
        // reader of a mapped file can prevent. Pages that it cuts off read as zeros.
        let map = opener.attempt(path, unsafe { Mmap::map(file) })?;
        let watch =
            Watch { guard: Guard::new(&map), path: path.into(), then, opener: opener.clone() };
        Some(Self { _watch: Some(watch), map })
    }

    /// Memory that no other program can reach.
    pub(super) fn private(map: Mmap) -> Self {
        Self { _watch: None, map }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let Self { guard, path, then, opener } = self;
        // A cut within the last page traps nothing.
        let is_shorter = |now: Metadata| {
            (now.dev(), now.ino()) == (then.dev(), then.ino()) && now.len() < then.len()
        };
        if guard.as_ref().is_some_and(Guard::has_lost_pages)
            || fs::metadata(&path).is_ok_and(is_shorter)
        {
            let why =
                "it was shortened during the run, or its disk failed; run again after the build";
            opener.fail(path, why.into());
        }
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}
