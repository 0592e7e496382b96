//! Opens files that need not exist, and remembers a failure that must not pass for their absence.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::Error;

/// One run's way to its files of symbols. Clones share what they remember.
#[derive(Clone, Default)]
pub struct Opener(Arc<OnceLock<(PathBuf, String)>>);

/// Whether the process ran out of something, which says nothing about the file.
pub(crate) fn is_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

impl Opener {
    /// Fails if any search so far may have missed a file, or misread one.
    pub fn check(&self) -> Result<(), Error> {
        let Some((path, why)) = self.0.get() else { return Ok(()) };
        Err(Error { path: path.clone(), cause: io::Error::other(why.clone()) })
    }

    pub(crate) fn fail(&self, path: &Path, why: String) {
        self.0.get_or_init(|| (path.into(), why));
    }

    /// What an attempt on `path` gave.
    pub(crate) fn attempt<T>(&self, path: &Path, outcome: io::Result<T>) -> Option<T> {
        if let Some(error) = outcome.as_ref().err().filter(|error| is_shortage(error)) {
            self.fail(path, format!("{error}; raise that limit, or lower --threads"));
        }
        outcome.ok()
    }

    /// Opens `path` if it is a regular file. It may come from a trace, and to open a FIFO or a device
    /// can block or have effects.
    pub(crate) fn regular(&self, path: &Path) -> Option<File> {
        self.attempt(path, fs::metadata(path)).filter(fs::Metadata::is_file)?;
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let opened = rustix::fs::open(path, flags, Mode::empty()).map_err(Into::into);
        let file = File::from(self.attempt(path, opened)?);
        file.metadata().ok()?.is_file().then_some(file)
    }
}
