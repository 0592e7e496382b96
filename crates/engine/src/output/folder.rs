//! Many outputs that appear in a folder together, once all are whole.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::destination::{is_temporary_name, refuse_inputs, temporary_name};
use crate::{Error, Result};

/// A folder's new files, while they are written. Dropping it leaves nothing behind.
pub struct Folder {
    /// Locked, so that a later run sweeps it away only if this one is killed.
    staging: Option<(TempDir, File)>,
    path: PathBuf,
    /// How many folders of `path` were missing.
    made: usize,
}

impl Folder {
    /// Makes the folder if it is missing.
    pub fn create(path: &Path) -> Result<Self> {
        let made = path.ancestors().take_while(|folder| !folder.exists()).count();
        let mut folder = Self { staging: None, path: path.into(), made };
        let stage = || {
            fs::create_dir_all(path)?;
            sweep(path);
            let staging = temporary_name().tempdir_in(path)?;
            let lock = File::open(&staging)?;
            // Where locks do not work, neither does the sweep's.
            let _ = lock.lock();
            Ok((staging, lock))
        };
        folder.staging = Some(stage().map_err(|cause| failure(path, cause))?);
        Ok(folder)
    }

    /// Where to write the file that is to have this name.
    pub fn staged(&self, name: &str) -> PathBuf {
        self.staging.as_ref().expect("it is there until it is dropped").0.path().join(name)
    }

    /// Moves the staged files into place, in order, and removes the `stale` ones. None may be an input.
    pub fn publish(self, names: &[&str], stale: &[&str], inputs: &[Metadata]) -> Result<()> {
        let each = |names: &[&str], act: &dyn Fn(&str, &Path) -> io::Result<()>| {
            names.iter().try_for_each(|name| {
                let path = self.path.join(name);
                act(name, &path).map_err(|cause| failure(&path, cause))
            })
        };
        each(&[names, stale].concat(), &|_, path| match fs::metadata(path) {
            Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(existing) => refuse_inputs(&existing, inputs),
            Err(_) => Ok(()),
        })?;
        each(names, &|name, path| fs::rename(self.staged(name), path))?;
        each(stale, &|_, path| if path.exists() { fs::remove_file(path) } else { Ok(()) })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.staging = None;
        // That fails if they have anything.
        let _ = self.path.ancestors().take(self.made).try_for_each(fs::remove_dir);
    }
}

fn failure(path: &Path, cause: io::Error) -> Error {
    Error::Write { name: path.display().to_string(), cause }
}

/// Removes what runs that were killed had staged. An empty folder may be about to be locked.
fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_temporary_name(&entry.file_name())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && fs::read_dir(entry.path()).is_ok_and(|mut files| files.next().is_some())
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
